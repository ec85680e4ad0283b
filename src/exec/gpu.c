/* Running a job on the GPU: resident operands in place, host operands through the ring. */
#include "exec/ring.h"

#include <stdalign.h>
#include <string.h>

enum { MAX_PARAMETER_BYTES = 4096, MOST_MAPPED_BYTES = 64 * 1024 };

/* One operand's window in one chunk. */
typedef struct staged {
    rl_box window;
    ridge_array host; /* Dense and pinned: the ring's, or the caller's own. */
    char *device;
    bool in_ring;
} staged;

typedef struct gpu_run {
    ridge_context *context;
    const rl_job *job;
    rl_chunking plan;
    void *function;
    bool maps_outputs;
    rl_view views[RL_VIEWS];
    staged slots[RL_MOST_SLOTS][RL_MAX_OPERANDS];
} gpu_run;

static bool is_staged(const rl_operand *operand) {
    return operand->array.memory != RIDGE_MEMORY_GPU;
}

static bool wraps(const ridge_array *array, const rl_box *window) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (window->first[axis] + window->count[axis] > array->shape[axis])
            return true;
    return false;
}

/* Lays operand `index`'s window for `box` at *offset in the ring. */
static staged lay_out(const gpu_run *run, int index, const rl_box *box, int64_t *offset) {
    const rl_operand *operand = &run->job->operands[index];
    const rl_ring *ring = run->context->ring;
    staged part = {.window = rl_window(run->job, operand, box)};
    part.device = (char *)ring->device + *offset;
    part.host = rl_slice(&operand->array, &part.window);
    part.in_ring = operand->array.memory != RIDGE_MEMORY_PINNED || !rl_is_dense(&part.host) ||
                   wraps(&operand->array, &part.window);
    if (part.in_ring) {
        part.host.data = (char *)ring->pinned + *offset;
        rl_make_dense(&part.host);
    }
    if (run->maps_outputs && operand->role == RL_OUTPUT)
        part.device = part.host.data;
    *offset += rl_round_up(rl_dense_bytes(&part.host), RL_STAGING_ALIGNMENT);
    return part;
}

static void view_on_card(rl_view *view, const staged *part) {
    rl_set_view(view, &part->host);
    view->data = part->device;
    memcpy(view->first, part->window.first, sizeof view->first);
}

static ridge_status upload(ridge_context *context, const staged *part, void *stream) {
    const int64_t bytes = rl_dense_bytes(&part->host);
    context->report.uploaded_bytes += bytes;
    return RL_CUDA(context, cuMemcpyHtoDAsync, part->device, part->host.data, (size_t)bytes,
                   stream);
}

static ridge_status download(ridge_context *context, const staged *part, void *stream) {
    const int64_t bytes = rl_dense_bytes(&part->host);
    context->report.downloaded_bytes += bytes;
    if (part->device == part->host.data)
        return RIDGE_OK;
    return RL_CUDA(context, cuMemcpyDtoHAsync, part->host.data, part->device, (size_t)bytes,
                   stream);
}

static ridge_status launch(gpu_run *run, const rl_box *box, void *stream) {
    alignas(16) char parameters[MAX_PARAMETER_BYTES];
    rl_launch shape = {.parameters = parameters};
    run->job->gpu.describe(run->job, box, run->views, &shape);
    RL_TRY(rl_gpu_launch(run->context, run->function, &shape, stream));
    run->context->report.chunks++;
    return RIDGE_OK;
}

static void pack_whole(ridge_context *context, const rl_operand *operand, const staged *part) {
    rl_copies copies;
    rl_start_copies(context, &copies);
    copies.seconds = &context->report.upload_seconds;
    rl_list_window(&copies, operand, &part->window, &part->host);
    rl_run_copies(&copies, NULL, NULL);
}

static ridge_status upload_whole_operands(gpu_run *run, void *stream) {
    int64_t offset = 0;
    for (int i = 0; i < run->job->operand_count; i++) {
        const rl_operand *operand = &run->job->operands[i];
        if (!is_staged(operand)) {
            rl_set_view(&run->views[i], &operand->array);
        } else if (run->context->gpu->capture) {
            RL_TRY(rl_upload_for_graph(run->context, &operand->array, &run->views[i]));
        } else if (operand->role == RL_WHOLE) {
            const staged part = lay_out(run, i, &run->plan.grid.whole, &offset);
            if (part.in_ring)
                pack_whole(run->context, operand, &part);
            view_on_card(&run->views[i], &part);
            RL_TRY(upload(run->context, &part, stream));
            run->context->call.must_wait |= !part.in_ring;
        }
    }
    return RIDGE_OK;
}

static bool is_streamed(const rl_operand *operand, rl_role role) {
    return operand->role == role && is_staged(operand);
}

/* A few results of resident data are written straight into pinned memory, on the caller's stream.
 * That saves the latency of a copy, and of passing from one stream to another. */
