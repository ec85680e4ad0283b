/* Between the caller's types and those that an operation takes. Each conversion is an expression,
 * so it has the pool's threads, can be interrupted, and leaves an array on the GPU there. */
#include "core.h"

#include "core/array.h"

#include <stdio.h>

/* From here on, f64 lacks some integers. */
static const double first_inexact_integer = 0x1p53;

/* The operation itself needs no NVRTC, so without it even device="gpu" converts on the CPU. */
static ridge_status map_on_either(ridge_context *context, ridge_query *expression,
                                  const ridge_argument *x, const ridge_array *out) {
    const ridge_status status = ridge_map(expression, x, 1, out);
    if (status != RIDGE_ERROR_NO_GPU)
        return status;
    ridge_settings settings = {.size = sizeof settings};
    RL_TRY(ridge_get_settings(context, &settings));
    settings.device = RIDGE_DEVICE_CPU;
    RL_TRY(ridge_configure(context, &settings));
    return ridge_map(expression, x, 1, out);
}

/* `text` is an expression of x. A host array never goes to the GPU for this. */
static bool evaluate(py_call *call, const char *text, const ridge_array *x, bool is_bool,
                     const ridge_array *out) {
    PyObject *source = py_hold(call, PyUnicode_FromString(text));
    ridge_query *expression = source ? py_parsed(call, source, true, NULL, true) : NULL;
    if (!expression)
        return false;
    const ridge_settings asked = call->settings;
    if (x->memory != RIDGE_MEMORY_GPU)
        call->settings.device = RIDGE_DEVICE_CPU;
    call->settings.timing = call->settings.verify = false;
    const ridge_argument argument = {"x", *x, is_bool};
    const bool has_run = PY_RUN(call, map_on_either(call->context, expression, &argument, out));
    call->settings = asked;
    return has_run;
}

bool py_is_empty(const ridge_array *array) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (!array->shape[axis])
            return true;
    return false;
}

/* The value of a reduction of x, such as "max(x)"; or 0 if there are no elements. */
static bool reduce(py_call *call, const char *text, const ridge_array *x, double *value) {
    *value = 0;
    return py_is_empty(x) || evaluate(call, text, x, false, &(ridge_array){value, RIDGE_F64});
}

/* The bitwise OR of a run of u8 or u16. */
static inline unsigned bits_of_run(const char *data, int64_t count, int64_t stride, bool is_u8) {
    uint8_t bytes = 0;
    uint16_t words = 0, word;
    for (int64_t i = 0; i < count && is_u8; i++)
        bytes |= (uint8_t)data[i * stride];
    for (int64_t i = 0; i < count && !is_u8; i++) {
        memcpy(&word, data + i * stride, sizeof word);
        words |= word;
    }
    return bytes | words;
}

static bool fits_on_host(const ridge_array *array, int axis, const char *data, int bits) {
    enum { RUN = 1 << 14 };
    const int64_t stride = array->strides[axis], length = stride ? array->shape[axis] : 1;
    const bool is_last = axis == array->ndim - 1, is_u8 = array->type == RIDGE_U8;
    for (int64_t i = 0; i < length && !is_last; i++)
        if (!fits_on_host(array, axis + 1, data + i * stride, bits))
            return false;
    for (int64_t i = 0; i < length && is_last; i += RUN) {
        const char *run = data + i * stride;
        const int64_t count = rl_min(RUN, length - i);
        /* A constant stride lets the compiler vectorise. */
        const unsigned found = is_u8 && stride == 1    ? bits_of_run(run, count, 1, true)
                               : !is_u8 && stride == 2 ? bits_of_run(run, count, 2, false)
                                                       : bits_of_run(run, count, stride, is_u8);
        if (found >> bits)
            return false;
    }
    return true;
}

