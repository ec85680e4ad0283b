/* Tables as dictionaries of vectors. Text is an array of str objects or of fixed bytes, and NULL is
 * None in the first, NaT in times and a mask elsewhere. */
#include "expr/logical.h"
#include "times.h"

enum { ROWS_PER_SIGNAL_CHECK = 1 << 16 };

static bool is_interrupted(int64_t row) {
    return (row + 1) % ROWS_PER_SIGNAL_CHECK == 0 && PyErr_CheckSignals();
}

void *py_scratch(py_call *call, int64_t count, size_t size) {
    const npy_intp shape[] = {count, (npy_intp)size};
    PyObject *bytes = py_hold(call, PyArray_ZEROS(2, shape, NPY_UINT8, 0));
    return bytes ? PyArray_DATA((PyArrayObject *)bytes) : NULL;
}

/* A str may hold the escapes that strings_of makes of bytes that are not UTF-8. */
static bool text_of(py_call *call, PyObject *item, ridge_text *text) {
    Py_ssize_t length = 0;
    if (PyUnicode_Check(item) && !(text->bytes = PyUnicode_AsUTF8AndSize(item, &length))) {
        PyErr_Clear();
        if (!(item = py_hold(call, PyUnicode_AsEncodedString(item, "utf-8", "surrogateescape"))))
            return false;
    }
    if (PyBytes_Check(item))
        PyBytes_AsStringAndSize(item, (char **)&text->bytes, &length);
    text->length = length;
    return true;
}

/* `strings` is a dense array that only this call has. */
static bool point_at_text(py_call *call, PyArrayObject *strings, ridge_column *column) {
    const int64_t rows = PyArray_SIZE(strings);
    PyObject **items = PyArray_DATA(strings);
    ridge_text *texts = py_scratch(call, rows, sizeof *texts);
    *column = (ridge_column){column->name, RIDGE_FORM_TEXT, .data = texts, .nulls = column->nulls};
    for (int64_t row = 0; texts && row < rows; row++) {
        if (items[row] == Py_None) {
            if (!column->nulls && !(column->nulls = py_scratch(call, rows, 1)))
                return false;
            column->nulls[row] = true;
        } else if (!PyUnicode_Check(items[row]) && !PyBytes_Check(items[row])) {
            return PY_FAIL(PyExc_TypeError,
                           "%s holds objects, which must be str or None, not %.80R", column->name,
                           items[row]);
        } else if (!text_of(call, items[row], &texts[row]) || is_interrupted(row)) {
            return false;
        }
    }
    return texts;
}

static bool is_plain(PyObject *object) {
    return PyArray_CheckExact(object) && py_type_of(PyArray_DESCR((PyArrayObject *)object)) &&
           PyArray_NDIM((PyArrayObject *)object) == 1 && PyArray_STRIDE((PyArrayObject *)object, 0);
}

static bool take_column(py_call *call, PyObject *object, bool is_written, ridge_column *column,
                        py_operand *operand) {
    const char *name = column->name;
    if (!is_written && !is_plain(object)) {
        PyObject *parts = py_ask(call, "split_column", "(O)", object), *nulls;
        if (!parts || !PyArg_ParseTuple(parts, "OO", &object, &nulls))
            return false;
        column->nulls = nulls == Py_None ? NULL : PyArray_DATA((PyArrayObject *)nulls);
    }
    PyArrayObject *array = (PyArrayObject *)object;
    const int numpy_type = PyArray_CheckExact(object) ? PyArray_TYPE(array) : NPY_NOTYPE;
    const bool has_objects = numpy_type == NPY_OBJECT && !is_written;
    const bool has_times = py_holds_times(object);
    if (has_objects || has_times || numpy_type == NPY_STRING
            ? !py_view_numpy(object, name, is_written, operand)
        : is_written ? !py_target(call, object, name, true, operand)
                     : !py_input(call, object, name, operand))
        return false;
    const ridge_array *view = &operand->view;
    if (view->ndim != 1)
        return PY_FAIL(PyExc_ValueError, "the column %s has %d axes, not 1", name, (int)view->ndim);
    if (has_objects)
        return point_at_text(call, array, column);
    if (has_times && !py_take_times(call, object, is_written, column, operand))
        return false;
    /* A column's stride of 0 would mean dense. */
    if (!view->strides[0] && view->shape[0] > 1)
        return PY_FAIL(PyExc_ValueError, "the column %s repeats one element; copy it first", name);
    column->form = !view->type        ? RIDGE_FORM_CHARS
                   : operand->is_bool ? RIDGE_FORM_BOOL
                                      : RIDGE_FORM_NUMBER;
    column->type = view->type;
    column->data = view->data;
    column->stride = view->strides[0];
    column->width = view->type ? 0 : PyArray_ITEMSIZE(array);
    return true;
}

