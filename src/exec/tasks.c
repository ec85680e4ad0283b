#include "exec/tasks.h"

#include "exec/tiles.h"

int rl_thread_of(const rl_tile *tile) {
    return (int)(((char *)tile->scratch - tile->run->scratch) / tile->run->thread_bytes);
}

typedef struct tasking {
    ridge_context *context;
    const rl_tasks *tasks;
} tasking;

static void run_task(const rl_job *job, const rl_tile *tile) {
    const rl_tasks *tasks = ((const tasking *)job->plan)->tasks;
    tasks->run(tasks->argument, tile->box->first[0], tile);
}

static ridge_status run_job(void *argument) {
    const tasking *t = argument;
    static rl_operand none[1]; /* C lets no offset be added to NULL, not even 0. */
    const rl_job job = {.plan = argument,
                        .operands = none,
                        .axes = 1,
                        .extent = {t->tasks->count},
                        .flops = t->tasks->flops,
                        .cpu = {NULL, run_task, t->tasks->scratch_bytes, {1}, {1}}};
    return rl_run_cpu(t->context, &job, NULL, 0);
}

ridge_status rl_run_tasks(ridge_context *context, const rl_tasks *tasks) {
    return tasks->count ? rl_run_aside(context, run_job, &(tasking){context, tasks}) : RIDGE_OK;
}
