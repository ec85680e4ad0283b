/* ridge_ssim_loss against ridge_ssim and its finite differences, on the device under test.
 * Runs on: every_isa fake_gpu gpu */
#include "support/arrays.h"

enum { MOST_PLANES = 16 };
enum { A, B, WINDOW, WEIGHTS, SCORE, GRADIENT_A, GRADIENT_B, ARRAYS };

typedef struct trial {
    test_array arrays[ARRAYS]; /* Those that it lacks have no data. */
    ridge_ssim_options options;
    ridge_array map;
    int64_t batch, channels;
} trial;

static const ridge_array *given(const trial *t, int which) {
    return t->arrays[which].map ? &t->arrays[which].given : NULL;
}

static ridge_ssim_outputs outputs_of(const trial *t) {
    return (ridge_ssim_outputs){sizeof(ridge_ssim_outputs), given(t, SCORE),
                                .gradient_a = given(t, GRADIENT_A),
                                .gradient_b = given(t, GRADIENT_B)};
}

static ridge_status run_trial(ridge_context *context, trial *t, const ridge_ssim_outputs *outputs) {
    t->options.window = given(t, WINDOW);
    return ridge_ssim_loss(context, given(t, A), given(t, B), given(t, WEIGHTS), outputs,
                           &t->options);
}

static void free_trial(ridge_context *context, trial *t) {
    for (int i = 0; i < ARRAYS; i++)
        if (t->arrays[i].map)
            free_array(context, &t->arrays[i]);
}

static double dot(const ridge_array *x, const ridge_array *y) {
    double sum = 0;
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do
        sum += element(x, index) * element(y, index);
    while (next_index(x, index));
    return sum;
}

/* The sum that is differentiated, from ridge_ssim in f64, with one image moved along `direction`.
 */
static double objective(ridge_context *cpu, const trial *t, int which, const ridge_array *direction,
                        double step, double *scores) {
    test_array images[2];
    int64_t index[RIDGE_MAX_DIMS] = {0};
    for (int i = 0; i < 2; i++) {
        const ridge_array *image = &t->arrays[i].host;
        const bool is_shifted = t->options.like == RIDGE_LIKE_MATLAB && image->type == RIDGE_I16;
        images[i] = make_array(RIDGE_F64, image->ndim, image->shape, ROW_MAJOR);
        do
            set_element(&images[i].host, index,
                        element(image, index) + 32768 * is_shifted +
                            (i == which ? step * element(direction, index) : 0));
        while (next_index(image, index));
    }
    const bool has_weights = given(t, WEIGHTS);
    test_array map = make_array(RIDGE_F64, t->map.ndim, t->map.shape, ROW_MAJOR);
    ridge_ssim_options options = t->options;
    options.window = &t->arrays[WINDOW].host;
    ridge_ssim_result result = {sizeof result, scores};
    assert_ok(cpu, ridge_ssim(cpu, &images[0].host, &images[1].host, has_weights ? &map.host : NULL,
                              &result, &options));
    const int64_t axes = given(t, SCORE) ? t->arrays[SCORE].host.ndim : 0;
    const double value =
        has_weights ? dot(&map.host, &t->arrays[WEIGHTS].host)
                    : result.ssim * (double)((axes ? t->batch : 1) * (axes > 1 ? t->channels : 1));
    free_array(cpu, &map);
    for (int i = 0; i < 2; i++)
        free_array(cpu, &images[i]);
    return value;
}

static void assert_near(double got, double expected, double bound) {
    if (!(fabs(got - expected) <= bound))
        fail_msg("got %.17g for %.17g, and the bound is %g", got, expected, bound);
}

static void check_scores(ridge_context *cpu, const trial *t, double bound) {
    const ridge_array *score = &t->arrays[SCORE].host;
    const int64_t each = (score->ndim ? 1 : t->batch) * (score->ndim > 1 ? 1 : t->channels);
    double planes[MOST_PLANES], *next = planes;
    objective(cpu, t, -1, NULL, 0, planes);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do {
        double sum = 0;
        for (int64_t i = 0; i < each; i++)
            sum += *next++;
        assert_near(element(score, index), sum / (double)each, bound);
    } while (next_index(score, index));
}

