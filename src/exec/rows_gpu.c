/* Running a job over rows on the GPU: resident and mapped strands in place, the others through the
 * ring. How many rows a chunk keeps is known only once its kernel has run, so its compacted strands
 * are downloaded then, while later chunks are on their way up. */
#include "exec/ring.h"
#include "exec/rows.h"

#include <inttypes.h>
#include <string.h>

static const int64_t most_launch_rows = (int64_t)1 << 30;

/* Mapping saves a chunk's fixed costs, but the copy engine gets more out of the link. */
static const int64_t most_mapped_bytes = 8 * RL_MIB;

typedef enum route {
    IN_PLACE, /* The kernel uses the strand's own memory. */
    DIRECT,   /* Copied to or from its own pinned memory. */
    SPANNED,  /* Through the ring, gaps and all. */
    PACKED,   /* Through the ring, without the gaps. */
} route;

typedef struct gpu_run {
    ridge_context *context;
    const rl_row_job *job;
    rl_row_kernel kernel;
    rl_fault *fault;
    int64_t chunk_rows, slot_bytes, kept;
    rl_flow flow;
    int slots;
    struct {
        int64_t first, rows;
    } compacted[RL_MOST_SLOTS]; /* Where a landed chunk's kept rows go. */
    /* A compacted strand is in place, so a launch must know what the earlier ones kept. */
    bool launches_late;
    int64_t states_offset, partials_offset; /* Within a slot, which begins with the kept count. */
    route routes[RL_MAX_GPU_STRANDS];
    rl_placing placings[RL_MAX_GPU_STRANDS];
    int64_t offsets[RL_MAX_GPU_STRANDS];
} gpu_run;

static bool maps(const rl_row_job *job) {
    if (job->transfer != RIDGE_TRANSFER_AUTO)
        return job->transfer == RIDGE_TRANSFER_MAPPED;
    int64_t width = 0;
    for (int i = 0; i < job->strand_count; i++)
        if (job->strands[i].role == RL_READ && job->strands[i].memory == RIDGE_MEMORY_PINNED)
            width += job->strands[i].width;
    return width && width * job->rows <= most_mapped_bytes;
}

static route route_of(const rl_strand *strand, bool mapped) {
    if (strand->memory == RIDGE_MEMORY_GPU)
        return IN_PLACE;
    /* Reading small gaps costs less than packing around them. */
    const int64_t most_stride = strand->role == RL_READ ? 2 * strand->width : strand->width;
    if (strand->uneven || strand->stride < strand->width || strand->stride > most_stride)
        return PACKED;
    if (strand->memory == RIDGE_MEMORY_PINNED)
        return mapped ? IN_PLACE : DIRECT;
    return SPANNED;
}

static ridge_status choose_routes(gpu_run *run) {
    const rl_row_job *job = run->job;
    const bool mapped = maps(job);
    for (int i = 0; i < job->strand_count; i++) {
        const rl_strand *strand = &job->strands[i];
        if (strand->role != RL_COMPACTED || job->room)
            RL_TRY(rl_gpu_check_pointer(
                run->context, strand->name,
                &(ridge_array){.data = strand->data, .memory = strand->memory}));
        const route way = run->routes[i] = route_of(strand, mapped);
        run->placings[i].stride = way == PACKED ? strand->width : strand->stride;
        run->placings[i].shift = way == IN_PLACE ? (int64_t)((uintptr_t)strand->data % 16) : 0;
        run->launches_late |= way == IN_PLACE && strand->role == RL_COMPACTED;
        run->context->call.must_wait |= strand->memory != RIDGE_MEMORY_GPU;
    }
    return RIDGE_OK;
}

static int64_t span_bytes(const gpu_run *run, int strand, int64_t rows) {
    return (rows - 1) * run->placings[strand].stride + run->job->strands[strand].width;
}

