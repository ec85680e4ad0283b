#include <arm_neon.h>

#define VEC_BYTES 16
#define VEC_REGISTERS 32

typedef real vec __attribute__((vector_size(VEC_BYTES)));

SIMD_INLINE vec vec_fma(vec a, vec b, vec c) {
    return SIMD_PICK(vfmaq_f32, vfmaq_f64)(c, a, b);
}

/* Arm cores notice a run of whole-line stores and stop allocating by themselves. */
SIMD_INLINE void vec_stream(void *address, vec value) {
    SIMD_PICK(vst1q_f32, vst1q_f64)(address, value);
}

SIMD_INLINE void vec_stream_fence(void) {}
