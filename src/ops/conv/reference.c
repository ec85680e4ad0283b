/* Convolution as defined: one output at a time, in f64, with the weights as given. */
#include "ops/conv/conv.h"
#include "window/compare.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct window_sum {
    double value;
    double magnitude; /* The sum of the products' absolute values. */
    double pixels;    /* The sum of the pixels' absolute values. */
} window_sum;

static void add_plane(const rl_conv_plan *plan, const rl_image *image, int64_t channel,
                      const int64_t *index, int64_t plane, window_sum *sum) {
    const char *pixels = image->data + channel * image->channel_stride;
    for (int64_t i = 0; i < plan->kernel.rows; i++) {
        const int64_t row =
            rl_border_offset(&image->rows, image->border, index[RL_ROW] + i - plan->above);
        for (int64_t j = 0; j < plan->kernel.columns; j++) {
            const int64_t column =
                rl_border_offset(&image->columns, image->border, index[RL_COLUMN] + j - plan->left);
            const double pixel = row == RL_FILLED || column == RL_FILLED
                                     ? image->fill
                                     : rl_read_element(pixels + row + column, image->type);
            const double product =
                rl_weight_at(&plan->kernel, plane * plan->kernel.rows + i, j) * pixel;
            sum->value += product;
            sum->magnitude += fabs(product);
            sum->pixels += fabs(pixel);
        }
    }
}

void rl_conv_check(const rl_job *job, const rl_box *box, const rl_view *views,
                   rl_difference *worst) {
    const rl_conv_plan *plan = job->plan;
    const rl_stack image = rl_stack_in(job, RL_CONV_IMAGE, views, box, plan->fill);
    const rl_stack out = rl_stack_in(job, RL_CONV_OUT, views, box, 0);
    const rl_box outputs = rl_outputs_of(job, box);
    const int64_t weights = plan->planes * plan->kernel.rows * plan->kernel.columns;
    const double terms = (double)weights + 2;
    int64_t index[RIDGE_MAX_DIMS];
    memcpy(index, outputs.first, sizeof index);
    /* A CPU tile lies in one image of the batch. */
    do {
        if (rl_check_is_cancelled(worst, weights))
            return;
        const int64_t channel = index[RL_CHANNEL] - box->first[RL_CHANNEL];
        window_sum sum = {0};
        for (int64_t plane = 0; plane < plan->planes; plane++) {
            const rl_image under = rl_plane_under(&image, &plan->window, index, plane);
            add_plane(plan, &under, channel, index, plane, &sum);
        }
        /* The second part is for underflow, of a weight or of a product. */
        const double bound = terms * (job->is_f64 ? DBL_EPSILON : FLT_EPSILON) * sum.magnitude +
                             (terms + sum.pixels) * (job->is_f64 ? DBL_TRUE_MIN : FLT_TRUE_MIN);
        rl_compare_stored(worst, out.image.type, plan->rounding,
                          rl_read_element(rl_output_at(&out, channel, index), out.image.type),
                          sum.value, isfinite(sum.value) ? bound : 0, job->is_f64);
    } while (rl_next_output(&outputs, job->axes, index));
}
