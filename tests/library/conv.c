/* ridge_conv against its definition in the header, on the device under test.
 * Runs on: every_isa fake_gpu gpu */
#include "support/arrays.h"

#include <float.h>

static const ridge_type image_types[] = {RIDGE_U8,  RIDGE_U16, RIDGE_I16, RIDGE_I32,
                                         RIDGE_F32, RIDGE_F32, RIDGE_F64, RIDGE_F64};

typedef struct trial {
    test_array image, kernel, out;
    ridge_conv_options options;
} trial;

static ridge_type random_type(void) {
    return image_types[random_between(0, RL_COUNT(image_types) - 1)];
}

static bool needs_f64(ridge_type type) {
    return type == RIDGE_F64 || type == RIDGE_I32;
}

/* The image's index under weight j of output i. */
static int64_t index_under(const trial *t, int axis, int64_t i, int64_t j) {
    const ridge_conv_options *o = &t->options;
    const int64_t size = t->kernel.host.shape[axis];
    int64_t anchor = o->has_anchor ? o->anchor[axis] : size / 2;
    if (o->shape != RIDGE_SHAPE_SAME)
        anchor = (o->shape == RIDGE_SHAPE_FULL) == !o->flip ? size - 1 : 0;
    const int64_t length = t->image.host.shape[(t->image.host.ndim == 4) + axis];
    return walk_border(o->border, o->flip ? i - j + anchor : i + j - anchor, length);
}

static double defined_sum(const trial *t, const int64_t *index, double *magnitude) {
    const int row = t->image.host.ndim == 4;
    long double sum = 0;
    int64_t weight[2] = {0}, pixel[RIDGE_MAX_DIMS];
    memcpy(pixel, index, sizeof pixel);
    do {
        for (int axis = 0; axis < 2; axis++)
            pixel[row + axis] = index_under(t, axis, index[row + axis], weight[axis]);
        const bool filled = pixel[row] < 0 || pixel[row + 1] < 0;
        const double product = element(&t->kernel.host, weight) *
                               (filled ? t->options.fill : element(&t->image.host, pixel));
        sum += product;
        *magnitude += fabs(product);
    } while (next_index(&t->kernel.host, weight));
    return (double)sum;
}

static double as_output(const trial *t, double value) {
    const ridge_type type = t->out.host.type;
    if (type >= RIDGE_F32)
        return type == RIDGE_F32 ? (float)value : value;
    if (isnan(value))
        return 0;
    return saturate(type, t->options.round == RIDGE_ROUND_AWAY ? round(value) : rint(value));
}

/* Checks about `samples` outputs; the library's own reference has checked them all. */
static void check_definition(const trial *t, int64_t samples) {
    const ridge_array *out = &t->out.host;
    const double epsilon =
        needs_f64(t->image.host.type) || needs_f64(out->type) ? DBL_EPSILON : FLT_EPSILON;
    const double weights = (double)(t->kernel.host.shape[0] * t->kernel.host.shape[1]);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    for (int64_t sample = 0; sample < samples; sample++) {
        for (int axis = 0; axis < out->ndim; axis++)
            index[axis] =
                rl_clamp(random_between(-2, out->shape[axis] + 1), 0, out->shape[axis] - 1);
        double magnitude = 0;
        const double sum = defined_sum(t, index, &magnitude), got = element(out, index);
        const double bound = isfinite(sum) ? (weights + 2) * epsilon * magnitude : 0;
        if (isnan(as_output(t, sum))
                ? !isnan(got)
                : !(got >= as_output(t, sum - bound) && got <= as_output(t, sum + bound)))
            fail_msg("got %.17g for %.17g at %ld, %ld, %ld", got, sum, (long)index[0],
                     (long)index[1], (long)index[2]);
    }
}

static test_array random_kernel(int64_t rows, int64_t columns, bool separable) {
    const test_array kernel = make_array(RIDGE_F64, 2, (int64_t[]){rows, columns}, ANY_VIEW);
    const double scale = 2 / sqrt((double)(rows * columns));
    fill_random(&kernel.host, -scale, scale);
    for (int64_t i = 1; i < rows && separable; i++) {
        const double factor = random_real(-1, 1);
        for (int64_t j = 0; j < columns; j++)
            set_element(&kernel.host, (int64_t[]){i, j},
                        factor * element(&kernel.host, (int64_t[]){0, j}));
    }
    return kernel;
}

