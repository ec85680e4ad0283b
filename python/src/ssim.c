/* SSIM and its gradient. With Ellipsis for `map`, the first returns the map's outline instead. */
#include "core.h"

#include <math.h>

enum { LIKE, BORDER, COVARIANCE, STRIDE, PRECISION, BACKGROUND, RANGE };
enum { VOLUME = RANGE + 5, MULTISCALE, SCALES, WINDOW }; /* After k1, k2, c1 and c2. */
enum { A = PY_SSIM_OPTIONS, B, CHANNEL_AXIS, MAP, MAKE_SCORE, WEIGHTS = MAP, WANTED };

/* `given` is their number, or their weights. */
static bool read_scales(PyObject *given, py_ssim_options *read) {
    ridge_ssim_options *options = &read->options;
    if (given == Py_None || !PySequence_Check(given))
        return py_count(given, "scales", RIDGE_MAX_SSIM_SCALES, &options->scales);
    options->scales = PySequence_Size(given);
    options->scale_weights = read->scale_weights;
    if (options->scales < 2 || options->scales > RIDGE_MAX_SSIM_SCALES)
        return PY_FAIL(PyExc_ValueError, "scales takes a number, or 2 to %d weights, not %.80R",
                       RIDGE_MAX_SSIM_SCALES, given);
    bool are_read = true;
    for (int i = 0; i < options->scales && are_read; i++) {
        PyObject *item = PySequence_GetItem(given, i);
        are_read = item && py_positive(item, "scales", &read->scale_weights[i]);
        Py_XDECREF(item);
    }
    return are_read;
}

bool py_read_ssim_options(PyObject *const *arguments, py_ssim_options *read) {
    static const char *const names[] = {"range", "k1", "k2", "c1", "c2"};
    enum { USUAL_SCALES = 5 };
    *read = (py_ssim_options){.options.size = sizeof read->options};
    ridge_ssim_options *options = &read->options;
    double *const numbers[] = {&options->range, &options->k1, &options->k2, &options->c1,
                               &options->c2};
    int like = 0, covariance = 0;
    bool is_volume = false, is_multiscale = false;
    if (!py_choice(arguments[LIKE], "like", "wang|skimage|matlab|torchmetrics|ffmpeg", 0, &like) ||
        !py_border(arguments[BORDER], RL_CHOICES(RL_SSIM_BORDERS), &options->border) ||
        !py_choice(arguments[COVARIANCE], "covariance", "population|sample", 1, &covariance) ||
        !py_count(arguments[STRIDE], "stride", RIDGE_MAX_SSIM_STRIDE, &options->stride) ||
        !py_type(arguments[PRECISION], "precision", &options->precision) ||
        !py_real(arguments[BACKGROUND], "background", &options->background) ||
        !py_flag(arguments[VOLUME], &is_volume) ||
        !py_flag(arguments[MULTISCALE], &is_multiscale) || !read_scales(arguments[SCALES], read))
        return false;
    if (rl_is_integer(options->precision))
        return PY_FAIL(PyExc_ValueError, "precision takes f32|f64, not %R", arguments[PRECISION]);
    for (int i = 0; i < RL_COUNT(names); i++)
        if (!py_positive(arguments[RANGE + i], names[i], numbers[i]))
            return false;
    options->like = like;
    options->covariance = covariance;
    options->has_background = arguments[BACKGROUND] != Py_None;
    options->volume = is_volume;
    if (is_multiscale && !options->scales)
        options->scales = USUAL_SCALES;
    return true;
}

/* A value for each channel of each image of the map. */
static PyArrayObject *channel_scores(py_call *call, const ridge_array *map, bool is_volume) {
    const int64_t ndim = map->ndim - is_volume;
    const npy_intp shape[] = {map->shape[0], ndim > 2 ? map->shape[map->ndim - 1] : 1};
    const bool is_batch = ndim == 4;
    return (PyArrayObject *)py_hold(call,
                                    PyArray_ZEROS(1 + is_batch, shape + !is_batch, NPY_FLOAT64, 0));
}

