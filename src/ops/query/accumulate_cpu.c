/* Adding lanes to their groups' accumulators. */
#include "ops/query/group_loops.h"

#if SIMD_BITS == 64

#include "cpu/simd/digits.h"

enum { SPECIAL_EXPONENT = 0x7ff, MOST_SUMS = 3, BASE_PROBES = 4 };

SIMD_INLINE uint64_t sign_of(uint64_t bits) {
    return (uint64_t)((int64_t)bits >> 63);
}

/* False for an infinity or NaN, which it notes instead. */
static __attribute__((noinline)) bool make_room(rl_binned *sum, bool has_squares, uint64_t bits) {
    const uint32_t special = rl_special_of(bits);
    sum->specials |= special;
    if (!special && rl_position_of(bits) - sum->base > RL_MOST_SHIFT)
        rl_rebase_binned(sum, has_squares, rl_base_for(rl_position_of(bits)));
    return !special;
}

SIMD_INLINE void add_term(rl_binned *sum, uint64_t bits, bool has_squares) {
    const int64_t position = rl_position_of(bits);
    const bool is_unusual =
        position - sum->base > RL_MOST_SHIFT || position + 1 == SPECIAL_EXPONENT;
    if (__builtin_expect(is_unusual, false) && !make_room(sum, has_squares, bits))
        return;
    const int64_t shift = position - sum->base;
    const uint64_t mantissa = rl_mantissa_of(bits);
    add_digits(sum->limbs, digits_of(mantissa, shift), sign_of(bits));
    const unsigned __int128 square = (unsigned __int128)mantissa * mantissa;
    for (int half = 0; half < 2 && has_squares; half++) {
        const int64_t low = 2 * shift - (int64_t)half * RL_SUM_LIMBS * RL_BIN_BITS;
        add_digits(sum->limbs + (ptrdiff_t)(1 + half) * RL_SUM_LIMBS,
                   digits_of((uint64_t)square, low) | digits_of((uint64_t)(square >> 64), low + 64),
                   0);
    }
}

SIMD_INLINE rl_binned *sum_in(const rl_lanes *lanes, int64_t row, int place) {
    return (rl_binned *)(lanes->entries[row] + place);
}

SIMD_INLINE void add_terms(const rl_accumulator *accumulator, const rl_lanes *lanes,
                           bool has_squares) {
    const int64_t count = lanes->count;
    const uint64_t *bits = lanes->lanes[accumulator->lane];
    const int place = accumulator->place;
    FOR_ROWS add_term(sum_in(lanes, i, place), bits[i], has_squares);
}

/* A column's groups mostly have one base. Its terms can then be put in their bins by whole vectors,
 * before their groups are looked at. */
typedef struct scaled {
    _Alignas(RL_CACHE_LINE) uint64_t magnitudes[RL_BLOCK][2];
    const uint64_t *bits;
    int32_t base;
    bool has_signs;
} scaled;

/* False if a few rows' groups differ in their bases, or a term is too large for theirs. */
static bool scale(const rl_accumulator *accumulator, const rl_lanes *lanes, scaled *restrict s) {
    const int64_t count = lanes->count;
    const uint64_t *restrict bits = s->bits = lanes->lanes[accumulator->lane];
    const int64_t base = s->base = sum_in(lanes, 0, accumulator->place)->base;
    for (int probe = 1; probe <= BASE_PROBES; probe++)
        if (sum_in(lanes, (count - 1) * probe / BASE_PROBES, accumulator->place)->base != base)
            return false;
    const int64_t highest = rl_min(base + RL_MOST_SHIFT, SPECIAL_EXPONENT - 2);
    uint64_t signs = 0, excess = 0;
    FOR_ROWS {
        const int64_t shift = rl_position_of(bits[i]) - base;
        const uint64_t kept = rl_mantissa_of(bits[i]) >> rl_clamp(-shift, 0, 63);
        const uint64_t shifted = kept << (rl_max(shift, 0) & 63);
        s->magnitudes[i][0] = shift < 64 ? shifted : 0;
        s->magnitudes[i][1] = shift < 64 ? kept >> rl_clamp(64 - shift, 0, 63) : shifted;
        signs |= bits[i];
        excess |= (uint64_t)(highest - rl_position_of(bits[i]));
    }
    s->has_signs = sign_of(signs);
    return !sign_of(excess);
}

