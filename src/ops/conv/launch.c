/* Choosing a GPU kernel, and sizing its launches. */
#include "ops/conv/launch.h"

#include "ops/conv/conv.h"

#include <string.h>

enum { MOST_SHARED_BYTES = 48 * 1024, MOST_GRID_ROWS = 65535 };

static const double most_direct_flops = 2e11;

typedef enum method { TUNED, GENERAL, SEPARABLE, FFT } method;

typedef struct geometry {
    method method;
    int64_t size; /* Of one value. */
    int64_t threads, shared_bytes;
    int64_t tile_rows, tile_columns, tile_channels;
    int64_t block_rows, block_columns, pitch;
    bool is_banded;
} geometry;

static bool is_inline(const rl_weights *kernel, int64_t size) {
    const int64_t count =
        kernel->separable ? kernel->count : kernel->rows * rl_round_up(kernel->columns, 2);
    return kernel->values && count * size <= RL_CONV_INLINE_BYTES;
}

/* Interleaved channels share a tile, unless the kernel would take up most of its width. */
static geometry separable_geometry(const rl_job *job, int64_t size) {
    const rl_conv_plan *plan = job->plan;
    const int64_t halo = rl_min(plan->kernel.columns, RL_SEPARABLE_TAPS) - 1;
    int64_t channels = rl_channels_together(&job->operands[RL_CONV_IMAGE].array);
    if ((channels != 3 && channels != 4) || 3 * halo * channels > RL_SEPARABLE_THREADS ||
        !is_inline(&plan->kernel, size))
        channels = 1;
    const int64_t runs = RL_SEPARABLE_THREADS / RL_SEPARABLE_ROWS / channels;
    /* The last row's windows overhang. */
    const int64_t values = (RL_SEPARABLE_ROWS + 1) * RL_SEPARABLE_PITCH(size);
    return (geometry){SEPARABLE,
                      size,
                      RL_SEPARABLE_THREADS,
                      values * size,
                      RL_SEPARABLE_ROWS,
                      rl_min(runs * RL_SEPARABLE_RUN, RL_SEPARABLE_THREADS / channels - halo),
                      channels};
}

/* Sizes the shared memory for `rows` rows of pixels and a block of weights. A row is an odd number
 * of packets, and in f64 has room for the tensor cores' last step. */
static void lay_out(geometry *g, int64_t width, int64_t rows) {
    const int64_t length = 16 / g->size, halo = g->block_columns - 1;
    g->pitch = (rl_ceil_div(width + rl_round_up(halo, 4), length) | 1) * length;
    g->shared_bytes = (rows * g->pitch + g->block_rows * RL_CONV_BLOCK_COLUMNS) * g->size;
}

/* They are twice as fast, but a band is partly zeros. */
static bool suits_tensor_cores(const geometry *g) {
    const int64_t band = (g->block_rows + 1) * 4 * RL_CONV_BAND_STEPS(g->block_columns);
    return g->size == sizeof(double) && 5 * g->block_rows * g->block_columns > 3 * band;
}

static geometry geometry_of(const rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    const int64_t rows = plan->kernel.rows, columns = plan->kernel.columns;
    const int64_t size = job->is_f64 ? sizeof(double) : sizeof(float);
    if (plan->kernel.separable)
        return separable_geometry(job, size);
    geometry g = {.size = size, .tile_channels = 1};
    g.block_rows = rl_even_piece(rows, RL_CONV_BLOCK_ROWS);
    if (plan->gpu_uses_fft) {
        g.method = FFT;
        g.threads = RL_FFT_THREADS;
        g.tile_rows = plan->unit_rows;
        g.tile_columns = plan->unit_columns;
        g.block_columns = RL_FFT_DIRECT_BYTES / size;
        lay_out(&g, RL_FFT_THREADS / RL_FFT_ROWS * RL_CONV_RUN_BYTES / size, RL_FFT_ROWS);
        return g;
    }
    g.block_columns = rl_even_piece(columns, RL_CONV_BLOCK_COLUMNS);
    const bool is_one_block = rows == g.block_rows && columns == g.block_columns;
    g.method = is_one_block && is_inline(&plan->kernel, size) ? TUNED : GENERAL;
    g.is_banded = suits_tensor_cores(&g);
    g.tile_columns =
        RL_CONV_TILE_RUNS * (g.is_banded ? RL_CONV_BANDED_RUN_BYTES : RL_CONV_RUN_BYTES) / size;
    for (g.tile_rows = job->knobs[RL_KNOB_CONV_ROWS];; g.tile_rows /= 2) {
        g.threads = g.tile_rows * RL_CONV_TILE_RUNS;
        lay_out(&g, g.tile_columns, g.tile_rows + g.block_rows - 1);
        if (g.shared_bytes <= MOST_SHARED_BYTES)
            return g;
    }
}

