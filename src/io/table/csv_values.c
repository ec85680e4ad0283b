/* Converting the fields of a batch to dense columns. */
#include "io/table/csv.h"

#include "base/pool.h"

static size_t whole_lines(int64_t bytes) {
    return (size_t)(bytes + 63) / 64 * 64;
}

static bool lay_out_values(tab_csv *csv, int64_t rows) {
    size_t size = 0;
    for (int64_t i = 0; i < csv->column_count; i++)
        if (csv->columns[i].is_converted)
            size += whole_lines(rows * tab_element_size(&csv->views[i])) + whole_lines(rows);
    size = TAB_MAX(size, (size_t)rows + 1);
    RIO_TRY(tab_reserve(&csv->values, size));
    char *next = csv->values.data;
    csv->table->storage = ridge_dense(next, RIDGE_U8, 1, &(int64_t){(int64_t)size});
    for (int64_t i = 0; i < csv->column_count; i++) {
        tab_csv_column *column = &csv->columns[i];
        csv->views[i].data = column->is_converted ? next : csv->values.data;
        column->has_nulls = false;
        if (!column->is_converted)
            continue;
        next += whole_lines(rows * tab_element_size(&csv->views[i]));
        column->nulls = (uint8_t *)next;
        next += whole_lines(rows);
    }
    return true;
}

/* Returns false if the field would end a column's codes. */
static bool read_text(const tab_csv *csv, rio_span field, const tab_reading *reading, char **spare,
                      ridge_text *value, uint8_t *is_null) {
    rio_span text;
    tab_cell cell;
    const bool is_quoted = tab_read_text(field, csv->dialect.is_padded, spare, &text);
    *is_null = tab_is_null_text(text, is_quoted, reading);
    *value = (ridge_text){text.begin, *is_null ? 0 : text.end - text.begin};
    return !reading->accepted || !(tab_classify(field, reading->nulls, &cell) & ~reading->accepted);
}

/* As tab_read_values. Most fields are their text as they stand. */
static int64_t read_texts(const tab_csv *csv, const tab_piece *piece, int64_t column, char **spare,
                          ridge_text *texts, uint8_t *nulls, bool *has_nulls) {
    const tab_reading *reading = &csv->columns[column].reading;
    const bool has_codes = reading->has_codes;
    const bool is_plain =
        !reading->nulls && !reading->has_values && !has_codes && !csv->dialect.is_padded;
    const size_t longest_null = is_plain ? strlen("NA") : SIZE_MAX;
    tab_cursor at = tab_first_field(piece, csv->column_count, column);
    for (int64_t row = 0, rows = piece->rows; row < rows; row++, tab_advance(&at, 1)) {
        const rio_span field = tab_field_at(at);
        if (rio_length(field) > longest_null ? (unsigned char)*field.begin > '"'
                                             : has_codes && tab_is_code(field)) {
            texts[row] = (ridge_text){field.begin, field.end - field.begin};
            continue;
        }
        if (!read_text(csv, field, reading, spare, &texts[row], &nulls[row]))
            return row;
        *has_nulls |= nulls[row];
    }
    return -1;
}

static void convert_piece(void *argument, int64_t index, int thread) {
    (void)thread;
    tab_csv *csv = argument;
    tab_piece *piece = &csv->pieces[index];
    if (piece->has_quotes && !tab_reserve(&piece->unquoted, (size_t)piece->used)) {
        piece->flaw = TAB_FLAW_MEMORY;
        return;
    }
    char *spare = piece->unquoted.data;
    const int64_t first = piece->first_row - csv->pieces[0].first_row;
    piece->flaw = TAB_NO_FLAW;
    for (int64_t i = 0; i < csv->column_count && piece->rows; i++) {
        tab_csv_column *column = &csv->columns[i];
        if (!column->is_converted)
            continue;
        void *values = (char *)csv->views[i].data + first * tab_element_size(&csv->views[i]);
        uint8_t *nulls = memset(column->nulls + first, 0, (size_t)piece->rows);
        bool has_nulls = false;
        int64_t misfit = -1;
        if (column->reading.form == RIDGE_FORM_TEXT)
            misfit = read_texts(csv, piece, i, &spare, values, nulls, &has_nulls);
        else
            misfit = tab_read_values(piece, csv->column_count, i, &column->reading, values, nulls,
                                     &has_nulls);
        if (has_nulls)
            column->has_nulls = true;
        const char *at =
            misfit < 0 ? NULL : tab_fields(piece, csv->column_count, misfit, i, i).begin;
        if (at && (!piece->flaw || at < piece->flaw_at)) {
            piece->flaw = TAB_FLAW_VALUE;
            piece->flaw_at = at;
            piece->flaw_detail = misfit * csv->column_count + i;
        }
    }
}

bool tab_convert_batch(tab_csv *csv) {
    if (!lay_out_values(csv, csv->table->batch.rows))
        return TAB_NO_MEMORY(csv->source->place);
    rl_parallel(convert_piece, csv, TAB_PIECES, csv->source->threads);
    for (int64_t i = 0; i < csv->column_count; i++)
        csv->views[i].nulls = csv->columns[i].has_nulls ? csv->columns[i].nulls : NULL;
    return true;
}
