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

typedef struct rl_panel {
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
} rl_panel;

/* One for each instruction set and precision. */
typedef struct rl_panel_kernel {
    void (*run)(const rl_panel *panel);
} rl_panel_kernel;

const char *rl_gather_line(char *target, const char *line, int64_t stride, int64_t length,
                           ridge_type type);

/* A contiguous line, which lasts until the next with the same `slot`. */
static inline const char *rl_panel_line(const rl_panel *panel, int64_t index, int slot) {
    const char *line = panel->rows ? (const char *)panel->rows[index] + panel->offset
                                   : panel->first_line + index * panel->line_stride;
    if (!panel->gathered)
        return line;
    const int64_t length = panel->takes_dots ? panel->terms : panel->outputs;
    return rl_gather_line(panel->gathered + slot * (length + 1) * (int64_t)sizeof(uint64_t), line,
                          panel->element_stride, length, panel->type);
}

/* An address to prefetch, which may lie outside any array. */
static inline const char *rl_ahead(const char *address, int64_t bytes) {
    return (const char *)((uintptr_t)address + (uintptr_t)bytes);
}

/* The processor's own prefetcher stops at every page. The second-level cache can wait for more
 * lines at once than the first. */
static inline void rl_prefetch(const rl_panel *panel, const char *address) {
    const char *later = rl_ahead(address, panel->prefetch_bytes);
    if (panel->takes_dots && panel->looks_far)
        __builtin_prefetch(later, 0, RL_TO_SECOND_LEVEL);
    else
        __builtin_prefetch(later);
}

#endif
