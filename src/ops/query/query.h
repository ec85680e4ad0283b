/* The state behind a ridge_query.
 *
 * A query without reductions or sorting is one pass. Any other gathers: its first pass gives the
 * keys and the arguments of the reductions, or the rows with their sort keys, to an rl_gathering. A
 * second pass computes the outputs from the groups. */
#ifndef RL_OPS_QUERY_QUERY_H
#define RL_OPS_QUERY_QUERY_H

#include "ops/query/rows.h"

enum { RL_MAX_STAGES = 64 };

/* The last stage, split between the passes. */
typedef struct rl_split {
    rl_stage *stages; /* Of the first pass. */
    rl_stage after_groups;
    /* The first pass ends in an argument for each of these. Its other outputs are the keys. */
    const rl_ast **calls;
    rl_reduction *reductions;
    int reduction_count;
    bool is_grouped;
    bool deduplicates; /* DISTINCT follows the grouping. */
    rl_items order;    /* Its keys are the last outputs of the last pass. */
    int64_t limit;     /* INT64_MAX for none. */
    int64_t offset;
} rl_split;

/* The rows up to the last that LIMIT and OFFSET let through, or INT64_MAX. */
static inline int64_t rl_rows_wanted(const rl_split *split) {
    return split->limit + rl_min(split->offset, INT64_MAX - split->limit);
}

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

/* The texts that a u32 column's codes stand for. */
typedef struct rl_code_book {
    rl_arena arena;
    ridge_text *texts;
    int64_t count;
    rl_hash_table index;
    uint64_t seed;
} rl_code_book;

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
    rl_buffer described; /* What `second` is typed for, or the targets of a sort. */
    rl_buffer slice;     /* The columns of a part of the input. */

    /* NULL, or for each input column NULL or its book. Such a column is text to the user, and
     * rl_only_groups_by it. */
    rl_code_book *const *books;

    bool is_streaming;
    bool is_whole; /* The present batch is the only one. */
    int64_t rows_read, rows_skipped, rows_given;
    struct rl_gathering *gathering; /* Or NULL. */

    /* An expression over arrays has these, and no stages. */
    rl_script script;
    rl_cached_plan described_plan, running_plan;
};

/* ---- split.c ---- */

/* Gives up if the stages do not go together. */
rl_split rl_split_stages(rl_arena *arena, const rl_stage *stages, int count);

void rl_add_call(rl_arena *arena, rl_split *split, const rl_ast *call);

/* ---- parts.c ---- */

typedef enum rl_query_part { RL_EACH_PARTITION = 1, RL_COMBINATION } rl_query_part;

/* Turns a query into one of its parts, once its stages are complete. */
ridge_status rl_keep_part(ridge_query *query, rl_query_part part);

/* ---- query.c ---- */

/* After a change of the stages or the parameters. */
void rl_start_afresh(ridge_query *query);

/* Types the passes for a checked table, and returns the one whose outputs are the result. */
ridge_status rl_type_query(ridge_query *query, const ridge_table *table, rl_pass **last);

/* Of a typed query that groups. */
static inline int rl_key_count(const ridge_query *query) {
    return (int)query->first.output_count - query->split.reduction_count;
}

/* A quantile's, or NaN if that is not a literal or a parameter from 0 to 1. */
double rl_fraction_of(const ridge_query *query, const rl_ast *call);

static inline bool rl_is_expression(const ridge_query *query) {
    return query->script.results.count;
}

void rl_forget_plan(rl_cached_plan *cached);

static inline bool rl_gathers(const ridge_query *query) {
    return query->split.is_grouped || query->split.order.count;
}

/* The book of a typed query's key, or NULL. */
static inline const rl_code_book *rl_book_of_key(const ridge_query *query, int key) {
    const int64_t source = query->first.sources[key];
    return query->books && source >= 0 ? query->books[source] : NULL;
}

/* ---- uses.c ---- */

/* Whether the first pass does nothing with an input column but pass it on as a key of groups. */
bool rl_only_groups_by(const ridge_query *query, const char *name);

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

/* A result without rows, but with its columns; and then any other number of rows. */
ridge_status rl_give_nothing(ridge_query *query, const rl_pass *last,
                             const ridge_query_options *options, ridge_query_result *result);
void rl_fill_result(ridge_query *query, int64_t rows, ridge_query_result *result);

/* ---- copy.c ---- */

/* ridge_table_copy within a call. The target may have room for more. */
ridge_status rl_copy_table(ridge_context *context, const ridge_table *source,
                           const ridge_table *target);

#endif
