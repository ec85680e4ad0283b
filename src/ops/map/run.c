/* Running a plan's jobs, step after step. */
#include "ops/map/evaluate.h"
#include "ops/map/kernel.h"

#include <string.h>

/* A call that waits anyway does so this often, so that a cancel need not drain a long queue. */
static const double flops_between_waits = 2e11;
enum { JOBS_BETWEEN_WAITS = 256 };

/* For placement. */
enum { USUAL_FUSED_STEPS = 8 };

typedef struct run {
    rl_map_plan *plan;
    const ridge_argument *arguments;
    const ridge_array *outs;
    int64_t steps;
    unsigned aliased; /* A bit for each result that must not be written until the end. */

    int64_t fused_steps; /* 0 if each stage is a job. */
    int64_t passes;
    /* Each pass writes one of these, and the last one `last`. */
    ridge_array even[RIDGE_MAX_RESULTS], odd[RIDGE_MAX_RESULTS], last[RIDGE_MAX_RESULTS];
    double queued_flops;
    int64_t queued_jobs;
} run;

static bool is_used(const rl_map_plan *plan, int argument) {
    return plan->buffers[argument].first_tensor >= 0;
}

static void bind_arguments(const run *r) {
    for (int i = 0; i < r->plan->shapes.argument_count; i++)
        if (is_used(r->plan, i))
            r->plan->bound[i] = r->arguments[i].array;
}

static ridge_status run_job(run *r, rl_map_job *job, int64_t first_step, int64_t steps) {
    ridge_context *context = r->plan->context;
    rl_bind_job(job, first_step, steps);
    if (job->numbering >= 0) {
        const ridge_array *elements = &rl_buffer_of(r->plan, job->numbering)->array;
        /* A fault is told in the terms of the job that raised it. */
        if (context->call.elements && context->call.elements != elements)
            RL_TRY(rl_wait(context));
        context->call.elements = elements;
    }
    r->queued_flops += job->job.flops;
    if (!context->settings.stream &&
        (r->queued_flops > flops_between_waits || ++r->queued_jobs > JOBS_BETWEEN_WAITS)) {
        r->queued_flops = (double)(r->queued_jobs = 0);
        RL_TRY(rl_wait(context));
    }
    return rl_step(context, &job->job);
}

static bool is_at_hand(const ridge_context *context, const ridge_array *array) {
    return (array->memory == RIDGE_MEMORY_GPU) == (context->call.device == RIDGE_DEVICE_GPU);
}

static bool needs_copy(const run *r, int argument) {
    return r->passes > 1 && is_used(r->plan, argument) &&
           r->plan->buffers[argument].updated_by < 0 &&
           !is_at_hand(r->plan->context, &r->arguments[argument].array);
}

static bool needs_memory(const run *r, int buffer) {
    const rl_map_plan *plan = r->plan;
    return buffer < plan->shapes.argument_count
               ? needs_copy(r, buffer)
               : plan->buffers[buffer].kind == RL_INTERMEDIATE && !r->fused_steps;
}

/* Passes alternate between two sets of results, of which `outs` can be one if they are at hand. */
static ridge_status allocate(run *r) {
    rl_map_plan *plan = r->plan;
    ridge_array *list = plan->temporaries;
    int count = 0;
    for (int i = 0; i < plan->buffer_count; i++)
        if (needs_memory(r, i))
            list[count++] = plan->buffers[i].array;
    int even[RIDGE_MAX_RESULTS], odd[RIDGE_MAX_RESULTS];
    for (int i = 0; i < plan->shapes.result_count; i++) {
        const bool lends =
            !(r->aliased >> i & 1) && (r->passes < 3 || is_at_hand(plan->context, &r->outs[i]));
        if ((even[i] = lends ? -1 : count) >= 0)
            list[count++] = r->outs[i];
        if ((odd[i] = r->passes > 1 ? count : -1) >= 0)
            list[count++] = r->outs[i];
    }
    if (count)
        RL_TRY(rl_temporaries(plan->context, list, count));
    for (int i = 0; i < plan->shapes.result_count; i++) {
        r->even[i] = even[i] < 0 ? r->outs[i] : list[even[i]];
        r->odd[i] = odd[i] < 0 ? r->outs[i] : list[odd[i]];
        r->last[i] = r->aliased >> i & 1 ? r->even[i] : r->outs[i];
    }
    for (int i = 0; i < plan->buffer_count; i++) {
        if (!needs_memory(r, i))
            continue;
        const ridge_array *own = list++;
        if (i < plan->shapes.argument_count && !is_at_hand(plan->context, own))
            continue;
        if (i < plan->shapes.argument_count)
            RL_TRY(rl_transfer(plan->context, plan->buffers[i].name, &plan->bound[i], own));
        plan->bound[i] = *own;
    }
    return RIDGE_OK;
}

