#include "expr/literal.h"

#include "base/calendar.h"
#include "os/compat.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ATTO_DIGITS = 18 };

typedef struct scanner {
    const char *at, *end;
} scanner;

static bool take(scanner *s, const char *any) {
    const bool is_next = s->at < s->end && *s->at && strchr(any, *s->at);
    s->at += is_next;
    return is_next;
}

static void skip_spaces(scanner *s) {
    while (take(s, " "))
        continue;
}

static scanner trimmed(ridge_text text) {
    scanner s = {text.bytes ? text.bytes : ""};
    s.end = s.at + text.length;
    skip_spaces(&s);
    while (s.end > s.at && s.end[-1] == ' ')
        s.end--;
    return s;
}

static int count_digits(scanner s) {
    int count = 0;
    while (count < 100 && take(&s, "0123456789"))
        count++;
    return count;
}

/* Takes `least` digits, and more if there are, up to `most`. Gives -1 if there are too few. */
static int64_t number(scanner *s, int least, int most) {
    const int count = (int)rl_min(count_digits(*s), most);
    int64_t value = 0;
    for (int i = 0; i < count; i++)
        value = 10 * value + (*s->at++ - '0');
    return count < least ? -1 : value;
}

/* A decimal mark and its digits, in parts of 10^18; or 0. */
static rl_wide fraction(scanner *s) {
    scanner digits = *s;
    if (!take(&digits, ".,") || !count_digits(digits))
        return 0;
    const int count = (int)rl_min(count_digits(digits), ATTO_DIGITS);
    *s = digits;
    return number(s, 1, count) * rl_power_of_ten(ATTO_DIGITS - count);
}

static int sign_of(scanner *s) {
    return take(s, "-") ? -1 : (take(s, "+"), 1);
}

static bool is_word(scanner s, const char *word) {
    const size_t length = strlen(word);
    return (size_t)(s.end - s.at) == length && !strncasecmp(s.at, word, length);
}

static bool take_prefix(scanner *s, const char *word) {
    const size_t length = strlen(word);
    const bool is_next = (size_t)(s->end - s->at) >= length && !strncasecmp(s->at, word, length);
    s->at += is_next ? length : 0;
    return is_next;
}

/* In the coarsest unit that is exact: days if they are allowed, or else seconds or less. */
static bool in_ticks(rl_wide attoseconds, bool allows_days, rl_time *time) {
    time->unit = allows_days ? RIDGE_UNIT_DAY : RIDGE_UNIT_SECOND;
    while (attoseconds % rl_tick_length(time->unit))
        time->unit = rl_finer_unit(time->unit + 1, RIDGE_UNIT_SECOND);
    const rl_wide ticks = attoseconds / rl_tick_length(time->unit);
    time->ticks = (int64_t)ticks;
    return time->ticks == ticks;
}

/* Minutes and seconds after the hours, with colons or without. Gives attoseconds, or -1. */
static rl_wide clock_time(scanner *s, int64_t hours) {
    const bool has_colons = take(s, ":");
    const int64_t minutes = has_colons || count_digits(*s) ? number(s, 2, 2) : 0;
    const bool has_seconds = has_colons ? take(s, ":") : count_digits(*s) > 0;
    const int64_t seconds = has_seconds ? number(s, 2, 2) : 0;
    if (hours < 0 || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 59)
        return -1;
    return (hours * 3600 + minutes * 60 + seconds) * rl_tick_length(RIDGE_UNIT_SECOND) +
           (has_seconds ? fraction(s) : 0);
}

bool rl_parse_zone(ridge_text text, int *offset) {
    static const char *const names[] = {"Z",         "UTC",  "UCT",  "GMT",
                                        "Universal", "Zulu", "GMT0", "Greenwich"};
    scanner s = trimmed(text);
    const bool is_posix = take_prefix(&s, "Etc/");
    *offset = 0;
    for (int i = 0; i < RL_COUNT(names); i++)
        if (is_word(s, names[i]))
            return true;
    if ((is_posix && !take_prefix(&s, "GMT")) || s.at == s.end || count_digits(s))
        return false;
    /* The Etc/GMT zones count westward. */
    const int sign = sign_of(&s) * (is_posix ? -1 : 1);
    const rl_wide east = clock_time(&s, number(&s, is_posix ? 1 : 2, 2));
    const rl_wide second = rl_tick_length(RIDGE_UNIT_SECOND);
    *offset = sign * (int)(east / second);
    return s.at == s.end && east >= 0 && east % second == 0 && east / second < RL_DAY_SECONDS;
}

