/* Rows that outlast their batch, so that a sorted result can be copied as it is written. */
#include "io/table/csv.h"
#include "os/compat.h"

static tab_piece *add_piece(tab_csv *csv) {
    if (csv->kept_count == csv->kept_capacity) {
        const int64_t capacity = 2 * csv->kept_capacity + TAB_PIECES;
        tab_piece **grown = reallocarray(csv->kept, (size_t)capacity, sizeof(tab_piece *));
        if (!grown)
            return NULL;
        csv->kept = grown;
        csv->kept_capacity = capacity;
    }
    tab_piece *piece = rl_alloc_aligned(_Alignof(tab_piece), sizeof *piece);
    if (piece)
        csv->kept[csv->kept_count++] = piece;
    return piece;
}

bool tab_keep_rows(tab_csv *csv, const tab_piece *piece, const int64_t *rows, int64_t count) {
    if (!count)
        return true;
    const int64_t columns = csv->column_count;
    size_t size = rows ? 0 : (size_t)piece->used;
    for (int64_t i = 0; rows && i < count; i++)
        size += rio_length(tab_fields(piece, columns, rows[i] - piece->first_row, 0, columns - 1));
    const size_t offsets = (size_t)(count * (columns + 1));
    int32_t *ends = malloc(offsets * sizeof *ends + size + TAB_PADDING);
    tab_piece *copy = ends ? add_piece(csv) : NULL;
    if (!copy) {
        free(ends);
        return TAB_NO_MEMORY(csv->source->place);
    }
    char *text = (char *)(ends + offsets), *next = text;
    *copy = (tab_piece){text,
                        .ends = ends,
                        .befores = ends + count * columns,
                        .rows = (int32_t)count,
                        .has_text_quotes = piece->has_text_quotes,
                        .first_row = csv->kept_rows,
                        .index.data = (char *)ends};
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = rows ? rows[i] - piece->first_row : i;
        const rio_span fields = tab_fields(piece, columns, row, 0, columns - 1);
        copy->befores[i] = (int32_t)(next - text) - 1;
        for (int64_t column = 0; column < columns; column++)
            *ends++ = piece->ends[row * columns + column] - piece->befores[row] + copy->befores[i];
        next = mempcpy(next, fields.begin, rio_length(fields));
    }
    csv->kept_rows += count;
    return true;
}

const tab_piece *tab_kept_piece(const tab_csv *csv, int64_t row) {
    int64_t low = 0;
    for (int64_t count = csv->kept_count; count > 1; count -= count / 2)
        low += csv->kept[low + count / 2]->first_row <= row ? count / 2 : 0;
    return csv->kept[low];
}

void tab_forget_rows(tab_csv *csv) {
    csv->kept_rows = 0;
    while (csv->kept_count) {
        tab_piece *piece = csv->kept[--csv->kept_count];
        free(piece->index.data);
        rl_free_aligned(piece);
    }
}

void rio_keep_rows(rio_table *table) {
    table->csv->keeps_rows = true;
}

void rio_expect_fetching(rio_table *table) {
    table->source->may_rewind = true;
}

static int compare_rows(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static bool keep_listed(tab_csv *csv, const int64_t *rows, int64_t count) {
    RIO_TRY(tab_scan_first_batch(csv));
    for (int64_t first = 0, end = 0;;) {
        for (const tab_piece *piece = csv->pieces; piece < csv->pieces + TAB_PIECES; piece++) {
            for (first = end; end < count && rows[end] < piece->first_row + piece->rows;)
                end++;
            RIO_TRY(tab_keep_rows(csv, piece, rows + first, end - first));
        }
        if (end == count)
            return true;
        if (tab_is_last_batch(csv))
            return RIO_FAIL(csv->source->place, "it changed while it was being read");
        RIO_TRY(tab_scan_next_batch(csv));
    }
}

bool rio_fetch_rows(rio_table *table, const int64_t *rows, int64_t count, const int64_t **places) {
    tab_csv *csv = table->csv;
    if (!tab_reserve(&csv->values, 2 * (size_t)count * sizeof *rows))
        return TAB_NO_MEMORY(table->source->place);
    int64_t *found = (int64_t *)csv->values.data;
    int64_t *sorted = memcpy(found + count, rows, (size_t)count * sizeof *rows);
    qsort(sorted, (size_t)count, sizeof *sorted, compare_rows);
    for (int64_t i = 0; i < count; i++)
        found[i] =
            (int64_t *)bsearch(&rows[i], sorted, (size_t)count, sizeof *sorted, compare_rows) -
            sorted;
    *places = found;
    return keep_listed(csv, sorted, count);
}
