/* The aggregates that visit every element of a window, which may have any size and footprint. A
 * thread has a few outputs, one above the other. */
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
FOR_BOTH_WIDTHS(select, select_rank, 2)

KERNEL(window_sum, Parameters, RL_STACK_THREADS, 3) {
    reduce_footprint<CountedSum>(p, Pixels<double>{p.tiles});
}

KERNEL(window_moments, Parameters, RL_STACK_THREADS, 2) {
    reduce_footprint<Moments>(p, Pixels<double>{p.tiles});
}
