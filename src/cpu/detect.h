/* What this process may use of the CPU, and the choice among a kernel's compiled variants. */
#ifndef RL_CPU_DETECT_H
#define RL_CPU_DETECT_H

#include "core/context.h"

typedef enum rl_isa {
    RL_ISA_UNKNOWN,
    RL_ISA_GENERIC,
    RL_ISA_AVX2,
    RL_ISA_AVX512,
    RL_ISA_NEON,
    RL_ISA_COUNT,
} rl_isa;

/* Sets context->isa: the best that the processor has, or the one that RIDGE_ISA names. */
ridge_status rl_detect_isa(ridge_context *context);

const char *rl_isa_name(rl_isa isa);

/* What affinity and the cgroup quota allow. */
int rl_allowed_threads(ridge_context *context);

/* The `threads` setting, or else that. */
int rl_thread_limit(ridge_context *context);

/* A source built with ridge_add_simd_sources defines `const type SIMD_NAME(name)` once for each
 * instruction set and precision. This declares them all, with a table: name[isa][is_f64]. */
#define RL_VARIANT_PAIR(name, isa) &name##_##isa##_f32, &name##_##isa##_f64
#define RL_DECLARE_PAIR(type, name, isa) extern const type name##_##isa##_f32, name##_##isa##_f64

#if defined(__x86_64__)
#define RL_VARIANTS(type, name)                                                                    \
    RL_DECLARE_PAIR(type, name, generic);                                                          \
    RL_DECLARE_PAIR(type, name, avx2);                                                             \
    RL_DECLARE_PAIR(type, name, avx512);                                                           \
    static const type *const name[RL_ISA_COUNT][2] = {                                             \
        [RL_ISA_GENERIC] = {RL_VARIANT_PAIR(name, generic)},                                       \
        [RL_ISA_AVX2] = {RL_VARIANT_PAIR(name, avx2)},                                             \
        [RL_ISA_AVX512] = {RL_VARIANT_PAIR(name, avx512)}}
#elif defined(__aarch64__)
#define RL_VARIANTS(type, name)                                                                    \
    RL_DECLARE_PAIR(type, name, generic);                                                          \
    RL_DECLARE_PAIR(type, name, neon);                                                             \
    static const type *const name[RL_ISA_COUNT][2] = {                                             \
        [RL_ISA_GENERIC] = {RL_VARIANT_PAIR(name, generic)},                                       \
        [RL_ISA_NEON] = {RL_VARIANT_PAIR(name, neon)}}
#else
#define RL_VARIANTS(type, name)                                                                    \
    RL_DECLARE_PAIR(type, name, generic);                                                          \
    static const type *const name[RL_ISA_COUNT][2] = {                                             \
        [RL_ISA_GENERIC] = {RL_VARIANT_PAIR(name, generic)}}
#endif

/* The same for a source that defines its variants only where SIMD_BITS is 64: name[isa]. */
#if defined(__x86_64__)
#define RL_VARIANTS_F64(type, name)                                                                \
    extern const type name##_generic_f64, name##_avx2_f64, name##_avx512_f64;                      \
    static const type *const name[RL_ISA_COUNT] = {[RL_ISA_GENERIC] = &name##_generic_f64,         \
                                                   [RL_ISA_AVX2] = &name##_avx2_f64,               \
                                                   [RL_ISA_AVX512] = &name##_avx512_f64}
#elif defined(__aarch64__)
#define RL_VARIANTS_F64(type, name)                                                                \
    extern const type name##_generic_f64, name##_neon_f64;                                         \
    static const type *const name[RL_ISA_COUNT] = {                                                \
        [RL_ISA_GENERIC] = &name##_generic_f64, [RL_ISA_NEON] = &name##_neon_f64}
#else
#define RL_VARIANTS_F64(type, name)                                                                \
    extern const type name##_generic_f64;                                                          \
    static const type *const name[RL_ISA_COUNT] = {[RL_ISA_GENERIC] = &name##_generic_f64}
#endif

#endif
