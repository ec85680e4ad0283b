/* Groups that the GPU has found become entries, which the partitions take as they take a thread's.
 */
#include "cpu/detect.h"
#include "exec/tasks.h"
#include "ops/query/groups.h"

enum { LEAST_PIECE_GROUPS = 16 * RL_BLOCK, FLOPS_PER_WORD = 20 };

typedef struct merging {
    const rl_groups *groups;
    const rl_found_groups *found;
    rl_grouper *pieces;
    int64_t piece_groups, first_row;
} merging;

static void write_state(const rl_accumulator *accumulator, const rl_accumulated *arrays,
                        int64_t group, uint64_t *state) {
    if (arrays->headers) {
        state[0] = arrays->headers[group];
        memcpy(state + 1, arrays->limbs + group * RL_SUM_LIMBS, RL_SUM_LIMBS * sizeof *state);
        if (arrays->squares)
            memcpy(state + 1 + RL_SUM_LIMBS, arrays->squares + group * RL_SQUARE_LIMBS,
                   RL_SQUARE_LIMBS * sizeof *state);
    } else if (accumulator->kind == RL_SUM_INTEGERS) {
        const uint64_t *halves = arrays->limbs + 2 * group;
        const rl_wide sum = (int64_t)halves[1] * ((rl_wide)1 << 32) + halves[0];
        state[0] = (uint64_t)sum;
        state[1] = (uint64_t)((sum - (int64_t)sum) >> 64);
    } else {
        state[0] = arrays->limbs[group];
    }
}

static void make_entries(void *argument, int64_t piece, const rl_tile *tile) {
    const merging *m = argument;
    const rl_found_groups *found = m->found;
    const rl_group_layout *layout = &m->groups->layout;
    rl_group_layout keys_alone = *layout;
    keys_alone.accumulator_count = 0;
    rl_group_table *table = &m->pieces[piece].table;
    rl_lanes *lanes = tile->scratch;
    lanes->room = (void *)(lanes + 1);
    lanes->lanes = (void *)(lanes->room + layout->lanes);
    rl_vector *keys = (rl_vector *)(lanes->lanes + layout->lanes);
    for (int64_t done = 0; done < table->count && !rl_tile_is_cancelled(tile); done += RL_BLOCK) {
        const int64_t first = piece * m->piece_groups + done;
        for (int i = 0; i < layout->key_count; i++) {
            const ridge_column column = rl_column_from(&found->keys.columns[i], first);
            keys[i] = (rl_vector){column.data, column.nulls};
        }
        m->groups->loops->encode(&keys_alone,
                                 &(rl_block){keys, rl_min(table->count - done, RL_BLOCK)}, lanes);
        m->groups->loops->hash(layout, lanes);
        for (int64_t i = 0; i < lanes->count; i++) {
            uint64_t *entry = table->entries + (done + i) * layout->words;
            rl_fill_slot(&table->index.slots[done + i], lanes->hashes[i], (uint32_t)(done + i));
            entry[RL_FIRST_ROW_PLACE] = (uint64_t)m->first_row + found->first_rows[first + i];
            entry[RL_ROWS_PLACE] = found->rows[first + i];
            for (int j = 0; j < layout->key_word_count; j++)
                entry[layout->key_words[j].place] = lanes->lanes[layout->key_words[j].lane][i];
            for (int j = 0; j < layout->accumulator_count; j++)
                write_state(&layout->accumulators[j], &found->accumulated[j], first + i,
                            entry + layout->accumulators[j].place);
        }
    }
}

ridge_status rl_merge_found_groups(rl_groups *groups, const rl_found_groups *found,
                                   int64_t first_row) {
    if (!found->count)
        return RIDGE_OK;
    const rl_group_layout *layout = &groups->layout;
    const int64_t word = sizeof(uint64_t),
                  each = rl_max(rl_ceil_div(found->count, rl_thread_limit(groups->context)),
                                LEAST_PIECE_GROUPS);
    const int count = (int)rl_ceil_div(found->count, each);
    void *block;
    RL_TRY(rl_host_alloc(
        groups->context,
        count * (int64_t)sizeof(rl_grouper) + found->count * (layout->words + 2) * word, &block));
    rl_grouper *pieces = memset(block, 0, count * sizeof *pieces);
    uint64_t *next = (uint64_t *)(pieces + count);
    for (int i = 0; i < count; i++) {
        const int64_t own = rl_min(each, found->count - i * each);
        pieces[i].slots = next;
        pieces[i].table = (rl_group_table){next + 2 * own, {next + own, (uint64_t)own - 1}, own};
        pieces[i].is_handed_over = true;
        next += own * (layout->words + 2);
    }
    const int64_t scratch = (int64_t)(sizeof(rl_lanes) + layout->key_count * sizeof(rl_vector)) +
                            layout->lanes * (RL_BLOCK + 1) * word;
    ridge_status status = rl_run_tasks(
        groups->context,
        &(rl_tasks){make_entries, &(merging){groups, found, pieces, each, first_row}, count,
                    FLOPS_PER_WORD * (double)(found->count * layout->words), scratch});
    if (!status)
        status = rl_merge_groupers(groups, pieces, count);
    rl_host_free(groups->context, block);
    return status;
}
