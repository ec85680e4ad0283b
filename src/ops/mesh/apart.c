/* A short cut for the usual file of several bodies: a few, one after another, that stand apart.
 * They are summed where they lie, and need no trees. */
#include "ops/mesh/solid.h"

enum { LEAST_MEAN_RUN = 64 };

/* Consecutive triangles of one shell. */
typedef struct run {
    uint32_t first, count;
    rl_mesh_block sums;
} run;

typedef struct summing {
    const rl_solid *solid;
    run *runs;
    uint32_t count, limit;
} summing;

/* Stops with a count past the limit if there are too many. */
static ridge_status find_runs(summing *s) {
    const rl_solid *solid = s->solid;
    for (uint32_t first = 0, end; first < solid->triangles && s->count <= s->limit; first = end) {
        const uint32_t shell = solid->shell_of[first];
        const uint32_t most = (uint32_t)rl_min(first + RIDGE_MESH_BLOCK, solid->triangles);
        for (end = first; end < most && solid->shell_of[end] == shell; end++)
            RL_TRY(rl_poll_at(solid->team, end));
        if (shell != RL_NONE) {
            s->runs[s->count].first = first;
            s->runs[s->count++].count = end - first;
        }
    }
    return RIDGE_OK;
}

static void sum_run(void *argument, uint32_t index, rl_worker *worker) {
    const summing *s = argument;
    const rl_solid *solid = s->solid;
    run *r = &s->runs[index];
    rl_mesh_source rows = solid->source;
    rows.rows = r->count;
    if (rows.indices)
        rows.indices += r->first * rows.index_strides[0];
    else
        for (int i = 0; i < 9; i++)
            rows.coordinates[i] += r->first * rows.strides[i];
    rl_sum_rows(worker->team->context, &rows, solid->shells[solid->shell_of[r->first]].reference,
                &r->sums);
}

static bool bounds_overlap(const rl_mesh_block *a, const rl_mesh_block *b) {
    bool overlap = true;
    for (int axis = 0; axis < 3; axis++)
        overlap &= (a->lowest[axis] < b->highest[axis]) & (b->lowest[axis] < a->highest[axis]);
    return overlap;
}

ridge_status rl_measure_if_apart(rl_solid *solid, bool *are_apart) {
    const uint32_t count = solid->shell_count;
    summing s = {solid, .limit = solid->triangles / LEAST_MEAN_RUN};
    *are_apart = false;
    /* Every pair of shells is compared. */
    if (solid->enclosing || count > s.limit ||
        (int64_t)count * count > 2 * (int64_t)solid->triangles)
        return RIDGE_OK;
    RL_ARENA_ALLOC(&solid->arena, s.runs, s.limit + 1);
    RL_TRY(find_runs(&s));
    if (s.count > s.limit)
        return RIDGE_OK;
    RL_TRY(rl_for_each(solid->team, sum_run, &s, s.count, 4));

    rl_surface *surfaces;
    RL_ARENA_ALLOC(&solid->arena, surfaces, count);
    memset(surfaces, 0, count * sizeof *surfaces);
    for (const run *r = s.runs; r < s.runs + s.count; r++)
        rl_add_block(&surfaces[solid->shell_of[r->first]], &r->sums, r->count);
    for (uint32_t i = 0, pairs = 0; i < count; i++) {
        rl_shell *shell = &solid->shells[i];
        shell->sums = rl_block_of(&surfaces[i]);
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            RL_TRY(rl_poll_at(solid->team, pairs++));
            if (bounds_overlap(&shell->sums, &solid->shells[earlier].sums))
                return RIDGE_OK;
        }
    }
    for (rl_shell *shell = solid->shells; shell < solid->shells + count; shell++) {
        shell->has_volume = rl_encloses_volume(&shell->sums);
        shell->is_inside_out = shell->has_volume && rl_is_inward(shell);
    }
    *are_apart = true;
    return RIDGE_OK;
}
