/* Sparse matrices. A single product reads the caller's arrays in place (csr.h, scatter.c). An
 * analysis copies them to sorted CSR on the host, and lays that out for speed (slices.h). */
#ifndef RL_OPS_SPARSE_SPARSE_H
#define RL_OPS_SPARSE_SPARSE_H

#include "ops/matvec/product.h"
#include "ops/sparse/csr.h"

#include <stdatomic.h>

static inline rl_strided rl_strided_of(const ridge_array *vector) {
    return (rl_strided){vector->data, vector->strides[0], vector->type};
}

static inline ridge_array rl_vector_like(ridge_type type, int64_t length) {
    return ridge_dense(NULL, type, 1, &length);
}

/* ---- arguments.c ---- */

/* Checks all but what the arrays hold. An analysed matrix is given its sorted copy's arrays. */
ridge_status rl_read_sparse(ridge_context *context, const ridge_sparse *given, ridge_sparse *a);

/* The type and the shape as the caller gave them, with no data. */
ridge_array rl_dense_outline(const ridge_sparse *a);

ridge_status rl_check_apart_from_sparse(ridge_context *context, const char *name,
                                        const ridge_array *output, const ridge_sparse *a);

/* The same arrays, seen as the transpose. It is not analysed. */
ridge_sparse rl_transposed(const ridge_sparse *a);

/* Fails with the first wrong pointer or index, if there is one. It is slow, and is for the message
 * once a quicker pass has found that something is wrong. */
ridge_status rl_find_wrong_entry(ridge_context *context, const ridge_sparse *a);

/* ---- entries.c: the entries of a host matrix in any format, by the rows that they are in ---- */

enum { RL_BATCH_ENTRIES = 2048 };

typedef struct rl_entries {
    ridge_sparse a;
    int64_t count;
    ridge_array reaches; /* Each batch's lowest and highest row. One part needs none. */
    int64_t parts;       /* How many ranges of rows a sweep has. */
} rl_entries;

/* Entry i of these is the matrix's entry first + places[i]. */
typedef struct rl_batch {
    int64_t first;
    int count;
    int32_t rows[RL_BATCH_ENTRIES], columns[RL_BATCH_ENTRIES];
    uint16_t places[RL_BATCH_ENTRIES];
} rl_batch;

/* For each range of rows, one thread calls `begin`, then `take` with all the range's entries in
 * their stored order, and then `end`. So no result depends on the ranges. `take` is required. */
typedef struct rl_sweep {
    void *user;
    void (*begin)(void *user, int64_t first_row, int64_t end_row);
    void (*take)(void *user, const rl_batch *batch);
    void (*end)(void *user, int64_t first_row, int64_t end_row);
    /* NULL, or what is called instead of `take` for stored entries that are all the range's. With
     * pointers, the first is in `line`. It checks their indices, and fails if one is wrong. */
    bool (*take_run)(void *user, int64_t first, int64_t end, int64_t line);
} rl_sweep;

/* Brings the arrays to the host until rl_finish, for sweeps that have a `take_run` or not. Between
 * them the two check every index. RIDGE_ERROR_DATA has no message yet: see rl_find_wrong_entry. */
ridge_status rl_survey_entries(ridge_context *context, const ridge_sparse *a, bool takes_runs,
                               rl_entries *entries);

ridge_status rl_sweep_entries(ridge_context *context, const rl_entries *entries,
                              const rl_sweep *sweep);

/* ---- sort.c ---- */

/* Makes dense CSR on the host, with i64 pointers, i32 columns in order, and values of f64, i64 or
 * u64. Entries in one place are merged, unless their sum would overflow. Fails as
 * rl_survey_entries does. Free the zeroed `sorted` with rl_free_arrays, after a failure too. */
ridge_status rl_sort_entries(ridge_context *context, const ridge_sparse *a, ridge_sparse *sorted);

void rl_free_arrays(ridge_context *context, ridge_sparse *a);

