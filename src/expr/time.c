/* Dates, timestamps and durations, lowered to integer arithmetic on their ticks. */
#include "base/calendar.h"
#include "expr/literal.h"
#include "expr/value.h"

#include <stdio.h>
#include <string.h>

/* January 1970, counted from March of the year 0; and the months after which leap years repeat. */
enum { EPOCH_MONTH = 1970 * 12 - 2, ERA_MONTHS = 400 * 12 };

/* ---- Integers ---- */

static rl_value add(rl_program *program, rl_value a, rl_value b) {
    return rl_arithmetic(program, RL_OP_ADD, a, b);
}

static rl_value subtract(rl_program *program, rl_value a, rl_value b) {
    return rl_arithmetic(program, RL_OP_SUBTRACT, a, b);
}

static rl_value plus(rl_program *program, rl_value a, int64_t addend) {
    return addend ? add(program, a, rl_integer_value(program, addend)) : a;
}

/* A factor past 64 bits is a ratio of two units, and so a multiple of a billion. */
static rl_value times(rl_program *program, rl_value a, rl_wide factor) {
    const int64_t billion = 1000000000;
    if (factor > INT64_MAX)
        return times(program, times(program, a, billion), factor / billion);
    const rl_value by = rl_integer_value(program, (int64_t)factor);
    return factor == 1 ? a : rl_arithmetic(program, RL_OP_MULTIPLY, a, by);
}

static rl_value over(rl_program *program, rl_value a, rl_wide divisor) {
    const int64_t billion = 1000000000;
    if (divisor > INT64_MAX)
        return over(program, over(program, a, billion), divisor / billion);
    return rl_floor_quotient(program, a, (int64_t)divisor);
}

/* Ticks of one unit in another, rounded down. */
static rl_value converted(rl_program *program, rl_value ticks, ridge_time_unit from,
                          ridge_time_unit to) {
    const rl_wide old = rl_tick_length(from), new = rl_tick_length(to);
    return old >= new ? times(program, ticks, old / new) : over(program, ticks, new / old);
}

/* ---- The calendar, as in base/calendar.h. Months count from January 1970. ---- */

static rl_value days_before_year(rl_program *program, rl_value year_of_era) {
    const rl_value leap_days =
        subtract(program, over(program, year_of_era, 4), over(program, year_of_era, 100));
    return add(program, times(program, year_of_era, 365), leap_days);
}

static rl_value days_before_month(rl_program *program, rl_value month_from_march) {
    return over(program, plus(program, times(program, month_from_march, 153), 2), 5);
}

static rl_value first_day_of(rl_program *program, rl_value months) {
    const rl_value counted = plus(program, months, EPOCH_MONTH);
    const rl_value month = rl_floor_remainder(program, counted, ERA_MONTHS);
    const rl_value day = add(program, days_before_year(program, over(program, month, 12)),
                             days_before_month(program, rl_floor_remainder(program, month, 12)));
    return add(program, times(program, over(program, counted, ERA_MONTHS), RL_ERA_DAYS),
               plus(program, day, -RL_EPOCH_DAY));
}

typedef struct civil {
    rl_value months, day; /* The day of the month is from 0. */
} civil;

static civil civil_of(rl_program *program, rl_value days) {
    const rl_value counted = plus(program, days, RL_EPOCH_DAY);
    const rl_value day = rl_floor_remainder(program, counted, RL_ERA_DAYS);
    rl_value common = subtract(program, day, over(program, day, 1460));
    common = add(program, common, over(program, day, 36524));
    common = subtract(program, common, over(program, day, RL_ERA_DAYS - 1));
    const rl_value year = over(program, rl_within(program, common, 0, 400 * 365 - 1), 365);
    const rl_value day_of_year =
        rl_within(program, subtract(program, day, days_before_year(program, year)), 0, 365);
    const rl_value month = over(program, plus(program, times(program, day_of_year, 5), 2), 153);
    const rl_value in_era =
        plus(program, add(program, times(program, year, 12), month), -EPOCH_MONTH);
    return (civil){
        add(program, times(program, over(program, counted, RL_ERA_DAYS), ERA_MONTHS), in_era),
        subtract(program, day_of_year, days_before_month(program, month))};
}

