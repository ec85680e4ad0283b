#include "cpu/detect.h"
#include "interop/arrow.h"

#include <stdlib.h>

typedef struct importing {
    rl_arena *arena;
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
    const int *uses;
    rl_code_book *const *books;
    int64_t first_row;
    ridge_table *table;
    /* Of the column at hand. */
    const char *name;
    int64_t tag;
    bool is_computed;
    rl_code_book *book;
} importing;

ridge_status rl_check_arrow_schema(ridge_context *context, const struct ArrowSchema *schema) {
    if (!schema || !schema->release)
        return RL_REFUSE(context, "the Arrow schema is NULL, or has been released");
    if (strcmp(schema->format, "+s") != 0)
        return RL_REFUSE(context, "an Arrow table is a struct, but this has the format \"%.20s\"",
                         schema->format);
    if (schema->n_children > RIDGE_MAX_COLUMNS)
        return RL_REFUSE(context, "the Arrow table has more than %d columns", RIDGE_MAX_COLUMNS);
    return RIDGE_OK;
}

static _Noreturn void refuse(const importing *im, const char *cause) {
    rl_refuse_arrow(im->arena, im->name, cause);
}

static int compare_cells(const void *a, const void *b) {
    return rl_order_cells(a, b);
}

static void check_distinct(const importing *im, const ridge_column *values, int64_t count) {
    rl_cell *cells = RL_TAKE(im->arena, rl_cell, count + 1);
    for (int64_t i = 0; i < count; i++)
        cells[i] = rl_read_cell(values, i);
    qsort(cells, (size_t)count, sizeof *cells, compare_cells);
    for (int64_t i = 1; i < count; i++)
        if (!rl_order_cells(&cells[i - 1], &cells[i]))
            refuse(im, "has a value twice in its ordered dictionary, which leaves its place open");
}

static ridge_column as_categories(const importing *im, ridge_column indices, ridge_column values,
                                  int64_t count, int64_t rows) {
    ridge_logical_type type = {
        .kind = RIDGE_LOGICAL_CATEGORY, .category_count = count, .tag = im->tag};
    if (values.nulls && memchr(values.nulls, 1, (size_t)count))
        refuse(im, "has NULL in its ordered dictionary, which leaves its place open");
    values.nulls = NULL;
    if (!rl_is_opaque(values.logical) && !rl_is_category(values.logical)) {
        check_distinct(im, &values, count);
        type.categories = memcpy(rl_take(im->arena, sizeof values), &values, sizeof values);
    }
    rl_check_indices(im->arena, &indices, count, rows);
    indices.logical = rl_new_logical(im->arena, type);
    return indices;
}

/* The low half of each value is read where it lies. */
static void narrow_decimals(const importing *im, ridge_column *column, int64_t rows) {
    column->stride = 2 * sizeof(rl_wide);
    for (int64_t row = 0; row < rows; row++) {
        rl_wide halves[2];
        memcpy(halves, (char *)column->data + row * column->stride, sizeof halves);
        if ((halves[1] != halves[0] >> 127 || !rl_fits_decimal(halves[0])) &&
            !(column->nulls && column->nulls[row]))
            refuse(im, "has a decimal of more than 38 digits, which can only be passed on");
    }
}

static void fill_column(const importing *im, ridge_column *column, const rl_arrow_type *type,
                        const struct ArrowArray *array, int64_t first, int64_t rows) {
    if (type->layout == RL_ARROW_NULL) {
        column->data = column->nulls = memset(rl_take(im->arena, rows), 1, (size_t)rows);
        return;
    }
    if (array->n_buffers < (type->layout > RL_ARROW_FIXED ? 3 : 2) ||
        (!array->buffers[1] && (type->layout != RL_ARROW_FIXED || type->width)))
        refuse(im, "lacks a buffer");
    rl_unpack_nulls(im->arena, column, array, first, rows);
    if (column->form == RIDGE_FORM_NUMBER || column->form == RIDGE_FORM_INT128) {
        column->data = (char *)array->buffers[1] + first * type->width;
        if (type->width > rl_element_bytes(column))
            narrow_decimals(im, column, rows);
        return;
    }
    rl_unpack_values(im->arena, column, type, array, first, rows);
}

/* Unions and run-end arrays have no validity bitmap of their own. */
static ridge_column row_numbers(const importing *im, const rl_arrow_type *type,
                                const struct ArrowArray *array, int64_t first, int64_t rows) {
    const ridge_logical_type opaque = {.kind = RIDGE_LOGICAL_OPAQUE, .tag = im->tag};
    int64_t *numbers = RL_TAKE(im->arena, int64_t, rows);
    ridge_column column = {im->name, .type = RIDGE_I64, numbers,
                           .logical = rl_new_logical(im->arena, opaque)};
    for (int64_t row = 0; row < rows; row++)
        numbers[row] = im->first_row + row;
    if (type->layout >= RL_ARROW_SPARSE_UNION && im->is_computed)
        refuse(im, "is a union or run-end encoded, which can only be passed on");
    if (rows && type->layout != RL_ARROW_UNKNOWN && type->layout < RL_ARROW_SPARSE_UNION)
        rl_unpack_nulls(im->arena, &column, array, array->offset + first, rows);
    return column;
}

