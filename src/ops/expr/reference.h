/* The plain meaning of a query: its terms as written, evaluated for one row at a time. It shares
 * nothing with the type checker, the optimiser or the loops. */
#ifndef RL_OPS_EXPR_REFERENCE_H
#define RL_OPS_EXPR_REFERENCE_H

#include "ops/expr/column.h"

typedef struct rl_truth {
    rl_cell cell;
    /* How far a float may be from this one, where an inexact function went into it. */
    double error;
    bool is_doubtful; /* Such errors could have changed it beyond any bound. */
    bool overflows;
    bool is_literal, is_untyped;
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
} rl_row;

/* The term must have passed the type checker for such a row. */
rl_truth rl_reference(const rl_term *term, const rl_row *row);
rl_truth rl_reference_cast(rl_truth value, ridge_type type);

/* A column that a term names without computing on it, or NULL. */
const rl_truth *rl_passed_column(const rl_term *term, const rl_row *row);

#endif
