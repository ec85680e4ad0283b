/* A spreadsheet's last row of sums, which would double every total. Its label alone proves nothing,
 * for Total is also a company, so the file is read once more to add up the columns. */
#include "io/table/csv.h"

#include "base/pool.h"

#include <math.h>

/* ---- Labels --------------------------------------------------------------------------------- */

typedef enum label { NO_LABEL, PART_LABEL, WHOLE_LABEL } label;

static bool is_total_word(rio_span word) {
    static const char *const words[] = {
        "total",  "totals", "subtotal", "sum",         "sums",           "overall",   "all",
        "summe",  "summen", "gesamt",   "gesamtsumme", "gesamtergebnis", "insgesamt", "somme",
        "totaux", "totale", "totales",  "totaal",      "eindtotaal",     "totalt",    "suma",
        "soma",   "somma",  "summa",    "razem",       "celkem",         "toplam",    "jumlah"};
    static const char *const others[] = {"Итого", "ИТОГО", "Всего",    "ВСЕГО",    "Σ",
                                         "∑",     "合计",  "总计",     "合計",     "総計",
                                         "總計",  "합계",  "Yhteensä", "Összesen", "Σύνολο"};
    for (size_t i = 0; i < RIO_COUNT(words); i++)
        if (rio_word_is(word, words[i]))
            return true;
    for (size_t i = 0; i < RIO_COUNT(others); i++)
        if (rio_length(word) == strlen(others[i]) &&
            rio_begins_with(word, others[i], rio_length(word)))
            return true;
    return false;
}

/* "Grand Total:" is a whole label, and "Total (3 items)" has one as a part. */
static label label_of(rio_span field) {
    enum { MAX_LABEL_BYTES = 64 };
    int totals = 0, others = 0;
    for (rio_span word;
         rio_length(field) <= MAX_LABEL_BYTES && rio_next_word(&field, " \t\r\":*=-_.()", &word);)
        if (is_total_word(word))
            totals++;
        else if (!rio_word_is(word, "grand") && !rio_word_is(word, "general") &&
                 !rio_word_is(word, "général"))
            others++;
    return !totals ? NO_LABEL : others ? PART_LABEL : WHOLE_LABEL;
}

/* ---- Sums ----------------------------------------------------------------------------------- */

typedef struct sum {
    double value, magnitude;
    int64_t count, place; /* The finest power of ten that any term shows. */
} sum;

/* A column's decimal mark may be unknown yet, so it is added up with each. */
static const char decimals[] = {'.', ','};

typedef struct column_sums {
    sum with[RIO_COUNT(decimals)];
} column_sums;

typedef struct audit {
    tab_csv rows; /* A second reader of the same source. */
    int64_t last_row, label_column;
    column_sums *claimed; /* The last row's numbers. */
    column_sums *found;   /* For each piece, each column's. */
    atomic_bool has_subtotals;
} audit;

static void add_sum(sum *total, sum more) {
    if (!more.count)
        return;
    total->value += more.value;
    total->magnitude += more.magnitude;
    total->place = total->count ? TAB_MIN(total->place, more.place) : more.place;
    total->count += more.count;
}

/* Durations count in minutes, since a timesheet rounds to those. */
static void add_field(const tab_csv *csv, rio_span field, column_sums *sums) {
    tab_cell cell;
    const unsigned seen = tab_classify(field, csv->options.nulls, &cell);
    for (size_t i = 0; i < RIO_COUNT(decimals); i++) {
        double value;
        if (cell.time.traits & TAB_TIME_SPAN) {
            value = (double)cell.time.seconds / 60;
            add_sum(&sums->with[i], (sum){value, fabs(value), 1, 0});
        } else if (seen & TAB_SAW_NUMERAL &&
                   tab_numeral_value(&cell.number, decimals[i], RIDGE_F64, &value) &&
                   isfinite(value)) {
            add_sum(&sums->with[i],
                    (sum){value, fabs(value), 1, tab_last_place(&cell.number, decimals[i])});
        }
    }
}

static bool has_number(const column_sums *sums) {
    return sums->with[0].count || sums->with[1].count;
}

static void add_piece(void *argument, int64_t index, int thread) {
    (void)thread;
    audit *check = argument;
    const tab_piece *piece = &check->rows.pieces[index];
    const int64_t columns = check->rows.column_count, labels = check->label_column;
    for (int64_t row = 0; row < TAB_MIN(piece->rows, check->last_row - piece->first_row); row++) {
        for (int64_t i = 0; i < columns; i++)
            if (has_number(&check->claimed[i]))
                add_field(&check->rows, tab_fields(piece, columns, row, i, i),
                          &check->found[index * columns + i]);
        if (!check->has_subtotals && label_of(tab_fields(piece, columns, row, labels, labels)))
            check->has_subtotals = true;
    }
}

/* Leaves the source at its end, where it was, and the sums as those of the first piece. */
static bool add_up(audit *check) {
    tab_csv *rows = &check->rows;
    RIO_TRY(tab_scan_first_batch(rows));
    for (;;) {
        rl_parallel(add_piece, check, TAB_PIECES, rows->source->threads);
        if (tab_is_last_batch(rows))
            break;
        RIO_TRY(tab_scan_next_batch(rows));
    }
    for (int64_t i = rows->column_count; i < TAB_PIECES * rows->column_count; i++)
        for (size_t mark = 0; mark < RIO_COUNT(decimals); mark++)
            add_sum(&check->found[i % rows->column_count].with[mark], check->found[i].with[mark]);
    return true;
}

/* Each term is off by up to half a unit in its last place, and those errors add up as a random walk
 * does. Whole numbers are mostly exact, so they get no more than 2%. */
