#include "support/arrays.h"

#include "core/array.h"
#include "support/pages.h"

enum { POISON = 0xff };

/* Sets the strides, and returns the offset of element zero in a span of *bytes. */
static int64_t lay_out(ridge_array *array, layout how, int64_t *bytes) {
    int order[RIDGE_MAX_DIMS] = {0};
    const bool shuffled = how != ROW_MAJOR && !one_in(3);
    for (int i = 0; i < array->ndim; i++) {
        const int64_t place = shuffled ? random_between(0, i) : i;
        order[i] = order[place];
        order[place] = i;
    }
    const int64_t size = ridge_type_size(array->type);
    int64_t stride = size, offset = 0;
    *bytes = size;
    for (int64_t i = array->ndim - 1; i >= 0; i--) {
        const int axis = order[i];
        if (how == ANY_VIEW && one_in(3))
            stride += size * random_between(1, 3);
        const bool reversed = how == ANY_VIEW && one_in(5);
        array->strides[axis] = reversed ? -stride : stride;
        offset += reversed ? (array->shape[axis] - 1) * stride : 0;
        *bytes += (array->shape[axis] - 1) * stride;
        stride *= array->shape[axis];
    }
    return offset;
}

test_array make_array(ridge_type type, int64_t ndim, const int64_t *shape, layout how) {
    test_array array = {.host = ridge_dense(NULL, type, ndim, shape)};
    int64_t bytes;
    const int64_t offset = lay_out(&array.host, how, &bytes);
    const int64_t page = (int64_t)page_bytes(), usable = rl_round_up(bytes + 1, page);
    array.map_bytes = (size_t)(usable + 2 * page);
    array.map = reserve_pages(array.map_bytes);
    assert_true(open_pages(array.map + page, (size_t)usable));

    const int64_t misalignment = how == ANY_VIEW && one_in(8);
    char *start = array.map + page + (one_in(3) ? misalignment : usable - bytes - misalignment);
    memset(start, POISON, (size_t)bytes);
    array.span = ridge_dense(start, RIDGE_U8, 1, &bytes);
    array.host.data = start + offset;
    array.given = array.host;
    return array;
}

void free_array(ridge_context *context, test_array *array) {
    assert_ok(context, ridge_free(context, &array->twin));
    release_pages(array->map, array->map_bytes);
}

ridge_memory random_memory(void) {
    return test_device() == RIDGE_DEVICE_GPU ? (ridge_memory)random_between(0, RIDGE_MEMORY_GPU)
                                             : RIDGE_MEMORY_HOST;
}

void place_array(ridge_context *context, test_array *array, ridge_memory memory) {
    assert_ok(context, ridge_free(context, &array->twin));
    array->given = array->host;
    if (memory == RIDGE_MEMORY_HOST)
        return;
    array->twin = array->span;
    array->twin.memory = array->given.memory = memory;
    assert_ok(context, ridge_alloc(context, &array->twin));
    assert_ok(context, ridge_copy(context, &array->span, &array->twin));
    array->given.data =
        (char *)array->twin.data + ((char *)array->host.data - (char *)array->span.data);
}

void fetch_array(ridge_context *context, const test_array *array) {
    if (array->twin.data)
        assert_ok(context, ridge_copy(context, &array->twin, &array->span));
}

bool next_index(const ridge_array *array, int64_t *index) {
    for (int64_t axis = array->ndim - 1; axis >= 0; axis--) {
        if (++index[axis] < array->shape[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

void *address_of(const ridge_array *array, const int64_t *index) {
    char *address = array->data;
    for (int axis = 0; axis < array->ndim; axis++)
        address += index[axis] * array->strides[axis];
    return address;
}

double element(const ridge_array *array, const int64_t *index) {
    return rl_read_element(address_of(array, index), array->type);
}

void set_element(const ridge_array *array, const int64_t *index, double value) {
    union {
        float f32;
        double f64;
        int64_t integer; /* Little-endian, so its first bytes are any narrower integer. */
    } stored;
    if (array->type == RIDGE_F32)
        stored.f32 = (float)value;
    else if (array->type == RIDGE_F64)
        stored.f64 = value;
    else
        stored.integer = (int64_t)value;
    memcpy(address_of(array, index), &stored, (size_t)ridge_type_size(array->type));
}

double saturate(ridge_type type, double value) {
    if (type >= RIDGE_F32)
        return value;
    const bool is_signed = ridge_type_name(type)[0] == 'i';
    const double end = ldexp(1, (int)(8 * ridge_type_size(type)) - is_signed);
    return fmin(fmax(value, is_signed ? -end : 0), end - 1);
}

void fill_random(const ridge_array *array, double low, double high) {
    low = saturate(array->type, low);
    high = saturate(array->type, high);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do
        set_element(array, index, random_real(low, high));
    while (next_index(array, index));
}

void assert_gaps_untouched(const test_array *array) {
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do
        memset(address_of(&array->host, index), POISON, (size_t)ridge_type_size(array->host.type));
    while (next_index(&array->host, index));
    for (int64_t i = 0; i < array->span.shape[0]; i++)
        if (((unsigned char *)array->span.data)[i] != POISON)
            fail_msg("byte %ld lies between elements, and was written", (long)i);
}

void assert_same_elements(const ridge_array *a, const ridge_array *b) {
    int64_t index[RIDGE_MAX_DIMS] = {0};
    const size_t size = (size_t)ridge_type_size(a->type);
    do {
        if (memcmp(address_of(a, index), address_of(b, index), size) != 0)
            fail_msg("%.17g differs from %.17g at %ld, %ld, %ld", element(a, index),
                     element(b, index), (long)index[0], (long)index[1], (long)index[2]);
    } while (next_index(a, index));
}

int64_t walk_border(ridge_border border, int64_t index, int64_t length) {
    while (index < 0 || index >= length) {
        if (border <= RIDGE_BORDER_CONSTANT)
            return -1;
        if (border == RIDGE_BORDER_REPLICATE || length == 1)
            index = index < 0 ? 0 : length - 1;
        else if (border == RIDGE_BORDER_WRAP)
            index += index < 0 ? length : -length;
        else if (border == RIDGE_BORDER_SYMMETRIC)
            index = index < 0 ? -1 - index : 2 * length - 1 - index;
        else
            index = index < 0 ? -index : 2 * length - 2 - index;
    }
    return index;
}
