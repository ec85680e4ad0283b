/* The product by its definition, with none of the kernels' arithmetic. */
#include "ops/matvec/reference.h"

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

static const __int128 base = (__int128)1 << 32;

void rl_add_reference_term(rl_reference_sum *sum, ridge_type y_type, const char *a,
                           ridge_type a_type, const char *x, ridge_type x_type) {
    if (rl_is_integer(y_type)) {
        const __int128 element = integer_at(a, a_type), factor = integer_at(x, x_type);
        sum->low += element * (factor % base);
        sum->high += sum->low / base + element * (factor / base);
        sum->low %= base;
        return;
    }
    const double element = rl_read_element(a, a_type), factor = rl_read_element(x, x_type);
    sum->sum = rl_dd_add(sum->sum, rl_two_product(element, factor));
    sum->size += fabs(element * factor);
    sum->terms++;
    sum->has_infinity |= !isfinite(element) || !isfinite(factor);
}

static void judge_exact(const rl_reference_sum *sum, __int128 got, rl_difference *worst) {
    const __int128 low = got - sum->low, high = low / base - sum->high;
    const double excess = (double)high * (double)base + (double)(low % base);
    /* Doubles may not tell the two apart, and then the message gives the difference. */
    const bool shows = (double)got - excess != (double)got;
    rl_compare(worst, shows ? (double)got : excess, shows ? (double)got - excess : 0, 0);
}

void rl_judge_reference_sum(const rl_reference_sum *terms, double alpha, double beta,
                            const char *old, const char *y, ridge_type type, rl_difference *worst) {
    if (rl_is_integer(type)) {
        judge_exact(terms, integer_at(y, type), worst);
        return;
    }
    const double largest = type == RIDGE_F32 ? FLT_MAX : DBL_MAX;
    rl_dd sum = rl_dd_multiply(terms->sum, (rl_dd){alpha});
    double size = terms->size * fabs(alpha);
    if (old) {
        sum = rl_dd_add(sum, rl_two_product(beta, rl_read_element(old, type)));
        size += fabs(beta * rl_read_element(old, type));
    }
    const double got = rl_read_element(y, type);
    /* Whether a sum overflows on its way depends on the order of its terms. */
    if ((terms->size > largest || size > largest) &&
        (!isfinite(got) || (!terms->has_infinity && !isfinite(sum.high))))
        return;
    const double epsilon = type == RIDGE_F32 ? FLT_EPSILON : DBL_EPSILON;
    const double underflow =
        (type == RIDGE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN) * fmax(1, fabs(alpha));
    rl_compare(worst, got, rl_dd_value(sum),
               (double)(terms->terms + 4) * (epsilon * size + underflow));
}

void rl_product_check(const rl_job *job, const rl_box *box, const rl_view *views,
                      rl_difference *worst) {
    enum { STEP = 4096 };
    const rl_product *product = job->plan;
    const int64_t first = box->first[product->output_axis];
    for (int64_t output = first; output < first + box->count[product->output_axis]; output++) {
        rl_reference_sum sum = {0};
        for (int64_t term = 0; term < product->terms; term++) {
            if (term % STEP == 0 &&
                rl_check_is_cancelled(worst, rl_min(product->terms - term, STEP)))
                return;
            rl_add_reference_term(&sum, product->y.type, element_at(product, views, output, term),
                                  product->matrix.type,
                                  rl_product_at(product, &views[RL_PRODUCT_X], 0, term),
                                  product->x.type);
        }
        const char *old =
            product->beta != 0 ? rl_product_at(product, &views[RL_PRODUCT_EXTRA], output, 0) : NULL;
        rl_judge_reference_sum(&sum, product->alpha, product->beta, old,
                               rl_product_at(product, &views[RL_PRODUCT_OUT], output, 0),
                               product->y.type, worst);
    }
}
