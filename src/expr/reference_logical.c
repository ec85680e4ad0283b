/* The reference for times, decimals and categories. The calendar is the C library's. */
#include "base/calendar.h"
#include "expr/literal.h"
#include "expr/reference.h"
#include "os/compat.h"

#include <time.h>

/* Beyond this the C library's years overflow. */
static const int64_t most_seconds = (int64_t)1 << 55;

static rl_truth typed(rl_truth value, ridge_logical_type type) {
    value.type = type;
    value.is_untyped = false;
    return value;
}

static rl_truth plain(rl_truth value) {
    return typed(value, (ridge_logical_type){0});
}

static rl_truth applied(rl_ast_opcode opcode, rl_truth a, rl_truth b) {
    return rl_reference_apply(&(rl_ast){opcode, .count = 2}, (rl_truth[]){a, b});
}

static rl_truth holding(rl_truth value, rl_wide integer, bool fits) {
    value.overflows |= !fits && !value.cell.is_null;
    value.cell.kind = RL_INTEGER;
    value.cell.integer = fits ? integer : 0;
    return value;
}

static rl_truth with_ticks(rl_truth value, rl_wide ticks) {
    return holding(value, ticks, ticks == (int64_t)ticks);
}

/* Compares a * factor with b, where the product may pass any width but b does not. */
static rl_truth compared(rl_ast_opcode opcode, const rl_truth *pair, int scaled, rl_wide factor,
                         rl_wide again) {
    rl_wide values[] = {pair[0].cell.integer, pair[1].cell.integer}, product;
    if (__builtin_mul_overflow(values[scaled], factor, &product) ||
        __builtin_mul_overflow(product, again, &product))
        values[!scaled] = 0;
    else
        values[scaled] = product;
    return applied(opcode, plain(holding(pair[0], values[0] > values[1], true)),
                   plain(holding(pair[1], values[1] > values[0], true)));
}

/* ---- Times ---- */

static rl_wide floor_of(rl_wide value, rl_wide divisor) {
    return value / divisor - (value % divisor < 0);
}

static rl_truth in_unit(rl_truth time, ridge_time_unit unit) {
    const rl_wide from = rl_tick_length(time.type.unit), to = rl_tick_length(unit);
    rl_wide ticks = from < to ? floor_of(time.cell.integer, to / from) : 0;
    const bool wraps = from >= to && __builtin_mul_overflow(time.cell.integer, from / to, &ticks);
    time.type.unit = unit;
    return wraps ? holding(time, 0, false) : with_ticks(time, ticks);
}

static rl_truth at_least(rl_truth time, ridge_time_unit unit) {
    return in_unit(time, rl_finer_unit(time.type.unit, unit));
}

static rl_truth as_time(rl_truth value, bool prefers_duration) {
    ridge_logical_type *type = &value.type;
    rl_time time = {.unit = RIDGE_UNIT_DAY};
    if (value.is_untyped || value.cell.kind == RL_TEXT) {
        const bool is_instant =
            value.is_untyped ? !prefers_duration : rl_parse_instant(value.cell.text, &time);
        if (!is_instant && !value.is_untyped)
            rl_parse_duration(value.cell.text, &time);
        value.offset = time.offset;
        return typed(with_ticks(value, time.ticks),
                     (ridge_logical_type){.kind = is_instant ? RIDGE_LOGICAL_TIMESTAMP
                                                             : RIDGE_LOGICAL_DURATION,
                                          time.unit,
                                          time.has_offset ? "UTC" : NULL});
    }
    if (type->unit <= RIDGE_UNIT_MONTH) {
        const rl_wide months = value.cell.integer * (type->unit == RIDGE_UNIT_YEAR ? 12 : 1);
        const bool is_near = months == (int32_t)months;
        struct tm first = {.tm_year = 70, .tm_mon = is_near ? (int)months : 0, .tm_mday = 1};
        value.is_doubtful |= !is_near;
        value.cell.integer = timegm(&first) / RL_DAY_SECONDS;
        type->unit = RIDGE_UNIT_DAY;
    }
    return at_least(value, type->zone ? RIDGE_UNIT_SECOND : RIDGE_UNIT_DAY);
}

