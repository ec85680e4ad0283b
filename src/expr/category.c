/* Ordered categories. They are ordered by their places in the list, and equal by their values. */
#include "expr/logical.h"
#include "expr/value.h"

typedef struct decoding {
    rl_program *program;
    const rl_term *term;
    rl_value *given;
    int place;    /* Of the category among the arguments. */
    bool applies; /* The term is applied to each category, all else being constant. */
} decoding;

static rl_value category_at(rl_program *program, const ridge_column *categories, int64_t index) {
    const rl_cell cell = rl_read_cell(categories, index);
    rl_literal literal = {cell.kind == RL_FLOAT ? RL_DOUBLE : cell.kind};
    if (cell.kind == RL_TEXT)
        literal.value.text = cell.text;
    else if (rl_is_real(cell.kind))
        literal.value.real = cell.real;
    else
        literal.value.integer = (int64_t)cell.integer;
    rl_value value = rl_literal_value(program, &literal);
    if (rl_is_decimal(categories->logical))
        value.node = rl_wide_node(program, cell.integer);
    else if (cell.integer > INT64_MAX)
        value.overflow = RL_ALWAYS;
    if (cell.kind == RL_FLOAT)
        value = rl_cast(program, value, RIDGE_F32);
    value.is_literal = false;
    return rl_with_logical(value, categories->logical);
}

static rl_value applied_to(const decoding *d, rl_verb verb, int64_t index) {
    rl_term term = *d->term;
    term.verb = verb;
    rl_value pair[] = {d->given[0], d->given[1]};
    pair[d->place] = category_at(d->program, pair[d->place].logical->categories, index);
    return rl_apply(d->program, &term, pair);
}

/* A binary search among constants. Branches with one result fold away. */
static rl_value search(const decoding *d, int64_t first, int64_t count) {
    static const rl_term choice = {RL_DO_WHERE, .count = 3, {&choice, &choice, &choice}};
    const rl_value *code = &d->given[d->place];
    if (count == 1)
        return d->applies ? applied_to(d, d->term->verb, first)
                          : category_at(d->program, code->logical->categories, first);
    const int64_t half = count / 2;
    rl_value branches[3];
    branches[0] = rl_operate(d->program, RL_DO_LESS, rl_with_logical(*code, NULL),
                             rl_integer_value(d->program, first + half));
    branches[1] = search(d, first, half);
    branches[2] = search(d, first + half, count - half);
    return rl_apply(d->program, &choice, branches);
}

static void need_values(const decoding *d) {
    const rl_span span = d->term->arguments[d->place]->span;
    if (!d->given[d->place].logical->categories)
        rl_reject(d->program->arena, span,
                  "the categories of %.*s are not numbers, times or text, so it can only be "
                  "sorted, grouped or passed on",
                  RL_QUOTE(span));
}

static rl_value decoded(const decoding *d) {
    const rl_value *code = &d->given[d->place];
    const ridge_logical_type *type = code->logical;
    need_values(d);
    /* Without categories every row is NULL, and only the type matters. */
    static const rl_wide zeros[2];
    ridge_column any = *type->categories;
    any.data = (void *)zeros;
    rl_value value = type->category_count ? search(d, 0, type->category_count)
                                          : category_at(d->program, &any, 0);
    value.null = rl_or(d->program, value.null, code->null);
    value.overflow =
        rl_or(d->program, rl_unless(d->program, value.overflow, code->null), code->overflow);
    return value;
}

/* The place of the category that equals the constant beside it, or -1. */
static int64_t find(const decoding *d) {
    need_values(d);
    for (int64_t i = 0; i < d->given[d->place].logical->category_count; i++)
        if (applied_to(d, RL_DO_EQUAL, i).node == RL_ALWAYS)
            return i;
    return -1;
}

/* Gives the other of a pair the category's type, if it is a constant or NULL. One that is no
 * category equals none, and has no order; but an empty list says nothing about that. */
static void encode(rl_program *program, const rl_term *term, rl_value *pair, int place) {
    const int first = term->verb == RL_DO_WHERE;
    const rl_term both = {
        .count = 2, {term->arguments[first], term->arguments[first + 1]}, .span = term->span};
    const ridge_logical_type *type = pair[place].logical;
    rl_value *other = &pair[!place];
    if (other->is_literal) {
        const int64_t code = find(&(decoding){program, &both, pair, place});
        if (code < 0 && term->verb != RL_DO_EQUAL && term->verb != RL_DO_UNEQUAL &&
            (type->category_count || first))
            return;
        *other = rl_with_logical(rl_integer_value(program, code), type);
        other->is_literal = false;
    } else if (other->is_untyped) {
        *other = rl_with_logical(*other, type);
    }
}

static _Noreturn void reject_order(rl_program *program, const rl_term *term, int place) {
    const rl_span span = term->arguments[!place]->span;
    rl_reject(
        program->arena, span,
        "%.*s is not one of the ordered categories of %.*s, so it has no place in their order",
        RL_QUOTE(span), RL_QUOTE(term->arguments[place]->span));
}

rl_value rl_apply_to_categories(rl_program *program, const rl_term *term, rl_value *given) {
    const rl_verb verb = term->verb;
    const int first = verb == RL_DO_WHERE, place = !rl_is_category(given[first].logical);
    rl_value *pair = given + first;
    const bool needs_order =
        verb == RL_DO_LESS || verb == RL_DO_AT_MOST || verb == RL_DO_MIN || verb == RL_DO_MAX;
    /* A choice keeps the type only beside its like, so that it does not depend on the list. */
    if (needs_order || rl_compares(verb) || (first && !pair[!place].is_literal)) {
        encode(program, term, pair, place);
        const ridge_logical_type *type = pair[place].logical;
        if (rl_same_meaning(type, pair[!place].logical)) {
            for (int i = 0; i < 2; i++)
                pair[i] = rl_with_logical(pair[i], NULL);
            const rl_value result = rl_apply_to_plain(program, term, given);
            return rl_compares(verb) ? result : rl_with_logical(result, type);
        }
    }
    if (needs_order)
        reject_order(program, term, place);
    if (verb == RL_DO_LIKE && pair[!place].is_literal && pair[place].logical->category_count)
        return decoded(&(decoding){program, term, given, place, true});
    for (int i = first; i < term->count; i++)
        if (rl_is_category(given[i].logical))
            given[i] = decoded(&(decoding){program, term, given, i});
    return rl_apply(program, term, given);
}
