/* The product with CSR arrays as they are, by merge path (Merrill and Garland, 2016).
 *
 * The entries and the rows' ends are merged into one list, which is cut into blocks of a fixed
 * length. So every block has the same work, however the entries are spread over the rows. A first
 * pass finds each block's first row, the second sums, and the third completes the rows that cross
 * a cut. Whatever the pointers and indices hold, nothing is read outside the arrays. */
#ifndef RL_OPS_SPARSE_CSR_H
#define RL_OPS_SPARSE_CSR_H

#include "ops/matvec/numbers.h"

enum { RL_CSR_THREADS = 256, RL_CSR_GPU_ITEMS = 4 * RL_CSR_THREADS, RL_CSR_CPU_ITEMS = 16384 };

typedef struct rl_strided {
    const char *data;
    int64_t stride;
    ridge_type type;
} rl_strided;

RL_INLINE uint64_t rl_bits_at(const rl_strided *vector, int64_t index, ridge_type type) {
    return rl_load_bits(vector->data + index * vector->stride, type);
}

RL_INLINE int64_t rl_index_at(const rl_strided *indices, int64_t index) {
    return indices->type == RIDGE_I32 ? (int32_t)rl_bits_at(indices, index, RIDGE_I32)
                                      : (int64_t)rl_bits_at(indices, index, RIDGE_I64);
}

typedef union rl_sum {
    rl_wide exact;
    double real;
} rl_sum;

typedef struct rl_csr_block {
    int64_t first_row;
    rl_sum head; /* Of the first row, if that began in an earlier block and ends in this one. */
    rl_sum tail; /* Of the row that goes on in the next. */
} rl_csr_block;

typedef struct rl_csr_parameters {
    rl_sink sink;
    rl_strided pointers, indices, values, x;
    int64_t rows, columns, entries;
    int64_t block_items, block_count;
    rl_csr_block *blocks; /* With one more at the end. */
} rl_csr_parameters;

RL_INLINE int64_t rl_csr_pointer(const rl_csr_parameters *p, int64_t row) {
    return rl_clamp(rl_index_at(&p->pointers, row), 0, p->entries);
}

/* How many rows end before the block. It never falls from one block to the next, even if the
 * pointers are out of order, so every row ends in exactly one. */
RL_INLINE int64_t rl_csr_first_row(const rl_csr_parameters *p, int64_t block) {
    int64_t low = 0, high = p->rows;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (rl_csr_pointer(p, middle + 1) + middle < block * p->block_items)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The rows that end in a block, and its entries. */
typedef struct rl_csr_span {
    int64_t first_row, end_row, first, end;
} rl_csr_span;

RL_INLINE rl_csr_span rl_csr_span_of(const rl_csr_parameters *p, int64_t block) {
    const bool is_alone = p->block_count == 1;
    const int64_t used = rl_csr_pointer(p, p->rows), item = block * p->block_items;
    rl_csr_span span = {is_alone ? 0 : p->blocks[block].first_row,
                        is_alone ? p->rows : p->blocks[block + 1].first_row};
    span.first = rl_clamp(item - span.first_row, 0, used);
    span.end = rl_clamp(item + p->block_items - span.end_row, span.first, used);
    return span;
}

RL_INLINE bool rl_are_sound_pointers(int64_t row, int64_t begin, int64_t end, int64_t entries) {
    return begin <= end && end <= entries && (row || !begin);
}

/* The first of the blocks whose tails complete this one's head, or this one if it has none. */
RL_INLINE int64_t rl_csr_first_tail(const rl_csr_parameters *p, int64_t block) {
    const rl_csr_span span = rl_csr_span_of(p, block);
    const int64_t begin = rl_csr_pointer(p, span.first_row);
    return span.first_row < span.end_row && begin < span.first
               ? (begin + span.first_row) / p->block_items
               : block;
}

#endif
