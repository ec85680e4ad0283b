#include "io/table/times.h"

#include "base/calendar.h"
#include "os/compat.h"

enum { MAX_TIME_BYTES = 80, MINUTE = 60, HOUR = 3600 };

static const int64_t attoseconds_per_second = 1000000000000000000;

static const char *const unit_names[] = {"Y",  "M",  "W",  "D",  "h",  "m", "s",
                                         "ms", "us", "ns", "ps", "fs", "as"};

const char *tab_unit_name(ridge_time_unit unit) {
    return unit_names[unit - RIDGE_UNIT_YEAR];
}

ridge_time_unit tab_unit_named(rio_span name) {
    for (ridge_time_unit unit = RIDGE_UNIT_YEAR; unit <= RIDGE_UNIT_ATTOSECOND; unit++)
        if (rio_length(name) == strlen(tab_unit_name(unit)) &&
            rio_begins_with(name, tab_unit_name(unit), rio_length(name)))
            return unit;
    return 0;
}

const ridge_logical_type *tab_describe_time(const rio_time_type *time, tab_logical *logical) {
    if (!time->kind)
        return NULL;
    tab_name_zone(logical->zone, time->offset);
    logical->type =
        (ridge_logical_type){sizeof logical->type, time->kind, time->unit,
                             time->has_zone ? logical->zone : NULL, time->has_mixed_offsets};
    return &logical->type;
}

bool rio_is_time(ridge_text text, bool *is_iso_date) {
    tab_time time;
    RIO_TRY(text.length && tab_scan_time((rio_span){text.bytes, text.bytes + text.length}, &time));
    *is_iso_date = time.traits == (TAB_TIME_DATE | TAB_TIME_LOCAL);
    return true;
}

/* ---- Parts ---------------------------------------------------------------------------------- */

/* Takes up to `most` digits, at most 18, and returns how many. */
static int take_number(rio_span *rest, int most, int64_t *value) {
    int count = 0;
    for (*value = 0; count < most && rest->begin < rest->end && tab_is_digit(*rest->begin); count++)
        *value = 10 * *value + (*rest->begin++ - '0');
    return count;
}

static char next_of(rio_span rest) {
    return rest.begin < rest.end ? *rest.begin : '\0';
}

static bool skip_any(rio_span *rest, const char *marks) {
    const char *begin = rest->begin;
    while (next_of(*rest) && strchr(marks, *rest->begin))
        rest->begin++;
    return rest->begin > begin;
}

/* Takes the first three or more letters of one of the names. Returns its place from 1, or 0. */
static int take_name(rio_span *rest, const char *const *names) {
    rio_span after = *rest;
    const rio_span word = tab_take_letters(&after);
    for (int i = 0; rio_length(word) >= 3 && names[i]; i++)
        if ((*word.begin | 0x20) == *names[i] &&
            !strncasecmp(word.begin, names[i], rio_length(word))) {
            *rest = after;
            return i + 1;
        }
    return 0;
}

static int take_month(rio_span *rest) {
    static const char *const names[] = {"january",  "february", "march",  "april",     "may",
                                        "june",     "july",     "august", "september", "october",
                                        "november", "december", NULL};
    return take_name(rest, names);
}

static void skip_weekday(rio_span *rest) {
    static const char *const names[] = {"monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday",    NULL};
    if (take_name(rest, names))
        skip_any(rest, "., ");
}

static void skip_ordinal(rio_span *rest) {
    if (!tab_take(rest, "st") && !tab_take(rest, "nd") && !tab_take(rest, "rd"))
        tab_take(rest, "th");
}

static bool take_fraction(rio_span *rest, tab_time *time) {
    rio_span ahead = *rest;
    RIO_TRY(tab_take(&ahead, ".") || tab_take(&ahead, ","));
    int digits = take_number(&ahead, 18, &time->attoseconds);
    RIO_TRY(digits);
    for (; digits < 18; digits++)
        time->attoseconds *= 10;
    *rest = ahead;
    return true;
}

/* ---- Dates ---------------------------------------------------------------------------------- */

static int64_t full_year(int64_t short_year) {
    return TAB_FIRST_SHORT_YEAR + (short_year + 100 - TAB_FIRST_SHORT_YEAR % 100) % 100;
}

