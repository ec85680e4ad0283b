/* Threads that scatter entries to their rows would race, so each owns a range of rows and picks its
 * own from the stored order. A survey notes which rows each batch reaches. That lets a thread skip
 * most of a matrix that is banded or already in order. */
#include "ops/sparse/resident.h"
#include "ops/sparse/sparse.h"
#include "tuning/sizes.h"

enum { TASK_BATCHES = 32, TASK_POINTERS = 1 << 16, MOST_PARTS_PER_THREAD = 16 };

typedef struct reach {
    int32_t lowest, highest;
} reach;

typedef struct survey {
    rl_entries *entries;
    rl_strided pointers;
    int64_t lines; /* That have pointers. */
    atomic_bool is_wrong;
    _Atomic int64_t reached; /* The rows that each batch spans, added up. */
} survey;

static int count_in(const rl_entries *entries, int64_t first) {
    return (int)rl_min(entries->count - first, RL_BATCH_ENTRIES);
}

/* One that is outside i32 becomes negative. */
static void read_indices(const ridge_array *vector, int64_t first, int count, int32_t *target) {
    const rl_strided indices = rl_strided_of(vector);
    if (indices.type == RIDGE_I32 && indices.stride == sizeof *target) {
        memcpy(target, indices.data + first * indices.stride, (size_t)count * sizeof *target);
        return;
    }
    for (int i = 0; i < count; i++) {
        const int64_t index = rl_index_at(&indices, first + i);
        target[i] = index == (int32_t)index ? (int32_t)index : -1;
    }
}

/* The row or column that an entry is in. */
static int32_t line_of(const ridge_array *vector, int64_t entry) {
    const rl_strided pointers = rl_strided_of(vector);
    int64_t low = 0, high = vector->shape[0] - 2;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (rl_index_at(&pointers, middle + 1) <= entry)
            low = middle + 1;
        else
            high = middle;
    }
    return (int32_t)low;
}

/* Marks where each line begins and sums the marks, so that no branch depends on a line's length. */
static void expand_pointers(const ridge_array *vector, int64_t first, int count, int32_t *target) {
    const rl_strided pointers = rl_strided_of(vector);
    int32_t line = line_of(vector, first);
    memset(target, 0, (size_t)count * sizeof *target);
    for (int64_t next = line + 1, at; (at = rl_index_at(&pointers, next) - first) < count; next++)
        target[at]++;
    for (int i = 0; i < count; i++)
        target[i] = line += target[i];
}

static reach reach_among(const int32_t *indices, int count) {
    reach found = {INT32_MAX, -1};
    for (int i = 0; i < count; i++) {
        found.lowest = indices[i] < found.lowest ? indices[i] : found.lowest;
        found.highest = indices[i] > found.highest ? indices[i] : found.highest;
    }
    return found;
}

static reach reach_of(const ridge_array *vector, bool has_pointers, int64_t first, int count) {
    if (has_pointers)
        return (reach){line_of(vector, first), line_of(vector, first + count - 1)};
    int32_t indices[RL_BATCH_ENTRIES];
    read_indices(vector, first, count, indices);
    return reach_among(indices, count);
}

static bool is_within(reach found, int64_t length) {
    return found.lowest >= 0 && found.highest < length;
}

static void check_pointers(void *argument, int64_t task, rl_worker *worker) {
    (void)worker;
    survey *s = argument;
    const rl_strided pointers = s->pointers;
    const int64_t end = rl_min((task + 1) * TASK_POINTERS, s->lines);
    const int64_t values = s->entries->a.values.shape[0];
    bool is_sound = true;
    int64_t pointer = rl_index_at(&pointers, task * TASK_POINTERS);
    for (int64_t line = task * TASK_POINTERS; line < end; line++) {
        const int64_t before = pointer;
        is_sound &= before <= (pointer = rl_index_at(&pointers, line + 1));
    }
    if (!is_sound || pointer > values)
        s->is_wrong = true;
}

static void survey_batches(void *argument, int64_t task, rl_worker *worker) {
    (void)worker;
    survey *s = argument;
    const rl_entries *entries = s->entries;
    const ridge_sparse *a = &entries->a;
    const int64_t end = rl_min((task + 1) * TASK_BATCHES, entries->reaches.shape[0]);
    int64_t reached = 0;
    for (int64_t batch = task * TASK_BATCHES; batch < end; batch++) {
        const int64_t first = batch * RL_BATCH_ENTRIES;
        const int count = count_in(entries, first);
        const reach rows = reach_of(&a->rows, a->format == RIDGE_SPARSE_CSR, first, count);
        if (!is_within(rows, a->shape[0]))
            s->is_wrong = true;
        ((reach *)entries->reaches.data)[batch] = rows;
        reached += (int64_t)rows.highest - rows.lowest + 1;
    }
    s->reached += reached;
}

static ridge_status bring_to_host(ridge_context *context, ridge_array *vector) {
    if (vector->memory != RIDGE_MEMORY_GPU || !vector->shape[0])
        return RIDGE_OK;
    const ridge_array source = *vector;
    vector->memory = RIDGE_MEMORY_HOST;
    RL_TRY(rl_alloc_for_call(context, vector));
    return rl_transfer(context, "a", &source, vector);
}

static double bytes_of(const rl_entries *entries) {
    return 16 * (double)(entries->count + entries->a.shape[0]);
}

