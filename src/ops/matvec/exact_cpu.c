/* A tile of an exact product: see numbers.h for the digits.
 *
 * Bytes are multiplied and added in 32-bit lanes. Everything else is taken as signed 32-bit words,
 * of which the even and the odd ones have their own 64-bit sums: they are neighbouring elements, or
 * the two halves of one. An unsigned word is made signed by taking 2^31 away, and 2^31 times the
 * sum of the digits is added back at the end. */
#include "ops/matvec/lanes.h"
#include "ops/matvec/tiles.h"

#if SIMD_BITS == 64

typedef struct lane_sums {
    vec64 even, odd; /* Bytes use only the first. */
} lane_sums;

/* The block of x: `count` arrays of digits, `pitch` apart and padded with zeros. */
typedef struct digits {
    const int32_t *data;
    int64_t pitch;
    int count, width;
    rl_wide bias; /* What making the words signed takes from each output. */
} digits;

SIMD_INLINE int elements_per_step(ridge_type type) {
    return VEC_BYTES / (rl_size_of(type) == 8 ? 8 : 4);
}

SIMD_INLINE bool is_low_biased(ridge_type type) {
    return type == RIDGE_U32 || rl_size_of(type) == 8;
}

static int digit_width(ridge_type type) {
    if (rl_size_of(type) == 1)
        return 31 - 8 - RL_EXACT_TERMS_LOG2;
    return rl_size_of(type) == 2 ? 31 : 63 - 31 - is_low_biased(type) - RL_EXACT_TERMS_LOG2;
}

/* Returns all the magnitudes' bits together. */
SIMD_INLINE uint64_t cut_digit(const char *x, int64_t stride, ridge_type type, int64_t terms,
                               int shift, int width, int32_t *restrict target) {
    uint64_t bits = 0;
    for (int64_t i = 0; i < terms; i++) {
        const rl_integer value = rl_integer_of(rl_load_bits(x + i * stride, type), type);
        target[i] = rl_digit(value, shift & 63, width);
        bits |= value.magnitude;
    }
    return bits;
}

static digits cut_digits(const rl_panel *panel) {
    const int64_t terms = panel->terms;
    digits x = {panel->factors, rl_round_up(terms, VEC_BYTES / 4), 0, digit_width(panel->type)};
    for (uint64_t bits = 1; x.count * x.width < 64 && bits >> x.count * x.width; x.count++) {
        int32_t *target = (int32_t *)panel->factors + x.count * x.pitch;
        const int shift = x.count * x.width;
        memset(target + x.pitch - VEC_BYTES / 4, 0, VEC_BYTES);
#define CUT(name, T, tag)                                                                          \
    if (panel->x_type == (tag) && panel->x_stride == sizeof(T))                                    \
        bits = cut_digit(panel->x, sizeof(T), tag, terms, shift, x.width, target);
        RL_INTEGER_TYPES(CUT)
#undef CUT
        if (panel->x_stride != rl_size_of(panel->x_type))
            bits =
                cut_digit(panel->x, panel->x_stride, panel->x_type, terms, shift, x.width, target);
        int64_t total = 0;
        for (int64_t i = 0; i < x.pitch && is_low_biased(panel->type); i++)
            total += target[i];
        x.bias = rl_wide_add(x.bias, rl_wide_of(total, shift + 31));
        if (panel->type == RIDGE_U64)
            x.bias = rl_wide_add(x.bias, rl_wide_of(total, shift + 63));
    }
    return x;
}

/* `even` and `odd` hold the digits in the low halves of their lanes; for bytes, `even` has one in
 * every 32 bits. */
SIMD_INLINE void add_products(lane_sums *sums, const char *source, int count, vec64 even, vec64 odd,
                              ridge_type type) {
    const int size = rl_size_of(type);
    const vec32 loaded = size == 8 ? load_extended(source, 2 * count, 4, true)
                                   : load_extended(source, count, size, rl_is_signed_integer(type));
    if (size == 1) {
        sums->even = (vec64)((vec32)sums->even + multiply_short(loaded, (vec32)even));
        return;
    }
    const uint64_t top = 1U << 31;
    const vec64 words = (vec64)loaded ^ (!is_low_biased(type) ? 0
                                         : type == RIDGE_I64  ? top
                                                              : top << 32 | top);
    sums->even += multiply_halves(words, even);
    sums->odd += multiply_halves(words >> 32, odd);
}