static rl_truth in_zone(rl_truth time, int offset) {
    time = at_least(time, RIDGE_UNIT_SECOND);
    const rl_wide shift =
        offset * (rl_tick_length(RIDGE_UNIT_SECOND) / rl_tick_length(time.type.unit));
    if (!time.type.zone)
        time = with_ticks(with_ticks(time, shift), time.cell.integer - shift);
    time.type.zone = "UTC";
    time.offset = offset;
    return time;
}

static void clear_below(rl_period period, struct tm *clock) {
    if (period.months) {
        clock->tm_mon -= clock->tm_mon % period.months;
        clock->tm_mday = 1;
    }
    clock->tm_mday -= period.unit == RIDGE_UNIT_WEEK ? (clock->tm_wday + 6) % 7 : 0;
    clock->tm_hour *= period.unit >= RIDGE_UNIT_HOUR;
    clock->tm_min *= period.unit >= RIDGE_UNIT_MINUTE;
    clock->tm_sec = 0;
}

static rl_truth of_calendar(rl_time_function function, rl_period period, rl_truth time) {
    rl_truth seconds = in_unit(time, RIDGE_UNIT_SECOND);
    const bool is_near = !seconds.overflows && seconds.cell.integer < most_seconds &&
                         seconds.cell.integer > -most_seconds;
    const time_t local = is_near ? (time_t)seconds.cell.integer + time.offset : 0;
    struct tm clock;
    gmtime_r(&local, &clock);
    seconds.is_doubtful |= !is_near;
    seconds.overflows = time.overflows;
    seconds.offset = function == RL_TIME_TRUNCATE ? time.offset : 0;
    if (function == RL_TIME_DATE)
        return typed(with_ticks(seconds, floor_of(local, RL_DAY_SECONDS)),
                     (ridge_logical_type){.kind = RIDGE_LOGICAL_DATE, RIDGE_UNIT_DAY});
    if (function == RL_TIME_TRUNCATE) {
        clear_below(period, &clock);
        return in_unit(with_ticks(seconds, timegm(&clock) - time.offset), time.type.unit);
    }
    const int parts[] = {[RL_TIME_YEAR] = clock.tm_year + 1900,
                         [RL_TIME_MONTH] = clock.tm_mon + 1,
                         [RL_TIME_DAY] = clock.tm_mday,
                         [RL_TIME_HOUR] = clock.tm_hour,
                         [RL_TIME_MINUTE] = clock.tm_min,
                         [RL_TIME_SECOND] = clock.tm_sec,
                         [RL_TIME_WEEKDAY] = clock.tm_wday ? clock.tm_wday : 7};
    return plain(with_ticks(seconds, parts[function]));
}

static rl_truth of_time_function(rl_time_function function, const rl_truth *given) {
    const bool takes_duration = function == RL_TIME_SECONDS || function == RL_TIME_INTERVAL;
    rl_truth time = as_time(given[function == RL_TIME_TRUNCATE], takes_duration);
    const rl_wide tick = rl_tick_length(time.type.unit), second = rl_tick_length(RIDGE_UNIT_SECOND);
    const rl_wide ratio = tick > second ? tick / second : second / tick;
    rl_period period = {0};
    int offset;
    switch (function) {
    case RL_TIME_INTERVAL:
        return time;
    case RL_TIME_TIMESTAMP:
        return at_least(time, RIDGE_UNIT_SECOND);
    case RL_TIME_AT_ZONE:
        rl_parse_zone(given[1].cell.text, &offset);
        return in_zone(time, offset);
    case RL_TIME_SECONDS:
        return applied(tick > second ? RL_AST_MULTIPLY : RL_AST_DIVIDE,
                       rl_reference_cast(plain(time), RIDGE_F64),
                       (rl_truth){.cell = {RL_INTEGER, .integer = ratio}});
    case RL_TIME_TRUNCATE:
        rl_parse_period(given[0].cell.text, &period);
        if (period.unit >= time.type.unit)
            return time;
        if (period.unit >= RIDGE_UNIT_SECOND)
            return in_unit(in_unit(time, period.unit), time.type.unit);
        return of_calendar(function, period, time);
    default:
        return of_calendar(function, period, time);
    }
}

