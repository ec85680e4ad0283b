/* One tile of overlap_save.h: its pixels, its tests, and what becomes of the outputs that fail. */
#include "ops/conv/cpu.h"
#include "ops/conv/tile_fft.h"

#include <math.h>

#if SIMD_BITS == 64

/* What convolving a tile costs for each of its values, in products of a direct sum. */
enum { PRODUCTS_PER_VALUE = 30 };

/* The direct kernel takes whole cells, at several times the speed of one sum at a time. */
enum { CELL_COLUMNS = 32, DIRECT_SPEEDUP = 4 };

/* In is_pending, beside 0 and 1. */
enum { IN_DIRECT_CELL = 2 };

/* The arrays have the tile's layout, but in a convolved one the outputs begin at `shift`. `flags`
 * has room for the zeros that were skipped too. */
typedef struct tile_state {
    const rl_conv_plan *plan;
    const rl_overlap_save *tiles;
    const rl_tile *tile;
    rl_stack image, out;
    rl_box outputs;
    int64_t count[RL_TILE_AXES]; /* Of the outputs. A folded tile's last row may have fewer. */
    int64_t strides[RL_TILE_AXES], shift, values;
    double *results, *pixels, *trial, *transposed;
    uint8_t *is_pending, *flags;
    int64_t pending;
    bool has_direct_cells;
} tile_state;

/* Runs the statement for each row of outputs, with its `place`, `plane` and `y`. */
#define FOR_EACH_ROW(t, ...)                                                                       \
    for (int64_t plane = 0; plane < (t)->count[RL_TILE_PLANES]; plane++)                           \
        for (int64_t y = 0; y < (t)->count[RL_TILE_ROWS]; y++) {                                   \
            const int64_t place = plane * (t)->strides[0] + y * (t)->strides[1];                   \
            __VA_ARGS__;                                                                           \
        }

/* The image's row and columns that a row of the tile has outputs for. */
static rl_strip strip_of(const tile_state *t, int64_t y, int64_t *row) {
    const int64_t skipped = t->tiles->is_folded ? y * t->count[RL_TILE_COLUMNS] : 0;
    *row = t->outputs.first[RL_ROW] + (t->tiles->is_folded ? 0 : y);
    return (rl_strip){t->outputs.first[RL_COLUMN] + skipped,
                      rl_min(t->count[RL_TILE_COLUMNS], t->outputs.count[RL_COLUMN] - skipped), 1};
}

/* Pixels that no output needs are zero. */
static void load_tile(const tile_state *t, double *values) {
    const int64_t *length = t->tiles->length, *taps = t->tiles->taps;
    const int64_t *skipped = t->tiles->skipped;
    int64_t index[RIDGE_MAX_DIMS];
    memcpy(index, t->outputs.first, sizeof index);
    index[RL_OUTER] -= t->plan->window.before[RL_OUTER];
    for (int64_t plane = 0; plane < length[RL_TILE_PLANES]; plane++, index[RL_OUTER]++) {
        const rl_image image = rl_plane_at(&t->image, index);
        for (int64_t y = 0; y < length[RL_TILE_ROWS]; y++, values += t->tiles->pitch) {
            int64_t row;
            rl_strip strip = strip_of(t, y, &row);
            strip.first_column += skipped[RL_TILE_COLUMNS] - t->plan->left;
            strip.columns += taps[RL_TILE_COLUMNS] - 1 - skipped[RL_TILE_COLUMNS];
            if (plane < t->count[RL_TILE_PLANES] + taps[RL_TILE_PLANES] - 1 &&
                y < t->count[RL_TILE_ROWS] + taps[RL_TILE_ROWS] - 1 - skipped[RL_TILE_ROWS])
                rl_load_line(values, &image, row + skipped[RL_TILE_ROWS] - t->plan->above, &strip);
            else
                strip.columns = 0;
            memset(values + strip.columns, 0,
                   (size_t)(t->tiles->pitch - strip.columns) * sizeof *values);
        }
    }
}

