#include "cpu/simd.h"
#include "tuning/roofs.h"

/* Enough independent chains to cover the latency of two FMA units. */
enum { CHAINS = VEC_REGISTERS - 4 };
enum { LOADS = 8, PREFETCH_BYTES = 4096 };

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

/* The processor's own prefetcher stops at every page. On a Xeon, asking a page ahead read 145 GB/s,
 * where one plain stream read 120 and eight streams 100. */
static double read_all(const char *source, int64_t bytes) {
    vec sums[LOADS] = {0};
    for (const char *end = source + bytes; source < end;) {
        SIMD_UNROLL
        for (int i = 0; i < LOADS; i++, source += VEC_BYTES) {
            if (i * VEC_BYTES % RL_CACHE_LINE == 0)
                __builtin_prefetch((const char *)((uintptr_t)source + PREFETCH_BYTES));
            sums[i] += vec_load(source);
        }
    }
    return total(sums, LOADS);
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