static bool is_sum(sum claimed, sum found, double share) {
    const double count = (double)found.count;
    double slack = pow(10, (double)found.place) * fmin(count / 2, sqrt(count));
    slack += pow(10, (double)claimed.place) / 2;
    if (found.place >= 0)
        slack = fmin(slack, 0.02 * fabs(claimed.value));
    slack += count * 0x1p-52 * found.magnitude;
    return claimed.count && fabs(claimed.value - share * found.value) <= slack;
}

/* Returns how many columns' numbers are that share of their sums, not counting zeros. A mean, as of
 * prices or of a year that is the same throughout, is no mismatch. */
static int64_t count_matches(const audit *check, double share, bool *has_mismatch) {
    int64_t matches = 0;
    *has_mismatch = false;
    for (int64_t i = 0; i < check->rows.column_count; i++) {
        const sum *claimed = check->claimed[i].with, *found = check->found[i].with;
        /* The right mark is the one that reads more of the fields. */
        const int64_t most = TAB_MAX(found[0].count, found[1].count);
        bool is_match = false, is_mean = false;
        for (size_t mark = 0; mark < RIO_COUNT(decimals); mark++) {
            if (!most || found[mark].count < most)
                continue;
            const sum mean = {found[mark].value / (double)most, 0, 1, found[mark].place};
            is_match |= is_sum(claimed[mark], found[mark], share);
            is_mean |= is_sum(claimed[mark], mean, 1);
        }
        matches += is_match && (found[0].magnitude || found[1].magnitude);
        *has_mismatch |= !is_match && !is_mean && most && has_number(&check->claimed[i]);
    }
    return matches;
}

/* ---- Verdicts ------------------------------------------------------------------------------- */

static bool refuse_doubt(const tab_csv *csv, int64_t line, const char *cause) {
    return RIO_FAIL(csv->source->place,
                    "line %" PRId64 " looks like a row of totals, but %s; give --totals skip to "
                    "leave it out, or --totals keep",
                    line, cause);
}

static bool judge(tab_csv *csv, audit *check, label kind, int64_t line) {
    if (!tab_can_rewind(csv->source))
        return kind == PART_LABEL ||
               refuse_doubt(csv, line, "so long a pipe cannot be added up again");
    RIO_TRY(add_up(check));
    /* With fewer rows above it, a match may well be chance. */
    const int64_t above = check->last_row;
    bool has_mismatch;
    const int64_t matches = count_matches(check, 1, &has_mismatch);
    if (matches && !has_mismatch && above >= (kind == WHOLE_LABEL ? 1 : 2)) {
        csv->totals_line = line;
        return true;
    }
    if (kind == PART_LABEL)
        return true;
    if (matches && above >= 3)
        return refuse_doubt(csv, line, "only some of its numbers are their columns' sums");
    if (check->has_subtotals && above >= 3 && count_matches(check, 0.5, &has_mismatch) &&
        !has_mismatch)
        return refuse_doubt(csv, line, "the rows above it hold subtotals, which must be removed");
    rio_add_note(csv->table->note,
                 "line %" PRId64
                 " looks like totals, but does not hold the columns' sums, so it was "
                 "read as a row",
                 line);
    return true;
}

static bool check_last_row(tab_csv *csv, const tab_piece *piece, int64_t label_column, label kind) {
    const int64_t columns = csv->column_count, row = piece->rows - 1;
    column_sums *sums = calloc((TAB_PIECES + 1) * (size_t)columns, sizeof *sums);
    if (!sums)
        return TAB_NO_MEMORY(csv->source->place);
    audit check = {{.table = csv->table,
                    .source = csv->source,
                    .column_count = columns,
                    .lines_to_skip = csv->lines_to_skip,
                    .batch_number = -1,
                    .dialect = csv->dialect,
                    .options = csv->options},
                   csv->next_row - csv->files->first_row - 1,
                   label_column,
                   sums,
                   sums + columns};
    check.rows.options.totals = RIO_TOTALS_KEPT;
    bool has_numbers = false;
    for (int64_t i = 0; i < columns; i++) {
        const rio_span field = tab_fields(piece, columns, row, i, i);
        /* The percentage of a total is no sum of percentages. */
        if (!rio_span_has(field, "%"))
            add_field(csv, field, &sums[i]);
        has_numbers |= has_number(&sums[i]);
    }
    const bool done = !has_numbers || judge(csv, &check, kind, tab_line_of_row(csv, piece, row));
    tab_free_batches(&check.rows);
    free(sums);
    return done;
}

bool tab_leave_out_totals(tab_csv *csv) {
    const tab_piece *piece = tab_last_piece(csv);
    const rio_totals wish = csv->options.totals;
    if (!piece || wish == RIO_TOTALS_KEPT)
        return true;
    label kind = NO_LABEL;
    int64_t label_column = 0;
    for (int64_t i = 0; i < csv->column_count; i++) {
        const label found = label_of(tab_fields(piece, csv->column_count, piece->rows - 1, i, i));
        label_column = found > kind ? i : label_column;
        kind = TAB_MAX(kind, found);
    }
    if (!kind && wish != RIO_TOTALS_SKIPPED)
        return true;
    if (!tab_ends_file(csv)) {
        if (csv->next_row - csv->pieces[0].first_row > 1)
            csv->unread.begin = tab_drop_last_row(csv);
        return true;
    }
    if (wish == RIO_TOTALS_SKIPPED)
        csv->totals_line = tab_line_of_row(csv, piece, piece->rows - 1);
    else if (!csv->has_checked_totals)
        RIO_TRY(check_last_row(csv, piece, label_column, kind));
    csv->has_checked_totals = true;
    if (csv->totals_line) {
        rio_add_note(csv->table->note, "line %" PRId64 " was left out as a row of totals",
                     csv->totals_line);
        tab_drop_last_row(csv);
    }
    return true;
}