static bool should_map_outputs(const gpu_run *run) {
    for (int i = 0; i < run->job->operand_count; i++)
        if (is_streamed(&run->job->operands[i], RL_INPUT))
            return false;
    return rl_grid_count(&run->plan.grid) == 1 && run->plan.slot_bytes <= MOST_MAPPED_BYTES;
}

static void *stream_of(const gpu_run *run, int slot) {
    return run->maps_outputs ? rl_gpu_stream(run->context) : run->context->ring->slots[slot].stream;
}

static void pack_chunk(void *argument, int64_t chunk, rl_copies *copies) {
    gpu_run *run = argument;
    const int64_t slot = chunk % run->plan.slots;
    const rl_box box = rl_grid_box(&run->plan.grid, chunk);
    int64_t offset = run->plan.whole_bytes + slot * run->plan.slot_bytes;
    for (int i = 0; i < run->job->operand_count; i++) {
        const rl_operand *operand = &run->job->operands[i];
        staged *part = &run->slots[slot][i];
        if (operand->role == RL_WHOLE || !is_staged(operand))
            continue;
        *part = lay_out(run, i, &box, &offset);
        if (operand->role == RL_INPUT && part->in_ring)
            rl_list_window(copies, operand, &part->window, &part->host);
    }
}

static ridge_status queue_chunk(void *argument, int64_t chunk) {
    gpu_run *run = argument;
    ridge_context *context = run->context;
    const rl_job *job = run->job;
    const int slot = (int)(chunk % run->plan.slots);
    const staged *parts = run->slots[slot];
    void *stream = stream_of(run, slot);
    const rl_box box = rl_grid_box(&run->plan.grid, chunk);
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].role != RL_WHOLE && is_staged(&job->operands[i]))
            view_on_card(&run->views[i], &parts[i]);
    if (chunk == slot && !run->maps_outputs)
        RL_TRY(RL_CUDA(context, cuStreamWaitEvent, stream, context->ring->fence, 0));
    RL_TRY(rl_mark(context, slot, RL_MARK_START, stream));
    for (int i = 0; i < job->operand_count; i++)
        if (is_streamed(&job->operands[i], RL_INPUT))
            RL_TRY(upload(context, &parts[i], stream));
    RL_TRY(rl_mark(context, slot, RL_MARK_UPLOADED, stream));
    RL_TRY(launch(run, &box, stream));
    RL_TRY(rl_mark(context, slot, RL_MARK_COMPUTED, stream));
    for (int i = 0; i < job->operand_count; i++)
        if (is_streamed(&job->operands[i], RL_OUTPUT))
            RL_TRY(download(context, &parts[i], stream));
    return rl_mark(context, slot, RL_MARK_DOWNLOADED, stream);
}

static ridge_status land_chunk(void *argument, int64_t chunk) {
    const gpu_run *run = argument;
    const int slot = (int)(chunk % run->plan.slots);
    return rl_await_slot(run->context, slot, stream_of(run, slot));
}

static void unpack_chunk(void *argument, int64_t chunk, rl_copies *copies) {
    const gpu_run *run = argument;
    for (int i = 0; i < run->job->operand_count; i++) {
        const staged *part = &run->slots[chunk % run->plan.slots][i];
        if (is_streamed(&run->job->operands[i], RL_OUTPUT) && part->in_ring) {
            const ridge_array target = rl_slice(&run->job->operands[i].array, &part->window);
            rl_list_copy(copies, &part->host, &target);
        }
    }
}

static ridge_status run_streamed(gpu_run *run, void *stream, int64_t *done) {
    ridge_context *context = run->context;
    if (!run->maps_outputs)
        RL_TRY(RL_CUDA(context, cuEventRecord, context->ring->fence, stream));
    rl_flow flow = {
        run,        run->plan.slots, run->plan.slot_bytes, rl_grid_count(&run->plan.grid),
        pack_chunk, queue_chunk,     land_chunk,           unpack_chunk};
    const ridge_status status = rl_run_flow(context, &flow);
    *done = flow.done;
    return status;
}

static ridge_status queue_resident(gpu_run *run, void *stream) {
    ridge_context *context = run->context;
    const int64_t chunks = rl_grid_count(&run->plan.grid);
    if (!context->call.has_queued_steps)
        RL_TRY(rl_mark(context, 0, RL_MARK_UPLOADED, stream));
    context->call.has_queued_steps = true;
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        if (chunk && !context->settings.stream && context->settings.progress)
            RL_TRY(RL_CUDA(context, cuStreamSynchronize, stream));
        RL_TRY(rl_poll(context, (double)chunk / (double)chunks));
        const rl_box box = rl_grid_box(&run->plan.grid, chunk);
        RL_TRY(launch(run, &box, stream));
    }
    if (run->plan.whole_bytes) {
        RL_TRY(RL_CUDA(context, cuEventRecord, context->ring->fence, stream));
        context->ring->in_use = true;
    }
    return RIDGE_OK;
}

