/* Copies between any two arrays. One that involves the GPU is a job like any other: the ring
 * carries its host side, and a kernel handles the strides on the GPU. */
#include "exec/copy.h"

#include "exec/exec.h"

#include <string.h>

enum { WIDE_UNIT = 16, ELEMENTS_BETWEEN_POLLS = 1 << 23 };

static ridge_array box_of(const rl_job *job, int operand, const rl_box *box, const rl_view *view) {
    ridge_array array = job->operands[operand].array;
    array.data = view->data;
    memcpy(array.strides, view->strides, sizeof array.strides);
    rl_box local = *box;
    for (int axis = 0; axis < job->axes; axis++)
        local.first[axis] -= view->first[axis];
    return rl_slice(&array, &local);
}

static bool has_wide_units(const ridge_array *array) {
    const int64_t inner = array->ndim - 1, size = ridge_type_size(array->type);
    uint64_t bits = (uintptr_t)array->data | (uint64_t)(array->shape[inner] * size);
    for (int axis = 0; axis < inner; axis++)
        bits |= (uint64_t)array->strides[axis];
    return array->strides[inner] == size && bits % WIDE_UNIT == 0;
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    ridge_array source = box_of(job, 0, tile->box, &tile->views[0]),
                target = box_of(job, 1, tile->box, &tile->views[1]);
    rl_simplify_pair(&source, &target);
    int64_t unit = ridge_type_size(target.type);
    if (has_wide_units(&source) && has_wide_units(&target)) {
        const int64_t inner = target.ndim - 1;
        target.shape[inner] /= WIDE_UNIT / unit;
        unit = source.strides[inner] = target.strides[inner] = WIDE_UNIT;
    }
    rl_copy_parameters *p = launch->parameters;
    *p = (rl_copy_parameters){.source = source.data,
                              .target = target.data,
                              .units = rl_element_count(&target),
                              .unit_bytes = (int32_t)unit,
                              .axes = (int32_t)target.ndim};
    memcpy(p->shape, target.shape, sizeof p->shape);
    memcpy(p->source_strides, source.strides, sizeof p->source_strides);
    memcpy(p->target_strides, target.strides, sizeof p->target_strides);
    launch->grid[0] = rl_ceil_div(p->units, (int64_t)RL_COPY_THREADS * RL_COPY_UNITS_PER_THREAD);
    launch->grid[1] = launch->grid[2] = 1;
    launch->threads = RL_COPY_THREADS;
}

/* In pieces, with a poll before each. */
static ridge_status copy_on_host(ridge_context *context, const ridge_array *source,
                                 const ridge_array *target) {
    ridge_array from = *source, to = *target;
    rl_simplify_pair(&from, &to);
    rl_grid pieces = {.axes = (int)to.ndim};
    int64_t most = ELEMENTS_BETWEEN_POLLS;
    for (int axis = pieces.axes - 1; axis >= 0; axis--) {
        pieces.whole.count[axis] = to.shape[axis];
        pieces.piece[axis] = rl_clamp(to.shape[axis], 1, most);
        most /= pieces.piece[axis];
    }
    const int64_t count = rl_grid_count(&pieces);
    for (int64_t i = 0; i < count; i++) {
        if (i)
            RL_TRY(rl_poll(context, (double)i / (double)count));
        const rl_box box = rl_grid_box(&pieces, i);
        const ridge_array source_part = rl_slice(&from, &box), target_part = rl_slice(&to, &box);
        rl_copy_host(context, &source_part, &target_part);
    }
    return RIDGE_OK;
}

/* Reverses the axes along which `model` runs backwards in memory. */
static ridge_array forwards(const ridge_array *array, const ridge_array *model) {
    ridge_array turned = *array;
    for (int axis = 0; axis < model->ndim; axis++)
        if (model->strides[axis] < 0) {
            turned.data = (char *)turned.data + (turned.shape[axis] - 1) * turned.strides[axis];
            turned.strides[axis] = -turned.strides[axis];
        }
    return turned;
}

/* For a driver that cannot load our kernels, so that the CPU can still reach resident arrays. Each
 * passes through a host array in its own order. */
