/* Recognising the jobs that conv_bytes.cu can take, and sizing its launches. */
#include "ops/conv/conv.h"

#include <math.h>

enum { LEAST_ROWS = 8, LEAST_ROW_BYTES = 64, STRIPS_TO_FILL = 3000 };

/* The number of interleaved channels, if whole rows are dense. Otherwise 0. */
static int64_t dense_channels(const ridge_array *image) {
    const int64_t size = rl_size_of(image->type), channels = image->shape[RL_CHANNEL];
    if (image->strides[RL_COLUMN] == size)
        return 1;
    return image->strides[RL_CHANNEL] == size && image->strides[RL_COLUMN] == channels * size
               ? channels
               : 0;
}

/* Within these limits, no scaled product leaves the normal range. */
static bool put_weights(float *weights, const double *given, int64_t count, float scale) {
    bool fit = true;
    for (int64_t i = 0; i < count; i++) {
        weights[i] = (float)given[i] * scale;
        fit &= given[i] == 0 || (fabs(given[i]) >= 0x1p-70 && fabs(given[i]) <= 0x1p16);
    }
    return fit;
}

static bool plan_weights(const rl_weights *given, rl_byte_kernel *kernel) {
    const int64_t rows = given->rows, columns = given->columns;
    double column[RL_MOST_BYTE_SIDE] = {0}, row[RL_MOST_BYTE_SIDE] = {0};
    kernel->side = (int32_t)rl_max(rl_max(rows, columns) | 1, 3);
    kernel->is_separable = given->separable;
    if (given->separable) {
        for (int64_t i = 0; i < given->count; i++)
            *(i < rows ? &column[i] : &row[i - rows]) = rl_value_at(given, false, i);
    } else if (kernel->side > 3) {
        kernel->is_separable = rl_factor_matrix(given->matrix, rows, columns, false, column, row);
    }
    if (kernel->is_separable)
        return put_weights(kernel->weights, column, rows, RL_BYTE_RESCALE) &&
               put_weights(kernel->weights + kernel->side, row, columns, RL_BYTE_SCALE);
    bool fit = kernel->side <= RL_MOST_DENSE_BYTE_SIDE;
    for (int64_t i = 0; i < rows && fit; i++)
        fit = put_weights(kernel->weights + i * kernel->side, given->matrix + i * columns, columns,
                          RL_BYTE_SCALE);
    return fit;
}

