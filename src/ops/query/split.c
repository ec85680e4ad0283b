/* Dividing the last stage between the pass before grouping and the one after it. */
#include "ops/query/query.h"

#include <stdio.h>
#include <string.h>

typedef struct splitting {
    rl_arena *arena;
    rl_split split;
    rl_items inner;          /* The keys, and then the arguments of the reductions. */
    const rl_term **origins; /* For each, the term of the query that it stands for. */
} splitting;

static bool reduces(const rl_items *items) {
    for (int i = 0; i < items->count; i++)
        if (items->at[i].term && items->at[i].term->reduces)
            return true;
    return false;
}

static bool is_grouped(const rl_stage *stage) {
    return stage->groups.count || reduces(&stage->outputs) || reduces(&stage->order);
}

/* A key may give an output's name, or its place from 1. */
static const rl_term *key_term(rl_arena *arena, const rl_items *outputs, const rl_term *key,
                               bool may_reduce) {
    const bool is_place = key->verb == RL_IS_LITERAL && key->literal.kind == RL_INTEGER;
    for (int i = 0; i < outputs->count; i++) {
        const rl_item *output = &outputs->at[i];
        if (!output->term && is_place)
            break;
        if (!output->term || (output->term->reduces && !may_reduce))
            continue;
        if (is_place ? key->literal.value.integer == i + 1
                     : key->verb == RL_IS_NAME && !strcmp(key->name, output->name))
            return output->term;
    }
    if (key->verb == RL_IS_LITERAL)
        rl_reject(arena, key->span,
                  "%.*s is a constant; name a column, in \"double quotes\" if "
                  "need be",
                  RL_QUOTE(key->span));
    if (key->reduces && !may_reduce)
        rl_reject(arena, key->span, "GROUP BY cannot hold a reduction");
    return key;
}

static void add_inner(splitting *s, const rl_term *origin, const rl_term *term) {
    /* Two different terms can have one spelling, where a function stands for several. */
    const char *name = rl_spelling(s->arena, origin->span);
    const size_t bytes = strlen(name) + 16;
    char *unique = rl_take(s->arena, (int64_t)bytes);
    snprintf(unique, bytes, "%s #%d", name, s->inner.count + 1);
    s->origins = rl_extend(s->arena, s->origins, s->inner.count, sizeof(rl_term *));
    s->origins[s->inner.count] = origin;
    RL_APPEND(s->arena, s->inner.at, s->inner.count, (rl_item){unique, term});
}

static void add_reduction(splitting *s, const rl_term *term) {
    const rl_term *argument = term->arguments[0];
    if (term->detail == RL_REDUCE_SUM || term->detail == RL_REDUCE_MEAN) {
        rl_term *summand =
            rl_new_term(s->arena, argument->span, RL_DO_SUMMAND, argument, NULL, NULL);
        summand->detail = term->detail;
        argument = summand;
    }
    add_inner(s, term, argument);
    RL_APPEND(s->arena, s->split.reductions, s->split.reduction_count, term->detail);
}

/* The term with its keys and reductions replaced by the columns of the groups. */
static const rl_term *over_groups(splitting *s, const rl_term *term) {
    int found = 0;
    while (found < s->inner.count && !rl_same_term(s->origins[found], term))
        found++;
    if (found == s->inner.count && term->verb == RL_DO_REDUCE)
        add_reduction(s, term);
    rl_term *copy = RL_TAKE(s->arena, rl_term, 1);
    if (found < s->inner.count) {
        *copy = (rl_term){RL_IS_NAME, .name = s->inner.at[found].name, .span = term->span};
        return copy;
    }
    *copy = *term;
    for (int i = 0; i < term->count; i++)
        copy->arguments[i] = over_groups(s, term->arguments[i]);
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
                  (rl_item){key->name, key_term(arena, &last->outputs, key->term, true)});
    }
    s.split.stages[count - 1].outputs = outputs;
    if (!s.split.is_grouped)
        return s.split;

    for (int i = 0; i < last->groups.count; i++) {
        const rl_term *key = key_term(arena, &last->outputs, last->groups.at[i].term, false);
        add_inner(&s, key, key);
    }
    for (int i = 0; i < outputs.count; i++) {
        if (!outputs.at[i].term)
            rl_give_up(arena, RL_REFUSE(arena->context, "ALL cannot go with GROUP BY or a "
                                                        "reduction; name the columns"));
        outputs.at[i].term = over_groups(&s, outputs.at[i].term);
    }
    s.split.stages[count - 1].outputs = s.inner;
    s.split.after_groups.outputs = outputs;
    return s.split;
}
