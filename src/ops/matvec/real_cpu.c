/* A tile of a floating-point product. In f64 the matrix may have any type. */
#include "cpu/transpose.h"
#include "ops/matvec/lanes.h"
#include "ops/matvec/tiles.h"

#if SIMD_BITS == 64
#define MATRIX_TYPES RL_ALL_TYPES
#else
#define MATRIX_TYPES(X) X(f32, float, RIDGE_F32)
#endif

/* `count` elements, and then zeros. */
SIMD_INLINE vec load_reals(const char *source, int count, ridge_type type) {
    const int size = rl_size_of(type);
    if (size < 4) {
        const vec32 extended = load_extended(source, count, size, rl_is_signed_integer(type));
        VECTOR_OF(int32_t, VEC_LANES) wanted;
        memcpy(&wanted, &extended, sizeof wanted);
        return __builtin_convertvector(wanted, vec);
    }
#define CONVERT(name, T, tag)                                                                      \
    if (type == (tag)) {                                                                           \
        VECTOR_OF(T, VEC_LANES) stored;                                                            \
        load_padded(&stored, sizeof stored, source, count *size);                                  \
        return __builtin_convertvector(stored, vec);                                               \
    }
    MATRIX_TYPES(CONVERT)
#undef CONVERT
    return (vec){0};
}

/* Leaves a vector of partial sums for each line. Two chains cover the latency of the additions. */
SIMD_INLINE void multiply_lines(const rl_panel *panel, const char *x, int64_t output, vec *results,
                                ridge_type type) {
    enum { LINES = RL_DOT_LINES, STEP = 2 * VEC_LANES };
    const int64_t terms = panel->terms, size = rl_size_of(type);
    const char *lines[LINES];
    SIMD_UNROLL
    for (int i = 0; i < LINES; i++)
        lines[i] = rl_panel_line(panel, rl_min(output + i, panel->outputs - 1), i);
    vec sums[2][LINES] = {0};
    int64_t at = 0;
    for (; at + STEP <= terms; at += STEP) {
        SIMD_UNROLL
        for (int chain = 0; chain < 2; chain++) {
            const int64_t term = at + chain * VEC_LANES;
            const vec factors = vec_load(x + term * sizeof(real));
            SIMD_UNROLL
            for (int i = 0; i < LINES; i++) {
                if (chain * VEC_LANES * size % RL_CACHE_LINE == 0)
                    rl_prefetch(panel, lines[i] + term * size);
                const vec values = load_reals(lines[i] + term * size, VEC_LANES, type);
                sums[chain][i] = vec_fma(values, factors, sums[chain][i]);
            }
        }
    }
    for (; at < terms; at += VEC_LANES) {
        const int count = (int)rl_min(terms - at, VEC_LANES);
        const vec factors = load_reals(x + at * sizeof(real), count, REAL_TYPE);
        SIMD_UNROLL
        for (int i = 0; i < LINES; i++) {
            rl_prefetch(panel, lines[i] + at * size);
            sums[0][i] =
                vec_fma(load_reals(lines[i] + at * size, count, type), factors, sums[0][i]);
        }
    }
    SIMD_UNROLL
    for (int i = 0; i < LINES; i++)
        results[i] = sums[0][i] + sums[1][i];
}

/* Lines of at most one vector, evenly spaced, whose cost is all in the bookkeeping. The sums are
 * those of take_dots. Returns how many outputs it has done. */
static int64_t take_short_dots(const rl_panel *panel, const char *x) {
    const int count = (int)panel->terms;
    const vec factors = load_reals(x, count, REAL_TYPE);
    const char *line = panel->first_line;
    int64_t output = 0;
    for (; output + VEC_LANES <= panel->outputs; output += VEC_LANES) {
        vec parts[VEC_LANES];
        SIMD_UNROLL
        for (int i = 0; i < VEC_LANES; i++, line += panel->line_stride) {
            rl_prefetch(panel, line);
            parts[i] = load_reals(line, count, REAL_TYPE) * factors;
        }
        vec_store((real *)panel->sums + output, vec_totals(parts) + 0);
    }
    return output;
}

enum { BATCH = (int)VEC_LANES > (int)RL_DOT_LINES ? VEC_LANES : RL_DOT_LINES };