/* An error in any one pixel shows in the derivative along a random direction. */
static void check_gradient(ridge_context *cpu, const trial *t, int which, double epsilon) {
    const double step = 1e-3;
    const ridge_array *gradient = &t->arrays[GRADIENT_A + which].host;
    test_array direction = make_array(RIDGE_F64, gradient->ndim, gradient->shape, ROW_MAJOR);
    fill_random(&direction.host, -1, 1);
    const double ahead = objective(cpu, t, which, &direction.host, step, NULL);
    const double behind = objective(cpu, t, which, &direction.host, -step, NULL);
    assert_near(dot(gradient, &direction.host), (ahead - behind) / (2 * step),
                epsilon * (sqrt(dot(gradient, gradient)) + 1e-3));
    free_array(cpu, &direction);
}

static void check_trial(ridge_context *context, trial *t) {
    for (int i = 0; i < ARRAYS; i++)
        if (t->arrays[i].map)
            place_array(context, &t->arrays[i], random_memory());
    SET(context, threads, (int32_t)random_between(1, 4));
    SET(context, verify, 1);
    const ridge_ssim_outputs outputs = outputs_of(t);
    assert_ok(context, run_trial(context, t, &outputs));
    assert_int_equal(report_of(context).device, test_device());
    ridge_context *cpu;
    assert_int_equal(ridge_create(&cpu, NULL), RIDGE_OK);
    SET(cpu, device, RIDGE_DEVICE_CPU);
    for (int i = SCORE; i < ARRAYS; i++) {
        if (!given(t, i))
            continue;
        fetch_array(context, &t->arrays[i]);
        const bool is_f64 = t->map.type == RIDGE_F64 && t->arrays[i].host.type == RIDGE_F64;
        if (i == SCORE)
            check_scores(cpu, t, is_f64 ? 1e-11 : 2e-5);
        else
            check_gradient(cpu, t, i - GRADIENT_A, is_f64 ? 1e-6 : 1e-3);
        assert_gaps_untouched(&t->arrays[i]);
    }
    ridge_destroy(cpu);
    free_trial(context, t);
}

/* Its weights are positive, and the product of a weight for each index unless it is `mixed`. */
static test_array make_window(int64_t ndim, const int64_t *shape, bool is_mixed, double total) {
    const test_array window = make_array(RIDGE_F64, ndim, shape, ANY_VIEW);
    const double seed = random_real(0, 9);
    int64_t at[RIDGE_MAX_DIMS] = {0};
    double sum = 0;
    do {
        double weight = is_mixed ? 2 + sin(seed * (double)(at[ndim - 1] * at[ndim - 2])) : 1;
        for (int axis = 0; axis < ndim; axis++)
            weight *= 1.5 + sin(seed * (double)(at[axis] + 7 * axis));
        set_element(&window.host, at, weight);
        sum += weight;
    } while (next_index(&window.host, at));
    do
        set_element(&window.host, at, element(&window.host, at) * total / sum);
    while (next_index(&window.host, at));
    return window;
}

static ridge_type random_floats(void) {
    return one_in(2) ? RIDGE_F32 : RIDGE_F64;
}

static void make_images(trial *t, ridge_type type, int64_t ndim, const int64_t *shape, layout how) {
    for (int i = 0; i < 2; i++)
        t->arrays[i] = make_array(type, ndim, shape, how);
    fill_random(&t->arrays[A].host, 40, 215);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do
        set_element(&t->arrays[B].host, index,
                    element(&t->arrays[A].host, index) + random_real(-40, 40));
    while (next_index(&t->arrays[A].host, index));
}

/* `sizes` and `extra` are for the slices, rows and columns: the window's, and how many more than
 * the least the images have. Images have a window of no slices. */
