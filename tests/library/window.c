/* ridge_window against its definition in the header, on the device under test.
 * Runs on: every_isa fake_gpu gpu */
#include "base/names.h"
#include "support/sliding.h"

#include <float.h>

static const ridge_type image_types[] = {RIDGE_U8,  RIDGE_U16, RIDGE_I16,
                                         RIDGE_I32, RIDGE_F32, RIDGE_F64};
static const ridge_type ranked_types[] = {RIDGE_U8,  RIDGE_U8,  RIDGE_I8,  RIDGE_U16, RIDGE_I16,
                                          RIDGE_U32, RIDGE_I32, RIDGE_U64, RIDGE_I64, RIDGE_F32,
                                          RIDGE_F32, RIDGE_F64, RIDGE_F64};
#define ONE_OF(list) (list)[random_between(0, RL_COUNT(list) - 1)]

typedef struct trial {
    test_array image, footprint, out;
    ridge_aggregate aggregate;
    ridge_window_options options;
    int64_t lengths[RIDGE_MAX_WINDOW_AXES];
} trial;

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double aggregate_of(const trial *t, double *values, int64_t count) {
    long double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    for (int64_t i = 0; i < count; i++)
        squares += (values[i] - sum / count) * (values[i] - sum / count);
    if (rl_is_statistic(t->aggregate))
        return (double)(t->aggregate == RIDGE_WINDOW_SUM    ? sum
                        : t->aggregate == RIDGE_WINDOW_MEAN ? sum / count
                        : t->aggregate == RIDGE_WINDOW_VAR  ? squares / count
                                                            : sqrtl(squares / count));
    qsort(values, (size_t)count, sizeof *values, ascending);
    const double percentile = t->options.percentile + (t->options.percentile < 0 ? 100 : 0);
    const int64_t rank = t->aggregate == RIDGE_WINDOW_MIN   ? 0
                         : t->aggregate == RIDGE_WINDOW_MAX ? count
                         : t->aggregate == RIDGE_WINDOW_MEDIAN
                             ? count / 2
                             : (int64_t)(count * percentile / 100);
    return count ? values[rl_min(rank, count - 1)] : NAN;
}

static double defined_value(const trial *t, const int64_t *index) {
    const ridge_window_options *o = &t->options;
    const ridge_array box = ridge_dense(NULL, RIDGE_U8, o->axes.count, t->lengths);
    int64_t before[RIDGE_MAX_WINDOW_AXES], place[RIDGE_MAX_DIMS] = {0}, count = 0, places = 1;
    for (int i = 0; i < o->axes.count; i++) {
        before[i] = t->lengths[i] / 2;
        places *= t->lengths[i];
    }
    const ridge_border border = o->border ? o->border
                                : o->fill ? RIDGE_BORDER_CONSTANT
                                          : RIDGE_BORDER_SYMMETRIC;
    double *values = malloc((size_t)places * sizeof *values);
    bool has_nan = false;
    do {
        if (o->footprint && !element(&t->footprint.host, place))
            continue;
        values[count] =
            element_under(&t->image.host, &o->axes, before, index, place, border, o->fill);
        has_nan |= isnan(values[count]);
        count += !isnan(values[count]);
    } while (next_index(&box, place));
    const double value = has_nan && !o->omit_nan ? NAN : aggregate_of(t, values, count);
    free(values);
    return value;
}

/* The library's own reference has checked them all, and holds them to the bound. */
static void check_samples(const trial *t) {
    const ridge_type type = t->out.host.type;
    for (int sample = 0; sample < 12; sample++) {
        int64_t index[RIDGE_MAX_DIMS] = {0};
        random_index(&t->out.host, index);
        double expected = defined_value(t, index), slack = 0;
        if (rl_is_statistic(t->aggregate)) {
            expected =
                rl_is_integer(type) ? (isnan(expected) ? 0 : saturate(type, expected)) : expected;
            slack = rl_is_integer(type) ? 0.500001 : 1e-7 * fabs(expected) + 1e-7;
        }
        const double got = element(&t->out.host, index);
        if (!(got == expected || fabs(got - expected) <= slack || (isnan(got) && isnan(expected))))
            fail_msg("aggregate %d gave %.17g for %.17g", t->aggregate, got, expected);
    }
}

