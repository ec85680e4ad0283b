/* Describing stages to the executor. */
#include "base/hash.h"
#include "ops/map/evaluate.h"
#include "ops/map/kernel.h"

#include <string.h>

enum {
    TILE_POINTS = 1 << 17,
    /* With neighbours, tiles are tall so that few rows are read twice, and the planes that are in
     * use fit the second-level cache. */
    STENCIL_TILE_POINTS = 1 << 21,
    STENCIL_PLANE_POINTS = 1 << 15,
    MOST_FUSED_HALO = 32,
};

static int job_axis_of(const rl_map_job *job, int variable) {
    for (int axis = 0; axis < job->job.axes; axis++)
        if (job->variable[axis] == variable)
            return axis;
    return -1;
}

static void describe_operand(rl_map_job *job, int tensor, bool is_stored, rl_operand *operand) {
    const rl_map_plan *plan = job->plan;
    const rl_map_stage *stage = job->stages[0];
    const rl_tensor *t = &plan->tensors[tensor];
    const rl_map_buffer *buffer = &plan->buffers[t->buffer];
    int8_t *job_axes = RL_TAKE(plan->arena, int8_t, RIDGE_MAX_DIMS);
    *operand =
        (rl_operand){buffer->name, is_stored ? RL_OUTPUT : RL_WHOLE,
                     .array = {.type = buffer->array.type, .ndim = t->ndim}, .job_axes = job_axes};
    for (int axis = 0; axis < t->ndim; axis++) {
        const int variable = (int)t->variable[axis];
        const bool is_split = variable >= 0 && variable == stage->split.variable;
        const int64_t step = variable < 0 ? 0 : is_split ? stage->split.length : 1;
        int64_t least = 0, most = 0;
        if (!is_stored)
            rl_offset_range(plan, tensor, axis, &least, &most);
        operand->array.shape[axis] = rl_axis_length(plan, tensor, axis);
        operand->halo[axis] = (rl_halo){step, least, rl_max(step, 1) + most - least};
        if (variable >= 0 && (least || most || job->is_fused))
            operand->border = plan->border;
        if (variable < 0)
            job_axes[axis] = operand->halo[axis].span < operand->array.shape[axis] ? 0 : -1;
        else if (!is_stored && stage->nested & rl_bit(variable))
            job_axes[axis] = -1;
        else
            job_axes[axis] = (int8_t)job_axis_of(job, is_split ? stage->split.block : variable);
        if (job_axes[axis] >= 0 && !is_stored)
            operand->role = RL_INPUT;
    }
}

static void add_operand(rl_map_job *job, int tensor, bool is_stored) {
    rl_job *own = &job->job;
    if (job->operand_of[tensor] >= 0 ||
        (job->is_fused && rl_buffer_of(job->plan, tensor)->kind == RL_INTERMEDIATE))
        return;
    job->operand_of[tensor] = own->operand_count;
    job->tensors[own->operand_count] = tensor;
    describe_operand(job, tensor, is_stored, &own->operands[own->operand_count++]);
}

static bool has_offsets(const rl_job *job) {
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        if (operand->border)
            return true;
    return false;
}

static void size_tiles(rl_map_job *job) {
    const rl_map_stage *stage = job->stages[0];
    rl_job *own = &job->job;
    const double each = stage->flops / stage->widest_flops / rl_points(job->plan, stage->parallel);
    const bool is_stencil = has_offsets(own);
    int64_t points = 1;
    for (int axis = own->axes; axis-- > 0;) {
        const int64_t most = !is_stencil ? TILE_POINTS
                             : axis      ? STENCIL_PLANE_POINTS
                                         : STENCIL_TILE_POINTS;
        const int64_t block = stage->schedule->block[job->variable[axis]];
        own->cpu.grain[axis] = block;
        own->cpu.tile[axis] =
            rl_min(rl_max((int64_t)((double)most / each) / points, block), own->extent[axis]);
        points *= own->cpu.tile[axis];
    }
    own->cpu.scratch_bytes = stage->schedule->bytes;
    int64_t stored_bytes = rl_size_of(own->operands->array.type);
    for (int axis = 0; axis < own->operands->array.ndim; axis++)
        stored_bytes *= stage->schedule->block[job->plan->tensors[*job->tensors].variable[axis]];
    job->stores_in_lines = stored_bytes >= 4 * RL_CACHE_LINE;
}

static void describe_job(rl_map_plan *plan, rl_map_job *job, rl_map_stage **stages, int count,
                         bool is_fused) {
    const rl_map_stage *last = stages[count - 1];
    *job = (rl_map_job){
        plan,     stages,          count,
        is_fused, .numbering = -1, .operand_of = RL_TAKE(plan->arena, int, plan->tensor_count)};
    rl_job *own = &job->job;
    own->plan = job;
    for (int place = 0; place < last->variable_count; place++) {
        const int variable = last->order[place];
        if (!(last->parallel & rl_bit(variable)))
            continue;
        job->variable[own->axes] = variable;
        own->gpu.most[own->axes] = own->extent[own->axes] = plan->extent[variable];
        own->gpu.grain[own->axes++] = rl_vector_grain(plan, last, variable);
    }
    int most = 0;
    for (int i = 0; i < count; i++)
        most += stages[i]->tensor_count;
    own->operands = RL_TAKE(plan->arena, rl_operand, most);
    job->tensors = RL_TAKE(plan->arena, int, most);
    memset(job->operand_of, -1, (size_t)plan->tensor_count * sizeof *job->operand_of);
    for (int i = count; i-- > 0;) {
        for (int place = 0; place < stages[i]->tensor_count; place++)
            add_operand(job, stages[i]->tensors[place], place < stages[i]->store_count);
        job->flops += stages[i]->flops;
        own->is_f64 |= stages[i]->is_f64;
        job->numbering = stages[i]->numbering >= 0 ? stages[i]->numbering : job->numbering;
    }
    own->can_fault = job->numbering >= 0;
    own->cpu.kernel = is_fused ? "wavefront evaluator" : "vectorised evaluator";
    own->cpu.run = is_fused ? rl_evaluate_wavefront : rl_evaluate_stage;
    own->gpu.kernel = is_fused ? "fused steps in registers" : "fused kernel";
    own->gpu.compile = rl_compile_map;
    own->gpu.describe = rl_describe_map;
    if (!is_fused)
        size_tiles(job);
}

