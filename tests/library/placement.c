/* The choice of device, on profiles of other machines.
 * Runs on: fake_gpu */
#include "support/workload.h"
#include "tuning/place.h"

#define CONSUMER TESTS_FOLDER "/profiles/consumer.json"
#define HOPPER TESTS_FOLDER "/profiles/h200-version-1.json"

static const double mega = 1e6;

/* Before the context's first call. */
static void use_profile(ridge_context *context, const char *path) {
    rl_set_variable("RIDGE_PROFILE", path);
    assert_true(rl_profile_of(context)->machine.is_measured);
    rl_set_variable("RIDGE_PROFILE", NULL);
    SET(context, device, RIDGE_DEVICE_AUTO);
    SET(context, threads, (int32_t)context->profile->machine.cpu_threads);
}

/* A filter of `weights` over `pixels`, with both arrays in `memory`. */
static rl_work filter(double pixels, double weights, bool is_f64, ridge_memory memory) {
    rl_work work = {2 * pixels * weights, 2 * pixels * weights, .passes = 1, .is_f64 = is_f64};
    work.read[memory] = work.written[memory] = pixels * (is_f64 ? 8 : 4);
    return work;
}

static void expect(ridge_context *context, rl_work work, ridge_device device, const char *words) {
    context->placement->lost_seconds = 0;
    assert_int_equal(rl_place(context, &work, RIDGE_DEVICE_AUTO, NULL), device);
    assert_non_null(strstr(context->report.reason, words));
}

TEST(a_short_command_never_starts_cuda) {
    use_profile(context, HOPPER);
    expect(context, filter(1000, 9, false, RIDGE_MEMORY_HOST), RIDGE_DEVICE_CPU, "shorter");
    expect(context, filter(1.69 * mega, 225, true, RIDGE_MEMORY_HOST), RIDGE_DEVICE_CPU, "");
    expect(context, filter(67 * mega, 961, false, RIDGE_MEMORY_HOST), RIDGE_DEVICE_CPU,
           "starting CUDA");
    expect(context, filter(67 * mega, 40000, false, RIDGE_MEMORY_HOST), RIDGE_DEVICE_GPU, "repays");
    assert_false(rl_driver_started(context));
}

TEST(a_repeated_job_moves_once_it_has_lost_the_price) {
    use_profile(context, HOPPER);
    const rl_work work = filter(67 * mega, 961, false, RIDGE_MEMORY_HOST);
    const rl_prediction p = rl_predict(context, &work);
    double lost = 0;
    while (rl_place(context, &work, RIDGE_DEVICE_AUTO, NULL) == RIDGE_DEVICE_CPU && lost < 100)
        lost += p.cpu - p.gpu;
    assert_true(p.startup > 0.1 && lost <= rl_one_off_seconds(&p));
    assert_true(lost + p.cpu - p.gpu > rl_one_off_seconds(&p));

    const rl_work copy_bound = filter(67 * mega, 1, false, RIDGE_MEMORY_HOST);
    for (int i = 0; i < 100000; i++)
        assert_int_equal(rl_place(context, &copy_bound, RIDGE_DEVICE_AUTO, NULL), RIDGE_DEVICE_CPU);
}

TEST(slow_f64_and_a_slow_link_keep_work_on_the_cpu) {
    use_profile(context, CONSUMER);
    expect(context, filter(67 * mega, 40000, false, RIDGE_MEMORY_HOST), RIDGE_DEVICE_GPU, "repays");
    expect(context, filter(67 * mega, 40000, true, RIDGE_MEMORY_HOST), RIDGE_DEVICE_CPU,
           "is faster");
    expect(context, filter(67 * mega, 225, false, RIDGE_MEMORY_PINNED), RIDGE_DEVICE_CPU,
           "copying");
    expect(context, filter(67 * mega, 225, true, RIDGE_MEMORY_GPU), RIDGE_DEVICE_GPU, "already");
    expect(context, filter(mega, 40000, true, RIDGE_MEMORY_GPU), RIDGE_DEVICE_CPU, "is faster");
    expect(context, filter(1000, 9, false, RIDGE_MEMORY_GPU), RIDGE_DEVICE_GPU, "already");
}