/* In i16, an i8 would be shifted like MATLAB's int16. f32 is the arithmetic of both. */
static ridge_type compared_type(ridge_type type) {
    return type == RIDGE_I8 ? RIDGE_F32 : py_image_type(type);
}

static const char *type_name(const py_operand *image) {
    return image->is_bool ? "bool" : ridge_type_name(image->view.type);
}

/* The library sees only the widened type, so what follows from the caller's is settled here. */
static bool apply_types(const py_operand *a, const py_operand *b, ridge_ssim_options *options) {
    const ridge_type type = a->view.type;
    const bool are_alike = type == b->view.type && a->is_bool == b->is_bool;
    if (!are_alike && !(options->range && compared_type(type) == compared_type(b->view.type)))
        return PY_FAIL(PyExc_ValueError,
                       "a is %s, but b is %s; convert one to the other's type and scale",
                       type_name(a), type_name(b));
    if (options->has_background && (a->is_bool || type == RIDGE_I8))
        return PY_FAIL(PyExc_ValueError, "%s images have no opacity; convert them to u8 or floats",
                       type_name(a));
    if (!options->range)
        options->range = a->is_bool ? 1 : type == RIDGE_I8 ? UINT8_MAX : 0;
    return options->range || (options->c1 && options->c2) || type == compared_type(type) ||
           PY_FAIL(PyExc_ValueError, "%s images need the range, such as 255, or both c1 and c2",
                   type_name(a));
}

/* py_fits_bits for two images in the library's order. */
static bool both_fit_bits(py_call *call, const ridge_array *a, const ridge_array *b,
                          bool has_opacity, int bits, bool *do_fit) {
    /* A part of one row usually settles it. */
    enum { MOST_PROBED = 256 };
    ridge_array parts[] = {*a, *a, *b};
    for (int i = 0; i < RL_COUNT(parts); i++)
        parts[i].shape[a->ndim - 1] -= has_opacity;
    const int row = a->ndim == 4, column = row + 1;
    const int64_t count = rl_min(a->shape[column], MOST_PROBED);
    char *middle = (char *)a->data + a->shape[row] / 2 * a->strides[row] +
                   (a->shape[column] - count) / 2 * a->strides[column];
    parts[0] = (ridge_array){middle, a->type, a->memory, 1, {count}, {a->strides[column]}};
    *do_fit = true;
    for (int i = 0; i < RL_COUNT(parts) && *do_fit; i++)
        if (!py_fits_bits(call, &parts[i], bits, do_fit))
            return false;
    return true;
}

/* Under its type's range, data of fewer bits would score almost 1 whatever it held. With both
 * constants only the PSNR depends on the range. */
static bool check_depth(py_call *call, const ridge_array *a, const ridge_array *b,
                        const ridge_ssim_options *options, bool *lacks_range) {
    if (a->type == RIDGE_U8 || !rl_is_integer(a->type) || options->range || py_is_empty(a))
        return true;
    const int bits = a->type == RIDGE_I32 ? 16 : 12;
    return both_fit_bits(call, a, b, options->has_background, bits, lacks_range) &&
           (!*lacks_range || (options->c1 && options->c2) ||
            PY_FAIL(PyExc_ValueError,
                    "the images are %s, but no sample is above %d; give the range, such as "
                    "range=4095 for 12 bits or range=65535 for 16",
                    ridge_type_name(a->type), (1 << bits) - 1));
}

/* The library's presets have square windows, so one axis needs its own by name. */
static bool take_window(py_call *call, PyObject *given, py_axes axes, ridge_array *window,
                        ridge_ssim_options *options) {
    if (given == Py_None && axes.ndim > 1)
        return true;
    if (given == Py_None)
        given = py_hold(call, PyUnicode_FromString(options->like == RIDGE_LIKE_SKIMAGE ? "box:7"
                                                   : options->like == RIDGE_LIKE_FFMPEG
                                                       ? "box:8"
                                                       : "gaussian:11:1.5"));
    options->window = window;
    return given && py_weights(call, given, "window", axes, window);
}