static rl_truth of_two_times(const rl_ast *ast, rl_truth *given, rl_truth *pair) {
    const int time = !rl_is_time(&pair[0].type);
    const bool is_instant = rl_is_instant(&pair[time].type);
    const bool null_is_duration =
        !is_instant || ast->opcode == RL_AST_ADD || (ast->opcode == RL_AST_SUBTRACT && !time);
    for (int i = 0; i < 2; i++)
        pair[i] = as_time(pair[i], null_is_duration);
    const bool are_instants[] = {rl_is_instant(&pair[0].type), rl_is_instant(&pair[1].type)};
    for (int i = 0; i < 2 && are_instants[0] && are_instants[1]; i++)
        if (pair[!i].type.zone && !pair[i].type.zone)
            pair[i] = in_zone(pair[i], pair[!i].offset);
    const int coarse = pair[1].type.unit < pair[0].type.unit;
    const ridge_time_unit unit = pair[!coarse].type.unit;
    if (rl_compares(ast->opcode))
        return compared(ast->opcode, pair, coarse,
                        rl_tick_length(pair[coarse].type.unit) / rl_tick_length(unit), 1);
    rl_truth model =
        pair[are_instants[0] != are_instants[1] ? are_instants[1]
                                                : pair[0].is_literal && !pair[1].is_literal];
    if (ast->opcode == RL_AST_SUBTRACT && are_instants[1])
        model = (rl_truth){.type.kind = RIDGE_LOGICAL_DURATION};
    for (int i = 0; i < 2; i++)
        pair[i] = plain(in_unit(pair[i], unit));
    rl_truth result = rl_reference_apply(ast, given);
    model.type.unit = unit;
    result.offset = model.offset;
    return ast->opcode == RL_AST_DIVIDE ? result : typed(result, model.type);
}

static rl_truth of_times(const rl_ast *ast, rl_truth *given) {
    const int time = !rl_is_time(&given[0].type);
    switch (ast->opcode) {
    case RL_AST_TIME:
        return of_time_function(ast->detail, given);
    case RL_AST_CAST:
        return rl_reference_cast(plain(given[0]), ast->detail);
    case RL_AST_SUMMAND:
        return at_least(as_time(given[0], true),
                        ast->detail == RL_REDUCE_MEAN ? RIDGE_UNIT_MICROSECOND : RIDGE_UNIT_DAY);
    case RL_AST_NEGATE:
    case RL_AST_ABS:
    case RL_AST_MULTIPLY: {
        const rl_truth length = as_time(given[time], true);
        given[time] = plain(length);
        return typed(rl_reference_apply(ast, given), length.type);
    }
    default:
        return of_two_times(ast, given, given + (ast->opcode == RL_AST_WHERE));
    }
}

/* ---- Decimals ---- */

static rl_truth decimal(rl_truth value, rl_wide digits, bool wraps, int64_t scale) {
    return typed(holding(value, digits, !wraps && rl_fits_decimal(digits)),
                 (ridge_logical_type){.kind = RIDGE_LOGICAL_DECIMAL, .scale = scale});
}

static rl_truth at_scale(rl_truth value, int64_t scale) {
    while (value.type.scale < scale) {
        rl_wide digits;
        const bool wraps = __builtin_mul_overflow(value.cell.integer, 10, &digits);
        value = decimal(value, digits, wraps, value.type.scale + 1);
    }
    return value;
}

