/* The volume of the tetrahedron that each triangle forms with the origin. */
#include "commands/bench/workload.h"

static void describe(bench_workload *work) {
    work->steps = work->written = work->shape.length[0];
    bench_host(work)->in[0] = ridge_matrix(NULL, work->type, work->steps, 9);
    bench_host(work)->out[0] = bench_vector(work->type, work->steps);
    work->absolute_error = 8 * bench_epsilon(work->type);
}

static ridge_status call(bench_workload *work, const bench_arrays *arrays) {
    const ridge_mesh mesh = {.size = sizeof mesh, .corners = &arrays->in[0]};
    return ridge_tetrahedra(work->context, &mesh, &arrays->out[0], NULL, NULL);
}

BENCH_INLINE void loop(bench_workload *work, ridge_type type, int64_t first, int64_t count) {
    const void *corners = bench_host(work)->in[0].data;
    void *volumes = bench_host(work)->out[0].data;
    for (int64_t i = first; i < first + count; i++) {
        double p[9];
        for (int j = 0; j < 9; j++)
            p[j] = bench_load(corners, type, 9 * i + j);
        const double determinant = p[0] * (p[4] * p[8] - p[5] * p[7]) +
                                   p[1] * (p[5] * p[6] - p[3] * p[8]) +
                                   p[2] * (p[3] * p[7] - p[4] * p[6]);
        bench_store(volumes, type, i, determinant / 6);
    }
}

static void plain(bench_workload *work, int64_t first, int64_t count) {
    BENCH_TYPED(loop, work, first, count);
}

const bench_operation bench_volume = {
    .name = "volume",
    .summary = "each tetrahedron's",
    .types = "f64|f32",
    .shapes = "the number of triangles",
    .least_axes = 1,
    .most_axes = 1,
    .is_representative = true,
    .describe = describe,
    .call = call,
    .plain = plain,
};
