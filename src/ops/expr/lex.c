#include "ops/expr/lex.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const char digits[] = "0123456789";

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Any character beyond ASCII counts as a letter. */
static bool is_in_word(char c) {
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c & 0x80;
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
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        rl_give_up(arena, RL_FAIL(arena->context, RIDGE_ERROR_MEMORY, "out of memory"));
    char *end;
    token->literal = (rl_literal){RL_DOUBLE, {.real = strtod_l(start, &end, plain)}};
    freelocale(plain);
    token->kind = RL_TOKEN_LITERAL;
    token->span.end = (int)(end - token->span.source);
    if (is_in_word(*end) || *end == '.')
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
    static const char *const signs[] = {"**", "==", "!=", "<>", "<=", ">=", "&&", "||",
                                        "=",  "<",  ">",  "&",  "|",  "!",  "~",  "+",
                                        "-",  "*",  "/",  "%",  "(",  ")",  ",",  ";"};
    const char *start = token->span.source + token->span.first;
    for (int i = 0; i < RL_COUNT(signs); i++)
        if (!strncmp(start, signs[i], strlen(signs[i]))) {
            token->kind = RL_TOKEN_SIGN;
            token->text = signs[i];
            token->span.end += (int)strlen(signs[i]);
            return;
        }
    rl_reject(arena, token->span, "unexpected '%c'; %s", *start,
              *start == '^' ? "a power is written **"
                            : "a name with such characters goes in \"double quotes\"");
}

rl_token rl_lex(rl_arena *arena, const char *source, int position) {
    position += (int)strspn(source + position, " \t\r\n");
    rl_token token = {.span = {source, position, position}, .text = ""};
    const char first = source[position];
    if (!first)
        return token;
    if (first == '\'' || first == '"' || first == '`') {
        read_quoted(arena, &token);
    } else if (is_digit(first) || (first == '.' && is_digit(source[position + 1]))) {
        read_number(arena, &token);
    } else if (is_in_word(first)) {
        while (is_in_word(source[token.span.end]))
            token.span.end++;
        token.kind = RL_TOKEN_WORD;
        token.text = rl_spelling(arena, token.span);
    } else {
        read_sign(arena, &token);
    }
    return token;
}
