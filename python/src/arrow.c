/* Queries over Arrow streams, and results that can be exported as one any number of times. */
#include "core.h"

#include "interop/arrow.h"
#include "ops/query/query.h"

#include <errno.h>
#include <stdatomic.h>

static const char stream_name[] = "arrow_array_stream", batches_name[] = "ridgeline.batches";

/* What the library exported: one schema and its arrays. Consumers release them without the GIL. */
typedef struct batches {
    atomic_long users;
    struct ArrowSchema schema;
    struct ArrowArray *arrays;
    int64_t count, capacity, rows;
} batches;

static void let_go(batches *b) {
    if (atomic_fetch_sub(&b->users, 1) > 1)
        return;
    for (int64_t i = 0; i < b->count; i++)
        b->arrays[i].release(&b->arrays[i]);
    if (b->schema.release)
        b->schema.release(&b->schema);
    free(b->arrays);
    free(b);
}

static void free_batches(PyObject *capsule) {
    let_go(PyCapsule_GetPointer(capsule, batches_name));
}

/* Returns the capsule, which lasts for the call. */
static PyObject *new_batches(py_call *call, batches **made) {
    if (!(*made = calloc(1, sizeof **made)))
        return PyErr_NoMemory();
    (*made)->users = 1;
    PyObject *capsule = PyCapsule_New(*made, batches_name, free_batches);
    if (capsule)
        return py_hold(call, capsule);
    free(*made);
    return NULL;
}

static bool ensure_capacity(batches *b) {
    if (b->count < b->capacity)
        return true;
    struct ArrowArray *arrays = realloc(b->arrays, (2 * b->capacity + 1) * sizeof *arrays);
    if (!arrays)
        return false;
    b->arrays = arrays;
    b->capacity = 2 * b->capacity + 1;
    return true;
}

/* Returns an errno code, as a stream does. */
static int read_all(struct ArrowArrayStream *stream, batches *b) {
    int error = stream->get_schema(stream, &b->schema);
    while (!error) {
        if (!ensure_capacity(b))
            return ENOMEM;
        struct ArrowArray *next = &b->arrays[b->count];
        if ((error = stream->get_next(stream, next)) || !next->release)
            break;
        b->rows += next->length;
        b->count++;
    }
    return error;
}

static bool raise_errno(py_call *call, struct ArrowArrayStream *stream, int error) {
    const ridge_status status = error == ENOMEM      ? RIDGE_ERROR_MEMORY
                                : error == ECANCELED ? RIDGE_ERROR_CANCELLED
                                : error == ENODEV    ? RIDGE_ERROR_NO_GPU
                                : error == ENOBUFS   ? RIDGE_ERROR_GPU_MEMORY
                                : error == ENXIO     ? RIDGE_ERROR_GPU
                                : error == EBADMSG   ? RIDGE_ERROR_VERIFY
                                                     : RIDGE_ERROR_DATA;
    return stream->get_last_error(stream) ? py_check(call->context, status)
                                          : py_raise(status, ridge_status_text(status), -1);
}

/* The input's producer may be Python code, which must not find an exception pending. */
static void release_stream_of_query(struct ArrowArrayStream *stream) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyThreadState *thread = PyEval_SaveThread();
    stream->release(stream);
    PyEval_RestoreThread(thread);
    PyErr_Restore(type, value, traceback);
}

/* A dictionary from each column's name to its format, or for categories to "ordered " and theirs.
 */
static PyObject *formats_of(py_call *call, const struct ArrowSchema *schema) {
    PyObject *formats = py_hold(call, PyDict_New());
    for (int64_t i = 0; formats && i < schema->n_children; i++) {
        const struct ArrowSchema *field = schema->children[i], *values = field->dictionary;
        PyObject *format = py_hold(call, values ? PyUnicode_FromFormat("ordered %s", values->format)
                                                : PyUnicode_FromString(field->format));
        if (!format || !py_add_named(formats, schema->children[i]->name, format))
            return NULL;
    }
    return formats;
}

/* text, parameters, stream, and an rl_query_part or 0. Returns the number of rows, the formats and
 * the batches. */
PyObject *py_query_arrow(py_call *call, PyObject *const *arguments) {
    struct ArrowArrayStream *input = PyCapsule_GetPointer(arguments[2], stream_name), output;
    if (!input || !py_begin(call))
        return NULL;
    /* Not a kept query, which would go on holding memory for a whole batch. */
    ridge_query *query = py_parsed(call, arguments[0], false, arguments[1], false);
    batches *b;
    PyObject *capsule = query ? new_batches(call, &b) : NULL;
    const long part = PyLong_AsLong(arguments[3]);
    if (!capsule || (part && !py_check(call->context, rl_keep_part(query, part))) ||
        !PY_RUN(call, ridge_query_arrow(query, input, &output)))
        return NULL;
    py_release_gil(call);
    const int error = read_all(&output, b);
    py_regain_gil(call, RIDGE_OK);
    const bool is_read = !error || raise_errno(call, &output, error);
    release_stream_of_query(&output);
    PyObject *formats = is_read ? formats_of(call, &b->schema) : NULL;
    return formats ? Py_BuildValue("LOO", (long long)b->rows, formats, capsule) : NULL;
}