/* The most that an output of these pixels can be off. It is not finite unless they all are. */
static double error_of(const tile_state *t, const double *values) {
    const int64_t *length = t->tiles->length, *taps = t->tiles->taps, pitch = t->tiles->pitch;
    const int64_t rows = length[RL_TILE_PLANES] * length[RL_TILE_ROWS];
    vec totals[2] = {0};
    double most_in_row = 0;
    for (int64_t y = 0; y < rows; y++) {
        vec sums[2] = {0};
        for (int64_t x = 0; x < length[RL_TILE_COLUMNS]; x += 2 * VEC_LANES)
            for (int i = 0; i < 2; i++) {
                const vec pixels = vec_load(values + y * pitch + x + i * VEC_LANES);
                sums[i] = vec_fma(pixels, pixels, sums[i]);
            }
        totals[0] += sums[0];
        totals[1] += sums[1];
        double in_row = 0;
        for (int lane = 0; lane < VEC_LANES && taps[RL_TILE_ROWS] == 1; lane++)
            in_row += sums[0][lane] + sums[1][lane];
        most_in_row = in_row > most_in_row ? in_row : most_in_row;
    }
    double all = 0, most_in_lane = 0;
    for (int lane = 0; lane < VEC_LANES; lane++) {
        all += totals[0][lane] + totals[1][lane];
        most_in_lane = fmax(most_in_lane, fmax(totals[0][lane], totals[1][lane]));
    }
    /* Lines that are transformed apart do not share their errors. A complex line has two rows. */
    const double squares = !isfinite(all)                                   ? INFINITY
                           : taps[RL_TILE_COLUMNS] == 1                     ? most_in_lane
                           : taps[RL_TILE_PLANES] * taps[RL_TILE_ROWS] == 1 ? 2 * most_in_row
                                                                            : all;
    return t->tiles->error_per_norm * sqrt(squares + 0x1p-900); /* That covers any underflow. */
}

/* The tests of fft.h, on a convolved array. */
static void test_outputs(tile_state *t, const double *values, double error, double allowed,
                         bool may_round) {
    const double least = error * (1 + 1 / allowed), shifter = 0x1.8p52;
    const double most_fraction = may_round ? 0.499 - error : -1;
    const int64_t count = t->count[RL_TILE_COLUMNS];
    int64_t pending = 0;
    FOR_EACH_ROW(t, {
        const double *restrict line = values + t->shift + place;
        uint8_t *restrict is_pending = t->is_pending + place;
        for (int64_t x = 0; x < count; x++) {
            const double fraction = line[x] - ((line[x] + shifter) - shifter);
            is_pending[x] &= (fabs(line[x]) < least) & !(fabs(fraction) < most_fraction);
        }
        int32_t in_line = 0;
        for (int64_t x = 0; x < count; x++)
            in_line += is_pending[x];
        pending += in_line;
    })
    t->pending = pending;
}

static bool is_costly(const tile_state *t, double products_per_value) {
    return (double)t->pending * (double)t->plan->kernel.count >
           products_per_value * (double)t->values;
}

static int64_t count_flags(const rl_overlap_save *tiles) {
    return (tiles->length[RL_TILE_PLANES] * tiles->length[RL_TILE_ROWS] +
            tiles->skipped[RL_TILE_ROWS]) *
           (tiles->pitch + tiles->skipped[RL_TILE_COLUMNS]);
}

static int64_t own_scratch_bytes(const rl_overlap_save *tiles) {
    const int64_t doubles = 3 * rl_tile_values(tiles) + rl_transposed_values(tiles);
    return rl_round_up(doubles * (int64_t)sizeof(double) + rl_tile_values(tiles) +
                           count_flags(tiles),
                       RL_CACHE_LINE);
}

