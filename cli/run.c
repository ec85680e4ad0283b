/* Running a job once, or repeatedly with its arrays resident. */
#include "base/median.h"
#include "cli.h"
#include "os/machine.h"

#include <math.h>
#include <stdlib.h>

typedef struct runner {
    cli_session *session;
    const cli_job *job;
    ridge_settings settings;
    bool is_part;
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

static void add_report(cli_result *result, const ridge_report *call) {
    ridge_report *sum = &result->first;
    if (!result->jobs++ || call->bytes > result->most_bytes) {
        result->most_bytes = call->bytes;
        sum->device = call->device;
        sum->threads = call->threads;
        sum->processor = keep_text(result->processor, sizeof result->processor, call->processor);
        sum->path = keep_text(result->path, sizeof result->path, call->path);
        sum->reason = keep_text(result->reason, sizeof result->reason, call->reason);
        sum->advice = keep_text(result->advice, sizeof result->advice, call->advice);
        sum->limit = call->limit;
        sum->roof_is_measured = call->roof_is_measured;
    }
    result->gpu_jobs += call->device == RIDGE_DEVICE_GPU;
    sum->roof_seconds += call->roof_seconds;
    sum->flops += call->flops;
    sum->bytes += call->bytes;
    sum->chunks += call->chunks;
    sum->uploaded_bytes += call->uploaded_bytes;
    sum->downloaded_bytes += call->downloaded_bytes;
    sum->predicted_cpu_seconds += call->predicted_cpu_seconds;
    sum->predicted_gpu_seconds += call->predicted_gpu_seconds;
    sum->startup_seconds += call->startup_seconds;
    sum->allocation_seconds += call->allocation_seconds;
    sum->upload_seconds += call->upload_seconds;
    sum->kernel_seconds += call->kernel_seconds;
    sum->download_seconds += call->download_seconds;
    sum->total_seconds += call->total_seconds;
    sum->largest_difference = fmax(sum->largest_difference, call->largest_difference);
    sum->share_of_bound = fmax(sum->share_of_bound, call->share_of_bound);
}

cli_status cli_add_call(cli_session *session, ridge_status status) {
    if (status == RIDGE_ERROR_VERIFY) {
        char cause[512];
        keep_text(cause, sizeof cause, ridge_message(session->context));
        return CLI_FAIL(CLI_FAILED, "%s; the largest difference is %.3g", cause,
                        latest_report(session).largest_difference);
    }
    CLI_TRY(cli_check(session, status));
    const ridge_report report = latest_report(session);
    add_report(&session->result, &report);
    session->result.first.operation = session->command->name;
    return CLI_DONE;
}

static cli_status run_first(runner *run) {
    cli_session *session = run->session;
    const cli_job *job = run->job;
    CLI_TRY(cli_check(session, ridge_configure(session->context, &run->settings)));
    const ridge_status status = job->call(session->context, job->arrays, job->user);
    if (status == RIDGE_ERROR_DATA && job->blame) {
        char cause[512];
        keep_text(cause, sizeof cause, ridge_message(session->context));
        const ridge_report report = latest_report(session);
        return job->blame(job->user, cause, &report);
    }
    return cli_add_call(session, status);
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
    cli_result *result = &run->session->result;
    const ridge_report last = latest_report(run->session);
    result->repeated_limit = last.limit;
    result->repeated_roof_seconds += last.roof_seconds;
    result->first.advice = keep_text(result->advice, sizeof result->advice, last.advice);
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
    run->settings.device = latest_report(session).device;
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

static cli_status time_repeats(runner *run) {
    const size_t count = (size_t)run->calls - 1;
    double *times = calloc(2 * count, sizeof *times);
    if (!times)
        return CLI_FAIL(CLI_FAILED, "out of memory; lower --repeat");
    run->seconds = times;
    run->kernel_seconds = times + count;
    if (!run->is_part)
        cli_set_stage("computing");
    const cli_status status = repeat(run);
    run->session->result.median_seconds += rl_median(run->seconds, count);
    run->session->result.median_kernel_seconds += rl_median(run->kernel_seconds, count);
    free(times);
    return status;
}

static int show_fraction(void *unused, double fraction) {
    (void)unused;
    cli_set_fraction(fraction);
    return 0;
}

int cli_thread_limit(const cli_session *session) {
    return session->common.threads ? (int)session->common.threads : rl_allowed_cpus();
}

ridge_settings cli_settings(const cli_session *session) {
    static const ridge_device devices[] = {RIDGE_DEVICE_AUTO, RIDGE_DEVICE_AUTO, RIDGE_DEVICE_CPU,
                                           RIDGE_DEVICE_GPU};
    const cli_common_options *common = &session->common;
    return (ridge_settings){
        .size = sizeof(ridge_settings),
        .device = devices[common->device],
        .threads = (int32_t)common->threads,
        .gpu_memory = common->gpu_memory,
        .expected_calls = common->repeat ? common->repeat : 1,
        .progress = show_fraction,
        .timing = common->explain || common->json,
        .verify = common->verify,
    };
}

static cli_status run_job(cli_session *session, const cli_job *job, bool is_part) {
    runner run = {session, job, cli_settings(session), .is_part = is_part};
    run.calls = run.settings.expected_calls;
    run.settings.progress = is_part ? NULL : show_progress;
    run.settings.progress_user = &run;
    cli_status status = run_first(&run);
    if (!status && run.calls > 1)
        status = time_repeats(&run);
    /* The callback's argument ends with this function. */
    run.settings.progress = NULL;
    ridge_configure(session->context, &run.settings);
    return status;
}

cli_status cli_run(cli_session *session, const cli_job *job) {
    session->result = (cli_result){0};
    cli_set_stage("computing");
    return run_job(session, job, false);
}

cli_status cli_run_part(cli_session *session, const cli_job *job) {
    return run_job(session, job, true);
}
