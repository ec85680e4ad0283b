/* The inexact functions of expressions against the C library's, over each type's whole range.
 * Runs on: every_isa */
#include "expr/functions.h"
#include "support/support.h"

#include <float.h>
#include <stdio.h>

enum { COUNT = 4099 };

typedef struct function {
    const char *text;
    double (*unary)(double), (*binary)(double, double);
} function;

/* Of every size, and where a formula cancels or changes: near 1, multiples of pi / 2, the limits of
 * exp, and the values that are special. */
static double random_argument(bool is_f32) {
    static const double special[] = {0, INFINITY, NAN, 1, 0.5, 2, 8, 1000, FLT_MIN, DBL_MIN};
    const double sign = one_in(2) ? -1 : 1, fraction = random_real(1, 2) + random_real(0, 0x1p-40);
    switch (random_between(0, 7)) {
    case 0:
        return sign * special[random_between(0, RL_COUNT(special) - 1)];
    case 1:
        return sign * ldexp(fraction, (int)(is_f32 ? random_between(-150, 127)
                                                   : random_between(-1075, 1023)));
    case 2:
        return sign * (1 + ldexp(random_real(-1, 1), (int)-random_between(0, is_f32 ? 24 : 53)));
    case 3:
        return sign * (double)random_between(1, one_in(2) ? 40 : 40000) * (M_PI / 2) +
               ldexp(random_real(-1, 1), (int)-random_between(0, 60));
    case 4:
        return sign * (is_f32 ? random_real(80, 160) : random_real(700, 1100));
    default:
        return sign * ldexp(fraction, (int)random_between(-8, 6));
    }
}

static bool is_close(double got, double exact, bool is_f32) {
    const double rounded = is_f32 ? (float)exact : exact;
    if (isnan(exact) || isinf(exact) || exact == 0)
        return isnan(exact) ? isnan(got) : got == exact && !signbit(got) == !signbit(exact);
    const int digits = is_f32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    const int exponent = (int)fmax(ilogb(exact) + 1, is_f32 ? FLT_MIN_EXP : DBL_MIN_EXP);
    /* In f64, the C library's own result may be a unit off. */
    return got == rounded ||
           fabs(got - exact) <= (RL_FUNCTION_ULPS + !is_f32) * ldexp(1, exponent - digits);
}

typedef union values {
    float f32[COUNT];
    double f64[COUNT];
} values;

static double value_at(const values *v, int index, bool is_f32) {
    return is_f32 ? v->f32[index] : v->f64[index];
}

static void evaluate(ridge_context *context, const char *text, values v[3], int skipped,
                     bool is_f32) {
    ridge_array arrays[3];
    for (int i = 0; i < 3; i++)
        arrays[i] = ridge_dense(is_f32 ? (void *)&v[i].f32[skipped] : &v[i].f64[skipped],
                                is_f32 ? RIDGE_F32 : RIDGE_F64, 1, &(int64_t){COUNT - skipped});
    const ridge_argument arguments[] = {{"a", arrays[0]}, {"b", arrays[1]}};
    ridge_query *expression;
    assert_ok(context, ridge_map_parse(context, text, &expression));
    assert_ok(context,
              ridge_map_run(expression, arguments, strchr(text, ',') ? 2 : 1, &arrays[2], 1, NULL));
    ridge_query_free(expression);
}

static void check(ridge_context *context, const function *f, bool is_f32) {
    static values v[3], first;
    for (int i = 0; i < 2 * COUNT; i++)
        if (is_f32)
            v[i % 2].f32[i / 2] = (float)random_argument(true);
        else
            v[i % 2].f64[i / 2] = random_argument(false);
    evaluate(context, f->text, v, 0, is_f32);
    first = v[2];
    /* With other neighbours, each gives the same again. */
    evaluate(context, f->text, v, 3, is_f32);
    for (int i = 0; i < COUNT; i++) {
        const double a = value_at(&v[0], i, is_f32), b = value_at(&v[1], i, is_f32);
        const double got = value_at(&first, i, is_f32), again = value_at(&v[2], i, is_f32);
        const double exact = f->unary ? f->unary(a) : f->binary(a, b);
        if (!is_close(got, exact, is_f32) || (got != again && !isnan(got)))
            fail_msg("%s in f%d at a=%a, b=%a is %a and then %a, not %a", f->text, is_f32 ? 32 : 64,
                     a, b, got, again, exact);
    }
}

TEST(every_function_keeps_its_bound_and_its_special_values) {
#define UNARY(name) {#name "(a)", name},
#define BINARY(name) {#name "(a, b)", NULL, name},
    static const function functions[] = {RL_UNARY_FUNCTIONS(UNARY) RL_WIDE_FUNCTIONS(UNARY)
                                             UNARY(erfc) BINARY(pow) BINARY(atan2) BINARY(hypot)};
    for (int trial = 0; trial < trial_count(10); trial++)
        for (int i = 0; i < 2 * RL_COUNT(functions); i++)
            check(context, &functions[i / 2], i % 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(every_function_keeps_its_bound_and_its_special_values)};
    return RUN_TESTS(tests);
}