static void choose_passes(run *r) {
    const rl_map_plan *plan = r->plan;
    const bool on_gpu = plan->context->call.device == RIDGE_DEVICE_GPU;
    r->fused_steps =
        !plan->stencil ? 0 : (on_gpu ? rl_register_tile_steps : rl_wavefront_steps)(plan, r->steps);
    if (r->fused_steps == 1 && plan->stage_count == 1)
        r->fused_steps = 0;
    r->passes = rl_ceil_div(r->steps, rl_max(r->fused_steps, 1));
}

static ridge_status run_pass(run *r, int64_t first_step, int64_t steps) {
    rl_map_plan *plan = r->plan;
    rl_call *call = &plan->context->call;
    const int count = r->fused_steps ? 1 : plan->stage_count;
    double done = (double)first_step;
    for (int i = 0; i < count; i++) {
        rl_map_job *job = r->fused_steps ? &plan->stencil->fused : &plan->jobs[i];
        call->progress_from = done / (double)r->steps;
        done += (double)steps * job->flops / plan->flops;
        call->progress_to = done / (double)r->steps;
        RL_TRY(run_job(r, job, first_step, steps));
    }
    return RIDGE_OK;
}

static ridge_status run_passes(void *argument) {
    run *r = argument;
    rl_map_plan *plan = r->plan;
    bind_arguments(r);
    choose_passes(r);
    RL_TRY(allocate(r));
    for (int64_t left = r->passes, done = 0; left-- > 0;) {
        const ridge_array *written = !left ? r->last : left % 2 ? r->odd : r->even;
        const int64_t steps = rl_ceil_div(r->steps - done, left + 1);
        memcpy(&plan->bound[rl_result_buffer(plan, 0)], written,
               (size_t)plan->shapes.result_count * sizeof *written);
        RL_TRY(run_pass(r, done, steps));
        done += steps;
        for (int i = 0; i < plan->options.update_count; i++)
            plan->bound[plan->shapes.updated[i]] = written[i];
    }
    return RIDGE_OK;
}

static ridge_status start(const run *r) {
    const rl_map_plan *plan = r->plan;
    rl_job *whole = &r->plan->whole;
    whole->operand_count = 0;
    for (int i = 0; i < rl_result_buffer(plan, plan->shapes.result_count); i++) {
        const bool is_argument = i < plan->shapes.argument_count;
        if (is_argument && !is_used(plan, i))
            continue;
        rl_operand *operand = &whole->operands[whole->operand_count++];
        operand->role = is_argument ? RL_INPUT : RL_OUTPUT;
        operand->array =
            is_argument ? r->arguments[i].array : r->outs[i - plan->shapes.argument_count];
    }
    const double passes =
        plan->stencil ? (double)rl_ceil_div(r->steps, USUAL_FUSED_STEPS) : (double)r->steps;
    whole->flops = plan->flops * (double)r->steps / passes;
    whole->cpu.flops = 2 * whole->flops;
    whole->gpu.other_launches = plan->stencil ? 0 : (plan->stage_count - 1) * passes;
    RL_TRY(rl_start(plan->context, whole, passes));
    plan->context->report.flops = plan->flops * (double)r->steps;
    return RIDGE_OK;
}

/* Whether each element of the one result needs only that element of the arguments that it is. */
static bool can_run_in_place(const run *r) {
    const rl_map_plan *plan = r->plan;
    const rl_map_stage *stage = plan->stages[0];
    if (stage->looped || stage->store_count > 1)
        return false;
    for (int i = 1; i < stage->tensor_count; i++) {
        const rl_tensor *tensor = &plan->tensors[stage->tensors[i]];
        if (r->arguments[tensor->buffer].array.data == r->outs->data &&
            (rl_variables_of(tensor) & plan->shifted ||
             !rl_is_like(tensor, &plan->tensors[*stage->tensors])))
            return false;
    }
    return true;
}

ridge_status rl_run_plan(rl_map_plan *plan, const ridge_argument *arguments,
                         const ridge_array *outs, int64_t steps, unsigned aliased) {
    ridge_context *context = plan->context;
    run r; /* Clearing it would take as long as a small job. */
    r.plan = plan;
    r.arguments = arguments;
    r.outs = outs;
    r.steps = steps;
    r.aliased = aliased;
    r.queued_flops = (double)(r.queued_jobs = 0);
    if (!plan->stage_count)
        return RIDGE_OK;
    RL_TRY(start(&r));
    const bool is_one_job =
        plan->stage_count == 1 && steps == 1 && (!aliased || can_run_in_place(&r));
    plan->jobs->job.in_place = is_one_job && aliased;
    if (is_one_job) {
        bind_arguments(&r);
        memcpy(&plan->bound[rl_result_buffer(plan, 0)], outs,
               (size_t)plan->shapes.result_count * sizeof *outs);
        return run_job(&r, plan->jobs, 0, 1);
    }
    RL_TRY(rl_run_stateful(context, run_passes, &r));
    for (int i = 0; i < plan->shapes.result_count; i++)
        if (aliased >> i & 1)
            RL_TRY(rl_transfer(context, "out", &r.last[i], &outs[i]));
    return RIDGE_OK;
}
