/* One pass over a table: stages of filters and projections, fused. It is worked out in three steps,
 * each kept until what it depends on changes:
 *   typing    from the input's columns, the program (typing.c);
 *   lowering  from the targets' types, the plan of what to store and fold (lowering.c);
 *   binding   from the addresses, the executor's operands (binding.c), on every call. */
#ifndef RL_EXPR_PASS_H
#define RL_EXPR_PASS_H

#include "base/double_double.h"
#include "expr/value.h"
#include "gpu/compile.h"

/* What a target takes, other than one of the pass's outputs. */
enum { RL_TAKES_INDEX = -1, RL_TAKES_FLAG = -2 };

typedef struct rl_target {
    ridge_column column;
    ridge_memory memory;
    int64_t takes;
} rl_target;

/* A reduction so far. */
typedef struct rl_total {
    int64_t count; /* Of the values that were not NULL. */
    union {
        int64_t carry; /* A sum of integers is `integer` plus this many times 2^128. */
        double huge;   /* A sum of floats is `sum` plus this times RL_HUGE_UNIT. */
    };
    union {
        rl_wide integer;
        ridge_text text;
        rl_dd sum;
        double real; /* The least or the greatest. */
    };
} rl_total;

/* Values near the largest double are summed apart and scaled down, so that only a result can
 * overflow. So are infinities and NaN, which compensation would turn into NaN. */
#define RL_HUGE_UNIT 0x1p100

static inline void rl_add_real_to_total(rl_total *total, double value) {
    if (fabs(value) < 0x1p900)
        rl_accumulate(&total->sum, value);
    else
        total->huge += value / RL_HUGE_UNIT;
}

/* A sum of floats over a count. */
static inline double rl_real_total_over(const rl_total *total, int64_t count) {
    const rl_dd part = rl_dd_divide(total->sum, (rl_dd){(double)count});
    return rl_dd_value(part) + total->huge / (double)count * RL_HUGE_UNIT;
}

/* Adds value * 2^shift, for a shift below 128. */
static inline void rl_add_to_total(rl_total *total, rl_wide value, int shift) {
    const rl_wide low = (rl_wide)((unsigned __int128)value << shift);
    total->carry += shift ? (int64_t)(value >> (128 - shift)) + (low < 0) : 0;
    rl_wide sum;
    if (__builtin_add_overflow(total->integer, low, &sum))
        total->carry += low < 0 ? -1 : 1;
    total->integer = sum;
}

/* Some dense values of a column, of any alignment. */
typedef struct rl_vector {
    const char *data;
    const uint8_t *nulls; /* NULL, or 0 or 1 for each. */
} rl_vector;

/* A step's call costs little beside this many values, and a dozen slots fit the first-level cache.
 */
enum { RL_BLOCK = 256 };

/* From 1 to RL_BLOCK rows that a pass has kept. */
typedef struct rl_block {
    const rl_vector *columns; /* One for each target. */
    int64_t rows;
    /* Counting from here numbers the kept rows in their order, and none above its own in the
     * stream. */
    int64_t first;
} rl_block;

/* Takes a pass's rows on the CPU while they are in the first-level cache, in any order. No two
 * calls at once have the same `thread`, which is below rl_thread_limit. */
typedef struct rl_sink {
    const char *name; /* For the report. */
    void (*take)(void *state, const rl_block *block, int thread);
    void *state;
    double flops;      /* As many as take as long as a row does. */
    bool reads_little; /* Of most blocks, only one column. It prefetches that itself. */
} rl_sink;

typedef struct rl_request {
    const ridge_table *table;
    int64_t first_row; /* Of the table within its stream. */
    const rl_target *targets;
    int target_count;
    int64_t capacity; /* Of the targets, flags aside. */
    int64_t limit;    /* Rows past it are not wanted. */
    bool keeps_places;
    bool in_place; /* A target shares its rows' memory with the input. */
    ridge_transfer transfer;
    /* Instead of targets: a reduction of each output, each of which rl_can_fold, added to `totals`.
     */
    const rl_reduction *reductions;
    rl_total *totals;
    /* Or the targets have no data, and this takes their rows. The table is then not on the GPU, and
     * the device is not bound to be that. There is no limit, and `verify` checks nothing. */
    const rl_sink *sink;
} rl_request;

/* Some bytes of each row of a target: the low ones of a node, or an input's as they are. */
typedef struct rl_store {
    int target;
    bool is_nulls;
    int node;  /* -1 if it is raw. */
    int input; /* If it is raw. */
    /* From binding. Raw stores that are neighbours on both sides become one, and the others have
     * no operand, which is -1. */
    int operand;
} rl_store;

/* A node combined over all rows into 8 bytes of each block's partial result. */
typedef struct rl_fold {
    rl_op op;
    int node;
    int output;
    bool is_count;
    int shift; /* A sum of wide integers is one fold for each 32 bits, which begin at this one. */
} rl_fold;

typedef struct rl_place_of_input {
    int operand;
    int64_t offset;
} rl_place_of_input;

typedef struct rl_plan {
    rl_target *targets; /* Those that it was made for. */
    int target_count;
    bool reduces;
    rl_store *stores;
    int store_count;
    rl_fold *folds;
    int fold_count;
    int overflow;
    int *nodes, node_count;   /* Those that are needed, in order. */
    int *inputs, input_count; /* Likewise. */
    double flops;             /* For each row. */
    uint64_t key;             /* A hash of its operations, without their constants. */
    bool is_f64, reads_pointers;

    struct rl_schedule *schedule; /* schedule.h */

    /* From binding. The inputs come first, and a reduction's partial results after the stores. */
    rl_operand *operands;
    int operand_count, partials;
    int64_t rows, block; /* An index of the job is a block of rows. */
    rl_filter filter;
    rl_place_of_input *places; /* For each input. */
    rl_place_of_input *packed; /* Likewise, of its rl_packed_text if the GPU reads that. */
} rl_plan;

