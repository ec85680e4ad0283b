/* The formula of blocks.h, on a vector of windows. */
#ifndef RL_OPS_SSIM_FORMULA_H
#define RL_OPS_SSIM_FORMULA_H

#include "cpu/simd.h"
#include "ops/ssim/ssim.h"

typedef struct formula {
    vec offset[2], slope[2]; /* For s and d. */
    vec excess, floor_d, least_variance, c1, c2;
} formula;

static inline formula formula_of(const rl_ssim_params *params, rl_ssim_shift s, rl_ssim_shift d) {
#define SPLAT(value) vec_splat((real)(value))
    return (formula){{SPLAT(s.offset), SPLAT(d.offset)}, {SPLAT(s.slope), SPLAT(d.slope)},
                     SPLAT(params->rounded_excess),      SPLAT(d.floor),
                     SPLAT(params->least_variance),      SPLAT(params->c1),
                     SPLAT(params->c2 + s.floor)};
#undef SPLAT
}

/* `kept`, unless `other` is larger. */
SIMD_INLINE vec raise_to(vec kept, vec other) {
    typedef __typeof__(kept < other) mask;
    const mask is_larger = kept < other;
    return (vec)(((mask)other & is_larger) | ((mask)kept & ~is_larger));
}

SIMD_INLINE vec variance(const formula *f, const vec *sums, const int which) {
    const vec mean = sums[RL_MEAN_S + which];
    return vec_fma(mean, vec_fma(f->excess, mean, f->slope[which]),
                   vec_fma(-mean, mean, sums[RL_SQUARE_S + which]));
}

SIMD_INLINE vec half_loss(const formula *f, const vec *sums) {
    const vec ms = sums[RL_MEAN_S] + f->offset[0], md = sums[RL_MEAN_D] + f->offset[1];
    const vec vd = raise_to(variance(f, sums, 1) + f->floor_d, f->least_variance), md2 = md * md;
    const vec a = vec_fma(ms, ms, md2 + f->c1), b = variance(f, sums, 0) + f->c2 + vd;
    return vec_fma(md2, b, vd * vec_fma(vec_splat(-2), md2, a)) / (a * b);
}

/* Completes job->cpu and returns true, if the job is one that cells_cpu.c can do. */
#define rl_ssim_prepare_cells SIMD_NAME(rl_ssim_prepare_cells)
bool rl_ssim_prepare_cells(rl_job *job);

#endif
