/* Products against their definition. Runs on: every_isa gpu fake_gpu. */
#include "support/arrays.h"

static ridge_array vector_of(const void *data, ridge_type type, int64_t length) {
    return ridge_dense(data, type, 1, &length);
}

static const ridge_matvec_options transposed = {.size = sizeof transposed, .transpose = 1};

/* Small, tall, wide, and past the length of a block in either direction. */
static void random_shape(int64_t shape[2]) {
    static const int64_t most[][2] = {{3, 3}, {70, 70}, {300, 300}, {6, 9000}, {40, 5000}};
    const int64_t kind = random_between(0, RL_COUNT(most) - 1), first = one_in(2);
    shape[first] = random_between(1, most[kind][0]);
    shape[!first] = random_between(1, most[kind][1]);
}

static void fill_bits(const ridge_array *array, int bits) {
    const double most = ldexp(1, bits) - 1;
    fill_random(array, one_in(2) ? -most : most / 2, most);
}

typedef struct problem {
    test_array a, x, y;
    ridge_matvec_options options;
} problem;

static problem make_problem(ridge_type a, ridge_type x, ridge_type y) {
    int64_t shape[2];
    random_shape(shape);
    const bool transpose = one_in(2);
    return (problem){make_array(a, 2, shape, one_in(2) ? ANY_DENSE : ANY_VIEW),
                     make_array(x, 1, &shape[!transpose], ANY_VIEW),
                     make_array(y, 1, &shape[transpose], ANY_VIEW),
                     {.size = sizeof(ridge_matvec_options), .transpose = transpose}};
}

static ridge_status multiply(ridge_context *context, problem *p) {
    place_array(context, &p->a, random_memory());
    place_array(context, &p->x, random_memory());
    place_array(context, &p->y, random_memory());
    const ridge_status status =
        ridge_matvec(context, &p->a.given, &p->x.given, &p->y.given, &p->options);
    if (!status)
        fetch_array(context, &p->y);
    return status;
}

static void free_problem(ridge_context *context, problem *p) {
    free_array(context, &p->a);
    free_array(context, &p->x);
    free_array(context, &p->y);
}

static const int64_t *matrix_index(const problem *p, int64_t output, int64_t term, int64_t *index) {
    index[p->options.transpose] = output;
    index[!p->options.transpose] = term;
    return index;
}

TEST(integers_are_exact_or_name_the_first_row_that_overflows) {
    SET(context, verify, 1);
    int overflows = 0;
    const int trials = trial_count(fake_driver() ? 48 : 400);
    for (int trial = 0; trial < trials; trial++) {
        problem p = make_problem(RIDGE_U8 + trial % 8, random_between(RIDGE_U8, RIDGE_I64),
                                 one_in(4) ? RIDGE_I32 : RIDGE_I64);
        const int a_bits = (int)random_between(1, 52);
        fill_bits(&p.a.host, a_bits);
        fill_bits(&p.x.host, (int)random_between(1, rl_min(64 - a_bits, 52)));
        const ridge_status status = multiply(context, &p);
        int64_t failed_row = -1, index[2];
        for (int64_t i = 0; i < p.y.host.shape[0] && failed_row < 0; i++) {
            __int128 sum = 0;
            for (int64_t j = 0; j < p.x.host.shape[0]; j++)
                sum += (__int128)(int64_t)element(&p.a.host, matrix_index(&p, i, j, index)) *
                       (int64_t)element(&p.x.host, &j);
            if (sum != (p.y.host.type == RIDGE_I32 ? (int32_t)sum : (int64_t)sum))
                failed_row = i;
            else if (!status)
                assert_memory_equal(address_of(&p.y.host, &i), &sum,
                                    ridge_type_size(p.y.host.type));
        }
        if (failed_row >= 0) {
            assert_fails(context, status, RIDGE_ERROR_DATA, "overflow");
            assert_int_equal(report_of(context).failed_row, failed_row);
            overflows++;
        } else {
            assert_ok(context, status);
            assert_gaps_untouched(&p.y);
        }
        free_problem(context, &p);
    }
    /* A shortened run may meet none. */
    assert_in_range(overflows, trials >= 48, trials / 2 + 1);
}

