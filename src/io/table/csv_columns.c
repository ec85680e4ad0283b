/* A column's type is guessed from the first rows. Conversion checks every field against it, and
 * one that does not fit leads to a survey of the file and a new start. */
#include "io/table/csv.h"

#include "base/pool.h"

enum {
    /* Columns that vary independently; any more follow them. Each try types the whole table. */
    MAX_SUPPOSED = 7,
    MAX_SUPPOSED_IF_WIDE = 3,
    WIDE_COLUMNS = 256,
    SAMPLE_BYTES = 32 << 10,
};

/* ---- Types ---------------------------------------------------------------------------------- */

/* A column that is not converted is shown as bytes, of which the storage has enough. */
static void show_reading(tab_csv *csv, int64_t index, tab_reading reading) {
    static uint8_t may_be_null;
    tab_csv_column *column = &csv->columns[index];
    column->reading = reading;
    /* An amount keeps its comma, which its currency shows to be decimal. */
    column->has_decimal_comma =
        reading.decimal == ',' && !reading.currency && csv->dialect.decimal != '.';
    const bool is_checked = column->need == RIO_NEED_KIND ? column->declared || !reading.time.kind
                                                          : column->need && column->declared;
    column->is_converted =
        column->need >= RIO_NEED_VALUES || (reading.form != RIDGE_FORM_TEXT && is_checked);
    ridge_column *view = &csv->views[index];
    *view = column->is_converted
                ? (ridge_column){view->name, reading.form, reading.type, .nulls = &may_be_null,
                                 .logical = tab_describe_time(&reading.time, &column->logical)}
                : (ridge_column){view->name, RIDGE_FORM_NUMBER, RIDGE_U8};
}

static bool give_same_values(const tab_reading *a, const tab_reading *b) {
    return a->form == b->form && a->type == b->type && a->decimal == b->decimal &&
           !a->currency == !b->currency && a->time.kind == b->time.kind &&
           a->time.unit == b->time.unit && a->time.has_zone == b->time.has_zone &&
           a->time.offset == b->time.offset &&
           a->time.has_mixed_offsets == b->time.has_mixed_offsets &&
           a->date_order == b->date_order && a->has_codes == b->has_codes &&
           a->has_values == b->has_values;
}

/* Returns whether a needed column's type has changed. */
static bool choose_types(tab_csv *csv) {
    unsigned marks = 0;
    for (int64_t i = 0; i < csv->column_count; i++) {
        const unsigned seen = csv->columns[i].tally.seen, sure = seen & TAB_SAW_SURE_MARK;
        if (!(seen & (TAB_SAW_TEXT | TAB_SAW_DIGITS | TAB_SAW_WEAK)) && sure != TAB_SAW_SURE_MARK)
            marks |= sure;
    }
    bool has_changed = false;
    for (int64_t i = 0; i < csv->column_count; i++) {
        tab_csv_column *column = &csv->columns[i];
        const tab_reading reading = tab_choose_reading(csv, column, marks);
        has_changed |= column->need && !give_same_values(&column->reading, &reading);
        show_reading(csv, i, reading);
    }
    return has_changed;
}

static void survey_piece(void *argument, int64_t index, int thread) {
    (void)thread;
    tab_csv *csv = argument;
    for (int64_t column = 0; column < csv->column_count && csv->pieces[index].rows; column++)
        if (csv->columns[column].is_surveyed)
            tab_survey_column(csv, &csv->pieces[index], column);
}

/* Returns whether a needed column's type has changed. */
static bool survey_batch(tab_csv *csv) {
    for (int64_t i = 0; i < csv->column_count; i++) {
        tab_csv_column *column = &csv->columns[i];
        column->is_surveyed = tab_is_open(csv, column);
        if (column->is_surveyed && !csv->batch_number) {
            memset(column->tally.counts, 0, sizeof column->tally.counts);
            column->tally.codes = 0;
        }
    }
    rl_parallel(survey_piece, csv, TAB_PIECES, csv->source->threads);
    csv->is_settled = tab_is_last_batch(csv);
    return choose_types(csv);
}

bool rio_types_may_change(const rio_table *table) {
    const tab_csv *csv = table->csv;
    for (int64_t i = 0; csv && !csv->is_settled && i < csv->column_count; i++)
        if (tab_is_open(csv, &csv->columns[i]))
            return true;
    return false;
}

