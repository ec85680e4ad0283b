/* Addition, as an operation for slide.h. */
#include "window/sums.h"

SIMD_INLINE void add_lines(const rl_lines *given, int64_t offset, const int count) {
    const rl_lines lines = rl_copy_lines(given, count);
    for (int64_t at = offset; at < offset + lines.bytes; at += VEC_BYTES) {
        rl_prefetch_along(&lines, at - offset);
        vec sum = vec_load(lines.in[0] + at);
        SIMD_UNROLL
        for (int i = 1; i < count; i++)
            sum += vec_load(lines.in[i] + at);
        vec_store(lines.out + at, sum);
    }
}

void rl_add_lines(const rl_slide *slide, const rl_lines *lines) {
    for (int part = 0; part < slide->operation->parts; part++)
        RL_WITH_FOLDED_COUNT(lines->count, add_lines, lines, part * slide->pitch);
}

void rl_advance_lines(const rl_slide *slide, const rl_lines *given) {
    const rl_lines lines = rl_copy_lines(given, 2);
    for (int part = 0; part < slide->operation->parts; part++)
        for (int64_t first = part * slide->pitch, at = first; at < first + lines.bytes;
             at += VEC_BYTES) {
            rl_prefetch_along(&lines, at - first);
            const vec sum = vec_load(lines.out + at) + vec_load(lines.in[0] + at);
            vec_store((char *)lines.in[0] + at, sum);
            vec_store(lines.out + at, sum - vec_load(lines.in[1] + at));
        }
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

const rl_semigroup SIMD_NAME(rl_sums) = {sizeof(real), 1,     false,           load,
                                         rl_add_lines, store, rl_advance_lines};
