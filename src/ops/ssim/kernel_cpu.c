/* A block is computed a band of rows at a time. Its moments are summed down the columns, turned
 * in registers so that lanes are rows, and summed along the rows in the same way. Every load is
 * then aligned, and a stride skips work in both directions. */
#include "cpu/transpose.h"
#include "ops/ssim/formula.h"
#include "window/lines.h"

#include <math.h>

enum {
    BAND_ROWS = VEC_REGISTERS / 2,   /* As many sums as the registers hold beside the weights. */
    SQUARES = BAND_ROWS / VEC_LANES, /* The squares of lanes in a band. */
    GROUP = BAND_ROWS / RL_MOMENTS,  /* Windows that are finished together. */
    MOST_LINE_VALUES = 512,          /* Beyond this, channels are taken one at a time. */
    MOST_CHANNELS = 4,
    POLLED_WINDOW = 4096, /* From this many pixels, a block takes long enough to poll within it. */
};

typedef struct moments {
    vec at[RL_MOMENTS];
} moments;

/* One channel of a block. */
typedef struct channel {
    rl_ssim_shift s, d;
    double loss;
    real square;
} channel;

/* Where things lie in a thread's scratch memory. */
typedef struct workspace {
    int64_t pitch;      /* Values in a line. */
    int64_t band_lines; /* Lines under a band, which is also how many the ring holds. */
    int64_t turned_columns;
    int64_t row_lines;
    /* For each row, a line of s and one of d. A volume's are sums, with their squares' after. */
    real *ring;
    real *slice; /* The lines of s and d of one of a volume's slices. */
    real *pivots[2], *errors, *opacity;
    real *map;       /* A band of it. */
    moments *strip;  /* One vector of each line under the band. */
    moments *turned; /* For each square and channel, the sums down each column. */
    vec *partials;   /* For each partial, a square's columns. */
    int32_t *places; /* For each value of a line, its index in `turned`. */
} workspace;

typedef struct block {
    const rl_ssim_plan *plan;
    const rl_tile *tile;
    rl_ssim_images images;
    rl_ssim_span rows, columns, slices;
    rl_strip strip, next_strip; /* The next block has the same rows; no columns if there is none. */
    workspace work;
    int64_t loaded_rows;
    rl_lookahead ahead[2];
    channel channels[MOST_CHANNELS];
} block;

static int64_t most_pixels(const rl_ssim_axis *axis, int64_t windows) {
    return windows * axis->stride + axis->size - 1;
}

/* Returns the bytes needed. `scratch` may be NULL, to learn only that. */
static int64_t lay_out(const rl_ssim_plan *plan, int64_t channels, char *scratch, workspace *w) {
    const rl_ssim_params *params = &plan->params;
    const int64_t values_per_line = RL_CACHE_LINE / sizeof(real);
    const int64_t columns = most_pixels(&params->columns, params->columns.block);
    /* An odd number of cache lines spreads a column over the cache's sets. */
    w->pitch = (rl_ceil_div(columns * channels + VEC_LANES, values_per_line) | 1) * values_per_line;
    w->band_lines = most_pixels(&params->rows, BAND_ROWS);
    w->turned_columns = most_pixels(&params->columns, params->columns.block + GROUP) + VEC_LANES;
    w->row_lines = plan->convention->is_volume ? RL_MOMENTS : 2;
    int64_t used = 0;
#define TAKE(field, count)                                                                         \
    w->field = scratch ? (void *)(scratch + used) : NULL;                                          \
    used += (count) * (int64_t)sizeof *w->field
    TAKE(ring, w->row_lines * w->band_lines * w->pitch);
    TAKE(slice, 2 * w->pitch);
    TAKE(pivots[0], w->pitch);
    TAKE(pivots[1], w->pitch);
    TAKE(errors, w->pitch);
    TAKE(opacity, w->pitch);
    TAKE(map, BAND_ROWS * w->pitch);
    TAKE(strip, w->band_lines);
    TAKE(turned, SQUARES * channels * w->turned_columns);
    TAKE(partials, RL_PARTIALS * w->turned_columns);
    TAKE(places, w->pitch);
#undef TAKE
    return used;
}

