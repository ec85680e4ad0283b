/* Cutting a query's text into tokens. */
#ifndef RL_EXPR_LEX_H
#define RL_EXPR_LEX_H

#include "expr/syntax.h"

typedef enum rl_token_kind {
    RL_TOKEN_END,
    RL_TOKEN_WORD,
    RL_TOKEN_QUOTED_NAME,
    RL_TOKEN_LITERAL,
    RL_TOKEN_SIGN,
} rl_token_kind;

typedef struct rl_token {
    rl_token_kind kind;
    rl_span span;
    const char *text; /* Terminated, and without its quotes. */
    rl_literal literal;
} rl_token;

/* The token at or after `position`. Gives up on a mistake. */
rl_token rl_lex(rl_arena *arena, const char *source, int position);

#endif