/* Sets the runs that can read whole words, all of them among the inputs that the box needs. */
static void find_runs(rl_byte_parameters *p, int64_t columns) {
    const rl_image_axis *axis = &p->image.columns;
    const int64_t channels = p->kernel.together, start = p->first_column - p->left;
    const int64_t first = rl_max(start, 0);
    const int64_t last = rl_min(start + columns + p->kernel_columns - 1, axis->length) - 1;
    const int64_t size = rl_size_of(p->out.type);
    const bool are_dense =
        p->together == channels && axis->stride == channels &&
        p->out.columns.stride == channels * size &&
        (channels == 1 || (p->image.channel_stride == 1 && p->out.channel_stride == size));
    if (!are_dense || last < first ||
        rl_inner_offset(axis, last) - rl_inner_offset(axis, first) != (last - first) * channels)
        return;
    const int64_t read_bytes = 4 * (RL_BYTE_WORDS(p->kernel.side, channels) + 1);
    p->source = rl_inner_offset(axis, first) - (first - start) * channels;
    const int64_t first_run = rl_ceil_div((first - start) * channels + 3, RL_BYTE_RUN);
    const int64_t end_run =
        rl_min((last + 1 - start) * channels - read_bytes + RL_BYTE_RUN, columns * channels) /
        RL_BYTE_RUN;
    if (first_run < end_run) {
        p->first_run = (int32_t)first_run;
        p->end_run = (int32_t)end_run;
    }
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_conv_plan *plan = job->plan;
    const int64_t *count = tile->box->count;
    rl_byte_parameters *p = launch->parameters;
    *p = (rl_byte_parameters){
        rl_conv_input(job, tile->views, tile->box, 0),
        rl_conv_output(job, tile->views, tile->box),
        tile->box->first[RL_ROW],
        tile->box->first[RL_COLUMN],
        plan->above,
        plan->left,
        .rows = (int32_t)count[RL_ROW],
        .together = (int32_t)rl_min(plan->bytes.together, count[RL_CHANNEL]),
        .kernel_rows = (int32_t)plan->kernel.rows,
        .kernel_columns = (int32_t)plan->kernel.columns,
        .rounds_away = plan->rounding == RIDGE_ROUND_AWAY,
        .kernel = plan->bytes,
    };
    find_runs(p, count[RL_COLUMN]);
    const int64_t runs = p->end_run - p->first_run;
    p->fringe = (int32_t)(count[RL_COLUMN] * p->together - runs * RL_BYTE_RUN);
    p->fringe_blocks =
        (int32_t)rl_ceil_div(p->fringe * rl_ceil_div(p->rows, RL_FRINGE_ROWS), RL_BYTE_THREADS);
    p->strips_across = (int32_t)rl_ceil_div(runs, RL_WARP);
    launch->grid[1] = count[RL_CHANNEL] / p->together;
    launch->grid[2] = count[RL_BATCH];
    /* Each lane finds one of a strip's rows of inputs. */
    const int64_t strip_rows = p->rows * launch->grid[1] * launch->grid[2] * p->strips_across;
    p->strip_rows = (int32_t)rl_clamp(strip_rows / STRIPS_TO_FILL, 4, RL_WARP + 1 - p->kernel.side);
    launch->grid[0] =
        p->fringe_blocks + rl_ceil_div(p->strips_across * rl_ceil_div(p->rows, p->strip_rows),
                                       RL_BYTE_THREADS / RL_WARP);
    launch->threads = RL_BYTE_THREADS;
    launch->shared_bytes = 0;
}

#define NAMES(form, side)                                                                          \
    [side] = {[1] = "conv_bytes_" #form "_" #side "_1",                                            \
              [3] = "conv_bytes_" #form "_" #side "_3",                                            \
              [4] = "conv_bytes_" #form "_" #side "_4"}

bool rl_conv_prepare_bytes(rl_job *job) {
    static const char *const names[2][RL_MOST_BYTE_SIDE + 1][5] = {
        {NAMES(dense, 3), NAMES(dense, 5)},
        {NAMES(separable, 5), NAMES(separable, 7), NAMES(separable, 9)}};
    rl_conv_plan *plan = job->plan;
    const ridge_array *image = &job->operands[RL_CONV_IMAGE].array,
                      *out = &job->operands[RL_CONV_OUT].array;
    const int64_t channels = dense_channels(image);
    if (image->type != RIDGE_U8 || job->is_f64 || plan->resident.data || plan->cpu_fft_fmas ||
        rl_max(plan->kernel.rows, plan->kernel.columns) > RL_MOST_BYTE_SIDE ||
        (channels != 1 && channels != 3 && channels != 4) || dense_channels(out) != channels ||
        out->shape[RL_ROW] < LEAST_ROWS || out->shape[RL_COLUMN] * channels < LEAST_ROW_BYTES ||
        !rl_is_byte(plan->fill) || !plan_weights(&plan->kernel, &plan->bytes))
        return false;
    plan->bytes.together = (int32_t)channels;
    job->gpu.kernel = "strips of bytes";
    job->gpu.module = &rl_module_conv_bytes;
    job->gpu.function = names[plan->bytes.is_separable][plan->bytes.side][channels];
    job->gpu.describe = describe_launch;
    job->gpu.most[RL_BATCH] = 65535;
    job->gpu.most[RL_CHANNEL] = 1 << 10;
    job->gpu.most[RL_ROW] = 1 << 14; /* With the next, this keeps a fringe below 2^32 outputs. */
    job->gpu.most[RL_COLUMN] = 1 << 15;
    job->gpu.grain[RL_CHANNEL] = channels;
    job->gpu.grain[RL_ROW] = LEAST_ROWS;
    job->gpu.grain[RL_COLUMN] = (int64_t)RL_WARP * RL_BYTE_RUN;
    return true;
}