ridge_status rl_survey_entries(ridge_context *context, const ridge_sparse *given, bool takes_runs,
                               rl_entries *entries) {
    *entries = (rl_entries){*given, given->values.shape[0]};
    ridge_sparse *a = &entries->a;
    RL_TRY(bring_to_host(context, &a->rows));
    RL_TRY(bring_to_host(context, &a->columns));
    RL_TRY(bring_to_host(context, &a->values));
    survey s = {entries};
    if (a->format != RIDGE_SPARSE_COO) {
        const int major = a->format == RIDGE_SPARSE_CSC;
        s.pointers = rl_strided_of(major ? &a->columns : &a->rows);
        s.lines = a->shape[major];
        RL_TRY(rl_share_out(context, check_pointers, &s, rl_ceil_div(s.lines, TASK_POINTERS),
                            8 * (double)s.lines));
        if (s.is_wrong || rl_index_at(&s.pointers, 0))
            return RIDGE_ERROR_DATA;
        entries->count = rl_index_at(&s.pointers, s.lines);
    }
    const int64_t batches = rl_ceil_div(entries->count, RL_BATCH_ENTRIES);
    entries->reaches = ridge_matrix(NULL, RIDGE_I32, batches, 2);
    entries->parts = 1;
    const int threads = rl_threads_worth(context, 0, bytes_of(entries));
    if (threads == 1 && takes_runs)
        return RIDGE_OK;
    RL_TRY(rl_alloc_for_call(context, &entries->reaches));
    RL_TRY(rl_share_out(context, survey_batches, &s, rl_ceil_div(batches, TASK_BATCHES),
                        4 * (double)entries->count));
    /* More parts than threads even out the work, as long as few batches reach into several. */
    const int64_t narrowness = a->shape[0] * batches / rl_max(s.reached, 1) / 8 / threads;
    if (threads > 1)
        entries->parts = threads * rl_clamp(narrowness, 1, MOST_PARTS_PER_THREAD);
    return s.is_wrong ? RIDGE_ERROR_DATA : RIDGE_OK;
}

static void read_batch(const rl_entries *entries, int64_t index, rl_batch *batch) {
    const ridge_sparse *a = &entries->a;
    batch->first = index * RL_BATCH_ENTRIES;
    batch->count = count_in(entries, batch->first);
    (a->format == RIDGE_SPARSE_CSR ? expand_pointers : read_indices)(&a->rows, batch->first,
                                                                     batch->count, batch->rows);
    (a->format == RIDGE_SPARSE_CSC ? expand_pointers : read_indices)(&a->columns, batch->first,
                                                                     batch->count, batch->columns);
    for (int i = 0; i < RL_BATCH_ENTRIES; i++)
        batch->places[i] = (uint16_t)i;
}

static void keep_rows(rl_batch *batch, int64_t first_row, int64_t end_row) {
    const int count = batch->count;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        batch->places[kept] = (uint16_t)i;
        kept += (uint64_t)(batch->rows[i] - first_row) < (uint64_t)(end_row - first_row);
    }
    for (int i = 0; i < kept; i++) {
        batch->rows[i] = batch->rows[batch->places[i]];
        batch->columns[i] = batch->columns[batch->places[i]];
    }
    batch->count = kept;
}

typedef struct sweeping {
    const rl_entries *entries;
    const rl_sweep *sweep;
    atomic_bool is_wrong;
} sweeping;

static bool take_run(const sweeping *s, int64_t index) {
    const ridge_sparse *a = &s->entries->a;
    const int64_t first = index * RL_BATCH_ENTRIES;
    const int64_t line =
        a->format == RIDGE_SPARSE_COO
            ? 0
            : line_of(a->format == RIDGE_SPARSE_CSR ? &a->rows : &a->columns, first);
    return s->sweep->take_run(s->sweep->user, first, first + count_in(s->entries, first), line);
}

static void sweep_part(void *argument, int64_t part, rl_worker *worker) {
    sweeping *s = argument;
    const rl_entries *entries = s->entries;
    const rl_sweep *sweep = s->sweep;
    const int64_t rows = entries->a.shape[0], first_row = rows * part / entries->parts;
    const int64_t end_row = rows * (part + 1) / entries->parts;
    const reach *reaches = entries->reaches.data;
    if (sweep->begin)
        sweep->begin(sweep->user, first_row, end_row);
    rl_batch batch;
    for (int64_t index = 0; index < entries->reaches.shape[0]; index++) {
        const reach own = reaches ? reaches[index] : (reach){0, (int32_t)rows - 1};
        const bool is_all_own = own.lowest >= first_row && own.highest < end_row;
        if (own.highest < first_row || own.lowest >= end_row)
            continue;
        if (index % TASK_BATCHES == 0 && rl_is_stopped(worker))
            return;
        if (is_all_own && sweep->take_run) {
            if (!take_run(s, index))
                s->is_wrong = true;
            continue;
        }
        read_batch(entries, index, &batch);
        if (!is_all_own)
            keep_rows(&batch, first_row, end_row);
        /* The columns are checked only now, while they are in the cache. */
        if (is_within(reach_among(batch.columns, batch.count), entries->a.shape[1]))
            sweep->take(sweep->user, &batch);
        else
            s->is_wrong = true;
    }
    if (sweep->end)
        sweep->end(sweep->user, first_row, end_row);
}

ridge_status rl_sweep_entries(ridge_context *context, const rl_entries *entries,
                              const rl_sweep *sweep) {
    sweeping s = {entries, sweep, false};
    RL_TRY(rl_share_out(context, sweep_part, &s, entries->parts, bytes_of(entries)));
    return s.is_wrong ? RIDGE_ERROR_DATA : RIDGE_OK;
}
