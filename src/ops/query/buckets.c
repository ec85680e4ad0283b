#include "ops/query/buckets.h"

#include "cpu/detect.h"

enum {
    LEAST_BUCKET_ROWS = 4096,
    SAMPLES_PER_BUCKET = 32,
    LEAST_PIECE_ROWS = 16384,
    MOST_PIECE_ROWS = 1 << 20,
};

ridge_status rl_new_buckets(ridge_context *context, rl_buckets **buckets) {
    void *block;
    *buckets = NULL;
    RL_TRY(rl_host_alloc(context, sizeof **buckets, &block));
    *buckets = memset(block, 0, offsetof(rl_buckets, cells));
    (*buckets)->context = context;
    return RIDGE_OK;
}

void rl_free_buckets(rl_buckets *buckets) {
    if (!buckets)
        return;
    rl_host_free(buckets->context, buckets->cursors.data);
    rl_host_free(buckets->context, buckets);
}

static void read_words(const rl_buckets *b, int64_t first, int64_t count, uint64_t *words) {
    if (!b->listed)
        rl_order_loops_of(b->context)->read(b->key, 0, first, count, words);
    for (int64_t i = 0; i < count && b->listed; i++)
        words[i] = b->listed[first + i].word;
}

static inline int64_t cell_of(uint64_t low, uint64_t high, int shift, uint64_t word) {
    const int64_t inner = 1 + (int64_t)((word - low) >> shift);
    return word < low ? 0 : word > high ? RL_CELLS - 1 : inner;
}

/* At random places, so that no input can be made to mislead it. NULL's words would stretch the
 * span, so they stay outside it. */
static void take_sample(rl_buckets *b, uint64_t *samples, int64_t count) {
    uint64_t random = rl_nanoseconds() ^ (uintptr_t)b;
    b->low = UINT64_MAX;
    b->high = 0;
    for (int64_t i = 0; i < count; i++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        read_words(b, (int64_t)((unsigned __int128)random * b->rows >> 64), 1, &samples[i]);
    }
    for (int64_t i = 0; i < count; i++) {
        b->low = samples[i] && samples[i] < b->low ? samples[i] : b->low;
        b->high = ~samples[i] && samples[i] > b->high ? samples[i] : b->high;
    }
    if (b->low > b->high)
        b->low = b->high = samples[0];
}

/* Light cells share a bucket, and a heavy one is cut into a power of two of them. */
static void draw_map(rl_buckets *b, const uint64_t *samples, int64_t count) {
    b->shift = (int)rl_max(64 - __builtin_clzll((b->high - b->low) | 1) - RL_CELL_BITS, 0);
    int32_t weights[RL_CELLS] = {0};
    for (int64_t i = 0; i < count; i++)
        weights[cell_of(b->low, b->high, b->shift, samples[i])]++;
    b->count = 0;
    for (int i = 0, load = 0; i < RL_CELLS; i++) {
        const bool is_outside = i == 0 || i == RL_CELLS - 1;
        int bits = 0;
        while (!is_outside && bits < b->shift && weights[i] >> bits > SAMPLES_PER_BUCKET * 3 / 2)
            bits++;
        const bool begins = i <= 1 || is_outside || load + weights[i] > SAMPLES_PER_BUCKET;
        b->cells[i] = (rl_bucket_cell){(uint16_t)(b->count - !begins), (uint16_t)(b->shift - bits)};
        b->count += (int64_t)begins << bits;
        load = begins ? weights[i] : load + weights[i];
    }
}

void rl_place_rows(const rl_buckets *buckets, int64_t piece, int64_t first, int64_t count,
                   uint64_t *restrict words, int64_t *restrict places) {
    int64_t *restrict cursors = (int64_t *)buckets->cursors.data + piece * buckets->count;
    const uint64_t low = buckets->low, high = buckets->high;
    const int shift = buckets->shift;
    read_words(buckets, first, count, words);
    for (int64_t i = 0; i < count; i++) {
        const rl_bucket_cell cell = buckets->cells[cell_of(low, high, shift, words[i])];
        const uint64_t within = (words[i] - low) & (((uint64_t)1 << shift) - 1);
        places[i] = cursors[cell.bucket + (within >> cell.shift)]++;
    }
}

static void count_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const rl_buckets *b = argument;
    const int64_t end = rl_piece_end(b, piece);
    uint64_t words[RL_BLOCK];
    int64_t places[RL_BLOCK];
    memset((int64_t *)b->cursors.data + piece * b->count, 0, b->count * sizeof(int64_t));
    for (int64_t first = piece * b->piece_rows; first < end; first += RL_BLOCK)
        rl_place_rows(b, piece, first, rl_min(RL_BLOCK, end - first), words, places);
}

/* Turns each piece's counts into the places of its first rows. */
static void place_pieces(rl_buckets *b) {
    int64_t *cursors = b->cursors.data;
    memset(b->starts, 0, (b->count + 1) * sizeof *b->starts);
    for (int64_t i = 0; i < b->pieces; i++)
        for (int64_t bucket = 0; bucket < b->count; bucket++) {
            const int64_t count = cursors[i * b->count + bucket];
            cursors[i * b->count + bucket] = b->starts[bucket];
            b->starts[bucket] += count;
        }
    rl_exclusive_scan(b->starts, b->count + 1);
    for (int64_t i = 0; i < b->pieces; i++)
        for (int64_t bucket = 0; bucket < b->count; bucket++)
            cursors[i * b->count + bucket] += b->starts[bucket];
}

ridge_status rl_for_pieces(const rl_buckets *buckets,
                           void (*run)(void *argument, int64_t piece, const rl_tile *tile),
                           void *argument) {
    return rl_run_tasks(buckets->context, &(rl_tasks){run, argument, buckets->pieces,
                                                      RL_FLOPS_PER_MOVE * (double)buckets->rows});
}

ridge_status rl_plan_buckets(rl_buckets *buckets, const rl_sort_key *key, const rl_ranked *listed,
                             int64_t rows) {
    rl_buckets *b = buckets;
    const int64_t word = sizeof(uint64_t);
    const int64_t samples =
        SAMPLES_PER_BUCKET * rl_clamp(rows / LEAST_BUCKET_ROWS, 4, RL_WANTED_BUCKETS);
    b->key = key;
    b->listed = listed;
    b->rows = rows;
    b->piece_rows = rl_clamp(rows / (8 * (int64_t)rl_thread_limit(b->context)), LEAST_PIECE_ROWS,
                             MOST_PIECE_ROWS);
    b->pieces = rl_ceil_div(rows, b->piece_rows);
    RL_TRY(rl_reserve(b->context, &b->cursors, samples * word));
    take_sample(b, b->cursors.data, samples);
    draw_map(b, b->cursors.data, samples);
    RL_TRY(rl_reserve(b->context, &b->cursors, b->pieces * b->count * word));
    RL_TRY(rl_for_pieces(b, count_piece, b));
    place_pieces(b);
    return RIDGE_OK;
}