static rl_truth whole(rl_function function, rl_truth value) {
    value = at_scale(value, 0);
    rl_wide digits = value.cell.integer;
    const int sign = digits < 0 ? -1 : 1;
    bool has_rest = false, reaches_half = false;
    for (int64_t i = 0; i < value.type.scale; i++, digits /= 10) {
        has_rest |= digits % 10 != 0;
        reaches_half = digits % 10 * sign >= 5;
    }
    const bool goes_away = function == RL_FN_round
                               ? reaches_half
                               : has_rest && function == (sign < 0 ? RL_FN_floor : RL_FN_ceil);
    return decimal(value, digits + (goes_away ? sign : 0), false, 0);
}

static rl_truth in_f64(const rl_ast *ast, rl_truth *given) {
    for (int i = 0; i < ast->count; i++) {
        rl_cell *cell = &given[i].cell;
        const int64_t scale = given[i].type.scale;
        if (!rl_is_decimal(&given[i].type))
            continue;
        const double digits = (double)cell->integer, power = rl_real_power_of_ten(rl_abs(scale));
        *cell = (rl_cell){RL_DOUBLE, cell->is_null,
                          .real = scale < 0 ? digits * power : digits / power};
        given[i] = plain(given[i]);
    }
    return rl_reference_apply(ast, given);
}

static bool make_exact(const rl_ast *ast, rl_truth *value) {
    rl_decimal exact = {value->cell.integer, (int)value->type.scale};
    const bool is_exact =
        value->cell.kind <= RL_INTEGER ||
        (value->is_literal &&
         (value->cell.kind == RL_TEXT ? rl_parse_decimal(value->cell.text, &exact)
                                      : rl_decimal_of_constant(ast, value->cell.real, &exact)));
    if (is_exact)
        *value = decimal(*value, exact.digits, false, exact.scale);
    return is_exact;
}

static rl_truth of_two_decimals(const rl_ast *ast, rl_truth *given, rl_truth *pair) {
    const int coarse = pair[1].type.scale < pair[0].type.scale;
    const int64_t gap = pair[!coarse].type.scale - pair[coarse].type.scale;
    const int64_t step = rl_min(gap, RL_DECIMAL_DIGITS);
    if (rl_compares(ast->opcode))
        return compared(ast->opcode, pair, coarse, rl_power_of_ten(step),
                        rl_power_of_ten(rl_min(gap - step, RL_DECIMAL_DIGITS)));
    int64_t scale = pair[!coarse].type.scale;
    if (ast->opcode == RL_AST_MULTIPLY)
        scale += pair[coarse].type.scale;
    else
        pair[coarse] = at_scale(pair[coarse], scale);
    if (ast->opcode == RL_AST_MULTIPLY && rl_abs(scale) > RL_DECIMAL_DIGITS)
        return in_f64(ast, given);
    const rl_wide x = pair[0].cell.integer, y = pair[1].cell.integer;
    const ridge_logical_type type = pair[0].type;
    if (ast->opcode == RL_AST_WHERE) {
        for (int i = 0; i < 2; i++)
            pair[i] = plain(pair[i]);
        return typed(rl_reference_apply(ast, given), type);
    }
    rl_truth result =
        applied(RL_AST_ADD, plain(holding(pair[0], 0, true)), plain(holding(pair[1], 0, true)));
    rl_wide z = (ast->opcode == RL_AST_MIN) == (x < y) ? x : y;
    if (ast->opcode == RL_AST_REMAINDER) {
        result.cell.is_null |= !y;
        z = y ? x % y : 0;
    }
    const bool wraps = (ast->opcode == RL_AST_ADD && __builtin_add_overflow(x, y, &z)) ||
                       (ast->opcode == RL_AST_SUBTRACT && __builtin_sub_overflow(x, y, &z)) ||
                       (ast->opcode == RL_AST_MULTIPLY && __builtin_mul_overflow(x, y, &z));
    return decimal(result, z, wraps, scale);
}