/* A function of a text column, which the host computes before the pass as one more input. */
typedef struct rl_derivation {
    rl_text_function function;
    int source; /* An earlier input. */
    int origin; /* The table's column that it comes from in the end. */
} rl_derivation;

typedef struct rl_pass {
    ridge_context *context;
    /* Only their conditions and outputs count. */
    const rl_stage *stages;
    int stage_count;
    const rl_parameter *parameters;
    int parameter_count;
    bool follows_groups; /* For the message about an unknown name. */

    rl_arena typing;
    bool is_typed;
    ridge_column *inputs; /* The table's, and then the derived ones. */
    int64_t input_count;
    rl_derivation *derivations;
    int derivation_count;
    const char *valid;
    rl_program program;
    int keep, overflow;
    int64_t output_count;
    rl_value *outputs;
    ridge_column *columns; /* Of the outputs, as in ridge_query_info. */
    int64_t *sources;

    rl_arena lowering;
    bool is_lowered;
    rl_plan plan;

    rl_arena generating;
    struct rl_generated *generated; /* generate.c */
    ridge_array packed_text;

    rl_arena derived; /* The latest run's derived columns, which its results may point into. */

    const rl_request *request; /* While it runs. */
} rl_pass;

/* Whether a lowered pass counts the rows that it keeps. */
static inline bool rl_filters(const rl_pass *pass) {
    return pass->keep != RL_ALWAYS && !pass->plan.reduces;
}

/* ---- pass.c ---- */

/* Set the stages and what follows them afterwards. */
void rl_init_pass(rl_pass *pass, ridge_context *context);

/* The pass GET ALL. */
void rl_init_copying_pass(rl_pass *pass, ridge_context *context);

/* Frees all that it has worked out. Call it too when its stages or parameters change. */
void rl_forget_pass(rl_pass *pass);

/* Runs a pass that is typed for request->table, as a step of a call. *kept is at most the limit,
 * and more than the room is an error. With `verify`, compares the result with the reference. */
ridge_status rl_run_pass(rl_pass *pass, const rl_request *request, int64_t *kept);

/* For the first rows of pass->request, once the pass is lowered. */
rl_job rl_job_of_pass(rl_pass *pass, int64_t rows);

/* Makes a u8 vector from ridge_alloc hold at least `bytes` of `memory`, discarding its contents. */
ridge_status rl_reserve_array(ridge_context *context, ridge_array *array, ridge_memory memory,
                              int64_t bytes);

/* ---- typing.c, lowering.c, binding.c ---- */

ridge_status rl_type_pass(rl_pass *pass, const ridge_table *table);

/* These work for pass->request. */
ridge_status rl_lower_pass(rl_pass *pass);
void rl_bind_pass(rl_pass *pass, int64_t rows);

/* An input, as rl_input numbers them. */
rl_strided rl_strided_input(const rl_request *request, int input);

/* The rows of a box. */
static inline int64_t rl_first_row(const rl_plan *plan, const rl_box *box) {
    return box->first[0] * plan->block;
}

static inline int64_t rl_rows_in(const rl_plan *plan, const rl_box *box) {
    return rl_min(box->count[0] * plan->block, plan->rows - rl_first_row(plan, box));
}

/* Whether a reduction of the value has partial results of 8 bytes. */
bool rl_can_fold(const rl_value *value, rl_reduction reduction);

/* Where a fold starts. */
rl_scalar rl_fold_identity(rl_op op, bool is_real);

/* Text behind a pointer, as the GPU gets it. */
typedef struct rl_packed_text {
    ridge_text original;
    const char *pinned;
} rl_packed_text;

/* Adds an operand of rl_packed_text for each input whose pointers a node follows. */
ridge_status rl_pack_text(rl_pass *pass);

/* ---- text.c ---- */

/* Within the attempt that types the pass. */
rl_value rl_apply_to_text(rl_pass *pass, const rl_ast *ast, rl_value value);

/* Makes *table a copy of itself with the derived columns after its own. */
ridge_status rl_derive_columns(rl_pass *pass, ridge_table *table);

/* ---- schedule.c, evaluate.c: the CPU ---- */

/* Within an attempt on pass->lowering. */
void rl_schedule_pass(rl_pass *pass);
int64_t rl_evaluation_bytes(const rl_pass *pass);
void rl_evaluate_tile(const rl_job *job, const rl_tile *tile);

/* ---- generate.c: the GPU ---- */

ridge_status rl_write_kernel(const rl_job *job, const rl_view *views, const rl_source **source);
ridge_status rl_compile_pass(const rl_job *job, const rl_view *views, rl_kernel *kernel);
void rl_describe_pass(const rl_job *job, const rl_tile *tile, rl_launch *launch);

/* ---- check.c ---- */

/* The request's table: a dense host copy, in `arena`, if the pass could not read it again. */
ridge_status rl_snapshot(const rl_request *request, rl_arena *arena, ridge_table *table);

/* Compares with the reference a pass that ended with `status`, which is RIDGE_OK or
 * RIDGE_ERROR_DATA, and returns that if they agree. `before` has the totals as they were. */
ridge_status rl_check_pass(const rl_pass *pass, const ridge_table *table, const rl_total *before,
                           ridge_status status, int64_t kept, rl_arena *arena);

#endif
