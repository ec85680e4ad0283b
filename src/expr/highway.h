/* The inexact functions of expressions, from Highway, for a build without SLEEF. Each is a loop as
 * in program.h. Include this in a source that is compiled once per instruction set. */
#ifndef RL_EXPR_HIGHWAY_H
#define RL_EXPR_HIGHWAY_H

#include "expr/functions.h"

#include <stdint.h>

#define RL_HIGHWAY_PASTE(name, isa) rl_highway_##name##_##isa
#define RL_HIGHWAY_EXPAND(name, isa) RL_HIGHWAY_PASTE(name, isa)
#define RL_HIGHWAY_LOOP(name) RL_HIGHWAY_EXPAND(name, SIMD_ISA)

#define RL_HIGHWAY_FUNCTIONS(X)                                                                    \
    RL_UNARY_FUNCTIONS(X) RL_WIDE_FUNCTIONS(X) X(erfc) X(pow) X(atan2) X(hypot)

#ifdef __cplusplus
extern "C" {
#endif

#define RL_HIGHWAY_DECLARE(name)                                                                   \
    void RL_HIGHWAY_LOOP(name##_f32)(void *result, const void *first, const void *second,          \
                                     int64_t count);                                               \
    void RL_HIGHWAY_LOOP(name##_f64)(void *result, const void *first, const void *second,          \
                                     int64_t count);
RL_HIGHWAY_FUNCTIONS(RL_HIGHWAY_DECLARE)
#undef RL_HIGHWAY_DECLARE

#ifdef __cplusplus
}
#endif

#endif