static void scatter_special_values(const ridge_array *image) {
    const double specials[] = {NAN, NAN, -NAN, INFINITY, -INFINITY};
    int64_t index[RIDGE_MAX_DIMS] = {0};
    for (int64_t i = one_in(3) ? 300 : 3; i > 0; i--) {
        random_index(image, index);
        set_element(image, index, specials[random_between(0, i > 3 ? 0 : 4)]);
    }
}

static trial start_trial(const sliding_shape *s, ridge_aggregate aggregate, ridge_type type,
                         bool has_footprint) {
    const layout how = (layout)random_between(ROW_MAJOR, ANY_VIEW);
    const bool is_statistic = rl_is_statistic(aggregate);
    trial t = {make_array(type, s->ndim, s->shape, how),
               make_array(ONE_OF(ranked_types), s->axes.count, s->lengths, ANY_VIEW),
               make_array(is_statistic ? ONE_OF(image_types) : type, s->ndim, s->shape, how),
               aggregate,
               {sizeof t.options, s->axes}};
    const double reach = one_in(4) ? 3 : is_statistic ? 300 : 1e12;
    fill_random(&t.image.host, -reach, reach);
    if (!rl_is_integer(type) && one_in(2))
        scatter_special_values(&t.image.host);
    memcpy(t.lengths, s->lengths, sizeof t.lengths);
    if (!has_footprint)
        memcpy(t.options.lengths, s->lengths, sizeof t.lengths);
    int64_t place[RIDGE_MAX_DIMS] = {0};
    const int64_t gaps = random_between(2, 30);
    do
        set_element(&t.footprint.host, place, !one_in(gaps));
    while (next_index(&t.footprint.host, place));
    random_index(&t.footprint.host, place);
    set_element(&t.footprint.host, place, 2);
    t.options.border = (ridge_border)random_between(0, RIDGE_BORDER_WRAP);
    t.options.round = (ridge_rounding)one_in(2);
    t.options.omit_nan = one_in(2);
    if (t.options.border == RIDGE_BORDER_CONSTANT)
        t.options.fill = !rl_is_integer(type) && one_in(3) ? NAN : (double)random_between(0, 99);
    if (aggregate == RIDGE_WINDOW_PERCENTILE)
        t.options.percentile = (double)rl_clamp(random_between(-110, 110), -100, 100);
    return t;
}

/* Returns the code path that it took. */
static const char *run_trial(ridge_context *context, trial t) {
    place_array(context, &t.image, random_memory());
    place_array(context, &t.footprint, random_memory());
    place_array(context, &t.out, random_memory());
    t.options.footprint = t.options.lengths[0] ? NULL : &t.footprint.given;
    SET(context, verify, 1);
    SET(context, threads, (int32_t)random_between(1, 4));
    assert_ok(context,
              ridge_window(context, &t.image.given, t.aggregate, &t.out.given, &t.options));
    const ridge_report report = report_of(context);
    assert_int_equal(report.device, test_device());
    fetch_array(context, &t.out);
    if (t.aggregate < RIDGE_WINDOW_OPEN)
        check_samples(&t);
    assert_gaps_untouched(&t.out);
    free_array(context, &t.image);
    free_array(context, &t.footprint);
    free_array(context, &t.out);
    return report.path;
}

/* The fake GPU runs every thread of a tile, however few of them have an output. */
static int64_t affordable(int64_t count) {
    return fake_driver() ? rl_max(count / 12, 2) : count;
}

static void try_random_shapes(ridge_context *context, int trials, int64_t elements,
                              int64_t window_elements) {
    for (int i = trial_count((int)affordable(trials)); i > 0; i--) {
        const sliding_shape s = random_sliding_shape(affordable(elements), window_elements);
        const ridge_aggregate aggregate = (ridge_aggregate)random_between(1, RIDGE_WINDOW_CLOSE);
        const ridge_type type =
            rl_is_statistic(aggregate) ? ONE_OF(image_types) : ONE_OF(ranked_types);
        run_trial(context, start_trial(&s, aggregate, type, one_in(3)));
    }
}

