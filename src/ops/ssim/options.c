/* From a preset and the caller's changes to one convention. */
#include "ops/ssim/ssim.h"

#include <inttypes.h>
#include <math.h>

static const struct preset {
    const char *window;
    ridge_border border;
    ridge_covariance covariance;
    int64_t stride;
} presets[] = {
    [RIDGE_LIKE_WANG] = {"gaussian:11:1.5", RIDGE_BORDER_VALID, RIDGE_COVARIANCE_POPULATION, 1},
    [RIDGE_LIKE_SKIMAGE] = {"box:7", RIDGE_BORDER_VALID, RIDGE_COVARIANCE_SAMPLE, 1},
    [RIDGE_LIKE_MATLAB] = {"gaussian:11:1.5", RIDGE_BORDER_REPLICATE, RIDGE_COVARIANCE_POPULATION,
                           1},
    [RIDGE_LIKE_TORCHMETRICS] = {"gaussian:11:1.5", RIDGE_BORDER_MIRROR,
                                 RIDGE_COVARIANCE_POPULATION, 1},
    [RIDGE_LIKE_FFMPEG] = {"box:8", RIDGE_BORDER_VALID, RIDGE_COVARIANCE_SAMPLE, 4},
};

static ridge_status check_choices(ridge_context *context, const ridge_ssim_options *options) {
    if ((unsigned)options->like > RIDGE_LIKE_FFMPEG)
        return RL_REFUSE(context, "options->like is %d, not a ridge_ssim_like", (int)options->like);
    if ((unsigned)options->border > RIDGE_BORDER_VALID || options->border == RIDGE_BORDER_CONSTANT)
        return RL_REFUSE(context, "options->border is %d, not a border of SSIM",
                         (int)options->border);
    if ((unsigned)options->covariance > RIDGE_COVARIANCE_SAMPLE)
        return RL_REFUSE(context, "options->covariance is %d, not a ridge_covariance",
                         (int)options->covariance);
    if (options->precision && options->precision != RIDGE_F32 && options->precision != RIDGE_F64)
        return RL_REFUSE(context, "options->precision must be RIDGE_F32 or RIDGE_F64");
    if (options->stride < 0 || options->stride > RIDGE_MAX_SSIM_STRIDE)
        return RL_REFUSE(context, "the stride is %" PRId64 "; it must be from 1 to %d",
                         options->stride, RIDGE_MAX_SSIM_STRIDE);
    if (options->has_background && (options->volume || options->scales > 1))
        return RL_REFUSE(context, "%s no background; lay the images over it first",
                         options->volume ? "volumes take" : "multi-scale SSIM takes");
    return RIDGE_OK;
}

static ridge_status check_numbers(ridge_context *context, const ridge_ssim_options *options) {
    const char *const names[] = {"range", "k1", "k2", "c1", "c2"};
    const double values[] = {options->range, options->k1, options->k2, options->c1, options->c2};
    for (int i = 0; i < RL_COUNT(values); i++)
        if (!isfinite(values[i]) || values[i] < 0)
            return RL_REFUSE(context, "%s is %g; it must be positive and finite", names[i],
                             values[i]);
    if ((options->k1 && options->c1) || (options->k2 && options->c2))
        return RL_REFUSE(context, "a constant is given both as k and as c; drop one");
    if (!isfinite(options->background))
        return RL_REFUSE(context, "the background is %g; it must be finite", options->background);
    if (options->background && !options->has_background)
        return RL_REFUSE(context, "options->background is set, but has_background is not");
    return RIDGE_OK;
}

/* Both are 0 for floats. */
static void limits_of(ridge_type type, double *lowest, double *highest) {
    *lowest = *highest = 0;
#define LIMITS(tag, c_type, low, high)                                                             \
    if (type == tag)                                                                               \
        *lowest = low, *highest = high;
    RL_INTEGER_PIXELS(LIMITS)
#undef LIMITS
}

