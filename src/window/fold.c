#include "window/fold.h"

#include "cpu/detect.h"
#include "window/layout.h"

#include <float.h>
#include <math.h>
#include <string.h>

RL_VARIANTS(rl_fold_cpu, rl_fold_kernels);

enum { PADDED, OUT };

rl_fold rl_fold_in(const rl_job *job, const rl_box *box, const rl_view *views) {
    rl_fold fold = *(const rl_fold *)job->plan;
    fold.padded = rl_image_in(&job->operands[PADDED], &views[PADDED], box, 0);
    fold.out = rl_image_in(&job->operands[OUT], &views[OUT], box, 0);
    return fold;
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    *(rl_fold_parameters *)launch->parameters = (rl_fold_parameters){
        rl_fold_in(job, tile->box, tile->views), rl_launch_pixelwise(tile->box, launch)};
}

static void check_pixel(const rl_fold *fold, int64_t z, int64_t y, int64_t x,
                        rl_difference *worst) {
    const rl_places slices = rl_places_of(fold, RL_SLICE, z), rows = rl_places_of(fold, RL_ROW, y);
    const rl_places columns = rl_places_of(fold, RL_COLUMN, x);
    double sum = 0, magnitude = 0, terms = 1;
    RL_FOR_EACH_PLACE (slice, slices)
        RL_FOR_EACH_PLACE (row, rows)
            RL_FOR_EACH_PLACE (column, columns) {
                const double value = rl_read_pixel(&fold->padded, 0, slice, row, column);
                sum += value;
                magnitude += fabs(value);
                terms++;
            }
    const bool is_f64 = fold->padded.type == RIDGE_F64 && fold->out.type == RIDGE_F64;
    rl_compare(worst, rl_read_pixel(&fold->out, 0, z, y, x), sum,
               terms * (is_f64 ? DBL_EPSILON * magnitude : FLT_EPSILON * magnitude + FLT_TRUE_MIN));
}

/* A CPU tile lies in one slice of one plane. */
static void check(const rl_job *job, const rl_box *box, const rl_view *views,
                  rl_difference *worst) {
    const rl_fold fold = rl_fold_in(job, box, views);
    for (int64_t y = 0; y < box->count[RL_ROW]; y++)
        for (int64_t x = 0; x < box->count[RL_COLUMN]; x++)
            check_pixel(&fold, box->first[RL_SLICE], box->first[RL_ROW] + y,
                        box->first[RL_COLUMN] + x, worst);
}

ridge_status rl_step_fold(ridge_context *context, const ridge_array *padded, ridge_border border,
                          const int64_t *before, const ridge_array *out) {
    rl_fold fold = {.border = border};
    memcpy(fold.before, before, sizeof fold.before);
    rl_operand operands[] = {
        {"workspace", RL_INPUT, border == RIDGE_BORDER_WRAP ? border : RIDGE_BORDER_ZERO, *padded},
        {"gradient", RL_OUTPUT, .array = *out}};
    rl_job job = {
        .plan = &fold,
        .axes = RL_VOLUME_AXES,
        .operand_count = RL_COUNT(operands),
        .operands = operands,
        .flops = (double)rl_element_count(padded),
        .is_f64 = padded->type == RIDGE_F64,
        .gpu = {NULL, &rl_module_fold, padded->type == RIDGE_F64 ? "fold_f64" : "fold_f32",
                describe_launch},
        .check = check,
    };
    for (int axis = 0; axis < RL_VOLUME_AXES; axis++) {
        /* A pixel's other places are this near to its own, if need be around the end. */
        const int64_t reach = 2 * (padded->shape[axis] - out->shape[axis]);
        job.extent[axis] = out->shape[axis];
        operands[PADDED].halo[axis] = (rl_halo){1, before[axis] - reach, 2 * reach + 1};
        operands[OUT].halo[axis] = (rl_halo){1, 0, 1};
    }
    rl_limit_pixelwise(&job);
    rl_fold_kernels[context->isa][job.is_f64]->prepare(&job);
    return rl_step_and_verify(context, &job);
}
