/* ridge_conv along any axes and by each of the CPU's special methods, ridge_gaussian, and
 * ridge_squared_error. `verify` checks each pass, and samples are checked against the whole kernel.
 * Runs on: every_isa fake_gpu gpu */
#include "base/types.h"
#include "support/sliding.h"

#include <float.h>

static const ridge_type image_types[] = {RIDGE_U8,  RIDGE_U16, RIDGE_I16, RIDGE_I32,
                                         RIDGE_F32, RIDGE_F32, RIDGE_F64, RIDGE_F64};

/* The first two are also passed as factors. */
typedef enum weights { FACTORS, BOX, PRODUCT, SIGNED, POSITIVE, WHOLE } weights;

typedef struct trial {
    test_array image, kernel, factors[RIDGE_MAX_WINDOW_AXES], out;
    ridge_conv_options options;
} trial;

static ridge_type random_type(void) {
    return image_types[random_between(0, RL_COUNT(image_types) - 1)];
}

static void make_kernel(trial *t, const sliding_shape *s, weights kind) {
    t->kernel = make_array(RIDGE_F64, s->axes.count, s->lengths, ANY_VIEW);
    for (int i = 0; i < s->axes.count; i++) {
        const double mean = 1 / (double)s->lengths[i];
        t->factors[i] = make_array(RIDGE_F64, 1, &s->lengths[i], ANY_VIEW);
        fill_random(&t->factors[i].host, kind == BOX ? mean : -2, kind == BOX ? mean : 2);
    }
    int64_t place[RIDGE_MAX_DIMS] = {0};
    do {
        double weight = 1;
        for (int i = 0; i < s->axes.count; i++)
            weight *= element(&t->factors[i].host, &place[i]);
        set_element(&t->kernel.host, place,
                    kind == WHOLE    ? (double)random_between(-4, 4)
                    : kind >= SIGNED ? random_real(kind == SIGNED ? -0.01 : 0, 0.01)
                                     : weight);
    } while (next_index(&t->kernel.host, place));
    t->options.separable = kind == FACTORS || (kind == BOX && one_in(2));
}

static trial start_trial(const sliding_shape *s, weights kind, ridge_type type, layout how) {
    trial t = {make_array(type, s->ndim, s->shape, how), .options = {sizeof t.options}};
    ridge_conv_options *o = &t.options;
    make_kernel(&t, s, kind);
    fill_random(&t.image.host, -300, 300);
    bool fits = true, grows_little = true;
    for (int i = 0; i < s->axes.count; i++) {
        const int64_t length = s->shape[(s->axes.index[i] + s->ndim) % s->ndim];
        o->anchors[i] = random_between(0, s->lengths[i] - 1);
        fits &= s->lengths[i] <= length;
        grows_little &= s->lengths[i] <= length / 2;
    }
    o->axes = s->axes;
    o->flip = one_in(2);
    o->has_anchor = one_in(2);
    o->shape = fits && one_in(4) ? RIDGE_SHAPE_VALID : (ridge_shape)(grows_little && one_in(2));
    o->border = (ridge_border)random_between(0, RIDGE_BORDER_WRAP);
    o->round = (ridge_rounding)one_in(2);
    o->fill = o->border == RIDGE_BORDER_CONSTANT ? (double)random_between(-9, 99) : 0;
    return t;
}

static double as_output(const trial *t, double value) {
    const ridge_type type = t->out.host.type;
    if (!rl_is_integer(type))
        return type == RIDGE_F32 ? (float)value : value;
    const double rounded = t->options.round == RIDGE_ROUND_AWAY ? round(value) : rint(value);
    return isnan(value) ? 0 : saturate(type, rounded);
}

static void check_sample(const trial *t) {
    const ridge_conv_options *o = &t->options;
    const ridge_array *kernel = &t->kernel.host;
    int64_t before[RIDGE_MAX_WINDOW_AXES], index[RIDGE_MAX_DIMS] = {0};
    int64_t place[RIDGE_MAX_DIMS] = {0}, own[RIDGE_MAX_DIMS];
    random_index(&t->out.host, index);
    long double sum = 0;
    double magnitude = 0, terms = 2;
    do {
        for (int i = 0; i < o->axes.count; i++) {
            const int64_t last = kernel->shape[i] - 1;
            const int64_t anchor = o->has_anchor ? o->anchors[i] : kernel->shape[i] / 2;
            before[i] = o->shape ? (o->shape == RIDGE_SHAPE_FULL) * last
                                 : (o->flip ? last - anchor : anchor);
            own[i] = o->flip ? last - place[i] : place[i];
        }
        const double product =
            element(kernel, own) *
            element_under(&t->image.host, &o->axes, before, index, place, o->border, o->fill);
        sum += product;
        magnitude += fabs(product);
        terms++;
    } while (next_index(kernel, place));
    const ridge_type types[] = {t->image.host.type, t->out.host.type};
    const bool is_f64 = types[0] == RIDGE_F64 || types[0] == RIDGE_I32 || types[1] == RIDGE_F64 ||
                        types[1] == RIDGE_I32;
    const double exact = (double)sum, got = element(&t->out.host, index);
    const double bound =
        isfinite(exact) ? terms * (is_f64 ? DBL_EPSILON : FLT_EPSILON) * magnitude : 0;
    if (isnan(as_output(t, exact))
            ? !isnan(got)
            : !(got >= as_output(t, exact - bound) && got <= as_output(t, exact + bound)))
        fail_msg("got %.17g for %.17g", got, exact);
}

