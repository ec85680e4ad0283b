/* A thread's running result of a reduction. `add` takes its values in the order of their positions,
 * and `pause` follows every few. `finish` then combines the threads of a block whose numbers differ
 * only in the bits of MASK, in a fixed order, and gives each of them the result. */
#ifndef RL_OPS_MAP_REDUCERS_CUH
#define RL_OPS_MAP_REDUCERS_CUH

#include "ops/map/indexing.cuh"

template <typename T, typename Index> struct Ranked {
    T value;
    Index position;
};

template <typename T, typename Index>
DEVICE Ranked<T, Index> shuffled(Ranked<T, Index> both, unsigned lane) {
    return {shuffled(both.value, lane), shuffled(both.position, lane)};
}

template <unsigned MASK, typename T, typename Combine>
DEVICE T across_threads(T value, Combine combine) {
    EACH(bit, 5) {
        if (MASK >> bit & 1)
            value = combine(value, shuffled(value, threadIdx.x % WARP ^ 1 << bit));
    }
    constexpr unsigned WARPS_MASK = MASK / WARP * WARP;
    if constexpr (WARPS_MASK != 0) {
        T *offered = shared_memory<T>();
        offered[threadIdx.x] = value;
        __syncthreads();
        offered += threadIdx.x & ~WARPS_MASK;
        value = *offered;
        EACH(warp, WARPS_MASK / WARP + 1) {
            if (warp && !(warp * WARP & ~WARPS_MASK))
                value = combine(value, offered[warp * WARP]);
        }
        __syncthreads();
    }
    return value;
}

/* Between pauses it adds in `Run`, which spares f32 most of its conversions. -0 adds nothing, which
 * the compiler knows. */
template <typename Total, typename Run> struct Sum {
    Total total;
    Run run;
    __device__ void start(int64_t) {
        total = 0;
        run = (Run)-0.0;
    }
    __device__ void add(Run value, int64_t) {
        run += value;
    }
    __device__ void pause() {
        total += run;
        run = (Run)-0.0;
    }
    template <unsigned MASK> __device__ Total finish() const {
        return across_threads<MASK>(total, [](Total a, Total b) { return a + b; });
    }
};

template <typename T> struct Product {
    T total;
    __device__ void start(int64_t) {
        total = 1;
    }
    __device__ void add(T value, int64_t) {
        total = multiply(total, value);
    }
    __device__ void pause() {}
    template <unsigned MASK> __device__ T finish() const {
        return across_threads<MASK>(total, [](T a, T b) { return multiply(a, b); });
    }
};

template <bool LEAST, typename T> DEVICE T worst() {
    if constexpr ((T)0.5 != 0)
        return (T)rl_float_of_bits(LEAST ? 0x7f800000 : 0xff800000);
    else
        return (T)(~0ULL >> (65 - 8 * sizeof(T))) ^ (LEAST ? 0 : ~(T)0);
}

template <bool LEAST, typename T> DEVICE T better(T a, T b) {
    if constexpr (sizeof(T) == 4 && (T)0.5 != 0)
        return extreme_or_nan<LEAST>(a, b);
    else
        return LEAST ? lesser(a, b) : greater(a, b);
}

template <bool LEAST, typename T> struct Extreme {
    T best;
    __device__ void start(int64_t) {
        best = worst<LEAST, T>();
    }
    __device__ void add(T value, int64_t) {
        best = better<LEAST>(best, value);
    }
    __device__ void pause() {}
    template <unsigned MASK> __device__ T finish() const {
        return across_threads<MASK>(best, [](T a, T b) { return better<LEAST>(a, b); });
    }
};

/* The first NaN is never displaced. */
template <bool LEAST, typename T> DEVICE bool displaces(T value, T best) {
    return !(LEAST ? best <= value : best >= value) && best == best;
}

/* If f32 has no -0, a value displaces the best exactly when it changes the extreme's bits, which
 * takes an instruction less to tell. */
template <bool LEAST, typename T, typename Index, bool MAY_BE_MINUS_ZERO> struct Position {
    T best;
    Index position;
    __device__ void start(Index first) {
        best = worst<LEAST, T>();
        position = first;
    }
    __device__ void add(T value, Index at) {
        if constexpr (sizeof(T) == 4 && (T)0.5 != 0) {
            const T next = better<LEAST>(best, MAY_BE_MINUS_ZERO ? value + 0.0f : value);
            position = rl_bits_of_float(next) != rl_bits_of_float(best) ? at : position;
            best = next;
        } else {
            const bool wins = displaces<LEAST>(value, best);
            position = wins ? at : position;
            best = wins ? value : best;
        }
    }
    __device__ void pause() {}
    /* It leaves the extreme in `best`. */
    template <unsigned MASK> __device__ int64_t finish() {
        using Both = Ranked<T, Index>;
        const Both first = across_threads<MASK>(Both{best, position}, [](Both a, Both b) {
            const bool wins = b.position < a.position ? !displaces<LEAST>(a.value, b.value)
                                                      : displaces<LEAST>(b.value, a.value);
            return Both{wins ? b.value : a.value, wins ? b.position : a.position};
        });
        best = first.value;
        return first.position;
    }
};

#endif
