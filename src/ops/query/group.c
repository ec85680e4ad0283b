/* GROUP BY, by hash aggregation. */
#include "base/hash.h"
#include "ops/query/query.h"

#include <math.h>

enum { LEAST_CAPACITY = 64 };

static const int64_t most_groups = (int64_t)1 << 31;

/* Fills a new block, which has the slots and then the totals. */
static ridge_status rehash(const rl_groups *groups, const rl_hash_table *table, int64_t capacity) {
    ridge_context *context = groups->keys.arena.context;
    const int64_t group_bytes = groups->reduction_count * (int64_t)sizeof(rl_total);
    char *totals = (char *)(table->slots + 2 * capacity);
    RL_TRY(
        rl_copy_polling(context, table->slots, NULL, 2 * capacity * (int64_t)sizeof *table->slots));
    RL_TRY(rl_copy_polling(context, totals, groups->totals, groups->capacity * group_bytes));
    RL_TRY(rl_copy_polling(context, totals + groups->capacity * group_bytes, NULL,
                           (capacity - groups->capacity) * group_bytes));
    for (int64_t done = 0; done < 2 * groups->capacity; done += RL_ROWS_PER_POLL) {
        if (done)
            RL_TRY(rl_poll(context, 1));
        rl_rehash(table, groups->table.slots + done,
                  rl_min(RL_ROWS_PER_POLL, 2 * groups->capacity - done));
    }
    return RIDGE_OK;
}

static ridge_status grow(rl_groups *groups) {
    ridge_context *context = groups->keys.arena.context;
    const int64_t capacity = rl_max(2 * groups->capacity, LEAST_CAPACITY);
    const int64_t group_bytes = groups->reduction_count * (int64_t)sizeof(rl_total);
    if (capacity > most_groups)
        return RL_FAIL(context, RIDGE_ERROR_MEMORY, "there are too many groups; the limit is 2^31");
    void *block;
    RL_TRY(
        rl_host_alloc(context, capacity * (group_bytes + 2 * (int64_t)sizeof(uint64_t)), &block));
    const rl_hash_table table = {block, 2 * capacity - 1};
    const ridge_status status = rehash(groups, &table, capacity);
    rl_host_free(context, status ? block : groups->table.slots);
    RL_TRY(status);
    groups->table = table;
    groups->totals = (rl_total *)(table.slots + 2 * capacity);
    groups->capacity = capacity;
    return RIDGE_OK;
}

ridge_status rl_start_groups(rl_groups *groups, const ridge_column *columns, int key_count,
                             const rl_reduction *reductions, int reduction_count) {
    groups->reductions = reductions;
    groups->reduction_count = reduction_count;
    RL_TRY(rl_start_rows(&groups->keys, columns, key_count));
    groups->keys.count = !key_count;
    void *block;
    RL_TRY(rl_arena_alloc(&groups->keys.arena, reduction_count * (int64_t)sizeof *columns, &block));
    groups->arguments = block;
    for (int i = 0; i < reduction_count; i++)
        RL_TRY(rl_keep_type(&groups->keys.arena, &columns[key_count + i], &groups->arguments[i]));
    return grow(groups);
}

void rl_clear_groups(rl_groups *groups) {
    rl_host_free(groups->keys.arena.context, groups->table.slots);
    rl_clear_rows(&groups->keys);
    *groups = (rl_groups){.keys = groups->keys};
}

static uint64_t hash_cell(uint64_t hash, const rl_cell *cell) {
    if (cell->is_null)
        return rl_hash_word(~hash, 0);
    if (cell->kind == RL_TEXT)
        return rl_hash_bytes(hash, cell->text.bytes, cell->text.length);
    if (!rl_is_real(cell->kind))
        return rl_hash_word(hash + (uint64_t)(cell->integer >> 64), (uint64_t)cell->integer);
    const double real = isnan(cell->real) ? NAN : cell->real + 0.0;
    return rl_hash_bytes(hash, &real, sizeof real);
}

typedef struct group_key {
    const rl_rows *keys;
    const rl_cell *cells;
} group_key;

static bool has_keys(const void *wanted, uint32_t group) {
    const rl_rows *keys = ((const group_key *)wanted)->keys;
    const rl_cell *cells = ((const group_key *)wanted)->cells;
    for (int64_t i = 0; i < keys->column_count; i++) {
        const rl_cell key = rl_read_cell(&keys->columns[i], group);
        if (key.is_null != cells[i].is_null || (!key.is_null && rl_order_cells(&key, &cells[i])))
            return false;
    }
    return true;
}

