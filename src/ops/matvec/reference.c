/* The product by its definition, with none of the kernels' arithmetic. */
#include "base/double_double.h"
#include "ops/matvec/product.h"

#include <float.h>
#include <math.h>

static const char *element_at(const rl_product *product, const rl_view *views, int64_t output,
                              int64_t term) {
    if (!product->rows)
        return rl_product_at(product, &views[RL_PRODUCT_SOURCE], output, term);
    const bool dots = rl_takes_dots(product);
    return (const char *)product->rows[dots ? output : term] +
           (dots ? term : output) * ridge_type_size(product->matrix.type);
}

static __int128 integer_at(const char *address, ridge_type type) {
    __int128 value = 0;
#define READ(name, T, tag)                                                                         \
    if (type == (tag)) {                                                                           \
        T stored;                                                                                  \
        memcpy(&stored, address, sizeof stored);                                                   \
        value = (__int128)stored;                                                                  \
    }
    RL_INTEGER_TYPES(READ)
#undef READ
    return value;
}

static bool is_cancelled(const rl_product *product, int64_t term, rl_difference *worst) {
    enum { STEP = 4096 };
    return term % STEP == 0 && rl_check_is_cancelled(worst, rl_min(product->terms - term, STEP));
}

static void check_exact(const rl_product *product, const rl_view *views, int64_t output,
                        rl_difference *worst) {
    /* What is left of y after taking the terms away, as high * 2^32 + low. */
    const __int128 base = (__int128)1 << 32;
    const __int128 got =
        integer_at(rl_product_at(product, &views[RL_PRODUCT_OUT], output, 0), product->y.type);
    __int128 high = 0, low = got;
    for (int64_t term = 0; term < product->terms; term++) {
        if (is_cancelled(product, term, worst))
            return;
        const __int128 a =
            integer_at(element_at(product, views, output, term), product->matrix.type);
        const __int128 x =
            integer_at(rl_product_at(product, &views[RL_PRODUCT_X], 0, term), product->x.type);
        low -= a * (x % base);
        high += low / base - a * (x / base);
        low %= base;
    }
    const double excess = (double)high * (double)base + (double)low;
    /* Doubles may not tell the two apart, and then the message gives the difference. */
    const bool shows = (double)got - excess != (double)got;
    rl_compare(worst, shows ? (double)got : excess, shows ? (double)got - excess : 0, 0);
}

static void check_real(const rl_product *product, const rl_view *views, int64_t output,
                       rl_difference *worst) {
    const ridge_type type = product->y.type;
    rl_dd sum = {0};
    double size = 0;
    bool is_finite = true;
    for (int64_t term = 0; term < product->terms; term++) {
        if (is_cancelled(product, term, worst))
            return;
        const double a =
            rl_read_element(element_at(product, views, output, term), product->matrix.type);
        const double x =
            rl_read_element(rl_product_at(product, &views[RL_PRODUCT_X], 0, term), product->x.type);
        sum = rl_dd_add(sum, rl_two_product(a, x));
        size += fabs(a * x);
        is_finite &= isfinite(a) && isfinite(x);
    }
    const double largest = type == RIDGE_F32 ? FLT_MAX : DBL_MAX;
    bool may_overflow = size > largest;
    sum = rl_dd_multiply(sum, (rl_dd){product->alpha});
    size *= fabs(product->alpha);
    if (product->beta != 0) {
        const double old =
            rl_read_element(rl_product_at(product, &views[RL_PRODUCT_EXTRA], output, 0), type);
        sum = rl_dd_add(sum, rl_two_product(product->beta, old));
        size += fabs(product->beta * old);
    }
    may_overflow |= size > largest;
    const double got =
        rl_read_element(rl_product_at(product, &views[RL_PRODUCT_OUT], output, 0), type);
    /* Whether a sum overflows on its way depends on the order of its terms. */
    if (may_overflow && (!isfinite(got) || (is_finite && !isfinite(sum.high))))
        return;
    const double epsilon = type == RIDGE_F32 ? FLT_EPSILON : DBL_EPSILON;
    const double underflow =
        (type == RIDGE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN) * fmax(1, fabs(product->alpha));
    rl_compare(worst, got, rl_dd_value(sum),
               (double)(product->terms + 4) * (epsilon * size + underflow));
}

void rl_product_check(const rl_job *job, const rl_box *box, const rl_view *views,
                      rl_difference *worst) {
    const rl_product *product = job->plan;
    const int64_t first = box->first[product->output_axis];
    for (int64_t output = first; output < first + box->count[product->output_axis]; output++)
        if (product->arithmetic == RIDGE_I64)
            check_exact(product, views, output, worst);
        else
            check_real(product, views, output, worst);
}
