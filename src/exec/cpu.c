/* Running a job's tiles on the thread pool. */
#include "base/pool.h"
#include "cpu/detect.h"
#include "exec/move.h"
#include "exec/tiles.h"

#include <stdalign.h>
#include <string.h>

/* The callback is polled between tiles, which this keeps to some tens of milliseconds. */
static const double most_tile_flops = 1e9;

/* Of a job this small for each thread, much is in that core's own cache when it is run again. */
static const double cached_bytes_per_thread = 4.2e6;
enum { MOST_SHARES = 64 };

/* A tile's buffers stay in a core's own cache. */
enum { MOST_BUFFER_BYTES = 512 * 1024 };

/* Halves the outermost axis that can be halved; long rows are what keeps memory streaming. */
static bool shrink_tiles(rl_grid *tiles, const int64_t *grain) {
    for (int axis = 0; axis < tiles->axes; axis++)
        if (tiles->piece[axis] > grain[axis]) {
            const int64_t half = rl_max(tiles->piece[axis] / 2, grain[axis]);
            rl_grid_limit(tiles, axis, half, grain[axis]);
            return true;
        }
    return false;
}

rl_grid rl_cpu_tiles(ridge_context *context, const rl_job *job, const rl_box *box, double bytes,
                     int *threads) {
    rl_grid tiles = {.axes = job->axes, .whole = *box};
    memcpy(tiles.piece, box->count, sizeof tiles.piece);
    for (int axis = 0; axis < job->axes; axis++)
        rl_grid_limit(&tiles, axis, job->cpu.tile[axis], job->cpu.grain[axis]);

    const int64_t buffered = rl_buffer_bytes_per_index(job);
    if (buffered)
        rl_grid_limit(&tiles, 0, rl_max(MOST_BUFFER_BYTES / buffered, 1), job->cpu.grain[0]);

    const double flops = rl_cpu_flops(job);
    while (flops > most_tile_flops && flops * rl_share(job, tiles.piece) > most_tile_flops)
        if (!shrink_tiles(&tiles, job->cpu.grain))
            break;

    const double share = rl_share(job, box->count);
    *threads = rl_threads_worth(context, share * job->flops, share * bytes);
    /* Threads finish up to one tile apart, so 16 tiles each keep the idle tail near 3%. */
    while (*threads > 1 &&
           rl_grid_count(&tiles) < rl_knobs(context)[RL_KNOB_TILES_PER_THREAD] * *threads)
        if (!shrink_tiles(&tiles, job->cpu.grain))
            break;
    if (*threads > 1)
        *threads = (int)rl_min(*threads, rl_grid_count(&tiles));
    return tiles;
}

bool rl_tile_is_cancelled(const rl_tile *tile) {
    rl_tile_run *run = tile->run;
    const bool is_caller = tile->scratch == run->scratch;
    if (is_caller && !run->cancelled && rl_poll(run->context, 0))
        run->cancelled = true;
    return run->cancelled;
}

static void run_tile(void *argument, int64_t index, int thread) {
    rl_tile_run *run = argument;
    if (thread == 0 && !run->cancelled &&
        rl_poll(run->context, run->done_before + (double)index * run->done_per_tile))
        run->cancelled = true;
    if (run->cancelled)
        return;
    const rl_box box = rl_grid_box(&run->tiles, index);
    rl_tile tile = {&box,        run->views,
                    &run->fault, .scratch = run->scratch + thread * run->thread_bytes,
                    .run = run,  .streams = run->streams};
    if (run->set_bytes)
        rl_run_buffered(run, &tile, index, thread);
    else
        run->job->cpu.run(run->job, &tile);
    if (run->streams)
        rl_movers_of(run->context)->fence();
}

/* The tiles in equal shares. A thread starts with the same share in every call, and then helps
 * with the next ones. The caller, which polls, has the first, and always runs the first tile. */
typedef struct shared_out {
    rl_tile_run *run;
    int64_t count, shares;
    struct {
        alignas(RL_CACHE_LINE) _Atomic int64_t taken;
    } share[MOST_SHARES];
} shared_out;

