/* What both devices run: a list of nodes, each a plain operation on earlier ones. A node is defined
 * for every input, integers wrap, and nothing is NULL. NULL and errors are nodes of their own, made
 * of truth values, so they cost nothing where they cannot occur. */
#ifndef RL_EXPR_PROGRAM_H
#define RL_EXPR_PROGRAM_H

#include "base/hash_table.h"
#include "base/types.h"
#include "expr/syntax.h"

typedef enum rl_dtype {
    RL_DTYPE_BOOL, /* A byte that is 0 or 1. */
    RL_DTYPE_I32,
    RL_DTYPE_I64,
    RL_DTYPE_F32,
    RL_DTYPE_F64,
    RL_DTYPE_I128,
    RL_DTYPE_TEXT,
    RL_DTYPE_F16, /* These two are only converted, from and to f32. */
    RL_DTYPE_BF16,
    RL_DTYPE_U8, /* These two are no node's, but lanes in which the CPU may compute an i32. */
    RL_DTYPE_I16,
    RL_DTYPES,
} rl_dtype;

static inline int64_t rl_dtype_bytes(rl_dtype dtype) {
    static const int64_t bytes[RL_DTYPES] = {1, 4, 8, 4, 8, 16, sizeof(ridge_text), 2, 2, 1, 2};
    return bytes[dtype];
}

/* That of a stored element, once it is loaded. */
static inline rl_dtype rl_dtype_of_type(ridge_type type) {
    if (rl_is_integer(type))
        return rl_size_of(type) < 4 || type == RIDGE_I32 ? RL_DTYPE_I32 : RL_DTYPE_I64;
    return type == RIDGE_F64   ? RL_DTYPE_F64
           : type == RIDGE_F32 ? RL_DTYPE_F32
           : type == RIDGE_F16 ? RL_DTYPE_F16
                               : RL_DTYPE_BF16;
}

/* The arguments have one dtype, except that RL_OP_SELECT's first is a truth value. */
typedef enum rl_op {
    RL_OP_CONSTANT,
    RL_OP_LOAD, /* From the input `detail`. Text is empty where its argument is false. */
    RL_OP_ROW,  /* The row's number within the table. */
    /* These four occur only over arrays: see ops/map/map.h. */
    RL_OP_INDEX,
    RL_OP_INSIDE,
    RL_OP_CHECK,
    RL_OP_REDUCE,
    RL_OP_CONVERT, /* To a float only from a float or an integer; from one only to f32, f64, i64. */
    RL_OP_ADD,
    RL_OP_SUBTRACT,
    RL_OP_MULTIPLY,
    RL_OP_DIVIDE,    /* Of integers, towards zero and 0 for a divisor of 0. */
    RL_OP_REMAINDER, /* Of integers, 0 for a divisor of 0. */
    RL_OP_QUOTIENT,  /* As rl_quotient_i32; the last two arguments are constants. */
    RL_OP_LOW_BITS,  /* As rl_low_bits_i32. */
    RL_OP_HIGH_HALF, /* a >> 32 */
    RL_OP_NEGATE,
    RL_OP_ABS,
    RL_OP_MIN, /* NaN if either is. */
    RL_OP_MAX,
    RL_OP_SELECT,
    RL_OP_AND,
    RL_OP_OR,
    RL_OP_NOT,
    RL_OP_XOR,
    RL_OP_SHIFT_LEFT, /* These two take a count from 0 to one less than the bits. */
    RL_OP_SHIFT_RIGHT,
    RL_OP_EQUAL, /* From here to RL_OP_FUNCTION, the result is a truth value. */
    RL_OP_UNEQUAL,
    RL_OP_LESS,
    RL_OP_AT_MOST,
    RL_OP_LIKE,
    RL_OP_ADD_OVERFLOWS,
    RL_OP_SUBTRACT_OVERFLOWS,
    RL_OP_MULTIPLY_OVERFLOWS,
    RL_OP_FUNCTION, /* Plus the rl_function. */
    RL_OPS = RL_OP_FUNCTION + RL_FUNCTION_COUNT,
} rl_op;

