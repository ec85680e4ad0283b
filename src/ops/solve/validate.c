/* One pass that compares each element of a dense matrix with its mirror image, and with the
 * diagonal. */
#include "ops/solve/solve.h"

enum { MATRIX, TRANSPOSE, ROOTS };
enum { CPU_SIDE = 64, CPU_PITCH = CPU_SIDE + 8 };

void rl_read_reals(const char *source, int64_t stride, ridge_type type, int64_t count,
                   double *target) {
    if (type == RIDGE_F64 && stride == sizeof *target) {
        memcpy(target, source, (size_t)count * sizeof *target);
        return;
    }
#define READ(name, T, tag)                                                                         \
    for (int64_t i = 0; i < count && type == (tag); i++)                                           \
        target[i] = rl_real_of(rl_load_bits(source + i * stride, tag), tag);
    RL_ALL_TYPES(READ)
#undef READ
}

static rl_validate_parameters parameters_of(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    const rl_view *views = tile->views;
    const ridge_type type = job->operands[MATRIX].array.type;
    rl_validate_parameters p = {
        .first = {box->first[0], box->first[1]},
        .count = {box->count[0], box->count[1]},
        .order = job->extent[0],
        .roots = (const double *)views[ROOTS].data,
        .tolerance = *(const double *)job->plan,
        .type = type,
        .fault = tile->fault,
    };
    for (int side = MATRIX; side <= TRANSPOSE; side++) {
        p.data[side] = views[side].data;
        for (int axis = 0; axis < 2; axis++) {
            p.strides[side][axis] = views[side].strides[axis];
            p.data[side] += (box->first[axis] - views[side].first[axis]) * p.strides[side][axis];
        }
    }
    return p;
}

static void validate_square(const rl_validate_parameters *p, int64_t top, int64_t left,
                            double (*mirrored)[CPU_PITCH]) {
    const int64_t rows = rl_min(p->count[0] - top, CPU_SIDE);
    const int64_t columns = rl_min(p->count[1] - left, CPU_SIDE);
    const int64_t *strides = p->strides[TRANSPOSE];
    for (int64_t j = 0; j < columns; j++)
        rl_read_reals(p->data[TRANSPOSE] + top * strides[0] + (left + j) * strides[1], strides[0],
                      p->type, rows, mirrored[j]);
    strides = p->strides[MATRIX];
    for (int64_t i = 0; i < rows; i++) {
        double line[CPU_SIDE];
        rl_read_reals(p->data[MATRIX] + (top + i) * strides[0] + left * strides[1], strides[1],
                      p->type, columns, line);
        const int64_t row = p->first[0] + top + i, column = p->first[1] + left;
        for (int64_t j = rl_max(row + 1 - column, 0); j < columns; j++)
            if (!rl_is_sound_pair(line[j], mirrored[j][i], p->roots[row] * p->roots[column + j],
                                  p->tolerance)) {
                rl_raise(p->fault, RL_FAULT_INDEX, row * p->order + column + j);
                return;
            }
    }
}

static void validate_tile(const rl_job *job, const rl_tile *tile) {
    const rl_validate_parameters p = parameters_of(job, tile);
    for (int64_t top = 0; top < p.count[0]; top += CPU_SIDE)
        for (int64_t left = 0; left < p.count[1]; left += CPU_SIDE)
            if (p.first[1] + left + CPU_SIDE > p.first[0] + top)
                validate_square(&p, top, left, tile->scratch);
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    *(rl_validate_parameters *)launch->parameters = parameters_of(job, tile);
    launch->grid[0] = rl_ceil_div(tile->box->count[1], RL_VALIDATE_SIDE);
    launch->grid[1] = rl_ceil_div(tile->box->count[0], RL_VALIDATE_SIDE);
    launch->grid[2] = 1;
    launch->threads = RL_VALIDATE_THREADS;
    launch->shared_bytes = RL_VALIDATE_SHARED_BYTES;
}

/* Leaves the first unsound element above the diagonal, as row * order + column, in failed_row. */
static ridge_status find_unsound(ridge_context *context, const ridge_array *a,
                                 const ridge_array *roots, double tolerance) {
    ridge_array turned = *a;
    turned.strides[0] = a->strides[1];
    turned.strides[1] = a->strides[0];
    const bool by_rows = rl_abs(a->strides[1]) <= rl_abs(a->strides[0]);
    const int64_t order = a->shape[0], most = 65535 * RL_VALIDATE_SIDE;
    const rl_halo same = {1, 0, 1};
    rl_operand operands[] = {{"a", RL_INPUT, .array = by_rows ? *a : turned, .halo = {same, same}},
                             {"a", RL_INPUT, .array = by_rows ? turned : *a, .halo = {same, same}},
                             {"the diagonal", RL_WHOLE, .array = *roots}};
    const rl_job job = {
        .plan = &tolerance,
        .axes = 2,
        .extent = {order, order},
        .operand_count = 3,
        .operands = operands,
        .flops = 2 * (double)order * (double)order,
        .can_fault = true,
        .cpu = {NULL,
                validate_tile,
                sizeof(double[CPU_SIDE][CPU_PITCH]),
                {8 * CPU_SIDE, 8 * CPU_SIDE},
                {CPU_SIDE, CPU_SIDE}},
        .gpu = {NULL,
                &rl_module_validate,
                "solve_validate",
                describe_launch,
                {most, most},
                {RL_VALIDATE_SIDE, RL_VALIDATE_SIDE}},
    };
    RL_TRY(rl_step(context, &job));
    return rl_wait(context);
}

static ridge_status fetch_element(ridge_context *context, const ridge_array *a, int64_t row,
                                  int64_t column, double *value) {
    uint64_t bits = 0;
    ridge_array source = *a;
    source.data = (char *)a->data + row * a->strides[0] + column * a->strides[1];
    source.shape[0] = source.shape[1] = 1;
    const ridge_array target = ridge_matrix(&bits, a->type, 1, 1);
    RL_TRY(rl_transfer(context, "a", &source, &target));
    *value = rl_real_of(bits, a->type);
    return RIDGE_OK;
}

ridge_status rl_validate_dense(ridge_context *context, rl_system *system, const ridge_array *a,
                               const double *diagonal, const ridge_array *roots,
                               bool *is_mirrored) {
    RL_TRY(rl_check_finite_diagonal(context, system, diagonal));
    const double tolerance = rl_pair_tolerance(system, a->type);
    ridge_status status = find_unsound(context, a, roots, *is_mirrored ? 0 : tolerance);
    if (status == RIDGE_ERROR_DATA && *is_mirrored) {
        *is_mirrored = false;
        context->report.failed_row = -1;
        status = find_unsound(context, a, roots, tolerance);
    }
    if (status == RIDGE_ERROR_DATA) {
        const int64_t place = context->report.failed_row;
        const int64_t row = place / system->order, column = place % system->order;
        double pair[2];
        RL_TRY(fetch_element(context, a, row, column, &pair[0]));
        RL_TRY(fetch_element(context, a, column, row, &pair[1]));
        status = rl_explain_pair(context, system, a->type, diagonal, row, column, pair);
    }
    return status ? status : rl_check_positive_diagonal(context, system, diagonal);
}
