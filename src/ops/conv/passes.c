/* A kernel along any axes, as passes over memory. An outer axis that can be factored out has a pass
 * of its own, and the last pass takes all the rest. */
#include "cpu/detect.h"
#include "ops/conv/conv.h"

#include <math.h>
#include <string.h>

enum { MOST_PASSES = RIDGE_MAX_WINDOW_AXES };

/* The CPU takes the first axis a slab at a time, so the arrays between its passes stay small. */
static const int64_t slab_bytes = 8 * RL_MIB;

/* The call's axes from `first` to before `end`, whose weights are one or two factors, or the rest.
 */
typedef struct pass {
    int first, end;
} pass;

static int axis_count(const rl_factored_call *call) {
    return (int)call->sliding.axes.count;
}

static int64_t weights_from(const rl_factored_call *call, int first) {
    int64_t count = 1;
    for (int i = first; i < axis_count(call); i++)
        count *= call->sliding.size[i];
    return count;
}

static void scale(double *weights, int64_t count, double by) {
    for (int64_t i = 0; i < count; i++)
        weights[i] *= by;
}

static void drop_single_weights(rl_factored_call *call) {
    rl_sliding *s = &call->sliding;
    for (int i = axis_count(call); i-- > 0 && s->axes.count > 1;) {
        if (s->size[i] > 1)
            continue;
        const double weight = call->rest ? 1 : call->factors[i][0];
        s->axes.count--;
        for (int j = i; j < s->axes.count; j++) {
            s->axes.index[j] = s->axes.index[j + 1];
            s->size[j] = s->size[j + 1];
            s->before[j] = s->before[j + 1];
            call->factors[j] = call->factors[j + 1];
        }
        if (!call->rest) {
            call->factor_count--;
            scale(call->factors[0], s->size[0], weight);
        }
    }
}

/* `spare` has room for twice the weights. A matrix alone is left to job.c. */
static void factor_out_axes(rl_factored_call *call, double *spare) {
    while (call->rest && axis_count(call) > 2 && call->factor_count + 1 < axis_count(call)) {
        const int64_t length = call->sliding.size[call->factor_count];
        const int64_t others = weights_from(call, call->factor_count + 1);
        if (!rl_factor_matrix(call->rest, length, others, call->is_f64, spare, spare + length))
            return;
        call->factors[call->factor_count++] = spare;
        call->rest = spare + length;
        spare += length + others;
    }
    if (call->rest && call->factor_count + 1 == axis_count(call)) {
        call->factors[call->factor_count++] = call->rest;
        call->rest = NULL;
    }
}

static void arrange(const rl_factored_call *call, pass p, const ridge_array *image,
                    const ridge_array *out, int64_t skipped, rl_arrangement *arranged) {
    rl_sliding own = {.axes.count = p.end - p.first};
    for (int i = p.first; i < p.end; i++) {
        own.axes.index[i - p.first] = call->sliding.axes.index[i];
        own.size[i - p.first] = call->sliding.size[i];
        own.before[i - p.first] = call->sliding.before[i] - (i ? 0 : skipped);
    }
    rl_arrange(image, out, &own, arranged);
}

static bool last_two_share_a_plane(const rl_factored_call *call) {
    const int count = axis_count(call);
    rl_arrangement arranged;
    arrange(call, (pass){count - 2, count}, call->image, call->out, 0, &arranged);
    return rl_plane_count(&arranged.window) == 1;
}

/* The first axis of the last pass. Each axis before it has a pass to itself. */
static int last_pass_from(const rl_factored_call *call, ridge_device device) {
    const int last = axis_count(call) - 1;
    if (call->rest || !last)
        return call->rest ? call->factor_count : 0;
    const int64_t *size = &call->sliding.size[last - 1];
    const bool is_box = rl_are_equal(call->factors[last - 1], size[0]) &&
                        rl_are_equal(call->factors[last], size[1]);
    const bool splits =
        device == RIDGE_DEVICE_CPU && !is_box && rl_wants_two_passes(size[0], size[1]);
    return splits || !last_two_share_a_plane(call) ? last : last - 1;
}

typedef ridge_status runner(ridge_context *context, const rl_conv_call *call);

/* `skipped` outputs of the first axis lie before `out`. */
static ridge_status run_pass(ridge_context *context, const rl_factored_call *call, pass p,
                             const ridge_array *image, const ridge_array *out, int64_t skipped,
                             double fill, runner *run) {
    rl_arrangement arranged;
    arrange(call, p, image, out, skipped, &arranged);
    rl_conv_call conv = {
        arranged.image,
        arranged.out,
        arranged.window,
        .options = {.border = call->options.border, .round = call->options.round, .fill = fill},
        .is_f64 = call->is_f64,
        .has_temporaries = run == rl_conv_step,
    };
    if (p.end - p.first == 2 && !call->rest) {
        conv.column = call->factors[p.first + arranged.window_axis[RL_ROW]];
        conv.row = call->factors[p.first + arranged.window_axis[RL_COLUMN]];
        return run(context, &conv);
    }
    const int64_t columns = conv.window.size[RL_COLUMN];
    const int64_t rows = rl_plane_count(&conv.window) * conv.window.size[RL_ROW];
    ridge_array matrix = ridge_matrix(call->factors[p.first], RIDGE_F64, rows, columns);
    conv.kernel = &matrix;
    if (p.first < call->factor_count)
        return run(context, &conv);
    const ridge_array rest =
        ridge_dense(call->rest, RIDGE_F64, p.end - p.first, &call->sliding.size[p.first]);
    const ridge_array window = rl_arrange_window(&arranged, &rest, false);
    RL_TRY(rl_host_alloc(context, rows * columns * (int64_t)sizeof(double), &matrix.data));
    for (int64_t row = 0; row < rows; row++) {
        const char *start = rl_window_row(&window, row);
        for (int64_t x = 0; x < columns; x++)
            ((double *)matrix.data)[row * columns + x] =
                *(const double *)(start + x * window.strides[RL_COLUMN]);
    }
    const ridge_status status = run(context, &conv);
    rl_host_free(context, matrix.data);
    return status;
}

