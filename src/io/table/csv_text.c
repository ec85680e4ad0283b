/* Columns that are text although they look like numbers or times: why, and when that matters. */
#include "io/table/csv.h"

static tab_sort rarest_kind(const tab_csv_column *column) {
    const int64_t *counts = column->tally.counts;
    tab_sort rarest = TAB_KINDS;
    for (tab_sort kind = 0; kind < TAB_KINDS; kind++)
        if (column->examples[kind].line && (rarest == TAB_KINDS || counts[kind] <= counts[rarest]))
            rarest = kind;
    return rarest;
}

static tab_sort later_of(const tab_csv_column *column, tab_sort a, tab_sort b) {
    const tab_example *x = &column->examples[a], *y = &column->examples[b];
    return (x->file == y->file ? x->line > y->line : x->file > y->file) ? a : b;
}

/* A field that stands in the way, and what to say after it. */
typedef struct cause {
    tab_sort sort;
    const char *remark;
} cause;

static cause cause_in_numbers(const tab_csv *csv, const tab_csv_column *column) {
    const char decimal = csv->dialect.decimal;
    switch (column->obstacle) {
    case TAB_PHONES:
    case TAB_WEAK_NUMBERS:
        return (cause){TAB_NUMBERS,
                       " and may hold telephone numbers or codes; if they are amounts, "
                       "give their type in --schema"};
    case TAB_COMMAS_IN_COMMAS:
        return (cause){TAB_COMMAS, ", which may be a list; if it is a number, give --decimal ','"};
    case TAB_ODD_NUMERALS:
        return (cause){TAB_ODD_NUMBERS,
                       column->tally.seen & TAB_SAW_MEASURE
                           ? "; remove the units or percent signs from the fields"
                           : ", which no number would give back; if they are numbers, give their "
                             "type in --schema"};
    case TAB_LONG_AMONG_FLOATS:
        return (cause){TAB_LONG_NUMBERS,
                       " among floats, which would round it; to accept that, give "
                       "the type f64 in --schema"};
    default:
        return (cause){!decimal         ? later_of(column, TAB_POINTS, TAB_COMMAS)
                       : decimal == '.' ? TAB_COMMAS
                                        : TAB_POINTS,
                       ", with another decimal mark than the rest; correct it"};
    }
}

static cause cause_in_dates(const tab_csv *csv, const tab_csv_column *column) {
    const rio_date_order order = csv->options.date_order;
    if (column->obstacle == TAB_UNKNOWN_DATE_ORDER)
        return (cause){later_of(column, TAB_SWAPPABLE_DATES, TAB_INSTANTS),
                       column->tally.traits & TAB_TIME_NOT_YMD
                           ? ", and no date shows whether the day or the month is first; give "
                             "--date-order dmy or mdy"
                           : ", and no date shows whether the day, the month or the year is first; "
                             "give --date-order dmy, mdy or ymd"};
    if (!order)
        return (cause){later_of(column, TAB_MONTH_FIRST_DATES, TAB_DAY_FIRST_DATES),
                       ", whereas other dates have the day and the month the other way round; no "
                       "--date-order fits all, so correct them"};
    return (cause){order == RIO_DAY_FIRST     ? TAB_MONTH_FIRST_DATES
                   : order == RIO_MONTH_FIRST ? TAB_DAY_FIRST_DATES
                                              : TAB_INSTANTS,
                   ", which does not fit --date-order; correct one of them"};
}

static cause find_cause(const tab_csv *csv, const tab_csv_column *column) {
    const char *stray_remark =
        tab_has_few_strays(&column->tally) ? "; correct it, or if it means NULL, give --null" : "";
    switch (column->obstacle) {
    case TAB_STRAYS:
        return (cause){TAB_WORDS, stray_remark};
    case TAB_MIXED_KINDS:
        return (cause){rarest_kind(column), stray_remark};
    case TAB_UNKNOWN_DATE_ORDER:
    case TAB_MIXED_DATE_ORDERS:
        return cause_in_dates(csv, column);
    case TAB_MIXED_ZONES:
        return (cause){later_of(column, TAB_LOCAL_TIMES, TAB_ZONED_TIMES),
                       ", and only some times have an offset; give the zone of the others in "
                       "--schema, as in 't:timestamp[+01:00]'"};
    case TAB_VAGUE:
        return (cause){
            TAB_VAGUE_TIMES,
            column->tally.traits & TAB_TIME_VAGUE
                ? "; write whole dates, and any zone as an offset after a date and a time"
                : ", so the fields may be hours or minutes; write H:MM:SS, or for hours "
                  "give the type duration in --schema"};
    case TAB_NO_UNIT_FITS:
        return (cause){rarest_kind(column), ", among times whose finest fractions and furthest "
                                            "years fit no unit in 64 bits; round the fractions"};
    default:
        return cause_in_numbers(csv, column);
    }
}

