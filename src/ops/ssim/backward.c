/* Describing the backward pass as a job. */
#include "ops/ssim/backward.h"

#include "cpu/detect.h"

#include <string.h>

RL_VARIANTS(rl_ssim_cpu, rl_ssim_backward_kernels);

static rl_adjoint_axis *adjoint_axis(rl_adjoint *adjoint, int axis) {
    return axis == RL_ROW      ? &adjoint->rows
           : axis == RL_COLUMN ? &adjoint->columns
                               : &adjoint->slices;
}

/* What a block of outputs needs of each kind of operand. */
typedef struct halos {
    rl_halo outputs[RL_VOLUME_AXES], pixels[RL_VOLUME_AXES], windows[RL_VOLUME_AXES];
    rl_halo coarse[RL_VOLUME_AXES], planes[RL_VOLUME_AXES];
} halos;

/* An axis whose blocks do not step evenly through an operand takes all of it. */
static void find_halos(const rl_ssim_axis *forward, const rl_adjoint_axis *own, int axis,
                       halos *h) {
    const int64_t block = own->block, stride = forward->stride;
    h->outputs[axis] = (rl_halo){block, 0, block};
    h->pixels[axis] = (rl_halo){block, -own->padding, block};
    h->windows[axis] = block % stride
                           ? (rl_halo){0, 0, forward->windows}
                           : (rl_halo){block / stride, -rl_ceil_div(own->lead, stride),
                                       block / stride + rl_ceil_div(forward->size, stride)};
    h->coarse[axis] = block % 2
                          ? (rl_halo){0, 0, forward->length}
                          : (rl_halo){block / 2, -rl_ceil_div(own->padding, 2), block / 2 + 2};
    h->planes[axis] = (rl_halo){0, 0, 1};
}

static int add(rl_job *job, const char *name, rl_role role, const ridge_array *array,
               const rl_halo *halo) {
    if (!array)
        return 0;
    const int index = rl_ssim_add_operand(job, (rl_operand){name, role, RIDGE_BORDER_ZERO, *array});
    rl_operand *operand = &job->operands[index];
    memcpy(operand->halo, halo, RL_VOLUME_AXES * sizeof *halo);
    operand->halo[RL_BATCH] = operand->halo[RL_CHANNEL] = (rl_halo){1, 0, 1};
    return index;
}

static void add_operands(rl_backward_plan *plan, const rl_backward_arrays *arrays, rl_job *job) {
    rl_ssim_plan *forward = &plan->forward;
    halos h = {0};
    for (int axis = RL_ROW; axis < RL_VOLUME_AXES; axis++) {
        const rl_adjoint_axis *own = adjoint_axis(&plan->adjoint, axis);
        find_halos(rl_ssim_axis_of(&forward->params, axis), own, axis, &h);
        job->extent[axis] = rl_ceil_div(own->outputs, own->block);
    }
    for (int i = 0; i < 2; i++) {
        add(job, i ? "b" : "a", RL_INPUT, &arrays->images[i], h.pixels);
        if (rl_ssim_pads(forward->convention))
            job->operands[i].border = forward->convention->border;
    }
    forward->map_operand = 0;
    forward->partials_operand = add(job, "workspace", RL_INPUT, arrays->partials, h.windows);
    plan->weights_operand = add(job, "weights", RL_INPUT, arrays->weights, h.windows);
    plan->slopes_operand = add(job, "workspace", RL_INPUT, arrays->slopes, h.planes);
    for (int i = 0; i < arrays->partials->shape[RL_PARTIAL] - RL_FOR_A; i++) {
        plan->gradient_operands[i] =
            add(job, "gradient", RL_OUTPUT, &arrays->gradients[i], h.outputs);
        if (arrays->coarse)
            plan->coarse_operands[i] =
                add(job, "workspace", RL_INPUT, &arrays->coarse[i], h.coarse);
    }
}

ridge_status rl_ssim_step_backward(ridge_context *context, const rl_ssim_plan *forward,
                                   const rl_backward_arrays *arrays, double scale) {
    const rl_ssim_convention *convention = forward->convention;
    rl_backward_plan plan = {
        .adjoint = {.scale = scale, .coarse_share = convention->is_volume ? 0.125 : 0.25}};
    memcpy(&plan.forward, forward, offsetof(rl_ssim_plan, operands));
    for (int axis = RL_ROW; axis < RL_VOLUME_AXES; axis++) {
        const rl_ssim_axis *windows = rl_ssim_axis_of(&forward->params, axis);
        const int32_t padding = rl_ssim_pads(convention) ? windows->before : 0;
        *adjoint_axis(&plan.adjoint, axis) =
            (rl_adjoint_axis){arrays->gradients->shape[axis], padding,
                              windows->size - 1 - windows->before + padding, 1};
    }
    rl_ssim_size_backward(&plan);
    rl_job job = {
        .plan = &plan,
        .axes = RL_VOLUME_AXES,
        .extent = {arrays->images->shape[RL_BATCH], arrays->images->shape[RL_CHANNEL]},
        .operands = plan.forward.operands,
        .flops = (double)rl_element_count(arrays->gradients) * rl_ssim_flops_per_window(forward),
        .is_f64 = forward->is_f64,
        .check = rl_ssim_check_backward,
    };
    add_operands(&plan, arrays, &job);
    rl_ssim_backward_kernels[context->isa][job.is_f64]->prepare(&job);
    rl_ssim_prepare_backward_gpu(&job, &plan);
    return rl_step_and_verify(context, &job);
}

static rl_image image_if_any(const rl_job *job, int operand, const rl_box *box,
                             const rl_view *views) {
    return operand ? rl_image_in(&job->operands[operand], &views[operand], box, 0) : (rl_image){0};
}

rl_adjoint rl_adjoint_in(const rl_job *job, const rl_box *box, const rl_view *views) {
    const rl_backward_plan *plan = job->plan;
    rl_adjoint adjoint = plan->adjoint;
    adjoint.weights = image_if_any(job, plan->weights_operand, box, views);
    adjoint.slopes = image_if_any(job, plan->slopes_operand, box, views);
    for (int i = 0; i < 2; i++) {
        adjoint.gradients[i] = image_if_any(job, plan->gradient_operands[i], box, views);
        adjoint.coarse[i] = image_if_any(job, plan->coarse_operands[i], box, views);
    }
    return adjoint;
}
