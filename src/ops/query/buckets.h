/* The first step of a parallel sample sort. A random sample gives a piecewise linear map from words
 * to buckets of about equal size, and counting gives each piece of the rows its places in them. */
#ifndef RL_OPS_QUERY_BUCKETS_H
#define RL_OPS_QUERY_BUCKETS_H

#include "exec/tasks.h"
#include "ops/query/order.h"

enum {
    /* Each is a stream of writes. With more, the lines that they fill leave the cache unfinished.
     */
    RL_WANTED_BUCKETS = 1024,
    RL_MOST_BUCKETS = 4 * RL_WANTED_BUCKETS,
    RL_CELL_BITS = 12,
    RL_CELLS =
        (1 << RL_CELL_BITS) + 2, /* The first and the last are for words outside the sample. */
    RL_FLOPS_PER_MOVE = 60,
};

/* An equal share of the sample's span of words. It is divided among buckets by `shift`. */
typedef struct rl_bucket_cell {
    uint16_t bucket, shift;
} rl_bucket_cell;

typedef struct rl_buckets {
    ridge_context *context;
    /* The words: those of `listed`, or if that is NULL the first ones of `key`. */
    const rl_sort_key *key;
    const rl_ranked *listed;
    int64_t rows, piece_rows, pieces;
    rl_buffer cursors; /* For each piece, its next place in each bucket. */

    uint64_t low, high;
    int shift;
    rl_bucket_cell cells[RL_CELLS];
    int64_t count;
    int64_t starts[RL_MOST_BUCKETS + 1];
} rl_buckets;

ridge_status rl_new_buckets(ridge_context *context, rl_buckets **buckets);
void rl_free_buckets(rl_buckets *buckets);

ridge_status rl_plan_buckets(rl_buckets *buckets, const rl_sort_key *key, const rl_ranked *listed,
                             int64_t rows);

/* Whether every row has the word `low`. */
static inline bool rl_is_one_word(const rl_buckets *buckets) {
    return buckets->low == buckets->high &&
           buckets->starts[2] - buckets->starts[1] == buckets->rows;
}

static inline int64_t rl_bucket_rows(const rl_buckets *buckets, int64_t bucket) {
    return buckets->starts[bucket + 1] - buckets->starts[bucket];
}

static inline int64_t rl_piece_end(const rl_buckets *buckets, int64_t piece) {
    return rl_min((piece + 1) * buckets->piece_rows, buckets->rows);
}

/* Gives the words and the places of a piece's next rows, at most RL_BLOCK from `first` on. */
void rl_place_rows(const rl_buckets *buckets, int64_t piece, int64_t first, int64_t count,
                   uint64_t *words, int64_t *places);

/* Runs a task for each piece. */
ridge_status rl_for_pieces(const rl_buckets *buckets,
                           void (*run)(void *argument, int64_t piece, const rl_tile *tile),
                           void *argument);

#endif
