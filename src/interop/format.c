/* Format strings, and reading single elements. */
#include "interop/arrow.h"

#include <stdio.h>
#include <stdlib.h>

/* The format of each ridge_type, and of the units from seconds to nanoseconds. */
static const char numbers[RL_TYPE_TAGS] = {
    [RIDGE_U8] = 'C',  [RIDGE_I8] = 'c',  [RIDGE_U16] = 'S', [RIDGE_I16] = 's', [RIDGE_U32] = 'I',
    [RIDGE_I32] = 'i', [RIDGE_U64] = 'L', [RIDGE_I64] = 'l', [RIDGE_F32] = 'f', [RIDGE_F64] = 'g'};
static const char units[] = "smun";

static rl_arrow_type number(ridge_type type) {
    return (rl_arrow_type){RL_ARROW_FIXED, ridge_type_size(type), .type = type};
}

static rl_arrow_type opaque(rl_arrow_layout layout, int64_t width) {
    return (rl_arrow_type){layout, width, .type = RIDGE_I64, .logical.kind = RIDGE_LOGICAL_OPAQUE};
}

static rl_arrow_type time_type(const char *format) {
    const char *unit = format[1] && format[2] ? strchr(units, format[2]) : NULL;
    const char *kind = format[1] ? strchr("dstD", format[1]) : NULL;
    const bool is_days = !strcmp(format, "tdD");
    if (!kind || (!unit && !is_days))
        return opaque(RL_ARROW_UNKNOWN, 0);
    const bool is_narrow = is_days || !strcmp(format, "tts") || !strcmp(format, "ttm");
    rl_arrow_type type = number(is_narrow ? RIDGE_I32 : RIDGE_I64);
    type.logical.kind = *kind == 'd'   ? RIDGE_LOGICAL_DATE
                        : *kind == 's' ? RIDGE_LOGICAL_TIMESTAMP
                        : *kind == 't' ? RIDGE_LOGICAL_TIME_OF_DAY
                                       : RIDGE_LOGICAL_DURATION;
    type.logical.unit = is_days ? RIDGE_UNIT_DAY : RIDGE_UNIT_SECOND + (unit - units);
    type.logical.zone = *kind == 's' && format[3] && format[4] ? format + 4 : NULL;
    return type;
}

