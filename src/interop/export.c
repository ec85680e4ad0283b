/* Tables as Arrow schemas and arrays. */
#include "base/calendar.h"
#include "base/utf8.h"
#include "cpu/detect.h"
#include "interop/arrow.h"

enum { ROWS_AHEAD = 16 };

typedef struct exporting {
    rl_arena arena;
    const ridge_table *table;
    const rl_arrow_origin *origin; /* Or NULL. */
    struct ArrowSchema *schema;
    struct ArrowArray *array;
} exporting;

static void poll(exporting *e, int64_t row) {
    rl_check_in_attempt(&e->arena, rl_poll_at(e->arena.context, row, RL_ROWS_PER_POLL));
}

/* ---- Schemas ---- */

static bool has_other_bytes(exporting *e, const ridge_column *column, int64_t rows) {
    for (int64_t row = 0; row < rows && rl_kind_of(column) == RL_TEXT; row++) {
        if (!rl_is_utf8(rl_read_cell(column, row).text))
            return true;
        poll(e, row);
    }
    return false;
}

static void describe_column(exporting *e, const ridge_column *column, bool is_binary,
                            struct ArrowSchema *field) {
    const ridge_logical_type *type = column->logical;
    if (rl_is_opaque(type) || (rl_is_category(type) && !type->categories))
        rl_refuse_arrow(&e->arena, column->name, "holds only handles to its values; leave it out");
    struct ArrowSchema model = {rl_arrow_format_of(&e->arena, column, is_binary), column->name,
                                .flags = ARROW_FLAG_NULLABLE};
    if (rl_is_category(type)) {
        model.flags |= ARROW_FLAG_DICTIONARY_ORDERED;
        model.dictionary = &model;
    }
    rl_start_arrow_schema(&e->arena, &model, field);
    if (rl_is_category(type)) {
        ridge_column values = *type->categories;
        values.name = "";
        describe_column(e, &values, has_other_bytes(e, &values, type->category_count),
                        field->dictionary);
    }
}

/* A column that has a child's type has its field too, but for these: an unordered dictionary has
 * been decoded, and text has 64-bit offsets unless an extension type is built on its own. */
static void describe_like(exporting *e, const ridge_column *column, const struct ArrowSchema *child,
                          struct ArrowSchema *field) {
    const bool is_whole = rl_is_opaque(column->logical) || rl_is_category(column->logical);
    while (child->dictionary && !is_whole)
        child = child->dictionary;
    const rl_arrow_type type = rl_parse_arrow_format(child->format);
    struct ArrowSchema model = *child;
    model.name = column->name;
    model.flags |= ARROW_FLAG_NULLABLE;
    if (type.layout == RL_ARROW_BINARY_VIEW ||
        (type.layout == RL_ARROW_BINARY && !rl_is_arrow_extension(child)))
        model.format = type.is_binary ? "Z" : "U";
    rl_copy_arrow_schema(&e->arena, &model, field);
}

static void describe_table(void *argument) {
    exporting *e = argument;
    const rl_arrow_origin *origin = e->origin;
    struct ArrowSchema root = {"+s", .n_children = e->table->column_count};
    /* What pandas records is of the input's columns and rows. */
    if (origin)
        root.metadata = rl_arrow_metadata_without(&e->arena, origin->schema->metadata, "pandas");
    rl_start_arrow_schema(&e->arena, &root, e->schema);
    for (int64_t i = 0; i < root.n_children; i++) {
        const ridge_column *column = &e->table->columns[i];
        struct ArrowSchema *field = e->schema->children[i];
        if (!origin) {
            describe_column(e, column, has_other_bytes(e, column, e->table->rows), field);
        } else if (origin->children[i] < 0) {
            describe_column(e, column, origin->are_binary[i], field);
        } else {
            const struct ArrowSchema *child = origin->schema->children[origin->children[i]];
            describe_like(e, column, child, field);
            if (!column->nulls && !(child->flags & ARROW_FLAG_NULLABLE) && !child->dictionary)
                field->flags &= ~ARROW_FLAG_NULLABLE;
        }
    }
}

ridge_status rl_export_schema(ridge_context *context, const ridge_table *table,
                              const rl_arrow_origin *origin, struct ArrowSchema *schema) {
    exporting e = {{.context = context}, table, origin, schema};
    schema->release = NULL;
    const ridge_status status = rl_attempt(&e.arena, describe_table, &e);
    rl_arena_clear(&e.arena);
    if (status && schema->release)
        schema->release(schema);
    return status;
}

/* ---- Arrays ---- */