TEST(small_windows_along_any_axes) {
    try_random_shapes(context, 600, 1500, 40);
}

TEST(several_tiles_each_way) {
    try_random_shapes(context, 40, 30000, 14);
}

TEST(large_windows_and_those_larger_than_the_array) {
    try_random_shapes(context, 80, 300, fake_driver() ? 200 : 2000);
}

static sliding_shape image_shape(int64_t rows, int64_t columns, int64_t channels, int64_t height,
                                 int64_t width) {
    return (sliding_shape){3, {rows, columns, channels}, {2, {0, 1}}, {height, width}};
}

TEST(the_medians_of_small_squares) {
    for (int i = 0; i < 2 * RL_COUNT(ranked_types); i++) {
        const sliding_shape s = image_shape(random_between(1, 40), random_between(1, 150),
                                            random_between(1, 2), 3 + i % 2 * 2, 3 + i % 2 * 2);
        run_trial(context, start_trial(&s, RIDGE_WINDOW_MEDIAN, ranked_types[i / 2], false));
    }
}

/* By the zero-one principle, that covers all inputs. A window's columns are sorted first, so each
 * is given by its count of ones. */
TEST(the_network_of_five_by_five_is_right_for_every_pattern_of_two_values) {
    enum { SIDE = 5, PATTERNS = 6 * 6 * 6 * 6 * 6 };
    static uint8_t pixels[SIDE][PATTERNS * SIDE], got[SIDE][PATTERNS * SIDE];
    int ones[PATTERNS] = {0};
    for (int pattern = 0; pattern < PATTERNS; pattern++)
        for (int x = 0, digits = pattern; x < SIDE; x++, digits /= 6)
            for (int y = 0; y < SIDE; y++)
                ones[pattern] += pixels[y][pattern * SIDE + x] = (y + pattern) % SIDE < digits % 6;
    const ridge_array image = ridge_matrix(pixels, RIDGE_U8, SIDE, PATTERNS * SIDE);
    const ridge_array out = ridge_matrix(got, RIDGE_U8, SIDE, PATTERNS * SIDE);
    const ridge_window_options options = {sizeof options, .lengths = {SIDE, SIDE}};
    assert_ok(context, ridge_window(context, &image, RIDGE_WINDOW_MEDIAN, &out, &options));
    for (int pattern = 0; pattern < PATTERNS; pattern++)
        assert_int_equal(got[2][pattern * SIDE + 2], ones[pattern] > 12);
}

TEST(every_length_along_a_row_and_down_a_column) {
    for (int64_t length = 1; length < affordable(420); length += length < 110 ? 1 : 7)
        for (int kind = 0; kind < 4; kind++) {
            const sliding_shape s =
                kind % 2 ? image_shape(2, 45, 1, 1, length) : image_shape(45, 9, 1, length, 1);
            run_trial(context, start_trial(&s, kind / 2 ? RIDGE_WINDOW_SUM : RIDGE_WINDOW_MAX,
                                           ONE_OF(image_types), false));
        }
}

TEST(rectangles_wider_than_a_tile) {
    for (int i = 0; i < 12; i++) {
        const ridge_aggregate aggregate =
            (ridge_aggregate[]){RIDGE_WINDOW_MIN, RIDGE_WINDOW_MEAN, RIDGE_WINDOW_VAR}[i % 3];
        const sliding_shape s = image_shape(3, random_between(500, 900), 1, random_between(1, 3),
                                            random_between(60 + 80 * i, 140 + 80 * i));
        run_trial(context, start_trial(&s, aggregate, ONE_OF(image_types), false));
    }
}

