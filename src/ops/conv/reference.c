/* Convolution as defined: one output at a time, in f64, with the weights as given. */
#include "ops/conv/conv.h"

#include <float.h>
#include <math.h>

typedef struct window_sum {
    double value;
    double magnitude; /* The sum of the products' absolute values. */
    double pixels;    /* The sum of the pixels' absolute values. */
} window_sum;

static window_sum sum_window(const rl_conv_plan *plan, const rl_image *image, const char *plane,
                             int64_t y, int64_t x) {
    window_sum sum = {0};
    for (int64_t i = 0; i < plan->kernel.rows; i++) {
        const int64_t row = rl_border_offset(&image->rows, image->border, y + i - plan->above);
        for (int64_t j = 0; j < plan->kernel.columns; j++) {
            const int64_t column =
                rl_border_offset(&image->columns, image->border, x + j - plan->left);
            const double pixel = row == RL_FILLED || column == RL_FILLED
                                     ? image->fill
                                     : rl_read_element(plane + row + column, image->type);
            const double product = plan->kernel.matrix[i * plan->kernel.columns + j] * pixel;
            sum.value += product;
            sum.magnitude += fabs(product);
            sum.pixels += fabs(pixel);
        }
    }
    return sum;
}

static double to_integer(double value, ridge_rounding rounding, double lowest, double highest) {
    if (isnan(value))
        return 0;
    return fmin(fmax(rounding == RIDGE_ROUND_AWAY ? round(value) : rint(value), lowest), highest);
}

/* An integer may be whatever some value within the bound rounds to, so its share of the bound is
 * the distance to the nearest such value. */
static void compare_rounded(double got, double exact, double bound, ridge_rounding rounding,
                            double lowest, double highest, rl_difference *worst) {
    const double expected = to_integer(exact, rounding, lowest, highest);
    const double share = fmax(fabs(got - exact) - 0.5, 0) / bound;
    rl_compare(worst, got, expected, isfinite(exact) ? fabs(got - expected) / share : 0);
}

static void compare(const rl_job *job, ridge_type type, double got, window_sum sum,
                    rl_difference *worst) {
    const rl_conv_plan *plan = job->plan;
    const double terms = (double)(plan->kernel.rows * plan->kernel.columns) + 2;
    /* The second part is for underflow, of a weight or of a product. */
    const double bound =
        isfinite(sum.value) ? terms * (job->is_f64 ? DBL_EPSILON : FLT_EPSILON) * sum.magnitude +
                                  (terms + sum.pixels) * (job->is_f64 ? DBL_TRUE_MIN : FLT_TRUE_MIN)
                            : 0;
    switch (type) {
#define COMPARE_ROUNDED(tag, c_type, lowest, highest)                                              \
    case tag:                                                                                      \
        compare_rounded(got, sum.value, bound, plan->rounding, lowest, highest, worst);            \
        break;
        RL_INTEGER_PIXELS(COMPARE_ROUNDED)
#undef COMPARE_ROUNDED
    case RIDGE_F32:
        rl_compare(worst, got, (float)sum.value,
                   bound + (job->is_f64 ? FLT_EPSILON * fabs(sum.value) + FLT_TRUE_MIN : 0));
        break;
    default:
        rl_compare(worst, got, sum.value, bound);
    }
}

void rl_conv_check(const rl_job *job, const rl_box *box, const rl_view *views,
                   rl_difference *worst) {
    const rl_conv_plan *plan = job->plan;
    const rl_image image =
        rl_image_in(&job->operands[RL_CONV_IMAGE], &views[RL_CONV_IMAGE], box, plan->fill);
    const rl_image out = rl_image_in(&job->operands[RL_CONV_OUT], &views[RL_CONV_OUT], box, 0);
    const rl_box outputs = rl_conv_outputs(job, box);
    const int64_t top = outputs.first[RL_ROW], left = outputs.first[RL_COLUMN];
    /* A CPU tile lies in one image of the batch. */
    for (int64_t channel = 0; channel < box->count[RL_CHANNEL]; channel++)
        for (int64_t y = top; y < top + outputs.count[RL_ROW]; y++)
            for (int64_t x = left; x < left + outputs.count[RL_COLUMN]; x++) {
                if (rl_check_is_cancelled(worst, plan->kernel.rows * plan->kernel.columns))
                    return;
                const char *got = out.data + channel * out.channel_stride + y * out.rows.stride +
                                  x * out.columns.stride;
                const char *plane = image.data + channel * image.channel_stride;
                compare(job, out.type, rl_read_element(got, out.type),
                        sum_window(plan, &image, plane, y, x), worst);
            }
}
