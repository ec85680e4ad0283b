/* The sparse product by its definition: one walk over the entries, as they were given. */
#include "ops/matvec/reference.h"
#include "ops/sparse/sparse.h"

enum { ROWS, COLUMNS, VALUES, X, Y, OLD_Y, ENTRIES_BETWEEN_POLLS = 4096 };

static void check(const rl_job *job, const rl_box *box, const rl_view *views,
                  rl_difference *worst) {
    (void)box;
    const rl_sparse_outline *outline = job->plan;
    const ridge_sparse *a = &outline->a;
    const ridge_type x_type = job->operands[X].array.type, y_type = job->operands[Y].array.type;
    const rl_strided indices[] = {
        {views[ROWS].data, views[ROWS].strides[0], a->rows.type},
        {views[COLUMNS].data, views[COLUMNS].strides[0], a->columns.type}};
    const int major = a->format == RIDGE_SPARSE_CSC;
    const bool is_coo = a->format == RIDGE_SPARSE_COO;
    const int64_t count =
        is_coo ? a->values.shape[0] : rl_index_at(&indices[major], a->shape[major]);
    memset(outline->sums, 0, (size_t)a->shape[0] * sizeof *outline->sums);
    for (int64_t entry = 0, place[2] = {0}; entry < count; entry++) {
        if (entry % ENTRIES_BETWEEN_POLLS == 0 &&
            rl_check_is_cancelled(worst, ENTRIES_BETWEEN_POLLS))
            return;
        if (is_coo)
            place[major] = rl_index_at(&indices[major], entry);
        while (!is_coo && rl_index_at(&indices[major], place[major] + 1) <= entry)
            place[major]++;
        place[!major] = rl_index_at(&indices[!major], entry);
        rl_add_reference_term(&outline->sums[place[0]], y_type, rl_row_of(&views[VALUES], entry),
                              a->values.type, rl_row_of(&views[X], place[1]), x_type);
    }
    for (int64_t row = 0; row < a->shape[0] && !rl_check_is_cancelled(worst, 1); row++)
        rl_judge_reference_sum(&outline->sums[row], outline->alpha, outline->beta,
                               outline->beta != 0 ? rl_row_of(&views[OLD_Y], row) : NULL,
                               rl_row_of(&views[Y], row), y_type, worst);
}

void rl_outline_sparse(const ridge_sparse *a, const rl_slices *slices, const ridge_array *x,
                       const ridge_array *y, rl_sparse_outline *outline) {
    const ridge_array none = rl_vector_like(RIDGE_U8, 0);
    const ridge_array *arrays[] = {slices ? &none : &a->rows, slices ? &none : &a->columns,
                                   slices ? &slices->words : &a->values, x, y};
    for (int i = 0; i < RL_COUNT(arrays); i++)
        outline->operands[i] = (rl_operand){i < X    ? "a"
                                            : i == X ? "x"
                                                     : "y",
                                            i == Y ? RL_OUTPUT : RL_WHOLE, .array = *arrays[i]};
    outline->a = *a;
    outline->job = (rl_job){.plan = outline,
                            .axes = 1,
                            .extent = {1},
                            .operand_count = RL_COUNT(arrays),
                            .operands = outline->operands,
                            .flops = 2 * (double)a->values.shape[0],
                            .is_f64 = true,
                            .cpu = {.tile = {1}, .grain = {1}}};
}

ridge_status rl_prepare_reference(ridge_context *context, double alpha, double beta,
                                  rl_sparse_outline *outline) {
    if (!context->settings.verify)
        return RIDGE_OK;
    const ridge_array *y = &outline->operands[Y].array;
    const int64_t sum_bytes = y->shape[0] * (int64_t)sizeof *outline->sums;
    RL_TRY(rl_reserve(context, &context->operation_scratch, sum_bytes + rl_dense_bytes(y)));
    outline->sums = context->operation_scratch.data;
    outline->alpha = alpha;
    outline->beta = beta;
    outline->job.check = check;
    if (beta == 0)
        return RIDGE_OK;
    const ridge_array old = ridge_dense((char *)outline->sums + sum_bytes, y->type, 1, y->shape);
    outline->operands[OLD_Y] = (rl_operand){"y", RL_WHOLE, .array = old};
    outline->job.operand_count = OLD_Y + 1;
    return rl_transfer(context, "y", y, &old);
}
