/* Turning a kernel's fault into a status. */
#include "exec/exec.h"

#include <inttypes.h>
#include <stdio.h>

/* The index of the element that comes `place` others after the first in memory. */
static void find_index(const ridge_array *elements, int64_t place, int64_t *index) {
    int order[RIDGE_MAX_DIMS];
    rl_memory_order(elements, order);
    for (int64_t i = elements->ndim; i-- > 0; place /= elements->shape[order[i]])
        index[order[i]] = place % elements->shape[order[i]];
}

/* Each time step counts the elements again, so the lowest row is in the first step at fault. */
static ridge_status blame_element(ridge_context *context, const char *operation, const char *cause,
                                  const ridge_array *elements) {
    ridge_report *report = &context->report;
    const int64_t step = report->failed_row / rl_element_count(elements);
    report->failed_row %= rl_element_count(elements);
    report->failed_ndim = elements->ndim;
    find_index(elements, report->failed_row, report->failed_index);
    char when[48] = "", index[24 * RIDGE_MAX_DIMS];
    if (step)
        snprintf(when, sizeof when, " after %" PRId64 " step%s", step, step > 1 ? "s" : "");
    if (!elements->ndim)
        return RL_FAIL(context, RIDGE_ERROR_DATA, "%s: %s%s", operation, cause, when);
    for (int64_t axis = 0, used = 0; axis < elements->ndim; axis++)
        used += snprintf(index + used, sizeof index - (size_t)used, "%s%" PRId64, axis ? ", " : "",
                         report->failed_index[axis]);
    return RL_FAIL(context, RIDGE_ERROR_DATA,
                   elements->ndim == 1 ? "%s: %s%s in row %s, counting from 0"
                                       : "%s: %s%s at index [%s], counting from 0",
                   operation, cause, when, index);
}

static ridge_status describe(ridge_context *context, const char *operation,
                             const ridge_array *elements, unsigned long long code) {
    static const char *const causes[RL_FAULT_KINDS] = {
        [RL_FAULT_OVERFLOW] = "integer overflow",
        [RL_FAULT_INDEX] = "an index is out of range",
        [RL_FAULT_NOT_FINITE] = "a value is not finite",
        [RL_FAULT_ZERO_DIVISOR] = "an integer division or remainder by zero",
    };
    if (code == RL_NO_FAULT)
        return RIDGE_OK;
    context->report.failed_row = (int64_t)(code / RL_FAULT_KINDS);
    const char *cause = causes[code % RL_FAULT_KINDS];
    if (elements && elements->type)
        return blame_element(context, operation, cause, elements);
    return RL_FAIL(context, RIDGE_ERROR_DATA, "%s: %s in row %" PRId64 ", counting from 0",
                   operation, cause, context->report.failed_row);
}

ridge_status rl_fault_status(ridge_context *context, unsigned long long code) {
    return describe(context, context->report.operation, context->call.elements, code);
}

/* The pinned twin of the GPU's rl_fault. */
typedef struct rl_fault_mirror {
    rl_fault fault;
    int raised;
    bool is_armed; /* The GPU's copy holds no fault. */
    rl_fault *on_gpu;
    /* Of the latest call that could raise one. */
    const char *operation;
    ridge_array elements;
} rl_fault_mirror;

/* A few bytes, which no budget needs to count. */
static ridge_status create(ridge_context *context) {
    void *mirror, *on_gpu;
    RL_TRY(rl_gpu_alloc(context, RIDGE_MEMORY_PINNED, sizeof(rl_fault_mirror), &mirror));
    const ridge_status status = RL_CUDA(context, cuMemAlloc, &on_gpu, sizeof(rl_fault));
    if (status) {
        rl_gpu_free(context, RIDGE_MEMORY_PINNED, 0, mirror);
        return status;
    }
    context->fault = mirror;
    *context->fault = (rl_fault_mirror){.on_gpu = on_gpu};
    return RIDGE_OK;
}

/* At once, and not on the caller's stream, which may be being captured. */
static ridge_status clear_on_gpu(ridge_context *context) {
    rl_fault_mirror *mirror = context->fault;
    rl_fault none = {RL_NO_FAULT, &mirror->raised};
    const ridge_array source = ridge_matrix(&none, RIDGE_U8, 1, sizeof none);
    const ridge_array target = ridge_matrix(mirror->on_gpu, RIDGE_U8, 1, sizeof none);
    RL_TRY(rl_upload_aside(context, &source, &target));
    mirror->is_armed = true;
    return RIDGE_OK;
}

ridge_status rl_arm_fault(ridge_context *context, rl_fault **on_gpu) {
    if (!context->fault)
        RL_TRY(create(context));
    rl_fault_mirror *mirror = context->fault;
    if (!mirror->is_armed)
        RL_TRY(clear_on_gpu(context));
    mirror->operation = context->report.operation;
    mirror->elements = context->call.elements ? *context->call.elements : (ridge_array){0};
    *on_gpu = mirror->on_gpu;
    if (!context->gpu->capture)
        return RIDGE_OK;
    RL_TRY(rl_gpu_keep_for_graph(context, RL_PINNED_BLOCK, mirror));
    return rl_gpu_keep_for_graph(context, RL_GPU_BLOCK, mirror->on_gpu);
}

/* During a capture, a fault of earlier work is left for a later call. */
static bool can_collect(const ridge_context *context) {
    return context->fault && __atomic_load_n(&context->fault->raised, __ATOMIC_RELAXED) &&
           !context->gpu->capture;
}

ridge_status rl_collect_fault(ridge_context *context) {
    if (!can_collect(context))
        return RIDGE_OK;
    rl_fault_mirror *mirror = context->fault;
    RL_TRY(rl_gpu_drain(context));
    void *stream = rl_gpu_stream(context);
    mirror->raised = 0;
    mirror->is_armed = false;
    RL_TRY(RL_CUDA(context, cuMemcpyDtoHAsync, &mirror->fault, mirror->on_gpu, sizeof(rl_fault),
                   stream));
    RL_TRY(RL_CUDA(context, cuStreamSynchronize, stream));
    /* A graph's replay may raise the next one, with no call before it. */
    RL_TRY(clear_on_gpu(context));
    return describe(context, mirror->operation, &mirror->elements, mirror->fault.lowest);
}

ridge_status rl_take_fault(ridge_context *context) {
    if (!can_collect(context))
        return RIDGE_OK;
    RL_TRY(rl_gpu_enter(context));
    const ridge_status status = rl_collect_fault(context);
    rl_gpu_leave();
    return status;
}

void rl_free_fault(ridge_context *context) {
    if (!context->fault)
        return;
    rl_gpu_release(context, RL_GPU_BLOCK, context->fault->on_gpu);
    rl_gpu_free(context, RIDGE_MEMORY_PINNED, 0, context->fault);
}