static rl_weights gpu_weights(const rl_conv_plan *plan) {
    rl_weights weights = plan->kernel;
    if (weights.separable)
        weights.values = weights.spare;
    return weights;
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_box *box = tile->box;
    const rl_view *views = tile->views;
    const rl_conv_plan *plan = job->plan;
    const geometry g = geometry_of(job);
    const rl_box outputs = rl_outputs_of(job, box);
    rl_conv_parameters *p = launch->parameters;
    *p = (rl_conv_parameters){
        .image = rl_conv_input(job, views, box, 0),
        .out = rl_conv_output(job, views, box),
        .first_row = outputs.first[RL_ROW],
        .first_column = outputs.first[RL_COLUMN],
        .above = plan->above,
        .left = plan->left,
        .rows = (int32_t)outputs.count[RL_ROW],
        .columns = (int32_t)outputs.count[RL_COLUMN],
        .channels = (int32_t)outputs.count[RL_CHANNEL],
        .kernel_rows = (int32_t)plan->kernel.rows,
        .kernel_columns = (int32_t)plan->kernel.columns,
        .block_rows = (int32_t)g.block_rows,
        .block_columns = (int32_t)g.block_columns,
        .weight_pitch = (int32_t)plan->kernel.columns,
        .weight_step = 1,
        .pitch = (int32_t)g.pitch,
        .tile_columns = (int32_t)g.tile_columns,
        .rounds_away = plan->rounding == RIDGE_ROUND_AWAY,
        .fft = plan->fft,
        .spectrum = g.method == FFT ? views[job->operand_count - 1].data : NULL,
    };
    if (plan->resident.data) {
        p->weights = plan->resident.data;
        p->weight_pitch = (int32_t)(plan->resident.strides[0] / g.size);
        p->weight_step = (int32_t)(plan->resident.strides[1] / g.size);
    } else if (!is_inline(&plan->kernel, g.size)) {
        p->weights = views[RL_CONV_WEIGHTS].data;
    } else if (g.method == SEPARABLE) {
        memcpy(&p->inline_weights, gpu_weights(plan).values, (size_t)(plan->kernel.count * g.size));
    } else {
        p->weight_pitch = (int32_t)rl_round_up(plan->kernel.columns, 2);
        for (int64_t i = 0; i < plan->kernel.rows; i++)
            memcpy((char *)&p->inline_weights + i * p->weight_pitch * g.size,
                   (const char *)plan->kernel.values + i * plan->kernel.columns * g.size,
                   (size_t)(plan->kernel.columns * g.size));
    }

    launch->grid[0] =
        rl_ceil_div(p->columns, g.tile_columns) * rl_ceil_div(p->channels, g.tile_channels);
    launch->grid[1] = rl_ceil_div(p->rows, g.tile_rows);
    launch->grid[2] = box->count[RL_BATCH];
    launch->threads = (int)g.threads;
    launch->shared_bytes = (int)g.shared_bytes;
}

#define BOTH_TYPES(name)                                                                           \
    { "conv_" #name "_f32", "conv_" #name "_f64" }

static const char *function_name(const rl_weights *kernel, const geometry *g, bool is_f64) {
    static const char *const separable[][2] = {
        BOTH_TYPES(separable_large), BOTH_TYPES(separable_1), [3] = BOTH_TYPES(separable_3),
        BOTH_TYPES(separable_4)};
    static const char *const others[][2] = {
        [TUNED] = BOTH_TYPES(tuned), [GENERAL] = BOTH_TYPES(general), [FFT] = BOTH_TYPES(fft)};
    if (g->is_banded)
        return "conv_banded_f64";
    if (g->method != SEPARABLE)
        return others[g->method][is_f64];
    const bool is_large = kernel->columns > RL_SEPARABLE_TAPS || !is_inline(kernel, g->size);
    return separable[is_large ? 0 : g->tile_channels][is_f64];
}

void rl_conv_prepare_gpu(rl_job *job) {
    static const struct {
        const char *name;
        const rl_module *module;
    } methods[] = {[TUNED] = {"tuned direct", &rl_module_conv},
                   [GENERAL] = {"general", &rl_module_conv},
                   [SEPARABLE] = {"tuned separable", &rl_module_conv_separable},
                   [FFT] = {"FFT", &rl_module_conv_fft}};
    const rl_conv_plan *plan = job->plan;
    if (plan->planes > 1) {
        rl_conv_prepare_volume(job);
        return;
    }
    if (rl_conv_prepare_bytes(job))
        return;
    const geometry g = geometry_of(job);
    job->gpu.kernel = methods[g.method].name;
    job->gpu.module = methods[g.method].module;
    job->gpu.function = function_name(&plan->kernel, &g, job->is_f64);
    job->gpu.describe = describe_launch;

    job->gpu.most[RL_BATCH] = MOST_GRID_ROWS;
    job->gpu.most[RL_CHANNEL] = 1 << 10; /* These two keep the grid's x below 2^31. */
    job->gpu.most[RL_COLUMN] = (g.tile_columns << 20) / plan->unit_columns;
    job->gpu.most[RL_ROW] = MOST_GRID_ROWS * g.tile_rows / plan->unit_rows;
    job->gpu.grain[RL_BATCH] = 1;
    job->gpu.grain[RL_CHANNEL] = g.tile_channels;
    job->gpu.grain[RL_ROW] = rl_ceil_div(g.tile_rows, plan->unit_rows);
    job->gpu.grain[RL_COLUMN] = rl_ceil_div(g.tile_columns, plan->unit_columns);

    if (g.method == SEPARABLE)
        rl_scale_for_columns_first(&plan->kernel, job->is_f64, plan->kernel.spare);
    const rl_weights weights = gpu_weights(plan);
    if (plan->resident.data)
        job->operands[job->operand_count++] =
            (rl_operand){"kernel", RL_WHOLE, .array = plan->resident};
    else if (!is_inline(&weights, g.size))
        job->operands[job->operand_count++] = rl_weights_operand("kernel", &weights, job->is_f64);
    if (g.method == FFT) {
        const rl_weights spectrum = {.values = plan->kernel.spare,
                                     .count = (int64_t)plan->fft.lines * RL_FFT_ROWS};
        job->operands[job->operand_count++] = rl_weights_operand("kernel", &spectrum, job->is_f64);
        /* Every cell may fail, and must still end before a desktop's watchdog ends it. */
        const double flops_per_row = job->flops / (double)job->extent[RL_ROW];
        job->gpu.most[RL_ROW] =
            rl_clamp((int64_t)(most_direct_flops / flops_per_row), 1, MOST_GRID_ROWS);
    }
}