static bool describe_map(py_call *call, ridge_array image, py_axes axes,
                         const ridge_ssim_options *options, ridge_array *map) {
    image.type = compared_type(image.type);
    py_to_library_order(axes, &image);
    return py_check(call->context, ridge_ssim_shape(call->context, &image, map, options));
}

/* `map` comes with its outline in the caller's order, and leaves in the library's. */
static bool take_map(py_call *call, PyObject *wanted, py_axes axes, py_operand *map) {
    const ridge_array expected = map->view;
    if (!py_output(call, wanted == Py_True ? Py_None : wanted, Py_None, map) ||
        !py_check_shape("map", &map->view, "the result", &expected))
        return false;
    py_to_library_order(axes, &map->view);
    return true;
}

typedef struct comparison {
    py_ssim_options read;
    py_operand a, b;
    py_axes axes;
    ridge_array map; /* Its outline, in the library's order. */
    bool lacks_range;
} comparison;

/* 16-bit floats are read as they are, unless the other image has another type. */
static bool take_images(py_call *call, PyObject *const *arguments, comparison *c) {
    call->takes_halves = true;
    const bool are_taken =
        py_input(call, arguments[A], "a", &c->a) && py_input(call, arguments[B], "b", &c->b);
    call->takes_halves = false;
    if (!are_taken || c->a.view.type == c->b.view.type)
        return are_taken;
    return (!rl_is_half(c->a.view.type) || py_image(call, arguments[A], "a", &c->a)) &&
           (!rl_is_half(c->b.view.type) || py_image(call, arguments[B], "b", &c->b));
}

static bool open_comparison(py_call *call, PyObject *const *arguments, comparison *c) {
    ridge_ssim_options *options = &c->read.options;
    if (!py_read_ssim_options(arguments, &c->read) || !take_images(call, arguments, c) ||
        !py_check_shape("b", &c->b.view, "a", &c->a.view))
        return false;
    const bool has_axes =
        options->volume ? py_read_volume_axes(arguments[CHANNEL_AXIS], "a", &c->a.view, &c->axes)
                        : py_read_axes(arguments[CHANNEL_AXIS], "a", &c->a.view,
                                       options->like == RIDGE_LIKE_TORCHMETRICS, &c->axes);
    return has_axes && apply_types(&c->a, &c->b, options) && py_begin(call) &&
           take_window(call, arguments[WINDOW], c->axes, &c->read.window, options) &&
           describe_map(call, c->a.view, c->axes, options, &c->map);
}

/* Leaves the images as the library takes them. */
static bool arrange_images(py_call *call, PyObject *const *arguments, comparison *c) {
    const ridge_type type = compared_type(c->a.view.type);
    if (!py_widen(call, "a", type, &c->a) || !py_widen(call, "b", type, &c->b))
        return false;
    py_to_library_order(c->axes, &c->a.view);
    py_to_library_order(c->axes, &c->b.view);
    c->lacks_range = false;
    return arguments[LIKE] != Py_None ||
           check_depth(call, &c->a.view, &c->b.view, &c->read.options, &c->lacks_range);
}

PyObject *py_ssim(py_call *call, PyObject *const *arguments) {
    comparison c;
    if (!open_comparison(call, arguments, &c))
        return NULL;
    PyArrayObject *channels = channel_scores(call, &c.map, c.read.options.volume);
    if (!channels)
        return NULL;
    py_operand map = {c.map, .object = Py_None, .kind = c.a.kind};
    py_to_callers_order(c.axes, &map.view);
    PyObject *wanted = arguments[MAP];
    if (wanted == Py_Ellipsis)
        return py_outline_of(&map);

    const bool has_map = wanted != Py_None && wanted != Py_False;
    if ((has_map && !take_map(call, wanted, c.axes, &map)) || !arrange_images(call, arguments, &c))
        return NULL;
    ridge_ssim_result result = {.size = sizeof result, .channel_ssim = PyArray_DATA(channels)};
    if (!PY_RUN(call, ridge_ssim(call->context, &c.a.view, &c.b.view, has_map ? &map.view : NULL,
                                 &result, &c.read.options)))
        return NULL;
    return PyObject_CallFunction(arguments[MAKE_SCORE], "dOddN", result.ssim, channels,
                                 c.lacks_range ? NAN : result.psnr, result.squared_error,
                                 has_map ? py_deliver(call, &map) : Py_NewRef(Py_None));
}

