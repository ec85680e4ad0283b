/* Sparse products against their definition. Runs on: every_isa gpu fake_gpu. */
#include "support/sparse.h"

typedef enum pattern { TINY, SCATTERED, BANDED, SKEWED, WIDE, HOLLOW, PATTERNS } pattern;

static void add_row(test_sparse *m, int64_t row, int64_t count, int64_t low, int64_t high) {
    for (; count; count--)
        add_entry(m, row, random_between(low, high), 0);
}

/* Each reaches another part of the layout, or of the cut into blocks. */
static test_sparse random_pattern(pattern kind, int64_t scale) {
    const int64_t rows = kind == TINY     ? random_between(1, 4)
                         : kind == HOLLOW ? 100 * scale
                                          : random_between(scale / 4, scale);
    const int64_t columns = kind == TINY     ? random_between(1, 4)
                            : kind == BANDED ? rows + random_between(-20, 20)
                            : kind == WIDE   ? 200000
                                             : random_between(1, 4 * scale);
    test_sparse m = {{rows, rl_max(columns, 1)}};
    const int64_t last = m.shape[1] - 1, offsets[] = {0, 1, -1, random_between(-40, 40), 7};
    for (int64_t row = 0; row < rows; row++)
        if (kind == BANDED) {
            for (int i = 0; i < RL_COUNT(offsets); i++)
                if (row + offsets[i] >= 0 && row + offsets[i] <= last && !one_in(9))
                    add_entry(&m, row, row + offsets[i], 0);
        } else if (kind == HOLLOW) {
            add_row(&m, row, one_in(40 * scale) ? 300 : one_in(500), 0, last);
        } else if (kind >= SKEWED && one_in(60)) {
            add_row(&m, row, random_between(100, one_in(4) ? 20 * scale : 200), 0,
                    one_in(2) ? last : last / 5);
        } else {
            add_row(&m, row, random_between(0, one_in(9) ? 40 : 5), 0, last);
        }
    add_entry(&m, rows - 1, last, 0);
    if (one_in(2))
        shuffle_entries(&m);
    return m;
}

typedef struct problem {
    test_sparse a;
    test_array x, y;
    ridge_matvec_options options;
} problem;

static problem make_problem(pattern kind, int64_t scale, const ridge_type types[3], int bits) {
    problem p = {random_pattern(kind, scale), .options = {sizeof p.options, one_in(3)}};
    const double most = ldexp(1, bits);
    const bool are_whole = types[0] < RIDGE_F32 || one_in(2);
    for (int64_t i = 0; i < p.a.count; i++)
        p.a.entries[i].value =
            are_whole ? trunc(random_real(-most, most)) : random_real(-most, most);
    const layout how = one_in(3) ? ANY_VIEW : ROW_MAJOR;
    store_sparse(&p.a, random_between(RIDGE_SPARSE_CSR, RIDGE_SPARSE_COO), types[0], how);
    p.x = make_array(types[1], 1, &p.a.shape[!p.options.transpose], how);
    p.y = make_array(types[2], 1, &p.a.shape[p.options.transpose], how);
    fill_random(&p.x.host, -most, most);
    return p;
}

static ridge_status multiply(ridge_context *context, problem *p, bool analyses) {
    place_sparse(context, &p->a);
    place_array(context, &p->x, random_memory());
    place_array(context, &p->y, random_memory());
    if (analyses)
        RL_TRY(ridge_sparse_analyse(context, &p->a.given, NULL));
    RL_TRY(ridge_sparse_matvec(context, &p->a.given, &p->x.given, &p->y.given, &p->options));
    fetch_array(context, &p->y);
    return RIDGE_OK;
}

static void free_problem(ridge_context *context, problem *p) {
    free_sparse(context, &p->a);
    free_array(context, &p->x);
    free_array(context, &p->y);
}

static int64_t usual_scale(void) {
    return !fake_driver() && one_in(6) ? 9000 : 200;
}

