/* Queries over dictionaries of vectors. */
#include "times.h"

enum { TEXT, PARAMETERS, COLUMNS, VALID, TRANSFER, OUT };

static bool describe(py_call *call, ridge_query *query, ridge_table table, int64_t names,
                     ridge_query_info *info) {
    ridge_status status = ridge_query_describe(query, &table, info);
    /* With every name at hand, a misspelt one gets its suggestion. */
    table.column_count = names;
    if (status)
        ridge_query_describe(query, &table, info);
    return py_check(call->context, status);
}

static PyObject *copy_on_gpu(py_call *call, const ridge_table *table, PyObject *kind) {
    py_columns made;
    if (!py_allocate_columns(call, table->columns, table->column_count, table->rows, kind, &made) ||
        !py_keep_report(call) || !PY_RUN(call, ridge_table_copy(call->context, table, &made.table)))
        return NULL;
    return Py_BuildValue("LN", (long long)table->rows,
                         py_deliver_columns(call, &made, table->rows));
}

/* Only at the end is it known how many groups or best rows there are. */
static PyObject *gather(py_call *call, PyObject *const *arguments, const ridge_table *table,
                        const ridge_query_options *options, PyObject *kind) {
    /* Not the kept query, which would go on holding the rows. */
    ridge_query *query = py_parsed(call, arguments[TEXT], false, arguments[PARAMETERS], false);
    ridge_query_result result = {.size = sizeof result};
    if (!query || !PY_RUN(call, ridge_query_run(query, table, &result, options)))
        return NULL;
    if (result.table->memory == RIDGE_MEMORY_GPU)
        return copy_on_gpu(call, result.table, kind);
    PyObject *columns = py_hold(call, py_copy_columns(call, result.table));
    for (int64_t i = 0; i < result.table->column_count; i++)
        kind = result.table->columns[i].logical ? NULL : kind;
    if (columns && kind)
        columns = py_ask(call, "convert_columns", "(OO)", kind, columns);
    return columns ? Py_BuildValue("LO", (long long)result.rows, columns) : NULL;
}

/* A parsed query belongs to a GPU's session, and the GPU is only known from the columns. */
static bool find_gpu(py_call *call, PyObject *columns) {
    PyObject *value;
    for (Py_ssize_t at = 0; call->gpu_index < 0 && PyDict_Next(columns, &at, NULL, &value);) {
        if (PyArray_Check(value))
            continue;
        PyObject *index = py_ask(call, "gpu_index_of", "(O)", value);
        if (!index)
            return false;
        call->gpu_index = index == Py_None ? -1 : PyLong_AsLongLong(index);
    }
    return true;
}

/* Returns the number of rows, and the columns unless they went into `out`. */
static PyObject *deliver(py_call *call, const py_columns *made, int64_t rows, bool is_new) {
    for (int64_t i = 0; i < made->table.column_count && !is_new; i++)
        if (made->table.columns[i].logical)
            py_mark_nat(&made->table.columns[i], rows);
    return Py_BuildValue("LN", (long long)rows,
                         is_new ? py_deliver_columns(call, made, rows) : Py_NewRef(Py_None));
}

/* Whether a dictionary holds only NumPy's own arrays, and none of objects. */
PyObject *py_are_plain_arrays(py_call *call, PyObject *const *arguments) {
    (void)call;
    PyObject *value;
    for (Py_ssize_t at = 0; PyDict_Next(arguments[0], &at, NULL, &value);)
        if (!PyArray_CheckExact(value) || PyArray_ISOBJECT((PyArrayObject *)value))
            Py_RETURN_FALSE;
    Py_RETURN_TRUE;
}

PyObject *py_query_columns(py_call *call, PyObject *const *arguments) {
    ridge_table table = {0};
    int transfer = 0;
    if (!py_choice(arguments[TRANSFER], "transfer", "auto|copied|mapped", 0, &transfer) ||
        (arguments[VALID] != Py_None && !(table.valid = py_text(arguments[VALID], "valid"))) ||
        !find_gpu(call, arguments[COLUMNS]) || !py_begin(call))
        return NULL;
    ridge_query *query = py_parsed(call, arguments[TEXT], false, arguments[PARAMETERS], true);
    ridge_query_info info = {.size = sizeof info};
    PyObject *kind;
    if (!query || !py_table(call, arguments[COLUMNS], query, false, &table, &kind) ||
        !describe(call, query, table, PyDict_Size(arguments[COLUMNS]), &info))
        return NULL;
    ridge_query_options options = {.size = sizeof options, .transfer = transfer};
    const bool is_new = arguments[OUT] == Py_None;
    /* Every row of a sort goes straight to its array, in NumPy or on the GPU. */
    const bool sorts_all = info.limit < 0 && (table.memory == RIDGE_MEMORY_GPU ||
                                              (!kind && table.memory == RIDGE_MEMORY_HOST));
    if (is_new && (info.is_grouped || (info.is_sorted && !sorts_all))) {
        bool stays = table.memory == RIDGE_MEMORY_GPU;
        for (int64_t i = 0; i < info.column_count; i++)
            stays &= info.columns[i].form <= RIDGE_FORM_BOOL && !info.columns[i].logical;
        options.want = RIDGE_WANT_COLUMNS | (stays ? RIDGE_WANT_RESIDENT : 0);
        return gather(call, arguments, &table, &options, kind);
    }

    const int64_t capacity = info.limit < 0 ? table.rows : rl_min(table.rows, info.limit);
    py_columns made = {0};
    if (is_new ? !py_allocate_columns(call, info.columns, info.column_count, capacity, kind, &made)
               : !py_table(call, arguments[OUT], NULL, true, &made.table, &kind))
        return NULL;
    options.into = &made.table;
    ridge_query_result result = {.size = sizeof result};
    PyObject *found = PY_RUN(call, ridge_query_run(query, &table, &result, &options))
                          ? deliver(call, &made, result.rows, is_new)
                          : NULL;
    /* Only now, since the result's text may be the query's. */
    ridge_query_reset(query);
    return found;
}