static trial make_trial(ridge_context *context, ridge_type type, const int64_t *sizes,
                        const int64_t *extra, bool is_mixed, ridge_ssim_options options) {
    trial t = {.options = options, .batch = 1, .channels = 1};
    const bool is_volume = sizes[0], has_batch = one_in(4), has_channels = has_batch || one_in(3);
    const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
    t.options.size = sizeof t.options;
    t.options.range = 255;
    t.options.volume = is_volume;
    int64_t shape[RIDGE_MAX_DIMS], ndim = 0;
    if (has_batch)
        shape[ndim++] = t.batch = random_between(1, 2);
    for (int axis = !is_volume; axis < 3; axis++) {
        const bool must_fit = options.scales > 1 || options.border == RIDGE_BORDER_VALID;
        shape[ndim++] =
            (must_fit * (sizes[axis] - 1) << (rl_max(options.scales, 1) - 1)) + 1 + extra[axis];
    }
    if (has_channels)
        shape[ndim++] = t.channels = random_between(1, 3);
    make_images(&t, type, ndim, shape, how);
    t.arrays[WINDOW] =
        make_window(2 + is_volume, sizes + !is_volume, is_mixed, one_in(4) ? 0.97 : 1);
    t.options.window = &t.arrays[WINDOW].host;
    assert_ok(context, ridge_ssim_shape(context, &t.arrays[A].host, &t.map, &t.options));
    if (options.scales < 2 && one_in(3)) {
        t.arrays[WEIGHTS] = make_array(random_floats(), ndim, t.map.shape, how);
        fill_random(&t.arrays[WEIGHTS].host, -1, 1);
    }
    if (!one_in(5))
        t.arrays[SCORE] = make_array(random_floats(), random_between(0, 2),
                                     (int64_t[]){t.batch, t.channels}, how);
    const int64_t wanted = random_between(1, 3);
    for (int i = 0; i < 2; i++)
        if (wanted >> i & 1)
            t.arrays[GRADIENT_A + i] =
                make_array(one_in(4) ? random_floats() : t.map.type, ndim, shape, how);
    return t;
}

static ridge_border random_border(void) {
    const ridge_border border = (ridge_border)random_between(RIDGE_BORDER_ZERO, RIDGE_BORDER_VALID);
    return border == RIDGE_BORDER_CONSTANT ? RIDGE_BORDER_VALID : border;
}

static ridge_type random_type(void) {
    static const ridge_type types[] = {RIDGE_F64, RIDGE_F64, RIDGE_F32,
                                       RIDGE_F32, RIDGE_U8,  RIDGE_I16};
    return types[random_between(0, RL_COUNT(types) - 1)];
}

static ridge_ssim_options random_options(int64_t most_scales) {
    return (ridge_ssim_options){.border = random_border(),
                                .stride = one_in(3) ? random_between(2, 5) : 1,
                                .scales = one_in(3) ? random_between(1, most_scales) : 0};
}

#define RANDOM(slices, rows, columns)                                                              \
    (int64_t[]) {                                                                                  \
        random_between(!!(slices), slices), random_between(1, rows), random_between(1, columns)    \
    }

TEST(small_images_and_windows) {
    for (int i = 0; i < trial_count(80); i++) {
        const int64_t *sizes = RANDOM(0, 9, 9);
        ridge_ssim_options options = random_options(3);
        if (sizes[1] * sizes[2] > 1 && one_in(3))
            options.covariance = RIDGE_COVARIANCE_SAMPLE;
        trial t = make_trial(context, random_type(), sizes, RANDOM(0, 20, 20), one_in(2), options);
        check_trial(context, &t);
    }
}

TEST(small_volumes) {
    for (int i = 0; i < trial_count(30); i++) {
        trial t = make_trial(context, random_type(), RANDOM(4, 5, 5), RANDOM(5, 8, 8), one_in(2),
                             random_options(2));
        check_trial(context, &t);
    }
}

