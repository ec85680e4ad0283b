/* From what has been seen of a column to its type. */
#include "io/table/csv.h"

#include "base/calendar.h"

enum {
    SAW_POINTS = TAB_SAW_SURE_POINT | TAB_SAW_LONE_POINT,
    SAW_COMMAS = TAB_SAW_SURE_COMMA | TAB_SAW_LONE_COMMA,
    SAW_NULL = TAB_SAW_BLANK | TAB_SAW_NAN,
    /* Whatever else a time shows could change its column's type. */
    ANY_SPELLING = TAB_TIME_NOT_ISO | TAB_TIME_SPACED | TAB_TIME_WITH_T,
    NEEDS_VALUES = RIO_USE_ORDER | RIO_USE_EQUALITY | RIO_USE_ISO_DATE | RIO_USE_TIME,
};

/* ---- Numbers -------------------------------------------------------------------------------- */

/* Those who write these signs write decimal points. */
static bool is_dollar_or_pound(uint64_t currency) {
    return !memcmp(&currency, "$", sizeof "$") || !memcmp(&currency, "£", sizeof "£");
}

/* Every mark in the column is followed by three digits. Returns the decimal mark, or 0 if that is
 * in doubt: nothing but other columns, the currency and the separator speak for one. */
static char guess_mark(const tab_csv *csv, const tab_tally *tally, unsigned marks) {
    const unsigned lone = tally->seen & TAB_SAW_LONE_MARK;
    const uint64_t currency = tally->currencies.low;
    if (is_dollar_or_pound(currency))
        return marks == TAB_SAW_SURE_COMMA ? 0 : '.';
    if (csv->dialect.separator == ',') {
        const bool is_odd = lone & TAB_SAW_LONE_COMMA ? marks == TAB_SAW_SURE_COMMA
                                                      : currency && marks != TAB_SAW_SURE_POINT;
        return is_odd ? 0 : '.';
    }
    if (lone == TAB_SAW_LONE_MARK)
        return 0;
    const char mark = lone == TAB_SAW_LONE_COMMA ? ',' : '.';
    if (marks)
        return marks == (mark == ',' ? TAB_SAW_SURE_COMMA : TAB_SAW_SURE_POINT) ? mark : 0;
    return !currency && (mark == ',') == (csv->dialect.separator == ';') ? mark : 0;
}

static tab_obstacle choose_mark(const tab_csv *csv, const tab_tally *tally, unsigned marks,
                                char *decimal) {
    const unsigned seen = tally->seen, sure = seen & TAB_SAW_SURE_MARK;
    *decimal = csv->dialect.decimal;
    if (csv->options.decimal)
        return sure & (*decimal == '.' ? SAW_COMMAS : SAW_POINTS) ? TAB_MIXED_MARKS
                                                                  : TAB_NO_OBSTACLE;
    if (sure == TAB_SAW_SURE_MARK)
        return TAB_MIXED_MARKS;
    /* Between commas, "1,5" is more often a list than a number. */
    if (sure == TAB_SAW_SURE_COMMA && *decimal && !(seen & (TAB_SAW_CURRENCY | TAB_SAW_GROUPS)))
        return TAB_COMMAS_IN_COMMAS;
    if (sure)
        *decimal = sure == TAB_SAW_SURE_POINT ? '.' : ',';
    else if (seen & TAB_SAW_LONE_MARK && !(*decimal = guess_mark(csv, tally, marks)))
        return TAB_LONE_MARKS;
    return TAB_NO_OBSTACLE;
}

