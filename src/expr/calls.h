/* The functions that a query can call, most of them spelt out in simpler ASTs. */
#ifndef RL_EXPR_CALLS_H
#define RL_EXPR_CALLS_H

#include "expr/syntax.h"

/* Gives up if there is no such function, or it takes other arguments. Only in a script may
 * they have names, and reductions nest. */
const rl_ast *rl_call_ast(rl_arena *arena, rl_span span, const char *name,
                          const rl_items *arguments, bool is_in_script);

const rl_ast *rl_literal_ast(rl_arena *arena, rl_span span, rl_literal literal);

/* Joins one or more ASTs with an opcode of two arguments, in a tree that is shallow. */
const rl_ast *rl_join_asts(rl_arena *arena, rl_span span, rl_ast_opcode opcode,
                           const rl_item *items, int count);

#endif