bool rio_settle_types(rio_table *table) {
    tab_csv *csv = table->csv;
    table->was_retyped = false;
    if (!rio_types_may_change(table))
        return true;
    csv->keeps_rows = false;
    RIO_TRY(tab_scan_first_batch(csv));
    table->was_retyped = survey_batch(csv);
    while (rio_types_may_change(table)) {
        RIO_TRY(tab_scan_next_batch(csv));
        table->was_retyped |= survey_batch(csv);
    }
    return true;
}

/* Gives the `attempt`th combination of the first `choices` types, and returns how many there are.
 */
static int64_t suppose_types(tab_csv *csv, int64_t attempt, int choices, int independent) {
    static const tab_reading readings[] = {
        {RIDGE_FORM_NUMBER, RIDGE_I64},
        {RIDGE_FORM_TEXT},
        {RIDGE_FORM_BOOL},
        {RIDGE_FORM_NUMBER, RIDGE_I64, .time = {RIDGE_LOGICAL_TIMESTAMP, RIDGE_UNIT_MICROSECOND}},
        {RIDGE_FORM_NUMBER, RIDGE_I64,
         .time = {RIDGE_LOGICAL_TIMESTAMP, RIDGE_UNIT_MICROSECOND, .has_zone = true}},
        {RIDGE_FORM_NUMBER, RIDGE_I64, .time = {RIDGE_LOGICAL_DURATION, RIDGE_UNIT_MICROSECOND}},
    };
    int64_t place = 1, combinations = 0, count = 0;
    for (int64_t i = 0; i < csv->column_count; i++) {
        const tab_csv_column *column = &csv->columns[i];
        if (column->need != RIO_NEED_OPERANDS || column->declared ||
            column->obstacle >= TAB_STRAYS ||
            (csv->is_settled && column->tally.seen & ~TAB_SAW_BLANK))
            continue;
        place = count++ % independent ? choices * place : 1;
        combinations = TAB_MAX(combinations, choices * place);
        tab_reading reading = readings[attempt / place % choices];
        reading.nulls = csv->options.nulls;
        reading.accepted = TAB_SAW_BLANK;
        show_reading(csv, i, reading);
    }
    return combinations;
}

bool rio_suppose_types(rio_table *table, int64_t attempt) {
    tab_csv *csv = table->csv;
    RIO_TRY(csv);
    const int most = csv->column_count > WIDE_COLUMNS ? MAX_SUPPOSED_IF_WIDE : MAX_SUPPOSED;
    const int64_t without_times = suppose_types(csv, attempt, 3, most);
    attempt -= without_times;
    return attempt < 0 || attempt < suppose_types(csv, attempt, 6, (most + 1) / 2);
}

/* ---- Batches -------------------------------------------------------------------------------- */

static bool refuse_field(const tab_csv *csv, const tab_piece *piece, int64_t index, rio_span field,
                         const tab_cell *cell) {
    static const char *const times[] = {"date", "timestamp", "time", "duration"};
    const tab_reading *reading = &csv->columns[index].reading;
    const ridge_logical_kind kind = reading->time.kind;
    const unsigned whole = TAB_SAW_NUMBER | TAB_SAW_NEGATIVE | TAB_SAW_LONG;
    const bool overflows = !(cell->seen & ~whole) && reading->type && !kind;
    return RIO_FAIL(csv->source->place,
                    "line %" PRId64 ": '%.*s' in column '%s' %s %s%s; correct it, or --schema",
                    tab_line_at(csv, piece, field.begin), RIO_QUOTE(field), csv->views[index].name,
                    overflows ? "overflows" : "is not of type",
                    kind            ? times[kind - RIDGE_LOGICAL_DATE]
                    : reading->type ? ridge_type_name(reading->type)
                                    : "bool",
                    cell->seen & TAB_SAW_CURRENCY            ? " in the column's currency"
                    : cell->time.traits & TAB_TIME_UNORDERED ? " in the column's --date-order"
                    : kind && cell->time.traits              ? " in the column's unit and zone"
                                                             : "");
}

