/* Making and comparing ASTs, and reporting mistakes in them. */
#include "expr/syntax.h"
#include "os/compat.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_DEPTH = 500, MOST_WEIGHT = 200000, LONGEST_GUESS = 64 };

const char *const rl_function_names[RL_FUNCTION_COUNT] = {
#define NAME(name) #name,
    RL_FUNCTIONS(NAME)
#undef NAME
};

void rl_reject(rl_arena *arena, rl_span span, const char *format, ...) {
    char cause[RL_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    for (char *at = cause; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    int column = 1;
    for (int i = 0; i < span.first; i++)
        column += (span.source[i] & 0xc0) != 0x80;
    rl_give_up(arena, RL_REFUSE(arena->context, "at column %d of the text: %s", column, cause));
}

rl_ast *rl_new_ast(rl_arena *arena, rl_span span, rl_ast_opcode opcode, const rl_ast *a,
                   const rl_ast *b, const rl_ast *c) {
    rl_ast *ast = RL_TAKE(arena, rl_ast, 1);
    *ast = (rl_ast){.opcode = opcode, .arguments = {a, b, c}, .span = span, .weight = 1};
    for (; ast->count < RL_COUNT(ast->arguments) && ast->arguments[ast->count]; ast->count++) {
        const rl_ast *argument = ast->arguments[ast->count];
        if (argument->opcode == RL_AST_TUPLE)
            rl_reject(arena, argument->span, "a list in brackets can only be the result, or axes");
        ast->depth = (int)rl_max(ast->depth, argument->depth + 1);
        ast->weight += argument->weight;
        ast->reduces |= argument->reduces;
    }
    if (ast->depth > MOST_DEPTH || ast->weight > MOST_WEIGHT)
        rl_reject(arena, span, "the expression is too large: the limits are %d levels and %d terms",
                  MOST_DEPTH, MOST_WEIGHT);
    return ast;
}

const char *rl_spelling(rl_arena *arena, rl_span span) {
    return rl_take_text(arena, span.source + span.first, span.end - span.first);
}

static bool same_literal(const rl_literal *a, const rl_literal *b) {
    if (a->kind != b->kind)
        return false;
    if (a->kind != RL_TEXT)
        return a->value.integer == b->value.integer;
    return a->value.text.length == b->value.text.length &&
           !memcmp(a->value.text.bytes, b->value.text.bytes, (size_t)a->value.text.length);
}

bool rl_same_ast(const rl_ast *a, const rl_ast *b) {
    if (a->opcode != b->opcode || a->detail != b->detail || a->form != b->form ||
        a->weight != b->weight)
        return false;
    if (a->opcode == RL_AST_NAME)
        return !strcmp(a->name, b->name);
    for (int i = 0; i < a->count; i++)
        if (!rl_same_ast(a->arguments[i], b->arguments[i]))
            return false;
    return same_literal(&a->literal, &b->literal);
}

bool rl_mentions(const rl_ast *ast, const char *name) {
    for (int i = 0; i < ast->count; i++)
        if (rl_mentions(ast->arguments[i], name))
            return true;
    return ast->opcode == RL_AST_NAME && !strcmp(ast->name, name);
}

bool rl_passes_on(const rl_ast *ast, const char *name) {
    if (ast->opcode == RL_AST_WHERE)
        return rl_passes_on(ast->arguments[1], name) || rl_passes_on(ast->arguments[2], name);
    return ast->opcode == RL_AST_NAME && !strcmp(ast->name, name);
}

bool rl_orders(const rl_ast *ast, const char *name) {
    const bool orders = ast->opcode == RL_AST_LESS || ast->opcode == RL_AST_AT_MOST ||
                        ast->opcode == RL_AST_MIN || ast->opcode == RL_AST_MAX;
    for (int i = 0; i < ast->count; i++)
        if (rl_orders(ast->arguments[i], name) || (orders && rl_passes_on(ast->arguments[i], name)))
            return true;
    return false;
}

/* Insertions, deletions, changes and swaps of neighbours, whatever the letter case. */
static int64_t edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int64_t rows[3][LONGEST_GUESS + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        int64_t *row = rows[i % 3];
        const int64_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (int j = 0; j <= b_length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] = rl_min(rl_min(row[j - 1], above[j]) + 1,
                            above[j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = rl_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void rl_consider(rl_guess *guess, const char *candidate) {
    const int length = (int)strnlen(guess->name, LONGEST_GUESS);
    const int64_t distance =
        edit_distance(guess->name, length, candidate, (int)strnlen(candidate, LONGEST_GUESS));
    if (distance <= (length + 1) / 2 && (!guess->best || distance < guess->distance))
        *guess = (rl_guess){guess->name, candidate, distance};
}

void rl_reject_name(rl_arena *arena, rl_span span, const char *thing, const rl_guess *guess) {
    if (guess->best)
        rl_reject(arena, span, "unknown %s \"%.100s\"; did you mean \"%.100s\"?", thing,
                  guess->name, guess->best);
    rl_reject(arena, span, "unknown %s \"%.100s\"%s", thing, guess->name,
              span.source[span.first] == '"' ? "; text goes in 'single quotes'" : "");
}

const rl_literal *rl_find_parameter(const rl_parameter *parameters, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (!strcmp(parameters[i].name, name))
            return &parameters[i].literal;
    return rl_named_constant(name);
}

const rl_literal *rl_named_constant(const char *name) {
    static const rl_parameter constants[] = {{"pi", {RL_DOUBLE, {.real = M_PI}}},
                                             {"inf", {RL_DOUBLE, {.real = INFINITY}}},
                                             {"nan", {RL_DOUBLE, {.real = NAN}}}};
    for (int i = 0; i < RL_COUNT(constants); i++)
        if (!strcasecmp(name, constants[i].name))
            return &constants[i].literal;
    return NULL;
}
