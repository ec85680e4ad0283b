/* A filter over three columns that keeps 17.5% of the rows, and writes them. */
#include "commands/bench/workload.h"

enum { COLUMNS = 3 };
static const char text[] = "GET ALL FROM input WHEN a<1000 & b>2 & c%2==0";

static void describe(bench_workload *work) {
    for (int i = 0; i < COLUMNS; i++)
        bench_host(work)->in[i] = bench_host(work)->out[i] = bench_shaped(work);
    work->steps = work->shape.length[0];
}

static void plain(bench_workload *work, int64_t first, int64_t count) {
    const bench_arrays *host = bench_host(work);
    const int32_t *a = host->in[0].data, *b = host->in[1].data, *c = host->in[2].data;
    int32_t *kept_a = host->out[0].data, *kept_b = host->out[1].data, *kept_c = host->out[2].data;
    int64_t kept = 0;
    for (int64_t i = first; i < first + count; i++)
        if (a[i] < 1000 && b[i] > 2 && c[i] % 2 == 0) {
            kept_a[kept] = a[i];
            kept_b[kept] = b[i];
            kept_c[kept++] = c[i];
        }
    work->result = (double)kept;
}

static ridge_status prepare(bench_workload *work) {
    static const double limits[COLUMNS] = {2000, 10, 1000};
    for (int i = 0; i < COLUMNS; i++)
        bench_fill(&bench_host(work)->in[i], (uint64_t)i + 1, limits[i]);
    plain(work, 0, work->steps);
    work->expected_result = work->result;
    work->written = (int64_t)work->result;
    return ridge_query_parse(work->context, text, &work->query);
}

static ridge_table table_of(const ridge_array *arrays, ridge_column *columns) {
    static const char *const names[COLUMNS] = {"a", "b", "c"};
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = (ridge_column){.name = names[i], .type = RIDGE_I32, .data = arrays[i].data};
    return (ridge_table){sizeof(ridge_table), arrays->shape[0], COLUMNS, columns, arrays->memory};
}

static ridge_status call(bench_workload *work, const bench_arrays *arrays) {
    ridge_column in[COLUMNS], out[COLUMNS];
    const ridge_table table = table_of(arrays->in, in), into = table_of(arrays->out, out);
    const ridge_query_options options = {.size = sizeof options, .into = &into};
    ridge_query_result result = {.size = sizeof result};
    const ridge_status status = ridge_query_run(work->query, &table, &result, &options);
    work->result = (double)result.rows;
    return status;
}

const bench_operation bench_query = {
    .name = "query",
    .summary = "3 columns, 17.5% kept",
    .types = "i32",
    .shapes = "the number of rows",
    .least_axes = 1,
    .most_axes = 1,
    .describe = describe,
    .prepare = prepare,
    .is_whole = true,
    .call = call,
    .plain = plain,
};