static tab_obstacle choose_number(const tab_csv *csv, const tab_tally *tally, unsigned marks,
                                  tab_reading *reading) {
    const unsigned seen = tally->seen;
    if (seen & (TAB_SAW_DIGITS | TAB_SAW_MEASURE))
        return TAB_ODD_NUMERALS;
    if (tally->currencies.low != tally->currencies.high)
        return TAB_MIXED_CURRENCIES;
    const tab_obstacle obstacle = choose_mark(csv, tally, marks, &reading->decimal);
    if (obstacle)
        return obstacle;
    const unsigned decimals = !reading->decimal         ? 0
                              : reading->decimal == '.' ? SAW_POINTS
                                                        : SAW_COMMAS;
    const bool has_fractions = seen & (TAB_SAW_FLOAT | (decimals & TAB_SAW_LONE_MARK));
    if (seen & TAB_SAW_LONG && has_fractions)
        return TAB_LONG_AMONG_FLOATS;
    if (seen & TAB_SAW_PHONE && !has_fractions && !(seen & TAB_SAW_NEGATIVE))
        return TAB_PHONES;
    if (seen & TAB_SAW_WEAK && !(seen & TAB_SAW_NUMBER))
        return TAB_WEAK_NUMBERS;

    /* Rather than round long ids for the sake of a NaN, take that as NULL. */
    const bool is_float = has_fractions || (seen & TAB_SAW_NAN && !(seen & TAB_SAW_LONG));
    reading->type = is_float ? RIDGE_F64 : RIDGE_I64;
    reading->accepted = seen | TAB_SAW_NUMBER | TAB_SAW_NEGATIVE | TAB_SAW_GROUPS |
                        (decimals & TAB_SAW_SURE_MARK) |
                        (is_float ? TAB_SAW_FLOAT | TAB_SAW_NAN : TAB_SAW_LONG);
    if (seen & TAB_SAW_SURE_MARK || csv->options.decimal)
        reading->accepted |= TAB_SAW_LONE_MARK & (is_float ? ~0U : ~decimals);
    /* Until there is a value, "" and N/A may yet make the column text. */
    reading->accepted |= seen ? TAB_SAW_BLANK : 0;
    return TAB_NO_OBSTACLE;
}

/* ---- Times ---------------------------------------------------------------------------------- */

/* 24/01/31 is rarely year first. That is a rival only if it gives fewer different years. */
static bool may_be_year_first(const tab_tally *tally) {
    return !(tally->traits & TAB_TIME_NOT_YMD) &&
           __builtin_popcount(tally->first_parts) < __builtin_popcount(tally->last_parts);
}

static tab_obstacle choose_date_order(const tab_csv *csv, const tab_tally *tally,
                                      rio_date_order *order) {
    const unsigned traits = tally->traits;
    const bool day_fits = !(traits & TAB_TIME_NOT_DMY), month_fits = !(traits & TAB_TIME_NOT_MDY);
    *order = csv->options.date_order;
    if (!(traits & TAB_TIME_UNORDERED) || (*order && !(traits & tab_ruled_out(*order))))
        return TAB_NO_OBSTACLE;
    if (*order || (traits & TAB_TIME_NO_ORDER) == TAB_TIME_NO_ORDER)
        return TAB_MIXED_DATE_ORDERS;
    *order = day_fits ? RIO_DAY_FIRST : month_fits ? RIO_MONTH_FIRST : RIO_YEAR_FIRST;
    if ((day_fits && month_fits && traits & TAB_TIME_SWAPPABLE) ||
        (*order != RIO_YEAR_FIRST && may_be_year_first(tally))) {
        *order = 0;
        return TAB_UNKNOWN_DATE_ORDER;
    }
    return TAB_NO_OBSTACLE;
}

/* Microseconds reach 290,000 years, so finer units are taken only where they are needed. */
static ridge_time_unit choose_unit(const tab_tally *tally) {
    for (ridge_time_unit unit = RIDGE_UNIT_MICROSECOND; unit <= RIDGE_UNIT_ATTOSECOND; unit++)
        if (!(tally->unfit_units >> unit & 1))
            return unit;
    return 0;
}

