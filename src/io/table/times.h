/* Dates, timestamps, times of day and durations as text. times.c reads the spellings that people
 * and programs use, and write_time.c writes ISO 8601. */
#ifndef RIDGE_IO_TABLE_TIMES_H
#define RIDGE_IO_TABLE_TIMES_H

#include "io/table/numerals.h"

/* What a time's spelling shows. */
enum {
    TAB_TIME_DATE = 1 << 0,
    TAB_TIME_STAMP = 1 << 1,
    TAB_TIME_CLOCK = 1 << 2,
    TAB_TIME_DURATION = 1 << 3,
    /* Jan 2024, or 10:00 EST: it has an order, which text would get wrong, but no one value. */
    TAB_TIME_VAGUE = 1 << 4,

    TAB_TIME_LOCAL = 1 << 5, /* A date, or a timestamp without an offset. */
    TAB_TIME_ZONED = 1 << 6,
    TAB_TIME_NOT_ISO = 1 << 7,
    TAB_TIME_SPACED = 1 << 8, /* Between the date and the time. */
    TAB_TIME_WITH_T = 1 << 9,

    /* The orders that three numbers such as 31/01/24 rule out. */
    TAB_TIME_NOT_DMY = 1 << 10,
    TAB_TIME_NOT_MDY = 1 << 11,
    TAB_TIME_NOT_YMD = 1 << 12,
    TAB_TIME_UNORDERED = 1 << 13, /* It is such a date. */
    TAB_TIME_SWAPPABLE = 1 << 14, /* Its first two numbers differ. */
    TAB_TIME_SHORT_YEAR = 1 << 15,

    TAB_TIME_HOURS = 1 << 16,   /* Two numbers, as in 9:30, read as hours and minutes. */
    TAB_TIME_MINUTES = 1 << 17, /* Two that may or must be minutes and seconds: 45:30, 1:23.4. */

    TAB_TIME_INSTANT = TAB_TIME_DATE | TAB_TIME_STAMP,
    TAB_TIME_SPAN = TAB_TIME_CLOCK | TAB_TIME_DURATION,
    TAB_TIME_NO_ORDER = TAB_TIME_NOT_DMY | TAB_TIME_NOT_MDY | TAB_TIME_NOT_YMD,
};

/* Years of two digits are from this one on, as in POSIX. */
enum { TAB_FIRST_SHORT_YEAR = 1969 };

typedef struct tab_time {
    unsigned traits;
    int32_t date[3];     /* The year, month and day; as written if it is unordered. */
    int32_t offset;      /* Seconds ahead of UTC. */
    int64_t seconds;     /* From midnight, or the duration's. Rounded down. */
    int64_t attoseconds; /* The rest. */
} tab_time;

static inline unsigned tab_ruled_out(rio_date_order order) {
    return order ? TAB_TIME_NOT_DMY << (order - RIO_DAY_FIRST) : 0;
}

/* Takes text without blanks around it. False if it is no time, as for the 30th of February. */
bool tab_scan_time(rio_span text, tab_time *time);

/* Takes all of "Z", "UTC", "+01:00" or the like. */
bool tab_scan_offset(rio_span text, int32_t *offset);

/* For days and shorter units. An instant counts in UTC. False if the ticks would lose something or
 * overflow, or if the date needs another order. */
bool tab_time_ticks(const tab_time *time, rio_date_order order, ridge_time_unit unit,
                    int64_t *ticks);

/* For seconds and shorter units. */
static inline int64_t tab_ticks_per_second(ridge_time_unit unit) {
    int64_t ticks = 1;
    for (int finer = RIDGE_UNIT_SECOND; finer < (int)unit; finer++)
        ticks *= 1000;
    return ticks;
}

/* For weeks to seconds. */
static inline int64_t tab_seconds_per_tick(ridge_time_unit unit) {
    static const int64_t seconds[] = {604800, 86400, 3600, 60, 1};
    return unit < RIDGE_UNIT_SECOND ? seconds[unit - RIDGE_UNIT_WEEK] : 1;
}

/* NumPy's name of a unit, such as "ms"; and the unit of a name, or 0. */
const char *tab_unit_name(ridge_time_unit unit);
ridge_time_unit tab_unit_named(rio_span name);

enum { TAB_ZONE_BYTES = sizeof "+05:30" };

typedef struct tab_logical {
    ridge_logical_type type;
    char zone[TAB_ZONE_BYTES];
} tab_logical;

/* The library's form of a type, in *logical; or NULL if it is no time. */
const ridge_logical_type *tab_describe_time(const rio_time_type *time, tab_logical *logical);

/* ---- write_time.c ---- */

enum { TAB_TIME_BYTES = 80 };

/* Writes no terminator, in room for TAB_TIME_BYTES, and returns the end. `offset` is the zone's. */
char *tab_print_time(char *out, const ridge_logical_type *type, int32_t offset, int64_t ticks);

/* Writes the terminated name of a zone: "UTC" or "+05:30". */
void tab_name_zone(char name[TAB_ZONE_BYTES], int32_t offset);

#endif
