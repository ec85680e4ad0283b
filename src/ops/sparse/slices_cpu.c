/* The product of slices.h on the CPU. A slice's 32 sums stay in registers. */
#include "exec/move.h"
#include "ops/matvec/lanes.h"
#include "ops/sparse/slices.h"

enum { ROWS = RL_SLICE_ROWS, VECTORS = ROWS / VEC_LANES, PREFETCH_BYTES = 2048, STEPS_AHEAD = 2 };

typedef SIMD_PICK(int32_t, int64_t) lane_bits;
typedef VECTOR_OF(lane_bits, VEC_LANES) mask;

SIMD_INLINE vec load_values(const char *values, int64_t at, int size) {
    if (size == sizeof(real))
        return vec_load(values + at * size);
#if defined(X86) && SIMD_BITS == 64
    VECTOR_OF(float, VEC_LANES) narrow;
    memcpy(&narrow, values + at * size, sizeof narrow);
    return X86(cvtps_pd)(narrow);
#else
    vec wide;
    for (int i = 0; i < VEC_LANES; i++)
        wide[i] = ((const float *)values)[at + i];
    return wide;
#endif
}

/* Padding must not multiply an infinity in x. */
SIMD_INLINE vec only_where(mask wanted, vec value) {
    return (vec)((mask)value & wanted);
}

/* The processor's own prefetcher stops at every page. Where x is gathered, the first-level cache
 * has enough to wait for, so the matrix goes only as far as the second. */
SIMD_INLINE void prefetch_step(const char *step, int size, bool gathers) {
    SIMD_UNROLL
    for (uintptr_t at = 0; at < ROWS * (uintptr_t)size; at += RL_CACHE_LINE)
        if (gathers)
            __builtin_prefetch((const char *)((uintptr_t)step + at + 2 * PREFETCH_BYTES), 0,
                               RL_TO_SECOND_LEVEL);
        else
            __builtin_prefetch((const char *)((uintptr_t)step + at + PREFETCH_BYTES));
}

SIMD_INLINE void prefetch_factors(const char *x, const char *indices, int steps) {
    for (int i = 0; i < steps * ROWS; i++)
        __builtin_prefetch(x + ((const uint32_t *)indices)[i] * sizeof(real), 0,
                           RL_TO_SECOND_LEVEL);
}

SIMD_INLINE void sum_band(const rl_diagonal *diagonals, const char *values, int size, int steps,
                          const char *x, vec *sums) {
    mask bits;
    for (int i = 0; i < VEC_LANES; i++)
        bits[i] = 1 << i;
    for (int step = 0; step < steps; step++, values += ROWS * size) {
        const rl_diagonal diagonal = diagonals[step];
        const char *run = x + diagonal.column * (int64_t)sizeof(real);
        prefetch_step(values, size, false);
        prefetch_step(run, sizeof(real), false);
        SIMD_UNROLL
        for (int i = 0; i < VECTORS; i++) {
            const lane_bits has_entry = (lane_bits)(diagonal.has_entry >> i * VEC_LANES);
            const vec factors = only_where((bits & has_entry) != 0, vec_load(run + i * VEC_BYTES));
            sums[i] = vec_fma(load_values(values, i * VEC_LANES, size), factors, sums[i]);
        }
    }
}

/* Plain loads, since the gather instructions are slower on many processors. */
SIMD_INLINE vec gather(const char *x, const char *indices, int at, int index_size) {
    vec factors = {0};
    SIMD_UNROLL
    for (int i = 0; i < VEC_LANES; i++) {
        const int64_t index = index_size == 2 ? ((const uint16_t *)indices)[at + i]
                                              : ((const uint32_t *)indices)[at + i];
        real factor;
        memcpy(&factor, x + index * (int64_t)sizeof factor, sizeof factor);
        factors[i] = factor;
    }
    return factors;
}

