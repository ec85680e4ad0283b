/* Running a job on the GPU, chunk by chunk: resident and mapped operands in place, and the others
 * through the ring. How many rows a filter's chunk keeps is known only once its kernel has run, so
 * those are downloaded then, while later chunks are on their way up. */
#include "exec/ring.h"

#include <stdalign.h>
#include <string.h>

/* One operand's window in one chunk. */
typedef struct staged {
    rl_box window;
    ridge_array host; /* Pinned: the ring's, or the caller's own. */
    char *device;
    int64_t bytes;
    bool in_ring;
} staged;

typedef struct gpu_run {
    ridge_context *context;
    const rl_job *job;
    rl_chunking plan;
    void *function;
    rl_fault *fault;
    rl_view *views;
    bool maps_outputs;
    /* A compacted operand is in place, so a launch must know what the earlier ones kept. */
    bool launches_late;
    struct {
        int64_t first, rows;
    } compacted[RL_MOST_SLOTS]; /* Where a finished chunk's kept rows go. */
    rl_pipeline pipeline;
} gpu_run;

typedef struct chunk {
    rl_box box;
    int slot;
    void *stream;
    int64_t start, next; /* In the ring: of the slot, and of the next operand's part of it. */
} chunk;

/* A single slot uses the caller's stream, which saves passing from one stream to another. */
static chunk chunk_at(const gpu_run *run, int64_t index) {
    const rl_chunking *plan = &run->plan;
    chunk c = {rl_grid_box(&plan->grid, index), plan->slots ? (int)(index % plan->slots) : 0};
    c.stream =
        plan->slots > 1 ? run->context->ring->slots[c.slot].stream : rl_gpu_stream(run->context);
    c.start = plan->whole_bytes + c.slot * plan->slot_bytes;
    c.next = c.start + plan->scan_bytes;
    return c;
}

static bool wraps(const ridge_array *array, const rl_box *window) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (window->first[axis] + window->count[axis] > array->shape[axis])
            return true;
    return false;
}

/* Gives a staged operand's window the next part of the slot. Every stage lays out the operands in
 * their order, and so finds them in the same places. */
static staged lay_out(const gpu_run *run, const rl_operand *operand, chunk *c) {
    const rl_ring *ring = run->context->ring;
    staged part = {rl_window(run->job, operand, &c->box), .device = (char *)ring->device + c->next};
    part.host = rl_slice(&operand->array, &part.window);
    const bool is_contiguous =
        operand->record_bytes ? rl_keeps_gaps(operand)
                              : rl_is_dense(&part.host) && !wraps(&operand->array, &part.window);
    part.in_ring = operand->array.memory != RIDGE_MEMORY_PINNED || !is_contiguous;
    if (part.in_ring)
        part.host.data = (char *)ring->pinned + c->next;
    if (operand->record_bytes)
        part.host.strides[0] = rl_staged_stride(operand);
    else if (part.in_ring)
        rl_make_dense(&part.host);
    if (run->maps_outputs && rl_is_written(operand->role))
        part.device = part.host.data;
    part.bytes = rl_staged_bytes(operand, part.window.count);
    c->next += rl_round_up(part.bytes, RL_STAGING_ALIGNMENT);
    return part;
}

static bool is_streamed(const gpu_run *run, const rl_operand *operand) {
    return operand->role != RL_WHOLE && rl_is_staged(operand, run->plan.maps_pinned);
}

static void view_staged(rl_view *view, const staged *part) {
    rl_set_view(view, &part->host);
    view->data = part->device;
    memcpy(view->first, part->window.first, sizeof view->first);
}

static ridge_status upload(ridge_context *context, const staged *part, void *stream) {
    context->report.uploaded_bytes += part->bytes;
    return RL_CUDA(context, cuMemcpyHtoDAsync, part->device, part->host.data, (size_t)part->bytes,
                   stream);
}

