/* A kernel so small that moving the pixels is most of the work. A tile goes down a row at a time,
 * with the lines under the kernel in a ring that stays in the first-level cache. A separable kernel
 * is summed down the ring, and then along that line. */
#include "ops/conv/cpu.h"

#include "cpu/simd/integers.h"

#define ROUNDS_TO_BYTES (SIMD_BITS == 32 && VEC_NARROWS_FLOATS)

enum {
    VECTORS = 4,
    BLOCK = VECTORS * VEC_LANES,
    MOST_TAPS = 64,    /* Of a kernel that is one row. */
    MOST_WEIGHTS = 15, /* Of any other that is not separable. */
    MOST_SIDE = 11,    /* Of one that is. */
    MOST_KNOWN = 5,    /* Taps that stay in registers. */
    RING_BYTES = 36 << 10,
    TILE_ROWS = 256,
};

typedef struct line_sum {
    const char *in[MOST_TAPS];
    const real *weights;
    int count;
    const char *ahead; /* To prefetch, with so many bytes for each output. */
    int64_t ahead_bytes;
} line_sum;

/* The last block overlaps the one before. A `known` count of 0 stands for any. */
SIMD_INLINE void sum_blocks(char *out, const line_sum *sum, int64_t width, const int known,
                            const bool to_bytes) {
    (void)to_bytes;
    const int count = known ? known : sum->count;
    const int64_t ahead_bytes = sum->ahead_bytes, last = rl_max(width - BLOCK, 0);
    const char *ahead = sum->ahead, *in[MOST_KNOWN];
    vec weights[MOST_KNOWN];
    SIMD_UNROLL
    for (int i = 0; i < known; i++) {
        in[i] = sum->in[i];
        weights[i] = vec_splat(sum->weights[i]);
    }
    for (int64_t next = 0; next < last + BLOCK; next += BLOCK) {
        const int64_t x = rl_min(next, last), at = x * (int64_t)sizeof(real);
        SIMD_UNROLL
        for (int i = 0; i < BLOCK; i += RL_CACHE_LINE / sizeof(real))
            __builtin_prefetch(ahead + (x + i) * ahead_bytes, 0, 2);
        vec totals[VECTORS] = {0};
        _Pragma("GCC unroll 5") for (int i = 0; i < count; i++) {
            const vec weight = known ? weights[i] : vec_splat(sum->weights[i]);
            const char *pixels = (known ? in : sum->in)[i] + at;
            SIMD_UNROLL
            for (int v = 0; v < VECTORS; v++)
                totals[v] = vec_fma(weight, vec_load(pixels + v * VEC_BYTES), totals[v]);
        }
#if ROUNDS_TO_BYTES
        if (to_bytes) {
            ivec_store(out + x, floats_to_u8((const float *)totals));
            continue;
        }
#endif
        SIMD_UNROLL
        for (int v = 0; v < VECTORS; v++)
            vec_store(out + at + v * VEC_BYTES, totals[v]);
    }
}

SIMD_INLINE void sum_any_count(void *out, const line_sum *sum, int64_t width, const bool to_bytes) {
    if (sum->count == 3)
        sum_blocks(out, sum, width, 3, to_bytes);
    else if (sum->count == MOST_KNOWN)
        sum_blocks(out, sum, width, MOST_KNOWN, to_bytes);
    else
        sum_blocks(out, sum, width, 0, to_bytes);
}

static void sum_line(void *out, const line_sum *sum, int64_t width, bool to_bytes) {
    if (ROUNDS_TO_BYTES && to_bytes)
        sum_any_count(out, sum, width, true);
    else
        sum_any_count(out, sum, width, false);
}

static int64_t pitch_of(const rl_job *job) {
    return rl_conv_line_bytes(job, sizeof(real), BLOCK + RL_CACHE_LINE / sizeof(real)) /
           (int64_t)sizeof(real);
}

/* A separable kernel can sum down the image's own rows, if they are dense lines of the arithmetic
 * type and the border's sums are known without its pixels. */
