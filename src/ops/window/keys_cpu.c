/* Lines of keys, and their minimum as an operation for slide.h. */
#include "ops/window/cpu.h"

#include "cpu/simd/integers.h"

#if SIMD_BITS == 64

#define FOR_THE_KEY_TYPE(code, CONVERT)                                                            \
    do {                                                                                           \
        if ((code)->width == 1)                                                                    \
            CONVERT(int8_t, false);                                                                \
        else if ((code)->width == 2)                                                               \
            CONVERT(int16_t, false);                                                               \
        else if ((code)->width == 4 && (code)->is_float)                                           \
            CONVERT(int32_t, true);                                                                \
        else if ((code)->width == 4)                                                               \
            CONVERT(int32_t, false);                                                               \
        else if ((code)->is_float)                                                                 \
            CONVERT(int64_t, true);                                                                \
        else                                                                                       \
            CONVERT(int64_t, false);                                                               \
    } while (0)

SIMD_INLINE void encode_run(void *line, const rl_pixel_run *run, const void *how) {
    const rl_key_code code = *(const rl_key_code *)how;
    const char *pixels = run->pixels;
#define ENCODE(T, is_float)                                                                        \
    do {                                                                                           \
        const T flip = (T)code.flip, nan = (T)code.nan;                                            \
        for (int64_t i = 0, count = pixels ? 0 : run->count, first = run->place; i < count; i++)   \
            ((T *)line)[first + i] = (T)code.fill;                                                 \
        if (pixels)                                                                                \
            RL_FOR_EACH_IN_RUN(run, T, T bits; memcpy(&bits, pixels + offset, sizeof bits);        \
                               ((T *)line)[place] = RL_KEY_OF(T, bits, is_float, flip, nan));      \
    } while (0)
    FOR_THE_KEY_TYPE(&code, ENCODE);
#undef ENCODE
}

SIMD_INLINE void decode_run(void *line, const rl_pixel_run *run, const void *how) {
    const rl_key_code code = *(const rl_key_code *)how;
    char *pixels = run->pixels;
#define DECODE(T, is_float)                                                                        \
    RL_FOR_EACH_IN_RUN(run, T, const T key = ((const T *)line)[place];                             \
                       const T bits = RL_BITS_OF(T, key, is_float, (T)code.flip);                  \
                       memcpy(pixels + offset, &bits, sizeof bits))
    FOR_THE_KEY_TYPE(&code, DECODE);
#undef DECODE
}

void rl_load_keys(const rl_slide *slide, char *line, const rl_image *image, int64_t row,
                  const rl_strip *strip) {
    rl_visit_runs(line, image, row, strip, encode_run, &((const rl_window_plan *)slide)->keys);
}

void rl_store_keys(const rl_slide *slide, const rl_image *out, int64_t row, const rl_strip *strip,
                   char *line) {
    rl_visit_inner_runs(line, out, row, strip, decode_run, &((const rl_window_plan *)slide)->keys);
}

SIMD_INLINE void least_of_lines(char *out, const char *const *given, int64_t bytes, const int width,
                                const int count) {
    const char *in[RL_MOST_FOLDED];
    SIMD_UNROLL
    for (int i = 0; i < count; i++)
        in[i] = given[i];
    for (int64_t at = 0; at < bytes; at += VEC_BYTES) {
        ivec least = ivec_load(in[0] + at);
        SIMD_UNROLL
        for (int i = 1; i < count; i++)
            least = ivec_min(least, ivec_load(in[i] + at), width);
        ivec_store(out + at, least);
    }
}

#define WIDTHS(X) X(1) X(2) X(4) X(8)
#define DEFINE_FOLD(width)                                                                         \
    static void fold_##width(const rl_slide *slide, char *out, const char *const *in, int count,   \
                             int64_t bytes) {                                                      \
        (void)slide;                                                                               \
        RL_WITH_FOLDED_COUNT(count, least_of_lines, out, in, bytes, width);                        \
    }
WIDTHS(DEFINE_FOLD)

#define OPERATION(width) {width, 1, true, rl_load_keys, fold_##width, rl_store_keys},
static const rl_semigroup minimum[] = {WIDTHS(OPERATION)};

const rl_window_cpu SIMD_NAME(rl_window_kernels) = {VEC_BYTES,          minimum,
                                                    &rl_counted_sum,    &rl_moments,
                                                    rl_prepare_network, rl_prepare_histograms,
                                                    rl_prepare_ordinals};

#endif