static ridge_status copy_without_kernel(ridge_context *context, const ridge_array *source,
                                        const ridge_array *target) {
    const bool downloads = source->memory == RIDGE_MEMORY_GPU;
    if (!downloads && target->memory != RIDGE_MEMORY_GPU)
        return copy_on_host(context, source, target);
    const ridge_array *resident = downloads ? source : target;
    const ridge_array from = forwards(source, resident), to = forwards(target, resident);
    ridge_array staged = downloads ? from : to;
    staged.memory = RIDGE_MEMORY_HOST;
    rl_make_dense(&staged);
    RL_TRY(rl_host_alloc(context, rl_dense_bytes(&staged), &staged.data));
    void *stream = rl_gpu_stream(context);
    ridge_status status = downloads ? rl_gpu_copy_now(context, &from, &staged, stream)
                                    : copy_on_host(context, &from, &staged);
    if (!status)
        status = downloads ? copy_without_kernel(context, &staged, &to)
                           : rl_gpu_copy_now(context, &staged, &to, stream);
    *(downloads ? &context->report.downloaded_bytes : &context->report.uploaded_bytes) +=
        rl_dense_bytes(&staged);
    rl_host_free(context, staged.data);
    return status;
}

static ridge_status copy_arrays(ridge_context *context, const char *source_name,
                                const ridge_array *source, const char *target_name,
                                const ridge_array *target) {
    if (source->memory == RIDGE_MEMORY_PINNED || target->memory == RIDGE_MEMORY_PINNED)
        RL_TRY(rl_await_stream(context));
    if (source->memory != RIDGE_MEMORY_GPU && target->memory != RIDGE_MEMORY_GPU) {
        const double started = rl_phase_start(context);
        const ridge_status status = copy_on_host(context, source, target);
        rl_phase_end(context, started, &context->report.kernel_seconds);
        context->report.device = RIDGE_DEVICE_CPU;
        return status;
    }
    rl_operand operands[] = {{source_name, RL_INPUT, .array = *source},
                             {target_name, RL_OUTPUT, .array = *target}};
    rl_job job = {
        .operand_count = RL_COUNT(operands),
        .operands = operands,
        .gpu = {"strided copy", &rl_module_copy, "copy_strided", describe_launch, {0}, {0}},
    };
    rl_simplify_pair(&job.operands[0].array, &job.operands[1].array);
    job.axes = (int)job.operands[1].array.ndim;
    for (int axis = 0; axis < job.axes; axis++) {
        job.extent[axis] = job.gpu.most[axis] = job.operands[1].array.shape[axis];
        job.gpu.grain[axis] = axis == job.axes - 1 ? WIDE_UNIT : 1;
        job.operands[0].halo[axis] = job.operands[1].halo[axis] = (rl_halo){1, 0, 1};
    }
    rl_grid grid;
    int64_t done = 0;
    ridge_status status = rl_run_gpu(context, &job, &grid, &done);
    if (status != RIDGE_ERROR_NO_GPU || !context->gpu || !context->gpu->lacks_code)
        return status;
    RL_TRY(rl_gpu_enter(context));
    status = rl_refuse_captured_wait(context);
    if (!status)
        status = copy_without_kernel(context, source, target);
    rl_gpu_leave();
    return status;
}

ridge_status rl_transfer(ridge_context *context, const char *name, const ridge_array *source,
                         const ridge_array *target) {
    /* What is queued is the operation's kernel time, which the copy's must not be mixed with. */
    if (context->settings.timing)
        RL_TRY(rl_wait(context));
    const ridge_report outer = context->report;
    /* The copy can be cancelled, but is no part of the progress. */
    rl_call *call = &context->call;
    const double from = call->progress_from, to = call->progress_to;
    call->progress_from = call->progress_to = call->progress_told;
    const ridge_status status = copy_arrays(context, name, source, name, target);
    call->progress_from = from;
    call->progress_to = to;

    ridge_report *report = &context->report;
    report->device = outer.device;
    report->processor = outer.processor;
    report->path = outer.path;
    report->chunks = outer.chunks;
    report->kernel_seconds = outer.kernel_seconds;
    return status;
}

ridge_status ridge_copy(ridge_context *context, const ridge_array *source,
                        const ridge_array *target) {
    RL_TRY(rl_begin(context, "copy"));
    RL_TRY(rl_check_any_input(context, "source", source));
    RL_TRY(rl_check_any_output(context, "target", target));
    RL_TRY(rl_check_same_shape(context, "target", target, "source", source));
    if (source->type != target->type)
        return RL_REFUSE(context, "target is %s, but source is %s; a copy does not convert",
                         ridge_type_name(target->type), ridge_type_name(source->type));
    RL_TRY(rl_check_apart(context, "target", target, "source", source));
    if (!rl_element_count(source))
        return RIDGE_OK;
    context->report.reason = "a copy runs where its arrays are";
    context->report.bytes = 2 * (double)rl_dense_bytes(source);
    return rl_finish(context, copy_arrays(context, "source", source, "target", target), NULL);
}
