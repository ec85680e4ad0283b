/* The aggregates on the GPU. A thread has a few outputs, one above the other, so under a rectangle
 * it reduces each row of inputs once for all the windows that hold it. */
#include "ops/window/launch.h"
#include "ops/window/median.h"
#include "ops/window/moments.h"
#include "window/stack_tile.cuh"

using Parameters = rl_window_parameters;
constexpr int RUN = RL_STACK_RUN, PITCH = RL_STACK_PITCH;

/* Calls visit(bits), for the sake of its type: the signed integer of the elements' width. */
template <typename Key, typename Visit> DEVICE void with_width(int width, Visit visit) {
    if constexpr (sizeof(Key) == 4) {
        if (width == 1)
            return visit(int8_t());
        if (width == 2)
            return visit(int16_t());
    }
    visit(Key());
}

template <typename Key>
DEVICE void load_keys(const Parameters &p, const StackTile<Key> &tile, const WindowBlock &block) {
    const Key flip = (Key)p.keys.flip, nan = (Key)p.keys.nan;
    with_width<Key>(p.keys.width, [&](auto own) {
        using Bits = decltype(own);
        const bool is_float = sizeof(Bits) >= 4 && p.keys.is_float;
        tile.template load<Bits>(block, (Key)p.keys.fill, [&](Key bits) {
            return RL_KEY_OF(Key, bits, is_float, flip, nan);
        });
    });
}

template <typename Key>
DEVICE void store_keys(const Parameters &p, const StackTile<Key> &tile, const Key (&keys)[RUN]) {
    with_width<Key>(p.keys.width, [&](auto own) {
        tile.store(keys, [&](Key key) {
            return (decltype(own))RL_BITS_OF(Key, key, p.keys.is_float, (Key)p.keys.flip);
        });
    });
}

/* Calls visit(output, value) for each element of the block, under each of the thread's outputs. */
template <typename T, typename Visit>
DEVICE void for_each_element(const Parameters &p, const WindowBlock &block, Visit visit) {
    const int64_t *size = p.tiles.window.size;
    for (int i = 0; i < block.rows; i++) {
        const int64_t place = (block.plane * size[RL_ROW] + block.row + i) * size[RL_COLUMN];
        for (int j = 0; j < block.columns; j++) {
            if (p.mask && !__ldg(p.mask + place + block.column + j))
                continue;
#pragma unroll
            for (int k = 0; k < RUN; k++)
                visit(k, StackTile<T>::own_inputs()[(k + i) * PITCH + j]);
        }
    }
}

/* A Total starts out empty, and can add a value or another Total. */
template <typename T, typename Total>
DEVICE void reduce_block(const Parameters &p, const WindowBlock &block, Total (&totals)[RUN]) {
    if (p.mask)
        return for_each_element<T>(p, block, [&](int k, T value) { totals[k].add(p, value); });
    for (int y = 0; y < RUN + block.rows - 1; y++) {
        Total line;
#pragma unroll 4
        for (int j = 0; j < block.columns; j++)
            line.add(p, StackTile<T>::own_inputs()[y * PITCH + j]);
#pragma unroll
        for (int k = 0; k < RUN; k++)
            if ((unsigned)(y - k) < (unsigned)block.rows)
                totals[k].merge(line);
    }
}

template <typename Key> struct Least {
    Key key = (Key)rl_highest_key(sizeof(Key));

    __device__ void add(const Parameters &, Key value) {
        key = value < key ? value : key;
    }

    __device__ void merge(const Least &other) {
        key = other.key < key ? other.key : key;
    }
};

struct Sum {
    double total = 0;
    int count = 0;

    __device__ void add(const Parameters &p, double value) {
        if (!p.omits_nan || fabs(value) >= 0)
            merge({value, 1});
    }

    __device__ void merge(const Sum &other) {
        total += other.total;
        count += other.count;
    }

    __device__ double result(ridge_aggregate aggregate) const {
        return aggregate == RIDGE_WINDOW_MEAN ? total / count : total;
    }
};

struct Moments {
    double parts[RL_MOMENTS] = {};

    __device__ void add(const Parameters &p, double value) {
        if (p.omits_nan && !(fabs(value) >= 0))
            return;
        parts[RL_PIVOT] = parts[RL_VALUES] ? parts[RL_PIVOT] : value;
        const double distance = value - parts[RL_PIVOT];
        parts[RL_VALUES]++;
        parts[RL_DISTANCES] += distance;
        parts[RL_SQUARES] = fma(distance, distance, parts[RL_SQUARES]);
    }

