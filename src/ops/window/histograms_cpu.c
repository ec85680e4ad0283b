/* Percentiles of bytes under a rectangle of any size, by the method of Perreault and Hebert (2007).
 * Each column of the window has a histogram, which moves down a row with one addition and one
 * subtraction, and the window's moves along by one column likewise. A coarse histogram has the
 * upper four bits. Its 16 fine ones have the lower, and catch up only when they are needed. All are
 * cumulative, so one comparison finds a rank's bin. */
#include "ops/window/cpu.h"

#if SIMD_BITS == 64

enum { BINS = 16, TILE_COLUMNS = 512 };

typedef uint16_t histogram __attribute__((vector_size(BINS * sizeof(uint16_t))));

typedef struct columns {
    histogram *coarse, *fine; /* The fine ones of one bin lie together. */
    int64_t count;
} columns;

/* How many bins end at or below `rank`. */
SIMD_INLINE int bin_of(const histogram *counts, unsigned rank) {
    const histogram passed = (histogram)(*counts <= (uint16_t)rank);
#ifdef __AVX2__
    return __builtin_popcount((unsigned)_mm256_movemask_epi8((__m256i)passed)) / 2;
#else
    uint64_t words[4];
    memcpy(words, &passed, sizeof words);
    const uint64_t ones = 0x0001000100010001;
    return (int)(((words[0] & ones) + (words[1] & ones) + (words[2] & ones) + (words[3] & ones)) *
                     ones >>
                 48);
#endif
}

SIMD_INLINE void count_line(const columns *c, const int8_t *keys, const bool adds) {
    static const uint16_t steps[2 * BINS] = {[BINS] = 1, 1, 1, 1, 1, 1, 1, 1,
                                             1,          1, 1, 1, 1, 1, 1, 1};
    histogram *const coarse = c->coarse, *const fine = c->fine;
    for (int64_t x = 0, count = c->count; x < count; x++) {
        const int value = keys[x] - INT8_MIN, bin = value / BINS;
        histogram upper, lower;
        memcpy(&upper, steps + BINS - bin, sizeof upper);
        memcpy(&lower, steps + BINS - value % BINS, sizeof lower);
        coarse[x] = adds ? coarse[x] + upper : coarse[x] - upper;
        fine[bin * count + x] =
            adds ? fine[bin * count + x] + lower : fine[bin * count + x] - lower;
    }
}

static void rank_row(const columns *c, int64_t size, unsigned rank, int8_t *results) {
    const histogram *const columns_coarse = c->coarse;
    const int64_t count = c->count;
    histogram coarse = {0}, fine[BINS];
    int64_t stands_at[BINS];
    for (int bin = 0; bin < BINS; bin++)
        stands_at[bin] = -size;
    for (int64_t x = 0; x < size - 1; x++)
        coarse += columns_coarse[x];
    for (int64_t x = 0; x + size <= count; x++) {
        coarse += columns_coarse[x + size - 1];
        const int bin = bin_of(&coarse, rank);
        const unsigned below = bin ? coarse[bin - 1] : 0;
        coarse -= columns_coarse[x];

        const histogram *own = c->fine + bin * count;
        histogram sum = {0};
        if (2 * (x - stands_at[bin]) > size) {
            for (int64_t i = x; i < x + size; i++)
                sum += own[i];
        } else {
            sum = fine[bin];
            for (int64_t i = stands_at[bin]; i < x; i++)
                sum += own[i + size] - own[i];
        }
        fine[bin] = sum;
        stands_at[bin] = x;
        results[x] = (int8_t)(bin * BINS + bin_of(&sum, rank - below) + INT8_MIN);
    }
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_ranked_tile t = rl_ranked_tile_of(job, tile->views, tile->box);
    const int64_t rows = t.window->size[RL_ROW], count = t.input.columns;
    const columns c = {tile->scratch, (histogram *)tile->scratch + count, count};
    char *line = (char *)(c.fine + BINS * count);
    memset(tile->scratch, 0, (size_t)(line - (char *)tile->scratch));
    for (int64_t y = 0; y < t.box->count[RL_ROW] + rows - 1 && !rl_tile_is_cancelled(tile); y++) {
        for (int64_t plane = 0; plane < t.planes; plane++) {
            if (y >= rows) {
                rl_load_ranked(&t, line, plane, y - rows);
                count_line(&c, (int8_t *)line, false);
            }
            rl_load_ranked(&t, line, plane, y);
            count_line(&c, (int8_t *)line, true);
        }
        if (y < rows - 1)
            continue;
        rank_row(&c, t.window->size[RL_COLUMN], (unsigned)t.plan->rank, (int8_t *)line);
        rl_store_ranked(&t, line, y - (rows - 1));
    }
}

void rl_prepare_histograms(rl_job *job) {
    const int64_t *size = ((const rl_window_plan *)job->plan)->slide.window.size;
    job->cpu.kernel = "column histograms";
    job->cpu.run = run_tile;
    job->cpu.tile[RL_ROW] = job->extent[RL_ROW];
    job->cpu.grain[RL_ROW] = size[RL_ROW];
    job->cpu.grain[RL_COLUMN] = 2 * size[RL_COLUMN];
    job->cpu.tile[RL_COLUMN] =
        rl_min(rl_max(TILE_COLUMNS, 2 * size[RL_COLUMN]), job->extent[RL_COLUMN]);
    job->cpu.scratch_bytes = (job->cpu.tile[RL_COLUMN] + size[RL_COLUMN]) *
                             (int64_t)((1 + BINS) * sizeof(histogram) + 1);
}

#endif
