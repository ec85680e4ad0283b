/* The second phase: a task for each partition adds what the threads have left for it. One that
 * runs out of room stops where it is, and goes on once the calling thread has allocated more. */
#include "exec/move.h"
#include "exec/tasks.h"
#include "ops/query/groups.h"

enum {
    LEAST_CAPACITY = 2 * RL_BLOCK,
    SLOTS_PER_GROUP = 2,
    /* The tables grow fourfold below this, and while a third of the rows are new groups. */
    QUICK_GROWTH_BYTES = 32 << 20,
    LEAST_TEXT = 16 << 10,
    MOST_SPARE_TEXT = 4 << 20,
    GROUPS_PER_POLL = 1 << 18,
    FLOPS_PER_WORD = 30,
};

static const int64_t most_groups = (int64_t)1 << 31;

static int64_t partition_count(const rl_groups *groups) {
    return (int64_t)1 << groups->partition_bits;
}

int64_t rl_count_groups(const rl_groups *groups) {
    int64_t count = 0;
    for (int64_t i = 0; groups->partitions && i < partition_count(groups); i++)
        count += groups->partitions[i].table.count;
    return groups->layout.key_count ? count : 1;
}

ridge_status rl_refuse_misfit(ridge_context *context) {
    return RL_FAIL(context, RIDGE_ERROR_DATA, "the partitions differ in the type of a column");
}

/* ---- Growing. The hash spreads the groups evenly, so all the tables have one capacity. ---- */

typedef struct moving {
    const rl_groups *groups;
    uint64_t *memory;
    int64_t capacity;
    int old_words;
} moving;

static void move_partition(void *argument, int64_t index, const rl_tile *tile) {
    const moving *m = argument;
    rl_group_table *table = &m->groups->partitions[index].table;
    const int64_t words = m->groups->layout.words, slots = SLOTS_PER_GROUP * m->capacity;
    uint64_t *entries = m->memory + index * (m->capacity * words + slots);
    const rl_hash_table wider = {memset(entries + m->capacity * words, 0, slots * sizeof *entries),
                                 slots - 1};
    for (int64_t first = 0; first < table->capacity; first += GROUPS_PER_POLL) {
        const int64_t end = rl_min(first + GROUPS_PER_POLL, table->count);
        if (first && rl_tile_is_cancelled(tile))
            return;
        if (words == m->old_words && end > first)
            memcpy(entries + first * words, table->entries + first * words,
                   (end - first) * words * sizeof *entries);
        for (int64_t group = first; group < end && words != m->old_words; group++)
            memcpy(memset(entries + group * words, 0, words * sizeof *entries),
                   table->entries + group * m->old_words, m->old_words * sizeof *entries);
        rl_rehash(&wider, table->index.slots + SLOTS_PER_GROUP * first,
                  SLOTS_PER_GROUP * rl_min(GROUPS_PER_POLL, table->capacity - first));
    }
    table->entries = entries;
    table->index = wider;
    table->capacity = m->capacity;
}

static int64_t bytes_for(const rl_groups *groups, int64_t capacity) {
    return partition_count(groups) * capacity * (groups->layout.words + SLOTS_PER_GROUP) *
           (int64_t)sizeof(uint64_t);
}

ridge_status rl_move_partitions(rl_groups *groups, int64_t capacity, int old_words) {
    ridge_context *context = groups->context;
    if (capacity * partition_count(groups) > most_groups)
        return RL_FAIL(context, RIDGE_ERROR_MEMORY, "there are too many groups; the limit is 2^31");
    void *old = groups->partition_memory;
    RL_TRY(rl_host_alloc(context, bytes_for(groups, capacity), &groups->partition_memory));
    const ridge_status status = rl_run_tasks(
        context, &(rl_tasks){move_partition,
                             &(moving){groups, groups->partition_memory, capacity, old_words},
                             partition_count(groups), (double)bytes_for(groups, capacity)});
    rl_host_free(context, old);
    return status;
}

