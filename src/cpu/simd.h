/* The vector type and its operations, for a source that is compiled once per instruction set
 * (SIMD_ISA, SIMD_HEADER) and precision (SIMD_BITS). Arithmetic uses the ordinary operators.
 *
 * Each header under simd/ defines VEC_BYTES, VEC_REGISTERS, `vec`, and
 *   vec_fma(a, b, c)    a * b + c, rounded once except in the generic set
 *   vec_stream(p, v)    a store to an aligned address that bypasses the cache
 *   vec_stream_fence()  orders such stores before this thread's later ones
 */
#ifndef RL_CPU_SIMD_H
#define RL_CPU_SIMD_H

#include "base/common.h"

#include <string.h>

#if SIMD_BITS == 64
typedef double real;
#define REAL_TYPE RIDGE_F64
#define SIMD_PICK(f32, f64) f64
#else
typedef float real;
#define REAL_TYPE RIDGE_F32
#define SIMD_PICK(f32, f64) f32
#endif

#define SIMD_PASTE(name, isa, bits) name##_##isa##_f##bits
#define SIMD_EXPAND(name, isa, bits) SIMD_PASTE(name, isa, bits)
#define SIMD_NAME(name) SIMD_EXPAND(name, SIMD_ISA, SIMD_BITS)

/* For functions whose constant arguments must reach their loops, which then unroll in full. */
#define SIMD_INLINE static inline __attribute__((always_inline))
#define SIMD_UNROLL _Pragma("GCC unroll 64")

/* Before a loop whose loads and stores never overlap. Unrolling a short one first would keep GCC
 * from vectorising it. */
#ifdef __clang__
#define SIMD_VECTORISED _Pragma("clang loop vectorize(assume_safety)")
#else
#define SIMD_VECTORISED _Pragma("GCC ivdep") _Pragma("GCC unroll 2")
#endif

/* Inside a loop that is too short to repay vectors, or a call of memcpy. */
#define SIMD_KEEP_SCALAR() __asm__("")

#include SIMD_HEADER

enum { VEC_LANES = VEC_BYTES / sizeof(real) };

SIMD_INLINE vec vec_load(const void *address) {
    vec value;
    memcpy(&value, address, sizeof value);
    return value;
}

SIMD_INLINE void vec_store(void *address, vec value) {
    memcpy(address, &value, sizeof value);
}

/* Keeps the compiler from loading a value again for each instruction that uses it. */
SIMD_INLINE vec vec_in_register(vec value) {
#ifdef __x86_64__
    __asm__("" : "+v"(value));
#endif
    return value;
}

SIMD_INLINE vec vec_splat(real value) {
    return value - (vec){0};
}

#endif
