/* What a table of groups does for one row at a time: new groups, long text, and merging. */
#include "expr/scalar.h"
#include "ops/query/groups.h"

/* An extreme's text has its capacity before it. */
static int64_t room_for_extreme(int64_t capacity) {
    return (int64_t)sizeof capacity + capacity;
}

int64_t rl_text_needed(const rl_group_layout *layout, const rl_lanes *lanes) {
    int64_t bytes = 0;
    for (int i = 0; i < layout->key_word_count && layout->has_text_keys; i++) {
        if (layout->key_words[i].role != RL_TEXT_WORD)
            continue;
        const uint64_t *seconds = lanes->lanes[layout->key_words[i].lane + 1];
        uint64_t tags = 0;
        for (int64_t row = 0; row < lanes->count; row++)
            tags |= seconds[row];
        for (int64_t row = 0; row < lanes->count && rl_long_length(tags); row++)
            bytes += rl_long_length(seconds[row]) + 1;
    }
    for (int i = 0; i < layout->accumulator_count && layout->has_text; i++) {
        const rl_accumulator *accumulator = &layout->accumulators[i];
        for (int64_t row = 0; row < lanes->count && accumulator->kind == RL_BEST_TEXT; row++)
            bytes += room_for_extreme(2 * (int64_t)lanes->lanes[accumulator->lane + 1][row]);
    }
    return bytes;
}

static char *take_room(rl_group_table *table, int64_t bytes) {
    table->text += bytes;
    table->text_left -= bytes;
    return table->text - bytes;
}

static uint64_t copy_text(char *room, uint64_t pointer, int64_t length) {
    memcpy(room, rl_pointer_in(pointer), (size_t)length);
    room[length] = 0;
    return (uintptr_t)room;
}

typedef struct wanted_key {
    const rl_group_layout *layout;
    const uint64_t *entries;
    const uint64_t *const *lanes;
    int64_t row;
} wanted_key;

static bool has_keys(const void *key, uint32_t group) {
    const wanted_key *wanted = key;
    const rl_group_layout *layout = wanted->layout;
    const uint64_t *entry = wanted->entries + (int64_t)group * layout->words;
    /* Backwards, so that two texts are known to have one length before their bytes are compared. */
    for (int i = layout->key_word_count; i-- > 0;) {
        const rl_word_of_key *word = &layout->key_words[i];
        const uint64_t known = entry[word->place], given = wanted->lanes[word->lane][wanted->row];
        if (known == given)
            continue;
        const int64_t length =
            word->role == RL_TEXT_WORD ? rl_long_length(entry[word->place + 1]) : 0;
        if (!length || memcmp(rl_pointer_in(known), rl_pointer_in(given), (size_t)length) != 0)
            return false;
    }
    return true;
}

uint64_t *rl_find_group(const rl_group_layout *layout, rl_group_table *table, const rl_lanes *lanes,
                        int64_t row) {
    const uint32_t hash = lanes->hashes[row];
    uint64_t *slot = rl_find_slot(&table->index, hash, has_keys,
                                  &(wanted_key){layout, table->entries, lanes->lanes, row});
    if (*slot)
        return table->entries + (int64_t)rl_entry_in(slot) * layout->words;
    if (table->count == table->capacity)
        return NULL;
    uint64_t *entry = table->entries + table->count * layout->words;
    rl_fill_slot(slot, hash, (uint32_t)table->count++);
    memset(entry, 0, layout->words * sizeof *entry);
    entry[RL_FIRST_ROW_PLACE] = (uint64_t)lanes->rows[row];
    for (int i = layout->key_word_count; i-- > 0;) {
        const rl_word_of_key *word = &layout->key_words[i];
        uint64_t *own = &entry[word->place];
        const int64_t length = word->role == RL_TEXT_WORD ? rl_long_length(own[1]) : 0;
        *own = lanes->lanes[word->lane][row];
        if (length)
            *own = copy_text(take_room(table, length + 1), *own, length);
    }
    return entry;
}

/* Over rising input every row is the new maximum, so the room is used again. */
void rl_offer_text(const rl_accumulator *accumulator, rl_group_table *table, uint64_t *state,
                   uint64_t pointer, uint64_t length) {
    char *room = rl_pointer_in(state[0]);
    int64_t capacity = 0;
    if (!length)
        return;
    if (state[1]) {
        const int order = rl_order_bytes(rl_pointer_in(pointer), (int64_t)length - 1, room,
                                         (int64_t)state[1] - 1);
        if (order != (accumulator->wants_least ? -1 : 1))
            return;
        memcpy(&capacity, room - sizeof capacity, sizeof capacity);
    }
    if ((int64_t)length > capacity) {
        capacity = rl_max((int64_t)length, 2 * capacity);
        room = take_room(table, room_for_extreme(capacity));
        room = (char *)memcpy(room, &capacity, sizeof capacity) + sizeof capacity;
    }
    state[0] = copy_text(room, pointer, (int64_t)length - 1);
    state[1] = length;
}

void rl_merge_accumulator(const rl_accumulator *accumulator, rl_group_table *table, uint64_t *state,
                          const uint64_t *other) {
    const int words = accumulator->words - accumulator->takes_states;
    if (accumulator->takes_states)
        state[words] += other[words];
    if (rl_is_binned(accumulator)) {
        rl_merge_binned((rl_binned *)state, (const rl_binned *)other,
                        accumulator->kind == RL_SUM_SQUARES);
    } else if (accumulator->kind == RL_SUM_INTEGERS) {
        rl_add_integer(state, other[0]);
        state[1] += other[1];
    } else if (accumulator->kind == RL_BEST_TEXT) {
        rl_offer_text(accumulator, table, state, other[0], other[1]);
    } else if (accumulator->kind >= RL_BEST_WORD) {
        if (other[0] > state[0] || (other[0] == state[0] && other[words - 1] > state[words - 1]))
            memcpy(state, other, words * sizeof *state);
    } else {
        unsigned __int128 sum = 0;
        for (int i = 0; i < words; i++) {
            sum = (sum >> 64) + state[i] + other[i];
            state[i] = (uint64_t)sum;
        }
    }
}