static double constant_from(double c, double k, double default_k, double range) {
    return c ? c : pow((k ? k : default_k) * range, 2);
}

/* ffmpeg works on sums of 64 pixels, and scales C1 as if it were the sum of squares. Its 8-bit
 * code also rounds the scaled constants to whole numbers. */
static void scale_as_ffmpeg(const ridge_ssim_options *options, bool is_8_bit,
                            rl_ssim_convention *convention) {
    if (!options->c1)
        convention->c1 =
            (is_8_bit ? fmax(round(convention->c1 * 64), 1) / 64 : convention->c1) / 64;
    if (!options->c2 && is_8_bit)
        convention->c2 = fmax(round(convention->c2 * 64 * 63), 1) / (64 * 63);
}

static ridge_status read_constants(ridge_context *context, const ridge_array *image,
                                   const ridge_ssim_options *options,
                                   rl_ssim_convention *convention) {
    double lowest, highest;
    limits_of(image->type, &lowest, &highest);
    const double range = options->range ? options->range : highest - lowest;
    if (!range && !(options->c1 && options->c2))
        return RL_REFUSE(context,
                         "%s images have no range of their own; give the range, such as 1 or 255, "
                         "or both c1 and c2",
                         ridge_type_name(image->type));
    convention->range = range;
    convention->c1 = constant_from(options->c1, options->k1, 0.01, range);
    convention->c2 = constant_from(options->c2, options->k2, 0.03, range);
    /* MATLAB measures an int16's brightness from the type's lowest value. */
    if (options->like == RIDGE_LIKE_MATLAB && image->type == RIDGE_I16)
        convention->offset = -lowest;
    if (options->like == RIDGE_LIKE_FFMPEG)
        scale_as_ffmpeg(options, image->type == RIDGE_U8 && range == highest, convention);
    if (!isnormal(convention->c1 * convention->c2))
        return RL_REFUSE(context, "the constants are %g and %g, whose product f64 cannot hold",
                         convention->c1, convention->c2);
    if (!options->has_background)
        return RIDGE_OK;
    if (image->ndim < 3 || image->shape[image->ndim - 1] < 2)
        return RL_REFUSE(context,
                         "a background needs a last channel of opacity, but the image is %s",
                         rl_format_shape(image).text);
    convention->background = options->background;
    convention->opaque = highest ? highest : range ? range : 1;
    return RIDGE_OK;
}

static ridge_status read_scales(ridge_context *context, const ridge_ssim_options *options,
                                rl_ssim_convention *convention) {
    static const double usual[] = {0.0448, 0.2856, 0.3001, 0.2363, 0.1333};
    const double *given = options->scale_weights;
    const int most = given ? RIDGE_MAX_SSIM_SCALES : RL_COUNT(usual);
    if (options->scales < 0 || options->scales > most)
        return RL_REFUSE(context, "there are %" PRId64 " scales; the limit is %d%s",
                         options->scales, most, given ? "" : " without their weights");
    if (given && options->scales < 2)
        return RL_REFUSE(context, "weights of scales need two scales or more");
    convention->scales = (int)rl_max(options->scales, 1);
    double all = 0, used = 0;
    for (int i = 0; i < RL_COUNT(usual); i++) {
        all += usual[i];
        used += i < convention->scales ? usual[i] : 0;
    }
    for (int i = 0; i < convention->scales; i++) {
        const double weight = given ? given[i] : usual[i] * (all / used);
        if (!(weight > 0 && isfinite(weight)))
            return RL_REFUSE(context, "a scale's weight is %g; it must be positive and finite",
                             weight);
        convention->scale_weights[i] = weight;
    }
    return RIDGE_OK;
}

static ridge_status check_window(ridge_context *context, const ridge_array *window,
                                 bool is_volume) {
    RL_TRY(rl_check_input(context, "window", window));
    const bool has_slices = is_volume && window->ndim == 3 && window->shape[0];
    const ridge_array matrix = has_slices ? rl_first_slice(window) : *window;
    return rl_check_weights(context, "window", &matrix);
}