static bool take_weights(py_call *call, PyObject *given, const comparison *c, py_operand *weights) {
    ridge_array expected = c->map;
    py_to_callers_order(c->axes, &expected);
    if (!py_image(call, given, "weights", weights) ||
        !py_check_shape("weights", &weights->view, "the map", &expected) ||
        (rl_is_integer(weights->view.type) && !py_widen(call, "weights", c->map.type, weights)))
        return false;
    py_to_library_order(c->axes, &weights->view);
    return true;
}

PyObject *py_ssim_gradient(py_call *call, PyObject *const *arguments) {
    comparison c;
    py_operand weights, gradients[2];
    int wanted = 1; /* A bit for each image. */
    const bool has_weights = arguments[WEIGHTS] != Py_None;
    if (!py_choice(arguments[WANTED], "of", "a|b|both", 1, &wanted) ||
        !open_comparison(call, arguments, &c) ||
        (has_weights && !take_weights(call, arguments[WEIGHTS], &c, &weights)))
        return NULL;
    for (int i = 0; i < 2; i++) {
        if (!(wanted >> i & 1))
            continue;
        gradients[i] = (py_operand){(i ? c.b : c.a).view, .kind = (i ? c.b : c.a).kind};
        gradients[i].view.type = c.map.type;
        if (!py_allocate(call, &gradients[i]))
            return NULL;
        py_to_library_order(c.axes, &gradients[i].view);
    }
    double score = 0;
    const ridge_ssim_outputs outputs = {sizeof outputs, &(ridge_array){&score, RIDGE_F64},
                                        .gradient_a = wanted & 1 ? &gradients[0].view : NULL,
                                        .gradient_b = wanted & 2 ? &gradients[1].view : NULL};
    if (!arrange_images(call, arguments, &c) ||
        !PY_RUN(call,
                ridge_ssim_loss(call->context, &c.a.view, &c.b.view,
                                has_weights ? &weights.view : NULL, &outputs, &c.read.options)))
        return NULL;
    PyObject *a = wanted & 1 ? py_hold(call, py_deliver(call, &gradients[0])) : Py_None;
    PyObject *b = a && wanted & 2 ? py_hold(call, py_deliver(call, &gradients[1])) : Py_None;
    return a && b ? Py_BuildValue("dOO", score, a, b) : NULL;
}

/* a, b, range */
PyObject *py_psnr(py_call *call, PyObject *const *arguments) {
    py_operand a, b;
    ridge_ssim_options options = {0};
    if (!py_positive(arguments[2], "range", &options.range) ||
        !py_image(call, arguments[0], "a", &a) || !py_image(call, arguments[1], "b", &b) ||
        !py_check_shape("b", &b.view, "a", &a.view))
        return NULL;
    const ridge_type type = compared_type(a.view.type);
    if (!options.range && !rl_is_integer(a.view.type))
        return PyErr_Format(PyExc_ValueError, "%s images need the range, such as 1 or 255",
                            type_name(&a));
    bool lacks_range = false;
    double mean;
    if (!apply_types(&a, &b, &options) || !py_begin(call) || !py_widen(call, "a", type, &a) ||
        !py_widen(call, "b", type, &b))
        return NULL;
    py_vector_as_row(&a.view);
    py_vector_as_row(&b.view);
    if ((a.view.ndim && !check_depth(call, &a.view, &b.view, &options, &lacks_range)) ||
        !PY_RUN(call, ridge_squared_error(call->context, &a.view, &b.view, &mean)))
        return NULL;
    const double range = options.range ? options.range : ldexp(1, 8 * rl_size_of(type)) - 1;
    return PyFloat_FromDouble(20 * log10(range) - 10 * log10(mean));
}
