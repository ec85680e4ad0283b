/* The type checker's values, and the operations on them. Each turns the language's rules for types,
 * NULL and overflow into a program's plain nodes. */
#ifndef RL_EXPR_VALUE_H
#define RL_EXPR_VALUE_H

#include "expr/logical.h"
#include "expr/program.h"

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
    /* What an integer stands for. A decimal has 128 bits, and no `low` or `high`. */
    const ridge_logical_type *logical;
} rl_value;

rl_value rl_literal_value(rl_program *program, const rl_literal *literal);

/* Text is read only where `is_alive`. */
rl_value rl_column_value(rl_program *program, const ridge_column *column, int index, int is_alive);

/* Applies the AST's opcode to the values of its arguments. Gives up if their types do not suit. */
rl_value rl_apply(rl_program *program, const rl_ast *ast, rl_value *arguments);

/* Gives up unless the value of `ast` is a truth value. */
rl_value rl_as_condition(rl_program *program, const rl_ast *ast, rl_value value);

/* Of a number or a truth value. */
rl_value rl_cast(rl_program *program, rl_value value, ridge_type type);

/* For messages, such as "text" or "a date". */
const char *rl_describe(const rl_value *value);

/* ---- What logical types are lowered with. These take values that have none. ---- */

rl_value rl_integer_value(rl_program *program, int64_t number);

/* A result without its node yet. It is NULL, or overflows, where either argument does. */
rl_value rl_derived(rl_program *program, rl_kind kind, const rl_value *a, const rl_value *b);
void rl_overflows_where(rl_program *program, rl_value *value, int node);

/* An integer that is known to lie in that range. */
rl_value rl_within(rl_program *program, rl_value value, int64_t low, int64_t high);

/* Addition, subtraction or multiplication. */
rl_value rl_arithmetic(rl_program *program, rl_op op, rl_value a, rl_value b);

/* Of an integer by a positive constant, rounding down. */
rl_value rl_floor_quotient(rl_program *program, rl_value value, int64_t divisor);
rl_value rl_floor_remainder(rl_program *program, rl_value value, int64_t divisor);

/* where() of two values in one dtype, whatever their types. The result has no range yet. */
rl_value rl_select(rl_program *program, const rl_ast *ast, const rl_value *arguments);

rl_value rl_apply_to_plain(rl_program *program, const rl_ast *ast, rl_value *arguments);

/* The same for an opcode of two numbers. */
rl_value rl_operate(rl_program *program, rl_ast_opcode opcode, rl_value a, rl_value b);

/* The same integers, now computed and standing for something else. */
static inline rl_value rl_with_logical(rl_value value, const ridge_logical_type *logical) {
    value.logical = logical;
    value.source = value.cast = 0;
    value.is_untyped = false;
    return value;
}

/* ---- time.c, decimal.c, category.c: rl_apply where an argument is of that kind ---- */

rl_value rl_apply_to_times(rl_program *program, const rl_ast *ast, rl_value *arguments);
rl_value rl_apply_to_decimals(rl_program *program, const rl_ast *ast, rl_value *arguments);
rl_value rl_apply_to_categories(rl_program *program, const rl_ast *ast, rl_value *arguments);

/* The values that the categories stand for. They are the AST's first argument. */
rl_value rl_decode_categories(rl_program *program, const rl_ast *ast, rl_value value);

/* ---- bits.c, floor_divide.c: for plain numbers ---- */

/* Whether it is a shift, or one of & | ~ xor with an integer. */
bool rl_works_on_bits(const rl_ast *ast, const rl_value *arguments);
rl_value rl_apply_to_bits(rl_program *program, const rl_ast *ast, const rl_value *arguments);

rl_value rl_floor_divide(rl_program *program, rl_value a, rl_value b);

/* A decimal's digits as a plain integer, which overflows if they do not fit. */
rl_value rl_narrow_decimal(rl_program *program, rl_value value);

#endif
