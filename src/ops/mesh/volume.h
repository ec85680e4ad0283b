/* The one job behind every pass over a mesh. Its index is a block of RIDGE_MESH_BLOCK rows, whose
 * sums come back to the host and are added there in order. */
#ifndef RL_OPS_MESH_VOLUME_H
#define RL_OPS_MESH_VOLUME_H

#include "base/double_double.h"
#include "ops/mesh/mesh.h"
#include "ops/mesh/sums.h"

#include <math.h>

typedef struct rl_volume_plan {
    rl_mesh mesh;
    bool is_surface; /* The sums are an rl_mesh_block, and not RL_TETRAHEDRA_SUMS doubles. */
    /* NULL, or what adds the blocks' sums to `total`. */
    void (*merge)(const rl_job *job, const ridge_array *sums);
    void *total;
    const ridge_array *each; /* May be NULL. */
    double origin[3], divisor;
    bool is_absolute;

    /* Set by rl_volume_job. */
    int64_t blocks;
    void (*cpu_kernel)(const rl_volume_work *work, void *scratch);
} rl_volume_plan;

typedef struct rl_mesh_job {
    rl_job job;
    rl_operand operands[RL_MESH_ARRAYS + 2];
} rl_mesh_job;

ridge_status rl_volume_job(ridge_context *context, rl_volume_plan *plan, rl_mesh_job *made);

rl_volume_work rl_volume_work_in(const rl_job *job, const rl_box *box, const rl_view *views);

/* The CPU's pass over checked rows on this thread, outside any job. Needs rl_detect_isa. */
void rl_sum_rows(const ridge_context *context, const rl_mesh_source *source,
                 const double reference[3], rl_mesh_block *blocks);

/* One for each instruction set and type of coordinate. */
typedef struct rl_volume_cpu {
    void (*tetrahedra)(const rl_volume_work *work, void *scratch);
    void (*surface)(const rl_volume_work *work, void *scratch);
} rl_volume_cpu;

enum { RL_VOLUME_SCRATCH_BYTES = RIDGE_MESH_BLOCK * sizeof(double) };

/* The job's `check`. */
void rl_volume_check(const rl_job *job, const rl_box *box, const rl_view *views,
                     rl_difference *worst);

ridge_status rl_volume_overflow(ridge_context *context);

#endif
