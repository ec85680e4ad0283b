/* The order of a loss's steps, and the workspace that passes between them.
 *
 * The planes are taken in groups, which share one workspace. A group goes forward from the finest
 * scale to the coarsest, leaving each window's partials, and backward from the coarsest again. */
#include "ops/ssim/backward.h"
#include "ops/ssim/loss.h"
#include "window/fold.h"

/* Enough to fill a large GPU a few times over. */
static const int64_t most_group_pixels = 1 << 23;

enum { ALIGNMENT = 256, SCALES = RIDGE_MAX_SSIM_SCALES };

typedef struct layout {
    int64_t group[2]; /* The most images and channels in one. */
    int64_t bytes;
    double windows[SCALES];
    /* For all the planes. */
    ridge_array sums[SCALES], slopes;
    /* For the largest group. The finest images and gradients are the caller's. */
    ridge_array images[SCALES][2], gradients[SCALES][2], partials[SCALES], padded[SCALES][2];
} layout;

static void size_groups(const rl_ssim_loss *loss, int64_t *group) {
    const ridge_array *image = &loss->call->images[0];
    const int64_t batch = image->shape[RL_BATCH], channels = image->shape[RL_CHANNEL];
    const int64_t planes =
        rl_max(most_group_pixels / (rl_element_count(image) / batch / channels), 1);
    const bool is_bounded = loss->gradient_count || loss->call->convention.scales > 1;
    group[RL_BATCH] = is_bounded ? rl_even_piece(batch, rl_max(planes / channels, 1)) : batch;
    /* Interleaved channels would each bring the others' memory along. */
    group[RL_CHANNEL] =
        is_bounded && !loss->call->is_interleaved ? rl_even_piece(channels, planes) : channels;
}

static ridge_array take(const rl_ssim_loss *loss, ridge_array array, int64_t *used) {
    array.data = loss->workspace.data ? (char *)loss->workspace.data + *used : NULL;
    array.memory = loss->workspace.memory;
    *used += rl_round_up(rl_dense_bytes(&array), ALIGNMENT);
    return array;
}

static ridge_array partials_of(const rl_ssim_loss *loss, ridge_type type, const int64_t *shape) {
    const rl_ssim_params *params = &loss->plan->params;
    const int64_t count = RL_FOR_A + loss->gradient_count, columns = params->columns.windows;
    ridge_array partials =
        rl_planar(type, (int64_t[]){shape[RL_BATCH], shape[RL_CHANNEL], params->rows.windows,
                                    count * columns, params->slices.windows});
    partials.shape[RL_COLUMN] = columns;
    partials.shape[partials.ndim++] = count;
    partials.strides[RL_PARTIAL] = columns * rl_size_of(type);
    return partials;
}

static void lay_out(const rl_ssim_loss *loss, bool on_gpu, layout *l) {
    const rl_ssim_convention *convention = &loss->call->convention;
    const ridge_array *whole = &loss->call->images[0];
    const ridge_type type = loss->plan->is_f64 ? RIDGE_F64 : RIDGE_F32;
    size_groups(loss, l->group);
    l->bytes = 0;
    loss->plan->has_partials = loss->gradient_count;
    loss->plan->gpu_planes = on_gpu * l->group[RL_BATCH] * l->group[RL_CHANNEL];
    int64_t shape[RL_VOLUME_AXES] = {l->group[RL_BATCH], l->group[RL_CHANNEL]};
    for (int scale = 0; scale < convention->scales; scale++) {
        int64_t padded[RL_VOLUME_AXES] = {shape[RL_BATCH], shape[RL_CHANNEL]};
        for (int axis = RL_ROW; axis < RL_VOLUME_AXES; axis++)
            shape[axis] = rl_ceil_div(whole->shape[axis], 1 << scale);
        rl_ssim_lay_windows(loss->plan, shape);
        for (int axis = RL_ROW; axis < RL_VOLUME_AXES; axis++)
            padded[axis] = shape[axis] + rl_ssim_axis_of(&loss->plan->params, axis)->size - 1;
        l->windows[scale] = rl_ssim_windows(&loss->plan->params);
        l->sums[scale] = take(loss, rl_ssim_sums_of(loss->plan, whole), &l->bytes);
        if (loss->gradient_count)
            l->partials[scale] = take(loss, partials_of(loss, type, shape), &l->bytes);
        for (int i = 0; i < 2 && scale; i++)
            l->images[scale][i] = take(loss, rl_planar(type, shape), &l->bytes);
        for (int i = 0; i < loss->gradient_count && scale; i++)
            l->gradients[scale][i] = take(loss, rl_planar(type, shape), &l->bytes);
        for (int i = 0; i < loss->gradient_count && rl_ssim_pads(convention); i++)
            l->padded[scale][i] = take(loss, rl_planar(type, padded), &l->bytes);
    }
    const int64_t slopes[] = {whole->shape[RL_BATCH], whole->shape[RL_CHANNEL], 1, 1, 1,
                              convention->scales};
    l->slopes = take(loss, ridge_dense(NULL, RIDGE_F64, RL_COUNT(slopes), slopes), &l->bytes);
}