TEST(floats_follow_the_blas_form_in_any_format_and_layout) {
    SET(context, verify, 1);
    for (int trial = 0; trial < trial_count(fake_driver() ? 48 : 180); trial++) {
        const ridge_type real = one_in(2) ? RIDGE_F32 : RIDGE_F64;
        const bool is_mixed = one_in(3);
        const ridge_type types[] = {is_mixed ? random_between(RIDGE_U8, RIDGE_F64) : real,
                                    is_mixed ? random_between(RIDGE_U8, RIDGE_F64) : real, real};
        const pattern kind = trial / 2 % PATTERNS;
        problem p = make_problem(kind, kind >= SKEWED ? 300 : usual_scale(), types, 7);
        const double alpha = p.options.alpha = one_in(2) ? 1 : random_real(-2, 2);
        const double beta = p.options.beta = one_in(2) ? 0 : random_real(-2, 2);
        const int64_t outputs = p.y.host.shape[0];
        struct {
            long double sum, size, terms;
        } *expected = calloc((size_t)outputs, sizeof *expected);
        if (beta != 0)
            fill_random(&p.y.host, -1e4, 1e4);
        for (int64_t i = 0; i < outputs && beta != 0; i++)
            expected[i].size = fabsl(expected[i].sum = (long double)beta * element(&p.y.host, &i));
        for (const entry *e = p.a.entries; e < p.a.entries + p.a.count; e++) {
            const long double term =
                (long double)alpha * e->value * element(&p.x.host, &e->place[!p.options.transpose]);
            expected[e->place[p.options.transpose]].sum += term;
            expected[e->place[p.options.transpose]].size += fabsl(term);
            expected[e->place[p.options.transpose]].terms++;
        }
        assert_ok(context, multiply(context, &p, trial % 2));
        const double epsilon = real == RIDGE_F32 ? 0x1p-23 : 0x1p-52;
        for (int64_t i = 0; i < outputs; i++)
            assert_true(fabsl(element(&p.y.host, &i) - expected[i].sum) <=
                        (expected[i].terms + 4) * epsilon * expected[i].size);
        assert_gaps_untouched(&p.y);
        free(expected);
        free_problem(context, &p);
    }
}

TEST(integers_are_exact_or_name_the_first_row_that_overflows) {
    SET(context, verify, 1);
    int overflows = 0;
    const int trials = trial_count(fake_driver() ? 24 : 120);
    for (int trial = 0; trial < trials; trial++) {
        const ridge_type same = one_in(2) ? RIDGE_I32 : RIDGE_I64;
        const ridge_type types[] = {one_in(2) ? same : random_between(RIDGE_U8, RIDGE_I64),
                                    one_in(2) ? same : random_between(RIDGE_U8, RIDGE_I64),
                                    one_in(3) ? RIDGE_I32 : RIDGE_I64};
        problem p = make_problem(trial / 2 % PATTERNS, 300, types,
                                 types[2] == RIDGE_I32 ? 14 : (int)random_between(26, 31));
        __int128 *sums = calloc((size_t)p.y.host.shape[0], sizeof *sums);
        for (const entry *e = p.a.entries; e < p.a.entries + p.a.count; e++)
            sums[e->place[p.options.transpose]] +=
                (__int128)(int64_t)e->value *
                (int64_t)element(&p.x.host, &e->place[!p.options.transpose]);
        const ridge_status status = multiply(context, &p, trial % 2);
        int64_t failed_row = -1;
        for (int64_t i = 0; i < p.y.host.shape[0] && failed_row < 0; i++)
            if (sums[i] != (types[2] == RIDGE_I32 ? (int32_t)sums[i] : (int64_t)sums[i]))
                failed_row = i;
            else if (!status)
                assert_memory_equal(address_of(&p.y.host, &i), &sums[i], ridge_type_size(types[2]));
        assert_fails(context, status, failed_row < 0 ? RIDGE_OK : RIDGE_ERROR_DATA,
                     failed_row < 0 ? "" : "overflow");
        assert_int_equal(report_of(context).failed_row, failed_row);
        overflows += failed_row >= 0;
        free(sums);
        free_problem(context, &p);
    }
    assert_in_range(overflows, trials >= 120, trials / 2 + 1);
}

