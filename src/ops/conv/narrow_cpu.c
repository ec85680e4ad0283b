/* Bytes under an rl_narrow_kernel, in lanes of 16 bits. A tile goes down a row at a time, with the
 * lines under the kernel in a ring. */
#include "ops/conv/cpu.h"

#include "cpu/simd/integers.h"

enum {
    BLOCK = 64, /* Outputs at a time. */
    VECTORS = BLOCK * sizeof(int16_t) / VEC_BYTES,
    MOST_KNOWN = 5, /* Taps that stay in registers. */
    RING_BYTES = 40 << 10,
    TILE_ROWS = 256,
};

SIMD_INLINE void load_run(void *to, const rl_pixel_run *run, const void *how) {
    const char *pixels = run->pixels;
    char *line = to;
    if (pixels)
        RL_FOR_EACH_IN_RUN(run, uint8_t, line + run->place, line[place] = pixels[offset]);
    else
        memset(line + run->place, (int)((const rl_image *)how)->fill, (size_t)run->count);
}

SIMD_INLINE void store_run(void *from, const rl_pixel_run *run, const void *how) {
    const char *line = from;
    char *pixels = run->pixels;
    if (((const rl_image *)how)->type == RIDGE_U8)
        RL_FOR_EACH_IN_RUN(run, uint8_t, pixels, pixels[offset] = line[place]);
    else
        RL_FOR_EACH_IN_RUN(run, int16_t, (int16_t *)pixels,
                           memcpy(pixels + offset, line + 2 * place, 2));
}

typedef struct line_sum line_sum;

/* `width` is at least a block. The last block overlaps the one before. */
typedef void line_summer(char *out, const line_sum *sum, int64_t width);

struct line_sum {
    const char *in[RL_MOST_NARROW_TAPS];
    u16vec weights[RL_MOST_NARROW_TAPS];
    int count;
    const rl_narrow_kernel *mean; /* NULL unless the sums are divided. */
    const char *ahead;            /* To prefetch: pixels if it sums bytes, and else outputs. */
    line_summer *run;
};

