/* A volume's window, as a matrix times a weight for each slice. */
#include "ops/ssim/ssim.h"

#include <float.h>
#include <math.h>

/* Weights that were computed as a product differ from one by a few roundings. */
enum { MOST_ROUNDINGS = 64 };

/* The weight `index` of one part along the first axis: a row of a matrix, or a slice. */
static double weight_at(const ridge_array *window, int64_t part, int64_t index) {
    const int64_t last = window->ndim - 1, columns = window->shape[last];
    return rl_read_element((const char *)window->data + part * window->strides[0] +
                               index / columns * window->strides[last - 1] +
                               index % columns * window->strides[last],
                           window->type);
}

static ridge_status share_out(ridge_context *context, const ridge_array *window, double *shares) {
    const int64_t parts = window->shape[0], count = rl_element_count(window) / parts;
    double total = 0;
    for (int64_t part = 0; part < parts; part++) {
        shares[part] = 0;
        for (int64_t i = 0; i < count; i++)
            shares[part] += weight_at(window, part, i);
        total += shares[part];
    }
    if (!isnormal(total))
        return RL_REFUSE(context, "the window's weights total %g, which a volume's cannot", total);
    for (int64_t part = 0; part < parts; part++)
        shares[part] /= total;
    return RIDGE_OK;
}

static ridge_status take_matrix(ridge_context *context, const ridge_array *window,
                                rl_ssim_convention *convention) {
    const double *shares = convention->slice_weights;
    const int64_t slices = window->shape[0], count = window->shape[1] * window->shape[2];
    ridge_array matrix = ridge_matrix(NULL, RIDGE_F64, window->shape[1], window->shape[2]);
    RL_TRY(ridge_alloc(context, &matrix));
    convention->window = matrix;
    convention->owns_window = true;
    int64_t largest = 0;
    for (int64_t z = 1; z < slices; z++)
        largest = fabs(shares[z]) > fabs(shares[largest]) ? z : largest;
    double *weights = matrix.data, peak = 0;
    for (int64_t i = 0; i < count; i++) {
        weights[i] = weight_at(window, largest, i) / shares[largest];
        peak = fmax(peak, fabs(weights[i]));
    }
    const double epsilon = window->type == RIDGE_F32 ? FLT_EPSILON : DBL_EPSILON;
    const double tolerance = (MOST_ROUNDINGS * epsilon + (double)count * DBL_EPSILON) * peak;
    for (int64_t z = 0; z < slices; z++)
        for (int64_t i = 0; i < count; i++)
            if (!(fabs(shares[z] * weights[i] - weight_at(window, z, i)) <= tolerance))
                return RL_REFUSE(context, "the window's slices must be multiples of each other, "
                                          "as those of a Gaussian or a box are");
    return RIDGE_OK;
}

ridge_status rl_ssim_factor_window(ridge_context *context, rl_ssim_convention *convention) {
    convention->slice_weights[0] = 1;
    if (!convention->is_volume)
        return RIDGE_OK;
    const ridge_array given = convention->window;
    ridge_array host;
    RL_TRY(rl_mirror(context, "window", &given, &host));
    ridge_status status = share_out(context, &host, convention->slice_weights);
    if (!status && given.ndim == 3)
        status = take_matrix(context, &host, convention);
    rl_release_mirror(context, &given, &host);
    return status;
}
