/* Loop coalescing: two variables become one where every array has them as neighbours in memory. An
 * element-wise expression over dense arrays is then a single loop, whatever their shape. */
#include "ops/map/map.h"

#include <string.h>

static bool are_neighbours(const ridge_array *array, int outer, int inner, int64_t length) {
    ridge_array dense = *array;
    rl_make_dense(&dense);
    return array->strides[outer] == array->strides[inner] * length &&
           dense.strides[outer] == dense.strides[inner] * length;
}

/* Between steps, a buffer may give way to a dense copy of itself, or of the result that updates it.
 */
static bool tensor_allows(const rl_map_plan *plan, const rl_tensor *tensor, int outer, int inner) {
    const int a = rl_axis_with(tensor, outer), b = rl_axis_with(tensor, inner);
    if (a < 0 || b < 0)
        return a == b;
    const rl_map_buffer *buffer = &plan->buffers[tensor->buffer];
    const ridge_array *next =
        buffer->updated_by < 0 ? &buffer->array : &plan->buffers[buffer->updated_by].array;
    return are_neighbours(&buffer->array, tensor->axis[a], tensor->axis[b], plan->extent[inner]) &&
           are_neighbours(next, tensor->axis[a], tensor->axis[b], plan->extent[inner]);
}

static bool can_coalesce(const rl_map_plan *plan, int outer, int inner) {
    const rl_variables both = rl_bit(outer) | rl_bit(inner);
    for (int i = 0; i < plan->reducer_count; i++)
        if (__builtin_popcount(plan->reducers[i].bound & both) == 1)
            return false;
    for (int i = 0; i < plan->tensor_count; i++)
        if (!tensor_allows(plan, &plan->tensors[i], outer, inner))
            return false;
    return true;
}

/* Its offsets pass to the axis `inner`, whose length is `length`. */
static void remove_axis(rl_map_plan *plan, rl_tensor *tensor, int axis, int inner, int64_t length) {
    const size_t later = (size_t)(--tensor->ndim - axis);
    memmove(&tensor->axis[axis], &tensor->axis[axis + 1], later);
    memmove(&tensor->variable[axis], &tensor->variable[axis + 1], later);
    for (int i = tensor->first_access; i >= 0; i = plan->accesses[i].next) {
        int64_t *offset = plan->accesses[i].offset;
        offset[inner] = offset[axis] * length;
        memmove(&offset[axis], &offset[axis + 1], later * sizeof *offset);
        offset[tensor->ndim] = 0;
    }
}

static void coalesce(rl_map_plan *plan, int outer, int inner) {
    for (rl_tensor *t = plan->tensors; t < plan->tensors + plan->tensor_count; t++)
        if (rl_axis_with(t, outer) >= 0)
            remove_axis(plan, t, rl_axis_with(t, outer), rl_axis_with(t, inner),
                        plan->extent[inner]);
    plan->extent[inner] *= plan->extent[outer];
    plan->extent[outer] = 1;
    if (plan->shifted & rl_bit(outer))
        plan->shifted ^= rl_bit(outer) | rl_bit(inner);
    for (int i = 0; i < plan->reducer_count; i++)
        plan->reducers[i].bound &= ~rl_bit(outer);
    for (int i = 0; i < plan->stage_count; i++)
        plan->stages[i]->domain &= ~rl_bit(outer);
}

static bool is_free(const rl_map_plan *plan, int variable) {
    return plan->extent[variable] > 1 && !((plan->indexed | plan->shifted) & rl_bit(variable));
}

/* A row of pixels is a row of numbers with longer offsets, unless its border repeats pixels. */
static bool can_absorb(const rl_map_plan *plan, int outer, int inner) {
    enum { MOST_CHANNELS = 8 };
    const bool has_plain_border =
        plan->options.border != RIDGE_BORDER_KEEP &&
        (plan->border == RIDGE_BORDER_CONSTANT || plan->border == RIDGE_BORDER_WRAP);
    return is_free(plan, inner) &&
           (is_free(plan, outer) || (plan->shifted & ~plan->indexed & rl_bit(outer) &&
                                     has_plain_border && plan->extent[inner] <= MOST_CHANNELS));
}

/* Two that no array has might belong to different loops. */
static bool share_a_tensor(const rl_map_plan *plan, rl_variables both) {
    for (int i = 0; i < plan->tensor_count; i++)
        if ((rl_variables_of(&plan->tensors[i]) & both) == both)
            return true;
    return false;
}

void rl_coalesce(rl_map_plan *plan) {
    for (bool has_merged = true; has_merged;) {
        has_merged = false;
        for (int outer = 0; outer < plan->variable_count; outer++)
            for (int inner = 0; inner < plan->variable_count; inner++)
                if (outer != inner && can_absorb(plan, outer, inner) &&
                    share_a_tensor(plan, rl_bit(outer) | rl_bit(inner)) &&
                    can_coalesce(plan, outer, inner)) {
                    coalesce(plan, outer, inner);
                    has_merged = true;
                }
    }
}
