/* ffmpeg's convention on planes of bytes, which is how video is usually scored. Its 8x8 boxes at
 * stride 4 are each four cells of 4x4 pixels. A lane sums a cell, and since even a box's squares
 * stay below 2^24, every moment is exact in f32 and needs no pivot. */
#include "ops/ssim/formula.h"
#include "window/lines.h"

#if SIMD_BITS == 32

enum { CELL = 4, BOX = 2 * CELL, MOST_WINDOWS = 1024, CAPACITY = MOST_WINDOWS + 2 * VEC_LANES };

typedef int32_t words __attribute__((vector_size(VEC_BYTES)));

/* Each array has a value for each column of the tile. */
typedef struct workspace {
    float cells[2][RL_MOMENTS][CAPACITY]; /* This row of cells, and the one above. */
    float loss[CAPACITY], errors[CAPACITY], values[CAPACITY];
} workspace;

static const char *pixel_at(const rl_image *image, int64_t y, int64_t x) {
    return image->data + y * image->rows.stride + x;
}

SIMD_INLINE void sum_cells(const rl_image *images, int64_t y, int64_t x, size_t bytes, vec *sums) {
    SIMD_UNROLL
    for (int row = 0; row < CELL; row++) {
        words first = {0}, second = {0};
        memcpy(&first, pixel_at(&images[0], y + row, x), bytes);
        memcpy(&second, pixel_at(&images[1], y + row, x), bytes);
        SIMD_UNROLL
        for (int column = 0; column < CELL; column++) {
            const words a = first >> 8 * column & 255, b = second >> 8 * column & 255;
            const vec s = __builtin_convertvector(a + b, vec);
            const vec d = __builtin_convertvector(a - b, vec);
            sums[RL_MEAN_S] += s;
            sums[RL_MEAN_D] += d;
            sums[RL_SQUARE_S] = vec_fma(s, s, sums[RL_SQUARE_S]);
            sums[RL_SQUARE_D] = vec_fma(d, d, sums[RL_SQUARE_D]);
        }
    }
}

static void sum_row(const rl_image *images, int64_t y, int64_t left, int64_t count,
                    float cells[RL_MOMENTS][CAPACITY]) {
    for (int64_t i = 0; i < count; i += VEC_LANES) {
        vec sums[RL_MOMENTS] = {0};
        if (i + VEC_LANES <= count)
            sum_cells(images, y, left + i * CELL, VEC_BYTES, sums);
        else
            sum_cells(images, y, left + i * CELL, (size_t)(count - i) * CELL, sums);
        for (int m = 0; m < RL_MOMENTS; m++)
            vec_store(&cells[m][i], sums[m]);
    }
}

static void finish_row(workspace *w, const formula *f, int64_t windows) {
    for (int64_t i = 0; i < windows; i += VEC_LANES) {
        vec sums[RL_MOMENTS];
        for (int m = 0; m < RL_MOMENTS; m++) {
            const float *one = &w->cells[0][m][i], *other = &w->cells[1][m][i];
            sums[m] = (vec_load(one) + vec_load(one + 1) + vec_load(other) + vec_load(other + 1)) *
                      (1.0F / (BOX * BOX));
        }
        const vec loss = 2 * half_loss(f, sums);
        vec_store(w->loss + i, vec_load(w->loss + i) + loss);
        vec_store(w->values + i, 1 - loss);
    }
}

/* The error of a block's pixels that lie past the image's last whole cell. */
static double leftover_error(const rl_image *images, const rl_ssim_span *rows,
                             const rl_ssim_span *columns) {
    double error = 0;
    for (int64_t y = 0; y < rows->owned; y++)
        for (int64_t x = y < rows->owned / CELL * CELL ? columns->owned / CELL * CELL : 0;
             x < columns->owned; x++) {
            const int64_t row = rows->first_pixel + y, column = columns->first_pixel + x;
            const int difference = (uint8_t)*pixel_at(&images[0], row, column) -
                                   (uint8_t)*pixel_at(&images[1], row, column);
            error += difference * difference;
        }
    return error;
}

