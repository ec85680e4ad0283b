/* ridge_ssim against its definition in the header, on the device under test.
 * Runs on: every_isa fake_gpu gpu */
#include "support/arrays.h"

enum { MOST_PLANES = 16 };

typedef struct trial {
    test_array images[2], window, map;
    ridge_ssim_options options;
    double scores[MOST_PLANES], errors[MOST_PLANES];
    ridge_ssim_result result;
} trial;

static double pixel(const trial *t, int which, const int64_t *index) {
    const ridge_array *image = &t->images[which].host;
    const int row = image->ndim == 4;
    int64_t at[RIDGE_MAX_DIMS];
    memcpy(at, index, sizeof at);
    for (int axis = row; axis < row + 2; axis++)
        if ((at[axis] = walk_border(t->options.border, at[axis], image->shape[axis])) < 0)
            return 0;
    const double value = element(image, at);
    if (!t->options.has_background)
        return value;
    at[image->ndim - 1] = image->shape[image->ndim - 1] - 1;
    const double opaque = image->type < RIDGE_F32 ? saturate(image->type, 1e99) : t->options.range;
    return t->options.background + (value - t->options.background) * element(image, at) / opaque;
}

static double defined_ssim(const trial *t, const int64_t *index) {
    const ridge_ssim_options *o = &t->options;
    const ridge_array *window = &t->window.host;
    const int row = t->map.host.ndim == 4;
    const bool is_shifted = o->like == RIDGE_LIKE_MATLAB && t->images[0].host.type == RIDGE_I16;
    const double offset = is_shifted ? 32768 : 0;
    long double mean[2] = {0}, product[3] = {0};
    for (int pass = 0; pass < 2; pass++) {
        int64_t weight[2] = {0}, at[RIDGE_MAX_DIMS];
        memcpy(at, index, sizeof at);
        do {
            for (int axis = 0; axis < 2; axis++)
                at[row + axis] = index[row + axis] * o->stride + weight[axis] -
                                 (o->border == RIDGE_BORDER_VALID ? 0 : window->shape[axis] / 2);
            const long double w = element(window, weight);
            const long double a = pixel(t, 0, at) + offset, b = pixel(t, 1, at) + offset;
            mean[0] += pass ? 0 : w * a;
            mean[1] += pass ? 0 : w * b;
            product[0] += pass * w * (a - mean[0]) * (a - mean[0]);
            product[1] += pass * w * (b - mean[1]) * (b - mean[1]);
            product[2] += pass * w * (a - mean[0]) * (b - mean[1]);
        } while (next_index(window, weight));
    }
    const double count = (double)(window->shape[0] * window->shape[1]);
    const double factor = o->covariance == RIDGE_COVARIANCE_SAMPLE ? count / (count - 1) : 1;
    const double c1 = pow(0.01 * o->range, 2), c2 = pow(0.03 * o->range, 2);
    return (double)((2 * mean[0] * mean[1] + c1) * (2 * factor * product[2] + c2) /
                    (mean[0] * mean[0] + mean[1] * mean[1] + c1) /
                    (factor * (product[0] + product[1]) + c2));
}

static void assert_near(double got, double expected, double bound) {
    if (isnan(expected) ? !isnan(got) : !(fabs(got - expected) <= bound))
        fail_msg("got %.17g for %.17g", got, expected);
}

static int64_t plane_of(const ridge_array *map, const int64_t *index) {
    return map->ndim == 2 ? 0 : map->ndim == 3 ? index[2] : index[0] * map->shape[3] + index[3];
}

