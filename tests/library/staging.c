/* How data reaches the GPU: budgets, residency, streams, placement and the report.
 * Runs on: fake_gpu gpu */
#include "gpu/gpu.h"
#include "support/workload.h"

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

static const int64_t modest[] = {70, 130, 2};

static int64_t data_bytes(const int64_t *shape) {
    return shape[0] * shape[1] * shape[2] * (int64_t)(sizeof(int16_t) + sizeof(float));
}

TEST(a_budget_of_a_tenth_gives_the_same_result) {
    fake_control *fake = fake_driver();
    for (int i = 0; i < trial_count(14); i++) {
        const int64_t shape[] = {random_between(60, 150), random_between(60, 150), 1 + i % 3};
        workload work = make_workload(shape, random_between(2, 9), (ridge_border)(i % 7),
                                      (layout)random_between(0, ANY_VIEW));
        const int64_t budget = data_bytes(shape) / 10;
        place_array(context, &work.image, (ridge_memory)one_in(2));
        place_array(context, &work.out, (ridge_memory)one_in(2));
        SET(context, gpu_memory, budget);
        assert_ok(context, run_workload(context, &work));
        assert_true(report_of(context).chunks >= 10);
        if (fake)
            assert_in_range(fake->memory_in_use, 1, budget);
        check_workload(context, &work);
        free_workload(context, &work);
    }
}

TEST(rounding_does_not_depend_on_the_budget) {
    const char *names[] = {"gaussian:4:1", "gaussian:15:3", "gaussian:41:9"};
    const int64_t shape[] = {260, 240};
    test_array image = make_array(RIDGE_F32, 2, shape, ROW_MAJOR);
    test_array whole = make_array(RIDGE_F32, 2, shape, ROW_MAJOR);
    test_array pieces = make_array(RIDGE_F32, 2, shape, ROW_MAJOR);
    fill_random(&image.host, -1, 1);
    for (int i = 0; i < RL_COUNT(names); i++) {
        ridge_array kernel;
        assert_ok(context, ridge_named_kernel(context, names[i], &kernel));
        SET(context, gpu_memory, 0);
        assert_ok(context, ridge_conv(context, &image.host, &kernel, &whole.host, NULL));
        SET(context, gpu_memory, 2 * image.span.shape[0] / 10);
        assert_ok(context, ridge_conv(context, &image.host, &kernel, &pieces.host, NULL));
        assert_same_elements(&whole.host, &pieces.host);
    }
    free_array(context, &image);
    free_array(context, &whole);
    free_array(context, &pieces);
}

TEST(a_budget_below_one_window_names_the_need) {
    workload work = make_workload(modest, 31, RIDGE_BORDER_ZERO, ROW_MAJOR);
    SET(context, gpu_memory, 1000);
    assert_fails(context, run_workload(context, &work), RIDGE_ERROR_GPU_MEMORY, "needs");
    ridge_array array = ridge_matrix(NULL, RIDGE_U8, 1, 1001);
    array.memory = RIDGE_MEMORY_GPU;
    assert_fails(context, ridge_alloc(context, &array), RIDGE_ERROR_GPU_MEMORY, "budget of 1000");

    SET(context, device, RIDGE_DEVICE_AUTO);
    SET(context, expected_calls, 1000000);
    SET(context, threads, 1);
    assert_ok(context, run_workload(context, &work));
    assert_int_equal(report_of(context).device, RIDGE_DEVICE_CPU);
    assert_non_null(strstr(report_of(context).reason, "would not fit"));
    check_workload(context, &work);
    free_workload(context, &work);
}

