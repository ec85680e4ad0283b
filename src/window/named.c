/* The kernels that have names. */
#include "os/compat.h"
#include "window/weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SIZE = 4096 };
_Static_assert((int64_t)MAX_SIZE *MAX_SIZE == RIDGE_MAX_KERNEL_WEIGHTS, "a square at the limit");

static const struct {
    const char *name;
    double weights[9];
} fixed_kernels[] = {
    {"sobel-x", {-1, 0, 1, -2, 0, 2, -1, 0, 1}},
    {"sobel-y", {-1, -2, -1, 0, 0, 0, 1, 2, 1}},
    {"laplacian", {0, 1, 0, 1, -4, 1, 0, 1, 0}},
    {"sharpen", {0, -1, 0, -1, 5, -1, 0, -1, 0}},
};

void rl_gaussian_weights(double *weights, int64_t count, double sigma) {
    /* Relative to the nearest weight, so that a tiny sigma cannot make them all zero. */
    const double centre = (double)(count - 1) / 2, nearest = count % 2 ? 0 : 0.5;
    double total = 0;
    for (int64_t i = 0; i < count; i++) {
        const double distance = (double)i - centre,
                     excess = nearest * nearest - distance * distance;
        weights[i] = 2 * i >= count              ? weights[count - 1 - i]
                     : excess && isfinite(sigma) ? exp(excess / 2 / sigma / sigma)
                                                 : 1;
        total += weights[i];
    }
    for (int64_t i = 0; i < count; i++)
        weights[i] /= total;
}

static ridge_status make_gaussian(ridge_context *context, int64_t size, double sigma, int ndim,
                                  ridge_array *kernel) {
    *kernel = ridge_dense(NULL, RIDGE_F64, ndim, (int64_t[]){size, size});
    RL_TRY(ridge_alloc(context, kernel));
    double *weights = kernel->data;
    /* A matrix's last row is overwritten last. */
    double *factor = weights + (ndim - 1) * (size - 1) * size;
    rl_gaussian_weights(factor, size, sigma);
    for (int64_t i = 0; i < size && ndim == 2; i++) {
        const double vertical = factor[i];
        for (int64_t j = 0; j < size; j++)
            weights[i * size + j] =
                isfinite(sigma) ? vertical * factor[j] : 1 / (double)(size * size);
    }
    return RIDGE_OK;
}

/* Reads ":NUMBER" at *text whatever the locale, or gives NaN. */
static double read_field(const char **text) {
    if (**text != ':')
        return NAN;
    char *end;
    const double value = rl_strtod(*text + 1, &end);
    if (end == *text + 1)
        return NAN;
    *text = end;
    return value;
}

static ridge_status make_sized(ridge_context *context, const char *fields, bool is_box, int ndim,
                               ridge_array *kernel) {
    const double size = read_field(&fields);
    const double sigma = is_box ? INFINITY : read_field(&fields);
    if (*fields || isnan(size) || isnan(sigma))
        return RL_REFUSE(context, "the kernel's name must have the form %s",
                         is_box ? "box:SIZE, such as box:5"
                                : "gaussian:SIZE:SIGMA, such as gaussian:11:1.5");
    if (!(size >= 1 && size <= MAX_SIZE) || size != floor(size))
        return RL_REFUSE(context, "the kernel's size is %g; it must be a whole number from 1 to %d",
                         size, MAX_SIZE);
    if (!(sigma > 0))
        return RL_REFUSE(context, "the kernel's sigma is %g; it must be positive", sigma);
    return make_gaussian(context, (int64_t)size, sigma, ndim, kernel);
}

static bool starts_with_word(const char *name, size_t length, const char *word) {
    return length == strlen(word) && !strncasecmp(name, word, length);
}

static ridge_status make_named(ridge_context *context, const char *name, int ndim,
                               ridge_array *kernel) {
    if (!context || !name || !kernel)
        return RL_REFUSE(context, "%s is NULL", name ? "kernel" : "name");
    *kernel = (ridge_array){0};
    for (int i = 0; i < RL_COUNT(fixed_kernels); i++)
        if (!strcasecmp(name, fixed_kernels[i].name)) {
            if (ndim == 1)
                return RIDGE_OK;
            *kernel = ridge_matrix(NULL, RIDGE_F64, 3, 3);
            RL_TRY(ridge_alloc(context, kernel));
            memcpy(kernel->data, fixed_kernels[i].weights, sizeof fixed_kernels[i].weights);
            return RIDGE_OK;
        }
    const size_t length = strcspn(name, ":");
    const bool is_box = starts_with_word(name, length, "box");
    if (is_box || starts_with_word(name, length, "gaussian"))
        return make_sized(context, name + length, is_box, ndim, kernel);
    return RL_REFUSE(context, "no kernel has that name; the names are gaussian:SIZE:SIGMA, "
                              "box:SIZE, sobel-x, sobel-y, laplacian and sharpen");
}

ridge_status ridge_named_kernel(ridge_context *context, const char *name, ridge_array *kernel) {
    return make_named(context, name, 2, kernel);
}

ridge_status ridge_named_factor(ridge_context *context, const char *name, ridge_array *factor) {
    return make_named(context, name, 1, factor);
}
