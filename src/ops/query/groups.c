/* The first phase: each thread's own table, and the rows that it spills. */
#include "ops/query/groups.h"

#include "cpu/detect.h"
#include "exec/tasks.h"

RL_VARIANTS_F64(rl_group_loops, rl_group_variants);

enum {
    /* Of a thread's entries. Past this, spilling costs no more than the cache misses would. */
    MOST_LOCAL_BYTES = 2 << 20,
    REPAYING_ROWS = 8, /* For each group, of a table that is soon merged. */
    LEAST_LOCAL_GROUPS = RL_BLOCK,
    /* An index starts small and sparse, and moves on to one four times its size. */
    LEAST_SLOTS = 1 << 12,
    SLOTS_PER_GROUP = 8,
    MOST_SPARSE_SLOTS = 1 << 16,
    /* A full table is emptied once this many times its groups have been spilled past it. */
    SPILLS_PER_RENEWAL = 16,
    BYPASSED_BLOCKS = 31,
    MOST_MEMO_BITS = 16,
    ROUND_ROWS_PER_THREAD = 1 << 19,
    /* A partition's table comes into the cache once in a round, which several rows a group repay.
     */
    ROUND_ROWS_PER_SLOT = 4,
    MOST_ROUND_BYTES = 256 << 20,
    LEAST_PARTITION_BITS = 7,
    FLOPS_PER_WORD = 10,
};

ridge_status rl_start_groups(ridge_context *context, rl_groups *groups, const ridge_column *columns,
                             const int *keys, int key_count, const rl_aggregate *aggregates,
                             int aggregate_count) {
    *groups = (rl_groups){context, rl_group_variants[context->isa], {context}};
    rl_group_layout *layout = &groups->layout;
    void *block;
    RL_TRY(rl_arena_alloc(&groups->arena, key_count * (int64_t)sizeof *layout->keys, &block));
    layout->keys = block;
    for (; layout->key_count < key_count; layout->key_count++)
        layout->keys[layout->key_count] =
            (rl_group_key){columns[keys[layout->key_count]], keys[layout->key_count]};
    RL_TRY(rl_arena_alloc(&groups->arena, aggregate_count * (int64_t)sizeof *aggregates, &block));
    layout->aggregates = block;
    for (; layout->aggregate_count < aggregate_count; layout->aggregate_count++)
        layout->aggregates[layout->aggregate_count] = aggregates[layout->aggregate_count];
    groups->partition_bits = LEAST_PARTITION_BITS;
    while (1 << groups->partition_bits <
           rl_min(4 * (int64_t)rl_thread_limit(context), RL_MOST_PARTITIONS))
        groups->partition_bits++;
    return rl_lay_out_groups(&groups->arena, layout);
}

void rl_clear_groups(rl_groups *groups) {
    rl_host_free(groups->context, groups->groupers);
    rl_host_free(groups->context, groups->spill.data);
    rl_host_free(groups->context, groups->partition_memory);
    rl_arena_clear(&groups->arena);
    *groups = (rl_groups){0};
}

/* ---- A thread's memory. Only the threads that work touch theirs. ---- */

/* Offsets into it. */
typedef struct local_memory {
    int64_t lanes, spare_entry, entries, indices, slots, memo, text, bytes;
} local_memory;

static int64_t most_slots(const rl_groups *groups) {
    int64_t slots = LEAST_SLOTS;
    while (slots < 2 * groups->local_capacity)
        slots *= 4;
    return slots;
}

static int memo_bits(const rl_groups *groups) {
    return (int)rl_min(__builtin_ctzll(groups->local_capacity) + 2, MOST_MEMO_BITS);
}

static local_memory plan_memory(const rl_groups *groups) {
    const int64_t word = sizeof(uint64_t), lanes = groups->layout.lanes;
    const int64_t entry = word * groups->layout.words;
    local_memory m = {lanes * RL_BLOCK * word};
    m.spare_entry = m.lanes + rl_round_up(lanes * word, RL_CACHE_LINE);
    m.entries = m.spare_entry + rl_round_up(entry, RL_CACHE_LINE);
    m.indices = m.entries + groups->local_capacity * entry;
    m.slots = m.indices + rl_round_up(most_slots(groups) * 4 / 3 * word, RL_CACHE_LINE);
    m.memo = m.slots + groups->local_capacity * word;
    m.text = m.memo + ((int64_t)sizeof(uint32_t) << memo_bits(groups));
    m.bytes = m.text + groups->local_text;
    return m;
}

