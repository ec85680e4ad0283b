/* Between MATLAB's values and the library's. */
#include "gateway.h"
#include "os/compat.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define CLASSES(X)                                                                                 \
    X(RIDGE_U8, mxUINT8_CLASS, "uint8")                                                            \
    X(RIDGE_I8, mxINT8_CLASS, "int8")                                                              \
    X(RIDGE_U16, mxUINT16_CLASS, "uint16")                                                         \
    X(RIDGE_I16, mxINT16_CLASS, "int16")                                                           \
    X(RIDGE_U32, mxUINT32_CLASS, "uint32")                                                         \
    X(RIDGE_I32, mxINT32_CLASS, "int32")                                                           \
    X(RIDGE_U64, mxUINT64_CLASS, "uint64")                                                         \
    X(RIDGE_I64, mxINT64_CLASS, "int64")                                                           \
    X(RIDGE_F32, mxSINGLE_CLASS, "single")                                                         \
    X(RIDGE_F64, mxDOUBLE_CLASS, "double")
#define CLASS_ID(type, id, name) [type] = id,
#define CLASS_NAME(type, id, name) [type] = name,
static const mxClassID class_ids[] = {CLASSES(CLASS_ID)};
static const char *const class_names[] = {CLASSES(CLASS_NAME)};

/* 0 unless the value is a full array of real numbers or logicals. */
static ridge_type type_of(const mxArray *value) {
    if (mxIsComplex(value) || mxIsSparse(value))
        return 0;
    const mxClassID id = mxIsLogical(value) ? mxUINT8_CLASS : mxGetClassID(value);
    for (int type = 0; type < GATE_COUNT(class_ids); type++)
        if (class_names[type] && class_ids[type] == id)
            return type;
    return 0;
}

ridge_array gate_view(const mxArray *value, int64_t least_ndim) {
    const int64_t ndim = (int64_t)mxGetNumberOfDimensions(value);
    ridge_array array = {.type = type_of(value), .ndim = ndim > least_ndim ? ndim : least_ndim};
    if (!array.type)
        gate_refuse("an array of class %s is not a full array of real numbers",
                    mxGetClassName(value));
    if (array.ndim > RIDGE_MAX_DIMS)
        gate_refuse("an array has %" PRId64 " dimensions; the limit is %d", array.ndim,
                    RIDGE_MAX_DIMS);
    array.data = mxGetData(value);
    const mwSize *shape = mxGetDimensions(value);
    int64_t stride = ridge_type_size(array.type);
    for (int axis = 0; axis < array.ndim; axis++) {
        array.shape[axis] = axis < ndim ? (int64_t)shape[axis] : 1;
        array.strides[axis] = stride;
        stride *= array.shape[axis];
    }
    return array;
}

mxArray *gate_create(ridge_array *array) {
    const int64_t ndim = array->ndim;
    mwSize shape[RIDGE_MAX_DIMS] = {1, 1};
    for (int axis = 0; axis < ndim; axis++)
        shape[axis] = (mwSize)array->shape[axis];
    mxArray *value =
        mxCreateUninitNumericArray(ndim < 2 ? 2 : ndim, shape, class_ids[array->type], mxREAL);
    *array = gate_view(value, ndim);
    array->ndim = ndim;
    return value;
}

mxArray *gate_struct(void) {
    return mxCreateStructMatrix(1, 1, 0, NULL);
}

void gate_set(mxArray *record, const char *name, mxArray *value) {
    mxSetFieldByNumber(record, 0, mxAddField(record, name), value);
}

void gate_set_number(mxArray *record, const char *name, double value) {
    gate_set(record, name, mxCreateDoubleScalar(value));
}

void gate_set_numbers(mxArray *record, const char *name, int rows, int columns,
                      const double *values) {
    mxArray *matrix = mxCreateDoubleMatrix(rows, columns, mxREAL);
    double *data = mxGetData(matrix);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            data[j * rows + i] = values[i * columns + j];
    gate_set(record, name, matrix);
}

const mxArray *gate_option(const gate_call *call, const char *name) {
    const mxArray *value = mxGetField(call->options, 0, name);
    return value && !mxIsEmpty(value) ? value : NULL;
}

double gate_number(const gate_call *call, const char *name) {
    const mxArray *value = gate_option(call, name);
    if (value && (!type_of(value) || mxGetNumberOfElements(value) != 1))
        gate_refuse("%s must be one real number", name);
    return value ? mxGetScalar(value) : 0;
}

bool gate_flag(const gate_call *call, const char *name) {
    const double value = gate_number(call, name);
    if (value != 0 && value != 1)
        gate_refuse("%s is %g; it must be true or false", name, value);
    return value != 0;
}

double gate_positive(const gate_call *call, const char *name) {
    const double value = gate_number(call, name);
    if (gate_option(call, name) && !(value > 0 && isfinite(value)))
        gate_refuse("%s is %g; it must be positive and finite", name, value);
    return value;
}

int64_t gate_whole(const gate_call *call, const char *name, int64_t least, int64_t most) {
    const double value = gate_number(call, name);
    if (gate_option(call, name) &&
        (value != floor(value) || value < (double)least || value > (double)most))
        gate_refuse("%s is %g; it must be a whole number from %" PRId64 " to %" PRId64, name, value,
                    least, most);
    return (int64_t)value;
}

void gate_numbers(const gate_call *call, const char *name, int count, double *values) {
    const mxArray *value = gate_option(call, name);
    if (!value)
        return;
    if (type_of(value) != RIDGE_F64 || (int64_t)mxGetNumberOfElements(value) != count)
        gate_refuse("%s must be %d real numbers", name, count);
    memcpy(values, mxGetData(value), count * sizeof *values);
}

int gate_choice(const gate_call *call, const char *name, const char *const *names, int count) {
    const mxArray *value = gate_option(call, name);
    if (!value)
        return 0;
    char text[32], list[256] = "";
    const bool is_text = mxIsChar(value) && !mxGetString(value, text, sizeof text);
    for (int i = 0; i < count; i++) {
        if (!names[i])
            continue;
        if (is_text && !strcasecmp(text, names[i]))
            return i;
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s'%s'", used ? ", " : "", names[i]);
    }
    gate_refuse("%s must be one of %s", name, list);
}

ridge_type gate_type(const gate_call *call, const char *name) {
    return GATE_CHOICE(call, name, class_names);
}
