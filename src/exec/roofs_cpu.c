#include "cpu/simd.h"
#include "exec/roofs.h"

/* Enough independent chains to cover the latency of two FMA units. */
enum { CHAINS = VEC_REGISTERS - 4 };
enum { STREAMS = 8, PREFETCH_BYTES = 1024 };

static double total(const vec *sums, int count) {
    vec sum = {0};
    SIMD_UNROLL
    for (int i = 0; i < count; i++)
        sum += sums[i];
    double result = 0;
    for (int lane = 0; lane < VEC_LANES; lane++)
        result += sum[lane];
    return result;
}

/* The processor's own prefetcher stops at every page, and follows one stream too slowly. */
static double read_all(const char *source, int64_t bytes) {
    vec sums[STREAMS] = {0};
    const int64_t part = bytes / STREAMS;
    for (int64_t at = 0; at < part; at += RL_CACHE_LINE) {
        SIMD_UNROLL
        for (int i = 0; i < STREAMS; i++) {
            const char *line = source + i * part + at;
            __builtin_prefetch((const char *)((uintptr_t)line + PREFETCH_BYTES));
            SIMD_UNROLL
            for (int k = 0; k < RL_CACHE_LINE; k += VEC_BYTES)
                sums[i] += vec_load(line + k);
        }
    }
    return total(sums, STREAMS);
}

static void copy_all(char *target, const char *source, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += VEC_BYTES)
        vec_stream(target + at, vec_load(source + at));
    vec_stream_fence();
}

static double multiply_add(int64_t rounds, double seed) {
    const vec factor = vec_splat((real)(0.999 - seed)), addend = vec_splat((real)(0.1 + seed));
    vec chains[CHAINS];
    SIMD_UNROLL
    for (int i = 0; i < CHAINS; i++)
        chains[i] = vec_splat((real)(seed + i));
    for (int64_t round = 0; round < rounds; round++) {
        SIMD_UNROLL
        for (int i = 0; i < CHAINS; i++)
            chains[i] = vec_fma(chains[i], factor, addend);
    }
    return total(chains, CHAINS);
}

const rl_roof_kernels SIMD_NAME(rl_roofs) = {read_all, copy_all, multiply_add,
                                             2 * CHAINS *VEC_LANES};