static void lay_out_slot(gpu_run *run) {
    const rl_row_job *job = run->job;
    const int64_t rows = rl_min(run->chunk_rows, job->rows);
    const int64_t tiles = rl_ceil_div(rows, run->kernel.tile);
    run->states_offset = job->filters ? RL_STAGING_ALIGNMENT : 0;
    run->partials_offset =
        run->states_offset + rl_round_up(job->filters ? tiles * (int64_t)sizeof(rl_tile_state) : 0,
                                         RL_STAGING_ALIGNMENT);
    run->slot_bytes =
        run->partials_offset + rl_round_up(tiles * job->partial_bytes, RL_STAGING_ALIGNMENT);
    for (int i = 0; i < job->strand_count; i++) {
        run->offsets[i] = run->slot_bytes;
        if (run->routes[i] != IN_PLACE)
            run->slot_bytes += rl_round_up(span_bytes(run, i, rows), RL_STAGING_ALIGNMENT);
    }
}

/* As memory gets short, chunks shrink to one tile, and then the overlap goes. */
static ridge_status reserve_ring(gpu_run *run) {
    ridge_context *context = run->context;
    const rl_row_job *job = run->job;
    const int64_t tile = run->kernel.tile;
    int64_t width = 0;
    for (int i = 0; i < job->strand_count; i++)
        width += run->routes[i] == IN_PLACE ? 0 : run->placings[i].stride;
    const int64_t wanted = rl_wanted_slot_bytes(context, width * job->rows);
    int64_t rows = width ? wanted / width : most_launch_rows;
    if (job->enough < job->rows)
        rows = rl_min(rows, rl_max(job->enough, 16 * RL_MIB));
    int most_slots = rl_wanted_slots(wanted);
    for (int64_t room = rl_ring_room(context);;) {
        run->chunk_rows = rl_round_up(rl_even_piece(job->rows, rl_max(rows, 1)), tile);
        lay_out_slot(run);
        const int64_t chunks = rl_ceil_div(job->rows, run->chunk_rows);
        run->slots = run->slot_bytes ? (int)rl_min(most_slots, chunks) : 0;
        const int64_t bytes = run->slots * run->slot_bytes;
        if (!bytes && !context->settings.timing)
            return RIDGE_OK;
        if (bytes <= room) {
            const ridge_status status = rl_ring_reserve(context, bytes);
            if (status != RIDGE_ERROR_GPU_MEMORY || !bytes)
                return status;
            room = bytes / 2;
        }
        if (run->chunk_rows > tile)
            rows = run->chunk_rows / tile / 2 * tile;
        else if (!--most_slots)
            return RL_FAIL(context, RIDGE_ERROR_GPU_MEMORY,
                           "out of GPU memory: even in its smallest pieces the job needs %" PRId64
                           " bytes, and %" PRId64 " are available",
                           bytes, room);
    }
}

/* One chunk, and its share of the ring. */
typedef struct chunk {
    int64_t first, rows, tiles;
    int slot;
    void *stream;
    char *pinned, *device;
} chunk;

static chunk chunk_at(const gpu_run *run, int64_t index) {
    chunk c = {.first = index * run->chunk_rows, .stream = rl_gpu_stream(run->context)};
    c.rows = rl_min(run->chunk_rows, run->job->rows - c.first);
    c.tiles = rl_ceil_div(c.rows, run->kernel.tile);
    if (run->slots) {
        const rl_ring *ring = run->context->ring;
        c.slot = (int)(index % run->slots);
        if (run->slots > 1)
            c.stream = ring->slots[c.slot].stream;
        c.pinned = (char *)ring->pinned + c.slot * run->slot_bytes;
        c.device = (char *)ring->device + c.slot * run->slot_bytes;
    }
    return c;
}

/* The strand's own memory for this chunk. */
static char *home(const gpu_run *run, const chunk *c, int index) {
    const rl_strand *strand = &run->job->strands[index];
    const int64_t row = strand->role == RL_COMPACTED ? rl_min(run->kept, run->job->room) : c->first;
    return row ? strand->data + row * strand->stride : strand->data;
}