static ridge_status size_window(ridge_context *context, rl_ssim_convention *convention) {
    const ridge_array *window = &convention->window;
    const int64_t rows = window->shape[window->ndim - 2], columns = window->shape[window->ndim - 1];
    convention->sizes[0] = convention->is_volume ? window->shape[0] : 1;
    convention->sizes[1] = rows;
    convention->sizes[2] = columns;
    if (rl_max(rows, columns) > RIDGE_MAX_SSIM_WINDOW)
        return RL_REFUSE(context, "the window is %s; the limit is %d each way",
                         rl_format_shape(window).text, RIDGE_MAX_SSIM_WINDOW);
    if (convention->is_volume && window->ndim == 2 && rows != columns)
        return RL_REFUSE(context, "the window is %s; a volume's is square, or has three axes",
                         rl_format_shape(window).text);
    if (convention->sizes[0] > RIDGE_MAX_SSIM_SLICES)
        return RL_REFUSE(context, "the window has %" PRId64 " slices; the limit is %d",
                         convention->sizes[0], RIDGE_MAX_SSIM_SLICES);
    return RIDGE_OK;
}

static ridge_status read_window(ridge_context *context, const ridge_ssim_options *options,
                                rl_ssim_convention *convention) {
    const struct preset *preset = &presets[options->like];
    ridge_array *window = &convention->window;
    if (options->window) {
        RL_TRY(check_window(context, options->window, convention->is_volume));
        *window = *options->window;
    } else {
        RL_TRY(ridge_named_kernel(context, preset->window, window));
        convention->owns_window = true;
    }
    RL_TRY(size_window(context, convention));
    const int64_t *sizes = convention->sizes;
    const double count = (double)(sizes[0] * sizes[1] * sizes[2]);
    const bool sample =
        (options->covariance ? options->covariance : preset->covariance) == RIDGE_COVARIANCE_SAMPLE;
    if (sample && count < 2)
        return RL_REFUSE(context, "the sample covariance needs a window of two weights or more");
    convention->covariance_factor = sample ? count / (count - 1) : 1;
    convention->border = options->border ? options->border : preset->border;
    convention->stride = options->stride ? options->stride : preset->stride;
    return RIDGE_OK;
}

static ridge_status check_axes(ridge_context *context, const char *name, const ridge_array *image,
                               bool is_volume) {
    if (!is_volume)
        return rl_check_image(context, name, image);
    if (image->ndim < 3 || image->ndim > 5)
        return RL_REFUSE(context,
                         "%s has %" PRId64 " dimension(s); a volume is (slices, rows, columns), "
                         "with channels after them or not, or a batch of those with channels",
                         name, image->ndim);
    if (!rl_element_count(image))
        return RL_REFUSE(context, "%s is empty: its shape is %s", name,
                         rl_format_shape(image).text);
    const ridge_array slice = rl_first_slice(image);
    return rl_check_image(context, name, &slice);
}

ridge_status rl_ssim_read_options(ridge_context *context, const char *name,
                                  const ridge_array *image, const ridge_ssim_options *given,
                                  rl_ssim_convention *convention) {
    *convention = (rl_ssim_convention){0};
    ridge_ssim_options options;
    RL_TRY(rl_read_sized(context, "options", &options, sizeof options, given));
    convention->is_volume = options.volume;
    RL_TRY(check_axes(context, name, image, convention->is_volume));
    RL_TRY(check_choices(context, &options));
    RL_TRY(read_scales(context, &options, convention));
    RL_TRY(check_numbers(context, &options));
    RL_TRY(read_constants(context, image, &options, convention));
    convention->is_f64 =
        options.precision ? options.precision == RIDGE_F64 : rl_needs_f64(image->type);
    return read_window(context, &options, convention);
}

void rl_ssim_release(ridge_context *context, rl_ssim_convention *convention) {
    if (convention->owns_window)
        ridge_free(context, &convention->window);
}
