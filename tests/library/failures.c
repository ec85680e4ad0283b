/* Failures that only the fake driver and a replaced allocator can arrange.
 * Runs on: fake_gpu */

#include "gpu/driver.h"
#include "support/workload.h"

enum { LAUNCH_FAILED = 719 };

static const int64_t shape[] = {130, 40, 1};

static void arrange(const char *call, int64_t nth, int failure) {
    fake_control *fake = fake_driver();
    fake->failing_call = call;
    fake->calls_until_failure = nth;
    fake->failure = failure;
}

static ridge_context *open_with(const ridge_create_options *options, ridge_settings settings) {
    ridge_context *context;
    if (ridge_create(&context, options))
        return NULL;
    settings.size = sizeof settings;
    assert_ok(context, ridge_configure(context, &settings));
    return context;
}

TEST(any_driver_call_may_fail) {
    workload work = make_workload(shape, 3, RIDGE_BORDER_WRAP, ROW_MAJOR);
    int64_t nth = 1;
    for (bool failed = true; failed; nth++) {
        ridge_context *own = open_with(
            NULL,
            (ridge_settings){.device = RIDGE_DEVICE_GPU, .gpu_memory_budget = 20000, .timing = 1});
        arrange(NULL, nth, LAUNCH_FAILED);
        const ridge_status status = run_workload(own, &work);
        failed = !fake_driver()->calls_until_failure;
        arrange(NULL, 0, 0);
        assert_fails(own, status, failed ? RIDGE_ERROR_GPU : RIDGE_OK, failed ? "error 719" : "");
        assert_int_equal(fake_driver()->queued, 0);
        assert_ok(own, run_workload(own, &work));
        check_workload(own, &work);
        ridge_destroy(own);
        assert_int_equal(fake_driver()->live_handles, 0);
    }
    assert_true(nth > 50);
    free_workload(context, &work);
}

typedef struct counted {
    int64_t until_failure, live;
} counted;

static void *failing_allocator(void *user, void *block, size_t bytes) {
    counted *count = user;
    if (!block && !--count->until_failure)
        return NULL;
    count->live += block ? -1 : 1;
    free(block);
    return block ? NULL : malloc(bytes);
}

TEST(any_allocation_may_fail) {
    workload work = make_workload(shape, 3, RIDGE_BORDER_WRAP, ROW_MAJOR);
    place_array(context, &work.image, RIDGE_MEMORY_GPU);
    for (ridge_device device = RIDGE_DEVICE_CPU; device <= RIDGE_DEVICE_GPU; device++) {
        int64_t nth = 1;
        for (bool failed = true; failed; nth++) {
            counted count = {nth, 0};
            const ridge_create_options options = {sizeof options, failing_allocator, &count};
            ridge_context *own =
                open_with(&options, (ridge_settings){.device = device, .verify = 1});
            if (!own)
                continue;
            const ridge_status status = run_workload(own, &work);
            failed = count.until_failure <= 0;
            count.until_failure = 0;
            assert_fails(own, status, failed ? RIDGE_ERROR_MEMORY : RIDGE_OK,
                         failed ? "out of memory" : "");
            assert_ok(own, run_workload(own, &work));
            check_workload(own, &work);
            ridge_destroy(own);
            assert_int_equal(count.live, 0);
        }
        assert_true(nth > 5);
    }
    free_workload(context, &work);
}

TEST(the_cpu_resumes_where_the_gpu_gave_out) {
    workload work = make_workload(shape, 9, RIDGE_BORDER_SYMMETRIC, ROW_MAJOR);
    prefer_gpu(context);
    SET(context, gpu_memory_budget, 4000);
    arrange("cuLaunchKernelEx", 7, CU_OUT_OF_MEMORY);
    assert_ok(context, run_workload(context, &work));
    assert_int_equal(report_of(context).device, RIDGE_DEVICE_CPU);
    assert_non_null(strstr(report_of(context).reason, "the CPU finished the job"));
    check_workload(context, &work);
    free_workload(context, &work);
}

TEST(a_nearly_full_card_gets_smaller_chunks) {
    workload work = make_workload((int64_t[]){600, 600, 1}, 1, RIDGE_BORDER_ZERO, ROW_MAJOR);
    fake_driver()->memory_limit = 900000;
    assert_ok(context, run_workload(context, &work));
    fake_driver()->memory_limit = 0;
    check_workload(context, &work);
    free_workload(context, &work);
}

TEST(a_card_that_the_build_does_not_cover_is_named) {
    workload work = make_workload(shape, 3, RIDGE_BORDER_ZERO, ROW_MAJOR);
    arrange("cuModuleLoadData", 1, CU_NO_BINARY_FOR_GPU);
    assert_fails(context, run_workload(context, &work), RIDGE_ERROR_NO_GPU, "capability 8.6");

    const ridge_create_options second = {.size = sizeof second, .gpu_index = 1};
    ridge_context *own = open_with(&second, (ridge_settings){.device = RIDGE_DEVICE_GPU});
    assert_fails(own, run_workload(own, &work), RIDGE_ERROR_NO_GPU, "gpu_index is 1");
    ridge_destroy(own);
    free_workload(context, &work);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(any_driver_call_may_fail),
        CASE(any_allocation_may_fail),
        CASE(the_cpu_resumes_where_the_gpu_gave_out),
        CASE(a_nearly_full_card_gets_smaller_chunks),
        CASE(a_card_that_the_build_does_not_cover_is_named),
    };
    return RUN_TESTS(tests);
}
