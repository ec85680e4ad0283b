/* Whatever the compiler's baseline offers. Multiply and add stay apart: an emulated FMA is slow. */
#define VEC_BYTES 16
#define VEC_REGISTERS 16

typedef real vec __attribute__((vector_size(VEC_BYTES)));

SIMD_INLINE vec vec_fma(vec a, vec b, vec c) {
    return a * b + c;
}

SIMD_INLINE void vec_stream(void *address, vec value) {
    memcpy(address, &value, sizeof value);
}

SIMD_INLINE void vec_stream_fence(void) {}
