#include "expr/lex.h"

#include "os/compat.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789";

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

typedef struct typography {
    const char *printed, *plain;
} typography;

/* What pages and word processors make of a query's characters. */
static const typography *typography_at(const char *at) {
    static const typography all[] = {
        {"\u00a0", " "}, {"\u202f", " "},  {"\u200b", " "},  {"\ufeff", " "},  {"\u2018", "'"},
        {"\u2019", "'"}, {"\u201c", "\""}, {"\u201d", "\""}, {"\u201e", "\""}, {"\u2212", "-"},
        {"\u2013", "-"}, {"\u2264", "<="}, {"\u2265", ">="}, {"\u2260", "!="}, {"\u00d7", "*"},
    };
    for (int i = 0; *at & 0x80 && i < RL_COUNT(all); i++)
        if (!strncmp(at, all[i].printed, strlen(all[i].printed)))
            return &all[i];
    return NULL;
}

/* Any other character beyond ASCII counts as a letter. */
static bool is_in_word(const char *at) {
    return is_digit(*at) || *at == '_' || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') ||
           (*at & 0x80 && !typography_at(at));
}

static int skip_blanks(const char *source, int position) {
    for (;;) {
        position += (int)strspn(source + position, " \t\r\n");
        const typography *found = typography_at(source + position);
        if (!found || *found->plain != ' ')
            return position;
        position += (int)strlen(found->printed);
    }
}

static void read_quoted(rl_arena *arena, rl_token *token) {
    rl_span *span = &token->span;
    const char *source = span->source, quote = source[span->first];
    int end = span->first + 1;
    for (; source[end] != quote || source[end + 1] == quote; end += source[end] == quote ? 2 : 1)
        if (!source[end])
            rl_reject(arena, *span, "this quote is never closed");
    char *text = rl_take(arena, end - span->first);
    int64_t length = 0;
    for (int i = span->first + 1; i < end; i += source[i] == quote ? 2 : 1)
        text[length++] = source[i];
    span->end = end + 1;
    token->kind = quote == '\'' ? RL_TOKEN_LITERAL : RL_TOKEN_QUOTED_NAME;
    token->text = text;
    token->literal = (rl_literal){RL_TEXT, {.text = {text, length}}};
}

static void read_number(rl_arena *arena, rl_token *token) {
    const char *start = token->span.source + token->span.first;
    char *end;
    token->literal = (rl_literal){RL_DOUBLE, {.real = rl_strtod(start, &end)}};
    token->kind = RL_TOKEN_LITERAL;
    token->span.end = (int)(end - token->span.source);
    if (is_in_word(end) || *end == '.')
        rl_reject(
            arena, token->span,
            "this is not a number; a name that begins with a digit goes in \"double quotes\"");
    const bool is_hex = start[0] == '0' && (start[1] | 0x20) == 'x';
    const char *first_digit = is_hex ? start + 2 : start;
    if (first_digit + strspn(first_digit, is_hex ? "0123456789abcdefABCDEF" : digits) != end)
        return;
    errno = 0;
    const unsigned long long value = strtoull(start, NULL, is_hex ? 16 : 10);
    /* 2^63 passes as the lowest integer, which the parser takes only after a minus. */
    if (errno || value > 1ULL << 63)
        rl_reject(arena, token->span,
                  "%.*s would overflow 64 bits; write it with a decimal point, or as 'text'",
                  RL_QUOTE(token->span));
    token->literal = (rl_literal){RL_INTEGER, {.integer = (int64_t)value}};
}

static void read_sign(rl_arena *arena, rl_token *token) {
    static const char *const signs[] = {"**", "//", "<<", ">>", "==", "!=", "<>", "<=", ">=", "&&",
                                        "||", "=",  "<",  ">",  "&",  "|",  "!",  "~",  "+",  "-",
                                        "*",  "/",  "%",  "(",  ")",  ",",  ";",  "[",  "]"};
    const char *start = token->span.source + token->span.first;
    for (int i = 0; i < RL_COUNT(signs); i++)
        if (!strncmp(start, signs[i], strlen(signs[i]))) {
            token->kind = RL_TOKEN_SIGN;
            token->text = signs[i];
            token->span.end += (int)strlen(signs[i]);
            return;
        }
    const typography *found = typography_at(start);
    if (found)
        rl_reject(arena, token->span,
                  "write %s for the typographic %s; a name that holds it goes in \"double quotes\"",
                  found->plain, found->printed);
    rl_reject(arena, token->span, "unexpected '%c'; %s", *start,
              *start == '^' ? "a power is written **, and an exclusive or xor(a, b)"
              : *start == '.' && strcasestr(start, " JOIN ")
                  ? "JOIN is not supported: a query reads one table"
              : *start == ':' ? "there are no slices; u[-1, 0] is the neighbour at that offset"
                              : "a name with such characters goes in \"double quotes\"");
}

rl_token rl_lex(rl_arena *arena, const char *source, int position) {
    position = skip_blanks(source, position);
    rl_token token = {.span = {source, position, position}, .text = ""};
    const char first = source[position];
    if (!first)
        return token;
    if (first == '\'' || first == '"' || first == '`') {
        read_quoted(arena, &token);
    } else if (is_digit(first) || (first == '.' && is_digit(source[position + 1]))) {
        read_number(arena, &token);
    } else if (is_in_word(source + position)) {
        while (is_in_word(source + token.span.end))
            token.span.end++;
        token.kind = RL_TOKEN_WORD;
        token.text = rl_spelling(arena, token.span);
    } else {
        read_sign(arena, &token);
    }
    return token;
}
