/* What the CPU kernels are given: one block of terms for a run of outputs. */
#ifndef RL_OPS_MATVEC_TILES_H
#define RL_OPS_MATVEC_TILES_H

#include "exec/move.h"
#include "ops/matvec/numbers.h"

enum {
    /* Lines read side by side: enough streams to keep memory busy, and to share each load of x or
     * of the sums. */
    RL_DOT_LINES = 4,
    RL_SCALED_LINES = 8,
    RL_EXACT_TERMS_LOG2 = 12, /* The most terms whose exact sum stays in machine words. */
    RL_EXACT_TERMS = 1 << RL_EXACT_TERMS_LOG2,
    RL_MOST_DIGITS = 6,
    RL_TILE_PADDING = 64, /* Scratch arrays are multiples of this many elements. */
};

typedef struct rl_tile {
    bool takes_dots, looks_far;
    int64_t outputs, terms;
    ridge_type type, x_type;
    const char *x;
    int64_t x_stride;

    /* The lines are `line_stride` apart, or else `offset` bytes into each of `rows`. */
    const char *first_line;
    const void *const *rows;
    int64_t line_stride, offset;
    int64_t element_stride, prefetch_bytes;
    char *gathered; /* Room for RL_SCALED_LINES lines if their elements are apart, or else NULL. */

    rl_sink sink; /* At the first output, and this block. */
    /* Eight bytes for each term, and for each output; in an exact product, for each digit of each
     * term, and two such for each digit of each output in each run of RL_EXACT_TERMS. */
    void *factors, *sums;
} rl_tile;

/* One for each instruction set and precision. */
typedef struct rl_tile_kernel {
    void (*run)(const rl_tile *tile);
} rl_tile_kernel;

const char *rl_gather_line(char *target, const char *line, int64_t stride, int64_t length,
                           ridge_type type);

/* A contiguous line, which lasts until the next with the same `slot`. */
static inline const char *rl_tile_line(const rl_tile *tile, int64_t index, int slot) {
    const char *line = tile->rows ? (const char *)tile->rows[index] + tile->offset
                                  : tile->first_line + index * tile->line_stride;
    if (!tile->gathered)
        return line;
    const int64_t length = tile->takes_dots ? tile->terms : tile->outputs;
    return rl_gather_line(tile->gathered + slot * (length + 1) * (int64_t)sizeof(uint64_t), line,
                          tile->element_stride, length, tile->type);
}

/* An address to prefetch, which may lie outside any array. */
static inline const char *rl_ahead(const char *address, int64_t bytes) {
    return (const char *)((uintptr_t)address + (uintptr_t)bytes);
}

/* The processor's own prefetcher stops at every page. The second-level cache can wait for more
 * lines at once than the first. */
static inline void rl_prefetch(const rl_tile *tile, const char *address) {
    const char *later = rl_ahead(address, tile->prefetch_bytes);
    if (tile->takes_dots && tile->looks_far)
        __builtin_prefetch(later, 0, RL_TO_SECOND_LEVEL);
    else
        __builtin_prefetch(later);
}

#endif