/* Each element and its partner, a half further on, meet opposite factors. The last term is left. */
TEST(the_largest_terms_cancel_exactly) {
    enum { HALF = 4500, TERMS = 2 * HALF + 1 };
    static int64_t x[TERMS];
    for (int64_t j = 0; j < HALF; j++)
        x[j + HALF] = -(x[j] = INT64_MAX);
    x[TERMS - 1] = -7;
    const ridge_array factors = vector_of(x, RIDGE_I64, TERMS);
    SET(context, verify, 1);
    for (int trial = 0; trial < 32; trial++) {
        const ridge_type type = RIDGE_U8 + trial / 2 % 8;
        const int64_t outputs = trial < 16 ? 3 : 6;
        const int64_t size = ridge_type_size(type);
        const bool transpose = trial % 2;
        test_array a = make_array(
            type, 2, transpose ? (int64_t[]){TERMS, outputs} : (int64_t[]){outputs, TERMS},
            ROW_MAJOR);
        const uint64_t top = (uint64_t)1 << (8 * size - 1), extremes[] = {~0ULL, top, top - 1};
        for (int64_t i = 0; i < outputs; i++)
            for (int64_t j = 0; j < TERMS; j++) {
                const uint64_t bits = j < TERMS - 1 ? extremes[i % 3] : (uint64_t)i + 1;
                memcpy(address_of(&a.host, transpose ? (int64_t[]){j, i} : (int64_t[]){i, j}),
                       &bits, (size_t)size);
            }
        int32_t y[6];
        const ridge_array out = vector_of(y, RIDGE_I32, outputs);
        assert_ok(context,
                  ridge_matvec(context, &a.host, &factors, &out, transpose ? &transposed : NULL));
        assert_memory_equal(y, ((int32_t[]){-7, -14, -21, -28, -35, -42}), outputs * sizeof *y);
        free_array(context, &a);
    }
}

/* The same in i32 alone, whose many long lines have a GPU kernel of their own. */
TEST(many_long_lines_of_i32_cancel_exactly_or_overflow) {
    enum { ROWS = 1025, MOST_TERMS = 32767 };
    static int32_t x[MOST_TERMS];
    const int64_t terms = test_device() == RIDGE_DEVICE_GPU && !fake_driver() ? MOST_TERMS : 1031;
    test_array a = make_array(RIDGE_I32, 2, (int64_t[]){ROWS, terms}, ROW_MAJOR);
    for (int64_t j = 0; j < terms; j++) {
        x[j] = j == terms - 1 ? -7 : j < terms / 2 ? INT32_MAX : -INT32_MAX;
        for (int64_t i = 0; i < ROWS; i++)
            set_element(&a.host, (int64_t[]){i, j},
                        j == terms - 1 ? (double)i : (double[]){1, INT32_MIN, INT32_MAX}[i % 3]);
    }
    int64_t y[ROWS];
    const ridge_array factors = vector_of(x, RIDGE_I32, terms), out = vector_of(y, RIDGE_I64, ROWS);
    assert_ok(context, ridge_matvec(context, &a.host, &factors, &out, NULL));
    for (int64_t i = 0; i < ROWS; i++)
        assert_int_equal(y[i], -7 * i);
    for (int64_t j = 0; j < terms; j++)
        x[j] = INT32_MIN;
    assert_fails(context, ridge_matvec(context, &a.host, &factors, &out, NULL), RIDGE_ERROR_DATA,
                 "overflow in row 1,");
    free_array(context, &a);
}

TEST(many_long_lines_of_narrow_integers_begin_anywhere_in_a_word) {
    const ridge_type types[] = {RIDGE_U8, RIDGE_I16, RIDGE_I8, RIDGE_U16};
    SET(context, verify, 1);
    for (int trial = 0; trial < (test_device() == RIDGE_DEVICE_GPU && !fake_driver() ? 8 : 1);
         trial++) {
        const ridge_type type = types[trial / 2];
        const int64_t shape[] = {2049 + trial, trial == 1 ? 32767 : 4097 + 2 * trial};
        problem p = {make_array(type, 2, shape, ROW_MAJOR),
                     make_array(trial % 2 ? type : RIDGE_I32, 1, &shape[1], ROW_MAJOR),
                     make_array(RIDGE_I64, 1, shape, ANY_VIEW),
                     {.size = sizeof p.options}};
        fill_bits(&p.a.host, 16);
        fill_bits(&p.x.host, 31);
        assert_ok(context, multiply(context, &p));
        assert_gaps_untouched(&p.y);
        free_problem(context, &p);
    }
}