bool rl_fixed_offset(const ridge_logical_type *type, int *offset) {
    const char *zone = type->zone ? type->zone : "UTC";
    return rl_parse_zone((ridge_text){zone, (int64_t)strlen(zone)}, offset) &&
           !type->has_mixed_offsets;
}

static bool take_date(scanner *s, rl_date *date) {
    const bool is_expanded = s->at < s->end && !count_digits(*s);
    const int sign = sign_of(s);
    const int64_t year = number(s, 4, is_expanded ? 9 : 4);
    const bool has_dashes = take(s, "-");
    date->year = sign * year;
    date->month = (int)number(s, has_dashes ? 1 : 2, 2);
    if (has_dashes && !take(s, "-"))
        return false;
    date->day = (int)number(s, has_dashes ? 1 : 2, 2);
    return year >= 0 && date->month >= 1 && date->month <= 12 && date->day >= 1 &&
           date->day <= rl_days_in_month(date->year, date->month);
}

bool rl_parse_instant(ridge_text text, rl_time *time) {
    scanner s = trimmed(text);
    rl_date date;
    *time = (rl_time){.unit = RIDGE_UNIT_DAY};
    if (!take_date(&s, &date))
        return false;
    time->ticks = rl_days_from_civil(date);
    if (s.at == s.end)
        return true;
    const rl_wide day = rl_tick_length(RIDGE_UNIT_DAY);
    const rl_wide clock = take(&s, "Tt ") ? clock_time(&s, number(&s, 1, 2)) : -1;
    time->has_offset = s.at < s.end;
    if (clock < 0 || clock > day ||
        (time->has_offset && !rl_parse_zone((ridge_text){s.at, s.end - s.at}, &time->offset)))
        return false;
    return in_ticks(time->ticks * day + clock - time->offset * rl_tick_length(RIDGE_UNIT_SECOND),
                    false, time);
}

bool rl_parse_period(ridge_text text, rl_period *period) {
    static const struct {
        const char *name;
        rl_period period;
    } periods[] = {{"year", {12}},
                   {"quarter", {3}},
                   {"month", {1}},
                   {"week", {0, RIDGE_UNIT_WEEK}},
                   {"day", {0, RIDGE_UNIT_DAY}},
                   {"hour", {0, RIDGE_UNIT_HOUR}},
                   {"minute", {0, RIDGE_UNIT_MINUTE}},
                   {"second", {0, RIDGE_UNIT_SECOND}},
                   {"millisecond", {0, RIDGE_UNIT_MILLISECOND}},
                   {"microsecond", {0, RIDGE_UNIT_MICROSECOND}},
                   {"nanosecond", {0, RIDGE_UNIT_NANOSECOND}}};
    scanner s = trimmed(text);
    s.end -= s.end > s.at && (s.end[-1] | 0x20) == 's';
    for (int i = 0; i < RL_COUNT(periods); i++)
        if (is_word(s, periods[i].name)) {
            *period = periods[i].period;
            return true;
        }
    return false;
}

/* The unit after a number in a duration, or 0. */
static ridge_time_unit take_unit(scanner *s, bool is_iso, bool is_after_t) {
    if (is_iso && is_after_t)
        return take(s, "Hh")   ? RIDGE_UNIT_HOUR
               : take(s, "Mm") ? RIDGE_UNIT_MINUTE
               : take(s, "Ss") ? RIDGE_UNIT_SECOND
                               : 0;
    if (is_iso)
        return take(s, "Ww") ? RIDGE_UNIT_WEEK : take(s, "Dd") ? RIDGE_UNIT_DAY : 0;
    skip_spaces(s);
    const char *word = s->at;
    while (s->at < s->end && (*s->at | 0x20) >= 'a' && (*s->at | 0x20) <= 'z')
        s->at++;
    rl_period period = {0};
    rl_parse_period((ridge_text){word, s->at - word}, &period);
    take(s, ",");
    skip_spaces(s);
    return period.unit;
}

