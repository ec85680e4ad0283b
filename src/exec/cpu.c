/* Running a job's tiles on the thread pool. */
#include "cpu/detect.h"
#include "cpu/pool.h"
#include "exec/cancel.h"
#include "exec/exec.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

/* A thread is worth waking for about 20 microseconds of work. */
static const double flops_per_thread = 6e5, bytes_per_thread = 1.5e5;

/* The callback is polled between tiles, which this keeps to some tens of milliseconds. */
static const double most_tile_flops = 1e9;

/* Of a job this small for each thread, much is in that core's own cache when it is run again. */
static const double cached_bytes_per_thread = 4.2e6;
enum { MOST_SHARES = 64 };

typedef struct tile_run {
    ridge_context *context;
    const rl_job *job;
    rl_grid tiles;
    rl_view views[RL_VIEWS];
    int64_t scratch_bytes;
    double done_before, done_per_tile;
    atomic_bool cancelled;
} tile_run;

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

int rl_threads_worth(ridge_context *context, double flops, double bytes) {
    const double worth = flops / flops_per_thread + bytes / bytes_per_thread;
    if (worth < 2)
        return 1;
    const int limit = rl_thread_limit(context);
    return worth < limit ? (int)worth : limit;
}

rl_grid rl_cpu_tiles(ridge_context *context, const rl_job *job, const rl_box *box, int *threads) {
    rl_grid tiles = {.axes = job->axes, .whole = *box};
    memcpy(tiles.piece, box->count, sizeof tiles.piece);
    for (int axis = 0; axis < job->axes; axis++)
        rl_grid_limit(&tiles, axis, job->cpu.tile[axis], job->cpu.grain[axis]);

    const double flops = job->cpu.flops ? job->cpu.flops : job->flops;
    while (flops > most_tile_flops && flops * rl_share(job, tiles.piece) > most_tile_flops)
        if (!shrink_tiles(&tiles, job->cpu.grain))
            break;

    const double share = rl_share(job, box->count);
    *threads = rl_threads_worth(context, share * job->flops, share * rl_job_bytes(job));
    /* Threads finish up to one tile apart, so 16 tiles each keep the idle tail near 3%. */
    while (*threads > 1 &&
           rl_grid_count(&tiles) < rl_knobs(context)[RL_KNOB_TILES_PER_THREAD] * *threads)
        if (!shrink_tiles(&tiles, job->cpu.grain))
            break;
    *threads = (int)rl_min(*threads, rl_grid_count(&tiles));
    return tiles;
}

bool rl_tile_is_cancelled(const rl_view *views, const void *scratch) {
    tile_run *run = (tile_run *)((const char *)views - offsetof(tile_run, views));
    const bool is_caller = scratch == run->context->thread_scratch.data;
    if (is_caller && !run->cancelled && rl_poll(run->context, 0))
        run->cancelled = true;
    return run->cancelled;
}

static void run_tile(void *argument, int64_t index, int seat) {
    tile_run *run = argument;
    if (seat == 0 && !run->cancelled &&
        rl_poll(run->context, run->done_before + (double)index * run->done_per_tile))
        run->cancelled = true;
    if (run->cancelled)
        return;
    const rl_box box = rl_grid_box(&run->tiles, index);
    char *scratch = run->context->thread_scratch.data;
    run->job->cpu.run(run->job, &box, run->views, scratch + seat * run->scratch_bytes);
}

/* The tiles in equal shares. A thread starts with the same share in every call, and then helps
 * with the next ones. The caller, which polls, has the first, and always runs the first tile. */
typedef struct shared_out {
    tile_run *run;
    int64_t count, shares;
    struct {
        alignas(RL_CACHE_LINE) _Atomic int64_t taken;
    } share[MOST_SHARES];
} shared_out;

static void run_shares(void *argument, int64_t task, int seat) {
    static atomic_uint workers_seen;
    static _Thread_local unsigned home;
    if (seat && !home)
        home = ++workers_seen;
    shared_out *s = argument;
    if (task == 0)
        run_tile(s->run, 0, seat);
    for (int64_t k = 0; k < s->shares; k++) {
        const int64_t share = (home + k) % s->shares, first = share * s->count / s->shares;
        const int64_t count = (share + 1) * s->count / s->shares - first;
        for (int64_t i; s->share[share].taken < count && (i = s->share[share].taken++) < count;)
            run_tile(s->run, first + i, seat);
    }
}

static void run_tiles(tile_run *run, int64_t count, int threads) {
    if (threads == 1 || threads > MOST_SHARES ||
        rl_job_bytes(run->job) > threads * cached_bytes_per_thread) {
        rl_parallel(run_tile, run, count, threads);
        return;
    }
    shared_out s;
    s.run = run;
    s.count = count;
    s.shares = threads;
    for (int i = 0; i < threads; i++)
        atomic_init(&s.share[i].taken, i == 0);
    rl_parallel(run_shares, &s, threads, threads);
}

ridge_status rl_run_cpu(ridge_context *context, const rl_job *job, const rl_grid *grid,
                        int64_t first) {
    ridge_report *report = &context->report;
    report->device = RIDGE_DEVICE_CPU;
    report->processor = rl_isa_name(context->isa);
    if (job->cpu.kernel)
        report->path = job->cpu.kernel;

    tile_run run; /* Clearing it would take as long as a small job. */
    run.context = context;
    run.job = job;
    run.scratch_bytes = rl_round_up(job->cpu.scratch_bytes + 1, RL_CACHE_LINE);
    atomic_init(&run.cancelled, false);
    for (int i = 0; i < job->operand_count; i++)
        rl_set_view(&run.views[i], &job->operands[i].array);

    rl_fault fault = {RL_NO_FAULT, NULL};
    run.views[RL_FAULT_VIEW].data = (char *)&fault;

    const int64_t pieces = rl_grid_count(grid);
    for (int64_t piece = first; piece < pieces; piece++) {
        const rl_box box = rl_grid_box(grid, piece);
        int threads;
        run.tiles = rl_cpu_tiles(context, job, &box, &threads);
        const int64_t count = rl_grid_count(&run.tiles);
        run.done_before = (double)piece / (double)pieces;
        run.done_per_tile = 1 / ((double)pieces * (double)count);
        RL_TRY(rl_reserve(context, &context->thread_scratch, threads * run.scratch_bytes));

        const double started = rl_phase_start(context);
        run_tiles(&run, count, threads);
        rl_phase_end(context, started, &report->kernel_seconds);
        report->chunks += count;
        report->threads = (int32_t)rl_max(report->threads, threads);
        if (run.cancelled)
            return RIDGE_ERROR_CANCELLED;
    }
    return rl_fault_status(context, fault.lowest);
}
