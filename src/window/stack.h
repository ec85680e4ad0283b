/* An array of any number of axes as the kernels of both devices see it: a stack of images. A window
 * may slide along the outer axes too, and then covers several planes. */
#ifndef RL_WINDOW_STACK_H
#define RL_WINDOW_STACK_H

#include "window/image.h"

/* The job's axes from RL_OUTER on. Those that the window slides along come first. */
enum { RL_OUTER = RL_IMAGE_AXES, RL_OUTER_AXES = RIDGE_MAX_DIMS - RL_OUTER };

/* Along each of the job's axes, output i has the `size` inputs from i - before on. */
typedef struct rl_extent {
    int64_t size[RIDGE_MAX_DIMS], before[RIDGE_MAX_DIMS];
} rl_extent;

typedef struct rl_stack {
    rl_image image;
    int32_t outer_axes;
    rl_image_axis outer[RL_OUTER_AXES];
} rl_stack;

RL_INLINE int64_t rl_plane_count(const rl_extent *window) {
    int64_t planes = 1;
    for (int axis = RL_OUTER; axis < RIDGE_MAX_DIMS; axis++)
        planes *= window->size[axis];
    return planes;
}

/* The image at an index of the job's outer axes. Beyond a constant border it has no rows, and so is
 * all fill. */
RL_INLINE rl_image rl_plane_at(const rl_stack *stack, const int64_t *index) {
    rl_image plane = stack->image;
    for (int i = 0; i < stack->outer_axes; i++) {
        const int64_t offset =
            rl_border_offset(&stack->outer[i], plane.border, index[RL_OUTER + i]);
        if (offset == RL_FILLED)
            plane.rows.length = 0;
        else
            plane.data += offset;
    }
    return plane;
}

/* One of the planes under the window of the output at `index`. They count fastest along RL_OUTER.
 */
RL_INLINE rl_image rl_plane_under(const rl_stack *stack, const rl_extent *window,
                                  const int64_t *index, int64_t plane) {
    int64_t own[RIDGE_MAX_DIMS] = {0};
    for (int axis = RL_OUTER; axis < RL_OUTER + stack->outer_axes; axis++) {
        own[axis] = index[axis] - window->before[axis] + plane % window->size[axis];
        plane /= window->size[axis];
    }
    return rl_plane_at(stack, own);
}

#endif
