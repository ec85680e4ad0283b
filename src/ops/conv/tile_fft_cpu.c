/* Each lane takes one column, or after a transposition one row. The spectrum stays in the order
 * that the butterflies leave it in. */
#include "ops/conv/tile_fft.h"

#include "cpu/transpose.h"
#include "ops/conv/butterflies.h"

#include <math.h>

#if SIMD_BITS == 64

/* The columns that are transformed together stay in the second-level cache. */
enum { PANEL_VALUES = 1 << 15 };

/* `count` points, `stride` apart, for each of `width` neighbouring transforms. Their imaginary
 * parts lie `imaginary` further on. */
typedef struct points {
    real *first;
    int64_t count, stride, imaginary, width;
} points;

SIMD_INLINE void transform_spans(const points *p, int64_t span, const real *twiddles,
                                 const int rounds, const bool inverse) {
    const int64_t step = span >> rounds, stride = p->stride, imaginary = p->imaginary,
                  width = p->width;
    const int64_t first_node = p->count >> __builtin_ctzll((uint64_t)span);
    real *start = p->first;
    for (int64_t node = first_node; node < 2 * first_node; node++, start += span * stride)
        for (int64_t i = 0; i < step; i++)
            for (real *first = start + i * stride, *end = first + width; first < end;
                 first += VEC_LANES)
                transform_points(first, step * stride, imaginary, twiddles, node, rounds, inverse);
}

/* The rounds that do not fill a pass of radix 8 are those of the longest spans. */
SIMD_INLINE void transform_either_way(const points *p, const real *twiddles, const bool inverse) {
    const int odd_rounds = __builtin_ctzll((uint64_t)p->count) % 3;
    for (int64_t span = RL_FFT_RADIX; inverse && span <= p->count; span *= RL_FFT_RADIX)
        transform_spans(p, span, twiddles, 3, true);
    if (odd_rounds == 1)
        transform_spans(p, p->count, twiddles, 1, inverse);
    else if (odd_rounds == 2)
        transform_spans(p, p->count, twiddles, 2, inverse);
    for (int64_t span = p->count >> odd_rounds; !inverse && span > 1; span /= RL_FFT_RADIX)
        transform_spans(p, span, twiddles, 3, false);
}

static void transform(const points *p, const real *twiddles, bool inverse) {
    if (inverse)
        transform_either_way(p, twiddles, true);
    else
        transform_either_way(p, twiddles, false);
}

static void transform_outer_axis(const rl_overlap_save *tiles, real *values, int axis,
                                 bool inverse) {
    const int64_t *length = tiles->length, half = length[RL_TILE_ROWS] / 2;
    const int64_t plane = length[RL_TILE_ROWS] * tiles->pitch;
    const bool is_rows = axis == RL_TILE_ROWS;
    const int64_t count = is_rows ? half : length[axis];
    const int64_t width =
        rl_clamp(PANEL_VALUES / (2 * count), 2 * VEC_LANES, length[RL_TILE_COLUMNS]);
    for (int64_t i = 0; tiles->taps[axis] > 1 && i < (is_rows ? length[RL_TILE_PLANES] : half); i++)
        for (int64_t x = 0; x < length[RL_TILE_COLUMNS]; x += width)
            transform(&(points){values + i * (is_rows ? plane : tiles->pitch) + x, count,
                                is_rows ? tiles->pitch : plane, half * tiles->pitch, width},
                      tiles->twiddles, inverse);
}

/* Between VEC_LANES pairs of rows and a complex vector for each of their columns. */
SIMD_INLINE void transpose_rows(const rl_overlap_save *tiles, real *rows, real *transposed,
                                const bool back) {
    const int64_t pitch = tiles->pitch, columns = tiles->length[RL_TILE_COLUMNS];
    const int64_t imaginary = tiles->length[RL_TILE_ROWS] / 2 * pitch;
    for (int64_t x = 0; x < columns; x += VEC_LANES)
        for (int part = 0; part < 2; part++) {
            real *square = rows + part * imaginary + x;
            real *column = transposed + (2 * x + part) * VEC_LANES;
            vec lines[VEC_LANES];
            SIMD_UNROLL
            for (int i = 0; i < VEC_LANES; i++)
                lines[i] = vec_load(back ? column + 2 * i * VEC_LANES : square + i * pitch);
            vec_transpose(lines);
            SIMD_UNROLL
            for (int i = 0; i < VEC_LANES; i++)
                vec_store(back ? square + i * pitch : column + 2 * i * VEC_LANES, lines[i]);
        }
}

static void transform_columns_of(const rl_overlap_save *tiles, real *transposed, bool inverse) {
    transform(
        &(points){transposed, tiles->length[RL_TILE_COLUMNS], 2 * VEC_LANES, VEC_LANES, VEC_LANES},
        tiles->twiddles, inverse);
}

