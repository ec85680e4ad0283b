/* Arrow's bitmaps, offsets, views and dictionary indices as plain columns, on every thread. */
#include "exec/tasks.h"
#include "interop/arrow.h"

#include <stdatomic.h>

enum { PIECE_ROWS = 16384, FLOPS_PER_ROW = 30 };

typedef struct unpacking {
    void (*unpack)(struct unpacking *u, int64_t first, int64_t end);
    int64_t rows;
    const ridge_column *column;
    const struct ArrowArray *array;
    int64_t offset;
    const rl_arrow_type *type;
    const ridge_column *indices, *values;
    int64_t value_count;
    bool adds_nulls;
    _Atomic(const char *) flaw;
} unpacking;

static void unpack_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    unpacking *u = argument;
    u->unpack(u, piece * PIECE_ROWS, rl_min((piece + 1) * PIECE_ROWS, u->rows));
}

static void run(rl_arena *arena, unpacking *u) {
    rl_check_in_attempt(
        arena,
        rl_run_tasks(arena->context, &(rl_tasks){unpack_piece, u, rl_ceil_div(u->rows, PIECE_ROWS),
                                                 FLOPS_PER_ROW * (double)u->rows}));
    if (u->flaw)
        rl_refuse_arrow(arena, u->column->name, u->flaw);
}

static void *uninitialised(rl_arena *arena, int64_t bytes) {
    void *block;
    rl_check_in_attempt(arena, rl_arena_alloc(arena, bytes, &block));
    return block;
}

/* A byte for each of eight bits. */
static uint64_t spread(unsigned bits) {
    const uint64_t ones = 0x0101010101010101;
    return (((bits & 0xff) * ones & 0x8040201008040201) + 0x7f * ones) >> 7 & ones;
}

static void unpack_bits(uint8_t *bytes, const uint8_t *bits, int64_t offset, int64_t first,
                        int64_t end, bool inverts, bool adds) {
    for (int64_t row = first; row < end;) {
        if ((offset + row) % 8 || row + 8 > end) {
            bytes[row] = (adds && bytes[row]) | (rl_arrow_bit(bits, offset + row) != inverts);
            row++;
            continue;
        }
        uint64_t eight = 0;
        if (adds)
            memcpy(&eight, bytes + row, sizeof eight);
        eight |= spread(bits[(offset + row) / 8] ^ (inverts ? 0xff : 0));
        memcpy(bytes + row, &eight, sizeof eight);
        row += 8;
    }
}

static void unpack_validity(unpacking *u, int64_t first, int64_t end) {
    unpack_bits(u->column->nulls, u->array->buffers[0], u->offset, first, end, true, u->adds_nulls);
}

void rl_unpack_nulls(rl_arena *arena, ridge_column *column, const struct ArrowArray *array,
                     int64_t first, int64_t rows) {
    if (!rows || !array->null_count || !array->n_buffers || !array->buffers[0])
        return;
    const bool has_nulls = column->nulls;
    if (!has_nulls)
        column->nulls = uninitialised(arena, rows);
    run(arena, &(unpacking){unpack_validity, rows, column, array, first, .adds_nulls = has_nulls});
}

static inline __attribute__((always_inline)) void
unpack_texts(unpacking *u, int64_t first, int64_t end, rl_arrow_layout layout, int64_t width) {
    const rl_arrow_type type = {layout, width};
    const struct ArrowArray array = *u->array;
    const uint8_t *nulls = u->column->nulls;
    const int64_t offset = u->offset;
    ridge_text *restrict texts = u->column->data;
    const char *flaw = NULL;
    for (int64_t row = first; row < end && !flaw; row++)
        if (nulls && nulls[row])
            texts[row] = (ridge_text){"", 0};
        else
            flaw = rl_read_arrow_text(&type, &array, offset + row, &texts[row]);
    if (flaw)
        u->flaw = flaw;
}

