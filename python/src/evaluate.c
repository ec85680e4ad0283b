/* Expressions over arrays. */
#include "core.h"

#include <ctype.h>

enum { FEW_ARGUMENTS = 8 };

/* As in NumPy, Python's own numbers take the arrays' precision. */
static bool is_literal(PyObject *value) {
    return PyFloat_CheckExact(value) || PyLong_CheckExact(value) || PyUnicode_Check(value);
}

static bool is_in_word(unsigned char byte) {
    return byte == '_' || byte > 127 || isalnum(byte);
}

static bool is_reduction_option(const char *name, const char *next) {
    return next[0] == '=' && next[1] != '=' &&
           (!strcmp(name, "axis") || !strcmp(name, "keepdims") || !strcmp(name, "ddof"));
}

/* Whether `name` is a whole word of the text, and not that of a function or of its option.
 * ridge_query_use could not say: it passes over offsets, and needs the GPU that the arrays decide.
 */
static bool mentions(const char *text, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = text; length && (at = strstr(at, name)); at++) {
        const char *next = at + length;
        if ((at > text && is_in_word(at[-1])) || is_in_word(*next))
            continue;
        while (isspace((unsigned char)*next))
            next++;
        if (*next != '(' && !is_reduction_option(name, next))
            return true;
    }
    return false;
}

/* text, name */
PyObject *py_mentions(py_call *call, PyObject *const *arguments) {
    (void)call;
    const char *text = py_text(arguments[0], "text"),
               *name = text ? py_text(arguments[1], "name") : NULL;
    return name ? PyBool_FromLong(mentions(text, name)) : NULL;
}

/* ridge_map_options, and what it points at. */
typedef struct loop_options {
    ridge_map_options given;
    const char *update[RIDGE_MAX_RESULTS];
    int64_t origin[RIDGE_MAX_DIMS], whole_shape[RIDGE_MAX_DIMS];
} loop_options;

static bool read_update(PyObject *names, loop_options *options) {
    options->given.update = options->update;
    options->given.update_count = PyTuple_Size(names);
    if (options->given.update_count > RIDGE_MAX_RESULTS)
        return PY_FAIL(PyExc_ValueError, "update takes at most %d names", RIDGE_MAX_RESULTS);
    for (int64_t i = 0; i < options->given.update_count; i++)
        if (!(options->update[i] = py_text(PyTuple_GetItem(names, i), "update")))
            return false;
    return true;
}

/* `block` has an origin and a whole length for each axis. */
static bool read_block(PyObject *block, loop_options *options) {
    options->given.origin = options->origin;
    options->given.whole_shape = options->whole_shape;
    for (Py_ssize_t axis = 0; axis < PyTuple_Size(block) && axis < RIDGE_MAX_DIMS; axis++) {
        long long origin, length;
        if (!PyArg_ParseTuple(PyTuple_GetItem(block, axis), "LL", &origin, &length))
            return false;
        options->origin[axis] = origin;
        options->whole_shape[axis] = length;
    }
    return true;
}

/* `object` is None, or a tuple of border, fill, steps, update and block. */
static bool read_options(PyObject *object, loop_options *options) {
    PyObject *border, *fill, *steps, *update, *block;
    ridge_map_options *given = &options->given;
    *given = (ridge_map_options){sizeof *given};
    if (object == Py_None)
        return true;
    if (!PyArg_ParseTuple(object, "OOOO!O", &border, &fill, &steps, &PyTuple_Type, &update, &block))
        return false;
    given->border = fill == Py_None ? RIDGE_BORDER_DEFAULT : RIDGE_BORDER_CONSTANT;
    if (!py_border(border, RL_CHOICES(RL_MAP_BORDERS), &given->border) ||
        !py_real(fill, "fill", &given->fill) ||
        !py_count(steps, "steps", INT64_MAX, &given->steps) || !read_update(update, options))
        return false;
    if (fill != Py_None && given->border != RIDGE_BORDER_CONSTANT)
        return PY_FAIL(PyExc_ValueError, "fill goes with border='constant', not %R", border);
    return block == Py_None || read_block(block, options);
}

static bool is_updated(const ridge_map_options *options, const char *name) {
    for (int64_t i = 0; i < options->update_count; i++)
        if (!strcmp(options->update[i], name))
            return true;
    return false;
}

