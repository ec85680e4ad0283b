/* Strided copies in host memory. One thread cannot keep up with the link, so several share it. */
#include "cpu/detect.h"
#include "cpu/pool.h"
#include "exec/exec.h"

#include <string.h>

enum { BYTES_PER_TASK = 64 * 1024 };

typedef struct host_copy {
    ridge_array source, target;
    int64_t elements, elements_per_task;
} host_copy;

static inline void copy_spaced(char *target, int64_t target_stride, const char *source,
                               int64_t source_stride, int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * target_stride, source + i * source_stride, size);
}

static void copy_run(char *target, int64_t target_stride, const char *source, int64_t source_stride,
                     int64_t count, int64_t size) {
    if (target_stride == size && source_stride == size)
        memcpy(target, source, (size_t)(count * size));
    else if (size == 1)
        copy_spaced(target, target_stride, source, source_stride, count, 1);
    else if (size == 2)
        copy_spaced(target, target_stride, source, source_stride, count, 2);
    else if (size == 4)
        copy_spaced(target, target_stride, source, source_stride, count, 4);
    else
        copy_spaced(target, target_stride, source, source_stride, count, 8);
}

static void copy_task(void *argument, int64_t task, int seat) {
    (void)seat;
    const host_copy *copy = argument;
    const ridge_array *from = &copy->source, *to = &copy->target;
    const int64_t inner = to->ndim - 1, size = ridge_type_size(to->type);
    const int64_t end = rl_min((task + 1) * copy->elements_per_task, copy->elements);
    for (int64_t element = task * copy->elements_per_task; element < end;) {
        const char *source = from->data;
        char *target = to->data;
        for (int64_t axis = inner, rest = element; axis >= 0; rest /= to->shape[axis--]) {
            source += rest % to->shape[axis] * from->strides[axis];
            target += rest % to->shape[axis] * to->strides[axis];
        }
        const int64_t count = rl_min(to->shape[inner] - element % to->shape[inner], end - element);
        copy_run(target, to->strides[inner], source, from->strides[inner], count, size);
        element += count;
    }
}

void rl_copy_host(ridge_context *context, const ridge_array *source, const ridge_array *target) {
    host_copy copy = {*source, *target, rl_element_count(target),
                      BYTES_PER_TASK / ridge_type_size(target->type)};
    rl_simplify_pair(&copy.source, &copy.target);
    const int64_t tasks = rl_ceil_div(copy.elements, copy.elements_per_task);
    rl_parallel(copy_task, &copy, tasks, tasks > 2 ? rl_thread_limit(context) : 1);
}

void rl_pack(ridge_context *context, const ridge_array *array, const rl_box *window,
             const ridge_array *staged) {
    for (int axis = 0; axis < array->ndim; axis++) {
        const int64_t before_end = array->shape[axis] - window->first[axis];
        if (window->count[axis] <= before_end)
            continue;
        rl_box part = *window;
        part.count[axis] = before_end;
        rl_pack(context, array, &part, staged);

        ridge_array rest = *staged;
        rest.data = (char *)rest.data + before_end * rest.strides[axis];
        part.first[axis] = 0;
        part.count[axis] = window->count[axis] - before_end;
        rl_pack(context, array, &part, &rest);
        return;
    }
    const ridge_array source = rl_slice(array, window);
    ridge_array target = *staged;
    memcpy(target.shape, source.shape, sizeof target.shape);
    rl_copy_host(context, &source, &target);
}

typedef struct row_copy {
    const rl_operand *operand;
    const rl_box *window;
    const ridge_array *staged;
    int64_t rows_per_task;
} row_copy;

static void copy_rows_task(void *argument, int64_t task, int seat) {
    (void)seat;
    const row_copy *copy = argument;
    const int64_t *first = copy->window->first, *count = copy->window->count;
    const int64_t size = ridge_type_size(copy->staged->type);
    const int64_t end = rl_min((task + 1) * copy->rows_per_task, count[0]);
    for (int64_t row = task * copy->rows_per_task; row < end; row++)
        memcpy((char *)copy->staged->data + row * copy->staged->strides[0],
               (const char *)copy->operand->rows[first[0] + row] + first[1] * size,
               (size_t)(count[1] * size));
}

void rl_pack_rows(ridge_context *context, const rl_operand *operand, const rl_box *window,
                  const ridge_array *staged) {
    const int64_t row_bytes = window->count[1] * ridge_type_size(staged->type);
    row_copy copy = {operand, window, staged, rl_ceil_div(BYTES_PER_TASK, row_bytes)};
    const int64_t tasks = rl_ceil_div(window->count[0], copy.rows_per_task);
    rl_parallel(copy_rows_task, &copy, tasks, tasks > 2 ? rl_thread_limit(context) : 1);
}
