/* Between the planning of slide.h and its tiles. */
#ifndef RL_WINDOW_SLIDE_TILE_H
#define RL_WINDOW_SLIDE_TILE_H

#include "window/slide.h"

/* A rectangle slides down the rows, at depth 0, and then along the outer axes. */
enum { RL_DEPTHS = 1 + RL_OUTER_AXES };

static inline int rl_axis_at(int depth) {
    return depth ? RL_OUTER + depth - 1 : RL_ROW;
}

static inline int rl_top_depth(const rl_slide *slide) {
    int depth = 0;
    while (!slide->footprint && depth + 1 < RL_DEPTHS &&
           slide->window.size[rl_axis_at(depth + 1)] > 1)
        depth++;
    return depth;
}

/* The lines of scratch memory that a box of that size needs. */
int64_t rl_slide_lines(const rl_slide *slide, const int64_t *count);

/* The job's cpu.run. */
void rl_slide_tile(const rl_job *job, const rl_tile *tile);

#endif