static void unpack_values(unpacking *u, int64_t first, int64_t end) {
    const rl_arrow_layout layout = u->type->layout;
    if (layout == RL_ARROW_BITS)
        unpack_bits(u->column->data, u->array->buffers[1], u->offset, first, end, false, false);
    else if (layout == RL_ARROW_BINARY_VIEW)
        unpack_texts(u, first, end, RL_ARROW_BINARY_VIEW, 0);
    else if (layout == RL_ARROW_FIXED)
        unpack_texts(u, first, end, RL_ARROW_FIXED, u->type->width);
    else if (u->type->width == sizeof(int32_t))
        unpack_texts(u, first, end, RL_ARROW_BINARY, sizeof(int32_t));
    else
        unpack_texts(u, first, end, RL_ARROW_BINARY, sizeof(int64_t));
}

void rl_unpack_values(rl_arena *arena, ridge_column *column, const rl_arrow_type *type,
                      const struct ArrowArray *array, int64_t first, int64_t rows) {
    column->data = uninitialised(arena, rows * rl_element_bytes(column));
    run(arena, &(unpacking){unpack_values, rows, column, array, first, type});
}

#define READ_INDICES(name, T, tag)                                                                 \
    case tag:                                                                                      \
        for (int64_t i = 0; i < count; i++) {                                                      \
            T index;                                                                               \
            memcpy(&index, data + (first + i) * sizeof index, sizeof index);                       \
            places[i] = (uint64_t)index;                                                           \
        }                                                                                          \
        break;

/* Those of NULL rows become 0. False if another is outside the dictionary. */
static bool read_indices(const unpacking *u, int64_t first, int64_t count, uint64_t *places) {
    const char *data = u->indices->data;
    const uint8_t *nulls = u->indices->nulls;
    switch (u->indices->type) {
        RL_INTEGER_TYPES(READ_INDICES) /* NOLINT(bugprone-signed-char-misuse): a number. */
    default:
        return false;
    }
    /* The sign of either is set if the index is outside. */
    const uint64_t last = (uint64_t)u->value_count - 1;
    uint64_t signs = 0;
    for (int64_t i = 0; i < count && !nulls; i++)
        signs |= places[i] | (last - places[i]);
    for (int64_t i = 0; i < count && nulls; i++) {
        const uint64_t counts = (uint64_t)nulls[first + i] - 1;
        places[i] &= counts;
        signs |= (places[i] | (last - places[i])) & counts;
    }
    return !(signs >> 63);
}

static inline void pick(char *target, const char *source, int64_t stride, const uint64_t *places,
                        int64_t count, int64_t width) {
    for (int64_t i = 0; i < count; i++)
        memcpy(target + i * width, source + places[i] * stride, (size_t)width);
}

static void look_up(unpacking *u, int64_t first, int64_t end) {
    enum { BLOCK_ROWS = 256 };
    const ridge_column *values = u->values, *column = u->column;
    for (int64_t count; first < end; first += count) {
        uint64_t places[BLOCK_ROWS];
        count = rl_min(BLOCK_ROWS, end - first);
        if (!read_indices(u, first, count, places)) {
            u->flaw = "has an index outside its dictionary";
            return;
        }
        if (!values)
            continue;
        const int64_t width = rl_element_bytes(values), stride = rl_stride(values);
        const char *source = values->data;
        char *target = (char *)column->data + first * width;
        if (!u->value_count)
            memset(target, 0, (size_t)(count * width));
        else
            RL_BY_WIDTH(width, pick, target, source, stride, places, count);
        for (int64_t i = 0; i < count && column->nulls; i++)
            column->nulls[first + i] = (u->indices->nulls && u->indices->nulls[first + i]) ||
                                       (values->nulls && values->nulls[places[i]]);
    }
}

void rl_check_indices(rl_arena *arena, const ridge_column *indices, int64_t count, int64_t rows) {
    run(arena, &(unpacking){look_up, rows, indices, .indices = indices, .value_count = count});
}

ridge_column rl_decode_dictionary(rl_arena *arena, const ridge_column *indices,
                                  const ridge_column *values, int64_t count, int64_t rows) {
    ridge_column column = *values;
    column.stride = 0;
    column.data = uninitialised(arena, rows * rl_element_bytes(values));
    column.nulls = indices->nulls || values->nulls ? uninitialised(arena, rows) : NULL;
    run(arena, &(unpacking){look_up, rows, &column, .indices = indices, values, count});
    return column;
}
