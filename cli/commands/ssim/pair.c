/* Making two files' images ready to compare: their axes, their range and their alpha. */
#include "ssim.h"

#include <math.h>

/* ---- Axes ----------------------------------------------------------------------------------- */

/* A volume has the axes of a batch. */
static cli_status arrange_volume(const ssim_run *run, ssim_file_pair *files, int side) {
    const rio_array *file = files->files[side];
    const char *name = files->names[side];
    ridge_array *volume = &files->pair.images[side];
    const int64_t ndim = file->view.ndim;
    cli_axes axes = {0};
    if (ndim < (file->metadata.page_count ? 4 : 3))
        return CLI_FAIL(CLI_FAILED, "%s is one image, but --volume needs a stack of them", name);
    if (ndim == 3 && run->channel_axis.given)
        return CLI_FAIL(CLI_FAILED, "%s: a volume of 3 axes has no channels; drop --channel-axis",
                        name);
    if (ndim == 4 && !file->metadata.page_count && !run->channel_axis.given &&
        file->view.shape[3] > CLI_MAX_IMPLIED_CHANNELS)
        return CLI_FAIL(CLI_FAILED,
                        "%s: its last axis has length %" PRId64
                        ", so it may not hold channels; add "
                        "--channel-axis 0 if they come first, or --channel-axis -1",
                        name, file->view.shape[3]);
    if (ndim == 3)
        *volume = ssim_with_one_channel(&file->view);
    else
        CLI_TRY(cli_arrange_axes(name, file, run->channel_axis, &axes, volume));
    if (!side)
        files->pair.axes = ndim == 4 && !axes.ndim && !file->metadata.page_count
                               ? (cli_axes){.ndim = 4, .channel_axis = 3}
                               : axes;
    *volume = rio_orient(volume, true, file->metadata.orientation);
    return CLI_DONE;
}

static cli_status arrange(const ssim_run *run, ssim_file_pair *files, int side) {
    if (run->options.volume)
        return arrange_volume(run, files, side);
    const rio_array *file = files->files[side];
    ridge_array *image = &files->pair.images[side];
    cli_axis axis = run->channel_axis;
    /* torchmetrics takes NCHW, but cannot take so few columns as an NHWC batch would seem to have.
     */
    if (!axis.given && run->options.like == RIDGE_LIKE_TORCHMETRICS && file->view.ndim == 4 &&
        file->view.shape[3] > CLI_MAX_IMPLIED_CHANNELS)
        axis = (cli_axis){true, 1};
    cli_axes axes;
    CLI_TRY(cli_arrange_axes(files->names[side], file, axis, &axes, image));
    if (!side)
        files->pair.axes = axes;
    *image = rio_orient(image, image->ndim == 4, file->metadata.orientation);
    return CLI_DONE;
}

/* A stack in a .npy may be compared with the grey pages of a TIFF. */
static void match_stack_to_pages(ssim_file_pair *files, int side) {
    ridge_array *stack = &files->pair.images[side];
    const ridge_array *pages = &files->pair.images[!side];
    if (!files->files[side]->metadata.page_count && stack->ndim == 3 && pages->ndim == 4 &&
        pages->shape[3] == 1 && pages->shape[0] > 1 && pages->shape[0] == stack->shape[2]) {
        *stack = cli_channels_as_batch(stack);
        files->pair.axes = (cli_axes){0};
    }
}

static cli_status check_sizes(const ssim_file_pair *files) {
    const ridge_array *a = &files->pair.images[0], *b = &files->pair.images[1];
    const char *const *names = files->names;
    if ((a->ndim == 4) != (b->ndim == 4))
        return CLI_FAIL(CLI_FAILED, "%s is a batch, but %s is one image; give both the same shape",
                        names[b->ndim == 4], names[a->ndim == 4]);
    if (files->pair.options.volume && a->shape[0] != b->shape[0])
        return CLI_FAIL(CLI_FAILED,
                        "the volumes differ in depth: %s has %" PRId64
                        " slices and %s has %" PRId64,
                        names[0], a->shape[0], names[1], b->shape[0]);
    if (ssim_batch_size(a) != ssim_batch_size(b))
        return CLI_FAIL(CLI_FAILED,
                        "the batches differ in length: %s has %" PRId64
                        " images and %s has %" PRId64,
                        names[0], ssim_batch_size(a), names[1], ssim_batch_size(b));
    const int64_t *size_a = a->shape + (a->ndim == 4), *size_b = b->shape + (b->ndim == 4);
    const bool is_turned =
        files->files[0]->metadata.orientation != files->files[1]->metadata.orientation;
    if (size_a[0] != size_b[0] || size_a[1] != size_b[1])
        return CLI_FAIL(CLI_FAILED,
                        "the sizes differ: %s is %" PRId64 "x%" PRId64 " and %s is %" PRId64
                        "x%" PRId64 " (width x height%s); crop or resize one",
                        names[0], size_a[1], size_a[0], names[1], size_b[1], size_b[0],
                        is_turned ? ", as shown in their differing orientations" : "");
    return CLI_DONE;
}