bool py_fits_bits(py_call *call, const ridge_array *array, int bits, bool *fits) {
    /* Queued work may still be writing to pinned memory, and the library waits for that. */
    const bool is_scanned =
        array->memory == RIDGE_MEMORY_HOST && (array->type == RIDGE_U8 || array->type == RIDGE_U16);
    if (!is_scanned || py_is_empty(array)) {
        double largest;
        const bool has_run = reduce(call, "max(abs(x))", array, &largest);
        *fits = largest < 1 << bits;
        return has_run;
    }
    /* Several times faster than a reduction, and it stops at the first large value. */
    ridge_array runs = *array, same = *array;
    rl_simplify_pair(&same, &runs);
    PyThreadState *thread = PyEval_SaveThread();
    *fits = fits_on_host(&runs, 0, runs.data, bits);
    PyEval_RestoreThread(thread);
    return true;
}

bool py_convert(py_call *call, const py_operand *source, const ridge_array *target) {
    /* Expressions take no u64 above 2^63 - 1, so its bits are read as an i64. */
    if (source->view.type == RIDGE_U64) {
        ridge_array bits = source->view;
        bits.type = RIDGE_I64;
        return evaluate(call, "f64(x) + where(x < 0, 18446744073709551616.0, 0)", &bits, false,
                        target);
    }
    return evaluate(call, source->is_bool ? "u8(x)" : "x", &source->view, source->is_bool, target);
}

static bool replace(py_call *call, py_operand *operand, ridge_type type) {
    ridge_array converted;
    if (!py_temporary(call, operand, type, &converted) || !py_convert(call, operand, &converted))
        return false;
    operand->view = converted;
    operand->is_bool = false;
    return true;
}

bool py_normalise_bools(py_call *call, py_operand *operand) {
    if (!operand->is_bool)
        return true;
    /* Looking is cheaper than copying, but on the GPU it would make the call wait. */
    bool are_normal = false;
    if (operand->view.memory != RIDGE_MEMORY_GPU &&
        !py_fits_bits(call, &operand->view, 1, &are_normal))
        return false;
    return are_normal || replace(call, operand, RIDGE_U8);
}

static bool is_64_bit_integer(ridge_type type) {
    return type == RIDGE_I64 || type == RIDGE_U64;
}

bool py_widen(py_call *call, const char *name, ridge_type type, py_operand *operand) {
    const ridge_type own = operand->view.type;
    if (own == type)
        return py_normalise_bools(call, operand);
    double largest = 0;
    return replace(call, operand, type) &&
           (!is_64_bit_integer(own) || reduce(call, "max(abs(x))", &operand->view, &largest)) &&
           (largest < first_inexact_integer ||
            py_ask(call, "check_exact_in_f64", "(Os)", operand->object, name));
}

bool py_round_and_saturate(py_call *call, const ridge_array *values, ridge_rounding rounding,
                           const ridge_array *out) {
    static const char *const bounds[][2] = {[RIDGE_I8] = {"-128", "127"},
                                            [RIDGE_U32] = {"0", "4294967295"},
                                            [RIDGE_U64] = {"0", "inf"},
                                            [RIDGE_I64] = {"-inf", "inf"}};
    double largest = 0;
    if (is_64_bit_integer(out->type) &&
        !reduce(call, "max(where(isnan(x), 0, abs(x)))", values, &largest))
        return false;
    if (largest >= first_inexact_integer)
        return py_raise(RIDGE_ERROR_DATA,
                        "a result reaches 2**53, where sums in f64 lose an integer's last digits; "
                        "to accept the rounding, ask for type='f64'",
                        -1);
    char text[192];
    snprintf(text, sizeof text, "i64(where(isnan(x), 0, min(max(%s, %s), %s)))",
             rounding == RIDGE_ROUND_AWAY
                 ? "round(x)"
                 : "where(abs(x - trunc(x)) == 0.5, 2 * round(x / 2), round(x))",
             bounds[out->type][0], bounds[out->type][1]);
    return evaluate(call, text, values, false, out);
}
