/* From any format to sorted CSR: a counting sort by row, and then a sort within each row. */
#include "ops/sparse/resident.h"
#include "ops/sparse/sparse.h"

enum { TASK_ROWS = 2048, FEW_ENTRIES = 48, RADIX = 256, MERGED = -1 };

typedef struct sorter {
    rl_strided source;
    ridge_type type;
    int64_t rows;
    /* Row i's count is first at [i + 2]. Summed, [i + 1] is where it begins, and placing its
     * entries moves that on to where it ends. */
    int64_t *pointers;
    int32_t *columns;
    uint64_t *values;
    atomic_bool has_merged;
} sorter;

static void clear_counts(void *user, int64_t first_row, int64_t end_row) {
    int64_t *counts = ((sorter *)user)->pointers + 2;
    memset(counts + first_row, 0, (size_t)(end_row - first_row) * sizeof *counts);
}

static void count_batch(void *user, const rl_batch *batch) {
    int64_t *counts = ((sorter *)user)->pointers + 2;
    for (int i = 0; i < batch->count; i++)
        counts[batch->rows[i]]++;
}

static inline uint64_t widened(uint64_t bits, ridge_type type) {
    if (type != RIDGE_F32)
        return (uint64_t)rl_extended(bits, type);
    const double value = rl_real_of(bits, type);
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void place_batch(void *user, const rl_batch *batch) {
    const sorter *s = user;
    const rl_strided source = s->source;
    int64_t *next = s->pointers + 1;
    for (int i = 0; i < batch->count; i++) {
        const int64_t at = next[batch->rows[i]]++;
        s->columns[at] = batch->columns[i];
        s->values[at] =
            widened(rl_bits_at(&source, batch->first + batch->places[i], source.type), source.type);
    }
}

static void sort_by_insertion(int32_t *columns, uint64_t *values, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        const int32_t column = columns[i];
        const uint64_t value = values[i];
        int64_t at = i;
        for (; at && columns[at - 1] > column; at--) {
            columns[at] = columns[at - 1];
            values[at] = values[at - 1];
        }
        columns[at] = column;
        values[at] = value;
    }
}

/* American flag sort: in place, and linear whatever the order. */
static void sort_row(int32_t *columns, uint64_t *values, int64_t count, rl_worker *worker) {
    if (count <= FEW_ENTRIES) {
        sort_by_insertion(columns, values, count);
        return;
    }
    uint32_t differing = 0;
    for (int64_t i = 0; i < count; i++)
        differing |= (uint32_t)(columns[i] ^ columns[0]);
    if (!differing || (count > RADIX * RADIX && rl_is_stopped(worker)))
        return;
    const int shift = (int)rl_max(24 - __builtin_clz(differing), 0);
    int64_t next[RADIX], ends[RADIX] = {0};
    for (int64_t i = 0; i < count; i++)
        ends[(columns[i] >> shift) % RADIX]++;
    for (int digit = 0; digit < RADIX; digit++)
        ends[digit] += next[digit] = digit ? ends[digit - 1] : 0;
    for (int digit = 0; digit < RADIX; digit++)
        while (next[digit] < ends[digit]) {
            const int64_t from = next[digit], to = next[(columns[from] >> shift) % RADIX]++;
            const int32_t column = columns[from];
            const uint64_t value = values[from];
            columns[from] = columns[to];
            values[from] = values[to];
            columns[to] = column;
            values[to] = value;
        }
    for (int64_t digit = 0, first = 0; digit < RADIX && shift; first = ends[digit++])
        sort_row(columns + first, values + first, ends[digit] - first, worker);
}

static bool add_value(uint64_t *sum, uint64_t term, ridge_type type) {
    uint64_t total;
    if (type == RIDGE_F64) {
        const double real = rl_real_of(*sum, type) + rl_real_of(term, type);
        memcpy(&total, &real, sizeof total);
    } else if (type == RIDGE_U64
                   ? __builtin_add_overflow(*sum, term, &total)
                   : __builtin_add_overflow((int64_t)*sum, (int64_t)term, (int64_t *)&total)) {
        return false;
    }
    *sum = total;
    return true;
}

static void order_rows(void *argument, int64_t task, rl_worker *worker) {
    sorter *s = argument;
    const int64_t end_row = rl_min((task + 1) * TASK_ROWS, s->rows);
    bool has_merged = false;
    for (int64_t row = task * TASK_ROWS; row < end_row; row++) {
        int32_t *columns = s->columns + s->pointers[row];
        uint64_t *values = s->values + s->pointers[row];
        const int64_t count = s->pointers[row + 1] - s->pointers[row];
        int64_t ordered = 1;
        while (ordered < count && columns[ordered - 1] < columns[ordered])
            ordered++;
        if (ordered >= count)
            continue;
        sort_row(columns, values, count, worker);
        for (int64_t i = 1, kept = 0; i < count; i++)
            if (columns[i] == columns[kept] && add_value(&values[kept], values[i], s->type)) {
                columns[i] = MERGED;
                has_merged = true;
            } else {
                kept = i;
            }
    }
    if (has_merged)
        s->has_merged = true;
}

