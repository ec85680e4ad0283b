/* The formula of blocks.h, on a vector of windows. */
#ifndef RL_OPS_SSIM_FORMULA_H
#define RL_OPS_SSIM_FORMULA_H

#include "cpu/simd.h"
#include "ops/ssim/ssim.h"

typedef struct formula {
    vec offset[2], slope[2]; /* For s and d. */
    vec excess, floor_d, least_variance, c1, c2, luminance;
} formula;

static inline formula formula_of(const rl_ssim_params *params, rl_ssim_shift s, rl_ssim_shift d) {
#define SPLAT(value) vec_splat((real)(value))
    return (formula){{SPLAT(s.offset), SPLAT(d.offset)}, {SPLAT(s.slope), SPLAT(d.slope)},
                     SPLAT(params->rounded_excess),      SPLAT(d.floor),
                     SPLAT(params->least_variance),      SPLAT(params->c1),
                     SPLAT(params->c2 + s.floor),        SPLAT(params->luminance)};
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

typedef struct terms {
    vec ms, md, md2, vd, a, b;
} terms;

SIMD_INLINE terms terms_of(const formula *f, const vec *sums) {
    const vec ms = sums[RL_MEAN_S] + f->offset[0], md = sums[RL_MEAN_D] + f->offset[1];
    const vec vd = raise_to(variance(f, sums, 1) + f->floor_d, f->least_variance);
    const vec md2 = md * f->luminance * md;
    return (terms){
        ms, md, md2, vd, vec_fma(ms, ms, md2 + f->c1), variance(f, sums, 0) + f->c2 + vd};
}

SIMD_INLINE vec half_loss(const formula *f, const vec *sums) {
    const terms t = terms_of(f, sums);
    return vec_fma(t.md2, t.b, t.vd * vec_fma(vec_splat(-2), t.md2, t.a)) / (t.a * t.b);
}

/* A window's value is (1 - 2 u) (1 - 2 v), with u = md^2 / A and v = Vd / B. A variance's
 * derivative by a pixel x of weight w is 2 w (x - centring * mean). */
SIMD_INLINE void find_partials(const formula *f, vec centring, const vec *sums, vec *partials) {
    const terms t = terms_of(f, sums);
    const vec both = 1 / (t.a * t.b), over_a = t.b * both, over_b = t.a * both;
    const vec u = t.md2 * over_a, v = t.vd * over_b, four = vec_splat(4), eight = vec_splat(-8);
    const vec first = vec_fma(eight, u, four) * over_b, second = vec_fma(eight, v, four) * over_a;
    const vec by_s = first * v, by_d = by_s - first;
    const vec for_s = t.ms * vec_fma(-centring, by_s, second * u);
    const vec for_d = t.md * vec_fma(-centring, by_d, second * (u - f->luminance));
    partials[RL_BY_S] = by_s;
    partials[RL_BY_D] = by_d;
    partials[RL_FOR_A] = for_s + for_d;
    partials[RL_FOR_B] = for_s - for_d;
}

/* Completes job->cpu and returns true, if the job is one that cells_cpu.c can do. */
#define rl_ssim_prepare_cells SIMD_NAME(rl_ssim_prepare_cells)
bool rl_ssim_prepare_cells(rl_job *job);

#endif
