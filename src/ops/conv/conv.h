/* Convolution as its kernels see it: a correlation over the axes of a stack of images, with the
 * flip and any transposition already applied to the weights. */
#ifndef RL_OPS_CONV_CONV_H
#define RL_OPS_CONV_CONV_H

#include "ops/conv/bytes.h"
#include "ops/conv/fft.h"
#include "ops/conv/overlap_save.h"
#include "window/axes.h"
#include "window/weights.h"

enum { RL_CONV_IMAGE, RL_CONV_OUT, RL_CONV_WEIGHTS, RL_CONV_OPERANDS = 4 };

/* All but the first have a job of their own, which the GPU cannot share. */
typedef enum rl_cpu_method {
    RL_SHARED_JOB,
    RL_BOX_SUMS,
    RL_OVERLAP_SAVE,
    RL_TWO_PASSES,
} rl_cpu_method;

enum { RL_MOST_SMALL_SIDE = 5, RL_MOST_NARROW_TAPS = 16 };

typedef struct rl_narrow_taps {
    int count;
    bool are_ones;
    struct {
        int16_t row, column, weight;
    } at[RL_MOST_NARROW_TAPS];
} rl_narrow_taps;

/* A kernel whose sums of bytes are exact in 16 bits: a few whole weights, or a box. One that is
 * separable has the taps of one row, and others down the sums of those. */
typedef struct rl_narrow_kernel {
    rl_narrow_taps down, across;
    /* A box's mean is (sum + addend) * multiplier >> 16 >> shift. Without one, it is a sum. */
    uint16_t addend, multiplier, shift;
} rl_narrow_kernel;

/* out[y][x] is the sum of matrix[i][j] * image[y + i - above][x + j - left]. With several planes,
 * their matrices follow each other, and `kernel` has the rows of one. */
typedef struct rl_conv_plan {
    rl_weights kernel;
    ridge_array resident; /* If it has data, the matrix is this, and `kernel` has only its size. */
    rl_extent window;
    int64_t planes, above, left;
    double fill;
    ridge_rounding rounding;
    rl_cpu_method method;

    /* A large kernel is applied in blocks of this size, so that tiles stay small. They fix the
     * order of the sums, and so depend only on the kernel's size and the image's layout. */
    int64_t cpu_block_rows, cpu_block_columns;
    bool streams_output;
    bool is_narrow;
    rl_narrow_kernel narrow;
    rl_byte_kernel bytes;
    /* In the arithmetic type, the column and the row of a kernel that the CPU takes line by line,
     * or NULL. They may be `small_factors`, which the GPU has no use for. */
    const void *line_factors;
    double small_factors[4 * RL_MOST_SMALL_SIDE];

    /* The outputs that one index of the job stands for. An FFT's bits depend on where its blocks
     * lie, so an index is then a whole one. */
    int64_t unit_rows, unit_columns;
    double fft_flops;    /* For each output, in one pass. */
    double cpu_fft_fmas; /* As many as take as long as that, or 0 if the CPU sums directly. */
    double fft_margin;   /* How much darker than its column a window can be and still pass. */
    bool gpu_uses_fft;   /* Never unless the CPU does. */
    rl_fft_params fft;   /* The spectrum is in kernel.spare. */
    rl_overlap_save tiles;
} rl_conv_plan;

/* Checked arguments. The image and the output have the job's axes. */
typedef struct rl_conv_call {
    ridge_array image, out;
    rl_extent window;
    const ridge_array *kernel;  /* A matrix, with the rows of all its planes. */
    const double *column, *row; /* Or else its two factors. */
    ridge_conv_options options;
    bool transposed, is_f64;
    bool has_temporaries; /* The caller is using those of rl_temporaries. */
} rl_conv_call;

/* ---- op.c ---- */

/* For a matrix over an image: checks the inputs, and that `out` has the shape of the result. */
ridge_status rl_conv_open(ridge_context *context, const ridge_array *image,
                          const ridge_array *kernel, const char *out_name, const ridge_array *out,
                          const ridge_conv_options *options, rl_conv_call *call);

/* ---- job.c ---- */