TEST(each_way_to_rank_is_taken) {
    const struct {
        ridge_type type;
        int height, width;
        bool has_footprint;
        const char *on_cpu, *on_gpu;
    } cases[] = {{RIDGE_U16, 3, 4, true, "sorting network", NULL},
                 {RIDGE_I8, 39, 23, false, "column histograms", "sliding histograms"},
                 {RIDGE_U8, 26, 35, true, "ordinal transform", "radix selection"},
                 {RIDGE_F32, 17, 17, false, "ordinal transform", "bit planes"},
                 {RIDGE_U64, 9, 32, true, "ordinal transform", "bit planes"},
                 {RIDGE_F64, 301, 1, false, "ordinal transform", "radix selection"}};
    for (int i = 0; i < (fake_driver() ? 1 : 2) * RL_COUNT(cases); i++) {
        const int own = i % RL_COUNT(cases);
        const sliding_shape s =
            image_shape(affordable(own == 1 ? 4 : 40), affordable(own == 1 ? 600 : 90), 1,
                        cases[own].height, cases[own].width);
        const char *path = run_trial(context, start_trial(&s, RIDGE_WINDOW_MEDIAN, cases[own].type,
                                                          cases[own].has_footprint));
        const char *expected =
            test_device() == RIDGE_DEVICE_CPU ? cases[own].on_cpu : cases[own].on_gpu;
        if (expected)
            assert_string_equal(path, expected);
    }
}

static void run_on_vector(ridge_context *context, ridge_aggregate aggregate, ridge_type type,
                          const void *values, void *results, int64_t count, int64_t length) {
    const ridge_array image = ridge_dense(values, type, 1, &count);
    const ridge_array out = ridge_dense(results, type, 1, &count);
    const ridge_window_options options = {sizeof options, .lengths = {length}};
    assert_ok(context, ridge_window(context, &image, aggregate, &out, &options));
}

TEST(integers_of_64_bits_keep_their_last_digit) {
    const uint64_t top = UINT64_MAX, values[] = {top - 1, top - 3, top, 0, top - 2};
    uint64_t got[5];
    SET(context, verify, 1);
    run_on_vector(context, RIDGE_WINDOW_MEDIAN, RIDGE_U64, values, got, 5, 3);
    assert_memory_equal(got, ((uint64_t[]){top - 1, top - 1, top - 3, top - 2, top - 2}),
                        sizeof got);
}

TEST(minus_zero_lies_below_zero) {
    const float values[] = {0.0F, -0.0F, 0.0F};
    float got[3] = {0};
    run_on_vector(context, RIDGE_WINDOW_MIN, RIDGE_F32, values, got, 3, 3);
    assert_true(signbit(got[0]) && signbit(got[2]));
    run_on_vector(context, RIDGE_WINDOW_MAX, RIDGE_F32, values, got, 3, 3);
    assert_false(signbit(got[1]));
}

TEST(an_opening_of_even_length_does_not_shift_what_it_keeps) {
    const int16_t values[] = {0, 0, 5, 5, 0, 7, 0, 0}, opened[] = {0, 0, 5, 5, 0, 0, 0, 0};
    const int16_t closed[] = {0, 0, 5, 5, 5, 7, 0, 0};
    int16_t got[8];
    run_on_vector(context, RIDGE_WINDOW_OPEN, RIDGE_I16, values, got, 8, 2);
    assert_memory_equal(got, opened, sizeof got);
    run_on_vector(context, RIDGE_WINDOW_CLOSE, RIDGE_I16, values, got, 8, 2);
    assert_memory_equal(got, closed, sizeof got);
}