static bool is_date(rl_date date) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= rl_days_in_month(date.year, date.month);
}

static rl_date date_in_order(const tab_time *time, rio_date_order order) {
    const int32_t *parts = time->date;
    rl_date date = {parts[0], parts[1], parts[2]};
    if (time->traits & TAB_TIME_UNORDERED && order != RIO_YEAR_FIRST)
        date = (rl_date){parts[2], parts[order == RIO_DAY_FIRST], parts[order != RIO_DAY_FIRST]};
    if (time->traits & TAB_TIME_SHORT_YEAR)
        date.year = full_year(date.year);
    return date;
}

static void set_parts(tab_time *time, int64_t first, int64_t second, int64_t third) {
    time->date[0] = (int32_t)first;
    time->date[1] = (int32_t)second;
    time->date[2] = (int32_t)third;
}

static bool set_date(tab_time *time, int64_t year, int year_digits, int64_t month, int64_t day) {
    set_parts(time, year, month, day);
    time->traits |= year_digits == 2 ? TAB_TIME_SHORT_YEAR : 0;
    return (year_digits == 2 || year_digits >= 4) && is_date(date_in_order(time, 0));
}

/* A month and a year, as in Jan 2024, Jan-24 and 01/2024; or a month and a day. */
static bool end_with_month(rio_span rest, int year_digits, tab_time *time) {
    time->traits |= TAB_TIME_VAGUE;
    return rest.begin == rest.end && year_digits && year_digits != 3;
}

/* What follows the month in Jan 31, 2024. */
static bool take_day_and_year(rio_span *rest, int month, tab_time *time) {
    int64_t day, year;
    skip_any(rest, ".-/ ");
    const int digits = take_number(rest, 4, &day);
    skip_ordinal(rest);
    if (!skip_any(rest, ",-/ "))
        return end_with_month(*rest, digits, time);
    const int year_digits = take_number(rest, 4, &year);
    return digits <= 2 && set_date(time, year, year_digits, month, day);
}

/* What follows the first number in 31-Jan-2024, 31st January 2024, 31JAN24 and 2024-Jan-31. */
static bool take_named_month(rio_span *rest, int64_t first, int first_digits, tab_time *time) {
    skip_ordinal(rest);
    skip_any(rest, ".-/ ");
    const int month = take_month(rest);
    skip_any(rest, ".,-/ ");
    int64_t last;
    const int digits = take_number(rest, 4, &last);
    RIO_TRY(month);
    return first_digits == 4 ? digits <= 2 && set_date(time, first, 4, month, last)
                             : first_digits <= 2 && set_date(time, last, digits, month, first);
}

static bool set_unordered(tab_time *time, const int64_t parts[3], const int digits[3], char mark) {
    const bool is_padded = digits[0] == 2 && digits[1] == 2, is_short = digits[2] == 2;
    /* 1.2.10 is a version. */
    RIO_TRY(digits[2] == 4 || (is_short && (mark != '.' || is_padded)));
    set_parts(time, parts[0], parts[1], parts[2]);
    time->traits |= TAB_TIME_UNORDERED | (is_short ? TAB_TIME_SHORT_YEAR : 0) |
                    (parts[0] != parts[1] ? TAB_TIME_SWAPPABLE : 0) |
                    (is_short && digits[0] == 2 ? 0 : TAB_TIME_NOT_YMD);
    for (rio_date_order order = RIO_DAY_FIRST; order <= RIO_YEAR_FIRST; order++)
        if (!is_date(date_in_order(time, order)))
            time->traits |= tab_ruled_out(order);
    return (time->traits & TAB_TIME_NO_ORDER) != TAB_TIME_NO_ORDER;
}

/* As in 2024年1月31日. */
static bool take_cjk_date(rio_span *rest, int64_t year, tab_time *time) {
    int64_t month, day;
    return take_number(rest, 2, &month) && tab_take(rest, "月") && take_number(rest, 2, &day) &&
           tab_take(rest, "日") && set_date(time, year, 4, month, day);
}