TEST(sums_at_the_edge_of_their_type_fit_and_one_more_does_not) {
    static const struct {
        int64_t a[4], x[4], y;
        ridge_type type;
        bool fits;
    } cases[] = {
        {{INT64_MAX - 1, 1}, {1, 1}, INT64_MAX, RIDGE_I64, true},
        {{INT64_MAX, 1}, {1, 1}, 0, RIDGE_I64, false},
        {{1}, {INT64_MIN}, INT64_MIN, RIDGE_I64, true},
        {{-1}, {INT64_MIN}, 0, RIDGE_I64, false},
        {{INT32_MIN}, {1}, INT32_MIN, RIDGE_I32, true},
        {{INT32_MIN}, {-1}, 0, RIDGE_I32, false},
        {{2147483647, -2147483646}, {2147483645, 2147483646}, -1, RIDGE_I32, true},
        /* 2^64 and 2^128, which would wrap to 0. */
        {{1LL << 32}, {1LL << 32}, 0, RIDGE_I64, false},
        {{INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN},
         {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN},
         0,
         RIDGE_I64,
         false},
    };
    for (int i = 0; i < RL_COUNT(cases); i++) {
        int64_t y = 0;
        const ridge_array a = ridge_matrix(cases[i].a, RIDGE_I64, 1, 4);
        const ridge_array x = vector_of(cases[i].x, RIDGE_I64, 4);
        const ridge_array out = vector_of(&y, cases[i].type, 1);
        assert_fails(context, ridge_matvec(context, &a, &x, &out, NULL),
                     cases[i].fits ? RIDGE_OK : RIDGE_ERROR_DATA, cases[i].fits ? "" : "row 0");
        if (cases[i].fits)
            assert_memory_equal(&y, &cases[i].y, ridge_type_size(cases[i].type));
    }
}

TEST(floats_follow_the_blas_form) {
    SET(context, verify, 1);
    for (int trial = 0; trial < trial_count(fake_driver() ? 40 : 400); trial++) {
        const ridge_type real = one_in(2) ? RIDGE_F32 : RIDGE_F64;
        problem p = trial % 2 ? make_problem(real, real, real)
                              : make_problem(RIDGE_U8 + trial / 2 % 10,
                                             random_between(RIDGE_U8, RIDGE_F64), real);
        fill_random(&p.a.host, -200, 200);
        fill_random(&p.x.host, -200, 200);
        p.options.alpha = one_in(2) ? 0 : random_real(-2, 2);
        p.options.beta = one_in(2) ? 0 : random_real(-2, 2);
        const int64_t outputs = p.y.host.shape[0], terms = p.x.host.shape[0];
        double *old = calloc((size_t)outputs, sizeof *old);
        if (p.options.beta != 0)
            fill_random(&p.y.host, -1e5, 1e5);
        for (int64_t i = 0; i < outputs && p.options.beta != 0; i++)
            old[i] = p.options.beta * element(&p.y.host, &i);
        assert_ok(context, multiply(context, &p));
        for (int64_t i = 0, index[2]; i < outputs; i++) {
            long double sum = old[i], size = fabs(old[i]);
            for (int64_t j = 0; j < terms; j++) {
                const long double term = (long double)(p.options.alpha != 0 ? p.options.alpha : 1) *
                                         element(&p.a.host, matrix_index(&p, i, j, index)) *
                                         element(&p.x.host, &j);
                sum += term;
                size += fabsl(term);
            }
            const double epsilon = real == RIDGE_F32 ? 0x1p-23 : 0x1p-52;
            assert_true(fabsl(element(&p.y.host, &i) - sum) <= (terms + 4) * epsilon * size);
        }
        assert_gaps_untouched(&p.y);
        free(old);
        free_problem(context, &p);
    }
}

