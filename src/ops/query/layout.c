/* Where a group's keys and accumulators lie. */
#include "base/hash.h"
#include "ops/query/groups.h"

static int add_key_word(rl_group_layout *layout, rl_word_role role) {
    layout->key_words[layout->key_word_count] =
        (rl_word_of_key){role, layout->lanes++, layout->words++};
    return layout->key_word_count++;
}

static void lay_out_keys(rl_group_layout *layout) {
    int shared = -1, used = 64;
    for (rl_group_key *key = layout->keys; key < layout->keys + layout->key_count; key++) {
        const bool is_text = rl_kind_of(&key->type) == RL_TEXT;
        const int bits = is_text ? 128 : 8 * (int)rl_element_bytes(&key->type);
        if (bits >= 64) {
            key->word = add_key_word(layout, is_text ? RL_TEXT_WORD : RL_PLAIN_WORD);
            key->flag_word = -1;
            if (bits > 64)
                add_key_word(layout, RL_PLAIN_WORD);
            layout->has_text_keys |= is_text;
            continue;
        }
        if (used + bits + 1 > 64) {
            shared = add_key_word(layout, RL_PLAIN_WORD);
            used = 0;
        }
        key->word = key->flag_word = shared;
        key->shift = used;
        key->flag_shift = used + bits;
        used += bits + 1;
    }
    layout->has_text = layout->has_text_keys;
}

/* Aggregates of one input share what they can. */
static int accumulator_for(rl_group_layout *layout, const rl_aggregate *aggregate,
                           rl_accumulation kind) {
    enum { BINNED = 1 + RL_SUM_LIMBS };
    static const struct {
        int lanes, words;
    } sizes[] = {[RL_COUNT_NULLS] = {1, 1},
                 [RL_SUM_INTEGERS] = {1, 2},
                 [RL_SUM_WIDE] = {2, 3},
                 [RL_SUM_REALS] = {1, BINNED},
                 [RL_SUM_SQUARES] = {1, BINNED + RL_SQUARE_LIMBS},
                 [RL_BEST_WORD] = {1, 1},
                 [RL_BEST_WIDE] = {2, 2},
                 [RL_BEST_TEXT] = {2, 2}};
    const bool wants_least = kind >= RL_BEST_WORD && aggregate->reduction == RL_REDUCE_MIN;
    const bool takes_states = aggregate->form == RL_OF_STATES;
    for (int i = 0; i < layout->accumulator_count; i++) {
        const rl_accumulator *known = &layout->accumulators[i];
        if (known->kind == kind && known->input == aggregate->input &&
            known->wants_least == wants_least)
            return i;
    }
    const int words = sizes[kind].words + takes_states;
    layout->accumulators[layout->accumulator_count] =
        (rl_accumulator){kind,          aggregate->type, aggregate->input, layout->lanes,
                         layout->words, words,           wants_least,      takes_states};
    layout->lanes += takes_states ? 2 : sizes[kind].lanes;
    layout->words += words;
    layout->has_text |= kind == RL_BEST_TEXT;
    return layout->accumulator_count++;
}

static rl_accumulation accumulation_of(const rl_aggregate *aggregate) {
    const rl_kind kind = rl_kind_of(&aggregate->type);
    const bool is_wide = aggregate->type.form == RIDGE_FORM_INT128;
    if (rl_is_extreme(aggregate->reduction))
        return kind == RL_TEXT ? RL_BEST_TEXT : is_wide ? RL_BEST_WIDE : RL_BEST_WORD;
    if (aggregate->reduction >= RL_REDUCE_VARIANCE)
        return RL_SUM_SQUARES;
    return rl_is_real(kind) ? RL_SUM_REALS : is_wide ? RL_SUM_WIDE : RL_SUM_INTEGERS;
}

ridge_status rl_lay_out_groups(rl_arena *arena, rl_group_layout *layout) {
    void *words, *accumulators;
    RL_TRY(rl_arena_alloc(arena, 3 * (int64_t)sizeof(rl_word_of_key) * layout->key_count, &words));
    RL_TRY(rl_arena_alloc(arena, 2 * (int64_t)sizeof(rl_accumulator) * layout->aggregate_count,
                          &accumulators));
    layout->key_words = words;
    layout->accumulators = accumulators;
    layout->words = RL_HEADER_WORDS;
    /* The clock and the address keep the hash from anyone who would choose colliding keys. */
    layout->seeds[0] = rl_hash_word(rl_nanoseconds(), (uintptr_t)layout);
    layout->seeds[1] = rl_hash_word(layout->seeds[0], (uintptr_t)&words) | 1;
    lay_out_keys(layout);
    for (int i = 0; i < layout->aggregate_count; i++) {
        rl_aggregate *aggregate = &layout->aggregates[i];
        aggregate->nulls = -1;
        aggregate->accumulator =
            aggregate->reduction == RL_REDUCE_COUNT
                ? -1
                : accumulator_for(layout, aggregate, accumulation_of(aggregate));
    }
    return RIDGE_OK;
}

static bool key_needs_flag(const rl_group_key *key, const ridge_column *columns) {
    return columns[key->input].nulls && key->flag_word < 0 && rl_kind_of(&key->type) != RL_TEXT;
}

static bool needs_null_count(const rl_aggregate *aggregate, const ridge_column *columns) {
    return columns[aggregate->input].nulls && aggregate->nulls < 0 &&
           aggregate->form != RL_OF_STATES;
}

bool rl_meets_new_nulls(const rl_group_layout *layout, const ridge_column *columns) {
    bool meets = false;
    for (int i = 0; i < layout->key_count; i++)
        meets |= key_needs_flag(&layout->keys[i], columns);
    for (int i = 0; i < layout->aggregate_count; i++)
        meets |= needs_null_count(&layout->aggregates[i], columns);
    return meets;
}

void rl_admit_nulls(rl_group_layout *layout, const ridge_column *columns) {
    for (rl_group_key *key = layout->keys; key < layout->keys + layout->key_count; key++) {
        if (!key_needs_flag(key, columns))
            continue;
        key->flag_shift = layout->flags++ % 64;
        key->flag_word =
            key->flag_shift ? layout->key_word_count - 1 : add_key_word(layout, RL_FLAG_WORD);
    }
    for (int i = 0; i < layout->aggregate_count; i++) {
        rl_aggregate *aggregate = &layout->aggregates[i];
        if (needs_null_count(aggregate, columns))
            aggregate->nulls = accumulator_for(layout, aggregate, RL_COUNT_NULLS);
    }
}