static ridge_conv_options random_options(const int64_t *image, const int64_t *kernel) {
    const bool fits = kernel[0] <= image[0] && kernel[1] <= image[1];
    ridge_conv_options options = {.size = sizeof options};
    options.flip = one_in(2);
    options.shape = one_in(2) ? RIDGE_SHAPE_SAME : (ridge_shape)random_between(0, 1 + fits);
    options.border = (ridge_border)random_between(0, RIDGE_BORDER_WRAP);
    options.round = (ridge_rounding)one_in(2);
    const bool takes_fill =
        options.border == RIDGE_BORDER_CONSTANT || options.border == RIDGE_BORDER_DEFAULT;
    options.fill = takes_fill ? (double)random_between(-9, 99) : 0;
    options.has_anchor = one_in(2);
    for (int axis = 0; axis < 2; axis++)
        options.anchor[axis] = random_between(0, kernel[axis] - 1);
    return options;
}

static void finish_trial(ridge_context *context, trial *t, ridge_type out_type, layout how) {
    ridge_array shape;
    assert_ok(context,
              ridge_conv_shape(context, &t->image.host, &t->kernel.host, &shape, &t->options));
    t->out = make_array(out_type, shape.ndim, shape.shape, how);
    place_array(context, &t->image, random_memory());
    place_array(context, &t->kernel, random_memory());
    place_array(context, &t->out, random_memory());
    SET(context, verify, 1);
    SET(context, threads, (int32_t)random_between(1, 4));
    assert_ok(context,
              ridge_conv(context, &t->image.given, &t->kernel.given, &t->out.given, &t->options));
    assert_int_equal(report_of(context).device, test_device());
}

static void check_and_free(ridge_context *context, trial *t) {
    fetch_array(context, &t->out);
    check_definition(t, 40);
    assert_gaps_untouched(&t->out);
    free_array(context, &t->image);
    free_array(context, &t->kernel);
    free_array(context, &t->out);
}

/* Runs one case with everything but the sizes random, and returns the code path that it took. */
static const char *try_sizes(ridge_context *context, const int64_t *image, const int64_t *kernel,
                             bool separable) {
    const int64_t ndim = random_between(2, 4);
    const int64_t shape[] = {random_between(1, 2), image[0], image[1],
                             random_between(1, one_in(8) ? 11 : 4)};
    const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
    trial t = {.image = make_array(random_type(), ndim, shape + (ndim < 4), how)};
    t.kernel = random_kernel(kernel[0], kernel[1], separable);
    t.options = random_options(image, kernel);
    fill_random(&t.image.host, -300, 300);
    for (int i = 0; i < 3 && t.image.host.type >= RIDGE_F32 && one_in(4); i++) {
        int64_t index[RIDGE_MAX_DIMS];
        for (int axis = 0; axis < ndim; axis++)
            index[axis] = random_between(0, t.image.host.shape[axis] - 1);
        set_element(&t.image.host, index, NAN);
    }
    finish_trial(context, &t, one_in(2) ? t.image.host.type : random_type(), how);
    const char *path = report_of(context).path;
    check_and_free(context, &t);
    return path;
}

static void try_random_sizes(ridge_context *context, int trials, const int64_t *most_image,
                             const int64_t *most_kernel) {
    for (int i = trial_count(trials); i > 0; i--) {
        int64_t image[2], kernel[2];
        for (int axis = 0; axis < 2; axis++) {
            image[axis] = random_between(1, most_image[axis]);
            kernel[axis] = random_between(1, most_kernel[axis]);
        }
        try_sizes(context, image, kernel, one_in(3));
    }
}

TEST(small_images_and_kernels) {
    try_random_sizes(context, 200, (int64_t[]){20, 20}, (int64_t[]){9, 9});
}

TEST(several_tiles_each_way) {
    try_random_sizes(context, 12, (int64_t[]){280, 250}, (int64_t[]){6, 6});
    try_random_sizes(context, 12, (int64_t[]){20, 1400}, (int64_t[]){7, 9});
}

TEST(kernels_larger_than_the_image) {
    try_random_sizes(context, 24, (int64_t[]){6, 6}, (int64_t[]){40, 40});
}

TEST(kernels_applied_in_blocks) {
    try_random_sizes(context, 10, (int64_t[]){40, 8}, (int64_t[]){300, 4});
    try_random_sizes(context, 10, (int64_t[]){4, 60}, (int64_t[]){4, 700});
}

