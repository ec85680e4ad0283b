/* The life of a job: place it, run it, finish on the CPU if the GPU gives out, verify it. */
#include "exec/exec.h"
#include "tuning/place.h"

#include <stdio.h>
#include <string.h>

ridge_status rl_poll(ridge_context *context, double fraction) {
    const ridge_settings *settings = &context->settings;
    rl_call *call = &context->call;
    fraction = call->progress_from + fraction * (call->progress_to - call->progress_from);
    if (fraction > call->progress_told)
        call->progress_told = fraction;
    if (settings->progress && settings->progress(settings->progress_user, call->progress_told))
        return RL_FAIL(context, RIDGE_ERROR_CANCELLED, "cancelled by the progress callback");
    return RIDGE_OK;
}

static ridge_status allocate_mirror(ridge_context *context, const ridge_array *array,
                                    ridge_array *host) {
    *host = *array;
    if (array->memory != RIDGE_MEMORY_GPU)
        return RIDGE_OK;
    host->data = NULL;
    host->memory = RIDGE_MEMORY_HOST;
    rl_make_dense(host);
    return rl_host_alloc(context, rl_dense_bytes(host), &host->data);
}

void rl_release_mirror(ridge_context *context, const ridge_array *array, ridge_array *host) {
    if (array->memory == RIDGE_MEMORY_GPU) {
        rl_host_free(context, host->data);
        host->data = NULL;
    }
}

ridge_status rl_mirror(ridge_context *context, const char *name, const ridge_array *array,
                       ridge_array *host) {
    RL_TRY(allocate_mirror(context, array, host));
    if (array->memory != RIDGE_MEMORY_GPU)
        return RIDGE_OK;
    const ridge_status status = rl_transfer(context, name, array, host);
    if (status)
        rl_release_mirror(context, array, host);
    return status;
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

static bool has_operand_in(const rl_job *job, ridge_memory memory) {
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].array.memory == memory)
            return true;
    return false;
}

/* Computes the pieces of `grid` from `first` on, or with `grid` NULL verifies the outputs.
 * Operands on the GPU are worked on as host copies. */
static ridge_status run_on_mirrors(ridge_context *context, const rl_job *job, const rl_grid *grid,
                                   int64_t first) {
    const bool reads_outputs = !grid || first > 0;
    rl_job hosted = *job;
    ridge_status status = RIDGE_OK;
    int ready = 0;
    for (; ready < job->operand_count && !status; ready += !status) {
        const rl_operand *operand = &job->operands[ready];
        ridge_array *host = &hosted.operands[ready].array;
        status = operand->role != RL_OUTPUT || reads_outputs
                     ? rl_mirror(context, operand->name, &operand->array, host)
                     : allocate_mirror(context, &operand->array, host);
    }
    if (!status)
        status = grid ? rl_run_cpu(context, &hosted, grid, first) : rl_verify(context, &hosted);
    for (int i = 0; i < ready; i++) {
        const rl_operand *operand = &job->operands[i];
        ridge_array *host = &hosted.operands[i].array;
        if (!status && grid && operand->role == RL_OUTPUT &&
            operand->array.memory == RIDGE_MEMORY_GPU)
            status = rl_transfer(context, operand->name, host, &operand->array);
        rl_release_mirror(context, &operand->array, host);
    }
    return status;
}

static bool is_empty(const rl_job *job) {
    for (int axis = 0; axis < job->axes; axis++)
        if (!job->extent[axis])
            return true;
    return false;
}

ridge_status rl_start(ridge_context *context, const rl_job *job, double passes) {
    context->report.flops = job->flops;
    context->report.bytes = rl_job_bytes(job);
    const rl_work work = rl_work_of(job, passes);
    context->call.device = rl_place(context, &work);
    return has_operand_in(job, RIDGE_MEMORY_PINNED) ? rl_await_stream(context) : RIDGE_OK;
}

bool rl_cpu_takes_over(ridge_context *context, ridge_status status, const char *verb) {
    const bool is_broken = status == RIDGE_ERROR_NO_GPU || status == RIDGE_ERROR_GPU;
    const bool is_full = status == RIDGE_ERROR_GPU_MEMORY || status == RIDGE_ERROR_MEMORY;
    if (!(is_broken || is_full) || context->settings.device == RIDGE_DEVICE_GPU)
        return false;
    snprintf(context->reason, sizeof context->reason, "the CPU %s the job: %s", verb,
             context->message);
    context->report.reason = context->reason;
    if (is_broken && (!context->gpu || context->gpu->lacks_code || context->fatal_gpu_error))
        memcpy(context->placement->no_gpu, context->message, sizeof context->message);
    context->call.device = RIDGE_DEVICE_CPU;
    return true;
}

/* Pageable memory is written only once its piece is complete. */
static bool updates_in_place(const rl_job *job) {
    const rl_operand *end = job->operands + job->operand_count;
    for (const rl_operand *output = job->operands; output < end; output++)
        for (const rl_operand *input = job->operands; input < end; input++)
            if (output->role == RL_OUTPUT && input->role != RL_OUTPUT &&
                output->array.data == input->array.data &&
                output->array.memory != RIDGE_MEMORY_HOST)
                return true;
    return false;
}

ridge_status rl_step(ridge_context *context, const rl_job *job) {
    if (is_empty(job))
        return RIDGE_OK;
    rl_grid grid = rl_whole_grid(job);
    int64_t done = 0;
    if (context->call.device == RIDGE_DEVICE_GPU) {
        const int64_t launches = context->report.chunks;
        const ridge_status status = rl_run_gpu(context, job, &grid, &done);
        /* A piece that was launched but not seen to finish may have replaced its own input. */
        if (status && context->report.chunks > launches + done && updates_in_place(job))
            return status;
        if (!rl_cpu_takes_over(context, status, done ? "finished" : "took"))
            return status;
        RL_TRY(rl_take_fault(context));
        if (!done)
            grid = rl_whole_grid(job);
    }
    return has_operand_in(job, RIDGE_MEMORY_GPU) ? run_on_mirrors(context, job, &grid, done)
                                                 : rl_run_cpu(context, job, &grid, done);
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
    context->report = report;
    memcpy(context->message, message, sizeof message);
}

static ridge_status verify(ridge_context *context, const rl_job *job) {
    /* The report describes the work itself, not the copies that checking it needs. */
    ridge_report *report = &context->report, measured = *report;
    const ridge_status status = run_on_mirrors(context, job, NULL, 0);
    measured.largest_difference = report->largest_difference;
    measured.share_of_bound = report->share_of_bound;
    *report = measured;
    return status;
}

ridge_status rl_finish(ridge_context *context, ridge_status status, const rl_job *checked) {
    const ridge_settings *settings = &context->settings;
    const bool waits =
        !settings->stream || settings->timing || settings->verify || context->call.must_wait;
    if (!status && waits)
        status = rl_wait(context);
    if (status) {
        abandon(context);
        return status;
    }
    if (context->call.has_queued_steps)
        context->gpu->has_queued_work = true;
    else
        rl_note_finished(context);
    rl_phase_end(context, context->call_started, &context->report.total_seconds);
    context->call.progress_from = context->call.progress_to = 1;
    RL_TRY(rl_poll(context, 1));
    if (!settings->verify || !checked || !checked->check || is_empty(checked))
        return RIDGE_OK;
    return verify(context, checked);
}

ridge_status rl_run(ridge_context *context, const rl_job *job) {
    if (is_empty(job))
        return RIDGE_OK;
    RL_TRY(rl_start(context, job, 1));
    return rl_finish(context, rl_step(context, job), job);
}