/* From 0 on Monday. The epoch was a Thursday. */
static rl_value day_of_week(rl_program *program, rl_value days) {
    return rl_floor_remainder(program, plus(program, days, 3), 7);
}

/* ---- Operands ---- */

static rl_value typed(rl_program *program, rl_value ticks, ridge_logical_type type) {
    return rl_with_logical(ticks, rl_new_logical(program->arena, type));
}

static rl_value ticks_of(rl_value time) {
    return rl_with_logical(time, NULL);
}

static rl_value ticks_in(rl_program *program, rl_value time, ridge_time_unit unit) {
    return converted(program, ticks_of(time), time.logical->unit, unit);
}

/* In that unit, unless its own is finer. */
static rl_value refined(rl_program *program, rl_value time, ridge_time_unit unit) {
    ridge_logical_type type = *time.logical;
    type.unit = rl_finer_unit(type.unit, unit);
    return typed(program, ticks_in(program, time, type.unit), type);
}

static rl_value duration(rl_program *program, rl_value ticks, ridge_time_unit unit) {
    return typed(program, ticks, (ridge_logical_type){.kind = RIDGE_LOGICAL_DURATION, unit});
}

static const char *zone_at(rl_arena *arena, int offset) {
    char text[32];
    const int east = (int)rl_abs(offset);
    snprintf(text, sizeof text, "%c%02d:%02d:%02d", offset < 0 ? '-' : '+', east / 3600,
             east / 60 % 60, east % 60);
    return offset ? rl_take_text(arena, text, east % 60 ? 9 : 6) : "UTC";
}

static bool is_quoted(const rl_value *value) {
    return value->kind == RL_TEXT && value->is_literal;
}

static ridge_text text_of(const rl_program *program, const rl_value *quoted) {
    return program->nodes[quoted->node].constant.text;
}

enum { INSTANT = 1, DURATION = 2 };

static rl_value read_quoted(rl_program *program, const rl_ast *ast, ridge_text text, int wanted) {
    rl_time time;
    if (wanted & INSTANT && rl_parse_instant(text, &time))
        return typed(
            program, rl_integer_value(program, time.ticks),
            (ridge_logical_type){.kind = time.unit == RIDGE_UNIT_DAY ? RIDGE_LOGICAL_DATE
                                                                     : RIDGE_LOGICAL_TIMESTAMP,
                                 time.unit,
                                 time.has_offset ? zone_at(program->arena, time.offset) : NULL});
    if (wanted & DURATION && rl_parse_duration(text, &time))
        return duration(program, rl_integer_value(program, time.ticks), time.unit);
    rl_reject(program->arena, ast->span, "'%.*s' is not %s%s%s", (int)rl_min(text.length, 60),
              text.bytes ? text.bytes : "",
              wanted & INSTANT ? "an ISO 8601 date or time, such as '2024-01-31' or "
                                 "'2024-01-31 18:30:00'"
                               : "",
              wanted == (INSTANT | DURATION) ? ", nor " : "",
              wanted & DURATION ? "a duration of fixed length, such as '90 minutes', '7 days', "
                                  "'01:30:00' or 'PT1H30M'"
                                : "");
}

/* Makes a time, whose ticks have one length, of a time, a quoted literal or NULL. `wanted` says how
 * to read the last two. An instant then has days or less, and with a zone seconds or less. */
