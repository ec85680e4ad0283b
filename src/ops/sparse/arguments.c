/* Checking a sparse matrix, and saying what is wrong with it. */
#include "ops/sparse/sparse.h"

#include <inttypes.h>

static const char *const axis_names[] = {"row", "column"};

static bool has_pointers(const ridge_sparse *a, int axis) {
    return a->format == (axis ? RIDGE_SPARSE_CSC : RIDGE_SPARSE_CSR);
}

static ridge_status read_array(ridge_context *context, const char *name, ridge_array *array) {
    const ridge_array given = *array;
    RL_TRY(rl_as_vector(context, name, &given, array));
    return rl_check_input(context, name, array);
}

static ridge_status read_indices(ridge_context *context, ridge_sparse *a, int axis) {
    ridge_array *indices = axis ? &a->columns : &a->rows;
    const char *noun = has_pointers(a, axis) ? "pointers" : "indices";
    RL_TRY(read_array(context, axis ? "a->columns" : "a->rows", indices));
    if (indices->type != RIDGE_I32 && indices->type != RIDGE_I64)
        return RL_REFUSE(context, "the matrix's %s %s are %s, but must be i32 or i64",
                         axis_names[axis], noun, ridge_type_name(indices->type));
    const int64_t needed = has_pointers(a, axis) ? a->shape[axis] + 1 : a->values.shape[0];
    if (indices->shape[0] == needed)
        return RIDGE_OK;
    return RL_REFUSE(context,
                     "the %" PRId64 "x%" PRId64 " matrix of %" PRId64 " values has %" PRId64
                     " %s %s, but needs %" PRId64,
                     a->shape[0], a->shape[1], a->values.shape[0], indices->shape[0],
                     axis_names[axis], noun, needed);
}

ridge_status rl_read_sparse(ridge_context *context, const ridge_sparse *given, ridge_sparse *a) {
    if (!given)
        return RL_REFUSE(context, "a is NULL");
    RL_TRY(rl_read_sized(context, "a", a, sizeof *a, given));
    ridge_analysis *analysis = a->analysis;
    if (analysis) {
        *a = analysis->sides[0].sorted;
        a->analysis = analysis;
        return RIDGE_OK;
    }
    if (a->format < RIDGE_SPARSE_CSR || a->format > RIDGE_SPARSE_COO)
        return RL_REFUSE(context, "a->format is %d, not a ridge_sparse_format", (int)a->format);
    for (int axis = 0; axis < 2; axis++)
        if (a->shape[axis] < 0 || a->shape[axis] > RIDGE_MAX_SPARSE_SIDE)
            return RL_REFUSE(context, "the sparse matrix has %" PRId64 " %ss; the range is 0 to %d",
                             a->shape[axis], axis_names[axis], RIDGE_MAX_SPARSE_SIDE);
    RL_TRY(read_array(context, "a->values", &a->values));
    RL_TRY(read_indices(context, a, 0));
    return read_indices(context, a, 1);
}

ridge_array rl_dense_outline(const ridge_sparse *a) {
    return (ridge_array){.type = a->analysis ? a->analysis->type : a->values.type,
                         .ndim = 2,
                         .shape = {a->shape[0], a->shape[1]}};
}

ridge_status rl_check_apart_from_sparse(ridge_context *context, const char *name,
                                        const ridge_array *output, const ridge_sparse *a) {
    if (a->analysis)
        return RIDGE_OK;
    RL_TRY(rl_check_apart(context, name, output, "the matrix's rows", &a->rows));
    RL_TRY(rl_check_apart(context, name, output, "the matrix's columns", &a->columns));
    return rl_check_apart(context, name, output, "the matrix's values", &a->values);
}