static ridge_status find_group(rl_groups *groups, const ridge_table *table, int64_t row,
                               rl_cell *cells, int64_t *group) {
    rl_rows *keys = &groups->keys;
    if (keys->count == groups->capacity)
        RL_TRY(grow(groups));
    uint64_t hash = 0;
    for (int64_t i = 0; i < keys->column_count; i++) {
        cells[i] = rl_read_cell(&table->columns[i], row);
        hash = hash_cell(hash, &cells[i]);
    }
    uint64_t *slot = rl_find_slot(&groups->table, hash, has_keys, &(group_key){keys, cells});
    *group = *slot ? rl_entry_in(slot) : keys->count;
    if (*slot)
        return RIDGE_OK;
    rl_fill_slot(slot, hash, (uint32_t)*group);
    return rl_append_rows(keys, table->columns, row, 1);
}

static bool improves(rl_reduction reduction, const rl_cell *cell, const rl_total *total) {
    rl_cell best = {.kind = cell->kind};
    if (cell->kind == RL_TEXT)
        best.text = total->text;
    else if (rl_is_real(cell->kind))
        best.real = total->real;
    else
        best.integer = total->integer;
    if (isnan(cell->real) || isnan(best.real))
        return isnan(cell->real);
    return rl_order_cells(cell, &best) == (reduction == RL_REDUCE_MIN ? -1 : 1);
}

/* Over rising input every row is the new maximum, so the room is used again. Its size precedes it.
 */
static ridge_status replace_text(rl_arena *arena, bool is_first, ridge_text text,
                                 ridge_text *best) {
    int64_t *capacity = is_first ? NULL : (int64_t *)best->bytes - 1;
    if (!capacity || text.length >= *capacity) {
        const int64_t size = rl_max(text.length + 1, capacity ? 2 * *capacity : 0);
        void *block;
        RL_TRY(rl_arena_alloc(arena, (int64_t)sizeof size + size, &block));
        *(capacity = block) = size;
    }
    char *bytes = memcpy(capacity + 1, text.bytes, (size_t)text.length);
    bytes[text.length] = 0;
    *best = (ridge_text){bytes, text.length};
    return RIDGE_OK;
}

static ridge_status add_cell(rl_arena *arena, rl_reduction reduction, const rl_cell *cell,
                             rl_total *total) {
    if (cell->is_null)
        return RIDGE_OK;
    const bool is_first = !total->count++, sums = reduction < RL_REDUCE_MIN;
    if (reduction == RL_REDUCE_COUNT || (!sums && !is_first && !improves(reduction, cell, total)))
        return RIDGE_OK;
    if (cell->kind == RL_TEXT)
        return replace_text(arena, is_first, cell->text, &total->text);
    if (rl_is_real(cell->kind) && sums)
        rl_add_real_to_total(total, cell->real);
    else if (rl_is_real(cell->kind))
        total->real = cell->real;
    else if (sums)
        rl_add_to_total(total, cell->integer, 0);
    else
        total->integer = cell->integer;
    return RIDGE_OK;
}

ridge_status rl_add_to_groups(rl_groups *groups, const ridge_table *table) {
    ridge_context *context = groups->keys.arena.context;
    const int64_t key_count = groups->keys.column_count;
    RL_TRY(rl_reserve(context, &context->operation_scratch, key_count * (int64_t)sizeof(rl_cell)));
    for (int64_t row = 0; row < table->rows; row++) {
        int64_t group = 0;
        RL_TRY(rl_poll_at(context, row, RL_ROWS_PER_POLL));
        if (key_count)
            RL_TRY(find_group(groups, table, row, context->operation_scratch.data, &group));
        for (int i = 0; i < groups->reduction_count; i++) {
            const rl_cell cell = rl_read_cell(&table->columns[key_count + i], row);
            RL_TRY(add_cell(&groups->keys.arena, groups->reductions[i], &cell,
                            &groups->totals[group * groups->reduction_count + i]));
        }
    }
    return RIDGE_OK;
}

ridge_column rl_reduced_column(const ridge_column *argument, rl_reduction reduction,
                               ridge_logical_type *type) {
    const ridge_logical_type *logical = argument->logical;
    rl_kind kind = reduction == RL_REDUCE_COUNT ? RL_INTEGER : rl_kind_of(argument);
    if (reduction >= RL_REDUCE_MIN && logical)
        return (ridge_column){argument->name, argument->form, argument->type, .logical = logical};
    if (reduction == RL_REDUCE_SUM && rl_is_decimal(logical)) {
        *type = (ridge_logical_type){sizeof *type, logical->kind, .precision = RL_DECIMAL_DIGITS,
                                     .scale = logical->scale};
        return (ridge_column){argument->name, RIDGE_FORM_INT128, .logical = type};
    }
    if (reduction != RL_REDUCE_COUNT && rl_is_time(logical))
        return (ridge_column){argument->name, .type = RIDGE_I64, .logical = logical};
    if (reduction == RL_REDUCE_MEAN || (reduction == RL_REDUCE_SUM && kind == RL_FLOAT))
        kind = RL_DOUBLE;
    return rl_column_of_kind(argument->name, kind);
}