static rl_value operand(rl_program *program, const rl_ast *ast, rl_value value, int wanted) {
    if (is_quoted(&value))
        return read_quoted(program, ast, text_of(program, &value), wanted);
    if (value.is_untyped)
        return typed(program, value,
                     (ridge_logical_type){.kind = wanted & DURATION ? RIDGE_LOGICAL_DURATION
                                                                    : RIDGE_LOGICAL_DATE,
                                          RIDGE_UNIT_DAY});
    if (!rl_is_time(value.logical))
        rl_reject(program->arena, ast->span, "%.*s is %s, where %s is needed", RL_QUOTE(ast->span),
                  rl_describe(&value), wanted & INSTANT ? "a date or a time" : "a duration");
    ridge_logical_type type = *value.logical;
    if (type.unit <= RIDGE_UNIT_MONTH && rl_is_duration(&type))
        rl_reject(program->arena, ast->span,
                  "%.*s counts years or months, which have no fixed length; i64() gives the count",
                  RL_QUOTE(ast->span));
    if (type.unit <= RIDGE_UNIT_MONTH) {
        const rl_value months =
            times(program, ticks_of(value), type.unit == RIDGE_UNIT_YEAR ? 12 : 1);
        type.unit = RIDGE_UNIT_DAY;
        value = typed(program, first_day_of(program, months), type);
    }
    return refined(program, value, type.zone ? RIDGE_UNIT_SECOND : RIDGE_UNIT_DAY);
}

/* Reads an instant without a zone as a local time at that offset. */
static rl_value localised(rl_program *program, rl_value local, const char *zone, int offset) {
    const ridge_time_unit unit = rl_finer_unit(local.logical->unit, RIDGE_UNIT_SECOND);
    const rl_value shift =
        converted(program, rl_integer_value(program, offset), RIDGE_UNIT_SECOND, unit);
    return typed(program, subtract(program, ticks_in(program, local, unit), shift),
                 (ridge_logical_type){.kind = RIDGE_LOGICAL_TIMESTAMP, unit, zone});
}

static _Noreturn void reject_zone(rl_program *program, const rl_ast *ast,
                                  const ridge_logical_type *type, const char *advice) {
    rl_reject(program->arena, ast->span, "%.*s %s%.40s%s; %s", RL_QUOTE(ast->span),
              type->has_mixed_offsets ? "has mixed offsets from " : "is in the zone ", type->zone,
              type->has_mixed_offsets ? "" : ", whose offsets are not known here", advice);
}

/* A date or a literal without a zone is read in the other instant's. */
static void share_zone(rl_program *program, const rl_ast *const *asts, rl_value *pair) {
    const int zoned = pair[1].logical->zone != NULL, local = !zoned;
    const ridge_logical_type *type = pair[zoned].logical;
    int offset;
    if (!type->zone || pair[local].logical->zone)
        return;
    if (pair[local].logical->kind != RIDGE_LOGICAL_DATE && !pair[local].is_literal)
        rl_reject(program->arena, asts[local]->span,
                  "%.*s has no time zone, but %.*s has; %ssay where it was taken, as in "
                  "at_zone(%.*s, 'UTC')",
                  RL_QUOTE(asts[local]->span), RL_QUOTE(asts[zoned]->span),
                  pair[zoned].is_literal ? "leave the offset out, or " : "",
                  RL_QUOTE(asts[local]->span));
    if (!rl_fixed_offset(type, &offset) && pair[local].null != RL_ALWAYS)
        reject_zone(
            program, asts[zoned], type,
            pair[local].is_literal
                ? "give the time beside it an offset, as in '2024-01-31T00:00:00+01:00', or Z"
                : "give the date beside it an offset, as in at_zone(day, '+01:00')");
    pair[local] = localised(program, pair[local], type->zone, offset);
}

