/* From the caller's image descriptors to the operands of an image job. */
#ifndef RL_OPS_IMAGE_LAYOUT_H
#define RL_OPS_IMAGE_LAYOUT_H

#include "exec/job.h"
#include "ops/image/image.h"

/* Checks the type and the number of axes of an array that has passed rl_check_shape. */
ridge_status rl_check_image(ridge_context *context, const char *name, const ridge_array *image);

/* Where the rows are among the caller's axes. The columns follow them. */
static inline int rl_row_axis(const ridge_array *image) {
    return image->ndim == 4;
}

/* Whether kernels should treat the image as its transpose, to run along its memory. */
bool rl_is_column_major(const ridge_array *image);

/* The same pixels with the axes of an image job. */
ridge_array rl_job_image(const ridge_array *image, bool transposed);

/* How many channels of a job image the CPU takes at a time: several if they are interleaved. */
int64_t rl_channels_together(const ridge_array *image);

/* The operand as a kernel sees it while computing `box`. */
rl_image rl_image_in(const rl_operand *operand, const rl_view *view, const rl_box *box,
                     double fill);

/* Checks a matrix of weights; `name` is "kernel" or "window". */
ridge_status rl_check_weights(ridge_context *context, const char *name, const ridge_array *weights);

/* Reads checked weights into a dense row-major matrix, transposed and then turned by a half turn
 * as asked. Each must be finite in the arithmetic type. */
ridge_status rl_read_weights(ridge_context *context, const char *name, const ridge_array *weights,
                             bool transposed, bool flipped, bool is_f64, double *matrix);

/* Converts `count` doubles to f32 in place, unless `is_f64`. */
void rl_narrow_weights(double *weights, int64_t count, bool is_f64);

/* Finds vectors with matrix[i][j] = column[i] * row[j] to within a few roundings of each weight,
 * so zeros and signs match too. Whole-number matrices factor exactly. */
bool rl_factor_weights(const double *matrix, int64_t rows, int64_t columns, bool is_f64,
                       double *column, double *row);

#endif
