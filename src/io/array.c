/* Storage for arrays, and their layout. */
#include "io/internal.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static const size_t cache_line = 64, huge_page = (size_t)2 << 20;

size_t rio_memory_limit(void) {
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit space;
    return !getrlimit(RLIMIT_AS, &space) && space.rlim_cur < memory ? space.rlim_cur : memory;
}

bool rio_allocate(rio_place place, double bytes, rio_buffer *buffer) {
    const double limit = (double)rio_memory_limit();
    if (bytes > limit)
        return RIO_FAIL(place, "out of memory: it needs %.3g GB, and there are %.3g GB in all",
                        bytes / 1e9, limit / 1e9);
    const size_t size = (size_t)bytes;
    /* Faulting in a large block by 4 KiB pages costs several times more than filling it. */
    const bool huge = size >= 2 * huge_page;
    void *data;
    if (posix_memalign(&data, huge ? huge_page : cache_line, size ? size : 1))
        return RIO_FAIL(place, "out of memory: cannot allocate %zu bytes", size);
    if (huge)
        madvise(data, size / huge_page * huge_page, MADV_HUGEPAGE);
    *buffer = (rio_buffer){data, size, false};
    return true;
}

bool rio_allocate_zeros(double bytes, rio_buffer *buffer) {
    RIO_TRY(bytes <= (double)rio_memory_limit());
    void *data =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    RIO_TRY(data != MAP_FAILED);
    *buffer = (rio_buffer){data, (size_t)bytes, true};
    return true;
}

void rio_free_buffer(rio_buffer *buffer) {
    if (buffer->is_mapped)
        munmap(buffer->data, buffer->size);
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
