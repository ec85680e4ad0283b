/* The proleptic Gregorian calendar, without leap seconds. Days count from 1970-01-01.
 *
 * Both directions use Howard Hinnant's method: years begin in March, so that the leap day comes
 * last, and repeat in eras of 400 years. */
#ifndef RL_BASE_CALENDAR_H
#define RL_BASE_CALENDAR_H

#include "base/common.h"

enum {
    RL_DAY_SECONDS = 86400,
    RL_ERA_DAYS = 146097,
    RL_EPOCH_DAY = 719468, /* 1970-01-01, counted from 0000-03-01. */
};

typedef struct rl_date {
    int64_t year;
    int month, day; /* From 1. */
} rl_date;

/* For a positive divisor. */
RL_INLINE int64_t rl_floor_div(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

RL_INLINE int rl_days_in_month(int64_t year, int month) {
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + ((month + month / 8) & 1);
}

/* For years within 2^53 of 0. */
RL_INLINE int64_t rl_days_from_civil(rl_date date) {
    const int64_t year = date.year - (date.month <= 2), era = rl_floor_div(year, 400);
    const int year_of_era = (int)(year - era * 400), month = (date.month + 9) % 12;
    const int day_of_year = (153 * month + 2) / 5 + date.day - 1;
    const int day_of_era = 365 * year_of_era + year_of_era / 4 - year_of_era / 100 + day_of_year;
    return era * RL_ERA_DAYS + day_of_era - RL_EPOCH_DAY;
}

/* For days within 2^62 of 0. */
RL_INLINE rl_date rl_civil_from_days(int64_t days) {
    const int64_t era = rl_floor_div(days + RL_EPOCH_DAY, RL_ERA_DAYS);
    const int day = (int)(days + RL_EPOCH_DAY - era * RL_ERA_DAYS);
    const int year = (day - day / 1460 + day / 36524 - day / (RL_ERA_DAYS - 1)) / 365;
    const int day_of_year = day - (365 * year + year / 4 - year / 100);
    const int month = (5 * day_of_year + 2) / 153;
    const rl_date date = {era * 400 + year + (month >= 10), (month + 2) % 12 + 1,
                          day_of_year - (153 * month + 2) / 5 + 1};
    return date;
}

#endif