static ridge_status download(ridge_context *context, const staged *part, void *stream) {
    context->report.downloaded_bytes += part->bytes;
    if (part->device == part->host.data)
        return RIDGE_OK;
    return RL_CUDA(context, cuMemcpyDtoHAsync, part->host.data, part->device, (size_t)part->bytes,
                   stream);
}

/* Gives every operand that is not streamed its view. */
static ridge_status upload_whole_operands(gpu_run *run) {
    ridge_context *context = run->context;
    chunk whole = {run->plan.grid.whole, .stream = rl_gpu_stream(context)};
    for (int i = 0; i < run->job->operand_count; i++) {
        const rl_operand *operand = &run->job->operands[i];
        if (!rl_is_staged(operand, run->plan.maps_pinned)) {
            rl_set_view(&run->views[i], &operand->array);
            context->call.must_wait |= operand->array.memory != RIDGE_MEMORY_GPU;
        } else if (context->gpu->capture) {
            RL_TRY(rl_upload_for_graph(context, &operand->array, &run->views[i]));
        } else if (operand->role == RL_WHOLE) {
            const staged part = lay_out(run, operand, &whole);
            rl_copies copies;
            rl_start_copies(context, &copies);
            copies.seconds = &context->report.upload_seconds;
            if (part.in_ring)
                rl_list_window(&copies, operand, &part.window, &part.host);
            rl_run_copies(&copies, NULL, NULL);
            view_staged(&run->views[i], &part);
            RL_TRY(upload(context, &part, whole.stream));
            context->call.must_wait |= !part.in_ring;
        }
    }
    return RIDGE_OK;
}

/* A filter's slot begins with its count, in pinned memory, and its scan's states. */
static int64_t *count_of(const gpu_run *run, const chunk *c) {
    return (int64_t *)((char *)run->context->ring->pinned + c->start);
}

static ridge_status prepare_filter(gpu_run *run, const chunk *c, rl_tile *tile) {
    const rl_job *job = run->job;
    const int64_t before =
        run->launches_late ? rl_min(job->filter->kept, job->filter->capacity) : 0;
    for (int i = 0; i < job->operand_count && before; i++)
        if (job->operands[i].role == RL_COMPACT && !is_streamed(run, &job->operands[i]))
            run->views[i].data =
                (char *)job->operands[i].array.data + before * run->views[i].strides[0];
    tile->capacity = job->filter->capacity - before;
    tile->kept = count_of(run, c);
    tile->scan_states =
        (rl_scan_state *)((char *)run->context->ring->device + c->start + RL_STAGING_ALIGNMENT);
    const int64_t blocks = rl_ceil_div(c->box.count[0], run->plan.grain);
    return RL_CUDA(run->context, cuMemsetD8Async, tile->scan_states, 0,
                   (size_t)blocks * sizeof(rl_scan_state), c->stream);
}

static ridge_status launch(gpu_run *run, const chunk *c) {
    alignas(16) char parameters[RL_PARAMETER_BYTES];
    rl_launch shape = {.parameters = parameters};
    rl_tile tile = {&c->box, run->views, run->fault};
    if (run->job->filter)
        RL_TRY(prepare_filter(run, c, &tile));
    run->job->gpu.describe(run->job, &tile, &shape);
    RL_TRY(rl_gpu_launch(run->context, run->function, &shape, c->stream));
    run->context->report.chunks++;
    return RIDGE_OK;
}

/* The kernel, and the download of all but what it compacts. */
static ridge_status compute(gpu_run *run, int64_t index) {
    ridge_context *context = run->context;
    const rl_job *job = run->job;
    chunk c = chunk_at(run, index), again = c;
    for (int i = 0; i < job->operand_count; i++)
        if (is_streamed(run, &job->operands[i])) {
            const staged part = lay_out(run, &job->operands[i], &c);
            view_staged(&run->views[i], &part);
        }
    RL_TRY(rl_mark(context, c.slot, RL_MARK_UPLOADED, c.stream));
    RL_TRY(launch(run, &c));
    RL_TRY(rl_mark(context, c.slot, RL_MARK_COMPUTED, c.stream));
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        if (is_streamed(run, operand)) {
            const staged part = lay_out(run, operand, &again);
            if (operand->role == RL_OUTPUT || operand->role == RL_REDUCE)
                RL_TRY(download(context, &part, c.stream));
        }
    return rl_mark(context, c.slot, RL_MARK_DOWNLOADED, c.stream);
}

