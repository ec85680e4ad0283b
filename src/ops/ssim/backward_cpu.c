/* A tile is computed a band of rows at a time. Each partial is laid on its grid in lines, and
 * filtered as a convolution would be. */
#include "ops/ssim/backward.h"
#include "window/filter.h"

enum {
    BAND_ROWS = 32 / RL_BAND_ROWS * RL_BAND_ROWS,
    TAP_COLUMNS = 64, /* A wider window is taken in parts, so that its lines fit their pitch. */
};

typedef struct lines {
    real at[BAND_ROWS][RL_PITCH];
} lines;

typedef struct workspace {
    lines sums[RL_PARTIALS], down;
    real pixels[2][RL_PITCH], weights[RL_PITCH], windows[RL_PITCH], out[RL_PITCH];
    real grid[][RL_PITCH]; /* The rows under a band. */
} workspace;

typedef struct tile_state {
    const rl_ssim_plan *plan;
    const rl_tile *tile;
    rl_ssim_images images;
    rl_adjoint adjoint;
    int64_t slice;
    rl_strip strip;
    workspace *work;
} tile_state;

/* Adds `factor` times one row of windows to `count` places of the grid from `first` on. */
static void add_windows(const tile_state *t, const rl_image *partial, int64_t slice, int64_t row,
                        int64_t first, int64_t count, real factor, real *line) {
    const int64_t stride = t->plan->params.columns.stride;
    const int64_t low = rl_ceil_div(rl_max(first, 0), stride);
    const int64_t end =
        rl_min(rl_ceil_div(rl_max(first + count, 0), stride), partial->columns.length);
    if (low >= end)
        return;
    const real *values = (const real *)(partial->data + slice * partial->slices.stride +
                                        row * partial->rows.stride) +
                         low;
    if (t->adjoint.weights.data) {
        const rl_image weights = rl_slice_of(&t->adjoint.weights, slice);
        rl_load_line(t->work->weights, &weights, row, &(rl_strip){low, end - low, 1});
        for (int64_t i = 0; i < end - low; i++)
            t->work->windows[i] = values[i] * t->work->weights[i];
        values = t->work->windows;
    }
    line += low * stride - first;
    if (stride == 1)
        for (int64_t i = 0; i < end - low; i++)
            line[i] += factor * values[i];
    else
        for (int64_t i = 0; i < end - low; i++)
            line[i * stride] += factor * values[i];
}

static void load_grid_row(const tile_state *t, const rl_image *partial, int64_t y, int64_t first,
                          int64_t count, real *line) {
    const rl_ssim_params *params = &t->plan->params;
    const int64_t row = rl_window_on_grid(&params->rows, y), slices = params->slices.size;
    if (row >= 0 && slices * params->slices.stride == 1 && !t->adjoint.weights.data) {
        const rl_image slice = rl_slice_of(partial, t->slice);
        rl_load_line(line, &slice, row, &(rl_strip){first, count, 1});
        return;
    }
    memset(line, 0, (size_t)(count + VEC_LANES) * sizeof *line);
    for (int64_t k = 0; k < slices && row >= 0; k++) {
        const int64_t slice =
            rl_window_on_grid(&params->slices, t->slice - t->adjoint.slices.lead + k);
        if (slice >= 0)
            add_windows(t, partial, slice, row, first, count,
                        (real)t->plan->convention->slice_weights[slices - 1 - k], line);
    }
}

static rl_image partial_of(const tile_state *t, int64_t index) {
    rl_image partial = t->images.partials;
    partial.data += index * t->images.partial_stride;
    return partial;
}

static void sum_partial(const tile_state *t, int64_t index, int64_t top, int64_t rows) {
    const rl_weights *weights = &t->plan->weights;
    const real *turned = weights->spare;
    const rl_image partial = partial_of(t, index);
    workspace *w = t->work;
    const int64_t first_row = top - t->adjoint.rows.lead, grid_rows = rows + weights->rows - 1;
    const int64_t width = t->strip.columns, steps = rl_ceil_div(width, VEC_LANES);
    for (int64_t j = 0; j < weights->columns && !(j && rl_tile_is_cancelled(t->tile));
         j += TAP_COLUMNS) {
        const int64_t taps = rl_min(TAP_COLUMNS, weights->columns - j);
        const rl_strip grid = {t->strip.first_column - t->adjoint.columns.lead + j,
                               width + taps - 1, 1};
        for (int64_t y = 0; y < grid_rows; y++)
            load_grid_row(t, &partial, first_row + y, grid.first_column, grid.columns, w->grid[y]);
        /* Next come the following partial, and after the last the pixels. */
        rl_lookahead ahead[2] = {0};
        const rl_image next = partial_of(t, (index + 1) % t->images.partial_count);
        const bool is_last = index + 1 == t->images.partial_count;
        if (!t->plan->convention->is_volume && t->plan->params.rows.stride == 1) {
            ahead[0] =
                rl_look_ahead(&next, first_row + is_last * rows, grid_rows, &grid, 4 * steps);
            if (index < 2)
                ahead[1] = rl_look_ahead(&t->images.pixels[index], top, rows, &t->strip, 4 * steps);
        }
        real *sums = w->sums[index].at[0];
        if (weights->separable) {
            rl_filter(w->down.at[0], w->grid[0], rows, grid.columns,
                      &(rl_taps){turned, weights->rows, 1, 1, 1}, false, ahead);
            rl_filter(sums, w->down.at[0], rows, width,
                      &(rl_taps){turned + weights->rows + j, 1, taps, taps, 1}, j > 0, ahead);
        } else {
            rl_filter(sums, w->grid[0], rows, width,
                      &(rl_taps){turned + j, weights->rows, taps, weights->columns, 1}, j > 0,
                      ahead);
        }
    }
}