/* ---- Samples -------------------------------------------------------------------------------- */

static rio_alpha alpha_of(const ssim_file_pair *files, int side) {
    return files->files[side]->metadata.alpha;
}

/* Whether this file has the other's channels, but for its alpha. */
static bool lacks_alpha(const ssim_file_pair *files, int side) {
    const ridge_array *images = files->pair.images;
    return alpha_of(files, !side) && !alpha_of(files, side) &&
           ssim_channels(&images[side]) + 1 == ssim_channels(&images[!side]);
}

static bool was_i8(const rio_array *file) {
    return file->view.type == RIDGE_I16 && file->metadata.range;
}

static const char *stored_type(const rio_array *file) {
    return file->is_bool ? "bool" : ridge_type_name(was_i8(file) ? RIDGE_I8 : file->view.type);
}

static cli_status check_samples(const ssim_file_pair *files) {
    const rio_array *a = files->files[0], *b = files->files[1];
    const ridge_array *images = files->pair.images;
    const int64_t channels[] = {ssim_channels(&images[0]), ssim_channels(&images[1])};
    if (channels[0] != channels[1] && !lacks_alpha(files, 0) && !lacks_alpha(files, 1))
        return CLI_FAIL(CLI_FAILED,
                        "the numbers of channels differ: %s has %" PRId64 "%s and %s has %" PRId64
                        "%s; convert one",
                        files->names[0], channels[0], alpha_of(files, 0) ? " with alpha" : "",
                        files->names[1], channels[1], alpha_of(files, 1) ? " with alpha" : "");
    const bool has_two_ranges = a->is_bool != b->is_bool || was_i8(a) != was_i8(b);
    if (a->view.type != b->view.type || (has_two_ranges && !files->pair.options.range))
        return CLI_FAIL(CLI_FAILED,
                        "the types differ: %s is %s and %s is %s; convert one, as with ridge conv "
                        "FILE box:1 --type, which does not rescale",
                        files->names[0], stored_type(a), files->names[1], stored_type(b));
    return CLI_DONE;
}

/* ---- The range ------------------------------------------------------------------------------ */

/* Against a range far above the data's, any two images would score nearly 1. */
static cli_status check_depth(const ssim_run *run, ssim_file_pair *files) {
    const ridge_type type = files->pair.images[0].type;
    if (run->has_like || (type != RIDGE_U16 && type != RIDGE_I16 && type != RIDGE_I32))
        return CLI_DONE;
    const int limit = type == RIDGE_I32 ? UINT16_MAX : 4095;
    for (int side = 0; side < 2; side++)
        if (!rio_samples_fit(&files->files[side]->view, alpha_of(files, side), limit))
            return CLI_DONE;
    files->lacks_range = true;
    if (files->pair.options.c1 && files->pair.options.c2)
        return CLI_DONE;
    return CLI_FAIL(
        CLI_FAILED,
        "%s and %s are %s, but declare no depth and have no sample above %d; add --range, "
        "such as --range 4095 for 12-bit data or --range 65535 for 16-bit",
        files->names[0], files->names[1], ridge_type_name(type), limit);
}

static cli_status settle_range(const ssim_run *run, ssim_file_pair *files) {
    ridge_ssim_options *options = &files->pair.options;
    const double a = files->files[0]->metadata.range, b = files->files[1]->metadata.range;
    if (options->range)
        return CLI_DONE;
    if (a && b && ilogb(a) != ilogb(b))
        return CLI_FAIL(
            CLI_FAILED,
            "the depths differ: %s has %d bits and %s has %d; rescale one, or add --range",
            files->names[0], ilogb(a) + 1, files->names[1], ilogb(b) + 1);
    options->range = fmax(a, b);
    return options->range ? CLI_DONE : check_depth(run, files);
}

/* ---- Alpha ---------------------------------------------------------------------------------- */

/* Both are 0 for floats. */
static void find_limits(ridge_type type, double *lowest, double *highest) {
    const char kind = ridge_type_name(type)[0];
    const double values = kind == 'f' ? 1 : exp2(8.0 * (double)ridge_type_size(type));
    *lowest = kind == 'i' ? -values / 2 : 0;
    *highest = *lowest + values - 1;
}

