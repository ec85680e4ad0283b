#include "window/fold.h"
#include "window/lines.h"

enum { TILE_ROWS = 32, TILE_COLUMNS = 2048 };

typedef struct workspace {
    real sums[TILE_COLUMNS + VEC_LANES], line[TILE_COLUMNS + VEC_LANES];
} workspace;

/* Adds the places from `first` to `end` of one padded row to the pixels that stand there. */
static void add_padding(const rl_fold *fold, const char *row, int64_t first, int64_t end,
                        const rl_strip *strip, real *sums) {
    for (int64_t place = first; place < end; place++) {
        const int64_t x = rl_border_index(fold->border, place - fold->before[RL_COLUMN],
                                          fold->out.columns.length) -
                          strip->first_column;
        if (x >= 0 && x < strip->columns)
            sums[x] += *(const real *)(row + place * fold->padded.columns.stride);
    }
}

static void add_row(const rl_fold *fold, int64_t slice, int64_t row, const rl_strip *strip,
                    workspace *w) {
    const int64_t before = fold->before[RL_COLUMN];
    const rl_image padded = rl_slice_of(&fold->padded, slice);
    const char *own = rl_view_line(w->line, &padded, row,
                                   &(rl_strip){strip->first_column + before, strip->columns, 1});
    for (int64_t x = 0; x < strip->columns; x += VEC_LANES)
        vec_store(w->sums + x, vec_load(w->sums + x) + vec_load(own + x * (int64_t)sizeof(real)));
    const char *start = padded.data + row * padded.rows.stride;
    add_padding(fold, start, 0, before, strip, w->sums);
    add_padding(fold, start, before + fold->out.columns.length, padded.columns.length, strip,
                w->sums);
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    const rl_fold fold = rl_fold_in(job, box, tile->views);
    const rl_image out = rl_slice_of(&fold.out, box->first[RL_SLICE]);
    const rl_places slices = rl_places_of(&fold, RL_SLICE, box->first[RL_SLICE]);
    const rl_strip strip = {box->first[RL_COLUMN], box->count[RL_COLUMN], 1};
    workspace *w = tile->scratch;
    for (int64_t y = box->first[RL_ROW]; y < box->first[RL_ROW] + box->count[RL_ROW]; y++) {
        const rl_places rows = rl_places_of(&fold, RL_ROW, y);
        memset(w->sums, 0, (size_t)(strip.columns + VEC_LANES) * sizeof(real));
        RL_FOR_EACH_PLACE (slice, slices)
            RL_FOR_EACH_PLACE (row, rows)
                add_row(&fold, slice, row, &strip, w);
        rl_store_line(&out, y, &strip, w->sums, RIDGE_ROUND_EVEN, false);
    }
}

static void prepare(rl_job *job) {
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++)
        job->cpu.tile[axis] = job->cpu.grain[axis] = 1;
    job->cpu.tile[RL_ROW] = TILE_ROWS;
    job->cpu.tile[RL_COLUMN] = job->cpu.grain[RL_COLUMN] = TILE_COLUMNS;
    job->cpu.run = run_tile;
    job->cpu.scratch_bytes = sizeof(workspace);
}

const rl_fold_cpu SIMD_NAME(rl_fold_kernels) = {prepare};