/* A `known` count of 0 stands for any. */
SIMD_INLINE void sum_blocks(char *out, const line_sum *sum, int64_t width, const int known,
                            const bool has_weights, const bool from_bytes, const bool to_bytes) {
    const bool divides = !has_weights && !from_bytes && sum->mean;
    const u16vec addend = (u16vec){0} + (uint16_t)(divides ? sum->mean->addend : 0);
    const u16vec multiplier = (u16vec){0} + (uint16_t)(divides ? sum->mean->multiplier : 0);
    const int count = known ? known : sum->count, shift = divides ? sum->mean->shift : 0;
    const char *ahead = sum->ahead;
    const char *in[MOST_KNOWN];
    u16vec weights[MOST_KNOWN];
    SIMD_UNROLL
    for (int i = 0; i < known; i++) {
        in[i] = sum->in[i];
        weights[i] = sum->weights[i];
    }
    for (int64_t next = 0; next < width; next += BLOCK) {
        const int64_t x = rl_min(next, width - BLOCK);
        __builtin_prefetch(ahead + x * (from_bytes || to_bytes ? 1 : 2), 0, 2);
        if (!from_bytes && !to_bytes)
            __builtin_prefetch(ahead + 2 * x + BLOCK, 0, 2);
        u16vec totals[VECTORS];
        SIMD_UNROLL
        for (int v = 0; v < VECTORS; v++)
            totals[v] = addend;
        _Pragma("GCC unroll 5") for (int i = 0; i < count; i++) {
            SIMD_UNROLL
            for (int v = 0; v < VECTORS; v++) {
                const char *line = (known ? in : sum->in)[i];
                const u16vec pixels = from_bytes ? u16vec_widen(line + x + v * VEC_BYTES / 2)
                                                 : (u16vec)ivec_load(line + 2 * x + v * VEC_BYTES);
                totals[v] += has_weights ? pixels * (known ? weights : sum->weights)[i] : pixels;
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

/* X(known, has_weights, from_bytes, to_bytes) */
#define WITH_EACH_TYPE(X, ...)                                                                     \
    X(__VA_ARGS__, 0, 0) X(__VA_ARGS__, 0, 1) X(__VA_ARGS__, 1, 0) X(__VA_ARGS__, 1, 1)
#define WITH_EACH_KIND(X, known) WITH_EACH_TYPE(X, known, 0) WITH_EACH_TYPE(X, known, 1)
#define SUMMERS(X)                                                                                 \
    WITH_EACH_KIND(X, 0) WITH_EACH_KIND(X, 2) WITH_EACH_KIND(X, 3) WITH_EACH_KIND(X, 5)
#define DEFINE_SUMMER(a, b, c, d)                                                                  \
    static void sum_##a##b##c##d(char *out, const line_sum *sum, int64_t width) {                  \
        sum_blocks(out, sum, width, a, b, c, d);                                                   \
    }
SUMMERS(DEFINE_SUMMER)

static void start_sum(line_sum *sum, const rl_narrow_taps *taps, bool from_bytes, bool to_bytes) {
#define LIST_SUMMER(a, b, c, d) [a][b][c][d] = sum_##a##b##c##d,
    static line_summer *const summers[MOST_KNOWN + 1][2][2][2] = {SUMMERS(LIST_SUMMER)};
    const int known = taps->count <= MOST_KNOWN && summers[taps->count][0][0][0] ? taps->count : 0;
    sum->count = taps->count;
    sum->run = summers[known][!taps->are_ones][from_bytes][to_bytes];
    for (int i = 0; i < taps->count; i++)
        sum->weights[i] = (u16vec){0} + (uint16_t)taps->at[i].weight;
}

/* The ring holds a separable kernel's sums along the rows, and otherwise pixels. */
static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_conv_plan *plan = job->plan;
    const rl_narrow_kernel *kernel = &plan->narrow;
    const rl_line_tile t = rl_line_tile_of(job, tile);
    const int64_t rows = plan->kernel.rows, channels = t.output.channels;
    const int64_t pitch = rl_conv_line_bytes(job, sizeof(int16_t), BLOCK);
    const bool is_direct = t.width >= BLOCK && rl_has_dense_lines(&t.out, channels);
    const bool is_separable = kernel->down.count, to_bytes = t.out.type == RIDGE_U8;
    char *const results = tile->scratch, *const pixels = results + pitch;
    char *ring[2 * RL_MOST_NARROW_TAPS]; /* Round and round. */
    for (int i = 0, own = 0; i < RL_COUNT(ring); i++, own = own + 1 == rows ? 0 : own + 1)
        ring[i] = pixels + (own + 1) * pitch;
    line_sum across, down, *last = is_separable ? &down : &across;
    start_sum(&across, &kernel->across, true, to_bytes && !is_separable);
    start_sum(&down, &kernel->down, false, to_bytes);
    down.mean = kernel->multiplier ? kernel : NULL;
    for (int i = 0; i < across.count; i++)
        across.in[i] = pixels + kernel->across.at[i].column * channels;

    for (int64_t y = t.first_row - (rows - 1), slot = 0; y < t.end_row; y++) {
        const int64_t row = y - plan->above + rows - 1;
        across.ahead = rl_line_address(&t.image, row + 2, &t.input);
        down.ahead = rl_line_address(&t.out, y + 1, &t.output);
        rl_visit_runs(is_separable ? pixels : ring[slot], 1, &t.image, row, &t.input, load_run,
                      &t.image);
        if (is_separable)
            across.run(ring[slot], &across, rl_round_up(t.width, BLOCK));
        slot = slot + 1 == rows ? 0 : slot + 1;
        if (y < t.first_row)
            continue;
        for (int i = 0; i < down.count; i++)
            down.in[i] = ring[slot + kernel->down.at[i].row];
        for (int i = 0; i < across.count && !is_separable; i++)
            across.in[i] =
                ring[slot + kernel->across.at[i].row] + kernel->across.at[i].column * channels;
        last->run(is_direct ? rl_line_address(&t.out, y, &t.output) : results, last,
                  rl_max(t.width, BLOCK));
        if (!is_direct)
            rl_visit_inner_runs(results, &t.out, y, &t.output, store_run, &t.out);
    }
}

void rl_conv_prepare_narrow(rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    const int64_t lines = plan->kernel.rows + 2;
    const double taps = plan->narrow.down.count + plan->narrow.across.count;
    job->cpu.kernel = "16-bit lanes";
    job->cpu.run = run_tile;
    job->cpu.flops = (8 + 2 * taps) * (double)rl_element_count(&job->operands[RL_CONV_OUT].array);
    rl_conv_size_line_tiles(job, RING_BYTES / (lines * (int64_t)sizeof(int16_t)), TILE_ROWS);
    job->cpu.scratch_bytes = lines * rl_conv_line_bytes(job, sizeof(int16_t), BLOCK);
}
