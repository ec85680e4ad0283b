/* A parallel sample sort of rows' numbers. All threads distribute them into buckets, and each
 * bucket is then sorted by one thread within its own cache. One that is too large for that is
 * distributed again. */
#include "cpu/detect.h"
#include "ops/query/buckets.h"

#include <stdatomic.h>

RL_VARIANTS_F64(rl_order_loops, rl_order_variants);

const rl_order_loops *rl_order_loops_of(const ridge_context *context) {
    return rl_order_variants[context->isa];
}

enum { MOST_UNDIVIDED_ROWS = 16384 };

typedef struct sorting {
    rl_ranking ranking;
    rl_buckets *buckets;
    rl_run_of_ties run; /* That is being distributed. */
    rl_buffer spare;
    rl_ranked *target;
    /* Too large for one thread. They are disjoint, and have their words. */
    rl_run_of_ties *pending;
    atomic_int_fast64_t pending_count;
} sorting;

static void sort_bucket(void *argument, int64_t bucket, const rl_tile *tile) {
    sorting *s = argument;
    const rl_run_of_ties run = {s->run.first + s->buckets->starts[bucket],
                                rl_bucket_rows(s->buckets, bucket), s->run.at};
    if (run.count > RL_MOST_RADIX_ROWS)
        s->pending[s->pending_count++] = run;
    else
        rl_sort_alone(&s->ranking, run, tile->scratch, tile);
}

static ridge_status sort_buckets(sorting *s) {
    const rl_buckets *b = s->buckets;
    int64_t count = 0, largest = 0;
    for (; count < b->count && s->run.first + b->starts[count] < s->ranking.wanted; count++)
        largest = rl_max(largest, rl_bucket_rows(b, count));
    return rl_run_tasks(b->context,
                        &(rl_tasks){sort_bucket, s, count,
                                    4.0 * RL_FLOPS_PER_MOVE * (double)b->starts[count],
                                    rl_radix_bytes(rl_min(largest, RL_MOST_RADIX_ROWS))});
}

static void move_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const sorting *s = argument;
    const rl_buckets *b = s->buckets;
    const rl_ranked *listed = b->listed;
    rl_ranked *target = s->target;
    const int64_t end = rl_piece_end(b, piece);
    for (int64_t first = piece * b->piece_rows; first < end; first += RL_BLOCK) {
        const int64_t count = rl_min(RL_BLOCK, end - first);
        uint64_t words[RL_BLOCK];
        int64_t places[RL_BLOCK];
        rl_place_rows(b, piece, first, count, words, places);
        for (int64_t i = 0; i < count; i++) {
            __builtin_prefetch((char *)&target[places[i]] + RL_CACHE_LINE, 1);
            target[places[i]] = (rl_ranked){words[i], listed ? listed[first + i].row : first + i};
        }
    }
}

static void return_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const sorting *s = argument;
    const int64_t first = piece * s->buckets->piece_rows;
    memcpy(s->ranking.rows + s->run.first + first, s->target + first,
           (rl_piece_end(s->buckets, piece) - first) * sizeof *s->target);
}

static void reread_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const sorting *s = argument;
    const rl_ranking *r = &s->ranking;
    const int64_t first = piece * s->buckets->piece_rows;
    r->loops->reread(&r->keys[s->run.at.key], s->run.at.word, r->rows + s->run.first + first,
                     rl_piece_end(s->buckets, piece) - first);
}

static ridge_status distribute_again(sorting *s, rl_run_of_ties run) {
    rl_buckets *b = s->buckets;
    s->run = run;
    RL_TRY(rl_plan_buckets(b, NULL, s->ranking.rows + run.first, run.count));
    if (rl_is_one_word(b)) {
        s->run.at = rl_next_word(s->ranking.keys, run.at, b->low);
        if (s->run.at.key == s->ranking.key_count)
            return RIDGE_OK;
        s->pending[s->pending_count++] = s->run;
        return rl_for_pieces(b, reread_piece, s);
    }
    RL_TRY(rl_reserve(b->context, &s->spare, run.count * (int64_t)sizeof(rl_ranked)));
    s->target = s->spare.data;
    RL_TRY(rl_for_pieces(b, move_piece, s));
    RL_TRY(rl_for_pieces(b, return_piece, s));
    return sort_buckets(s);
}

static ridge_status sort_many(ridge_context *context, sorting *s) {
    const int64_t rows = s->run.count;
    void *block;
    RL_TRY(rl_host_alloc(context, rows / RL_MOST_RADIX_ROWS * (int64_t)sizeof *s->pending, &block));
    s->pending = block;
    s->target = s->ranking.rows;
    RL_TRY(rl_new_buckets(context, &s->buckets));
    RL_TRY(rl_plan_buckets(s->buckets, s->ranking.keys, NULL, rows));
    RL_TRY(rl_for_pieces(s->buckets, move_piece, s));
    RL_TRY(sort_buckets(s));
    while (s->pending_count)
        RL_TRY(distribute_again(s, s->pending[--s->pending_count]));
    return RIDGE_OK;
}

static void sort_few(void *argument, int64_t index, const rl_tile *tile) {
    (void)index;
    const sorting *s = argument;
    rl_sort_range(&s->ranking, 0, s->run.count, tile->scratch, tile);
}

ridge_status rl_sort(ridge_context *context, const rl_sort_key *keys, int64_t key_count,
                     int64_t rows, int64_t wanted, rl_ranked **order) {
    void *block;
    *order = NULL;
    RL_TRY(rl_host_alloc(context, rows * (int64_t)sizeof **order, &block));
    sorting s = {{rl_order_loops_of(context), keys, key_count, wanted, *order = block},
                 .run.count = rows};
    if (rows <= MOST_UNDIVIDED_ROWS)
        return rl_run_tasks(context, &(rl_tasks){sort_few, &s, 1, 0, rl_radix_bytes(rows)});
    const ridge_status status = sort_many(context, &s);
    rl_free_buckets(s.buckets);
    rl_host_free(context, s.spare.data);
    rl_host_free(context, s.pending);
    return status;
}
