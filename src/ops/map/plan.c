/* The tables of a plan. */
#include "ops/map/map.h"

#include <string.h>

int rl_variable_for(rl_map_plan *plan, int64_t extent, rl_variables taken) {
    for (int variable = RL_UNIT_VARIABLE + 1; variable < plan->variable_count; variable++)
        if (plan->extent[variable] == extent && !(taken & rl_bit(variable)))
            return variable;
    if (plan->variable_count == RL_MAX_VARIABLES)
        rl_give_up(plan->arena,
                   RL_REFUSE(plan->context, "the expression needs more than %d different loops",
                             RL_MAX_VARIABLES - 1));
    plan->extent[plan->variable_count] = extent;
    return plan->variable_count++;
}

int rl_add_buffer(rl_map_plan *plan, const char *name, rl_buffer_kind kind,
                  const ridge_array *array) {
    rl_map_buffer buffer = {name, kind, *array, .updated_by = -1, .first_tensor = -1};
    buffer.array.data = NULL;
    if (kind >= RL_INTERMEDIATE)
        rl_make_dense(&buffer.array);
    if (rl_is_integer(array->type))
        rl_type_range(array->type, &buffer.low, &buffer.high);
    RL_APPEND(plan->arena, plan->buffers, plan->buffer_count, buffer);
    return plan->buffer_count - 1;
}

bool rl_is_like(const rl_tensor *tensor, const rl_tensor *other) {
    return tensor->ndim == other->ndim && !memcmp(tensor->axis, other->axis, (size_t)other->ndim) &&
           !memcmp(tensor->variable, other->variable, (size_t)other->ndim);
}

int rl_add_tensor(rl_map_plan *plan, rl_tensor tensor) {
    int *first = &plan->buffers[tensor.buffer].first_tensor;
    for (int i = *first; i >= 0; i = plan->tensors[i].next)
        if (rl_is_like(&plan->tensors[i], &tensor))
            return i;
    tensor.next = *first;
    tensor.first_access = -1;
    RL_APPEND(plan->arena, plan->tensors, plan->tensor_count, tensor);
    return *first = plan->tensor_count - 1;
}

static int add_access(rl_map_plan *plan, int tensor, const int64_t *offsets) {
    rl_tensor *t = &plan->tensors[tensor];
    rl_access access = {tensor, .next = t->first_access};
    if (offsets)
        memcpy(access.offset, offsets, (size_t)t->ndim * sizeof *offsets);
    for (int i = t->first_access; i >= 0; i = plan->accesses[i].next)
        if (!memcmp(plan->accesses[i].offset, access.offset, sizeof access.offset))
            return i;
    RL_APPEND(plan->arena, plan->accesses, plan->access_count, access);
    return t->first_access = plan->access_count - 1;
}

int rl_load_node(rl_map_plan *plan, int tensor, const int64_t *offsets) {
    const rl_dtype dtype = rl_dtype_of_type(rl_buffer_of(plan, tensor)->array.type);
    return rl_add_node(&plan->program,
                       (rl_node){RL_OP_LOAD, dtype, .detail = add_access(plan, tensor, offsets)});
}

static bool same_reducer(const rl_reducer *a, const rl_reducer *b) {
    return a->combiner == b->combiner && a->bound == b->bound && a->numbering == b->numbering &&
           a->block == b->block && a->merges == b->merges;
}

int rl_reduce_node(rl_map_plan *plan, rl_reducer reducer, int argument) {
    int found = 0;
    while (found < plan->reducer_count && !same_reducer(&plan->reducers[found], &reducer))
        found++;
    if (found == plan->reducer_count)
        RL_APPEND(plan->arena, plan->reducers, plan->reducer_count, reducer);
    rl_dtype dtype = plan->program.nodes[argument].dtype;
    if (reducer.combiner >= RL_ARGMIN || (reducer.combiner == RL_SUM && dtype == RL_DTYPE_I32))
        dtype = RL_DTYPE_I64;
    else if (reducer.combiner == RL_SUM && dtype == RL_DTYPE_F32)
        dtype = RL_DTYPE_F64;
    return rl_add_node(&plan->program, (rl_node){RL_OP_REDUCE, dtype, {argument}, found});
}

rl_map_stage *rl_add_stage(rl_map_plan *plan, rl_variables domain) {
    rl_map_stage *stage = RL_TAKE(plan->arena, rl_map_stage, 1);
    *stage = (rl_map_stage){.domain = domain, .split = {RL_NO_VARIABLE, RL_NO_VARIABLE}};
    RL_APPEND(plan->arena, plan->stages, plan->stage_count, stage);
    return stage;
}

rl_variables rl_variables_of(const rl_tensor *tensor) {
    rl_variables variables = 0;
    for (int axis = 0; axis < tensor->ndim; axis++)
        variables |= rl_bit(tensor->variable[axis]);
    return variables;
}

double rl_points(const rl_map_plan *plan, rl_variables variables) {
    double points = 1;
    for (; variables; variables &= variables - 1)
        points *= (double)plan->extent[__builtin_ctz(variables)];
    return points;
}

int rl_axis_with(const rl_tensor *tensor, int variable) {
    for (int axis = 0; axis < tensor->ndim; axis++)
        if (tensor->variable[axis] == variable)
            return axis;
    return -1;
}

int64_t rl_stride_along(const rl_map_plan *plan, int tensor, int variable) {
    const rl_tensor *t = &plan->tensors[tensor];
    const int axis = rl_axis_with(t, variable);
    return axis < 0 ? 0 : plan->buffers[t->buffer].array.strides[t->axis[axis]];
}

bool rl_is_contiguous(const rl_map_plan *plan, int tensor, int variable) {
    return rl_stride_along(plan, tensor, variable) ==
           rl_size_of(rl_buffer_of(plan, tensor)->array.type);
}

void rl_offset_range(const rl_map_plan *plan, int tensor, int axis, int64_t *least, int64_t *most) {
    const int first = plan->tensors[tensor].first_access;
    *least = *most = first < 0 ? 0 : plan->accesses[first].offset[axis];
    for (int i = first; i >= 0; i = plan->accesses[i].next) {
        *least = rl_min(*least, plan->accesses[i].offset[axis]);
        *most = rl_max(*most, plan->accesses[i].offset[axis]);
    }
}

int64_t rl_radius(const rl_map_plan *plan, int tensor, int variable) {
    const int axis = rl_axis_with(&plan->tensors[tensor], variable);
    int64_t least = 0, most = 0;
    if (axis >= 0)
        rl_offset_range(plan, tensor, axis, &least, &most);
    return rl_max(-least, most);
}
