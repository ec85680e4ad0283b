/* Dividing the last stage between the pass before grouping and the one after it. */
#include "expr/calls.h"
#include "ops/query/query.h"

#include <stdio.h>
#include <string.h>

typedef struct splitting {
    rl_arena *arena;
    rl_split split;
    rl_items inner;         /* The keys, and then the arguments of the reductions. */
    const rl_ast **origins; /* For each, the AST of the query that it stands for. */
} splitting;

static bool reduces(const rl_items *items) {
    for (int i = 0; i < items->count; i++)
        if (items->at[i].ast && items->at[i].ast->reduces)
            return true;
    return false;
}

static bool aggregates(const rl_stage *stage) {
    return stage->groups.count || stage->having || reduces(&stage->outputs) ||
           reduces(&stage->order);
}

/* A key may give an output's name, or its place from 1. */
static const rl_ast *key_ast(rl_arena *arena, const rl_items *outputs, const rl_ast *key,
                             bool may_reduce) {
    const bool is_place = key->opcode == RL_AST_LITERAL && key->literal.kind == RL_INTEGER;
    for (int i = 0; i < outputs->count; i++) {
        const rl_item *output = &outputs->at[i];
        if (!output->ast && is_place)
            break;
        if (!output->ast || (output->ast->reduces && !may_reduce))
            continue;
        if (is_place ? key->literal.value.integer == i + 1
                     : key->opcode == RL_AST_NAME && !strcmp(key->name, output->name))
            return output->ast;
    }
    if (key->opcode == RL_AST_LITERAL)
        rl_reject(arena, key->span,
                  "%.*s is a constant; name a column, in \"double quotes\" if "
                  "need be",
                  RL_QUOTE(key->span));
    if (key->reduces && !may_reduce)
        rl_reject(arena, key->span, "GROUP BY cannot hold a reduction");
    return key;
}

static void add_inner(splitting *s, const rl_ast *origin, const rl_ast *ast) {
    /* Two different ASTs can have one spelling, where a function stands for several. */
    const char *name = rl_spelling(s->arena, origin->span);
    const size_t bytes = strlen(name) + 16;
    char *unique = rl_take(s->arena, (int64_t)bytes);
    snprintf(unique, bytes, "%s #%d", name, s->inner.count + 1);
    s->origins = rl_extend(s->arena, s->origins, s->inner.count, sizeof(rl_ast *));
    s->origins[s->inner.count] = origin;
    RL_APPEND(s->arena, s->inner.at, s->inner.count, (rl_item){unique, ast});
}

static const rl_ast *applied(rl_arena *arena, rl_ast_opcode opcode, int detail, const rl_ast *a,
                             const rl_ast *b) {
    rl_ast *made = rl_new_ast(arena, a->span, opcode, a, b, NULL);
    made->detail = detail;
    return made;
}

/* What a reduction takes in place of its argument as written. A first power takes only numbers and
 * decimals, where a cast alone would take times too. */
static const rl_ast *argument_of(rl_arena *arena, const rl_ast *call) {
    const rl_ast *argument = call->arguments[0];
    if (call->detail == RL_REDUCE_COUNT || rl_is_extreme(call->detail))
        return argument;
    if (call->detail != RL_REDUCE_VARIANCE && call->detail != RL_REDUCE_DEVIATION)
        return applied(arena, RL_AST_SUMMAND,
                       call->detail == RL_REDUCE_SUM ? RL_REDUCE_SUM : RL_REDUCE_MEAN, argument,
                       NULL);
    const rl_ast *one = rl_literal_ast(arena, call->span, (rl_literal){RL_INTEGER, {.integer = 1}});
    return applied(arena, RL_AST_CAST, RIDGE_F64, applied(arena, RL_AST_POWER, 0, argument, one),
                   NULL);
}

void rl_add_call(rl_arena *arena, rl_split *split, const rl_ast *call) {
    split->calls = rl_extend(arena, split->calls, split->reduction_count, sizeof(rl_ast *));
    split->calls[split->reduction_count] = call;
    RL_APPEND(arena, split->reductions, split->reduction_count, call->detail);
}

/* The AST with its keys and reductions replaced by the columns of the groups. */
static const rl_ast *over_groups(splitting *s, const rl_ast *ast) {
    int found = 0;
    while (found < s->inner.count && !rl_same_ast(s->origins[found], ast))
        found++;
    if (found == s->inner.count && ast->opcode == RL_AST_REDUCE) {
        add_inner(s, ast, argument_of(s->arena, ast));
        rl_add_call(s->arena, &s->split, ast);
    }
    rl_ast *copy = RL_TAKE(s->arena, rl_ast, 1);
    if (found < s->inner.count) {
        *copy = (rl_ast){RL_AST_NAME, .name = s->inner.at[found].name, .span = ast->span};
        return copy;
    }
    *copy = *ast;
    for (int i = 0; i < ast->count; i++)
        copy->arguments[i] = over_groups(s, ast->arguments[i]);
    return copy;
}

