/* Ordered categories. They are ordered by their places in the list, and equal by their values. */
#include "expr/logical.h"
#include "expr/value.h"

typedef struct decoding {
    rl_program *program;
    const rl_ast *ast;
    rl_value *given;
    int place;    /* Of the category among the arguments. */
    bool applies; /* The AST is applied to each category, all else being constant. */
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

static rl_value applied_to(const decoding *d, rl_ast_opcode opcode, int64_t index) {
    rl_ast ast = *d->ast;
    ast.opcode = opcode;
    rl_value pair[] = {d->given[0], d->given[1]};
    pair[d->place] = category_at(d->program, pair[d->place].logical->categories, index);
    return rl_apply(d->program, &ast, pair);
}

/* A binary search among constants. Branches with one result fold away. */
static rl_value search(const decoding *d, int64_t first, int64_t count) {
    static const rl_ast choice = {RL_AST_WHERE, .count = 3, {&choice, &choice, &choice}};
    const rl_value *code = &d->given[d->place];
    if (count == 1)
        return d->applies ? applied_to(d, d->ast->opcode, first)
                          : category_at(d->program, code->logical->categories, first);
    const int64_t half = count / 2;
    rl_value branches[3];
    branches[0] = rl_operate(d->program, RL_AST_LESS, rl_with_logical(*code, NULL),
                             rl_integer_value(d->program, first + half));
    branches[1] = search(d, first, half);
    branches[2] = search(d, first + half, count - half);
    return rl_apply(d->program, &choice, branches);
}

static void need_values(const decoding *d) {
    const rl_span span = d->ast->arguments[d->place]->span;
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
        if (applied_to(d, RL_AST_EQUAL, i).node == RL_ALWAYS)
            return i;
    return -1;
}

/* Gives the other of a pair the category's type, if it is a constant or NULL. One that is no
 * category equals none, and has no order; but an empty list says nothing about that. */
static void encode(rl_program *program, const rl_ast *ast, rl_value *pair, int place) {
    const int first = ast->opcode == RL_AST_WHERE;
    const rl_ast both = {
        .count = 2, {ast->arguments[first], ast->arguments[first + 1]}, .span = ast->span};
    const ridge_logical_type *type = pair[place].logical;
    rl_value *other = &pair[!place];
    if (other->is_literal) {
        const int64_t code = find(&(decoding){program, &both, pair, place});
        if (code < 0 && ast->opcode != RL_AST_EQUAL && ast->opcode != RL_AST_UNEQUAL &&
            (type->category_count || first))
            return;
        *other = rl_with_logical(rl_integer_value(program, code), type);
        other->is_literal = false;
    } else if (other->is_untyped) {
        *other = rl_with_logical(*other, type);
    }
}

static _Noreturn void reject_order(rl_program *program, const rl_ast *ast, int place) {
    const rl_span span = ast->arguments[!place]->span;
    rl_reject(
        program->arena, span,
        "%.*s is not one of the ordered categories of %.*s, so it has no place in their order",
        RL_QUOTE(span), RL_QUOTE(ast->arguments[place]->span));
}

rl_value rl_decode_categories(rl_program *program, const rl_ast *ast, rl_value value) {
    return decoded(&(decoding){program, ast, &value, 0});
}

rl_value rl_apply_to_categories(rl_program *program, const rl_ast *ast, rl_value *given) {
    const rl_ast_opcode opcode = ast->opcode;
    const int first = opcode == RL_AST_WHERE, place = !rl_is_category(given[first].logical);
    rl_value *pair = given + first;
    const bool needs_order = opcode == RL_AST_LESS || opcode == RL_AST_AT_MOST ||
                             opcode == RL_AST_MIN || opcode == RL_AST_MAX;
    /* A choice keeps the type only beside its like, so that it does not depend on the list. */
    if (needs_order || rl_compares(opcode) || (first && !pair[!place].is_literal)) {
        encode(program, ast, pair, place);
        const ridge_logical_type *type = pair[place].logical;
        if (rl_same_meaning(type, pair[!place].logical)) {
            for (int i = 0; i < 2; i++)
                pair[i] = rl_with_logical(pair[i], NULL);
            const rl_value result = rl_apply_to_plain(program, ast, given);
            return rl_compares(opcode) ? result : rl_with_logical(result, type);
        }
    }
    if (needs_order)
        reject_order(program, ast, place);
    if (opcode == RL_AST_LIKE && pair[!place].is_literal && pair[place].logical->category_count)
        return decoded(&(decoding){program, ast, given, place, true});
    for (int i = first; i < ast->count; i++)
        if (rl_is_category(given[i].logical))
            given[i] = decoded(&(decoding){program, ast, given, i});
    return rl_apply(program, ast, given);
}
