/* Hash aggregation. The rows first find their groups in one table, whose slots point at a row that
 * has the keys. The groups are then numbered in the order of their first rows, and each accumulator
 * is an array that one pass fills. All of it is integer additions and maxima, so the order of the
 * atomics changes no bit. */
#include "ops/query/fields.cuh"
#include "ops/query/quotient.h"

using Word = unsigned long long;

/* ---- Finding ---- */

constexpr uint64_t HASHED = 1ULL << RL_TAG_BITS;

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
    for (const rl_field *key = p.keys;
         own >> RL_SLOT_ROW_BITS & HASHED && key < p.keys + p.key_count; key++) {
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
    uint64_t hashes[ITEMS] = {}, tags[ITEMS] = {};
    await_earlier_work();
    const bool is_overfull = threadIdx.x == 0 && *(volatile Word *)p.groups > (Word)p.most_groups;
    for (int k = 0; k < p.key_count; k++) {
        const rl_field &key = p.keys[k];
        const Cells<ITEMS> cells(key, rows.at);
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint64_t word = cells.nulls[i] ? 0 : canonical(key, cells.bits[i]);
            const uint64_t flag = cells.nulls[i] != 0;
            hashes[i] = mixed((hashes[i] ^ word) + p.seed) + flag * p.seed;
            tags[i] |= word >> p.tag_bits[k]
                           ? HASHED
                           : (word << (key.nulls != nullptr) | flag) << p.tag_shifts[k];
        }
    }
    if (__syncthreads_or(is_overfull))
        return;
    unsigned places[ITEMS];
    Word own[ITEMS], seen[ITEMS], made = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        own[i] = (tags[i] & HASHED ? hashes[i] | HASHED : tags[i]) << RL_SLOT_ROW_BITS | rows.at[i];
        places[i] = (unsigned)(hashes[i] >> (64 - p.slot_bits));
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

/* A row, as far as an accumulator goes. `bits` are widened, and 0 for NULL. */
struct Term {
    uint64_t bits;
    unsigned group;
    bool has_value;
};

/* Calls look_up(group) for a batch of rows, and then add(term, what that gave). A whole warp makes
 * each call, and a row past the end has no value. */
template <typename LookUp, typename Add>
DEVICE void for_each_row(const Parameters &p, LookUp look_up, Add add) {
    const unsigned start = blockIdx.x * p.block_rows,
                   end = min(start + p.block_rows, (unsigned)p.rows);
    for (unsigned first = start + threadIdx.x; first - threadIdx.x % WARP < end;
         first += ITEMS * THREADS) {
        unsigned rows[ITEMS], groups[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            rows[i] = min(first + i * THREADS, end - 1);
            groups[i] = first + i * THREADS < end ? p.groups[rows[i]] : 0;
        }
        Cells<ITEMS> cells(p.values, rows);
        decltype(look_up(0)) known[ITEMS];
#pragma unroll
        for (int i = 0; i < ITEMS; i++)
            known[i] = first + i * THREADS < end ? look_up(groups[i]) : 0;
        cells.widen(p.values);
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const bool has_value = first + i * THREADS < end && !cells.nulls[i];
            add(Term{has_value ? cells.bits[i] : 0, groups[i], has_value}, known[i],
                first + i * THREADS);
        }
    }
}

DEVICE void clear_private_words(int count) {
    for (int i = threadIdx.x; i < count; i += THREADS)
        shared_memory<Word>()[i] = 0;
    await_earlier_work();
    __syncthreads();
}

/* Sums of LIMBS words for each group. Shared memory adds only 32 bits at a time, so the halves of a
 * word lie apart there. */
template <int LIMBS> struct Limbs {
    const Parameters &p;
    const int pitch = p.private_groups * p.copies;
    unsigned *const low = shared_memory<unsigned>(), *const high = low + LIMBS * pitch;

    __device__ explicit Limbs(const Parameters &parameters) : p(parameters) {
        clear_private_words(LIMBS * pitch);
    }

    /* digit(bits, scale, limb) is what a value adds to a limb, and 0 for bits that are. */
    template <typename Digit>
    __device__ void add(unsigned group, uint64_t bits, int scale, Digit digit) const {
        const unsigned lane = threadIdx.x % WARP;
        if (group < (unsigned)p.private_groups) {
#pragma unroll
            for (int limb = 0; limb < LIMBS; limb++) {
                const int place = limb * pitch + group * p.copies + (lane & (p.copies - 1));
                Word sum = digit(bits, scale, limb);
                if (sum)
                    sum += atomicAdd(&low[place], (unsigned)sum);
                if (sum >> 32)
                    atomicAdd(&high[place], (unsigned)(sum >> 32));
            }
            bits = 0;
        }
        if (LIMBS > 1 && !__ballot_sync(~0U, bits != 0))
            return;
            /* Neighbouring lanes take the limbs of one row, whose atomics then travel as one. */
#pragma unroll 1
        for (unsigned owner = lane / LIMBS; owner < WARP; owner += WARP / LIMBS) {
            const auto from_owner = [&](auto value) {
                return LIMBS > 1 ? __shfl_sync(~0U, value, owner) : value;
            };
            const Word first = (Word)from_owner(group) * LIMBS;
            const uint64_t theirs = from_owner(bits);
            const Word value = digit(theirs, from_owner(scale), lane % LIMBS);
            if (value)
                atomicAdd(&p.words[first + lane % LIMBS], value);
        }
    }

    __device__ void publish() const {
        __syncthreads();
        for (int i = threadIdx.x; i < p.private_groups * LIMBS; i += THREADS) {
            Word sum = 0;
            for (int copy = 0; copy < p.copies; copy++) {
                const int place = i % LIMBS * pitch + i / LIMBS * p.copies + copy;
                sum += (Word)high[place] << 32 | low[place];
            }
            if (sum)
                atomicAdd(&p.words[i], sum);
        }
    }
};