SIMD_INLINE void add_dot_step(const rl_panel *panel, lane_sums *sums, const char *const *lines,
                              const int32_t *x, int64_t at, int count, ridge_type type) {
    vec64 even, odd;
    if (rl_size_of(type) == 8) {
        VECTOR_OF(uint32_t, VEC_BYTES / 8) narrow;
        memcpy(&narrow, x + at, sizeof narrow);
        even = odd = __builtin_convertvector(narrow, vec64);
    } else {
        memcpy(&even, x + at, sizeof even);
        odd = even >> 32;
    }
    SIMD_UNROLL
    for (int i = 0; i < RL_DOT_LINES; i++) {
        rl_prefetch(panel, lines[i] + at * rl_size_of(type));
        add_products(&sums[i], lines[i] + at * rl_size_of(type), count, even, odd, type);
    }
}

/* Both forms leave a sum for each output, or for 64-bit elements the low and the high word's. They
 * do so in parts: one for each digit, of each run of RL_EXACT_TERMS terms. */
SIMD_INLINE int64_t *sums_of_part(const rl_panel *panel, int part) {
    return (int64_t *)panel->sums + 2 * part * rl_round_up(panel->outputs, RL_TILE_PADDING);
}

SIMD_INLINE void sum_dot_run(const rl_panel *panel, const char *const *lines,
                             const int32_t *factors, int64_t at, int64_t *results,
                             ridge_type type) {
    const int step = elements_per_step(type), size = rl_size_of(type);
    const int64_t end = rl_min(at + RL_EXACT_TERMS, panel->terms);
    lane_sums sums[RL_DOT_LINES] = {0};
    for (; at + step <= end; at += step)
        add_dot_step(panel, sums, lines, factors, at, step, type);
    if (at < end)
        add_dot_step(panel, sums, lines, factors, at, (int)(end - at), type);
    SIMD_UNROLL
    for (int i = 0; i < RL_DOT_LINES; i++)
        if (size == 8) {
            results[2 * i] = (int64_t)sum_of_64(sums[i].even);
            results[2 * i + 1] = (int64_t)sum_of_64(sums[i].odd);
        } else {
            results[i] = size == 1 ? sum_of_32((vec32)sums[i].even)
                                   : (int64_t)sum_of_64(sums[i].even + sums[i].odd);
        }
}

/* Lines are read from end to end, however many runs that takes. */
SIMD_INLINE void take_dots(const rl_panel *panel, const digits *x, ridge_type type) {
    const int words = rl_size_of(type) == 8 ? 2 : 1;
    for (int64_t output = 0; output < panel->outputs; output += RL_DOT_LINES) {
        const char *lines[RL_DOT_LINES];
        SIMD_UNROLL
        for (int i = 0; i < RL_DOT_LINES; i++)
            lines[i] = rl_panel_line(panel, rl_min(output + i, panel->outputs - 1), i);
        int part = 0;
        for (int64_t at = 0; at < panel->terms; at += RL_EXACT_TERMS)
            for (int digit = 0; digit < x->count; digit++)
                sum_dot_run(panel, lines, x->data + digit * x->pitch, at,
                            sums_of_part(panel, part++) + words * output, type);
    }
}

SIMD_INLINE void add_scaled_step(const rl_panel *panel, lane_sums *target, const char *const *lines,
                                 const vec64 *factors, int line_count, int64_t at, int count,
                                 ridge_type type) {
    lane_sums sums = *target;
    SIMD_UNROLL
    for (int i = 0; i < line_count; i++) {
        const char *source = lines[i] + at * rl_size_of(type);
        rl_prefetch(panel, source);
        add_products(&sums, source, count, factors[i], factors[i], type);
    }
    target->even = sums.even;
    if (rl_size_of(type) > 1)
        target->odd = sums.odd;
}

