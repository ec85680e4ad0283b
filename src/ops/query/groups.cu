/* Hash aggregation. The rows first find their groups in one table, whose slots point at a row that
 * has the keys. The groups are then numbered in the order of their first rows, and each accumulator
 * is an array that one pass fills. All of it is integer additions and maxima, so the order of the
 * atomics changes no bit. */
#include "ops/query/fields.cuh"
#include "ops/query/quotient.h"

using Word = unsigned long long;

/* ---- Finding ---- */

/* The finaliser of SplitMix64. */
DEVICE uint64_t mixed(uint64_t word) {
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

DEVICE unsigned first_row_in(Word slot) {
    return (unsigned)slot % (1U << RL_SLOT_ROW_BITS);
}

DEVICE bool is_same_group(const rl_find_parameters &p, Word slot, Word own) {
    if ((slot ^ own) >> RL_SLOT_ROW_BITS)
        return false;
    const unsigned rows[] = {first_row_in(slot), first_row_in(own)};
    for (const rl_field *key = p.keys; !p.tags_are_keys && key < p.keys + p.key_count; key++) {
        const Cells<2> cells(*key, rows);
        if (!cells.nulls[0] != !cells.nulls[1] ||
            (!cells.nulls[0] && canonical(*key, cells.bits[0]) != canonical(*key, cells.bits[1])))
            return false;
    }
    return true;
}

/* Linear probing. A slot's tag never changes, so a cached copy is good until it shows that the row
 * must write. Returns the groups that it made, or past the most if it finds no place. */
DEVICE Word probe(const rl_find_parameters &p, Word own, bool writes, unsigned &place, Word &seen) {
    for (int probes = 0; probes < p.most_probes; probes++) {
        if (writes) {
            seen = *(volatile Word *)&p.slots[place];
            if (seen == RL_EMPTY_SLOT &&
                (seen = atomicCAS(&p.slots[place], RL_EMPTY_SLOT, own)) == RL_EMPTY_SLOT)
                return 1;
        }
        if (seen == RL_EMPTY_SLOT || is_same_group(p, seen, own)) {
            if (writes && own < seen)
                atomicMin(&p.slots[place], own);
            return 0;
        }
        place = (place + 1) & ((1ULL << p.slot_bits) - 1);
        if (!writes)
            seen = p.slots[place];
    }
    seen = 0;
    return p.most_groups + 1;
}

KERNEL(groups_find, rl_find_parameters, THREADS, 5) {
    const TileRows rows(p.rows);
    uint64_t keys[ITEMS] = {};
    await_earlier_work();
    const bool is_overfull = threadIdx.x == 0 && *(volatile Word *)p.groups > (Word)p.most_groups;
    for (const rl_field *key = p.keys; key < p.keys + p.key_count; key++) {
        const Cells<ITEMS> cells(*key, rows.at);
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint64_t word = cells.nulls[i] ? 0 : canonical(*key, cells.bits[i]);
            keys[i] = key->nulls ? 2 * keys[i] + (cells.nulls[i] != 0) : keys[i];
            keys[i] =
                (p.tags_are_keys ? keys[i] << 8 * key->width : mixed(keys[i] + p.seed)) ^ word;
        }
    }
    if (__syncthreads_or(is_overfull))
        return;
    unsigned places[ITEMS];
    Word own[ITEMS], seen[ITEMS], made = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const uint64_t hash = mixed(keys[i] + p.seed);
        own[i] = (p.tags_are_keys ? keys[i] : hash) << RL_SLOT_ROW_BITS | rows.at[i];
        places[i] = (unsigned)(hash >> (64 - p.slot_bits));
        seen[i] = p.slots[places[i]];
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        made += probe(p, own[i], false, places[i], seen[i]);
        const bool writes = own[i] < seen[i];
        if (__ballot_sync(~0U, writes)) {
            /* The first of a run of equal keys spares the others their atomics. */
            const Word previous = __shfl_sync(~0U, own[i], threadIdx.x - 1);
            const bool leads = threadIdx.x % WARP == 0 || (previous ^ own[i]) >> RL_SLOT_ROW_BITS;
#pragma unroll 1
            for (int turn = 0; turn < 2; turn++) {
                if (writes && leads != turn)
                    made += probe(p, own[i], true, places[i], seen[i]);
                __syncwarp();
            }
        }
        if (rows.has(i))
            p.places[rows.at[i]] = places[i];
    }
    if (__ballot_sync(~0U, made != 0)) {
        made = warp_sum(made);
        if (threadIdx.x % WARP == 0)
            atomicAdd(p.groups, made);
    }
}

