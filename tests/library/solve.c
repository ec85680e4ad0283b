/* The solver on dense systems whose answers are known. Runs on: every_isa gpu fake_gpu. */
#include "ops/solve/solve.h"
#include "gpu/gpu.h"
#include "support/arrays.h"

typedef struct problem {
    int64_t order;
    test_array a, b, x;
    ridge_solve_options options;
    ridge_solve_result result;
} problem;

static void set_pair(const problem *p, int64_t row, int64_t column, double value) {
    set_element(&p->a.host, (int64_t[]){row, column}, value);
    set_element(&p->a.host, (int64_t[]){column, row}, value);
}

/* Random integers, under a diagonal that is uneven and outweighs them. */
static problem make_problem(int64_t order, ridge_type a, ridge_type x, layout how) {
    problem p = {order,
                 make_array(a, 2, (int64_t[]){order, order}, how),
                 make_array(RIDGE_F64, 1, &order, how),
                 make_array(x, 1, &order, how),
                 {.size = sizeof p.options},
                 {.size = sizeof p.result}};
    for (int64_t i = 0; i < order; i++)
        for (int64_t j = 0; j <= i; j++)
            set_pair(&p, i, j,
                     (double)(i == j ? order * random_between(4, 40) : random_between(-3, 3)));
    fill_random(&p.b.host, -1, 1);
    return p;
}

static void free_problem(ridge_context *context, problem *p) {
    free_array(context, &p->a);
    free_array(context, &p->b);
    free_array(context, &p->x);
}

static ridge_status solve(ridge_context *context, problem *p) {
    return ridge_solve(context, &p->a.given, &p->b.given, &p->x.given, &p->result, &p->options);
}

static double residual_of(const problem *p) {
    long double squares = 0, b_squares = 0;
    const double scale = fabs(element(&p->b.host, (int64_t[]){0}));
    for (int64_t i = 0; i < p->order; i++) {
        long double left = element(&p->b.host, &i);
        b_squares += left / scale * (left / scale);
        for (int64_t j = 0; j < p->order; j++)
            left -= (long double)element(&p->a.host, (int64_t[]){i, j}) * element(&p->x.host, &j);
        squares += left / scale * (left / scale);
    }
    return (double)sqrtl(squares / b_squares);
}

static void assert_ends(ridge_context *context, problem *p, ridge_solve_outcome outcome) {
    assert_ok(context, solve(context, p));
    assert_int_equal(p->result.outcome, outcome);
    fetch_array(context, &p->x);
    assert_true(fabs(p->result.residual - residual_of(p)) <= 1e-14 + 1e-6 * p->result.residual);
}

TEST(any_layout_type_and_memory_converges_to_a_true_residual) {
    static const ridge_type types[] = {RIDGE_F64, RIDGE_F32, RIDGE_I16, RIDGE_I32, RIDGE_I64};
    SET(context, verify, 1);
    for (int trial = 0; trial < trial_count(fake_driver() ? 5 : 60); trial++) {
        problem p = make_problem(random_between(1, one_in(3) ? 5 : 200), types[trial % 5],
                                 one_in(3) ? RIDGE_F32 : RIDGE_F64, ANY_VIEW);
        p.options.rtol = p.x.host.type == RIDGE_F32 ? 1e-6 : 1e-11;
        p.options.method = trial % 2;
        for (int64_t j = 1; j < p.order && p.options.method == RIDGE_METHOD_BICGSTAB; j++)
            set_element(&p.a.host, (int64_t[]){j - 1, j}, 4);
        place_array(context, &p.a, random_memory());
        place_array(context, &p.b, random_memory());
        place_array(context, &p.x, random_memory());
        assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
        assert_true(p.result.residual <= p.options.rtol);
        assert_in_range(p.result.iterations, 1, 15);
        assert_gaps_untouched(&p.x);
        free_problem(context, &p);
    }
}

TEST(bits_depend_on_neither_threads_nor_budget) {
    problem p = make_problem(fake_driver() ? 260 : 4500, RIDGE_F32, RIDGE_F64, ROW_MAJOR);
    SET(context, threads, 1);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    const int64_t matrix_bytes = 4 * p.order * p.order;
    assert_true(report_of(context).uploaded_bytes < 2 * matrix_bytes);
    test_array first = p.x;
    p.x = make_array(RIDGE_F64, 1, &p.order, ROW_MAJOR);
    SET(context, threads, 3);
    SET(context, gpu_memory, matrix_bytes / 2);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    assert_same_elements(&p.x.host, &first.host);
    free_array(context, &first);
    free_problem(context, &p);
}

