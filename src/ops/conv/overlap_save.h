/* The largest kernels on the CPU: overlap-save with an FFT along each of the kernel's axes, in f64
 * whatever the arithmetic type. fft.h describes the transform and its error. A tile's rows are
 * paired into complex numbers as there, and its other axes are taken modulo z^n - i too.
 *
 * An output stands if it passes one of the tests of fft.h. For those that do not, these follow in
 * turn, as long as they cost less than summing the rest directly:
 *   1. A window that holds a NaN, or nothing but zeros, has that result.
 *   2. The few brightest pixels are taken out of the tile, and added to the outputs directly. The
 *      error then depends only on the others.
 *   3. The absolute values are convolved.
 * What is left is summed one output at a time, or by the direct kernel where there are many. */
#ifndef RL_OPS_CONV_OVERLAP_SAVE_H
#define RL_OPS_CONV_OVERLAP_SAVE_H

#include "exec/job.h"

enum { RL_TILE_PLANES, RL_TILE_ROWS, RL_TILE_COLUMNS, RL_TILE_AXES };

/* rl_conv_directly, in the arithmetic type. */
typedef void rl_direct_sums(const rl_job *job, const rl_tile *tile, const rl_box *outputs);

typedef struct rl_overlap_save {
    int64_t length[RL_TILE_AXES]; /* Powers of two. */
    int64_t taps[RL_TILE_AXES];   /* An axis with just one is not transformed. */
    /* Along an axis that one tile covers, a border of zeros before the image is left out. */
    int64_t skipped[RL_TILE_AXES];
    bool is_folded; /* A tile's rows are successive pieces of one row of the image. */
    int64_t pitch;
    double error_per_norm; /* Of the pixels that one transform holds. */
    double allowed;        /* An output's error, as a share of its products' magnitudes. */
    double flops;
    bool has_negative;
    rl_direct_sums *directly;
    /* Only while the job runs. The weights are reversed along each axis. */
    const double *twiddles, *reversed, *spectrum, *absolute_spectrum;
} rl_overlap_save;

static inline int64_t rl_tile_values(const rl_overlap_save *tiles) {
    return tiles->length[RL_TILE_PLANES] * tiles->length[RL_TILE_ROWS] * tiles->pitch;
}

/* A group of rows is transposed to here while its columns are transformed. */
static inline int64_t rl_transposed_values(const rl_overlap_save *tiles) {
    return tiles->length[RL_TILE_COLUMNS] * 2 * RL_CACHE_LINE / (int64_t)sizeof(double);
}

/* One for each instruction set. */
typedef struct rl_overlap_save_cpu {
    /* `work` has room for a tile and its transposed rows. */
    void (*find_spectrum)(const rl_overlap_save *tiles, bool absolute, double *work,
                          double *spectrum);
    void (*prepare)(rl_job *job); /* Adds to the scratch memory that `directly` needs. */
} rl_overlap_save_cpu;

#endif
