/* A query as it was written: no names are resolved, and nothing has a type yet. */
#ifndef RL_EXPR_SYNTAX_H
#define RL_EXPR_SYNTAX_H

#include "core/arena.h"
#include "expr/functions.h"

typedef enum rl_kind { RL_BOOL, RL_INTEGER, RL_FLOAT, RL_DOUBLE, RL_TEXT } rl_kind;

typedef union rl_scalar {
    bool truth;
    int32_t i32;
    int64_t integer;
    float f32;
    double real;
    uint64_t halves[2]; /* Of 128 bits, the low one first. */
    ridge_text text;
} rl_scalar;

typedef struct rl_literal {
    rl_kind kind; /* Never RL_FLOAT. */
    rl_scalar value;
} rl_literal;

typedef enum rl_ast_opcode {
    RL_AST_LITERAL,
    RL_AST_NULL_LITERAL,
    RL_AST_NAME,
    RL_AST_OR,
    RL_AST_AND,
    RL_AST_NOT,
    RL_AST_EQUAL,
    RL_AST_UNEQUAL,
    RL_AST_LESS,
    RL_AST_AT_MOST,
    RL_AST_LIKE,
    RL_AST_IS_NULL,
    RL_AST_ADD,
    RL_AST_SUBTRACT,
    RL_AST_MULTIPLY,
    RL_AST_DIVIDE,
    RL_AST_REMAINDER,
    RL_AST_NEGATE,
    RL_AST_POWER,
    RL_AST_ABS,
    RL_AST_MIN,
    RL_AST_MAX,
    RL_AST_WHERE,
    RL_AST_CAST,     /* `detail` is the ridge_type. */
    RL_AST_FUNCTION, /* `detail` is the rl_function. */
    RL_AST_TIME,     /* `detail` is the rl_time_function. */
    RL_AST_TEXT,     /* `detail` is the rl_text_function. */
    RL_AST_REDUCE,   /* `detail` is the rl_reduction. A quantile has its fraction second. */
    RL_AST_SUMMAND,  /* The argument of the sum or the mean that `detail` is, ready to be added. */
    RL_AST_XOR,      /* These four take plain numbers only. */
    RL_AST_SHIFT_LEFT,
    RL_AST_SHIFT_RIGHT,
    RL_AST_FLOOR_DIVIDE,
    /* The rest occur only in expressions over arrays. */
    RL_AST_TEMPORARY, /* `detail` is the statement that defines it. */
    RL_AST_NEIGHBOUR, /* `list` has the offsets. */
    RL_AST_INDEX,     /* `list` has the axis. */
    RL_AST_TUPLE,     /* Of `list`. */
} rl_ast_opcode;

/* The `detail` of AND, OR and NOT where they are written & | ~, and so also take integers. NOT has
 * the second if its argument is arithmetic without brackets, which Python would divide otherwise.
 */
enum { RL_BITWISE = 1, RL_BITWISE_IN_DOUBT };

static inline bool rl_compares(rl_ast_opcode opcode) {
    return opcode >= RL_AST_EQUAL && opcode <= RL_AST_AT_MOST;
}

typedef enum rl_time_function {
    RL_TIME_YEAR,
    RL_TIME_MONTH,
    RL_TIME_DAY,
    RL_TIME_HOUR,
    RL_TIME_MINUTE,
    RL_TIME_SECOND,
    RL_TIME_WEEKDAY,
    RL_TIME_DATE,
    RL_TIME_TIMESTAMP,
    RL_TIME_INTERVAL,
    RL_TIME_SECONDS,
    RL_TIME_TRUNCATE, /* From here on, of two arguments. */
    RL_TIME_AT_ZONE,
} rl_time_function;

typedef enum rl_text_function { RL_TEXT_LOWER, RL_TEXT_UPPER, RL_TEXT_LENGTH } rl_text_function;

