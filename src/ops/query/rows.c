#include "ops/query/rows.h"

#include "exec/tasks.h"
#include "os/memory.h"

#include <inttypes.h>

enum { LEAST_CAPACITY = 64, PIECE_BYTES = 1 << 20, PIECE_ROWS = 8192, FLOPS_PER_TEXT = 200 };

uint8_t rl_can_be_null;

static const ridge_column *model_of(const ridge_column *models, const int *picks, int64_t index) {
    static const ridge_column sequence = {"sequence", .type = RIDGE_I64};
    return !picks                        ? &models[index]
           : picks[index] == RL_SEQUENCE ? &sequence
                                         : &models[picks[index]];
}

ridge_status rl_start_rows(ridge_context *context, rl_rows *rows, const ridge_column *models,
                           const int *picks, int64_t count) {
    *rows = (rl_rows){context, {context}, {context}};
    void *block;
    RL_TRY(rl_arena_alloc(&rows->types, count * (int64_t)sizeof *models, &block));
    rows->columns = block;
    for (; rows->column_count < count; rows->column_count++)
        RL_TRY(rl_keep_type(&rows->types, model_of(models, picks, rows->column_count),
                            &rows->columns[rows->column_count]));
    return RIDGE_OK;
}

void rl_clear_rows(rl_rows *rows) {
    for (int64_t i = 0; i < rows->column_count; i++) {
        rl_host_free(rows->context, rows->columns[i].data);
        rl_host_free(rows->context, rows->columns[i].nulls);
    }
    rl_arena_clear(&rows->types);
    rl_arena_clear(&rows->text);
    *rows = (rl_rows){0};
}

typedef struct copying {
    char *target;
    const char *source; /* NULL for zeros. */
    int64_t bytes;
} copying;

static void copy_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const copying *c = argument;
    const int64_t first = piece * PIECE_BYTES;
    const size_t bytes = (size_t)rl_min(PIECE_BYTES, c->bytes - first);
    if (c->source)
        memcpy(c->target + first, c->source + first, bytes);
    else
        memset(c->target + first, 0, bytes);
}

ridge_status rl_copy_bytes(ridge_context *context, void *target, const void *source,
                           int64_t bytes) {
    copying c = {target, source, bytes};
    return rl_run_tasks(
        context, &(rl_tasks){copy_piece, &c, rl_ceil_div(c.bytes, PIECE_BYTES), (double)c.bytes});
}

static ridge_status enlarge(ridge_context *context, void **block, int64_t used, int64_t bytes) {
    void *larger;
    RL_TRY(rl_host_alloc(context, bytes, &larger));
    const ridge_status status = rl_copy_bytes(context, larger, *block, used);
    rl_host_free(context, status ? larger : *block);
    *block = status ? *block : larger;
    return status;
}

ridge_status rl_reserve_rows(rl_rows *rows, int64_t more, const ridge_column *models,
                             const int *picks) {
    const bool grows = rows->count + more > rows->capacity || !rows->capacity;
    const int64_t capacity =
        grows ? rl_max(rows->count + more, rl_max(2 * rows->capacity, LEAST_CAPACITY))
              : rows->capacity;
    for (int64_t i = 0; i < rows->column_count; i++) {
        ridge_column *column = &rows->columns[i];
        const int64_t width = rl_element_bytes(column);
        if (grows)
            RL_TRY(enlarge(rows->context, &column->data, rows->count * width, capacity * width));
        void *nulls = column->nulls;
        if (nulls ? grows : model_of(models, picks, i)->nulls != NULL)
            RL_TRY(enlarge(rows->context, &nulls, rows->count, capacity));
        column->nulls = nulls;
    }
    rows->capacity = capacity;
    return RIDGE_OK;
}

static inline void pick(char *target, const char *source, const uint8_t *list, int64_t count,
                        int64_t width) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * width, source + list[i] * width, (size_t)width);
}

void rl_put_rows(rl_rows *rows, const rl_block *block, const int *picks, const uint8_t *list,
                 int64_t count) {
    const int64_t first = __atomic_fetch_add(&rows->count, count, __ATOMIC_RELAXED);
    for (int64_t i = 0; i < rows->column_count; i++) {
        const ridge_column *column = &rows->columns[i];
        const int64_t width = rl_element_bytes(column);
        char *target = (char *)column->data + first * width;
        if (picks[i] == RL_SEQUENCE) {
            for (int64_t j = 0; j < count; j++)
                ((int64_t *)target)[j] = block->first + list[j];
            continue;
        }
        const rl_vector *from = &block->columns[picks[i]];
        if (count == block->rows)
            memcpy(target, from->data, (size_t)(count * width));
        else
            RL_BY_WIDTH(width, pick, target, from->data, list, count);
        for (int64_t j = 0; j < count && column->nulls; j++)
            column->nulls[first + j] = from->nulls && from->nulls[list[j]];
    }
}