static bool reads_in_place(const rl_conv_plan *plan, const rl_line_tile *t, rl_overhang beyond) {
    const rl_strip *strip = &t->input;
    const bool is_zero = t->image.border <= RIDGE_BORDER_CONSTANT && t->image.fill == 0;
    return plan->line_factors && t->image.type == REAL_TYPE &&
           rl_has_dense_lines(&t->image, strip->channels) &&
           (strip->columns - beyond.before - beyond.after) * strip->channels >= BLOCK &&
           (is_zero || rl_can_reflect(&t->image, strip, beyond));
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_conv_plan *plan = job->plan;
    const rl_line_tile t = rl_line_tile_of(job, tile);
    const int64_t rows = plan->kernel.rows, columns = plan->kernel.columns;
    const int64_t pitch = pitch_of(job), channels = t.output.channels;
    const real *factors = plan->line_factors;
    const rl_overhang beyond = rl_overhang_of(&t.image, &t.input);
    const bool in_place = reads_in_place(plan, &t, beyond);
    const bool to_bytes =
        ROUNDS_TO_BYTES && t.out.type == RIDGE_U8 && plan->rounding == RIDGE_ROUND_EVEN;
    const bool is_direct = t.width >= BLOCK && rl_has_dense_lines(&t.out, channels) &&
                           (to_bytes || (t.out.type == REAL_TYPE && !plan->streams_output));
    const int64_t skipped = in_place ? beyond.before * channels : 0;
    const int64_t summed_width = in_place ? (t.input.columns - beyond.after) * channels - skipped
                                          : rl_round_up(t.input.columns * channels, BLOCK);
    /* The first line stays zero if it reads in place. Otherwise blocks overhang, and must not meet
     * slow subnormals there. The sums that are stored begin on a cache line. */
    real *const results = tile->scratch, *const lines = results + 2 * pitch;
    real *const summed = results + pitch + (-skipped & (RL_CACHE_LINE / sizeof(real) - 1));
    memset(results + pitch, 0, (size_t)((1 + (in_place ? 1 : rows)) * pitch) * sizeof(real));
    const char *ring[2 * MOST_WEIGHTS] = {0}; /* Twice round. */
    line_sum down = {0}, across = {0};
    down.weights = factors;
    down.count = (int)rows;
    down.ahead_bytes = plan->streams_output && t.out.type == REAL_TYPE ? 0 : rl_size_of(t.out.type);
    across.weights = factors ? factors + rows : plan->kernel.values;
    across.count = (int)(factors ? columns : rows * columns);
    across.ahead_bytes = rl_size_of(t.image.type);
    for (int j = 0; j < across.count; j++)
        across.in[j] = (char *)(summed + (factors ? j : 0) * channels);

    for (int64_t y = t.first_row - (rows - 1), slot = 0; y < t.end_row; y++) {
        const int64_t row = y - plan->above + rows - 1;
        if (in_place) {
            const int64_t own = rl_border_index(t.image.border, row, t.image.rows.length);
            ring[slot] = own < 0 ? (char *)lines : rl_line_address(&t.image, own, &t.input);
        } else {
            rl_load_line(lines + slot * pitch, &t.image, row, &t.input);
            ring[slot] = (char *)(lines + slot * pitch);
        }
        ring[rows + slot] = ring[slot];
        slot = slot + 1 == rows ? 0 : slot + 1;
        if (y < t.first_row)
            continue;
        across.ahead = rl_line_address(&t.image, row + 1, &t.input);
        down.ahead = rl_line_address(&t.out, y + 1, &t.output);
        for (int i = 0; i < rows; i++) {
            down.in[i] = ring[slot + i];
            for (int j = 0; j < columns && !factors; j++)
                across.in[i * columns + j] = down.in[i] + j * channels * (int64_t)sizeof(real);
        }
        if (factors)
            sum_line(summed + skipped, &down, summed_width, false);
        if (in_place && t.image.border > RIDGE_BORDER_CONSTANT)
            rl_reflect_line(summed, sizeof(real), t.image.border, &t.input, beyond);
        sum_line(is_direct ? rl_line_address(&t.out, y, &t.output) : (char *)results, &across,
                 t.width, is_direct && to_bytes);
        if (!is_direct)
            rl_store_line(&t.out, y, &t.output, results, plan->rounding, plan->streams_output);
    }
    if (plan->streams_output)
        vec_stream_fence();
}

/* The factors of a kernel that is separable, if the second pass pays. */
static const real *find_factors(rl_conv_plan *plan) {
    const rl_weights *kernel = &plan->kernel;
    const int64_t rows = kernel->rows, columns = kernel->columns;
    double *exact = plan->small_factors;
    rl_weights found = *kernel;
    if (!kernel->separable) {
        if (rl_max(rows, columns) > RL_MOST_SMALL_SIDE || rows * columns < 9 ||
            !rl_factor_matrix(kernel->matrix, rows, columns, SIMD_BITS == 64, exact, exact + rows))
            return NULL;
        rl_narrow_weights(exact, rows + columns, SIMD_BITS == 64);
        found.values = exact;
        found.count = rows + columns;
    }
    void *scaled = kernel->separable ? kernel->spare : exact + rows + columns;
    rl_scale_for_columns_first(&found, SIMD_BITS == 64, scaled);
    return scaled;
}

void rl_conv_prepare_small(rl_job *job, rl_conv_plan *plan) {
    const int64_t rows = plan->kernel.rows, columns = plan->kernel.columns;
    if (rl_max(rows, columns) <= MOST_SIDE)
        plan->line_factors = find_factors(plan);
    if (!plan->line_factors && rows * columns > (rows == 1 ? MOST_TAPS : MOST_WEIGHTS))
        return;
    const int64_t taps = plan->line_factors ? rows + columns : rows * columns;
    job->cpu.run = run_tile;
    job->cpu.flops =
        (16 + 3 * (double)taps) * (double)rl_element_count(&job->operands[RL_CONV_OUT].array);
    rl_conv_size_line_tiles(job, RING_BYTES / ((rows + 2) * (int64_t)sizeof(real)), TILE_ROWS);
    job->cpu.scratch_bytes = (rows + 2) * pitch_of(job) * (int64_t)sizeof(real);
}