/* The first two nodes of every program. An argument that is not used is RL_NEVER. */
enum { RL_NEVER, RL_ALWAYS };

typedef struct rl_node {
    rl_op op;
    rl_dtype dtype;
    int arguments[3];
    int detail;
    rl_scalar constant;
} rl_node;

/* A table's inputs are numbered: each column's values, and then its NULL flags. */
static inline int rl_input(int64_t column, bool nulls) {
    return (int)(2 * column + nulls);
}

typedef struct rl_program {
    rl_arena *arena;
    rl_node *nodes;
    int count;
    rl_hash_table known; /* Of the nodes. */
} rl_program;

/* These give up if memory runs out. They return a node that computes the same if there is one, and
 * a constant if the arguments are. */
void rl_start_program(rl_program *program, rl_arena *arena);
int rl_add_node(rl_program *program, rl_node node);
int rl_emit(rl_program *program, rl_op op, int a, int b, int c);
int rl_convert(rl_program *program, int node, rl_dtype dtype);
int rl_integer_node(rl_program *program, rl_dtype dtype, int64_t value);
int rl_wide_node(rl_program *program, __int128 value);
int rl_real_node(rl_program *program, rl_dtype dtype, double value);

static inline int rl_and(rl_program *program, int a, int b) {
    return rl_emit(program, RL_OP_AND, a, b, RL_NEVER);
}

static inline int rl_or(rl_program *program, int a, int b) {
    return rl_emit(program, RL_OP_OR, a, b, RL_NEVER);
}

static inline int rl_not(rl_program *program, int a) {
    return rl_emit(program, RL_OP_NOT, a, RL_NEVER, RL_NEVER);
}

/* The range of AND, OR or XOR of integers in two ranges. */
void rl_range_of_bits(rl_op op, int64_t a_low, int64_t a_high, int64_t b_low, int64_t b_high,
                      int64_t *low, int64_t *high);

/* a, unless b. */
static inline int rl_unless(rl_program *program, int a, int b) {
    return a == RL_NEVER ? a : rl_and(program, a, rl_not(program, b));
}

/* ---- The CPU's loops ---- */

/* Computes `count` values. The result overlaps no argument, and nothing need be aligned. */
typedef void rl_loop(void *result, const void *a, const void *b, const void *c, const void *d,
                     int64_t count);

typedef struct rl_loops {
    rl_loop *apply[RL_OPS][RL_DTYPES];      /* By the dtype of the arguments. */
    rl_loop *convert[RL_DTYPES][RL_DTYPES]; /* From, and to. */
    rl_loop *widen[RL_TYPE_TAGS];           /* Stored numbers that are narrower than their dtype. */
    /* Sums and differences: a * b with c, a with c * d, and a * b with c * d. Each product is
     * rounded. */
    rl_loop *fused[RL_DTYPES][2][3];
    rl_loop *roots[RL_DTYPES][2][3]; /* Their square roots. */
    /* Chains from the left: (a ± b) ± c, (a ± b) * c; (a - b)², and c plus that;
     * a + b + c + d. */
    rl_loop *chained[RL_DTYPES][2][3], *squared_difference[RL_DTYPES][2], *sum_of_four[RL_DTYPES];
    rl_loop *normalise; /* Stored truth values. */
    /* The result has a bit for each row, and these clear those where a comparison, counted from
     * RL_OP_EQUAL, is false. Or where `a` is, given as `b` too. */
    rl_loop *sift[RL_OP_AT_MOST - RL_OP_EQUAL + 1][RL_DTYPES], *sift_truths;
    /* These combine the values of `a` into the one result, an i64 or an f64. */
    rl_loop *fold[RL_OP_MAX + 1][RL_DTYPES];
} rl_loops;

/* Needs rl_detect_isa. */
const rl_loops *rl_loops_of(const ridge_context *context);

/* Counted as arithmetic, for placement and for the number of threads. */
double rl_flops_of(const rl_node *node);

/* For a node that is neither a constant, a load nor the row. */
rl_loop *rl_loop_for(const rl_program *program, const rl_node *node);

#endif
