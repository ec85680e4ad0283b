/* What a query does with a column, as far as its text shows. */
#include "ops/query/query.h"

#include <string.h>

/* Whether the order of the last stage's output matters to the sorting or the grouping after it. */
static bool is_ordered_later(const rl_split *split, const rl_stage *stage, int output,
                             const char *key) {
    if (!split->is_grouped)
        return output >= stage->outputs.count - split->order.count;
    const int reduction = output - (stage->outputs.count - split->reduction_count);
    if (reduction >= 0)
        return rl_is_extreme(split->reductions[reduction]);
    const rl_items *after = &split->after_groups.outputs;
    for (int i = 0; i < after->count; i++) {
        const rl_ast *ast = after->at[i].ast;
        if (ast && (rl_orders(ast, key) ||
                    (i >= after->count - split->order.count && rl_passes_on(ast, key))))
            return true;
    }
    return split->after_groups.condition && rl_orders(split->after_groups.condition, key);
}

static int use_within(const rl_ast *ast, const char *name) {
    if (!ast || !rl_mentions(ast, name))
        return 0;
    return RIDGE_USE_COMPUTED | (rl_orders(ast, name) ? RIDGE_USE_ORDERED : 0);
}

/* Stages that repeat names multiply the ways from a column to the result. Past `steps` of them, it
 * is taken to have every use. */
static int use_from(const ridge_query *query, int index, const char *name, int *steps) {
    if (--*steps < 0)
        return RIDGE_USE_COMPUTED | RIDGE_USE_PASSED | RIDGE_USE_ORDERED;
    const rl_stage *stage = &query->split.stages[index];
    const bool is_last = index == query->stage_count - 1;
    const int visible = query->split.is_grouped ? 0 : stage->outputs.count - stage->order.count;
    int use = use_within(stage->condition, name);
    for (int i = 0; i < stage->outputs.count; i++) {
        const rl_item *output = &stage->outputs.at[i];
        const bool is_computed = output->ast && output->ast->opcode != RL_AST_NAME;
        use |= is_computed ? use_within(output->ast, name) : 0;
        if (output->ast && !rl_passes_on(output->ast, name))
            continue;
        int later = i < visible ? RIDGE_USE_PASSED : RIDGE_USE_COMPUTED;
        if (!is_last)
            later = use_from(query, index + 1, output->ast ? output->name : name, steps);
        else if (is_ordered_later(&query->split, stage, i, output->ast ? output->name : name))
            later |= RIDGE_USE_ORDERED;
        use |= is_computed ? later & RIDGE_USE_ORDERED : later;
    }
    return use;
}

static int use_in_script(const rl_script *script, const char *name) {
    int use = 0;
    for (int i = 0; i < script->temporaries.count; i++)
        use |= use_within(script->temporaries.at[i].ast, name);
    for (int i = 0; i < script->results.count; i++) {
        const rl_ast *ast = script->results.at[i].ast;
        const int own = use_within(ast, name);
        use |= own && ast->opcode == RL_AST_NAME ? RIDGE_USE_PASSED : own;
    }
    return use;
}

int ridge_query_use(const ridge_query *query, const char *name) {
    if (!query || !name)
        return 0;
    int steps = RIDGE_MAX_COLUMNS;
    return rl_is_expression(query) ? use_in_script(&query->script, name)
                                   : use_from(query, 0, name, &steps);
}

bool rl_only_groups_by(const ridge_query *query, const char *name) {
    const rl_split *split = &query->split;
    const rl_stage *stage = split->stages;
    bool is_so =
        split->is_grouped && query->stage_count == 1 && !use_within(stage->condition, name);
    for (int i = 0; i < stage->outputs.count && is_so; i++) {
        const rl_ast *ast = stage->outputs.at[i].ast;
        is_so = !use_within(ast, name) ||
                (ast->opcode == RL_AST_NAME && i < stage->outputs.count - split->reduction_count);
    }
    return is_so;
}

typedef struct search {
    const char *name;
    ridge_comparison_visitor *visit;
    void *user;
} search;

static void find_comparisons(const search *s, const rl_ast *ast) {
    if (!ast->count || !rl_mentions(ast, s->name))
        return;
    const rl_ast_opcode opcode = ast->opcode;
    const ridge_comparison comparison =
        opcode == RL_AST_EQUAL || opcode == RL_AST_UNEQUAL  ? RIDGE_COMPARED_EQUAL
        : opcode == RL_AST_LESS || opcode == RL_AST_AT_MOST ? RIDGE_COMPARED_ORDER
        : opcode == RL_AST_LIKE                             ? RIDGE_COMPARED_LIKE
                                                            : 0;
    for (int i = 0; i < ast->count; i++) {
        const rl_ast *own = ast->arguments[i], *other = comparison ? ast->arguments[!i] : NULL;
        if (comparison && other->opcode != RL_AST_NULL_LITERAL && own->opcode == RL_AST_NAME &&
            rl_mentions(own, s->name))
            s->visit(s->user, comparison,
                     other->opcode == RL_AST_LITERAL && other->literal.kind == RL_TEXT
                         ? &other->literal.value.text
                         : NULL);
        find_comparisons(s, own);
    }
}

void ridge_query_comparisons(const ridge_query *query, const char *name,
                             ridge_comparison_visitor *visit, void *user) {
    if (!query || !name || !visit)
        return;
    const search s = {name, visit, user};
    const rl_stage *stage = &query->stages[0];
    const rl_items *lists[] = {&stage->outputs, &stage->groups, &stage->order};
    if (stage->condition)
        find_comparisons(&s, stage->condition);
    if (stage->having)
        find_comparisons(&s, stage->having);
    for (int list = 0; list < RL_COUNT(lists); list++)
        for (int i = 0; i < lists[list]->count; i++)
            if (lists[list]->at[i].ast)
                find_comparisons(&s, lists[list]->at[i].ast);
}
