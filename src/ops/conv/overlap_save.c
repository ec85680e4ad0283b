/* Choosing the tiles of overlap_save.h, and readying its job. */
#include "cpu/detect.h"
#include "ops/conv/conv.h"

#include <float.h>
#include <math.h>

RL_VARIANTS_F64(rl_overlap_save_cpu, rl_overlap_save_kernels);

enum { LEAST_WEIGHTS = 100, LEAST_SIDE = 16, MOST_VALUES = 1 << 25 };

/* How far the bound of an ordinary output must exceed its error. To beat the FFT of fft.h, whose
 * errors come from one column only, the shadows of a photograph must pass too. */
static const double least_margin = 1.8, least_margin_against_fft = 10;

static const int job_axes[RL_TILE_AXES] = {RL_OUTER, RL_ROW, RL_COLUMN};

static int64_t outputs_along(const rl_overlap_save *tiles, int axis) {
    const int64_t valid = tiles->length[axis] - tiles->taps[axis] + 1 + tiles->skipped[axis];
    if (!tiles->is_folded || axis == RL_TILE_PLANES)
        return valid;
    return axis == RL_TILE_ROWS ? 1 : valid * tiles->length[RL_TILE_ROWS];
}

/* Of complex numbers, in one transform. */
static double points_of(const rl_overlap_save *tiles) {
    double points = 1;
    for (int axis = 0; axis < RL_TILE_AXES; axis++)
        if (tiles->taps[axis] > 1)
            points *= (double)tiles->length[axis] / (axis == RL_TILE_ROWS ? 2 : 1);
    return points;
}

typedef struct search {
    const rl_conv_plan *plan;
    const ridge_array *image, *out;
    bool has_zero_border;
    int isa;
    double norm, magnitude; /* Of the weights: the Euclidean one, and the sum of theirs. */
    rl_overlap_save trial, best;
    double least;
} search;

/* Completes s->trial, and returns its cost in FMAs of f64. */
static double weigh(search *s) {
    rl_overlap_save *tiles = &s->trial;
    const ridge_array *out = s->out;
    const double points = points_of(tiles), rounds = log2(points);
    /* As in fft.c: two forward transforms, a product and an inverse. */
    tiles->error_per_norm = 1.01 * DBL_EPSILON / 2 * ((2 * 2.71 + 3.71) * rounds + 3) * s->norm *
                            (s->isa == RL_ISA_GENERIC ? 1.6 : 1);
    const double margin = s->plan->cpu_fft_fmas ? least_margin_against_fft : least_margin;
    if (tiles->allowed * s->magnitude < margin * tiles->error_per_norm * sqrt(2 * points))
        return INFINITY;
    double count = (double)rl_element_count(out), values = 1;
    for (int axis = 0; axis < RL_TILE_AXES; axis++) {
        const int64_t length = job_axes[axis] < out->ndim ? out->shape[job_axes[axis]] : 1;
        count *= (double)rl_ceil_div(length, outputs_along(tiles, axis)) / (double)length;
        values *= (double)tiles->length[axis];
    }
    tiles->pitch = tiles->length[RL_TILE_COLUMNS] + RL_CACHE_LINE / (int64_t)sizeof(double);
    tiles->flops = (count + 0.5) * values * (6 * rounds + 3);
    /* Moving a value costs more with each level of cache that the tile outgrows, and in short rows.
     * A few tiles leave cores idle. */
    const double moving = (values <= 1 << 16   ? 60
                           : values <= 1 << 20 ? 110
                                               : 180) +
                          3000 / (double)tiles->length[RL_TILE_COLUMNS];
    return (count + 0.8 * (1 + tiles->has_negative)) * values * (4.5 * rounds + moving) *
           (count < 8 ? 1.2 : 1);
}

static int64_t shortest(const rl_overlap_save *tiles, int axis) {
    int64_t length = axis == RL_TILE_PLANES ? 1 : LEAST_SIDE;
    while (length < tiles->taps[axis])
        length *= 2;
    return length;
}

/* The outputs must fit, and what wraps round must land before them. */
static int64_t zeros_to_skip(const search *s, int axis, int64_t length) {
    if (!s->has_zero_border || s->plan->planes > 1 || s->trial.is_folded || axis == RL_TILE_PLANES)
        return 0;
    const int own = job_axes[axis];
    const int64_t zeros = s->plan->window.before[own];
    const bool fits = length >= s->out->shape[own] + s->trial.taps[axis] - 1 - zeros &&
                      length >= s->image->shape[own] + zeros;
    return fits ? rl_max(zeros, 0) : 0;
}

