/* The functions of floats, by their names in C. */
#ifndef RL_EXPR_FUNCTIONS_H
#define RL_EXPR_FUNCTIONS_H

/* These give the same bits everywhere. The first four leave an integer as it is. */
#define RL_EXACT_FUNCTIONS(X) X(floor) X(ceil) X(trunc) X(round) X(sqrt)

/* These are within RL_FUNCTION_ULPS of the true value. */
#define RL_UNARY_FUNCTIONS(X)                                                                      \
    X(sin)                                                                                         \
    X(cos)                                                                                         \
    X(tan)                                                                                         \
    X(asin)                                                                                        \
    X(acos) X(atan) X(tanh) X(atanh) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(cbrt) X(erf)

/* Likewise, but the vector versions overflow early, so a result that is not finite is redone. */
#define RL_WIDE_FUNCTIONS(X) X(sinh) X(cosh) X(asinh) X(acosh) X(log1p)

#define RL_BINARY_FUNCTIONS(X) X(pow) X(atan2) X(hypot) X(copysign) X(nextafter)

#define RL_FUNCTIONS(X)                                                                            \
    RL_EXACT_FUNCTIONS(X) RL_UNARY_FUNCTIONS(X) RL_WIDE_FUNCTIONS(X) X(erfc) RL_BINARY_FUNCTIONS(X)

typedef enum rl_function {
#define RL_FUNCTION_ENUMERATOR(name) RL_FN_##name,
    RL_FUNCTIONS(RL_FUNCTION_ENUMERATOR)
#undef RL_FUNCTION_ENUMERATOR
        RL_FUNCTION_COUNT,
} rl_function;

enum { RL_FUNCTION_ULPS = 4 };

/* Powers up to these are computed as products. */
enum { RL_MOST_INTEGER_POWER = 63, RL_MOST_FLOAT_POWER = 4 };

extern const char *const rl_function_names[RL_FUNCTION_COUNT];

#endif