TEST(repeats_whose_sum_would_overflow_stay_apart) {
    const int64_t values[] = {INT64_MAX, INT64_MAX, -INT64_MAX, 5}, x[] = {1, 2};
    ridge_sparse a = {sizeof a,
                      RIDGE_SPARSE_COO,
                      {1, 2},
                      ridge_matrix((int32_t[4]){0}, RIDGE_I32, 4, 1),
                      ridge_matrix((int32_t[]){0, 0, 1, 0}, RIDGE_I32, 4, 1),
                      ridge_matrix(values, RIDGE_I64, 4, 1)};
    int64_t y = 0;
    const ridge_array factors = ridge_matrix(x, RIDGE_I64, 2, 1);
    const ridge_array out = ridge_matrix(&y, RIDGE_I64, 1, 1);
    assert_ok(context, ridge_sparse_analyse(context, &a, NULL));
    assert_ok(context, ridge_sparse_matvec(context, &a, &factors, &out, NULL));
    assert_int_equal(y, 5);
}

static const ridge_type all_f64[] = {RIDGE_F64, RIDGE_F64, RIDGE_F64};

TEST(bits_depend_on_neither_threads_nor_budget) {
    for (int trial = 0; trial < trial_count(fake_driver() ? 4 : 16); trial++) {
        const pattern kind = SCATTERED + trial / 2 % 4;
        problem p = make_problem(kind,
                                 fake_driver()    ? 400
                                 : kind >= SKEWED ? 1500
                                                  : 60000,
                                 all_f64, 3);
        SET(context, threads, 1);
        SET(context, gpu_memory, 0);
        if (trial % 2)
            assert_ok(context, ridge_sparse_analyse(context, &p.a.given, NULL));
        assert_ok(context,
                  ridge_sparse_matvec(context, &p.a.given, &p.x.host, &p.y.host, &p.options));
        assert_ok(context, ridge_sparse_free(context, &p.a.given));
        test_array again = make_array(RIDGE_F64, 1, p.y.host.shape, ROW_MAJOR);
        SET(context, threads, (int)random_between(2, 9));
        if (trial % 2)
            assert_ok(context, ridge_sparse_analyse(context, &p.a.given, NULL));
        else
            SET(context, gpu_memory, 3 * p.a.count + 1024);
        assert_ok(context,
                  ridge_sparse_matvec(context, &p.a.given, &p.x.host, &again.host, &p.options));
        assert_same_elements(&again.host, &p.y.host);
        free_array(context, &again);
        free_problem(context, &p);
    }
}

TEST(an_infinity_reaches_only_the_rows_that_have_its_column) {
    for (int trial = 0; trial < 2 * PATTERNS; trial++) {
        problem p = make_problem(trial / 2, 200, all_f64, 3);
        bool *is_reached = calloc((size_t)p.y.host.shape[0], sizeof *is_reached);
        for (int64_t j = 0; j < p.x.host.shape[0]; j += random_between(1, 30))
            set_element(&p.x.host, &j, INFINITY);
        for (const entry *e = p.a.entries; e < p.a.entries + p.a.count; e++)
            is_reached[e->place[p.options.transpose]] |=
                isinf(element(&p.x.host, &e->place[!p.options.transpose])) != 0;
        assert_ok(context, multiply(context, &p, trial % 2));
        for (int64_t i = 0; i < p.y.host.shape[0]; i++)
            assert_int_equal(!isfinite(element(&p.y.host, &i)), is_reached[i]);
        free(is_reached);
        free_problem(context, &p);
    }
}

TEST(a_wrong_index_or_pointer_gives_its_row) {
    for (int trial = 0; trial < trial_count(fake_driver() ? 40 : 120); trial++) {
        problem p =
            make_problem(SCATTERED + trial % 3, trial % 3 == 2 ? 300 : usual_scale(), all_f64, 3);
        const int major = p.a.given.format == RIDGE_SPARSE_CSC;
        const int64_t at = random_between(0, p.a.count - 1), line = p.a.entries[at].place[major];
        const ridge_array *indices = &p.a.arrays[!major].host, *pointers = &p.a.arrays[major].host;
        const double far = indices->type == RIDGE_I64 ? 0x1p32 : 0x1p30;
        const char *words = "is out of range";
        if (p.a.given.format == RIDGE_SPARSE_COO || one_in(2)) {
            set_element(indices, &at,
                        (double[]){-1, (double)p.a.shape[!major], far}[trial / 3 % 3]);
        } else if (one_in(2)) {
            words = "pointers go back";
            set_element(pointers, (int64_t[]){line + 1},
                        element(pointers, &line) - (one_in(2) ? 1 : 0x1p30));
        } else {
            words = "past the";
            set_element(pointers, (int64_t[]){line + 1},
                        (double)p.a.count + (one_in(2) ? 1 : 0x1p30));
        }
        SET(context, threads, (int)random_between(1, 3));
        assert_fails(context, multiply(context, &p, one_in(3)), RIDGE_ERROR_DATA, words);
        assert_int_equal(report_of(context).failed_row, line);
        assert_null(p.a.given.analysis);
        free_problem(context, &p);
    }
}

