#include "ops/query/aggregation.h"

enum { MOST_KEPT_BYTES = 32 << 20 }; /* In a round. */

static bool is_quantile(const rl_ast *call) {
    return call->detail == RL_REDUCE_QUANTILE;
}

void rl_describe_groups(const rl_grouping *grouping, ridge_column *columns,
                        ridge_logical_type *types) {
    for (int i = 0; i < grouping->key_count + grouping->reduction_count; i++) {
        const ridge_column *given = &grouping->columns[i];
        const rl_ast *call =
            i < grouping->key_count ? NULL : grouping->calls[i - grouping->key_count];
        if (!call)
            columns[i] = *given;
        else if (call->form == RL_TO_STATE)
            columns[i] = rl_column_of_kind(given->name, RL_TEXT);
        else
            columns[i] =
                rl_reduced_column(given + (call->form == RL_OF_STATES), call->detail, &types[i]);
        columns[i].name = given->name;
        columns[i].nulls = call && call->detail == RL_REDUCE_COUNT ? NULL : &rl_can_be_null;
    }
}

ridge_status rl_start_group_rows(rl_arena *arena, const rl_grouping *grouping, int64_t count,
                                 rl_rows *rows) {
    const int64_t width = grouping->key_count + grouping->reduction_count;
    void *block;
    RL_TRY(rl_arena_alloc(
        arena, width * (int64_t)(sizeof(ridge_column) + sizeof(ridge_logical_type)), &block));
    ridge_column *columns = block;
    rl_describe_groups(grouping, columns, (ridge_logical_type *)(columns + width));
    RL_TRY(rl_start_rows(arena->context, rows, columns, NULL, width));
    RL_TRY(rl_reserve_rows(rows, count, columns, NULL));
    rows->count = count;
    return RIDGE_OK;
}

/* The first column that has the same values as a reduction's argument. */
static int input_of(const rl_grouping *grouping, int reduction) {
    const ridge_column *arguments = grouping->columns + grouping->key_count;
    int twin = 0;
    while (!rl_same_ast(grouping->calls[twin]->arguments[0],
                        grouping->calls[reduction]->arguments[0]) ||
           !rl_same_type(&arguments[twin], &arguments[reduction]))
        twin++;
    return grouping->key_count + twin;
}

static int side_for(rl_aggregation *a, int input, bool keeps_values) {
    const int keys = a->grouping.key_count;
    for (int i = 0; i < a->side_count; i++)
        if (a->sides[i].picks[keys] == input && a->sides[i].keeps_values == keeps_values)
            return i;
    int *picks = RL_TAKE(&a->arena, int, keys + 1);
    for (int i = 0; i <= keys; i++)
        picks[i] = i < keys ? i : input;
    RL_APPEND(&a->arena, a->sides, a->side_count, (rl_side){picks, keeps_values});
    return a->side_count - 1;
}

static void start(void *argument) {
    rl_aggregation *a = argument;
    rl_arena *arena = &a->arena;
    const rl_grouping *g = &a->grouping;
    const int width = g->key_count + g->reduction_count;
    int *keys = RL_TAKE(arena, int, width), count = 0;
    a->views = RL_TAKE(arena, ridge_column, width);
    for (int i = 0; i < width; i++) {
        keys[i] = i;
        a->views[i] = g->columns[i];
        if (rl_kind_of(&g->columns[i]) == RL_TEXT)
            a->views[i].form = RIDGE_FORM_TEXT;
    }
    rl_aggregate *aggregates = RL_TAKE(arena, rl_aggregate, g->reduction_count);
    a->side_of = RL_TAKE(arena, int, g->reduction_count);
    for (int i = 0; i < g->reduction_count; i++) {
        const rl_ast *call = g->calls[i];
        const int input = input_of(g, i);
        const bool has_side = is_quantile(call) || call->form == RL_OF_DISTINCT;
        a->side_of[i] = has_side ? side_for(a, input, is_quantile(call)) : -1;
        if (call->form != RL_OF_DISTINCT)
            aggregates[count++] =
                (rl_aggregate){is_quantile(call) ? RL_REDUCE_COUNT : call->detail, call->form,
                               input, a->views[input + (call->form == RL_OF_STATES)]};
    }
    rl_check_in_attempt(arena, rl_start_groups(arena->context, &a->groups, a->views, keys,
                                               g->key_count, aggregates, count));
    for (int i = 0; i < a->side_count; i++) {
        rl_side *side = &a->sides[i];
        rl_check_in_attempt(arena, side->keeps_values
                                       ? rl_start_rows(arena->context, &side->values, a->views,
                                                       side->picks, g->key_count + 1)
                                       : rl_start_groups(arena->context, &side->distinct, a->views,
                                                         side->picks, g->key_count + 1, NULL, 0));
    }
}

ridge_status rl_start_aggregation(ridge_context *context, rl_aggregation *aggregation,
                                  const rl_grouping *grouping) {
    *aggregation = (rl_aggregation){{context}, *grouping};
    return rl_attempt(&aggregation->arena, start, aggregation);
}

void rl_clear_aggregation(rl_aggregation *aggregation) {
    for (int i = 0; i < aggregation->side_count; i++) {
        rl_clear_groups(&aggregation->sides[i].distinct);
        rl_clear_rows(&aggregation->sides[i].values);
    }
    rl_clear_groups(&aggregation->groups);
    rl_arena_clear(&aggregation->arena);
    *aggregation = (rl_aggregation){0};
}

/* ---- Rounds ---- */

