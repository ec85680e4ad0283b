/* The steps of state.h, written once for both devices. The source that includes this first defines
 * `lanes`, a vector of LANES doubles with the arithmetic operators, and STEP_INLINE.
 *
 * Both methods are preconditioned by the inverse diagonal, M. BiCGSTAB (van der Vorst, 1992) is so
 * from the right, which leaves its residual that of the system itself. */
#ifndef RL_OPS_SOLVE_STEPS_H
#define RL_OPS_SOLVE_STEPS_H

#include "ops/solve/state.h"

STEP_INLINE lanes magnitudes_of(lanes values) {
    for (int i = 0; i < LANES; i++)
        values[i] = fabs(values[i]);
    return values;
}

/* GCC 12 would vectorise the two conversions and then drop them both. */
STEP_INLINE lanes rounded_to_f32(lanes values) {
    for (int i = 0; i < LANES; i++) {
        volatile float rounded = (float)values[i];
        values[i] = rounded;
    }
    return values;
}

/* The usual shadow is the first residual, which breaks down on a point source. This one is from
 * -1 to 1, by SplitMix64's mixing of the index, and changes with each restart. */
STEP_INLINE lanes random_shadow(int64_t index, int64_t seed) {
    lanes shadow = {0};
    for (int i = 0; i < LANES; i++) {
        uint64_t bits = ((uint64_t)(index + i + 1) + ((uint64_t)seed << 32)) * 0x9e3779b97f4a7c15U;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
        shadow[i] = (double)(int32_t)(bits >> 32) * 0x1p-31;
    }
    return shadow;
}

/* Does a step for the elements from `index` on. Every load precedes the stores, which the compiler
 * must assume to overlap them. */
STEP_INLINE void take_step(rl_solver_step step, const rl_solver_scalars *s, double *vectors,
                           int64_t pitch, int64_t index, lanes *sums) {
#define MY(vector) (*(lanes *)(vectors + (vector)*pitch + index))
    if (step == RL_CLEAR) {
        const lanes zero = {0};
        for (int vector = 0; vector < RL_CG_VECTORS; vector++)
            MY(vector) = zero;
    } else if (step == RL_SURVEY) { /* 0 times a number shows whether it is finite. */
        sums[0] = sums[0] + magnitudes_of(MY(RL_B));
        sums[1] = sums[1] + 0.0 * MY(RL_B);
    } else if (step == RL_SCALE) {
        const lanes b = 1 / s->scale * MY(RL_B), x = MY(RL_SOLUTION);
        MY(RL_B) = b;
        MY(RL_SOLUTION) = 1 / s->scale * x;
        sums[0] = sums[0] + b * b;
        sums[1] = sums[1] + 0.0 * x;
    } else if (step == RL_ROUND) { /* Makes x what it would be if it were returned now. */
        const lanes x = MY(RL_SOLUTION), returned = s->scale * x;
        const lanes rounded =
            1 / s->scale * (s->rounds_to_f32 ? rounded_to_f32(returned) : returned);
        MY(RL_SOLUTION) = rounded;
        MY(RL_DIRECTION) = rounded;
        sums[0] = sums[0] + magnitudes_of(x);
        sums[1] = sums[1] + magnitudes_of(x - rounded);
    } else if (step == RL_SUBTRACT) {
        const lanes r = MY(RL_B) - MY(RL_AP);
        MY(RL_RESIDUAL) = r;
        sums[0] = sums[0] + r * r;
    } else if (step == RL_UNSCALE) {
        MY(RL_B) = s->scale * MY(RL_SOLUTION);
    } else if (step == RL_CG_START) {
        const lanes r = MY(RL_RESIDUAL), z = MY(RL_INVERSE_DIAGONAL) * r;
        MY(RL_DIRECTION) = z;
        sums[0] = sums[0] + r * z;
    } else if (step == RL_CG_MEASURE) {
        sums[0] = sums[0] + MY(RL_DIRECTION) * MY(RL_AP);
    } else if (step == RL_CG_ADVANCE) {
        const lanes r = MY(RL_RESIDUAL) - s->alpha * MY(RL_AP), z = MY(RL_INVERSE_DIAGONAL) * r;
        MY(RL_RESIDUAL) = r;
        sums[0] = sums[0] + r * r;
        sums[1] = sums[1] + r * z;
    } else if (step == RL_CG_TURN) { /* x moves only now, when p is being read anyway. */
        const lanes p = MY(RL_DIRECTION), z = MY(RL_INVERSE_DIAGONAL) * MY(RL_RESIDUAL);
        MY(RL_SOLUTION) = MY(RL_SOLUTION) + s->alpha * p;
        MY(RL_DIRECTION) = z + s->beta * p;
    } else if (step == RL_BICG_START) {
        const lanes r = MY(RL_RESIDUAL), shadow = random_shadow(index, s->iterations);
        MY(RL_DIRECTION) = MY(RL_INVERSE_DIAGONAL) * r;
        MY(RL_SEARCH) = r;
        MY(RL_SHADOW) = shadow;
        sums[0] = sums[0] + shadow * r;
    } else if (step == RL_BICG_PROJECT) {
        const lanes v = MY(RL_AP);
        sums[0] = sums[0] + MY(RL_SHADOW) * v;
        MY(RL_V) = v;
    } else if (step == RL_BICG_ADVANCE) { /* The residual becomes s, and the product will be t. */
        const lanes r = MY(RL_RESIDUAL) - s->alpha * MY(RL_V), z = MY(RL_INVERSE_DIAGONAL) * r;
        MY(RL_SOLUTION) = MY(RL_SOLUTION) + s->alpha * MY(RL_DIRECTION);
        MY(RL_RESIDUAL) = r;
        MY(RL_DIRECTION) = z;
    } else if (step == RL_BICG_WEIGH) {
        const lanes t = MY(RL_AP), r = MY(RL_RESIDUAL);
        sums[0] = sums[0] + t * r;
        sums[1] = sums[1] + t * t;
        sums[2] = sums[2] + r * r;
    } else if (step == RL_BICG_SMOOTH) {
        const lanes r = MY(RL_RESIDUAL) - s->omega * MY(RL_AP), shadow = MY(RL_SHADOW);
        MY(RL_SOLUTION) = MY(RL_SOLUTION) + s->omega * MY(RL_DIRECTION);
        MY(RL_RESIDUAL) = r;
        sums[0] = sums[0] + r * r;
        sums[1] = sums[1] + shadow * r;
    } else if (step == RL_BICG_TURN) {
        const lanes p = MY(RL_RESIDUAL) + s->beta * (MY(RL_SEARCH) - s->omega * MY(RL_V));
        MY(RL_DIRECTION) = MY(RL_INVERSE_DIAGONAL) * p;
        MY(RL_SEARCH) = p;
    }
#undef MY
}

#endif
