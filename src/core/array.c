#include "core/array.h"

#include "base/half.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Beyond any address space, and small enough that sums of a few sizes cannot overflow. */
static const int64_t max_bytes = (int64_t)1 << 56;

int64_t ridge_type_size(ridge_type type) {
    return (unsigned)type < RL_TYPE_TAGS ? rl_size_of(type) : 0;
}

const char *ridge_type_name(ridge_type type) {
#define NAME(name, T, tag) [tag] = #name,
    static const char *const names[RL_TYPE_TAGS] = {RL_STORED_TYPES(NAME)};
#undef NAME
    return (unsigned)type < RL_TYPE_TAGS ? names[type] : NULL;
}

ridge_array ridge_dense(const void *data, ridge_type type, int64_t ndim, const int64_t *shape) {
    ridge_array array = {.data = (void *)data, .type = type, .ndim = ndim};
    if (ndim > RIDGE_MAX_DIMS || !shape)
        return array;
    /* Unsigned, so that an absurd shape wraps here and is refused later. */
    uint64_t stride = (uint64_t)ridge_type_size(type);
    for (int64_t axis = ndim; axis-- > 0;) {
        array.shape[axis] = shape[axis];
        array.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape[axis];
    }
    return array;
}

ridge_array ridge_matrix(const void *data, ridge_type type, int64_t rows, int64_t columns) {
    return ridge_dense(data, type, 2, (int64_t[]){rows, columns});
}

ridge_status rl_check_any_shape(ridge_context *context, const char *name,
                                const ridge_array *array) {
    if (!array)
        return RL_REFUSE(context, "%s is NULL", name);
    int64_t bytes = ridge_type_size(array->type);
    if (!bytes)
        return RL_REFUSE(context, "%s->type is %d, not a ridge_type", name, (int)array->type);
    if ((unsigned)array->memory > RIDGE_MEMORY_GPU)
        return RL_REFUSE(context, "%s->memory is %d, not a ridge_memory", name, (int)array->memory);
    if (array->ndim < 0 || array->ndim > RIDGE_MAX_DIMS)
        return RL_REFUSE(context, "%s has %" PRId64 " dimensions; the range is 0 to %d", name,
                         array->ndim, RIDGE_MAX_DIMS);
    for (int axis = 0; axis < array->ndim; axis++) {
        if (array->shape[axis] < 0)
            return RL_REFUSE(context, "%s has a negative length: its shape is %s", name,
                             rl_format_shape(array).text);
        if (__builtin_mul_overflow(bytes, rl_max(array->shape[axis], 1), &bytes) ||
            bytes > max_bytes)
            return RL_REFUSE(context, "%s is too large: the size of %s elements would overflow",
                             name, rl_format_shape(array).text);
    }
    return RIDGE_OK;
}

ridge_status rl_check_any_input(ridge_context *context, const char *name,
                                const ridge_array *array) {
    RL_TRY(rl_check_any_shape(context, name, array));
    if (!array->data && rl_element_count(array))
        return RL_REFUSE(context, "%s->data is NULL", name);
    uintptr_t address_bits = (uintptr_t)array->data;
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t span;
        if (__builtin_mul_overflow(array->strides[axis], rl_max(array->shape[axis], 1), &span) ||
            span > max_bytes || span < -max_bytes)
            return RL_REFUSE(context, "%s->strides[%d] is %" PRId64 ": addresses would overflow",
                             name, axis, array->strides[axis]);
        if (array->shape[axis] > 1)
            address_bits |= (uintptr_t)array->strides[axis];
    }
    const int64_t size = ridge_type_size(array->type);
    if (array->memory == RIDGE_MEMORY_GPU && address_bits & (uintptr_t)(size - 1))
        return RL_REFUSE(context,
                         "%s is on the GPU, so its address and strides must be multiples of its "
                         "element size, %" PRId64,
                         name, size);
    return RIDGE_OK;
}

static ridge_status refuse_half(ridge_context *context, const char *name, ridge_type type) {
    if (!rl_is_half(type))
        return RIDGE_OK;
    return RL_REFUSE(context, "%s is %s, which this call does not take; convert it to f32", name,
                     ridge_type_name(type));
}