bool rl_parse_duration(ridge_text text, rl_time *time) {
    const rl_wide one = rl_power_of_ten(ATTO_DIGITS);
    scanner s = trimmed(text);
    const int sign = sign_of(&s);
    const bool is_iso = take(&s, "Pp");
    bool is_after_t = false;
    rl_wide total = 0;
    *time = (rl_time){0};
    do {
        is_after_t |= is_iso && take(&s, "Tt");
        const int64_t whole = number(&s, 1, RL_I64_DIGITS);
        rl_wide part;
        if (whole < 0)
            return false;
        if (!is_iso && s.at < s.end && *s.at == ':') {
            part = whole < INT32_MAX ? clock_time(&s, whole) : -1;
        } else {
            const rl_wide rest = fraction(&s);
            const ridge_time_unit unit = take_unit(&s, is_iso, is_after_t);
            const rl_wide length = unit ? rl_tick_length(unit) : 0;
            if (!unit || __builtin_mul_overflow(whole, length, &part) ||
                __builtin_add_overflow(
                    part, length >= one ? rest * (length / one) : rest * length / one, &part))
                return false;
        }
        if (part < 0 || __builtin_add_overflow(total, part, &total))
            return false;
    } while (s.at < s.end);
    return in_ticks(sign * total, true, time);
}

static bool append_digit(rl_wide *digits, int digit) {
    const bool fits = *digits < rl_power_of_ten(RL_DECIMAL_DIGITS - 1);
    *digits = fits ? 10 * *digits + digit : *digits;
    return fits;
}

bool rl_parse_decimal(ridge_text text, rl_decimal *decimal) {
    scanner s = trimmed(text);
    const int sign = sign_of(&s);
    /* Zeros are held back until another digit follows, so that those at the end take no room. */
    int64_t scale = 0, zeros = 0, count = 0;
    rl_wide digits = 0;
    for (bool is_after_point = false;; count++) {
        is_after_point = is_after_point || take(&s, ".");
        const int digit = (int)number(&s, 1, 1);
        if (digit < 0)
            break;
        scale += is_after_point;
        for (; digit && zeros; zeros--)
            if (!append_digit(&digits, 0))
                return false;
        if (digit && !append_digit(&digits, digit))
            return false;
        zeros += !digit;
    }
    if (take(&s, "eE")) {
        const int direction = sign_of(&s);
        const int64_t exponent = number(&s, 1, 3);
        if (exponent < 0)
            return false;
        scale -= direction * exponent;
    }
    for (scale = digits ? scale - zeros : 0; scale < 0; scale++)
        if (!append_digit(&digits, 0))
            return false;
    *decimal = (rl_decimal){sign * digits, (int)rl_min(scale, INT16_MAX)};
    return count && s.at == s.end && scale <= RL_DECIMAL_DIGITS;
}

bool rl_decimal_of_constant(const rl_ast *ast, double value, rl_decimal *decimal) {
    const rl_span span = ast->span;
    const rl_ast *number = ast->opcode == RL_AST_NEGATE ? ast->arguments[0] : ast;
    if (number->opcode == RL_AST_LITERAL &&
        rl_parse_decimal((ridge_text){span.source + span.first, span.end - span.first}, decimal))
        return true;
    char printed[48], plain[48];
    snprintf(printed, sizeof printed, "%+.*e", DBL_DIG - 1, value);
    if (!isfinite(value) || strtod(printed, NULL) != value)
        return false;
    /* The locale chooses the decimal mark. */
    const int length =
        snprintf(plain, sizeof plain, "%.2s.%s", printed, strrchr(printed, 'e') - (DBL_DIG - 1));
    return rl_parse_decimal((ridge_text){plain, length}, decimal);
}
