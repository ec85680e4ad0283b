/* A block is taken in bands of rows, and the kernel in parts, so that both stay in the cache. */
#include "ops/conv/gradient.h"
#include "window/lines.h"

enum { TAP_ROWS = 16, TAP_COLUMNS = 64, TOGETHER = 8 };

typedef struct workspace {
    real gradient[RL_GRADIENT_ROWS][RL_GRADIENT_COLUMNS + VEC_LANES];
    real pixels[RL_GRADIENT_ROWS + TAP_ROWS][RL_GRADIENT_COLUMNS + TAP_COLUMNS + VEC_LANES];
} workspace;

/* Adds to `count` neighbouring sums, the first of which is of the weight at row i and column j of
 * the part. The lanes past a row's end are left out, since they might turn infinity into NaN. */
SIMD_INLINE void add_products(const workspace *w, int64_t rows, int64_t columns, int64_t i,
                              int64_t j, const int count, double *sums) {
    const int64_t whole = columns / VEC_LANES * VEC_LANES;
    vec totals[TOGETHER] = {0};
    real rest[TOGETHER] = {0};
    for (int64_t y = 0; y < rows; y++) {
        const real *pixels = &w->pixels[y + i][j];
        for (int64_t x = 0; x < whole; x += VEC_LANES) {
            const vec gradient = vec_load(&w->gradient[y][x]);
            SIMD_UNROLL
            for (int k = 0; k < count; k++)
                totals[k] = vec_fma(gradient, vec_load(pixels + x + k), totals[k]);
        }
        for (int64_t x = whole; x < columns; x++)
            for (int k = 0; k < count; k++)
                rest[k] += w->gradient[y][x] * pixels[x + k];
    }
    for (int k = 0; k < count; k++) {
        for (int lane = 0; lane < VEC_LANES; lane++)
            rest[k] += totals[k][lane];
        sums[k] += rest[k];
    }
}

static void add_part(const workspace *w, int64_t rows, int64_t columns, int64_t i, int64_t taps,
                     double *sums) {
    int64_t j = 0;
    for (; j + TOGETHER <= taps; j += TOGETHER)
        add_products(w, rows, columns, i, j, TOGETHER, sums + j);
    for (; j + 3 <= taps; j += 3)
        add_products(w, rows, columns, i, j, 3, sums + j);
    if (taps - j == 2)
        add_products(w, rows, columns, i, j, 2, sums + j);
    else if (taps - j == 1)
        add_products(w, rows, columns, i, j, 1, sums + j);
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_kernel_gradient g = rl_kernel_gradient_in(job, tile->box, tile->views);
    workspace *w = tile->scratch;
    double *sums = (double *)(g.sums.data + g.first_block_row * g.sums.rows.stride +
                              g.first_block_column * g.sums.columns.stride);
    memset(sums, 0, (size_t)g.kernel_rows * g.kernel_columns * sizeof *sums);
    const int64_t left = g.first_block_column * RL_GRADIENT_COLUMNS,
                  first = g.first_block_row * g.block_rows;
    const int64_t columns = rl_min(RL_GRADIENT_COLUMNS, g.out_gradient.columns.length - left);
    const int64_t end = rl_min(first + g.block_rows, g.out_gradient.rows.length);
    for (int64_t top = first; top < end; top += RL_GRADIENT_ROWS) {
        const int64_t rows = rl_min(RL_GRADIENT_ROWS, end - top);
        for (int64_t y = 0; y < rows; y++)
            rl_load_line(w->gradient[y], &g.out_gradient, top + y, &(rl_strip){left, columns, 1});
        for (int64_t i = 0; i < g.kernel_rows && !(i && rl_tile_is_cancelled(tile)); i += TAP_ROWS)
            for (int64_t j = 0; j < g.kernel_columns; j += TAP_COLUMNS) {
                const int64_t tap_rows = rl_min(TAP_ROWS, g.kernel_rows - i);
                const int64_t taps = rl_min(TAP_COLUMNS, g.kernel_columns - j);
                for (int64_t y = 0; y < rows + tap_rows - 1; y++)
                    rl_load_line(w->pixels[y], &g.image, top + y + i - g.above,
                                 &(rl_strip){left + j - g.left, columns + taps - 1, 1});
                for (int64_t k = 0; k < tap_rows; k++)
                    add_part(w, rows, columns, k, taps, sums + (i + k) * g.kernel_columns + j);
            }
    }
}

static void prepare(rl_job *job) {
    for (int axis = 0; axis < RL_IMAGE_AXES; axis++)
        job->cpu.tile[axis] = job->cpu.grain[axis] = 1;
    job->cpu.kernel = "tuned direct";
    job->cpu.run = run_tile;
    job->cpu.scratch_bytes = sizeof(workspace);
}

const rl_kernel_gradient_cpu SIMD_NAME(rl_kernel_gradient_kernels) = {prepare};
