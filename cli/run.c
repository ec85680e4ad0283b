/* Running a job once, or repeatedly with its arrays resident. */
#include "cli.h"

#include <stdlib.h>

typedef struct runner {
    cli_session *session;
    const cli_job *job;
    ridge_settings settings;
    int64_t calls, calls_done;
    double *seconds, *kernel_seconds; /* For each call after the first. */
} runner;

cli_status cli_check(const cli_session *session, ridge_status status) {
    return status ? CLI_FAIL(CLI_FAILED, "%s", ridge_message(session->context)) : CLI_DONE;
}

static int show_progress(void *user, double fraction) {
    const runner *run = user;
    if (fraction == 1 && run->settings.verify)
        cli_set_stage("verifying");
    else
        cli_set_fraction(((double)run->calls_done + fraction) / (double)run->calls);
    return 0;
}

static ridge_report latest_report(const cli_session *session) {
    ridge_report report = {.size = sizeof report};
    ridge_get_report(session->context, &report);
    return report;
}

static const char *keep_text(char *copy, size_t size, const char *text) {
    snprintf(copy, size, "%s", text);
    return copy;
}

static cli_status run_first(runner *run) {
    cli_session *session = run->session;
    CLI_TRY(cli_check(session, ridge_configure(session->context, &run->settings)));
    const ridge_status status = run->job->call(session->context, run->job->arrays, run->job->user);
    if (status == RIDGE_ERROR_VERIFY) {
        char cause[512];
        keep_text(cause, sizeof cause, ridge_message(session->context));
        return CLI_FAIL(CLI_FAILED, "%s; the largest difference is %.3g", cause,
                        latest_report(session).largest_difference);
    }
    CLI_TRY(cli_check(session, status));
    cli_result *result = &session->result;
    ridge_report *first = &result->first;
    *first = latest_report(session);
    first->operation = session->command->name;
    first->processor = keep_text(result->processor, sizeof result->processor, first->processor);
    first->kernel = keep_text(result->kernel, sizeof result->kernel, first->kernel);
    first->reason = keep_text(result->reason, sizeof result->reason, first->reason);
    return CLI_DONE;
}

static ridge_status repeat_on(runner *run, const ridge_array *arrays) {
    for (run->calls_done = 1; run->calls_done < run->calls; run->calls_done++) {
        const ridge_status status = run->job->call(run->session->context, arrays, run->job->user);
        if (status)
            return status;
        const ridge_report report = latest_report(run->session);
        run->seconds[run->calls_done - 1] = report.total_seconds;
        run->kernel_seconds[run->calls_done - 1] = report.kernel_seconds;
    }
    return RIDGE_OK;
}

/* The first call has filled the host outputs, so these need no download. */
static ridge_status repeat_resident(runner *run, ridge_array *resident) {
    ridge_context *context = run->session->context;
    const cli_job *job = run->job;
    ridge_status status = RIDGE_OK;
    for (int i = 0; i < job->inputs + job->outputs && !status; i++) {
        resident[i] = job->arrays[i];
        resident[i].data = NULL;
        resident[i].memory = RIDGE_MEMORY_GPU;
        status = ridge_alloc(context, &resident[i]);
        if (!status && i < job->inputs)
            status = ridge_copy(context, &job->arrays[i], &resident[i]);
    }
    return status ? status : repeat_on(run, resident);
}

static cli_status repeat(runner *run) {
    cli_session *session = run->session;
    run->settings.device = session->result.first.device;
    run->settings.verify = false;
    CLI_TRY(cli_check(session, ridge_configure(session->context, &run->settings)));
    if (run->settings.device == RIDGE_DEVICE_GPU) {
        ridge_array resident[CLI_MAX_ARRAYS] = {0};
        const ridge_status status = repeat_resident(run, resident);
        if (status != RIDGE_ERROR_GPU_MEMORY)
            CLI_TRY(cli_check(session, status));
        for (int i = 0; i < CLI_MAX_ARRAYS; i++)
            CLI_TRY(cli_check(session, ridge_free(session->context, &resident[i])));
        session->result.was_resident = !status;
        if (!status)
            return CLI_DONE;
    }
    return cli_check(session, repeat_on(run, run->job->arrays));
}

static int compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static cli_status time_repeats(runner *run) {
    const size_t count = (size_t)run->calls - 1;
    double *times = calloc(2 * count, sizeof *times);
    if (!times)
        return CLI_FAIL(CLI_FAILED, "out of memory; lower --repeat");
    run->seconds = times;
    run->kernel_seconds = times + count;
    cli_set_stage("computing");
    const cli_status status = repeat(run);
    run->session->result.median_seconds = median(run->seconds, count);
    run->session->result.median_kernel_seconds = median(run->kernel_seconds, count);
    free(times);
    return status;
}

cli_status cli_run(cli_session *session, const cli_job *job) {
    static const ridge_device devices[] = {RIDGE_DEVICE_AUTO, RIDGE_DEVICE_AUTO, RIDGE_DEVICE_CPU,
                                           RIDGE_DEVICE_GPU};
    const cli_common_options *common = &session->common;
    runner run = {session, job, .calls = common->repeat ? common->repeat : 1};
    run.settings = (ridge_settings){
        .size = sizeof run.settings,
        .device = devices[common->device],
        .threads = (int32_t)common->threads,
        .gpu_memory_budget = common->gpu_memory,
        .expected_calls = run.calls,
        .progress = show_progress,
        .progress_user = &run,
        .timing = common->explain || common->json,
        .verify = common->verify,
    };
    session->result = (cli_result){0};
    cli_set_stage("computing");
    cli_status status = run_first(&run);
    if (!status && run.calls > 1)
        status = time_repeats(&run);
    /* The callback's argument ends with this function. */
    run.settings.progress = NULL;
    ridge_configure(session->context, &run.settings);
    return status;
}