TEST(every_width_in_both_precisions) {
    for (int64_t width = 1; width <= 35; width++)
        for (int kind = 0; kind < (width <= 25 ? 6 : 4); kind++) {
            const ridge_type type = kind % 2 ? RIDGE_F64 : RIDGE_F32;
            const bool separable = kind / 2 == 1, square = kind >= 2;
            const int64_t shape[] = {36 + width % 2, 70 + width % 3};
            trial t = {.image = make_array(type, 2, shape, ROW_MAJOR)};
            t.kernel = random_kernel(square ? width : 1 + width % 5, width, separable);
            t.options = random_options(shape, t.kernel.host.shape);
            fill_random(&t.image.host, -1, 1);
            finish_trial(context, &t, type, ROW_MAJOR);
            check_and_free(context, &t);
        }
}

TEST(tiny_kernels_on_dense_floats) {
    for (int i = 0; i < trial_count(54); i++) {
        const ridge_type type = i % 2 ? RIDGE_F64 : RIDGE_F32;
        const int64_t shape[] = {random_between(2, 9), random_between(5, 70), random_between(1, 3)};
        trial t = {.image = make_array(type, 3, shape, ROW_MAJOR)};
        t.kernel = random_kernel(1 + i / 2 % 3, 1 + i / 6 % 3, false);
        t.options = random_options(shape, t.kernel.host.shape);
        fill_random(&t.image.host, -1, 1);
        finish_trial(context, &t, type, ROW_MAJOR);
        check_and_free(context, &t);
    }
}

/* One factor is far above 1, and must not be the one that meets the pixels first. */
/* Wide enough for several strips, and with rows at every alignment. */
TEST(small_kernels_on_dense_bytes) {
    const ridge_type out_types[] = {RIDGE_U8, RIDGE_U8, RIDGE_I16, RIDGE_U16, RIDGE_F32};
    for (int i = 0; i < trial_count(fake_driver() ? 45 : 150); i++) {
        const int64_t side = 3 + i / 3 % 4 * 2, channels = (int64_t[]){1, 3, 4}[i % 3];
        const int64_t kernel[] = {random_between(side - 1, side),
                                  random_between(side > 5 ? 5 : 1, side)};
        const int64_t shape[] = {
            random_between(1, 2), random_between(16, 40),
            rl_round_up(random_between(72, 72 + 500 / channels), i % 2 ? 1 : 8), channels};
        trial t = {.image = make_array(RIDGE_U8, 4, shape, ROW_MAJOR)};
        t.kernel = random_kernel(kernel[0], kernel[1], side > 5 || one_in(2));
        t.options = random_options(shape + 1, kernel);
        t.options.fill = fabs(t.options.fill);
        fill_random(&t.image.host, 0, 256);
        finish_trial(context, &t, out_types[random_between(0, RL_COUNT(out_types) - 1)], ROW_MAJOR);
        if (test_device() == RIDGE_DEVICE_GPU && kernel[1] > 1)
            assert_string_equal(report_of(context).path, "strips of bytes");
        check_and_free(context, &t);
    }
}

TEST(a_separable_kernel_overflows_only_if_its_result_does) {
    float pixels[9][9] = {0}, weights[9][9], got = 0;
    for (int y = 0; y < 9; y++) {
        pixels[y][0] = FLT_MAX;
        for (int x = 0; x < 9; x++)
            weights[y][x] = x ? 1 : 0x1p-10F;
    }
    const ridge_array image = ridge_matrix(pixels, RIDGE_F32, 9, 9);
    const ridge_array kernel = ridge_matrix(weights, RIDGE_F32, 9, 9);
    const ridge_array out = ridge_matrix(&got, RIDGE_F32, 1, 1);
    const ridge_conv_options options = {.size = sizeof options, .shape = RIDGE_SHAPE_VALID};
    assert_ok(context, ridge_conv(context, &image, &kernel, &out, &options));
    assert_string_equal(report_of(context).path, "tuned separable");
    assert_true(fabs(got / (9 * 0x1p-10 * FLT_MAX) - 1) < 83 * FLT_EPSILON);
}

TEST(interior_tiles_at_every_alignment) {
    for (int64_t anchor = 0; anchor < 5; anchor++)
        for (int kind = 0; kind < 4; kind++) {
            const ridge_type type = kind % 2 ? RIDGE_F64 : RIDGE_F32;
            trial t = {.image = make_array(type, 2, (int64_t[]){140, 304 + kind / 2}, ROW_MAJOR)};
            t.kernel = random_kernel(3, 5, false);
            t.options = (ridge_conv_options){
                .size = sizeof t.options, .has_anchor = 1, .anchor = {1, anchor}};
            fill_random(&t.image.host, -1, 1);
            finish_trial(context, &t, type, ROW_MAJOR);
            check_and_free(context, &t);
        }
}

TEST(separable_kernels_are_recognised) {
    const int64_t image[] = {30, 30}, kernel[] = {15, 15};
    assert_string_equal(try_sizes(context, image, kernel, true), "tuned separable");
    assert_string_equal(try_sizes(context, image, kernel, false), "tuned direct");
}