static ridge_status start_partitions(rl_groups *groups) {
    const int64_t bytes = partition_count(groups) * (int64_t)sizeof(rl_partition);
    void *block;
    RL_TRY(rl_arena_alloc(&groups->arena, bytes + RL_CACHE_LINE, &block));
    groups->partitions = memset((char *)block + -(uintptr_t)block % RL_CACHE_LINE, 0, bytes);
    return rl_move_partitions(groups, LEAST_CAPACITY, groups->layout.words);
}

/* Says whether any partition lacked room. */
static ridge_status make_room(rl_groups *groups, bool *has_lacked) {
    bool lacks_entries = false;
    *has_lacked = false;
    for (rl_partition *p = groups->partitions; p < groups->partitions + partition_count(groups);
         p++) {
        if (p->table.has_met_misfit)
            return rl_refuse_misfit(groups->context);
        lacks_entries |= p->lacks_entries;
        *has_lacked |= p->lacks_entries || p->lacks_text;
        if (p->lacks_text) {
            const int64_t share = groups->arena.total / partition_count(groups);
            const int64_t bytes = 2 * p->lacks_text + rl_clamp(share, LEAST_TEXT, MOST_SPARE_TEXT);
            void *block;
            RL_TRY(rl_arena_alloc(&groups->arena, bytes, &block));
            p->table.text = block;
            p->table.text_left = bytes;
        }
        p->lacks_entries = false;
        p->lacks_text = 0;
    }
    const int64_t capacity = groups->partitions->table.capacity;
    const bool is_quick = bytes_for(groups, capacity) < QUICK_GROWTH_BYTES ||
                          (4 * capacity * partition_count(groups) <= most_groups &&
                           groups->rows_seen < 3 * rl_count_groups(groups));
    return lacks_entries
               ? rl_move_partitions(groups, (is_quick ? 4 : 2) * capacity, groups->layout.words)
               : RIDGE_OK;
}

/* ---- Filling ---- */

/* Finds the lanes' groups, or notes what the partition lacks. */
static bool find_groups(const rl_groups *groups, rl_partition *p, rl_lanes *lanes) {
    const int64_t text = groups->layout.has_text ? rl_text_needed(&groups->layout, lanes) : 0;
    p->lacks_entries = p->table.count + lanes->count > p->table.capacity;
    p->lacks_text = text > p->table.text_left ? text : 0;
    if (p->lacks_entries || p->lacks_text)
        return false;
    uint8_t none_missed[RL_BLOCK];
    groups->loops->find(&groups->layout, &p->table, lanes, none_missed);
    return true;
}

static bool add_chunks(const rl_groups *groups, rl_grouper *from, int64_t index, rl_lanes *lanes) {
    rl_partition *p = &groups->partitions[index];
    const int64_t words = 1 + groups->layout.lanes, first_row = groups->first_row;
    for (const rl_chunk *chunk; (chunk = from->chunks[index]);) {
        const uint64_t *records = chunk->records;
        const int64_t count = lanes->count = (from->next[index] - records) / words;
        for (int64_t i = 0; i < count; i++) {
            if (chunk->next)
                __builtin_prefetch(chunk->next->records + i * words, 0, RL_TO_SECOND_LEVEL);
            lanes->hashes[i] = (uint32_t)records[i * words];
            lanes->rows[i] = first_row + (int64_t)(records[i * words] >> 32);
        }
        for (int64_t word = 1; word < words; word++) {
            uint64_t *lane = lanes->room[word - 1];
#pragma GCC unroll 4
            for (int64_t i = 0; i < count; i++)
                lane[i] = records[i * words + word];
        }
        if (!find_groups(groups, p, lanes))
            return false;
        groups->loops->accumulate(&groups->layout, &p->table, lanes);
        from->chunks[index] = chunk->next;
        from->next[index] =
            chunk->next ? chunk->next->records + rl_chunk_rows(&groups->layout) * words : NULL;
    }
    return true;
}

/* Makes an entry a row of the lanes, as far as finding its group and its room for text goes. */
static void read_entry(const rl_group_layout *layout, const uint64_t *entry, rl_lanes *lanes,
                       int64_t row) {
    lanes->rows[row] = (int64_t)entry[RL_FIRST_ROW_PLACE];
    for (int i = 0; i < layout->key_word_count; i++)
        lanes->room[layout->key_words[i].lane][row] = entry[layout->key_words[i].place];
    for (int i = 0; i < layout->accumulator_count && layout->has_text; i++) {
        const rl_accumulator *accumulator = &layout->accumulators[i];
        if (accumulator->kind == RL_BEST_TEXT)
            lanes->room[accumulator->lane + 1][row] = entry[accumulator->place + 1];
    }
}