/* Returns the code path that it took. */
static const char *run_trial(ridge_context *context, trial t, ridge_type out_type, layout how) {
    ridge_array given[RIDGE_MAX_WINDOW_AXES], shape;
    place_array(context, &t.image, random_memory());
    place_array(context, &t.kernel, random_memory());
    for (int i = 0; i < t.options.axes.count; i++)
        given[i] = t.options.separable ? t.factors[i].host : t.kernel.given;
    assert_ok(context, ridge_conv_shape(context, &t.image.host, given, &shape, &t.options));
    t.out = make_array(out_type, shape.ndim, shape.shape, how);
    place_array(context, &t.out, random_memory());
    SET(context, verify, 1);
    SET(context, threads, (int32_t)random_between(1, 4));
    assert_ok(context, ridge_conv(context, &t.image.given, given, &t.out.given, &t.options));
    const ridge_report report = report_of(context);
    assert_int_equal(report.device, test_device());
    fetch_array(context, &t.out);
    for (int sample = 0; sample < 16; sample++)
        check_sample(&t);
    assert_gaps_untouched(&t.out);
    for (int i = 0; i < t.options.axes.count; i++)
        free_array(context, &t.factors[i]);
    free_array(context, &t.image);
    free_array(context, &t.kernel);
    free_array(context, &t.out);
    return report.path;
}

static void scatter(const ridge_array *image, double value, int count) {
    int64_t index[RIDGE_MAX_DIMS] = {0};
    for (int i = 0; i < count; i++) {
        random_index(image, index);
        set_element(image, index, rl_is_integer(image->type) ? 255 : value);
    }
}

static void try_random_shapes(ridge_context *context, int trials, int64_t elements,
                              int64_t window_elements) {
    const int scale = fake_driver() ? 8 : 1;
    for (int i = trial_count(trials / scale); i > 0; i--) {
        const sliding_shape s = random_sliding_shape(elements / scale, window_elements);
        const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
        const trial t = start_trial(&s, (weights)random_between(0, WHOLE), random_type(), how);
        scatter(&t.image.host, NAN, one_in(4));
        run_trial(context, t, one_in(2) ? t.image.host.type : random_type(), how);
    }
}

TEST(small_kernels_along_any_axes) {
    try_random_shapes(context, 400, 1500, 80);
}

TEST(several_tiles_each_way) {
    try_random_shapes(context, 32, 60000, 20);
}

TEST(large_kernels_along_any_axes) {
    try_random_shapes(context, 48, 1000, 2500);
}

static void assert_path_on_cpu(const char *path, const char *expected) {
    if (test_device() == RIDGE_DEVICE_CPU)
        assert_string_equal(path, expected);
}

static sliding_shape image_shape(int64_t rows, int64_t columns, int64_t channels, int64_t height,
                                 int64_t width) {
    return (sliding_shape){3, {rows, columns, channels}, {2, {0, 1}}, {height, width}};
}

TEST(bytes_under_whole_weights_and_small_boxes) {
    for (int i = 0; i < trial_count(fake_driver() ? 8 : 160); i++) {
        const bool is_box = i % 2;
        const int64_t most = is_box ? 16 : 4;
        const sliding_shape s =
            image_shape(random_between(1, 20), random_between(1, 200), random_between(1, 3),
                        random_between(1, most), random_between(1, most));
        const layout how = one_in(4) ? ANY_VIEW : ROW_MAJOR;
        const trial t = start_trial(&s, is_box ? BOX : WHOLE, RIDGE_U8, how);
        fill_random(&t.image.host, one_in(3) ? 254 : 0, 256);
        run_trial(context, t, one_in(2) ? RIDGE_U8 : RIDGE_I16, how);
    }
    const sliding_shape s = image_shape(300, 1700, 3, 3, 5);
    trial t = start_trial(&s, BOX, RIDGE_U8, ROW_MAJOR);
    t.options.fill = fabs(t.options.fill);
    assert_path_on_cpu(fake_driver() ? "" : run_trial(context, t, RIDGE_U8, ROW_MAJOR),
                       "16-bit lanes");
}