static ridge_status shrink(ridge_context *context, ridge_array *vector, int64_t length) {
    ridge_array old = *vector, fitted = rl_vector_like(vector->type, length);
    vector->shape[0] = length;
    if (length > old.shape[0] - old.shape[0] / 8)
        return RIDGE_OK;
    RL_TRY(ridge_alloc(context, &fitted));
    rl_copy_host(context, vector, &fitted);
    *vector = fitted;
    return ridge_free(context, &old);
}

static ridge_status drop_merged(ridge_context *context, const sorter *s, ridge_sparse *sorted) {
    int64_t kept = 0;
    for (int64_t row = 0, entry = 0; row < s->rows; row++) {
        if (row % TASK_ROWS == 0)
            RL_TRY(rl_poll(context, 0));
        for (; entry < s->pointers[row + 1]; entry++) {
            s->values[kept] = s->values[entry];
            s->columns[kept] = s->columns[entry];
            kept += s->columns[kept] != MERGED;
        }
        s->pointers[row + 1] = kept;
    }
    RL_TRY(shrink(context, &sorted->columns, kept));
    return shrink(context, &sorted->values, kept);
}

static ridge_status find_row_starts(ridge_context *context, const rl_entries *entries, sorter *s) {
    s->pointers[0] = s->pointers[1] = 0;
    if (entries->a.format == RIDGE_SPARSE_CSR) {
        const rl_strided given = rl_strided_of(&entries->a.rows);
        for (int64_t row = 0; row < s->rows; row++)
            s->pointers[row + 1] = rl_index_at(&given, row);
        return RIDGE_OK;
    }
    RL_TRY(rl_sweep_entries(context, entries, &(rl_sweep){s, clear_counts, count_batch}));
    for (int64_t row = 1; row < s->rows; row++)
        s->pointers[row + 1] += s->pointers[row];
    return RIDGE_OK;
}

ridge_status rl_sort_entries(ridge_context *context, const ridge_sparse *a, ridge_sparse *sorted) {
    rl_entries entries;
    RL_TRY(rl_survey_entries(context, a, false, &entries));
    const ridge_type given = a->values.type;
    const ridge_type type = !rl_is_integer(given) ? RIDGE_F64
                            : given == RIDGE_U64  ? RIDGE_U64
                                                  : RIDGE_I64;
    *sorted = (ridge_sparse){sizeof *sorted,
                             RIDGE_SPARSE_CSR,
                             {a->shape[0], a->shape[1]},
                             rl_vector_like(RIDGE_I64, a->shape[0] + 2),
                             rl_vector_like(RIDGE_I32, entries.count),
                             rl_vector_like(type, entries.count)};
    RL_TRY(ridge_alloc(context, &sorted->rows));
    RL_TRY(ridge_alloc(context, &sorted->columns));
    RL_TRY(ridge_alloc(context, &sorted->values));
    sorted->rows.shape[0]--;
    sorter s = {rl_strided_of(&entries.a.values),
                type,
                a->shape[0],
                sorted->rows.data,
                sorted->columns.data,
                sorted->values.data};
    RL_TRY(find_row_starts(context, &entries, &s));
    RL_TRY(rl_sweep_entries(context, &entries, &(rl_sweep){&s, .take = place_batch}));
    RL_TRY(rl_share_out(context, order_rows, &s, rl_ceil_div(s.rows, TASK_ROWS),
                        12 * (double)(entries.count + s.rows)));
    return s.has_merged ? drop_merged(context, &s, sorted) : RIDGE_OK;
}

void rl_free_arrays(ridge_context *context, ridge_sparse *a) {
    ridge_free(context, &a->rows);
    ridge_free(context, &a->columns);
    ridge_free(context, &a->values);
}

double rl_sorted_element(const ridge_sparse *sorted, int64_t row, int64_t column) {
    const int64_t *pointers = sorted->rows.data;
    const int32_t *columns = sorted->columns.data;
    double sum = 0;
    for (int64_t at = rl_find_column(sorted, pointers[row], pointers[row + 1], column);
         at < pointers[row + 1] && columns[at] == column; at++)
        sum += rl_sorted_value(sorted, at);
    return sum;
}