/* ---- From pixels to lines of s and d ---- */

/* `pixels` are the two images, or a slice of each volume. */
static void load_pixels(const block *b, const rl_image *pixels, int which, real *line, int64_t row,
                        const rl_strip *strip) {
    const rl_ssim_params *params = &b->plan->params;
    rl_load_line(line, &pixels[which], row, strip);
    if (!params->opaque)
        return;
    rl_load_line(b->work.opacity, &b->images.opacity[which], row, strip);
    const real background = (real)params->background, opaque = (real)params->opaque;
    for (int64_t i = 0; i < strip->columns * strip->channels; i++) {
        const real opacity = b->work.opacity[i] / opaque;
        line[i] = opacity * line[i] + (1 - opacity) * background;
    }
}

static const char *view_pixels(const block *b, const rl_image *pixels, int which, real *line,
                               int64_t y) {
    const int64_t row = b->rows.first_pixel + y;
    if (!b->plan->params.opaque)
        return rl_view_line(line, &pixels[which], row, &b->strip);
    load_pixels(b, pixels, which, line, row, &b->strip);
    return (const char *)line;
}

static void take_slices(const block *b, int64_t z, rl_image *pixels) {
    for (int which = 0; which < 2; which++)
        pixels[which] = rl_slice_of(&b->images.pixels[which], z);
}

static void start_block(block *b) {
    rl_image pixels[2];
    take_slices(b, b->slices.pivot, pixels);
    const workspace *w = &b->work;
    const int64_t channels = b->strip.channels;
    for (int which = 0; which < 2; which++) {
        real *pivots = w->pivots[which];
        load_pixels(b, pixels, which, pivots, b->rows.pivot,
                    &(rl_strip){b->columns.pivot, 1, channels});
        for (int64_t i = 0; i < channels; i++)
            pivots[i] = isfinite(pivots[i]) ? pivots[i] : 0;
        for (int64_t i = channels; i < w->pitch; i++)
            pivots[i] = pivots[i - channels];
    }
    for (int64_t i = 0; i < channels; i++) {
        const real first = w->pivots[0][i], second = w->pivots[1][i];
        const rl_ssim_params *params = &b->plan->params;
        b->channels[i] =
            (channel){rl_ssim_shift_of(params, (double)first + second + params->sum_offset),
                      rl_ssim_shift_of(params, first - second)};
    }
    b->loaded_rows = 0;
    memset(w->errors, 0, (size_t)w->pitch * sizeof(real));
    for (int64_t i = 0, column = 0; i < w->pitch; column++)
        for (int64_t c = 0; c < channels && i < w->pitch; c++)
            w->places[i++] = (int32_t)(c * w->turned_columns + column);
}

/* Writes the line of s, and after it that of d. */
SIMD_INLINE void load_row(const block *b, const rl_image *images, int64_t y, bool owns_slice,
                          real *s) {
    const workspace w = b->work;
    const int64_t values = b->strip.columns * b->strip.channels;
    real *d = s + w.pitch;
    const char *pixels[] = {view_pixels(b, images, 0, s, y), view_pixels(b, images, 1, d, y)};
    const bool is_owned = owns_slice && rl_ssim_owns(&b->rows, (int32_t)y);
    for (int64_t i = 0; i < values; i += VEC_LANES) {
        const vec first = vec_load(pixels[0] + i * sizeof(real)),
                  first_pivot = vec_load(w.pivots[0] + i);
        const vec second = vec_load(pixels[1] + i * sizeof(real)),
                  second_pivot = vec_load(w.pivots[1] + i);
        const vec error = first - second;
        vec_store(s + i, (first - first_pivot) + (second - second_pivot));
        vec_store(d + i, error - (first_pivot - second_pivot));
        if (is_owned)
            vec_store(w.errors + i, vec_fma(error, error, vec_load(w.errors + i)));
    }
}

