/* From a window along any of the caller's axes to a job over a stack of images. */
#ifndef RL_WINDOW_AXES_H
#define RL_WINDOW_AXES_H

#include "window/layout.h"
#include "window/stack.h"

/* A window in the caller's order of axes. See rl_extent. */
typedef struct rl_sliding {
    ridge_axes axes; /* At least one, counted from 0. */
    int64_t size[RIDGE_MAX_WINDOW_AXES], before[RIDGE_MAX_WINDOW_AXES];
} rl_sliding;

/* Checks `given` against an array that has passed rl_check_shape, and fills in the default. */
ridge_status rl_read_axes(ridge_context *context, const ridge_array *image, const ridge_axes *given,
                          ridge_axes *axes);

/* Checks these options of any window. Without a border, a fill means the constant one. */
ridge_status rl_read_border(ridge_context *context, ridge_border usual, double fill,
                            ridge_rounding rounding, ridge_border *border);

typedef struct rl_arrangement {
    ridge_array image, out; /* With the job's axes. */
    rl_extent window;
    int8_t window_axis[RIDGE_MAX_DIMS]; /* The caller's that each stands for, or -1. */
} rl_arrangement;

/* The columns run along the image's memory, unless the innermost axis is a short one that the
 * window does not slide along. Neighbouring batch axes are merged. */
void rl_arrange(const ridge_array *image, const ridge_array *out, const rl_sliding *sliding,
                rl_arrangement *arranged);

void rl_swap_axes(rl_arrangement *arranged, int one, int other);

/* The extent of a window of one element. */
rl_extent rl_point_extent(void);

/* Weights or a footprint in host memory, with the job's axes. */
ridge_array rl_arrange_window(const rl_arrangement *arranged, const ridge_array *given,
                              bool reversed);

/* The start of a row of such an array. The rows count on through the planes. */
const char *rl_window_row(const ridge_array *window, int64_t row);

enum { RL_WINDOW_IMAGE, RL_WINDOW_OUT };

/* Starts a job with those two operands. An index stands for `units` outputs along each axis, or for
 * one if that is NULL. */
rl_job rl_window_job(const ridge_array *image, const ridge_array *out, const rl_extent *window,
                     ridge_border border, const int64_t *units, rl_operand *operands);

/* The outputs that a box of that job's indices stands for. */
rl_box rl_outputs_of(const rl_job *job, const rl_box *box);

/* An operand of the job as a kernel sees it while computing `box`. */
rl_stack rl_stack_in(const rl_job *job, int operand, const rl_view *views, const rl_box *box,
                     double fill);

/* Steps through a box's rows, columns, channels and outer axes; false after the last. */
bool rl_next_output(const rl_box *box, int axes, int64_t *index);

#endif