/* Guard pages stand right after the arrays. */
TEST(pointers_that_are_noise_cause_no_stray_access) {
    for (int trial = 0; trial < trial_count(20); trial++) {
        problem p = make_problem(SCATTERED, fake_driver() ? 900 : 9000, all_f64, 3);
        const int major = p.a.given.format == RIDGE_SPARSE_CSC;
        fill_random(&p.a.arrays[major].host, -9, one_in(2) ? 1e9 : 1.1 * (double)p.a.count);
        assert_fails(context, multiply(context, &p, false), RIDGE_ERROR_DATA, "counting from 0");
        free_problem(context, &p);
    }
}

/* The bytes of the layout for each entry, which also bounds its memory. */
static double analysed_bytes(ridge_context *context, test_sparse *m, const char *path) {
    store_sparse(m, RIDGE_SPARSE_COO, RIDGE_F64, ROW_MAJOR);
    assert_ok(context, ridge_sparse_analyse(context, &m->given, NULL));
    const ridge_report report = report_of(context);
    assert_string_equal(report.path, path);
    assert_int_equal(report.device, test_device());
    const double bytes = report.bytes / (double)m->count;
    free_sparse(context, m);
    return bytes;
}

TEST(each_kind_of_matrix_gets_its_layout) {
    enum { ORDER = 20000 };
    test_sparse whole = {{ORDER, ORDER}}, fractions = whole, near = whole, arrow = whole;
    for (int64_t row = 0; row < ORDER; row++) {
        for (int64_t column = rl_max(row - 4, 0); column < rl_min(row + 5, ORDER); column++) {
            add_entry(&whole, row, column, 3);
            add_entry(&fractions, row, column, 0.1);
        }
        for (int64_t left = random_between(1, 30); left; left--)
            add_entry(&near, row, random_between(0, ORDER - 1), 0.1);
        add_entry(&arrow, 0, row, 0.1);
        add_entry(&arrow, row, 0, 0.1);
    }
    assert_true(analysed_bytes(context, &whole, "bands") < 4.6);
    assert_true(analysed_bytes(context, &fractions, "bands") < 8.6);
    assert_true(analysed_bytes(context, &near, "slices") < 10.6);
    assert_true(analysed_bytes(context, &arrow, "slices and split rows") < 12);
}

TEST(a_large_matrix_is_shared_out_in_ranges) {
    enum { ORDER = 120000 };
    test_sparse near = {{ORDER, ORDER}};
    for (int64_t row = 0; row < ORDER; row++)
        for (int64_t left = random_between(1, 40); left; left--)
            add_entry(&near, row, (row + random_between(0, 9000)) % ORDER, random_real(-1, 1));
    analysed_bytes(context, &near, "slices");
}

TEST(an_analysis_is_a_copy_that_other_contexts_may_use) {
    double values[] = {1, 2, 3}, y[3];
    ridge_sparse a = {sizeof a,
                      RIDGE_SPARSE_CSR,
                      {2, 3},
                      ridge_matrix((int32_t[]){0, 2, 3}, RIDGE_I32, 3, 1),
                      ridge_matrix((int32_t[]){2, 0, 2}, RIDGE_I32, 3, 1),
                      ridge_matrix(values, RIDGE_F64, 3, 1)};
    const ridge_array x = ridge_matrix((double[]){1, 10}, RIDGE_F64, 2, 1);
    const ridge_array out = ridge_matrix(y, RIDGE_F64, 3, 1);
    const ridge_matvec_options transposed = {sizeof transposed, .transpose = 1};
    assert_ok(context, ridge_sparse_analyse(context, &a, NULL));
    values[0] = NAN;
    ridge_context *other;
    assert_int_equal(ridge_create(&other, NULL), RIDGE_OK);
    for (int turn = 0; turn < 3; turn++) {
        ridge_context *user = turn == 1 ? context : other;
        memset(y, 0xff, sizeof y);
        assert_ok(user, ridge_sparse_matvec(user, &a, &x, &out, &transposed));
        assert_memory_equal(y, ((double[]){2, 0, 31}), sizeof y);
        assert_int_equal(!strcmp(report_of(user).path, "slices"), turn > 0);
    }
    assert_refused(other, ridge_sparse_free(other, &a), "another context's");
    ridge_destroy(other);
}