static void sum_through_slices(const block *b, int64_t y, real *sums) {
    const int64_t values = b->strip.columns * b->strip.channels, pitch = b->work.pitch;
    real *slice = b->work.slice;
    memset(sums, 0, (size_t)(RL_MOMENTS * pitch) * sizeof *sums);
    for (int32_t z = 0; z < b->slices.pixels; z++) {
        rl_image pixels[2];
        take_slices(b, b->slices.first_pixel + z, pixels);
        load_row(b, pixels, y, rl_ssim_owns(&b->slices, z), slice);
        if (z >= b->plan->params.slices.size)
            continue;
        const vec weight = vec_splat((real)b->plan->convention->slice_weights[z]);
        for (int64_t i = 0; i < values; i += VEC_LANES) {
            const vec s = vec_load(slice + i), d = vec_load(slice + pitch + i);
            const moments own = {{s, d, s * s, d * d}};
            SIMD_UNROLL
            for (int m = 0; m < RL_MOMENTS; m++) {
                real *sum = sums + m * pitch + i;
                vec_store(sum, vec_fma(weight, own.at[m], vec_load(sum)));
            }
        }
    }
}

static void load_rows_until(block *b, int64_t end) {
    const workspace *w = &b->work;
    for (int64_t y = b->loaded_rows; y < end; y++) {
        real *lines = w->ring + y % w->band_lines * w->row_lines * w->pitch;
        if (b->plan->convention->is_volume)
            sum_through_slices(b, y, lines);
        else
            load_row(b, b->images.pixels, y, true, lines);
    }
    b->loaded_rows = end;
}

/* ---- Sliding sums ---- */

typedef struct taps {
    const real *weights;
    int64_t count, step; /* From one weight to the next. */
    int64_t stride;      /* From one window to the next. */
} taps;

/* `in` holds RL_MOMENTS vectors for each position, of which the first `width` are summed. */
SIMD_INLINE void add_taps(vec *sums, const vec *in, const real *weights, int64_t step,
                          const int count, const int windows, const int width) {
    vec splats[4];
    SIMD_UNROLL
    for (int k = 0; k < count; k++)
        splats[k] = vec_splat(weights[k * step]);
    SIMD_UNROLL
    for (int i = 0; i < (windows + count - 1) * width; i++) {
        const int position = i / width, m = i % width;
        const vec value = in[position * RL_MOMENTS + m];
        SIMD_UNROLL
        for (int k = 0; k < count; k++)
            if (position >= k && position - k < windows)
                sums[i - k * width] = vec_fma(splats[k], value, sums[i - k * width]);
    }
}

SIMD_INLINE void slide(vec *sums, const vec *in, taps t, const int windows, const int width) {
    if (t.stride > 1) {
        for (; t.count; t.count--, t.weights += t.step, in += RL_MOMENTS) {
            SIMD_UNROLL
            for (int i = 0; i < windows; i++)
                add_taps(sums + i * width, in + i * t.stride * RL_MOMENTS, t.weights, 0, 1, 1,
                         width);
        }
        return;
    }
    for (; t.count >= 4; t.count -= 4, t.weights += 4 * t.step, in += 4 * RL_MOMENTS)
        add_taps(sums, in, t.weights, t.step, 4, windows, width);
    if (t.count == 3)
        add_taps(sums, in, t.weights, t.step, 3, windows, width);
    else if (t.count == 2)
        add_taps(sums, in, t.weights, t.step, 2, windows, width);
    else if (t.count == 1)
        add_taps(sums, in, t.weights, t.step, 1, windows, width);
}

SIMD_INLINE void step_ahead(block *b) {
    rl_lookahead_step(&b->ahead[0]);
    rl_lookahead_step(&b->ahead[1]);
}