/* The alpha that the library takes as opaque. */
static double usual_opaque(const ssim_pair *pair) {
    double lowest, highest;
    find_limits(pair->images[0].type, &lowest, &highest);
    return highest ? highest : pair->options.range ? pair->options.range : 1;
}

static double opaque_of(const ssim_file_pair *files, int side) {
    const rio_array *file = files->files[side];
    const double declared = rio_declared_opaque(&file->view, &file->metadata);
    return declared ? declared : usual_opaque(&files->pair);
}

static cli_status evaluate(cli_session *session, const char *text, const ridge_argument *arguments,
                           int64_t count, const ridge_array *out) {
    ridge_context *context = session->context;
    const ridge_settings settings = {sizeof settings, RIDGE_DEVICE_CPU,
                                     (int32_t)session->common.threads};
    ridge_query *expression = NULL;
    const bool failed = ridge_configure(context, &settings) ||
                        ridge_map_parse(context, text, &expression) ||
                        ridge_map(expression, arguments, count, out);
    ridge_query_free(expression);
    return failed ? CLI_FAIL(CLI_FAILED, "%s", ridge_message(context)) : CLI_DONE;
}

/* Gives views of the colours and of any alpha, and returns their count. */
static int split_alpha(const ssim_file_pair *files, int side, ridge_argument parts[2]) {
    const ridge_array *image = &files->pair.images[side];
    parts[0] = (ridge_argument){"colour", *image};
    parts[1] = (ridge_argument){"alpha", *image};
    if (!files->pair.options.has_background || lacks_alpha(files, side))
        return 1;
    const int64_t last = image->ndim - 1, colours = --parts[0].array.shape[last];
    parts[1].array.data = (char *)image->data + colours * image->strides[last];
    parts[1].array.shape[last] = 1;
    return 2;
}

/* Replaces the images with ones that have no alpha. */
static void take_colours(ssim_pair *pair, const ridge_array colours[2]) {
    for (int side = 0; side < 2; side++) {
        pair->images[side] = colours[side];
        if (colours[side].ndim == 3 && colours[side].shape[2] == 1) {
            pair->images[side].ndim = 2;
            pair->axes.ndim = 0;
        }
    }
    pair->options.has_background = false;
    pair->options.background = 0;
}

/* Most alpha is opaque throughout, and can be left out with no copy. */
static cli_status drop_opaque_alpha(cli_session *session, ssim_file_pair *files) {
    ridge_array colours[2];
    for (int side = 0; side < 2; side++) {
        ridge_argument parts[2];
        double distance = 0;
        char text[64];
        snprintf(text, sizeof text, "max(abs(alpha - %.17e))", opaque_of(files, side));
        if (split_alpha(files, side, parts) == 2)
            CLI_TRY(evaluate(session, text, &parts[1], 1, &(ridge_array){&distance, RIDGE_F64}));
        if (distance != 0)
            return CLI_DONE;
        colours[side] = parts[0].array;
    }
    take_colours(&files->pair, colours);
    return CLI_DONE;
}

/* Makes a copy in floats, with `shift` added, that is laid over the background if it has alpha. */
static cli_status flatten(cli_session *session, ssim_file_pair *files, int side, double shift,
                          ridge_type type) {
    ridge_argument parts[2];
    const int count = split_alpha(files, side, parts);
    const double opaque = opaque_of(files, side);
    char text[256], weight[48] = "1";
    if (alpha_of(files, side) != RIO_PREMULTIPLIED_ALPHA)
        snprintf(weight, sizeof weight, "alpha / %.17e", opaque);
    if (count == 2)
        snprintf(text, sizeof text, "(%s) * colour + (1 - alpha / %.17e) * (%.17e) + %.17e", weight,
                 opaque, files->pair.options.background, shift);
    else
        snprintf(text, sizeof text, "colour + %.17e", shift);
    ridge_array *copy = &files->copies[side];
    *copy = ridge_dense(NULL, type, parts[0].array.ndim, parts[0].array.shape);
    CLI_TRY(cli_check(session, ridge_alloc(session->context, copy)));
    return evaluate(session, text, parts, count, copy);
}

