/* The grammar, by recursive descent: a function for each level of precedence. */
#include "expr/calls.h"
#include "expr/lex.h"
#include "expr/literal.h"
#include "os/compat.h"

#include <stdio.h>
#include <string.h>

enum { MOST_NESTING = 200 };

typedef struct parser {
    rl_arena *arena;
    rl_token next;
    int end; /* Of the latest token that was taken. */
    int nesting;
} parser;

static rl_token advance(parser *p) {
    const rl_token taken = p->next;
    p->end = taken.span.end;
    p->next = rl_lex(p->arena, taken.span.source, taken.span.end);
    return taken;
}

static bool sees(const parser *p, const char *word) {
    return (p->next.kind == RL_TOKEN_WORD || p->next.kind == RL_TOKEN_SIGN) &&
           !strcasecmp(p->next.text, word);
}

static bool accept(parser *p, const char *word) {
    if (!sees(p, word))
        return false;
    advance(p);
    return true;
}

static _Noreturn void expected(parser *p, const char *what) {
    if (p->next.kind == RL_TOKEN_END)
        rl_reject(p->arena, p->next.span, "expected %s, but the text ends", what);
    rl_reject(p->arena, p->next.span, "expected %s, but found %.*s", what, RL_QUOTE(p->next.span));
}

static void expect(parser *p, const char *word) {
    if (!accept(p, word))
        expected(p, word);
}

static rl_span since(const parser *p, int first) {
    return (rl_span){p->next.span.source, first, p->end};
}

static const rl_ast *make(parser *p, int first, rl_ast_opcode opcode, const rl_ast *a,
                          const rl_ast *b) {
    return rl_new_ast(p->arena, since(p, first), opcode, a, b, NULL);
}

static const rl_ast *nested(parser *p, const rl_ast *(*level)(parser *p)) {
    if (++p->nesting > MOST_NESTING)
        rl_reject(p->arena, p->next.span, "the expression is nested more than %d deep",
                  MOST_NESTING);
    const rl_ast *ast = level(p);
    p->nesting--;
    return ast;
}

static const rl_ast *disjunction(parser *p);
static const rl_ast *signed_term(parser *p);

static void add_ast(parser *p, rl_items *items, const rl_ast *ast) {
    RL_APPEND(p->arena, items->at, items->count, (rl_item){.ast = ast});
}

static const char *name(parser *p, const char *what) {
    if (p->next.kind != RL_TOKEN_WORD && p->next.kind != RL_TOKEN_QUOTED_NAME)
        expected(p, what);
    return advance(p).text;
}

static const rl_ast *call(parser *p, const rl_token *word) {
    const char *function = word->text;
    rl_items arguments = {0};
    if (!strcasecmp(function, "count") && (accept(p, "*") || sees(p, ")"))) {
        add_ast(p, &arguments, rl_literal_ast(p->arena, word->span, (rl_literal){RL_BOOL}));
    } else if (!strcasecmp(function, "cast")) {
        add_ast(p, &arguments, nested(p, disjunction));
        expect(p, "AS");
        function = name(p, "a type");
    } else if (!sees(p, ")")) {
        do
            add_ast(p, &arguments, nested(p, disjunction));
        while (accept(p, ","));
    }
    expect(p, ")");
    return rl_call_ast(p->arena, since(p, word->span.first), function, &arguments);
}

static bool sees_lowest_integer(const parser *p) {
    return p->next.kind == RL_TOKEN_LITERAL && p->next.literal.kind == RL_INTEGER &&
           p->next.literal.value.integer == INT64_MIN;
}

/* SQL's DATE '2024-01-31', TIMESTAMP '...', INTERVAL '1 day' and INTERVAL 1 DAY, after the word;
 * or NULL. */
static const rl_ast *typed_literal(parser *p, const rl_token *word) {
    const bool is_interval = !strcasecmp(word->text, "INTERVAL");
    if (p->next.kind != RL_TOKEN_LITERAL || (!is_interval && strcasecmp(word->text, "DATE") != 0 &&
                                             strcasecmp(word->text, "TIMESTAMP") != 0))
        return NULL;
    const rl_token value = advance(p);
    const char *text =
        value.literal.kind == RL_TEXT ? value.text : rl_spelling(p->arena, value.span);
    const ridge_text unit = {p->next.text, (int64_t)strlen(p->next.text)};
    if (is_interval && p->next.kind == RL_TOKEN_WORD && rl_parse_period(unit, &(rl_period){0})) {
        const size_t bytes = strlen(text) + (size_t)unit.length + 2;
        char *both = rl_take(p->arena, (int64_t)bytes);
        snprintf(both, bytes, "%s %s", text, advance(p).text);
        text = both;
    }
    const rl_span span = since(p, word->span.first);
    const rl_literal literal = {RL_TEXT, {.text = {text, (int64_t)strlen(text)}}};
    rl_item argument = {.ast = rl_literal_ast(p->arena, span, literal)};
    return rl_call_ast(p->arena, span, word->text, &(rl_items){&argument, 1});
}