static void fill_strip(const workspace *w, int64_t top, int64_t lines, int64_t value) {
    const int64_t pitch = w->pitch, step = w->row_lines * pitch;
    moments *strip = w->strip;
    for (int64_t slot = top % w->band_lines; lines; slot = 0) {
        const int64_t run = rl_min(lines, w->band_lines - slot);
        const real *line = w->ring + slot * step + value;
        if (w->row_lines == RL_MOMENTS)
            for (int64_t i = 0; i < run; i++, line += step, strip++)
                for (int m = 0; m < RL_MOMENTS; m++)
                    strip->at[m] = vec_load(line + m * pitch);
        else
            for (int64_t i = 0; i < run; i++, line += step) {
                const vec s = vec_load(line), d = vec_load(line + pitch);
                *strip++ = (moments){{s, d, s * s, d * d}};
            }
        lines -= run;
    }
}

static bool is_cancelled(const block *b) {
    const rl_ssim_params *params = &b->plan->params;
    return params->rows.size * params->columns.size >= POLLED_WINDOW &&
           rl_tile_is_cancelled(b->tile);
}

/* A window that is not separable is summed whole here, a column at a time. */
static void sum_down(block *b, int64_t top, int64_t lines, int64_t values) {
    const rl_weights *weights = &b->plan->weights;
    const workspace *w = &b->work;
    const int64_t columns = weights->separable ? 1 : weights->columns;
    const int64_t square_size = b->strip.channels * w->turned_columns;
    vec waiting[RL_MOMENTS][BAND_ROWS];
    for (int64_t value = 0; value < values && !is_cancelled(b); value += VEC_LANES)
        for (int64_t j = 0; j < columns; j++) {
            const taps down = {(const real *)weights->values + j, weights->rows, columns,
                               b->plan->params.rows.stride};
            fill_strip(w, top, lines, value + j * b->strip.channels);
            for (int m = 0; m < RL_MOMENTS; m++) {
                step_ahead(b);
                vec sums[BAND_ROWS];
                SIMD_UNROLL
                for (int y = 0; y < BAND_ROWS; y++)
                    sums[y] = j ? waiting[m][y] : (vec){0};
                slide(sums, w->strip->at + m, down, BAND_ROWS, 1);
                if (j < columns - 1) {
                    SIMD_UNROLL
                    for (int y = 0; y < BAND_ROWS; y++)
                        waiting[m][y] = sums[y];
                    continue;
                }
                moments *turned = w->turned;
                const int32_t *places = w->places + value;
                SIMD_UNROLL
                for (int square = 0; square < SQUARES; square++, turned += square_size) {
                    vec_transpose(sums + square * VEC_LANES);
                    SIMD_UNROLL
                    for (int i = 0; i < VEC_LANES; i++)
                        turned[places[i]].at[m] = sums[square * VEC_LANES + i];
                }
            }
        }
}

/* Finishes the windows of one channel in `rows` rows, which are the lanes. */
SIMD_INLINE void sum_across(block *b, int64_t index, int64_t square, int64_t rows,
                            const bool has_partials) {
    static const real one = 1;
    const rl_weights *weights = &b->plan->weights;
    const workspace *w = &b->work;
    const int64_t channels = b->strip.channels, windows = b->columns.windows;
    const taps across = {weights->separable ? (const real *)weights->values + weights->rows : &one,
                         weights->separable ? weights->columns : 1, 1,
                         b->plan->params.columns.stride};
    const moments *turned = w->turned + (square * channels + index) * w->turned_columns;
    real *map = b->images.map.data ? w->map + square * VEC_LANES * w->pitch + index : NULL;
    channel *c = &b->channels[index];
    const formula f = formula_of(&b->plan->params, c->s, c->d);
    const vec centring = vec_splat((real)(2 - b->plan->params.total));
    vec loss = {0}, squares = {0};
    for (int64_t x = 0; x < windows; x += GROUP) {
        step_ahead(b);
        vec sums[GROUP * RL_MOMENTS] = {0}, halves[GROUP];
        slide(sums, turned[x * across.stride].at, across, GROUP, RL_MOMENTS);
        SIMD_UNROLL
        for (int i = 0; i < GROUP; i++) {
            const vec *own = sums + i * RL_MOMENTS;
            halves[i] = half_loss(&f, own);
            if (x + i < windows) {
                loss += halves[i];
                squares = raise_to(squares, own[RL_SQUARE_S] + own[RL_SQUARE_D]);
            }
            if (!has_partials)
                continue;
            vec partials[RL_PARTIALS];
            find_partials(&f, centring, own, partials);
            SIMD_UNROLL
            for (int m = 0; m < RL_PARTIALS; m++)
                w->partials[m * w->turned_columns + x + i] = partials[m];
        }
        for (int64_t i = 0; map && i < rl_min(GROUP, windows - x); i++)
            for (int64_t y = 0; y < rows; y++)
                map[y * w->pitch + (x + i) * channels] = 1 - 2 * halves[i][y];
    }
    for (int64_t y = 0; y < rows; y++) {
        c->loss += 2 * (double)loss[y];
        c->square = squares[y] > c->square ? squares[y] : c->square;
    }
}

