/* Minima, sums and variances under a rectangle. Each thread reduces down one column, straight from
 * global memory. Those partial results cross shared memory, and each thread then reduces along a
 * run of one row.
 *
 * Either way a run of windows shares its middle, and each adds a suffix of the inputs before that
 * and a prefix of those after (van Herk; Gil and Werman). Nothing is ever subtracted, so a NaN or a
 * huge value reaches only the windows that hold it. */
#include "ops/window/totals.cuh"
#include "window/stack_column.cuh"

constexpr int THREADS = RL_RECTANGLE_THREADS, BATCH = 8;

/* A method adds values to a Total, keeps that as a Partial, and adds those to a Total again. */
template <typename Kept> struct Merging {
    using Total = Kept;
    using Partial = Kept;
    static constexpr bool NEEDS_MIDDLE = false;
    const Parameters &p;

    template <typename Item> __device__ void begin(const Item &) {}

    template <typename Value> __device__ void add(Total &total, Value value) const {
        total.add(p, value);
    }

    __device__ void add(Total &total, Partial partial) const {
        total.merge(partial);
    }

    __device__ void keep(Partial &slot, const Total &total, bool is_first) const {
        if (is_first)
            slot = total;
        else
            slot.merge(total);
    }

    __device__ auto result(const Total &total) const {
        return total.result(p);
    }
};

/* The moments of moments.h where every column has all its values. The first of the middle is in
 * every window of the run, so it is the pivot of them all, and their totals are plain sums. */
struct SharedPivot {
    struct Total {
        double distances = 0, squares = 0;

        __device__ void merge(const Total &other) {
            distances += other.distances;
            squares += other.squares;
        }
    };
    struct Partial {
        double pivot, distances, squares;
    };
    static constexpr bool NEEDS_MIDDLE = true;
    const Parameters &p;
    const double height = (int)p.tiles.window.size[RL_ROW];
    double pivot = 0;

    __device__ void begin(double value) {
        pivot = value;
    }

    __device__ void begin(const Partial &partial) {
        pivot = partial.pivot;
    }

    __device__ void add(Total &total, double value) const {
        const double distance = value - pivot;
        total.distances += distance;
        total.squares = fma(distance, distance, total.squares);
    }

    __device__ void add(Total &total, const Partial &partial) const {
        const double shift = partial.pivot - pivot, moved = fma(height, shift, partial.distances);
        total.merge({moved, fma(shift, partial.distances + moved, partial.squares)});
    }

    __device__ void keep(Partial &slot, const Total &total, bool) const {
        slot = {pivot, total.distances, total.squares};
    }

    __device__ double result(const Total &total) const {
        return spread_of(p, total.distances, total.squares, p.share);
    }
};

/* The extremes of f32 need no keys unless they omit NaN. A maximum is that of the negated values.
 */
struct SignedFloats {
    using Value = float;
    const Parameters &p;
    const float sign = p.aggregate == RIDGE_WINDOW_MAX ? -1 : 1;

    template <typename Visit> __device__ void with_decoder(Visit visit) const {
        visit(float(), [&](float value) { return sign * value; });
    }

    template <typename Visit> __device__ void with_encoder(Visit visit) const {
        visit([&](float value) { return sign * value; });
    }

    __device__ float fill() const {
        return sign * (float)p.tiles.image.image.fill;
    }
};

struct LeastFloat {
    float least = INFINITY;

    __device__ void add(const Parameters &, float value) {
        merge({value});
    }

    __device__ void merge(const LeastFloat &other) {
        least = extreme_or_nan<true>(least, other.least);
    }

    __device__ float result(const Parameters &) const {
        return least;
    }
};

/* Calls visit(Constant<run>()), with the most windows of this length that can share a middle. */
template <typename Method, int SIDE, typename Visit> DEVICE void with_run(int length, Visit visit) {
    if constexpr (SIDE == 1)
        visit(Constant<1>());
    else if (length >= SIDE - !Method::NEEDS_MIDDLE)
        visit(Constant<SIDE>());
    else
        with_run<Method, SIDE / 2>(length, visit);
}

/* The last total holds the middle. end(i) gives the RUN - 1 items before it, then those after. */
template <int RUN, typename Method, typename Total, typename End>
DEVICE void add_ends(const Method &method, Total (&totals)[RUN], End end) {
#pragma unroll
    for (int i = RUN - 2; i >= 0; i--) {
        totals[i] = totals[i + 1];
        method.add(totals[i], end(i));
    }
    Total prefix;
#pragma unroll
    for (int i = 1; i < RUN; i++) {
        method.add(prefix, end(RUN - 2 + i));
        totals[i].merge(prefix);
    }
}

/* Leaves a partial result in each row of `slots`, if the thread `has_column`. */
template <int SIDE, typename Method, typename Format>
DEVICE void reduce_down(Method &method, const StackColumn<Format> &column,
                        typename Method::Partial *slots, bool has_column, bool is_first) {
    using Value = typename Format::Value;
    const int length = column.place.window_rows(), pitch = method.p.slots;
    with_run<Method, SIDE>(length, [&](auto run) {
        constexpr int RUN = decltype(run)::value, MIDDLE = RUN > 2 ? BATCH : 2;
#pragma unroll 1
        for (int y = column.place.top / RUN * RUN; y < column.place.rows; y += RUN) {
            typename Method::Total totals[RUN];
#pragma unroll 1
            for (int first = RUN - 1; first < length; first += MIDDLE) {
                Value middle[MIDDLE];
                const int count = min(length - first, MIDDLE);
                column.read(middle, count, [&](int i) { return y + first + i; });
                if (first == RUN - 1)
                    method.begin(middle[0]);
#pragma unroll
                for (int i = 0; i < MIDDLE; i++)
                    if (i < count)
                        method.add(totals[RUN - 1], middle[i]);
            }
            if constexpr (RUN > 1) {
                Value ends[2 * RUN - 2];
                column.read(ends, 2 * RUN - 2,
                            [&](int i) { return y + i + (i < RUN - 1 ? 0 : length - (RUN - 1)); });
                add_ends(method, totals, [&](int i) { return ends[i]; });
            }
#pragma unroll
            for (int i = 0; i < RUN; i++)
                if (has_column)
                    method.keep(slots[(y + i) * pitch], totals[i], is_first);
        }
    });
}

