/* Running a job over rows on the thread pool, in one pass. A tile compacts into its thread's cache,
 * and its rows are copied to their place once the tiles before it have counted theirs. If one of
 * those is late, the thread takes another tile meanwhile. */
#include "cpu/detect.h"
#include "cpu/pool.h"
#include "exec/exec.h"
#include "exec/pack.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    TILE_GRAIN = 512,
    MOST_TILE_ROWS = 32768,
    PARTIAL_TILE_ROWS = 16384,
    TILES_PER_THREAD = 8,
    BUFFER_BYTES = 512 * 1024, /* Stays in a core's own cache. */
    SPINS = 50000,             /* Some tens of microseconds. */
};

/* A tile that has been computed into one of its thread's two sets of buffers. */
typedef struct held_tile {
    int64_t index, kept;
    rl_cursor *cursors; /* NULL once it is delivered. */
} held_tile;

/* The start of a thread's scratch memory. Its two sets and the kernel's own follow. */
typedef struct seat_state {
    alignas(RL_CACHE_LINE) held_tile held;
    int64_t counted, kept; /* The first `counted` tiles kept this many rows. */
} seat_state;

typedef struct row_run {
    ridge_context *context;
    const rl_row_job *job;
    int64_t tile, tiles, seat_bytes, set_bytes, cursor_bytes;
    char *scratch, *partials;
    _Atomic int64_t *counts; /* For each tile of a filter: 0, and then 1 more than it kept. */
    rl_fault fault;
    bool streams, buffers_written;
    atomic_bool cancelled, has_enough;
} row_run;

static bool is_buffered(const rl_row_job *job, const rl_strand *strand) {
    return strand->uneven || strand->role == RL_COMPACTED ||
           (strand->role == RL_WRITTEN && job->in_place);
}

static int64_t buffer_bytes(const rl_strand *strand, int64_t tile) {
    return rl_round_up(tile * strand->width + RL_COMPRESS_SLACK, RL_CACHE_LINE);
}

static seat_state *seat_of(const row_run *run, int64_t seat) {
    return (seat_state *)(run->scratch + seat * run->seat_bytes);
}

/* Adds up the counts before tile `end`, as far as they are known, and says whether no more are
 * needed. */
static bool count_to(row_run *run, seat_state *me, int64_t end) {
    for (; me->counted < end && me->kept < run->job->enough; me->counted++) {
        const int64_t count = atomic_load_explicit(&run->counts[me->counted], memory_order_acquire);
        if (!count)
            return false;
        me->kept += count - 1;
    }
    if (me->kept >= run->job->enough)
        run->has_enough = true;
    return true;
}

static void deliver(const row_run *run, const rl_strand *strand, char *buffer, int64_t first,
                    int64_t rows) {
    if (rows <= 0)
        return;
    if (strand->uneven) {
        rl_move_uneven(run->context, strand, run->job->first_row + first, rows, buffer);
        return;
    }
    const rl_movers *movers = rl_movers_of(run->context);
    char *target = strand->data + first * strand->stride;
    if (run->streams && strand->stride == strand->width && !run->job->in_place)
        movers->stream(target, buffer, rows * strand->width);
    else
        movers->move(target, strand->stride, buffer, strand->width, strand->width, rows);
}

/* The pool starts tiles in order, so the wait ends: a tile is skipped only after a cancel, or if
 * those before it are enough. */
static void deliver_held(row_run *run, seat_state *me) {
    const rl_row_job *job = run->job;
    const held_tile held = me->held;
    me->held.cursors = NULL;
    if (!held.cursors)
        return;
    for (int64_t spins = 0; !count_to(run, me, held.index); spins++) {
        if (run->cancelled)
            return;
        /* On a busy machine, yielding would give the core away for a whole time slice. */
        if (spins > SPINS)
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
    }
    for (int i = 0; i < job->strand_count; i++)
        if (job->strands[i].role == RL_COMPACTED)
            deliver(run, &job->strands[i], held.cursors[i].data, me->kept,
                    rl_min(held.kept, job->room - me->kept));
    if (run->streams)
        rl_movers_of(run->context)->fence();
}

/* Points `cursors` at the tile's rows, or at the buffers that follow them, and fills any that are
 * read. */
static void aim(const row_run *run, rl_cursor *cursors, int64_t first, int64_t rows) {
    char *next = (char *)cursors + run->cursor_bytes;
    for (int i = 0; i < run->job->strand_count; i++) {
        const rl_strand *strand = &run->job->strands[i];
        if (is_buffered(run->job, strand)) {
            cursors[i] = (rl_cursor){next, strand->width};
            if (strand->role == RL_READ)
                rl_move_uneven(run->context, strand, run->job->first_row + first, rows, next);
            next += buffer_bytes(strand, run->tile);
        } else {
            cursors[i] = (rl_cursor){strand->data + first * strand->stride, strand->stride};
        }
    }
}