static const rl_ast *primary(parser *p) {
    const rl_token token = p->next;
    if (accept(p, "(")) {
        const rl_ast *inner = nested(p, disjunction);
        expect(p, ")");
        return inner;
    }
    if (sees_lowest_integer(p))
        rl_reject(p->arena, token.span, "%.*s would overflow 64 bits", RL_QUOTE(token.span));
    if (token.kind == RL_TOKEN_LITERAL)
        return rl_literal_ast(p->arena, token.span, advance(p).literal);
    if (accept(p, "NULL"))
        return make(p, token.span.first, RL_AST_NULL_LITERAL, NULL, NULL);
    const bool is_true = accept(p, "TRUE");
    if (is_true || accept(p, "FALSE"))
        return rl_literal_ast(p->arena, token.span, (rl_literal){RL_BOOL, {.integer = is_true}});
    if (sees(p, "FROM") || sees(p, "AND") || sees(p, "OR"))
        expected(p, "a value");
    name(p, "a value");
    if (token.kind == RL_TOKEN_WORD && accept(p, "("))
        return call(p, &token);
    const rl_ast *typed = token.kind == RL_TOKEN_WORD ? typed_literal(p, &token) : NULL;
    if (typed)
        return typed;
    rl_ast *ast = rl_new_ast(p->arena, token.span, RL_AST_NAME, NULL, NULL, NULL);
    ast->name = token.text;
    return ast;
}

static const rl_ast *signed_term(parser *p) {
    const int first = p->next.span.first;
    if (accept(p, "+"))
        return nested(p, signed_term);
    if (accept(p, "-")) {
        if (!sees_lowest_integer(p))
            return make(p, first, RL_AST_NEGATE, nested(p, signed_term), NULL);
        const rl_literal lowest = advance(p).literal;
        return rl_literal_ast(p->arena, since(p, first), lowest);
    }
    const rl_ast *base = primary(p);
    return accept(p, "**") ? make(p, first, RL_AST_POWER, base, nested(p, signed_term)) : base;
}

typedef struct infix {
    const char *sign;
    rl_ast_opcode opcode;
} infix;

/* Operands joined from the left by any of the operators, whose list ends with a NULL sign. */
static const rl_ast *chain(parser *p, const rl_ast *(*operand)(parser *p), const infix *signs) {
    const int first = p->next.span.first;
    const rl_ast *left = operand(p);
    for (const infix *sign = signs; sign->sign;)
        if (accept(p, sign->sign)) {
            left = make(p, first, sign->opcode, left, operand(p));
            sign = signs;
        } else {
            sign++;
        }
    return left;
}

static const rl_ast *product(parser *p) {
    static const infix signs[] = {
        {"*", RL_AST_MULTIPLY}, {"/", RL_AST_DIVIDE}, {"%", RL_AST_REMAINDER}, {NULL}};
    return chain(p, signed_term, signs);
}

static const rl_ast *sum(parser *p) {
    static const infix signs[] = {{"+", RL_AST_ADD}, {"-", RL_AST_SUBTRACT}, {NULL}};
    return chain(p, product, signs);
}

/* IN, BETWEEN or LIKE and what follows; or NULL if none of them is next. */
static const rl_ast *membership(parser *p, int first, const rl_ast *left) {
    if (accept(p, "LIKE"))
        return make(p, first, RL_AST_LIKE, left, sum(p));
    if (accept(p, "BETWEEN")) {
        const rl_ast *above = make(p, first, RL_AST_AT_MOST, sum(p), left);
        if (!accept(p, "&"))
            expect(p, "AND");
        return make(p, first, RL_AST_AND, above, make(p, first, RL_AST_AT_MOST, left, sum(p)));
    }
    if (!accept(p, "IN"))
        return NULL;
    expect(p, "(");
    rl_items tests = {0};
    do
        add_ast(p, &tests, make(p, first, RL_AST_EQUAL, left, sum(p)));
    while (accept(p, ","));
    expect(p, ")");
    return rl_join_asts(p->arena, since(p, first), RL_AST_OR, tests.at, tests.count);
}

static const rl_ast *comparison(parser *p) {
    static const infix signs[] = {{"==", RL_AST_EQUAL},   {"=", RL_AST_EQUAL},
                                  {"!=", RL_AST_UNEQUAL}, {"<>", RL_AST_UNEQUAL},
                                  {"<", RL_AST_LESS},     {"<=", RL_AST_AT_MOST},
                                  {">", RL_AST_LESS},     {">=", RL_AST_AT_MOST}};
    const int first = p->next.span.first;
    const rl_ast *left = sum(p), *test;
    for (int i = 0; i < RL_COUNT(signs); i++) {
        if (!accept(p, signs[i].sign))
            continue;
        const rl_ast *right = sum(p);
        for (int j = 0; j < RL_COUNT(signs); j++)
            if (sees(p, signs[j].sign))
                rl_reject(p->arena, p->next.span, "comparisons do not chain; join them with &");
        return signs[i].sign[0] == '>' ? make(p, first, signs[i].opcode, right, left)
                                       : make(p, first, signs[i].opcode, left, right);
    }
    const bool tests_null = accept(p, "IS"), is_negated = accept(p, "NOT");
    if (tests_null) {
        expect(p, "NULL");
        test = make(p, first, RL_AST_IS_NULL, left, NULL);
    } else {
        test = membership(p, first, left);
    }
    if (is_negated && !test)
        expected(p, "IN, BETWEEN or LIKE");
    return is_negated ? make(p, first, RL_AST_NOT, test, NULL) : test ? test : left;
}