/* Kernels and launches that only large matrices reach. The fake GPU has time for one. */
TEST(large_matrices_agree_with_the_reference) {
    static const struct {
        int64_t shape[2];
        ridge_type a, x, y;
    } cases[] = {
        {{1030, 2100}, RIDGE_F32, RIDGE_F32, RIDGE_F32},
        {{1030, 4100}, RIDGE_F32, RIDGE_F64, RIDGE_F64},
        {{2100, 2050}, RIDGE_F64, RIDGE_F64, RIDGE_F64},
        {{1031, 4100}, RIDGE_I32, RIDGE_I32, RIDGE_I64},
        {{60001, 130}, RIDGE_I32, RIDGE_I64, RIDGE_I64},
        {{2100, 2500}, RIDGE_U8, RIDGE_I64, RIDGE_I64},
        {{3000001, 2}, RIDGE_F64, RIDGE_F64, RIDGE_F64},
        {{9, 70001}, RIDGE_U32, RIDGE_I16, RIDGE_I64},
        {{3, 4000001}, RIDGE_I16, RIDGE_I64, RIDGE_I64},
    };
    SET(context, verify, 1);
    for (int trial = 0; trial < (fake_driver() ? 1 : 2 * RL_COUNT(cases)); trial++) {
        const int64_t *shape = cases[trial / 2].shape;
        const bool transpose = trial % 2;
        problem p = {make_array(cases[trial / 2].a, 2, shape, ROW_MAJOR),
                     make_array(cases[trial / 2].x, 1, &shape[!transpose], ANY_VIEW),
                     make_array(cases[trial / 2].y, 1, &shape[transpose], ANY_VIEW),
                     {.size = sizeof p.options, .transpose = transpose}};
        fill_random(&p.a.host, -100, 100);
        fill_random(&p.x.host, -0x1p42, 0x1p42);
        place_array(context, &p.a, test_device() == RIDGE_DEVICE_GPU ? RIDGE_MEMORY_GPU : 0);
        place_array(context, &p.x, p.a.given.memory);
        assert_ok(context, ridge_matvec(context, &p.a.given, &p.x.given, &p.y.host, &p.options));
        assert_gaps_untouched(&p.y);
        free_problem(context, &p);
    }
}

TEST(an_infinity_reaches_only_its_own_output) {
    const float a[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, INFINITY}}, x[] = {1, 1, 1};
    float y[3];
    const ridge_array matrix = ridge_matrix(a, RIDGE_F32, 3, 3);
    const ridge_array in = vector_of(x, RIDGE_F32, 3), out = vector_of(y, RIDGE_F32, 3);
    assert_ok(context, ridge_matvec(context, &matrix, &in, &out, NULL));
    assert_memory_equal(y, ((float[]){6, 15, INFINITY}), sizeof y);
    assert_ok(context, ridge_matvec(context, &matrix, &in, &out, &transposed));
    assert_memory_equal(y, ((float[]){12, 15, INFINITY}), sizeof y);
}

TEST(no_terms_or_a_zero_alpha_leave_beta_times_y) {
    const double a[] = {NAN, NAN}, x[] = {NAN};
    double y[] = {1, 2};
    const ridge_array out = vector_of(y, RIDGE_F64, 2);
    ridge_array matrix = ridge_matrix(a, RIDGE_F64, 2, 1), in = vector_of(x, RIDGE_F64, 1);
    const ridge_matvec_options options = {.size = sizeof options, .has_alpha = 1, .beta = 3};
    assert_ok(context, ridge_matvec(context, &matrix, &in, &out, &options));
    assert_memory_equal(y, ((double[]){3, 6}), sizeof y);
    matrix.shape[1] = in.shape[0] = 0;
    assert_ok(context, ridge_matvec(context, &matrix, &in, &out, NULL));
    assert_memory_equal(y, ((double[]){0, 0}), sizeof y);
    assert_ok(context, ridge_matvec(context, &matrix, &out, &in, &transposed));
}