/* An item for each full slot, with the first row above the slot's number. */
KERNEL(groups_list, rl_find_parameters, THREADS, 8) {
    const uint64_t slot = (uint64_t)blockIdx.x * RL_TABLE_TILE + threadIdx.x;
    Word seen[ITEMS];
    await_earlier_work();
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        seen[i] = p.slots[slot + i * THREADS];
    unsigned *length = shared_memory<unsigned>() + 2, own = 0;
    Word *first = shared_memory<Word>();
    if (threadIdx.x == 0)
        *length = 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        own += seen[i] != RL_EMPTY_SLOT;
    Word place = own ? atomicAdd(length, own) : 0;
    __syncthreads();
    if (threadIdx.x == 0 && *length)
        *first = atomicAdd(p.groups, (Word)*length);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (seen[i] != RL_EMPTY_SLOT)
            p.list.items[*first + place++] =
                (uint64_t)first_row_in(seen[i]) << 32 | (slot + i * THREADS);
}

/* Once those are sorted: gives each slot its group, and leaves the list of first rows. */
KERNEL(groups_number, rl_find_parameters, THREADS, 8) {
    const int group = blockIdx.x * THREADS + threadIdx.x;
    await_earlier_work();
    if (group < p.list.count) {
        p.places[(uint32_t)p.list.items[group]] = group;
        p.list.items[group] >>= 32;
    }
}

/* ---- Accumulating. Frequent groups come early, so a block keeps the first ones to itself, and in
 * several copies if they are few. Its rows are a range, which spreads sorted keys. ---- */

using Parameters = rl_accumulate_parameters;

/* Neighbouring threads take the LIMBS words of one row, whose atomics then travel as one. It calls
 * term(bits, is_null, group) for a batch, and then add(term, group). */