static bool merge_table(const rl_groups *groups, rl_grouper *from, int64_t index, rl_lanes *lanes) {
    const rl_group_layout *layout = &groups->layout;
    rl_partition *p = &groups->partitions[index];
    while (from->is_handed_over && from->firsts[index] < from->ends[index]) {
        const uint64_t *slots = from->slots + from->firsts[index], *entries[RL_BLOCK];
        const int64_t count = lanes->count =
            rl_min(from->ends[index] - from->firsts[index], RL_BLOCK);
        for (int64_t i = 0; i < count; i++) {
            entries[i] = from->table.entries + (int64_t)rl_entry_in(&slots[i]) * layout->words;
            lanes->hashes[i] = slots[i] >> 32;
            read_entry(layout, entries[i], lanes, i);
        }
        if (!find_groups(groups, p, lanes))
            return false;
        for (int64_t i = 0; i < count; i++) {
            lanes->entries[i][RL_ROWS_PLACE] += entries[i][RL_ROWS_PLACE] - 1;
            for (int j = 0; j < layout->accumulator_count; j++) {
                const int place = layout->accumulators[j].place;
                rl_merge_accumulator(&layout->accumulators[j], &p->table, lanes->entries[i] + place,
                                     entries[i] + place);
            }
        }
        from->firsts[index] += (int32_t)count;
    }
    return true;
}

static void fill_partition(void *argument, int64_t index, const rl_tile *tile) {
    const rl_handover *h = argument;
    const rl_groups *groups = h->groups;
    rl_lanes *lanes = tile->scratch;
    lanes->room = (void *)(lanes + 1);
    lanes->lanes = (void *)(lanes->room + groups->layout.lanes);
    lanes->spare_entry = NULL;
    for (int lane = 0; lane < groups->layout.lanes; lane++)
        lanes->lanes[lane] = lanes->room[lane];
    for (rl_grouper *from = h->groupers; from < h->groupers + h->count; from++)
        if (!merge_table(groups, from, index, lanes) || !add_chunks(groups, from, index, lanes))
            return;
}

ridge_status rl_fill_partitions(rl_handover *from, int64_t rows) {
    rl_groups *groups = from->groups;
    const int64_t scratch = (int64_t)sizeof(rl_lanes) +
                            groups->layout.lanes * (RL_BLOCK + 1) * (int64_t)sizeof(uint64_t);
    if (!groups->partitions)
        RL_TRY(start_partitions(groups));
    for (bool has_lacked = true; has_lacked;) {
        RL_TRY(rl_run_tasks(groups->context,
                            &(rl_tasks){fill_partition, from, partition_count(groups),
                                        FLOPS_PER_WORD * (double)(rows * groups->layout.words),
                                        scratch}));
        RL_TRY(make_room(groups, &has_lacked));
    }
    return RIDGE_OK;
}

static void carry_partition(void *argument, int64_t index, const rl_tile *tile) {
    const rl_groups *groups = argument;
    const rl_group_layout *layout = &groups->layout;
    const rl_group_table *table = &groups->partitions[index].table;
    for (const rl_accumulator *a = layout->accumulators;
         a < layout->accumulators + layout->accumulator_count; a++)
        for (int64_t group = 0; group < table->count && rl_is_binned(a); group++) {
            if ((group + 1) % GROUPS_PER_POLL == 0 && rl_tile_is_cancelled(tile))
                return;
            rl_carry_binned((rl_binned *)(table->entries + group * layout->words + a->place),
                            a->kind == RL_SUM_SQUARES);
        }
}

ridge_status rl_carry_partitions(rl_groups *groups) {
    const double words = (double)(rl_count_groups(groups) * groups->layout.words);
    return rl_run_tasks(groups->context,
                        &(rl_tasks){carry_partition, groups,
                                    groups->partitions ? partition_count(groups) : 0,
                                    FLOPS_PER_WORD * words});
}
