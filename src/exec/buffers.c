/* Records that pass through a thread's cache: outputs in place, and what a filter keeps.
 *
 * Filters compact in one pass, by a chained scan. A tile's kept rows are copied to their place once
 * the tiles before it have counted theirs. If one of those is late, the thread takes another tile
 * meanwhile, into its second set of buffers. */
#include "base/pool.h"
#include "exec/pack.h"
#include "exec/tiles.h"
#include "os/clock.h"

#include <stdalign.h>

enum { SPINS = 50000 }; /* Some tens of microseconds. */

/* The start of a thread's buffers. Its two sets follow, each of views and then of records. */
typedef struct thread_state {
    /* A tile that awaits its place. */
    alignas(RL_CACHE_LINE) const rl_view *held; /* NULL once it is delivered. */
    int64_t held_index, held_rows;
    int64_t counted, kept; /* After the first `counted` tiles, so many rows have been kept. */
} thread_state;

static bool is_buffered(const rl_job *job, const rl_operand *operand) {
    return operand->role == RL_COMPACT ||
           (operand->role == RL_OUTPUT && operand->record_bytes && job->in_place);
}

int64_t rl_buffer_bytes_per_index(const rl_job *job) {
    int64_t bytes = 0;
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        bytes += is_buffered(job, operand) ? operand->record_bytes * operand->halo[0].step : 0;
    return bytes;
}

static int64_t view_bytes(const rl_job *job) {
    return rl_round_up(job->operand_count * (int64_t)sizeof(rl_view) + 1, RL_CACHE_LINE);
}

static int64_t buffer_bytes(const rl_tile_run *run, const rl_operand *operand) {
    const int64_t rows = run->tiles.piece[0] * operand->halo[0].step;
    return rl_round_up(rows * operand->record_bytes + RL_COMPRESS_SLACK, RL_CACHE_LINE);
}

int64_t rl_size_buffers(rl_tile_run *run) {
    const rl_job *job = run->job;
    run->set_bytes = view_bytes(job);
    for (int i = 0; i < job->operand_count; i++)
        run->set_bytes +=
            is_buffered(job, &job->operands[i]) ? buffer_bytes(run, &job->operands[i]) : 0;
    return (int64_t)sizeof(thread_state) + (job->filter ? 2 : 1) * run->set_bytes;
}

static thread_state *state_of(const rl_tile_run *run, int64_t thread) {
    return (thread_state *)(run->scratch + thread * run->thread_bytes + run->kernel_bytes);
}

void rl_start_buffers(rl_tile_run *run, int threads) {
    const rl_filter *filter = run->job->filter;
    atomic_init(&run->has_enough, false);
    for (int thread = 0; thread < threads; thread++)
        *state_of(run, thread) = (thread_state){.kept = filter ? filter->kept : 0};
    for (int64_t i = 0; i < run->count && filter; i++)
        atomic_init(&run->counts[i], 0);
}

/* Adds up the counts before tile `end`, as far as they are known, and says whether no more are
 * needed. */
static bool count_to(rl_tile_run *run, thread_state *me, int64_t end) {
    const int64_t enough = run->job->filter->enough;
    for (; me->counted < end && me->kept < enough; me->counted++) {
        const int64_t count = atomic_load_explicit(&run->counts[me->counted], memory_order_acquire);
        if (!count)
            return false;
        me->kept += count - 1;
    }
    if (me->kept >= enough)
        run->has_enough = true;
    return true;
}

static void deliver(const rl_tile_run *run, const rl_operand *operand, char *buffer, int64_t first,
                    int64_t rows) {
    const int64_t width = operand->record_bytes, stride = operand->array.strides[0];
    if (rows <= 0)
        return;
    const rl_movers *movers = rl_movers_of(run->context);
    char *target = (char *)operand->array.data + first * stride;
    if (run->streams && stride == width && !run->job->in_place)
        movers->stream(target, buffer, rows * width);
    else
        movers->move(target, stride, buffer, width, width, rows);
}

/* The pool starts tiles in order, so the wait ends: a tile is skipped only after a cancel, or if
 * those before it are enough. */
static void deliver_held(rl_tile_run *run, thread_state *me) {
    const rl_job *job = run->job;
    const rl_view *views = me->held;
    me->held = NULL;
    if (!views)
        return;
    for (int64_t spins = 0; !count_to(run, me, me->held_index); spins++) {
        if (run->cancelled)
            return;
        /* On a busy machine, yielding would give the core away for a whole time slice. */
        if (spins > SPINS)
            rl_sleep(1e-6);
    }
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].role == RL_COMPACT)
            deliver(run, &job->operands[i], views[i].data, me->kept,
                    rl_min(me->held_rows, job->filter->capacity - me->kept));
    if (run->streams)
        rl_movers_of(run->context)->fence();
}

static int64_t rows_in(const rl_operand *operand, const rl_box *box) {
    const int64_t step = operand->halo[0].step;
    return rl_min(box->count[0] * step, operand->array.shape[0] - box->first[0] * step);
}

/* Points the views at the operands, or at the buffers that follow them. Returns whether an output
 * is among those. */
static bool set_views(const rl_tile_run *run, const rl_box *box, rl_view *views) {
    char *next = (char *)views + view_bytes(run->job);
    bool buffers_output = false;
    for (int i = 0; i < run->job->operand_count; i++) {
        const rl_operand *operand = &run->job->operands[i];
        if (!is_buffered(run->job, operand)) {
            views[i] = run->views[i];
            continue;
        }
        views[i].data = next;
        views[i].first[0] = box->first[0] * operand->halo[0].step;
        views[i].strides[0] = operand->record_bytes;
        buffers_output |= operand->role == RL_OUTPUT;
        next += buffer_bytes(run, operand);
    }
    return buffers_output;
}

void rl_run_buffered(rl_tile_run *run, rl_tile *tile, int64_t index, int thread) {
    const rl_job *job = run->job;
    if (run->has_enough)
        return;
    thread_state *me = state_of(run, thread);
    char *sets = (char *)(me + 1);
    rl_view *views = (rl_view *)((const char *)me->held == sets ? sets + run->set_bytes : sets);
    const bool buffers_output = set_views(run, tile->box, views);
    int64_t kept = 0;
    tile->views = views;
    tile->kept = &kept;
    tile->streams &= !buffers_output;
    job->cpu.run(job, tile);
    tile->kept = NULL;
    for (int i = 0; i < job->operand_count && buffers_output; i++)
        if (job->operands[i].role == RL_OUTPUT && is_buffered(job, &job->operands[i]))
            deliver(run, &job->operands[i], views[i].data, views[i].first[0],
                    rows_in(&job->operands[i], tile->box));
    if (!job->filter)
        return;
    atomic_store_explicit(&run->counts[index], kept + 1, memory_order_release);
    deliver_held(run, me);
    me->held = views;
    me->held_index = index;
    me->held_rows = kept;
    if (count_to(run, me, index)) {
        deliver_held(run, me);
        count_to(run, me, index + 1);
    }
}

static void deliver_last(void *argument, int64_t thread, int unused) {
    (void)unused;
    deliver_held(argument, state_of(argument, thread));
}

void rl_finish_buffers(rl_tile_run *run, int threads) {
    if (!run->job->filter)
        return;
    int holding = 0;
    for (int thread = 0; thread < threads; thread++)
        holding += state_of(run, thread)->held != NULL;
    rl_parallel(deliver_last, run, threads, holding);
    count_to(run, state_of(run, 0), run->count);
    run->job->filter->kept = state_of(run, 0)->kept;
}
