/* The functions that a query can call, most of them spelt out in simpler terms. */
#ifndef RL_EXPR_CALLS_H
#define RL_EXPR_CALLS_H

#include "expr/syntax.h"

/* Gives up if there is no such function, or it takes another number of arguments. */
const rl_term *rl_call_term(rl_arena *arena, rl_span span, const char *name,
                            const rl_items *arguments);

const rl_term *rl_literal_term(rl_arena *arena, rl_span span, rl_literal literal);

/* Joins one or more terms with a verb of two arguments, in a tree that is shallow. */
const rl_term *rl_join_terms(rl_arena *arena, rl_span span, rl_verb verb, const rl_item *items,
                             int count);

#endif