static rl_truth of_decimals(const rl_ast *ast, rl_truth *given) {
    const int first = ast->opcode == RL_AST_WHERE;
    const rl_wide digits = given[0].cell.integer;
    switch (ast->opcode) {
    case RL_AST_SUMMAND:
        return given[0];
    case RL_AST_NEGATE:
    case RL_AST_ABS:
        return holding(given[0], ast->opcode == RL_AST_NEGATE || digits < 0 ? -digits : digits,
                       true);
    case RL_AST_CAST:
        if (rl_is_real(rl_kind_of_type(ast->detail)))
            return in_f64(ast, given);
        return rl_reference_cast(plain(whole(RL_FN_trunc, given[0])), ast->detail);
    case RL_AST_FUNCTION:
        return ast->detail < RL_FN_sqrt ? whole(ast->detail, given[0]) : in_f64(ast, given);
    case RL_AST_DIVIDE:
    case RL_AST_POWER:
        return in_f64(ast, given);
    default:
        for (int i = first; i < ast->count; i++)
            if (!make_exact(ast->arguments[i], &given[i]))
                return in_f64(ast, given);
        return of_two_decimals(ast, given, given + first);
    }
}

/* ---- Categories ---- */

rl_truth rl_reference_category(rl_truth code) {
    const ridge_column *values = code.type.categories;
    rl_truth value = {.cell = {rl_kind_of(values), true},
                      .type = values->logical ? *values->logical : (ridge_logical_type){0}};
    if (!code.cell.is_null && code.cell.integer >= 0 &&
        code.cell.integer < code.type.category_count)
        value = rl_truth_of_cell(values, (int64_t)code.cell.integer);
    value.is_doubtful = code.is_doubtful;
    value.overflows = code.overflows || (!value.type.kind && value.cell.integer > INT64_MAX);
    return value;
}

/* Makes the constant at `place` of the pair a code like the other's: -1 if it is no category. */
static void encode(const rl_ast *ast, rl_truth *pair, int place) {
    rl_ast equality = *ast;
    equality.opcode = RL_AST_EQUAL;
    rl_truth code = {.cell = {RL_INTEGER}, .type = pair[!place].type};
    for (code.cell.integer = code.type.category_count - 1; code.cell.integer >= 0;
         code.cell.integer--) {
        rl_truth both[2];
        both[place] = pair[place];
        both[!place] = rl_reference_category(code);
        if (rl_reference_apply(&equality, both).cell.integer)
            break;
    }
    pair[place] = code;
}

static rl_truth of_categories(const rl_ast *ast, rl_truth *given) {
    const rl_ast_opcode opcode = ast->opcode;
    const int first = opcode == RL_AST_WHERE, place = !rl_is_category(&given[first].type);
    rl_truth *pair = given + first;
    const ridge_logical_type type = pair[place].type;
    if (rl_compares(opcode) || opcode == RL_AST_MIN || opcode == RL_AST_MAX || first) {
        if (pair[!place].is_literal && !first)
            encode(ast, pair, !place);
        if (pair[!place].is_untyped || rl_same_meaning(&type, &pair[!place].type)) {
            for (int i = 0; i < 2; i++)
                pair[i] = plain(pair[i]);
            const rl_truth result = rl_reference_apply(ast, given);
            return rl_compares(opcode) ? result : typed(result, type);
        }
    }
    for (int i = first; i < ast->count; i++)
        if (rl_is_category(&given[i].type))
            given[i] = rl_reference_category(given[i]);
    return rl_reference_apply(ast, given);
}

rl_truth rl_truth_of_cell(const ridge_column *column, int64_t row) {
    rl_truth truth = {.cell = rl_read_cell(column, row)};
    if (column->logical)
        truth.type = *column->logical;
    if (truth.type.zone)
        rl_fixed_offset(&truth.type, &truth.offset);
    return truth;
}

rl_truth rl_reference_of_logical(const rl_ast *ast, rl_truth *given) {
    bool has_times = ast->opcode == RL_AST_TIME;
    for (int i = 0; i < ast->count; i++) {
        if (rl_is_category(&given[i].type))
            return of_categories(ast, given);
        has_times |= rl_is_time(&given[i].type);
    }
    return has_times ? of_times(ast, given) : of_decimals(ast, given);
}