/* Sets a bit where the byte's truth is `wanted`, and returns how many stay clear. */
static int64_t pack_bits(char *bits, rl_strided bytes, int64_t rows, bool wanted) {
    int64_t clear = 0;
    memset(bits, 0, (size_t)rl_ceil_div(rows, 8));
    for (int64_t row = 0; row < rows; row++) {
        const bool is_set = (bytes.data[row * bytes.stride] != 0) == wanted;
        bits[row / 8] |= (char)(is_set << row % 8);
        clear += !is_set;
    }
    return clear;
}

/* Only measures the text if `offsets` is NULL. */
static int64_t pack_text(exporting *e, const ridge_column *column, int64_t rows, int64_t width,
                         char *offsets, char *bytes) {
    int64_t used = 0;
    for (int64_t row = 0; row <= rows; row++) {
        const bool has_text = row < rows && !(column->nulls && column->nulls[row]);
        const ridge_text text = has_text ? rl_text_at(column, row) : (ridge_text){0};
        /* After a sort, the bytes lie anywhere. */
        if (offsets && column->form == RIDGE_FORM_TEXT && row + ROWS_AHEAD < rows)
            __builtin_prefetch(rl_text_at(column, row + ROWS_AHEAD).bytes);
        if (offsets && width == 8)
            ((int64_t *)offsets)[row] = used;
        else if (offsets)
            ((int32_t *)offsets)[row] = (int32_t)used;
        if (offsets && text.length)
            memcpy(bytes + used, text.bytes, (size_t)text.length);
        used += text.length;
        poll(e, row);
    }
    if (width < 8 && used > INT32_MAX)
        rl_refuse_arrow(&e->arena, column->name, "would outgrow its offsets; give it a large type");
    return used;
}

/* Ticks in another unit, in which they are whole. */
static bool convert_ticks(rl_wide *ticks, ridge_time_unit from, ridge_time_unit to) {
    if (from <= RIDGE_UNIT_MONTH) {
        const rl_wide months = *ticks * (from == RIDGE_UNIT_YEAR ? 12 : 1);
        const int64_t years = rl_floor_div((int32_t)months, 12);
        *ticks =
            rl_days_from_civil((rl_date){1970 + years, (int)((int32_t)months - 12 * years) + 1, 1});
        return months == (int32_t)months && convert_ticks(ticks, RIDGE_UNIT_DAY, to);
    }
    const rl_wide old = rl_tick_length(from), new = rl_tick_length(to);
    *ticks = old >= new ? *ticks *(old / new) : *ticks / (new / old);
    return true;
}

/* For values that Arrow stores in another width or unit, or by value rather than by pointer. */
static void convert_values(exporting *e, const ridge_column *column, int64_t rows,
                           const rl_arrow_type *type, char *values) {
    const int64_t width = type->width;
    memset(values, 0, (size_t)(rows * width));
    for (int64_t row = 0; row < rows; row++, values += width) {
        rl_cell cell = rl_read_cell(column, row);
        poll(e, row);
        if (cell.kind == RL_TEXT) {
            memcpy(values, cell.is_null ? "" : cell.text.bytes,
                   (size_t)rl_min(cell.text.length, width));
            continue;
        }
        const bool is_converted =
            !rl_is_time(column->logical) ||
            convert_ticks(&cell.integer, column->logical->unit, type->logical.unit);
        const rl_wide halves[] = {cell.integer, cell.integer >> 127};
        if (!is_converted || (width < 16 && !rl_is_category(column->logical) &&
                              cell.integer >> (8 * width - 1) != halves[1]))
            rl_refuse_arrow(&e->arena, column->name, "has a time that Arrow's type cannot hold");
        memcpy(values, halves, (size_t)width);
    }
}

static void copy_values(ridge_context *context, const rl_strided *from, int64_t rows,
                        char *target) {
    ridge_array source = ridge_matrix(from->data, RIDGE_U8, rows, from->width);
    const ridge_array dense = ridge_matrix(target, RIDGE_U8, rows, from->width);
    source.strides[0] = from->stride;
    if (rows)
        rl_copy_host(context, &source, &dense);
}