static __attribute__((noinline)) void add_stray(rl_binned *sum, uint64_t bits) {
    add_term(sum, bits, false);
}

/* Of neighbouring accumulators. A row waits for the last one of its group, and with few groups only
 * other sums can fill that time. */
SIMD_INLINE void add_scaled(const scaled *restrict s, const rl_lanes *lanes, int place, int sums,
                            bool has_signs) {
    const int64_t count = lanes->count;
#pragma GCC unroll 4
    FOR_ROWS {
        uint64_t *entry = lanes->entries[i] + place;
        SIMD_UNROLL
        for (int j = 0; j < sums; j++) {
            rl_binned *sum = (rl_binned *)(entry + (ptrdiff_t)j * (1 + RL_SUM_LIMBS));
            if (__builtin_expect(sum->base == s[j].base, true))
                add_digits(sum->limbs, load_digits(s[j].magnitudes[i]),
                           has_signs ? sign_of(s[j].bits[i]) : 0);
            else
                add_stray(sum, s[j].bits[i]);
        }
    }
}

#define ADD_SCALED(sums)                                                                           \
    (has_signs ? add_scaled(s, lanes, accumulators->place, sums, true)                             \
               : add_scaled(s, lanes, accumulators->place, sums, false))

/* Returns how many accumulators it took, of the `left` from these on. */
static int add_sums(const rl_accumulator *accumulators, int left, const rl_lanes *lanes) {
    scaled s[MOST_SUMS];
    bool has_signs = false;
    int sums = 0;
    for (; sums < rl_min(left, MOST_SUMS) && accumulators[sums].kind == RL_SUM_REALS &&
           !accumulators[sums].takes_states && scale(&accumulators[sums], lanes, &s[sums]);
         sums++)
        has_signs |= s[sums].has_signs;
    if (!sums)
        add_terms(accumulators, lanes, false);
    else if (sums == 1)
        ADD_SCALED(1);
    else if (sums == 2)
        ADD_SCALED(2);
    else
        ADD_SCALED(MOST_SUMS);
    return (int)rl_max(sums, 1);
}

/* Those that are too rare for a loop of their own. */
static void merge_rows(const rl_accumulator *accumulator, rl_group_table *table,
                       const rl_lanes *lanes) {
    const int64_t count = lanes->count;
    const uint64_t *first = lanes->lanes[accumulator->lane];
    const uint64_t *second = lanes->lanes[accumulator->lane + 1];
    const size_t bytes = accumulator->words * sizeof(uint64_t);
    uint64_t other[2 + RL_SUM_LIMBS + RL_SQUARE_LIMBS];
    FOR_ROWS {
        other[0] = first[i];
        other[1] = second[i];
        other[2] = (uint64_t)((int64_t)second[i] >> 63);
        if (accumulator->takes_states && second[i] != bytes + 1) {
            table->has_met_misfit = true;
            continue;
        }
        if (accumulator->takes_states)
            memcpy(other, rl_pointer_in(first[i]), bytes);
        if (lanes->entries[i] != lanes->spare_entry)
            rl_merge_accumulator(accumulator, table, lanes->entries[i] + accumulator->place, other);
    }
}

void SIMD_NAME(rl_accumulate_lanes)(const rl_group_layout *layout, rl_group_table *table,
                                    const rl_lanes *lanes) {
    const int64_t count = lanes->count;
    for (int j = 0; j < layout->accumulator_count; j++) {
        const rl_accumulator *accumulator = &layout->accumulators[j];
        const uint64_t *values = lanes->lanes[accumulator->lane];
        const int place = accumulator->place;
        switch (accumulator->takes_states ? RL_BEST_TEXT : accumulator->kind) {
        case RL_COUNT_NULLS:
            FOR_ROWS lanes->entries[i][place] += values[i];
            break;
        case RL_SUM_INTEGERS:
#pragma GCC unroll 2
            FOR_ROWS rl_add_integer(lanes->entries[i] + place, values[i]);
            break;
        case RL_SUM_REALS:
            j += add_sums(accumulator, layout->accumulator_count - j, lanes) - 1;
            break;
        case RL_SUM_SQUARES:
            add_terms(accumulator, lanes, true);
            break;
        case RL_BEST_WORD:
            FOR_ROWS {
                uint64_t *best = lanes->entries[i] + place;
                *best = values[i] > *best ? values[i] : *best;
            }
            break;
        default:
            merge_rows(accumulator, table, lanes);
        }
    }
}

#endif