static const rl_ast *negation(parser *p) {
    const int first = p->next.span.first;
    if (accept(p, "!") || accept(p, "~") || accept(p, "NOT"))
        return make(p, first, RL_AST_NOT, nested(p, negation), NULL);
    return comparison(p);
}

static const rl_ast *conjunction(parser *p) {
    static const infix signs[] = {
        {"&", RL_AST_AND}, {"&&", RL_AST_AND}, {"AND", RL_AST_AND}, {NULL}};
    return chain(p, negation, signs);
}

static const rl_ast *disjunction(parser *p) {
    static const infix signs[] = {{"|", RL_AST_OR}, {"||", RL_AST_OR}, {"OR", RL_AST_OR}, {NULL}};
    return chain(p, conjunction, signs);
}

/* An expression, named by its own text. */
static rl_item item(parser *p) {
    const int first = p->next.span.first;
    const rl_ast *ast = disjunction(p);
    return (rl_item){
        ast->opcode == RL_AST_NAME ? ast->name : rl_spelling(p->arena, since(p, first)), ast};
}

static void outputs(parser *p, rl_items *items) {
    if (sees(p, "DISTINCT"))
        rl_reject(p->arena, p->next.span, "there is no DISTINCT; use GROUP BY");
    do {
        rl_item output = {0};
        if (!accept(p, "ALL") && !accept(p, "*"))
            output = item(p);
        if (output.ast && accept(p, "AS"))
            output.name = name(p, "a name");
        RL_APPEND(p->arena, items->at, items->count, output);
    } while (accept(p, ","));
}

static void keys(parser *p, rl_items *items, bool have_direction) {
    expect(p, "BY");
    do {
        rl_item key = item(p);
        key.descends = have_direction && !accept(p, "ASC") && accept(p, "DESC");
        RL_APPEND(p->arena, items->at, items->count, key);
    } while (accept(p, ","));
}

static parser start(rl_arena *arena, const char *text) {
    if (!text)
        rl_give_up(arena, RL_REFUSE(arena->context, "text is NULL"));
    const int64_t length = (int64_t)strnlen(text, RIDGE_MAX_QUERY_BYTES + 1);
    if (length > RIDGE_MAX_QUERY_BYTES)
        rl_give_up(arena, RL_REFUSE(arena->context, "the text is longer than the limit of %d bytes",
                                    RIDGE_MAX_QUERY_BYTES));
    return (parser){.arena = arena, .next = rl_lex(arena, rl_take_text(arena, text, length), 0)};
}

rl_stage rl_parse_query(rl_arena *arena, const char *text) {
    parser state = start(arena, text), *p = &state;
    rl_stage stage = {.limit = -1};
    if (!accept(p, "SELECT") && !accept(p, "GET"))
        expected(p, "GET, as in GET ALL FROM input WHEN a > 1");
    outputs(p, &stage.outputs);
    expect(p, "FROM");
    if (p->next.kind == RL_TOKEN_WORD && p->next.span.source[p->next.span.end] == '.')
        rl_reject(arena, p->next.span, "write FROM input, and give the file or table separately");
    name(p, "input");
    if (accept(p, "WHEN") || accept(p, "WHERE"))
        stage.condition = disjunction(p);
    if (stage.condition && stage.condition->reduces)
        rl_reject(arena, stage.condition->span, "a condition cannot hold a reduction");
    if (accept(p, "GROUP"))
        keys(p, &stage.groups, false);
    if (accept(p, "ORDER"))
        keys(p, &stage.order, true);
    if (accept(p, "LIMIT")) {
        if (p->next.kind != RL_TOKEN_LITERAL || p->next.literal.kind != RL_INTEGER ||
            sees_lowest_integer(p))
            expected(p, "a number of rows");
        stage.limit = advance(p).literal.value.integer;
    }
    accept(p, ";");
    if (p->next.kind != RL_TOKEN_END)
        expected(p, "WHEN, GROUP BY, ORDER BY and LIMIT in that order, or the end");
    return stage;
}

rl_stage rl_parse_expression(rl_arena *arena, const char *text) {
    parser p = start(arena, text);
    rl_stage stage = {.limit = -1};
    const rl_item output = item(&p);
    RL_APPEND(arena, stage.outputs.at, stage.outputs.count, output);
    if (p.next.kind != RL_TOKEN_END)
        expected(&p, "an operator or the end");
    return stage;
}
