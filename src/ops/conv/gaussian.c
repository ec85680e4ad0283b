/* ridge_gaussian: a separable convolution, with the kernel sized from its sigma. */
#include "window/axes.h"
#include "window/weights.h"

#include <math.h>

static ridge_status size_gaussian(ridge_context *context, const double *sigma, double truncate,
                                  int64_t count, ridge_array *factors) {
    if (!(truncate >= 0 && isfinite(truncate)))
        return RL_REFUSE(context, "truncate is %g; it must be positive and finite", truncate);
    for (int i = 0; i < count; i++) {
        const double radius = floor((truncate ? truncate : 4) * sigma[i] + 0.5);
        if (!(sigma[i] >= 0))
            return RL_REFUSE(context, "sigma is %g; it must be 0 or more", sigma[i]);
        if (!(2 * radius < RIDGE_MAX_KERNEL_WEIGHTS))
            return RL_REFUSE(context, "sigma is %g; the limit is a kernel of %d weights", sigma[i],
                             RIDGE_MAX_KERNEL_WEIGHTS);
        factors[i] = ridge_dense(NULL, RIDGE_F64, 1, &(int64_t){2 * (int64_t)radius + 1});
    }
    return RIDGE_OK;
}

ridge_status ridge_gaussian(ridge_context *context, const ridge_array *image, const double *sigma,
                            const ridge_array *out, const ridge_gaussian_options *options) {
    RL_TRY(rl_begin(context, "conv"));
    ridge_gaussian_options known;
    RL_TRY(rl_read_sized(context, "options", &known, sizeof known, options));
    RL_TRY(rl_read_border(context, RIDGE_BORDER_SYMMETRIC, known.fill, known.round, &known.border));
    ridge_conv_options conv = {sizeof conv, .border = known.border, .round = known.round,
                               .fill = known.fill, .separable = true};
    RL_TRY(rl_check_shape(context, "image", image));
    RL_TRY(rl_read_axes(context, image, &known.axes, &conv.axes));
    if (!sigma)
        return RL_REFUSE(context, "sigma is NULL");
    ridge_array factors[RIDGE_MAX_WINDOW_AXES] = {0};
    RL_TRY(size_gaussian(context, sigma, known.truncate, conv.axes.count, factors));
    int64_t weights = 0;
    for (int i = 0; i < conv.axes.count; i++)
        weights += factors[i].shape[0];
    void *block;
    RL_TRY(rl_host_alloc(context, weights * (int64_t)sizeof(double), &block));
    double *next = block;
    for (int i = 0; i < conv.axes.count; next += factors[i++].shape[0])
        rl_gaussian_weights(factors[i].data = next, factors[i].shape[0], sigma[i]);
    const ridge_status status = ridge_conv(context, image, factors, out, &conv);
    rl_host_free(context, block);
    return status;
}
