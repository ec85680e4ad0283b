/* Both methods on sparse systems. solve.c has what does not depend on the operator.
 * Runs on: every_isa gpu fake_gpu. */
#include "support/sparse.h"
#include "tuning/profile.h"

typedef struct problem {
    test_sparse a;
    test_array b, x;
    ridge_solve_options options;
    ridge_solve_result result;
} problem;

/* A spring, in the four entries that an assembly adds. `drift` makes it asymmetric. */
static void add_spring(test_sparse *m, int64_t i, int64_t j, double stiffness, double drift) {
    add_entry(m, i, i, stiffness);
    add_entry(m, j, j, stiffness);
    add_entry(m, i, j, drift - stiffness);
    add_entry(m, j, i, -drift - stiffness);
}

/* A chain whose first node is also tied to every `hub`th, and each node to the ground. */
static problem make_chain(int64_t order, int64_t hub, double ground, double drift) {
    problem p = {{{order, order}},
                 make_array(RIDGE_F64, 1, &order, ANY_VIEW),
                 make_array(RIDGE_F64, 1, &order, ANY_VIEW),
                 {sizeof p.options, .method = drift != 0},
                 {sizeof p.result}};
    for (int64_t i = 0; i < order; i++) {
        add_entry(&p.a, i, i, i ? ground : 1);
        if (i)
            add_spring(&p.a, i - 1, i, (double)random_between(2, 4), drift);
        if (i && i % hub == 0)
            add_spring(&p.a, 0, i, 1, 0);
    }
    fill_random(&p.b.host, -1, 1);
    return p;
}

static void store(problem *p, ridge_type type) {
    store_sparse(&p->a, random_between(RIDGE_SPARSE_CSR, RIDGE_SPARSE_COO), type, ROW_MAJOR);
}

static void free_problem(ridge_context *context, problem *p) {
    free_sparse(context, &p->a);
    free_array(context, &p->b);
    free_array(context, &p->x);
}

static ridge_status solve(ridge_context *context, problem *p) {
    return ridge_sparse_solve(context, &p->a.given, &p->b.given, &p->x.given, &p->result,
                              &p->options);
}

static void assert_ends(ridge_context *context, problem *p, ridge_solve_outcome outcome) {
    assert_ok(context, solve(context, p));
    assert_int_equal(p->result.outcome, outcome);
    fetch_array(context, &p->x);
    long double *products = calloc((size_t)p->a.shape[0], sizeof *products), squares = 0, b = 0;
    for (const entry *e = p->a.entries; e < p->a.entries + p->a.count; e++)
        products[e->place[0]] += (long double)e->value * element(&p->x.host, &e->place[1]);
    for (int64_t i = 0; i < p->a.shape[0]; i++) {
        squares += powl(element(&p->b.host, &i) - products[i], 2);
        b += powl(element(&p->b.host, &i), 2);
    }
    free(products);
    if (outcome != RIDGE_SOLVE_BREAKDOWN)
        assert_true(fabsl(p->result.residual - sqrtl(squares / b)) <=
                    1e-12 + 1e-6 * p->result.residual);
}

TEST(any_format_type_and_memory_converges_to_a_true_residual) {
    static const ridge_type types[] = {RIDGE_F64, RIDGE_F32, RIDGE_I16};
    SET(context, verify, 1);
    for (int trial = 0; trial < trial_count(fake_driver() ? 6 : 36); trial++) {
        const int64_t order = random_between(1, one_in(4) ? 4 : fake_driver() ? 600 : 5000);
        problem p = make_chain(order, one_in(2) ? 2 : order, 9, trial % 2);
        shuffle_entries(&p.a);
        store(&p, types[trial % 3]);
        place_sparse(context, &p.a);
        place_array(context, &p.b, random_memory());
        place_array(context, &p.x, random_memory());
        if (one_in(2))
            assert_ok(context, ridge_sparse_analyse(context, &p.a.given, NULL));
        assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
        assert_true(p.result.residual <= 1e-8);
        assert_in_range(p.result.iterations, 1, 40);
        assert_gaps_untouched(&p.x);
        free_problem(context, &p);
    }
}

TEST(bits_do_not_depend_on_threads) {
    for (int drift = 0; drift < 2; drift++) {
        problem p = make_chain(fake_driver() ? 300 : 300000, 7, 9, drift);
        store(&p, RIDGE_F64);
        SET(context, threads, 1);
        assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
        test_array first = p.x;
        p.x = make_array(RIDGE_F64, 1, first.host.shape, ROW_MAJOR);
        SET(context, threads, 5);
        assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
        assert_same_elements(&p.x.host, &first.host);
        free_array(context, &first);
        free_problem(context, &p);
    }
}