/* Settles the outputs whose windows hold a NaN, or else those that hold only zeros. */
static void settle_plain_windows(tile_state *t, bool with_nan) {
    const rl_overlap_save *tiles = t->tiles;
    const int64_t count = t->count[RL_TILE_COLUMNS], flag_count = count_flags(tiles);
    const int64_t pitch = tiles->pitch + tiles->skipped[RL_TILE_COLUMNS];
    const int64_t strides[] = {tiles->length[RL_TILE_ROWS] * pitch, pitch, 1};
    uint8_t *flags = memset(t->flags, 0, (size_t)flag_count);
    for (int64_t y = 0; y < t->values / tiles->pitch; y++) {
        const double *restrict pixels = t->pixels + y * tiles->pitch;
        uint8_t *restrict line =
            flags + (y + tiles->skipped[RL_TILE_ROWS]) * pitch + tiles->skipped[RL_TILE_COLUMNS];
        for (int64_t x = 0, end = tiles->length[RL_TILE_COLUMNS]; x < end; x++)
            line[x] = with_nan ? pixels[x] != pixels[x] : pixels[x] != 0;
    }
    for (int axis = 0; axis < RL_TILE_AXES; axis++)
        for (int64_t span = 1, step; (step = rl_min(span, tiles->taps[axis] - span));
             span += step) {
            const int64_t distance = step * strides[axis];
            SIMD_VECTORISED
            for (int64_t i = 0; i < flag_count - distance; i++)
                flags[i] |= flags[i + distance];
        }
    int64_t settled = 0;
    FOR_EACH_ROW(t, {
        uint8_t *restrict is_pending = t->is_pending + place;
        double *restrict results = t->results + t->shift + place;
        const uint8_t *restrict line = flags + plane * strides[0] + y * pitch;
        for (int64_t x = 0; x < count; x++) {
            const uint8_t settles = is_pending[x] & (line[x] == with_nan);
            results[x] = settles ? (with_nan ? NAN : 0) : results[x];
            is_pending[x] ^= settles;
            settled += settles;
        }
    })
    t->pending -= settled;
}

/* The least power of two that only a few pixels reach, or 0 if only a few are not 0. */
static double brightness_threshold(const tile_state *t) {
    enum { EXPONENTS = 2048, BIAS = 1023, COPIES = 2 };
    int32_t counts[EXPONENTS][COPIES] = {0};
    for (int64_t i = 0; i < t->values; i++) {
        uint64_t bits;
        memcpy(&bits, t->pixels + i, sizeof bits);
        if (fabs(t->pixels[i]) > 0)
            counts[bits >> 52 & (EXPONENTS - 1)][i % COPIES]++;
    }
    int64_t left =
        rl_min(t->pending / 2, 2 * PRODUCTS_PER_VALUE * t->values / t->plan->kernel.count);
    for (int exponent = EXPONENTS; exponent-- > 0;)
        if ((left -= counts[exponent][0] + counts[exponent][1]) < 0)
            return exponent == EXPONENTS - 1 ? NAN : ldexp(1, exponent + 1 - BIAS);
    return 0;
}

/* Leaves in t->trial the pixels below the threshold, or their magnitudes. */
static void take_dim_pixels(const tile_state *t, double threshold, bool absolute) {
    const double *restrict pixels = t->pixels;
    double *restrict trial = t->trial;
    for (int64_t i = 0, count = t->values; i < count; i++)
        trial[i] = !(fabs(pixels[i]) < threshold) ? 0 : absolute ? fabs(pixels[i]) : pixels[i];
}

static void add_pixel(const tile_state *t, int64_t place) {
    const int64_t *taps = t->tiles->taps;
    int64_t first[RL_TILE_AXES], end[RL_TILE_AXES];
    for (int axis = 0; axis < RL_TILE_AXES; axis++) {
        const int64_t own = (axis ? place % t->strides[axis - 1] : place) / t->strides[axis];
        const int64_t distance = taps[axis] - 1 - t->tiles->skipped[axis] - own;
        first[axis] = rl_max(distance, 0);
        end[axis] = rl_min(distance + t->count[axis], taps[axis]);
    }
    const double pixel = t->pixels[place];
    for (int64_t i = first[0]; i < end[0]; i++)
        for (int64_t j = first[1]; j < end[1]; j++) {
            const double *restrict weights = t->tiles->reversed + (i * taps[1] + j) * taps[2];
            double *restrict sums = t->trial + place + i * t->strides[0] + j * t->strides[1];
            for (int64_t x = first[2]; x < end[2]; x++)
                sums[x] += weights[x] * pixel;
        }
}

