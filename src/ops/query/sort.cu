/* Ordering rows. An item is some bits of a row's keys above the row's number, and items are sorted
 * by a least-significant-digit radix sort: count, scan, scatter. */
#include "ops/query/fields.cuh"

constexpr int WARPS = THREADS / WARP;
static_assert((int)RL_DIGITS == THREADS, "a thread looks after each digit");

/* ---- One digit. A block takes a range of the items, so the sort is stable. ---- */

DEVICE unsigned digit_of(const rl_radix_parameters &p, uint64_t item) {
    return (unsigned)(item >> p.shift) % RL_DIGITS;
}

/* The sum of the earlier threads' values. `shared` has a word for each warp. */
DEVICE unsigned exclusive_sum(unsigned value, unsigned *shared) {
    const unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    unsigned sum = value;
#pragma unroll
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        const unsigned earlier = __shfl_sync(~0U, sum, lane - distance);
        sum += lane >= distance ? earlier : 0;
    }
    if (lane == WARP - 1)
        shared[warp] = sum;
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < WARPS - 1; i++)
        sum += i < warp ? shared[i] : 0;
    return sum - value;
}

KERNEL(radix_count, rl_radix_parameters, THREADS, 8) {
    constexpr int COPIES = 8, BATCH = 8;
    unsigned *counts = shared_memory<unsigned>();
    const int first = blockIdx.x * p.block_items, end = min(p.count - first, p.block_items);
    for (int i = 0; i < COPIES; i++)
        counts[i * THREADS + threadIdx.x] = 0;
    await_earlier_work();
    __syncthreads();
    for (int at = threadIdx.x; at < end; at += BATCH * THREADS) {
        uint64_t items[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            items[i] = p.from[first + min(at + i * THREADS, end - 1)];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (at + i * THREADS < end)
                atomicAdd(&counts[digit_of(p, items[i]) * COPIES + threadIdx.x % COPIES], 1U);
    }
    __syncthreads();
    unsigned sum = 0;
    for (int i = 0; i < COPIES; i++)
        sum += counts[threadIdx.x * COPIES + i];
    p.counts[threadIdx.x * p.blocks + blockIdx.x] = sum;
}

/* A block for each digit. */
KERNEL(radix_scan, rl_radix_parameters, THREADS, 4) {
    constexpr int EACH = RL_TABLE_BLOCKS / THREADS;
    unsigned *row = p.counts + blockIdx.x * p.blocks, counts[EACH], own = 0;
    const int first = threadIdx.x * EACH;
    await_earlier_work();
#pragma unroll
    for (int i = 0; i < EACH; i++)
        own += counts[i] = first + i < p.blocks ? row[first + i] : 0;
    unsigned sum = exclusive_sum(own, shared_memory<unsigned>());
#pragma unroll
    for (int i = 0; i < EACH; sum += counts[i++])
        if (first + i < p.blocks)
            row[first + i] = sum;
    if (threadIdx.x == THREADS - 1)
        p.counts[RL_DIGITS * p.blocks + blockIdx.x] = sum;
}

DEVICE unsigned lanes_with(unsigned digit) {
    unsigned lanes = ~0U;
#pragma unroll
    for (int bit = 0; bit < RL_DIGIT_BITS; bit++) {
        const bool is_set = digit >> bit & 1;
        const unsigned set = __ballot_sync(~0U, is_set);
        lanes &= is_set ? set : ~set;
    }
    return lanes;
}

/* A tile is first put in order in shared memory, so that each digit's items leave side by side.
 * Those past the end have the highest digit, and stay last. */
KERNEL(radix_scatter, rl_radix_parameters, THREADS, RL_RADIX_BLOCKS) {
    constexpr int EACH = RL_RADIX_ITEMS;
    uint64_t *sorted = shared_memory<uint64_t>();
    unsigned *counts = reinterpret_cast<unsigned *>(sorted + RL_RADIX_TILE);
    unsigned *moves = counts + WARPS * RL_DIGITS, *spare = moves + RL_DIGITS;
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    unsigned *own_counts = counts + warp * RL_DIGITS;
    const int first = blockIdx.x * p.block_items, end = min(p.count - first, p.block_items);
    await_earlier_work();
    unsigned next = exclusive_sum(p.counts[RL_DIGITS * p.blocks + threadIdx.x], spare) +
                    p.counts[threadIdx.x * p.blocks + blockIdx.x];
    for (int tile = 0; tile < end; tile += RL_RADIX_TILE) {
        uint64_t items[EACH];
        unsigned ranks[EACH];
#pragma unroll
        for (int i = 0; i < EACH; i++) {
            const int at = tile + (warp * EACH + i) * WARP + lane;
            items[i] = at < end ? __ldcs(p.from + first + at) : ~0ULL;
        }
        for (int i = lane; i < RL_DIGITS; i += WARP)
            own_counts[i] = 0;
        __syncwarp();
#pragma unroll
        for (int i = 0; i < EACH; i++) {
            const unsigned digit = digit_of(p, items[i]), peers = lanes_with(digit);
            ranks[i] = own_counts[digit] + __popc(peers & ((1U << lane) - 1));
            __syncwarp();
            if (peers >> lane == 1)
                own_counts[digit] = ranks[i] + 1;
            __syncwarp();
        }
        __syncthreads();
        unsigned total = 0;
#pragma unroll
        for (int i = 0; i < WARPS; i++)
            total += counts[i * RL_DIGITS + threadIdx.x];
        unsigned place = exclusive_sum(total, spare);
        moves[threadIdx.x] = next - place;
        next += total;
#pragma unroll
        for (int i = 0; i < WARPS; i++) {
            const unsigned count = counts[i * RL_DIGITS + threadIdx.x];
            counts[i * RL_DIGITS + threadIdx.x] = place;
            place += count;
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < EACH; i++)
            sorted[own_counts[digit_of(p, items[i])] + ranks[i]] = items[i];
        __syncthreads();
#pragma unroll 8
        for (int i = threadIdx.x; i < RL_RADIX_TILE; i += THREADS)
            if (tile + i < end)
                p.to[moves[digit_of(p, sorted[i])] + i] = sorted[i];
    }
}

/* ---- Keys ---- */

using Parameters = rl_key_parameters;

DEVICE uint64_t value_of(const rl_key_part &part, uint64_t bits, bool is_null) {
    if (part.is_flag)
        return is_null != part.nulls_first;
    return is_null ? 0
                   : ((ordered_word(part.field, bits) ^ part.flip) - part.lowest) >> part.dropped;
}

/* Calls visit(row, word, is_null) for the first part of every row. A thread's rows are the grid's
 * size apart, and its whole warp makes each call. Rows past the end are negative. */
template <typename Visit> DEVICE void for_each_word(const Parameters &p, Visit visit) {
    constexpr int BATCH = 8;
    const rl_key_part &part = p.parts[0];
    const unsigned step = gridDim.x * THREADS, count = p.rows;
    await_earlier_work();
    for (unsigned first = blockIdx.x * THREADS; first < count; first += BATCH * step) {
        unsigned rows[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            rows[i] = min(first + i * step + threadIdx.x, count - 1);
        const Cells<BATCH> cells(part.field, rows);
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            visit(first + i * step + threadIdx.x < count ? (int)rows[i] : -1,
                  ordered_word(part.field, cells.bits[i]) ^ part.flip, cells.nulls[i] != 0);
    }
}

KERNEL(sort_range, Parameters, THREADS, 4) {
    using Word = unsigned long long;
    rl_word_range own = {};
    for_each_word(p, [&](int, Word word, bool is_null) {
        own.has_null |= is_null;
        if (!is_null)
            own = {max(own.highest, word), max(own.lowest_inverted, ~word), own.ones | word,
                   own.zeros | ~word, own.has_null};
    });
    auto *range = static_cast<rl_word_range *>(p.result);
    const auto raise = [](Word *known, Word word) {
        word = warp_reduce(word, [](Word a, Word b) { return max(a, b); });
        if (threadIdx.x % WARP == 0 && word > *(volatile Word *)known)
            atomicMax(known, word);
    };
    const auto unite = [](Word *known, Word word) {
        word = warp_reduce(word, [](Word a, Word b) { return a | b; });
        if (threadIdx.x % WARP == 0 && word & ~*(volatile Word *)known)
            atomicOr(known, word);
    };
    raise(&range->highest, own.highest);
    raise(&range->lowest_inverted, own.lowest_inverted);
    unite(&range->ones, own.ones);
    unite(&range->zeros, own.zeros);
    unite(&range->has_null, own.has_null);
}

KERNEL(sort_encode, Parameters, THREADS, 5) {
    const TileRows places(p.list.count);
    unsigned rows[ITEMS];
    uint64_t keys[ITEMS] = {};
    await_earlier_work();
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        rows[i] = p.is_listed && places.has(i) ? row_in(p.list, p.list.items[places.at[i]])
                                               : places.at[i];
    for (const rl_key_part *part = p.parts; part < p.parts + p.part_count; part++) {
        const Cells<ITEMS> cells(part->field, rows);
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            const uint64_t value = value_of(*part, cells.bits[i], cells.nulls[i]);
            keys[i] |= part->shift < 0 ? value >> -part->shift : value << part->shift;
        }
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (places.has(i))
            p.list.items[places.at[i]] = (keys[i] & p.mask) | rows[i];
}

DEVICE bool comes_before(const Parameters &p, uint64_t item, uint64_t other) {
    const unsigned rows[] = {row_in(p.list, item), row_in(p.list, other)};
    for (const rl_key_part *part = p.parts; part < p.parts + p.part_count; part++) {
        const Cells<2> cells(part->field, rows);
        const uint64_t a = value_of(*part, cells.bits[0], cells.nulls[0]);
        const uint64_t b = value_of(*part, cells.bits[1], cells.nulls[1]);
        if (a != b)
            return a < b;
    }
    return rows[0] < rows[1];
}

/* How far an item must move that ties with a neighbour. In a short run it counts those that come
 * before it. A long run is only checked, and sets the counter if it is out of order. */
DEVICE int move_among_ties(const Parameters &p, int place) {
    constexpr int LONGEST = 32;
    const uint64_t *items = p.list.items + place;
    const auto ties = [&](int distance) {
        return (unsigned)(place + distance) < (unsigned)p.list.count &&
               !((items[distance] ^ *items) & p.mask);
    };
    const bool is_long = ties(-LONGEST) || ties(LONGEST);
    int before = 0, after = 0, earlier = 0;
    while (!is_long && ties(-before - 1))
        before++;
    while (!is_long && ties(after + 1))
        after++;
    if (is_long || before + after >= LONGEST) {
        if (ties(-1) && comes_before(p, *items, items[-1]))
            *p.counter = 1;
        return 0;
    }
    for (int i = -before; i <= after; i++)
        earlier += i && comes_before(p, items[i], *items);
    return earlier - before;
}

/* After a sort by the first bits of the keys. */
KERNEL(sort_ties, Parameters, THREADS, 5) {
    const TileRows places(p.list.count);
    await_earlier_work();
    uint64_t items[ITEMS];
    unsigned tied = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        const unsigned at = places.at[i];
        items[i] = p.list.items[at];
        const uint64_t before = p.list.items[at - (at > 0)],
                       after = p.list.items[min(at + 1, places.count - 1)];
        tied |= (unsigned)(places.has(i) &
                           (!((before ^ items[i]) & p.mask) | !((after ^ items[i]) & p.mask)))
                << i;
    }
    auto *sorted = static_cast<uint64_t *>(p.result);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        if (places.has(i) && !(tied >> i & 1))
            sorted[places.at[i]] = items[i];
    for (; tied; tied &= tied - 1) {
        const int place = places.first + __popc(~tied & (tied - 1)) * THREADS;
        sorted[place + move_among_ties(p, place)] = p.list.items[place];
    }
}

/* ---- The first few rows. Deal the rows into more hands than are wanted: the k-th lowest of the
 * hands' minima is then a bound that at least k rows reach, and seldom many more. ---- */

DEVICE uint64_t first_word(const Parameters &p, uint64_t word, bool is_null) {
    return !is_null ? word : p.parts[0].nulls_first ? 0 : ~0ULL;
}

/* The result has the minima inverted, for p.mask + 1 hands. */
KERNEL(top_minima, Parameters, THREADS, 4) {
    unsigned long long best = 0;
    for_each_word(p, [&](int row, uint64_t word, bool is_null) {
        if (row >= 0)
            best = max(best, (unsigned long long)~first_word(p, word, is_null));
    });
    atomicMax(static_cast<unsigned long long *>(p.result) +
                  ((blockIdx.x * THREADS + threadIdx.x) & p.mask),
              best);
}

/* Lists the rows that reach the bound, in any order, and counts on past the list's end. */
KERNEL(top_candidates, Parameters, THREADS, 4) {
    bool is_full = false;
    for_each_word(p, [&](int row, uint64_t word, bool is_null) {
        const bool reaches = row >= 0 && !is_full && first_word(p, word, is_null) <= p.bound;
        const uint64_t place = claim_place(p.counter, reaches);
        is_full |= place > (uint64_t)p.list.count;
        if (reaches && place < (uint64_t)p.list.count)
            p.list.items[place] = row;
    });
}