/* The scores are the map's means, and the errors are those of every pixel. */
static void check_totals(const trial *t, double epsilon) {
    const ridge_array *map = &t->map.host;
    ridge_array pixels = t->images[0].host;
    pixels.shape[pixels.ndim - 1] -= t->options.has_background;
    double scores[MOST_PLANES] = {0}, errors[MOST_PLANES] = {0}, windows = 0, count = 0;
    int64_t index[RIDGE_MAX_DIMS] = {0}, planes = 0;
    do {
        scores[plane_of(map, index)] += element(map, index);
        windows += !plane_of(map, index);
        planes = rl_max(planes, plane_of(map, index) + 1);
    } while (next_index(map, index));
    do {
        errors[plane_of(map, index)] += pow(pixel(t, 0, index) - pixel(t, 1, index), 2);
        count += !plane_of(map, index);
    } while (next_index(&pixels, index));
    double score = 0, error = 0;
    for (int64_t i = 0; i < planes; i++) {
        assert_near(t->scores[i], scores[i] / windows, 1e-6);
        assert_near(t->errors[i], errors[i] / count, epsilon * (1 + errors[i] / count));
        score += t->scores[i] / (double)planes;
        error += t->errors[i] / (double)planes;
    }
    assert_near(t->result.ssim, score, 1e-14);
    if (error)
        assert_near(t->result.psnr, 10 * log10(pow(t->options.range, 2) / error), 1e-10);
}

static void run_trial(ridge_context *context, trial *t, bool with_map) {
    t->options.window = &t->window.given;
    t->result = (ridge_ssim_result){sizeof t->result, t->scores, t->errors};
    assert_ok(context, ridge_ssim(context, &t->images[0].given, &t->images[1].given,
                                  with_map ? &t->map.given : NULL, &t->result, &t->options));
    assert_int_equal(report_of(context).device, test_device());
}

static void free_trial(ridge_context *context, trial *t) {
    for (int i = 0; i < 2; i++)
        free_array(context, &t->images[i]);
    free_array(context, &t->window);
    if (t->map.map)
        free_array(context, &t->map);
}

/* Runs the trial in random memory, and checks everything that it returns. */
static void check_trial(ridge_context *context, trial *t, layout how) {
    ridge_array shape;
    t->options.window = &t->window.host;
    assert_ok(context, ridge_ssim_shape(context, &t->images[0].host, &shape, &t->options));
    const bool is_f64 = shape.type == RIDGE_F64;
    t->map = make_array(is_f64 || one_in(2) ? RIDGE_F64 : RIDGE_F32, shape.ndim, shape.shape, how);
    test_array *all[] = {&t->images[0], &t->images[1], &t->window, &t->map};
    for (int i = 0; i < RL_COUNT(all); i++)
        place_array(context, all[i], random_memory());
    SET(context, threads, (int32_t)random_between(1, 4));
    SET(context, verify, 1);
    run_trial(context, t, true);
    fetch_array(context, &t->map);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    for (int sample = 0; sample < 30; sample++) {
        for (int axis = 0; axis < shape.ndim; axis++)
            index[axis] =
                rl_clamp(random_between(-2, shape.shape[axis] + 1), 0, shape.shape[axis] - 1);
        assert_near(element(&t->map.host, index), defined_ssim(t, index), is_f64 ? 1e-10 : 1e-4);
    }
    check_totals(t, is_f64 ? 1e-12 : 1e-5);
    assert_gaps_untouched(&t->map);
    free_trial(context, t);
}

static test_array make_window(int64_t rows, int64_t columns, bool separable, double total) {
    const test_array window = make_array(RIDGE_F64, 2, (int64_t[]){rows, columns}, ANY_VIEW);
    const ridge_array *w = &window.host;
    fill_random(w, 0.1, 1);
    double sum = 0;
    int64_t at[2] = {0};
    do {
        if (separable && at[0] && at[1])
            set_element(w, at,
                        element(w, (int64_t[]){at[0], 0}) * element(w, (int64_t[]){0, at[1]}) /
                            element(w, (int64_t[]){0, 0}));
        sum += element(w, at);
    } while (next_index(w, at));
    do
        set_element(w, at, element(w, at) * total / sum);
    while (next_index(w, at));
    return window;
}