typedef enum rl_reduction {
    RL_REDUCE_COUNT,
    RL_REDUCE_SUM,
    RL_REDUCE_MEAN,
    RL_REDUCE_MIN,
    RL_REDUCE_MAX,
    RL_REDUCE_PRODUCT, /* These five occur only in expressions over arrays. */
    RL_REDUCE_ARGMIN,
    RL_REDUCE_ARGMAX,
    RL_REDUCE_ANY,
    RL_REDUCE_ALL,
    RL_REDUCE_VARIANCE, /* In a query, these two are of a sample. */
    RL_REDUCE_DEVIATION,
    RL_REDUCE_QUANTILE, /* Only in queries. */
} rl_reduction;

static inline bool rl_is_extreme(rl_reduction reduction) {
    return reduction == RL_REDUCE_MIN || reduction == RL_REDUCE_MAX;
}

/* What a query's reduction takes and gives. The last two are for a table in partitions. */
typedef enum rl_reduction_form {
    RL_OF_ALL,
    RL_OF_DISTINCT,
    RL_TO_STATE,  /* Gives its accumulator, as bytes. */
    RL_OF_STATES, /* Merges those. The next reduction's argument has their type. */
} rl_reduction_form;

/* A stretch of a query's text. */
typedef struct rl_span {
    const char *source;
    int first, end;
} rl_span;

typedef struct rl_item {
    const char *name;
    const struct rl_ast *ast;   /* NULL for ALL. */
    bool descends, nulls_first; /* In ORDER BY. */
} rl_item;

typedef struct rl_items {
    rl_item *at;
    int count;
} rl_items;

typedef struct rl_ast {
    rl_ast_opcode opcode;
    int detail;
    int count;
    const struct rl_ast *arguments[3];
    const char *name;
    rl_literal literal;
    rl_items list; /* Constants, as the opcode says. A reduction's are its named options. */
    rl_span span;
    int depth, weight; /* Of the tree, with shared ASTs counted each time. */
    bool reduces;      /* It is a reduction, or holds one. */
    rl_reduction_form form;
} rl_ast;

typedef struct rl_stage {
    rl_items outputs, groups, order;
    const rl_ast *condition, *having; /* Either may be NULL. */
    int64_t limit;                    /* -1 for none. */
    int64_t offset;
    bool is_distinct;
} rl_stage;

/* An expression over arrays: `name = value;` for each temporary, and then the results. */
typedef struct rl_script {
    rl_items temporaries, results;
} rl_script;

typedef struct rl_parameter {
    const char *name;
    rl_literal literal;
} rl_parameter;

/* ---- parse.c: these give up on a mistake ---- */

rl_stage rl_parse_query(rl_arena *arena, const char *text);
rl_script rl_parse_script(rl_arena *arena, const char *text);

/* ---- ast.c ---- */

/* Gives up with the message, and the column at which `span` begins. */
_Noreturn void rl_reject(rl_arena *arena, rl_span span, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For "%.*s": as much of a span as a message has room for. */
#define RL_QUOTE(span) (int)rl_min((span).end - (span).first, 60), (span).source + (span).first

/* The arguments after the last are NULL. */
rl_ast *rl_new_ast(rl_arena *arena, rl_span span, rl_ast_opcode opcode, const rl_ast *a,
                   const rl_ast *b, const rl_ast *c);
const char *rl_spelling(rl_arena *arena, rl_span span);
bool rl_same_ast(const rl_ast *a, const rl_ast *b);
bool rl_mentions(const rl_ast *ast, const char *name);

/* Whether the AST's value can be the named one as it stands, and whether the AST depends on the
 * order of such a value. */
bool rl_passes_on(const rl_ast *ast, const char *name);
bool rl_orders(const rl_ast *ast, const char *name);

/* Finds the candidate that a misspelt name most likely meant. Zero but for `name` at first. */
typedef struct rl_guess {
    const char *name, *best;
    int64_t distance;
} rl_guess;

void rl_consider(rl_guess *guess, const char *candidate);

/* Rejects an unknown `thing`, such as a column, and offers the guess if it is any good. */
_Noreturn void rl_reject_name(rl_arena *arena, rl_span span, const char *thing,
                              const rl_guess *guess);

/* The parameter of that name, or else rl_named_constant. */
const rl_literal *rl_find_parameter(const rl_parameter *parameters, int count, const char *name);

/* The value of pi, inf or nan, which any column or parameter of that name hides; or NULL. */
const rl_literal *rl_named_constant(const char *name);

#endif
