/* An associative operation under a sliding window, on the CPU.
 *
 * Along a line, each pass combines four partial results into one of four times the span, and a run
 * of the window is a few of those. Along a rectangle's other axes, the van Herk / Gil-Werman
 * algorithm cuts the inputs into blocks of the window's length. Each window is then a suffix of one
 * block and a prefix of the next, so an output costs three operations whatever that length is.
 *
 * Nothing is subtracted unless that is exact, so a NaN or a huge value reaches only the windows
 * that cover it. The blocks are fixed in the array, so the bits do not depend on the tiles. */
#ifndef RL_WINDOW_SLIDE_H
#define RL_WINDOW_SLIDE_H

#include "window/axes.h"

typedef struct rl_slide rl_slide;

enum { RL_SLIDE_RADIX = 4, RL_MOST_FOLDED = 7 };

/* Lines to combine in their order, in whole vectors. `out` may be where an input is, or before it.
 */
typedef struct rl_lines {
    char *out;
    int64_t bytes;
    /* Pixels to prefetch meanwhile, so that memory works while the core computes. They have so many
     * times half the bytes. */
    const char *ahead;
    int halvings;
    int count;
    const char *in[RL_MOST_FOLDED];
} rl_lines;

/* The operation, on lines of partial results. A partial result may have several parts, and then a
 * line has an array of each, slide->pitch bytes apart. One for each instruction set. */
typedef struct rl_semigroup {
    int value_bytes, parts;
    bool is_idempotent; /* So spans may overlap. */
    void (*load)(const rl_slide *slide, char *line, const rl_image *image, int64_t row,
                 const rl_strip *strip);
    void (*fold)(const rl_slide *slide, const rl_lines *lines);
    /* May change the line. */
    void (*store)(const rl_slide *slide, const rl_image *out, int64_t row, const rl_strip *strip,
                  char *line);
    /* For sums that are exact. in[0] is the newest line, and in[1] the oldest. It adds the first to
     * the columns' sums in `out`, writes the windows' to `totals`, and subtracts the second. */
    void (*advance)(const rl_slide *slide, const rl_lines *lines, int64_t channels, char *totals);
} rl_semigroup;

/* Neighbouring elements in one row of a window. */
typedef struct rl_footprint_run {
    int32_t plane, row, column, length;
} rl_footprint_run;

/* The partial result of RL_SLIDE_RADIX^level elements, from that place in the window on. */
typedef struct rl_span {
    int32_t plane, row, column;
    int16_t level;
    bool is_first; /* An output meets it before any other. */
} rl_span;

enum { RL_MOST_SPANS_IN_RUN = 40 };

struct rl_slide {
    const rl_semigroup *operation;
    rl_extent window;
    double fill;
    ridge_rounding rounding;
    /* For sums: each pixel is multiplied by the first, and each total by the second and then
     * divided by the third. */
    double pixel_scale, scale, divisor;
    double largest_whole; /* For sums: no line has a larger magnitude. Infinite for fractions. */

    /* Set by rl_prepare_slide. */
    int64_t pitch;
    bool is_exact;            /* No sum is rounded, so a rectangle can have running ones. */
    const rl_span *footprint; /* NULL for a rectangle, which has the spans of one row. */
    int64_t span_count;
    rl_span row_spans[RL_MOST_SPANS_IN_RUN];
};

/* Completes job->cpu and sets job->plan. Without `runs` the window is a rectangle. With them, in
 * the order of their planes, `spans` needs room for one for each element. */
void rl_prepare_slide(rl_slide *slide, const rl_footprint_run *runs, int64_t run_count,
                      rl_span *spans, rl_job *job);

/* Addition in f32 or f64. */
const rl_semigroup *rl_sum_semigroup(int isa, bool is_f64);

#endif
