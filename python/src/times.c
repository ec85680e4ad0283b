#include "times.h"

/* By ridge_time_unit. */
static const char *const unit_names[] = {"",  "Y",  "M",  "W",  "D",  "h",  "m",
                                         "s", "ms", "us", "ns", "ps", "fs", "as"};

/* A unit may be a multiple, as in datetime64[15m]. An array without one holds only NaT. */
static bool read_unit(py_call *call, PyArrayObject *array, ridge_time_unit *unit,
                      int64_t *multiple) {
    PyObject *code = py_hold(call, PyObject_GetAttrString((PyObject *)PyArray_DESCR(array), "str"));
    const char *text = code ? py_text(code, "a dtype") : NULL;
    if (!text)
        return false;
    char *name = strchr(text, '[');
    *multiple = name ? rl_max(strtoll(name + 1, &name, 10), 1) : 1;
    *unit = 0;
    for (int i = 1; name && i < RL_COUNT(unit_names); i++)
        if (!strncmp(name, unit_names[i], strlen(unit_names[i])) &&
            name[strlen(unit_names[i])] == ']')
            *unit = i;
    return true;
}

static int64_t tick_at(const ridge_array *view, int64_t row) {
    int64_t ticks;
    memcpy(&ticks, (const char *)view->data + row * view->strides[0], sizeof ticks);
    return ticks;
}

/* Replaces the view with a copy in single units and this machine's byte order. */
static bool normalise(py_call *call, const char *name, bool is_swapped, int64_t multiple,
                      ridge_array *view) {
    int64_t *copy = py_scratch(call, view->shape[0], sizeof *copy);
    for (int64_t row = 0; copy && row < view->shape[0]; row++) {
        const int64_t stored = tick_at(view, row);
        copy[row] = is_swapped ? (int64_t)__builtin_bswap64((uint64_t)stored) : stored;
        if (copy[row] != NPY_DATETIME_NAT &&
            __builtin_mul_overflow(copy[row], multiple, &copy[row]))
            return PY_FAIL(PyExc_ValueError, "%s has a time that overflows in single units", name);
    }
    view->data = copy;
    view->strides[0] = sizeof *copy;
    view->memory = RIDGE_MEMORY_HOST;
    return copy;
}

static bool find_nat(py_call *call, const ridge_array *view, bool has_unit, ridge_column *column) {
    const int64_t rows = view->shape[0];
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++)
        count += tick_at(view, row) == NPY_DATETIME_NAT;
    if (!has_unit && count < rows)
        return PY_FAIL(PyExc_TypeError, "%s has no unit of time; give it one with astype",
                       column->name);
    if (count && !column->nulls && !(column->nulls = py_scratch(call, rows, 1)))
        return false;
    for (int64_t row = 0; row < rows && count; row++)
        column->nulls[row] |= tick_at(view, row) == NPY_DATETIME_NAT;
    return true;
}

bool py_take_times(py_call *call, PyObject *object, bool is_written, ridge_column *column,
                   py_operand *operand) {
    PyArrayObject *array = (PyArrayObject *)object;
    ridge_array *view = &operand->view;
    ridge_logical_type *type = py_scratch(call, 1, sizeof *type);
    ridge_time_unit unit;
    int64_t multiple;
    if (!type || !read_unit(call, array, &unit, &multiple))
        return false;
    const bool is_swapped = PyArray_ISBYTESWAPPED(array);
    if (is_written && (is_swapped || multiple > 1))
        return PY_FAIL(PyExc_TypeError, "%s must have single units and this machine's byte order",
                       column->name);
    if ((is_swapped || multiple > 1) && !normalise(call, column->name, is_swapped, multiple, view))
        return false;
    *type =
        (ridge_logical_type){sizeof *type, RIDGE_LOGICAL_DURATION, unit ? unit : RIDGE_UNIT_DAY};
    if (PyArray_TYPE(array) == NPY_DATETIME)
        type->kind = type->unit > RIDGE_UNIT_DAY ? RIDGE_LOGICAL_TIMESTAMP : RIDGE_LOGICAL_DATE;
    view->type = RIDGE_I64;
    column->logical = type;
    if (is_written)
        return (column->nulls = py_scratch(call, view->shape[0], 1));
    return find_nat(call, view, unit, column);
}

bool py_allocate_times(py_call *call, const ridge_logical_type *type, int64_t rows,
                       py_operand *values) {
    const bool is_instant = type->kind <= RIDGE_LOGICAL_TIMESTAMP;
    PyObject *code = py_hold(
        call, PyUnicode_FromFormat("%c8[%s]", is_instant ? 'M' : 'm', unit_names[type->unit]));
    PyArray_Descr *dtype;
    if (!code || !PyArray_DescrConverter(code, &dtype))
        return false;
    PyObject *made = py_hold(call, PyArray_SimpleNewFromDescr(1, &rows, dtype));
    if (!made || !py_view_numpy(made, "the result", true, values))
        return false;
    values->view.type = RIDGE_I64;
    return true;
}

void py_mark_nat(const ridge_column *column, int64_t rows) {
    const int64_t nat = NPY_DATETIME_NAT,
                  stride = column->stride ? column->stride : (int64_t)sizeof nat;
    for (int64_t row = 0; row < rows && column->nulls; row++)
        if (column->nulls[row])
            memcpy((char *)column->data + row * stride, &nat, sizeof nat);
}