ridge_status rl_check_shape(ridge_context *context, const char *name, const ridge_array *array) {
    RL_TRY(rl_check_any_shape(context, name, array));
    return refuse_half(context, name, array->type);
}

ridge_status rl_check_input(ridge_context *context, const char *name, const ridge_array *array) {
    RL_TRY(rl_check_any_input(context, name, array));
    return refuse_half(context, name, array->type);
}

ridge_status rl_check_output(ridge_context *context, const char *name, const ridge_array *array) {
    RL_TRY(rl_check_any_output(context, name, array));
    return refuse_half(context, name, array->type);
}

ridge_status rl_check_same_shape(ridge_context *context, const char *name, const ridge_array *array,
                                 const char *model_name, const ridge_array *model) {
    if (array->ndim == model->ndim &&
        !memcmp(array->shape, model->shape, (size_t)array->ndim * sizeof(int64_t)))
        return RIDGE_OK;
    return RL_REFUSE(context, "%s has the shape %s, but %s is %s", name,
                     rl_format_shape(array).text, model_name, rl_format_shape(model).text);
}

int64_t rl_element_count(const ridge_array *array) {
    int64_t count = 1;
    for (int axis = 0; axis < array->ndim; axis++)
        count *= array->shape[axis];
    return count;
}

int64_t rl_dense_bytes(const ridge_array *array) {
    return rl_element_count(array) * ridge_type_size(array->type);
}

static uint64_t magnitude(int64_t stride) {
    return stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

void rl_memory_order(const ridge_array *array, int order[RIDGE_MAX_DIMS]) {
    for (int axis = 0; axis < array->ndim; axis++) {
        int place = axis;
        for (; place > 0 &&
               magnitude(array->strides[order[place - 1]]) < magnitude(array->strides[axis]);
             place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
}

void rl_make_dense(ridge_array *array) {
    int order[RIDGE_MAX_DIMS] = {0};
    rl_memory_order(array, order);
    int64_t stride = ridge_type_size(array->type);
    for (int64_t place = array->ndim; place-- > 0;) {
        array->strides[order[place]] = stride;
        stride *= rl_max(array->shape[order[place]], 1);
    }
}

bool rl_is_dense(const ridge_array *array) {
    ridge_array dense = *array;
    rl_make_dense(&dense);
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->shape[axis] > 1 && array->strides[axis] != dense.strides[axis])
            return false;
    return true;
}

void rl_simplify_pair(ridge_array *source, ridge_array *target) {
    const ridge_array from = *source, to = *target;
    int order[RIDGE_MAX_DIMS] = {0};
    rl_memory_order(&to, order);
    int last = -1;
    for (int place = 0; place < to.ndim; place++) {
        const int axis = order[place];
        const int64_t length = to.shape[axis];
        if (length == 1)
            continue;
        if (last >= 0 && source->strides[last] == from.strides[axis] * length &&
            target->strides[last] == to.strides[axis] * length)
            target->shape[last] *= length;
        else
            target->shape[++last] = length;
        source->strides[last] = from.strides[axis];
        target->strides[last] = to.strides[axis];
    }
    if (last < 0) {
        target->shape[++last] = 1;
        source->strides[0] = target->strides[0] = ridge_type_size(to.type);
    }
    source->ndim = target->ndim = last + 1;
    memcpy(source->shape, target->shape, sizeof source->shape);
}

double rl_read_element(const void *address, ridge_type type) {
#define READ(name, c_type, tag)                                                                    \
    case tag: {                                                                                    \
        c_type value;                                                                              \
        memcpy(&value, address, sizeof value);                                                     \
        return (double)value;                                                                      \
    }
#define READ_HALF(name, c_type, tag)                                                               \
    case tag:                                                                                      \
        return rl_from_##name((c_type)rl_read_element(address, RIDGE_U16));
    switch (type) { RL_ALL_TYPES(READ) RL_HALF_TYPES(READ_HALF) }
#undef READ
#undef READ_HALF
    return 0;
}

rl_shape_text rl_format_shape(const ridge_array *array) {
    rl_shape_text shape = {"a scalar"};
    size_t used = 0;
    for (int axis = 0; axis < array->ndim; axis++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 axis ? "x" : "", array->shape[axis]);
    return shape;
}