/* Completes reading->time, which has the kind and whatever else was declared. */
static tab_obstacle complete_time(const tab_csv *csv, const tab_tally *tally,
                                  tab_reading *reading) {
    rio_time_type *time = &reading->time;
    const bool is_date = time->kind == RIDGE_LOGICAL_DATE, has_given_zone = time->has_zone;
    reading->type = is_date ? RIDGE_I32 : RIDGE_I64;
    reading->accepted |= TAB_SAW_TIME | SAW_NULL;
    time->unit = is_date ? RIDGE_UNIT_DAY : time->unit ? time->unit : choose_unit(tally);
    if (!is_date && time->kind != RIDGE_LOGICAL_TIMESTAMP) {
        const bool is_clock = time->kind == RIDGE_LOGICAL_TIME_OF_DAY;
        reading->accepted_traits =
            ANY_SPELLING | TAB_TIME_CLOCK | (is_clock ? 0 : TAB_TIME_DURATION);
        return TAB_NO_OBSTACLE;
    }
    if (!is_date && !has_given_zone && tally->traits & TAB_TIME_ZONED) {
        time->has_zone = true;
        time->has_mixed_offsets = tally->offsets.low != tally->offsets.high;
        time->offset = time->has_mixed_offsets ? 0 : (int32_t)tally->offsets.low - RL_DAY_SECONDS;
    }
    const tab_obstacle obstacle = choose_date_order(csv, tally, &reading->date_order);
    reading->accepted_traits =
        ANY_SPELLING | TAB_TIME_DATE | (is_date ? 0 : TAB_TIME_STAMP) |
        (time->has_zone ? TAB_TIME_ZONED : 0) |
        (!time->has_zone || has_given_zone ? TAB_TIME_LOCAL : 0) |
        (tally->traits & (TAB_TIME_UNORDERED | TAB_TIME_SHORT_YEAR | TAB_TIME_NO_ORDER));
    /* If the day has always equalled the month, the order is still open. */
    if (csv->options.date_order || tally->traits & (TAB_TIME_NOT_DMY | TAB_TIME_NOT_MDY))
        reading->accepted_traits |= TAB_TIME_SWAPPABLE;
    if (csv->options.date_order)
        reading->accepted_traits |= TAB_TIME_UNORDERED | TAB_TIME_SHORT_YEAR | TAB_TIME_NO_ORDER;
    return obstacle;
}

static tab_obstacle choose_time(const tab_csv *csv, const tab_tally *tally, tab_reading *reading) {
    const unsigned traits = tally->traits;
    if (traits & TAB_TIME_VAGUE || (traits & TAB_TIME_HOURS && traits & TAB_TIME_MINUTES))
        return TAB_VAGUE;
    if (traits & TAB_TIME_LOCAL && traits & TAB_TIME_ZONED)
        return TAB_MIXED_ZONES;
    reading->time.kind = traits & TAB_TIME_STAMP      ? RIDGE_LOGICAL_TIMESTAMP
                         : traits & TAB_TIME_DATE     ? RIDGE_LOGICAL_DATE
                         : traits & TAB_TIME_DURATION ? RIDGE_LOGICAL_DURATION
                                                      : RIDGE_LOGICAL_TIME_OF_DAY;
    const tab_obstacle obstacle = complete_time(csv, tally, reading);
    reading->accepted_traits |= traits & (TAB_TIME_HOURS | TAB_TIME_MINUTES);
    return reading->time.unit ? obstacle : TAB_NO_UNIT_FITS;
}

/* ---- Columns -------------------------------------------------------------------------------- */

static tab_obstacle choose_found(const tab_csv *csv, const tab_csv_column *column, unsigned marks,
                                 tab_reading *reading) {
    const tab_tally *tally = &column->tally;
    const unsigned seen = tally->seen;
    int kinds = 0;
    for (tab_sort kind = 0; kind < TAB_KINDS; kind++)
        kinds += column->examples[kind].line != 0;
    if (seen & TAB_SAW_TEXT)
        return TAB_STRAYS;
    if (kinds > 1)
        return TAB_MIXED_KINDS;
    if (seen == TAB_SAW_BLANK)
        return TAB_ONLY_BLANKS;
    const unsigned spelt = TAB_SAW_TIME | TAB_SAW_BLANK | TAB_SAW_CURRENCY | TAB_SAW_GROUPS |
                           TAB_SAW_LONE_COMMA | TAB_SAW_PHONE | TAB_SAW_WEAK;
    if (column->use & RIO_USE_PATTERN && seen & spelt)
        return TAB_MATCHED;
    if (seen & TAB_SAW_TIME)
        return choose_time(csv, tally, reading);
    if (!(seen & TAB_SAW_BOOL))
        return choose_number(csv, tally, marks, reading);
    reading->form = RIDGE_FORM_BOOL;
    reading->accepted = TAB_SAW_BOOL | SAW_NULL;
    return TAB_NO_OBSTACLE;
}

static bool is_float(ridge_type type) {
    return type == RIDGE_F32 || type == RIDGE_F64;
}

