/* Reading times, zones and exact decimals from the text of a literal. Each function returns false
 * unless all of the text is such a value. */
#ifndef RL_EXPR_LITERAL_H
#define RL_EXPR_LITERAL_H

#include "expr/logical.h"

typedef struct rl_time {
    int64_t ticks;        /* From the epoch in UTC, if there is an offset. */
    ridge_time_unit unit; /* Days, or else seconds or as much finer as the fraction needs. */
    bool has_offset;
    int offset; /* Seconds east of UTC. */
} rl_time;

/* ISO 8601: a date, and perhaps T or a space, a time and an offset. */
bool rl_parse_instant(ridge_text text, rl_time *time);

/* "P1DT2H30M", "02:30:00" or "1 day 2.5 hours", perhaps after a sign. */
bool rl_parse_duration(ridge_text text, rl_time *time);

/* A zone whose offset never changes: UTC by any of its names, "+05:30" or "Etc/GMT-2". */
bool rl_parse_zone(ridge_text text, int *offset);

/* The same for a timestamp's zone. Without one the offset is 0. */
bool rl_fixed_offset(const ridge_logical_type *type, int *offset);

/* What date_trunc keeps whole: so many months, or else one tick of a unit. */
typedef struct rl_period {
    int months;
    ridge_time_unit unit;
} rl_period;

bool rl_parse_period(ridge_text text, rl_period *period);

typedef struct rl_decimal {
    rl_wide digits;
    int scale; /* As small as it can be, but not negative. */
} rl_decimal;

bool rl_parse_decimal(ridge_text text, rl_decimal *decimal);

/* The decimal that a float constant stands for: as `ast` spells it if that is a number, and
 * otherwise the one of at most 15 digits that rounds to `value`. */
bool rl_decimal_of_constant(const rl_ast *ast, double value, rl_decimal *decimal);

#endif