static bool add_to_table(const ridge_column *column, const ridge_array *view, ridge_table *table) {
    const char *first = table->columns[0].name;
    const bool is_pageable = column->nulls || column->form == RIDGE_FORM_TEXT;
    const ridge_memory memory = is_pageable ? RIDGE_MEMORY_HOST : view->memory;
    if (!table->column_count++) {
        table->rows = view->shape[0];
        table->memory = memory;
    }
    if (view->shape[0] != table->rows)
        return PY_FAIL(PyExc_ValueError, "the column %s has %lld rows, but %s has %lld",
                       column->name, (long long)view->shape[0], first, (long long)table->rows);
    if ((memory == RIDGE_MEMORY_GPU) != (table->memory == RIDGE_MEMORY_GPU))
        return PY_FAIL(PyExc_ValueError, "of the columns %s and %s, only one is on the GPU", first,
                       column->name);
    if (memory == RIDGE_MEMORY_HOST)
        table->memory = memory;
    return true;
}

bool py_table(py_call *call, PyObject *columns, const ridge_query *query, bool is_written,
              ridge_table *table, PyObject **kind) {
    Py_ssize_t unused = PyDict_Size(columns);
    ridge_column *described = py_scratch(call, unused, sizeof *described);
    *table = (ridge_table){sizeof *table, .columns = described, .valid = table->valid};
    *kind = NULL;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; described && PyDict_Next(columns, &at, &key, &value);) {
        const char *name = py_text(key, "a column's name");
        if (!name)
            return false;
        /* Without any column there would be no telling the rows. */
        const bool is_last_chance = unused == 1;
        if (query && !ridge_query_use(query, name) && !is_last_chance &&
            !(table->valid && !strcmp(name, table->valid))) {
            described[--unused] = (ridge_column){name, .type = RIDGE_I64};
            continue;
        }
        ridge_column *column = &described[table->column_count];
        py_operand operand;
        column->name = name;
        if (!take_column(call, value, is_written, column, &operand) ||
            !add_to_table(column, &operand.view, table))
            return false;
        *kind = *kind ? *kind : operand.kind;
    }
    return described;
}

static bool allocate_bytes(py_call *call, int64_t rows, int64_t width, py_operand *values) {
    PyObject *made = py_hold(
        call, PyArray_New(&PyArray_Type, 1, &rows, NPY_STRING, NULL, NULL, (int)width, 0, NULL));
    return made && py_view_numpy(made, "the result", true, values);
}

bool py_allocate_columns(py_call *call, const ridge_column *like, int64_t count, int64_t rows,
                         PyObject *kind, py_columns *made) {
    ridge_column *columns = py_scratch(call, count, sizeof *columns + 2 * sizeof(py_operand));
    if (!columns)
        return false;
    py_operand *operands = (py_operand *)(columns + count);
    *made = (py_columns){{sizeof made->table, rows, count, columns}, operands, operands + count};
    /* Only NumPy has text and times, and all the columns must be in one memory. */
    for (int64_t i = 0; i < count; i++)
        kind = like[i].form > RIDGE_FORM_BOOL || like[i].logical ? NULL : kind;
    for (int64_t i = 0; i < count; i++) {
        py_operand *values = &made->values[i], *nulls = &made->nulls[i];
        const ridge_form form = like[i].form;
        const int64_t width = form == RIDGE_FORM_CHARS ? like[i].width : 0;
        *nulls = *values =
            (py_operand){{.type = RIDGE_U8, .ndim = 1, .shape = {rows}}, true, NULL, kind};
        if (form == RIDGE_FORM_NUMBER) {
            values->view.type = like[i].type;
            values->is_bool = false;
        }
        if (rl_is_time(like[i].logical) ? !py_allocate_times(call, like[i].logical, rows, values)
            : form > RIDGE_FORM_BOOL
                ? !allocate_bytes(call, rows, width ? width : (int64_t)sizeof(ridge_text), values)
                : !py_allocate(call, values))
            return false;
        if (like[i].nulls && !py_allocate(call, nulls))
            return false;
        columns[i] = (ridge_column){like[i].name,
                                    form,
                                    values->view.type,
                                    values->view.data,
                                    .width = width,
                                    .nulls = nulls->view.data,
                                    .logical = like[i].logical};
        made->table.memory = values->view.memory;
    }
    return true;
}