/* Changes *error and *threshold if that helps. The direct sums take half of what is allowed. */
static void split_off_bright_pixels(tile_state *t, double *error, double *threshold) {
    const double least_bright = brightness_threshold(t);
    if (isnan(least_bright))
        return;
    take_dim_pixels(t, least_bright, false);
    const double dim_error = least_bright ? error_of(t, t->trial) : 0;
    if (!(dim_error < *error / 3))
        return;
    if (least_bright)
        rl_convolve_tile(t->tiles, t->trial, t->tiles->spectrum, t->transposed);
    for (int64_t i = 0; i < t->values; i++)
        if (fabs(t->pixels[i]) >= least_bright && t->pixels[i] != 0)
            add_pixel(t, i);
    FOR_EACH_ROW(t, {
        double *restrict results = t->results + t->shift + place;
        const double *restrict sums = t->trial + t->shift + place;
        for (int64_t x = 0, count = t->count[RL_TILE_COLUMNS]; x < count; x++)
            results[x] = t->is_pending[place + x] ? sums[x] : results[x];
    })
    *error = dim_error;
    *threshold = least_bright;
    test_outputs(t, t->results, dim_error, t->tiles->allowed / 2, rl_is_integer(t->out.image.type));
}

static bool has_signs(const tile_state *t) {
    int64_t negative = t->tiles->has_negative;
    for (int64_t i = 0; i < t->values; i++)
        negative += t->pixels[i] < 0;
    return negative;
}

