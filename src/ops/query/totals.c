/* The types of reductions, and their values from totals. */
#include "ops/query/groups.h"

ridge_column rl_reduced_column(const ridge_column *argument, rl_reduction reduction,
                               ridge_logical_type *type) {
    const ridge_logical_type *logical = argument->logical;
    rl_kind kind = reduction == RL_REDUCE_COUNT ? RL_INTEGER : rl_kind_of(argument);
    if (rl_is_extreme(reduction) && logical)
        return (ridge_column){argument->name, argument->form, argument->type, .logical = logical};
    if (reduction == RL_REDUCE_SUM && rl_is_decimal(logical)) {
        *type = (ridge_logical_type){sizeof *type, logical->kind, .precision = RL_DECIMAL_DIGITS,
                                     .scale = logical->scale};
        return (ridge_column){argument->name, RIDGE_FORM_INT128, .logical = type};
    }
    if (reduction != RL_REDUCE_COUNT && rl_is_time(logical))
        return (ridge_column){argument->name, .type = RIDGE_I64, .logical = logical};
    if (reduction == RL_REDUCE_MEAN || reduction > RL_REDUCE_MAX ||
        (reduction == RL_REDUCE_SUM && kind == RL_FLOAT))
        kind = RL_DOUBLE;
    return rl_column_of_kind(argument->name, kind);
}

/* In limbs of 43 bits, each of which a double holds. */
static rl_dd double_double_of(rl_wide value) {
    const rl_wide mask = ((rl_wide)1 << 43) - 1;
    const rl_dd upper = rl_two_sum((double)(int64_t)(value >> 86) * 0x1p86,
                                   (double)(int64_t)(value >> 43 & mask) * 0x1p43);
    return rl_dd_add(upper, (rl_dd){(double)(int64_t)(value & mask)});
}

/* A float result: an extreme of floats, their sum, or any mean. */
static double real_of(const rl_total *total, rl_reduction reduction, const ridge_column *argument) {
    const int64_t count = reduction == RL_REDUCE_MEAN ? total->count : 1;
    if (rl_is_real(rl_kind_of(argument)))
        return reduction < RL_REDUCE_MIN ? rl_real_total_over(total, count) : total->real;
    rl_dd divisor = {(double)count};
    for (int64_t i = 0; rl_is_decimal(argument->logical) && i < argument->logical->scale; i++)
        divisor = rl_dd_multiply(divisor, (rl_dd){10});
    const rl_dd carried = {(double)total->carry * 0x1p128};
    return rl_dd_value(rl_dd_divide(rl_dd_add(carried, double_double_of(total->integer)), divisor));
}

/* The mean of times is rounded to the nearest tick. */
bool rl_write_total(const rl_total *total, rl_reduction reduction, const ridge_column *argument,
                    const ridge_column *column, int64_t row) {
    const rl_kind kind = rl_kind_of(column);
    rl_scalar value = {.text = {NULL, 0}};
    bool fits = true;
    if (reduction == RL_REDUCE_COUNT || !total->count) {
        value.integer = total->count;
    } else if (kind == RL_TEXT) {
        value.text = total->text;
    } else if (rl_is_real(kind)) {
        const double real = value.real = real_of(total, reduction, argument);
        if (kind == RL_FLOAT)
            value.f32 = (float)real;
    } else {
        rl_wide whole = total->integer;
        if (reduction == RL_REDUCE_MEAN)
            whole = (2 * whole + (whole < 0 ? -total->count : total->count)) / total->count / 2;
        memcpy(value.halves, &whole, sizeof whole);
        fits = !total->carry && (column->form == RIDGE_FORM_INT128 ? rl_fits_decimal(whole)
                                                                   : whole == value.integer);
    }
    const int64_t width = rl_element_bytes(column);
    memcpy((char *)column->data + row * width, &value, (size_t)width);
    return fits;
}

ridge_status rl_refuse_total(ridge_context *context, const ridge_column *column) {
    return RL_FAIL(context, RIDGE_ERROR_DATA,
                   "integer overflow: %.*s does not fit %s; cast its argument with f64()",
                   (int)(strrchr(column->name, ' ') - column->name), column->name,
                   rl_is_decimal(column->logical) ? "38 digits" : "64 bits");
}