static void run_tile(void *argument, int64_t index, int seat) {
    row_run *run = argument;
    const rl_row_job *job = run->job;
    if (seat == 0 && !run->cancelled &&
        rl_poll(run->context, (double)(job->first_row + index * run->tile) /
                                  (double)(job->first_row + job->rows)))
        run->cancelled = true;
    if (run->cancelled || run->has_enough)
        return;
    seat_state *me = seat_of(run, seat);
    char *sets = (char *)(me + 1);
    rl_cursor *cursors =
        (rl_cursor *)((char *)me->held.cursors == sets ? sets + run->set_bytes : sets);
    const int64_t first = index * run->tile, rows = rl_min(run->tile, job->rows - first);
    aim(run, cursors, first, rows);
    const rl_row_tile tile = {job->first_row + first,
                              rows,
                              cursors,
                              run->partials + index * job->partial_bytes,
                              &run->fault,
                              run->streams && !run->buffers_written};
    const int64_t kept = job->cpu.run(job, &tile, sets + 2 * run->set_bytes);
    for (int i = 0; i < job->strand_count && run->buffers_written; i++)
        if (job->strands[i].role == RL_WRITTEN && is_buffered(job, &job->strands[i]))
            deliver(run, &job->strands[i], cursors[i].data, first, tile.rows);
    if (run->streams)
        rl_movers_of(run->context)->fence();
    if (!job->filters)
        return;
    atomic_store_explicit(&run->counts[index], kept + 1, memory_order_release);
    deliver_held(run, me);
    me->held = (held_tile){index, kept, cursors};
    if (count_to(run, me, index)) {
        deliver_held(run, me);
        count_to(run, me, index + 1);
    }
}

static void deliver_last(void *argument, int64_t seat, int unused) {
    (void)unused;
    deliver_held(argument, seat_of(argument, seat));
}

/* Delivers the tiles that are still held, and returns how many rows were kept. */
static int64_t finish_filter(row_run *run, int threads) {
    int holding = 0;
    for (int seat = 0; seat < threads; seat++)
        holding += seat_of(run, seat)->held.cursors != NULL;
    rl_parallel(deliver_last, run, threads, holding);
    count_to(run, seat_of(run, 0), run->tiles);
    return seat_of(run, 0)->kept;
}

static ridge_status lay_out_scratch(row_run *run, int threads) {
    const rl_row_job *job = run->job;
    run->cursor_bytes =
        rl_round_up(job->strand_count * (int64_t)sizeof(rl_cursor) + 1, RL_CACHE_LINE);
    run->set_bytes = run->cursor_bytes;
    for (int i = 0; i < job->strand_count; i++)
        if (is_buffered(job, &job->strands[i]))
            run->set_bytes += buffer_bytes(&job->strands[i], run->tile);
    run->seat_bytes = (int64_t)sizeof(seat_state) + 2 * run->set_bytes +
                      rl_round_up(job->cpu.scratch_bytes, RL_CACHE_LINE);
    const int64_t count_bytes = job->filters ? run->tiles * (int64_t)sizeof *run->counts : 0;
    RL_TRY(rl_reserve(run->context, &run->context->thread_scratch,
                      threads * run->seat_bytes + count_bytes + run->tiles * job->partial_bytes));
    run->scratch = run->context->thread_scratch.data;
    run->counts = memset(seat_of(run, threads), 0, (size_t)count_bytes);
    run->partials = (char *)run->counts + count_bytes;
    for (int seat = 0; seat < threads; seat++)
        *seat_of(run, seat) = (seat_state){0};
    return RIDGE_OK;
}

ridge_status rl_rows_on_cpu(ridge_context *context, const rl_row_job *job, int64_t *kept) {
    ridge_report *report = &context->report;
    report->device = RIDGE_DEVICE_CPU;
    report->processor = rl_isa_name(context->isa);
    report->path = job->cpu.kernel;

    int64_t width = 0, buffered_width = 1;
    bool buffers_written = job->in_place;
    for (int i = 0; i < job->strand_count; i++) {
        width += job->strands[i].width;
        buffers_written |= job->strands[i].role == RL_WRITTEN && job->strands[i].uneven;
        buffered_width += is_buffered(job, &job->strands[i]) ? job->strands[i].width : 0;
    }
    const double bytes = (double)width * (double)job->rows;
    int threads = rl_threads_worth(context, job->flops, bytes);
    row_run run = {.context = context,
                   .job = job,
                   .streams = bytes > RL_STREAMING_BYTES,
                   .buffers_written = buffers_written,
                   .fault = {RL_NO_FAULT, NULL}};
    run.tile = rl_min(MOST_TILE_ROWS, BUFFER_BYTES / buffered_width);
    if (threads > 1)
        run.tile = rl_min(run.tile, job->rows / (TILES_PER_THREAD * threads));
    run.tile =
        job->partial_bytes ? PARTIAL_TILE_ROWS : rl_round_up(run.tile + !run.tile, TILE_GRAIN);
    run.tile = rl_min(run.tile, job->rows);
    run.tiles = rl_ceil_div(job->rows, run.tile);
    threads = (int)rl_min(threads, run.tiles);
    RL_TRY(lay_out_scratch(&run, threads));

    const double started = rl_phase_start(context);
    rl_parallel(run_tile, &run, run.tiles, threads);
    *kept = job->filters ? finish_filter(&run, threads) : job->rows;
    rl_phase_end(context, started, &report->kernel_seconds);
    report->chunks += run.tiles;
    report->threads = (int32_t)rl_max(report->threads, threads);
    if (run.cancelled)
        return RIDGE_ERROR_CANCELLED;
    if (job->partial_bytes)
        job->combine(job, run.partials, run.tiles);
    return rl_fault_status(context, run.fault.lowest);
}
