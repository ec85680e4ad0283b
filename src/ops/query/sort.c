/* ORDER BY, as a merge sort. */
#include "ops/query/query.h"

#include <math.h>
#include <string.h>

enum { LEAST_SURPLUS = 4096 };

typedef struct entry {
    uint64_t prefix; /* Where these differ, they decide. */
    int64_t row;
} entry;

typedef struct sorting {
    ridge_context *context;
    const ridge_column *keys;
    const rl_items *order;
    int64_t limit, moves;
} sorting;

static uint64_t prefix_of(const rl_cell *cell, bool descends) {
    const uint64_t top = 1ULL << 63;
    uint64_t prefix = 0;
    if (cell->is_null)
        return UINT64_MAX;
    if (cell->kind == RL_TEXT) {
        for (int i = 0; i < 8; i++)
            prefix = prefix << 8 | (i < cell->text.length ? (uint8_t)cell->text.bytes[i] : 0);
    } else if (rl_is_real(cell->kind)) {
        const double real = isnan(cell->real) ? NAN : cell->real + 0.0;
        memcpy(&prefix, &real, sizeof prefix);
        prefix = prefix & top ? ~prefix : prefix | top;
    } else {
        prefix = cell->integer > INT64_MAX   ? UINT64_MAX
                 : cell->integer < INT64_MIN ? 0
                                             : (uint64_t)cell->integer ^ top;
    }
    return descends ? ~prefix : prefix;
}

static bool row_precedes(const rl_items *order, const ridge_column *a, int64_t a_row,
                         const ridge_column *b, int64_t b_row) {
    for (int i = 0; i < order->count; i++) {
        const rl_cell x = rl_read_cell(&a[i], a_row), y = rl_read_cell(&b[i], b_row);
        if (x.is_null != y.is_null)
            return y.is_null;
        const int sign = x.is_null ? 0 : rl_order_cells(&x, &y);
        if (sign)
            return (sign < 0) != order->at[i].descends;
    }
    return false;
}

static bool precedes(const sorting *s, const entry *a, const entry *b) {
    return a->prefix != b->prefix ? a->prefix < b->prefix
                                  : row_precedes(s->order, s->keys, a->row, s->keys, b->row);
}

/* Both arrays hold the same entries. Only the first `limit` of `target` end up in order, which
 * makes a small limit cost little more than one look at each row. */
static ridge_status sort_into(sorting *s, entry *target, entry *spare, int64_t count) {
    if (count < 2)
        return RIDGE_OK;
    const int64_t half = count / 2;
    RL_TRY(sort_into(s, spare, target, half));
    RL_TRY(sort_into(s, spare + half, target + half, count - half));
    for (int64_t i = 0, left = 0, right = half; i < rl_min(count, s->limit); i++) {
        const bool takes_right =
            left == half || (right < count && precedes(s, &spare[right], &spare[left]));
        target[i] = spare[takes_right ? right++ : left++];
        RL_TRY(rl_poll_at(s->context, s->moves++, RL_ROWS_PER_POLL));
    }
    return RIDGE_OK;
}

/* `entries` has room for twice the table's rows. */
static ridge_status sort_and_gather(sorting *s, const ridge_table *table, entry *entries,
                                    rl_rows *sorted) {
    const rl_items *order = s->order;
    const int64_t rows = table->rows, count = rl_min(rows, s->limit);
    for (int64_t row = 0; row < rows; row++) {
        const rl_cell key = order->count ? rl_read_cell(s->keys, row) : (rl_cell){0};
        entries[row] = (entry){order->count ? prefix_of(&key, order->at->descends) : 0, row};
        entries[rows + row] = entries[row];
        RL_TRY(rl_poll_at(s->context, row, RL_ROWS_PER_POLL));
    }
    if (order->count)
        RL_TRY(sort_into(s, entries, entries + rows, rows));
    for (int64_t i = 0; i < table->column_count; i++) {
        const ridge_column *from = &table->columns[i], *to = &sorted->columns[i];
        const int64_t width = rl_element_bytes(from);
        for (int64_t row = 0; row < count; row++) {
            memcpy((char *)to->data + row * width, (char *)from->data + entries[row].row * width,
                   (size_t)width);
            to->nulls[row] = from->nulls && from->nulls[entries[row].row];
            RL_TRY(rl_poll_at(s->context, row, RL_ROWS_PER_POLL));
        }
    }
    sorted->count = count;
    return RIDGE_OK;
}

ridge_status rl_sort_rows(const ridge_table *table, int64_t first_key, const rl_items *order,
                          int64_t limit, rl_rows *sorted) {
    sorting s = {sorted->arena.context, table->columns + first_key, order, limit};
    RL_TRY(rl_start_rows(sorted, table->columns, table->column_count));
    RL_TRY(rl_reserve_rows(sorted, rl_min(table->rows, limit)));
    void *entries;
    RL_TRY(rl_host_alloc(s.context, 2 * table->rows * (int64_t)sizeof(entry), &entries));
    const ridge_status status = sort_and_gather(&s, table, entries, sorted);
    rl_host_free(s.context, entries);
    return status;
}

/* The survivors are copied afresh, which gives back the text of the others. */
static ridge_status cut_to_limit(rl_rows *kept, int64_t first_key, const rl_items *order,
                                 int64_t limit) {
    const ridge_table table = rl_table_of(kept->columns, kept->column_count, kept->count);
    rl_rows sorted = {.arena.context = kept->arena.context}, copy = sorted;
    ridge_status status = rl_sort_rows(&table, first_key, order, limit, &sorted);
    if (!status)
        status = rl_start_rows(&copy, table.columns, table.column_count);
    if (!status)
        status = rl_append_rows(&copy, sorted.columns, 0, sorted.count);
    rl_clear_rows(&sorted);
    rl_clear_rows(kept);
    *kept = copy;
    return status;
}

/* Once there are `limit` rows, those are in order, and a new one must beat the last of them. */
ridge_status rl_keep_first_rows(rl_rows *kept, const ridge_column *from, int64_t count,
                                int64_t first_key, const rl_items *order, int64_t limit) {
    for (int64_t first = 0; first < count && limit;) {
        const bool is_full = kept->count >= limit;
        const int64_t most = is_full ? limit + rl_max(limit, LEAST_SURPLUS) : limit;
        const int64_t stop = first + rl_min(count - first, most - kept->count);
        int64_t end = is_full ? first : stop;
        while (end < stop &&
               row_precedes(order, from + first_key, end, kept->columns + first_key, limit - 1))
            end++;
        if (end > first)
            RL_TRY(rl_append_rows(kept, from, first, end - first));
        if (kept->count == most)
            RL_TRY(cut_to_limit(kept, first_key, order, limit));
        first = end + (end < stop);
    }
    return RIDGE_OK;
}