TEST(several_blocks_each_way) {
    for (int i = 0; i < trial_count(4); i++) {
        trial t = make_trial(context, random_type(), RANDOM(0, 3, 3), (int64_t[]){0, 90, 250}, true,
                             random_options(2));
        check_trial(context, &t);
    }
}

TEST(every_separable_square) {
    for (int64_t size = 7; size <= 15; size += 2)
        for (int is_f64 = 0; is_f64 <= (size == 11); is_f64++) {
            const ridge_ssim_options options = {.border = random_border(),
                                                .scales = size == 7 ? 2 : 1};
            const ridge_type type = is_f64 ? RIDGE_F64 : RIDGE_F32;
            trial t = make_trial(context, type, (int64_t[]){0, size, size},
                                 size % 4 == 3 ? (int64_t[]){0, 4, 130} : (int64_t[]){0, 80, 5},
                                 false, options);
            check_trial(context, &t);
            if (size > 11)
                continue;
            t = make_trial(context, type, (int64_t[]){3, size, size}, (int64_t[]){2, 12, 3}, false,
                           options);
            check_trial(context, &t);
        }
}

TEST(windows_wider_than_a_tile) {
    for (int is_mixed = 0; is_mixed < 2; is_mixed++) {
        trial t = make_trial(context, random_floats(), (int64_t[]){0, 4, 70}, (int64_t[]){0, 3, 20},
                             is_mixed, random_options(1));
        check_trial(context, &t);
    }
}

TEST(like_matlab_counts_i16_from_its_lowest_value) {
    trial t = make_trial(context, RIDGE_I16, (int64_t[]){0, 3, 3}, (int64_t[]){0, 9, 9}, true,
                         (ridge_ssim_options){.like = RIDGE_LIKE_MATLAB,
                                              .border = RIDGE_BORDER_REPLICATE,
                                              .precision = RIDGE_F64});
    check_trial(context, &t);
}

/* The second run also has the caller's workspace, which is all poison. */
TEST(the_bits_depend_on_neither_threads_nor_budget_nor_workspace) {
    for (int i = 0; i < trial_count(6); i++) {
        const bool is_volume = i % 3 == 2;
        trial t = make_trial(context, RIDGE_F32, (int64_t[]){3 * is_volume, 7, 7},
                             is_volume ? (int64_t[]){12, 70, 20} : (int64_t[]){0, 210, 240}, i % 2,
                             random_options(2));
        SET(context, threads, 1);
        SET(context, gpu_memory, 0);
        ridge_ssim_outputs outputs = outputs_of(&t);
        assert_ok(context, run_trial(context, &t, &outputs));
        trial first = t;
        for (int k = SCORE; k < ARRAYS; k++)
            if (given(&t, k))
                t.arrays[k] = make_array(given(&t, k)->type, given(&t, k)->ndim,
                                         given(&t, k)->shape, ANY_VIEW);
        ridge_context *other;
        ridge_array shape;
        assert_int_equal(ridge_create(&other, NULL), RIDGE_OK);
        assert_ok(other,
                  ridge_configure(other, &(ridge_settings){sizeof(ridge_settings), test_device(), 3,
                                                           .gpu_memory = 1 << 20}));
        assert_ok(other, ridge_ssim_workspace(other, given(&t, A),
                                              !!outputs.gradient_a + !!outputs.gradient_b, &shape,
                                              &t.options));
        test_array workspace = make_array(RIDGE_U8, 1, shape.shape, ROW_MAJOR);
        outputs = outputs_of(&t);
        outputs.workspace = &workspace.host;
        assert_ok(other, run_trial(other, &t, &outputs));
        ridge_destroy(other);
        for (int k = SCORE; k < ARRAYS; k++)
            if (given(&t, k)) {
                assert_same_elements(&first.arrays[k].host, &t.arrays[k].host);
                free_array(context, &first.arrays[k]);
            }
        free_array(context, &workspace);
        free_trial(context, &t);
    }
}