/* Two images of noise that differ by less noise, with the wang convention's options spelt out. */
static trial make_trial(ridge_type type, int64_t ndim, const int64_t *shape, layout how, double low,
                        double high) {
    trial t = {
        .options = {sizeof t.options, .border = RIDGE_BORDER_VALID, .stride = 1, .range = 255}};
    for (int i = 0; i < 2; i++)
        t.images[i] = make_array(type, ndim, shape, how);
    fill_random(&t.images[0].host, low, high);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do {
        const double value =
            element(&t.images[0].host, index) + random_real(-1, 1) * (high - low) / 3;
        set_element(&t.images[1].host, index, fmin(fmax(value, low), high));
    } while (next_index(&t.images[0].host, index));
    return t;
}

static void try_sizes(ridge_context *context, const int64_t *image, const int64_t *window,
                      bool separable, int64_t stride) {
    static const ridge_type types[] = {RIDGE_U8,  RIDGE_U16, RIDGE_I16,
                                       RIDGE_I32, RIDGE_F32, RIDGE_F64};
    const int64_t ndim = random_between(2, 4), channels = random_between(1, one_in(8) ? 7 : 3);
    const int64_t shape[] = {random_between(1, 2), image[0], image[1], channels};
    const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
    trial t = make_trial(types[random_between(0, 5)], ndim, shape + (ndim < 4), how, 0, 255);
    t.window = make_window(window[0], window[1], separable, one_in(4) ? random_real(0.5, 2) : 1);
    ridge_ssim_options *o = &t.options;
    o->stride = stride;
    o->border = (ridge_border)random_between(RIDGE_BORDER_CONSTANT, RIDGE_BORDER_VALID + 1);
    if (o->border == RIDGE_BORDER_CONSTANT || window[0] > image[0] || window[1] > image[1])
        o->border = one_in(2) ? RIDGE_BORDER_ZERO : RIDGE_BORDER_MIRROR;
    o->border = (ridge_border)rl_min(o->border, RIDGE_BORDER_VALID);
    o->covariance = window[0] * window[1] > 1 && one_in(2) ? RIDGE_COVARIANCE_SAMPLE : 0;
    o->precision = one_in(3) ? RIDGE_F64 : 0;
    o->has_background = ndim > 2 && channels > 1 && one_in(5);
    o->background = o->has_background ? 200 : 0;
    if (t.images[0].host.type >= RIDGE_F32 && one_in(4)) {
        int64_t index[RIDGE_MAX_DIMS];
        for (int axis = 0; axis < ndim; axis++)
            index[axis] = t.images[0].host.shape[axis] / 2;
        set_element(&t.images[1].host, index, NAN);
    }
    check_trial(context, &t, how);
}

static void try_random_sizes(ridge_context *context, int trials, const int64_t *most_image,
                             const int64_t *most_window, int64_t most_stride) {
    for (int i = trial_count(trials); i > 0; i--) {
        int64_t image[2], window[2];
        for (int axis = 0; axis < 2; axis++) {
            image[axis] = random_between(1, most_image[axis]);
            window[axis] = random_between(1, most_window[axis]);
        }
        try_sizes(context, image, window, one_in(2), random_between(1, most_stride));
    }
}

TEST(small_images_and_windows) {
    try_random_sizes(context, 120, (int64_t[]){24, 24}, (int64_t[]){9, 9}, 1);
    try_random_sizes(context, 60, (int64_t[]){40, 40}, (int64_t[]){9, 9}, 6);
}

TEST(several_blocks_each_way) {
    try_random_sizes(context, 5, (int64_t[]){330, 20}, (int64_t[]){7, 7}, 1);
    try_random_sizes(context, 5, (int64_t[]){20, 300}, (int64_t[]){7, 7}, 1);
    try_random_sizes(context, 6, (int64_t[]){260, 260}, (int64_t[]){9, 9}, 5);
    try_random_sizes(context, 4, (int64_t[]){1200, 140}, (int64_t[]){4, 4}, RIDGE_MAX_SSIM_STRIDE);
}

TEST(large_windows) {
    try_random_sizes(context, 8, (int64_t[]){10, 12}, (int64_t[]){40, 40}, 2);
    try_random_sizes(context, 4, (int64_t[]){3, 20}, (int64_t[]){3, 600}, 1);
}