static bool take_date(rio_span *rest, tab_time *time) {
    time->traits = TAB_TIME_NOT_ISO;
    const char *begin = rest->begin;
    if (tab_is_letter(*begin)) {
        skip_weekday(rest);
        const int month = take_month(rest);
        if (month)
            return take_day_and_year(rest, month, time);
    }
    /* ISO 8601 gives a sign to years outside 0 to 9999. */
    const bool is_before_zero = tab_take(rest, "-"),
               is_signed = is_before_zero || tab_take(rest, "+");
    int64_t parts[3];
    int digits[3] = {take_number(rest, is_signed ? 6 : 8, parts)};
    const char mark = next_of(*rest);
    RIO_TRY(is_signed ? digits[0] >= 4 && mark == '-' : digits[0]);
    if (digits[0] == 8)
        return mark == 'T' && set_date(time, *parts / 10000, 4, *parts / 100 % 100, *parts % 100);
    if (digits[0] == 4 && tab_take(rest, "年"))
        return take_cjk_date(rest, *parts, time);

    rio_span ahead = *rest;
    const bool has_mark = tab_take(&ahead, "-") || tab_take(&ahead, "/") ||
                          tab_take(&ahead, ". ") || tab_take(&ahead, ".");
    if (!has_mark || !(digits[1] = take_number(&ahead, 4, &parts[1])))
        return !is_signed && take_named_month(rest, *parts, digits[0], time);
    *rest = ahead;
    if (mark == '/' && digits[0] <= 2 && *parts >= 1 && *parts <= 12 && digits[1] == 4)
        return parts[1] / 100 >= 19 && parts[1] / 100 <= 20 && end_with_month(*rest, 4, time);
    RIO_TRY(digits[1] <= 2 && next_of(*rest) == mark);
    if (!tab_take(rest, ". "))
        rest->begin++;
    digits[2] = take_number(rest, 4, &parts[2]);
    if (digits[0] <= 2)
        return set_unordered(time, parts, digits, mark);
    if (mark == '-' && !is_signed && rest->begin - begin == sizeof "2024-01-31" - 1)
        time->traits = 0;
    /* 2024.1.2 is a version too. */
    return (is_signed || digits[0] == 4) && digits[2] <= 2 &&
           (mark != '.' || digits[1] + digits[2] == 4) &&
           set_date(time, is_before_zero ? -*parts : *parts, 4, parts[1], parts[2]);
}

/* ---- Clocks and zones ----------------------------------------------------------------------- */

typedef struct clock_face {
    int64_t hours, minutes, seconds;
    int hour_digits, parts;
    bool has_fraction, has_meridiem;
} clock_face;

/* AM, pm or p.m. */
static void take_meridiem(rio_span *rest, clock_face *clock) {
    rio_span ahead = *rest;
    tab_take_space(&ahead);
    const char half = (char)(next_of(ahead) | 0x20);
    if (!skip_any(&ahead, "aApP") || clock->hours > 12)
        return;
    tab_take(&ahead, ".");
    if (!rio_word_is(tab_take_letters(&ahead), "m"))
        return;
    tab_take(&ahead, ".");
    clock->hours = clock->hours % 12 + (half == 'p' ? 12 : 0);
    clock->has_meridiem = true;
    *rest = ahead;
}

static bool take_clock(rio_span *rest, tab_time *time, clock_face *clock) {
    *clock = (clock_face){.parts = 1};
    RIO_TRY(clock->hour_digits = take_number(rest, 9, &clock->hours));
    for (; clock->parts < 3 && tab_take(rest, ":"); clock->parts++)
        RIO_TRY(take_number(rest, 2, clock->parts == 1 ? &clock->minutes : &clock->seconds) == 2);
    /* ISO 8601's basic form, T103000. */
    if (clock->parts == 1 && clock->hour_digits == 6 && time->traits & TAB_TIME_WITH_T)
        *clock =
            (clock_face){clock->hours / 10000, clock->hours / 100 % 100, clock->hours % 100, 2, 3};
    clock->has_fraction = clock->parts > 1 && take_fraction(rest, time);
    if (rest->begin < rest->end)
        take_meridiem(rest, clock);
    time->seconds = clock->hours * HOUR + clock->minutes * MINUTE + clock->seconds;
    /* A leap second counts as the next one, as in POSIX. */
    return (clock->parts > 1 || clock->has_meridiem) && clock->minutes < 60 &&
           clock->seconds < 60 + (time->traits & TAB_TIME_STAMP && clock->minutes % 15 == 14);
}