static char *pinned_side(const gpu_run *run, const chunk *c, int index) {
    return run->routes[index] == DIRECT ? home(run, c, index) : c->pinned + run->offsets[index];
}

static ridge_status launch(gpu_run *run, const chunk *c) {
    const rl_row_job *job = run->job;
    struct {
        rl_rows_header header;
        char *strands[(RL_ROW_PARAMETER_BYTES - sizeof(rl_rows_header)) / sizeof(char *)];
    } parameters;
    rl_rows_header *header = &parameters.header;
    *header = (rl_rows_header){.rows = c->rows,
                               .first = c->first,
                               .room = run->launches_late ? job->room - run->kept : job->room,
                               .fault = run->fault};
    if (run->slots) {
        header->kept = (int64_t *)c->pinned;
        header->tile_states = (rl_tile_state *)(c->device + run->states_offset);
        header->partials = c->device + run->partials_offset;
    }
    for (int i = 0; i < job->strand_count; i++)
        parameters.strands[i] =
            run->routes[i] == IN_PLACE ? home(run, c, i) : c->device + run->offsets[i];
    memcpy(parameters.strands + job->strand_count, run->kernel.constants,
           (size_t)run->kernel.constant_bytes);
    if (job->filters)
        RL_TRY(RL_CUDA(run->context, cuMemsetD8Async, header->tile_states, 0,
                       (size_t)c->tiles * sizeof(rl_tile_state), c->stream));
    const rl_launch shape = {
        {c->tiles, 1, 1}, RL_ROW_THREADS, run->kernel.shared_bytes, &parameters};
    run->context->report.chunks++;
    return rl_gpu_launch(run->context, run->kernel.function, &shape, c->stream);
}

static ridge_status download(gpu_run *run, const chunk *c, rl_strand_role role, int64_t rows) {
    for (int i = 0; i < run->job->strand_count && rows > 0; i++)
        if (run->job->strands[i].role == role && run->routes[i] != IN_PLACE) {
            const int64_t bytes = span_bytes(run, i, rows);
            run->context->report.downloaded_bytes += bytes;
            RL_TRY(RL_CUDA(run->context, cuMemcpyDtoHAsync, pinned_side(run, c, i),
                           c->device + run->offsets[i], (size_t)bytes, c->stream));
        }
    return RIDGE_OK;
}

static ridge_status compute(gpu_run *run, const chunk *c) {
    ridge_context *context = run->context;
    RL_TRY(rl_mark(context, c->slot, RL_MARK_UPLOADED, c->stream));
    RL_TRY(launch(run, c));
    RL_TRY(rl_mark(context, c->slot, RL_MARK_COMPUTED, c->stream));
    RL_TRY(download(run, c, RL_WRITTEN, c->rows));
    if (run->job->partial_bytes)
        RL_TRY(RL_CUDA(context, cuMemcpyDtoHAsync, c->pinned + run->partials_offset,
                       c->device + run->partials_offset,
                       (size_t)(c->tiles * run->job->partial_bytes), c->stream));
    return rl_mark(context, c->slot, RL_MARK_DOWNLOADED, c->stream);
}

static void pack_chunk(void *argument, int64_t index, rl_copies *copies) {
    const gpu_run *run = argument;
    const chunk c = chunk_at(run, index);
    for (int i = 0; i < run->job->strand_count; i++) {
        const rl_strand *strand = &run->job->strands[i];
        if (strand->role != RL_READ || run->routes[i] < SPANNED)
            continue;
        char *target = pinned_side(run, &c, i);
        if (strand->uneven)
            rl_list_uneven(copies, strand, c.first, c.rows, target);
        else if (run->routes[i] == SPANNED)
            rl_list_strand(copies, (rl_cursor){home(run, &c, i), 1}, (rl_cursor){target, 1}, 1,
                           span_bytes(run, i, c.rows));
        else
            rl_list_strand(copies, (rl_cursor){home(run, &c, i), strand->stride},
                           (rl_cursor){target, strand->width}, strand->width, c.rows);
    }
}