typedef struct variables {
    const ridge_map_options *options;
    ridge_argument *arrays;
    int64_t count;
    PyObject *literals; /* NULL, or a dictionary. */
    PyObject *kind;     /* That of the first array on the GPU, or else the first that has one. */
    /* The names that the expression lacks fill `arrays` from its end, down to this. */
    int64_t first_unused;
    PyObject *stray_keyword; /* The first of those that was a keyword, or NULL. */
} variables;

static bool add_variable(py_call *call, PyObject *key, const char *name, PyObject *value,
                         variables *v) {
    if (is_literal(value) && !is_updated(v->options, name))
        return (v->literals || (v->literals = py_hold(call, PyDict_New()))) &&
               !PyDict_SetItem(v->literals, key, value);
    const bool had_gpu = call->gpu_index >= 0;
    py_operand operand;
    if (!py_input(call, value, name, &operand))
        return false;
    if (!v->kind || (!had_gpu && call->gpu_index >= 0))
        v->kind = operand.kind;
    v->arrays[v->count++] = (ridge_argument){name, operand.view, operand.is_bool};
    return true;
}

/* Looks only at the values that the expression uses, so the others may be anything. */
static bool sort_variables(py_call *call, const char *text, PyObject *given, PyObject *keywords,
                           variables *v) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(given, &at, &key, &value);) {
        const char *name = py_text(key, "a variable's name");
        if (!name)
            return false;
        if (mentions(text, name) || is_updated(v->options, name)) {
            if (!add_variable(call, key, name, value, v))
                return false;
            continue;
        }
        v->arrays[--v->first_unused] = (ridge_argument){name, {v, RIDGE_U8}};
        if (!v->stray_keyword && PyDict_GetItem(keywords, key))
            v->stray_keyword = key;
    }
    return true;
}

typedef struct evaluation {
    ridge_query *expression;
    variables v;
    int64_t result_count;
    ridge_argument results[RIDGE_MAX_RESULTS];
    bool is_described;
} evaluation;

static ridge_status describe(evaluation *e, int64_t count) {
    return ridge_map_describe(e->expression, e->v.arrays, count, e->results, e->result_count,
                              e->v.options);
}

static bool describe_once(py_call *call, evaluation *e) {
    return e->is_described || (e->is_described = py_check(call->context, describe(e, e->v.count)));
}

/* A name that is missing is reported before a keyword that is spare, as it may be the same one
 * misspelt. With every name at hand, it gets its suggestion. */
static bool check_names(py_call *call, evaluation *e, int64_t given) {
    const variables *v = &e->v;
    if (describe(e, v->count)) {
        const int64_t unused = given - v->first_unused;
        memmove(v->arrays + v->count, v->arrays + v->first_unused, unused * sizeof *v->arrays);
        return py_check(call->context, describe(e, v->count + unused));
    }
    return !v->stray_keyword ||
           PY_FAIL(PyExc_TypeError, "the keyword %R is neither an option nor in the expression",
                   v->stray_keyword);
}

/* Of `out` or `type`, which with several results may have an entry for each. */
static PyObject *entry_of(const evaluation *e, PyObject *given, const char *name, int64_t index) {
    if (e->result_count == 1 || !PyTuple_Check(given))
        return given;
    if (PyTuple_Size(given) != e->result_count)
        return PyErr_Format(PyExc_ValueError, "%s needs an entry for each of the %d results", name,
                            (int)e->result_count);
    return PyTuple_GetItem(given, index);
}

static bool take_output(py_call *call, evaluation *e, PyObject *given, PyObject *type,
                        int64_t index, py_operand *out) {
    const ridge_argument *result = &e->results[index];
    if (given == Py_None) {
        if (!describe_once(call, e))
            return false;
        *out = (py_operand){result->array, result->is_bool, .kind = e->v.kind};
        return py_output(call, given, type, out);
    }
    out->is_bool = true;
    return py_output(call, given, type, out) &&
           (!out->is_bool ||
            (describe_once(call, e) &&
             (result->is_bool ||
              PY_FAIL(PyExc_TypeError, "out holds truth values, but the result is numbers"))));
}

static PyObject *deliver(py_call *call, const py_operand *out, bool is_new) {
    PyObject *delivered = py_deliver(call, out);
    return is_new && !out->kind ? PyArray_Return((PyArrayObject *)delivered) : delivered;
}

