/* Temporal blocking on the GPU, by overlapped tiles that stay in registers. Each thread holds ROWS
 * by COLUMNS cells of every array. A warp's lanes lie side by side and get their neighbours by
 * shuffles, and its warps lie one below another and exchange rows through shared memory. Each step
 * spoils the tile's outermost cells, so only those further in than the halo are kept. */
#ifndef RL_OPS_MAP_TILE_CUH
#define RL_OPS_MAP_TILE_CUH

#include "ops/map/indexing.cuh"

/* A tile along one axis. */
template <typename Index> struct Span {
    Index first, own; /* Of the tile with its halo, and of this thread's cells. */
    Index kept_first, kept_end;
    Index length; /* Of the array. */
    bool has_edge;

    __device__ bool keeps(int cell) const {
        return own + cell >= kept_first && own + cell < kept_end;
    }
};

/* Tile number `tile` of a box from `first` to `end`, for the thread at `offset` in it. */
template <int SIZE, typename Index>
DEVICE Span<Index> span_of(Index tile, Index first, Index end, Index halo, Index length,
                           int offset) {
    const Index kept = SIZE - 2 * halo, start = first + tile * kept;
    return {start - halo, start - halo + offset,
            start,        min(start + kept, end),
            length,       start < halo || start + kept + halo > length};
}

/* An operand along one axis. */
template <typename Index> struct Axis { Index stride, first, last; };

/* HALF_BYTES of shared memory hold the rows of one exchange. The next takes the other half, so that
 * one barrier will do. */
template <int ROWS, int COLUMNS, int WARPS, int HALF_BYTES, int BORDER, typename Index>
struct Tiling {
    Span<Index> y, x;
    int half;

    template <typename T> using Tile = T[ROWS][COLUMNS];
    template <typename T> using Row = Vector<T, COLUMNS>;

    /* The element that a cell stands for. Under the other borders, `fill_ghosts` sets those
     * outside. */
    static __device__ Index index_of(const Span<Index> &span, int cell) {
        const Index index = span.own + cell;
        if (BORDER != RIDGE_BORDER_WRAP)
            return clamped(index, span.length - 1);
        return is_within(index, span.length) ? index
                                             : (index % span.length + span.length) % span.length;
    }

    template <bool IS_STAGED>
    static __device__ Index offset_of(const Span<Index> &span, Axis<Index> axis, Index index) {
        return (IS_STAGED ? in_window(index, axis.first, axis.last, span.length) : index) *
               axis.stride;
    }

    template <typename Stored, bool IS_PACKED, bool IS_STAGED, typename T>
    __device__ void load_tile(Tile<T> &tile, const char *data, Axis<Index> down,
                              Axis<Index> across) const {
        Index rows[ROWS];
        EACH(i, ROWS) rows[i] = offset_of<IS_STAGED>(y, down, index_of(y, i));
        if (IS_PACKED && x.own >= 0 && x.own + COLUMNS <= x.length) {
            EACH(i, ROWS) {
                const auto row =
                    load_vector<Stored, COLUMNS>(data + (rows[i] + x.own * (Index)sizeof(Stored)));
                EACH(j, COLUMNS) tile[i][j] = row.at[j];
            }
            return;
        }
        EACH(j, COLUMNS) {
            const Index column = offset_of<IS_STAGED>(x, across, index_of(x, j));
            EACH(i, ROWS) tile[i][j] = *(const Stored *)(data + (rows[i] + column));
        }
    }

    template <typename Stored, bool IS_PACKED, bool IS_STAGED, typename T>
    __device__ void store_tile(const Tile<T> &tile, char *data, Axis<Index> down,
                               Axis<Index> across) const {
        EACH(i, ROWS) {
            if (!y.keeps(i))
                continue;
            char *line = data + offset_of<IS_STAGED>(y, down, y.own + i);
            Unpacked<Stored, COLUMNS> row;
            EACH(j, COLUMNS) row.at[j] = (Held<Stored>)tile[i][j];
            if (IS_PACKED && x.keeps(0) && x.keeps(COLUMNS - 1)) {
                store_vector<Stored>(line + x.own * (Index)sizeof(Stored), row);
                continue;
            }
            EACH(j, COLUMNS) {
                if (x.keeps(j))
                    *(Stored *)(line + offset_of<IS_STAGED>(x, across, x.own + j)) =
                        (Stored)row.at[j];
            }
        }
    }

    /* The places in the tile of ghost cell `number` and of the cell that it repeats, if it has
     * both. */
    template <int SIZE>
    static __device__ bool find_ghost(const Span<Index> &span, int number, int &ghost,
                                      int &source) {
        const Index outside = number % 2 ? span.length + number / 2 : -1 - number / 2;
        const Index inside = resolved<BORDER, false>(outside, span.length);
        ghost = (int)(outside - span.first);
        source = (int)(inside - span.first);
        return is_within(outside - span.first, (Index)SIZE) &&
               is_within(inside - span.first, (Index)SIZE);
    }