TEST(one_wrong_entry_anywhere_is_found) {
    static const struct {
        double value;
        bool is_paired;
        ridge_solve_outcome outcome;
        const char *words;
    } cases[] = {
        {1e-6, false, RIDGE_SOLVE_NOT_SYMMETRIC, "bicgstab"},
        {NAN, false, RIDGE_SOLVE_NOT_FINITE, "not finite"},
        {1e6, true, RIDGE_SOLVE_NOT_POSITIVE_DEFINITE, "outweighs"},
    };
    for (int trial = 0; trial < trial_count(30); trial++) {
        problem p = make_chain(random_between(2, one_in(2) ? 4 : 5000), 50, 9, 0);
        const int64_t i = random_between(0, p.a.shape[0] - 1);
        const int64_t j = (i + random_between(1, p.a.shape[0] - 1)) % p.a.shape[0];
        add_entry(&p.a, i, j, cases[trial % 3].value);
        if (cases[trial % 3].is_paired)
            add_entry(&p.a, j, i, cases[trial % 3].value);
        store(&p, RIDGE_F64);
        p.options.method = trial % 6 == 1;
        assert_fails(context, solve(context, &p), RIDGE_ERROR_DATA, cases[trial % 3].words);
        assert_int_equal(p.result.outcome, cases[trial % 3].outcome);
        assert_int_equal(report_of(context).failed_row, trial % 3 == 1 ? i : rl_min(i, j));
        assert_true(isnan(element(&p.x.host, &i)));
        free_problem(context, &p);
    }
}

static problem make_small(const double (*a)[2]) {
    problem p = make_chain(2, 2, 0, 1);
    p.a.count = 0;
    for (int i = 0; i < 4; i++)
        if (a[i / 2][i % 2] != 0)
            add_entry(&p.a, i / 2, i % 2, a[i / 2][i % 2]);
    store(&p, RIDGE_F64);
    return p;
}

TEST(bicgstab_takes_a_zero_diagonal_and_never_solves_a_singular_system) {
    problem p = make_small((const double[][2]){{0, 1}, {-1, 0}});
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    free_problem(context, &p);
    p = make_small((const double[][2]){{1, 0}, {0, 0}});
    p.options.max_iter = 1000;
    assert_ends(context, &p, RIDGE_SOLVE_BREAKDOWN);
    p.options.method = RIDGE_METHOD_CG;
    assert_fails(context, solve(context, &p), RIDGE_ERROR_DATA, "a[1][1] is 0");
    p.options.method = 2;
    assert_refused(context, solve(context, &p), "options->method");
    free_problem(context, &p);
}

typedef struct heard {
    int64_t iterations;
    double residual;
    ridge_context *mover; /* Its CPU turns out to be slow. */
} heard;

static void hear(void *user, int64_t iteration, double residual) {
    heard *h = user;
    assert_int_equal(iteration, ++h->iterations);
    h->residual = residual;
    if (h->mover) {
        rl_profile *profile = rl_profile_of(h->mover);
        profile->cpu.f64_flops_per_second = profile->core.f64_flops_per_second = 1;
    }
}

TEST(the_monitor_hears_each_iteration_once) {
    for (int drift = 0; drift < 2; drift++) {
        problem p = make_chain(200, 200, 0, drift / 64.0);
        store(&p, RIDGE_F64);
        heard h = {0};
        p.options = (ridge_solve_options){sizeof p.options, 0, 40, 0, drift, hear, &h};
        assert_ends(context, &p, RIDGE_SOLVE_ITERATION_LIMIT);
        assert_int_equal(h.iterations, 40);
        assert_true(fabs(h.residual / p.result.residual - 1) < 1e-6);
        free_problem(context, &p);
    }
}

/* A restart would lose the directions, and conjugate gradient would not end within the order. */
TEST(a_long_solve_moves_to_the_gpu_and_goes_on_where_it_was) {
    if (test_device() != RIDGE_DEVICE_GPU)
        return;
    problem p = make_chain(100, 100, 0, 0);
    store(&p, RIDGE_F64);
    heard h = {.mover = context};
    p.options.monitor = hear;
    p.options.monitor_user = &h;
    SET(context, device, RIDGE_DEVICE_AUTO);
    assert_ends(context, &p, RIDGE_SOLVE_CONVERGED);
    assert_in_range(p.result.iterations, 90, 105);
    assert_int_equal(report_of(context).device, RIDGE_DEVICE_GPU);
    assert_non_null(strstr(report_of(context).reason, "moved"));
    free_problem(context, &p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(any_format_type_and_memory_converges_to_a_true_residual),
        CASE(bits_do_not_depend_on_threads),
        CASE(one_wrong_entry_anywhere_is_found),
        CASE(bicgstab_takes_a_zero_diagonal_and_never_solves_a_singular_system),
        CASE(the_monitor_hears_each_iteration_once),
        CASE(a_long_solve_moves_to_the_gpu_and_goes_on_where_it_was),
    };
    return RUN_TESTS(tests);
}