bool rio_explain_text(const rio_table *table, int64_t index, char *text, size_t size) {
    const tab_csv *csv = table->csv;
    const tab_csv_column *column = csv ? &csv->columns[index] : NULL;
    RIO_TRY(column && column->need >= RIO_NEED_VALUES && column->obstacle > TAB_ONLY_BLANKS &&
            !(column->declared && column->obstacle == TAB_STRAYS));
    const char *name = csv->views[index].name;
    const tab_range *currencies = &column->tally.currencies;
    const cause found = find_cause(csv, column);
    const tab_example *example = &column->examples[found.sort];
    const bool has_others = csv->files->count > 1;
    if (column->obstacle == TAB_MATCHED)
        snprintf(text, size,
                 "column '%.100s' is text because LIKE matches it; compare its values instead",
                 name);
    else if (column->obstacle == TAB_MIXED_CURRENCIES)
        snprintf(text, size,
                 "column '%.100s' is text because it mixes the currencies %.8s and %.8s; convert "
                 "them to one",
                 name, (const char *)&currencies->low, (const char *)&currencies->high);
    else
        snprintf(text, size, "column '%.100s' is text because line %" PRId64 "%s%s has %s%s", name,
                 example->line, has_others ? " of " : "",
                 has_others ? csv->files->paths[example->file] : "", example->text, found.remark);
    return true;
}

bool rio_has_shown_values(const rio_table *table, int64_t column) {
    return table->csv && table->csv->columns[column].tally.seen & (TAB_SAW_NUMERAL | TAB_SAW_TIME);
}

static bool has_phones(const tab_tally *tally) {
    return (tally->seen & (TAB_SAW_PHONE | TAB_SAW_NEGATIVE | TAB_SAW_FLOAT)) == TAB_SAW_PHONE;
}

/* Such as postcodes and ids, which are equal only if they are spelt alike. */
static bool has_identifiers(const tab_csv_column *column) {
    return column->obstacle == TAB_WEAK_NUMBERS ||
           (column->obstacle == TAB_ODD_NUMERALS && !(column->tally.seen & TAB_SAW_MEASURE));
}

static bool hides_values(const tab_csv_column *column) {
    return column->obstacle > TAB_ONLY_BLANKS && tab_has_few_strays(&column->tally) &&
           !has_phones(&column->tally) && !(column->declared && column->obstacle == TAB_STRAYS);
}

bool rio_is_unexpected_text(const rio_table *table, int64_t index) {
    const tab_csv_column *column = table->csv ? &table->csv->columns[index] : NULL;
    return column && hides_values(column) && !has_identifiers(column) &&
           column->obstacle != TAB_MATCHED &&
           (column->need == RIO_NEED_OPERANDS || column->tally.traits);
}

/* Digits of one width, and ISO 8601 in one form, have the same order as text. */
static bool sorts_as_text(const tab_csv_column *column) {
    const tab_tally *tally = &column->tally;
    if (has_identifiers(column))
        return tally->widths.low == tally->widths.high &&
               !(tally->seen & (TAB_SAW_NEGATIVE | TAB_SAW_FLOAT));
    RIO_TRY(column->obstacle == TAB_MATCHED && tally->seen == TAB_SAW_TIME &&
            !(column->use & RIO_USE_TIME));
    if (tally->traits == (TAB_TIME_DATE | TAB_TIME_LOCAL))
        return true;
    const unsigned form =
        tally->traits & ~(unsigned)(TAB_TIME_LOCAL | TAB_TIME_ZONED | TAB_TIME_STAMP);
    return (form == TAB_TIME_SPACED || form == TAB_TIME_WITH_T) &&
           tally->offsets.low == tally->offsets.high && !(column->use & RIO_USE_ISO_DATE) &&
           !(tally->traits & TAB_TIME_LOCAL && tally->traits & TAB_TIME_ZONED);
}

static bool would_mislead(const tab_csv_column *column) {
    const unsigned use = column->use;
    if (column->declared)
        return column->obstacle != TAB_STRAYS;
    if (!hides_values(column) || sorts_as_text(column))
        return false;
    return use & RIO_USE_ORDER || (use & RIO_USE_EQUALITY && !has_identifiers(column)) ||
           (use & (RIO_USE_ISO_DATE | RIO_USE_TIME) && column->tally.traits);
}

bool tab_check_text(const tab_csv *csv, int64_t index) {
    const tab_csv_column *column = &csv->columns[index];
    /* A column that is only copied stays as it is written. */
    if (!column->obstacle || column->need < RIO_NEED_VALUES)
        return true;
    const char mark = column->tally.seen & TAB_SAW_LONE_COMMA ? ',' : '.';
    if (column->obstacle == TAB_LONE_MARKS)
        return RIO_FAIL(
            csv->source->place,
            "in column '%s', every '%c' has three digits after it, as in 1%c234, and may "
            "group thousands; give the decimal mark, --decimal '.' or --decimal ','",
            csv->views[index].name, mark, mark);
    char why[512];
    if (!would_mislead(column) || !rio_explain_text(csv->table, index, why, sizeof why))
        return true;
    return RIO_FAIL(csv->source->place, "%s%s", why,
                    column->declared ? ""
                                     : "; to compare it as text, give the type text in --schema");
}

bool rio_expects_times(const rio_table *table, int64_t index) {
    const tab_csv_column *column = table->csv ? &table->csv->columns[index] : NULL;
    return column && column->use & RIO_USE_ISO_DATE && !column->obstacle && !column->declared &&
           column->tally.seen & TAB_SAW_NUMBER;
}