static _Noreturn void reject_pair(rl_program *program, const rl_ast *const *asts,
                                  const rl_value *pair, int time, bool is_sum) {
    const rl_span span = asts[!time]->span;
    const char *digits = span.source + span.first;
    const bool is_instant = rl_is_instant(pair[time].logical);
    if (is_instant && strspn(digits, "0123456789") == 4 && digits[4] == '-')
        rl_reject(program->arena, span, "%.*s is arithmetic; a date goes in single quotes: '%.*s'",
                  RL_QUOTE(span), (int)rl_min((int64_t)strspn(digits, "0123456789-"), 60), digits);
    rl_reject(program->arena, span, "%.*s is %s and %.*s is %s; %s", RL_QUOTE(asts[time]->span),
              rl_describe(&pair[time]), RL_QUOTE(span), rl_describe(&pair[!time]),
              is_instant && !is_sum
                  ? "write a time in single quotes, as '2024-01-31', or take the ticks with i64()"
                  : "write a duration in single quotes, as '7 days', or use seconds() or i64()");
}

/* Makes both times. Outside a sum or a difference they are then both instants, or both not. */
static void pair_up(rl_program *program, rl_ast_opcode opcode, const rl_ast *const *asts,
                    rl_value *pair) {
    const int time = !rl_is_time(pair[0].logical), other = !time;
    const bool is_instant = rl_is_instant(pair[time].logical);
    const bool is_sum = opcode == RL_AST_ADD || opcode == RL_AST_SUBTRACT;
    int wanted = is_instant ? INSTANT : DURATION;
    if (opcode == RL_AST_ADD)
        wanted = is_instant ? DURATION : INSTANT | DURATION;
    else if (opcode == RL_AST_SUBTRACT && is_instant == (time == 0))
        wanted = INSTANT | DURATION;
    if (!rl_is_time(pair[other].logical) && !is_quoted(&pair[other]) && !pair[other].is_untyped)
        reject_pair(program, asts, pair, time, is_sum);
    for (int i = 0; i < 2; i++)
        pair[i] = operand(program, asts[i], pair[i], wanted);
    if (is_instant && rl_is_instant(pair[other].logical))
        share_zone(program, asts, pair);
    else if (is_instant != rl_is_instant(pair[other].logical) && !is_sum)
        reject_pair(program, asts, pair, time, false);
}

/* ---- Operators ---- */

static ridge_time_unit common_unit(const rl_value *pair) {
    return rl_finer_unit(pair[0].logical->unit, pair[1].logical->unit);
}

/* A time that overflows in the finer unit lies beyond all of that unit's, so its sign decides. */
static rl_value comparison(rl_program *program, rl_ast_opcode opcode, const rl_value *pair) {
    const int coarse = pair[1].logical->unit < pair[0].logical->unit;
    rl_value ticks[] = {ticks_of(pair[0]), ticks_of(pair[1])}, signs[2], bare = pair[coarse];
    signs[coarse] = ticks[coarse];
    signs[!coarse] = rl_integer_value(program, 0);
    bare.overflow = RL_NEVER;
    ticks[coarse] = ticks_in(program, bare, common_unit(pair));
    const int is_beyond = ticks[coarse].overflow;
    ticks[coarse].overflow = pair[coarse].overflow;
    rl_value result = rl_operate(program, opcode, ticks[0], ticks[1]);
    result.node = rl_emit(program, RL_OP_SELECT, is_beyond,
                          rl_operate(program, opcode, signs[0], signs[1]).node, result.node);
    return result;
}

static bool is_within_a_day(const rl_value *value) {
    return value->logical->kind == RIDGE_LOGICAL_TIME_OF_DAY || value->null == RL_ALWAYS ||
           (value->is_literal && value->low >= 0 &&
            value->low < rl_tick_length(RIDGE_UNIT_DAY) / rl_tick_length(value->logical->unit));
}

