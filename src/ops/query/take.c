/* Gathering rows into a sort's order. */
#include "exec/move.h"
#include "exec/tasks.h"
#include "ops/query/order.h"

/* A piece of the order stays in the cache while each column uses it. */
enum { PIECE_ROWS = 8192, ROWS_AHEAD = 48, FLOPS_PER_VALUE = 100 };

typedef struct taking {
    const ridge_column *from, *to;
    int64_t column_count;
    const rl_ranked *order;
    int64_t count;
} taking;

static inline __attribute__((always_inline)) void
gather(char *target, const char *source, const rl_ranked *order, int64_t count, int64_t width) {
    for (int64_t i = 0; i < count; i++) {
        __builtin_prefetch(source + order[rl_min(i + ROWS_AHEAD, count - 1)].row * width, 0,
                           RL_TO_SECOND_LEVEL);
        memcpy(target + i * width, source + order[i].row * width, (size_t)width);
    }
}

static void take_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const taking *t = argument;
    const int64_t first = piece * PIECE_ROWS, count = rl_min(PIECE_ROWS, t->count - first);
    const rl_ranked *order = t->order + first;
    for (int64_t i = 0; i < t->column_count; i++) {
        const ridge_column *from = &t->from[i], to = rl_column_from(&t->to[i], first);
        const int64_t width = rl_element_bytes(from);
        RL_BY_WIDTH(width, gather, to.data, from->data, order, count);
        if (from->nulls)
            gather((char *)to.nulls, (const char *)from->nulls, order, count, 1);
        else if (to.nulls)
            memset(to.nulls, 0, (size_t)count);
    }
}

ridge_status rl_take_rows(ridge_context *context, const ridge_column *from, const ridge_column *to,
                          int64_t column_count, const rl_ranked *order, int64_t count) {
    return rl_run_tasks(context,
                        &(rl_tasks){take_piece, &(taking){from, to, column_count, order, count},
                                    rl_ceil_div(count, PIECE_ROWS),
                                    FLOPS_PER_VALUE * (double)(count * column_count)});
}