/* In limbs of 43 bits, each of which a double holds. */
static rl_dd double_double_of(rl_wide value) {
    const rl_wide mask = ((rl_wide)1 << 43) - 1;
    const rl_dd upper = rl_two_sum((double)(int64_t)(value >> 86) * 0x1p86,
                                   (double)(int64_t)(value >> 43 & mask) * 0x1p43);
    return rl_dd_add(upper, (rl_dd){(double)(int64_t)(value & mask)});
}

/* A float result: an extreme of floats, their sum, or any mean. */
static double real_of(const rl_total *total, rl_reduction reduction, const ridge_column *argument) {
    const int64_t count = reduction == RL_REDUCE_MEAN ? total->count : 1;
    if (rl_is_real(rl_kind_of(argument)))
        return reduction < RL_REDUCE_MIN ? rl_real_total_over(total, count) : total->real;
    rl_dd divisor = {(double)count};
    for (int64_t i = 0; rl_is_decimal(argument->logical) && i < argument->logical->scale; i++)
        divisor = rl_dd_multiply(divisor, (rl_dd){10});
    const rl_dd carried = {(double)total->carry * 0x1p128};
    return rl_dd_value(rl_dd_divide(rl_dd_add(carried, double_double_of(total->integer)), divisor));
}

/* False if it overflows. The mean of times is rounded to the nearest tick. */
static bool write_total(const rl_total *total, rl_reduction reduction, const ridge_column *argument,
                        const ridge_column *column, int64_t row) {
    const rl_kind kind = rl_kind_of(column);
    rl_scalar value = {.text = {NULL, 0}};
    bool fits = true;
    if (reduction == RL_REDUCE_COUNT || !total->count) {
        value.integer = total->count;
    } else if (kind == RL_TEXT) {
        value.text = total->text;
    } else if (rl_is_real(kind)) {
        const double real = value.real = real_of(total, reduction, argument);
        if (kind == RL_FLOAT)
            value.f32 = (float)real;
    } else {
        rl_wide whole = total->integer;
        if (reduction == RL_REDUCE_MEAN)
            whole = (2 * whole + (whole < 0 ? -total->count : total->count)) / total->count / 2;
        memcpy(value.halves, &whole, sizeof whole);
        fits = !total->carry && (column->form == RIDGE_FORM_INT128 ? rl_fits_decimal(whole)
                                                                   : whole == value.integer);
    }
    const int64_t width = rl_element_bytes(column);
    memcpy((char *)column->data + row * width, &value, (size_t)width);
    return fits;
}

ridge_status rl_finish_groups(rl_groups *groups, ridge_table *table) {
    rl_arena *arena = &groups->keys.arena;
    const int64_t keys = groups->keys.column_count, rows = groups->keys.count;
    const int64_t count = keys + groups->reduction_count;
    void *block;
    RL_TRY(rl_arena_alloc(arena, count * (int64_t)sizeof(ridge_column), &block));
    ridge_column *columns = memcpy(block, groups->keys.columns, keys * sizeof *columns);
    for (int i = 0; i < groups->reduction_count; i++) {
        const rl_reduction reduction = groups->reductions[i];
        ridge_column *column = &columns[keys + i];
        RL_TRY(rl_arena_alloc(arena, sizeof(ridge_logical_type), &block));
        *column = rl_reduced_column(&groups->arguments[i], reduction, block);
        const int64_t bytes = rows * rl_element_bytes(column);
        RL_TRY(rl_arena_alloc(arena, bytes + rows, &column->data));
        column->nulls = reduction == RL_REDUCE_COUNT ? NULL : (uint8_t *)column->data + bytes;
        for (int64_t row = 0; row < rows; row++) {
            const rl_total *total = &groups->totals[row * groups->reduction_count + i];
            RL_TRY(rl_poll_at(arena->context, row, RL_ROWS_PER_POLL));
            if (column->nulls)
                column->nulls[row] = !total->count;
            if (!write_total(total, reduction, &groups->arguments[i], column, row))
                return RL_FAIL(
                    arena->context, RIDGE_ERROR_DATA,
                    "integer overflow: %.*s does not fit %s; cast its argument with f64()",
                    (int)(strrchr(column->name, ' ') - column->name), column->name,
                    rl_is_decimal(column->logical) ? "38 digits" : "64 bits");
        }
    }
    *table = rl_table_of(columns, count, rows);
    return RIDGE_OK;
}