TEST(the_report_counts_what_moved) {
    workload work = make_workload(modest, 5, RIDGE_BORDER_ZERO, ROW_MAJOR);
    SET(context, timing, 1);
    assert_ok(context, run_workload(context, &work));
    ridge_report report = report_of(context);
    assert_int_equal(report.uploaded_bytes, work.image.span.shape[0]);
    assert_int_equal(report.downloaded_bytes, work.out.span.shape[0]);
    assert_true(report.startup_seconds > 0 && report.allocation_seconds > 0);
    assert_true(report.upload_seconds > 0 && report.kernel_seconds > 0);
    assert_true(report.download_seconds > 0 && report.total_seconds > 0);

    place_array(context, &work.image, RIDGE_MEMORY_GPU);
    place_array(context, &work.out, RIDGE_MEMORY_GPU);
    assert_ok(context, run_workload(context, &work));
    report = report_of(context);
    assert_int_equal(report.uploaded_bytes + report.downloaded_bytes, 0);
    assert_true(report.startup_seconds + report.allocation_seconds + report.upload_seconds == 0);
    assert_true(report.kernel_seconds > 0);
    free_workload(context, &work);
}

TEST(auto_follows_the_data_and_the_cpu_can_still_be_asked_for) {
    workload work = make_workload(modest, 3, RIDGE_BORDER_MIRROR, ANY_VIEW);
    SET(context, device, RIDGE_DEVICE_AUTO);
    assert_ok(context, run_workload(context, &work));
    assert_int_equal(report_of(context).device, RIDGE_DEVICE_CPU);
    check_workload(context, &work);
    for (int asked = 0; asked < 2; asked++) {
        place_array(context, &work.image, RIDGE_MEMORY_GPU);
        place_array(context, &work.out, RIDGE_MEMORY_GPU);
        SET(context, device, asked ? RIDGE_DEVICE_CPU : RIDGE_DEVICE_AUTO);
        assert_ok(context, run_workload(context, &work));
        assert_int_equal(report_of(context).device, asked ? RIDGE_DEVICE_CPU : RIDGE_DEVICE_GPU);
        check_workload(context, &work);
    }
    free_workload(context, &work);
}

TEST(calls_on_the_callers_stream_do_not_wait_and_stay_in_order) {
    /* The larger kernels travel through the ring, which a queued call is still using. */
    const int64_t too_short_for_fft[] = {40, 130, 2};
    workload work[] = {make_workload(modest, 3, RIDGE_BORDER_WRAP, ROW_MAJOR),
                       make_workload(too_short_for_fft, 27, RIDGE_BORDER_WRAP, ROW_MAJOR),
                       make_workload(too_short_for_fft, 27, RIDGE_BORDER_ZERO, ROW_MAJOR)};
    for (int i = 0; i < RL_COUNT(work); i++) {
        place_array(context, &work[i].image, RIDGE_MEMORY_GPU);
        place_array(context, &work[i].out, RIDGE_MEMORY_GPU);
    }
    void *stream;
    assert_ok(context, rl_gpu_enter(context));
    assert_int_equal(rl_cuda.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), 0);
    SET(context, stream, stream);
    for (int i = 0; i < RL_COUNT(work); i++) {
        assert_ok(context, run_workload(context, &work[i]));
        assert_true(!fake_driver() || fake_driver()->queued > 0);
    }
    for (int i = 0; i < RL_COUNT(work); i++)
        check_workload(context, &work[i]);
    assert_ok(context, run_workload(context, &work[0]));
    assert_ok(context, ridge_synchronize(context));
    assert_true(!fake_driver() || fake_driver()->queued == 0);

    SET(context, stream, NULL);
    assert_int_equal(rl_cuda.cuStreamDestroy(stream), 0);
    rl_gpu_leave();
    for (int i = 0; i < RL_COUNT(work); i++)
        free_workload(context, &work[i]);
}

