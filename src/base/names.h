/* What users call types and borders. */
#ifndef RL_BASE_NAMES_H
#define RL_BASE_NAMES_H

#include "base/types.h"
#include "os/compat.h"

/* The one table of borders, with a macro for those of every window, of convolution and expressions,
 * of SSIM, and of time steps. */
#define RL_BORDERS(ANY, CONV, SSIM, STEPS)                                                         \
    SSIM(valid, RIDGE_BORDER_VALID)                                                                \
    ANY(zero, RIDGE_BORDER_ZERO)                                                                   \
    CONV(constant, RIDGE_BORDER_CONSTANT)                                                          \
    ANY(replicate, RIDGE_BORDER_REPLICATE)                                                         \
    ANY(symmetric, RIDGE_BORDER_SYMMETRIC)                                                         \
    ANY(mirror, RIDGE_BORDER_MIRROR)                                                               \
    ANY(wrap, RIDGE_BORDER_WRAP)                                                                   \
    STEPS(keep, RIDGE_BORDER_KEEP)
#define RL_NO_BORDER(name, tag)
#define RL_CONV_BORDERS(X) RL_BORDERS(X, X, RL_NO_BORDER, RL_NO_BORDER)
#define RL_SSIM_BORDERS(X) RL_BORDERS(X, RL_NO_BORDER, X, RL_NO_BORDER)
#define RL_MAP_BORDERS(X) RL_BORDERS(X, X, RL_NO_BORDER, X)

/* X(name, tag), in the order of the tags. */
#define RL_AGGREGATES(X)                                                                           \
    X(min, RIDGE_WINDOW_MIN)                                                                       \
    X(max, RIDGE_WINDOW_MAX)                                                                       \
    X(median, RIDGE_WINDOW_MEDIAN)                                                                 \
    X(percentile, RIDGE_WINDOW_PERCENTILE)                                                         \
    X(sum, RIDGE_WINDOW_SUM)                                                                       \
    X(mean, RIDGE_WINDOW_MEAN)                                                                     \
    X(var, RIDGE_WINDOW_VAR)                                                                       \
    X(std, RIDGE_WINDOW_STD)                                                                       \
    X(open, RIDGE_WINDOW_OPEN)                                                                     \
    X(close, RIDGE_WINDOW_CLOSE)

/* Whether the result is computed from a window's values, and not one of them. */
static inline bool rl_is_statistic(ridge_aggregate aggregate) {
    return aggregate >= RIDGE_WINDOW_SUM && aggregate <= RIDGE_WINDOW_STD;
}

/* For a table of names that tags index. */
#define RL_NAME_AT_TAG(name, tag) [tag] = #name,

/* The names in a table of borders or types, as in "u8|i8|u16". */
#define RL_BAR_AND_NAME(name, ...) "|" #name
#define RL_CHOICES(table) (&table(RL_BAR_AND_NAME)[1])

static inline const char *rl_border_name(ridge_border border) {
    static const char *const names[] = {
        RL_BORDERS(RL_NAME_AT_TAG, RL_NAME_AT_TAG, RL_NAME_AT_TAG, RL_NAME_AT_TAG)};
    return (int)border < RL_COUNT(names) ? names[border] : NULL;
}

/* These take any letter case, and give 0 for an unknown name. */

static inline ridge_type rl_type_named(const char *name) {
    for (ridge_type type = 0; (int)type < RL_TYPE_TAGS; type++)
        if (ridge_type_name(type) && !strcasecmp(name, ridge_type_name(type)))
            return type;
    return 0;
}

static inline ridge_border rl_border_named(const char *name) {
    for (ridge_border border = RIDGE_BORDER_DEFAULT + 1; rl_border_name(border); border++)
        if (!strcasecmp(name, rl_border_name(border)))
            return border;
    return RIDGE_BORDER_DEFAULT;
}

#endif
