/* The aggregates that visit every element of a window, which may have any size and footprint. A
 * thread has a few outputs, one above the other. */
#include "ops/window/median.h"
#include "ops/window/totals.cuh"
#include "window/stack_tile.cuh"

constexpr int RUN = RL_STACK_RUN, PITCH = RL_STACK_PITCH;

/* Calls visit(output, value) for each element of the window, under each of the thread's outputs. */
template <typename Tile, typename Visit>
DEVICE void for_each_element(const Parameters &p, const Tile &tile, bool is_loaded, Visit visit) {
    tile.for_each_block([&](const WindowBlock &block) {
        for (int plane = 0; plane < p.tiles.window_planes; plane++) {
            if (!is_loaded)
                tile.load(block, tile.plane_under(plane));
            for (int i = 0; i < block.rows; i++) {
                const int place =
                    (plane * tile.window_rows() + block.row + i) * tile.window_columns();
                for (int j = 0; j < block.columns; j++) {
                    if (p.mask && !__ldg(p.mask + place + block.column + j))
                        continue;
#pragma unroll
                    for (int k = 0; k < RUN; k++)
                        visit(k, Tile::own_inputs()[(k + i) * PITCH + j]);
                }
            }
        }
    });
}

template <typename Total, typename Format>
DEVICE void reduce_footprint(const Parameters &p, Format format) {
    using Value = typename Format::Value;
    const StackTile<Format> tile(p.tiles, format);
    await_earlier_work();
    Total totals[RUN];
    for_each_element(p, tile, false, [&](int k, Value value) { totals[k].add(p, value); });
    Value results[RUN];
#pragma unroll
    for (int k = 0; k < RUN; k++)
        results[k] = totals[k].result(p);
    tile.store(results);
}

template <typename Key> DEVICE void find_minimum(const Parameters &p) {
    reduce_footprint<Least<Key>>(p, Keys<Key>{p.keys});
}

template <typename Key> DEVICE void order(Key &low, Key &high) {
    const Key least = low < high ? low : high;
    high = low < high ? high : low;
    low = least;
}

/* Each row of inputs is sorted once, for all the windows that hold it. */
template <int SIDE, typename Key>
DEVICE void median_of_squares(const Parameters &p, Key (&results)[RUN]) {
    Key lines[RUN + 4][5];
#pragma unroll
    for (int y = 0; y < RUN + SIDE - 1; y++) {
#pragma unroll
        for (int j = 0; j < SIDE; j++)
            lines[y][j] = StackTile<Keys<Key>>::own_inputs()[y * PITCH + j];
        RL_SORT_SIDE(order, lines[y], SIDE);
        if (y < SIDE - 1)
            continue;
        Key square[5][5];
#pragma unroll
        for (int j = 0; j < SIDE; j++) {
#pragma unroll
            for (int i = 0; i < SIDE; i++)
                square[j][i] = lines[y - i][j];
            RL_SORT_SIDE(order, square[j], SIDE);
        }
        const Key highest = square[SIDE - 1][SIDE - 1];
        RL_MEDIAN_OF_SORTED(order, square, SIDE);
        results[y - (SIDE - 1)] =
            p.keys.is_float && highest == (Key)p.keys.nan ? highest : square[SIDE / 2][SIDE / 2];
    }
}

template <typename Key> DEVICE void find_median(const Parameters &p) {
    const StackTile<Keys<Key>> tile(p.tiles, {p.keys});
    const WindowBlock block = tile.block_at(0, 0);
    await_earlier_work();
    admit_later_work();
    tile.load(block, tile.plane_under(0));
    Key results[RUN];
    if (block.rows == 3)
        median_of_squares<3>(p, results);
    else
        median_of_squares<5>(p, results);
    tile.store(results);
}

/* The wanted key is the highest that has no more keys below it than its rank. Its bits are found
 * one at a time, from the top. */
template <typename Key> DEVICE void select_rank(const Parameters &p) {
    const StackTile<Keys<Key>> tile(p.tiles, {p.keys});
    await_earlier_work();
    bool is_loaded = false;
    Key bounds[RUN] = {}, found[RUN] = {};
    int ranks[RUN] = {};
    /* One round more counts the numbers, which lie below NaN. */
    const int bits = 8 * p.keys.width;
    for (int bit = bits; bit >= 0; bit--) {
        int below[RUN] = {};
#pragma unroll
        for (int k = 0; k < RUN; k++)
            bounds[k] =
                bit == bits ? (Key)p.keys.nan : (Key)((uint64_t)found[k] + ((uint64_t)1 << bit));
        if (bit < bits || p.keys.is_float) {
            for_each_element(p, tile, is_loaded,
                             [&](int k, Key key) { below[k] += key < bounds[k]; });
            is_loaded = tile.is_one_block();
        }
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            if (bit < bits) {
                found[k] = below[k] <= ranks[k] ? bounds[k] : found[k];
                continue;
            }
            ranks[k] = rank_among(p, p.keys.is_float ? below[k] : p.elements);
            found[k] = (Key)~rl_highest_key(p.keys.width);
        }
    }
    tile.store(found);
}

#define FOR_BOTH_WIDTHS(name, function, blocks)                                                    \
    KERNEL(window_##name##_32, Parameters, RL_STACK_THREADS, blocks) {                             \
        function<int32_t>(p);                                                                      \
    }                                                                                              \
    KERNEL(window_##name##_64, Parameters, RL_STACK_THREADS, 2) {                                  \
        function<int64_t>(p);                                                                      \
    }
FOR_BOTH_WIDTHS(minimum, find_minimum, 3)
FOR_BOTH_WIDTHS(median, find_median, 4)
FOR_BOTH_WIDTHS(select, select_rank, 2)

KERNEL(window_sum, Parameters, RL_STACK_THREADS, 3) {
    reduce_footprint<CountedSum>(p, Pixels<double>{p.tiles});
}

KERNEL(window_moments, Parameters, RL_STACK_THREADS, 2) {
    reduce_footprint<Moments>(p, Pixels<double>{p.tiles});
}