TEST(every_separable_square) {
    for (int64_t size = 5; size <= 17; size += 2)
        for (int kind = 0; kind < 4; kind++) {
            const int64_t shape[] = {kind / 2 ? 165 : 20, kind / 2 ? 20 : 140};
            trial t = make_trial(kind % 2 ? RIDGE_F64 : RIDGE_U8, 2, shape, ROW_MAJOR, 0, 255);
            t.window = make_window(size, size, true, 1);
            t.options.border = (ridge_border[]){RIDGE_BORDER_ZERO, RIDGE_BORDER_WRAP,
                                                RIDGE_BORDER_VALID}[random_between(0, 2)];
            check_trial(context, &t, ROW_MAJOR);
        }
    for (int i = trial_count(20); i > 0; i--)
        try_sizes(context, (int64_t[]){random_between(1, 30), 25}, (int64_t[]){11, 11}, true, 1);
}

TEST(boxes_of_8_at_stride_4_on_planes_of_bytes) {
    for (int i = 0; i < 12; i++) {
        const int64_t shape[] = {2, random_between(8, i % 2 ? 30 : 420),
                                 random_between(8, i % 2 ? 1700 : 40), 1};
        trial t = make_trial(RIDGE_U8, 4, shape, ROW_MAJOR, i % 3 ? 0 : 250, 255.9);
        t.window = make_window(8, 8, true, 1);
        fill_random(&t.window.host, 1.0 / 64, 1.0 / 64);
        t.options.stride = 4;
        t.options.covariance = RIDGE_COVARIANCE_SAMPLE;
        check_trial(context, &t, ANY_VIEW);
    }
}

TEST(weights_of_both_signs) {
    trial t = make_trial(RIDGE_U8, 2, (int64_t[]){30, 30}, ROW_MAJOR, 0, 255);
    t.window = make_window(4, 5, false, 1);
    set_element(&t.window.host, (int64_t[]){1, 1}, -0.01);
    check_trial(context, &t, ROW_MAJOR);
}

TEST(like_matlab_counts_i16_from_its_lowest_value) {
    for (int i = 0; i < 4; i++) {
        trial t = make_trial(RIDGE_I16, 2, (int64_t[]){20, 25}, ROW_MAJOR, -3000, 3000);
        t.options.like = RIDGE_LIKE_MATLAB;
        t.options.range = 65535;
        t.options.border = i % 2 ? RIDGE_BORDER_ZERO : RIDGE_BORDER_REPLICATE;
        t.options.covariance = RIDGE_COVARIANCE_POPULATION;
        t.options.precision = i < 2 ? RIDGE_F32 : RIDGE_F64;
        t.window = make_window(i ? 4 : 11, i ? 5 : 11, i < 2, i == 3 ? 0.9 : 1);
        check_trial(context, &t, ROW_MAJOR);
    }
}

TEST(equal_images_give_exactly_one) {
    for (int64_t size = 4; size <= 11; size += 7) {
        trial t = make_trial(RIDGE_F32, 2, (int64_t[]){40, 150}, ROW_MAJOR, 0.1, 250.3);
        t.window = make_window(size, size, true, size == 4 ? 1.7 : 1);
        t.images[1].given = t.images[0].host;
        run_trial(context, &t, false);
        assert_true(t.result.ssim == 1 && t.result.squared_error == 0 && t.result.psnr == INFINITY);
        free_trial(context, &t);
    }
}

/* Returns whether f32 did the work. */
static bool check_f32_against_f64(ridge_context *context, double texture, double left,
                                  double right) {
    const int64_t shape[] = {40, 100};
    trial t = make_trial(RIDGE_F32, 2, shape, ROW_MAJOR, 0, texture);
    t.window = make_window(11, 11, true, 1);
    t.options.range = 1;
    int64_t at[2] = {0};
    do
        for (int i = 0; i < 2; i++)
            set_element(&t.images[i].host, at,
                        element(&t.images[i].host, at) + (at[1] < 40 ? left : right));
    while (next_index(&t.images[0].host, at));
    SET(context, verify, 1);
    run_trial(context, &t, false);
    const double quick = t.result.ssim;
    const bool stayed = !strstr(report_of(context).path, "f64");
    t.options.precision = RIDGE_F64;
    run_trial(context, &t, false);
    assert_near(quick, t.result.ssim, 1e-6);
    assert_true(quick < 1);
    free_trial(context, &t);
    return stayed;
}

