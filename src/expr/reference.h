/* The plain meaning of a query: its ASTs as written, evaluated for one row at a time. It shares
 * nothing with the type checker, the optimiser or the loops but the reading of literals. */
#ifndef RL_EXPR_REFERENCE_H
#define RL_EXPR_REFERENCE_H

#include "expr/logical.h"

typedef struct rl_truth {
    rl_cell cell;
    /* How far a float may be from this one, where an inexact function went into it. */
    double error;
    bool is_doubtful; /* Such errors could have changed it beyond any bound. */
    bool overflows;
    bool is_literal, is_untyped;
    ridge_logical_type type; /* Of no kind if the value is plain. */
    int offset;              /* Of its zone, if that is fixed. */
} rl_truth;

typedef struct rl_named_truth {
    const char *name;
    rl_truth truth;
} rl_named_truth;

/* What the names stand for. */
typedef struct rl_row {
    const rl_named_truth *columns;
    int64_t count;
    const rl_parameter *parameters;
    int parameter_count;
    rl_arena *arena; /* For new text, within an attempt. */
} rl_row;

/* The AST must have passed the type checker for such a row. */
rl_truth rl_reference(const rl_ast *ast, const rl_row *row);
rl_truth rl_reference_cast(rl_truth value, ridge_type type);
rl_truth rl_truth_of_cell(const ridge_column *column, int64_t row);

/* Apply the AST's opcode to the values of its arguments, which they may change. The second is for
 * functions of times, and for arguments that have logical types. */
rl_truth rl_reference_apply(const rl_ast *ast, rl_truth *given);
rl_truth rl_reference_of_logical(const rl_ast *ast, rl_truth *given);

/* The value that a category stands for. */
rl_truth rl_reference_category(rl_truth code);

/* A column that an AST names without computing on it, or NULL. */
const rl_truth *rl_passed_column(const rl_ast *ast, const rl_row *row);

#endif