/* Scales the early passes' weights to a total below 1, by powers of two that the last one takes
 * back, so that only a result can overflow. A constant border is filtered along with the image. */
static void prepare_early_passes(const rl_factored_call *call, int count, double *fills) {
    const int last = axis_count(call) - 1;
    fills[0] = call->options.fill;
    for (int i = 0; i < count; i++) {
        double magnitude = 0, total = 0;
        for (int64_t j = 0; j < call->sliding.size[i]; j++) {
            magnitude += fabs(call->factors[i][j]);
            total += call->factors[i][j];
        }
        int exponent = 0;
        frexp(magnitude, &exponent);
        const double by = ldexp(1, (int)rl_max(exponent, 0));
        scale(call->factors[i], call->sliding.size[i], 1 / by);
        scale(call->rest ? call->rest : call->factors[last],
              weights_from(call, call->rest ? call->factor_count : last), by);
        fills[i + 1] = fills[i] * (total / by);
    }
}

ridge_status rl_conv_step_passes(ridge_context *context, const rl_factored_call *call) {
    rl_call *progress = &context->call;
    const int early = last_pass_from(call, progress->device);
    const int64_t axis = call->sliding.axes.index[0], length = call->out->shape[axis];
    double fills[MOST_PASSES];
    prepare_early_passes(call, early, fills);

    ridge_array arrays[MOST_PASSES + 1] = {*call->image};
    for (int i = 0; i < early; i++) {
        const int64_t own = call->sliding.axes.index[i];
        arrays[i + 1] = arrays[i];
        arrays[i + 1].type = call->is_f64 ? RIDGE_F64 : RIDGE_F32;
        arrays[i + 1].shape[own] = call->out->shape[own];
    }
    int64_t slab = length;
    if (progress->device == RIDGE_DEVICE_CPU && early)
        slab = rl_even_piece(length, rl_max(slab_bytes / (rl_dense_bytes(&arrays[1]) / length),
                                            4 * call->sliding.size[0]));
    for (int i = 1; i <= early; i++)
        arrays[i].shape[axis] = slab;
    RL_TRY(rl_temporaries(context, arrays + 1, early));

    const double from = progress->progress_from;
    const double share =
        (progress->progress_to - from) / (double)(rl_ceil_div(length, slab) * (early + 1));
    progress->progress_to = from;
    for (int64_t first = 0; first < length; first += slab) {
        arrays[early + 1] = *call->out;
        arrays[early + 1].data = (char *)call->out->data + first * call->out->strides[axis];
        for (int i = 0; i <= early; i++) {
            arrays[i + 1].shape[axis] = rl_min(slab, length - first);
            progress->progress_from = progress->progress_to;
            progress->progress_to = fmin(progress->progress_to + share, 1);
            RL_TRY(run_pass(context, call, (pass){i, i < early ? i + 1 : axis_count(call)},
                            &arrays[i], &arrays[i + 1], first, fills[i], rl_conv_step));
        }
    }
    return RIDGE_OK;
}

typedef struct started_call {
    ridge_context *context;
    const rl_factored_call *call;
} started_call;

static ridge_status step_all(void *argument) {
    const started_call *started = argument;
    started->context->call.progress_from = 0;
    started->context->call.progress_to = 1;
    return rl_conv_step_passes(started->context, started->call);
}

/* Placement sees one job, with the caller's arrays and the arithmetic of all the passes. */
static ridge_status place_and_run(ridge_context *context, const rl_factored_call *call) {
    const int early = last_pass_from(call, RIDGE_DEVICE_GPU);
    if (!early)
        return run_pass(context, call, (pass){0, axis_count(call)}, call->image, call->out, 0,
                        call->options.fill, rl_conv_run);
    double weights = call->rest ? (double)weights_from(call, call->factor_count) : 0;
    for (int i = 0; i < call->factor_count; i++)
        weights += (double)call->sliding.size[i];
    const double outputs = (double)rl_element_count(call->out);
    rl_operand operands[] = {{.role = RL_INPUT, .array = *call->image},
                             {.role = RL_OUTPUT, .array = *call->out}};
    const rl_job job = {.operand_count = RL_COUNT(operands),
                        .operands = operands,
                        .flops = 2 * weights * outputs,
                        .is_f64 = call->is_f64,
                        .cpu.flops = 2 * (weights + 48 * early) * outputs,
                        .gpu.other_launches = early};
    RL_TRY(rl_start(context, &job, 1));
    return rl_finish(context, rl_run_stateful(context, step_all, &(started_call){context, call}),
                     NULL);
}

ridge_status rl_conv_run_passes(ridge_context *context, rl_factored_call *call) {
    if (!rl_element_count(call->out))
        return RIDGE_OK;
    drop_single_weights(call);
    void *spare = NULL;
    if (call->rest && axis_count(call) > 2)
        RL_TRY(rl_host_alloc(context, 2 * weights_from(call, 0) * (int64_t)sizeof(double), &spare));
    factor_out_axes(call, spare);
    const ridge_status status = place_and_run(context, call);
    rl_host_free(context, spare);
    return status;
}