TEST(fewer_threads_and_more_reuse_favour_the_gpu) {
    use_profile(context, CONSUMER);
    const rl_work work = filter(67 * mega, 441, false, RIDGE_MEMORY_PINNED);
    expect(context, work, RIDGE_DEVICE_CPU, "");
    SET(context, expected_calls, 10);
    expect(context, work, RIDGE_DEVICE_GPU, "repays");
    SET(context, expected_calls, 1);
    SET(context, threads, 1);
    expect(context, work, RIDGE_DEVICE_GPU, "repays");
}

TEST(data_that_cannot_stay_on_the_gpu_is_moved_each_time) {
    use_profile(context, CONSUMER);
    SET(context, expected_calls, 1000);
    rl_work work = filter(400 * mega, 1, false, RIDGE_MEMORY_HOST);
    expect(context, work, RIDGE_DEVICE_GPU, "repays");
    expect(context, filter(800 * mega, 1, false, RIDGE_MEMORY_HOST), RIDGE_DEVICE_CPU, "copying");
    SET(context, gpu_memory, 1000 * RL_MIB);
    work.whole_bytes = work.read[RIDGE_MEMORY_HOST];
    expect(context, work, RIDGE_DEVICE_CPU, "would not fit");
}

TEST(compiling_is_a_one_off_cost_too) {
    use_profile(context, HOPPER);
    rl_work work = filter(10 * mega, 5000, false, RIDGE_MEMORY_PINNED);
    work.kernel_key = 42;
    expect(context, work, RIDGE_DEVICE_CPU, "compiling");
    rl_note_compiled(context->placement, 42);
    expect(context, work, RIDGE_DEVICE_GPU, "repays");

    work = filter(1000, 2, false, RIDGE_MEMORY_GPU);
    work.kernel_key = 43;
    expect(context, work, RIDGE_DEVICE_GPU, "already");
}

/* Places a call that then takes as long as its device is given here. */
static ridge_device run_for(ridge_context *context, const rl_work *work, double cpu, double gpu) {
    const ridge_device device = context->call.device =
        rl_place(context, work, RIDGE_DEVICE_AUTO, NULL);
    context->placement->watched.started -= device == RIDGE_DEVICE_GPU ? gpu : cpu;
    rl_note_finished(context);
    return device;
}

TEST(a_repeated_job_goes_where_it_has_proved_faster) {
    use_profile(context, CONSUMER);
    const rl_work work = filter(mega, 40000, true, RIDGE_MEMORY_GPU);
    const double predicted = rl_predict(context, &work).gpu;
    for (int call = 0; call < 2000; call++) {
        const bool is_trial = call % 1000 >= 3 && call % 1000 < 6;
        assert_int_equal(run_for(context, &work, 100 * predicted, 200 * predicted),
                         is_trial ? RIDGE_DEVICE_GPU : RIDGE_DEVICE_CPU);
    }
    assert_non_null(strstr(context->report.reason, "faster one in earlier calls"));
    for (int call = 0; call < 1000; call++)
        assert_int_equal(run_for(context, &work, 200 * predicted, 100 * predicted),
                         call < 3 ? RIDGE_DEVICE_CPU : RIDGE_DEVICE_GPU);
}

TEST(slow_calls_neither_outweigh_a_fast_one_nor_start_cuda) {
    use_profile(context, CONSUMER);
    const rl_work resident = filter(mega, 40000, true, RIDGE_MEMORY_GPU);
    const rl_work on_host = filter(mega, 40000, true, RIDGE_MEMORY_HOST);
    for (int call = 0; call < 20; call++) {
        assert_int_equal(run_for(context, &resident, call == 1 ? 0 : 100, 0), RIDGE_DEVICE_CPU);
        assert_int_equal(run_for(context, &on_host, 100, 0), RIDGE_DEVICE_CPU);
    }
}

