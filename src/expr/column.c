#include "expr/column.h"

#include "expr/logical.h"
#include "expr/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const int64_t most_chars = 1 << 20, most_bytes = (int64_t)1 << 56;

int64_t rl_element_bytes(const ridge_column *column) {
    switch (column->form) {
    case RIDGE_FORM_NUMBER:
        return column->type == RIDGE_F16 || column->type == RIDGE_BF16
                   ? 0
                   : ridge_type_size(column->type);
    case RIDGE_FORM_BOOL:
        return 1;
    case RIDGE_FORM_TEXT:
        return sizeof(ridge_text);
    case RIDGE_FORM_CHARS:
        return column->width;
    case RIDGE_FORM_STRING:
        return sizeof(char *);
    case RIDGE_FORM_INT128:
        return sizeof(rl_wide);
    }
    return 0;
}

bool rl_same_element(const ridge_column *a, const ridge_column *b) {
    return a->form == b->form && (a->form != RIDGE_FORM_NUMBER || a->type == b->type) &&
           (a->form != RIDGE_FORM_CHARS || a->width == b->width);
}

ridge_column rl_column_of_kind(const char *name, rl_kind kind) {
    static const ridge_column models[] = {[RL_BOOL] = {.form = RIDGE_FORM_BOOL},
                                          [RL_INTEGER] = {.type = RIDGE_I64},
                                          [RL_FLOAT] = {.type = RIDGE_F32},
                                          [RL_DOUBLE] = {.type = RIDGE_F64},
                                          [RL_TEXT] = {.form = RIDGE_FORM_TEXT}};
    ridge_column column = models[kind];
    column.name = name;
    return column;
}

void rl_type_range(ridge_type type, int64_t *low, int64_t *high) {
    const int64_t bits = rl_clamp(8 * ridge_type_size(type) - rl_is_signed_integer(type), 0, 63);
    *high = INT64_MAX >> (63 - bits);
    *low = rl_is_signed_integer(type) ? -*high - 1 : 0;
}

void rl_set_records(rl_operand *operand, const rl_strided *buffer, rl_role role, int64_t rows,
                    int64_t block) {
    operand->name = buffer->name;
    operand->role = role;
    operand->array.data = buffer->data;
    operand->array.type = RIDGE_U8;
    operand->array.memory = buffer->memory;
    operand->array.ndim = 1;
    operand->array.shape[0] = rows;
    operand->array.strides[0] = buffer->stride;
    operand->halo[0] = (rl_halo){block, 0, block};
    operand->record_bytes = buffer->width;
}

static const char *flaw_of(const ridge_column *column, int64_t rows) {
    const int64_t bytes = rl_element_bytes(column);
    int64_t span;
    if (!column->name)
        return "has no name";
    if (column->form == RIDGE_FORM_CHARS && (bytes < 1 || bytes > most_chars))
        return "needs a width from 1 to 1048576";
    if (!bytes)
        return "has no valid form and type";
    if (column->reserved[1])
        return "sets a reserved field";
    if (rows && !column->data)
        return "has NULL data";
    if (column->stride == INT64_MIN ||
        __builtin_mul_overflow(rl_max(rl_abs(column->stride), bytes), rows, &span) ||
        span > most_bytes)
        return "is too large: addresses would overflow";
    return rl_logical_flaw(column);
}

ridge_status rl_read_table(ridge_context *context, const char *name, const ridge_table *given,
                           bool has_data, ridge_table *table) {
    if (!given)
        return RL_REFUSE(context, "%s is NULL", name);
    RL_TRY(rl_read_sized(context, name, table, sizeof *table, given));
    table->size = sizeof *table;
    if (!has_data)
        table->rows = 0;
    if (table->rows < 0 || table->rows > most_bytes)
        return RL_REFUSE(context, "%s->rows is %" PRId64, name, table->rows);
    if ((unsigned)table->memory > RIDGE_MEMORY_GPU)
        return RL_REFUSE(context, "%s->memory is %d, not a ridge_memory", name, (int)table->memory);
    if (table->column_count < 0 || table->column_count > RIDGE_MAX_COLUMNS)
        return RL_REFUSE(context, "%s has %" PRId64 " columns; the limit is %d", name,
                         table->column_count, RIDGE_MAX_COLUMNS);
    if (table->column_count && !table->columns)
        return RL_REFUSE(context, "%s->columns is NULL", name);
    for (int64_t i = 0; i < table->column_count; i++) {
        const char *flaw = flaw_of(&table->columns[i], table->rows);
        if (flaw)
            return RL_REFUSE(context, "%s->columns[%" PRId64 "] %s", name, i, flaw);
    }
    if (!table->valid)
        return RIDGE_OK;
    const int64_t valid = rl_find_column(table->columns, table->column_count, table->valid, 0);
    if (valid < 0 || rl_kind_of(&table->columns[valid]) > RL_INTEGER ||
        table->columns[valid].logical)
        return RL_REFUSE(context, "the valid field of %s, \"%s\", is %s", name, table->valid,
                         valid < 0 ? "not one of its columns" : "neither an integer nor a boolean");
    return RIDGE_OK;
}