static void prepare(const rl_groups *groups, rl_grouper *me) {
    const local_memory m = plan_memory(groups);
    me->lanes.room = (void *)me->memory;
    me->lanes.lanes = (void *)(me->memory + m.lanes);
    me->lanes.spare_entry = memset(me->memory + m.spare_entry, 0, m.entries - m.spare_entry);
    me->slots = (uint64_t *)(me->memory + m.slots);
    me->table = (rl_group_table){
        (uint64_t *)(me->memory + m.entries),
        {memset(me->memory + m.indices, 0, LEAST_SLOTS * sizeof(uint64_t)), LEAST_SLOTS - 1},
        .capacity = groups->local_capacity,
        .text = me->memory + m.text,
        .text_left = groups->local_text};
    me->memo = (rl_memo){memset(me->memory + m.memo, 0, m.text - m.memo), memo_bits(groups)};
    me->is_ready = true;
}

static ridge_status make_groupers(rl_groups *groups, int threads, int64_t capacity) {
    rl_host_free(groups->context, groups->groupers);
    groups->groupers = NULL;
    groups->threads = 0;
    groups->local_capacity = capacity;
    groups->local_text =
        groups->layout.has_text ? rl_min(capacity * 4 * RL_CACHE_LINE, MOST_LOCAL_BYTES) : 0;
    const int64_t bytes = plan_memory(groups).bytes;
    void *block;
    RL_TRY(rl_host_alloc(groups->context, threads * ((int64_t)sizeof(rl_grouper) + bytes), &block));
    groups->groupers = memset(block, 0, threads * sizeof(rl_grouper));
    groups->threads = threads;
    for (int i = 0; i < threads; i++)
        groups->groupers[i].memory = (char *)(groups->groupers + threads) + i * bytes;
    return RIDGE_OK;
}

/* ---- Taking rows ---- */

static int64_t record_words(const rl_groups *groups) {
    return 1 + groups->layout.lanes;
}

static int64_t chunk_bytes(const rl_groups *groups) {
    return RL_CACHE_LINE +
           rl_chunk_rows(&groups->layout) * record_words(groups) * (int64_t)sizeof(uint64_t);
}

static void add_chunk(rl_groups *groups, rl_grouper *me, int partition) {
    const int64_t index = __atomic_fetch_add(&groups->spilled_chunks, 1, __ATOMIC_RELAXED);
    rl_chunk *chunk = (rl_chunk *)((char *)groups->spill.data + index * chunk_bytes(groups));
    chunk->next = me->chunks[partition];
    me->chunks[partition] = chunk;
    me->next[partition] = chunk->records;
    me->end[partition] = chunk->records + rl_chunk_rows(&groups->layout) * record_words(groups);
}

/* The listed rows, or with NULL all. */
static inline __attribute__((always_inline)) void spill(rl_groups *groups, rl_grouper *me,
                                                        const uint8_t *list, int64_t count) {
    const rl_lanes *lanes = &me->lanes;
    const int64_t words = record_words(groups), first_row = groups->first_row;
    const int bits = groups->partition_bits;
    uint64_t *records[RL_BLOCK];
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = list ? list[i] : i;
        const int partition = rl_partition_of(bits, lanes->hashes[row]);
        if (me->next[partition] == me->end[partition])
            add_chunk(groups, me, partition);
        uint64_t *record = records[i] = me->next[partition];
        me->next[partition] = record + words;
        __builtin_prefetch((char *)record + 3 * (ptrdiff_t)RL_CACHE_LINE, 1);
        *record = (uint64_t)(lanes->rows[row] - first_row) << 32 | lanes->hashes[row];
    }
    for (int64_t word = 1; word < words; word++) {
        const uint64_t *lane = lanes->lanes[word - 1];
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            records[i][word] = lane[list ? list[i] : i];
    }
    me->spilled += count;
}

static void widen_index(const rl_groups *groups, rl_group_table *table) {
    const rl_hash_table old = table->index;
    const int64_t slots = (int64_t)old.mask + 1;
    if (table->count * (slots < MOST_SPARSE_SLOTS ? SLOTS_PER_GROUP : 2) <= slots ||
        slots == most_slots(groups))
        return;
    table->index =
        (rl_hash_table){memset(old.slots + slots, 0, 4 * slots * sizeof *old.slots), 4 * slots - 1};
    rl_rehash(&table->index, old.slots, slots);
}

/* As the loops' `find`. */
static int64_t find_groups(const rl_groups *groups, rl_grouper *me, uint8_t *missed) {
    const rl_group_layout *layout = &groups->layout;
    rl_group_table *table = &me->table;
    rl_lanes *lanes = &me->lanes;
    int64_t misses = 0;
    if (me->memo_rest || !table->count || table->count > table->capacity - lanes->count) {
        me->memo_rest -= me->memo_rest > 0;
        groups->loops->hash(layout, lanes);
        misses = groups->loops->find(layout, table, lanes, missed);
    } else {
        /* A new memo is given time to learn the groups. */
        me->memo_debt += 8 * groups->loops->recall(layout, table, lanes, &me->memo) - lanes->count;
        me->memo_debt = rl_max(me->memo_debt, 0);
        if (me->memo_debt > 8 * (table->count + RL_BLOCK)) {
            me->memo_rest = 64 * (int)(1 + table->count / RL_BLOCK);
            me->memo_debt = 0;
        }
    }
    me->memo.latest_row = rl_max(me->memo.latest_row, lanes->first_row + lanes->count - 1);
    return misses;
}

