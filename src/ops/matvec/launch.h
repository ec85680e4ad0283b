/* What the product's GPU kernels and their launches agree on. */
#ifndef RL_OPS_MATVEC_LAUNCH_H
#define RL_OPS_MATVEC_LAUNCH_H

#include "ops/matvec/numbers.h"

enum {
    RL_PRODUCT_THREADS = 256,
    RL_FACTOR_BYTES = 16384, /* Shared memory for a block of x, which bounds its length. */
    RL_FLAG_BYTES = 16,      /* Shared memory before that. */
    RL_TOTALS_SHARED_BYTES = RL_PRODUCT_THREADS * sizeof(rl_wide),
};

/* A thread loads units: one element, or 4 bytes of smaller ones. Such loads need no alignment of
 * the rows, and with a tile of lines by units in flight they fill the bus as wider ones do. */
#define RL_UNIT_ELEMENTS(size) ((size) < 4 ? 4 / (size) : 1)
#define RL_TILE_LINES(dots) ((dots) ? 4 : 8)
#define RL_TILE_UNITS(dots, arithmetic, size)                                                      \
    (((size) == 8 ? 8 : 16) * (1 + RL_IS_DEEP(arithmetic, size)) / RL_TILE_LINES(dots))

/* A multiprocessor needs 64 KiB in flight. Wide exact sums leave registers for only two blocks of
 * threads, so their tiles are twice the size. */
#define RL_IS_DEEP(arithmetic, size) ((arithmetic) == RIDGE_I64 && (size) >= 4)

/* The bytes that a value of x, and the sum for an output, take in shared memory. */
#define RL_FACTOR_SIZE(arithmetic, size)                                                           \
    ((arithmetic) == RIDGE_F32 || ((arithmetic) == RIDGE_I64 && (size) < 4) ? 4 : 8)
#define RL_SUM_SIZE(arithmetic, size)                                                              \
    ((arithmetic) == RIDGE_F32 ? 4 : (arithmetic) == RIDGE_I64 && (size) >= 4 ? 4 * (size) : 8)

/* All counted from the box's first output and block. */
typedef struct rl_product_parameters {
    const char *matrix, *x;
    const int64_t *halt; /* May be NULL. */
    int64_t line_stride, element_stride, x_stride;
    int64_t outputs, terms;
    int32_t block_terms;
    int32_t lanes_log2;
    int32_t runs; /* Of outputs. A block of threads takes every so many, as the grid says. */
    ridge_type x_type;
    rl_sink sink;
} rl_product_parameters;

/* What a block of threads takes in whole.cu. Exact sums share the work of splitting x. */
#define RL_WHOLE_LINES_AT_ONCE(arithmetic) ((arithmetic) == RIDGE_I64 ? 2 : 1)
enum {
    RL_MOST_WHOLE_TERMS = 32768, /* x stays in the first-level cache. */
    RL_WHOLE_SHARED_BYTES = RL_PRODUCT_THREADS / 32 * 4 * sizeof(int64_t),
};

/* The same in packed.cu. */
enum {
    RL_PACKED_LINES = 8,
    RL_PACKED_SHARED_BYTES = RL_PACKED_LINES * RL_PRODUCT_THREADS / 32 * 8
};

/* What a block of threads takes in narrow.cu. The CPU must be able to take over such terms. */
enum { RL_NARROW_BLOCK_TERMS = 4096, RL_NARROW_BLOCK_OUTPUTS = 8 * RL_PRODUCT_THREADS };

typedef struct rl_narrow_parameters {
    const char *matrix, *x;
    int64_t output_stride, term_stride, x_stride;
    int64_t outputs, terms;
    int32_t lanes_log2;
    ridge_type type, x_type;
    rl_sink sink;
} rl_narrow_parameters;

typedef struct rl_totals_parameters {
    const char *partials;
    int64_t stride, block_stride;
    int64_t outputs, blocks;
    int32_t lanes_log2; /* Outputs side by side. The rest of the threads share their blocks. */
    rl_sink sink;
} rl_totals_parameters;

#endif