/* Taps beyond a border of zeros are left out. */
static double sum_directly(const tile_state *t, const int64_t at[RL_TILE_AXES]) {
    const rl_conv_plan *plan = t->plan;
    const rl_image *image = &t->image.image;
    const int64_t *taps = t->tiles->taps, *skipped = t->tiles->skipped;
    int64_t row, top = 0, bottom = taps[RL_TILE_ROWS], left = 0, right = taps[RL_TILE_COLUMNS];
    const int64_t column = strip_of(t, at[RL_TILE_ROWS], &row).first_column + at[RL_TILE_COLUMNS];
    if (image->border <= RIDGE_BORDER_CONSTANT && image->fill == 0) {
        top = rl_max(plan->above - row, 0);
        bottom = rl_min(image->rows.length + plan->above - row, bottom);
        left = rl_max(plan->left - column, 0);
        right = rl_min(image->columns.length + plan->left - column, right);
    }
    enum { VECTORS = 4 };
    vec sums[VECTORS] = {0};
    double sum = 0;
    for (int64_t i = 0; i < taps[RL_TILE_PLANES]; i++)
        for (int64_t j = top; j < bottom; j++) {
            const double *weights = plan->kernel.matrix + (i * taps[1] + j) * taps[2];
            const double *pixels = t->pixels + (at[0] + i) * t->strides[0] +
                                   (at[1] + j - skipped[1]) * t->strides[1] + at[2] - skipped[2];
            int64_t x = left;
            for (; x + VECTORS * VEC_LANES <= right; x += VECTORS * VEC_LANES) {
                SIMD_UNROLL
                for (int v = 0; v < VECTORS; v++)
                    sums[v] = vec_fma(vec_load(weights + x + v * VEC_LANES),
                                      vec_load(pixels + x + v * VEC_LANES), sums[v]);
            }
            for (; x + VEC_LANES <= right; x += VEC_LANES)
                sums[0] = vec_fma(vec_load(weights + x), vec_load(pixels + x), sums[0]);
            double tail = 0;
            for (; x < right; x++)
                tail += weights[x] * pixels[x];
            sum += tail;
        }
    const vec lanes = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (int lane = 0; lane < VEC_LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* Each row of a folded tile is another piece of the image's row. */
static int64_t cell_rows(const tile_state *t, int64_t y) {
    return t->tiles->is_folded ? 1 : rl_min(RL_BAND_ROWS, t->count[RL_TILE_ROWS] - y);
}

static bool starts_cells(const tile_state *t, int64_t y) {
    return t->tiles->is_folded || y % RL_BAND_ROWS == 0;
}

/* Leaves the cells with many pending outputs to the direct kernel. That would also multiply the
 * zeros which a tile skips, and those can be most of a window. */
static void mark_direct_cells(tile_state *t) {
    if (t->tiles->skipped[RL_TILE_ROWS] || t->tiles->skipped[RL_TILE_COLUMNS])
        return;
    FOR_EACH_ROW(t, {
        const int64_t rows = cell_rows(t, y), end = t->count[RL_TILE_COLUMNS];
        for (int64_t x = 0; x < end && starts_cells(t, y); x += CELL_COLUMNS) {
            const int64_t columns = rl_min(CELL_COLUMNS, end - x);
            uint8_t *corner = t->is_pending + place + x;
            int64_t pending = 0;
            for (int64_t i = 0; i < rows; i++)
                for (int64_t j = 0; j < columns; j++)
                    pending += corner[i * t->tiles->pitch + j];
            if (pending * DIRECT_SPEEDUP < rows * CELL_COLUMNS)
                continue;
            for (int64_t i = 0; i < rows; i++)
                memset(corner + i * t->tiles->pitch, IN_DIRECT_CELL, (size_t)columns);
            t->pending -= pending;
            t->has_direct_cells = true;
        }
    })
}

/* Stores the outputs of each run of marked cells again. */
static void sum_direct_cells(const rl_job *job, const tile_state *t) {
    rl_tile tile = *t->tile;
    tile.scratch = (char *)tile.scratch + own_scratch_bytes(t->tiles);
    FOR_EACH_ROW(t, {
        rl_box cells = t->outputs;
        const rl_strip strip = strip_of(t, y, &cells.first[RL_ROW]);
        cells.count[RL_ROW] = cell_rows(t, y);
        cells.first[RL_OUTER] += plane;
        for (int64_t x = 0; x < strip.columns && starts_cells(t, y); x += CELL_COLUMNS) {
            const int64_t first = x;
            while (x < strip.columns && t->is_pending[place + x] == IN_DIRECT_CELL)
                x += CELL_COLUMNS;
            if (x == first)
                continue;
            if (rl_tile_is_cancelled(t->tile))
                return;
            cells.first[RL_COLUMN] = strip.first_column + first;
            cells.count[RL_COLUMN] = rl_min(x, strip.columns) - first;
            t->tiles->directly(job, &tile, &cells);
        }
    })
}

/* Returns false if the call is cancelled. */
static bool settle_failures(tile_state *t, double error) {
    load_tile(t, t->pixels);
    if (!isfinite(error))
        settle_plain_windows(t, true);
    if (is_costly(t, 0.2 * PRODUCTS_PER_VALUE))
        settle_plain_windows(t, false);
    double threshold = INFINITY;
    if (is_costly(t, PRODUCTS_PER_VALUE))
        split_off_bright_pixels(t, &error, &threshold);
    if (is_costly(t, PRODUCTS_PER_VALUE) && isfinite(error) && has_signs(t)) {
        take_dim_pixels(t, threshold, true);
        rl_convolve_tile(t->tiles, t->trial, t->tiles->absolute_spectrum, t->transposed);
        test_outputs(t, t->trial, error, t->tiles->allowed / (isfinite(threshold) ? 2 : 1), false);
    }
    mark_direct_cells(t);
    int64_t products = 0;
    FOR_EACH_ROW(t, {
        for (int64_t x = 0; x < t->count[RL_TILE_COLUMNS] && t->pending; x++) {
            if (t->is_pending[place + x] != 1)
                continue;
            t->results[t->shift + place + x] = sum_directly(t, (int64_t[]){plane, y, x});
            t->pending--;
            if ((products += t->plan->kernel.count) < 1 << 24)
                continue;
            if (rl_tile_is_cancelled(t->tile))
                return false;
            products = 0;
        }
    })
    return true;
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_conv_plan *plan = job->plan;
    const rl_overlap_save *tiles = &plan->tiles;
    tile_state t = {
        plan,
        tiles,
        tile,
        rl_stack_in(job, RL_CONV_IMAGE, tile->views, tile->box, plan->fill),
        rl_stack_in(job, RL_CONV_OUT, tile->views, tile->box, 0),
        rl_outputs_of(job, tile->box),
        .strides = {tiles->length[RL_TILE_ROWS] * tiles->pitch, tiles->pitch, 1},
        .values = rl_tile_values(tiles),
        .transposed = tile->scratch,
    };
    const int64_t columns = t.outputs.count[RL_COLUMN];
    t.count[RL_TILE_PLANES] = plan->planes > 1 ? t.outputs.count[RL_OUTER] : 1;
    t.count[RL_TILE_COLUMNS] =
        tiles->is_folded
            ? rl_min(columns, tiles->length[RL_TILE_COLUMNS] - tiles->taps[RL_TILE_COLUMNS] + 1)
            : columns;
    t.count[RL_TILE_ROWS] =
        tiles->is_folded ? rl_ceil_div(columns, t.count[RL_TILE_COLUMNS]) : t.outputs.count[RL_ROW];
    for (int axis = 0; axis < RL_TILE_AXES; axis++)
        t.shift += (tiles->taps[axis] - 1 - tiles->skipped[axis]) * t.strides[axis];
    t.results = t.transposed + rl_transposed_values(tiles);
    t.pixels = t.results + t.values;
    t.trial = t.pixels + t.values;
    t.is_pending = (uint8_t *)(t.trial + t.values);
    t.flags = t.is_pending + t.values;

    int64_t row;
    FOR_EACH_ROW(&t, {
        const int64_t count = strip_of(&t, y, &row).columns;
        memset(t.is_pending + place, 1, (size_t)count);
        memset(t.is_pending + place + count, 0, (size_t)(t.count[RL_TILE_COLUMNS] - count));
        t.pending += count;
    })
    load_tile(&t, t.results);
    const double error = error_of(&t, t.results);
    if (isfinite(error)) {
        rl_convolve_tile(tiles, t.results, tiles->spectrum, t.transposed);
        test_outputs(&t, t.results, error, tiles->allowed, rl_is_integer(t.out.image.type));
    }
    if (t.pending && !settle_failures(&t, error))
        return;
    int64_t index[RIDGE_MAX_DIMS];
    memcpy(index, t.outputs.first, sizeof index);
    FOR_EACH_ROW(&t, {
        index[RL_OUTER] = t.outputs.first[RL_OUTER] + plane;
        const rl_image out = rl_plane_at(&t.out, index);
        const rl_strip strip = strip_of(&t, y, &row);
        rl_store_line(&out, row, &strip, t.results + t.shift + place, plan->rounding, false);
    })
    if (t.has_direct_cells)
        sum_direct_cells(job, &t);
}

static void prepare(rl_job *job) {
    const rl_overlap_save *tiles = &((const rl_conv_plan *)job->plan)->tiles;
    job->cpu.kernel = "FFT";
    job->cpu.run = run_tile;
    job->cpu.scratch_bytes += own_scratch_bytes(tiles);
}

const rl_overlap_save_cpu SIMD_NAME(rl_overlap_save_kernels) = {rl_find_tile_spectrum, prepare};

#endif