/* A group's value is the low part of its word. Most rows find that they need no atomic. */
template <typename T, typename Value>
DEVICE void keep_highest(const Parameters &p, T *values, Value value_of) {
    constexpr int STRIDE = 8 / sizeof(T);
    T *own = shared_memory<T>();
    clear_private_words(p.private_groups * p.copies);
    for_each_row(
        p,
        [&](unsigned group) {
            return group < (unsigned)p.private_groups ? 0 : values[(Word)group * STRIDE];
        },
        [&](Term term, T known, unsigned) {
            const T value = term.has_value ? value_of(term) : 0;
            if (value > known && term.group < (unsigned)p.private_groups)
                atomicMax(&own[term.group * p.copies + (threadIdx.x & (p.copies - 1))], value);
            else if (value > known)
                atomicMax(&values[(Word)term.group * STRIDE], value);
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

#define ACCUMULATE(name) KERNEL(groups_##name, Parameters, THREADS, RL_ACCUMULATING_BLOCKS)

/* Counts the rows while it turns their slots into groups, or else their NULLs. */
ACCUMULATE(count) {
    const Limbs<1> counts(p);
    const unsigned end = min((blockIdx.x + 1) * p.block_rows, (unsigned)p.rows);
    for_each_row(
        p, [&](unsigned place) { return p.of_slots ? p.of_slots[place] : place; },
        [&](Term term, unsigned group, unsigned row) {
            if (p.of_slots && row < end)
                p.groups[row] = group;
            if (row < end && term.has_value == (p.of_slots != nullptr))
                counts.add(group, 1, 0, [](uint64_t bits, int, int) { return (Word)bits; });
        });
    counts.publish();
}

/* The low half has no sign, and the high one has. */
ACCUMULATE(sum_integers) {
    const Limbs<2> sums(p);
    for_each_row(
        p, [](unsigned) { return 0; },
        [&](Term term, int, unsigned) {
            sums.add(term.group, term.bits, 0, [](uint64_t bits, int, int limb) -> Word {
                return limb ? (Word)((int64_t)bits >> 32) : (uint32_t)bits;
            });
        });
    sums.publish();
}

ACCUMULATE(best) {
    const uint64_t flip = p.wants_least ? ~0ULL : 0;
    const bool is_u64 = p.values.encoding == RL_UNSIGNED_BITS && p.values.width == 8;
    keep_highest(p, p.words, [&](Term term) -> Word {
        if (p.values.encoding == RL_REAL_BITS)
            return rl_special_of(term.bits) == RL_HAS_NAN ? ~0ULL
                                                          : rl_ordered_bits(term.bits) ^ flip;
        return term.bits ^ flip ^ (is_u64 ? 0 : RL_SIGN_BIT);
    });
}

/* Every group's base is final before a term is added. */
ACCUMULATE(bases) {
    unsigned *halves = reinterpret_cast<unsigned *>(p.headers);
    keep_highest(p, halves, [&](Term term) -> unsigned {
        const unsigned special = rl_special_of(term.bits);
        unsigned *specials = halves + 2 * (Word)term.group + 1;
        if (special && special & ~*(volatile unsigned *)specials)
            atomicOr(specials, special);
        return special ? 0 : rl_base_for(rl_position_of(term.bits));
    });
}

/* The lowest 32 bits of value * 2^shift, rounded down. */
DEVICE uint32_t digit_of(uint64_t value, int shift) {
    const uint32_t raised = (uint32_t)value << (shift & 31),
                   lowered = (uint32_t)(value >> (-shift & 63));
    return (unsigned)(shift + 63) >= 63 + 32 ? 0 : shift >= 0 ? raised : lowered;
}

/* The digits are taken from a term's mantissa, which keeps the sign bit, and its shift. */
template <int LIMBS, typename Digit> DEVICE void add_reals(const Parameters &p, Digit digit) {
    const Limbs<LIMBS> sums(p);
    for_each_row(
        p, [&](unsigned group) { return *reinterpret_cast<const int32_t *>(p.headers + group); },
        [&](Term term, int base, unsigned) {
            const uint64_t bits = rl_special_of(term.bits) ? 0 : term.bits;
            sums.add(term.group, rl_mantissa_of(bits) | (bits & RL_SIGN_BIT),
                     (int)rl_position_of(bits) - base, digit);
        });
    sums.publish();
}

ACCUMULATE(sum_reals) {
    add_reals<RL_SUM_LIMBS>(p, [](uint64_t bits, int shift, int limb) {
        const Word digit = digit_of(bits & ~RL_SIGN_BIT, shift - limb * RL_BIN_BITS);
        return bits & RL_SIGN_BIT ? -digit : digit;
    });
}

ACCUMULATE(sum_squares) {
    add_reals<RL_SQUARE_LIMBS>(p, [](uint64_t bits, int shift, int limb) -> Word {
        const uint64_t mantissa = bits & ~RL_SIGN_BIT;
        const int low = 2 * shift - limb * RL_BIN_BITS;
        return digit_of(mantissa * mantissa, low) |
               digit_of(__umul64hi(mantissa, mantissa), low + 64);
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
