/* Sorting a whole table. Gathering rows by a finished order would miss the cache for every value,
 * so the rows themselves are distributed into buckets, and each bucket is put in order where it
 * lies. */
#include "ops/query/buckets.h"

enum { LEAST_ROWS = 1 << 17, MOST_BUFFER_BYTES = 8 << 20, MOVED_ROWS = 4 * RL_BLOCK };

typedef struct sorting {
    ridge_context *context;
    const ridge_column *from, *to;
    int64_t column_count;
    const int *key_columns;
    rl_sort_key *keys;
    int64_t key_count;
    rl_buckets *buckets;
    int64_t most_rows; /* Of a bucket that one thread sorts. */
    ridge_column *slices;
} sorting;

static void point_keys_at(const sorting *s, const ridge_column *columns) {
    for (int64_t i = 0; i < s->key_count; i++)
        s->keys[i].column = columns[s->key_columns[i]];
}

static inline __attribute__((always_inline)) void
scatter(char *target, const char *source, const int64_t *places, int64_t count, int64_t width) {
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(target + places[i] * width + RL_CACHE_LINE, 1);
        memcpy(target + places[i] * width, source + i * width, (size_t)width);
    }
}

static void move_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const sorting *s = argument;
    const int64_t end = rl_piece_end(s->buckets, piece);
    for (int64_t first = piece * s->buckets->piece_rows; first < end; first += MOVED_ROWS) {
        const int64_t count = rl_min(MOVED_ROWS, end - first);
        uint64_t words[RL_BLOCK];
        int64_t places[MOVED_ROWS];
        for (int64_t done = 0; done < count; done += RL_BLOCK)
            rl_place_rows(s->buckets, piece, first + done, rl_min(RL_BLOCK, count - done), words,
                          places + done);
        for (int64_t i = 0; i < s->column_count; i++) {
            const ridge_column from = rl_column_from(&s->from[i], first), *to = &s->to[i];
            RL_BY_WIDTH(rl_element_bytes(to), scatter, to->data, from.data, places, count);
            if (from.nulls)
                scatter((char *)to->nulls, (const char *)from.nulls, places, count, 1);
            else if (to->nulls)
                memset(to->nulls + first, 0, (size_t)count);
        }
    }
}

static inline __attribute__((always_inline)) void permute(char *values, char *spare,
                                                          const rl_ranked *order, int64_t first,
                                                          int64_t count, int64_t width) {
    memcpy(spare, values + first * width, (size_t)(count * width));
    for (int64_t i = 0; i < count; i++)
        memcpy(values + (first + i) * width, spare + (order[i].row - first) * width, (size_t)width);
}

static void sort_bucket(void *argument, int64_t bucket, const rl_tile *tile) {
    const sorting *s = argument;
    const int64_t first = s->buckets->starts[bucket], count = rl_bucket_rows(s->buckets, bucket);
    if (count > s->most_rows)
        return;
    rl_ranked *order = tile->scratch;
    char *spare = (char *)(order + count);
    rl_sort_range(&(rl_ranking){rl_order_loops_of(s->context), s->keys, s->key_count, count, order},
                  first, count, spare, tile);
    for (int64_t i = 0; i < s->column_count; i++) {
        RL_BY_WIDTH(rl_element_bytes(&s->to[i]), permute, s->to[i].data, spare, order, first,
                    count);
        if (s->from[i].nulls)
            permute((char *)s->to[i].nulls, spare, order, first, count, 1);
    }
}

static ridge_status sort_by_numbers(const sorting *s, const ridge_column *from,
                                    const ridge_column *to, int64_t rows) {
    rl_ranked *order;
    point_keys_at(s, from);
    ridge_status status = rl_sort(s->context, s->keys, s->key_count, rows, rows, &order);
    if (!status)
        status = rl_take_rows(s->context, from, to, s->column_count, order, rows);
    rl_host_free(s->context, order);
    return status;
}

/* By way of the source's memory. */
static ridge_status sort_large_bucket(const sorting *s, int64_t first, int64_t rows) {
    for (int64_t i = 0; i < s->column_count; i++) {
        const ridge_column *from = &s->from[i];
        const ridge_column *to = &s->slices[i];
        s->slices[i] = rl_column_from(&s->to[i], first);
        RL_TRY(rl_copy_bytes(s->context, from->data, to->data, rows * rl_element_bytes(to)));
        if (from->nulls)
            RL_TRY(rl_copy_bytes(s->context, from->nulls, to->nulls, rows));
    }
    return sort_by_numbers(s, s->from, s->slices, rows);
}

static ridge_status sort_by_buckets(sorting *s, int64_t rows) {
    void *block;
    RL_TRY(rl_host_alloc(s->context, s->column_count * (int64_t)sizeof *s->slices, &block));
    s->slices = block;
    RL_TRY(rl_new_buckets(s->context, &s->buckets));
    const rl_buckets *b = s->buckets;
    point_keys_at(s, s->from);
    RL_TRY(rl_plan_buckets(s->buckets, s->keys, NULL, rows));
    int64_t widest = 1, largest = 0;
    for (int64_t i = 0; i < s->column_count; i++)
        widest = rl_max(widest, rl_element_bytes(&s->from[i]));
    for (int64_t i = 0; i < b->count; i++)
        largest = rl_max(largest, rl_bucket_rows(b, i));
    s->most_rows = rl_min(largest, rl_min(RL_MOST_RADIX_ROWS, MOST_BUFFER_BYTES / widest));
    if (largest > rows / 2)
        return sort_by_numbers(s, s->from, s->to, rows);
    RL_TRY(rl_for_pieces(b, move_piece, s));
    point_keys_at(s, s->to);
    RL_TRY(rl_run_tasks(
        s->context, &(rl_tasks){sort_bucket, s, b->count, 4.0 * RL_FLOPS_PER_MOVE * (double)rows,
                                s->most_rows * (int64_t)sizeof(rl_ranked) +
                                    rl_max(rl_radix_bytes(s->most_rows), s->most_rows * widest)}));
    for (int64_t i = 0; i < b->count; i++)
        if (rl_bucket_rows(b, i) > s->most_rows)
            RL_TRY(sort_large_bucket(s, b->starts[i], rl_bucket_rows(b, i)));
    return RIDGE_OK;
}

ridge_status rl_sort_table(const rl_rows *rows, const ridge_column *to, rl_sort_key *keys,
                           const int *key_columns, int64_t key_count) {
    sorting s = {rows->context, rows->columns, to,       rows->column_count,
                 key_columns,   keys,          key_count};
    if (rows->count < LEAST_ROWS)
        return sort_by_numbers(&s, s.from, to, rows->count);
    const ridge_status status = sort_by_buckets(&s, rows->count);
    rl_free_buckets(s.buckets);
    rl_host_free(s.context, s.slices);
    return status;
}