/* A dictionary of host vectors */
PyObject *py_batches_from_columns(py_call *call, PyObject *const *arguments) {
    ridge_table table = {0};
    PyObject *kind;
    batches *b;
    PyObject *capsule = new_batches(call, &b);
    call->keeps_report = true;
    if (!capsule || !py_table(call, arguments[0], NULL, false, &table, &kind) || !py_begin(call))
        return NULL;
    if (!ensure_capacity(b))
        return PyErr_NoMemory();
    if (!PY_RUN(call, ridge_table_to_arrow(call->context, &table, &b->schema, b->arrays)))
        return NULL;
    b->count = 1;
    return Py_NewRef(capsule);
}

/* Pairs the places of categories with their values, and puts None for what NumPy cannot hold. */
static bool add_meanings(py_call *call, const ridge_table *table, PyObject *columns) {
    for (int64_t i = 0; i < table->column_count; i++) {
        const ridge_logical_type *type = table->columns[i].logical;
        const char *name = table->columns[i].name;
        PyObject *column = Py_None;
        if (!rl_is_category(type) && !rl_is_opaque(type))
            continue;
        if (type->categories) {
            const ridge_table list = {sizeof list, type->category_count, 1, type->categories};
            PyObject *values = py_hold(call, py_copy_columns(call, &list));
            column =
                values ? py_hold(call,
                                 PyTuple_Pack(2, PyDict_GetItemString(columns, name),
                                              PyDict_GetItemString(values, type->categories->name)))
                       : NULL;
        }
        if (!column || PyDict_SetItemString(columns, name, column))
            return false;
    }
    return true;
}

/* batches. Returns a dictionary for each. */
PyObject *py_batches_to_columns(py_call *call, PyObject *const *arguments) {
    const batches *b = PyCapsule_GetPointer(arguments[0], batches_name);
    call->keeps_report = true;
    PyObject *list = b && py_begin(call) ? py_hold(call, PyList_New(0)) : NULL;
    for (int64_t i = 0; list && i < b->count; i++) {
        ridge_table *table;
        if (!PY_RUN(call, ridge_table_from_arrow(call->context, &b->schema, &b->arrays[i], &table)))
            return NULL;
        PyObject *columns = py_hold(call, py_copy_columns(call, table));
        const bool is_copied = columns && add_meanings(call, table, columns);
        ridge_table_free(call->context, table);
        if (!is_copied || PyList_Append(list, columns))
            return NULL;
    }
    return Py_XNewRef(list);
}

/* A copy of a node that shares what it points at. A consumer may move a child out of its parent, so
 * each child is a user too. The dictionary follows the children. */
#define DEFINE_SHARE(name, Type)                                                                   \
    static void release_##name(Type *node) {                                                       \
        for (int64_t i = 0; i < node->n_children + (node->dictionary != NULL); i++)                \
            if (node->children[i] && node->children[i]->release)                                   \
                node->children[i]->release(node->children[i]);                                     \
        free((void *)node->children);                                                              \
        node->release = NULL;                                                                      \
        let_go(node->private_data);                                                                \
    }                                                                                              \
                                                                                                   \
    static int share_##name(batches *b, const Type *node, Type *copy) {                            \
        const int64_t count = node->n_children + (node->dictionary != NULL);                       \
        Type **below = calloc(count + 1, sizeof(Type *) + sizeof(Type));                           \
        if (!below)                                                                                \
            return ENOMEM;                                                                         \
        for (int64_t i = 0; i < count; i++)                                                        \
            below[i] = (Type *)(below + count) + i;                                                \
        *copy = *node;                                                                             \
        copy->children = below;                                                                    \
        copy->dictionary = node->dictionary ? below[count - 1] : NULL;                             \
        copy->release = release_##name;                                                            \
        copy->private_data = b;                                                                    \
        atomic_fetch_add(&b->users, 1);                                                            \
        for (int64_t i = 0; i < count; i++)                                                        \
            if (share_##name(b, i < node->n_children ? node->children[i] : node->dictionary,       \
                             below[i])) {                                                          \
                release_##name(copy);                                                              \
                return ENOMEM;                                                                     \
            }                                                                                      \
        return 0;                                                                                  \
    }

DEFINE_SHARE(schema, struct ArrowSchema)
DEFINE_SHARE(array, struct ArrowArray)

typedef struct reader {
    batches *batches;
    int64_t next;
} reader;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    const reader *r = stream->private_data;
    return share_schema(r->batches, &r->batches->schema, schema);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    reader *r = stream->private_data;
    array->release = NULL;
    if (r->next == r->batches->count)
        return 0;
    return share_array(r->batches, &r->batches->arrays[r->next++], array);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

static void release_reader(struct ArrowArrayStream *stream) {
    reader *r = stream->private_data;
    let_go(r->batches);
    free(r);
    stream->release = NULL;
}

static void free_stream(PyObject *capsule) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, stream_name);
    if (stream->release)
        stream->release(stream);
    free(stream);
}

/* batches */
PyObject *py_batches_to_stream(py_call *call, PyObject *const *arguments) {
    (void)call;
    batches *b = PyCapsule_GetPointer(arguments[0], batches_name);
    if (!b)
        return NULL;
    struct ArrowArrayStream *stream = malloc(sizeof *stream);
    reader *r = malloc(sizeof *r);
    PyObject *capsule = stream && r ? PyCapsule_New(stream, stream_name, free_stream) : NULL;
    if (!capsule) {
        free(stream);
        free(r);
        return PyErr_NoMemory();
    }
    atomic_fetch_add(&b->users, 1);
    *r = (reader){b};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_reader, r};
    return capsule;
}