/* The solver itself takes this way only at sizes that the fake GPU has no time for. */
TEST(half_of_a_symmetric_matrix_gives_the_whole_product) {
    if (test_device() != RIDGE_DEVICE_GPU)
        return;
    for (int trial = 0; trial < trial_count(fake_driver() ? 4 : 24); trial++) {
        const int64_t order = random_between(RL_SYMV_SIDE - 9, 2 * RL_SYMV_SIDE + 99);
        problem p = make_problem(order, trial % 2 ? RIDGE_F32 : RIDGE_F64, RIDGE_F64,
                                 trial / 2 % 2 ? ANY_VIEW : ROW_MAJOR);
        test_array state = make_array(RIDGE_F64, 1, (int64_t[]){1 + order}, ROW_MAJOR);
        test_array partials = make_array(RIDGE_F64, 2, rl_symv_partials(order).shape, ROW_MAJOR);
        double *direction = (double *)memset(state.host.data, 0, sizeof(int64_t)) + 1;
        for (int64_t i = 0; i < order; i++)
            direction[i] = (double)random_between(-1000, 1000);
        place_array(context, &p.a, random_memory());
        place_array(context, &state, RIDGE_MEMORY_GPU);
        place_array(context, &partials, RIDGE_MEMORY_GPU);
        SET(context, gpu_memory, p.a.given.memory == RIDGE_MEMORY_GPU ? 0 : 700000);
        rl_product_job job;
        ridge_array factors = state.given;
        factors.data = (double *)factors.data + 1;
        factors.shape[0]--;
        rl_make_symv_job(&p.a.given, &state.given, &factors, &partials.given, &job);
        assert_ok(context, rl_begin(context, "solve"));
        assert_ok(context, rl_run(context, &job.job));
        SET(context, gpu_memory, 0);
        fetch_array(context, &partials);
        for (int64_t i = 0; i < order; i++) {
            double left = 0;
            for (int64_t j = 0; j < order; j++)
                left += element(&p.a.host, (int64_t[]){i, j}) * direction[j];
            for (int64_t j = 0; j < partials.host.shape[0]; j++)
                left -= element(&partials.host, (int64_t[]){j, i});
            assert_true(left == 0);
        }
        free_array(context, &state);
        free_array(context, &partials);
        free_problem(context, &p);
    }
}

TEST(only_an_exact_mirror_image_is_left_unread) {
    if (test_device() != RIDGE_DEVICE_GPU || fake_driver())
        return;
    problem p = make_problem(4101, RIDGE_F64, RIDGE_F64, ROW_MAJOR);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    assert_string_equal(report_of(context).path, "symmetric half");
    const int64_t corner[] = {p.order - 1, 0};
    set_element(&p.a.host, corner, element(&p.a.host, corner) + 1e-10);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    assert_string_equal(report_of(context).path, "dot products");
    assert_int_equal(report_of(context).failed_row, -1);
    free_problem(context, &p);
}

TEST(a_tolerance_out_of_reach_is_never_claimed) {
    for (ridge_type type = RIDGE_F32; type <= RIDGE_F64; type++) {
        problem p = make_problem(50, RIDGE_F64, type, ROW_MAJOR);
        p.options.rtol = type == RIDGE_F32 ? 1e-10 : 1e-300;
        assert_ends(context, &p, RIDGE_SOLVE_STALLED);
        assert_true(p.result.residual < (type == RIDGE_F32 ? 1e-7 : 1e-15));
        free_problem(context, &p);
    }
}