    /* Registers have no addresses, so a cell is picked out by selections. */
    template <int RADIUS, typename T> __device__ void reflect_columns(Tile<T> &tile) const {
#pragma unroll 1
        for (int number = 0, ghost, source; number < 2 * RADIUS; number++) {
            if (!find_ghost<WARP * COLUMNS>(x, number, ghost, source))
                continue;
            ghost -= threadIdx.x % WARP * COLUMNS;
            EACH(i, ROWS) {
                T value = tile[i][0];
                EACH(j, COLUMNS) value = choose(j == source % COLUMNS, tile[i][j], value);
                value = shuffled(value, source / COLUMNS);
                EACH(j, COLUMNS) tile[i][j] = choose(j == ghost, value, tile[i][j]);
            }
        }
    }

    template <int RADIUS, typename T> __device__ void reflect_rows(Tile<T> &tile) const {
        char *passed = shared_memory<char>() + half + threadIdx.x % WARP * sizeof(Row<T>);
        const int own = threadIdx.x / WARP * ROWS;
#pragma unroll 1
        for (int number = 0, ghost, source; number < 2 * RADIUS; number++) {
            if (!find_ghost<WARPS * ROWS>(y, number, ghost, source))
                continue;
            Row<T> row;
            EACH(j, COLUMNS) {
                row.at[j] = tile[0][j];
                EACH(i, ROWS) row.at[j] = choose(own + i == source, tile[i][j], row.at[j]);
            }
            if (is_within(source - own, ROWS))
                store_vector<T>(passed, row);
            __syncthreads();
            row = load_vector<T, COLUMNS>(passed);
            EACH(i, ROWS)
            EACH(j, COLUMNS) tile[i][j] = choose(own + i == ghost, row.at[j], tile[i][j]);
            __syncthreads();
        }
    }

    template <int DOWN, int ACROSS, typename T>
    __device__ void fill_ghosts(Tile<T> &tile, T fill) const {
        if (BORDER == RIDGE_BORDER_CONSTANT && ((DOWN && y.has_edge) || (ACROSS && x.has_edge))) {
            EACH(i, ROWS) EACH(j, COLUMNS) {
                const bool is_inside =
                    is_within(y.own + i, y.length) && is_within(x.own + j, x.length);
                tile[i][j] = choose(is_inside, tile[i][j], fill);
            }
        } else if (BORDER >= RIDGE_BORDER_REPLICATE && BORDER <= RIDGE_BORDER_MIRROR) {
            if (ACROSS && x.has_edge)
                reflect_columns<ACROSS>(tile);
            if (DOWN && y.has_edge)
                reflect_rows<DOWN>(tile);
        }
    }

    template <int DOWN, int ACROSS, typename T>
    using Padded = T[ROWS + 2 * DOWN][COLUMNS + 2 * ACROSS];

    template <int DOWN, int ACROSS, typename T>
    __device__ void exchange_rows(const Tile<T> &tile, Padded<DOWN, ACROSS, T> &padded) {
        const int warp = threadIdx.x / WARP;
        char *start = shared_memory<char>() + half + threadIdx.x % WARP * sizeof(Row<T>);
        const auto place = [&](int owner, int row) {
            return start + (owner * 2 * DOWN + row) * WARP * sizeof(Row<T>);
        };
        EACH(i, 2 * DOWN) {
            Row<T> row;
            EACH(j, COLUMNS) row.at[j] = tile[i < DOWN ? i : ROWS - 2 * DOWN + i][j];
            store_vector<T>(place(warp, i), row);
        }
        __syncthreads();
        EACH(i, DOWN) {
            const auto above = load_vector<T, COLUMNS>(place(max(warp - 1, 0), DOWN + i));
            const auto below = load_vector<T, COLUMNS>(place(min(warp + 1, WARPS - 1), i));
            EACH(j, COLUMNS) {
                padded[i][ACROSS + j] = above.at[j];
                padded[DOWN + ROWS + i][ACROSS + j] = below.at[j];
            }
        }
        half = HALF_BYTES - half;
    }

    /* Gives a thread its neighbours' cells, as far as DOWN rows and ACROSS columns either way. */
    template <int DOWN, int ACROSS, bool HAS_DIAGONALS, typename T>
    __device__ void pad(Tile<T> &tile, T fill, Padded<DOWN, ACROSS, T> &padded) {
        fill_ghosts<DOWN, ACROSS>(tile, fill);
        EACH(i, ROWS) EACH(j, COLUMNS) padded[DOWN + i][ACROSS + j] = tile[i][j];
        if constexpr (DOWN > 0)
            exchange_rows<DOWN, ACROSS>(tile, padded);
        EACH(i, ROWS + 2 * DOWN) EACH(j, ACROSS) {
            if (!HAS_DIAGONALS && (i < DOWN || i >= DOWN + ROWS))
                continue;
            padded[i][j] = shuffled(padded[i][COLUMNS + j], (threadIdx.x - 1) % WARP);
            padded[i][ACROSS + COLUMNS + j] =
                shuffled(padded[i][ACROSS + j], (threadIdx.x + 1) % WARP);
        }
    }
};

#endif