template <int LIMBS, typename Term, typename Add>
DEVICE void for_each_row(const Parameters &p, Term term, Add add) {
    constexpr int BATCH = 4, STEP = THREADS / LIMBS;
    const unsigned start = blockIdx.x * p.block_rows,
                   end = min(start + p.block_rows, (unsigned)p.rows);
    for (unsigned first = start + threadIdx.x / LIMBS; first < end; first += BATCH * STEP) {
        unsigned rows[BATCH], groups[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            rows[i] = first + i * STEP < end ? first + i * STEP : first;
            groups[i] = p.groups[rows[i]];
        }
        const Cells<BATCH> cells(p.values, rows);
        if (LIMBS == 1 && p.of_slots) {
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                groups[i] = p.of_slots[groups[i]];
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                p.groups[rows[i]] = groups[i];
        }
        decltype(term(0, false, 0)) terms[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            terms[i] = term(widened(p.values, cells.bits[i]), cells.nulls[i] != 0, groups[i]);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (first + i * STEP < end)
                add(terms[i], groups[i]);
    }
}

DEVICE void clear_private_words(int count) {
    for (int i = threadIdx.x; i < count; i += THREADS)
        shared_memory<Word>()[i] = 0;
    await_earlier_work();
    __syncthreads();
}

/* Shared memory adds only 32 bits at a time, so the halves of a word lie apart there. */
template <int LIMBS, typename Term> DEVICE void add_limbs(const Parameters &p, Term term) {
    const int words = p.private_groups * p.copies * LIMBS;
    const unsigned limb = threadIdx.x % LIMBS, own = threadIdx.x & (p.copies * LIMBS - 1);
    unsigned *low = shared_memory<unsigned>(), *high = low + words;
    clear_private_words(words);
    for_each_row<LIMBS>(p, term, [&](Word value, unsigned group) {
        if (!value)
            return;
        if (group >= (unsigned)p.private_groups) {
            atomicAdd(&p.words[(Word)group * LIMBS + limb], value);
            return;
        }
        const unsigned place = group * p.copies * LIMBS + own;
        const Word sum = value + atomicAdd(&low[place], (unsigned)value);
        if (sum >> 32)
            atomicAdd(&high[place], (unsigned)(sum >> 32));
    });
    __syncthreads();
    for (int i = threadIdx.x; i < p.private_groups * LIMBS; i += THREADS) {
        Word sum = 0;
        for (int copy = 0; copy < p.copies; copy++) {
            const int place = (i / LIMBS * p.copies + copy) * LIMBS + i % LIMBS;
            sum += (Word)high[place] << 32 | low[place];
        }
        if (sum)
            atomicAdd(&p.words[i], sum);
    }
}

/* A group's value is the low part of its word. Most rows find that they need no atomic. */
template <typename T, typename Term>
DEVICE void keep_highest(const Parameters &p, T *values, Term term) {
    constexpr int STRIDE = sizeof(Word) / sizeof(T);
    T *own = shared_memory<T>();
    clear_private_words(p.private_groups * p.copies);
    for_each_row<1>(
        p,
        [&](uint64_t bits, bool is_null, unsigned group) {
            const T known = group < (unsigned)p.private_groups ? 0 : values[(Word)group * STRIDE];
            const T value = is_null ? 0 : term(bits, group);
            return value > known ? value : 0;
        },
        [&](T value, unsigned group) {
            if (value && group < (unsigned)p.private_groups)
                atomicMax(&own[group * p.copies + (threadIdx.x & (p.copies - 1))], value);
            else if (value)
                atomicMax(&values[(Word)group * STRIDE], value);
        });
    __syncthreads();
    for (int group = threadIdx.x; group < p.private_groups; group += THREADS) {
        T best = 0;
        for (int copy = 0; copy < p.copies; copy++)
            best = max(best, own[group * p.copies + copy]);
        if (best > values[group * STRIDE])
            atomicMax(&values[group * STRIDE], best);
    }
}

#define ACCUMULATE(name) KERNEL(groups_##name, Parameters, THREADS, 6)

/* Counts the NULLs, or without flags the rows. */
ACCUMULATE(count) {
    add_limbs<1>(
        p, [&](uint64_t, bool is_null, unsigned) { return (Word)(is_null || !p.values.nulls); });
}

/* The low half has no sign, and the high one has. */
ACCUMULATE(sum_integers) {
    add_limbs<2>(p, [](uint64_t bits, bool is_null, unsigned) -> Word {
        return is_null ? 0 : threadIdx.x % 2 ? (Word)((int64_t)bits >> 32) : (uint32_t)bits;
    });
}

ACCUMULATE(best) {
    const uint64_t flip = p.wants_least ? ~0ULL : 0;
    keep_highest(p, p.words, [&](uint64_t bits, unsigned) -> Word {
        if (p.values.encoding == RL_REAL_BITS)
            return (bits & ~RL_SIGN_BIT) > 0x7ff0000000000000 ? ~0ULL
                                                              : rl_ordered_bits(bits) ^ flip;
        return bits ^ flip ^
               (p.values.encoding == RL_UNSIGNED_BITS && p.values.width == 8 ? 0 : RL_SIGN_BIT);
    });
}

/* Every group's base is final before a term is added. */
ACCUMULATE(bases) {
    unsigned *halves = reinterpret_cast<unsigned *>(p.headers);
    keep_highest(p, halves, [&](uint64_t bits, unsigned group) -> unsigned {
        const unsigned special = rl_special_of(bits);
        unsigned *specials = halves + 2 * (Word)group + 1;
        if (special && special & ~*(volatile unsigned *)specials)
            atomicOr(specials, special);
        return special ? 0 : rl_base_for(rl_position_of(bits));
    });
}

/* The lowest 32 bits of value * 2^shift, rounded down. */
DEVICE uint32_t digit_of(uint64_t value, int shift) {
    return shift >= 32 || shift <= -64 ? 0
                                       : (uint32_t)(shift >= 0 ? value << shift : value >> -shift);
}

DEVICE int shift_of(const Parameters &p, uint64_t bits, unsigned group) {
    return (int)rl_position_of(bits) - *reinterpret_cast<const int32_t *>(p.headers + group);
}

ACCUMULATE(sum_reals) {
    add_limbs<RL_SUM_LIMBS>(p, [&](uint64_t bits, bool is_null, unsigned group) -> Word {
        const int shift = shift_of(p, bits, group) - threadIdx.x % RL_SUM_LIMBS * RL_BIN_BITS;
        const Word digit =
            is_null || rl_special_of(bits) ? 0 : digit_of(rl_mantissa_of(bits), shift);
        return bits & RL_SIGN_BIT ? -digit : digit;
    });
}

ACCUMULATE(sum_squares) {
    add_limbs<RL_SQUARE_LIMBS>(p, [&](uint64_t bits, bool is_null, unsigned group) -> Word {
        const int shift =
            2 * shift_of(p, bits, group) - threadIdx.x % RL_SQUARE_LIMBS * RL_BIN_BITS;
        const uint64_t mantissa = is_null || rl_special_of(bits) ? 0 : rl_mantissa_of(bits);
        return digit_of(mantissa * mantissa, shift) |
               digit_of(__umul64hi(mantissa, mantissa), shift + 64);
    });
}

/* ---- Results, as group_results.c gives them ---- */

DEVICE uint64_t best_of(const rl_result_parameters &p, uint64_t state) {
    const uint64_t word = p.wants_least ? ~state : state;
    if (p.out.encoding != RL_REAL_BITS)
        return word ^ RL_SIGN_BIT;
    const double value = state == ~0ULL ? (double)NAN : bits_as<double>(rl_bits_of_ordered(word));
    return p.out.width == 8 ? bits_as<uint64_t>(value) : bits_as<uint32_t>((float)value);
}

DEVICE double quotient_of(const rl_result_parameters &p, int64_t group, int64_t count) {
    const int given = p.headers ? RL_SUM_LIMBS : 2;
    const uint64_t header = p.headers ? p.headers[group] : -RL_LOWEST_EXPONENT;
    uint64_t limbs[RL_SUM_LIMBS];
#pragma unroll
    for (int i = 0; i < RL_SUM_LIMBS; i++)
        limbs[i] = i < given ? p.words[group * given + i] : 0;
    return rl_quotient_of_limbs(limbs, (int32_t)header, (uint32_t)(header >> 32),
                                p.is_mean ? count : 1);
}

KERNEL(groups_result, rl_result_parameters, THREADS, 2) {
    const int64_t group = blockIdx.x * THREADS + threadIdx.x;
    await_earlier_work();
    if (group >= p.groups)
        return;
    const int64_t count = (int64_t)(p.rows[group] - (p.null_counts ? p.null_counts[group] : 0));
    uint64_t bits = count;
    if (count && p.form == RL_INTEGER_RESULT) {
        const uint64_t low = p.words[2 * group];
        const int64_t high = (int64_t)(p.words[2 * group + 1] + (low >> 32));
        bits = (uint64_t)high << 32 | (uint32_t)low;
        if (high != (int32_t)high)
            atomicMax(p.overflow, (Word)p.rank);
    } else if (count && p.form == RL_QUOTIENT_RESULT) {
        bits = bits_as<uint64_t>(quotient_of(p, group, count));
    } else if (count && p.form == RL_BEST_RESULT) {
        bits = best_of(p, p.words[group]);
    }
    with_width(p.out.width, [&](auto element) {
        reinterpret_cast<decltype(element) *>(const_cast<char *>(p.out.data))[group] =
            (decltype(element))bits;
    });
    if (p.out.nulls)
        const_cast<uint8_t *>(p.out.nulls)[group] = !count;
}
