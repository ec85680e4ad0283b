/* The score of two images. */
#include "ops/ssim/forward.cuh"

#define TUNED(size, type, T)                                                                       \
    KERNEL(ssim_##size##_##type, Parameters, RL_SSIM_THREADS, RL_SSIM_RESIDENT(size, T)) {         \
        forward_tuned<T, size, ImageTurn, false>(p, false);                                        \
    }
RL_SSIM_TUNED(TUNED)

KERNEL(ssim_general_f32, Parameters, RL_SSIM_THREADS, 4) {
    forward_general<float, false>(p);
}

KERNEL(ssim_general_f64, Parameters, RL_SSIM_THREADS, 2) {
    forward_general<double, false>(p);
}
