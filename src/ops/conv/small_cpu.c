/* A kernel so small that moving the pixels is most of the work. A tile goes down a row at a time,
 * with the lines under the kernel in a ring that stays in the first-level cache. A separable kernel
 * is summed down the ring, and then along that line. */
#include "ops/conv/cpu.h"

enum {
    VECTORS = 4,
    BLOCK = VECTORS * VEC_LANES,
    MOST_TAPS = 64,    /* Of a kernel that is one row. */
    MOST_WEIGHTS = 15, /* Of any other that is not separable. */
    MOST_SIDE = 11,    /* Of one that is. */
    RING_BYTES = 36 << 10,
    TILE_ROWS = 256,
};

typedef struct line_sum {
    const real *in[MOST_TAPS];
    const real *weights;
    int count;
    const char *ahead; /* To prefetch, with so many bytes for each output. */
    int64_t ahead_bytes;
} line_sum;

/* The last block overlaps the one before. */
static void sum_line(char *out, const line_sum *sum, int64_t width) {
    const real *weights = sum->weights;
    const int count = sum->count;
    const int64_t ahead_bytes = sum->ahead_bytes, last = rl_max(width - BLOCK, 0);
    const char *ahead = sum->ahead;
    for (int64_t next = 0; next < last + BLOCK; next += BLOCK) {
        const int64_t x = rl_min(next, last);
        for (int64_t at = x * ahead_bytes; at < (x + BLOCK) * ahead_bytes; at += RL_CACHE_LINE)
            __builtin_prefetch(ahead + at, 0, 2);
        vec totals[VECTORS] = {0};
        for (int i = 0; i < count; i++) {
            const vec weight = vec_splat(weights[i]);
            SIMD_UNROLL
            for (int v = 0; v < VECTORS; v++)
                totals[v] = vec_fma(weight, vec_load(sum->in[i] + x + v * VEC_LANES), totals[v]);
        }
        SIMD_UNROLL
        for (int v = 0; v < VECTORS; v++)
            vec_store(out + (x + v * VEC_LANES) * (int64_t)sizeof(real), totals[v]);
    }
}

static int64_t pitch_of(const rl_job *job) {
    return rl_conv_line_bytes(job, sizeof(real), BLOCK) / (int64_t)sizeof(real);
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_conv_plan *plan = job->plan;
    const rl_line_tile t = rl_line_tile_of(job, tile);
    const int64_t rows = plan->kernel.rows, columns = plan->kernel.columns;
    const int64_t pitch = pitch_of(job), channels = t.output.channels;
    const real *factors = plan->line_factors;
    const bool is_direct = t.width >= BLOCK && t.out.type == REAL_TYPE && !plan->streams_output &&
                           rl_has_dense_lines(&t.out, channels);
    real *const results = tile->scratch, *const summed = results + pitch;
    real *ring[MOST_WEIGHTS]; /* Oldest first. */
    for (int i = 0; i < rows; i++)
        ring[i] = summed + (i + 1) * pitch;
    /* Blocks overhang, and must not meet slow subnormals there. */
    for (int i = 0; i <= rows && t.width < BLOCK; i++)
        memset(summed + i * pitch, 0, (size_t)pitch * sizeof(real));
    line_sum down, across;
    down.weights = factors;
    down.count = (int)rows;
    down.ahead_bytes = plan->streams_output ? 0 : rl_size_of(t.out.type);
    across.weights = factors ? factors + rows : plan->kernel.values;
    across.count = (int)(factors ? columns : rows * columns);
    across.ahead_bytes = rl_size_of(t.image.type);
    for (int j = 0; j < columns; j++)
        across.in[j] = summed + j * channels;

    for (int64_t y = t.first_row - (rows - 1); y < t.end_row; y++) {
        real *newest = ring[0];
        for (int i = 0; i < rows; i++)
            down.in[i] = ring[i] = i + 1 < rows ? ring[i + 1] : newest;
        const int64_t row = y - plan->above + rows - 1;
        rl_load_line(newest, &t.image, row, &t.input);
        if (y < t.first_row)
            continue;
        across.ahead = rl_line_address(&t.image, row + 1, &t.input);
        down.ahead = rl_line_address(&t.out, y + 1, &t.output);
        if (factors)
            sum_line((char *)summed, &down, t.input.columns * channels);
        for (int i = 0; i < rows && !factors; i++)
            for (int j = 0; j < columns; j++)
                across.in[i * columns + j] = ring[i] + j * channels;
        sum_line(is_direct ? rl_line_address(&t.out, y, &t.output) : (char *)results, &across,
                 t.width);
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
