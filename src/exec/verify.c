/* Comparing a job's outputs with its reference. */
#include "base/pool.h"
#include "cpu/detect.h"
#include "exec/exec.h"
#include "os/clock.h"

#include <math.h>
#include <stdatomic.h>

/* A reference takes some nanoseconds for a term. */
enum { TERMS_BETWEEN_POLLS = 1 << 17 };

typedef struct check_run {
    ridge_context *context;
    const rl_job *job;
    rl_grid tiles;
    rl_view *views;
    rl_difference *worst;            /* One for each thread. */
    _Atomic int64_t taken, finished; /* Tiles. */
    atomic_bool cancelled;
} check_run;

/* One thread's part. A check gets the address of its first field. */
typedef struct checker {
    rl_difference worst;
    check_run *run;
    bool is_caller;
    int64_t terms;
} checker;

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

ridge_status rl_judge_difference(ridge_context *context, const rl_difference *worst) {
    context->report.largest_difference = worst->largest;
    context->report.share_of_bound = worst->share_of_bound;
    if (worst->share_of_bound > 1)
        return RL_FAIL(context, RIDGE_ERROR_VERIFY,
                       "verification failed: got %.17g where the reference gives %.17g, and the "
                       "bound is %.3g",
                       worst->got, worst->expected, worst->bound);
    return RIDGE_OK;
}

bool rl_check_is_cancelled(rl_difference *worst, int64_t terms) {
    checker *me = (checker *)worst;
    check_run *run = me->run;
    if (me->is_caller && (me->terms += terms) >= TERMS_BETWEEN_POLLS) {
        me->terms = 0;
        if (!run->cancelled && rl_poll(run->context, 1))
            run->cancelled = true;
    }
    return atomic_load_explicit(&run->cancelled, memory_order_relaxed);
}

static void check_tiles(void *argument, int64_t task, int thread) {
    (void)task;
    check_run *run = argument;
    checker me = {.run = run, .is_caller = thread == 0};
    const int64_t count = rl_grid_count(&run->tiles);
    for (int64_t index;
         !rl_check_is_cancelled(&me.worst, TERMS_BETWEEN_POLLS) && (index = run->taken++) < count;
         run->finished++) {
        const rl_box box = rl_grid_box(&run->tiles, index);
        run->job->check(run->job, &box, run->views, &me.worst);
    }
    /* Another thread's last tile may take seconds, and only the caller may poll. */
    while (me.is_caller && run->finished < count &&
           !rl_check_is_cancelled(&me.worst, TERMS_BETWEEN_POLLS))
        rl_sleep(1e-4);
    merge(&run->worst[thread], &me.worst);
}

ridge_status rl_verify(ridge_context *context, const rl_job *job) {
    check_run run = {.context = context, .job = job};
    const rl_box whole = rl_whole_box(job);
    int threads;
    run.tiles = rl_cpu_tiles(context, job, &whole, rl_job_bytes(job), &threads);
    RL_TRY(rl_reserve(context, &context->thread_scratch,
                      threads * (int64_t)sizeof *run.worst +
                          job->operand_count * (int64_t)sizeof *run.views));
    run.worst = context->thread_scratch.data;
    run.views = (rl_view *)(run.worst + threads);
    for (int i = 0; i < job->operand_count; i++)
        rl_set_view(&run.views[i], &job->operands[i].array);
    for (int thread = 0; thread < threads; thread++)
        run.worst[thread] = (rl_difference){0};

    rl_parallel(check_tiles, &run, threads, threads);
    if (run.cancelled)
        return RIDGE_ERROR_CANCELLED;

    rl_difference worst = {0};
    for (int thread = 0; thread < threads; thread++)
        merge(&worst, &run.worst[thread]);
    return rl_judge_difference(context, &worst);
}