static ridge_status begin_round(void *state, const ridge_column *columns, int64_t first_row,
                                int64_t *rows) {
    rl_aggregation *a = state;
    for (int i = 0; i < a->side_count; i++) {
        rl_side *side = &a->sides[i];
        if (!side->keeps_values) {
            RL_TRY(rl_begin_grouping(&side->distinct, columns, first_row, rows));
            continue;
        }
        *rows = rl_min(*rows, 1 + MOST_KEPT_BYTES / rl_row_bytes(&side->values));
        RL_TRY(rl_check_sort_fits(&side->values, side->values.count));
        RL_TRY(rl_reserve_rows(&side->values, *rows, columns, side->picks));
    }
    return rl_begin_grouping(&a->groups, columns, first_row, rows);
}

static void keep_values(rl_side *side, const rl_block *block) {
    const uint8_t *nulls = block->columns[side->picks[side->values.column_count - 1]].nulls;
    uint8_t list[RL_BLOCK];
    int64_t count = 0;
    for (int64_t i = 0; i < block->rows; i++) {
        list[count] = (uint8_t)i;
        count += !nulls || !nulls[i];
    }
    rl_put_rows(&side->values, block, side->picks, list, count);
}

static void take_block(void *state, const rl_block *block, int thread) {
    rl_aggregation *a = state;
    rl_group_block(&a->groups, block, thread);
    for (int i = 0; i < a->side_count; i++)
        if (a->sides[i].keeps_values)
            keep_values(&a->sides[i], block);
        else
            rl_group_block(&a->sides[i].distinct, block, thread);
}

static ridge_status end_round(void *state) {
    rl_aggregation *a = state;
    for (int i = 0; i < a->side_count; i++) {
        rl_side *side = &a->sides[i];
        RL_TRY(side->keeps_values ? rl_own_text(&side->values, side->settled)
                                  : rl_end_grouping(&side->distinct));
        side->settled = side->values.count;
    }
    return rl_end_grouping(&a->groups);
}

rl_consumer rl_aggregation_consumer(rl_aggregation *aggregation) {
    const rl_sink sink = rl_groups_consumer(&aggregation->groups).sink;
    return (rl_consumer){
        {sink.name, take_block, aggregation, sink.flops * (1 + aggregation->side_count)},
        true,
        begin_round,
        end_round};
}

/* ---- Results ---- */

/* A key's first pair comes with its first row, so these groups come in the same order as the main
 * ones. Their keys are not written again. */
static ridge_status reduce_distinct(rl_aggregation *a, int index, const rl_rows *result,
                                    rl_rows *pairs, ridge_column *columns) {
    ridge_context *context = a->arena.context;
    const rl_grouping *g = &a->grouping;
    rl_side *side = &a->sides[index];
    const int keys = g->key_count;
    RL_TRY(rl_settle_groups(&side->distinct));
    for (int i = 0; i <= keys; i++) {
        columns[i] = a->views[side->picks[i]];
        columns[i].nulls = &rl_can_be_null;
    }
    RL_TRY(rl_start_rows(context, pairs, columns, NULL, keys + 1));
    RL_TRY(rl_reserve_rows(pairs, rl_count_groups(&side->distinct), columns, NULL));
    pairs->count = rl_count_groups(&side->distinct);
    RL_TRY(rl_write_groups(&side->distinct, pairs->columns));

    void *block;
    RL_TRY(rl_arena_alloc(&a->arena, g->reduction_count * (int64_t)sizeof(rl_aggregate), &block));
    rl_aggregate *aggregates = block;
    int count = 0;
    for (int i = 0; i < g->reduction_count; i++)
        if (a->side_of[i] == index) {
            aggregates[count] =
                (rl_aggregate){g->calls[i]->detail, RL_OF_ALL, keys, pairs->columns[keys]};
            columns[keys + count++] = result->columns[keys + i];
        }
    rl_groups outer;
    ridge_status status =
        rl_start_groups(context, &outer, pairs->columns, side->picks, keys, aggregates, count);
    const rl_consumer consumer = rl_groups_consumer(&outer);
    const ridge_table table = rl_table_of_rows(pairs);
    if (!status)
        status = rl_consume_table(context, &consumer, &table, 0);
    if (!status)
        status = rl_settle_groups(&outer);
    if (!status)
        status = rl_write_groups(&outer, columns);
    rl_clear_groups(&outer);
    return status;
}

ridge_status rl_finish_aggregation(rl_aggregation *aggregation, rl_rows *groups) {
    rl_aggregation *a = aggregation;
    const rl_grouping *g = &a->grouping;
    RL_TRY(rl_settle_groups(&a->groups));
    RL_TRY(rl_start_group_rows(&a->arena, g, rl_count_groups(&a->groups), groups));
    void *block;
    RL_TRY(rl_arena_alloc(&a->arena, groups->column_count * (int64_t)sizeof(ridge_column), &block));
    ridge_column *columns = block;
    for (int i = 0, count = 0; i < groups->column_count; i++)
        if (i < g->key_count || g->calls[i - g->key_count]->form != RL_OF_DISTINCT)
            columns[count++] = groups->columns[i];
    RL_TRY(rl_write_groups(&a->groups, columns));
    for (int i = 0; i < a->side_count; i++) {
        rl_rows pairs = {0};
        const ridge_status status = a->sides[i].keeps_values
                                        ? rl_find_quantiles(a, i, groups)
                                        : reduce_distinct(a, i, groups, &pairs, columns);
        rl_clear_rows(&pairs);
        rl_clear_rows(&a->sides[i].values);
        rl_clear_groups(&a->sides[i].distinct);
        RL_TRY(status);
    }
    return RIDGE_OK;
}
