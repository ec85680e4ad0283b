#include "support/sparse.h"

void add_entry(test_sparse *m, int64_t row, int64_t column, double value) {
    if (m->count == m->capacity) {
        m->capacity = 2 * m->capacity + 64;
        entry *grown = realloc(m->entries, (size_t)m->capacity * sizeof *grown);
        if (!grown)
            abort();
        m->entries = grown;
    }
    m->entries[m->count++] = (entry){{row, column}, value};
}

void shuffle_entries(test_sparse *m) {
    for (int64_t i = 1; i < m->count; i++) {
        entry *other = &m->entries[random_between(0, i)];
        const entry moved = *other;
        *other = m->entries[i];
        m->entries[i] = moved;
    }
}

/* Keeps the order within each line. */
static void group_by(test_sparse *m, int axis, const ridge_array *pointers) {
    int64_t *next = calloc((size_t)m->shape[axis] + 2, sizeof *next);
    entry *grouped = calloc((size_t)m->count + 1, sizeof *grouped);
    if (!next || !grouped)
        abort();
    for (int64_t i = 0; i < m->count; i++)
        next[m->entries[i].place[axis] + 1]++;
    for (int64_t line = 0; line <= m->shape[axis]; line++) {
        set_element(pointers, &line, (double)next[line]);
        next[line + 1] += next[line];
    }
    for (int64_t i = 0; i < m->count; i++)
        grouped[next[m->entries[i].place[axis]]++] = m->entries[i];
    free(m->entries);
    free(next);
    m->entries = grouped;
    m->capacity = m->count;
}

void store_sparse(test_sparse *m, ridge_sparse_format format, ridge_type type, layout how) {
    const int major = format == RIDGE_SPARSE_COO ? -1 : format == RIDGE_SPARSE_CSC;
    const ridge_type usual = one_in(2) ? RIDGE_I32 : RIDGE_I64;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t length = axis == major ? m->shape[axis] + 1 : m->count;
        m->arrays[axis] = make_array(one_in(8) ? RIDGE_I64 : usual, 1, &length, how);
    }
    m->arrays[2] = make_array(type, 1, &m->count, how);
    if (major >= 0)
        group_by(m, major, &m->arrays[major].host);
    for (int64_t i = 0; i < m->count; i++) {
        for (int axis = 0; axis < 2; axis++)
            if (axis != major)
                set_element(&m->arrays[axis].host, &i, (double)m->entries[i].place[axis]);
        set_element(&m->arrays[2].host, &i, saturate(type, m->entries[i].value));
        m->entries[i].value = element(&m->arrays[2].host, &i);
    }
    m->given = (ridge_sparse){
        sizeof m->given,   format,           {m->shape[0], m->shape[1]}, m->arrays[0].host,
        m->arrays[1].host, m->arrays[2].host};
}

void place_sparse(ridge_context *context, test_sparse *m) {
    ridge_array *given[] = {&m->given.rows, &m->given.columns, &m->given.values};
    for (int i = 0; i < 3; i++) {
        place_array(context, &m->arrays[i], random_memory());
        *given[i] = m->arrays[i].given;
    }
}

void free_sparse(ridge_context *context, test_sparse *m) {
    assert_ok(context, ridge_sparse_free(context, &m->given));
    for (int i = 0; i < 3; i++)
        free_array(context, &m->arrays[i]);
    free(m->entries);
}