TEST(bits_depend_on_neither_threads_nor_budget_nor_where_the_rows_lie) {
    static const int64_t shapes[][2] = {{331, 501}, {7, 30001}, {20003, 9}, {3, 20011}};
    for (int trial = 0; trial < 2 * RL_COUNT(shapes); trial++) {
        const int64_t *shape = shapes[trial / 2];
        const ridge_matvec_options *options = trial % 2 ? &transposed : NULL;
        test_array a = make_array(RIDGE_F32, 2, shape, ROW_MAJOR);
        test_array x = make_array(RIDGE_F32, 1, &shape[!options], ROW_MAJOR);
        test_array first = make_array(RIDGE_F32, 1, &shape[!!options], ROW_MAJOR);
        fill_random(&a.host, -1, 1);
        fill_random(&x.host, -1, 1);
        SET(context, gpu_memory, 0);
        SET(context, threads, 1);
        place_array(context, &a, test_device() == RIDGE_DEVICE_GPU ? RIDGE_MEMORY_GPU : 0);
        assert_ok(context, ridge_matvec(context, &a.given, &x.host, &first.host, options));
        place_array(context, &a, RIDGE_MEMORY_HOST);

        const void **rows = calloc((size_t)shape[0], sizeof *rows);
        for (int64_t i = 0; i < shape[0]; i++) {
            const size_t bytes = (size_t)a.host.strides[0];
            rows[i] = memcpy(malloc(bytes), address_of(&a.host, (int64_t[]){i, 0}), bytes);
        }
        const ridge_row_pointers scattered = {rows, RIDGE_F32, shape[0], shape[1]};
        SET(context, threads, 5);
        SET(context, verify, 1);
        for (int variant = 0; variant < 2; variant++) {
            test_array y = make_array(RIDGE_F32, 1, &shape[!!options], ANY_VIEW);
            SET(context, gpu_memory, variant ? 400000 : 100000);
            assert_ok(context,
                      variant ? ridge_matvec_rows(context, &scattered, &x.host, &y.host, options)
                              : ridge_matvec(context, &a.host, &x.host, &y.host, options));
            assert_same_elements(&y.host, &first.host);
            free_array(context, &y);
        }
        for (int64_t i = 0; i < shape[0]; i++)
            free((void *)rows[i]);
        free((void *)rows);
        free_array(context, &a);
        free_array(context, &x);
        free_array(context, &first);
    }
}

static ridge_array resident(ridge_context *context, ridge_array host) {
    ridge_array copy = host;
    copy.memory = test_device() == RIDGE_DEVICE_GPU ? RIDGE_MEMORY_GPU : RIDGE_MEMORY_HOST;
    assert_ok(context, ridge_alloc(context, &copy));
    assert_ok(context, ridge_copy(context, &host, &copy));
    return copy;
}

TEST(a_result_feeds_the_next_product_without_waiting_until_it_overflows) {
    int64_t pair[] = {1, 0};
    const ridge_array host = vector_of(pair, RIDGE_I64, 2);
    const ridge_array a = resident(context, ridge_matrix((uint8_t[]){1, 1, 1, 0}, RIDGE_U8, 2, 2));
    const ridge_array v[] = {resident(context, host), resident(context, host)};
    SET(context, stream, test_device() == RIDGE_DEVICE_GPU ? RIDGE_STREAM_LEGACY : NULL);
    const fake_control *fake = fake_driver();
    int64_t handles = 0;
    for (int i = 0; i < 91; i++) {
        assert_ok(context, ridge_matvec(context, &a, &v[i % 2], &v[!(i % 2)], NULL));
        if (fake && !i)
            handles = fake->live_handles;
    }
    if (fake) {
        assert_int_equal(fake->queued, 91);
        assert_int_equal(fake->live_handles, handles);
    }
    assert_ok(context, ridge_copy(context, &v[1], &host));
    assert_int_equal(pair[0], 7540113804746346429); /* The last Fibonacci number to fit. */
    const ridge_status status = ridge_matvec(context, &a, &v[1], &v[0], NULL);
    assert_fails(context, status ? status : ridge_synchronize(context), RIDGE_ERROR_DATA,
                 "overflow in row 0");
}

