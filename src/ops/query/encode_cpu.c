/* A block's keys and arguments as lanes of words. */
#include "ops/query/group_loops.h"

#if SIMD_BITS == 64

#include "cpu/simd/digits.h"

#define LOAD(T, data, step, value)                                                                 \
    FOR_ROWS {                                                                                     \
        T x;                                                                                       \
        memcpy(&x, (data) + i * (step) * sizeof x, sizeof x);                                      \
        words[i] = (value);                                                                        \
    }
#define LOAD_INTEGERS(name, T, tag)                                                                \
    case tag:                                                                                      \
        LOAD(T, data, 1, (uint64_t)x) break;

SIMD_INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Integers with their signs extended, or the bits of doubles. `half` chooses among 128 bits. */
static void load(uint64_t *restrict words, const ridge_column *type, const char *restrict data,
                 int half, int64_t count) {
    if (type->form == RIDGE_FORM_BOOL) {
        LOAD(uint8_t, data, 1, x != 0)
    } else if (type->form == RIDGE_FORM_INT128) {
        LOAD(uint64_t, data + half * sizeof x, 2, x)
    } else {
        switch (type->type) {
            RL_INTEGER_TYPES(LOAD_INTEGERS) /* NOLINT(bugprone-signed-char-misuse): a number. */
        case RIDGE_F32:
            LOAD(float, data, 1, bits_of(x))
            break;
        default:
            LOAD(uint64_t, data, 1, x)
        }
    }
}

static void clear_nulls(uint64_t *restrict words, const uint8_t *restrict nulls, int64_t count) {
    if (nulls)
        FOR_ROWS words[i] &= (uint64_t)nulls[i] - 1;
}

/* A whole word for each row is used where it lies. */
static void load_lane(rl_lanes *lanes, int lane, const ridge_column *type, const rl_vector *vector,
                      int half) {
    if (type->form == RIDGE_FORM_NUMBER && rl_size_of(type->type) == sizeof(uint64_t) &&
        !vector->nulls && (uintptr_t)vector->data % sizeof(uint64_t) == 0) {
        lanes->lanes[lane] = (const uint64_t *)vector->data;
        return;
    }
    load(lanes->room[lane], type, vector->data, half, lanes->count);
    clear_nulls(lanes->room[lane], vector->nulls, lanes->count);
}

SIMD_INLINE ridge_text text_in(const rl_vector *vector, int64_t row) {
    ridge_text text;
    memcpy(&text, vector->data + row * sizeof text, sizeof text);
    return text.length > 0 ? text : (ridge_text){"", 0};
}

static void encode_text_key(uint64_t *restrict first, uint64_t *restrict second, rl_vector vector,
                            int64_t count) {
    FOR_ROWS {
        ridge_text text;
        memcpy(&text, vector.data + i * sizeof text, sizeof text);
        if (__builtin_expect(vector.nulls && vector.nulls[i], false)) {
            first[i] = 0;
            second[i] = (uint64_t)RL_NULL_TEXT << 56;
        } else if (text.length > RL_SHORT_TEXT) {
            first[i] = (uintptr_t)text.bytes;
            second[i] = (uint64_t)text.length | (uint64_t)RL_LONG_TEXT << 56;
        } else {
            const int64_t length = rl_max(text.length, 0);
            uint64_t words[2];
            load_short(words, length ? text.bytes : vector.data, length);
            first[i] = words[0];
            second[i] = words[1] | (uint64_t)length << 56;
        }
    }
}

static void encode_real_key(uint64_t *restrict words, const ridge_column *type,
                            const char *restrict data, int64_t count) {
    if (type->type == RIDGE_F64) {
        LOAD(double, data, 1, rl_canonical_bits(x))
    } else {
        LOAD(uint32_t, data, 1, x << 1 > 0xff000000 ? 0x7fc00000 : x << 1 ? x : 0)
    }
}