static bool handle_misfit(tab_csv *csv, const tab_piece *piece) {
    const int64_t row = piece->flaw_detail / csv->column_count;
    const int64_t index = piece->flaw_detail % csv->column_count;
    const tab_csv_column *column = &csv->columns[index];
    const rio_span field = tab_fields(piece, csv->column_count, row, index, index);
    tab_cell cell;
    const unsigned telling =
        TAB_SAW_SURE_MARK | TAB_SAW_LONE_MARK | TAB_SAW_CURRENCY | TAB_SAW_TIME;
    const bool tells_more = tab_classify(field, csv->options.nulls, &cell) & telling;
    if (column->declared && (!tells_more || csv->is_settled || !tab_is_open(csv, column)))
        return refuse_field(csv, piece, index, field, &cell);
    if (csv->is_settled)
        return RIO_FAIL(csv->source->place, "it changed while it was being read");
    /* So early, a new start costs less than a survey of the whole file. */
    RIO_TRY((!csv->batch_number && survey_batch(csv)) || rio_settle_types(csv->table));
    csv->table->was_retyped = true;
    return true;
}

bool tab_next_csv_batch(tab_csv *csv) {
    rio_table *table = csv->table;
    RIO_TRY(csv->is_batch_unseen || tab_scan_next_batch(csv));
    csv->is_batch_unseen = false;
    table->first_row = csv->pieces[0].first_row;
    table->batch.rows = csv->next_row - table->first_row;
    table->is_last_batch = tab_is_last_batch(csv);
    RIO_TRY(tab_convert_batch(csv));
    for (int i = 0; i < TAB_PIECES; i++)
        if (csv->pieces[i].flaw)
            return csv->pieces[i].flaw == TAB_FLAW_VALUE ? handle_misfit(csv, &csv->pieces[i])
                                                         : TAB_NO_MEMORY(csv->source->place);
    return true;
}

/* ---- Opening and starting ------------------------------------------------------------------- */

bool tab_open_csv(rio_table *table, const rio_table_options *options) {
    tab_csv *csv = table->csv = rl_alloc_aligned(_Alignof(tab_csv), sizeof *csv);
    if (!csv)
        return TAB_NO_MEMORY(table->source->place);
    *csv = (tab_csv){
        .table = table, .source = table->source, .files = table->files, .options = *options};
    RIO_TRY(tab_read_header(csv) && tab_scan_first_batch(csv));
    table->batch.column_count = csv->column_count;
    table->batch.columns = csv->views;
    /* Every column is sampled, since any may show which mark is decimal. */
    int64_t bytes = 0;
    int sampled = 0;
    for (; sampled < TAB_PIECES && bytes < SAMPLE_BYTES; bytes += csv->pieces[sampled++].used)
        for (int64_t column = 0; column < csv->column_count && csv->pieces[sampled].rows; column++)
            tab_survey_column(csv, &csv->pieces[sampled], column);
    csv->is_settled = sampled == TAB_PIECES && tab_is_last_batch(csv);
    return true;
}

void tab_close_csv(tab_csv *csv) {
    tab_free_batches(csv);
    for (int64_t i = 0; i < csv->column_count; i++)
        free((char *)csv->views[i].name);
    free(csv->views);
    free(csv->columns);
    free(csv->values.data);
    rl_free_aligned(csv);
}

void tab_set_csv_need(tab_csv *csv, int64_t column, rio_need need, unsigned use) {
    /* A decimal comma is written as a point, so such a column must be known for one. */
    const bool may_have_commas = csv->dialect.decimal != '.';
    csv->columns[column].need = need == RIO_NEED_SPELLING && may_have_commas ? RIO_NEED_KIND : need;
    csv->columns[column].use = use;
}

static bool has_unchecked_guess(const tab_csv *csv) {
    for (int64_t i = 0; i < csv->column_count; i++)
        if (tab_is_unchecked(csv, &csv->columns[i]))
            return true;
    return false;
}

bool tab_start_csv(tab_csv *csv) {
    choose_types(csv);
    RIO_TRY(!has_unchecked_guess(csv) || rio_settle_types(csv->table));
    for (int64_t i = 0; i < csv->column_count; i++) {
        const tab_csv_column *column = &csv->columns[i];
        RIO_TRY(tab_check_text(csv, i));
        if (column->need >= RIO_NEED_VALUES && column->reading.time.kind &&
            column->tally.traits & TAB_TIME_SHORT_YEAR)
            rio_add_note(csv->table->note, "years of two digits were read as %d to %d",
                         TAB_FIRST_SHORT_YEAR, TAB_FIRST_SHORT_YEAR + 99);
    }
    RIO_TRY(tab_scan_first_batch(csv));
    csv->source->may_rewind = rio_types_may_change(csv->table);
    csv->keeps_rows = false;
    csv->is_batch_unseen = true;
    return true;
}
