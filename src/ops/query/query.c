/* A query's life: its text, its parameters and its types. */
#include "ops/query/query.h"

#include "ops/query/aggregation.h"

#include <math.h>
#include <string.h>

typedef struct addition {
    ridge_query *query;
    const char *text;
} addition;

static void add_stage(void *argument) {
    const addition *a = argument;
    ridge_query *query = a->query;
    query->stages[query->stage_count] = rl_parse_query(&query->syntax, a->text);
    query->split = rl_split_stages(&query->syntax, query->stages, query->stage_count + 1);
    query->stage_count++;
}

static void set_script(void *argument) {
    const addition *a = argument;
    a->query->script = rl_parse_script(&a->query->syntax, a->text);
}

void rl_forget_plan(rl_cached_plan *cached) {
    rl_arena_clear(&cached->planning);
    rl_arena_clear(&cached->generating);
    cached->plan = NULL;
}

void rl_start_afresh(ridge_query *query) {
    ridge_query_reset(query);
    rl_forget_plan(&query->described_plan);
    rl_forget_plan(&query->running_plan);
    rl_pass *const passes[] = {&query->first, &query->second};
    for (int i = 0; i < RL_COUNT(passes); i++) {
        rl_forget_pass(passes[i]);
        passes[i]->parameters = query->parameters;
        passes[i]->parameter_count = query->parameter_count;
    }
    query->first.stages = query->split.stages;
    query->first.stage_count = query->stage_count;
    query->second.stages = &query->split.after_groups;
    query->second.stage_count = 1;
    query->second.follows_groups = true;
}

static ridge_status parse(ridge_query *query, const char *text, void (*parser)(void *)) {
    RL_TRY(rl_attempt(&query->syntax, parser, &(addition){query, text}));
    rl_start_afresh(query);
    return RIDGE_OK;
}

static ridge_status create(ridge_context *context, const char *text, void (*parser)(void *),
                           ridge_query **made) {
    if (!made)
        return RL_REFUSE(context, "the place for the query is NULL");
    *made = NULL;
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    void *block;
    RL_TRY(rl_host_alloc(context, sizeof(ridge_query), &block));
    ridge_query *query = block;
    *query = (ridge_query){.context = context,
                           .syntax.context = context,
                           .described_plan = {{context}, {context}},
                           .running_plan = {{context}, {context}}};
    rl_init_pass(&query->first, context);
    rl_init_pass(&query->second, context);
    const ridge_status status = parse(query, text, parser);
    if (status)
        ridge_query_free(query);
    else
        *made = query;
    return status;
}

ridge_status ridge_query_parse(ridge_context *context, const char *text, ridge_query **query) {
    return create(context, text, add_stage, query);
}

ridge_status ridge_map_parse(ridge_context *context, const char *text, ridge_query **expression) {
    return create(context, text, set_script, expression);
}

ridge_status ridge_query_then(ridge_query *query, const char *text) {
    if (!query)
        return RIDGE_ERROR_ARGUMENT;
    if (rl_is_expression(query))
        return RL_REFUSE(query->context, "an expression has no stages");
    if (query->stage_count == RL_MAX_STAGES)
        return RL_REFUSE(query->context, "a query has at most %d stages", RL_MAX_STAGES);
    return parse(query, text, add_stage);
}

static void free_literal(ridge_context *context, const rl_literal *literal) {
    if (literal->kind == RL_TEXT)
        rl_host_free(context, (void *)literal->value.text.bytes);
}

void ridge_query_free(ridge_query *query) {
    if (!query)
        return;
    ridge_context *context = query->context;
    rl_start_afresh(query);
    for (int i = 0; i < query->parameter_count; i++)
        free_literal(context, &query->parameters[i].literal);
    rl_free_results(context, &query->results);
    rl_host_free(context, query->described.data);
    rl_host_free(context, query->slice.data);
    rl_arena_clear(&query->syntax);
    rl_host_free(context, query);
}

static void add_parameter(void *argument) {
    const addition *a = argument;
    ridge_query *query = a->query;
    const char *name = rl_take_text(&query->syntax, a->text, (int64_t)strlen(a->text));
    RL_APPEND(&query->syntax, query->parameters, query->parameter_count, (rl_parameter){name});
}

/* Takes over the bytes of text. */
static ridge_status set(ridge_query *query, const char *name, rl_literal literal) {
    if (!query)
        return RIDGE_ERROR_ARGUMENT;
    ridge_status status = name ? RIDGE_OK : RL_REFUSE(query->context, "name is NULL");
    int found = 0;
    while (name && found < query->parameter_count &&
           strcmp(query->parameters[found].name, name) != 0)
        found++;
    if (name && found == query->parameter_count)
        status = rl_attempt(&query->syntax, add_parameter, &(addition){query, name});
    if (status) {
        free_literal(query->context, &literal);
        return status;
    }
    rl_literal *known = &query->parameters[found].literal;
    if (known->kind == literal.kind && literal.kind != RL_TEXT &&
        known->value.integer == literal.value.integer)
        return RIDGE_OK;
    free_literal(query->context, known);
    *known = literal;
    rl_start_afresh(query);
    return RIDGE_OK;
}