/* Without rows, the array is not looked at. */
static ridge_column import_column(const importing *im, const struct ArrowSchema *field,
                                  const struct ArrowArray *array, int64_t first, int64_t rows) {
    rl_arrow_type type = rl_parse_arrow_format(field->format);
    ridge_logical_type *logical = &type.logical;
    if (rows && (array->offset < 0 || first + rows > array->length))
        refuse(im, "is shorter than its table");
    if (rl_is_opaque(logical) || (logical->precision > RL_DECIMAL_DIGITS && !im->is_computed))
        return row_numbers(im, &type, array, first, rows);
    ridge_column column = {im->name, type.form, type.type};
    logical->precision = rl_min(logical->precision, RL_DECIMAL_DIGITS);
    logical->tag = im->tag;
    column.logical = logical->kind ? logical : NULL;
    rl_check_in_attempt(im->arena, rl_keep_logical(im->arena, &column.logical));
    if (rows)
        fill_column(im, &column, &type, array, array->offset + first, rows);
    if (!field->dictionary)
        return column;
    if (type.layout != RL_ARROW_FIXED || rl_kind_of(&column) != RL_INTEGER || column.logical ||
        (rows && !array->dictionary))
        refuse(im, "lacks its dictionary, or integers that index it");
    const int64_t count = rows ? array->dictionary->length : 0;
    const ridge_column values =
        import_column(im, field->dictionary, rows ? array->dictionary : NULL, 0, count);
    if (field->flags & ARROW_FLAG_DICTIONARY_ORDERED)
        return as_categories(im, column, values, count, rows);
    if (im->book)
        return rl_code_dictionary(im->arena, im->book, &column, &values, count, rows);
    ridge_column result = rl_decode_dictionary(im->arena, &column, &values, count, rows);
    if (rl_is_opaque(values.logical))
        result.data = row_numbers(im, &type, array, first, rows).data;
    return result;
}

static void import_table(void *argument) {
    importing *im = argument;
    const struct ArrowArray *array = im->array;
    const int64_t rows = array ? array->length : 0;
    ridge_column *columns = RL_TAKE(im->arena, ridge_column, im->schema->n_children);
    int64_t count = 0;
    for (int64_t i = 0; i < im->schema->n_children; i++) {
        const struct ArrowSchema *field = im->schema->children[i];
        if (im->uses && !im->uses[i])
            continue;
        const char *name = field->name ? field->name : "";
        im->name = rl_take_text(im->arena, name, (int64_t)strlen(name));
        im->tag = i + 1;
        im->is_computed = im->uses && im->uses[i] & RIDGE_USE_COMPUTED;
        im->book = im->books ? im->books[count] : NULL;
        columns[count] = import_column(im, field, rows ? array->children[i] : NULL,
                                       rows ? array->offset : 0, rows);
        if (rows)
            rl_unpack_nulls(im->arena, &columns[count], array, array->offset, rows);
        count++;
    }
    *im->table = (ridge_table){sizeof(ridge_table), rows, count, columns};
}

ridge_status rl_import_arrow(rl_arena *arena, const struct ArrowSchema *schema,
                             const struct ArrowArray *array, const int *uses,
                             rl_code_book *const *books, int64_t first_row, ridge_table *table) {
    if (array && (!array->release || array->n_children != schema->n_children || array->length < 0 ||
                  array->offset < 0 || array->n_buffers < 1))
        return RL_REFUSE(arena->context,
                         "the Arrow array has been released, or is not of its schema");
    RL_TRY(rl_detect_isa(arena->context));
    /* Importing is no part of the latest call. */
    const ridge_report report = arena->context->report;
    const ridge_status status = rl_attempt(
        arena, import_table, &(importing){arena, schema, array, uses, books, first_row, table});
    arena->context->report = report;
    return status;
}

/* It lies in its own arena. */
typedef struct imported {
    ridge_table table;
    rl_arena arena;
} imported;

ridge_status ridge_table_from_arrow(ridge_context *context, const struct ArrowSchema *schema,
                                    const struct ArrowArray *array, ridge_table **table) {
    if (!context || !array || !table)
        return RL_REFUSE(context, "array or table is NULL");
    *table = NULL;
    RL_TRY(rl_check_arrow_schema(context, schema));
    rl_arena arena = {.context = context};
    void *block;
    RL_TRY(rl_arena_alloc(&arena, sizeof(imported), &block));
    imported *made = block;
    const ridge_status status = rl_import_arrow(&arena, schema, array, NULL, NULL, 0, &made->table);
    made->arena = arena;
    if (status)
        rl_arena_clear(&arena);
    else
        *table = &made->table;
    return status;
}

void ridge_table_free(ridge_context *context, ridge_table *table) {
    if (!context || !table)
        return;
    rl_arena arena = ((imported *)table)->arena;
    rl_arena_clear(&arena);
}
