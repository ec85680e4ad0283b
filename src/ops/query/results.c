/* Where a pass's result goes: the caller's memory, checked, or the query's own. */
#include "ops/query/query.h"

#include <inttypes.h>
#include <string.h>

enum { ALIGNMENT = 256 };

typedef struct opening {
    ridge_context *context;
    rl_results *results;
    rl_request *request;
} opening;

static void add_target(const opening *o, ridge_column column, ridge_memory memory, int64_t takes) {
    o->results->targets[o->request->target_count++] = (rl_target){column, memory, takes};
}

/* A plain target takes a time's ticks, but a decimal's digits or a category's place would mislead.
 */
static bool can_take(const ridge_column *target, const ridge_column *result) {
    if (!target->logical)
        return !rl_is_decimal(result->logical) && !rl_is_category(result->logical);
    return rl_same_meaning(target->logical, result->logical);
}

static ridge_status add_table(const opening *o, const rl_pass *pass, int64_t count,
                              const ridge_table *into) {
    const int64_t flag =
        into->valid ? rl_find_column(into->columns, into->column_count, into->valid, 0) : -1;
    const bool keeps_places = o->request->keeps_places;
    if (keeps_places && into->rows < o->request->table->rows)
        return RL_REFUSE(o->context, "with keep_places, into needs as many rows as the input");
    if (keeps_places && flag < 0 && pass->keep != RL_ALWAYS)
        return RL_REFUSE(o->context, "with keep_places, into needs a valid field for the flags");
    for (int64_t i = 0; i < into->column_count; i++) {
        const ridge_column *column = &into->columns[i];
        int64_t takes = rl_find_column(pass->columns, count, column->name, i);
        if (i == flag && keeps_places)
            takes = RL_TAKES_FLAG;
        else if (takes < 0)
            return RL_REFUSE(o->context, "the result has no column \"%s\"", column->name);
        else if (!can_take(column, &pass->columns[takes]))
            return RL_REFUSE(
                o->context,
                "the result's \"%s\" is %s, and its target is not of that type, unit and scale",
                column->name,
                rl_kind_of(&pass->columns[takes]) == RL_TEXT
                    ? "text"
                    : rl_logical_name(pass->columns[takes].logical));
        add_target(o, *column, into->memory, takes);
    }
    o->request->capacity = into->rows;
    o->results->table = *into;
    return RIDGE_OK;
}

static ridge_status add_vector(const opening *o, const char *name, const ridge_array *array,
                               int64_t takes) {
    const ridge_type type = takes == RL_TAKES_FLAG ? RIDGE_U8 : RIDGE_I64;
    RL_TRY(rl_check_output(o->context, name, array));
    if (array->ndim != 1 || array->type != type)
        return RL_REFUSE(o->context, "%s must be a vector of %s", name, ridge_type_name(type));
    if (takes == RL_TAKES_INDEX)
        o->request->capacity = rl_min(o->request->capacity, array->shape[0]);
    else if (array->shape[0] != o->request->table->rows)
        return RL_REFUSE(o->context, "mask has %" PRId64 " elements for %" PRId64 " rows",
                         array->shape[0], o->request->table->rows);
    add_target(o, (ridge_column){name, .type = type, array->data, array->strides[0]}, array->memory,
               takes);
    return RIDGE_OK;
}

static int64_t rows_of(const rl_request *request, const rl_target *target) {
    return rl_min(request->table->rows,
                  target->takes == RL_TAKES_FLAG ? INT64_MAX : request->capacity);
}

static ridge_array bytes_of(const rl_strided *buffer, int64_t rows) {
    return (ridge_array){buffer->data,          RIDGE_U8,           buffer->memory, 2,
                         {rows, buffer->width}, {buffer->stride, 1}};
}

static bool may_meet(const rl_strided *a, int64_t a_rows, const rl_strided *b, int64_t b_rows) {
    const int64_t a_span = (a_rows - 1) * a->stride, b_span = (b_rows - 1) * b->stride;
    const int64_t apart = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    return a->data && b->data && a_rows && b_rows &&
           apart + rl_min(b_span, 0) < rl_max(a_span, 0) + a->width &&
           rl_min(a_span, 0) < apart + rl_max(b_span, 0) + b->width;
}

/* Whether whatever they share is within the same row of both. */
static bool are_in_step(const rl_strided *a, const rl_strided *b) {
    const int64_t apart = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data);
    return a->stride == b->stride &&
           rl_max(a->width, apart + b->width) - rl_min(apart, 0) <= rl_abs(a->stride);
}

static ridge_status check_apart(const opening *o, const rl_strided *target, int64_t rows,
                                const ridge_column *column, ridge_memory memory, int64_t other_rows,
                                bool is_input) {
    for (int nulls = 0; nulls <= (column->nulls != NULL); nulls++) {
        const rl_strided other = rl_strided_of(column, nulls, memory);
        if (!may_meet(target, rows, &other, other_rows))
            continue;
        if (is_input && o->request->keeps_places && are_in_step(target, &other)) {
            o->request->in_place = true;
            continue;
        }
        const ridge_array mine = bytes_of(target, rows), theirs = bytes_of(&other, other_rows);
        RL_TRY(rl_check_apart(o->context, target->name, &mine,
                              is_input ? "the input" : "another target", &theirs));
    }
    return RIDGE_OK;
}

