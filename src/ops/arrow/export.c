/* A consumer may take any child away from its parent, so each owns one block of memory. */
#include "cpu/detect.h"
#include "ops/arrow/arrow.h"

#include <string.h>

enum { ALIGNMENT = 64 };

/* The start of a block, which can outlive the context. */
typedef struct owner {
    ridge_allocator *allocator;
    void *user;
    const void *buffers[3];
} owner;

static ridge_status allocate(ridge_context *context, int64_t bytes, owner **made, char **space) {
    const ridge_create_options *fixed = &context->fixed;
    *made =
        fixed->allocator(fixed->allocator_user, NULL, sizeof(owner) + ALIGNMENT + (size_t)bytes);
    if (!*made)
        return RL_FAIL(context, RIDGE_ERROR_MEMORY, "out of memory for an Arrow array");
    **made = (owner){fixed->allocator, fixed->allocator_user};
    *space = (char *)(*made + 1);
    *space += -(uintptr_t)*space % ALIGNMENT;
    return RIDGE_OK;
}

#define DEFINE_RELEASE(name, Type)                                                                 \
    static void name(Type *node) {                                                                 \
        for (int64_t i = 0; i < node->n_children; i++)                                             \
            if (node->children[i]->release)                                                        \
                node->children[i]->release(node->children[i]);                                     \
        owner *block = node->private_data;                                                         \
        node->release = NULL;                                                                      \
        block->allocator(block->user, block, 0);                                                   \
    }

DEFINE_RELEASE(release_schema, struct ArrowSchema)
DEFINE_RELEASE(release_array, struct ArrowArray)

static ridge_status export_field(ridge_context *context, const ridge_column *column,
                                 const char *format, struct ArrowSchema *field) {
    char own[2] = {rl_kind_of(column) == RL_BOOL ? 'b' : 'U'};
    if (column->form == RIDGE_FORM_NUMBER)
        own[0] = RL_ARROW_NUMBERS[column->type];
    format = format ? format : own;
    const size_t format_bytes = strlen(format) + 1, name_bytes = strlen(column->name) + 1;
    owner *block;
    char *space;
    RL_TRY(allocate(context, (int64_t)(format_bytes + name_bytes), &block, &space));
    *field = (struct ArrowSchema){.format = memcpy(space, format, format_bytes),
                                  .name = memcpy(space + format_bytes, column->name, name_bytes),
                                  .flags = RL_ARROW_NULLABLE,
                                  .release = release_schema,
                                  .private_data = block};
    return RIDGE_OK;
}

ridge_status rl_export_schema(ridge_context *context, const ridge_column *columns, int64_t count,
                              const char *const *formats, struct ArrowSchema *schema) {
    owner *block;
    char *space;
    RL_TRY(allocate(context, count * (int64_t)(sizeof *schema + sizeof(void *)), &block, &space));
    struct ArrowSchema *fields = (struct ArrowSchema *)space;
    *schema = (struct ArrowSchema){"+s", "", .children = (struct ArrowSchema **)(fields + count),
                                   .release = release_schema, .private_data = block};
    for (int64_t i = 0; i < count; i++) {
        const ridge_status status =
            export_field(context, &columns[i], formats ? formats[i] : NULL, &fields[i]);
        if (status) {
            release_schema(schema);
            return status;
        }
        schema->children[schema->n_children++] = &fields[i];
    }
    return RIDGE_OK;
}

/* Sets a bit where the byte's truth is `wanted`, and returns how many stay clear. */
static int64_t pack_bits(char *bits, rl_strand bytes, int64_t rows, bool wanted) {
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
static int64_t pack_text(const ridge_column *column, int64_t rows, int64_t *offsets, char *bytes) {
    int64_t used = 0;
    for (int64_t row = 0; row <= rows; row++) {
        const ridge_text text = row < rows ? rl_read_cell(column, row).text : (ridge_text){0};
        if (offsets)
            offsets[row] = used;
        if (offsets && text.length)
            memcpy(bytes + used, text.bytes, (size_t)text.length);
        used += text.length;
    }
    return used;
}

static ridge_status export_column(ridge_context *context, const ridge_column *column, int64_t rows,
                                  struct ArrowArray *array) {
    const rl_kind kind = rl_kind_of(column);
    const rl_strand from = rl_strand_of(column, false, RIDGE_MEMORY_HOST);
    const int64_t bitmap_bytes = rl_round_up(rl_ceil_div(rows, 8), ALIGNMENT);
    const int64_t value_bytes =
        rl_round_up(kind == RL_TEXT ? (rows + 1) * 8 : rows * from.width, ALIGNMENT);
    const int64_t text_bytes = kind == RL_TEXT ? pack_text(column, rows, NULL, NULL) : 0;
    owner *block;
    char *space;
    RL_TRY(allocate(context, bitmap_bytes + value_bytes + text_bytes, &block, &space));
    char *values = space + bitmap_bytes;
    *array =
        (struct ArrowArray){rows, .n_buffers = kind == RL_TEXT ? 3 : 2, .buffers = block->buffers,
                            .release = release_array, .private_data = block};
    if (column->nulls)
        array->null_count = pack_bits(space, rl_strand_of(column, true, from.memory), rows, false);
    block->buffers[0] = array->null_count ? space : NULL;
    block->buffers[1] = values;
    block->buffers[2] = values + value_bytes;
    if (kind == RL_TEXT)
        pack_text(column, rows, (int64_t *)values, values + value_bytes);
    else if (kind == RL_BOOL)
        pack_bits(values, from, rows, true);
    else
        rl_move_strand(context, (rl_cursor){from.data, from.stride},
                       (rl_cursor){values, from.width}, from.width, rows);
    return RIDGE_OK;
}

ridge_status rl_export_array(ridge_context *context, const ridge_table *table,
                             struct ArrowArray *array) {
    const int64_t count = table->column_count;
    owner *block;
    char *space;
    RL_TRY(rl_detect_isa(context));
    RL_TRY(allocate(context, count * (int64_t)(sizeof *array + sizeof(void *)), &block, &space));
    struct ArrowArray *children = (struct ArrowArray *)space;
    *array = (struct ArrowArray){table->rows,
                                 .n_buffers = 1,
                                 .buffers = block->buffers,
                                 .children = (struct ArrowArray **)(children + count),
                                 .release = release_array,
                                 .private_data = block};
    for (int64_t i = 0; i < count; i++) {
        const ridge_status status =
            export_column(context, &table->columns[i], table->rows, &children[i]);
        if (status) {
            release_array(array);
            return status;
        }
        array->children[array->n_children++] = &children[i];
    }
    return RIDGE_OK;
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
    RL_TRY(rl_export_schema(context, known.columns, known.column_count, NULL, schema));
    const ridge_status status = rl_export_array(context, &known, array);
    if (status)
        release_schema(schema);
    return status;
}
