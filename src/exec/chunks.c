/* Cutting a job into GPU launches, and choosing each operand's way to the kernel. */
#include "exec/ring.h"

#include <inttypes.h>

/* Keeps a launch under a desktop's watchdog even on a slow GPU, and lets a cancel through. */
static const double most_launch_flops = 2e11;

/* Mapping saves a chunk's fixed costs, but the copy engine gets more out of the link. */
static const int64_t most_mapped_input_bytes = 8 * RL_MIB;

bool rl_maps_pinned(const rl_job *job) {
    if (job->transfer != RIDGE_TRANSFER_AUTO)
        return job->transfer == RIDGE_TRANSFER_MAPPED;
    int64_t bytes = 0;
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        if (operand->role == RL_INPUT && operand->array.memory == RIDGE_MEMORY_PINNED)
            bytes += operand->record_bytes * operand->array.shape[0];
    return bytes && bytes <= most_mapped_input_bytes;
}

int64_t rl_staged_bytes(const rl_operand *operand, const int64_t *count) {
    if (operand->record_bytes)
        return count[0] ? (count[0] - 1) * rl_staged_stride(operand) + operand->record_bytes : 0;
    int64_t bytes = ridge_type_size(operand->array.type);
    for (int axis = 0; axis < operand->array.ndim; axis++)
        bytes *= count[axis];
    return bytes;
}

/* Of the whole operands, or else of the others for a box of that size. */
static int64_t staged_bytes(const rl_job *job, const rl_chunking *plan, const int64_t *piece,
                            bool whole) {
    int64_t bytes = 0, count[RIDGE_MAX_DIMS];
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        if (rl_is_staged(operand, plan->maps_pinned) && (operand->role == RL_WHOLE) == whole) {
            rl_largest_window(job, operand, piece, count);
            bytes += rl_round_up(rl_staged_bytes(operand, count), RL_STAGING_ALIGNMENT);
        }
    return bytes;
}

static int64_t scan_bytes(const rl_job *job, const rl_chunking *plan, const int64_t *piece) {
    if (!job->filter)
        return 0;
    const int64_t states = rl_ceil_div(piece[0], plan->grain) * (int64_t)sizeof(rl_scan_state);
    return RL_STAGING_ALIGNMENT + rl_round_up(states, RL_STAGING_ALIGNMENT);
}

/* What a slot should stage, and the most that it may hold. */
typedef struct slot_size {
    int64_t wanted, most;
} slot_size;

static bool fits(const rl_job *job, const rl_chunking *plan, const int64_t *piece, slot_size size) {
    const int64_t bytes = staged_bytes(job, plan, piece, false);
    return bytes <= size.wanted && bytes + scan_bytes(job, plan, piece) <= size.most &&
           job->flops * rl_share(job, piece) <= most_launch_flops;
}

static int64_t grain_of(const rl_job *job, const rl_chunking *plan, int axis) {
    return axis ? job->gpu.grain[axis] : plan->grain;
}

/* How many indices along the axis a piece's halos add, in operands that name their axes. */
static int64_t overlap_along(const rl_job *job, const rl_chunking *plan, int axis) {
    int64_t most = 0;
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++)
        for (int own = 0; operand->job_axes && own < operand->array.ndim; own++)
            if (operand->job_axes[own] == axis && operand->halo[own].step &&
                rl_is_staged(operand, plan->maps_pinned))
                most = rl_max(most, operand->halo[own].span / operand->halo[own].step - 1);
    return most;
}

/* Shrinks the pieces until they fit, down to the job's grain or to single indices, but not below
 * so many times their overlap. The axis that is outermost in memory goes first, so that transfers
 * are long runs. */
static void shrink(const rl_job *job, rl_chunking *plan, slot_size size, bool keep_grain,
                   int least_overlaps) {
    rl_grid *grid = &plan->grid;
    if (fits(job, plan, grid->piece, size))
        return;
    int order[RIDGE_MAX_DIMS] = {0, 1, 2, 3, 4, 5, 6, 7};
    const bool is_in_order = job->axes == 1 || job->operands[0].job_axes;
    const int64_t places = is_in_order ? job->axes : job->operands[0].array.ndim;
    if (!is_in_order)
        rl_memory_order(&job->operands[0].array, order);
    for (int place = 0; place < places && !fits(job, plan, grid->piece, size); place++) {
        const int axis = order[place];
        if (axis >= job->axes)
            continue;
        const int64_t grain = keep_grain ? grain_of(job, plan, axis) : 1;
        int64_t high = rl_ceil_div(grid->piece[axis], grain);
        int64_t low =
            rl_clamp(rl_ceil_div(least_overlaps * overlap_along(job, plan, axis), grain), 1, high);
        while (low < high) {
            rl_grid trial = *grid;
            const int64_t middle = (low + high + 1) / 2;
            trial.piece[axis] = rl_min(middle * grain, grid->piece[axis]);
            if (fits(job, plan, trial.piece, size))
                low = middle;
            else
                high = middle - 1;
        }
        rl_grid_limit(grid, axis, low * grain, grain);
    }
}

ridge_status rl_plan_chunks(ridge_context *context, const rl_job *job, int64_t available,
                            rl_chunking *plan) {
    rl_grid largest = rl_whole_grid(job);
    for (int axis = 0; axis < job->axes; axis++)
        rl_grid_limit(&largest, axis, job->gpu.most[axis], grain_of(job, plan, axis));
    const int64_t wanted =
        rl_wanted_slot_bytes(context, staged_bytes(job, plan, job->extent, false));
    plan->whole_bytes = staged_bytes(job, plan, job->extent, true);

    /* As memory gets short, give up the overlap first and full blocks last. */
    const struct {
        int slots;
        bool keep_grain;
        int least_overlaps;
    } attempts[] = {{rl_wanted_slots(wanted), true, 8}, {2, true, 4}, {1, true, 1}, {1, false, 0}};
    for (int i = 0; i < RL_COUNT(attempts); i++) {
        const slot_size size = {wanted, (available - plan->whole_bytes) / attempts[i].slots};
        plan->grid = largest;
        shrink(job, plan, size, attempts[i].keep_grain, attempts[i].least_overlaps);
        plan->scan_bytes = scan_bytes(job, plan, plan->grid.piece);
        plan->slot_bytes = plan->scan_bytes + staged_bytes(job, plan, plan->grid.piece, false);
        plan->slots =
            plan->slot_bytes ? (int)rl_min(attempts[i].slots, rl_grid_count(&plan->grid)) : 0;
        if (plan->whole_bytes + plan->slots * plan->slot_bytes <= available)
            return RIDGE_OK;
    }
    return RL_FAIL(context, RIDGE_ERROR_GPU_MEMORY,
                   "out of GPU memory: even in its smallest pieces the job needs %" PRId64
                   " bytes, and %" PRId64 " are available",
                   plan->whole_bytes + plan->slot_bytes, available);
}
