/* The score of two images, and each window's partials. */
#include "ops/ssim/forward.cuh"

#define TUNED(size, type, T)                                                                       \
    KERNEL(ssim_partials_##size##_##type, Parameters, RL_SSIM_THREADS,                             \
           RL_SSIM_RESIDENT(size, T)) {                                                            \
        forward_tuned<T, size, ImageTurn, true>(p, false);                                         \
    }
RL_SSIM_TUNED_LOSSES(TUNED)
