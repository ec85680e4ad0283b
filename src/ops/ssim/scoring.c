/* Scoring as a job, with an index for each score. */
#include "ops/ssim/scoring.h"

#include "ops/ssim/loss.h"

#include <string.h>

typedef struct scoring_plan {
    rl_scoring scoring;         /* Without its arrays. */
    int scores, slopes, totals; /* Operands, or 0. */
} scoring_plan;

static rl_by_plane planes_in(const rl_job *job, int operand, const rl_tile *tile) {
    const rl_view *view = &tile->views[operand];
    rl_by_plane planes = {view->data, view->strides[RL_BATCH], view->strides[RL_CHANNEL]};
    for (int axis = RL_BATCH; axis <= RL_CHANNEL; axis++)
        planes.data +=
            (tile->box->first[axis] * job->operands[operand].halo[axis].step - view->first[axis]) *
            view->strides[axis];
    return planes;
}

static rl_scoring scoring_in(const rl_job *job, const rl_tile *tile) {
    const scoring_plan *plan = job->plan;
    rl_scoring s = plan->scoring;
    for (int i = 0; i < s.scales; i++)
        s.sums[i] = planes_in(job, i, tile);
    if (plan->scores)
        s.scores = planes_in(job, plan->scores, tile);
    if (plan->slopes)
        s.slopes = planes_in(job, plan->slopes, tile);
    if (plan->totals)
        s.totals = planes_in(job, plan->totals, tile);
    return s;
}

static double score_of(const rl_scoring *s, int64_t row, int64_t column) {
    double sum = 0;
    for (int64_t image = row * s->images; image < (row + 1) * s->images; image++)
        for (int64_t channel = column * s->channels; channel < (column + 1) * s->channels;
             channel++) {
            rl_ssim_sums merged[RIDGE_MAX_SSIM_SCALES] = {0};
            for (int i = 0; i < s->scales; i++)
                merged[i] = rl_ssim_merge_plane(
                    (const rl_ssim_sums *)rl_of_plane(&s->sums[i], image, channel), s->blocks[i]);
            sum += rl_score_plane(s, image, channel, merged);
        }
    return sum / (double)(s->images * s->channels);
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_scoring s = scoring_in(job, tile);
    for (int64_t row = 0; row < tile->box->count[RL_BATCH]; row++)
        for (int64_t column = 0; column < tile->box->count[RL_CHANNEL]; column++) {
            const double score = score_of(&s, row, column);
            const float rounded = (float)score;
            if (s.scores.data && s.score_type == RIDGE_F32)
                memcpy(rl_of_plane(&s.scores, row, column), &rounded, sizeof rounded);
            else if (s.scores.data)
                memcpy(rl_of_plane(&s.scores, row, column), &score, sizeof score);
        }
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_scoring *s =
        memcpy(launch->parameters, (rl_scoring[]){scoring_in(job, tile)}, sizeof *s);
    launch->grid[0] = tile->box->count[RL_BATCH];
    launch->grid[1] = tile->box->count[RL_CHANNEL];
    launch->grid[2] = 1;
    launch->threads =
        (int)rl_min(rl_round_up(s->images * s->channels * s->lanes, RL_WARP), RL_SCORING_THREADS);
    launch->shared_bytes = RL_SCORING_THREADS / RL_WARP * sizeof(double);
}

static int add(rl_job *job, const char *name, rl_role role, const ridge_array *array) {
    if (!array)
        return 0;
    rl_operand operand = {name, role, .array = *array};
    for (int axis = RL_BATCH; axis <= RL_CHANNEL; axis++) {
        const int64_t step = array->shape[axis] / job->extent[axis];
        operand.halo[axis] = (rl_halo){step, 0, step};
    }
    return rl_ssim_add_operand(job, operand);
}

ridge_status rl_ssim_step_scoring(ridge_context *context, const rl_ssim_convention *convention,
                                  const rl_scoring_arrays *arrays) {
    const ridge_array *sums = arrays->sums;
    const int64_t *extent = (arrays->scores ? arrays->scores : sums)->shape;
    scoring_plan plan = {{sums->shape[RL_BATCH] / extent[RL_BATCH],
                          sums->shape[RL_CHANNEL] / extent[RL_CHANNEL], convention->scales, 1,
                          arrays->scores ? arrays->scores->type : RIDGE_F64}};
    rl_operand operands[RIDGE_MAX_SSIM_SCALES + 3];
    rl_job job = {
        .plan = &plan,
        .axes = 2,
        .extent = {extent[RL_BATCH], extent[RL_CHANNEL]},
        .operands = operands,
        .cpu = {.run = run_tile, .tile = {extent[RL_BATCH], extent[RL_CHANNEL]}, .grain = {1, 1}},
        .gpu = {NULL,
                &rl_module_ssim_scales,
                "ssim_scoring",
                describe_launch,
                {INT32_MAX, 65535},
                {1, 1}},
    };
    rl_scoring *s = &plan.scoring;
    for (int i = 0; i < s->scales; i++) {
        add(&job, "workspace", RL_INPUT, &sums[i]);
        s->blocks[i] = sums[i].shape[RL_ROW] * sums[i].shape[RL_COLUMN] * sums[i].shape[RL_SLICE];
        s->windows[i] = arrays->windows[i];
        s->weights[i] = convention->scale_weights[i];
    }
    /* Fewer lanes let all the planes be taken at once. */
    while (s->lanes < rl_min(s->blocks[0], RL_SSIM_MERGE_LANES) &&
           2 * s->lanes * s->images * s->channels <= RL_SCORING_THREADS)
        s->lanes *= 2;
    plan.scores = add(&job, "score", RL_OUTPUT, arrays->scores);
    plan.slopes = add(&job, "workspace", RL_OUTPUT, arrays->slopes);
    plan.totals = add(&job, "workspace", RL_OUTPUT, arrays->totals);
    return rl_step(context, &job);
}
