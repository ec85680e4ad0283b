/* A query over a table in partitions, as two: one for each partition, and one over all their
 * results. Sums and moments travel as their accumulators, so nothing is rounded or overflows in
 * between. A reduction with DISTINCT makes its argument one more key of the first. */
#include "expr/calls.h"
#include "ops/query/query.h"

#include <stdio.h>

typedef struct parting {
    ridge_query *query;
    rl_arena *arena;
    rl_split whole, part;
    rl_items given,
        outputs; /* Of the last stage before any grouping: the whole's, and the part's. */
} parting;

static rl_ast *name_ast(const parting *p, const char *name) {
    rl_ast *ast =
        rl_new_ast(p->arena, (rl_span){name, 0, (int)strlen(name)}, RL_AST_NAME, NULL, NULL, NULL);
    ast->name = name;
    return ast;
}

static const char *hidden_name(const parting *p, const char *role, int index) {
    enum { BYTES = 32 };
    char *name = rl_take(p->arena, BYTES);
    snprintf(name, BYTES, "%s #%d", role, index + 1);
    return name;
}

static void add_output(parting *p, const char *name, const rl_ast *ast) {
    RL_APPEND(p->arena, p->outputs.at, p->outputs.count, (rl_item){name, ast});
}

static void add_call(parting *p, const char *name, rl_reduction reduction, rl_reduction_form form,
                     const rl_ast *argument) {
    rl_ast *call = rl_new_ast(p->arena, argument->span, RL_AST_REDUCE, argument, NULL, NULL);
    call->detail = reduction;
    call->form = form;
    rl_add_call(p->arena, &p->part, call);
    add_output(p, name, argument);
}

static bool has_state(const rl_ast *call) {
    return call->form == RL_OF_ALL && call->detail != RL_REDUCE_COUNT &&
           !rl_is_extreme(call->detail);
}

/* A state's least value goes with it, for the sake of its type. */
static void group_each(parting *p) {
    const rl_ast *const *calls = p->whole.calls;
    const int keys = p->given.count - p->whole.reduction_count;
    for (int i = 0; i < p->given.count; i++)
        if (i < keys || calls[i - keys]->form == RL_OF_DISTINCT)
            add_output(p, p->given.at[i].name, p->given.at[i].ast);
    for (int i = 0; i < p->whole.reduction_count; i++) {
        const rl_item *item = &p->given.at[keys + i];
        if (calls[i]->detail == RL_REDUCE_QUANTILE)
            rl_reject(p->arena, calls[i]->span,
                      "%.*s cannot be merged from partitions; make the frame one partition, or "
                      "give combine",
                      RL_QUOTE(calls[i]->span));
        if (calls[i]->form == RL_OF_ALL)
            add_call(p, item->name, calls[i]->detail, has_state(calls[i]) ? RL_TO_STATE : RL_OF_ALL,
                     item->ast);
        if (has_state(calls[i]))
            add_call(p, hidden_name(p, "type", i), RL_REDUCE_MIN, RL_OF_ALL, item->ast);
    }
    p->part.after_groups = (rl_stage){.outputs = {RL_TAKE(p->arena, rl_item, 1), 1}};
}

/* A sum of no counts is NULL, where the count is 0. */
static const rl_ast *with_zero_counts(const parting *p, const rl_ast *ast) {
    const int keys = p->given.count - p->whole.reduction_count;
    for (int i = 0; i < p->whole.reduction_count && ast->opcode == RL_AST_NAME; i++)
        if (p->whole.reductions[i] == RL_REDUCE_COUNT &&
            !strcmp(ast->name, p->given.at[keys + i].name))
            return rl_new_ast(p->arena, ast->span, RL_AST_WHERE,
                              rl_new_ast(p->arena, ast->span, RL_AST_IS_NULL, ast, NULL, NULL),
                              rl_literal_ast(p->arena, ast->span, (rl_literal){RL_INTEGER}), ast);
    rl_ast *copy = RL_TAKE(p->arena, rl_ast, 1);
    *copy = *ast;
    for (int i = 0; i < ast->count; i++)
        copy->arguments[i] = with_zero_counts(p, ast->arguments[i]);
    return copy;
}

static void combine_groups(parting *p) {
    rl_stage *after = &p->part.after_groups;
    const int keys = p->given.count - p->whole.reduction_count;
    if (!p->whole.reduction_count) {
        add_output(p, NULL, NULL);
        return;
    }
    for (int i = 0; i < p->given.count; i++) {
        const char *name = p->given.at[i].name;
        const rl_ast *call = i < keys ? NULL : p->whole.calls[i - keys],
                     *column = name_ast(p, name);
        if (!call) {
            add_output(p, name, column);
        } else if (has_state(call)) {
            const char *type = hidden_name(p, "type", i - keys);
            add_call(p, name, call->detail, RL_OF_STATES, column);
            add_call(p, type, RL_REDUCE_COUNT, RL_OF_ALL, name_ast(p, type));
        } else {
            const bool adds = call->detail == RL_REDUCE_COUNT && call->form == RL_OF_ALL;
            add_call(p, name, adds ? RL_REDUCE_SUM : call->detail, call->form, column);
        }
    }
    for (int i = 0; i < after->outputs.count; i++)
        after->outputs.at[i].ast = with_zero_counts(p, after->outputs.at[i].ast);
    after->condition = after->condition ? with_zero_counts(p, after->condition) : NULL;
}

/* The keys go along as the last columns, which is where the second query expects its own. */
static void order_each(parting *p) {
    const rl_split *whole = &p->whole;
    const int first_key = p->given.count - whole->order.count;
    for (int i = 0; i < p->given.count; i++)
        add_output(p, i < first_key ? p->given.at[i].name : hidden_name(p, "key", i),
                   p->given.at[i].ast);
    p->part.limit = rl_rows_wanted(whole);
    if (p->part.limit == INT64_MAX)
        return;
    p->part.order = whole->order;
    for (int i = first_key; i < p->given.count; i++)
        add_output(p, p->given.at[i].name, p->given.at[i].ast);
}

static void make_each(void *argument) {
    parting *p = argument;
    p->part = (rl_split){p->whole.stages, .is_grouped = p->whole.is_grouped, .limit = INT64_MAX};
    (p->whole.is_grouped ? group_each : order_each)(p);
    rl_stage *last = &p->part.stages[p->query->stage_count - 1];
    last->outputs = p->outputs;
    last->order = p->part.order;
}

static void make_combination(void *argument) {
    parting *p = argument;
    p->part = p->whole;
    p->part.reduction_count = 0;
    if (p->whole.is_grouped)
        combine_groups(p);
    else
        add_output(p, NULL, NULL);
    p->part.stages[0] = (rl_stage){p->outputs};
    p->query->stage_count = 1;
}

ridge_status rl_keep_part(ridge_query *query, rl_query_part part) {
    parting p = {query, &query->syntax, query->split,
                 .given = query->split.stages[query->stage_count - 1].outputs};
    RL_TRY(rl_attempt(p.arena, part == RL_EACH_PARTITION ? make_each : make_combination, &p));
    query->split = p.part;
    rl_start_afresh(query);
    return RIDGE_OK;
}