TEST(placement_counts_the_products_that_follow) {
    enum { ORDER = 1400 };
    test_array a = make_array(RIDGE_U8, 2, (int64_t[]){ORDER, ORDER}, ROW_MAJOR);
    static int32_t x[ORDER], y[ORDER];
    const ridge_array in = vector_of(x, RIDGE_I32, ORDER), out = vector_of(y, RIDGE_I32, ORDER);
    SET(context, device, RIDGE_DEVICE_AUTO);
    SET(context, threads, 16);
    assert_ok(context, ridge_matvec(context, &a.host, &in, &out, NULL));
    assert_int_equal(report_of(context).device, RIDGE_DEVICE_CPU);
    if (test_device() == RIDGE_DEVICE_GPU) {
        SET(context, expected_calls, 100000);
        assert_ok(context, ridge_matvec(context, &a.host, &in, &out, NULL));
        assert_int_equal(report_of(context).device, RIDGE_DEVICE_GPU);
    }
    free_array(context, &a);
}

TEST(wrong_arguments_are_refused_with_their_sizes) {
    int64_t data[12] = {0};
    const ridge_array a = ridge_matrix(data, RIDGE_I64, 2, 3);
    const ridge_array x = ridge_matrix(data + 6, RIDGE_I64, 3, 1);
    const ridge_array y = ridge_matrix(data + 9, RIDGE_I64, 1, 2);
    const ridge_array floats = vector_of(data + 6, RIDGE_F64, 3);
    const ridge_array bytes = vector_of(data + 9, RIDGE_U8, 2);
    const ridge_array inside = vector_of(data + 4, RIDGE_I64, 2);
    const ridge_matvec_options scaled = {.size = sizeof scaled, .alpha = 2};
    assert_ok(context, ridge_matvec(context, &a, &x, &y, NULL));
    assert_refused(context, ridge_matvec(context, &a, &x, &y, &transposed),
                   "x has length 3, but the 2x3 matrix, transposed, needs 2");
    assert_refused(context, ridge_matvec(context, &a, &x, &floats, NULL), "y has length 3");
    assert_refused(context, ridge_matvec(context, &a, &a, &y, NULL), "x is 2x3, but must be a");
    assert_refused(context, ridge_matvec(context, &floats, &x, &y, NULL), "two axes");
    assert_refused(context, ridge_matvec(context, &a, &floats, &y, NULL), "needs integer inputs");
    assert_refused(context, ridge_matvec(context, &a, &x, &bytes, NULL), "y is u8");
    assert_refused(context, ridge_matvec(context, &a, &x, &y, &scaled), "alpha and beta need");
    assert_refused(context, ridge_matvec(context, &a, &x, &inside, NULL), "y overlaps a");
    assert_refused(context, ridge_matvec(context, NULL, &x, &y, NULL), "a is NULL");

    const void *rows[] = {data, data + 3};
    const ridge_row_pointers scattered = {rows, RIDGE_I64, 2, 3};
    assert_refused(context, ridge_matvec_rows(context, &scattered, &x, &inside, NULL),
                   "a row of a");
    rows[1] = NULL;
    assert_refused(context, ridge_matvec_rows(context, &scattered, &x, &y, NULL), "[1] is NULL");

    ridge_array described;
    assert_ok(context, ridge_matvec_shape(context, &a, &floats, &described, NULL));
    assert_true(described.type == RIDGE_F64 && described.ndim == 1 && described.shape[0] == 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(integers_are_exact_or_name_the_first_row_that_overflows),
        CASE(the_largest_terms_cancel_exactly),
        CASE(many_long_lines_of_i32_cancel_exactly_or_overflow),
        CASE(many_long_lines_of_narrow_integers_begin_anywhere_in_a_word),
        CASE(sums_at_the_edge_of_their_type_fit_and_one_more_does_not),
        CASE(floats_follow_the_blas_form),
        CASE(large_matrices_agree_with_the_reference),
        CASE(an_infinity_reaches_only_its_own_output),
        CASE(no_terms_or_a_zero_alpha_leave_beta_times_y),
        CASE(bits_depend_on_neither_threads_nor_budget_nor_where_the_rows_lie),
        CASE(a_result_feeds_the_next_product_without_waiting_until_it_overflows),
        CASE(placement_counts_the_products_that_follow),
        CASE(wrong_arguments_are_refused_with_their_sizes),
    };
    return RUN_TESTS(tests);
}