/* `buffer` is NULL, or the block of the column's data. */
static void export_values(exporting *e, const ridge_column *column, int64_t rows, void **buffer,
                          const struct ArrowSchema *field, struct ArrowArray *array) {
    const rl_arrow_type type = rl_parse_arrow_format(field->format);
    const rl_strided from = rl_strided_of(column, false, RIDGE_MEMORY_HOST);
    const bool has_offsets = type.layout == RL_ARROW_BINARY;
    const int64_t bitmap = rl_ceil_div(rows, 8);
    const bool is_verbatim =
        type.layout == RL_ARROW_FIXED && type.form != RIDGE_FORM_TEXT && type.width == from.width &&
        !(rl_is_time(column->logical) && column->logical->unit != type.logical.unit);
    const bool adopts = is_verbatim && buffer;
    const int64_t sizes[] = {column->nulls ? bitmap : 0,
                             type.layout == RL_ARROW_BITS ? bitmap
                                                          : !adopts * (rows + 1) * type.width,
                             has_offsets ? pack_text(e, column, rows, type.width, NULL, NULL) : 0};
    if (type.layout == RL_ARROW_NULL) {
        rl_start_arrow_array(&e->arena, field, rows, NULL, 0, array);
        array->null_count = rows;
        return;
    }
    rl_start_arrow_array(&e->arena, field, rows, sizes, 2 + has_offsets, array);
    char **buffers = (char **)array->buffers;
    if (column->nulls)
        array->null_count =
            pack_bits(buffers[0], rl_strided_of(column, true, from.memory), rows, false);
    if (!array->null_count)
        buffers[0] = NULL;
    if (has_offsets)
        pack_text(e, column, rows, type.width, buffers[1], buffers[2]);
    else if (type.layout == RL_ARROW_BITS)
        pack_bits(buffers[1], from, rows, true);
    else if (!is_verbatim)
        convert_values(e, column, rows, &type, buffers[1]);
    else if (!adopts)
        copy_values(e->arena.context, &from, rows, buffers[1]);
    if (adopts) {
        buffers[1] = column->data;
        rl_adopt_arrow_buffer(array, buffer);
    }
}

static rl_arrow_run run_of_row(const rl_arrow_origin *origin, int64_t child, int64_t row) {
    int64_t low = 0, high = origin->batch_count - 1;
    while (low < high) {
        const int64_t middle = (low + high + 1) / 2;
        if (origin->first_rows[middle] <= row)
            low = middle;
        else
            high = middle - 1;
    }
    const struct ArrowArray *batch = &origin->batches[low];
    return (rl_arrow_run){batch->children[child], batch->offset + row - origin->first_rows[low], 1};
}

static void export_column(exporting *e, const ridge_column *column, const struct ArrowSchema *field,
                          struct ArrowArray *array) {
    const rl_arrow_origin *origin = e->origin;
    const ridge_logical_type *type = column->logical;
    const int64_t rows = e->table->rows;
    rl_arrow_runs runs = {0};
    if (origin && rl_is_opaque(type)) {
        for (int64_t row = 0; row < rows; row++)
            rl_add_arrow_run(
                &e->arena, &runs,
                run_of_row(origin, type->tag - 1, ((const int64_t *)column->data)[row]));
        rl_take_arrow(&e->arena, column->name, field, &runs, column->nulls, array);
        return;
    }
    export_values(e, column, rows,
                  origin && origin->buffers ? &origin->buffers[column - e->table->columns] : NULL,
                  field, array);
    if (!rl_is_category(type))
        return;
    if (!origin) {
        export_values(e, type->categories, type->category_count, NULL, field->dictionary,
                      array->dictionary);
        return;
    }
    if (origin->batch_count) {
        const struct ArrowArray *dictionary = origin->batches->children[type->tag - 1]->dictionary;
        rl_add_arrow_run(&e->arena, &runs, (rl_arrow_run){dictionary, 0, dictionary->length});
    }
    rl_take_arrow(&e->arena, column->name, field->dictionary, &runs, NULL, array->dictionary);
}

static void export_table(void *argument) {
    exporting *e = argument;
    rl_start_arrow_array(&e->arena, e->schema, e->table->rows, &(int64_t){0}, 1, e->array);
    e->array->buffers[0] = NULL;
    for (int64_t i = 0; i < e->table->column_count; i++)
        export_column(e, &e->table->columns[i], e->schema->children[i], e->array->children[i]);
}

ridge_status rl_export_array(ridge_context *context, const ridge_table *table,
                             const rl_arrow_origin *origin, const struct ArrowSchema *schema,
                             struct ArrowArray *array) {
    exporting e = {{.context = context}, table, origin, (struct ArrowSchema *)schema, array};
    array->release = NULL;
    RL_TRY(rl_detect_isa(context));
    const ridge_status status = rl_attempt(&e.arena, export_table, &e);
    rl_arena_clear(&e.arena);
    if (status && array->release)
        array->release(array);
    return status;
}

ridge_status ridge_table_to_arrow(ridge_context *context, const ridge_table *table,
                                  struct ArrowSchema *schema, struct ArrowArray *array) {
    if (!context || !schema || !array)
        return RL_REFUSE(context, "schema or array is NULL");
    schema->release = NULL;
    array->release = NULL;
    ridge_table known;
    RL_TRY(rl_read_table(context, "table", table, true, &known));
    if (known.memory == RIDGE_MEMORY_GPU || known.valid)
        return RL_REFUSE(context, "table must be on the host, and have no valid field");
    RL_TRY(rl_export_schema(context, &known, NULL, schema));
    const ridge_status status = rl_export_array(context, &known, NULL, schema, array);
    if (status)
        schema->release(schema);
    return status;
}
