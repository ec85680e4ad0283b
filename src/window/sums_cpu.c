/* Addition, as an operation for slide.h. */
#include "window/sums.h"

#include "cpu/simd/integers.h"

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

/* Prefix sums along a line. Beside f32 they are integers, which may wrap: the differences of two
 * still fit. */
typedef SIMD_PICK(uint32_t, double) prefix;
typedef prefix prefix_vec __attribute__((vector_size(VEC_BYTES)));

SIMD_INLINE prefix_vec to_prefixes(vec sums) {
    return SIMD_PICK((prefix_vec) __builtin_convertvector(sums, i32vec), sums);
}

SIMD_INLINE vec from_prefixes(prefix_vec sums) {
    return SIMD_PICK(__builtin_convertvector((i32vec)sums, vec), sums);
}

/* A Hillis-Steele scan of interleaved channels within a vector. Indices count lanes of 32 bits. */
typedef struct scan {
    i32vec sources[4], kept[4], carried;
} scan;

static scan scan_of(int channels) {
    enum { WORDS = VEC_BYTES / 4 };
    const int pixel = channels * (int)sizeof(prefix) / 4;
    i32vec lanes = {0};
    for (int lane = 0; lane < WORDS; lane++)
        lanes[lane] = lane;
    scan s;
    s.carried = lanes;
    for (int step = 4; step-- > 0;) {
        s.sources[step] = lanes - (pixel << step);
        s.kept[step] = s.sources[step] >= 0;
        s.carried -= (s.carried >= pixel << step) & pixel << step;
    }
    s.carried += WORDS - pixel;
    return s;
}

/* Leaves the columns' inclusive prefix sums in place of the newest line. */
SIMD_INLINE void advance_columns(const rl_lines *given, int64_t offset, int64_t channels,
                                 const int steps) {
    const rl_lines lines = rl_copy_lines(given, 2);
    const scan s = scan_of((int)channels);
    prefix_vec last = {0};
    for (int64_t at = offset; at < offset + lines.bytes; at += VEC_BYTES) {
        rl_prefetch_along(&lines, at - offset);
        const vec columns = vec_load(lines.out + at) + vec_load(lines.in[0] + at);
        vec_store(lines.out + at, columns - vec_load(lines.in[1] + at));
        prefix_vec sums = to_prefixes(columns);
        SIMD_UNROLL
        for (int step = 0; step < steps; step++)
            sums += (prefix_vec)(i32vec_permute((i32vec)sums, s.sources[step]) & s.kept[step]);
        if (steps)
            sums = last = sums + (prefix_vec)i32vec_permute((i32vec)last, s.carried);
        ivec_store((char *)lines.in[0] + at, (ivec)sums);
    }
    char *line = (char *)lines.in[0] + offset;
    const int64_t pixel_bytes = channels * (int64_t)sizeof(prefix);
    for (int64_t first = 0; first < pixel_bytes && !steps; first += sizeof(prefix)) {
        prefix total = 0, each;
        for (int64_t at = first; at < lines.bytes; at += pixel_bytes) {
            memcpy(&each, line + at, sizeof each);
            total += each;
            memcpy(line + at, &total, sizeof total);
        }
    }
}

void rl_advance_lines(const rl_slide *slide, const rl_lines *lines, int64_t channels,
                      char *totals) {
    const int64_t pixel_bytes = channels * (int64_t)sizeof(real);
    const int64_t span = (slide->window.size[RL_COLUMN] - 1) * pixel_bytes;
    for (int part = 0; part < slide->operation->parts; part++) {
        const int64_t offset = part * slide->pitch;
        if (!VEC_PERMUTES || channels > VEC_LANES)
            advance_columns(lines, offset, channels, 0);
        else if (4 * channels >= VEC_LANES)
            advance_columns(lines, offset, channels, 2);
        else if (8 * channels >= VEC_LANES)
            advance_columns(lines, offset, channels, 3);
        else
            advance_columns(lines, offset, channels, 4);
        /* The pixel before a line belongs to the slack of the one before it. */
        char *before = (char *)lines->in[0] + offset - pixel_bytes;
        const char *last = lines->in[0] + offset + span;
        memset(before, 0, (size_t)pixel_bytes);
        for (int64_t at = 0, bytes = lines->bytes - span; at < bytes; at += VEC_BYTES)
            vec_store(totals + offset + at, from_prefixes((prefix_vec)ivec_load(last + at) -
                                                          (prefix_vec)ivec_load(before + at)));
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