/* Each call reads what the one before wrote, which a kernel that starts early must wait for. */
TEST(a_chain_of_queued_calls_sees_each_result) {
    const int64_t side = fake_driver() ? 60 : 1500, shape[] = {side, side};
    const int steps = fake_driver() ? 6 : 60;
    test_array arrays[] = {make_array(RIDGE_F32, 2, shape, ROW_MAJOR),
                           make_array(RIDGE_F32, 2, shape, ROW_MAJOR)};
    test_array first = make_array(RIDGE_F32, 2, shape, ROW_MAJOR);
    fill_random(&arrays[0].host, -1, 1);
    assert_ok(context, ridge_copy(context, &arrays[0].host, &first.host));
    for (int i = 0; i < 2; i++)
        place_array(context, &arrays[i], RIDGE_MEMORY_GPU);
    const float shift[9] = {1};
    const ridge_array kernel = ridge_matrix(shift, RIDGE_F32, 3, 3);
    SET(context, stream, RIDGE_STREAM_LEGACY);
    for (int step = 0; step < steps; step++) {
        const ridge_conv_options options = {
            .size = sizeof options, .flip = step >= steps / 2, .border = RIDGE_BORDER_WRAP};
        assert_ok(context, ridge_conv(context, &arrays[step % 2].given, &kernel,
                                      &arrays[1 - step % 2].given, &options));
    }
    fetch_array(context, &arrays[0]);
    assert_same_elements(&arrays[0].host, &first.host);
    free_array(context, &arrays[0]);
    free_array(context, &arrays[1]);
    free_array(context, &first);
}

static int cancel_halfway(void *user, double fraction) {
    *(double *)user = fraction;
    return fraction > 0.5;
}

TEST(a_cancelled_call_leaves_the_context_usable) {
    workload work = make_workload(modest, 3, RIDGE_BORDER_ZERO, ROW_MAJOR);
    double reached = 0;
    SET(context, gpu_memory, data_bytes(modest) / 10);
    SET(context, progress, cancel_halfway);
    SET(context, progress_user, &reached);
    assert_fails(context, run_workload(context, &work), RIDGE_ERROR_CANCELLED, "cancelled");
    assert_true(reached > 0.5 && reached < 1);
    SET(context, progress, NULL);
    assert_ok(context, run_workload(context, &work));
    check_workload(context, &work);
    free_workload(context, &work);
}

TEST(host_memory_marked_as_gpu_is_refused) {
    workload work = make_workload(modest, 3, RIDGE_BORDER_ZERO, ROW_MAJOR);
    work.image.given.memory = RIDGE_MEMORY_GPU;
    assert_refused(context, run_workload(context, &work), "image is marked as GPU");
    work.image.given.memory = RIDGE_MEMORY_PINNED;
    assert_refused(context, run_workload(context, &work), "image is marked as pinned");
    free_workload(context, &work);
}

TEST(a_forked_child_is_told_why_it_has_no_gpu) {
#ifdef _WIN32
    skip();
#else
    workload work = make_workload(modest, 9, RIDGE_BORDER_ZERO, ROW_MAJOR);
    assert_ok(context, run_workload(context, &work));
    const pid_t child = fork();
    if (!child) {
        const bool told = run_workload(context, &work) == RIDGE_ERROR_NO_GPU &&
                          strstr(ridge_message(context), "forked");
        const ridge_settings eager = {.size = sizeof eager, .expected_calls = 1000000};
        _exit(!told || ridge_configure(context, &eager) || run_workload(context, &work));
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    free_workload(context, &work);
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_budget_of_a_tenth_gives_the_same_result),
        CASE(rounding_does_not_depend_on_the_budget),
        CASE(a_budget_below_one_window_names_the_need),
        CASE(the_report_counts_what_moved),
        CASE(auto_follows_the_data_and_the_cpu_can_still_be_asked_for),
        CASE(calls_on_the_callers_stream_do_not_wait_and_stay_in_order),
        CASE(a_chain_of_queued_calls_sees_each_result),
        CASE(a_cancelled_call_leaves_the_context_usable),
        CASE(host_memory_marked_as_gpu_is_refused),
        CASE(a_forked_child_is_told_why_it_has_no_gpu),
    };
    return RUN_TESTS(tests);
}