void rl_group_block(void *state, const rl_block *block, int thread) {
    rl_groups *groups = state;
    const rl_group_layout *layout = &groups->layout;
    rl_grouper *me = &groups->groupers[thread];
    rl_lanes *lanes = &me->lanes;
    if (!me->is_ready)
        prepare(groups, me);
    groups->loops->encode(layout, block, lanes);
    if (me->bypass || (layout->has_text && rl_text_needed(layout, lanes) > me->table.text_left)) {
        me->bypass -= me->bypass > 0;
        me->is_full = true;
        groups->loops->hash(layout, lanes);
        spill(groups, me, NULL, lanes->count);
        return;
    }
    uint8_t missed[RL_BLOCK];
    const int64_t misses = find_groups(groups, me, missed);
    groups->loops->accumulate(layout, &me->table, lanes);
    widen_index(groups, &me->table);
    me->absorbed += me->is_full ? 0 : lanes->count;
    if (!misses)
        return;
    me->is_full = true;
    me->bypass = 3 * misses > lanes->count ? BYPASSED_BLOCKS : 0;
    spill(groups, me, missed, misses);
}

/* ---- Rounds ---- */

/* A counting sort of a table's slots by partition. */
static void hand_over(void *argument, int64_t thread, const rl_tile *tile) {
    (void)tile;
    const rl_groups *groups = ((const rl_handover *)argument)->groups;
    rl_grouper *me = &((const rl_handover *)argument)->groupers[thread];
    if (!me->is_handed_over)
        return;
    const rl_hash_table index = me->table.index;
    const int bits = groups->partition_bits;
    int64_t count = 0;
    for (uint64_t i = 0; i <= index.mask; i++) {
        const uint64_t slot = index.slots[count] = index.slots[i];
        count += slot != 0;
    }
    memset(me->ends, 0, sizeof me->ends);
    for (int64_t i = 0; i < count; i++)
        me->ends[rl_partition_of(bits, index.slots[i] >> 32)]++;
    for (int partition = 0, sum = 0; partition < 1 << bits; partition++) {
        me->firsts[partition] = sum;
        sum += me->ends[partition];
        me->ends[partition] = me->firsts[partition];
    }
    for (int64_t i = 0; i < count; i++)
        me->slots[me->ends[rl_partition_of(bits, index.slots[i] >> 32)]++] = index.slots[i];
}

ridge_status rl_merge_groupers(rl_groups *groups, rl_grouper *groupers, int count) {
    rl_handover from = {groups, groupers, count};
    int64_t handed = 0;
    for (int i = 0; i < count; i++)
        handed += groupers[i].is_handed_over ? groupers[i].table.count : 0;
    if (handed)
        RL_TRY(rl_run_tasks(groups->context, &(rl_tasks){hand_over, &from, count,
                                                         10.0 * FLOPS_PER_WORD * (double)handed}));
    return rl_fill_partitions(&from,
                              handed + groups->spilled_chunks * rl_chunk_rows(&groups->layout));
}

static ridge_status empty_groupers(rl_groups *groups, bool empties_all) {
    bool is_any_handed_over = false;
    for (int i = 0; i < groups->threads; i++) {
        rl_grouper *g = &groups->groupers[i];
        if (g->table.has_met_misfit)
            return rl_refuse_misfit(groups->context);
        g->is_handed_over =
            g->table.count && (empties_all || g->spilled >= SPILLS_PER_RENEWAL * g->table.count);
        is_any_handed_over |= g->is_handed_over;
    }
    if (!is_any_handed_over && !groups->spilled_chunks)
        return RIDGE_OK;
    RL_TRY(rl_merge_groupers(groups, groups->groupers, groups->threads));
    groups->spilled_chunks = 0;
    for (rl_grouper *g = groups->groupers; g < groups->groupers + groups->threads; g++) {
        memset(g->next, 0, sizeof g->next);
        memset(g->end, 0, sizeof g->end);
        if (!g->is_handed_over)
            continue;
        g->is_ready = g->is_full = g->is_handed_over = false;
        g->table.count = g->absorbed = g->spilled = g->bypass = 0;
    }
    return RIDGE_OK;
}

