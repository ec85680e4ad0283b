/* Element-wise expressions. */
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

/* Whether `name` is a whole word of the text, and not a function's. ridge_query_use could not say:
 * it passes over a parameter outside a reduction, and needs the GPU that the arrays decide. */
static bool mentions(const char *text, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = text; length && (at = strstr(at, name)); at++) {
        const char *next = at + length;
        if ((at > text && is_in_word(at[-1])) || is_in_word(*next))
            continue;
        while (isspace((unsigned char)*next))
            next++;
        if (*next != '(')
            return true;
    }
    return false;
}

typedef struct variables {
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
    if (is_literal(value))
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
        if (mentions(text, name)) {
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

/* A name that is missing is reported before a keyword that is spare, as it may be the same one
 * misspelt. With every name at hand, it gets its suggestion. */
static bool check_names(py_call *call, ridge_query *expression, const variables *v, int64_t given) {
    ridge_argument result;
    if (ridge_map_shape(expression, v->arrays, v->count, &result)) {
        const int64_t unused = given - v->first_unused;
        memmove(v->arrays + v->count, v->arrays + v->first_unused, unused * sizeof *v->arrays);
        return py_check(call->context,
                        ridge_map_shape(expression, v->arrays, v->count + unused, &result));
    }
    return !v->stray_keyword ||
           PY_FAIL(PyExc_TypeError, "the keyword %R is neither an option nor in the expression",
                   v->stray_keyword);
}

PyObject *py_evaluate(py_call *call, PyObject *const *arguments) {
    enum { TEXT, VARIABLES, KEYWORDS, TYPE, OUT };
    ridge_argument few[FEW_ARGUMENTS], result = {0};
    const Py_ssize_t count = PyDict_Size(arguments[VARIABLES]);
    variables v = {count <= FEW_ARGUMENTS ? few : py_scratch(call, count, sizeof *few),
                   .first_unused = count};
    const char *text = v.arrays ? py_text(arguments[TEXT], "text") : NULL;
    if (!text || !sort_variables(call, text, arguments[VARIABLES], arguments[KEYWORDS], &v) ||
        !py_begin(call))
        return NULL;
    ridge_query *expression = py_parsed(call, arguments[TEXT], true, v.literals, true);
    if (!expression || (v.first_unused < count && !check_names(call, expression, &v, count)))
        return NULL;
    const bool is_new = arguments[OUT] == Py_None;
    py_operand out = {.is_bool = true};
    if (!is_new && !py_output(call, arguments[OUT], arguments[TYPE], &out))
        return NULL;
    if ((is_new || out.is_bool) &&
        !py_check(call->context, ridge_map_shape(expression, v.arrays, v.count, &result)))
        return NULL;
    if (is_new)
        out = (py_operand){result.array, result.is_bool, .kind = v.kind};
    else if (out.is_bool && !result.is_bool)
        return PyErr_Format(PyExc_TypeError, "out holds truth values, but the result is numbers");
    if ((is_new && !py_output(call, Py_None, arguments[TYPE], &out)) ||
        !PY_RUN(call, ridge_map(expression, v.arrays, v.count, &out.view)))
        return NULL;
    PyObject *delivered = py_deliver(call, &out);
    return is_new && !out.kind ? PyArray_Return((PyArrayObject *)delivered) : delivered;
}