/* An array of the kernel's shape, as the job's matrix: transposed and flipped as the call is. */
ridge_array rl_conv_matrix(const rl_conv_call *call, const ridge_array *array);

/* Whether the kernel is to be read where it lies. If so, this binds the call to the GPU. */
bool rl_conv_keeps_kernel(ridge_context *context, const rl_conv_call *call);

/* A whole call, and one step of a call that runs under rl_run_stateful. */
ridge_status rl_conv_run(ridge_context *context, const rl_conv_call *call);
ridge_status rl_conv_step(ridge_context *context, const rl_conv_call *call);

/* The plane of an operand that a box's first output lies in, or the one under that plane of its
 * window. */
rl_image rl_conv_input(const rl_job *job, const rl_view *views, const rl_box *box, int64_t plane);
rl_image rl_conv_output(const rl_job *job, const rl_view *views, const rl_box *box);

/* ---- passes.c ---- */

/* A kernel along any axes, with its flip applied. It is the product of a vector for each of the
 * first `factor_count` axes, and of an array for the others. All are dense, and may be changed. */
typedef struct rl_factored_call {
    const ridge_array *image, *out;
    rl_sliding sliding;
    int factor_count;
    double *factors[RIDGE_MAX_WINDOW_AXES], *rest;
    ridge_conv_options options; /* For the border and the rounding. */
    bool is_f64;
} rl_factored_call;

/* Whether the CPU is faster with a pass over memory for each of a separable kernel's axes. */
static inline bool rl_wants_two_passes(int64_t rows, int64_t columns) {
    return rl_max(rows, columns) > 96;
}

ridge_status rl_conv_run_passes(ridge_context *context, rl_factored_call *call);

/* Under rl_run_stateful, for a call whose sliding axes are in the order of its passes. */
ridge_status rl_conv_step_passes(ridge_context *context, const rl_factored_call *call);

/* ---- The kernels ---- */

static inline bool rl_is_byte(double value) {
    return value >= 0 && value <= UINT8_MAX && value == (int)value;
}

/* Sets plan->is_narrow, and if so plan->narrow. */
void rl_conv_plan_narrow(rl_conv_plan *plan, ridge_type type, ridge_type out_type);

/* Starts plan->fft, and returns the bytes of kernel.spare that a kernel of this size may need. */
int64_t rl_conv_size_fft(rl_conv_plan *plan, int64_t rows, int64_t columns, int64_t out_rows);

/* Once the weights are known, chooses the devices that use the FFT of fft.h. */
void rl_conv_plan_fft(rl_conv_plan *plan, int isa, int64_t out_rows, bool is_f64);

/* The twiddles of the nodes from 1 to before `count`, as pairs. `work` needs as much room. */
void rl_fft_twiddles(int64_t count, double *twiddles, void *work);

/* Sizes plan->tiles, and returns the FMAs that take as long as an output, or infinity. */
double rl_plan_overlap_save(const rl_job *shared, int isa);
ridge_status rl_step_overlap_save(ridge_context *context, const rl_job *shared);

/* One for each instruction set. */
typedef struct rl_conv_spectrum_cpu {
    void (*compute)(const rl_conv_plan *plan, bool is_f64); /* Fills kernel.spare. */
} rl_conv_spectrum_cpu;

/* `prepare` completes job->cpu. One for each instruction set and precision. */
typedef struct rl_conv_cpu {
    void (*prepare)(rl_job *job, rl_conv_plan *plan);
    rl_direct_sums *directly;
} rl_conv_cpu;

/* Completes job->gpu. */
void rl_conv_prepare_gpu(rl_job *job);

/* Its parts: for a kernel of several planes, and if it returns true, for a small one on bytes. */
void rl_conv_prepare_volume(rl_job *job);
bool rl_conv_prepare_bytes(rl_job *job);

/* What the first needs of kernel.spare. */
int64_t rl_conv_volume_bytes(const rl_extent *window);

/* The job's `check`. */
void rl_conv_check(const rl_job *job, const rl_box *box, const rl_view *views,
                   rl_difference *worst);

#endif