TEST(a_box_forgets_a_huge_value_and_a_nan) {
    for (int i = 0; i < 6; i++) {
        const sliding_shape s = image_shape(70, 130, 1 + i % 2, 12 + i, 51 - 6 * i);
        const trial t = start_trial(&s, BOX, i % 3 ? RIDGE_F32 : RIDGE_F64, ROW_MAJOR);
        scatter(&t.image.host, 1e20, 2);
        scatter(&t.image.host, FLT_MAX, 20);
        scatter(&t.image.host, NAN, 1);
        assert_path_on_cpu(run_trial(context, t, t.image.host.type, ROW_MAJOR), "van Herk");
    }
}

TEST(a_long_separable_kernel_takes_two_passes) {
    for (int i = 0; i < 4; i++) {
        const sliding_shape s = image_shape(40, 50, 1 + i % 2, i < 2 ? 120 : 5, i < 2 ? 6 : 130);
        run_trial(context, start_trial(&s, i % 2 ? FACTORS : PRODUCT, random_type(), ANY_DENSE),
                  random_type(), ANY_DENSE);
    }
}

TEST(a_volume_goes_through_its_passes_in_slabs) {
    if (fake_driver())
        skip();
    const sliding_shape s = {3, {27, 220, 260}, {3, {0, 1, 2}}, {2, 1, 2}};
    run_trial(context, start_trial(&s, FACTORS, RIDGE_F64, ROW_MAJOR), RIDGE_F64, ROW_MAJOR);
}

typedef enum scene {
    EVEN,
    CANCELLING,
    STARS,
    DIM_STARS,
    HALF_BLACK,
    HALF_DARK,
    NOT_FINITE,
    SCENES
} scene;

/* Each but the first makes an FFT fail some of its tests. */
static void paint(const ridge_array *image, scene what) {
    fill_random(image, what == CANCELLING ? -200 : 0,
                what == STARS       ? 0
                : what == DIM_STARS ? 1e-9
                                    : 200);
    scatter(image, 1e9, what == STARS || what == DIM_STARS ? 6 : 0);
    scatter(image, NAN, what == NOT_FINITE);
    scatter(image, INFINITY, what == NOT_FINITE);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    do
        if ((what == HALF_BLACK || what == HALF_DARK) && 3 * index[0] > image->shape[0])
            set_element(image, index, what == HALF_DARK ? random_real(0, 1e-12) : 0);
    while (next_index(image, index));
}

TEST(the_largest_kernels_keep_the_bound_of_each_output) {
    const sliding_shape shapes[] = {{2, {70, 66}, {2, {0, 1}}, {58, 61}},
                                    {1, {14000}, {1, {0}}, {1001}},
                                    {2, {3000, 16}, {1, {0}}, {1025}},
                                    {2, {17, 900}, {1, {1}}, {1024}},
                                    {3, {16, 17, 16}, {3, {0, 1, 2}}, {17, 16, 17}}};
    const int count = fake_driver() ? 5 : trial_count(RL_COUNT(shapes) * SCENES);
    int transformed = 0;
    for (int i = 0; i < count; i++) {
        const ridge_type type = i % 8 == 7 ? RIDGE_U8 : one_in(2) ? RIDGE_F32 : RIDGE_F64;
        const weights kind = one_in(2) ? SIGNED : POSITIVE;
        trial t = start_trial(&shapes[i % RL_COUNT(shapes)], kind, type, ROW_MAJOR);
        t.options.shape = i % RL_COUNT(shapes) || one_in(2) ? RIDGE_SHAPE_SAME : RIDGE_SHAPE_FULL;
        if (one_in(2)) {
            t.options.border = RIDGE_BORDER_ZERO;
            t.options.fill = 0;
        }
        paint(&t.image.host, (scene)(i % SCENES));
        transformed += !strcmp(run_trial(context, t, type, ROW_MAJOR), "FFT");
    }
    /* Wide vectors sum some of these faster directly. */
    assert_true(test_device() == RIDGE_DEVICE_GPU || 2 * transformed >= count);
}