ridge_status rl_settle_groups(rl_groups *groups) {
    int64_t count = 0;
    for (int i = 0; i < groups->threads; i++)
        count += groups->groupers[i].table.count;
    if (!groups->partitions && count <= LEAST_SLOTS)
        groups->partition_bits = 0;
    return empty_groupers(groups, true);
}

static ridge_status admit_nulls(rl_groups *groups, const ridge_column *columns) {
    const int old_words = groups->layout.words;
    RL_TRY(empty_groupers(groups, true));
    rl_admit_nulls(&groups->layout, columns);
    groups->threads = 0;
    return groups->partitions
               ? rl_move_partitions(groups, groups->partitions->table.capacity, old_words)
               : RIDGE_OK;
}

/* A short input gets small tables, which are replaced if it goes on and fills them. */
static ridge_status provide_groupers(rl_groups *groups) {
    const int threads = rl_thread_limit(groups->context);
    int64_t capacity = LEAST_LOCAL_GROUPS;
    while (capacity < groups->rows_seen &&
           2 * capacity * groups->layout.words * (int64_t)sizeof(uint64_t) <= MOST_LOCAL_BYTES)
        capacity *= 2;
    bool is_enough = threads <= groups->threads;
    for (int i = 0; i < groups->threads && capacity > groups->local_capacity; i++)
        is_enough &= !groups->groupers[i].is_full;
    if (is_enough)
        return RIDGE_OK;
    RL_TRY(empty_groupers(groups, true));
    return make_groupers(groups, threads, capacity);
}

ridge_status rl_admit_rows(rl_groups *groups, const ridge_column *columns, int64_t first_row) {
    if (rl_meets_new_nulls(&groups->layout, columns))
        RL_TRY(admit_nulls(groups, columns));
    if (first_row / RL_TERMS_PER_CARRY > groups->first_row / RL_TERMS_PER_CARRY) {
        RL_TRY(empty_groupers(groups, true));
        RL_TRY(rl_carry_partitions(groups));
    }
    groups->first_row = first_row;
    return RIDGE_OK;
}

ridge_status rl_begin_grouping(void *state, const ridge_column *columns, int64_t first_row,
                               int64_t *rows) {
    rl_groups *groups = state;
    RL_TRY(rl_admit_rows(groups, columns, first_row));
    const int64_t threads = rl_thread_limit(groups->context);
    const int64_t chunk_rows = rl_chunk_rows(&groups->layout);
    const int64_t slots =
        groups->partitions ? groups->partitions->table.capacity << groups->partition_bits : 0;
    const int64_t wanted = rl_max(threads * ROUND_ROWS_PER_THREAD, ROUND_ROWS_PER_SLOT * slots);
    *rows = rl_min(*rows, rl_min(wanted, MOST_ROUND_BYTES / chunk_bytes(groups) * chunk_rows));
    if (groups->filling_rows)
        *rows = rl_min(*rows, threads * groups->filling_rows * 3 / 4);
    *rows = rl_min(*rows, RL_TERMS_PER_CARRY - first_row % RL_TERMS_PER_CARRY);
    groups->rows_seen += *rows;
    RL_TRY(provide_groupers(groups));
    const bool may_spill = groups->layout.has_text || groups->rows_seen > groups->local_capacity;
    const int64_t chunks = *rows / chunk_rows + rl_min(*rows, threads << groups->partition_bits);
    const int64_t bytes = may_spill * chunks * chunk_bytes(groups);
    /* Batches differ a little in their rows. */
    return bytes > groups->spill.bytes
               ? rl_reserve(groups->context, &groups->spill, bytes + bytes / 8)
               : RIDGE_OK;
}

/* Tables that fill, but only with many rows for each group, are best emptied just before they would
 * spill. Rounds are then cut to that length, for as long as the tables keep filling. */
ridge_status rl_end_grouping(void *state) {
    rl_groups *groups = state;
    int64_t rows = 0, count = 0, most = 0;
    bool has_filled = false;
    for (const rl_grouper *g = groups->groupers; g < groups->groupers + groups->threads; g++) {
        rows += g->absorbed;
        count += g->table.count;
        most = rl_max(most, g->table.count);
        has_filled |= g->table.count == groups->local_capacity;
    }
    const bool is_turning =
        (has_filled || (groups->filling_rows && most > groups->local_capacity / 4)) &&
        rows >= REPAYING_ROWS * count;
    groups->filling_rows = is_turning ? rows * groups->local_capacity / rl_max(count, 1) : 0;
    return empty_groupers(groups, is_turning);
}

rl_consumer rl_groups_consumer(rl_groups *groups) {
    return (rl_consumer){{"vectorised evaluator, into hash aggregation", rl_group_block, groups,
                          FLOPS_PER_WORD * (double)groups->layout.words},
                         true,
                         rl_begin_grouping,
                         rl_end_grouping};
}