static ridge_status wait_entered(ridge_context *context) {
    if (!context->call.has_queued_steps)
        return RIDGE_OK;
    context->call.has_queued_steps = false;
    RL_TRY(rl_refuse_captured_wait(context));
    void *stream = rl_gpu_stream(context);
    const ridge_status marked = rl_mark(context, 0, RL_MARK_COMPUTED, stream);
    RL_TRY(RL_CUDA(context, cuStreamSynchronize, stream));
    RL_TRY(marked);
    RL_TRY(rl_add_elapsed(context, 0, RL_MARK_COMPUTED, &context->report.kernel_seconds));
    return rl_collect_fault(context);
}

ridge_status rl_wait(ridge_context *context) {
    if (!context->call.has_queued_steps)
        return RIDGE_OK;
    RL_TRY(rl_gpu_enter(context));
    const ridge_status status = wait_entered(context);
    rl_gpu_leave();
    return status;
}

/* Plans within the budget, and again with less for as long as the card has not got that much. */
static ridge_status reserve_ring(gpu_run *run) {
    ridge_context *context = run->context;
    for (int64_t room = rl_ring_room(context);;) {
        RL_TRY(rl_plan_chunks(context, run->job, room, &run->plan));
        if (context->gpu->capture)
            run->plan.whole_bytes = 0;
        const int64_t bytes = run->plan.whole_bytes + run->plan.slots * run->plan.slot_bytes;
        if (!bytes && !context->settings.timing)
            return RIDGE_OK;
        const ridge_status status = rl_ring_reserve(context, bytes);
        if (status != RIDGE_ERROR_GPU_MEMORY || !bytes)
            return status;
        room = bytes / 2;
    }
}

static ridge_status prefer_cache(ridge_context *context, void *function) {
    const int percent = (int)rl_knobs(context)[RL_KNOB_SHARED_PERCENT];
    context->gpu->has_cache_preference |= percent >= 0;
    if (!context->gpu->has_cache_preference)
        return RIDGE_OK;
    return RL_CUDA(context, cuFuncSetAttribute, function, CU_FUNCTION_SHARED_PERCENT, percent);
}

static ridge_status check_operands(ridge_context *context, const rl_job *job) {
    RL_TRY(rl_check_stream(context));
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++) {
        RL_TRY(rl_gpu_check_pointer(context, operand->name, &operand->array));
        if (context->gpu->capture && !is_staged(operand))
            RL_TRY(rl_keep_array(context, operand->array.data));
        else if (is_staged(operand) && operand->role != RL_WHOLE)
            RL_TRY(rl_refuse_captured_wait(context));
    }
    return RIDGE_OK;
}

static ridge_status run_entered(gpu_run *run, int64_t *done) {
    ridge_context *context = run->context;
    const rl_job *job = run->job;
    RL_TRY(check_operands(context, job));
    RL_TRY(rl_gpu_function(context, job->gpu.module, job->gpu.function, &run->function));
    if (context->gpu->capture)
        RL_TRY(rl_keep_kernel(context, run->function));
    RL_TRY(prefer_cache(context, run->function));
    RL_TRY(reserve_ring(run));
    run->maps_outputs = should_map_outputs(run);
    context->report.device = RIDGE_DEVICE_GPU;
    context->report.processor = context->gpu->name;
    if (job->gpu.kernel)
        context->report.path = job->gpu.kernel;
    if (job->can_fault) {
        rl_fault *fault;
        RL_TRY(rl_arm_fault(context, &fault));
        run->views[RL_FAULT_VIEW].data = (char *)fault;
    }
    /* Queued steps and chunks are timed with the same events. */
    if (run->plan.slots && context->settings.timing)
        RL_TRY(wait_entered(context));

    void *stream = rl_gpu_stream(context);
    ridge_status status = upload_whole_operands(run, stream);
    if (!status)
        status = run->plan.slots ? run_streamed(run, stream, done) : queue_resident(run, stream);
    if (context->gpu->capture)
        return status;
    if (status) {
        /* The caller may free its arrays as soon as it hears of the failure. */
        rl_cuda.cuStreamSynchronize(stream);
        for (int slot = 0; slot < run->plan.slots; slot++)
            rl_cuda.cuStreamSynchronize(context->ring->slots[slot].stream);
        return status;
    }
    return run->plan.slots ? rl_collect_fault(context) : RIDGE_OK;
}

ridge_status rl_run_gpu(ridge_context *context, const rl_job *job, rl_grid *grid, int64_t *done) {
    RL_TRY(rl_gpu_enter(context));
    gpu_run run; /* Large, and filled as it is needed. */
    run.context = context;
    run.job = job;
    run.plan = (rl_chunking){0};
    const ridge_status status = run_entered(&run, done);
    rl_gpu_leave();
    *grid = run.plan.grid;
    return status;
}