SIMD_INLINE void sum_indexed(const uint16_t *lengths, const char *values, int size, int index_size,
                             bool is_cold, int steps, const char *x, vec *sums) {
    const char *indices = values + (int64_t)steps * ROWS * size;
    mask left[VECTORS];
    SIMD_UNROLL
    for (int i = 0; i < VECTORS; i++) {
        VECTOR_OF(uint16_t, VEC_LANES) narrow;
        memcpy(&narrow, lengths + i * VEC_LANES, sizeof narrow);
        left[i] = __builtin_convertvector(narrow, mask);
    }
    for (int step = 0; step < steps; step++, values += ROWS * size, indices += ROWS * index_size) {
        prefetch_step(values, size, true);
        prefetch_step(indices, index_size, true);
        if (is_cold && step + STEPS_AHEAD < steps)
            prefetch_factors(x, indices + STEPS_AHEAD * ROWS * index_size, 1);
        SIMD_UNROLL
        for (int i = 0; i < VECTORS; i++) {
            const vec factors =
                only_where(left[i] > step, gather(x, indices, i * VEC_LANES, index_size));
            sums[i] = vec_fma(load_values(values, i * VEC_LANES, size), factors, sums[i]);
        }
    }
}

static bool is_plain(const rl_sink *sink) {
    return sink->type == REAL_TYPE && sink->stride == sizeof(real) && sink->alpha == 1 &&
           !sink->old;
}

static void put_sums(const rl_slices_parameters *given, const rl_slice_head *head,
                     const char *record, const real *sums) {
    const rl_slices_parameters p = *given; /* No store can change a copy. */
    const uint32_t *targets = (const uint32_t *)(record + ROWS * sizeof(uint16_t));
    const bool stores_plainly = is_plain(&p.sink);
    for (int i = 0; i < ROWS; i++) {
        const int64_t target = head->is_scattered ? targets[i] : (uint32_t)(head->first_row + i);
        if (target < p.rows && stores_plainly)
            RL_STORE(real, p.sink.data + target * (int64_t)sizeof(real), sums[i]);
        else if (target < p.rows)
            rl_put_real(&p.sink, target, 0, sums[i]);
        else if (target != RL_NO_TARGET)
            p.slots[target - p.rows] = sums[i];
    }
}

SIMD_INLINE void multiply_slices(const rl_slices_parameters *p, int64_t first, int64_t end,
                                 int size) {
    const bool stores_plainly = is_plain(&p->sink);
    for (const rl_slice_head *head = p->heads + first; head < p->heads + end; head++) {
        const char *record = p->records + (int64_t)head->line * RL_CACHE_LINE;
        const char *values = record + rl_slice_preface(head);
        const char *x = p->x + head->first_column * (int64_t)sizeof(real);
        const rl_slice_head *next = head + 1;
        if (next->kind == RL_COLD_INDICES)
            prefetch_factors(p->x + next->first_column * (int64_t)sizeof(real),
                             p->records + (int64_t)next->line * RL_CACHE_LINE +
                                 rl_slice_preface(next) + next->steps * ROWS * size,
                             (int)rl_min(next->steps, STEPS_AHEAD));
        vec sums[VECTORS] = {0};
        if (head->kind == RL_BAND)
            sum_band((const rl_diagonal *)record, values, size, head->steps, x, sums);
        else if (head->kind == RL_NEAR_INDICES)
            sum_indexed((const uint16_t *)record, values, size, 2, false, head->steps, x, sums);
        else
            sum_indexed((const uint16_t *)record, values, size, 4, head->kind == RL_COLD_INDICES,
                        head->steps, x, sums);
        real held[ROWS];
        const bool is_direct = stores_plainly && !head->is_scattered;
        char *target =
            is_direct ? p->sink.data + head->first_row * (int64_t)sizeof(real) : (char *)held;
        prefetch_step(target, sizeof(real), false);
        SIMD_UNROLL
        for (int i = 0; i < VECTORS; i++)
            vec_store(target + i * VEC_BYTES, sums[i]);
        if (!is_direct)
            put_sums(p, head, record, held);
    }
}

static void run_slices(const rl_slices_parameters *p, int64_t first, int64_t end) {
    if (SIMD_BITS == 64 && p->value_type == RIDGE_F64)
        multiply_slices(p, first, end, sizeof(real));
    else
        multiply_slices(p, first, end, sizeof(float));
}

const rl_slices_kernel SIMD_NAME(rl_slices_kernels) = {run_slices};
