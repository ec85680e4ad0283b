/* Dividing the last stage between the pass before grouping and the one after it. */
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

static bool is_grouped(const rl_stage *stage) {
    return stage->groups.count || reduces(&stage->outputs) || reduces(&stage->order);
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

static void add_reduction(splitting *s, const rl_ast *ast) {
    const rl_ast *argument = ast->arguments[0];
    if (ast->detail == RL_REDUCE_SUM || ast->detail == RL_REDUCE_MEAN) {
        rl_ast *summand =
            rl_new_ast(s->arena, argument->span, RL_AST_SUMMAND, argument, NULL, NULL);
        summand->detail = ast->detail;
        argument = summand;
    }
    add_inner(s, ast, argument);
    RL_APPEND(s->arena, s->split.reductions, s->split.reduction_count, ast->detail);
}

/* The AST with its keys and reductions replaced by the columns of the groups. */
static const rl_ast *over_groups(splitting *s, const rl_ast *ast) {
    int found = 0;
    while (found < s->inner.count && !rl_same_ast(s->origins[found], ast))
        found++;
    if (found == s->inner.count && ast->opcode == RL_AST_REDUCE)
        add_reduction(s, ast);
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

rl_split rl_split_stages(rl_arena *arena, const rl_stage *stages, int count) {
    for (int i = 0; i < count - 1; i++)
        if (is_grouped(&stages[i]) || stages[i].order.count || stages[i].limit >= 0)
            rl_give_up(arena, RL_REFUSE(arena->context,
                                        "only the last stage may reduce, group, sort or limit; run "
                                        "another query on its result"));
    const rl_stage *last = &stages[count - 1];
    splitting s = {arena,
                   {.stages = RL_TAKE(arena, rl_stage, count),
                    .key_count = last->groups.count,
                    .is_grouped = is_grouped(last),
                    .order = last->order,
                    .limit = last->limit < 0 ? INT64_MAX : last->limit}};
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
    if (!s.split.is_grouped)
        return s.split;

    for (int i = 0; i < last->groups.count; i++) {
        const rl_ast *key = key_ast(arena, &last->outputs, last->groups.at[i].ast, false);
        add_inner(&s, key, key);
    }
    for (int i = 0; i < outputs.count; i++) {
        if (!outputs.at[i].ast)
            rl_give_up(arena, RL_REFUSE(arena->context, "ALL cannot go with GROUP BY or a "
                                                        "reduction; name the columns"));
        outputs.at[i].ast = over_groups(&s, outputs.at[i].ast);
    }
    s.split.stages[count - 1].outputs = s.inner;
    s.split.after_groups.outputs = outputs;
    return s.split;
}