/* The type that holds either of two instants, or of two durations. */
static ridge_logical_type common_type(const rl_value *pair) {
    const int lead = pair[0].is_literal && !pair[1].is_literal;
    const ridge_logical_type *other = pair[!lead].logical;
    ridge_logical_type type = *pair[lead].logical;
    type.unit = common_unit(pair);
    if (type.kind != other->kind && rl_is_instant(other))
        type.kind = RIDGE_LOGICAL_TIMESTAMP;
    else if (type.kind != other->kind)
        type.kind = is_within_a_day(&pair[0]) && is_within_a_day(&pair[1])
                        ? RIDGE_LOGICAL_TIME_OF_DAY
                        : RIDGE_LOGICAL_DURATION;
    if (type.zone && !pair[!lead].is_literal &&
        (other->has_mixed_offsets || strcmp(type.zone, other->zone) != 0)) {
        type.zone = "UTC";
        type.has_mixed_offsets = true;
    }
    return type;
}

static rl_value sum(rl_program *program, const rl_ast *ast, const rl_value *pair) {
    const bool are_instants[] = {rl_is_instant(pair[0].logical), rl_is_instant(pair[1].logical)};
    if (are_instants[1] && are_instants[0] == (ast->opcode == RL_AST_ADD))
        rl_reject(program->arena, ast->span, "%.*s has no meaning; %s", RL_QUOTE(ast->span),
                  are_instants[0] ? "add a duration to a time" : "take a duration from a time");
    const ridge_time_unit unit = common_unit(pair);
    const rl_value ticks = rl_operate(program, ast->opcode, ticks_in(program, pair[0], unit),
                                      ticks_in(program, pair[1], unit));
    if (are_instants[0] == are_instants[1])
        return duration(program, ticks, unit);
    ridge_logical_type type = *pair[are_instants[1]].logical;
    if (pair[are_instants[0]].logical->unit > RIDGE_UNIT_DAY)
        type.kind = RIDGE_LOGICAL_TIMESTAMP;
    type.unit = unit;
    return typed(program, ticks, type);
}

static _Noreturn void reject_operation(rl_program *program, const rl_ast *ast, int time,
                                       const rl_value *value) {
    const rl_span span = ast->arguments[time]->span;
    rl_reject(program->arena, span, "%.*s is %s, where %s", RL_QUOTE(span), rl_describe(value),
              ast->opcode == RL_AST_LIKE ? "LIKE needs text; compare it, or use year() or month()"
              : rl_is_instant(value->logical) ? "a number is needed; i64() gives its ticks"
                                              : "a number is needed; seconds() gives one");
}

/* Negation, the magnitude, or a product with an integer. */
static rl_value scaled_duration(rl_program *program, const rl_ast *ast, rl_value *given) {
    const int time = !rl_is_time(given[0].logical);
    const rl_value *factor = &given[!time];
    if (rl_is_instant(given[time].logical) ||
        (ast->count == 2 && (factor->kind != RL_INTEGER || factor->logical)))
        reject_operation(program, ast, time, &given[time]);
    const rl_value length = operand(program, ast->arguments[time], given[time], DURATION);
    given[time] = ticks_of(length);
    return duration(program, rl_apply_to_plain(program, ast, given), length.logical->unit);
}

/* A mean is kept in microseconds or less, so that its fraction is not lost. */
static rl_value summand(rl_program *program, const rl_ast *ast, rl_value value) {
    const bool is_mean = ast->detail == RL_REDUCE_MEAN;
    if (rl_is_instant(value.logical) && !is_mean)
        reject_operation(program, ast, 0, &value);
    value = operand(program, ast->arguments[0], value, INSTANT);
    if (!is_mean)
        return duration(program, ticks_of(value), value.logical->unit);
    value = refined(program, value, RIDGE_UNIT_MICROSECOND);
    ridge_logical_type type = *value.logical;
    type.kind = rl_is_instant(&type) ? RIDGE_LOGICAL_TIMESTAMP : type.kind;
    return typed(program, value, type);
}

/* ---- Functions ---- */

static int offset_of(rl_program *program, const rl_ast *ast, const rl_value *time) {
    int offset;
    if (!rl_fixed_offset(time->logical, &offset))
        reject_zone(program, ast, time->logical,
                    "choose an offset with at_zone(t, '+01:00') or at_zone(t, 'UTC'), or give "
                    "local times without a zone");
    return offset;
}

