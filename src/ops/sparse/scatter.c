/* A single product on the CPU with a matrix that is not stored by rows. Each entry is added to its
 * row's sum, in the stored order. */
#include "cpu/detect.h"
#include "ops/sparse/in_place.h"
#include "ops/sparse/sparse.h"

typedef struct scattering {
    rl_strided rows, columns, values, x;
    const ridge_sparse *a;
    rl_sink sink;
    bool is_exact;
    void *sums;
} scattering;

/* It is empty if y itself can hold the sums. */
ridge_array rl_scatter_scratch(const ridge_array *y, double beta) {
    const bool fits_y = y->type == RIDGE_F64 && y->strides[0] == sizeof(double) && beta == 0 &&
                        (uintptr_t)y->data % sizeof(double) == 0;
    const int64_t words = rl_is_integer(y->type) ? sizeof(rl_wide) / sizeof(uint64_t) : !fits_y;
    return rl_vector_like(RIDGE_U64, words * y->shape[0]);
}

static void clear_sums(void *user, int64_t first_row, int64_t end_row) {
    const scattering *s = user;
    const size_t size = s->is_exact ? sizeof(rl_wide) : sizeof(double);
    memset((char *)s->sums + (size_t)first_row * size, 0, (size_t)(end_row - first_row) * size);
}

ALWAYS_INLINE void add_entry(const scattering *s, rl_sparse_types t, int64_t row, int64_t entry,
                             uint64_t factor) {
    const uint64_t value = rl_bits_at(&s->values, entry, t.value);
    if (t.is_exact) {
        rl_wide *sum = (rl_wide *)s->sums + row;
        *sum = rl_wide_add_product(*sum, value, t.value, factor, t.x);
    } else {
        ((double *)s->sums)[row] += rl_real_of(value, t.value) * rl_real_of(factor, t.x);
    }
}

/* These two take a copy, which no store can change. */
ALWAYS_INLINE void add_picked(scattering s, rl_sparse_types t, const rl_batch *batch) {
    for (int i = 0, count = batch->count; i < count; i++)
        add_entry(&s, t, batch->rows[i], batch->first + batch->places[i],
                  rl_bits_at(&s.x, batch->columns[i], t.x));
}

ALWAYS_INLINE bool add_run(scattering s, rl_sparse_types t, int64_t entry, int64_t end,
                           int64_t column) {
    const uint64_t rows = (uint64_t)s.a->shape[0], columns = (uint64_t)s.a->shape[1];
    if (s.a->format == RIDGE_SPARSE_COO) {
        for (; entry < end; entry++) {
            if (entry % 8 == 0)
                rl_prefetch_entries(&s.rows, &s.values, entry);
            const int64_t row = rl_index_at(&s.rows, entry);
            column = rl_index_at(&s.columns, entry);
            if ((uint64_t)row >= rows || (uint64_t)column >= columns)
                return false;
            add_entry(&s, t, row, entry, rl_bits_at(&s.x, column, t.x));
        }
    }
    for (; entry < end; column++) {
        const uint64_t factor = rl_bits_at(&s.x, column, t.x);
        rl_prefetch_entries(&s.rows, &s.values, entry);
        for (const int64_t stop = rl_min(rl_index_at(&s.columns, column + 1), end); entry < stop;
             entry++) {
            const int64_t row = rl_index_at(&s.rows, entry);
            if ((uint64_t)row >= rows)
                return false;
            add_entry(&s, t, row, entry, factor);
        }
    }
    return true;
}

ALWAYS_INLINE bool add_dense_run(scattering s, rl_sparse_types t, int64_t entry, int64_t end,
                                 int64_t column) {
    rl_assume_dense(t, &s.rows, &s.columns, &s.values, &s.x);
    return add_run(s, t, entry, end, column);
}

static rl_sparse_types types_of(const scattering *s) {
    return (rl_sparse_types){s->is_exact, s->rows.type, s->values.type, s->x.type};
}

static void take_batch(void *user, const rl_batch *batch) {
    const scattering *s = user;
#define ADD(types) add_picked(*s, types, batch)
    RL_WITH_SPARSE_TYPES(types_of(s), true, ADD, ADD);
#undef ADD
}

static bool take_run(void *user, int64_t first, int64_t end, int64_t column) {
    const scattering *s = user;
    const bool is_usual = rl_are_dense(&s->rows, &s->columns, &s->values, &s->x);
#define USUAL(types) add_dense_run(*s, types, first, end, column)
#define ANY(types) add_run(*s, types, first, end, column)
    return RL_WITH_SPARSE_TYPES(types_of(s), is_usual, USUAL, ANY);
#undef USUAL
#undef ANY
}

static void put_sums(void *user, int64_t first_row, int64_t end_row) {
    const scattering s = *(const scattering *)user;
    if (s.sums == s.sink.data && s.sink.alpha == 1)
        return;
    for (int64_t row = first_row; row < end_row; row++)
        if (s.is_exact)
            rl_put_exact(&s.sink, row, 0, ((const rl_wide *)s.sums)[row]);
        else
            rl_put_real(&s.sink, row, 0, ((const double *)s.sums)[row]);
}

ridge_status rl_multiply_scattering(ridge_context *context, const ridge_sparse *a,
                                    const ridge_array *x, rl_sink sink, const ridge_array *sums) {
    const double started = rl_phase_start(context);
    rl_entries entries;
    RL_TRY(rl_survey_entries(context, a, true, &entries));
    rl_fault fault = {RL_NO_FAULT};
    sink.fault = &fault;
    scattering s = {rl_strided_of(&entries.a.rows),
                    rl_strided_of(&entries.a.columns),
                    rl_strided_of(&entries.a.values),
                    rl_strided_of(x),
                    a,
                    sink,
                    rl_is_integer(sink.type),
                    sums->shape[0] ? sums->data : sink.data};
    RL_TRY(rl_sweep_entries(context, &entries,
                            &(rl_sweep){&s, clear_sums, take_batch, put_sums, take_run}));
    ridge_report *report = &context->report;
    rl_phase_end(context, started, &report->kernel_seconds);
    report->device = RIDGE_DEVICE_CPU;
    report->processor = rl_isa_name(context->isa);
    report->path = "scattered entries";
    report->chunks = entries.parts;
    report->threads = (int32_t)rl_min(entries.parts, rl_thread_limit(context));
    return rl_fault_status(context, fault.lowest);
}
