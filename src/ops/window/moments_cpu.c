/* Sums that leave out NaN, and variances, as operations for slide.h. */
#include "ops/window/cpu.h"
#include "ops/window/moments.h"

#include "cpu/simd/integers.h"

#include <math.h>

#if SIMD_BITS == 64

static const rl_window_plan *plan_of(const rl_slide *slide) {
    return (const rl_window_plan *)slide;
}

/* A mask of the lanes that are not NaN. */
SIMD_INLINE ivec numbers_among(vec values) {
    return (ivec)(values <= INFINITY);
}

/* A line's parts are a sum and a count. */
static void load_counted(const rl_slide *slide, char *line, const rl_image *image, int64_t row,
                         const rl_strip *strip) {
    rl_load_line((real *)line, image, row, strip);
    const int64_t pitch = slide->pitch;
    for (const char *end = line + strip->columns * strip->channels * sizeof(real); line < end;
         line += VEC_BYTES) {
        const vec value = vec_load(line);
        const ivec is_number = numbers_among(value);
        ivec_store(line, (ivec)value & is_number);
        ivec_store(line + pitch, (ivec)vec_splat(1) & is_number);
    }
}

static void store_counted(const rl_slide *slide, const rl_image *out, int64_t row,
                          const rl_strip *strip, char *line) {
    const int64_t bytes = strip->columns * strip->channels * (int64_t)sizeof(real);
    for (int64_t at = 0; at < bytes && plan_of(slide)->aggregate == RIDGE_WINDOW_MEAN;
         at += VEC_BYTES)
        vec_store(line + at, vec_load(line + at) / vec_load(line + slide->pitch + at));
    rl_store_line(out, row, strip, (real *)line, slide->rounding, false);
}

const rl_semigroup rl_counted_sum = {sizeof(real), 2, false, load_counted, rl_add_lines,
                                     store_counted};

static void load_moments(const rl_slide *slide, char *line, const rl_image *image, int64_t row,
                         const rl_strip *strip) {
    rl_load_line((real *)line, image, row, strip);
    const int64_t pitch = slide->pitch;
    const ivec keeps_nan = (ivec){0} - !plan_of(slide)->omits_nan;
    for (const char *end = line + strip->columns * strip->channels * sizeof(real); line < end;
         line += VEC_BYTES) {
        const ivec is_kept = numbers_among(vec_load(line)) | keeps_nan;
        const vec value = (vec)(ivec_load(line) & is_kept);
        vec_store(line + RL_PIVOT * pitch, value);
        ivec_store(line + RL_VALUES * pitch, (ivec)vec_splat(1) & is_kept);
        vec_store(line + RL_DISTANCES * pitch, value * 0); /* NaN unless it is finite. */
        vec_store(line + RL_SQUARES * pitch, (vec){0});
    }
}

SIMD_INLINE void merge_lines(const rl_lines *given, int64_t pitch, const int count) {
    const rl_lines lines = rl_copy_lines(given, count);
    for (int64_t at = 0; at < lines.bytes; at += VEC_BYTES) {
        rl_prefetch_along(&lines, at);
        vec total[RL_MOMENTS], part[RL_MOMENTS];
        SIMD_UNROLL
        for (int i = 0; i < count; i++) {
            SIMD_UNROLL
            for (int k = 0; k < RL_MOMENTS; k++)
                (i ? part : total)[k] = vec_load(lines.in[i] + at + k * pitch);
            if (!i)
                continue;
            total[RL_PIVOT] = (vec)ivec_select((ivec)(total[RL_VALUES] == 0), (ivec)part[RL_PIVOT],
                                               (ivec)total[RL_PIVOT]);
            RL_MERGE_MOMENTS(vec, vec_fma, total, part);
        }
        SIMD_UNROLL
        for (int k = 0; k < RL_MOMENTS; k++)
            vec_store(lines.out + at + k * pitch, total[k]);
    }
}

static void fold_moments(const rl_slide *slide, const rl_lines *lines) {
    RL_WITH_FOLDED_COUNT(lines->count, merge_lines, lines, slide->pitch);
}

static void store_variances(const rl_slide *slide, const rl_image *out, int64_t row,
                            const rl_strip *strip, real *line) {
    if (plan_of(slide)->aggregate == RIDGE_WINDOW_STD)
        for (int64_t x = 0, count = strip->columns * strip->channels; x < count; x++)
            line[x] = sqrt(line[x]);
    rl_store_line(out, row, strip, line, slide->rounding, false);
}

static void store_moments(const rl_slide *slide, const rl_image *out, int64_t row,
                          const rl_strip *strip, char *line) {
    const int64_t count = strip->columns * strip->channels;
    real *results = (real *)line;
    for (int64_t x = 0; x < count; x += VEC_LANES) {
        const char *part = (const char *)(results + x);
        const vec share = 1 / vec_load(part + RL_VALUES * slide->pitch);
        const vec mean = vec_load(part + RL_DISTANCES * slide->pitch) * share;
        const vec variance =
            vec_fma(-mean, mean, vec_load(part + RL_SQUARES * slide->pitch) * share);
        ivec_store(results + x, (ivec)variance & ~(ivec)(variance < 0));
    }
    store_variances(slide, out, row, strip, results);
}

const rl_semigroup rl_moments = {sizeof(real), RL_MOMENTS,   false,
                                 load_moments, fold_moments, store_moments};

/* A line's parts are the sums of small integers and of their squares, which are exact. */
static void load_powers(const rl_slide *slide, char *line, const rl_image *image, int64_t row,
                        const rl_strip *strip) {
    rl_load_line((real *)line, image, row, strip);
    const int64_t pitch = slide->pitch;
    for (const char *end = line + strip->columns * strip->channels * sizeof(real); line < end;
         line += VEC_BYTES)
        vec_store(line + pitch, vec_load(line) * vec_load(line));
}

/* The sums are first taken about a whole number near the mean, which keeps them exact. */
static void store_powers(const rl_slide *slide, const rl_image *out, int64_t row,
                         const rl_strip *strip, char *line) {
    const real count = (real)plan_of(slide)->elements, share = 1 / count, shifter = 0x1.8p52;
    const int64_t bytes = strip->columns * strip->channels * (int64_t)sizeof(real);
    for (int64_t at = 0, pitch = slide->pitch; at < bytes; at += VEC_BYTES) {
        const vec sum = vec_load(line + at), pivot = (sum * share + shifter) - shifter;
        const vec distances = sum - pivot * count, mean = distances * share;
        const vec squares = vec_load(line + pitch + at) - pivot * (sum + distances);
        vec_store(line + at, vec_fma(-mean, mean, squares * share));
    }
    store_variances(slide, out, row, strip, (real *)line);
}

const rl_semigroup rl_powers = {sizeof(real),    2, false, load_powers, rl_add_lines, store_powers,
                                rl_advance_lines};

#endif