/* Only a doubt is an obstacle here. Any other fault is that of a field, and is found with it. */
static tab_obstacle choose_declared(const tab_csv *csv, const tab_csv_column *column,
                                    unsigned marks, tab_reading *reading) {
    const rio_field *field = column->declared;
    const tab_tally *tally = &column->tally;
    reading->form = field->form;
    reading->type = field->type;
    reading->is_declared = true;
    reading->time = field->time;
    if (field->time.kind) {
        reading->has_ticks = field->time.unit && field->time.kind != RIDGE_LOGICAL_DATE;
        reading->accepted = TAB_SAW_NUMBER | TAB_SAW_NEGATIVE | TAB_SAW_LONG;
        const tab_obstacle obstacle = complete_time(csv, tally, reading);
        reading->time.unit = reading->time.unit ? reading->time.unit : RIDGE_UNIT_MICROSECOND;
        reading->accepted_traits |= TAB_TIME_HOURS | TAB_TIME_MINUTES;
        return obstacle;
    }
    if (field->form == RIDGE_FORM_BOOL) {
        reading->accepted = TAB_SAW_BOOL | TAB_SAW_NUMBER | SAW_NULL;
        return TAB_NO_OBSTACLE;
    }
    reading->accepted = ~(unsigned)(TAB_SAW_TEXT | TAB_SAW_BOOL | TAB_SAW_TIME | TAB_SAW_MEASURE);
    const tab_obstacle obstacle = choose_mark(csv, tally, marks, &reading->decimal);
    if (obstacle == TAB_MIXED_MARKS && !reading->decimal)
        reading->decimal = '.';
    return obstacle == TAB_LONE_MARKS ? obstacle : TAB_NO_OBSTACLE;
}

tab_reading tab_choose_reading(const tab_csv *csv, tab_csv_column *column, unsigned marks) {
    const tab_tally *tally = &column->tally;
    const rio_field *field = column->declared;
    const tab_reading as_text = {RIDGE_FORM_TEXT, .nulls = csv->options.nulls};
    tab_reading reading = {.nulls = csv->options.nulls, .currency = tally->currencies.low};
    if (field && (field->form == RIDGE_FORM_TEXT || field->form == RIDGE_FORM_CHARS))
        column->obstacle = TAB_STRAYS;
    else
        column->obstacle = (field ? choose_declared : choose_found)(csv, column, marks, &reading);
    if (!column->obstacle)
        return reading;
    reading = as_text;
    reading.has_codes = !reading.nulls && tab_has_codes(tally);
    reading.has_values = !field && column->obstacle != TAB_MATCHED && tab_has_few_strays(tally);
    if (reading.has_codes && !field && !csv->is_settled)
        reading.accepted = TAB_SAW_CODE | TAB_SAW_BLANK;
    return reading;
}

static bool is_declared_open(const tab_csv *csv, const tab_csv_column *column) {
    const rio_time_type *time = &column->declared->time;
    const unsigned traits = column->tally.traits;
    if (!time->kind)
        return column->obstacle == TAB_LONE_MARKS ||
               (is_float(column->declared->type) && !csv->dialect.decimal);
    return (time->kind != RIDGE_LOGICAL_DATE && !time->unit) || !column->tally.seen ||
           (traits & TAB_TIME_UNORDERED && !csv->options.date_order) ||
           (traits & TAB_TIME_ZONED && !time->has_zone);
}

static bool awaits_count(const tab_csv_column *column) {
    return column->use & NEEDS_VALUES && !tab_is_plain_text(&column->tally);
}

bool tab_is_open(const tab_csv *csv, const tab_csv_column *column) {
    if (column->declared)
        return column->need && is_declared_open(csv, column);
    const bool may_be_cleared = column->obstacle < TAB_STRAYS;
    if (column->need < RIO_NEED_VALUES)
        return column->need == RIO_NEED_KIND && may_be_cleared && !column->tally.traits;
    return may_be_cleared || column->reading.has_codes || awaits_count(column);
}

bool tab_is_unchecked(const tab_csv *csv, const tab_csv_column *column) {
    const unsigned traits = column->tally.traits;
    RIO_TRY(tab_is_open(csv, column));
    if (column->obstacle)
        return !column->reading.has_codes || awaits_count(column);
    return traits & TAB_TIME_UNORDERED && !(traits & TAB_TIME_NOT_YMD) && !csv->options.date_order;
}
