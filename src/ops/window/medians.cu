/* The median of a square of 3 or 5. A warp moves down a strip, with a lane for each column of
 * inputs. Each row is sorted once, for all the windows that hold it. */
#include "ops/window/median.h"
#include "ops/window/totals.cuh"
#include "window/stack_column.cuh"

template <typename Key> DEVICE void order(Key &low, Key &high) {
    const Key least = low < high ? low : high;
    high = low < high ? high : low;
    low = least;
}

template <int SIDE, typename Key> DEVICE void sort_row(Key own, Key (&line)[5]) {
#pragma unroll
    for (int j = 0; j < SIDE; j++)
        line[j] = j ? __shfl_sync(~0U, own, threadIdx.x + j) : own;
    RL_SORT_SIDE(order, line, SIDE);
}

template <int SIDE, typename Key> DEVICE Key median_of(const Parameters &p, const Key (*lines)[5]) {
    Key square[5][5];
#pragma unroll
    for (int j = 0; j < SIDE; j++) {
#pragma unroll
        for (int i = 0; i < SIDE; i++)
            square[j][i] = lines[i][j];
        RL_SORT_SIDE(order, square[j], SIDE);
    }
    const Key highest = square[SIDE - 1][SIDE - 1];
    RL_MEDIAN_OF_SORTED(order, square, SIDE);
    return p.keys.is_float && highest == Keys<Key>::HIGHEST ? highest : square[SIDE / 2][SIDE / 2];
}

template <int SIDE, typename Key> DEVICE void find_medians(const Parameters &p) {
    constexpr int HALO = SIDE - 1, BATCH = SIDE == 3 ? 8 : 4;
    const StackPlace place(p.tiles);
    const Keys<Key> keys{p.keys};
    const int lane = threadIdx.x % WARP, x = threadIdx.x / WARP * (WARP - HALO) + lane;
    const int64_t across = place.column_offset(x);
    const char *plane = place.plane_under(0);
    await_earlier_work();
    admit_later_work();
    if (x - lane >= place.columns)
        return;
    const StackColumn<Keys<Key>> column{place, keys,
                                        across == RL_FILLED ? nullptr : plane + across};
    Key lines[HALO + BATCH][5], above[HALO];
    column.read(above, HALO, [](int i) { return i; });
#pragma unroll
    for (int i = 0; i < HALO; i++)
        sort_row<SIDE>(above[i], lines[BATCH + i]);
#pragma unroll 1
    for (int y = 0; y < place.rows; y += BATCH) {
        Key values[BATCH];
        column.read(values, BATCH, [&](int i) { return y + HALO + i; });
#pragma unroll
        for (int i = 0; i < HALO * SIDE; i++)
            lines[i / SIDE][i % SIDE] = lines[BATCH + i / SIDE][i % SIDE];
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            sort_row<SIDE>(values[i], lines[HALO + i]);
            values[i] = median_of<SIDE>(p, lines + i);
        }
        if (lane < WARP - HALO)
            keys.with_encoder([&](auto encode) { place.store(values, 0, y, x, encode); });
    }
}

#define MEDIANS(side, bits, blocks)                                                                \
    KERNEL(window_median_##side##_##bits, Parameters, RL_MEDIAN_THREADS, blocks) {                 \
        find_medians<side, int##bits##_t>(p);                                                      \
    }
MEDIANS(3, 32, 8)
MEDIANS(5, 32, 5)
MEDIANS(3, 64, 4)
MEDIANS(5, 64, 3)