static ridge_status queue_chunk(void *argument, int64_t index) {
    gpu_run *run = argument;
    ridge_context *context = run->context;
    const rl_row_job *job = run->job;
    const chunk c = chunk_at(run, index);
    if (run->slots > 1 && index == c.slot)
        RL_TRY(RL_CUDA(context, cuStreamWaitEvent, c.stream, context->ring->fence, 0));
    RL_TRY(rl_mark(context, c.slot, RL_MARK_START, c.stream));
    for (int i = 0; i < job->strand_count; i++)
        if (job->strands[i].role == RL_READ && run->routes[i] != IN_PLACE) {
            const int64_t bytes = span_bytes(run, i, c.rows);
            context->report.uploaded_bytes += bytes;
            RL_TRY(RL_CUDA(context, cuMemcpyHtoDAsync, c.device + run->offsets[i],
                           pinned_side(run, &c, i), (size_t)bytes, c.stream));
        }
    return run->launches_late ? RIDGE_OK : compute(run, &c);
}

static ridge_status land_chunk(void *argument, int64_t index) {
    gpu_run *run = argument;
    ridge_context *context = run->context;
    ridge_report *report = &context->report;
    const rl_row_job *job = run->job;
    const chunk c = chunk_at(run, index);
    if (run->launches_late)
        RL_TRY(compute(run, &c));
    RL_TRY(rl_await_slot(context, c.slot, c.stream));

    const double started = rl_phase_start(context);
    const int64_t kept = job->filters && c.pinned ? *(const int64_t *)c.pinned : c.rows;
    const int64_t downloaded = report->downloaded_bytes;
    run->compacted[c.slot].first = run->kept;
    run->compacted[c.slot].rows = rl_min(kept, job->room - run->kept);
    RL_TRY(download(run, &c, RL_COMPACTED, run->compacted[c.slot].rows));
    if (report->downloaded_bytes > downloaded)
        RL_TRY(RL_CUDA(context, cuStreamSynchronize, c.stream));
    rl_phase_end(context, started, &report->download_seconds);
    if (job->partial_bytes)
        job->combine(job, c.pinned + run->partials_offset, c.tiles);
    run->kept += kept;
    if (run->kept >= job->enough)
        run->flow.chunks = index + 1;
    return RIDGE_OK;
}

static void unpack_chunk(void *argument, int64_t index, rl_copies *copies) {
    const gpu_run *run = argument;
    const chunk c = chunk_at(run, index);
    for (int i = 0; i < run->job->strand_count; i++) {
        const rl_strand *strand = &run->job->strands[i];
        const bool is_compacted = strand->role == RL_COMPACTED;
        const int64_t first = is_compacted ? run->compacted[c.slot].first : c.first;
        const int64_t rows = is_compacted ? run->compacted[c.slot].rows : c.rows;
        if (strand->role == RL_READ || run->routes[i] < SPANNED || rows <= 0)
            continue;
        if (strand->uneven)
            rl_list_uneven(copies, strand, first, rows, pinned_side(run, &c, i));
        else
            rl_list_strand(copies, (rl_cursor){pinned_side(run, &c, i), strand->width},
                           (rl_cursor){strand->data + first * strand->stride, strand->stride},
                           strand->width, rows);
    }
}

static ridge_status run_chunks(gpu_run *run) {
    ridge_context *context = run->context;
    if (run->slots > 1)
        RL_TRY(RL_CUDA(context, cuEventRecord, context->ring->fence, rl_gpu_stream(context)));
    run->flow = (rl_flow){
        run,        run->slots,  run->slot_bytes, rl_ceil_div(run->job->rows, run->chunk_rows),
        pack_chunk, queue_chunk, land_chunk,      unpack_chunk};
    return rl_run_flow(context, &run->flow);
}

