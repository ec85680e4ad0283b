#include "ops/ssim/halve.h"
#include "ops/ssim/ssim.h"
#include "window/lines.h"

enum { TILE_ROWS = 32, TILE_COLUMNS = 1024 };

typedef struct workspace {
    real sums[2 * TILE_COLUMNS + VEC_LANES], line[2 * TILE_COLUMNS + VEC_LANES];
} workspace;

static void halve_row(const rl_halving *h, int which, const rl_box *box, int64_t y, workspace *w) {
    const rl_image *fine = &h->fine[which], *coarse = &h->coarse[which];
    const int64_t z = box->first[RL_SLICE], count = box->count[RL_COLUMN];
    const rl_strip strip = {rl_fine_index(&fine->columns, box->first[RL_COLUMN]), 2 * count, 1};
    for (int i = 0; i < 2 * h->slices; i++) {
        const rl_image slice = rl_slice_of(fine, rl_fine_slice(h, z) + i / 2);
        rl_load_line(i ? w->line : w->sums, &slice, rl_fine_index(&fine->rows, y) + i % 2, &strip);
        for (int64_t x = 0; i && x < strip.columns; x += VEC_LANES)
            vec_store(w->sums + x, vec_load(w->sums + x) + vec_load(w->line + x));
    }
    real *restrict out =
        (real *)(coarse->data + z * coarse->slices.stride + y * coarse->rows.stride) +
        box->first[RL_COLUMN];
    const real share = 1 / (real)(4 * h->slices);
    for (int64_t x = 0; x < count; x++)
        out[x] = share * (w->sums[2 * x] + w->sums[2 * x + 1]);
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    const rl_halving h = rl_halving_in(job, box, tile->views);
    for (int which = 0; which < 2; which++)
        for (int64_t y = 0; y < box->count[RL_ROW]; y++)
            halve_row(&h, which, box, box->first[RL_ROW] + y, tile->scratch);
}

static void prepare(rl_job *job) {
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++)
        job->cpu.tile[axis] = job->cpu.grain[axis] = 1;
    job->cpu.tile[RL_ROW] = TILE_ROWS;
    job->cpu.tile[RL_COLUMN] = job->cpu.grain[RL_COLUMN] = TILE_COLUMNS;
    job->cpu.run = run_tile;
    job->cpu.scratch_bytes = sizeof(workspace);
}

const rl_ssim_cpu SIMD_NAME(rl_ssim_halving_kernels) = {prepare};