/* Narrows a compacted operand's part to the rows that its chunk kept, in their final place. */
static void narrow_to_kept(const gpu_run *run, const rl_operand *operand, int slot, staged *part) {
    part->window.first[0] = run->compacted[slot].first;
    part->window.count[0] = part->host.shape[0] = run->compacted[slot].rows;
    part->bytes = rl_staged_bytes(operand, part->window.count);
    if (!part->in_ring)
        part->host = rl_slice(&operand->array, &part->window);
}

static void pack_chunk(void *argument, int64_t index, rl_copies *copies) {
    const gpu_run *run = argument;
    const rl_job *job = run->job;
    chunk c = chunk_at(run, index);
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        if (is_streamed(run, operand)) {
            const staged part = lay_out(run, operand, &c);
            if (operand->role == RL_INPUT && part.in_ring)
                rl_list_window(copies, operand, &part.window, &part.host);
        }
}

static ridge_status queue_chunk(void *argument, int64_t index) {
    gpu_run *run = argument;
    ridge_context *context = run->context;
    const rl_job *job = run->job;
    chunk c = chunk_at(run, index);
    if (run->plan.slots > 1 && index == c.slot)
        RL_TRY(RL_CUDA(context, cuStreamWaitEvent, c.stream, context->ring->fence, 0));
    RL_TRY(rl_mark(context, c.slot, RL_MARK_START, c.stream));
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        if (is_streamed(run, operand)) {
            const staged part = lay_out(run, operand, &c);
            if (operand->role == RL_INPUT)
                RL_TRY(upload(context, &part, c.stream));
        }
    return run->launches_late ? RIDGE_OK : compute(run, index);
}

static ridge_status download_kept(gpu_run *run, chunk *c) {
    ridge_context *context = run->context;
    const rl_job *job = run->job;
    const double started = rl_phase_start(context);
    const int64_t kept = *count_of(run, c), downloaded = context->report.downloaded_bytes;
    const int64_t rows = rl_clamp(job->filter->capacity - job->filter->kept, 0, kept);
    run->compacted[c->slot].first = job->filter->kept;
    run->compacted[c->slot].rows = rows;
    for (const rl_operand *operand = job->operands;
         operand < job->operands + job->operand_count && rows; operand++)
        if (is_streamed(run, operand)) {
            staged part = lay_out(run, operand, c);
            if (operand->role != RL_COMPACT)
                continue;
            narrow_to_kept(run, operand, c->slot, &part);
            RL_TRY(download(context, &part, c->stream));
        }
    if (context->report.downloaded_bytes > downloaded)
        RL_TRY(RL_CUDA(context, cuStreamSynchronize, c->stream));
    rl_phase_end(context, started, &context->report.download_seconds);
    job->filter->kept += kept;
    return RIDGE_OK;
}

static ridge_status await_chunk(void *argument, int64_t index) {
    gpu_run *run = argument;
    const rl_filter *filter = run->job->filter;
    chunk c = chunk_at(run, index);
    if (run->launches_late)
        RL_TRY(compute(run, index));
    RL_TRY(rl_await_slot(run->context, c.slot, c.stream));
    if (filter)
        RL_TRY(download_kept(run, &c));
    if (filter && filter->kept >= filter->enough)
        run->pipeline.chunks = index + 1;
    return RIDGE_OK;
}

/* The host merges at once, so partial results that came in one piece need not leave the ring,
 * unless they are to be verified later. */
static bool merges_in_ring(const gpu_run *run) {
    return run->job->merge.on_host && run->pipeline.chunks == 1 && !run->context->settings.verify;
}

