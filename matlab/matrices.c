/* Products and linear systems. */
#include "gateway.h"

static ridge_array vector_of(const void *data, ridge_type type, int64_t length) {
    return ridge_dense(data, type, 1, &length);
}

/* In place, as CSC. */
static ridge_sparse view_sparse(const mxArray *value) {
    if (mxIsComplex(value))
        gate_refuse("A is complex; pass its real and imaginary parts separately");
    const ridge_type index = sizeof(mwIndex) == sizeof(int64_t) ? RIDGE_I64 : RIDGE_I32;
    const int64_t columns = (int64_t)mxGetN(value), count = (int64_t)mxGetJc(value)[columns];
    return (ridge_sparse){sizeof(ridge_sparse),
                          RIDGE_SPARSE_CSC,
                          {(int64_t)mxGetM(value), columns},
                          vector_of(mxGetIr(value), index, count),
                          vector_of(mxGetJc(value), index, columns + 1),
                          vector_of(mxGetData(value),
                                    mxIsLogical(value)  ? RIDGE_U8
                                    : mxIsSingle(value) ? RIDGE_F32
                                                        : RIDGE_F64,
                                    count)};
}

typedef struct matrix {
    ridge_sparse sparse; /* If it has a format. */
    ridge_array dense;
} matrix;

static matrix view_matrix(const mxArray *value) {
    return mxIsSparse(value) ? (matrix){view_sparse(value)}
                             : (matrix){.dense = gate_view(value, 2)};
}

void gate_matvec(gate_session *session, const gate_call *call) {
    ridge_context *context = session->context;
    const matrix a = view_matrix(call->inputs[0]);
    const ridge_array x = gate_view(call->inputs[1], 2);
    const ridge_matvec_options options = {.size = sizeof options,
                                          .transpose = gate_flag(call, "Transpose")};
    ridge_array y;
    gate_check(a.sparse.format ? ridge_sparse_matvec_shape(context, &a.sparse, &x, &y, &options)
                               : ridge_matvec_shape(context, &a.dense, &x, &y, &options));
    y.type = gate_type(call, "Type");
    call->outputs[0] = gate_create(&y);
    gate_check(a.sparse.format ? ridge_sparse_matvec(context, &a.sparse, &x, &y, &options)
                               : ridge_matvec(context, &a.dense, &x, &y, &options));
}

/* Gives x, and a struct of the result. */
void gate_solve(gate_session *session, const gate_call *call) {
    static const char *const methods[] = {
        [RIDGE_METHOD_CG] = "cg", [RIDGE_METHOD_BICGSTAB] = "bicgstab"};
    ridge_context *context = session->context;
    const matrix a = view_matrix(call->inputs[0]);
    const ridge_array b = gate_view(call->inputs[1], 2);
    const mxArray *guess = gate_option(call, "Guess");
    const ridge_solve_options options = {
        .size = sizeof options,
        .rtol = gate_positive(call, "Tolerance"),
        .max_iter = gate_whole(call, "MaxIterations", 1, (int64_t)1 << 53),
        .has_guess = guess != NULL,
        .method = GATE_CHOICE(call, "Method", methods),
    };
    ridge_array x = vector_of(NULL, gate_type(call, "Type"), (int64_t)mxGetM(call->inputs[0]));
    call->outputs[0] = guess ? mxDuplicateArray(guess) : gate_create(&x);
    x = gate_view(call->outputs[0], 2);
    ridge_solve_result result = {.size = sizeof result};
    gate_check(a.sparse.format ? ridge_sparse_solve(context, &a.sparse, &b, &x, &result, &options)
                               : ridge_solve(context, &a.dense, &b, &x, &result, &options));
    if (call->wanted < 2)
        return;
    call->outputs[1] = gate_struct();
    GATE_SET_FIELD(call->outputs[1], result, outcome);
    GATE_SET_FIELD(call->outputs[1], result, iterations);
    GATE_SET_FIELD(call->outputs[1], result, residual);
}
