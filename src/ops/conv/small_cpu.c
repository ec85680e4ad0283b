/* A kernel so small that memory is the limit. Outputs whose windows lie inside the image are summed
 * from the image straight into the output, a long row at a time. The others are left to the direct
 * kernel, which adds in the same order. */
#include "ops/conv/cpu.h"

enum { MOST_SIDE = 3, TILE_BYTES = 32 * 1024 };

SIMD_INLINE void filter_row(char *out, const char *in, const rl_image *image, int64_t count,
                            const real *weights, const int rows, const int columns) {
    const int64_t down = image->rows.stride, across = image->columns.stride;
    vec splats[MOST_SIDE * MOST_SIDE];
    SIMD_UNROLL
    for (int k = 0; k < rows * columns; k++)
        splats[k] = vec_splat(weights[k]);
    /* The first and last vectors overlap their neighbours, so that the others' stores are aligned.
     */
    const int64_t last = (count - VEC_LANES) * (int64_t)sizeof(real);
    const int64_t skew = (int64_t)((uintptr_t)out % VEC_BYTES / sizeof(real) * sizeof(real));
    for (int64_t next = -skew; next < last + VEC_BYTES; next += VEC_BYTES) {
        const int64_t at = rl_clamp(next, 0, last);
        vec sum = {0};
        SIMD_UNROLL
        for (int j = 0; j < columns; j++) {
            SIMD_UNROLL
            for (int i = 0; i < rows; i++)
                sum = vec_fma(splats[i * columns + j], vec_load(in + at + i * down + j * across),
                              sum);
        }
        vec_store(out + at, sum);
    }
}

static void filter_inside(const rl_job *job, const rl_box *box, const rl_view *views) {
    const rl_conv_plan *plan = job->plan;
    const rl_image image =
        rl_image_in(&job->operands[RL_CONV_IMAGE], &views[RL_CONV_IMAGE], box, 0);
    const rl_image out = rl_image_in(&job->operands[RL_CONV_OUT], &views[RL_CONV_OUT], box, 0);
    const int64_t x = box->first[RL_COLUMN], count = box->count[RL_COLUMN] * box->count[RL_CHANNEL];
    for (int64_t y = box->first[RL_ROW]; y < box->first[RL_ROW] + box->count[RL_ROW]; y++) {
        const char *source = image.data + (y - plan->above) * image.rows.stride +
                             (x - plan->left) * image.columns.stride;
        char *target = out.data + y * out.rows.stride + x * out.columns.stride;
#define SHAPE(height, width)                                                                       \
    if (plan->kernel.rows == (height) && plan->kernel.columns == (width))                          \
        filter_row(target, source, &image, count, plan->kernel.values, height, width);
#define HEIGHT(height) SHAPE(height, 1) SHAPE(height, 2) SHAPE(height, 3)
        HEIGHT(1) HEIGHT(2) HEIGHT(3)
#undef HEIGHT
#undef SHAPE
    }
}

/* Whether a box's rows of this operand are dense runs of the arithmetic type. */
static bool is_dense(const ridge_array *array, const int64_t *strides, int64_t channels) {
    return array->type == REAL_TYPE && strides[RL_COLUMN] == channels * (int64_t)sizeof(real) &&
           (channels == 1 || strides[RL_CHANNEL] == sizeof(real));
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    const rl_view *views = tile->views;
    const ridge_array *image = &job->operands[RL_CONV_IMAGE].array;
    const int64_t channels = box->count[RL_CHANNEL];
    rl_box inside = *box;
    for (int axis = RL_ROW; axis <= RL_COLUMN; axis++) {
        const rl_halo *halo = &job->operands[RL_CONV_IMAGE].halo[axis];
        inside.first[axis] = rl_max(box->first[axis], -halo->offset);
        inside.count[axis] = rl_min(box->first[axis] + box->count[axis],
                                    image->shape[axis] - halo->offset - halo->span + 1) -
                             inside.first[axis];
    }
    if (inside.count[RL_ROW] < 1 || inside.count[RL_COLUMN] * channels < VEC_LANES ||
        !is_dense(image, views[RL_CONV_IMAGE].strides, channels) ||
        !is_dense(&job->operands[RL_CONV_OUT].array, views[RL_CONV_OUT].strides, channels)) {
        rl_conv_directly(job, tile, box);
        return;
    }
    filter_inside(job, &inside, views);
    rl_box rest = *box;
    for (int axis = RL_ROW; axis <= RL_COLUMN; axis++) {
        rl_box before = rest, after = rest;
        before.count[axis] = inside.first[axis] - box->first[axis];
        after.first[axis] = inside.first[axis] + inside.count[axis];
        after.count[axis] = box->count[axis] - before.count[axis] - inside.count[axis];
        if (before.count[axis])
            rl_conv_directly(job, tile, &before);
        if (after.count[axis])
            rl_conv_directly(job, tile, &after);
        rest.first[axis] = inside.first[axis];
        rest.count[axis] = inside.count[axis];
    }
}

void rl_conv_prepare_small(rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    const int64_t channels = job->cpu.tile[RL_CHANNEL];
    if (rl_max(plan->kernel.rows, plan->kernel.columns) > MOST_SIDE || plan->streams_output)
        return;
    for (int i = RL_CONV_IMAGE; i <= RL_CONV_OUT; i++)
        if (!is_dense(&job->operands[i].array, job->operands[i].array.strides, channels))
            return;
    job->cpu.run = run_tile;
    job->cpu.flops = job->flops;
    job->cpu.tile[RL_COLUMN] = TILE_BYTES / (channels * (int64_t)sizeof(real));
}