typedef enum scene { EVEN, SIGNED, DARK_PATCH, BLACK_PATCH, SPIKES, NOT_FINITE, SCENES } scene;

/* Each but the first makes an FFT fail some of its tests. */
static void paint(const ridge_array *image, scene what) {
    fill_random(image, what == SIGNED ? -200 : 0, 200);
    const double spikes[] = {1e12, 1e30, 1e-30}, not_finite[] = {NAN, INFINITY, -INFINITY};
    int64_t index[RIDGE_MAX_DIMS] = {0};
    for (int i = 0; i < 3 && what >= SPIKES; i++) {
        for (int axis = 0; axis < image->ndim; axis++)
            index[axis] = random_between(0, image->shape[axis] - 1);
        const double value = what == SPIKES ? spikes[i] : not_finite[i];
        set_element(image, index, image->type >= RIDGE_F32 ? value : 255);
    }
    if (what != DARK_PATCH && what != BLACK_PATCH)
        return;
    do
        if (index[0] > image->shape[0] / 3 && index[1] < image->shape[1] * 2 / 3)
            set_element(image, index, what == DARK_PATCH ? random_real(0, 1e-3) : 0);
    while (next_index(image, index));
}

static trial large_trial(ridge_type type, const int64_t *shape, const int64_t *kernel, layout how,
                         scene what) {
    trial t = {.image = make_array(type, 3, shape, how)};
    t.kernel = random_kernel(kernel[0], kernel[1], false);
    if (one_in(2))
        fill_random(&t.kernel.host, 0, 2 / (double)(kernel[0] * kernel[1]));
    t.options = random_options(shape, kernel);
    paint(&t.image.host, what);
    return t;
}

TEST(an_fft_keeps_the_bound_of_each_output) {
    for (int i = 0; i < trial_count(2 * SCENES); i++) {
        const int64_t shape[] = {random_between(140, 170), random_between(70, 110), 1};
        const int64_t kernel[] = {random_between(36, 39), random_between(36, 41)};
        const ridge_type type = i / SCENES % 2 ? RIDGE_F64 : RIDGE_F32;
        trial t = large_trial(type, shape, kernel, ROW_MAJOR, (scene)(i % SCENES));
        finish_trial(context, &t, type, ROW_MAJOR);
        assert_string_equal(report_of(context).path, "FFT");
        assert_true(report_of(context).flops <
                    (double)(kernel[0] * kernel[1] * t.out.host.shape[0] * t.out.host.shape[1]));
        check_and_free(context, &t);
    }
}

TEST(an_fft_takes_any_type_and_layout) {
    for (int i = 0; i < trial_count(6); i++) {
        const int64_t shape[] = {random_between(60, 90), random_between(60, 70),
                                 random_between(1, 4)};
        const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
        trial t = large_trial(random_type(), shape, (int64_t[]){35, 34}, how,
                              (scene)random_between(0, SCENES - 1));
        finish_trial(context, &t, random_type(), how);
        check_and_free(context, &t);
    }
}

TEST(an_fft_takes_a_large_kernel_in_blocks) {
    const int64_t shapes[][3] = {{80, 20, 1}, {40, 6, 1}}, kernels[][2] = {{133, 19}, {30, 270}};
    for (int i = 0; i < 4; i++) {
        const ridge_type type = i % 2 ? RIDGE_F64 : RIDGE_F32;
        trial t = large_trial(type, shapes[i / 2], kernels[i / 2], ROW_MAJOR, (scene)(i % 2));
        t.options.shape = RIDGE_SHAPE_SAME;
        t.options.border = RIDGE_BORDER_MIRROR;
        t.options.fill = 0;
        finish_trial(context, &t, type, ROW_MAJOR);
        assert_string_equal(report_of(context).path, "FFT");
        check_and_free(context, &t);
    }
}

TEST(ties_round_as_asked_and_integers_saturate) {
    const float pixels[] = {1, 3, 5, -1, -3, 1e9F, -1e9F, NAN}, half = 0.5F;
    const int16_t expected[2][8] = {{0, 2, 2, 0, -2, 32767, -32768, 0},
                                    {1, 2, 3, -1, -2, 32767, -32768, 0}};
    int16_t got[8];
    const ridge_array image = ridge_matrix(pixels, RIDGE_F32, 1, 8);
    const ridge_array kernel = ridge_matrix(&half, RIDGE_F32, 1, 1);
    const ridge_array out = ridge_matrix(got, RIDGE_I16, 1, 8);
    for (int away = 0; away < 2; away++) {
        const ridge_conv_options options = {.size = sizeof options, .round = away};
        assert_ok(context, ridge_conv(context, &image, &kernel, &out, &options));
        assert_memory_equal(got, expected[away], sizeof got);
    }
}

