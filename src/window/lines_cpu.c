/* The loops are plain C in a shape that the compiler vectorises for each instruction set. */
#include "window/lines.h"

#include "base/half.h"

#include <math.h>

/* `count` elements, `stride` bytes apart in the image and `spacing` apart in the line. */
typedef struct run {
    int64_t count, stride, spacing;
} run;

#define FOR_EACH_IN(run, c_type, ...)                                                              \
    if ((run).stride == sizeof(c_type) && (run).spacing == 1) {                                    \
        for (int64_t i = 0; i < (run).count; i++) {                                                \
            const int64_t offset = i * (int64_t)sizeof(c_type), place = i;                         \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } else {                                                                                       \
        for (int64_t i = 0; i < (run).count; i++) {                                                \
            const int64_t offset = i * (run).stride, place = i * (run).spacing;                    \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    }

/* A tile's lines are short, and a scalar tail would cost as much as all the rest. So dense pixels
 * go in whole groups, and the last group overlaps the one before. */
enum { GROUP = VEC_BYTES };

static void load_run(real *restrict line, const char *restrict source, ridge_type type, run each) {
#define LOAD_ONE(c_type, widen, offset, place)                                                     \
    c_type value;                                                                                  \
    memcpy(&value, source + (offset), sizeof value);                                               \
    line[place] = (real)widen(value)
#define LOAD(tag, c_type, widen)                                                                   \
    case tag:                                                                                      \
        if (each.stride != sizeof(c_type) || each.spacing != 1 || each.count < GROUP) {            \
            for (int64_t i = 0; i < each.count; i++) {                                             \
                LOAD_ONE(c_type, widen, i *each.stride, i *each.spacing);                          \
            }                                                                                      \
            break;                                                                                 \
        }                                                                                          \
        for (int64_t next = 0; next < each.count; next += GROUP) {                                 \
            const int64_t first = rl_min(next, each.count - GROUP);                                \
            for (int64_t i = 0; i < GROUP; i++) {                                                  \
                LOAD_ONE(c_type, widen, (first + i) * (int64_t)sizeof(c_type), first + i);         \
            }                                                                                      \
        }                                                                                          \
        break;
#define LOAD_INTEGER(tag, c_type, ...) LOAD(tag, c_type, )
    switch (type) {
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
#undef LOAD_ONE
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

static void store_run(char *restrict target, ridge_type type, const real *restrict line, run each,
                      bool away, bool streaming) {
#define STORE(c_type, converted)                                                                   \
    FOR_EACH_IN(each, c_type, const c_type value = (c_type)(converted);                            \
                memcpy(target + offset, &value, sizeof value))
#define STORE_ROUNDED(tag, c_type, lowest, highest)                                                \
    case tag:                                                                                      \
        if (away) {                                                                                \
            STORE(c_type, round_and_saturate(line[place], lowest, (real)(highest), true))          \
        } else {                                                                                   \
            STORE(c_type, round_and_saturate(line[place], lowest, (real)(highest), false))         \
        }                                                                                          \
        break;
    if (streaming && type == REAL_TYPE && each.stride == sizeof(real) && each.spacing == 1) {
        stream_reals(target, line, each.count);
        return;
    }
    switch (type) {
        RL_INTEGER_PIXELS(STORE_ROUNDED)
    case RIDGE_F32:
        STORE(float, line[place])
        break;
    default:
        STORE(double, line[place])
    }
#undef STORE_ROUNDED
#undef STORE
}

/* A row is one run if its pixels follow each other without a gap, or else one for each channel. */
static int64_t runs_of(const rl_image *image, int64_t columns, int64_t channels, run *each) {
    if (channels > 1 && image->columns.stride == channels * image->channel_stride) {
        *each = (run){columns * channels, image->channel_stride, 1};
        return 1;
    }
    *each = (run){columns, image->columns.stride, channels};
    return channels;
}

static void fill(real *line, int64_t count, real value) {
    for (int64_t i = 0; i < count; i++)
        line[i] = value;
}

static void load_outside(real *line, const rl_image *image, const char *row, int64_t first,
                         int64_t end, int64_t channels) {
    if (image->border <= RIDGE_BORDER_CONSTANT) {
        fill(line, (end - first) * channels, (real)image->fill);
        return;
    }
    for (int64_t column = first; column < end; column++, line += channels)
        load_run(line, row + rl_border_offset(&image->columns, image->border, column), image->type,
                 (run){channels, image->channel_stride, 1});
}

void rl_load_line(real *line, const rl_image *image, int64_t row, const rl_strip *strip) {
    const int64_t channels = strip->channels;
    const int64_t first = strip->first_column, end = first + strip->columns;
    vec_store(line + strip->columns * channels, (vec){0});
    const int64_t row_offset = rl_border_offset(&image->rows, image->border, row);
    if (row_offset == RL_FILLED) {
        fill(line, strip->columns * channels, (real)image->fill);
        return;
    }
    const char *source = image->data + row_offset;
    const int64_t inside = rl_clamp(0, first, end);
    const int64_t beyond = rl_clamp(image->columns.length, first, end);
    if (first < inside)
        load_outside(line, image, source, first, inside, channels);
    run each;
    const int64_t runs = inside < beyond ? runs_of(image, beyond - inside, channels, &each) : 0;
    for (int64_t i = 0; i < runs; i++)
        load_run(line + (inside - first) * channels + i,
                 source + inside * image->columns.stride + i * image->channel_stride, image->type,
                 each);
    if (beyond < end)
        load_outside(line + (beyond - first) * channels, image, source, beyond, end, channels);
}

void rl_store_line(const rl_image *image, int64_t row, const rl_strip *strip, const real *line,
                   ridge_rounding rounding, bool streaming) {
    char *target =
        image->data + row * image->rows.stride + strip->first_column * image->columns.stride;
    run each;
    const int64_t runs = runs_of(image, strip->columns, strip->channels, &each);
    for (int64_t i = 0; i < runs; i++)
        store_run(target + i * image->channel_stride, image->type, line + i, each,
                  rounding == RIDGE_ROUND_AWAY, streaming);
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