/* The first entry from `low` up to `high` whose column is at least `column`, or `high`. */
static inline int64_t rl_find_column(const ridge_sparse *sorted, int64_t low, int64_t high,
                                     int64_t column) {
    const int32_t *columns = sorted->columns.data;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (columns[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline double rl_sorted_value(const ridge_sparse *sorted, int64_t entry) {
    return rl_real_of(((const uint64_t *)sorted->values.data)[entry], sorted->values.type);
}

/* What the entries in that place add up to. */
double rl_sorted_element(const ridge_sparse *sorted, int64_t row, int64_t column);

/* ---- lay_out.c ---- */

typedef struct rl_slices {
    ridge_array words; /* The records, then the heads, and then the split rows. */
    int64_t rows, lines, slice_count, split_count, slot_count;
    ridge_type value_type;
    bool is_banded;   /* For the most part. */
    const char *path; /* For the report. */
} rl_slices;

/* On the host. The caller frees slices->words, after a failure too. */
ridge_status rl_lay_out(ridge_context *context, const ridge_sparse *sorted, rl_slices *slices);

/* ---- analysis.c ---- */

/* What a solver scales a row by. One whose diagonal element has no inverse is left alone. */
static inline double rl_jacobi_weight(double diagonal) {
    return diagonal == 0 ? 1 : 1 / diagonal;
}

/* What multiplies by the matrix, or by its transpose. */
typedef struct rl_side {
    ridge_sparse sorted;
    ridge_sparse integers; /* For exact products: `sorted`, or its copy on the GPU. */
    rl_slices slices;
    atomic_bool is_ready;
} rl_side;

struct ridge_analysis {
    ridge_context *owner;
    ridge_type type; /* Of the caller's values. */
    ridge_device device;
    rl_side sides[2];
    ridge_array inverse_diagonal; /* Of a square matrix, by rl_jacobi_weight. */
    atomic_bool is_sound[2];      /* The solver has validated it, for each ridge_solve_method. */
};

/* Within a started call. Free a->analysis with ridge_sparse_free, after a failure too. */
ridge_status rl_analyse(ridge_context *context, ridge_sparse *a, ridge_device device);

/* Within a started call on the analysis's own context. */
ridge_status rl_analyse_transpose(ridge_context *context, ridge_analysis *analysis);

/* ---- Products, whose arrays are all within reach of the call's device ---- */

/* csr.c. `blocks` is as rl_csr_scratch describes it. */
ridge_array rl_csr_scratch(const ridge_context *context, const ridge_sparse *a);
ridge_status rl_multiply_csr(ridge_context *context, const ridge_sparse *a, const ridge_array *x,
                             const ridge_array *y, rl_sink sink, const ridge_array *blocks);

/* scatter.c, for the CPU and any format. `sums` is as rl_scatter_scratch describes it. */
ridge_array rl_scatter_scratch(const ridge_array *y, double beta);
ridge_status rl_multiply_scattering(ridge_context *context, const ridge_sparse *a,
                                    const ridge_array *x, rl_sink sink, const ridge_array *sums);

/* slices.c. x is dense f64, or f32 if the values are. `slots` has slot_count f64. */
ridge_status rl_multiply_slices(ridge_context *context, const rl_slices *slices,
                                const ridge_array *x, const ridge_array *y, rl_sink sink,
                                const ridge_array *slots, const int64_t *halt);

/* ---- reference.c ---- */

/* y = alpha a x + beta y as one job that never runs, for rl_start and for rl_finish to verify. */
typedef struct rl_sparse_outline {
    rl_job job;
    rl_operand operands[6];
    ridge_sparse a;
    double alpha, beta;
    struct rl_reference_sum *sums;
} rl_sparse_outline;

/* With `slices`, it has their traffic, and is only for rl_start. */
void rl_outline_sparse(const ridge_sparse *a, const rl_slices *slices, const ridge_array *x,
                       const ridge_array *y, rl_sparse_outline *outline);

/* Readies it for `verify`, if that is on. With a beta, it must precede the product. */
ridge_status rl_prepare_reference(ridge_context *context, double alpha, double beta,
                                  rl_sparse_outline *outline);

#endif
