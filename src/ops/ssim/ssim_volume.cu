/* The forward pass of two volumes. The general kernels also write the partials of images. */
#include "ops/ssim/forward.cuh"

#define TUNED(size, type, T)                                                                       \
    KERNEL(ssim_volume_##size##_##type, Parameters, RL_SSIM_THREADS,                               \
           RL_SSIM_RESIDENT_VOLUME(size, T)) {                                                     \
        forward_tuned<T, size, VolumeTurn, true>(p, true);                                         \
    }
RL_SSIM_TUNED_VOLUMES(TUNED)

KERNEL(ssim_volume_general_f32, Parameters, RL_SSIM_THREADS, 4) {
    forward_general<float, true>(p);
}

KERNEL(ssim_volume_general_f64, Parameters, RL_SSIM_THREADS, 2) {
    forward_general<double, true>(p);
}
