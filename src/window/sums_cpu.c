/* Addition, as an operation for slide.h. */
#include "window/sums.h"

SIMD_INLINE void add_lines(char *out, const char *const *given, int64_t bytes, int64_t offset,
                           const int count) {
    const char *in[RL_MOST_FOLDED];
    SIMD_UNROLL
    for (int i = 0; i < count; i++)
        in[i] = given[i];
    for (int64_t at = offset; at < offset + bytes; at += VEC_BYTES) {
        vec sum = vec_load(in[0] + at);
        SIMD_UNROLL
        for (int i = 1; i < count; i++)
            sum += vec_load(in[i] + at);
        vec_store(out + at, sum);
    }
}

void rl_add_lines(const rl_slide *slide, char *out, const char *const *in, int count,
                  int64_t bytes) {
    for (int part = 0; part < slide->operation->parts; part++)
        RL_WITH_FOLDED_COUNT(count, add_lines, out, in, bytes, part * slide->pitch);
}

static void scale_line(real *line, int64_t count, real scale) {
    for (int64_t x = 0; x < count && scale != 1; x += VEC_LANES)
        vec_store(line + x, vec_load(line + x) * scale);
}

static void load(const rl_slide *slide, char *line, const rl_image *image, int64_t row,
                 const rl_strip *strip) {
    rl_load_line((real *)line, image, row, strip);
    scale_line((real *)line, strip->columns * strip->channels, (real)slide->pixel_scale);
}

static void store(const rl_slide *slide, const rl_image *out, int64_t row, const rl_strip *strip,
                  char *totals) {
    const int64_t count = strip->columns * strip->channels;
    const real divisor = (real)slide->divisor;
    real *line = (real *)totals;
    scale_line(line, count, (real)slide->scale);
    for (int64_t x = 0; x < count && divisor != 1; x += VEC_LANES)
        vec_store(line + x, vec_load(line + x) / divisor);
    rl_store_line(out, row, strip, line, slide->rounding, false);
}

const rl_semigroup SIMD_NAME(rl_sums) = {sizeof(real), 1, false, load, rl_add_lines, store};
