/* The layout of an analysed matrix, which both devices read.
 *
 * A slice is 32 rows side by side, stored step by step so that a warp or a few vectors take one
 * entry of each at a time. It is one of two kinds:
 * - A band holds neighbouring rows whose entries lie on a few diagonals, as in DIA. It needs no
 *   indices, and reads x in runs.
 * - Any other has an index for each entry, in 16 bits if its columns are that close together. Rows
 *   of uneven length are sorted within a window first: SELL-C-sigma (Kreutzer et al., 2014).
 *
 * A long row is split into segments, which are sliced like rows. Each leaves a partial sum in a
 * slot, and a second pass adds those. The segments are ordered by panels of columns, so their part
 * of x stays in the cache. Values are f32 if that changes none of them, and otherwise f64. */
#ifndef RL_OPS_SPARSE_SLICES_H
#define RL_OPS_SPARSE_SLICES_H

#include "ops/matvec/numbers.h"

enum { RL_SLICE_ROWS = 32, RL_SLICE_THREADS = 256, RL_RANGE_THREADS = 1024 };

#define RL_NO_TARGET UINT32_MAX

typedef enum rl_slice_kind {
    RL_BAND,
    RL_NEAR_INDICES, /* u16 */
    RL_FAR_INDICES,  /* i32 */
    RL_COLD_INDICES, /* The same, and most of their x will not be in a CPU's cache. */
} rl_slice_kind;

/* A slice's record is whole cache lines. A band's has its diagonals, and then the values. Any
 * other's has 32 lengths in u16, 32 targets in u32 if it is scattered, the values, and the indices.
 * A target is a row, or a slot plus the number of rows. */
typedef struct __attribute__((aligned(16))) rl_slice_head {
    uint32_t line; /* Where the record begins. */
    int32_t first_row, first_column;
    uint16_t steps;
    uint8_t kind, is_scattered;
} rl_slice_head;

typedef struct __attribute__((aligned(8))) rl_diagonal {
    int32_t column;     /* In the slice's first row. All 32 from there on exist. */
    uint32_t has_entry; /* A bit for each row. */
} rl_diagonal;

typedef struct rl_split_row {
    uint32_t row, first_slot;
} rl_split_row;

/* Where the values begin in a record. */
RL_INLINE int rl_slice_preface(const rl_slice_head *head) {
    if (head->kind == RL_BAND)
        return (head->steps * (int)sizeof(rl_diagonal) + RL_CACHE_LINE - 1) & -RL_CACHE_LINE;
    return RL_SLICE_ROWS * (int)(sizeof(uint16_t) + head->is_scattered * sizeof(uint32_t));
}

typedef struct rl_slices_parameters {
    rl_sink sink;
    const char *records;
    const rl_slice_head *heads; /* These two have one more at the end. */
    const rl_split_row *splits;
    const char *x; /* Dense, in the type of the arithmetic. */
    double *slots;
    const int64_t *halt; /* As in rl_product. */
    int64_t rows, slice_count, split_count;
    int32_t warp_slices;  /* How many a warp takes. */
    uint32_t block_lines; /* Or else, of the records: how many a block takes. */
    ridge_type value_type;
} rl_slices_parameters;

/* One for each instruction set and precision. It takes the slices from `first` up to `end`. */
typedef struct rl_slices_kernel {
    void (*run)(const rl_slices_parameters *p, int64_t first, int64_t end);
} rl_slices_kernel;

#endif
