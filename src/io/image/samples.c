/* Pages of samples. */
#include "io/image/image.h"

#include <stdlib.h>

bool rio_allocate_pages(rio_place place, ridge_type type, int64_t pages, int64_t rows,
                        int64_t columns, int64_t channels, rio_array *image) {
    RIO_TRY(rio_allocate_image(place, type, pages * rows, columns, channels, image));
    if (pages > 1)
        image->view =
            ridge_dense(image->view.data, type, 4, (int64_t[]){pages, rows, columns, channels});
    return true;
}

ridge_array rio_page_view(const ridge_array *image, int64_t index) {
    const int first = image->ndim == 4;
    const int64_t *shape = image->shape + first, *strides = image->strides + first;
    return (ridge_array){
        (char *)image->data + index * image->strides[0],
        image->type,
        .ndim = 3,
        .shape = {shape[0], shape[1], rio_channels(image)},
        .strides = {strides[0], strides[1], image->ndim > 2 ? strides[2] : strides[1]},
    };
}

void rio_replace_samples(rio_array *image, const rio_array *other) {
    rio_free_buffer(&image->storage);
    image->storage = other->storage;
    image->view = other->view;
}

/* A .npy's samples may be unaligned. */
static int64_t magnitude_at(const char *at, ridge_type type) {
    union {
        uint16_t u16;
        int16_t i16;
        int32_t i32;
    } sample;
    if (type == RIDGE_I32)
        memcpy(&sample, at, sizeof sample.i32);
    else
        memcpy(&sample, at, sizeof sample.u16);
    return llabs(type == RIDGE_U16 ? sample.u16 : type == RIDGE_I16 ? sample.i16 : sample.i32);
}

/* Whether a sample along the axes from `axis` on is past `limit`. */
static bool exceeds(const ridge_array *image, const char *data, int axis, unsigned limit) {
    for (int64_t i = 0; i < image->shape[axis]; i++, data += image->strides[axis])
        if (axis + 1 < image->ndim ? exceeds(image, data, axis + 1, limit)
                                   : magnitude_at(data, image->type) > limit)
            return true;
    return false;
}

static bool run_exceeds(const char *data, int64_t count, unsigned limit) {
    enum { BLOCK = 1024 }; /* Long enough for the compiler's vectors, and an early end. */
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t end = first + BLOCK < count ? first + BLOCK : count;
        uint16_t largest = 0;
        for (int64_t i = first; i < end; i++) {
            uint16_t sample;
            memcpy(&sample, data + 2 * i, sizeof sample);
            largest = sample > largest ? sample : largest;
        }
        if (largest > limit)
            return true;
    }
    return false;
}

bool rio_samples_fit(const ridge_array *image, bool has_alpha, double limit) {
    if (image->type == RIDGE_U16 && !has_alpha &&
        (rio_is_row_major(image) || rio_is_column_major(image)))
        return !run_exceeds(image->data, rio_element_count(image), (unsigned)limit);
    ridge_array colours = *image;
    colours.shape[colours.ndim - 1] -= has_alpha;
    return !exceeds(&colours, colours.data, 0, (unsigned)limit);
}

double rio_declared_opaque(const ridge_array *image, const rio_metadata *metadata) {
    const bool is_shallow =
        image->type == RIDGE_U16 && metadata->range && metadata->range <= INT16_MAX;
    return is_shallow && rio_samples_fit(image, false, metadata->range) ? metadata->range : 0;
}
