/* Running a job over rows on the thread pool, in one pass. A tile compacts into its thread's cache,
 * learns from the tile before it where its rows go, and copies them there. */
#include "cpu/detect.h"
#include "cpu/pool.h"
#include "exec/exec.h"
#include "exec/rows.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

enum {
    TILE_GRAIN = 512,
    MOST_TILE_ROWS = 32768,
    PARTIAL_TILE_ROWS = 16384,
    TILES_PER_THREAD = 8,
    BUFFER_BYTES = 512 * 1024, /* Stays in a core's own cache. */
    SPINS = 2000,
};

/* Past this, a job's first output has left the cache before its last is written. */
static const int64_t streaming_bytes = 32 * RL_MIB;

typedef struct row_run {
    /* On a cache line apart from what tiles only read. */
    alignas(RL_CACHE_LINE) _Atomic int64_t turn; /* The tile that may add to `kept`. */
    int64_t kept;
    rl_fault fault;
    char apart[RL_CACHE_LINE / 2];
    ridge_context *context;
    const rl_row_job *job;
    int64_t tile, tiles, seat_bytes, cursor_bytes;
    char *scratch, *partials;
    bool streams;
    atomic_bool cancelled, has_enough;
} row_run;

static bool is_buffered(const rl_row_job *job, const rl_strand *strand) {
    return strand->role == RL_COMPACTED || (strand->role == RL_WRITTEN && job->in_place);
}

static int64_t buffer_bytes(const rl_strand *strand, int64_t tile) {
    return rl_round_up(tile * strand->width + RL_COMPRESS_SLACK, RL_CACHE_LINE);
}

/* Returns how many rows the earlier tiles kept, or the whole room if this one is not needed. The
 * pool starts tiles in order, so the wait ends. */
static int64_t take_turn(row_run *run, int64_t index, int64_t kept) {
    for (int64_t spins = 0; atomic_load_explicit(&run->turn, memory_order_acquire) != index;) {
        if (run->cancelled || run->has_enough)
            return run->job->room;
        if (++spins > SPINS)
            sched_yield();
    }
    const int64_t before = run->kept;
    run->kept += kept;
    if (run->kept >= run->job->enough)
        run->has_enough = true;
    atomic_store_explicit(&run->turn, index + 1, memory_order_release);
    return before;
}

static void deliver(const row_run *run, const rl_strand *strand, const char *buffer, int64_t first,
                    int64_t rows) {
    if (rows <= 0)
        return;
    const rl_movers *movers = rl_movers_of(run->context);
    char *target = strand->data + first * strand->stride;
    if (run->streams && strand->stride == strand->width && !run->job->in_place)
        movers->stream(target, buffer, rows * strand->width);
    else
        movers->move(target, strand->stride, buffer, strand->width, strand->width, rows);
}

static void run_tile(void *argument, int64_t index, int seat) {
    row_run *run = argument;
    const rl_row_job *job = run->job;
    if (seat == 0 && !run->cancelled && rl_poll(run->context, (double)index / (double)run->tiles))
        run->cancelled = true;
    if (run->cancelled || run->has_enough)
        return;
    char *mine = run->scratch + seat * run->seat_bytes;
    rl_cursor *cursors = (rl_cursor *)mine;
    char *next = mine + run->cursor_bytes;
    const int64_t first = index * run->tile;
    for (int i = 0; i < job->strand_count; i++) {
        const rl_strand *strand = &job->strands[i];
        if (is_buffered(job, strand)) {
            cursors[i] = (rl_cursor){next, strand->width};
            next += buffer_bytes(strand, run->tile);
        } else {
            cursors[i] = (rl_cursor){strand->data + first * strand->stride, strand->stride};
        }
    }
    const rl_row_tile tile = {first,       rl_min(run->tile, job->rows - first),
                              cursors,     run->partials + index * job->partial_bytes,
                              &run->fault, run->streams && !job->in_place};
    const int64_t kept = job->cpu.run(job, &tile, next);
    const int64_t before = job->filters ? take_turn(run, index, kept) : 0;
    for (int i = 0; i < job->strand_count; i++) {
        const rl_strand *strand = &job->strands[i];
        if (strand->role == RL_COMPACTED)
            deliver(run, strand, cursors[i].data, before, rl_min(kept, job->room - before));
        else if (is_buffered(job, strand))
            deliver(run, strand, cursors[i].data, first, tile.rows);
    }
    if (run->streams)
        rl_movers_of(run->context)->fence();
}

ridge_status rl_rows_on_cpu(ridge_context *context, const rl_row_job *job, int64_t *kept) {
    ridge_report *report = &context->report;
    report->device = RIDGE_DEVICE_CPU;
    report->processor = rl_isa_name(context->isa);
    report->kernel = job->cpu.kernel;

    int64_t width = 0, buffered_width = 1;
    for (int i = 0; i < job->strand_count; i++) {
        width += job->strands[i].width;
        buffered_width += is_buffered(job, &job->strands[i]) ? job->strands[i].width : 0;
    }
    const double bytes = (double)width * (double)job->rows;
    int threads = rl_threads_worth(context, job->flops, bytes);
    row_run run = {.context = context,
                   .job = job,
                   .streams = bytes > (double)streaming_bytes,
                   .fault = {RL_NO_FAULT, NULL}};
    run.tile = rl_min(MOST_TILE_ROWS, BUFFER_BYTES / buffered_width);
    if (threads > 1)
        run.tile = rl_min(run.tile, job->rows / (TILES_PER_THREAD * threads));
    run.tile =
        job->partial_bytes ? PARTIAL_TILE_ROWS : rl_round_up(run.tile + !run.tile, TILE_GRAIN);
    run.tile = rl_min(run.tile, job->rows);
    run.tiles = rl_ceil_div(job->rows, run.tile);
    threads = (int)rl_min(threads, run.tiles);

    run.cursor_bytes = rl_round_up(job->strand_count * (int64_t)sizeof(rl_cursor), RL_CACHE_LINE);
    run.seat_bytes = run.cursor_bytes + rl_round_up(job->cpu.scratch_bytes + 1, RL_CACHE_LINE);
    for (int i = 0; i < job->strand_count; i++)
        if (is_buffered(job, &job->strands[i]))
            run.seat_bytes += buffer_bytes(&job->strands[i], run.tile);
    RL_TRY(rl_reserve(context, &context->thread_scratch,
                      threads * run.seat_bytes + run.tiles * job->partial_bytes));
    run.scratch = context->thread_scratch.data;
    run.partials = run.scratch + threads * run.seat_bytes;

    const double started = rl_phase_start(context);
    rl_parallel(run_tile, &run, run.tiles, threads);
    rl_phase_end(context, started, &report->kernel_seconds);
    report->chunks += run.tiles;
    report->threads = (int32_t)rl_max(report->threads, threads);
    if (run.cancelled)
        return RIDGE_ERROR_CANCELLED;
    if (job->partial_bytes)
        job->combine(job, run.partials, run.tiles);
    *kept = job->filters ? run.kept : job->rows;
    return rl_fault_status(context, report->operation, run.fault.lowest);
}
