/* What the CPU's kernels share. They exist once for each instruction set, where SIMD_BITS is 64. */
#ifndef RL_OPS_WINDOW_CPU_H
#define RL_OPS_WINDOW_CPU_H

#include "ops/window/window.h"
#include "window/sums.h"

#define rl_load_keys SIMD_NAME(rl_load_keys)
#define rl_store_keys SIMD_NAME(rl_store_keys)
#define rl_counted_sum SIMD_NAME(rl_counted_sum)
#define rl_moments SIMD_NAME(rl_moments)
#define rl_powers SIMD_NAME(rl_powers)
#define rl_prepare_network SIMD_NAME(rl_prepare_network)
#define rl_prepare_histograms SIMD_NAME(rl_prepare_histograms)
#define rl_prepare_ordinals SIMD_NAME(rl_prepare_ordinals)

/* rl_load_line and rl_store_line for keys. `slide` is a plan's. */
void rl_load_keys(const rl_slide *slide, char *line, const rl_image *image, int64_t row,
                  const rl_strip *strip);
void rl_store_keys(const rl_slide *slide, const rl_image *out, int64_t row, const rl_strip *strip,
                   char *line);

extern const rl_semigroup rl_counted_sum, rl_moments, rl_powers;

void rl_prepare_network(rl_job *job);
void rl_prepare_histograms(rl_job *job);
void rl_prepare_ordinals(rl_job *job);

/* A box of outputs, and the inputs under it. */
typedef struct rl_ranked_tile {
    const rl_window_plan *plan;
    const rl_extent *window;
    rl_stack image;
    rl_image out;
    const rl_box *box;
    rl_strip input, output;
    int64_t planes;
} rl_ranked_tile;

static inline rl_ranked_tile rl_ranked_tile_of(const rl_job *job, const rl_view *views,
                                               const rl_box *box) {
    const rl_window_plan *plan = job->plan;
    const rl_extent *window = &plan->slide.window;
    const rl_stack out = rl_stack_in(job, RL_WINDOW_OUT, views, box, 0);
    const rl_strip strip = {box->first[RL_COLUMN], box->count[RL_COLUMN], box->count[RL_CHANNEL]};
    return (rl_ranked_tile){plan,
                            window,
                            rl_stack_in(job, RL_WINDOW_IMAGE, views, box, 0),
                            rl_plane_at(&out, box->first),
                            box,
                            {strip.first_column - window->before[RL_COLUMN],
                             strip.columns + window->size[RL_COLUMN] - 1, strip.channels},
                            strip,
                            rl_plane_count(window)};
}

/* The row counts from the first under the box. */
static inline void rl_load_ranked(const rl_ranked_tile *t, char *line, int64_t plane, int64_t row) {
    rl_image under;
    if (t->image.outer_axes)
        under = rl_plane_under(&t->image, t->window, t->box->first, plane);
    rl_load_keys(&t->plan->slide, line, t->image.outer_axes ? &under : &t->image.image,
                 t->box->first[RL_ROW] - t->window->before[RL_ROW] + row, &t->input);
}

static inline void rl_store_ranked(const rl_ranked_tile *t, char *line, int64_t row) {
    rl_store_keys(&t->plan->slide, &t->out, t->box->first[RL_ROW] + row, &t->output, line);
}

/* A key of a line, sign-extended. */
SIMD_INLINE int64_t rl_key_at(const char *line, int64_t place, int width) {
    return width == 1   ? ((const int8_t *)line)[place]
           : width == 2 ? ((const int16_t *)line)[place]
           : width == 4 ? ((const int32_t *)line)[place]
                        : ((const int64_t *)line)[place];
}

SIMD_INLINE void rl_set_key(char *line, int64_t place, int width, int64_t key) {
    if (width == 1)
        ((int8_t *)line)[place] = (int8_t)key;
    else if (width == 2)
        ((int16_t *)line)[place] = (int16_t)key;
    else if (width == 4)
        ((int32_t *)line)[place] = (int32_t)key;
    else
        ((int64_t *)line)[place] = key;
}

#endif