static PyObject *strings_of(py_call *call, const ridge_column *column, int64_t rows) {
    PyObject *strings = py_hold(call, PyArray_SimpleNew(1, &rows, NPY_OBJECT));
    const ridge_text *texts = column->data;
    for (int64_t row = 0; strings && row < rows; row++) {
        PyObject **item = (PyObject **)PyArray_DATA((PyArrayObject *)strings) + row;
        *item = column->nulls && column->nulls[row]
                    ? Py_NewRef(Py_None)
                    : PyUnicode_DecodeUTF8(texts[row].bytes, texts[row].length, "surrogateescape");
        if (!*item || is_interrupted(row))
            return NULL;
    }
    return strings;
}

static PyObject *first_rows(py_call *call, const py_operand *operand, int64_t rows) {
    if (operand->kind)
        return py_ask(call, "deliver_rows", "(OOL)", operand->kind, operand->object,
                      (long long)rows);
    PyObject *none =
        PyArray_Resize((PyArrayObject *)operand->object, &(PyArray_Dims){&rows, 1}, 0, NPY_CORDER);
    Py_XDECREF(none);
    return none ? operand->object : NULL;
}

static PyObject *finish_column(py_call *call, const py_columns *made, int64_t index, int64_t rows) {
    const ridge_column *column = &made->table.columns[index];
    if (column->form == RIDGE_FORM_TEXT)
        return strings_of(call, column, rows);
    if (rl_is_time(column->logical))
        py_mark_nat(column, rows);
    PyObject *values = first_rows(call, &made->values[index], rows);
    if (!values || !made->nulls[index].object || rl_is_time(column->logical))
        return values;
    PyObject *nulls = first_rows(call, &made->nulls[index], rows);
    return nulls ? py_ask(call, "join_column", "(OO)", values, nulls) : NULL;
}

bool py_add_named(PyObject *columns, const char *name, PyObject *value) {
    const Py_ssize_t before = PyDict_Size(columns);
    return !PyDict_SetItemString(columns, name, value) &&
           (PyDict_Size(columns) > before ||
            PY_FAIL(PyExc_ValueError, "two columns of the result are called %s; rename one with AS",
                    name));
}

PyObject *py_deliver_columns(py_call *call, const py_columns *made, int64_t rows) {
    PyObject *columns = py_hold(call, PyDict_New());
    for (int64_t i = 0; columns && i < made->table.column_count; i++) {
        const char *name = made->table.columns[i].name;
        PyObject *column = finish_column(call, made, i, rows);
        if (!column || !py_add_named(columns, name, column))
            return NULL;
    }
    return Py_XNewRef(columns);
}

PyObject *py_copy_columns(py_call *call, const ridge_table *table) {
    py_columns made;
    const int64_t rows = table->rows;
    if (!py_allocate_columns(call, table->columns, table->column_count, rows, NULL, &made))
        return NULL;
    for (int64_t i = 0; i < table->column_count && rows; i++) {
        const ridge_column *from = &table->columns[i], *to = &made.table.columns[i];
        const int64_t width = made.values[i].view.strides[0];
        const bool widens = rl_is_time(from->logical) && from->type == RIDGE_I32;
        for (int64_t row = 0; row < rows && widens; row++) {
            int32_t ticks;
            memcpy(&ticks, (const char *)from->data + row * sizeof ticks, sizeof ticks);
            ((int64_t *)to->data)[row] = ticks;
        }
        for (int64_t row = 0; row < rows && from->stride > width; row++)
            memcpy((char *)to->data + row * width, (char *)from->data + row * from->stride, width);
        if (!widens && from->stride <= width)
            memcpy(to->data, from->data, rows * width);
        if (from->nulls)
            memcpy(to->nulls, from->nulls, rows);
    }
    return py_deliver_columns(call, &made, rows);
}
