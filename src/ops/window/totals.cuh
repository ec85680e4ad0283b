/* What a GPU thread keeps of some values of a window. A total starts out empty, and can add a value
 * or merge another total. */
#ifndef RL_OPS_WINDOW_TOTALS_CUH
#define RL_OPS_WINDOW_TOTALS_CUH

#include "ops/window/keys.cuh"
#include "ops/window/launch.h"
#include "ops/window/moments.h"

using Parameters = rl_window_parameters;

/* The rank to pick where so many of a window's keys are not NaN. One past them all gives NaN. */
DEVICE int rank_among(const Parameters &p, int numbers) {
    if (numbers == p.elements)
        return p.rank;
    return p.omits_nan && numbers ? (int)rl_rank_among(numbers, p.percentile) : p.elements;
}

template <typename Key> struct Least {
    Key key = Keys<Key>::HIGHEST;

    __device__ void add(const Parameters &, Key value) {
        merge({value});
    }

    __device__ void merge(const Least &other) {
        key = other.key < key ? other.key : key;
    }

    __device__ Key result(const Parameters &) const {
        return key;
    }
};

struct Sum {
    double total = 0;

    __device__ void add(const Parameters &, double value) {
        total += value;
    }

    __device__ void merge(const Sum &other) {
        total += other.total;
    }

    __device__ double result(const Parameters &p) const {
        return p.aggregate == RIDGE_WINDOW_MEAN ? total / p.elements : total;
    }
};

struct CountedSum {
    double total = 0;
    int count = 0;

    __device__ void add(const Parameters &p, double value) {
        if (!p.omits_nan || !is_nan(value))
            merge({value, 1});
    }

    __device__ void merge(const CountedSum &other) {
        total += other.total;
        count += other.count;
    }

    __device__ double result(const Parameters &p) const {
        return p.aggregate == RIDGE_WINDOW_MEAN ? total / count : total;
    }
};

/* `share` is the reciprocal of the count. */
DEVICE double spread_of(const Parameters &p, double distances, double squares, double share) {
    const double mean = distances * share, variance = fma(-mean, mean, squares * share);
    return variance < 0 ? 0 : p.aggregate == RIDGE_WINDOW_STD ? sqrt(variance) : variance;
}

struct Moments {
    double parts[RL_MOMENTS] = {};

    __device__ void add(const Parameters &p, double value) {
        if (p.omits_nan && is_nan(value))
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

    __device__ double result(const Parameters &p) const {
        return spread_of(p, parts[RL_DISTANCES], parts[RL_SQUARES], 1 / parts[RL_VALUES]);
    }
};

#endif