TEST(equal_images_have_no_gradient) {
    float image[13][14] = {0}, gradient[13][14], score;
    const ridge_array a = ridge_matrix(image, RIDGE_F32, 13, 14),
                      out = ridge_matrix(gradient, RIDGE_F32, 13, 14);
    fill_random(&a, 0, 1);
    const ridge_ssim_outputs outputs = {sizeof outputs, &(ridge_array){&score, RIDGE_F32},
                                        .gradient_b = &out};
    assert_ok(context,
              ridge_ssim_loss(context, &a, &a, NULL, &outputs,
                              &(ridge_ssim_options){sizeof(ridge_ssim_options), .range = 1}));
    assert_true(score == 1 && dot(&out, &out) == 0);
}

TEST(wrong_arguments_are_refused) {
    static _Alignas(16) uint8_t pixels[20][20];
    float values[20][20];
    const ridge_array a = ridge_matrix(pixels, RIDGE_U8, 20, 20),
                      out = ridge_matrix(values, RIDGE_F32, 20, 20);
    const ridge_array small = ridge_matrix(values, RIDGE_F32, 3, 3), score = {values, RIDGE_F32};
    const ridge_array cube = ridge_dense(pixels, RIDGE_U8, 3, (int64_t[]){4, 10, 10});
    const ridge_array few = ridge_dense(values, RIDGE_U8, 1, (int64_t[]){16});
    const ridge_array twisted =
        ridge_dense((double[]){1, 2, 2, 1}, RIDGE_F64, 3, (int64_t[]){2, 1, 2});
#define REFUSED(image, weights, output, option, words)                                             \
    assert_refused(                                                                                \
        context,                                                                                   \
        ridge_ssim_loss(context, image, image, weights,                                            \
                        &(ridge_ssim_outputs){sizeof(ridge_ssim_outputs), UNPACK output},          \
                        &(ridge_ssim_options){sizeof(ridge_ssim_options), UNPACK option}),         \
        words)
#define UNPACK(...) __VA_ARGS__
    REFUSED(&a, NULL, (NULL), (0), "no score, map or gradient");
    REFUSED(&a, NULL, (&small), (0), "score has the shape 3x3");
    REFUSED(&a, NULL, (.gradient_a = &small), (0), "gradient_a");
    REFUSED(&a, NULL, (.gradient_a = &out, .gradient_b = &out), (0), "gradient_b");
    REFUSED(&a, &out, (&score), (0), "weights");
    REFUSED(&a, NULL, (&(ridge_array){&values[19][0], RIDGE_F32}, .workspace = &few), (0),
            "workspace must be");
    REFUSED(&a, NULL, (&score), (.scales = 5), "need at least 161");
    REFUSED(&a, NULL, (&score), (.scales = 6), "the limit is 5");
    REFUSED(&a, NULL, (&score), (.scales = 2, .scale_weights = (double[]){1, 0}),
            "must be positive");
    REFUSED(&a, NULL, (.map = &out),
            (.scales = 2, .window = &(ridge_array){(double[]){1}, RIDGE_F64, 0, 2, {1, 1}}),
            "no map");
    REFUSED(&a, NULL, (&score), (.volume = 1), "a volume is");
    REFUSED(&cube, NULL, (&score), (.volume = 1), "4 slices, fewer than the window's 11");
    REFUSED(&cube, NULL, (&score), (.volume = 1, .window = &twisted), "multiples of each other");
    REFUSED(&cube, NULL, (&score), (.has_background = 1, .border = RIDGE_BORDER_ZERO),
            "no background");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(small_images_and_windows),
        CASE(small_volumes),
        CASE(several_blocks_each_way),
        CASE(every_separable_square),
        CASE(windows_wider_than_a_tile),
        CASE(like_matlab_counts_i16_from_its_lowest_value),
        CASE(the_bits_depend_on_neither_threads_nor_budget_nor_workspace),
        CASE(equal_images_have_no_gradient),
        CASE(wrong_arguments_are_refused),
    };
    return RUN_TESTS(tests);
}
