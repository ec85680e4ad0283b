/* Times in ISO 8601, for any ticks of any unit. */
#include "io/table/times.h"

#include "base/calendar.h"
#include "os/compat.h"

static uint64_t magnitude_of(int64_t value) {
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static int64_t floor_mod(int64_t value, int64_t divisor) {
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

static char *put_two(char *out, char before, int64_t value) {
    *out++ = before;
    *out++ = (char)('0' + value / 10);
    *out++ = (char)('0' + value % 10);
    return out;
}

static char *put_whole(char *out, uint64_t value) {
    return rio_print_number(out, RIDGE_U64, &value);
}

/* In threes, as far as they are needed. */
static char *put_fraction(char *out, int64_t ticks, int64_t per_second) {
    if (ticks)
        *out++ = '.';
    for (; ticks && per_second >= 1000; ticks %= per_second) {
        per_second /= 1000;
        const int64_t three = ticks / per_second;
        out = put_two(out, (char)('0' + three / 100), three % 100);
    }
    return out;
}

/* The year is `years` after date.year, a sum that need not fit in 64 signed bits. */
static char *put_date(char *out, rl_date date, int64_t years) {
    const bool is_negative = years < -date.year;
    const uint64_t sum = (uint64_t)years + (uint64_t)date.year, year = is_negative ? -sum : sum;
    if (is_negative || year > 9999)
        *out++ = is_negative ? '-' : '+';
    if (year > 9999) {
        out = put_whole(out, year);
    } else {
        *out++ = (char)('0' + year / 1000);
        out = put_two(out, (char)('0' + year / 100 % 10), (int64_t)year % 100);
    }
    return put_two(put_two(out, '-', date.month), '-', date.day);
}

static char *put_clock(char *out, int64_t seconds) {
    *out++ = (char)('0' + seconds / 36000);
    *out++ = (char)('0' + seconds / 3600 % 10);
    return put_two(put_two(out, ':', seconds / 60 % 60), ':', seconds % 60);
}

static char *put_offset(char *out, int32_t offset) {
    const int minutes = abs(offset) / 60;
    return put_two(put_two(out, offset < 0 ? '-' : '+', minutes / 60), ':', minutes % 60);
}

void tab_name_zone(char name[TAB_ZONE_BYTES], int32_t offset) {
    *(offset ? put_offset(name, offset) : stpcpy(name, "UTC")) = '\0';
}

static char *put_instant(char *out, const ridge_logical_type *type, int32_t offset, int64_t ticks) {
    const ridge_time_unit unit = type->unit;
    const int64_t per_second = tab_ticks_per_second(unit);
    /* Whole eras are set aside, so that no product overflows. */
    int64_t years = 0, days, seconds = offset, fraction = 0;
    if (unit <= RIDGE_UNIT_MONTH) {
        const int64_t per_year = unit == RIDGE_UNIT_MONTH ? 12 : 1, per_era = 400 * per_year;
        const int64_t rest = ticks % per_era;
        years = ticks / per_era * 400;
        days = rl_days_from_civil(
            (rl_date){1970 + rl_floor_div(rest, per_year), 1 + (int)floor_mod(rest, per_year), 1});
    } else if (unit <= RIDGE_UNIT_DAY) {
        const int64_t length = unit == RIDGE_UNIT_WEEK ? 7 : 1;
        years = ticks / RL_ERA_DAYS * 400 * length;
        days = ticks % RL_ERA_DAYS * length;
    } else {
        const int64_t length = tab_seconds_per_tick(unit), whole = rl_floor_div(ticks, per_second);
        fraction = floor_mod(ticks, per_second);
        days = whole / (RL_DAY_SECONDS / length);
        seconds += whole % (RL_DAY_SECONDS / length) * length;
    }
    out = put_date(out, rl_civil_from_days(days + rl_floor_div(seconds, RL_DAY_SECONDS)), years);
    if (type->kind == RIDGE_LOGICAL_DATE)
        return out;
    *out++ = 'T';
    out = put_fraction(put_clock(out, floor_mod(seconds, RL_DAY_SECONDS)), fraction, per_second);
    return !type->zone ? out : offset ? put_offset(out, offset) : stpcpy(out, "Z");
}

/* Hours are not carried into days, which ISO 8601 lets have other lengths than 24 hours. */
static char *put_duration(char *out, ridge_time_unit unit, int64_t ticks) {
    out = stpcpy(out, ticks < 0 ? "-P" : "P");
    if (unit <= RIDGE_UNIT_DAY)
        return stpcpy(put_whole(out, magnitude_of(ticks)), tab_unit_name(unit));
    const uint64_t per_second = (uint64_t)tab_ticks_per_second(unit);
    const uint64_t length = (uint64_t)tab_seconds_per_tick(unit);
    const uint64_t whole = magnitude_of(ticks) / per_second, hours = whole / (3600 / length);
    const uint64_t seconds = whole % (3600 / length) * length;
    const uint64_t fraction = magnitude_of(ticks) % per_second;
    *out++ = 'T';
    if (hours)
        out = stpcpy(put_whole(out, hours), "H");
    if (seconds >= 60)
        out = stpcpy(put_whole(out, seconds / 60), "M");
    if (!(seconds % 60) && !fraction && ticks)
        return out;
    return stpcpy(
        put_fraction(put_whole(out, seconds % 60), (int64_t)fraction, (int64_t)per_second), "S");
}

char *tab_print_time(char *out, const ridge_logical_type *type, int32_t offset, int64_t ticks) {
    if (type->kind == RIDGE_LOGICAL_DATE || type->kind == RIDGE_LOGICAL_TIMESTAMP)
        return put_instant(out, type, offset, ticks);
    if (type->kind == RIDGE_LOGICAL_DURATION || type->unit < RIDGE_UNIT_DAY || ticks < 0)
        return put_duration(out, type->unit, ticks);
    const int64_t per_second = tab_ticks_per_second(type->unit), whole = ticks / per_second;
    const int64_t length = tab_seconds_per_tick(type->unit);
    if (whole >= RL_DAY_SECONDS / length)
        return put_duration(out, type->unit, ticks);
    return put_fraction(put_clock(out, whole * length), ticks % per_second, per_second);
}
