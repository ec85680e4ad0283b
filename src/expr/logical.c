#include "expr/logical.h"

#include "base/calendar.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *rl_logical_name(const ridge_logical_type *type) {
    static const char *const names[] = {"a number",
                                        [RIDGE_LOGICAL_DATE] = "a date",
                                        [RIDGE_LOGICAL_TIMESTAMP] = "a timestamp",
                                        [RIDGE_LOGICAL_TIME_OF_DAY] = "a time of day",
                                        [RIDGE_LOGICAL_DURATION] = "a duration",
                                        [RIDGE_LOGICAL_DECIMAL] = "a decimal",
                                        [RIDGE_LOGICAL_CATEGORY] = "an ordered category",
                                        [RIDGE_LOGICAL_OPAQUE] = "a list, a struct or the like"};
    return names[rl_logical_kind(type)];
}

static const char *flaw_of_categories(const ridge_logical_type *type) {
    const ridge_column *values = type->categories;
    if (type->category_count < 0 || type->category_count > INT32_MAX)
        return "needs a category_count from 0 to 2147483647";
    if (!values)
        return NULL;
    if (values->nulls || values->reserved[1] || (type->category_count && !values->data) ||
        rl_element_bytes(values) < 1 || rl_is_category(values->logical) ||
        rl_is_opaque(values->logical) || rl_logical_flaw(values))
        return "needs categories that are numbers, times or text, without NULL";
    return NULL;
}

const char *rl_logical_flaw(const ridge_column *column) {
    const ridge_logical_type *type = column->logical;
    if (type && type->size < sizeof *type)
        return "has a logical type whose size is not set";
    if (column->form == RIDGE_FORM_INT128 && !rl_is_decimal(type))
        return "has 128 bits, which only a decimal may";
    if (!type)
        return NULL;
    if (type->kind < RIDGE_LOGICAL_DATE || type->kind > RIDGE_LOGICAL_OPAQUE)
        return "has a logical type of no valid kind";
    if (rl_kind_of(column) != RL_INTEGER ||
        (column->form == RIDGE_FORM_NUMBER && column->type == RIDGE_U64 && !rl_is_category(type)))
        return "has a logical type, which needs integers other than u64";
    if (rl_is_time(type) && (type->unit < RIDGE_UNIT_YEAR || type->unit > RIDGE_UNIT_ATTOSECOND))
        return "is a time without a valid unit";
    if ((type->zone && type->kind != RIDGE_LOGICAL_TIMESTAMP) ||
        (type->has_mixed_offsets && !type->zone))
        return "has a zone but is no timestamp, or has mixed offsets but no zone";
    if (rl_is_decimal(type) && (type->precision < 1 || type->precision > RL_DECIMAL_DIGITS ||
                                type->scale < -RL_MOST_SCALE || type->scale > RL_MOST_SCALE))
        return "needs a precision from 1 to 38, and a scale from -76 to 76";
    return rl_is_category(type) ? flaw_of_categories(type) : NULL;
}

static bool same_categories(const ridge_logical_type *a, const ridge_logical_type *b) {
    const ridge_column *x = a->categories, *y = b->categories;
    if (a->category_count != b->category_count || !x != !y)
        return false;
    if (!x)
        return a->tag == b->tag;
    if (rl_kind_of(x) != rl_kind_of(y) || !rl_same_meaning(x->logical, y->logical))
        return false;
    for (int64_t i = 0; i < a->category_count && x != y; i++) {
        const rl_cell mine = rl_read_cell(x, i), theirs = rl_read_cell(y, i);
        if (rl_order_cells(&mine, &theirs))
            return false;
    }
    return true;
}