SIMD_INLINE void multiply(real *re, real *im, vec by_re, vec by_im) {
    const complex_vec value = {vec_load(re), vec_load(im)};
    vec_store(re, vec_fma(-by_im, value.im, by_re * value.re));
    vec_store(im, vec_fma(by_im, value.re, by_re * value.im));
}

/* pass_along_rows for a kernel of one column, whose spectrum has a number for each pair of rows. */
static void scale_rows(const rl_overlap_save *tiles, real *values, const real *spectrum,
                       real *found) {
    const int64_t *length = tiles->length, half = length[RL_TILE_ROWS] / 2;
    for (int64_t i = 0; i < length[RL_TILE_PLANES] * half; i++) {
        real *re = values + (i + i / half * half) * tiles->pitch, *im = re + half * tiles->pitch;
        if (found)
            memcpy(found + 2 * i, (real[]){*re, *im}, 2 * sizeof(real));
        for (int64_t x = 0; x < length[RL_TILE_COLUMNS] && spectrum; x += VEC_LANES)
            multiply(re + x, im + x, vec_splat(spectrum[2 * i]), vec_splat(spectrum[2 * i + 1]));
    }
}

/* With `found`, this leaves the tile's spectrum there. Otherwise it multiplies that by `spectrum`.
 */
static void pass_along_rows(const rl_overlap_save *tiles, real *values, real *transposed,
                            const real *spectrum, real *found) {
    const int64_t *length = tiles->length, count = 2 * VEC_LANES * length[RL_TILE_COLUMNS];
    if (tiles->taps[RL_TILE_COLUMNS] == 1) {
        scale_rows(tiles, values, spectrum, found);
        return;
    }
    int64_t at = 0;
    for (int64_t plane = 0; plane < length[RL_TILE_PLANES]; plane++)
        for (int64_t y = 0; y < length[RL_TILE_ROWS] / 2; y += VEC_LANES, at += count) {
            real *rows = values + (plane * length[RL_TILE_ROWS] + y) * tiles->pitch;
            transpose_rows(tiles, rows, found ? found + at : transposed, false);
            transform_columns_of(tiles, found ? found + at : transposed, false);
            if (!spectrum)
                continue;
            for (int64_t i = 0; i < count; i += 2 * VEC_LANES)
                multiply(transposed + i, transposed + i + VEC_LANES, vec_load(spectrum + at + i),
                         vec_load(spectrum + at + i + VEC_LANES));
            transform_columns_of(tiles, transposed, true);
            transpose_rows(tiles, rows, transposed, true);
        }
}

void rl_convolve_tile(const rl_overlap_save *tiles, double *values, const double *spectrum,
                      double *transposed) {
    transform_outer_axis(tiles, values, RL_TILE_ROWS, false);
    transform_outer_axis(tiles, values, RL_TILE_PLANES, false);
    pass_along_rows(tiles, values, transposed, spectrum, NULL);
    transform_outer_axis(tiles, values, RL_TILE_PLANES, true);
    transform_outer_axis(tiles, values, RL_TILE_ROWS, true);
}

/* The weights take the inverse transforms' scale. Along an axis that is not transformed they are
 * repeated, so that each lane finds its own copy. */
void rl_find_tile_spectrum(const rl_overlap_save *tiles, bool absolute, double *work,
                           double *spectrum) {
    const int64_t *length = tiles->length, *taps = tiles->taps;
    int64_t filled[RL_TILE_AXES];
    double scale = 1;
    for (int axis = 0; axis < RL_TILE_AXES; axis++) {
        const int64_t count = length[axis] / (axis == RL_TILE_ROWS ? 2 : 1);
        filled[axis] = taps[axis] > 1 ? taps[axis] : count;
        scale /= taps[axis] > 1 ? (double)count : 1;
    }
    memset(work, 0, (size_t)rl_tile_values(tiles) * sizeof *work);
    for (int64_t plane = 0; plane < filled[RL_TILE_PLANES]; plane++)
        for (int64_t y = 0; y < filled[RL_TILE_ROWS]; y++) {
            const int64_t row = plane * taps[RL_TILE_ROWS] + (taps[RL_TILE_ROWS] > 1 ? y : 0);
            const double *weights = tiles->reversed + row * taps[RL_TILE_COLUMNS];
            double *line = work + (plane * length[RL_TILE_ROWS] + y) * tiles->pitch;
            for (int64_t x = 0; x < filled[RL_TILE_COLUMNS]; x++) {
                const double weight = weights[taps[RL_TILE_COLUMNS] > 1 ? x : 0];
                line[x] = (absolute ? fabs(weight) : weight) * scale;
            }
        }
    transform_outer_axis(tiles, work, RL_TILE_ROWS, false);
    transform_outer_axis(tiles, work, RL_TILE_PLANES, false);
    pass_along_rows(tiles, work, work + rl_tile_values(tiles), NULL, spectrum);
}

#endif
