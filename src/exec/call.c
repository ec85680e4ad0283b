/* The life of a call: place it, run its steps, resume on the CPU if the GPU gives out, verify. */
#include "exec/exec.h"
#include "tuning/place.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

ridge_status rl_poll(ridge_context *context, double fraction) {
    const ridge_settings *settings = &context->settings;
    rl_call *call = &context->call;
    fraction = call->progress_share *
               (call->progress_from + fraction * (call->progress_to - call->progress_from));
    if (fraction > call->progress_told)
        call->progress_told = fraction;
    if (settings->progress && settings->progress(settings->progress_user, call->progress_told))
        return RL_FAIL(context, RIDGE_ERROR_CANCELLED, "cancelled by the progress callback");
    return RIDGE_OK;
}

ridge_status rl_await_stream(ridge_context *context) {
    if (!context->settings.stream)
        return RIDGE_OK;
    RL_TRY(rl_gpu_enter(context));
    ridge_status status = rl_check_stream(context);
    if (!status)
        status = rl_refuse_captured_wait(context);
    if (!status)
        status = RL_CUDA(context, cuStreamSynchronize, context->settings.stream);
    rl_gpu_leave();
    return status;
}

static ridge_device wanted_device(const ridge_context *context) {
    return context->call.bound_device ? context->call.bound_device : context->settings.device;
}

bool rl_needs_gpu(const ridge_context *context) {
    return wanted_device(context) == RIDGE_DEVICE_GPU;
}

ridge_status rl_start(ridge_context *context, const rl_job *job, double passes) {
    ridge_report *report = &context->report;
    rl_work work = {job->flops,
                    rl_cpu_flops(job),
                    .passes = passes,
                    .other_launches = job->gpu.other_launches,
                    .is_f64 = job->is_f64,
                    .kernel_key = job->gpu.key};
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++) {
        const rl_role role = operand->role;
        const ridge_memory memory = operand->array.memory;
        double bytes = (double)rl_operand_bytes(operand);
        /* Nothing says yet how many rows a filter will keep. */
        if (role == RL_COMPACT)
            bytes = (double)(operand->record_bytes * rl_stored_rows(job, operand)) / 2;
        (rl_is_written(role) ? work.written : work.read)[memory] += bytes;
        work.whole_bytes += role == RL_WHOLE && memory != RIDGE_MEMORY_GPU ? bytes : 0;
        report->bytes += role < RL_REDUCE ? bytes : 0;
    }
    report->flops += job->flops;
    context->call.device = rl_place(context, &work, wanted_device(context), job->gpu.drawback);
    return rl_bytes_in(&work, RIDGE_MEMORY_PINNED) > 0 ? rl_await_stream(context) : RIDGE_OK;
}

/* Whether a job that the GPU ended with `status` goes to the CPU. If so, the report says that the
 * CPU `took` or `finished` it, and why. */
static bool cpu_takes_over(ridge_context *context, ridge_status status, bool finishes) {
    const bool is_broken = status == RIDGE_ERROR_NO_GPU || status == RIDGE_ERROR_GPU;
    const bool is_full = status == RIDGE_ERROR_GPU_MEMORY || status == RIDGE_ERROR_MEMORY;
    if (!(is_broken || is_full) || rl_needs_gpu(context))
        return false;
    snprintf(context->reason, sizeof context->reason, "the CPU %s the job: %s",
             finishes ? "finished" : "took", context->message);
    context->report.reason = context->reason;
    if (is_broken && (!context->gpu || context->gpu->lacks_code || context->fatal_gpu_error))
        memcpy(context->placement->no_gpu, context->message, sizeof context->message);
    context->call.device = RIDGE_DEVICE_CPU;
    return true;
}

/* Pageable memory is written only once its chunk is complete. */
static bool may_have_lost_input(const rl_job *job) {
    for (int i = 0; i < job->operand_count && job->in_place; i++)
        if (rl_is_written(job->operands[i].role) &&
            job->operands[i].array.memory != RIDGE_MEMORY_HOST)
            return true;
    return false;
}

static ridge_status run_chunks(ridge_context *context, const rl_job *job) {
    rl_grid chunks;
    int64_t done = 0;
    if (context->call.device == RIDGE_DEVICE_GPU) {
        const int64_t launches = context->report.chunks;
        const ridge_status status = rl_run_gpu(context, job, &chunks, &done);
        const bool is_unsure = status && context->report.chunks > launches + done;
        if ((is_unsure && may_have_lost_input(job)) || !cpu_takes_over(context, status, done)) {
            rl_note_compiled(context->placement, job->gpu.key);
            return status;
        }
        RL_TRY(rl_take_fault(context));
    }
    return rl_run_on_host(context, job, done ? &chunks : NULL, done);
}

static bool is_empty(const rl_job *job) {
    for (int axis = 0; axis < job->axes; axis++)
        if (!job->extent[axis])
            return true;
    return false;
}

static ridge_status run_filter(ridge_context *context, const rl_job *job) {
    rl_filter *filter = job->filter;
    filter->kept = 0;
    const ridge_status status = run_chunks(context, job);
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].role == RL_COMPACT)
            context->report.bytes +=
                (double)(job->operands[i].record_bytes * rl_min(filter->kept, filter->capacity));
    return status;
}

