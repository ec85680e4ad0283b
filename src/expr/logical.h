/* Logical types: what a column's integers stand for. NULL is the type of a plain column. */
#ifndef RL_EXPR_LOGICAL_H
#define RL_EXPR_LOGICAL_H

#include "expr/column.h"

enum { RL_DECIMAL_DIGITS = 38, RL_MOST_SCALE = 76, RL_I64_DIGITS = 18 };

static inline ridge_logical_kind rl_logical_kind(const ridge_logical_type *type) {
    return type ? type->kind : 0;
}

static inline bool rl_is_instant(const ridge_logical_type *type) {
    return type && (type->kind == RIDGE_LOGICAL_DATE || type->kind == RIDGE_LOGICAL_TIMESTAMP);
}

/* A time of day computes as the duration since midnight. */
static inline bool rl_is_duration(const ridge_logical_type *type) {
    return type &&
           (type->kind == RIDGE_LOGICAL_TIME_OF_DAY || type->kind == RIDGE_LOGICAL_DURATION);
}

static inline bool rl_is_time(const ridge_logical_type *type) {
    return rl_is_instant(type) || rl_is_duration(type);
}

static inline bool rl_is_decimal(const ridge_logical_type *type) {
    return rl_logical_kind(type) == RIDGE_LOGICAL_DECIMAL;
}

static inline bool rl_is_category(const ridge_logical_type *type) {
    return rl_logical_kind(type) == RIDGE_LOGICAL_CATEGORY;
}

static inline bool rl_is_opaque(const ridge_logical_type *type) {
    return rl_logical_kind(type) == RIDGE_LOGICAL_OPAQUE;
}

/* For messages, such as "a date". */
const char *rl_logical_name(const ridge_logical_type *type);

/* NULL, or what is wrong with the logical type of a column that is otherwise sound. */
const char *rl_logical_flaw(const ridge_column *column);

/* Whether equal integers of the two types are equal values. */
bool rl_same_meaning(const ridge_logical_type *a, const ridge_logical_type *b);

/* Whether the columns differ in nothing but their names, NULL flags and places. */
bool rl_same_type(const ridge_column *a, const ridge_column *b);

/* Replaces *type with a copy in the arena of it and of all that it points at. */
ridge_status rl_keep_logical(rl_arena *arena, const ridge_logical_type **type);

/* Within an attempt: a copy of the struct alone. */
const ridge_logical_type *rl_new_logical(rl_arena *arena, ridge_logical_type type);

/* For exponents from 0 to RL_DECIMAL_DIGITS. */
rl_wide rl_power_of_ten(int64_t exponent);

/* The double nearest to any power of ten that a scale can be. */
double rl_real_power_of_ten(int64_t exponent);

static inline bool rl_fits_decimal(rl_wide digits) {
    const rl_wide limit = rl_power_of_ten(RL_DECIMAL_DIGITS);
    return digits < limit && digits > -limit;
}

/* In attoseconds, for a week or less. */
rl_wide rl_tick_length(ridge_time_unit unit);

static inline ridge_time_unit rl_finer_unit(ridge_time_unit a, ridge_time_unit b) {
    return a > b ? a : b;
}

#endif