bool tab_scan_offset(rio_span text, int32_t *offset) {
    const rio_span name = tab_take_letters(&text);
    *offset = 0;
    RIO_TRY(!rio_length(name) || rio_word_is(name, "z") || rio_word_is(name, "utc") ||
            rio_word_is(name, "gmt"));
    if (text.begin == text.end)
        return rio_length(name);
    const bool is_behind = tab_take(&text, "-") || tab_take(&text, "\u2212");
    int64_t hours, minutes;
    RIO_TRY((is_behind || tab_take(&text, "+")) && take_number(&text, 2, &hours));
    const bool has_colon = tab_take(&text, ":");
    const int digits = take_number(&text, 2, &minutes);
    RIO_TRY(digits == 2 || (!digits && !has_colon));
    *offset = (int32_t)((is_behind ? -1 : 1) * (hours * HOUR + minutes * MINUTE));
    /* Go adds the zone's abbreviation, and Java and JavaScript its name. */
    if (tab_take(&text, " UTC") || ((tab_take(&text, "[") || tab_take(&text, " (")) &&
                                    (text.end[-1] == ']' || text.end[-1] == ')')))
        text.begin = text.end;
    return text.begin == text.end && hours < 24 && minutes < 60;
}

/* An abbreviation such as CST or IST stands for several offsets. */
static bool end_with_zone(rio_span rest, tab_time *time) {
    if (rest.begin == rest.end)
        return true;
    const bool is_spaced = tab_take_space(&rest);
    if (tab_scan_offset(rest, &time->offset)) {
        time->traits |= TAB_TIME_ZONED;
        return true;
    }
    time->traits |= TAB_TIME_VAGUE;
    const size_t length = rio_length(rest);
    return is_spaced && length >= 2 && length <= 5 && rest.end[-1] == 'T' &&
           rio_length(tab_take_letters(&rest)) == length;
}

static bool scan_instant(rio_span rest, tab_time *time) {
    RIO_TRY(take_date(&rest, time));
    if (rest.begin == rest.end) {
        time->traits |= TAB_TIME_DATE | TAB_TIME_LOCAL;
        return true;
    }
    time->traits |= TAB_TIME_STAMP;
    const char *gap = rest.begin;
    if (tab_take(&rest, "T") || tab_take(&rest, "t"))
        time->traits |= TAB_TIME_WITH_T;
    else if (tab_take(&rest, " at ") || tab_take(&rest, ":") || skip_any(&rest, ", "))
        time->traits |= TAB_TIME_SPACED;
    clock_face clock;
    const bool is_iso_gap = rest.begin == gap + 1 && (*gap == 'T' || *gap == ' ');
    RIO_TRY(rest.begin > gap && take_clock(&rest, time, &clock) && clock.hour_digits <= 2 &&
            time->seconds <= RL_DAY_SECONDS && (clock.parts == 3 || !clock.has_fraction) &&
            end_with_zone(rest, time));
    if (!is_iso_gap || clock.has_meridiem || clock.hour_digits < 2)
        time->traits |= TAB_TIME_NOT_ISO;
    time->traits |= time->traits & TAB_TIME_ZONED ? 0 : TAB_TIME_LOCAL;
    return true;
}

/* ---- Durations ------------------------------------------------------------------------------ */

static void negate(tab_time *time) {
    time->seconds = -time->seconds - (time->attoseconds != 0);
    time->attoseconds = time->attoseconds ? attoseconds_per_second - time->attoseconds : 0;
}

/* What follows the P of ISO 8601's P1DT2H30M. Years and months have no length. */
static bool scan_period(rio_span rest, tab_time *time) {
    static const char letters[] = "WDTHMS";
    static const int64_t lengths[] = {7 * RL_DAY_SECONDS, RL_DAY_SECONDS, 0, HOUR, MINUTE, 1};
    bool has_part = false;
    for (int i = 0; letters[i] && rest.begin < rest.end; i++) {
        if (letters[i] == 'T') {
            RIO_TRY(tab_take(&rest, "T") && rest.begin < rest.end);
            continue;
        }
        rio_span ahead = rest;
        int64_t count;
        RIO_TRY(take_number(&ahead, 18, &count) || next_of(ahead) == 'T');
        if (letters[i] == 'S')
            take_fraction(&ahead, time);
        if (next_of(ahead) != letters[i])
            continue;
        RIO_TRY(!__builtin_mul_overflow(count, lengths[i], &count) &&
                !__builtin_add_overflow(time->seconds, count, &time->seconds));
        rest.begin = ahead.begin + 1;
        has_part = true;
    }
    return has_part && rest.begin == rest.end;
}

