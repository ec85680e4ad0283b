/* The 16-bit floats, for both devices: IEEE 754's binary16, and bfloat16, which is the upper half
 * of an f32. They are only stored; arithmetic is in f32. Narrowing rounds to nearest, ties to even.
 * The CPU's versions have no branches, so loops over them vectorise. */
#ifndef RL_BASE_HALF_H
#define RL_BASE_HALF_H

#include "base/common.h"

typedef union rl_float_bits {
    float real;
    uint32_t bits;
} rl_float_bits;

RL_INLINE float rl_float_of_bits(uint32_t bits) {
    rl_float_bits both;
    both.bits = bits;
    return both.real;
}

RL_INLINE uint32_t rl_bits_of_float(float value) {
    rl_float_bits both;
    both.real = value;
    return both.bits;
}

RL_INLINE float rl_from_f16(uint16_t half) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
#else
    const int32_t magnitude = half & 0x7fff;
    const uint32_t bias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    const uint32_t normal = ((uint32_t)magnitude << 13) + (bias << 23);
    const uint32_t subnormal = rl_bits_of_float((float)magnitude * 0x1p-24f);
    return rl_float_of_bits((magnitude < 0x400 ? subnormal : normal) | (uint32_t)(half >> 15)
                                                                           << 31);
#endif
}

RL_INLINE uint16_t rl_to_f16(float value) {
#ifdef __CUDA_ARCH__
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const uint32_t bits = rl_bits_of_float(value), magnitude = bits & 0x7fffffff;
    const uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* The last place of 0.5 is that of a subnormal f16, so the addition does the rounding. */
    const uint32_t subnormal = rl_bits_of_float(rl_float_of_bits(magnitude) + 0.5f) - 0x3f000000;
    const uint32_t finite = magnitude < (127 - 14) << 23 ? subnormal : normal;
    const uint32_t beyond = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
    return (uint16_t)((magnitude < (127 + 16) << 23 ? finite : beyond) | (bits >> 16 & 0x8000));
#endif
}

RL_INLINE float rl_from_bf16(uint16_t half) {
    return rl_float_of_bits((uint32_t)half << 16);
}

RL_INLINE uint16_t rl_to_bf16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t half;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const uint32_t bits = rl_bits_of_float(value);
    const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
    return (uint16_t)((is_nan ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
}

#endif