int64_t rl_ssim_workspace_bytes(const rl_ssim_loss *loss) {
    layout l;
    lay_out(loss, true, &l); /* Its blocks are never larger than the CPU's. */
    return l.bytes;
}

typedef struct group {
    ridge_context *context;
    const rl_ssim_loss *loss;
    const layout *layout;
    int64_t first[2], count[2];
    double done, share; /* Of the call: before the next pass, and for a pass at the finest scale. */
} group;

/* The group's planes of an array of all the planes, or else of one that every group reuses. */
static ridge_array planes_of(const group *g, const ridge_array *array, bool has_all) {
    ridge_array part = *array;
    for (int axis = RL_BATCH; axis <= RL_CHANNEL; axis++) {
        part.data = (char *)part.data + has_all * g->first[axis] * part.strides[axis];
        part.shape[axis] = g->count[axis];
    }
    return part;
}

static void images_at(const group *g, int scale, ridge_array *images) {
    for (int i = 0; i < 2; i++)
        images[i] =
            planes_of(g, scale ? &g->layout->images[scale][i] : &g->loss->call->images[i], !scale);
    rl_ssim_plan *plan = g->loss->plan;
    rl_ssim_lay_windows(plan, images->shape);
    plan->params.luminance = scale == plan->convention->scales - 1;
}

/* The finest scale is most of the work, so it alone moves the progress. */
static void advance(group *g, bool moves) {
    g->context->call.progress_from = g->done;
    g->done += moves ? g->share : 0;
    g->context->call.progress_to = g->done;
}

static ridge_status step_forward(group *g, int scale) {
    const rl_ssim_loss *loss = g->loss;
    const layout *l = g->layout;
    const rl_ssim_call *call = loss->call;
    ridge_array images[2], map, partials;
    images_at(g, scale, images);
    const ridge_array sums = planes_of(g, &l->sums[scale], true);
    if (call->map.data)
        map = planes_of(g, &call->map, true);
    if (loss->gradient_count)
        partials = planes_of(g, &l->partials[scale], false);
    rl_job job;
    rl_ssim_describe(g->context, loss->plan, images, call->map.data ? &map : NULL, &sums,
                     loss->gradient_count ? &partials : NULL, &job);
    advance(g, !scale);
    RL_TRY(rl_step_and_verify(g->context, &job));
    advance(g, false);
    if (scale + 1 == call->convention.scales)
        return RIDGE_OK;
    const ridge_array coarse[] = {planes_of(g, &l->images[scale + 1][0], false),
                                  planes_of(g, &l->images[scale + 1][1], false)};
    return rl_ssim_step_halving(g->context, call->convention.is_volume, images, coarse);
}

static ridge_status find_slopes(const group *g) {
    const rl_ssim_convention *convention = &g->loss->call->convention;
    ridge_array sums[SCALES];
    for (int scale = 0; scale < convention->scales; scale++)
        sums[scale] = planes_of(g, &g->layout->sums[scale], true);
    const ridge_array slopes = planes_of(g, &g->layout->slopes, true);
    return rl_ssim_step_scoring(g->context, convention,
                                &(rl_scoring_arrays){sums, g->layout->windows, .slopes = &slopes});
}

/* What one window counts for in the sum that is differentiated, before its weight or slope. */
static double share_of_window(const rl_ssim_loss *loss, double windows) {
    const int64_t *shape = loss->call->images[0].shape;
    const int64_t scores = loss->scores.data ? rl_element_count(&loss->scores) : 1;
    return loss->weights.data
               ? 1
               : (double)scores / ((double)(shape[RL_BATCH] * shape[RL_CHANNEL]) * windows);
}