static ridge_status queue_resident(gpu_run *run) {
    ridge_context *context = run->context;
    if (!context->call.has_queued_steps)
        RL_TRY(rl_mark(context, 0, RL_MARK_UPLOADED, rl_gpu_stream(context)));
    context->call.has_queued_steps = true;
    for (int64_t index = 0; index * run->chunk_rows < run->job->rows; index++) {
        const chunk c = chunk_at(run, index);
        RL_TRY(rl_poll(context, (double)c.first / (double)run->job->rows));
        RL_TRY(launch(run, &c));
    }
    run->kept = run->job->rows;
    return RIDGE_OK;
}

static ridge_status check_capture(const gpu_run *run) {
    ridge_context *context = run->context;
    const rl_row_job *job = run->job;
    RL_TRY(rl_check_stream(context));
    if (job->filters || job->partial_bytes)
        RL_TRY(rl_gpu_refuse_capture(context, "a filter or a reduction waits for its result"));
    for (int i = 0; i < job->strand_count && context->gpu->capture; i++)
        RL_TRY(job->strands[i].memory == RIDGE_MEMORY_GPU
                   ? rl_keep_array(context, job->strands[i].data)
                   : rl_refuse_captured_wait(context));
    return RIDGE_OK;
}

/* Pageable memory is written only once its chunk is complete. */
static bool updates_in_place(const rl_row_job *job) {
    for (int i = 0; i < job->strand_count && job->in_place; i++)
        if (job->strands[i].role != RL_READ && job->strands[i].memory != RIDGE_MEMORY_HOST)
            return true;
    return false;
}

static ridge_status run_entered(gpu_run *run) {
    ridge_context *context = run->context;
    const rl_row_job *job = run->job;
    RL_TRY(check_capture(run));
    RL_TRY(choose_routes(run));
    RL_TRY(job->gpu.compile(job, run->placings, &run->kernel));
    if (context->gpu->capture)
        RL_TRY(rl_keep_kernel(context, run->kernel.function));
    RL_TRY(reserve_ring(run));
    if (job->can_fault)
        RL_TRY(rl_arm_fault(context, &run->fault));
    context->report.device = RIDGE_DEVICE_GPU;
    context->report.processor = context->gpu->name;
    context->report.path = job->gpu.kernel;
    if (!run->slots)
        return queue_resident(run);
    /* Queued steps and chunks are timed with the same events. */
    if (context->settings.timing)
        RL_TRY(rl_wait(context));
    const ridge_status status = run_chunks(run);
    /* Chunks may still be in flight, and the caller may free their memory at once. */
    if (status || run->kept >= job->enough)
        for (int slot = 0; slot < run->slots; slot++)
            rl_cuda.cuStreamSynchronize(chunk_at(run, slot).stream);
    return status ? status : rl_collect_fault(context);
}

ridge_status rl_rows_on_gpu(ridge_context *context, const rl_row_job *job, int64_t *kept,
                            int64_t *done) {
    *done = 0;
    if (job->strand_count > RL_MAX_GPU_STRANDS)
        return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                       "no usable GPU: a kernel can read and write at most %d columns",
                       RL_MAX_GPU_STRANDS);
    RL_TRY(rl_gpu_enter(context));
    gpu_run run; /* Large, and filled as it is needed. */
    memset(&run, 0, offsetof(gpu_run, routes));
    run.context = context;
    run.job = job;
    const int64_t launches = context->report.chunks;
    const ridge_status status = run_entered(&run);
    rl_gpu_leave();
    *kept = run.kept;
    const bool is_unsure = context->report.chunks > launches + run.flow.done;
    *done =
        is_unsure && updates_in_place(job) ? -1 : rl_min(run.flow.done * run.chunk_rows, job->rows);
    return status;
}