static void write_sums(const rl_ssim_params *params, const rl_ssim_images *images,
                       const rl_box *box, const workspace *w) {
    const rl_ssim_span rows = rl_ssim_span_of(&params->rows, box->first[RL_ROW]);
    const rl_image *sums = &images->sums;
    for (int64_t i = 0; i < box->count[RL_COLUMN]; i++) {
        const int64_t column = box->first[RL_COLUMN] + i, first = i * params->columns.block;
        const rl_ssim_span columns = rl_ssim_span_of(&params->columns, column);
        rl_ssim_sums own = {0, leftover_error(images->pixels, &rows, &columns), 0};
        for (int64_t x = 0; x < columns.windows; x++)
            own.loss += w->loss[first + x];
        for (int64_t x = 0; x < columns.owned / CELL; x++)
            own.squared_error += w->errors[first + x];
        memcpy(sums->data + box->first[RL_ROW] * sums->rows.stride + column * sums->columns.stride,
               &own, sizeof own);
    }
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    const rl_ssim_params *params = &((const rl_ssim_plan *)job->plan)->params;
    const rl_ssim_images images = rl_ssim_images_in(job, box, tile->views);
    const rl_ssim_span rows = rl_ssim_span_of(&params->rows, box->first[RL_ROW]);
    const int64_t left = box->first[RL_COLUMN] * params->columns.block;
    const int64_t windows =
        rl_min(box->count[RL_COLUMN] * params->columns.block, params->columns.windows - left);
    const formula f = formula_of(params, (rl_ssim_shift){0}, (rl_ssim_shift){0});
    workspace *w = memset(tile->scratch, 0, sizeof *w);
    for (int64_t y = 0; y <= rows.windows; y++) {
        sum_row(images.pixels, rows.first_pixel + y * CELL, left * CELL, windows + 1,
                w->cells[y % 2]);
        for (int64_t i = 0; i <= windows && y < rows.owned / CELL; i++)
            w->errors[i] += w->cells[y % 2][RL_SQUARE_D][i];
        if (!y)
            continue;
        finish_row(w, &f, windows);
        if (images.map.data)
            rl_store_line(&images.map, rows.first_window + y - 1, &(rl_strip){left, windows, 1},
                          w->values, RIDGE_ROUND_EVEN, false);
    }
    write_sums(params, &images, box, w);
}

static bool has_cells(const rl_job *job) {
    const rl_ssim_plan *plan = job->plan;
    const rl_weights *w = &plan->weights;
    const ridge_array *a = &job->operands[RL_SSIM_A].array, *b = &job->operands[RL_SSIM_B].array;
    if (a->type != RIDGE_U8 || a->strides[RL_COLUMN] != 1 || b->strides[RL_COLUMN] != 1 ||
        plan->convention->border != RIDGE_BORDER_VALID || plan->convention->stride != CELL ||
        plan->params.opaque || plan->convention->is_volume || plan->partials_operand ||
        w->rows != BOX || w->columns != BOX)
        return false;
    for (int i = 0; i < BOX * BOX; i++)
        if (w->matrix[i] != 1.0 / (BOX * BOX))
            return false;
    return true;
}

bool rl_ssim_prepare_cells(rl_job *job) {
    if (!has_cells(job))
        return false;
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++)
        job->cpu.tile[axis] = job->cpu.grain[axis] = 1;
    job->cpu.tile[RL_COLUMN] =
        MOST_WINDOWS / ((const rl_ssim_plan *)job->plan)->params.columns.block;
    job->cpu.kernel = "tuned cells";
    job->cpu.run = run_tile;
    job->cpu.scratch_bytes = sizeof(workspace);
    return true;
}

#else

bool rl_ssim_prepare_cells(rl_job *job) {
    (void)job;
    return false;
}

#endif