static ridge_status step_backward(group *g, int scale) {
    const rl_ssim_loss *loss = g->loss;
    const layout *l = g->layout;
    const rl_ssim_convention *convention = &loss->call->convention;
    const bool pads = rl_ssim_pads(convention), has_coarse = scale + 1 < convention->scales;
    ridge_array images[2], gradients[2], padded[2], coarse[2], weights;
    images_at(g, scale, images);
    for (int i = 0; i < loss->gradient_count; i++) {
        gradients[i] = planes_of(g, scale ? &l->gradients[scale][i] : &loss->gradients[i], !scale);
        if (pads)
            padded[i] = planes_of(g, &l->padded[scale][i], false);
        if (has_coarse)
            coarse[i] = planes_of(g, &l->gradients[scale + 1][i], false);
    }
    if (loss->weights.data)
        weights = planes_of(g, &loss->weights, true);
    const ridge_array partials = planes_of(g, &l->partials[scale], false);
    ridge_array slopes = planes_of(g, &l->slopes, true);
    slopes.data = (double *)slopes.data + scale;
    slopes.ndim = RL_VOLUME_AXES;
    const rl_backward_arrays arrays = {images,
                                       &partials,
                                       loss->weights.data ? &weights : NULL,
                                       convention->scales > 1 ? &slopes : NULL,
                                       pads ? padded : gradients,
                                       has_coarse ? coarse : NULL};
    advance(g, !scale);
    RL_TRY(rl_ssim_step_backward(g->context, loss->plan, &arrays,
                                 share_of_window(loss, l->windows[scale])));
    advance(g, false);
    const rl_ssim_params *params = &loss->plan->params;
    const int64_t before[] = {0, 0, params->rows.before, params->columns.before,
                              params->slices.before};
    for (int i = 0; i < loss->gradient_count && pads; i++)
        RL_TRY(rl_step_fold(g->context, &padded[i], convention->border, before, &gradients[i]));
    return RIDGE_OK;
}

static ridge_status run_group(group *g) {
    const int scales = g->loss->call->convention.scales;
    for (int scale = 0; scale < scales; scale++)
        RL_TRY(step_forward(g, scale));
    if (!g->loss->gradient_count)
        return RIDGE_OK;
    if (scales > 1)
        RL_TRY(find_slopes(g));
    for (int scale = scales; scale-- > 0;)
        RL_TRY(step_backward(g, scale));
    return RIDGE_OK;
}

typedef struct attempt {
    ridge_context *context;
    const rl_ssim_loss *loss;
} attempt;

static ridge_status run_steps(void *argument) {
    const attempt *given = argument;
    rl_ssim_loss loss = *given->loss;
    if (!loss.workspace.data) {
        loss.workspace =
            ridge_dense(NULL, RIDGE_U8, 1, (int64_t[]){rl_ssim_workspace_bytes(&loss)});
        RL_TRY(rl_temporaries(given->context, &loss.workspace, 1));
    }
    layout l;
    lay_out(&loss, given->context->call.device == RIDGE_DEVICE_GPU, &l);
    const int64_t *shape = loss.call->images[0].shape;
    const int64_t groups = rl_ceil_div(shape[0], l.group[0]) * rl_ceil_div(shape[1], l.group[1]);
    group g = {given->context, &loss, &l,
               .share = (loss.gradient_count ? 0.5 : 1) / (double)groups};
    for (g.first[0] = 0; g.first[0] < shape[0]; g.first[0] += l.group[0])
        for (g.first[1] = 0; g.first[1] < shape[1]; g.first[1] += l.group[1]) {
            for (int axis = RL_BATCH; axis <= RL_CHANNEL; axis++)
                g.count[axis] = rl_min(l.group[axis], shape[axis] - g.first[axis]);
            RL_TRY(run_group(&g));
        }
    if (!loss.scores.data && !loss.totals.data)
        return RIDGE_OK;
    const rl_scoring_arrays arrays = {l.sums, l.windows, loss.scores.data ? &loss.scores : NULL,
                                      .totals = loss.totals.data ? &loss.totals : NULL};
    return rl_ssim_step_scoring(given->context, &loss.call->convention, &arrays);
}

/* Placement sees one job, with the caller's arrays and the arithmetic of all the steps. */
static ridge_status start(ridge_context *context, const rl_ssim_loss *loss) {
    const rl_ssim_call *call = loss->call;
    const ridge_array *arrays[] = {&call->images[0], &call->images[1],    &loss->weights,
                                   &call->map,       &loss->gradients[0], &loss->gradients[1]};
    enum { INPUTS = 3 };
    rl_operand operands[RL_COUNT(arrays)];
    const double passes = loss->gradient_count ? 2 : 1;
    const double flops = (double)rl_element_count(&call->windows) *
                         rl_ssim_flops_per_window(loss->plan) * passes *
                         (call->convention.scales > 1 ? 4.0 / 3 : 1);
    rl_job job = {.operands = operands,
                  .flops = flops,
                  .is_f64 = loss->plan->is_f64,
                  .cpu.flops = 1.8 * flops,
                  .gpu.other_launches = (passes + 1) * call->convention.scales - 1};
    for (int i = 0; i < RL_COUNT(arrays); i++)
        if (arrays[i]->data)
            rl_ssim_add_operand(
                &job, (rl_operand){.role = i < INPUTS ? RL_INPUT : RL_OUTPUT, .array = *arrays[i]});
    return rl_start(context, &job, 1);
}

ridge_status rl_ssim_run_loss(ridge_context *context, rl_ssim_loss *loss) {
    RL_TRY(start(context, loss));
    return rl_run_stateful(context, run_steps, &(attempt){context, loss});
}