static void add_coarse(const tile_state *t, const rl_image *coarse, int64_t y, real *out) {
    const rl_ssim_params *params = &t->plan->params;
    const int64_t z = rl_coarse_index(&params->slices, t->slice - t->adjoint.slices.padding);
    const int64_t row = rl_coarse_index(&params->rows, y - t->adjoint.rows.padding);
    const int64_t first = t->strip.first_column - t->adjoint.columns.padding;
    const int64_t low = rl_max(first, 0),
                  end = rl_min(first + t->strip.columns, params->columns.length);
    if (z < 0 || row < 0)
        return;
    const real *values =
        (const real *)(coarse->data + z * coarse->slices.stride + row * coarse->rows.stride);
    const int64_t odd = params->columns.length & 1;
    const real share = (real)t->adjoint.coarse_share;
    for (int64_t x = low; x < end; x++)
        out[x - first] += share * values[(x + odd) >> 1];
}

static void finish_band(const tile_state *t, int64_t top, int64_t rows) {
    const rl_adjoint *adjoint = &t->adjoint;
    workspace *w = t->work;
    const double slope = adjoint->slopes.data ? *(const double *)adjoint->slopes.data : 1;
    const vec scale = vec_splat((real)(adjoint->scale * slope));
    const vec offset = vec_splat((real)t->plan->params.sum_offset);
    const rl_strip strip = {t->strip.first_column - adjoint->columns.padding, t->strip.columns, 1};
    const int64_t z = t->slice - adjoint->slices.padding;
    const rl_image images[] = {rl_slice_of(&t->images.pixels[0], z),
                               rl_slice_of(&t->images.pixels[1], z)};
    for (int64_t y = 0; y < rows; y++) {
        const char *pixels[2];
        for (int i = 0; i < 2; i++)
            pixels[i] =
                rl_view_line(w->pixels[i], &images[i], top + y - adjoint->rows.padding, &strip);
        for (int which = 0; which < 2 && adjoint->gradients[which].data; which++) {
            for (int64_t x = 0; x < strip.columns; x += VEC_LANES) {
                const vec own = vec_load(pixels[which] + x * (int64_t)sizeof(real));
                const vec other = vec_load(pixels[!which] + x * (int64_t)sizeof(real));
                const vec sum = vec_fma(own + other + offset, vec_load(&w->sums[RL_BY_S].at[y][x]),
                                        vec_load(&w->sums[RL_FOR_A + which].at[y][x]));
                vec_store(w->out + x,
                          scale * vec_fma(own - other, vec_load(&w->sums[RL_BY_D].at[y][x]), sum));
            }
            if (adjoint->coarse[which].data)
                add_coarse(t, &adjoint->coarse[which], top + y, w->out);
            const rl_image gradient = rl_slice_of(&adjoint->gradients[which], t->slice);
            rl_store_line(&gradient, top + y, &t->strip, w->out, RIDGE_ROUND_EVEN, false);
        }
    }
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    tile_state t = {job->plan,
                    tile,
                    rl_ssim_images_in(job, box, tile->views),
                    rl_adjoint_in(job, box, tile->views),
                    box->first[RL_SLICE],
                    .work = tile->scratch};
    const rl_adjoint_axis *rows = &t.adjoint.rows, *columns = &t.adjoint.columns;
    t.strip =
        (rl_strip){box->first[RL_COLUMN] * columns->block,
                   rl_adjoint_count(columns, box->first[RL_COLUMN], box->count[RL_COLUMN]), 1};
    const int64_t first = box->first[RL_ROW] * rows->block;
    const int64_t end = first + rl_adjoint_count(rows, box->first[RL_ROW], box->count[RL_ROW]);
    for (int64_t top = first; top < end && !rl_tile_is_cancelled(tile); top += BAND_ROWS) {
        const int64_t count = rl_min(BAND_ROWS, end - top);
        for (int64_t index = 0; index < t.images.partial_count; index++)
            sum_partial(&t, index, top, count);
        finish_band(&t, top, count);
    }
}

static void prepare(rl_job *job) {
    const rl_backward_plan *plan = job->plan;
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++)
        job->cpu.tile[axis] = job->cpu.grain[axis] = 1;
    job->cpu.tile[RL_COLUMN] = (RL_PITCH - TAP_COLUMNS - VEC_LANES) / plan->adjoint.columns.block;
    job->cpu.run = run_tile;
    job->cpu.scratch_bytes = (int64_t)sizeof(workspace) + (BAND_ROWS + plan->forward.weights.rows) *
                                                              (int64_t)sizeof(real[RL_PITCH]);
}

const rl_ssim_cpu SIMD_NAME(rl_ssim_backward_kernels) = {prepare};
