/* Halving two images as a job, with an index for each coarse pixel. */
#include "ops/ssim/halve.h"

#include "cpu/detect.h"
#include "ops/ssim/loss.h"

#include <float.h>
#include <math.h>

RL_VARIANTS(rl_ssim_cpu, rl_ssim_halving_kernels);

enum { FINE, COARSE = 2, OPERANDS = 4 };

rl_halving rl_halving_in(const rl_job *job, const rl_box *box, const rl_view *views) {
    rl_halving h = {.slices = (int32_t)job->operands[FINE].halo[RL_SLICE].span};
    for (int i = 0; i < 2; i++) {
        h.fine[i] = rl_image_in(&job->operands[FINE + i], &views[FINE + i], box, 0);
        h.coarse[i] = rl_image_in(&job->operands[COARSE + i], &views[COARSE + i], box, 0);
    }
    return h;
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    *(rl_halving_parameters *)launch->parameters = (rl_halving_parameters){
        rl_halving_in(job, tile->box, tile->views), rl_launch_pixelwise(tile->box, launch)};
}

static void check_pixel(const rl_halving *h, int which, int64_t z, int64_t y, int64_t x,
                        rl_difference *worst) {
    const rl_image *fine = &h->fine[which], *coarse = &h->coarse[which];
    double sum = 0, magnitude = 0;
    for (int i = 0; i < 4 * h->slices; i++) {
        const double value = rl_read_pixel(fine, 0, rl_fine_slice(h, z) + i / 4,
                                           rl_fine_index(&fine->rows, y) + i / 2 % 2,
                                           rl_fine_index(&fine->columns, x) + i % 2);
        sum += value;
        magnitude += fabs(value);
    }
    rl_compare(worst, rl_read_pixel(coarse, 0, z, y, x), sum / (4 * h->slices),
               coarse->type == RIDGE_F64 ? DBL_EPSILON * magnitude + DBL_MIN
                                         : FLT_EPSILON * magnitude + FLT_MIN);
}

/* A CPU tile lies in one slice of one plane. */
static void check(const rl_job *job, const rl_box *box, const rl_view *views,
                  rl_difference *worst) {
    const rl_halving h = rl_halving_in(job, box, views);
    for (int which = 0; which < 2; which++)
        for (int64_t y = 0; y < box->count[RL_ROW]; y++)
            for (int64_t x = 0; x < box->count[RL_COLUMN]; x++)
                check_pixel(&h, which, box->first[RL_SLICE], box->first[RL_ROW] + y,
                            box->first[RL_COLUMN] + x, worst);
}

ridge_status rl_ssim_step_halving(ridge_context *context, bool is_volume, const ridge_array *fine,
                                  const ridge_array *coarse) {
    rl_operand operands[OPERANDS] = {{"a", RL_INPUT, RIDGE_BORDER_ZERO, fine[0]},
                                     {"b", RL_INPUT, RIDGE_BORDER_ZERO, fine[1]},
                                     {"workspace", RL_OUTPUT, .array = coarse[0]},
                                     {"workspace", RL_OUTPUT, .array = coarse[1]}};
    const bool is_f64 = coarse->type == RIDGE_F64;
    rl_job job = {
        .axes = RL_VOLUME_AXES,
        .operand_count = OPERANDS,
        .operands = operands,
        .flops = 2 * (double)rl_element_count(fine),
        .is_f64 = is_f64,
        .gpu = {NULL, &rl_module_ssim_scales, is_f64 ? "ssim_halve_f64" : "ssim_halve_f32",
                describe_launch},
        .check = check,
    };
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++) {
        const bool is_halved = axis >= RL_ROW && (is_volume || axis != RL_SLICE);
        job.extent[axis] = coarse->shape[axis];
        for (int i = 0; i < OPERANDS; i++)
            operands[i].halo[axis] = is_halved && i < COARSE
                                         ? (rl_halo){2, -(fine->shape[axis] & 1), 2}
                                         : (rl_halo){1, 0, 1};
    }
    rl_limit_pixelwise(&job);
    rl_ssim_halving_kernels[context->isa][is_f64]->prepare(&job);
    return rl_step_and_verify(context, &job);
}
