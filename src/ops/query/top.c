/* Top-k by a falling bound. Once k rows are known, the last of them is the bound, and one vector
 * comparison with its first word dismisses nearly every block. Rounds grow with the rows before
 * them, so each admits only a few times k rows of a random input. */
#include "cpu/detect.h"
#include "exec/move.h"
#include "ops/query/order.h"

enum {
    LEAST_ROUND_ROWS = 4096,
    ROUND_BYTES_PER_THREAD = 16 << 20,
    FLOPS_PER_ROW = 10,
    BLOCKS_AHEAD = 4
};

int64_t rl_first_round(const rl_top *top) {
    return rl_max(rl_min(top->wanted, INT32_MAX) * 2, LEAST_ROUND_ROWS);
}

void rl_point_keys_at_rows(const rl_top *top) {
    for (int64_t i = 0; i < top->key_count; i++)
        top->keys[i].column = top->rows.columns[top->key_columns[i]];
}

static ridge_status begin_round(void *state, const ridge_column *columns, int64_t first_row,
                                int64_t *rows) {
    (void)first_row;
    rl_top *top = state;
    /* Only the rows that beat the bound touch this memory, and short rounds leave threads idle. */
    const int64_t bytes = rl_max(rl_thread_limit(top->rows.context), 2) * ROUND_BYTES_PER_THREAD;
    const int64_t most = rl_max(bytes / rl_row_bytes(&top->rows), 1);
    *rows = rl_min(*rows, rl_min(rl_max(3 * top->seen, rl_first_round(top)), most));
    top->seen += *rows;
    RL_TRY(rl_check_sort_fits(&top->rows, top->rows.count));
    RL_TRY(rl_reserve_rows(&top->rows, *rows, columns, top->picks));
    rl_point_keys_at_rows(top);
    return RIDGE_OK;
}

static rl_sort_key key_in_block(const rl_top *top, const rl_block *block, int64_t index) {
    const rl_vector *vector = &block->columns[top->picks[top->key_columns[index]]];
    rl_sort_key key = top->keys[index];
    key.column.data = (void *)vector->data;
    key.column.nulls = (uint8_t *)vector->nulls;
    return key;
}

/* Marks the rows that come before the bound, word by word. False if there are none. */
static bool compare_with_bound(const rl_top *top, const rl_block *block, bool *wins) {
    const rl_order_loops *loops = rl_order_loops_of(top->rows.context);
    const int64_t last = top->wanted - 1;
    uint64_t words[RL_BLOCK], bound;
    rl_sort_key key = key_in_block(top, block, 0);
    const int64_t bytes = rl_min(rl_element_bytes(&key.column), sizeof(ridge_text)) * RL_BLOCK;
    for (int64_t at = BLOCKS_AHEAD * bytes; at < (BLOCKS_AHEAD + 1) * bytes; at += RL_CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)key.column.data + at), 0, RL_TO_SECOND_LEVEL);
    loops->read(top->keys, 0, last, 1, &bound);
    if (loops->read(&key, 0, 0, block->rows, words) > bound)
        return false;
    rl_ranked ties[RL_BLOCK];
    int64_t tie_count = 0;
    for (int64_t i = 0; i < block->rows; i++) {
        wins[i] = words[i] < bound;
        ties[tie_count].row = i;
        tie_count += words[i] == bound;
    }
    for (rl_key_word at = {0}; tie_count;) {
        at = rl_next_word(top->keys, at, bound);
        if (at.key == top->key_count - 1)
            break;
        key = key_in_block(top, block, at.key);
        loops->read(&top->keys[at.key], at.word, last, 1, &bound);
        loops->reread(&key, at.word, ties, tie_count);
        const int64_t count = tie_count;
        tie_count = 0;
        for (int64_t i = 0; i < count; i++) {
            const rl_ranked tie = ties[tie_count] = ties[i];
            wins[tie.row] = tie.word < bound;
            tie_count += tie.word == bound;
        }
    }
    const int64_t *sequence = top->keys[top->key_count - 1].column.data;
    for (int64_t i = 0; i < tie_count; i++)
        wins[ties[i].row] = block->first + ties[i].row < sequence[last];
    return true;
}

static void take_block(void *state, const rl_block *block, int thread) {
    (void)thread;
    rl_top *top = state;
    bool wins[RL_BLOCK];
    if (!top->wanted || (top->has_bound && !compare_with_bound(top, block, wins)))
        return;
    uint8_t list[RL_BLOCK];
    int64_t count = 0;
    for (int64_t i = 0; i < block->rows; i++) {
        list[count] = (uint8_t)i;
        count += !top->has_bound || wins[i];
    }
    if (count)
        rl_put_rows(&top->rows, block, top->picks, list, count);
}

/* The survivors are copied afresh, which gives back the text of the others. */
static ridge_status cut(rl_top *top, rl_rows *best, rl_ranked **order) {
    rl_rows *rows = &top->rows;
    ridge_context *context = rows->context;
    RL_TRY(rl_sort(context, top->keys, top->key_count, rows->count, top->wanted, order));
    RL_TRY(rl_start_rows(context, best, rows->columns, NULL, rows->column_count));
    RL_TRY(rl_reserve_rows(best, top->wanted, rows->columns, NULL));
    RL_TRY(rl_take_rows(context, rows->columns, best->columns, rows->column_count, *order,
                        best->count = top->wanted));
    best->text = rows->text;
    rows->text = (rl_arena){context};
    rows->count = 0;
    top->has_bound = true;
    const ridge_table table = rl_table_of_rows(best);
    return rl_append_rows(rows, &table, NULL);
}

static ridge_status end_round(void *state) {
    rl_top *top = state;
    const int64_t surplus = top->rows.count - top->wanted, settled = top->settled;
    top->settled = top->rows.count;
    if (surplus <= (top->has_bound ? top->wanted / 2 : 0))
        return rl_own_text(&top->rows, settled);
    rl_rows best = {0};
    rl_ranked *order;
    const ridge_status status = cut(top, &best, &order);
    rl_host_free(top->rows.context, order);
    rl_clear_rows(&best);
    top->settled = top->rows.count;
    return status;
}

rl_consumer rl_top_consumer(rl_top *top) {
    return (rl_consumer){{"vectorised evaluator, into top-k", take_block, top, FLOPS_PER_ROW, true},
                         .begin = begin_round,
                         .end = end_round};
}