SIMD_INLINE void take_dots(const rl_panel *panel, const char *x, ridge_type type) {
    vec parts[BATCH];
    SIMD_UNROLL
    for (int i = 0; i < BATCH; i++)
        parts[i] = (vec){0};
    const bool is_short =
        type == REAL_TYPE && panel->terms <= VEC_LANES && !panel->rows && !panel->gathered;
    for (int64_t output = is_short ? take_short_dots(panel, x) : 0; output < panel->outputs;
         output += BATCH) {
        for (int i = 0; i < BATCH && output + i < panel->outputs; i += RL_DOT_LINES)
            multiply_lines(panel, x, output + i, parts + i, type);
        for (int i = 0; i < BATCH; i += VEC_LANES)
            vec_store((real *)panel->sums + output + i, vec_totals(parts + i));
    }
}

/* It starts from zero, so that with few outputs it need not wait for the lines before. */
SIMD_INLINE vec scaled_sum(const char *const *lines, const vec *factors, int line_count, int64_t at,
                           int count, int64_t ahead, ridge_type type) {
    vec sum = {0};
    SIMD_UNROLL
    for (int i = 0; i < line_count; i++) {
        const char *source = lines[i] + at * rl_size_of(type);
        __builtin_prefetch(rl_ahead(source, ahead));
        sum = vec_fma(load_reals(source, count, type), factors[i], sum);
    }
    return sum;
}

SIMD_INLINE void add_lines(const rl_panel *panel, const char *x, int64_t term, int line_count,
                           ridge_type type) {
    const int64_t outputs = panel->outputs;
    const char *lines[RL_SCALED_LINES];
    vec factors[RL_SCALED_LINES];
    SIMD_UNROLL
    for (int i = 0; i < line_count; i++) {
        real factor;
        memcpy(&factor, x + (term + i) * sizeof factor, sizeof factor);
        factors[i] = vec_splat(factor);
        lines[i] = rl_panel_line(panel, term + i, i);
    }
    vec *sums = panel->sums;
    int64_t at = 0, ahead = panel->prefetch_bytes;
    /* Once `ahead` reaches past the lines' end, it turns to the start of the next group's. It is
     * many vectors, so the ones before the turn are whole. */
    const int64_t size = rl_size_of(type), run = outputs * size;
    if (!panel->rows && run > ahead) {
        for (; at < (run - ahead) / size; at += VEC_LANES)
            *sums++ += scaled_sum(lines, factors, line_count, at, VEC_LANES, ahead, type);
        ahead += RL_SCALED_LINES * panel->line_stride - run;
    }
    for (; at + VEC_LANES <= outputs; at += VEC_LANES)
        *sums++ += scaled_sum(lines, factors, line_count, at, VEC_LANES, ahead, type);
    if (at < outputs)
        *sums += scaled_sum(lines, factors, line_count, at, (int)(outputs - at), ahead, type);
}

SIMD_INLINE void scale_lines(const rl_panel *panel, const char *x, ridge_type type) {
    memset(panel->sums, 0, (size_t)rl_round_up(panel->outputs, VEC_LANES) * sizeof(real));
    int64_t term = 0;
    for (; term + RL_SCALED_LINES <= panel->terms; term += RL_SCALED_LINES)
        add_lines(panel, x, term, RL_SCALED_LINES, type);
    for (; term < panel->terms; term++)
        add_lines(panel, x, term, 1, type);
}

/* x as contiguous reals, of any alignment. */
static const char *read_factors(const rl_panel *panel) {
    if (panel->x_type == REAL_TYPE && panel->x_stride == sizeof(real))
        return panel->x;
    real *factors = panel->factors;
#define READ(name, T, tag)                                                                         \
    for (int64_t i = 0; i < panel->terms && panel->x_type == (tag); i++)                           \
        factors[i] = (real)rl_real_of(rl_load_bits(panel->x + i * panel->x_stride, tag), tag);
    MATRIX_TYPES(READ)
#undef READ
    return panel->factors;
}

static void run_tile(const rl_panel *given) {
    const rl_panel panel = *given; /* No store can change a copy. */
    const char *x = read_factors(given);
#define MULTIPLY(name, T, tag)                                                                     \
    if (panel.type == (tag))                                                                       \
        panel.takes_dots ? take_dots(&panel, x, tag) : scale_lines(&panel, x, tag);
    MATRIX_TYPES(MULTIPLY)
#undef MULTIPLY
    const rl_sink *sink = &panel.sink;
    const real *sums = panel.sums;
    if (sink->type == REAL_TYPE && sink->stride == sizeof(real) && sink->alpha == 1 && !sink->old)
        memcpy(sink->data, sums, (size_t)panel.outputs * sizeof(real));
    else
        for (int64_t i = 0; i < panel.outputs; i++)
            rl_put_real(sink, i, 0, sums[i]);
}

const rl_panel_kernel SIMD_NAME(rl_real_kernels) = {run_tile};
