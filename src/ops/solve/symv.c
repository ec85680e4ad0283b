/* SYMV: the product with a matrix that equals its transpose, from the half above the diagonal. A
 * square there gives a partial sum for each of its rows and, as its own mirror image, for each
 * column. */
#include "ops/solve/solve.h"

enum { MATRIX, HALT, DIRECTION, PARTIALS };

/* A smaller one has too few squares to fill a GPU. */
enum { LEAST_ORDER = 16 * RL_SYMV_SIDE, MOST_ORDER = 1 << 30 };

bool rl_suits_symv(const ridge_array *a) {
    return !rl_is_integer(a->type) && a->shape[0] >= LEAST_ORDER && a->shape[0] <= MOST_ORDER;
}

ridge_array rl_symv_partials(int64_t order) {
    return ridge_matrix(NULL, RIDGE_F64, rl_ceil_div(order, RL_SYMV_SIDE), order);
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_view *matrix = &tile->views[MATRIX];
    rl_symv_parameters *p = launch->parameters;
    *p = (rl_symv_parameters){.data = matrix->data,
                              .order = (int32_t)job->operands[MATRIX].array.shape[0],
                              .halt = (const int64_t *)tile->views[HALT].data,
                              .direction = (const double *)tile->views[DIRECTION].data,
                              .partials = (double *)tile->views[PARTIALS].data};
    for (int axis = 0; axis < 2; axis++) {
        p->first[axis] = (int32_t)tile->box->first[axis];
        p->strides[axis] = matrix->strides[axis];
        p->data +=
            (tile->box->first[axis] * RL_SYMV_SIDE - matrix->first[axis]) * matrix->strides[axis];
        launch->grid[!axis] = tile->box->count[axis];
    }
    launch->grid[2] = 1;
    launch->threads = RL_SYMV_SIDE;
    launch->shared_bytes = RL_SYMV_SHARED_BYTES;
}

void rl_make_symv_job(const ridge_array *a, const ridge_array *halt, const ridge_array *direction,
                      const ridge_array *partials, rl_product_job *symv) {
    const int64_t order = a->shape[0], squares = partials->shape[0];
    const rl_halo square = {RL_SYMV_SIDE, 0, RL_SYMV_SIDE};
    symv->operands[MATRIX] = (rl_operand){"a", RL_INPUT, .array = *a, .halo = {square, square}};
    symv->operands[HALT] = (rl_operand){"the solver's state", RL_WHOLE, .array = *halt};
    symv->operands[DIRECTION] = (rl_operand){"the direction", RL_WHOLE, .array = *direction};
    symv->operands[PARTIALS] = (rl_operand){"partial sums", RL_REDUCE, .array = *partials,
                                            .halo = {{0, 0, squares}, {0, 0, order}}};
    symv->job = (rl_job){
        .axes = 2,
        .extent = {squares, squares},
        .operand_count = PARTIALS + 1,
        .operands = symv->operands,
        .flops = 2 * (double)order * (double)order,
        .gpu = {"symmetric half",
                &rl_module_symv,
                a->type == RIDGE_F32 ? "solve_symv_f32" : "solve_symv_f64",
                describe_launch,
                {65535, 65535},
                {1, 1}},
    };
}