static ridge_status run_reduction(ridge_context *context, const rl_job *job) {
    const rl_operand *reduced = job->operands;
    while (reduced->role != RL_REDUCE)
        reduced++;
    ridge_array *partials = &job->operands[reduced - job->operands].array;
    const rl_job *merge = job->merge.job;
    if (!partials->data)
        RL_TRY((merge ? rl_temporaries : rl_host_temporaries)(context, partials, 1));
    RL_TRY(run_chunks(context, job));
    if (!merge) {
        job->merge.on_host(job, partials);
        return RIDGE_OK;
    }
    merge->operands[0].array = *partials;
    context->call.progress_from = context->call.progress_to;
    return rl_step(context, merge);
}

ridge_status rl_step(ridge_context *context, const rl_job *job) {
    if (is_empty(job))
        return RIDGE_OK;
    if (job->merge.job || job->merge.on_host)
        return run_reduction(context, job);
    return (job->filter ? run_filter : run_chunks)(context, job);
}

/* The caller may free its arrays as soon as it hears of a failure, and a fault that the failed
 * call raised must not be blamed on the next. */
static void abandon(ridge_context *context) {
    char message[RL_MESSAGE_BYTES];
    memcpy(message, context->message, sizeof message);
    const ridge_report report = context->report;
    if (context->call.has_queued_steps || report.device == RIDGE_DEVICE_GPU) {
        rl_wait(context);
        rl_take_fault(context);
    }
    context->call.has_queued_steps = false;
    rl_free_call_arrays(context);
    context->report = report;
    memcpy(context->message, message, sizeof message);
}

ridge_status rl_run_stateful(ridge_context *context, rl_steps *steps, void *argument) {
    rl_call *call = &context->call;
    call->bound_device = call->device;
    const ridge_status status = steps(argument);
    call->bound_device = RIDGE_DEVICE_AUTO;
    if (call->device != RIDGE_DEVICE_GPU || !cpu_takes_over(context, status, false))
        return status;
    abandon(context);
    return steps(argument);
}

ridge_status rl_run_aside(ridge_context *context, rl_steps *steps, void *argument) {
    rl_call *call = &context->call;
    const ridge_device bound = call->bound_device;
    const double from = call->progress_from;
    ridge_report report = context->report;
    call->bound_device = RIDGE_DEVICE_CPU;
    call->progress_from = call->progress_to;
    context->placement->watched.times = NULL; /* The call's time no longer tells of its device. */
    const ridge_status status = steps(argument);
    call->bound_device = bound;
    call->progress_from = from;
    if (report.device == RIDGE_DEVICE_AUTO) {
        report.device = RIDGE_DEVICE_CPU;
        report.processor = context->report.processor;
    }
    if (report.device == RIDGE_DEVICE_CPU) {
        report.threads = (int32_t)rl_max(context->report.threads, 1);
        report.kernel_seconds = context->report.kernel_seconds;
    }
    context->report = report;
    return status;
}

static ridge_status verify(ridge_context *context, const rl_job *job) {
    /* The report describes the work itself, not the copies that checking it needs. */
    ridge_report *report = &context->report, measured = *report;
    const ridge_status status = rl_verify_on_host(context, job);
    measured.largest_difference = fmax(measured.largest_difference, report->largest_difference);
    measured.share_of_bound = fmax(measured.share_of_bound, report->share_of_bound);
    *report = measured;
    return status;
}

ridge_status rl_verify_step(ridge_context *context, const rl_job *job) {
    if (!context->settings.verify || !job->check || is_empty(job))
        return RIDGE_OK;
    RL_TRY(rl_wait(context));
    return verify(context, job);
}

ridge_status rl_step_and_verify(ridge_context *context, const rl_job *job) {
    RL_TRY(rl_step(context, job));
    return rl_verify_step(context, job);
}

static ridge_status complete(ridge_context *context, const rl_job *checked) {
    const ridge_settings *settings = &context->settings;
    rl_call *call = &context->call;
    if (!settings->stream || settings->timing || settings->verify || call->must_wait)
        RL_TRY(rl_wait(context));
    if (call->has_queued_steps)
        context->gpu->has_queued_work = true;
    else
        rl_note_finished(context);
    rl_phase_end(context, context->call_started, &context->report.total_seconds);
    call->progress_from = call->progress_to = 1;
    RL_TRY(rl_poll(context, 1));
    if (settings->verify && checked && checked->check && !is_empty(checked))
        RL_TRY(verify(context, checked));
    /* Freeing waits for queued work, and so may be the first to hear that it failed. With none
     * queued the result is whole, and what could not be freed goes with the context. */
    const bool is_queued = call->has_queued_steps;
    const ridge_status freed = call->owns_arrays ? rl_free_call_arrays(context) : RIDGE_OK;
    return is_queued ? freed : RIDGE_OK;
}

ridge_status rl_finish(ridge_context *context, ridge_status status, const rl_job *checked) {
    if (!status)
        status = complete(context, checked);
    if (status)
        abandon(context);
    context->call.uses_gpu_temporaries = false;
    return status;
}

ridge_status rl_run(ridge_context *context, const rl_job *job) {
    if (is_empty(job))
        return RIDGE_OK;
    RL_TRY(rl_start(context, job, 1));
    return rl_finish(context, rl_step(context, job), job);
}