    __device__ void merge(const Moments &other) {
        parts[RL_PIVOT] = parts[RL_VALUES] ? parts[RL_PIVOT] : other.parts[RL_PIVOT];
        RL_MERGE_MOMENTS(double, fma, parts, other.parts);
    }

    __device__ double result(ridge_aggregate aggregate) const {
        const double share = 1 / parts[RL_VALUES], mean = parts[RL_DISTANCES] * share;
        const double variance = fma(-mean, mean, parts[RL_SQUARES] * share);
        return variance < 0 ? 0 : aggregate == RIDGE_WINDOW_STD ? sqrt(variance) : variance;
    }
};

template <typename Total> DEVICE void find_statistic(const Parameters &p) {
    const StackTile<double> tile(p.tiles);
    await_earlier_work();
    Total totals[RUN];
    tile.for_each_block([&](const WindowBlock &block) {
        tile.load_pixels(block);
        reduce_block<double>(p, block, totals);
    });
    double results[RUN];
#pragma unroll
    for (int k = 0; k < RUN; k++)
        results[k] = totals[k].result(p.aggregate);
    tile.store_pixels(results);
}

template <typename Key> DEVICE void find_minimum(const Parameters &p) {
    const StackTile<Key> tile(p.tiles);
    await_earlier_work();
    Least<Key> totals[RUN];
    tile.for_each_block([&](const WindowBlock &block) {
        load_keys(p, tile, block);
        reduce_block<Key>(p, block, totals);
    });
    Key results[RUN];
#pragma unroll
    for (int k = 0; k < RUN; k++)
        results[k] = totals[k].key;
    store_keys(p, tile, results);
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
            lines[y][j] = StackTile<Key>::own_inputs()[y * PITCH + j];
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
    const StackTile<Key> tile(p.tiles);
    await_earlier_work();
    const int side = p.tiles.block_rows;
    load_keys(p, tile, WindowBlock{0, 0, 0, side, side});
    Key results[RUN];
    if (side == 3)
        median_of_squares<3>(p, results);
    else
        median_of_squares<5>(p, results);
    store_keys(p, tile, results);
}

/* The wanted key is the highest that has no more keys below it than its rank. Its bits are found
 * one at a time, from the top. */
template <typename Key> DEVICE void select_rank(const Parameters &p) {
    const StackTile<Key> tile(p.tiles);
    await_earlier_work();
    bool is_loaded = false;
    Key bounds[RUN] = {}, found[RUN] = {};
    int below[RUN] = {}, ranks[RUN] = {};
    const auto count_below = [&]() {
#pragma unroll
        for (int k = 0; k < RUN; k++)
            below[k] = 0;
        tile.for_each_block([&](const WindowBlock &block) {
            if (!is_loaded)
                load_keys(p, tile, block);
            for_each_element<Key>(p, block, [&](int k, Key key) { below[k] += key < bounds[k]; });
        });
        is_loaded = tile.is_one_block();
    };
    /* One round more counts the numbers, which lie below NaN. */
    const int bits = 8 * p.keys.width;
    for (int bit = bits; bit >= 0; bit--) {
#pragma unroll
        for (int k = 0; k < RUN; k++)
            bounds[k] =
                bit == bits ? (Key)p.keys.nan : (Key)((uint64_t)found[k] + ((uint64_t)1 << bit));
        if (bit < bits || p.keys.is_float)
            count_below();
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            if (bit < bits) {
                found[k] = below[k] <= ranks[k] ? bounds[k] : found[k];
                continue;
            }
            const int numbers = p.keys.is_float ? below[k] : p.elements;
            const bool gives_nan = p.omits_nan ? !numbers : numbers < p.elements;
            ranks[k] = gives_nan ? p.elements : (int)rl_rank_among(numbers, p.percentile);
            found[k] = (Key)~rl_highest_key(p.keys.width);
        }
    }
    store_keys(p, tile, found);
}

#define FOR_BOTH_WIDTHS(name, function, blocks)                                                    \
    KERNEL(window_##name##_32, Parameters, RL_STACK_THREADS, blocks) {                             \
        function<int32_t>(p);                                                                      \
    }                                                                                              \
    KERNEL(window_##name##_64, Parameters, RL_STACK_THREADS, 2) {                                  \
        function<int64_t>(p);                                                                      \
    }
FOR_BOTH_WIDTHS(minimum, find_minimum, 4)
FOR_BOTH_WIDTHS(median, find_median, 4)
FOR_BOTH_WIDTHS(select, select_rank, 2)

KERNEL(window_sum, Parameters, RL_STACK_THREADS, 3) {
    find_statistic<Sum>(p);
}

KERNEL(window_moments, Parameters, RL_STACK_THREADS, 2) {
    find_statistic<Moments>(p);
}
