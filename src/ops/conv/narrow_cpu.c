/* Bytes under an rl_narrow_kernel, in lanes of 16 bits. A tile goes down a row at a time, with the
 * lines under the kernel in a ring. */
#include "ops/conv/cpu.h"

#include "cpu/simd/integers.h"

enum {
    BLOCK = 64, /* Outputs at a time. */
    VECTORS = BLOCK * sizeof(int16_t) / VEC_BYTES,
    RING_BYTES = 32 << 10,
    TILE_ROWS = 256,
};

SIMD_INLINE void widen_run(void *to, const rl_pixel_run *run, const void *how) {
    const uint8_t *pixels = (const uint8_t *)run->pixels;
    int16_t *line = to;
    if (pixels) {
        RL_FOR_EACH_IN_RUN(run, uint8_t, line[place] = pixels[offset]);
        return;
    }
    const int16_t fill = (int16_t)((const rl_image *)how)->fill;
    for (int64_t i = 0, first = run->place, count = run->count; i < count; i++)
        line[first + i] = fill;
}

SIMD_INLINE void copy_run(void *from, const rl_pixel_run *run, const void *how) {
    const char *line = from;
    char *pixels = run->pixels;
    if (((const rl_image *)how)->type == RIDGE_U8)
        RL_FOR_EACH_IN_RUN(run, uint8_t, pixels[offset] = line[place]);
    else
        RL_FOR_EACH_IN_RUN(run, int16_t, memcpy(pixels + offset, line + 2 * place, 2));
}

typedef struct line_sum {
    const int16_t *in[RL_MOST_NARROW_TAPS];
    int count;
    const rl_narrow_kernel *kernel; /* NULL for a box's columns, which are only added. */
    const char *ahead;              /* As many bytes as there are outputs, to prefetch. */
} line_sum;

/* `width` is at least a block. The last block overlaps the one before. */
SIMD_INLINE void sum_blocks(char *out, const line_sum *sum, int64_t width, const bool has_weights,
                            const bool to_bytes) {
    const rl_narrow_kernel *kernel = sum->kernel;
    const bool divides = !has_weights && kernel && kernel->multiplier;
    const u16vec addend = (u16vec){0} + (uint16_t)(divides ? kernel->addend : 0);
    const u16vec multiplier = (u16vec){0} + (uint16_t)(divides ? kernel->multiplier : 0);
    const int count = sum->count, shift = divides ? kernel->shift : 0;
    u16vec weights[RL_MOST_NARROW_TAPS];
    for (int i = 0; i < count && has_weights; i++)
        weights[i] = (u16vec){0} + (uint16_t)kernel->taps[i].weight;
    for (int64_t next = 0; next < width; next += BLOCK) {
        const int64_t x = rl_min(next, width - BLOCK);
        __builtin_prefetch(sum->ahead + x, 0, 2);
        u16vec totals[VECTORS];
        SIMD_UNROLL
        for (int v = 0; v < VECTORS; v++)
            totals[v] = addend;
        _Pragma("GCC unroll 3") for (int i = 0; i < count; i++) {
            SIMD_UNROLL
            for (int v = 0; v < VECTORS; v++) {
                const u16vec pixels = (u16vec)ivec_load(sum->in[i] + x + v * VEC_BYTES / 2);
                totals[v] += has_weights ? pixels * weights[i] : pixels;
            }
        }
        SIMD_UNROLL
        for (int v = 0; v < VECTORS; v++) {
            if (divides)
                totals[v] = u16vec_multiply_high(totals[v], multiplier) >> shift;
            if (!to_bytes)
                ivec_store(out + 2 * x + v * VEC_BYTES, (ivec)totals[v]);
            else if (v % 2)
                ivec_store(out + x + v / 2 * VEC_BYTES,
                           i16vec_narrow_to_u8((i16vec)totals[v - 1], (i16vec)totals[v]));
        }
    }
}

static void sum_line(char *out, const line_sum *sum, int64_t width, bool to_bytes) {
    const bool has_weights = sum->kernel && sum->kernel->count;
    width = rl_max(width, BLOCK);
    if (has_weights)
        to_bytes ? sum_blocks(out, sum, width, true, true)
                 : sum_blocks(out, sum, width, true, false);
    else
        to_bytes ? sum_blocks(out, sum, width, false, true)
                 : sum_blocks(out, sum, width, false, false);
}

static int64_t pitch_of(const rl_job *job) {
    return rl_conv_line_bytes(job, sizeof(int16_t), BLOCK) / (int64_t)sizeof(int16_t);
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_conv_plan *plan = job->plan;
    const rl_narrow_kernel *kernel = &plan->narrow;
    const rl_line_tile t = rl_line_tile_of(job, tile);
    const int64_t rows = plan->kernel.rows, pitch = pitch_of(job), channels = t.output.channels;
    const bool is_direct = t.width >= BLOCK && rl_has_dense_lines(&t.out, channels);
    int16_t *const results = tile->scratch, *const columns = results + pitch;
    int16_t *ring[RL_MOST_NARROW_TAPS]; /* Oldest first. */
    for (int i = 0; i < rows; i++)
        ring[i] = columns + (i + 1) * pitch;
    line_sum down, across;
    down.count = (int)rows;
    down.kernel = NULL;
    across.count = kernel->count ? kernel->count : (int)plan->kernel.columns;
    across.kernel = kernel;
    for (int i = 0; i < across.count; i++)
        across.in[i] = columns + i * channels;

    for (int64_t y = t.first_row - (rows - 1); y < t.end_row; y++) {
        int16_t *newest = ring[0];
        for (int i = 0; i < rows; i++)
            down.in[i] = ring[i] = i + 1 < rows ? ring[i + 1] : newest;
        const int64_t row = y - plan->above + rows - 1;
        rl_visit_runs(newest, &t.image, row, &t.input, widen_run, &t.image);
        if (y < t.first_row)
            continue;
        down.ahead = across.ahead = rl_line_address(&t.image, row + 2, &t.input);
        if (!kernel->count)
            sum_line((char *)columns, &down, t.input.columns * channels, false);
        for (int i = 0; i < kernel->count; i++)
            across.in[i] = ring[kernel->taps[i].row] + kernel->taps[i].column * channels;
        sum_line(is_direct ? rl_line_address(&t.out, y, &t.output) : (char *)results, &across,
                 t.width, t.out.type == RIDGE_U8);
        if (!is_direct)
            rl_visit_inner_runs(results, &t.out, y, &t.output, copy_run, &t.out);
    }
}

void rl_conv_prepare_narrow(rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    const int64_t lines = plan->kernel.rows + 2;
    const double taps = plan->narrow.count ? plan->narrow.count : (double)plan->kernel.count;
    job->cpu.kernel = "16-bit lanes";
    job->cpu.run = run_tile;
    job->cpu.flops = (8 + 2 * taps) * (double)rl_element_count(&job->operands[RL_CONV_OUT].array);
    rl_conv_size_line_tiles(job, RING_BYTES / (lines * (int64_t)sizeof(int16_t)), TILE_ROWS);
    job->cpu.scratch_bytes = lines * pitch_of(job) * (int64_t)sizeof(int16_t);
}