/* "precision,scale" and perhaps ",bits". */
static rl_arrow_type decimal_type(const char *parameters) {
    char *end;
    const long precision = strtol(parameters, &end, 10);
    const long scale = *end == ',' ? strtol(end + 1, &end, 10) : 0;
    const long bits = *end == ',' ? strtol(end + 1, &end, 10) : 128;
    if (precision < 1 || (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return opaque(RL_ARROW_UNKNOWN, 0);
    if (scale < -RL_MOST_SCALE || scale > RL_MOST_SCALE)
        return opaque(RL_ARROW_FIXED, bits / 8);
    return (rl_arrow_type){
        RL_ARROW_FIXED, bits / 8, .form = bits > 64 ? RIDGE_FORM_INT128 : RIDGE_FORM_NUMBER,
        .type = bits == 32   ? RIDGE_I32
                : bits == 64 ? RIDGE_I64
                             : 0,
        .logical = {.kind = RIDGE_LOGICAL_DECIMAL, .precision = precision, .scale = scale}};
}

static rl_arrow_type parse(const char *format) {
    static const struct {
        const char *prefix;
        rl_arrow_layout layout;
        int width;
    } others[] = {{"e", RL_ARROW_FIXED, 2},        {"tiM", RL_ARROW_FIXED, 4},
                  {"tiD", RL_ARROW_FIXED, 8},      {"tin", RL_ARROW_FIXED, 16},
                  {"+l", RL_ARROW_LIST, 4},        {"+m", RL_ARROW_LIST, 4},
                  {"+L", RL_ARROW_LIST, 8},        {"+vl", RL_ARROW_LIST_VIEW, 4},
                  {"+vL", RL_ARROW_LIST_VIEW, 8},  {"+s", RL_ARROW_STRUCT},
                  {"+us:", RL_ARROW_SPARSE_UNION}, {"+ud:", RL_ARROW_DENSE_UNION},
                  {"+r", RL_ARROW_RUN_END}};
    const bool is_letter = format[0] && !format[1], is_binary = strpbrk(format, "zZ");
    const char *found = is_letter ? memchr(numbers, format[0], sizeof numbers) : NULL;
    if (found)
        return number((ridge_type)(found - numbers));
    if (!strcmp(format, "n"))
        return (rl_arrow_type){RL_ARROW_NULL, .type = RIDGE_I8};
    if (!strcmp(format, "b"))
        return (rl_arrow_type){RL_ARROW_BITS, .form = RIDGE_FORM_BOOL};
    if (is_letter && strchr("uzUZ", format[0]))
        return (rl_arrow_type){RL_ARROW_BINARY, format[0] < 'a' ? 8 : 4, is_binary,
                               RIDGE_FORM_TEXT};
    if (!strcmp(format, "vu") || !strcmp(format, "vz"))
        return (rl_arrow_type){RL_ARROW_BINARY_VIEW, RL_ARROW_VIEW_BYTES, is_binary,
                               RIDGE_FORM_TEXT};
    if (!strncmp(format, "w:", 2))
        return (rl_arrow_type){RL_ARROW_FIXED, rl_clamp(strtol(format + 2, NULL, 10), 0, INT32_MAX),
                               true, RIDGE_FORM_TEXT};
    if (!strncmp(format, "+w:", 3))
        return opaque(RL_ARROW_FIXED_LIST, rl_clamp(strtol(format + 3, NULL, 10), 0, INT32_MAX));
    if (!strncmp(format, "d:", 2))
        return decimal_type(format + 2);
    for (int i = 0; i < RL_COUNT(others); i++)
        if (!strncmp(format, others[i].prefix, strlen(others[i].prefix)))
            return opaque(others[i].layout, others[i].width);
    return format[0] == 't' ? time_type(format) : opaque(RL_ARROW_UNKNOWN, 0);
}

rl_arrow_type rl_parse_arrow_format(const char *format) {
    rl_arrow_type type = parse(format);
    type.logical.size = sizeof type.logical;
    return type;
}

/* Arrow has no unit between days and seconds, and days for dates alone. */
static int print_time_format(char *format, size_t size, const ridge_logical_type *type) {
    const char unit = units[rl_finer_unit(type->unit, RIDGE_UNIT_SECOND) - RIDGE_UNIT_SECOND];
    if (type->kind == RIDGE_LOGICAL_DATE)
        return snprintf(format, size, "td%c", type->unit == RIDGE_UNIT_MILLISECOND ? 'm' : 'D');
    if (type->kind == RIDGE_LOGICAL_TIMESTAMP)
        return snprintf(format, size, "ts%c:%s", unit, type->zone ? type->zone : "");
    return snprintf(format, size, "t%c%c", type->kind == RIDGE_LOGICAL_DURATION ? 'D' : 't', unit);
}

const char *rl_arrow_format_of(rl_arena *arena, const ridge_column *column, bool is_binary) {
    const ridge_logical_type *type = column->logical;
    if (rl_kind_of(column) == RL_TEXT)
        return is_binary ? "Z" : "U";
    if (rl_kind_of(column) == RL_BOOL)
        return "b";
    if (rl_is_time(type) && (type->unit > RIDGE_UNIT_NANOSECOND ||
                             (rl_is_duration(type) && type->unit <= RIDGE_UNIT_MONTH)))
        rl_refuse_arrow(arena, column->name, "has a unit that Arrow lacks");
    const size_t size = 32 + (type && type->zone ? strlen(type->zone) : 0);
    char *format = rl_take(arena, (int64_t)size);
    if (rl_is_time(type))
        print_time_format(format, size, type);
    else if (rl_is_decimal(type))
        snprintf(format, size, "d:%d,%d", (int)type->precision, (int)type->scale);
    else
        format[0] = numbers[column->type];
    return format;
}

void rl_refuse_arrow(rl_arena *arena, const char *name, const char *cause) {
    rl_give_up(arena, RL_REFUSE(arena->context, "the Arrow column \"%.100s\" %s", name, cause));
}

ridge_text rl_arrow_text(rl_arena *arena, const char *name, const rl_arrow_type *type,
                         const struct ArrowArray *array, int64_t index) {
    ridge_text text;
    const char *flaw = rl_read_arrow_text(type, array, index, &text);
    if (flaw)
        rl_refuse_arrow(arena, name, flaw);
    return text;
}

bool rl_same_arrow_array(const struct ArrowSchema *field, const struct ArrowArray *a,
                         const struct ArrowArray *b) {
    bool is_same = a->length == b->length && a->offset == b->offset &&
                   a->n_buffers == b->n_buffers && a->n_children == field->n_children &&
                   b->n_children == field->n_children && !a->dictionary == !b->dictionary;
    /* The sizes at the end of a binary view's buffers are made anew for each export. */
    const bool is_view = rl_parse_arrow_format(field->format).layout == RL_ARROW_BINARY_VIEW;
    for (int64_t i = 0; is_same && i < a->n_buffers - is_view; i++)
        is_same = a->buffers[i] == b->buffers[i];
    for (int64_t i = 0; is_same && i < a->n_children; i++)
        is_same = rl_same_arrow_array(field->children[i], a->children[i], b->children[i]);
    return is_same && (!a->dictionary || !field->dictionary ||
                       rl_same_arrow_array(field->dictionary, a->dictionary, b->dictionary));
}