ridge_sparse rl_transposed(const ridge_sparse *a) {
    const ridge_sparse_format format = has_pointers(a, 0)   ? RIDGE_SPARSE_CSC
                                       : has_pointers(a, 1) ? RIDGE_SPARSE_CSR
                                                            : RIDGE_SPARSE_COO;
    return (ridge_sparse){sizeof *a,  format,  {a->shape[1], a->shape[0]},
                          a->columns, a->rows, a->values};
}

#define BLAME(context, line, format, ...)                                                          \
    ((context)->report.failed_row = (line),                                                        \
     RL_FAIL(context, RIDGE_ERROR_DATA, format ", counting from 0", __VA_ARGS__))

enum { STEPS_BETWEEN_POLLS = 1 << 20 };

static ridge_status poll_at(ridge_context *context, int64_t step) {
    return step % STEPS_BETWEEN_POLLS ? RIDGE_OK : rl_poll(context, 0);
}

static ridge_status find_wrong_pointer(ridge_context *context, const ridge_sparse *a,
                                       const rl_strided *pointers, int axis) {
    const char *name = axis_names[axis];
    const int64_t entries = a->values.shape[0];
    if (rl_index_at(pointers, 0))
        return BLAME(context, 0, "the %s pointers begin at %" PRId64 " instead of 0, in %s 0", name,
                     rl_index_at(pointers, 0), name);
    for (int64_t line = 0; line < a->shape[axis]; line++) {
        RL_TRY(poll_at(context, line));
        const int64_t begin = rl_index_at(pointers, line), end = rl_index_at(pointers, line + 1);
        if (end < begin)
            return BLAME(context, line,
                         "the %s pointers go back from %" PRId64 " to %" PRId64 " in %s %" PRId64,
                         name, begin, end, name, line);
        if (end > entries)
            return BLAME(context, line,
                         "the %s pointers reach %" PRId64 ", past the %" PRId64
                         " values, in %s %" PRId64,
                         name, end, entries, name, line);
    }
    return RIDGE_OK;
}

static ridge_status find_wrong_index(ridge_context *context, const ridge_sparse *a,
                                     const rl_strided indices[2]) {
    const int major = a->format == RIDGE_SPARSE_CSC, minor = !major;
    const bool is_coo = a->format == RIDGE_SPARSE_COO;
    if (!is_coo)
        RL_TRY(find_wrong_pointer(context, a, &indices[major], major));
    const int64_t count =
        is_coo ? a->values.shape[0] : rl_index_at(&indices[major], a->shape[major]);
    for (int64_t entry = 0, line = 0; entry < count; entry++) {
        RL_TRY(poll_at(context, entry));
        if (is_coo)
            line = rl_index_at(&indices[major], entry);
        while (!is_coo && rl_index_at(&indices[major], line + 1) <= entry)
            line++;
        if (line < 0 || line >= a->shape[major])
            return BLAME(context, -1,
                         "the row index %" PRId64 " is out of range for %" PRId64
                         " rows, in entry %" PRId64,
                         line, a->shape[major], entry);
        const int64_t index = rl_index_at(&indices[minor], entry);
        if (index < 0 || index >= a->shape[minor])
            return BLAME(context, line,
                         "the %s index %" PRId64 " is out of range for %" PRId64
                         " %ss, in %s %" PRId64,
                         axis_names[minor], index, a->shape[minor], axis_names[minor],
                         axis_names[major], line);
    }
    return RIDGE_OK;
}

ridge_status rl_find_wrong_entry(ridge_context *context, const ridge_sparse *a) {
    ridge_array rows, columns;
    RL_TRY(rl_mirror(context, "a->rows", &a->rows, &rows));
    ridge_status status = rl_mirror(context, "a->columns", &a->columns, &columns);
    if (!status) {
        status = find_wrong_index(context, a,
                                  (rl_strided[]){rl_strided_of(&rows), rl_strided_of(&columns)});
        rl_release_mirror(context, &a->columns, &columns);
    }
    rl_release_mirror(context, &a->rows, &rows);
    return status;
}
