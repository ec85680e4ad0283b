/* Settings, reports, sized structs, progress and verification.
 * Runs on: cpu */
#include "core/context.h"
#include "support/workload.h"

static const int64_t shape[] = {700, 90, 1};

TEST(older_and_newer_structs_are_understood) {
    const ridge_settings older = {
        .size = offsetof(ridge_settings, stream), .threads = 3, .verify = 1};
    assert_ok(context, ridge_configure(context, &older));
    assert_int_equal(settings_of(context).threads, 3);
    assert_int_equal(settings_of(context).verify, 0);

    struct {
        ridge_settings known;
        int64_t later;
    } newer = {{.size = sizeof newer, .threads = 5}, 0};
    assert_ok(context, ridge_configure(context, &newer.known));
    newer.later = 1;
    assert_refused(context, ridge_configure(context, &newer.known), "does not have");
    assert_ok(context, ridge_get_settings(context, &newer.known));
    assert_int_equal(newer.later, 0);
    assert_int_equal(newer.known.threads, 5);

    ridge_report shorter = {.size = offsetof(ridge_report, flops), .flops = 7};
    assert_ok(context, ridge_get_report(context, &shorter));
    assert_true(shorter.flops == 7);
    assert_refused(context, ridge_configure(context, &(ridge_settings){0}), "settings->size");
}

TEST(bad_settings_change_nothing) {
    SET(context, threads, 2);
    const ridge_settings bad = {.size = sizeof bad, .threads = -1};
    assert_refused(context, ridge_configure(context, &bad), "threads");
    assert_int_equal(settings_of(context).threads, 2);
}

TEST(a_null_context_is_an_error) {
    assert_refused(NULL, ridge_conv(NULL, NULL, NULL, NULL, NULL), "context is NULL");
    assert_refused(NULL, ridge_synchronize(NULL), "context is NULL");
    ridge_destroy(NULL);
}

TEST(a_small_job_stays_on_the_cpu_and_is_timed_only_on_request) {
    workload work = make_workload(shape, 3, RIDGE_BORDER_ZERO, ROW_MAJOR);
    SET(context, device, RIDGE_DEVICE_AUTO);
    assert_ok(context, run_workload(context, &work));
    ridge_report report = report_of(context);
    assert_string_equal(report.operation, "conv");
    assert_int_equal(report.device, RIDGE_DEVICE_CPU);
    assert_true(report.predicted_cpu_seconds < report.predicted_gpu_seconds);
    assert_true(report.flops == 2.0 * 9 * 700 * 90 && report.bytes == 6.0 * 700 * 90);
    assert_true(report.total_seconds == 0);
    assert_null(context->gpu);

    SET(context, timing, 1);
    assert_ok(context, run_workload(context, &work));
    report = report_of(context);
    assert_true(report.kernel_seconds > 0 && report.kernel_seconds <= report.total_seconds);
    free_workload(context, &work);
}

static int record_progress(void *user, double fraction) {
    double *last = user;
    assert_true(fraction >= last[0] && fraction <= 1);
    last[0] = fraction;
    return fraction > last[1];
}

TEST(progress_rises_to_one_and_can_cancel) {
    workload work = make_workload(shape, 3, RIDGE_BORDER_ZERO, ROW_MAJOR);
    double last_and_limit[] = {0, 1};
    SET(context, threads, 1);
    SET(context, progress, record_progress);
    SET(context, progress_user, last_and_limit);
    assert_ok(context, run_workload(context, &work));
    assert_true(last_and_limit[0] == 1);
    check_workload(context, &work);
    memcpy(last_and_limit, (double[]){0, 0.1}, sizeof last_and_limit);
    assert_fails(context, run_workload(context, &work), RIDGE_ERROR_CANCELLED, "cancelled");
    assert_true(isnan(element(&work.out.host, (int64_t[]){699, 89, 0})));
    free_workload(context, &work);
}

/* Once, though the callback hears of 1 for as long as the check takes. */
static int spoil_when_done(void *user, double fraction) {
    float **output = user;
    if (fraction == 1 && *output) {
        **output += 1;
        *output = NULL;
    }
    return 0;
}

TEST(verification_catches_a_wrong_output) {
    workload work = make_workload(shape, 3, RIDGE_BORDER_ZERO, ROW_MAJOR);
    SET(context, verify, 1);
    assert_ok(context, run_workload(context, &work));
    assert_true(report_of(context).largest_difference == 0);
    SET(context, progress, spoil_when_done);
    float *spoiled = address_of(&work.out.host, (int64_t[]){333, 44, 0});
    SET(context, progress_user, &spoiled);
    assert_fails(context, run_workload(context, &work), RIDGE_ERROR_VERIFY, "reference");
    assert_true(report_of(context).largest_difference == 1);
    free_workload(context, &work);
}

TEST(an_unknown_instruction_set_is_named) {
    workload work = make_workload(shape, 1, RIDGE_BORDER_ZERO, ROW_MAJOR);
    rl_set_variable("RIDGE_ISA", "mmx");
    const ridge_status status = run_workload(context, &work);
    rl_set_variable("RIDGE_ISA", NULL);
    assert_refused(context, status, "RIDGE_ISA");
    free_workload(context, &work);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(older_and_newer_structs_are_understood),
        CASE(bad_settings_change_nothing),
        CASE(a_null_context_is_an_error),
        CASE(a_small_job_stays_on_the_cpu_and_is_timed_only_on_request),
        CASE(progress_rises_to_one_and_can_cancel),
        CASE(verification_catches_a_wrong_output),
        CASE(an_unknown_instruction_set_is_named),
    };
    return RUN_TESTS(tests);
}
