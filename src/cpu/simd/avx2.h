#include <immintrin.h>

#define VEC_BYTES 32
#define VEC_REGISTERS 16

typedef real vec __attribute__((vector_size(VEC_BYTES)));

SIMD_INLINE vec vec_fma(vec a, vec b, vec c) {
    return SIMD_PICK(_mm256_fmadd_ps, _mm256_fmadd_pd)(a, b, c);
}

SIMD_INLINE void vec_stream(void *address, vec value) {
    SIMD_PICK(_mm256_stream_ps, _mm256_stream_pd)(address, value);
}

SIMD_INLINE void vec_stream_fence(void) {
    _mm_sfence();
}
