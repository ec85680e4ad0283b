/* Expressions over arrays. */
#include "base/names.h"
#include "gateway.h"

#include <string.h>

/* A double scalar is a parameter, so that it leaves a single array single, as it does in MATLAB. */
static bool is_parameter(const char *name, const mxArray *value, const ridge_map_options *options) {
    for (int64_t i = 0; i < options->update_count; i++)
        if (!strcmp(name, options->update[i]))
            return false;
    return mxIsDouble(value) && mxGetNumberOfElements(value) == 1;
}

/* Fills `arguments` from a struct's fields, with the parameters last. Returns how many are not. */
static int64_t bind_variables(ridge_query *expression, const mxArray *variables,
                              const ridge_map_options *options, ridge_argument *arguments) {
    /* With equal numbers of axes, NumPy's broadcasting is MATLAB's implicit expansion. */
    int64_t count = 0, end = mxGetNumberOfFields(variables), ndim = 2;
    for (int i = 0; i < mxGetNumberOfFields(variables); i++) {
        const int64_t own = (int64_t)mxGetNumberOfDimensions(mxGetFieldByNumber(variables, 0, i));
        if (own > ndim && ridge_query_use(expression, mxGetFieldNameByNumber(variables, i)))
            ndim = own;
    }
    for (int i = 0; i < mxGetNumberOfFields(variables); i++) {
        const char *name = mxGetFieldNameByNumber(variables, i);
        const mxArray *value = mxGetFieldByNumber(variables, 0, i);
        const bool is_array = !is_parameter(name, value, options);
        arguments[is_array ? count++ : --end] =
            (ridge_argument){name, gate_view(value, ndim), mxIsLogical(value)};
        if (!is_array)
            gate_check(ridge_query_set_real(expression, name, mxGetScalar(value)));
    }
    return count;
}

/* Memory that lasts for the call. After an error, Octave 10 frees arrays but not mxMalloc's. */
static void *temporary(size_t bytes) {
    return mxGetData(mxCreateNumericMatrix((mwSize)bytes, 1, mxUINT8_CLASS, mxREAL));
}

static const char *text_of(const mxArray *value, const char *what) {
    const size_t bytes = mxGetNumberOfElements(value) * 4 + 1;
    char *text = temporary(bytes);
    if (mxGetString(value, text, (mwSize)bytes))
        gate_refuse("%s must be text", what);
    return text;
}

static ridge_map_options read_options(const gate_call *call) {
    static const char *const borders[] = {RL_MAP_BORDERS(RL_NAME_AT_TAG)};
    const mxArray *update = gate_option(call, "Update");
    const int64_t count = update ? (int64_t)mxGetNumberOfElements(update) : 0;
    const char **names = temporary((size_t)(count + 1) * sizeof *names);
    for (int64_t i = 0; i < count; i++)
        names[i] = text_of(mxGetCell(update, (mwIndex)i), "each name in Update");
    const ridge_border border = GATE_CHOICE(call, "Border", borders);
    return (ridge_map_options){sizeof(ridge_map_options),
                               !border && gate_option(call, "Fill") ? RIDGE_BORDER_CONSTANT
                                                                    : border,
                               gate_number(call, "Fill"),
                               names,
                               count,
                               gate_whole(call, "Steps", 1, (int64_t)1 << 53)};
}

/* Takes the text and a struct of variables. Gives a cell of the results, and which of them are
 * truth values. */
void gate_map(gate_session *session, const gate_call *call) {
    gate_check(ridge_map_parse(session->context, text_of(call->inputs[0], "the expression"),
                               &session->expression));
    const ridge_map_options options = read_options(call);
    const int64_t all = mxGetNumberOfFields(call->inputs[1]);
    ridge_argument *arguments = temporary((size_t)(all + 1) * sizeof *arguments);
    int64_t count = bind_variables(session->expression, call->inputs[1], &options, arguments);
    const int64_t result_count = ridge_map_result_count(session->expression);
    ridge_argument results[RIDGE_MAX_RESULTS];
    ridge_array outs[RIDGE_MAX_RESULTS];
    /* A scalar is a 1x1 matrix too, and the text may give it offsets or an axis. */
    if (ridge_map_describe(session->expression, arguments, count, results, result_count,
                           &options) &&
        !ridge_map_describe(session->expression, arguments, all, results, result_count, &options))
        count = all;
    gate_check(
        ridge_map_describe(session->expression, arguments, count, results, result_count, &options));
    call->outputs[0] = mxCreateCellMatrix(1, (mwSize)result_count);
    call->outputs[1] = mxCreateLogicalMatrix(1, (mwSize)result_count);
    for (int64_t i = 0; i < result_count; i++) {
        outs[i] = results[i].array;
        outs[i].type = rl_is_half(outs[i].type) ? RIDGE_F32 : outs[i].type;
        mxSetCell(call->outputs[0], (mwIndex)i, gate_create(&outs[i]));
        mxGetLogicals(call->outputs[1])[i] = results[i].is_bool;
    }
    gate_check(ridge_map_run(session->expression, arguments, count, outs, result_count, &options));
}