ridge_status ridge_query_set_integer(ridge_query *query, const char *name, int64_t value) {
    return set(query, name, (rl_literal){RL_INTEGER, {.integer = value}});
}

ridge_status ridge_query_set_real(ridge_query *query, const char *name, double value) {
    return set(query, name, (rl_literal){RL_DOUBLE, {.real = value}});
}

ridge_status ridge_query_set_text(ridge_query *query, const char *name, ridge_text value) {
    if (!query)
        return RIDGE_ERROR_ARGUMENT;
    if (value.length < 0 || (value.length && !value.bytes))
        return RL_REFUSE(query->context, "value has a negative length, or NULL bytes");
    void *copy;
    RL_TRY(rl_host_alloc(query->context, value.length, &copy));
    value.bytes = value.length ? memcpy(copy, value.bytes, (size_t)value.length) : copy;
    return set(query, name, (rl_literal){RL_TEXT, {.text = value}});
}

double rl_fraction_of(const ridge_query *query, const rl_ast *call) {
    const rl_ast *given = call->arguments[1];
    const rl_literal *literal = given->opcode == RL_AST_LITERAL ? &given->literal : NULL;
    if (given->opcode == RL_AST_NAME)
        literal = rl_find_parameter(query->parameters, query->parameter_count, given->name);
    if (!literal || (literal->kind != RL_INTEGER && literal->kind != RL_DOUBLE))
        return NAN;
    const double fraction =
        literal->kind == RL_DOUBLE ? literal->value.real : (double)literal->value.integer;
    return fraction >= 0 && fraction <= 1 ? fraction : NAN;
}

/* Opaque values have neither equality nor order. */
static ridge_status check_keys(const ridge_query *query) {
    const rl_split *split = &query->split;
    const rl_pass *first = &query->first;
    const int64_t from = split->is_grouped ? 0 : first->output_count - split->order.count;
    for (int64_t i = from; i < first->output_count; i++) {
        const ridge_logical_type *type = first->columns[i].logical;
        const int64_t reduction = split->is_grouped ? i - rl_key_count(query) : -1;
        const rl_ast *call = reduction < 0 ? NULL : split->calls[reduction];
        const bool is_counted = call && call->detail == RL_REDUCE_COUNT && call->form == RL_OF_ALL;
        if (call && call->detail == RL_REDUCE_QUANTILE && isnan(rl_fraction_of(query, call)))
            return RL_REFUSE(query->context,
                             "the fraction in %.*s must be a number or a parameter from 0 to 1",
                             RL_QUOTE(call->span));
        if (rl_is_opaque(type) && !is_counted)
            return RL_REFUSE(
                query->context, "%.100s is %s, which cannot be grouped by, sorted by or reduced",
                first->inputs[first->outputs[i].source - 1].name, rl_logical_name(type));
    }
    return RIDGE_OK;
}

ridge_status rl_type_query(ridge_query *query, const ridge_table *table, rl_pass **last) {
    const rl_split *split = &query->split;
    const rl_pass *first = *last = &query->first;
    RL_TRY(rl_type_pass(*last, table));
    RL_TRY(check_keys(query));
    if (!split->is_grouped)
        return RIDGE_OK;
    RL_TRY(rl_reserve(query->context, &query->described,
                      first->output_count *
                          (int64_t)(sizeof(ridge_column) + sizeof(ridge_logical_type))));
    ridge_column *columns = query->described.data;
    rl_describe_groups(
        &(rl_grouping){first->columns, rl_key_count(query), split->reduction_count, split->calls},
        columns, (ridge_logical_type *)(columns + first->output_count));
    for (int i = 0; i < rl_key_count(query); i++)
        if (rl_book_of_key(query, i))
            columns[i] =
                (ridge_column){columns[i].name, RIDGE_FORM_TEXT, .nulls = columns[i].nulls};
    *last = &query->second;
    const ridge_table groups = rl_table_of(columns, first->output_count, 0);
    RL_TRY(rl_type_pass(*last, &groups));
    for (int64_t i = 0; i < query->second.output_count; i++)
        query->second.sources[i] = -1;
    return RIDGE_OK;
}

ridge_status ridge_query_describe(ridge_query *query, const ridge_table *table,
                                  ridge_query_info *info) {
    if (!query)
        return RIDGE_ERROR_ARGUMENT;
    if (rl_is_expression(query))
        return RL_REFUSE(query->context, "this is an expression, which is for ridge_map_describe");
    const rl_split *split = &query->split;
    ridge_table schema;
    rl_pass *last;
    RL_TRY(rl_read_table(query->context, "table", table, false, &schema));
    RL_TRY(rl_type_query(query, &schema, &last));
    const ridge_query_info known = {.column_count = last->output_count - split->order.count,
                                    .columns = last->columns,
                                    .sources = last->sources,
                                    .limit = query->stages[query->stage_count - 1].limit,
                                    .is_grouped = split->is_grouped,
                                    .is_sorted = split->order.count > 0};
    return rl_write_sized(query->context, "info", &known, sizeof known, info);
}