ridge_status rl_append_rows(rl_rows *rows, const ridge_table *table, const int *picks) {
    const int64_t first = rows->count;
    RL_TRY(rl_reserve_rows(rows, table->rows, table->columns, picks));
    for (int64_t i = 0; i < rows->column_count; i++) {
        const ridge_column *from = model_of(table->columns, picks, i);
        const ridge_column to = rl_column_from(&rows->columns[i], first);
        RL_TRY(rl_copy_bytes(rows->context, to.data, from->data,
                             table->rows * rl_element_bytes(from)));
        if (to.nulls)
            RL_TRY(rl_copy_bytes(rows->context, to.nulls, from->nulls, table->rows));
    }
    rows->count += table->rows;
    return rl_own_text(rows, first);
}

typedef struct owning {
    ridge_column column;
    int64_t rows;
    int64_t *places; /* The bytes that each piece needs, and then where they begin. */
    char *bytes;     /* NULL while they are counted. */
} owning;

static void own_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const owning *o = argument;
    const ridge_column *column = &o->column;
    int64_t used = o->bytes ? o->places[piece] : 0;
    for (int64_t row = piece * PIECE_ROWS; row < rl_min((piece + 1) * PIECE_ROWS, o->rows); row++) {
        const ridge_text text =
            column->nulls && column->nulls[row] ? (ridge_text){"", 0} : rl_text_at(column, row);
        if (o->bytes) {
            char *copy = memcpy(o->bytes + used, text.bytes, (size_t)text.length);
            copy[text.length] = 0;
            if (column->form == RIDGE_FORM_TEXT)
                ((ridge_text *)column->data)[row] = (ridge_text){copy, text.length};
            else
                ((char **)column->data)[row] = copy;
        }
        used += text.length + 1;
    }
    o->places[piece] = used;
}

ridge_status rl_own_text(rl_rows *rows, int64_t first) {
    ridge_context *context = rows->context;
    const int64_t count = rows->count - first, pieces = rl_ceil_div(count, PIECE_ROWS);
    for (int64_t i = 0; i < rows->column_count && count; i++) {
        if (!rl_holds_pointers(&rows->columns[i]))
            continue;
        RL_TRY(rl_reserve(context, &context->operation_scratch, pieces * (int64_t)sizeof(int64_t)));
        owning o = {rl_column_from(&rows->columns[i], first), count,
                    context->operation_scratch.data};
        const rl_tasks tasks = {own_piece, &o, pieces, FLOPS_PER_TEXT * (double)count};
        RL_TRY(rl_run_tasks(context, &tasks));
        void *block;
        RL_TRY(rl_arena_alloc(&rows->text, rl_exclusive_scan(o.places, pieces), &block));
        o.bytes = block;
        RL_TRY(rl_run_tasks(context, &tasks));
    }
    return RIDGE_OK;
}

int64_t rl_row_bytes(const rl_rows *rows) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < rows->column_count; i++)
        bytes += rl_element_bytes(&rows->columns[i]) + (rows->columns[i].nulls != NULL);
    return bytes;
}

/* Each row is held before and after, and may have a word and a number in between. */
ridge_status rl_check_sort_fits(const rl_rows *rows, int64_t count) {
    const double bytes = (double)count * (double)(2 * rl_row_bytes(rows) + 2 * sizeof(int64_t)) +
                         (double)rows->text.total;
    if (bytes < PIECE_BYTES || bytes <= (double)rl_memory_limit())
        return RIDGE_OK;
    return RL_FAIL(rows->context, RIDGE_ERROR_MEMORY,
                   "out of memory: sorting %" PRId64 " rows takes %.1f GB, and there is %.1f GB; "
                   "keep fewer rows or columns, or give ORDER BY a small LIMIT",
                   count, bytes / 1e9, (double)rl_memory_limit() / 1e9);
}

ridge_table rl_slice_table(const ridge_table *table, int64_t first, int64_t rows,
                           ridge_column *columns) {
    ridge_table slice = *table;
    for (int64_t i = 0; i < table->column_count; i++)
        columns[i] = rl_column_from(&table->columns[i], first);
    slice.columns = columns;
    slice.rows = rows;
    return slice;
}
