/* The state behind a ridge_query.
 *
 * A query without reductions or sorting is one pass. Any other gathers: its first pass gives the
 * keys and the arguments of the reductions, or the rows with their sort keys, and the CPU keeps
 * these in groups or in a growing table. A second pass computes the outputs from the groups. */
#ifndef RL_OPS_QUERY_QUERY_H
#define RL_OPS_QUERY_QUERY_H

#include "expr/pass.h"

enum { RL_MAX_STAGES = 64 };

/* ---- rows.c: a host table that owns its rows, and their text ---- */

typedef struct rl_rows {
    rl_arena arena;
    ridge_column *columns; /* Dense, and all with `nulls`. */
    int64_t column_count, count, capacity;
} rl_rows;

/* `rows` must be clear, as it is when only its arena's context is set. */
ridge_status rl_start_rows(rl_rows *rows, const ridge_column *models, int64_t count);
void rl_clear_rows(rl_rows *rows);

/* Makes room for `more` rows, or adds them from the first columns of a dense host table. */
ridge_status rl_reserve_rows(rl_rows *rows, int64_t more);
ridge_status rl_append_rows(rl_rows *rows, const ridge_column *from, int64_t first, int64_t count);

/* memcpy, or zeroing if `source` is NULL, that the progress callback can cancel. */
ridge_status rl_copy_polling(ridge_context *context, void *target, const void *source,
                             int64_t bytes);

ridge_table rl_table_of(const ridge_column *columns, int64_t count, int64_t rows);

/* ---- sort.c ---- */

/* Fills `sorted`, which is clear, with the first `limit` rows of a dense host table in the order of
 * its columns from `first_key` on. Equal rows keep their order. Text is not copied. */
ridge_status rl_sort_rows(const ridge_table *table, int64_t first_key, const rl_items *order,
                          int64_t limit, rl_rows *sorted);

/* Adds the rows of dense host columns, but holds on only to those that may be among the first
 * `limit` of such a sort. */
ridge_status rl_keep_first_rows(rl_rows *kept, const ridge_column *from, int64_t count,
                                int64_t first_key, const rl_items *order, int64_t limit);

/* ---- group.c ---- */

typedef struct rl_groups {
    rl_rows keys;
    const rl_reduction *reductions;
    ridge_column *arguments; /* Their names and types. */
    int reduction_count;
    rl_total *totals;    /* For each group, each reduction's. */
    rl_hash_table table; /* With twice as many slots as there is room for groups. */
    int64_t capacity;
} rl_groups;

/* The columns are the keys, and then an argument for each reduction. Without keys there is one
 * group from the start. */
ridge_status rl_start_groups(rl_groups *groups, const ridge_column *columns, int key_count,
                             const rl_reduction *reductions, int reduction_count);
void rl_clear_groups(rl_groups *groups);
ridge_status rl_add_to_groups(rl_groups *groups, const ridge_table *table);

/* The column of a reduction's results, without data. It may point at `type`, and at the argument's
 * logical type. */
ridge_column rl_reduced_column(const ridge_column *argument, rl_reduction reduction,
                               ridge_logical_type *type);

/* The keys and the results, in the groups' memory. */
ridge_status rl_finish_groups(rl_groups *groups, ridge_table *table);

/* ---- The query ---- */

/* The last stage, split between the passes. */
typedef struct rl_split {
    rl_stage *stages; /* Of the first pass. */
    rl_stage after_groups;
    rl_reduction *reductions;
    int key_count, reduction_count;
    bool is_grouped;
    rl_items order; /* Its keys are the last outputs of the last pass. */
    int64_t limit;  /* INT64_MAX for none. */
} rl_split;

/* Memory for a pass's result. */
typedef struct rl_results {
    ridge_array block;
    rl_buffer lists;
    rl_target *targets;
    ridge_column *columns;
    ridge_table table;
    int64_t *indices;
    uint8_t *mask;
} rl_results;

/* What ops/map worked out for the latest arguments, wholly in the arenas. */
typedef struct rl_cached_plan {
    rl_arena planning, generating;
    struct rl_map_plan *plan; /* Or NULL. */
} rl_cached_plan;

struct ridge_query {
    ridge_context *context;
    rl_arena syntax;
    rl_stage stages[RL_MAX_STAGES];
    int stage_count;
    rl_parameter *parameters; /* The bytes of each text are from rl_host_alloc. */
    int parameter_count;
    rl_split split;
    rl_pass first, second;
    rl_results results;
    rl_buffer described; /* What `second` was typed for. */
    rl_buffer slice;     /* The columns of a part of the input. */

    bool is_streaming, has_indices;
    int64_t rows_read, rows_given;
    rl_groups groups;
    rl_rows gathered, sorted;

    /* An expression over arrays has these, and no stages. */
    rl_script script;
    rl_cached_plan described_plan, running_plan;
};

/* ---- split.c ---- */

/* Gives up if the stages do not go together. */
rl_split rl_split_stages(rl_arena *arena, const rl_stage *stages, int count);

/* ---- query.c ---- */

/* Types the passes for a checked table, and returns the one whose outputs are the result. */
ridge_status rl_type_query(ridge_query *query, const ridge_table *table, rl_pass **last);

static inline bool rl_is_expression(const ridge_query *query) {
    return query->script.results.count;
}

void rl_forget_plan(rl_cached_plan *cached);

static inline bool rl_gathers(const ridge_query *query) {
    return query->split.is_grouped || query->split.order.count;
}

/* ---- results.c ---- */

/* Gives a request that has its table and limit the targets for the first `count` outputs of a typed
 * pass, as the options say. Those that are not the caller's are in `memory`. */
ridge_status rl_bind_results(rl_results *results, const rl_pass *pass, int64_t count,
                             const ridge_query_options *options, ridge_memory memory,
                             rl_request *request);
void rl_free_results(ridge_context *context, rl_results *results);

/* ---- stream.c ---- */

/* ridge_query_feed and ridge_query_finish, within a call, on checked arguments. */
ridge_status rl_feed(ridge_query *query, const ridge_table *table,
                     const ridge_query_options *options, ridge_query_result *result);
ridge_status rl_finish_stream(ridge_query *query, const ridge_query_options *options,
                              ridge_query_result *result);

/* ---- copy.c ---- */

/* ridge_table_copy within a call. The target may have room for more. */
ridge_status rl_copy_table(ridge_context *context, const ridge_table *source,
                           const ridge_table *target);

#endif