static void run_shares(void *argument, int64_t task, int thread) {
    static atomic_uint workers_seen;
    static _Thread_local unsigned home;
    if (thread && !home)
        home = ++workers_seen;
    shared_out *s = argument;
    if (task == 0)
        run_tile(s->run, 0, thread);
    for (int64_t k = 0; k < s->shares; k++) {
        const int64_t share = (home + k) % s->shares, first = share * s->count / s->shares;
        const int64_t count = (share + 1) * s->count / s->shares - first;
        for (int64_t i; s->share[share].taken < count && (i = s->share[share].taken++) < count;)
            run_tile(s->run, first + i, thread);
    }
}

/* A filter's tiles must start in order. */
static void run_tiles(rl_tile_run *run, double bytes, int threads) {
    if (threads == 1 || threads > MOST_SHARES || run->job->filter ||
        bytes > threads * cached_bytes_per_thread) {
        rl_parallel(run_tile, run, run->count, threads);
        return;
    }
    shared_out s;
    s.run = run;
    s.count = run->count;
    s.shares = threads;
    for (int i = 0; i < threads; i++)
        atomic_init(&s.share[i].taken, i == 0);
    rl_parallel(run_shares, &s, threads, threads);
}

/* The threads' parts come first, then a filter's counts, and then the views. */
static ridge_status lay_out_scratch(rl_tile_run *run, int threads) {
    const rl_job *job = run->job;
    run->set_bytes = 0;
    run->thread_bytes = run->kernel_bytes = rl_round_up(job->cpu.scratch_bytes + 1, RL_CACHE_LINE);
    if (job->filter || rl_buffer_bytes_per_index(job))
        run->thread_bytes += rl_size_buffers(run);
    const int64_t counts = job->filter ? run->count : 0;
    RL_TRY(rl_reserve(run->context, &run->context->thread_scratch,
                      threads * run->thread_bytes + counts * (int64_t)sizeof *run->counts +
                          job->operand_count * (int64_t)sizeof(rl_view)));
    run->scratch = run->context->thread_scratch.data;
    run->counts = (_Atomic int64_t *)(run->scratch + threads * run->thread_bytes);
    rl_view *views = (rl_view *)(run->counts + counts);
    for (int i = 0; i < job->operand_count; i++)
        rl_set_view(&views[i], &job->operands[i].array);
    run->views = views;
    return RIDGE_OK;
}

static ridge_status run_box(rl_tile_run *run, const rl_box *box, double bytes, double share) {
    ridge_context *context = run->context;
    ridge_report *report = &context->report;
    int threads;
    run->tiles = rl_cpu_tiles(context, run->job, box, bytes, &threads);
    run->count = rl_grid_count(&run->tiles);
    run->done_per_tile = share / (double)run->count;
    RL_TRY(lay_out_scratch(run, threads));

    const double started = rl_phase_start(context);
    if (run->set_bytes)
        rl_start_buffers(run, threads);
    run_tiles(run, bytes, threads);
    if (run->set_bytes)
        rl_finish_buffers(run, threads);
    rl_phase_end(context, started, &report->kernel_seconds);
    report->chunks += run->count;
    report->threads = (int32_t)rl_max(report->threads, threads);
    return run->cancelled ? RIDGE_ERROR_CANCELLED : RIDGE_OK;
}

ridge_status rl_run_cpu(ridge_context *context, const rl_job *job, const rl_grid *chunks,
                        int64_t first) {
    ridge_report *report = &context->report;
    report->device = RIDGE_DEVICE_CPU;
    report->processor = rl_isa_name(context->isa);
    if (job->cpu.kernel)
        report->path = job->cpu.kernel;

    const double bytes = rl_job_bytes(job);
    rl_tile_run run; /* Clearing it would take as long as a small job. */
    run.context = context;
    run.job = job;
    run.fault = (rl_fault){RL_NO_FAULT, NULL};
    run.streams = bytes > RL_STREAMING_BYTES;
    atomic_init(&run.cancelled, false);
    const int64_t count = chunks ? rl_grid_count(chunks) : 1;
    for (int64_t chunk = first; chunk < count; chunk++) {
        if (job->filter && job->filter->kept >= job->filter->enough)
            break;
        const rl_box box = chunks ? rl_grid_box(chunks, chunk) : rl_whole_box(job);
        run.done_before = (double)chunk / (double)count;
        RL_TRY(run_box(&run, &box, bytes, 1 / (double)count));
    }
    return rl_fault_status(context, run.fault.lowest);
}