static ridge_status check_callers_targets(const opening *o) {
    const rl_request *request = o->request;
    const ridge_table *table = request->table;
    for (int i = 0; i < 2 * request->target_count; i++) {
        const rl_target *target = &request->targets[i / 2];
        const rl_strided buffer = rl_strided_of(&target->column, i % 2, target->memory);
        const int64_t rows = rows_of(request, target);
        if (!buffer.data)
            continue;
        if (rows > 1 && rl_abs(buffer.stride) < buffer.width)
            return RL_REFUSE(o->context, "%s overlaps itself: its stride is too small",
                             buffer.name);
        for (int64_t j = 0; j < table->column_count; j++)
            RL_TRY(check_apart(o, &buffer, rows, &table->columns[j], table->memory, table->rows,
                               true));
        for (const rl_target *other = request->targets; other < target; other++)
            RL_TRY(check_apart(o, &buffer, rows, &other->column, other->memory,
                               rows_of(request, other), false));
    }
    return RIDGE_OK;
}

/* Gives memory to the targets from `first` on. */
static ridge_status allocate(const opening *o, int first, ridge_memory memory) {
    const rl_request *request = o->request;
    rl_results *results = o->results;
    for (int placing = 0; placing < 2 && first < request->target_count; placing++) {
        int64_t used = 0;
        for (int i = first; i < request->target_count; i++) {
            ridge_column *column = &results->targets[i].column;
            const int64_t rows = rl_min(rows_of(request, &results->targets[i]), request->limit);
            const int64_t bytes = rl_round_up(rows * rl_element_bytes(column), ALIGNMENT);
            if (placing) {
                column->data = (char *)results->block.data + used;
                column->nulls = column->nulls ? (uint8_t *)column->data + bytes : NULL;
            }
            used += bytes + (column->nulls ? rl_round_up(rows, ALIGNMENT) : 0);
        }
        if (!placing)
            RL_TRY(rl_reserve_array(o->context, &results->block, memory, used + 1));
    }
    for (int i = first; i < request->target_count; i++) {
        const rl_target *target = &results->targets[i];
        if (target->takes >= 0)
            results->columns[target->takes] = target->column;
        else if (target->takes == RL_TAKES_INDEX)
            results->indices = target->column.data;
        else
            results->mask = target->column.data;
    }
    return RIDGE_OK;
}

ridge_status rl_bind_results(rl_results *results, const rl_pass *pass, int64_t count,
                             const ridge_query_options *options, ridge_memory memory,
                             rl_request *request) {
    const opening o = {pass->context, results, request};
    const int64_t most = 2 + (options->into ? options->into->column_count : count);
    RL_TRY(rl_reserve(o.context, &results->lists,
                      most * (int64_t)(sizeof(rl_target) + sizeof(ridge_column))));
    request->targets = results->targets = results->lists.data;
    results->columns = (ridge_column *)(results->targets + most);
    results->table.size = 0;
    results->indices = options->indices ? options->indices->data : NULL;
    results->mask = options->mask ? options->mask->data : NULL;
    request->target_count = 0;
    request->capacity = INT64_MAX;
    request->keeps_places = options->keep_places;
    request->transfer = options->transfer;
    if (options->into)
        RL_TRY(add_table(&o, pass, count, options->into));
    if (options->indices)
        RL_TRY(add_vector(&o, "indices", options->indices, RL_TAKES_INDEX));
    if (options->mask)
        RL_TRY(add_vector(&o, "mask", options->mask, RL_TAKES_FLAG));
    RL_TRY(check_callers_targets(&o));

    const int first = request->target_count, want = options->want;
    if (!options->into && want & (RIDGE_WANT_COLUMNS | RIDGE_WANT_COMPUTED)) {
        results->table = rl_table_of(results->columns, count, 0);
        results->table.memory = memory;
        for (int64_t i = 0; i < count; i++) {
            results->columns[i] = pass->columns[i];
            results->columns[i].nulls = NULL;
            if (want & RIDGE_WANT_COLUMNS || pass->sources[i] < 0)
                add_target(&o, pass->columns[i], memory, i);
        }
    }
    if (!options->indices && want & RIDGE_WANT_INDICES)
        add_target(&o, rl_column_of_kind("indices", RL_INTEGER), memory, RL_TAKES_INDEX);
    if (!options->mask && want & RIDGE_WANT_MASK)
        add_target(&o, rl_column_of_kind("mask", RL_BOOL), memory, RL_TAKES_FLAG);
    return allocate(&o, first, memory);
}

void rl_free_results(ridge_context *context, rl_results *results) {
    ridge_free(context, &results->block);
    rl_host_free(context, results->lists.data);
}
