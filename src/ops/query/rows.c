#include "ops/query/query.h"

#include <string.h>

enum { LEAST_CAPACITY = 64 };

ridge_table rl_table_of(const ridge_column *columns, int64_t count, int64_t rows) {
    return (ridge_table){sizeof(ridge_table), rows, count, columns};
}

ridge_status rl_copy_polling(ridge_context *context, void *target, const void *source,
                             int64_t bytes) {
    const int64_t piece = 8 * RL_MIB;
    for (int64_t done = 0; done < bytes; done += piece) {
        const size_t count = (size_t)rl_min(piece, bytes - done);
        if (done)
            RL_TRY(rl_poll(context, 1));
        if (source)
            memcpy((char *)target + done, (const char *)source + done, count);
        else
            memset((char *)target + done, 0, count);
    }
    return RIDGE_OK;
}

ridge_status rl_start_rows(rl_rows *rows, const ridge_column *models, int64_t count) {
    void *block;
    RL_TRY(rl_arena_alloc(&rows->arena, count * (int64_t)sizeof *models, &block));
    rows->columns = block;
    for (int64_t i = 0; i < count; i++) {
        RL_TRY(rl_keep_type(&rows->arena, &models[i], &rows->columns[i]));
        rows->column_count++;
    }
    return rl_reserve_rows(rows, 1);
}

void rl_clear_rows(rl_rows *rows) {
    for (int64_t i = 0; i < rows->column_count; i++)
        rl_host_free(rows->arena.context, rows->columns[i].data);
    rl_arena_clear(&rows->arena);
    *rows = (rl_rows){.arena = rows->arena};
}

ridge_status rl_reserve_rows(rl_rows *rows, int64_t more) {
    if (rows->count + more <= rows->capacity)
        return RIDGE_OK;
    ridge_context *context = rows->arena.context;
    const int64_t capacity = rl_max(rows->count + more, rl_max(2 * rows->capacity, LEAST_CAPACITY));
    for (int64_t i = 0; i < rows->column_count; i++) {
        ridge_column *column = &rows->columns[i];
        const int64_t width = rl_element_bytes(column);
        void *block;
        RL_TRY(rl_host_alloc(context, capacity * (width + 1), &block));
        uint8_t *nulls = (uint8_t *)block + capacity * width;
        ridge_status status = rl_copy_polling(context, block, column->data, rows->count * width);
        if (!status)
            status = rl_copy_polling(context, nulls, column->nulls, rows->count);
        rl_host_free(context, status ? block : column->data);
        RL_TRY(status);
        column->data = block;
        column->nulls = nulls;
    }
    rows->capacity = capacity;
    return RIDGE_OK;
}

ridge_status rl_append_rows(rl_rows *rows, const ridge_column *from, int64_t first, int64_t count) {
    RL_TRY(rl_reserve_rows(rows, count));
    for (int64_t i = 0; i < rows->column_count && count; i++) {
        const ridge_column source = rl_column_from(&from[i], first);
        const ridge_column target = rl_column_from(&rows->columns[i], rows->count);
        const int64_t width = rl_element_bytes(&target);
        memcpy(target.data, source.data, (size_t)(count * width));
        for (int64_t row = 0; row < count; row++)
            target.nulls[row] = source.nulls && source.nulls[row];
        for (int64_t row = 0; row < count && rl_holds_pointers(&target); row++) {
            char *element = (char *)target.data + row * width;
            ridge_text text = {"", 0};
            RL_TRY(rl_poll_at(rows->arena.context, row, RL_ROWS_PER_POLL));
            if (!target.nulls[row]) {
                text = rl_read_text(&target, element);
                RL_TRY(rl_keep_text(&rows->arena, &text));
            }
            /* A string is the first half of a ridge_text. */
            memcpy(element, &text, (size_t)width);
        }
    }
    rows->count += count;
    return RIDGE_OK;
}
