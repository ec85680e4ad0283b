/* Convolution as its kernels see it: a correlation over the axes of an image job, with the flip
 * and any transposition already applied to the weights. */
#ifndef RL_OPS_CONV_CONV_H
#define RL_OPS_CONV_CONV_H

#include "ops/conv/fft.h"
#include "window/layout.h"
#include "window/weights.h"

enum { RL_CONV_IMAGE, RL_CONV_OUT, RL_CONV_WEIGHTS, RL_CONV_OPERANDS = 4 };

/* out[y][x] is the sum of matrix[i][j] * image[y + i - above][x + j - left]. */
typedef struct rl_conv_plan {
    rl_weights kernel;
    ridge_array resident; /* If it has data, the matrix is this, and `kernel` has only its size. */
    int64_t above, left;
    double fill;
    ridge_rounding rounding;

    /* A large kernel is applied in blocks of this size, so that tiles stay small. They fix the
     * order of the sums, and so depend only on the kernel's size and the image's layout. */
    int64_t cpu_block_rows, cpu_block_columns;
    bool streams_output;

    /* The outputs that one index of the job stands for. An FFT's bits depend on where its blocks
     * lie, so an index is then a whole one. */
    int64_t unit_rows, unit_columns;
    double fft_flops;    /* For each output, in one pass. */
    double cpu_fft_fmas; /* As many as take as long as that, or 0 if the CPU sums directly. */
    bool gpu_uses_fft;   /* Never unless the CPU does. */
    rl_fft_params fft;   /* The spectrum is in kernel.spare. */
} rl_conv_plan;

/* Checked arguments. The image and the output have the axes of an image job. */
typedef struct rl_conv_call {
    ridge_array image, out;
    const ridge_array *kernel;
    ridge_conv_options options;
    bool transposed, is_f64;
    int64_t above, left;
} rl_conv_call;

/* Checks the inputs, and that `out` has the shape of the result. */
ridge_status rl_conv_open(ridge_context *context, const ridge_array *image,
                          const ridge_array *kernel, const char *out_name, const ridge_array *out,
                          const ridge_conv_options *options, rl_conv_call *call);

/* An array of the kernel's shape, as the job's matrix: transposed and flipped as the call is. */
ridge_array rl_conv_matrix(const rl_conv_call *call, const ridge_array *array);

/* Whether the kernel is to be read where it lies. If so, this binds the call to the GPU. */
bool rl_conv_keeps_kernel(ridge_context *context, const rl_conv_call *call);

ridge_status rl_conv_describe(ridge_context *context, const rl_conv_call *call, rl_conv_plan *plan,
                              rl_operand operands[RL_CONV_OPERANDS], rl_job *job);

/* The outputs that a box of the job's indices stands for. */
static inline rl_box rl_conv_outputs(const rl_job *job, const rl_box *box) {
    const rl_operand *out = &job->operands[RL_CONV_OUT];
    rl_box outputs = *box;
    for (int axis = RL_ROW; axis <= RL_COLUMN; axis++) {
        outputs.first[axis] *= out->halo[axis].step;
        outputs.count[axis] = rl_min(box->count[axis] * out->halo[axis].step,
                                     out->array.shape[axis] - outputs.first[axis]);
    }
    return outputs;
}

/* Starts plan->fft, and returns the bytes of kernel.spare that a kernel of this size may need. */
int64_t rl_conv_size_fft(rl_conv_plan *plan, int64_t rows, int64_t columns, int64_t out_rows);

/* Once the weights are known, chooses the devices that use an FFT, and prepares it for them. */
void rl_conv_plan_fft(rl_conv_plan *plan, int isa, int64_t out_rows, bool is_f64);

/* Fills kernel.spare. One for each instruction set. */
typedef struct rl_conv_spectrum_cpu {
    void (*compute)(const rl_conv_plan *plan, bool is_f64);
} rl_conv_spectrum_cpu;

/* Completes job->cpu. One for each instruction set and precision. */
typedef struct rl_conv_cpu {
    void (*prepare)(rl_job *job, rl_conv_plan *plan);
} rl_conv_cpu;

/* Completes job->gpu. */
void rl_conv_prepare_gpu(rl_job *job);

/* The job's `check`. */
void rl_conv_check(const rl_job *job, const rl_box *box, const rl_view *views,
                   rl_difference *worst);

#endif