TEST(the_report_names_the_limit_and_advises) {
    use_profile(context, CONSUMER);
    workload work = make_workload((int64_t[]){300, 300, 1}, 17, RIDGE_BORDER_ZERO, ROW_MAJOR);
    SET(context, timing, 1);
    assert_ok(context, run_workload(context, &work));
    ridge_report report = report_of(context);
    assert_int_equal(report.limit, RIDGE_LIMIT_ARITHMETIC);
    assert_true(report.roof_is_measured && report.roof_seconds >= report.flops / 900e9);
    assert_true(report.share_of_roof == report.roof_seconds / report.kernel_seconds);
    assert_non_null(strstr(report.advice, "Keep the arrays on the GPU"));

    SET(context, device, RIDGE_DEVICE_GPU);
    assert_ok(context, run_workload(context, &work));
    report = report_of(context);
    assert_int_equal(report.limit, RIDGE_LIMIT_LINK);
    assert_true(report.roof_seconds == (double)report.downloaded_bytes / 3e9);
    assert_true(report.predicted_cpu_seconds > 0 && report.predicted_gpu_seconds > 0);
    free_workload(context, &work);
}

TEST(real_calls_are_timed_only_under_auto) {
    use_profile(context, CONSUMER);
    workload work = make_workload((int64_t[]){300, 300, 1}, 9, RIDGE_BORDER_ZERO, ROW_MAJOR);
    for (int call = 0; call < 4; call++) {
        SET(context, device, call % 2 ? RIDGE_DEVICE_AUTO : RIDGE_DEVICE_GPU);
        assert_ok(context, run_workload(context, &work));
    }
    const rl_known_job *job = &context->placement->history.jobs[0];
    assert_int_equal(job->cpu.calls + job->gpu.calls, 2);
    assert_true(job->cpu.best + job->gpu.best > 0);
    free_workload(context, &work);
}

TEST(a_gpu_that_does_not_start_is_tried_once) {
    const ridge_create_options absent = {.size = sizeof absent, .gpu_index = 1};
    ridge_context *own;
    assert_int_equal(ridge_create(&own, &absent), RIDGE_OK);
    SET(own, expected_calls, 1000000);
    workload work = make_workload((int64_t[]){99, 99, 1}, 9, RIDGE_BORDER_ZERO, ROW_MAJOR);
    for (int call = 0; call < 2; call++) {
        assert_ok(own, run_workload(own, &work));
        check_workload(own, &work);
        assert_non_null(strstr(report_of(own).reason, "gpu_index is 1"));
        assert_int_equal(!strstr(report_of(own).reason, "the CPU took the job"), call);
    }
    ridge_destroy(own);
    free_workload(context, &work);
}

TEST(no_knob_changes_a_result) {
    workload work = make_workload((int64_t[]){400, 60, 2}, 3, RIDGE_BORDER_MIRROR, ROW_MAJOR);
    SET(context, threads, 3);
    ridge_knob knob = {.size = sizeof knob};
    for (int64_t i = 0; !ridge_get_knob(context, i, &knob) && knob.name; i++) {
        assert_int_equal(knob.value, knob.default_value);
        assert_refused(context, ridge_set_knob(context, knob.name, -77), "choices");
        SET(context, device, knob.device);
        for (int64_t choice = knob.choice_count - 1; choice >= 0; choice--) {
            assert_ok(context, ridge_set_knob(context, knob.name, knob.choices[choice]));
            assert_ok(context, run_workload(context, &work));
            check_workload(context, &work);
        }
    }
    assert_refused(context, ridge_set_knob(context, "warp_speed", 9), "no knob");
    free_workload(context, &work);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_short_command_never_starts_cuda),
        CASE(a_repeated_job_moves_once_it_has_lost_the_price),
        CASE(slow_f64_and_a_slow_link_keep_work_on_the_cpu),
        CASE(fewer_threads_and_more_reuse_favour_the_gpu),
        CASE(data_that_cannot_stay_on_the_gpu_is_moved_each_time),
        CASE(compiling_is_a_one_off_cost_too),
        CASE(a_repeated_job_goes_where_it_has_proved_faster),
        CASE(slow_calls_neither_outweigh_a_fast_one_nor_start_cuda),
        CASE(the_report_names_the_limit_and_advises),
        CASE(real_calls_are_timed_only_under_auto),
        CASE(a_gpu_that_does_not_start_is_tried_once),
        CASE(no_knob_changes_a_result),
    };
    /* Not RUN_TESTS, whose trial call would start CUDA. */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