/* Tries every length from this axis on. */
static void try_lengths(search *s, int axis, int64_t values) {
    if (axis == RL_TILE_AXES) {
        const double cost = weigh(s);
        if (cost < s->least) {
            s->least = cost;
            s->best = s->trial;
        }
        return;
    }
    const int64_t first = shortest(&s->trial, axis);
    const int64_t last = first << (s->trial.taps[axis] > 1 ? 4 : axis == RL_TILE_COLUMNS ? 2 : 0);
    for (int64_t length = first; length <= last && length * values <= MOST_VALUES; length *= 2) {
        s->trial.length[axis] = length;
        s->trial.skipped[axis] = zeros_to_skip(s, axis, length);
        try_lengths(s, axis + 1, values * length);
    }
}

double rl_plan_overlap_save(const rl_job *shared, int isa) {
    rl_conv_plan *plan = shared->plan;
    const rl_operand *image = &shared->operands[RL_CONV_IMAGE];
    const ridge_array *out = &shared->operands[RL_CONV_OUT].array;
    const bool is_f64 = shared->is_f64;
    const rl_weights *kernel = &plan->kernel;
    if (kernel->count < LEAST_WEIGHTS || plan->planes > plan->window.size[RL_OUTER])
        return INFINITY;
    rl_overlap_save trial = {
        .taps = {plan->planes, kernel->rows, kernel->columns},
        .is_folded = plan->planes * kernel->rows == 1 && out->shape[RL_ROW] < LEAST_SIDE,
        .allowed = (double)kernel->count * (is_f64 ? DBL_EPSILON : FLT_EPSILON),
    };
    double squares = 0, magnitude = 0;
    for (int64_t i = 0; i < kernel->count; i++) {
        squares += kernel->matrix[i] * kernel->matrix[i];
        magnitude += fabs(kernel->matrix[i]);
        trial.has_negative |= kernel->matrix[i] < 0;
    }
    /* Within this range nothing overflows before a squared norm does, or underflows visibly. */
    if (!(magnitude > 0x1p-100 && magnitude < 0x1p100))
        return INFINITY;
    search s = {plan,
                &image->array,
                out,
                image->border <= RIDGE_BORDER_CONSTANT && plan->fill == 0,
                isa,
                sqrt(squares),
                magnitude,
                trial,
                .least = INFINITY};
    try_lengths(&s, 0, 1);
    plan->tiles = s.best;
    return s.least * (is_f64 ? 1 : 2) / (double)rl_element_count(out);
}

static ridge_status run_job(ridge_context *context, const rl_job *shared, rl_conv_plan *plan) {
    int64_t units[RIDGE_MAX_DIMS] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int axis = 0; axis < RL_TILE_AXES; axis++)
        units[job_axes[axis]] = outputs_along(&plan->tiles, axis);
    const rl_operand *image = &shared->operands[RL_CONV_IMAGE];
    rl_operand operands[RL_CONV_OPERANDS];
    rl_job job = rl_window_job(&image->array, &shared->operands[RL_CONV_OUT].array, &plan->window,
                               image->border, units, operands);
    job.plan = plan;
    job.flops = shared->cpu.flops;
    job.cpu.scratch_bytes = shared->cpu.scratch_bytes;
    rl_overlap_save_kernels[context->isa]->prepare(&job);
    return rl_step(context, &job);
}

ridge_status rl_step_overlap_save(ridge_context *context, const rl_job *shared) {
    rl_conv_plan *plan = shared->plan;
    rl_overlap_save *tiles = &plan->tiles;
    const int64_t *length = tiles->length, values = rl_tile_values(tiles);
    const int64_t nodes =
        rl_max(rl_max(length[RL_TILE_PLANES], length[RL_TILE_ROWS] / 2), length[RL_TILE_COLUMNS]);
    const int64_t count = plan->kernel.count, spectra = 1 + tiles->has_negative;
    /* The executor's threads have no use for their scratch memory yet. */
    RL_TRY(rl_reserve(context, &context->thread_scratch,
                      (values + rl_transposed_values(tiles)) * (int64_t)sizeof(double)));
    void *block;
    RL_TRY(rl_host_alloc(context, (spectra * values + 2 * nodes + count) * (int64_t)sizeof(double),
                         &block));
    double *spectrum = block, *twiddles = spectrum + spectra * values;
    double *reversed = twiddles + 2 * nodes;
    rl_fft_twiddles(nodes, twiddles, context->thread_scratch.data);
    for (int64_t i = 0; i < count; i++)
        reversed[i] = plan->kernel.matrix[count - 1 - i];
    tiles->twiddles = twiddles;
    tiles->reversed = reversed;
    tiles->spectrum = spectrum;
    tiles->absolute_spectrum = spectrum + (spectra - 1) * values;
    ridge_status status = RIDGE_OK;
    for (int absolute = 0; absolute < spectra && !status; absolute++) {
        rl_overlap_save_kernels[context->isa]->find_spectrum(
            tiles, absolute, context->thread_scratch.data, spectrum + absolute * values);
        status = rl_poll(context, 0);
    }
    if (!status)
        status = run_job(context, shared, plan);
    rl_host_free(context, block);
    return status;
}