TEST(the_default_tolerance_gives_the_rounded_f64_solution) {
    problem p = make_problem(40, RIDGE_F64, RIDGE_F64, ROW_MAJOR);
    /* A chain of springs, in which rounding x to f32 leaves a residual far above f32's epsilon. */
    for (int64_t i = 0; i < p.order; i++)
        for (int64_t j = 0; j <= i; j++)
            set_pair(&p, i, j, i == j ? 2 : i == j + 1 ? -1 : 0);
    fill_random(&p.b.host, 1, 2);
    SET(context, verify, 1);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    test_array wide = p.x;
    p.x = make_array(RIDGE_F32, 1, &p.order, ROW_MAJOR);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    assert_true(p.result.residual > 1e-6);
    for (int64_t i = 0; i < p.order; i++)
        assert_true(element(&p.x.host, &i) == (float)element(&wide.host, &i));

    fill_random(&p.b.host, 1e-50, 2e-50);
    assert_ends(context, &p, RIDGE_SOLVE_STALLED);
    fill_random(&p.b.host, 1e50, 2e50);
    assert_int_equal(solve(context, &p), RIDGE_ERROR_DATA);
    assert_int_equal(p.result.outcome, RIDGE_SOLVE_NOT_FINITE);
    free_array(context, &wide);
    free_problem(context, &p);
}

TEST(the_limit_stops_it_and_a_guess_resumes) {
    problem p = make_problem(50, RIDGE_F64, RIDGE_F64, ROW_MAJOR);
    p.options.max_iter = 2;
    assert_ends(context, &p, RIDGE_SOLVE_ITERATION_LIMIT);
    assert_int_equal(p.result.iterations, 2);
    p.options.max_iter = 0;
    p.options.has_guess = 1;
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    assert_int_equal(p.result.iterations, 0);
    free_problem(context, &p);
}

TEST(the_size_of_b_does_not_matter) {
    problem p = make_problem(20, RIDGE_F64, RIDGE_F64, ROW_MAJOR);
    fill_random(&p.b.host, 1e-250, 2e-250);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    fill_random(&p.b.host, 1e250, 2e250);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    fill_random(&p.b.host, 0, 0);
    assert_ok(context, solve(context, &p));
    assert_true(p.result.outcome == RIDGE_SOLVE_CONVERGED && p.result.residual == 0);
    assert_same_elements(&p.x.host, &p.b.host);
    free_problem(context, &p);
}

static void assert_unsolvable(ridge_context *context, problem *p, ridge_solve_outcome outcome,
                              const char *words) {
    assert_fails(context, solve(context, p), RIDGE_ERROR_DATA, words);
    assert_int_equal(p->result.outcome, outcome);
    assert_true(isnan(element(&p->x.host, (int64_t[]){0})));
}

TEST(one_wrong_element_anywhere_is_found) {
    for (int trial = 0; trial < trial_count(20); trial++) {
        problem p = make_problem(random_between(2, 150), RIDGE_F64, RIDGE_F64, ANY_VIEW);
        const int64_t row = random_between(0, p.order - 2);
        const int64_t column = random_between(row + 1, p.order - 1);
        const int64_t *index = one_in(2) ? (int64_t[]){row, column} : (int64_t[]){column, row};
        set_element(&p.a.host, index, element(&p.a.host, index) + 1e-6);
        assert_unsolvable(context, &p, RIDGE_SOLVE_NOT_SYMMETRIC, "not symmetric");
        assert_int_equal(report_of(context).failed_row, row);
        set_element(&p.a.host, index, NAN);
        p.options.method = trial % 2;
        assert_unsolvable(context, &p, RIDGE_SOLVE_NOT_FINITE, "not finite");
        assert_int_equal(report_of(context).failed_row, index[0]);
        p.options.method = RIDGE_METHOD_CG;
        set_pair(&p, row, column, 1e6);
        assert_unsolvable(context, &p, RIDGE_SOLVE_NOT_POSITIVE_DEFINITE, "outweighs");
        set_pair(&p, row, column, 1);
        set_pair(&p, column, column, one_in(2) ? 0 : -1000);
        assert_unsolvable(context, &p, RIDGE_SOLVE_NOT_POSITIVE_DEFINITE, "must be positive");
        free_problem(context, &p);
    }
}

TEST(what_only_the_iterations_can_show_is_reported) {
    problem p = make_problem(3, RIDGE_F64, RIDGE_F32, ROW_MAJOR);
    fill_random(&p.b.host, 1e100, 2e100);
    assert_unsolvable(context, &p, RIDGE_SOLVE_NOT_FINITE, "overflow in f32");
    fill_random(&p.b.host, 1, 2);
    memcpy(p.a.host.data, (double[]){4, -3, -3, -3, 4, -3, -3, -3, 4}, sizeof(double[9]));
    assert_unsolvable(context, &p, RIDGE_SOLVE_NOT_POSITIVE_DEFINITE, "iteration 1");
    set_element(&p.b.host, (int64_t[]){1}, INFINITY);
    assert_unsolvable(context, &p, RIDGE_SOLVE_NOT_FINITE, "b[1] is inf");
    free_problem(context, &p);
}

