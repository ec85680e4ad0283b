#include "ops/query/query.h"

#include <string.h>

enum { LEAST_ROOM = 64 };

ridge_table rl_table_of(const ridge_column *columns, int64_t count, int64_t rows) {
    return (ridge_table){sizeof(ridge_table), rows, count, columns};
}

ridge_status rl_keep_text(rl_arena *arena, ridge_text *text) {
    void *block;
    RL_TRY(rl_arena_alloc(arena, text->length + 1, &block));
    char *copy = memcpy(block, text->bytes, (size_t)text->length);
    copy[text->length] = 0;
    text->bytes = copy;
    return RIDGE_OK;
}

ridge_status rl_start_rows(rl_rows *rows, const ridge_column *models, int64_t count) {
    void *block;
    RL_TRY(rl_arena_alloc(&rows->arena, count * (int64_t)sizeof *models, &block));
    rows->columns = block;
    for (int64_t i = 0; i < count; i++) {
        ridge_text name = {models[i].name, (int64_t)strlen(models[i].name)};
        RL_TRY(rl_keep_text(&rows->arena, &name));
        rows->columns[rows->column_count++] =
            (ridge_column){name.bytes, models[i].form, models[i].type, .width = models[i].width};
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
    if (rows->count + more <= rows->room)
        return RIDGE_OK;
    const int64_t room = rl_max(rows->count + more, rl_max(2 * rows->room, LEAST_ROOM));
    for (int64_t i = 0; i < rows->column_count; i++) {
        ridge_column *column = &rows->columns[i];
        const int64_t width = rl_element_bytes(column);
        void *block;
        RL_TRY(rl_host_alloc(rows->arena.context, room * (width + 1), &block));
        uint8_t *nulls = (uint8_t *)block + room * width;
        if (rows->count) {
            memcpy(block, column->data, (size_t)(rows->count * width));
            memcpy(nulls, column->nulls, (size_t)rows->count);
        }
        rl_host_free(rows->arena.context, column->data);
        column->data = block;
        column->nulls = nulls;
    }
    rows->room = room;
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