bool rl_same_meaning(const ridge_logical_type *a, const ridge_logical_type *b) {
    if (!a || !b || a == b)
        return a == b;
    if (rl_is_time(a))
        return rl_is_time(b) && rl_is_instant(a) == rl_is_instant(b) && a->unit == b->unit &&
               !a->zone == !b->zone;
    if (a->kind != b->kind)
        return false;
    return rl_is_decimal(a)    ? a->scale == b->scale
           : rl_is_category(a) ? same_categories(a, b)
                               : a->tag == b->tag;
}

bool rl_same_type(const ridge_column *a, const ridge_column *b) {
    const ridge_logical_type *x = a->logical, *y = b->logical;
    if (!rl_same_element(a, b) || !rl_same_meaning(x, y))
        return false;
    return !x || (x->kind == y->kind && x->precision == y->precision && x->tag == y->tag &&
                  !x->has_mixed_offsets == !y->has_mixed_offsets &&
                  (!x->zone || !strcmp(x->zone, y->zone)));
}

static ridge_status keep_categories(rl_arena *arena, ridge_logical_type *type) {
    const ridge_column *given = type->categories;
    const bool is_text = rl_kind_of(given) == RL_TEXT;
    ridge_column kept = {"categories", is_text ? RIDGE_FORM_TEXT : given->form, given->type,
                         .logical = given->logical};
    const int64_t width = rl_element_bytes(&kept);
    RL_TRY(rl_keep_logical(arena, &kept.logical));
    RL_TRY(rl_arena_alloc(arena, type->category_count * width, &kept.data));
    for (int64_t i = 0; i < type->category_count; i++) {
        const void *element = rl_column_from(given, i).data;
        ridge_text text;
        if (is_text) {
            text = rl_read_text(given, element);
            RL_TRY(rl_keep_text(arena, &text));
        }
        memcpy((char *)kept.data + i * width, is_text ? &text : element, (size_t)width);
    }
    void *block;
    RL_TRY(rl_arena_alloc(arena, sizeof kept, &block));
    type->categories = memcpy(block, &kept, sizeof kept);
    return RIDGE_OK;
}

ridge_status rl_keep_logical(rl_arena *arena, const ridge_logical_type **type) {
    if (!*type)
        return RIDGE_OK;
    void *block;
    RL_TRY(rl_arena_alloc(arena, sizeof **type, &block));
    ridge_logical_type *copy = memcpy(block, *type, sizeof *copy);
    copy->size = sizeof *copy;
    if (copy->zone) {
        ridge_text zone = {copy->zone, (int64_t)strlen(copy->zone)};
        RL_TRY(rl_keep_text(arena, &zone));
        copy->zone = zone.bytes;
    }
    if (rl_is_category(copy) && copy->categories)
        RL_TRY(keep_categories(arena, copy));
    *type = copy;
    return RIDGE_OK;
}

const ridge_logical_type *rl_new_logical(rl_arena *arena, ridge_logical_type type) {
    type.size = sizeof type;
    return memcpy(rl_take(arena, sizeof type), &type, sizeof type);
}

rl_wide rl_power_of_ten(int64_t exponent) {
    const rl_wide half = exponent > 1 ? rl_power_of_ten(exponent / 2) : 1;
    return half * half * (exponent % 2 ? 10 : 1);
}

double rl_real_power_of_ten(int64_t exponent) {
    char text[16];
    snprintf(text, sizeof text, "1e%d", (int)exponent);
    return strtod(text, NULL);
}

rl_wide rl_tick_length(ridge_time_unit unit) {
    static const int seconds[] = {[RIDGE_UNIT_WEEK] = 7 * RL_DAY_SECONDS,
                                  [RIDGE_UNIT_DAY] = RL_DAY_SECONDS,
                                  [RIDGE_UNIT_HOUR] = 3600,
                                  [RIDGE_UNIT_MINUTE] = 60};
    if (unit < RIDGE_UNIT_SECOND)
        return seconds[unit] * rl_power_of_ten(18);
    return rl_power_of_ten(3 * (RIDGE_UNIT_ATTOSECOND - (int64_t)unit));
}