/* Turns what sum_across left back into the rows from the block's row `top` on. */
static void store_partials(const block *b, int64_t index, int64_t top, int64_t rows) {
    const rl_image *image = &b->images.partials;
    const int64_t windows = b->columns.windows, stride = image->rows.stride;
    char *target = image->data + index * image->channel_stride +
                   b->slices.first_window * image->slices.stride +
                   (b->rows.first_window + top) * stride +
                   b->columns.first_window * (int64_t)sizeof(real);
    for (int64_t m = 0; m < b->images.partial_count; m++, target += b->images.partial_stride) {
        const vec *columns = b->work.partials + m * b->work.turned_columns;
        for (int64_t next = 0; next < windows && windows >= VEC_LANES; next += VEC_LANES) {
            const int64_t x = rl_min(next, windows - VEC_LANES);
            vec square[VEC_LANES];
            SIMD_UNROLL
            for (int i = 0; i < VEC_LANES; i++)
                square[i] = columns[x + i];
            vec_transpose(square);
            SIMD_UNROLL
            for (int y = 0; y < VEC_LANES; y++)
                if (y < rows)
                    vec_store(target + y * stride + x * (int64_t)sizeof(real), square[y]);
        }
        for (int64_t x = 0; x < windows && windows < VEC_LANES; x++)
            for (int64_t y = 0; y < rows; y++)
                ((real *)(target + y * stride))[x] = columns[x][y];
    }
}

/* ---- Blocks ---- */

static void look_ahead(block *b, int64_t y, int64_t rows, const rl_strip *strip, int64_t steps) {
    rl_image pixels[2]; /* The last slice is the one that no earlier block has read. */
    take_slices(b, b->slices.first_pixel + b->slices.pixels - 1, pixels);
    for (int which = 0; which < 2; which++)
        b->ahead[which] = rl_look_ahead(&pixels[which], b->rows.first_pixel + y,
                                        rl_min(rows, b->rows.pixels - y), strip, steps);
}

static void run_band(block *b, int64_t y) {
    const rl_ssim_params *params = &b->plan->params;
    const int64_t channels = b->strip.channels, stride = params->rows.stride;
    const int64_t rows = rl_min(BAND_ROWS, b->rows.windows - y);
    const int64_t lines = (rows - 1) * stride + params->rows.size;
    const int64_t values = channels * ((b->columns.windows - 1) * stride +
                                       (b->plan->weights.separable ? params->columns.size : 1));
    load_rows_until(b, y * stride + lines);
    const int64_t steps = rl_ceil_div(values, VEC_LANES) * RL_MOMENTS +
                          SQUARES * channels * rl_ceil_div(b->columns.windows, GROUP);
    const int64_t band = BAND_ROWS * stride;
    if (y + rows < b->rows.windows)
        look_ahead(b, b->loaded_rows, band, &b->strip, steps);
    else
        look_ahead(b, 0, band + params->rows.size - 1, &b->next_strip, steps);

    sum_down(b, y * stride, lines, values);
    if (is_cancelled(b))
        return;
    for (int64_t square = 0; square * VEC_LANES < rows; square++)
        for (int64_t index = 0; index < channels; index++) {
            const int64_t lanes = rl_min(VEC_LANES, rows - square * VEC_LANES);
            if (b->images.partials.data) {
                sum_across(b, index, square, lanes, true);
                store_partials(b, index, y + square * VEC_LANES, lanes);
            } else {
                sum_across(b, index, square, lanes, false);
            }
        }
    if (!b->images.map.data)
        return;
    const rl_image map = rl_slice_of(&b->images.map, b->slices.first_window);
    const rl_strip windows = {b->columns.first_window, b->columns.windows, channels};
    for (int64_t i = 0; i < rows; i++)
        rl_store_line(&map, b->rows.first_window + y + i, &windows, b->work.map + i * b->work.pitch,
                      RIDGE_ROUND_EVEN, false);
}

