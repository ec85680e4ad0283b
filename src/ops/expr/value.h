/* The type checker's values, and the operations on them. Each turns the language's rules for types,
 * NULL and overflow into a program's plain nodes. */
#ifndef RL_OPS_EXPR_VALUE_H
#define RL_OPS_EXPR_VALUE_H

#include "ops/expr/column.h"
#include "ops/expr/program.h"

typedef struct rl_value {
    rl_kind kind;
    int node;
    int null, overflow; /* Nodes that are true in the rows where it is NULL, or has no result. */
    /* What an integer can be in the other rows. Within 32 bits it is computed in 32, and where it
     * cannot overflow it is not checked. */
    int64_t low, high;
    bool is_literal; /* A constant that goes along with f32. */
    bool is_untyped; /* NULL itself. */
    ridge_type cast; /* The type that it was cast to last of all, or 0. */
    int source;      /* 1 more than the input column that it is, untouched; or 0. */
} rl_value;

rl_value rl_literal_value(rl_program *program, const rl_literal *literal);

/* Text is read only where `is_alive`. */
rl_value rl_column_value(rl_program *program, const ridge_column *column, int index, int is_alive);

/* Applies the term's verb to the values of its arguments. Gives up if their types do not suit. */
rl_value rl_apply(rl_program *program, const rl_term *term, rl_value *arguments);

/* Gives up unless the value of `term` is a truth value. */
rl_value rl_as_condition(rl_program *program, const rl_term *term, rl_value value);

/* Of a number or a truth value. */
rl_value rl_cast(rl_program *program, rl_value value, ridge_type type);

#endif
