/* Exact conversions of stored values to types that the library computes on. Sources may be
 * unaligned, so they are read with memcpy. */
#include "base/half.h"
#include "io/npy.h"

#include <string.h>

/* Returns how many values it converted: fewer than `count` if the next would change. */
typedef int64_t converter(const ridge_array *source, int64_t count, void *target);

static bool convert(rio_place place, rio_array *array, ridge_type type, converter *run) {
    ridge_array *view = &array->view;
    const int64_t count = rio_element_count(view);
    rio_buffer storage;
    RIO_TRY(rio_allocate(place, (double)count * (double)ridge_type_size(type), &storage));
    const int64_t converted = run(view, count, storage.data);
    if (converted < count) {
        rio_free_buffer(&storage);
        return RIO_FAIL(place,
                        "%s value number %" PRId64 " has no exact %s form; to accept the "
                        "rounding, save the image as floats",
                        ridge_type_name(view->type), converted + 1, ridge_type_name(type));
    }
    for (int64_t axis = 0; axis < view->ndim; axis++)
        view->strides[axis] =
            view->strides[axis] / ridge_type_size(view->type) * ridge_type_size(type);
    view->type = type;
    view->data = storage.data;
    rio_free_buffer(&array->storage);
    array->storage = storage;
    return true;
}

static inline void reverse_each(const char *source, int64_t count, int64_t size, char *target) {
    for (int64_t i = 0; i < count * size; i += size) {
        uint64_t bits = 0;
        memcpy(&bits, source + i, (size_t)size);
        bits = __builtin_bswap64(bits) >> (64 - 8 * size);
        memcpy(target + i, &bits, (size_t)size);
    }
}

static int64_t from_big_endian(const ridge_array *source, int64_t count, void *target) {
    /* A constant size turns each copy into one load or store. */
    if (ridge_type_size(source->type) == 2)
        reverse_each(source->data, count, 2, target);
    else if (ridge_type_size(source->type) == 4)
        reverse_each(source->data, count, 4, target);
    else
        reverse_each(source->data, count, 8, target);
    return count;
}

bool rio_swap_bytes(rio_place place, rio_array *array) {
    return ridge_type_size(array->view.type) == 1 ||
           convert(place, array, array->view.type, from_big_endian);
}

static int64_t from_halves(const ridge_array *source, int64_t count, void *target) {
    for (int64_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, (const char *)source->data + 2 * i, sizeof half);
        ((float *)target)[i] = rl_from_f16(half);
    }
    return count;
}

bool rio_widen_halves(rio_place place, rio_array *array) {
    rio_add_note(array->note, "f16 values were read as f32");
    return convert(place, array, RIDGE_F32, from_halves);
}

static int64_t from_truth_bytes(const ridge_array *source, int64_t count, void *target) {
    for (int64_t i = 0; i < count; i++)
        ((uint8_t *)target)[i] = ((const uint8_t *)source->data)[i] != 0;
    return count;
}

bool rio_normalise_bools(rio_place place, rio_array *array) {
    array->is_bool = true;
    array->metadata.range = 1;
    const uint8_t *bytes = array->view.data;
    uint8_t bits = 0;
    for (int64_t i = 0, count = rio_element_count(&array->view); i < count; i++)
        bits |= bytes[i];
    return bits <= 1 || convert(place, array, RIDGE_U8, from_truth_bytes);
}

static int64_t from_i8(const ridge_array *source, int64_t count, void *target) {
    for (int64_t i = 0; i < count; i++)
        ((int16_t *)target)[i] = (int16_t)((const int8_t *)source->data)[i];
    return count;
}

static int64_t from_u32(const ridge_array *source, int64_t count, void *target) {
    for (int64_t i = 0; i < count; i++) {
        uint32_t value;
        memcpy(&value, (const char *)source->data + 4 * i, sizeof value);
        ((double *)target)[i] = value;
    }
    return count;
}

static int64_t from_64_bits(const ridge_array *source, int64_t count, void *target) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, (const char *)source->data + 8 * i, sizeof bits);
        const bool negative = source->type == RIDGE_I64 && bits >> 63;
        const uint64_t magnitude = negative ? -bits : bits;
        const double rounded = (double)magnitude;
        if (rounded >= 0x1p64 || (uint64_t)rounded != magnitude)
            return i;
        ((double *)target)[i] = negative ? -rounded : rounded;
    }
    return count;
}

bool rio_widen_to_image_type(rio_place place, rio_array *array) {
    static const struct {
        ridge_type from, to;
        converter *run;
    } widenings[] = {
        {RIDGE_I8, RIDGE_I16, from_i8},
        {RIDGE_U32, RIDGE_F64, from_u32},
        {RIDGE_I64, RIDGE_F64, from_64_bits},
        {RIDGE_U64, RIDGE_F64, from_64_bits},
    };
    for (size_t i = 0; i < RIO_COUNT(widenings); i++)
        if (array->view.type == widenings[i].from) {
            rio_add_note(array->note, "%s values were read as %s",
                         ridge_type_name(widenings[i].from), ridge_type_name(widenings[i].to));
            if (widenings[i].from == RIDGE_I8)
                array->metadata.range = UINT8_MAX;
            rio_forget_layout(&array->metadata);
            return convert(place, array, widenings[i].to, widenings[i].run);
        }
    return true;
}
