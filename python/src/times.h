/* NumPy's datetime64 and timedelta64 as columns, in which NaT is NULL. */
#ifndef PY_TIMES_H
#define PY_TIMES_H

#include "core.h"

static inline bool py_holds_times(PyObject *object) {
    return PyArray_CheckExact(object) && PyArray_ISDATETIME((PyArrayObject *)object);
}

/* Describes such an array as a column, which has its name and may have NULL flags already. One that
 * is written gets flags of its own, for py_mark_nat. */
bool py_take_times(py_call *call, PyObject *object, bool is_written, ridge_column *column,
                   py_operand *operand);

/* Allocates a vector for times of that type. */
bool py_allocate_times(py_call *call, const ridge_logical_type *type, int64_t rows,
                       py_operand *values);

/* Writes NaT where the first rows of an i64 column are NULL. */
void py_mark_nat(const ridge_column *column, int64_t rows);

#endif