static void encode_key(const rl_group_layout *layout, const rl_group_key *key,
                       const rl_vector *vector, rl_lanes *lanes) {
    const int lane = layout->key_words[key->word].lane;
    const int64_t count = lanes->count;
    const rl_kind kind = rl_kind_of(&key->type);
    const uint8_t *restrict nulls = vector->nulls;
    uint64_t *restrict shared = lanes->room[lane];
    if (kind == RL_TEXT) {
        encode_text_key(shared, lanes->room[lane + 1], *vector, count);
        return;
    }
    if (key->flag_word == key->word) {
        uint64_t words[RL_BLOCK];
        const uint64_t mask = ((uint64_t)1 << (key->flag_shift - key->shift)) - 1;
        const int shift = key->shift;
        if (kind == RL_FLOAT)
            encode_real_key(words, &key->type, vector->data, count);
        else
            load(words, &key->type, vector->data, 0, count);
        clear_nulls(words, nulls, count);
        FOR_ROWS shared[i] = (shift ? shared[i] : 0) | (words[i] & mask) << shift;
    } else if (kind == RL_DOUBLE) {
        encode_real_key(shared, &key->type, vector->data, count);
        clear_nulls(shared, nulls, count);
    } else {
        for (int half = 0; half <= (key->type.form == RIDGE_FORM_INT128); half++)
            load_lane(lanes, lane + half, &key->type, vector, half);
    }
    if (!nulls)
        return;
    uint64_t *flags = lanes->room[layout->key_words[key->flag_word].lane];
    const int shift = key->flag_shift;
    FOR_ROWS flags[i] |= (uint64_t)nulls[i] << shift;
}

/* NaN is the best of either extreme. */
static void encode_extreme(const rl_accumulator *accumulator, const rl_vector *vector,
                           rl_lanes *lanes) {
    const ridge_column *type = &accumulator->type;
    const int64_t count = lanes->count;
    const int halves = accumulator->words;
    for (int part = 0; part < halves; part++) {
        uint64_t *restrict words = lanes->room[accumulator->lane + part];
        uint64_t flip = accumulator->wants_least ? UINT64_MAX : 0;
        load(words, type, vector->data, halves - 1 - part, count);
        if (rl_is_real(rl_kind_of(type))) {
            FOR_ROWS words[i] = (words[i] & ~RL_SIGN_BIT) > 0x7ff0000000000000
                                    ? UINT64_MAX
                                    : rl_ordered_bits(words[i]) ^ flip;
        } else {
            flip ^= part || (type->form == RIDGE_FORM_NUMBER && type->type == RIDGE_U64)
                        ? 0
                        : RL_SIGN_BIT;
            FOR_ROWS words[i] ^= flip;
        }
        clear_nulls(words, vector->nulls, count);
    }
}

static void encode_argument(const rl_accumulator *accumulator, const rl_vector *vector,
                            rl_lanes *lanes) {
    const int64_t count = lanes->count;
    const int lane = accumulator->lane;
    const uint8_t *nulls = vector->nulls;
    uint64_t *restrict words = lanes->room[lane];
    if (accumulator->takes_states || accumulator->kind == RL_BEST_TEXT) {
        FOR_ROWS {
            const ridge_text text = nulls && nulls[i] ? (ridge_text){"", -1} : text_in(vector, i);
            words[i] = (uintptr_t)text.bytes;
            lanes->room[lane + 1][i] = (uint64_t)(text.length + 1);
        }
    } else if (accumulator->kind == RL_COUNT_NULLS) {
        FOR_ROWS words[i] = nulls ? nulls[i] : 0;
    } else if (accumulator->kind >= RL_BEST_WORD) {
        encode_extreme(accumulator, vector, lanes);
    } else {
        for (int half = 0; half <= (accumulator->kind == RL_SUM_WIDE); half++)
            load_lane(lanes, lane + half, &accumulator->type, vector, half);
    }
}

void SIMD_NAME(rl_encode_lanes)(const rl_group_layout *layout, const rl_block *block,
                                rl_lanes *lanes) {
    const int64_t count = lanes->count = block->rows;
    lanes->first_row = block->first;
    for (int lane = 0; lane < layout->lanes; lane++)
        lanes->lanes[lane] = lanes->room[lane];
    for (int j = 0; j < layout->key_word_count && layout->flags; j++)
        if (layout->key_words[j].role == RL_FLAG_WORD)
            memset(lanes->room[layout->key_words[j].lane], 0, count * sizeof(uint64_t));
    for (const rl_group_key *key = layout->keys; key < layout->keys + layout->key_count; key++)
        encode_key(layout, key, &block->columns[key->input], lanes);
    for (int j = 0; j < layout->accumulator_count; j++)
        encode_argument(&layout->accumulators[j], &block->columns[layout->accumulators[j].input],
                        lanes);
}

#endif
