/* ridge_conv_gradient against ridge_conv, which is linear in the image and in the kernel.
 * Runs on: every_isa fake_gpu gpu */
#include "support/arrays.h"

enum { IMAGE, KERNEL, OUT_GRADIENT, IMAGE_GRADIENT, KERNEL_GRADIENT, ARRAYS };

static double dot(const ridge_array *x, const ridge_array *y) {
    double sum = 0;
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do
        sum += element(x, index) * element(y, index);
    while (next_index(x, index));
    return sum;
}

/* Whole numbers, so that every sum is exact. */
static test_array make_whole(ridge_type type, int64_t ndim, const int64_t *shape, layout how) {
    const test_array array = make_array(type, ndim, shape, how);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do
        set_element(&array.host, index, (double)random_between(-4, 4));
    while (next_index(&array.host, index));
    return array;
}

/* The derivative along a direction is the result for that direction in the argument's place. */
static void check_gradient(ridge_context *context, const test_array *arrays, int which,
                           ridge_conv_options options) {
    const ridge_array *gradient = &arrays[IMAGE_GRADIENT + which].host,
                      *seed = &arrays[OUT_GRADIENT].host;
    test_array direction = make_whole(gradient->type, gradient->ndim, gradient->shape, ROW_MAJOR);
    test_array out = make_array(seed->type, seed->ndim, seed->shape, ANY_VIEW);
    place_array(context, &direction, random_memory());
    if (which == IMAGE)
        options.fill = 0;
    assert_ok(context, ridge_conv(context, which == IMAGE ? &direction.given : &arrays[IMAGE].given,
                                  which == KERNEL ? &direction.given : &arrays[KERNEL].given,
                                  &out.host, &options));
    assert_float_equal(dot(gradient, &direction.host), dot(seed, &out.host), 0);
    free_array(context, &direction);
    free_array(context, &out);
}

static void check_trial(ridge_context *context, const int64_t *shape, const int64_t *sizes) {
    const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
    const ridge_type type = one_in(2) ? RIDGE_F32 : RIDGE_F64;
    const bool fits = shape[1] >= sizes[0] && shape[2] >= sizes[1];
    ridge_conv_options options = {
        sizeof options,
        one_in(2),
        (ridge_shape)random_between(RIDGE_SHAPE_SAME, RIDGE_SHAPE_FULL + fits),
        (ridge_border)random_between(RIDGE_BORDER_ZERO, RIDGE_BORDER_WRAP),
        .has_anchor = one_in(2),
        .anchor = {random_between(0, sizes[0] - 1), random_between(0, sizes[1] - 1)},
        .kernel_in_place = one_in(2)};
    options.fill = options.border == RIDGE_BORDER_CONSTANT ? 3 : 0;
    test_array arrays[ARRAYS] = {
        make_whole(type, 4, shape, how),
        make_whole(type, 2, sizes, how), [IMAGE_GRADIENT] = make_array(type, 4, shape, how),
        make_array(type, 2, sizes, how)};
    ridge_array out;
    assert_ok(context,
              ridge_conv_shape(context, &arrays[IMAGE].host, &arrays[KERNEL].host, &out, &options));
    arrays[OUT_GRADIENT] = make_whole(type, 4, out.shape, how);
    for (int i = 0; i < ARRAYS; i++)
        place_array(context, &arrays[i], random_memory());
    const int64_t wanted = random_between(1, 3);
    SET(context, threads, (int32_t)random_between(1, 4));
    SET(context, verify, !options.kernel_in_place);
    assert_ok(context,
              ridge_conv_gradient(context, &arrays[IMAGE].given, &arrays[KERNEL].given,
                                  &arrays[OUT_GRADIENT].given,
                                  wanted & 1 ? &arrays[IMAGE_GRADIENT].given : NULL,
                                  wanted & 2 ? &arrays[KERNEL_GRADIENT].given : NULL, &options));
    assert_int_equal(report_of(context).device, test_device());
    for (int which = IMAGE; which <= KERNEL; which++)
        if (wanted >> which & 1) {
            fetch_array(context, &arrays[IMAGE_GRADIENT + which]);
            check_gradient(context, arrays, which, options);
            assert_gaps_untouched(&arrays[IMAGE_GRADIENT + which]);
        }
    for (int i = 0; i < ARRAYS; i++)
        free_array(context, &arrays[i]);
}

TEST(small_images_and_kernels) {
    for (int i = 0; i < trial_count(80); i++)
        check_trial(context,
                    (int64_t[]){random_between(1, 2), random_between(1, 20), random_between(1, 30),
                                random_between(1, 3)},
                    (int64_t[]){random_between(1, 10), random_between(1, 10)});
}

TEST(several_blocks_each_way) {
    for (int i = 0; i < trial_count(6); i++)
        check_trial(context, (int64_t[]){1, random_between(40, 140), random_between(130, 270), 1},
                    (int64_t[]){random_between(1, 4), random_between(1, 4)});
}

TEST(kernels_that_are_taken_in_parts) {
    for (int i = 0; i < trial_count(6); i++)
        check_trial(context, (int64_t[]){1, 30, 30, 1},
                    i % 2 ? (int64_t[]){27, 3} : (int64_t[]){2, 70});
}

TEST(wrong_arguments_are_refused) {
    float values[3][4][4] = {0};
    const ridge_array image = ridge_matrix(values[0], RIDGE_F32, 4, 4),
                      seed = ridge_matrix(values[1], RIDGE_F32, 4, 4);
    const ridge_array kernel = ridge_matrix(values[0], RIDGE_F32, 2, 2),
                      bytes = ridge_matrix(values[2], RIDGE_U8, 4, 4);
    const ridge_array spare = ridge_matrix(values[2], RIDGE_F32, 4, 4);
    assert_refused(context, ridge_conv_gradient(context, &image, &kernel, &seed, NULL, NULL, NULL),
                   "both NULL");
    assert_refused(context,
                   ridge_conv_gradient(context, &image, &kernel, &kernel, &spare, NULL, NULL),
                   "out_gradient");
    assert_refused(context,
                   ridge_conv_gradient(context, &image, &kernel, &seed, &bytes, NULL, NULL),
                   "f32 or f64");
    assert_refused(context, ridge_conv_gradient(context, &image, &kernel, &seed, &seed, NULL, NULL),
                   "image_gradient");
    assert_refused(context,
                   ridge_conv_gradient(context, &image, &kernel, &seed, NULL, &spare, NULL),
                   "kernel_gradient");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(small_images_and_kernels),
        CASE(several_blocks_each_way),
        CASE(kernels_that_are_taken_in_parts),
        CASE(wrong_arguments_are_refused),
    };
    return RUN_TESTS(tests);
}