template <int SIDE, typename Method, typename Result>
DEVICE void reduce_across(Method &method, const typename Method::Partial *slots, int length,
                          Result (&results)[SIDE]) {
    with_run<Method, SIDE>(length, [&](auto run) {
        constexpr int RUN = decltype(run)::value;
#pragma unroll
        for (int x = 0; x < SIDE; x += RUN) {
            typename Method::Total totals[RUN];
            method.begin(slots[x + RUN - 1]);
#pragma unroll 4
            for (int j = RUN - 1; j < (RUN == SIDE ? length : min(length, 2 * RUN - 1)); j++)
                method.add(totals[RUN - 1], slots[x + j]);
            add_ends(method, totals,
                     [&](int i) { return slots[x + i + (i < RUN - 1 ? 0 : length - (RUN - 1))]; });
#pragma unroll
            for (int i = 0; i < RUN; i++)
                results[x + i] = method.result(totals[i]);
        }
    });
}

/* A window that is too wide for the slots has columns that lie under every output of the tile. The
 * surplus of those is merged into the slots of the others. */
template <int SIDE, typename Method, typename Format>
DEVICE void fill_slots(Method &method, const StackPlace &place, const Format &format, int width) {
    const int surplus = place.window_columns() - width;
    const int shared_from = place.p.shape.columns - 1, shared = width - shared_from;
    const int slots = (place.columns + SIDE - 1) / SIDE * SIDE + width - 1;
    for (int slot = threadIdx.x; slot / WARP * WARP < slots; slot += THREADS) {
        const bool is_shared = slot >= shared_from && slot < width;
        int x = slot < width ? slot : slot + surplus;
        bool has_column = slot < slots;
        for (bool is_own = true; __ballot_sync(~0U, has_column); is_own = false) {
            const int64_t across = place.column_offset(x);
            for (int i = 0; i < place.p.window_planes; i++) {
                const char *plane = place.plane_under(i);
                const StackColumn<Format> column{
                    place, format, plane && across != RL_FILLED ? plane + across : nullptr};
                reduce_down<SIDE>(method, column, shared_memory<typename Method::Partial>() + slot,
                                  has_column, is_own && !i);
            }
            x += shared;
            has_column = is_shared && x < width + surplus;
        }
    }
}

template <typename Method, typename Format>
DEVICE void reduce_rectangles(const Parameters &p, const Format &format) {
    using Partial = typename Method::Partial;
    using Result = typename Format::Value;
    constexpr int SIDE = RL_RECTANGLE_SIDE(sizeof(Partial));
    const StackPlace place(p.tiles);
    const int width = min(place.window_columns(), p.slots - p.tiles.shape.columns + 1);
    Partial *slots = shared_memory<Partial>();
    Method method{p};
    await_earlier_work();
    admit_later_work();
    fill_slots<SIDE>(method, place, format, width);
    __syncthreads();

    /* A round's results replace slots that no later round reads. */
    const int y = threadIdx.x % SIDE;
    for (int first = 0; first < place.columns; first += THREADS) {
        const int x = first + threadIdx.x / SIDE * SIDE, own = first + threadIdx.x;
        const bool has_run = y >= place.top && y < place.rows && x < place.columns;
        Result results[SIDE];
        if (has_run)
            reduce_across(method, slots + y * p.slots + x, width, results);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < SIDE; i++)
            if (has_run)
                *reinterpret_cast<Result *>(slots + y * p.slots + x + i) = results[i];
        __syncthreads();
        if (own >= place.columns)
            return;
#pragma unroll
        for (int i = 0; i < SIDE; i++)
            results[i] = *reinterpret_cast<const Result *>(slots + i * p.slots + own);
        format.with_encoder([&](auto encode) { place.store(results, 0, 0, own, encode); });
    }
}

#define RECTANGLES(name, bytes, blocks, Method, format)                                            \
    KERNEL(window_rectangles_##name, Parameters, THREADS, blocks) {                                \
        static_assert(sizeof(Method::Partial) == (bytes), "the host sizes the slots by this");     \
        reduce_rectangles<Method>(p, format);                                                      \
    }
RECTANGLES(minimum_32, 4, 3, Merging<Least<int32_t>>, Keys<int32_t>{p.keys})
RECTANGLES(minimum_f32, 4, 3, Merging<LeastFloat>, SignedFloats{p})
RECTANGLES(minimum_64, 8, 3, Merging<Least<int64_t>>, Keys<int64_t>{p.keys})
RECTANGLES(sum, 8, 3, Merging<Sum>, Pixels<double>{p.tiles})
RECTANGLES(counted_sum, 16, 2, Merging<CountedSum>, Pixels<double>{p.tiles})
RECTANGLES(variance, 24, 3, SharedPivot, Pixels<double>{p.tiles})
RECTANGLES(moments, 32, 2, Merging<Moments>, Pixels<double>{p.tiles})
