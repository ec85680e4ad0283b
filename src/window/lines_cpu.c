/* The loops are plain C in a shape that the compiler vectorises for each instruction set. */
#include "window/lines.h"

#include "base/half.h"
#include "cpu/simd/integers.h"

#include <math.h>

SIMD_INLINE void load_run(void *to, const rl_pixel_run *run, const void *how) {
    const rl_image *image = how;
    const char *source = run->pixels;
    real *line = to;
    if (!source) {
        const real fill = (real)image->fill;
        for (int64_t i = 0; i < run->count; i++)
            line[run->place + i] = fill;
        return;
    }
#define LOAD(tag, c_type, widen)                                                                   \
    case tag:                                                                                      \
        RL_FOR_EACH_IN_RUN(run, c_type, line + run->place, c_type value;                           \
                           memcpy(&value, source + offset, sizeof value);                          \
                           line[place] = (real)widen(value));                                      \
        break;
#define LOAD_INTEGER(tag, c_type, ...) LOAD(tag, c_type, )
    switch (image->type) {
        RL_INTEGER_PIXELS(LOAD_INTEGER)
        LOAD(RIDGE_F16, uint16_t, rl_from_f16)
        LOAD(RIDGE_BF16, uint16_t, rl_from_bf16)
        LOAD(RIDGE_F32, float, )
        LOAD(RIDGE_F64, double, )
    default:
        break;
    }
#undef LOAD_INTEGER
#undef LOAD
}

SIMD_INLINE int32_t round_and_saturate(real value, real lowest, real highest, bool away) {
    /* Adding this leaves no bits for a fraction, so the sum rounds to the even neighbour. */
    const real shifter = SIMD_PICK(0x1.8p23F, 0x1.8p52);
    value = value == value ? value : 0;
    value = value > lowest ? value : lowest;
    value = value < highest ? value : highest;
    const real even = (value + shifter) - shifter;
    const real half = SIMD_PICK(copysignf, copysign)((real)0.5, value);
    return (int32_t)(away && value - even == half ? value + half : even);
}

/* Whole cache lines bypass the cache; a part of one would have to be merged in memory. */
static void stream_reals(char *restrict target, const real *restrict line, int64_t count) {
    const char *source = (const char *)line;
    const int64_t bytes = count * (int64_t)sizeof(real);
    const int64_t head = rl_min((int64_t)(-(uintptr_t)target % RL_CACHE_LINE), bytes);
    const int64_t tail = bytes - (bytes - head) % RL_CACHE_LINE;
    memcpy(target, source, (size_t)head);
    for (int64_t at = head; at < tail; at += VEC_BYTES)
        vec_stream(target + at, vec_load(source + at));
    memcpy(target + tail, source + tail, (size_t)(bytes - tail));
}

typedef struct storing {
    ridge_type type;
    bool away, streaming;
} storing;

SIMD_INLINE void store_run(void *from, const rl_pixel_run *run, const void *how) {
    const storing *s = how;
    const real *line = from;
    char *target = run->pixels;
    const bool is_dense = run->stride == rl_size_of(s->type) && run->spacing == 1;
    if (is_dense && s->streaming && s->type == REAL_TYPE) {
        stream_reals(target, line + run->place, run->count);
        return;
    }
#if SIMD_BITS == 32 && VEC_NARROWS_FLOATS
    if (is_dense && s->type == RIDGE_U8 && !s->away && run->count >= VEC_BYTES) {
        for (int64_t next = 0, last = run->count - VEC_BYTES; next < last + VEC_BYTES;
             next += VEC_BYTES)
            ivec_store(target + rl_min(next, last),
                       floats_to_u8(line + run->place + rl_min(next, last)));
        return;
    }
#endif
#define STORE(c_type, converted)                                                                   \
    RL_FOR_EACH_IN_RUN(run, c_type, (c_type *)target, const c_type value = (c_type)(converted);    \
                       memcpy(target + offset, &value, sizeof value))
#define STORE_ROUNDED(tag, c_type, lowest, highest)                                                \
    case tag:                                                                                      \
        if (s->away)                                                                               \
            STORE(c_type, round_and_saturate(line[place], lowest, (real)(highest), true));         \
        else                                                                                       \
            STORE(c_type, round_and_saturate(line[place], lowest, (real)(highest), false));        \
        break;
    switch (s->type) {
        RL_INTEGER_PIXELS(STORE_ROUNDED)
    case RIDGE_F32:
        STORE(float, line[place]);
        break;
    default:
        STORE(double, line[place]);
    }
#undef STORE_ROUNDED
#undef STORE
}

void rl_load_line(real *line, const rl_image *image, int64_t row, const rl_strip *strip) {
    vec_store(line + strip->columns * strip->channels, (vec){0});
    rl_visit_runs(line, sizeof(real), image, row, strip, load_run, image);
}

void rl_store_line(const rl_image *image, int64_t row, const rl_strip *strip, const real *line,
                   ridge_rounding rounding, bool streaming) {
    const storing how = {image->type, rounding == RIDGE_ROUND_AWAY, streaming};
    rl_visit_inner_runs((real *)line, image, row, strip, store_run, &how);
}

rl_lookahead rl_look_ahead(const rl_image *image, int64_t first_row, int64_t rows,
                           const rl_strip *strip, int64_t steps) {
    const int64_t top = rl_max(first_row, 0), left = rl_max(strip->first_column, 0);
    const int64_t bottom = rl_min(first_row + rows, image->rows.length);
    const int64_t right = rl_min(strip->first_column + strip->columns, image->columns.length);
    const int64_t stride = image->columns.stride;
    if (top >= bottom || left >= right || stride <= 0 || stride > RL_CACHE_LINE)
        return (rl_lookahead){0};
    rl_lookahead ahead = {.row = image->data + top * image->rows.stride + left * stride,
                          .row_stride = image->rows.stride,
                          .row_bytes = (right - left) * stride + RL_CACHE_LINE - 1,
                          .rows_left = bottom - top};
    const int64_t steps_per_row = rl_max(steps / ahead.rows_left, 1);
    ahead.rows_per_step = rl_ceil_div(ahead.rows_left, steps);
    ahead.bytes_per_step = rl_round_up(rl_ceil_div(ahead.row_bytes, steps_per_row), RL_CACHE_LINE);
    return ahead;
}