/* Whole ticks of `unit`, a second or more, on the local clock. */
static rl_value local(rl_program *program, const rl_ast *ast, rl_value time, ridge_time_unit unit) {
    const int offset = offset_of(program, ast, &time);
    if (!offset)
        return ticks_in(program, time, unit);
    const rl_value seconds = plus(program, ticks_in(program, time, RIDGE_UNIT_SECOND), offset);
    return converted(program, seconds, RIDGE_UNIT_SECOND, unit);
}

static ridge_text quoted_argument(rl_program *program, const rl_value *value) {
    return is_quoted(value) ? text_of(program, value) : (ridge_text){"", 0};
}

static rl_value truncated(rl_program *program, const rl_ast *ast, rl_value name, rl_value time) {
    rl_period period;
    if (!rl_parse_period(quoted_argument(program, &name), &period))
        rl_reject(program->arena, ast->arguments[0]->span,
                  "date_trunc begins with 'year', 'quarter', 'month', 'week', 'day', 'hour', "
                  "'minute', 'second', 'millisecond' or 'microsecond'");
    const ridge_time_unit own = time.logical->unit;
    const ridge_time_unit unit = rl_finer_unit(period.unit, RIDGE_UNIT_DAY);
    if (period.unit >= own)
        return time;
    if (unit >= RIDGE_UNIT_SECOND)
        return rl_with_logical(converted(program, ticks_in(program, time, unit), unit, own),
                               time.logical);
    rl_value start = local(program, ast->arguments[1], time, unit);
    if (period.months) {
        const rl_value months = over(program, civil_of(program, start).months, period.months);
        start = first_day_of(program, times(program, months, period.months));
    } else if (period.unit == RIDGE_UNIT_WEEK) {
        start = subtract(program, start, day_of_week(program, start));
    }
    if (!time.logical->zone)
        return rl_with_logical(converted(program, start, unit, own), time.logical);
    start = plus(program, converted(program, start, unit, RIDGE_UNIT_SECOND),
                 -offset_of(program, ast->arguments[1], &time));
    return rl_with_logical(converted(program, start, RIDGE_UNIT_SECOND, own), time.logical);
}

static rl_value at_zone(rl_program *program, const rl_ast *ast, rl_value time, rl_value zone) {
    int offset;
    if (!rl_parse_zone(quoted_argument(program, &zone), &offset))
        rl_reject(program->arena, ast->arguments[1]->span,
                  "at_zone takes 'UTC' or an offset such as '+05:30'; the rules of named zones are "
                  "not known here");
    const char *name = zone_at(program->arena, offset);
    if (!time.logical->zone)
        return localised(program, time, name, offset);
    return typed(program, time,
                 (ridge_logical_type){.kind = RIDGE_LOGICAL_TIMESTAMP, time.logical->unit, name});
}

static rl_value in_seconds(rl_program *program, rl_value length) {
    const rl_wide tick = rl_tick_length(length.logical->unit);
    const rl_wide second = rl_tick_length(RIDGE_UNIT_SECOND);
    const int64_t ratio = (int64_t)(tick > second ? tick / second : second / tick);
    return rl_operate(program, tick > second ? RL_AST_MULTIPLY : RL_AST_DIVIDE,
                      rl_cast(program, ticks_of(length), RIDGE_F64),
                      rl_integer_value(program, ratio));
}

