/* Percentiles whose cost grows with the side of the window, and not with its area. */
#include "ops/window/totals.cuh"
#include "window/stack_place.cuh"

template <typename Format>
DEVICE auto read_key(const Format &format, const char *plane, int64_t down, int64_t across) {
    auto key = format.fill();
    if (plane && down != RL_FILLED && across != RL_FILLED)
        format.with_decoder([&](auto element, auto decode) {
            key = decode(__ldg(reinterpret_cast<const decltype(element) *>(plane + down + across)));
        });
    return key;
}

template <typename Key>
DEVICE void store_key(const StackPlace &place, Keys<Key> keys, int y, Key key) {
    const Key results[] = {key};
    keys.with_encoder([&](auto encode) { place.store(results, 0, y, threadIdx.x % WARP, encode); });
}

/* ---- Radix selection on bit planes. A word has one bit of a whole row of a window. ---- */

struct __align__(8) Line {
    uint32_t words[2];

    __device__ uint32_t under(unsigned lane) const {
        return shift_right(words[0], words[1], lane);
    }
};

/* Each bit of the keys has `p.slots` lines, with the planes of a row side by side. So a window's
 * lines are neighbours. After the highest bit come the lines that mark NaN. */
template <typename Key> DEVICE void slice_bits(const Parameters &p, const StackPlace &place) {
    const Keys<Key> keys{p.keys};
    const int lane = threadIdx.x % WARP, bits = 8 * p.keys.width, planes = p.tiles.window_planes;
    const int64_t across[] = {place.column_offset(lane), place.column_offset(lane + WARP)};
    for (int i = 0; i < planes; i++) {
        const char *plane = place.plane_under(i);
        for (int y = threadIdx.x / WARP; y < place.rows + place.window_rows() - 1;
             y += RL_BIT_PLANE_THREADS / WARP) {
            const int64_t down = place.row_offset(y);
            const Key left = read_key(keys, plane, down, across[0]);
            const Key right = read_key(keys, plane, down, across[1]);
            Line *line = shared_memory<Line>() + y * planes + i;
            const auto put = [&](int bit, bool first, bool second) {
                const Line both = {{__ballot_sync(~0U, first), __ballot_sync(~0U, second)}};
                if (!lane)
                    line[bit * p.slots] = both;
            };
#pragma unroll 4
            for (int bit = 0; bit < bits - 1; bit++)
                put(bit, left >> bit & 1, right >> bit & 1);
            put(bits - 1, left >= 0, right >= 0);
            put(bits, left == (Key)p.keys.nan, right == (Key)p.keys.nan);
        }
    }
    __syncthreads();
}

/* From the top, each bit of the result rules out the candidates that do not share it. */
template <int LINES, typename Key>
DEVICE Key select_by_bits(const Parameters &p, const Line *lines) {
    const int lane = threadIdx.x % WARP, bits = 8 * p.keys.width;
    uint32_t candidates[LINES];
    int numbers = p.elements;
#pragma unroll
    for (int i = 0; i < LINES; i++) {
        candidates[i] = p.line_masks[i];
        if (p.keys.is_float)
            numbers -= __popc(candidates[i] & lines[bits * p.slots + i].under(lane));
    }
    int rank = rank_among(p, numbers);
    std::make_unsigned_t<Key> found = 0;
#pragma unroll 1
    for (int bit = bits - 1; bit >= 0; bit--) {
        uint32_t zeros[LINES];
        int count = 0;
#pragma unroll
        for (int i = 0; i < LINES; i++) {
            zeros[i] = candidates[i] & ~lines[bit * p.slots + i].under(lane);
            count += __popc(zeros[i]);
        }
        const uint32_t is_set = count <= rank ? ~0U : 0;
        rank -= count & is_set;
        found = 2 * found + (is_set & 1);
#pragma unroll
        for (int i = 0; i < LINES; i++)
            candidates[i] = (candidates[i] & is_set) ^ zeros[i];
    }
    return (Key)(found + ~rl_highest_key(p.keys.width));
}

template <typename Key> DEVICE void rank_by_bit_planes(const Parameters &p) {
    const StackPlace place(p.tiles);
    const int planes = p.tiles.window_planes;
    await_earlier_work();
    slice_bits<Key>(p, place);
    for (int y = threadIdx.x / WARP; y < place.rows; y += RL_BIT_PLANE_THREADS / WARP) {
        Key key;
        with_constant<1, RL_MOST_MASK_LINES / RL_MASK_LINE_STEP>(
            (place.window_rows() * planes + RL_MASK_LINE_STEP - 1) / RL_MASK_LINE_STEP,
            [&](auto steps) {
                key = select_by_bits<decltype(steps)::value * RL_MASK_LINE_STEP, Key>(
                    p, shared_memory<Line>() + y * planes);
            });
        store_key(place, Keys<Key>{p.keys}, y, key);
    }
}

KERNEL(window_bit_planes_32, Parameters, RL_BIT_PLANE_THREADS, 2) {
    rank_by_bit_planes<int32_t>(p);
}

KERNEL(window_bit_planes_64, Parameters, RL_BIT_PLANE_THREADS, 2) {
    rank_by_bit_planes<int64_t>(p);
}

/* ---- Bytes under a rectangle. A thread moves a histogram down its column (Huang, Yang and Tang,
 * 1979). Two bins share a word, and each thread's words lie in a bank of its own. ---- */

KERNEL(window_histograms, Parameters, WARP, 12) {
    const StackPlace place(p.tiles);
    const Keys<int32_t> keys{p.keys};
    const int lane = threadIdx.x, width = place.window_columns(), height = place.window_rows();
    uint32_t *bins = shared_memory<uint32_t>() + lane;
    uint8_t *line = shared_memory<uint8_t>() + RL_HISTOGRAM_BYTES;
    for (int i = 0; i < 128; i++)
        bins[i * WARP] = 0;
    int level = 128, below = 0;
    const auto count_row = [&](int y, int change) {
        const int64_t down = place.row_offset(y);
        for (int i = 0; i < p.tiles.window_planes; i++) {
            const char *plane = place.plane_under(i);
            __syncwarp();
#pragma unroll 2
            for (int x = lane; x < WARP + width - 1; x += WARP)
                line[x] = (uint8_t)(read_key(keys, plane, down, place.column_offset(x)) + 128);
            __syncwarp();
#pragma unroll 8
            for (int x = 0; x < width; x++) {
                const int bin = line[lane + x];
                /* Unlike a load and a store, this is not waited for. */
                atomicAdd(&bins[bin / 2 * WARP], (uint32_t)change << bin % 2 * 16);
                below += bin < level ? change : 0;
            }
        }
    };
    const auto count_of = [&](int bin) {
        return (int)(bins[bin / 2 * WARP] >> bin % 2 * 16 & 0xffff);
    };
    const int rank = rank_among(p, p.elements);
    await_earlier_work();
    for (int y = 0; y < height - 1; y++)
        count_row(y, 1);
    for (int y = 0; y < place.rows; y++) {
        count_row(y + height - 1, 1);
        while (below > rank)
            below -= count_of(--level);
        while (below + count_of(level) <= rank)
            below += count_of(level++);
        store_key(place, keys, y, level - 128);
        count_row(y, -1);
    }
}
