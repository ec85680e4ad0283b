/* Conjugate gradient on a system whose solution is known. */
#include "commands/bench/workload.h"

static double tolerance_of(const bench_workload *work) {
    return work->type == RIDGE_F32 ? 1e-5 : 1e-8;
}

static void describe(bench_workload *work) {
    const int64_t order = work->written = work->shape.length[0];
    bench_host(work)->in[0] = bench_shaped(work);
    bench_host(work)->in[1] = bench_host(work)->out[0] = bench_vector(work->type, order);
    work->extra = ridge_matrix(NULL, RIDGE_F64, 4, order); /* The plain loop's vectors. */
    /* The error's norm is at most the condition number, below 10, times rtol and |x|. */
    work->absolute_error = 10 * tolerance_of(work) * sqrt((double)order);
    work->expected_result = RIDGE_SOLVE_CONVERGED;
}

/* Entries in [-1, 1) put the eigenvalues within about 1.16 sqrt(order) of the diagonal's value, so
 * every order takes about as many iterations. */
static ridge_status prepare(bench_workload *work) {
    const int64_t order = work->written;
    const bench_arrays *host = bench_host(work);
    const double diagonal = round(1.5 * sqrt((double)order)) + 2;
    bench_fill(&host->out[0], 0x50, 1);
    for (int64_t i = 0; i < order; i++) {
        double sum = 0;
        for (int64_t j = 0; j < order; j++) {
            const uint64_t key = (uint64_t)(i < j ? i * order + j : j * order + i);
            const double entry = i == j ? diagonal : 2 * bench_random(key) - 1;
            bench_store(host->in[0].data, work->type, i * order + j, entry);
            sum += entry * bench_load(host->out[0].data, work->type, j);
        }
        bench_store(host->in[1].data, work->type, i, sum);
    }
    return RIDGE_OK;
}

/* The plain loop gets as many steps as this took. */
static ridge_status call(bench_workload *work, const bench_arrays *arrays) {
    const ridge_solve_options options = {.size = sizeof options, .rtol = tolerance_of(work)};
    ridge_solve_result result = {.size = sizeof result};
    const ridge_status status = ridge_solve(work->context, &arrays->in[0], &arrays->in[1],
                                            &arrays->out[0], &result, &options);
    work->result = result.outcome;
    work->steps = result.iterations ? result.iterations : 1;
    return status;
}

/* The diagonal is constant, so Jacobi scaling would change nothing. */
BENCH_INLINE void loop(bench_workload *work, ridge_type type, int64_t iterations) {
    const int64_t order = work->written;
    const void *a = bench_host(work)->in[0].data;
    double *x = work->extra.data, *r = x + order, *p = r + order, *ap = p + order, rr = 0;
    for (int64_t i = 0; i < order; i++) {
        x[i] = 0;
        p[i] = r[i] = bench_load(bench_host(work)->in[1].data, type, i);
        rr += r[i] * r[i];
    }
    while (iterations--) {
        double pap = 0, next = 0;
        for (int64_t i = 0; i < order; i++) {
            double sum = 0;
            for (int64_t j = 0; j < order; j++)
                sum += bench_load(a, type, i * order + j) * p[j];
            ap[i] = sum;
            pap += p[i] * sum;
        }
        for (int64_t i = 0; i < order; i++) {
            x[i] += rr / pap * p[i];
            r[i] -= rr / pap * ap[i];
            next += r[i] * r[i];
        }
        for (int64_t i = 0; i < order; i++)
            p[i] = r[i] + next / rr * p[i];
        rr = next;
    }
}

static void plain(bench_workload *work, int64_t first, int64_t count) {
    (void)first;
    BENCH_TYPED(loop, work, count);
}

const bench_operation bench_solve = {
    .name = "solve",
    .summary = "to convergence",
    .types = "f64|f32",
    .shapes = "ORDERxORDER",
    .least_axes = 2,
    .most_axes = 2,
    .is_square = true,
    .describe = describe,
    .prepare = prepare,
    .is_whole = true,
    .call = call,
    .plain = plain,
};