TEST(a_variance_loses_nothing_to_an_offset_or_to_a_distant_spike) {
    enum { COUNT = 300, LENGTH = 9 };
    double values[COUNT], got[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (i < COUNT / 2 ? 0x1p50 : -0x1p40) + (i < 250 ? i % 3 : 0);
    values[20] = 1e150;
    run_on_vector(context, RIDGE_WINDOW_VAR, RIDGE_F64, values, got, COUNT, LENGTH);
    for (int i = 30; i < 240; i++)
        if (abs(i - COUNT / 2) > LENGTH)
            assert_true(fabs(got[i] - 2.0 / 3) < 4 * DBL_EPSILON);
    assert_true(got[280] == 0);
}

TEST(the_bits_depend_on_no_thread_count_or_budget) {
    const ridge_aggregate aggregates[] = {RIDGE_WINDOW_MEAN, RIDGE_WINDOW_STD, RIDGE_WINDOW_OPEN};
    const int64_t shape[] = {affordable(40), 70, 150};
    test_array image = make_array(RIDGE_F64, 3, shape, ROW_MAJOR);
    test_array one = make_array(RIDGE_F64, 3, shape, ROW_MAJOR);
    test_array many = make_array(RIDGE_F64, 3, shape, ROW_MAJOR);
    fill_random(&image.host, -1, 1);
    const ridge_window_options options = {
        sizeof options, {3, {0, 1, 2}}, {5, 7, 9}, .border = RIDGE_BORDER_WRAP};
    for (int i = 0; i < RL_COUNT(aggregates); i++) {
        SET(context, threads, 1);
        SET(context, gpu_memory, 0);
        assert_ok(context, ridge_window(context, &image.host, aggregates[i], &one.host, &options));
        SET(context, threads, 7);
        SET(context, gpu_memory, 150000);
        assert_ok(context, ridge_window(context, &image.host, aggregates[i], &many.host, &options));
        assert_same_elements(&one.host, &many.host);
    }
    free_array(context, &image);
    free_array(context, &one);
    free_array(context, &many);
}

TEST(wrong_arguments_are_refused) {
    uint8_t pixels[12] = {0}, results[48];
    const ridge_array image = ridge_matrix(pixels, RIDGE_U8, 3, 4);
    const ridge_array out = ridge_matrix(results, RIDGE_U8, 3, 4);
    const ridge_array wide = ridge_matrix(results, RIDGE_U32, 3, 4);
    const ridge_array vector = ridge_dense(pixels, RIDGE_U8, 1, &(int64_t){3});
#define REFUSES(words, aggregate, target, ...)                                                     \
    assert_refused(                                                                                \
        context,                                                                                   \
        ridge_window(context, &image, RIDGE_WINDOW_##aggregate, &(target),                         \
                     &(ridge_window_options){sizeof(ridge_window_options), __VA_ARGS__}),          \
        words)
    REFUSES("at least 1", MIN, out, .lengths = {3});
    REFUSES("too large", MIN, out, .lengths = {INT64_MAX, INT64_MAX});
    REFUSES("median", MEDIAN, out, .lengths = {1025, 1025});
    REFUSES("no axis 2", MIN, out, {1, {2}}, {3});
    REFUSES("twice", MIN, out, {2, {1, -1}}, {3, 3});
    REFUSES("at most 4", MIN, out, {5});
    REFUSES("all zeros", MIN, out, .footprint = &image);
    REFUSES("both", MIN, out, .lengths = {3, 3}, .footprint = &image);
    REFUSES("2 axes", MIN, out, .footprint = &vector);
    REFUSES("cannot hold", MIN, out, .lengths = {3, 3}, .fill = 256);
    REFUSES("cannot hold", MAX, out, .lengths = {3, 3}, .fill = 0.5);
    REFUSES("constant", MIN, out, .lengths = {3, 3}, .border = RIDGE_BORDER_WRAP, .fill = 1);
    REFUSES("-100 to 100", PERCENTILE, out, .lengths = {3, 3}, .percentile = NAN);
    REFUSES("takes a percentile", MEDIAN, out, .lengths = {3, 3}, .percentile = 10);
    REFUSES("picks", MIN, wide, .lengths = {3, 3});
    REFUSES("u32", SUM, wide, .lengths = {3, 3});
    REFUSES("overlap", MIN, image, .lengths = {3, 3});
    assert_refused(context, ridge_window(context, &image, 0, &out, NULL), "ridge_aggregate");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(small_windows_along_any_axes),
        CASE(several_tiles_each_way),
        CASE(large_windows_and_those_larger_than_the_array),
        CASE(the_medians_of_small_squares),
        CASE(the_network_of_five_by_five_is_right_for_every_pattern_of_two_values),
        CASE(every_length_along_a_row_and_down_a_column),
        CASE(rectangles_wider_than_a_tile),
        CASE(each_way_to_rank_is_taken),
        CASE(integers_of_64_bits_keep_their_last_digit),
        CASE(minus_zero_lies_below_zero),
        CASE(an_opening_of_even_length_does_not_shift_what_it_keeps),
        CASE(a_variance_loses_nothing_to_an_offset_or_to_a_distant_spike),
        CASE(the_bits_depend_on_no_thread_count_or_budget),
        CASE(wrong_arguments_are_refused),
    };
    return RUN_TESTS(tests);
}