/* In HAVING, a name outside the reductions that is no key may be an output's. */
static const rl_ast *without_aliases(const splitting *s, const rl_items *outputs,
                                     const rl_ast *ast) {
    for (int i = 0; i < s->inner.count; i++)
        if (rl_same_ast(s->origins[i], ast))
            return ast;
    for (int i = 0; i < outputs->count && ast->opcode == RL_AST_NAME; i++)
        if (outputs->at[i].ast && !strcmp(outputs->at[i].name, ast->name))
            return outputs->at[i].ast;
    if (!ast->count || ast->opcode == RL_AST_REDUCE)
        return ast;
    const rl_ast *arguments[RL_COUNT(ast->arguments)] = {NULL};
    for (int i = 0; i < ast->count; i++)
        arguments[i] = without_aliases(s, outputs, ast->arguments[i]);
    rl_ast *made =
        rl_new_ast(s->arena, ast->span, ast->opcode, arguments[0], arguments[1], arguments[2]);
    made->detail = ast->detail;
    return made;
}

static bool has_all(const rl_items *outputs) {
    for (int i = 0; i < outputs->count; i++)
        if (!outputs->at[i].ast)
            return true;
    return false;
}

/* Otherwise equal rows could differ in it. */
static void need_output(rl_arena *arena, const rl_items *outputs, const rl_ast *key) {
    for (int i = 0; i < outputs->count; i++)
        if (rl_same_ast(outputs->at[i].ast, key))
            return;
    rl_reject(arena, key->span, "with DISTINCT, ORDER BY takes only outputs, which %.*s is not",
              RL_QUOTE(key->span));
}

/* `outputs` are the stage's own and then its order's. */
static void split_groups(splitting *s, const rl_stage *last, rl_stage *before, rl_items outputs) {
    rl_arena *arena = s->arena;
    const int own = last->outputs.count;
    s->split.after_groups.outputs = outputs;
    s->split.deduplicates = last->is_distinct && aggregates(last);
    if (has_all(&outputs) && aggregates(last))
        rl_give_up(arena,
                   RL_REFUSE(arena->context,
                             "ALL cannot go with GROUP BY or a reduction; name the columns"));
    if (has_all(&outputs)) {
        /* The keys have the input's names, so the order can be computed from them as written. */
        before->outputs = last->outputs;
        outputs.at[own - 1] = (rl_item){0};
        s->split.after_groups.outputs = (rl_items){outputs.at + own - 1, 1 + last->order.count};
        return;
    }
    for (int i = 0; i < own && !aggregates(last); i++)
        add_inner(s, outputs.at[i].ast, outputs.at[i].ast);
    for (int i = 0; i < last->groups.count; i++) {
        const rl_ast *key = key_ast(arena, &last->outputs, last->groups.at[i].ast, false);
        add_inner(s, key, key);
    }
    if (last->having)
        s->split.after_groups.condition =
            over_groups(s, without_aliases(s, &last->outputs, last->having));
    for (int i = 0; i < outputs.count; i++) {
        if (i >= own && s->split.deduplicates)
            need_output(arena, &last->outputs, outputs.at[i].ast);
        outputs.at[i].ast = over_groups(s, outputs.at[i].ast);
    }
    before->outputs = s->inner;
    if (!s->inner.count)
        rl_give_up(arena, RL_REFUSE(arena->context, "HAVING needs GROUP BY or a reduction"));
}

rl_split rl_split_stages(rl_arena *arena, const rl_stage *stages, int count) {
    for (const rl_stage *stage = stages; stage < stages + count - 1; stage++)
        if (aggregates(stage) || stage->is_distinct || stage->order.count || stage->limit >= 0 ||
            stage->offset)
            rl_give_up(arena, RL_REFUSE(arena->context,
                                        "only the last stage may reduce, group, sort or limit; run "
                                        "another query on its result"));
    const rl_stage *last = &stages[count - 1];
    splitting s = {arena,
                   {.stages = RL_TAKE(arena, rl_stage, count),
                    .is_grouped = aggregates(last) || last->is_distinct,
                    .order = last->order,
                    .limit = last->limit < 0 ? INT64_MAX : last->limit,
                    .offset = last->offset}};
    memcpy(s.split.stages, stages, count * sizeof *stages);
    rl_items outputs = {0};
    for (int i = 0; i < last->outputs.count; i++)
        RL_APPEND(arena, outputs.at, outputs.count, last->outputs.at[i]);
    for (int i = 0; i < last->order.count; i++) {
        const rl_item *key = &last->order.at[i];
        RL_APPEND(arena, outputs.at, outputs.count,
                  (rl_item){key->name, key_ast(arena, &last->outputs, key->ast, true)});
    }
    s.split.stages[count - 1].outputs = outputs;
    if (s.split.is_grouped)
        split_groups(&s, last, &s.split.stages[count - 1], outputs);
    return s.split;
}
