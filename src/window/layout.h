/* From the caller's image descriptors to the operands of an image job. */
#ifndef RL_WINDOW_LAYOUT_H
#define RL_WINDOW_LAYOUT_H

#include "exec/job.h"
#include "window/image.h"

ridge_status rl_check_pixel_type(ridge_context *context, const char *name, ridge_type type);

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

/* A volume is an image with one more axis, before the rows. */
static inline int rl_slice_axis(const ridge_array *volume) {
    return volume->ndim == 5;
}

ridge_array rl_first_slice(const ridge_array *volume);

/* An image or a volume with the axes of a volume job. */
ridge_array rl_job_volume(const ridge_array *array, bool is_volume, bool transposed);

/* Describes a dense job volume whose planes are row-major, with NULL data. */
ridge_array rl_planar(ridge_type type, const int64_t *shape);

/* For references: any pixel of the box's first image, beyond the edges too. */
double rl_read_pixel(const rl_image *image, int64_t channel, int64_t z, int64_t y, int64_t x);

/* How many channels of a job image the CPU takes at a time: several if they are interleaved. */
int64_t rl_channels_together(const ridge_array *image);

/* The operand as a kernel sees it while computing `box`. */
rl_image rl_image_in(const rl_operand *operand, const rl_view *view, const rl_box *box,
                     double fill);

/* On the CPU: where the strip's part of the nearest row begins. */
static inline char *rl_line_address(const rl_image *image, int64_t row, const rl_strip *strip) {
    return image->data + rl_max(rl_min(row, image->rows.length - 1), 0) * image->rows.stride +
           rl_clamp(strip->first_column, 0, image->columns.length - 1) * image->columns.stride;
}

/* Whether f32 would round pixels of this type. */
static inline bool rl_needs_f64(ridge_type type) {
    return type == RIDGE_F64 || type == RIDGE_I32;
}

#endif