int64_t rl_find_column(const ridge_column *columns, int64_t count, const char *name,
                       int64_t likely) {
    if (likely < count && !strcmp(columns[likely].name, name))
        return likely;
    for (int64_t i = 0; i < count; i++)
        if (!strcmp(columns[i].name, name))
            return i;
    return -1;
}

ridge_column rl_column_from(const ridge_column *column, int64_t first) {
    ridge_column rest = *column;
    if (first && rest.data)
        rest.data = (char *)rest.data + first * rl_stride(column);
    if (rest.nulls)
        rest.nulls += first;
    return rest;
}

ridge_text rl_read_text(const ridge_column *column, const char *element) {
    ridge_text text = {element, 0};
    if (column->form == RIDGE_FORM_CHARS) {
        text.length = (int64_t)strnlen(element, (size_t)column->width);
    } else if (column->form == RIDGE_FORM_TEXT) {
        memcpy(&text, element, sizeof text);
    } else {
        memcpy(&text.bytes, element, sizeof text.bytes);
        text.length = text.bytes ? (int64_t)strlen(text.bytes) : 0;
    }
    return text.length > 0 ? text : (ridge_text){"", 0};
}

#define READ(field, T, tag)                                                                        \
    case tag: {                                                                                    \
        T value;                                                                                   \
        memcpy(&value, element, sizeof value);                                                     \
        cell.field = value;                                                                        \
        break;                                                                                     \
    }
#define READ_INTEGER(name, T, tag) READ(integer, T, tag)
#define READ_FLOAT(name, T, tag) READ(real, T, tag)

rl_cell rl_read_cell(const ridge_column *column, int64_t row) {
    rl_cell cell = {.kind = rl_kind_of(column), .is_null = column->nulls && column->nulls[row]};
    const char *element = (const char *)column->data + row * rl_stride(column);
    if (cell.is_null)
        return cell;
    if (cell.kind == RL_TEXT)
        cell.text = rl_read_text(column, element);
    else if (cell.kind == RL_BOOL)
        cell.integer = *element != 0;
    else if (column->form == RIDGE_FORM_INT128)
        memcpy(&cell.integer, element, sizeof cell.integer);
    else
        switch (column->type) {
            RL_INTEGER_TYPES(READ_INTEGER) /* NOLINT(bugprone-signed-char-misuse): a number. */
            RL_FLOAT_TYPES(READ_FLOAT)
        default:
            break;
        }
    return cell;
}

int rl_order_cells(const rl_cell *a, const rl_cell *b) {
    if (a->kind == RL_TEXT)
        return rl_order_bytes(a->text.bytes, a->text.length, b->text.bytes, b->text.length);
    if (!rl_is_real(a->kind))
        return (a->integer > b->integer) - (a->integer < b->integer);
    if (isnan(a->real) || isnan(b->real))
        return !isnan(b->real) - !isnan(a->real);
    return (a->real > b->real) - (a->real < b->real);
}

ridge_status rl_keep_text(rl_arena *arena, ridge_text *text) {
    void *block;
    RL_TRY(rl_arena_alloc(arena, text->length + 1, &block));
    char *copy = memcpy(block, text->bytes, (size_t)text->length);
    copy[text->length] = 0;
    text->bytes = copy;
    return RIDGE_OK;
}

ridge_status rl_keep_type(rl_arena *arena, const ridge_column *model, ridge_column *column) {
    ridge_text name = {model->name, (int64_t)strlen(model->name)};
    RL_TRY(rl_keep_text(arena, &name));
    *column = (ridge_column){name.bytes, model->form, model->type, .width = model->width,
                             .logical = model->logical};
    return rl_keep_logical(arena, &column->logical);
}