/* ---- Stencils ---- */

/* What passes between stages or steps must be read just as it is written. */
static bool can_fuse(const rl_map_plan *plan) {
    const rl_map_stage *last = plan->stages[plan->stage_count - 1];
    if (last->store_count != plan->shapes.result_count)
        return false;
    for (int i = 0; i < plan->stage_count; i++) {
        const rl_map_stage *stage = plan->stages[i];
        if (stage->looped || stage->domain != last->domain)
            return false;
        for (int j = 0; j < stage->tensor_count; j++) {
            const rl_map_buffer *buffer = rl_buffer_of(plan, stage->tensors[j]);
            if ((buffer->kind != RL_ARGUMENT || buffer->updated_by >= 0) &&
                !rl_is_like(&plan->tensors[stage->tensors[j]], &plan->tensors[last->tensors[0]]))
                return false;
        }
    }
    return true;
}

/* From the results back: a stage needs its inputs as far out as it is needed, and its offsets more.
 */
static void find_margins(const rl_map_plan *plan, rl_stencil *stencil) {
    for (int i = plan->stage_count; i-- > 0;) {
        const rl_map_stage *stage = plan->stages[i];
        for (int j = 0; j < stage->tensor_count; j++) {
            const int tensor = stage->tensors[j];
            int producer = 0;
            while (producer < i && plan->stages[producer]->tensors[0] != tensor)
                producer++;
            for (int variable = 0; variable < plan->variable_count; variable++) {
                const int64_t radius =
                    j < stage->store_count ? 0 : rl_radius(plan, tensor, variable);
                const int64_t needed = stencil->margin[i][variable] + radius;
                if (producer < i)
                    stencil->margin[producer][variable] =
                        rl_max(stencil->margin[producer][variable], needed);
                stencil->halo[variable] = rl_max(stencil->halo[variable], needed);
            }
        }
    }
}

static void plan_stencil(rl_map_plan *plan) {
    if (!plan->stage_count || (plan->stage_count == 1 && !plan->options.update_count) ||
        !can_fuse(plan))
        return;
    rl_stencil *stencil = RL_TAKE(plan->arena, rl_stencil, 1);
    stencil->margin = rl_take(plan->arena, plan->stage_count * (int64_t)sizeof *stencil->margin);
    find_margins(plan, stencil);
    for (int variable = 0; variable < plan->variable_count; variable++)
        if (stencil->halo[variable] > MOST_FUSED_HALO)
            return;
    plan->stencil = stencil;
    describe_job(plan, &stencil->fused, plan->stages, plan->stage_count, true);
}

void rl_plan_jobs(rl_map_plan *plan) {
    rl_job *whole = &plan->whole;
    plan->jobs = RL_TAKE(plan->arena, rl_map_job, plan->stage_count);
    for (int i = 0; i < plan->stage_count; i++) {
        rl_schedule_stage(plan, plan->stages[i]);
        describe_job(plan, &plan->jobs[i], &plan->stages[i], 1, false);
        plan->flops += plan->stages[i]->flops;
        whole->is_f64 |= plan->stages[i]->is_f64;
        whole->gpu.key = rl_hash_word(whole->gpu.key, plan->stages[i]->key);
    }
    plan_stencil(plan);
    /* Placement asks whether the kernels have been compiled, and is told by any of them. */
    for (int i = 0; i < plan->stage_count; i++)
        plan->jobs[i].job.gpu.key = whole->gpu.key;
    if (plan->stencil)
        plan->stencil->fused.job.gpu.key = whole->gpu.key;
    whole->operands =
        RL_TAKE(plan->arena, rl_operand, rl_result_buffer(plan, plan->shapes.result_count));
    plan->bound = RL_TAKE(plan->arena, ridge_array, plan->buffer_count);
    plan->temporaries =
        RL_TAKE(plan->arena, ridge_array, plan->buffer_count + plan->shapes.result_count);
}

void rl_bind_job(rl_map_job *job, int64_t first_step, int64_t steps) {
    const rl_map_plan *plan = job->plan;
    const bool is_resized = job->is_fused && job->steps != steps;
    job->first_step = first_step;
    job->steps = steps;
    job->job.flops = job->flops * (double)steps;
    /* The evaluator loads and stores around each operation, which takes as long as an FMA. */
    job->job.cpu.flops = 2 * job->job.flops;
    for (int i = 0; i < job->job.operand_count; i++) {
        rl_operand *operand = &job->job.operands[i];
        const rl_tensor *tensor = &plan->tensors[job->tensors[i]];
        const ridge_array *array = &plan->bound[tensor->buffer];
        operand->array.data = array->data;
        operand->array.memory = array->memory;
        for (int axis = 0; axis < tensor->ndim; axis++) {
            operand->array.strides[axis] = array->strides[tensor->axis[axis]];
            if (!is_resized || operand->role != RL_INPUT || tensor->variable[axis] < 0)
                continue;
            const int64_t halo = steps * plan->stencil->halo[tensor->variable[axis]];
            operand->halo[axis] = (rl_halo){1, -halo, 1 + 2 * halo};
        }
    }
    if (job->is_fused)
        rl_size_wavefront(job);
}