TEST(f32_keeps_its_digits_where_moments_cancel) {
    assert_true(check_f32_against_f64(context, 0.02, 0.98, 0.98));
    assert_true(check_f32_against_f64(context, 0.04, 0.96, 0));
    assert_true(check_f32_against_f64(context, 0.04, 0, 0.96));
    assert_true(check_f32_against_f64(context, 0.5, 30000, 30000));
    assert_false(check_f32_against_f64(context, 0.1, 0, 1000));
    assert_false(check_f32_against_f64(context, 1e25, 0, 0));
}

TEST(the_bits_depend_on_neither_threads_nor_budget) {
    trial t = make_trial(RIDGE_F32, 3, (int64_t[]){300, 250, 3}, ROW_MAJOR, 0, 255);
    t.window = make_window(11, 11, true, 1);
    t.options.border = RIDGE_BORDER_WRAP;
    SET(context, threads, 1);
    run_trial(context, &t, false);
    const ridge_ssim_result first = t.result;
    SET(context, threads, 5);
    SET(context, gpu_memory, 2 * t.images[0].span.shape[0] / 10);
    run_trial(context, &t, false);
    assert_true(report_of(context).chunks >= 9);
    assert_memory_equal(&first, &t.result, sizeof first);
    free_trial(context, &t);
}

TEST(many_blocks_merge_to_the_same_bits_on_the_gpu_and_the_host) {
    if (test_device() != RIDGE_DEVICE_GPU)
        return;
    enum { BATCH = 35, CHANNELS = 2 };
    test_array images[2];
    for (int i = 0; i < 2; i++) {
        images[i] = make_array(RIDGE_U8, 4, (int64_t[]){BATCH, 3, 4500, CHANNELS}, ROW_MAJOR);
        for (int64_t at = 0; at < BATCH * 3 * 4500 * CHANNELS; at++)
            ((uint8_t *)images[i].host.data)[at] = (uint8_t)random_between(0, 255);
    }
    const ridge_array window = ridge_matrix((float[]){1, 1, 1}, RIDGE_F32, 3, 1);
    const ridge_ssim_options options = {.size = sizeof options, .window = &window};
    double scores[2][BATCH * CHANNELS];
    ridge_ssim_result results[2];
    int64_t downloaded[2];
    for (int is_resident = 0; is_resident < 2; is_resident++) {
        for (int i = 0; i < 2; i++)
            place_array(context, &images[i], is_resident ? RIDGE_MEMORY_GPU : RIDGE_MEMORY_HOST);
        results[is_resident] =
            (ridge_ssim_result){.size = sizeof *results, .channel_ssim = scores[is_resident]};
        SET(context, verify, is_resident);
        assert_ok(context, ridge_ssim(context, &images[0].given, &images[1].given, NULL,
                                      &results[is_resident], &options));
        downloaded[is_resident] = report_of(context).downloaded_bytes;
    }
    assert_memory_equal(scores[0], scores[1], sizeof scores[0]);
    assert_true(results[0].ssim == results[1].ssim && results[0].psnr == results[1].psnr);
    assert_true(40 * downloaded[1] <= downloaded[0]);
    for (int i = 0; i < 2; i++)
        free_array(context, &images[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(small_images_and_windows),
        CASE(several_blocks_each_way),
        CASE(large_windows),
        CASE(every_separable_square),
        CASE(boxes_of_8_at_stride_4_on_planes_of_bytes),
        CASE(weights_of_both_signs),
        CASE(like_matlab_counts_i16_from_its_lowest_value),
        CASE(equal_images_give_exactly_one),
        CASE(f32_keeps_its_digits_where_moments_cancel),
        CASE(the_bits_depend_on_neither_threads_nor_budget),
        CASE(many_blocks_merge_to_the_same_bits_on_the_gpu_and_the_host),
    };
    return RUN_TESTS(tests);
}
