/* One fused expression over two arrays. */
#include "commands/bench/workload.h"

static const char expression[] = "sqrt(a*a + b*b)";

static void describe(bench_workload *work) {
    bench_arrays *host = bench_host(work);
    host->in[0] = host->in[1] = host->out[0] = bench_shaped(work);
    work->steps = work->written = bench_elements(&work->shape);
    work->relative_error = 4 * bench_epsilon(work->type);
}

static ridge_status prepare(bench_workload *work) {
    return ridge_map_parse(work->context, expression, &work->query);
}

static ridge_status call(bench_workload *work, const bench_arrays *arrays) {
    const ridge_argument arguments[] = {{"a", arrays->in[0]}, {"b", arrays->in[1]}};
    return ridge_map(work->query, arguments, CLI_COUNT(arguments), &arrays->out[0]);
}

BENCH_INLINE void loop(bench_workload *work, ridge_type type, int64_t first, int64_t count) {
    const bench_arrays host = *bench_host(work);
    for (int64_t i = first; i < first + count; i++) {
        const double a = bench_load(host.in[0].data, type, i);
        const double b = bench_load(host.in[1].data, type, i);
        bench_store(host.out[0].data, type, i, sqrt(a * a + b * b));
    }
}

static void plain(bench_workload *work, int64_t first, int64_t count) {
    BENCH_TYPED(loop, work, first, count);
}

const bench_operation bench_map = {
    .name = "map",
    .summary = expression,
    .types = "f64|f32",
    .shapes = "up to three lengths",
    .least_axes = 1,
    .most_axes = 3,
    .describe = describe,
    .prepare = prepare,
    .call = call,
    .plain = plain,
};