TEST(empty_matrices_and_wrong_arguments) {
    int32_t pointers[] = {0, 0, 0};
    double y[] = {3, 4};
    const ridge_array none = ridge_matrix(NULL, RIDGE_I32, 0, 1);
    ridge_sparse a = {
        sizeof a, RIDGE_SPARSE_CSR, {2, 1}, ridge_matrix(pointers, RIDGE_I32, 3, 1), none, none};
    const ridge_array x = ridge_matrix((double[]){INFINITY}, RIDGE_F64, 1, 1);
    const ridge_array out = ridge_matrix(y, RIDGE_F64, 2, 1);
    const ridge_matvec_options options = {sizeof options, .beta = 2};
    assert_ok(context, ridge_sparse_matvec(context, &a, &x, &out, &options));
    assert_ok(context,
              ridge_sparse_analyse(context, &a,
                                   &(ridge_analyse_options){sizeof(ridge_analyse_options), 1}));
    assert_ok(context, ridge_sparse_matvec(context, &a, &x, &out, &options));
    assert_true(y[0] == 12 && y[1] == 16);
    assert_ok(context, ridge_sparse_free(context, &a));

    assert_refused(context, ridge_sparse_matvec(context, &a, &out, &out, NULL),
                   "x has length 2, but the 2x1 matrix needs 1");
    pointers[0] = pointers[1] = pointers[2] = 1;
    assert_fails(context, ridge_sparse_matvec(context, &a, &x, &out, NULL), RIDGE_ERROR_DATA,
                 "begin at 1 instead of 0");
    a.shape[0] = 3;
    assert_refused(context, ridge_sparse_analyse(context, &a, NULL), "3 row pointers, but needs 4");
    a.rows.type = RIDGE_U32;
    assert_refused(context, ridge_sparse_analyse(context, &a, NULL), "must be i32 or i64");
    a.shape[1] = (int64_t)1 << 31;
    assert_refused(context, ridge_sparse_analyse(context, &a, NULL), "2147483648 columns");
    a.format = 0;
    assert_refused(context, ridge_sparse_analyse(context, &a, NULL), "a->format");
    assert_refused(context, ridge_sparse_analyse(context, NULL, NULL), "a is NULL");
}

static int cancel_at_zero(void *user, double fraction) {
    (void)fraction;
    return !--*(int *)user;
}

TEST(an_analysis_can_be_cancelled_at_any_poll) {
    problem p = make_problem(WIDE, 300, all_f64, 3);
    SET(context, progress, cancel_at_zero);
    SET(context, threads, 1);
    int polls = 0;
    for (ridge_status status = RIDGE_ERROR_CANCELLED; status;) {
        int left = ++polls;
        SET(context, progress_user, &left);
        status = ridge_sparse_analyse(context, &p.a.given, NULL);
        assert_int_equal(status, p.a.given.analysis ? RIDGE_OK : RIDGE_ERROR_CANCELLED);
    }
    assert_true(polls > 8);
    SET(context, progress, NULL);
    free_problem(context, &p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(floats_follow_the_blas_form_in_any_format_and_layout),
        CASE(integers_are_exact_or_name_the_first_row_that_overflows),
        CASE(repeats_whose_sum_would_overflow_stay_apart),
        CASE(bits_depend_on_neither_threads_nor_budget),
        CASE(an_infinity_reaches_only_the_rows_that_have_its_column),
        CASE(a_wrong_index_or_pointer_gives_its_row),
        CASE(pointers_that_are_noise_cause_no_stray_access),
        CASE(each_kind_of_matrix_gets_its_layout),
        CASE(a_large_matrix_is_shared_out_in_ranges),
        CASE(an_analysis_is_a_copy_that_other_contexts_may_use),
        CASE(empty_matrices_and_wrong_arguments),
        CASE(an_analysis_can_be_cancelled_at_any_poll),
    };
    return RUN_TESTS(tests);
}