/* What follows the days in "-1 days +23:30:00" of pandas, "2 days, 1:30:00" of Python, or "3 days"
 * of either. The sign belongs to the days alone. */
static bool scan_after_days(rio_span rest, int64_t days, tab_time *time) {
    clock_face clock = {0};
    tab_take(&rest, "s");
    skip_any(&rest, ", +");
    RIO_TRY(rest.begin == rest.end || (take_clock(&rest, time, &clock) && clock.parts == 3));
    time->seconds += days * RL_DAY_SECONDS;
    return rest.begin == rest.end && !clock.has_meridiem;
}

static bool scan_span(rio_span rest, tab_time *time) {
    *time = (tab_time){TAB_TIME_DURATION | TAB_TIME_NOT_ISO};
    const bool is_negative = tab_take(&rest, "-");
    rio_span ahead = rest;
    int64_t days;
    if (take_number(&ahead, 12, &days) && tab_take(&ahead, " day"))
        return scan_after_days(ahead, is_negative ? -days : days, time);
    clock_face clock;
    if (tab_take(&rest, "P")) {
        RIO_TRY(scan_period(rest, time));
    } else {
        RIO_TRY(take_clock(&rest, time, &clock) && end_with_zone(rest, time));
        RIO_TRY(!is_negative || !clock.has_meridiem);
        if (time->traits & TAB_TIME_ZONED)
            time->traits |= TAB_TIME_VAGUE;
        if (clock.parts == 2 && clock.has_fraction) {
            RIO_TRY(!clock.has_meridiem);
            time->seconds /= MINUTE;
            time->traits |= TAB_TIME_MINUTES;
        } else if (clock.parts == 2 && !clock.has_meridiem) {
            time->traits |=
                TAB_TIME_HOURS | (time->seconds > RL_DAY_SECONDS ? TAB_TIME_MINUTES : 0);
        }
        if (!is_negative && time->seconds < RL_DAY_SECONDS && !(time->traits & TAB_TIME_MINUTES))
            time->traits ^= TAB_TIME_DURATION | TAB_TIME_CLOCK;
    }
    if (is_negative)
        negate(time);
    return true;
}

bool tab_scan_time(rio_span text, tab_time *time) {
    *time = (tab_time){0};
    return rio_length(text) >= 3 && rio_length(text) <= MAX_TIME_BYTES &&
           (scan_instant(text, time) || scan_span(text, time));
}

bool tab_time_ticks(const tab_time *time, rio_date_order order, ridge_time_unit unit,
                    int64_t *ticks) {
    int64_t seconds = time->seconds;
    if (time->traits & TAB_TIME_INSTANT) {
        RIO_TRY(!(time->traits & TAB_TIME_UNORDERED) ||
                (order && !(time->traits & tab_ruled_out(order))));
        seconds += rl_days_from_civil(date_in_order(time, order)) * RL_DAY_SECONDS - time->offset;
    }
    if (unit <= RIDGE_UNIT_SECOND) {
        *ticks = seconds / tab_seconds_per_tick(unit);
        return !time->attoseconds && *ticks * tab_seconds_per_tick(unit) == seconds;
    }
    const int64_t per_second = tab_ticks_per_second(unit);
    const int64_t tick = tab_ticks_per_second(RIDGE_UNIT_ATTOSECOND - (unit - RIDGE_UNIT_SECOND));
    const int64_t fraction = time->attoseconds ? time->attoseconds / tick : 0;
    /* The lowest ticks lie within a second that itself begins out of range. */
    const bool borrows = seconds < 0;
    return fraction * tick == time->attoseconds &&
           !__builtin_mul_overflow(seconds + borrows, per_second, ticks) &&
           !__builtin_add_overflow(*ticks, fraction - borrows * per_second, ticks);
}