static cli_status flatten_both(cli_session *session, ssim_file_pair *files) {
    ridge_ssim_options *options = &files->pair.options;
    const ridge_type type = files->pair.images[0].type;
    const bool is_f64 = options->precision == RIDGE_F64 || type == RIDGE_F64 || type == RIDGE_I32;
    double lowest, highest;
    find_limits(type, &lowest, &highest);
    /* As the library would shift it. */
    const bool shifts =
        options->like == RIDGE_LIKE_MATLAB && type == RIDGE_I16 && !was_i8(files->files[0]);
    for (int side = 0; side < 2; side++)
        CLI_TRY(
            flatten(session, files, side, shifts ? -lowest : 0, is_f64 ? RIDGE_F64 : RIDGE_F32));
    take_colours(&files->pair, files->copies);
    options->range = options->range ? options->range : highest - lowest;
    return CLI_DONE;
}

static void choose_background(ssim_run *run, ssim_file_pair *files) {
    ridge_ssim_options *options = &files->pair.options;
    const int side = !alpha_of(files, 0);
    if (!alpha_of(files, side) || options->has_background)
        return;
    options->has_background = true;
    options->background = options->range ? options->range : usual_opaque(&files->pair);
    if (!run->said_background)
        cli_say("note: %s has alpha, so %s laid over white (%g); --background changes that",
                files->names[side], files->label.file ? "it and any others like it are" : "it is",
                options->background);
    run->said_background = true;
}

/* The library composites straight alpha that both images have and that spans their type, at one
 * scale. */
static bool has_other_alpha(const ssim_file_pair *files) {
    const ridge_ssim_options *options = &files->pair.options;
    if (options->has_background && (options->volume || options->scales > 1) &&
        ssim_channels(files->pair.images) > 1)
        return true;
    for (int side = 0; side < 2 && options->has_background; side++)
        if (lacks_alpha(files, side) || alpha_of(files, side) == RIO_PREMULTIPLIED_ALPHA ||
            (alpha_of(files, side) && opaque_of(files, side) != usual_opaque(&files->pair)))
            return true;
    return false;
}

static cli_status settle_alpha(ssim_run *run, ssim_file_pair *files) {
    const ridge_ssim_options *options = &files->pair.options;
    choose_background(run, files);
    if (has_other_alpha(files))
        CLI_TRY(drop_opaque_alpha(run->session, files));
    /* The library would take an i8 for the i16 that it was widened to, and shift it. */
    const bool would_shift =
        options->like == RIDGE_LIKE_MATLAB && was_i8(files->files[0]) && !options->has_background;
    return has_other_alpha(files) || would_shift ? flatten_both(run->session, files) : CLI_DONE;
}

/* ---- The window ----------------------------------------------------------------------------- */

static cli_status fit_window_to_signal(ssim_run *run, ssim_pair *pair) {
    rio_array *window = &run->signal_window;
    if (!window->view.data) {
        const ridge_ssim_like like = run->options.like;
        const char *name = run->window_name             ? run->window_name
                           : like == RIDGE_LIKE_SKIMAGE ? "box:7"
                           : like == RIDGE_LIKE_FFMPEG  ? "box:8"
                                                        : "gaussian:11:1.5";
        if (run->window_name && !cli_is_named_kernel(&run->window))
            *window = run->window;
        else
            CLI_TRY(cli_check(run->session,
                              ridge_named_kernel(run->session->context, name, &window->view)));
        CLI_TRY(cli_fit_kernel_to_signal(name, window));
    }
    pair->options.window = &window->view;
    return CLI_DONE;
}

cli_status ssim_prepare_pair(ssim_run *run, ssim_file_pair *files) {
    files->pair.options = run->options;
    for (int side = 0; side < 2; side++)
        CLI_TRY(arrange(run, files, side));
    for (int side = 0; side < 2; side++)
        match_stack_to_pages(files, side);
    CLI_TRY(check_sizes(files));
    CLI_TRY(check_samples(files));
    CLI_TRY(settle_range(run, files));
    for (int side = 0; side < 2; side++) { /* One may be grey, and the other have one channel. */
        ridge_array *image = &files->pair.images[side];
        if (image->ndim == 3 && image->shape[2] == 1 && files->pair.images[!side].ndim == 2) {
            image->ndim = 2;
            files->pair.axes.ndim = 0;
        }
    }
    if (files->files[0]->view.ndim == 1 || files->files[1]->view.ndim == 1)
        CLI_TRY(fit_window_to_signal(run, &files->pair));
    if (!run->said_profiles &&
        !rio_same_profile(&files->files[0]->metadata, &files->files[1]->metadata)) {
        cli_say("note: %s and %s have different colour profiles; samples are compared as stored",
                files->names[0], files->names[1]);
        run->said_profiles = true;
    }
    return settle_alpha(run, files);
}