static void write_sums(const block *b, int64_t block_row, int64_t block_column) {
    const rl_image *sums = &b->images.sums;
    const int64_t channels = b->strip.channels;
    char *target = sums->data + block_row * sums->rows.stride +
                   block_column * sums->columns.stride +
                   b->slices.first_window * sums->slices.stride;
    for (int64_t index = 0; index < channels; index++, target += sums->channel_stride) {
        const channel *c = &b->channels[index];
        rl_ssim_sums own = {c->loss, 0, rl_ssim_spread(c->square, c->s, c->d)};
        for (int64_t x = 0; x < b->columns.owned; x++)
            own.squared_error += b->work.errors[(b->columns.first_owned + x) * channels + index];
        memcpy(target, &own, sizeof own);
    }
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    const rl_ssim_plan *plan = job->plan;
    const int64_t channels = box->count[RL_CHANNEL];
    block b = {.plan = plan,
               .tile = tile,
               .images = rl_ssim_images_in(job, box, tile->views),
               .rows = rl_ssim_span_of(&plan->params.rows, box->first[RL_ROW]),
               .slices = rl_ssim_span_of(&plan->params.slices, box->first[RL_SLICE])};
    lay_out(plan, channels, tile->scratch, &b.work);
    const int64_t end = box->first[RL_COLUMN] + box->count[RL_COLUMN];
    for (int64_t column = box->first[RL_COLUMN]; column < end; column++) {
        b.columns = rl_ssim_span_of(&plan->params.columns, column);
        b.strip = (rl_strip){b.columns.first_pixel, b.columns.pixels, channels};
        b.next_strip = (rl_strip){b.columns.first_pixel + b.columns.owned,
                                  column + 1 < end ? b.columns.pixels : 0, channels};
        start_block(&b);
        for (int64_t y = 0; y < b.rows.windows; y += BAND_ROWS)
            run_band(&b, y);
        load_rows_until(&b, b.rows.pixels);
        write_sums(&b, box->first[RL_ROW], column);
    }
}

static void prepare(rl_job *job) {
    if (rl_ssim_prepare_cells(job))
        return;
    const rl_ssim_plan *plan = job->plan;
    const rl_ssim_axis *columns = &plan->params.columns;
    const int64_t channels =
        rl_clamp(MOST_LINE_VALUES / most_pixels(columns, columns->block), 1,
                 rl_min(rl_channels_together(&job->operands[RL_SSIM_A].array), MOST_CHANNELS));
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++)
        job->cpu.tile[axis] = job->cpu.grain[axis] = axis == RL_CHANNEL ? channels : 1;
    job->cpu.tile[RL_COLUMN] = job->knobs[RL_KNOB_SSIM_BLOCKS];
    job->cpu.kernel = plan->weights.separable ? "tuned separable" : "general";
    job->cpu.run = run_tile;
    job->cpu.flops = 1.8 * job->flops; /* Turning the sums, and operations that are no FMAs. */
    job->cpu.scratch_bytes = lay_out(plan, channels, NULL, &(workspace){0});
}

const rl_ssim_cpu SIMD_NAME(rl_ssim_kernels) = {prepare};