SIMD_INLINE void add_lines(const rl_panel *panel, const digits *x, int64_t term, int line_count,
                           ridge_type type) {
    const int step = elements_per_step(type);
    const char *lines[RL_SCALED_LINES];
    SIMD_UNROLL
    for (int i = 0; i < line_count; i++)
        lines[i] = rl_panel_line(panel, term + i, i);
    for (int digit = 0; digit < x->count; digit++) {
        vec64 factors[RL_SCALED_LINES];
        SIMD_UNROLL
        for (int i = 0; i < line_count; i++)
            factors[i] = (vec64)((vec32){0} + x->data[digit * x->pitch + term + i]);
        lane_sums *sums = (lane_sums *)sums_of_part(panel, digit);
        int64_t at = 0;
        for (; at + step <= panel->outputs; at += step)
            add_scaled_step(panel, sums++, lines, factors, line_count, at, step, type);
        if (at < panel->outputs)
            add_scaled_step(panel, sums, lines, factors, line_count, at, (int)(panel->outputs - at),
                            type);
    }
}

/* Rewrites lanes as 64-bit sums in the order of the words that they came from. */
static void put_in_order(lane_sums *sums, int64_t steps, bool of_bytes) {
    for (int64_t step = 0; step < steps; step++) {
        const lane_sums lanes = sums[step];
        int64_t ordered[VEC_BYTES / 4];
        for (int i = 0; i < VEC_BYTES / 4; i++)
            ordered[i] = of_bytes ? ((vec32)lanes.even)[i]
                                  : (int64_t)(i % 2 ? lanes.odd[i / 2] : lanes.even[i / 2]);
        memcpy(&sums[step], ordered, sizeof ordered);
    }
}

SIMD_INLINE void scale_lines(const rl_panel *panel, const digits *x, ridge_type type) {
    const int64_t steps = rl_ceil_div(panel->outputs, elements_per_step(type));
    for (int digit = 0; digit < x->count; digit++)
        memset(sums_of_part(panel, digit), 0, (size_t)steps * sizeof(lane_sums));
    int64_t term = 0;
    for (; term + RL_SCALED_LINES <= panel->terms; term += RL_SCALED_LINES)
        add_lines(panel, x, term, RL_SCALED_LINES, type);
    for (; term < panel->terms; term++)
        add_lines(panel, x, term, 1, type);
    for (int digit = 0; digit < x->count; digit++)
        put_in_order((lane_sums *)sums_of_part(panel, digit), steps, rl_size_of(type) == 1);
}

SIMD_INLINE rl_wide part_sum(const rl_panel *panel, int part, int shift, int64_t output,
                             bool has_two_words) {
    const int64_t *sums = sums_of_part(panel, part);
    if (!has_two_words)
        return rl_wide_of(sums[output], shift);
    return rl_wide_add(rl_wide_of(sums[2 * output], shift),
                       rl_wide_of(sums[2 * output + 1], shift + 32));
}

SIMD_INLINE void put_results(const rl_panel *panel, const digits *x, bool has_two_words) {
    const int parts = x->count * (int)rl_ceil_div(panel->terms, RL_EXACT_TERMS);
    const rl_sink *sink = &panel->sink;
    /* The usual small x leaves results that are complete, and cannot overflow. */
    if (parts == 1 && !is_low_biased(panel->type) && !sink->is_partial && sink->type == RIDGE_I64 &&
        sink->stride == sizeof(int64_t)) {
        memcpy(sink->data, panel->sums, (size_t)panel->outputs * sizeof(int64_t));
        return;
    }
    for (int64_t output = 0; output < panel->outputs; output++) {
        rl_wide sum = rl_wide_add(x->bias, part_sum(panel, 0, 0, output, has_two_words));
        for (int part = 1; part < parts; part++)
            sum = rl_wide_add(
                sum, part_sum(panel, part, part % x->count * x->width, output, has_two_words));
        rl_put_exact(sink, output, 0, sum);
    }
}

static void run_tile(const rl_panel *given) {
    const rl_panel panel = *given; /* No store can change a copy. */
    const digits x = cut_digits(given);
#define MULTIPLY(name, T, tag)                                                                     \
    if (panel.type == (tag))                                                                       \
        panel.takes_dots ? take_dots(&panel, &x, tag) : scale_lines(&panel, &x, tag);
    RL_INTEGER_TYPES(MULTIPLY)
#undef MULTIPLY
    if (rl_size_of(panel.type) == 8)
        put_results(&panel, &x, true);
    else
        put_results(&panel, &x, false);
}

const rl_panel_kernel SIMD_NAME(rl_exact_kernels) = {run_tile};
#else
const rl_panel_kernel SIMD_NAME(rl_exact_kernels) = {NULL};
#endif
