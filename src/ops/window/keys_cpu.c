/* Lines of keys, and their minimum as an operation for slide.h. */
#include "ops/window/cpu.h"

#include "cpu/simd/integers.h"

#if SIMD_BITS == 64

/* X(name, the signed integer of the width, whether the elements are floats) */
#define KEY_TYPES(X)                                                                               \
    X(i8, int8_t, false)                                                                           \
    X(i16, int16_t, false)                                                                         \
    X(i32, int32_t, false) X(i64, int64_t, false) X(f32, int32_t, true) X(f64, int64_t, true)

#define DEFINE_CONVERSIONS(name, T, floats)                                                        \
    SIMD_INLINE void encode_##name(void *to, const rl_pixel_run *run, const void *how) {           \
        const rl_key_code *code = how;                                                             \
        const T flip = (T)code->flip, nan = (T)code->nan, fill = (T)code->fill;                    \
        const char *pixels = run->pixels;                                                          \
        T *line = to;                                                                              \
        if (pixels)                                                                                \
            RL_FOR_EACH_IN_RUN(run, T, line + run->place, T bits;                                  \
                               memcpy(&bits, pixels + offset, sizeof bits);                        \
                               line[place] = RL_KEY_OF(T, bits, floats, flip, nan));               \
        else                                                                                       \
            for (int64_t i = run->place, end = i + run->count; i < end; i++)                       \
                line[i] = fill;                                                                    \
    }                                                                                              \
    SIMD_INLINE void decode_##name(void *from, const rl_pixel_run *run, const void *how) {         \
        const T flip = (T)((const rl_key_code *)how)->flip, *line = from;                          \
        char *pixels = run->pixels;                                                                \
        RL_FOR_EACH_IN_RUN(run, T, (T *)pixels,                                                    \
                           const T bits = RL_BITS_OF(T, line[place], floats, flip);                \
                           memcpy(pixels + offset, &bits, sizeof bits));                           \
    }
KEY_TYPES(DEFINE_CONVERSIONS)

void rl_load_keys(const rl_slide *slide, char *line, const rl_image *image, int64_t row,
                  const rl_strip *strip) {
    const rl_key_code *code = &((const rl_window_plan *)slide)->keys;
#define LOAD(name, T, floats)                                                                      \
    if (code->width == sizeof(T) && code->is_float == (floats))                                    \
        rl_visit_runs(line, sizeof(T), image, row, strip, encode_##name, code);
    KEY_TYPES(LOAD)
}

void rl_store_keys(const rl_slide *slide, const rl_image *out, int64_t row, const rl_strip *strip,
                   char *line) {
    const rl_key_code *code = &((const rl_window_plan *)slide)->keys;
#define STORE(name, T, floats)                                                                     \
    if (code->width == sizeof(T) && code->is_float == (floats))                                    \
        rl_visit_inner_runs(line, out, row, strip, decode_##name, code);
    KEY_TYPES(STORE)
}

SIMD_INLINE void least_of_lines(const rl_lines *given, const int width, const int count) {
    const rl_lines lines = rl_copy_lines(given, count);
    for (int64_t at = 0; at < lines.bytes; at += VEC_BYTES) {
        rl_prefetch_along(&lines, at);
        ivec least = ivec_load(lines.in[0] + at);
        SIMD_UNROLL
        for (int i = 1; i < count; i++)
            least = ivec_min(least, ivec_load(lines.in[i] + at), width);
        ivec_store(lines.out + at, least);
    }
}

#define WIDTHS(X) X(1) X(2) X(4) X(8)
#define DEFINE_FOLD(width)                                                                         \
    static void fold_##width(const rl_slide *slide, const rl_lines *lines) {                       \
        (void)slide;                                                                               \
        RL_WITH_FOLDED_COUNT(lines->count, least_of_lines, lines, width);                          \
    }
WIDTHS(DEFINE_FOLD)

#define OPERATION(width) {width, 1, true, rl_load_keys, fold_##width, rl_store_keys},
static const rl_semigroup minimum[] = {WIDTHS(OPERATION)};

const rl_window_cpu SIMD_NAME(rl_window_kernels) = {VEC_BYTES,
                                                    minimum,
                                                    &rl_counted_sum,
                                                    &rl_moments,
                                                    &rl_powers,
                                                    rl_prepare_network,
                                                    rl_prepare_histograms,
                                                    rl_prepare_ordinals};

#endif