static PyObject *run(py_call *call, evaluation *e, PyObject *given, PyObject *types) {
    py_operand outs[RIDGE_MAX_RESULTS];
    ridge_array views[RIDGE_MAX_RESULTS];
    bool is_new[RIDGE_MAX_RESULTS] = {0};
    if (e->result_count > 1 && given != Py_None && !PyTuple_Check(given))
        return PyErr_Format(PyExc_TypeError,
                            "out must be a tuple, with an array for each of the %d results",
                            (int)e->result_count);
    for (int64_t i = 0; i < e->result_count; i++) {
        PyObject *out = entry_of(e, given, "out", i),
                 *type = out ? entry_of(e, types, "type", i) : NULL;
        if (!type || !take_output(call, e, out, type, i, &outs[i]))
            return NULL;
        views[i] = outs[i].view;
        is_new[i] = out == Py_None;
    }
    if (!PY_RUN(call, ridge_map_run(e->expression, e->v.arrays, e->v.count, views, e->result_count,
                                    e->v.options)))
        return NULL;
    if (e->result_count == 1)
        return deliver(call, outs, *is_new);
    PyObject *results = PyTuple_New(e->result_count);
    for (int64_t i = 0; results && i < e->result_count; i++) {
        PyObject *result = deliver(call, &outs[i], is_new[i]);
        if (!result || PyTuple_SetItem(results, i, result))
            Py_CLEAR(results);
    }
    return results;
}

/* Appends `item`, and takes it over. */
static bool append(PyObject *list, PyObject *item) {
    const bool is_added = item && !PyList_Append(list, item);
    Py_XDECREF(item);
    return is_added;
}

/* For Dask: the results' outlines, and for each array's axes the name, the axis, the result's axis
 * and the halo. */
static PyObject *outline(py_call *call, evaluation *e, PyObject *types) {
    const variables *v = &e->v;
    ridge_dependence *axes = py_scratch(call, (v->count + 1) * RIDGE_MAX_DIMS, sizeof *axes);
    PyObject *outlines = py_hold(call, PyList_New(0)), *dependences = py_hold(call, PyList_New(0));
    if (!axes || !outlines || !dependences || !describe_once(call, e) ||
        !py_check(call->context,
                  ridge_map_dependences(e->expression, v->arrays, v->count, axes, v->options)))
        return NULL;
    for (int64_t i = 0; i < e->result_count; i++) {
        py_operand out = {e->results[i].array};
        PyObject *type = entry_of(e, types, "type", i);
        out.is_bool = e->results[i].is_bool && type == Py_None;
        if (!type || !py_any_type(type, "type", &out.view.type) ||
            !append(outlines, py_outline_of(&out)))
            return NULL;
    }
    for (int64_t i = 0; i < v->count; i++)
        for (int axis = 0; axis < v->arrays[i].array.ndim; axis++) {
            const ridge_dependence *own = &axes[i * RIDGE_MAX_DIMS + axis];
            if (!append(dependences,
                        Py_BuildValue("siLL", v->arrays[i].name, axis, (long long)own->result_axis,
                                      (long long)own->halo)))
                return NULL;
        }
    return PyTuple_Pack(2, outlines, dependences);
}

PyObject *py_evaluate(py_call *call, PyObject *const *arguments) {
    enum { TEXT, VARIABLES, KEYWORDS, TYPE, OUT, LOOP };
    ridge_argument few[FEW_ARGUMENTS];
    loop_options options;
    evaluation e;
    const Py_ssize_t count = PyDict_Size(arguments[VARIABLES]);
    e.v = (variables){&options.given,
                      count <= FEW_ARGUMENTS ? few : py_scratch(call, count, sizeof *few),
                      .first_unused = count};
    e.is_described = false;
    call->takes_halves = true;
    const char *text = e.v.arrays ? py_text(arguments[TEXT], "text") : NULL;
    if (!text || !read_options(arguments[LOOP], &options) ||
        !sort_variables(call, text, arguments[VARIABLES], arguments[KEYWORDS], &e.v) ||
        !py_begin(call) ||
        !(e.expression = py_parsed(call, arguments[TEXT], true, e.v.literals, true)))
        return NULL;
    e.result_count = ridge_map_result_count(e.expression);
    if (e.v.first_unused < count && !check_names(call, &e, count))
        return NULL;
    call->keeps_report = arguments[OUT] == Py_Ellipsis;
    return call->keeps_report ? outline(call, &e, arguments[TYPE])
                              : run(call, &e, arguments[OUT], arguments[TYPE]);
}