TEST(rounding_is_not_asymmetry) {
    problem p = make_problem(3, RIDGE_F32, RIDGE_F64, ROW_MAJOR);
    set_pair(&p, 0, 1, 1);
    set_element(&p.a.host, (int64_t[]){0, 1}, 1 + 0x1p-22);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    free_problem(context, &p);
}

static int cancel_past_a_fifth(void *user, double fraction) {
    double *latest = user;
    assert_true(fraction >= *latest);
    *latest = fraction;
    return fraction > 0.2;
}

TEST(progress_rises_and_can_cancel) {
    problem p = make_problem(40, RIDGE_F64, RIDGE_F64, ROW_MAJOR);
    for (int64_t i = 0; i < p.order; i++)
        for (int64_t j = 0; j <= i; j++)
            set_pair(&p, i, j, i == j ? 2 : -(i == j + 1));
    p.options.max_iter = 50;
    double latest = 0;
    SET(context, progress_user, &latest);
    SET(context, progress, cancel_past_a_fifth);
    assert_fails(context, solve(context, &p), RIDGE_ERROR_CANCELLED, "cancelled");
    assert_in_range(p.result.iterations, 10, 24);
    SET(context, progress, NULL);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    free_problem(context, &p);
}

TEST(a_gpu_that_gives_out_leaves_the_cpu_to_start_again) {
    fake_control *fake = fake_driver();
    if (!fake) {
        skip();
        return;
    }
    problem p = make_problem(200, RIDGE_F64, RIDGE_F64, ROW_MAJOR);
    prefer_gpu(context);
    /* The GPU fills up after the context has seen it empty. */
    assert_ok(context, rl_gpu_enter(context));
    rl_gpu_leave();
    int fallbacks = 0;
    for (int64_t limit = 4000; limit < 3000000; limit *= 5) {
        fake->memory_limit = limit;
        assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
        fallbacks += strstr(report_of(context).reason, "the CPU took the job") != NULL;
    }
    fake->memory_limit = 0;
    assert_in_range(fallbacks, 2, 4);
    free_problem(context, &p);
}

TEST(wrong_arguments_are_refused_with_their_sizes) {
    problem p = make_problem(3, RIDGE_F64, RIDGE_F64, ROW_MAJOR);
    assert_refused(context, ridge_solve(context, &p.a.host, &p.b.host, &p.x.host, NULL, NULL),
                   "result is NULL");
    assert_refused(context, ridge_solve(context, &p.a.host, &p.b.host, &p.b.host, &p.result, NULL),
                   "x overlaps b");
    p.options.rtol = NAN;
    assert_refused(context, solve(context, &p), "rtol");
    p.x.given.type = RIDGE_I64;
    assert_refused(context, solve(context, &p), "x is i64");
    p.b.given.shape[0] = 2;
    assert_refused(context, solve(context, &p), "b has length 2, but the 3x3 matrix needs 3");
    p.a.given.shape[0] = 2;
    assert_refused(context, solve(context, &p), "2x3, but must be square");
    free_problem(context, &p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(any_layout_type_and_memory_converges_to_a_true_residual),
        CASE(half_of_a_symmetric_matrix_gives_the_whole_product),
        CASE(bits_depend_on_neither_threads_nor_budget),
        CASE(only_an_exact_mirror_image_is_left_unread),
        CASE(a_tolerance_out_of_reach_is_never_claimed),
        CASE(the_default_tolerance_gives_the_rounded_f64_solution),
        CASE(the_limit_stops_it_and_a_guess_resumes),
        CASE(the_size_of_b_does_not_matter),
        CASE(one_wrong_element_anywhere_is_found),
        CASE(what_only_the_iterations_can_show_is_reported),
        CASE(rounding_is_not_asymmetry),
        CASE(progress_rises_and_can_cancel),
        CASE(a_gpu_that_gives_out_leaves_the_cpu_to_start_again),
        CASE(wrong_arguments_are_refused_with_their_sizes),
    };
    return RUN_TESTS(tests);
}
