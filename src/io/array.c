/* Storage for arrays, and their layout. */
#include "io/internal.h"

#include <stdlib.h>

enum { CACHE_LINE = 64 };

bool rio_allocate(rio_place place, double bytes, rio_buffer *buffer) {
    const double limit = (double)rl_memory_limit();
    if (bytes > limit)
        return RIO_FAIL(place, "out of memory: it needs %.3g GB, and there are %.3g GB in all",
                        bytes / 1e9, limit / 1e9);
    const size_t size = (size_t)bytes;
    const bool huge = size >= 2 * RL_HUGE_PAGE;
    const size_t alignment = huge ? RL_HUGE_PAGE : CACHE_LINE;
    void *data = rl_alloc_aligned(alignment, size ? size : 1);
    if (!data)
        return RIO_FAIL(place, "out of memory: cannot allocate %zu bytes", size);
    if (huge)
        rl_prefer_huge_pages(data, size);
    *buffer = (rio_buffer){data, size, RIO_ALIGNED};
    return true;
}

bool rio_allocate_zeros(double bytes, rio_buffer *buffer) {
    RIO_TRY(bytes <= (double)rl_memory_limit());
    void *data = rl_map_zeros((size_t)bytes);
    RIO_TRY(data);
    *buffer = (rio_buffer){data, (size_t)bytes, RIO_MAPPED};
    return true;
}

void rio_free_buffer(rio_buffer *buffer) {
    if (buffer->origin == RIO_MAPPED)
        rl_unmap(buffer->data, buffer->size);
    else if (buffer->origin == RIO_ALIGNED)
        rl_free_aligned(buffer->data);
    else
        free(buffer->data);
    *buffer = (rio_buffer){0};
}

bool rio_allocate_image(rio_place place, ridge_type type, int64_t rows, int64_t columns,
                        int64_t channels, rio_array *image) {
    const double samples = (double)rows * (double)columns * (double)channels;
    RIO_TRY(rio_allocate(place, samples * (double)ridge_type_size(type), &image->storage));
    const int64_t shape[] = {rows, columns, channels};
    image->view = ridge_dense(image->storage.data, type, channels > 1 ? 3 : 2, shape);
    return true;
}

void rio_free_array(rio_array *array) {
    rio_free_buffer(&array->storage);
    rio_free_buffer(&array->indices[0]);
    rio_free_buffer(&array->indices[1]);
    rio_free_metadata(&array->metadata);
    *array = (rio_array){0};
}

int64_t rio_element_count(const ridge_array *array) {
    int64_t count = 1;
    for (int64_t axis = 0; axis < array->ndim; axis++)
        count *= array->shape[axis];
    return count;
}

static bool is_contiguous(const ridge_array *array, bool first_axis_fastest) {
    int64_t stride = ridge_type_size(array->type);
    for (int64_t i = 0; i < array->ndim; i++) {
        const int64_t axis = first_axis_fastest ? i : array->ndim - 1 - i;
        if (array->shape[axis] > 1 && array->strides[axis] != stride)
            return false;
        stride *= array->shape[axis];
    }
    return true;
}

bool rio_is_row_major(const ridge_array *array) {
    return is_contiguous(array, false);
}

bool rio_is_column_major(const ridge_array *array) {
    return is_contiguous(array, true);
}
