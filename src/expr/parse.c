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
    rl_script *script; /* NULL in a query. */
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

/* The list ends with NULL. */
static bool sees_any(const parser *p, const char *const *words) {
    while (*words && !sees(p, *words))
        words++;
    return *words;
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

static bool sees_assignment(const parser *p) {
    if (!p->script || (p->next.kind != RL_TOKEN_WORD && p->next.kind != RL_TOKEN_QUOTED_NAME))
        return false;
    parser ahead = *p;
    advance(&ahead);
    return sees(&ahead, "=");
}

/* Elsewhere = compares, so only these words begin a named argument. */
static bool sees_option(const parser *p) {
    static const char *const words[] = {"axis", "keepdims", "ddof", "axes", "dim", "keepdim", NULL};
    return sees_any(p, words) && sees_assignment(p);
}

static void add_argument(parser *p, rl_items *arguments) {
    const char *option = NULL;
    if (sees_option(p)) {
        option = advance(p).text;
        advance(p);
    }
    if (!option || !accept(p, "None"))
        RL_APPEND(p->arena, arguments->at, arguments->count,
                  (rl_item){option, nested(p, disjunction)});
}

/* No word is reserved. CASE, and DISTINCT in a call, are names unless a value follows them. */
static bool sees_value(const parser *p) {
    static const char *const operators[] = {"AND", "OR",   "NOT",     "IN",
                                            "IS",  "LIKE", "BETWEEN", NULL};
    return p->next.kind == RL_TOKEN_SIGN ? sees(p, "(") || sees(p, "!") || sees(p, "~")
                                         : p->next.kind != RL_TOKEN_END && !sees_any(p, operators);
}

static bool accept_distinct(parser *p) {
    parser ahead = *p;
    return !p->script && accept(&ahead, "DISTINCT") && sees_value(&ahead) && accept(p, "DISTINCT");
}

static const rl_ast *distinct_call(parser *p, const rl_token *word) {
    rl_items arguments = {0};
    do
        add_argument(p, &arguments);
    while (accept(p, ","));
    expect(p, ")");
    const rl_span span = since(p, word->span.first);
    rl_ast *made = RL_TAKE(p->arena, rl_ast, 1);
    *made = *rl_call_ast(p->arena, span, word->text, &arguments, false);
    if (made->opcode != RL_AST_REDUCE || made->span.first != span.first ||
        made->detail == RL_REDUCE_QUANTILE)
        rl_reject(p->arena, span, "%s takes no DISTINCT", word->text);
    made->form = rl_is_extreme(made->detail) ? RL_OF_ALL : RL_OF_DISTINCT;
    return made;
}

static const rl_ast *call(parser *p, const rl_token *word) {
    const char *function = word->text;
    rl_items arguments = {0};
    if (accept_distinct(p))
        return distinct_call(p, word);
    if (!strcasecmp(function, "count") && (accept(p, "*") || sees(p, ")"))) {
        add_ast(p, &arguments, rl_literal_ast(p->arena, word->span, (rl_literal){RL_BOOL}));
    } else if (!strcasecmp(function, "cast")) {
        add_ast(p, &arguments, nested(p, disjunction));
        expect(p, "AS");
        function = name(p, "a type");
    } else if (!sees(p, ")")) {
        do
            add_argument(p, &arguments);
        while (accept(p, ","));
    }
    expect(p, ")");
    return rl_call_ast(p->arena, since(p, word->span.first), function, &arguments, p->script);
}

/* An expression, named by its own text. */
static rl_item item(parser *p) {
    const int first = p->next.span.first;
    const rl_ast *ast = disjunction(p);
    return (rl_item){
        ast->opcode == RL_AST_NAME ? ast->name : rl_spelling(p->arena, since(p, first)), ast};
}

/* An expression, or in a script several with commas between them. */
static const rl_ast *tuple(parser *p) {
    const int first = p->next.span.first;
    const rl_ast *only = disjunction(p);
    if (!p->script || !sees(p, ","))
        return only;
    rl_items list = {0};
    RL_APPEND(p->arena, list.at, list.count,
              (rl_item){rl_spelling(p->arena, since(p, first)), only});
    while (accept(p, ",") && !sees(p, ")"))
        RL_APPEND(p->arena, list.at, list.count, item(p));
    rl_ast *made = rl_new_ast(p->arena, since(p, first), RL_AST_TUPLE, NULL, NULL, NULL);
    made->list = list;
    return made;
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
    return rl_call_ast(p->arena, span, word->text, &(rl_items){&argument, 1}, p->script);
}

static bool sees_case(const parser *p) {
    static const char *const followers[] = {"FROM", "AS",   "GROUP", "HAVING", "ORDER",
                                            "ASC",  "DESC", "NULLS", "LIMIT",  "OFFSET",
                                            "THEN", "ELSE", "END",   NULL};
    parser ahead = *p;
    return accept(&ahead, "CASE") && sees_value(&ahead) && !sees_any(&ahead, followers);
}

/* CASE [subject] WHEN a THEN b ... [ELSE c] END, as a chain of where(). */
static const rl_ast *choices(parser *p) {
    const int first = advance(p).span.first;
    const rl_ast *subject = sees(p, "WHEN") ? NULL : disjunction(p);
    rl_items branches = {0};
    expect(p, "WHEN");
    do {
        const rl_ast *test = disjunction(p);
        add_ast(p, &branches, subject ? make(p, first, RL_AST_EQUAL, subject, test) : test);
        expect(p, "THEN");
        add_ast(p, &branches, disjunction(p));
    } while (accept(p, "WHEN"));
    if (p->script && !sees(p, "ELSE"))
        expected(p, "ELSE, since arrays have no NULL");
    const rl_ast *result =
        accept(p, "ELSE") ? disjunction(p) : make(p, first, RL_AST_NULL_LITERAL, NULL, NULL);
    expect(p, "END");
    for (int i = branches.count - 2; i >= 0; i -= 2) {
        const rl_ast *value = branches.at[i + 1].ast;
        /* A choice between NULLs would be a number, and so not go with the earlier branches. */
        if (value->opcode != RL_AST_NULL_LITERAL || result->opcode != RL_AST_NULL_LITERAL || !i)
            result = rl_new_ast(p->arena, since(p, first), RL_AST_WHERE, branches.at[i].ast, value,
                                result);
    }
    return result;
}

static const rl_ast *primary(parser *p) {
    const rl_token token = p->next;
    if (accept(p, "(")) {
        const rl_ast *inner = nested(p, tuple);
        expect(p, ")");
        return inner;
    }
    if (sees_lowest_integer(p))
        rl_reject(p->arena, token.span, "%.*s would overflow 64 bits", RL_QUOTE(token.span));
    if (token.kind == RL_TOKEN_LITERAL)
        return rl_literal_ast(p->arena, token.span, advance(p).literal);
    if (sees_case(p))
        return nested(p, choices);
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
    for (int i = p->script ? p->script->temporaries.count : 0; i-- > 0;) {
        const rl_item *temporary = &p->script->temporaries.at[i];
        if (strcmp(temporary->name, ast->name) != 0)
            continue;
        ast->opcode = RL_AST_TEMPORARY;
        ast->detail = i;
        ast->depth = temporary->ast->depth + 1;
        break;
    }
    return ast;
}

static const rl_ast *subscripted(parser *p) {
    const int first = p->next.span.first;
    const rl_ast *ast = primary(p);
    while (p->script && accept(p, "[")) {
        rl_items offsets = {0};
        do
            add_ast(p, &offsets, nested(p, disjunction));
        while (accept(p, ","));
        expect(p, "]");
        rl_ast *neighbour =
            rl_new_ast(p->arena, since(p, first), RL_AST_NEIGHBOUR, ast, NULL, NULL);
        neighbour->list = offsets;
        ast = neighbour;
    }
    return ast;
}

static const rl_ast *complement(parser *p, int first, const rl_ast *argument) {
    rl_ast *ast = rl_new_ast(p->arena, since(p, first), RL_AST_NOT, argument, NULL, NULL);
    const rl_ast_opcode opcode = argument->opcode;
    const bool is_infix = (opcode >= RL_AST_ADD && opcode <= RL_AST_REMAINDER) ||
                          (opcode >= RL_AST_SHIFT_LEFT && opcode <= RL_AST_FLOOR_DIVIDE);
    ast->detail = is_infix && argument->span.end == p->end ? RL_BITWISE_IN_DOUBT : RL_BITWISE;
    return ast;
}

static const rl_ast *signed_term(parser *p) {
    const int first = p->next.span.first;
    if (accept(p, "+"))
        return nested(p, signed_term);
    if (accept(p, "~"))
        return complement(p, first, nested(p, signed_term));
    if (accept(p, "-")) {
        if (!sees_lowest_integer(p))
            return make(p, first, RL_AST_NEGATE, nested(p, signed_term), NULL);
        const rl_literal lowest = advance(p).literal;
        return rl_literal_ast(p->arena, since(p, first), lowest);
    }
    const rl_ast *base = subscripted(p);
    return accept(p, "**") ? make(p, first, RL_AST_POWER, base, nested(p, signed_term)) : base;
}

typedef struct infix {
    const char *sign;
    rl_ast_opcode opcode;
    int detail;
} infix;

/* Operands joined from the left by any of the operators, whose list ends with a NULL sign. */
static const rl_ast *chain(parser *p, const rl_ast *(*operand)(parser *p), const infix *signs) {
    const int first = p->next.span.first;
    const rl_ast *left = operand(p);
    for (const infix *sign = signs; sign->sign;)
        if (accept(p, sign->sign)) {
            const rl_ast *right = operand(p);
            rl_ast *joined = rl_new_ast(p->arena, since(p, first), sign->opcode, left, right, NULL);
            joined->detail = sign->detail;
            left = joined;
            sign = signs;
        } else {
            sign++;
        }
    return left;
}

static const rl_ast *product(parser *p) {
    static const infix signs[] = {{"*", RL_AST_MULTIPLY},
                                  {"/", RL_AST_DIVIDE},
                                  {"//", RL_AST_FLOOR_DIVIDE},
                                  {"%", RL_AST_REMAINDER},
                                  {NULL}};
    return chain(p, signed_term, signs);
}

static const rl_ast *sum(parser *p) {
    static const infix signs[] = {{"+", RL_AST_ADD}, {"-", RL_AST_SUBTRACT}, {NULL}};
    return chain(p, product, signs);
}

static const rl_ast *shift(parser *p) {
    static const infix signs[] = {{"<<", RL_AST_SHIFT_LEFT}, {">>", RL_AST_SHIFT_RIGHT}, {NULL}};
    return chain(p, sum, signs);
}

/* IN, BETWEEN or LIKE and what follows; or NULL if none of them is next. */
static const rl_ast *membership(parser *p, int first, const rl_ast *left) {
    if (accept(p, "LIKE"))
        return make(p, first, RL_AST_LIKE, left, shift(p));
    if (accept(p, "BETWEEN")) {
        const rl_ast *above = make(p, first, RL_AST_AT_MOST, shift(p), left);
        if (!accept(p, "&"))
            expect(p, "AND");
        return make(p, first, RL_AST_AND, above, make(p, first, RL_AST_AT_MOST, left, shift(p)));
    }
    if (!accept(p, "IN"))
        return NULL;
    expect(p, "(");
    rl_items tests = {0};
    do
        add_ast(p, &tests, make(p, first, RL_AST_EQUAL, left, shift(p)));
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
    const rl_ast *left = shift(p), *test;
    for (int i = 0; i < RL_COUNT(signs); i++) {
        if (!accept(p, signs[i].sign))
            continue;
        const rl_ast *right = shift(p);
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
    if (accept(p, "~"))
        return complement(p, first, nested(p, negation));
    if (accept(p, "!") || accept(p, "NOT"))
        return make(p, first, RL_AST_NOT, nested(p, negation), NULL);
    return comparison(p);
}

static const rl_ast *conjunction(parser *p) {
    static const infix signs[] = {
        {"&", RL_AST_AND, RL_BITWISE}, {"&&", RL_AST_AND}, {"AND", RL_AST_AND}, {NULL}};
    return chain(p, negation, signs);
}

static const rl_ast *disjunction(parser *p) {
    static const infix signs[] = {
        {"|", RL_AST_OR, RL_BITWISE}, {"||", RL_AST_OR}, {"OR", RL_AST_OR}, {NULL}};
    return chain(p, conjunction, signs);
}

static void outputs(parser *p, rl_items *items) {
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
        if (have_direction && accept(p, "NULLS")) {
            key.nulls_first = accept(p, "FIRST");
            if (!key.nulls_first && !accept(p, "LAST"))
                expected(p, "FIRST or LAST");
        }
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

static int64_t row_count(parser *p) {
    if (p->next.kind != RL_TOKEN_LITERAL || p->next.literal.kind != RL_INTEGER ||
        sees_lowest_integer(p))
        expected(p, "a number of rows");
    return advance(p).literal.value.integer;
}

/* After the table's name, and perhaps an alias. */
static void refuse_join(const parser *p) {
    static const char *const words[] = {"JOIN",  "INNER",   "LEFT", "RIGHT", "FULL",
                                        "CROSS", "NATURAL", ",",    NULL};
    static const char *const clauses[] = {"WHEN", "WHERE", "HAVING", NULL};
    parser ahead = *p;
    accept(&ahead, "AS");
    if (ahead.next.kind == RL_TOKEN_WORD && !sees_any(&ahead, words) && !sees_any(&ahead, clauses))
        advance(&ahead);
    if (sees_any(&ahead, words))
        rl_reject(p->arena, ahead.next.span, "JOIN is not supported: a query reads one table");
}

rl_stage rl_parse_query(rl_arena *arena, const char *text) {
    parser state = start(arena, text), *p = &state;
    rl_stage stage = {.limit = -1};
    if (!accept(p, "SELECT") && !accept(p, "GET"))
        expected(p, "GET, as in GET ALL FROM input WHEN a > 1");
    stage.is_distinct = accept(p, "DISTINCT");
    outputs(p, &stage.outputs);
    expect(p, "FROM");
    if (p->next.kind == RL_TOKEN_WORD && p->next.span.source[p->next.span.end] == '.')
        rl_reject(arena, p->next.span, "write FROM input, and give the file or table separately");
    name(p, "input");
    refuse_join(p);
    if (accept(p, "WHEN") || accept(p, "WHERE"))
        stage.condition = disjunction(p);
    if (stage.condition && stage.condition->reduces)
        rl_reject(arena, stage.condition->span, "a condition cannot hold a reduction; use HAVING");
    if (accept(p, "GROUP"))
        keys(p, &stage.groups, false);
    if (accept(p, "HAVING"))
        stage.having = disjunction(p);
    if (accept(p, "ORDER"))
        keys(p, &stage.order, true);
    if (accept(p, "LIMIT"))
        stage.limit = row_count(p);
    if (accept(p, "OFFSET"))
        stage.offset = row_count(p);
    accept(p, ";");
    if (p->next.kind != RL_TOKEN_END)
        expected(p, "WHEN, GROUP BY, HAVING, ORDER BY, LIMIT and OFFSET in that order, or the end");
    return stage;
}

/* Without a semicolon after it, `a = b` is a comparison. */
static bool sees_statement(const parser *p) {
    if (!sees_assignment(p))
        return false;
    parser ahead = *p;
    while (ahead.next.kind != RL_TOKEN_END && !sees(&ahead, ";"))
        advance(&ahead);
    return ahead.next.kind != RL_TOKEN_END;
}

static void add_value(parser *p, rl_items *items, rl_item value) {
    if (value.ast->opcode == RL_AST_TUPLE)
        rl_reject(p->arena, value.ast->span, "expected one value, but found a list");
    RL_APPEND(p->arena, items->at, items->count, value);
}

rl_script rl_parse_script(rl_arena *arena, const char *text) {
    rl_script script = {0};
    parser state = start(arena, text), *p = &state;
    p->script = &script;
    while (sees_statement(p)) {
        const char *temporary = advance(p).text;
        advance(p);
        add_value(p, &script.temporaries, (rl_item){temporary, disjunction(p)});
        expect(p, ";");
    }
    if (script.temporaries.count && p->next.kind == RL_TOKEN_END)
        expected(p, "the result after the last semicolon");
    const int first = p->next.span.first;
    const bool lacks_semicolon = sees_assignment(p);
    const rl_ast *result = tuple(p);
    if (lacks_semicolon && script.temporaries.count)
        rl_reject(arena, result->span,
                  "end with the result, as in t = a + b; t. To compare, use ==");
    if (result->opcode != RL_AST_TUPLE)
        add_value(p, &script.results, (rl_item){rl_spelling(arena, since(p, first)), result});
    for (int i = 0; result->opcode == RL_AST_TUPLE && i < result->list.count; i++)
        add_value(p, &script.results, result->list.at[i]);
    if (script.results.count > RIDGE_MAX_RESULTS)
        rl_reject(arena, result->span, "there can be at most %d results", RIDGE_MAX_RESULTS);
    accept(p, ";");
    if (p->next.kind != RL_TOKEN_END)
        expected(p, lacks_semicolon ? "a semicolon after the temporary" : "an operator or the end");
    return script;
}
