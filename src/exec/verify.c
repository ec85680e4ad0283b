/* Comparing a job's outputs with its reference. */
#include "cpu/detect.h"
#include "cpu/pool.h"
#include "exec/exec.h"

#include <math.h>

typedef struct check_run {
    const rl_job *job;
    rl_grid tiles;
    rl_view views[RL_MAX_OPERANDS];
    rl_difference *worst; /* One for each seat. */
} check_run;

static void merge(rl_difference *worst, const rl_difference *other) {
    const double largest = fmax(worst->largest, other->largest);
    if (other->share_of_bound > worst->share_of_bound)
        *worst = *other;
    worst->largest = largest;
}

void rl_compare(rl_difference *worst, double got, double expected, double bound) {
    if (got == expected || (isnan(got) && isnan(expected)))
        return;
    const bool finite = isfinite(got) && isfinite(expected);
    const double difference = finite ? fabs(got - expected) : INFINITY;
    const double share = finite && bound > 0 ? difference / bound : INFINITY;
    merge(worst, &(rl_difference){difference, share, got, expected, bound});
}

static void check_tile(void *argument, int64_t index, int seat) {
    const check_run *run = argument;
    const rl_box box = rl_grid_box(&run->tiles, index);
    rl_difference worst = {0};
    run->job->check(run->job, &box, run->views, &worst);
    merge(&run->worst[seat], &worst);
}

ridge_status rl_verify(ridge_context *context, const rl_job *job) {
    check_run run = {.job = job};
    const rl_box whole = rl_whole_grid(job).whole;
    int threads;
    run.tiles = rl_cpu_tiles(context, job, &whole, &threads);
    for (int i = 0; i < job->operand_count; i++)
        rl_set_view(&run.views[i], &job->operands[i].array);
    RL_TRY(rl_reserve(context, &context->thread_scratch, threads * (int64_t)sizeof *run.worst));
    run.worst = context->thread_scratch.data;
    for (int seat = 0; seat < threads; seat++)
        run.worst[seat] = (rl_difference){0};

    rl_parallel(check_tile, &run, rl_grid_count(&run.tiles), threads);

    rl_difference worst = {0};
    for (int seat = 0; seat < threads; seat++)
        merge(&worst, &run.worst[seat]);
    context->report.largest_difference = worst.largest;
    context->report.share_of_bound = worst.share_of_bound;
    if (worst.share_of_bound > 1)
        return RL_FAIL(context, RIDGE_ERROR_VERIFY,
                       "verification failed: got %.17g where the reference gives %.17g, and the "
                       "bound is %.3g",
                       worst.got, worst.expected, worst.bound);
    return RIDGE_OK;
}