static double flops_on(ridge_context *context, ridge_type type, int64_t side, scene what) {
    test_array image = make_array(type, 2, (int64_t[]){640, 640}, ROW_MAJOR);
    test_array out = make_array(type, 2, image.host.shape, ROW_MAJOR);
    test_array kernel = make_array(type, 2, (int64_t[]){side, side}, ROW_MAJOR);
    paint(&image.host, what);
    fill_random(&kernel.host, 0, 1);
    assert_ok(context, ridge_conv(context, &image.host, &kernel.host, &out.host, NULL));
    free_array(context, &image);
    free_array(context, &out);
    free_array(context, &kernel);
    return report_of(context).flops;
}

/* The FFT along both axes counts fewer flops than the one down the columns, but they are in f64,
 * and in f64 arithmetic it is the less accurate. */
TEST(contrast_chooses_between_the_two_ffts) {
    if (test_device() != RIDGE_DEVICE_CPU)
        skip();
    assert_true(flops_on(context, RIDGE_F32, 41, EVEN) > flops_on(context, RIDGE_F32, 41, STARS));
    assert_true(flops_on(context, RIDGE_F64, 25, EVEN) == flops_on(context, RIDGE_F64, 25, STARS));
}

TEST(a_gaussian_has_the_weights_and_the_reach_of_scipy) {
    enum { SIDE = 15, MIDDLE = SIDE / 2 };
    double pixels[3][SIDE][SIDE] = {0}, got[3][SIDE][SIDE] = {0};
    pixels[1][MIDDLE][MIDDLE] = 1;
    const ridge_array image = ridge_dense(pixels, RIDGE_F64, 3, (int64_t[]){3, SIDE, SIDE});
    const ridge_array out = ridge_dense(got, RIDGE_F64, 3, image.shape);
    const ridge_gaussian_options options = {sizeof options, {3, {2, 0, 1}}};
    assert_ok(context, ridge_gaussian(context, &image, (double[]){1.1, 0, 0.7}, &out, &options));
    double total = 0;
    for (int y = -MIDDLE; y <= MIDDLE; y++)
        for (int x = -MIDDLE; x <= MIDDLE; x++) {
            const double expected = abs(x) > 4 || abs(y) > 3 ? 0
                                                             : exp(-x * x / 2.42 - y * y / 0.98) *
                                                                   got[1][MIDDLE][MIDDLE];
            assert_true(fabs(got[1][MIDDLE + y][MIDDLE + x] - expected) <= 1e-14 * expected);
            assert_true(got[0][MIDDLE + y][MIDDLE + x] == 0);
            total += got[1][MIDDLE + y][MIDDLE + x];
        }
    assert_true(fabs(total - 1) < 1e-14);
    assert_refused(context, ridge_gaussian(context, &image, (double[]){1, -1, 1}, &out, &options),
                   "sigma is -1");
    assert_refused(context, ridge_gaussian(context, &image, (double[]){1, 1e9, 1}, &out, &options),
                   "limit");
}

TEST(the_squared_error_of_any_layout) {
    for (int i = 0; i < trial_count(40); i++) {
        const sliding_shape s = random_sliding_shape(i % 8 || fake_driver() ? 300 : 300000, 1);
        const ridge_type type = random_type();
        const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
        test_array pair[2];
        for (int j = 0; j < 2; j++) {
            pair[j] = make_array(type, s.ndim, s.shape, how);
            fill_random(&pair[j].host, -1e10, 1e10);
            place_array(context, &pair[j], random_memory());
        }
        long double sum = 0, count = 0;
        int64_t index[RIDGE_MAX_DIMS] = {0};
        do {
            sum += powl(element(&pair[0].host, index) - element(&pair[1].host, index), 2);
            count++;
        } while (next_index(&pair[0].host, index));
        double mean;
        SET(context, verify, 1);
        assert_ok(context, ridge_squared_error(context, &pair[0].given, &pair[1].given, &mean));
        assert_true(fabsl(mean - sum / count) <= 1e-12 * mean);
        free_array(context, &pair[0]);
        free_array(context, &pair[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(small_kernels_along_any_axes),
        CASE(several_tiles_each_way),
        CASE(large_kernels_along_any_axes),
        CASE(bytes_under_whole_weights_and_small_boxes),
        CASE(a_box_forgets_a_huge_value_and_a_nan),
        CASE(a_long_separable_kernel_takes_two_passes),
        CASE(a_volume_goes_through_its_passes_in_slabs),
        CASE(the_largest_kernels_keep_the_bound_of_each_output),
        CASE(contrast_chooses_between_the_two_ffts),
        CASE(a_gaussian_has_the_weights_and_the_reach_of_scipy),
        CASE(the_squared_error_of_any_layout),
    };
    return RUN_TESTS(tests);
}