static void unpack_chunk(void *argument, int64_t index, rl_copies *copies) {
    const gpu_run *run = argument;
    const rl_job *job = run->job;
    chunk c = chunk_at(run, index);
    for (rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        if (is_streamed(run, operand)) {
            staged part = lay_out(run, operand, &c);
            if (!rl_is_written(operand->role) || !part.in_ring)
                continue;
            if (operand->role == RL_COMPACT)
                narrow_to_kept(run, operand, c.slot, &part);
            if (operand->role == RL_REDUCE && merges_in_ring(run))
                operand->array.data = part.host.data;
            else
                rl_list_window(copies, operand, &part.window, &part.host);
        }
}

static ridge_status run_streamed(gpu_run *run) {
    ridge_context *context = run->context;
    const rl_chunking *plan = &run->plan;
    if (plan->slots > 1)
        RL_TRY(RL_CUDA(context, cuEventRecord, context->ring->fence, rl_gpu_stream(context)));
    run->pipeline =
        (rl_pipeline){run,        plan->slots, plan->slot_bytes, rl_grid_count(&plan->grid),
                      pack_chunk, queue_chunk, await_chunk,      unpack_chunk};
    return rl_run_pipeline(context, &run->pipeline);
}

static ridge_status queue_resident(gpu_run *run) {
    ridge_context *context = run->context;
    void *stream = rl_gpu_stream(context);
    const int64_t chunks = rl_grid_count(&run->plan.grid);
    if (!context->call.has_queued_steps)
        RL_TRY(rl_mark(context, 0, RL_MARK_UPLOADED, stream));
    context->call.has_queued_steps = true;
    for (int64_t index = 0; index < chunks; index++) {
        if (index && !context->settings.stream && context->settings.progress)
            RL_TRY(RL_CUDA(context, cuStreamSynchronize, stream));
        RL_TRY(rl_poll(context, (double)index / (double)chunks));
        const chunk c = chunk_at(run, index);
        RL_TRY(launch(run, &c));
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

/* Plans within the budget, and again with less for as long as the device has not got that much. */
static ridge_status reserve_ring(gpu_run *run) {
    ridge_context *context = run->context;
    if (context->settings.gpu_memory)
        RL_TRY(rl_trim_gpu_temporaries(context, context->settings.gpu_memory / 4));
    for (int64_t available = rl_ring_budget(context);;) {
        RL_TRY(rl_plan_chunks(context, run->job, available, &run->plan));
        if (context->gpu->capture)
            run->plan.whole_bytes = 0;
        const int64_t bytes = run->plan.whole_bytes + run->plan.slots * run->plan.slot_bytes;
        if (!bytes && !context->settings.timing)
            return RIDGE_OK;
        const ridge_status status = rl_ring_reserve(context, bytes);
        if (status != RIDGE_ERROR_GPU_MEMORY || !bytes)
            return status;
        RL_TRY(rl_trim_gpu_temporaries(context, 0));
        available = bytes / 2;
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
    if (job->filter || job->merge.on_host)
        RL_TRY(rl_gpu_refuse_capture(context, "a filter or a reduction waits for its result"));
    const bool is_only_counted = job->filter && !job->filter->capacity;
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++) {
        const bool is_resident = operand->array.memory == RIDGE_MEMORY_GPU;
        if (operand->role != RL_COMPACT || !is_only_counted)
            RL_TRY(rl_gpu_check_pointer(context, operand->name, &operand->array));
        if (context->gpu->capture && is_resident)
            RL_TRY(rl_keep_array(context, operand->array.data));
        else if (!is_resident && operand->role != RL_WHOLE)
            RL_TRY(rl_refuse_captured_wait(context));
    }
    return RIDGE_OK;
}

static ridge_status load_kernel(gpu_run *run) {
    ridge_context *context = run->context;
    const rl_job *job = run->job;
    if (!job->gpu.compile) {
        run->plan.grain = job->gpu.grain[0];
        RL_TRY(rl_gpu_function(context, job->gpu.module, job->gpu.function, &run->function));
        return prefer_cache(context, run->function);
    }
    for (int i = 0; i < job->operand_count; i++) {
        const rl_operand *operand = &job->operands[i];
        const bool is_staged = rl_is_staged(operand, run->plan.maps_pinned);
        run->views[i].data = is_staged ? NULL : operand->array.data;
        run->views[i].strides[0] =
            is_staged ? rl_staged_stride(operand) : operand->array.strides[0];
    }
    rl_kernel kernel;
    RL_TRY(job->gpu.compile(job, run->views, &kernel));
    run->function = kernel.function;
    run->plan.grain = kernel.grain;
    return RIDGE_OK;
}

/* A few results of resident data are written straight into pinned memory, which saves the latency
 * of a copy. */
static void choose_transfers(gpu_run *run) {
    const rl_job *job = run->job;
    run->maps_outputs = !job->filter && rl_grid_count(&run->plan.grid) == 1 &&
                        run->plan.slot_bytes <= RL_MAPPED_OUTPUT_BYTES;
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++) {
        const bool is_streaming = is_streamed(run, operand);
        /* A compiled kernel relies on the ring's alignment, which the caller's memory lacks. */
        run->maps_outputs &=
            !is_streaming || (operand->role != RL_INPUT &&
                              (!job->gpu.compile || operand->array.memory == RIDGE_MEMORY_HOST));
        run->launches_late |= operand->role == RL_COMPACT && !is_streaming;
    }
}

static ridge_status run_entered(gpu_run *run) {
    ridge_context *context = run->context;
    const rl_job *job = run->job;
    RL_TRY(check_operands(context, job));
    RL_TRY(rl_reserve(context, &context->thread_scratch,
                      job->operand_count * (int64_t)sizeof(rl_view)));
    run->views = context->thread_scratch.data;
    run->plan.maps_pinned = rl_maps_pinned(job);
    RL_TRY(load_kernel(run));
    if (context->gpu->capture)
        RL_TRY(rl_keep_kernel(context, run->function));
    RL_TRY(reserve_ring(run));
    choose_transfers(run);
    context->report.device = RIDGE_DEVICE_GPU;
    context->report.processor = context->gpu->name;
    if (job->gpu.kernel)
        context->report.path = job->gpu.kernel;
    if (job->can_fault)
        RL_TRY(rl_arm_fault(context, &run->fault));
    /* Queued steps and chunks are timed with the same events. */
    if (run->plan.slots && context->settings.timing)
        RL_TRY(wait_entered(context));

    ridge_status status = upload_whole_operands(run);
    if (!status)
        status = run->plan.slots ? run_streamed(run) : queue_resident(run);
    if (context->gpu->capture)
        return status;
    /* Chunks may still be in flight, and the caller may free their memory at once. */
    if (status || (run->plan.slots && run->pipeline.chunks < rl_grid_count(&run->plan.grid))) {
        rl_cuda.cuStreamSynchronize(rl_gpu_stream(context));
        for (int slot = 0; slot < run->plan.slots; slot++)
            rl_cuda.cuStreamSynchronize(context->ring->slots[slot].stream);
    }
    return status || !run->plan.slots ? status : rl_collect_fault(context);
}

ridge_status rl_run_gpu(ridge_context *context, const rl_job *job, rl_grid *chunks, int64_t *done) {
    RL_TRY(rl_gpu_enter(context));
    gpu_run run = {context, job};
    const ridge_status status = run_entered(&run);
    rl_gpu_leave();
    *chunks = run.plan.grid;
    *done = run.pipeline.done;
    return status;
}

ridge_status rl_check_resident(ridge_context *context, const char *name, const void *address) {
    RL_TRY(rl_gpu_enter(context));
    const ridge_status status = rl_gpu_check_pointer(
        context, name, &(ridge_array){(void *)address, .memory = RIDGE_MEMORY_GPU});
    rl_gpu_leave();
    return status;
}