static rl_value part_of(rl_program *program, rl_time_function part, const rl_ast *ast,
                        rl_value time) {
    if (part >= RL_TIME_HOUR && part <= RL_TIME_SECOND) {
        const rl_value ticks = local(program, ast, time, RIDGE_UNIT_HOUR + (part - RL_TIME_HOUR));
        return rl_floor_remainder(program, ticks, part == RL_TIME_HOUR ? 24 : 60);
    }
    const rl_value days = local(program, ast, time, RIDGE_UNIT_DAY);
    if (part == RL_TIME_DATE)
        return typed(program, days,
                     (ridge_logical_type){.kind = RIDGE_LOGICAL_DATE, RIDGE_UNIT_DAY});
    if (part == RL_TIME_WEEKDAY)
        return plus(program, day_of_week(program, days), 1);
    const civil date = civil_of(program, days);
    if (part == RL_TIME_YEAR)
        return plus(program, over(program, date.months, 12), 1970);
    return plus(program,
                part == RL_TIME_DAY ? date.day : rl_floor_remainder(program, date.months, 12), 1);
}

static rl_value function(rl_program *program, const rl_ast *ast, const rl_value *given) {
    const rl_time_function which = ast->detail;
    const int place = which == RL_TIME_TRUNCATE;
    const rl_ast *argument = ast->arguments[place];
    const bool takes_duration = which == RL_TIME_SECONDS || which == RL_TIME_INTERVAL;
    const rl_value time =
        operand(program, argument, given[place], takes_duration ? DURATION : INSTANT);
    const bool reads_clock = which >= RL_TIME_HOUR && which <= RL_TIME_SECOND &&
                             time.logical->kind == RIDGE_LOGICAL_TIME_OF_DAY;
    if (rl_is_duration(time.logical) != takes_duration && !reads_clock)
        rl_reject(program->arena, argument->span, "%.*s is %s, where %s", RL_QUOTE(argument->span),
                  rl_describe(&time),
                  takes_duration ? "a duration is needed; take another time from it"
                                 : "a date or a timestamp is needed; seconds() gives its length");
    switch (which) {
    case RL_TIME_INTERVAL:
        return time;
    case RL_TIME_TIMESTAMP: {
        const rl_value fine = refined(program, time, RIDGE_UNIT_SECOND);
        ridge_logical_type type = *fine.logical;
        type.kind = RIDGE_LOGICAL_TIMESTAMP;
        return typed(program, fine, type);
    }
    case RL_TIME_SECONDS:
        return in_seconds(program, time);
    case RL_TIME_TRUNCATE:
        return truncated(program, ast, given[0], time);
    case RL_TIME_AT_ZONE:
        return at_zone(program, ast, time, given[1]);
    default:
        return part_of(program, which, argument, time);
    }
}

rl_value rl_apply_to_times(rl_program *program, const rl_ast *ast, rl_value *given) {
    const int first = ast->opcode == RL_AST_WHERE, time = !rl_is_time(given[first].logical);
    rl_value *pair = given + first;
    switch (ast->opcode) {
    case RL_AST_TIME:
        return function(program, ast, given);
    case RL_AST_CAST:
        return rl_cast(program, ticks_of(given[0]), ast->detail);
    case RL_AST_SUMMAND:
        return summand(program, ast, given[0]);
    case RL_AST_NEGATE:
    case RL_AST_ABS:
    case RL_AST_MULTIPLY:
        return scaled_duration(program, ast, given);
    case RL_AST_LIKE:
    case RL_AST_REMAINDER:
    case RL_AST_POWER:
    case RL_AST_FUNCTION:
        reject_operation(program, ast, time, &given[time]);
    default:
        break;
    }
    if (ast->opcode == RL_AST_DIVIDE && rl_is_instant(given[time].logical))
        reject_operation(program, ast, time, &given[time]);
    pair_up(program, ast->opcode, ast->arguments + first, pair);
    if (rl_compares(ast->opcode))
        return comparison(program, ast->opcode, pair);
    if (ast->opcode == RL_AST_ADD || ast->opcode == RL_AST_SUBTRACT)
        return sum(program, ast, pair);
    const ridge_logical_type type = common_type(pair);
    for (int i = 0; i < 2; i++)
        pair[i] = ticks_in(program, pair[i], type.unit);
    const rl_value result = rl_apply_to_plain(program, ast, given);
    return ast->opcode == RL_AST_DIVIDE ? result : typed(program, result, type);
}
