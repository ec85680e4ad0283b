/* ridge matvec */
#include "commands/matvec/vectors.h"

typedef struct matvec_options {
    bool transpose;
    ridge_type type;
} matvec_options;

static const cli_option option_table[] = {
    {"transpose", NULL, cli_parse_flag, offsetof(matvec_options, transpose),
     "multiply by the transpose of A"},
    {"type", "i32|i64|f32|f64", cli_parse_type, offsetof(matvec_options, type),
     "the result's type (default: i64 from integers)"},
    {0},
};

static ridge_status call_matvec(ridge_context *context, const ridge_array *arrays,
                                const void *options) {
    return ridge_matvec(context, &arrays[0], &arrays[1], &arrays[2], options);
}

typedef struct sparse_call {
    ridge_sparse a;
    const ridge_matvec_options *options;
} sparse_call;

static ridge_status call_sparse(ridge_context *context, const ridge_array *arrays,
                                const void *user) {
    const sparse_call *call = user;
    return ridge_sparse_matvec(context, &call->a, &arrays[0], &arrays[1], call->options);
}

static cli_status multiply(cli_session *session, const cli_operands *operands, const void *user) {
    const matvec_options *given = user;
    const ridge_matvec_options options = {.size = sizeof options, .transpose = given->transpose};
    const ridge_array *a = &operands->matrix.view, *x = &operands->vector.view;
    sparse_call sparse = {operands->matrix.sparse, &options};
    ridge_array y;
    if (sparse.a.format ? ridge_sparse_matvec_shape(session->context, &sparse.a, x, &y, &options)
                        : ridge_matvec_shape(session->context, a, x, &y, &options))
        return cli_refuse_operands(session);
    CLI_TRY(cli_allocate_vector(session, given->type ? given->type : y.type, &y));
    if (sparse.a.format) {
        CLI_TRY(cli_prepare_repeats(session, &sparse.a, given->transpose));
        CLI_TRY(cli_run(session, &(cli_job){call_sparse, &sparse, 1, 1, {*x, y}}));
    } else {
        CLI_TRY(cli_run(session, &(cli_job){call_matvec, &options, 2, 1, {*a, *x, y}}));
    }
    return cli_deliver_vector(session, &y, json_object());
}

static cli_status run_matvec(cli_session *session, const void *options) {
    return cli_with_operands(session, multiply, options);
}

const cli_command cli_matvec = {
    .name = "matvec",
    .summary = "multiply a matrix by a vector, exactly for integers",
    .usage = "A X [-o Y]",
    .description =
        "Computes Y = A X. Integers of any width give the exact result, and a sum that\n"
        "does not fit is an error. Two f32 inputs give f32, and any other mix gives f64.\n"
        "\n"
        "A, X and Y are .npy, Matrix Market or text; - is standard input. A coordinate\n"
        "file or SciPy's .npz stays sparse. Text that has only whole numbers is read as\n"
        "integers. Without -o, Y is printed.\n",
    .examples = "  echo 1 2 3 | ridge matvec matrix.txt -\n"
                "  ridge matvec counts.npy weights.npy --type i32 -o totals.npy\n"
                "  ridge matvec stiffness.mtx x.txt --transpose -o y.mtx\n"
                "  ridge matvec a.npy x.npy -o y.npy --repeat 1000 --explain\n",
    .min_operands = 2,
    .max_operands = 2,
    .reads_files = true,
    .options = option_table,
    .options_size = sizeof(matvec_options),
    .run = run_matvec,
};