TEST(a_nan_reaches_exactly_its_window_through_zero_weights) {
    enum { SIDE = 21, MIDDLE = SIDE / 2 };
    for (int size = 3; size <= 9; size += 6) {
        float pixels[SIDE][SIDE] = {0}, got[SIDE][SIDE] = {0}, weights[81] = {0};
        pixels[MIDDLE][MIDDLE] = NAN;
        weights[0] = 1;
        const ridge_array image = ridge_matrix(pixels, RIDGE_F32, SIDE, SIDE);
        const ridge_array kernel = ridge_matrix(weights, RIDGE_F32, size, size);
        const ridge_array out = ridge_matrix(got, RIDGE_F32, SIDE, SIDE);
        assert_ok(context, ridge_conv(context, &image, &kernel, &out, NULL));
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                assert_int_equal(isnan(got[y][x]) != 0,
                                 abs(y - MIDDLE) <= size / 2 && abs(x - MIDDLE) <= size / 2);
    }
}

/* On the GPU a small budget cuts the job into boxes that are not whole tiles. */
TEST(the_bits_depend_on_no_thread_count_budget_or_knob) {
    const int64_t kernels[][2] = {{11, 9}, {3, 3}, {9, 19}, {6, 45}, {33, 35}};
    for (int i = 0; i < 2 * RL_COUNT(kernels); i++) {
        const ridge_type type = i % 2 ? RIDGE_F64 : RIDGE_F32;
        const int64_t shape[] = {150, 230, i < 4 ? 3 : 1};
        test_array image = make_array(type, 3, shape, ROW_MAJOR);
        test_array kernel = random_kernel(kernels[i / 2][0], kernels[i / 2][1], i < 2);
        test_array one = make_array(type, 3, shape, ROW_MAJOR);
        test_array many = make_array(type, 3, shape, ROW_MAJOR);
        paint(&image.host, DARK_PATCH);
        set_element(&image.host, (int64_t[]){10, 200, 0}, INFINITY);
        SET(context, threads, 1);
        assert_ok(context, ridge_set_knob(context, "conv_gpu_tile_rows", 64));
        SET(context, gpu_memory, 0);
        assert_ok(context, ridge_conv(context, &image.host, &kernel.host, &one.host, NULL));
        SET(context, threads, 7);
        assert_ok(context, ridge_set_knob(context, "conv_gpu_tile_rows", 32));
        SET(context, gpu_memory, (i < 8 ? 3900 : 36000) * ridge_type_size(type));
        assert_ok(context, ridge_conv(context, &image.host, &kernel.host, &many.host, NULL));
        assert_same_elements(&one.host, &many.host);
        free_array(context, &image);
        free_array(context, &kernel);
        free_array(context, &one);
        free_array(context, &many);
    }
}

TEST(an_output_large_enough_to_bypass_the_cache) {
    if (fake_driver())
        skip();
    trial t = {.image = make_array(RIDGE_F64, 2, (int64_t[]){2051, 2053}, ROW_MAJOR)};
    t.kernel = random_kernel(1, 2, false);
    t.options = (ridge_conv_options){.size = sizeof t.options};
    fill_random(&t.image.host, -1, 1);
    finish_trial(context, &t, RIDGE_F64, ROW_MAJOR);
    check_and_free(context, &t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(small_images_and_kernels),
        CASE(several_tiles_each_way),
        CASE(kernels_larger_than_the_image),
        CASE(kernels_applied_in_blocks),
        CASE(every_width_in_both_precisions),
        CASE(tiny_kernels_on_dense_floats),
        CASE(small_kernels_on_dense_bytes),
        CASE(a_separable_kernel_overflows_only_if_its_result_does),
        CASE(interior_tiles_at_every_alignment),
        CASE(separable_kernels_are_recognised),
        CASE(an_fft_keeps_the_bound_of_each_output),
        CASE(an_fft_takes_any_type_and_layout),
        CASE(an_fft_takes_a_large_kernel_in_blocks),
        CASE(ties_round_as_asked_and_integers_saturate),
        CASE(a_nan_reaches_exactly_its_window_through_zero_weights),
        CASE(the_bits_depend_on_no_thread_count_budget_or_knob),
        CASE(an_output_large_enough_to_bypass_the_cache),
    };
    return RUN_TESTS(tests);
}
