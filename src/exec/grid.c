#include "core/border.h"
#include "exec/exec.h"

#include <string.h>

rl_grid rl_whole_grid(const rl_job *job) {
    rl_grid grid;
    grid.axes = job->axes;
    grid.whole = rl_whole_box(job);
    memcpy(grid.piece, job->extent, sizeof job->extent);
    return grid;
}

static int64_t pieces_along(const rl_grid *grid, int axis) {
    const int64_t length = grid->whole.count[axis];
    return grid->piece[axis] >= length ? 1 : rl_ceil_div(length, grid->piece[axis]);
}

int64_t rl_grid_count(const rl_grid *grid) {
    int64_t count = 1;
    for (int axis = 0; axis < grid->axes; axis++)
        count *= pieces_along(grid, axis);
    return count;
}

rl_box rl_grid_box(const rl_grid *grid, int64_t index) {
    rl_box box = grid->whole;
    for (int axis = grid->axes; axis-- > 0;) {
        const int64_t pieces = pieces_along(grid, axis);
        if (pieces == 1)
            continue;
        const int64_t skipped = index % pieces * grid->piece[axis];
        index /= pieces;
        box.first[axis] += skipped;
        box.count[axis] = rl_min(grid->piece[axis], box.count[axis] - skipped);
    }
    return box;
}

void rl_grid_limit(rl_grid *grid, int axis, int64_t most, int64_t grain) {
    if (grid->piece[axis] <= most)
        return;
    if (grain > most)
        grain = 1;
    const int64_t grains = rl_ceil_div(grid->whole.count[axis], grain);
    grid->piece[axis] = grain * rl_even_piece(grains, most / grain);
}

double rl_job_bytes(const rl_job *job) {
    double bytes = 0;
    for (int i = 0; i < job->operand_count; i++)
        bytes += (double)rl_operand_bytes(&job->operands[i]);
    return bytes;
}

double rl_share(const rl_job *job, const int64_t *count) {
    double share = 1;
    for (int axis = 0; axis < job->axes; axis++)
        share *= (double)count[axis] / (double)job->extent[axis];
    return share;
}

static int64_t window_length(const rl_halo *halo, int64_t count) {
    return (count - 1) * halo->step + halo->span;
}

/* Shrinks or moves first..first+count-1 to the real indices that stand there. Every border maps
 * neighbours to neighbours, so these are one run, which wraps only under the wrap border. */
static void resolve_border(ridge_border border, int64_t length, int64_t *first, int64_t *count) {
    const int64_t low = *first, high = low + *count - 1;
    if (low >= 0 && high < length)
        return;
    if (border == RIDGE_BORDER_WRAP) {
        *first = *count >= length ? 0 : rl_floor_mod(low, length);
        *count = rl_min(*count, length);
        return;
    }
    int64_t lowest = rl_clamp(low, 0, length - 1), highest = rl_clamp(high, 0, length - 1);
    if (border == RIDGE_BORDER_SYMMETRIC || border == RIDGE_BORDER_MIRROR) {
        const int64_t repeated = border == RIDGE_BORDER_SYMMETRIC;
        if (low < 0)
            highest = rl_clamp(-low - repeated, highest, length - 1);
        if (high >= length)
            lowest = rl_clamp(2 * (length - 1) - high + repeated, 0, lowest);
    }
    *first = lowest;
    *count = highest - lowest + 1;
}

/* The job's axis that cuts this one of the operand's, or -1. */
static int job_axis_of(const rl_job *job, const rl_operand *operand, int axis) {
    if (operand->role == RL_WHOLE)
        return -1;
    return operand->job_axes ? operand->job_axes[axis] : axis < job->axes ? axis : -1;
}

rl_box rl_window(const rl_job *job, const rl_operand *operand, const rl_box *box) {
    rl_box window = {0};
    memcpy(window.count, operand->array.shape, sizeof window.count);
    for (int axis = 0; axis < operand->array.ndim; axis++) {
        const rl_halo *halo = &operand->halo[axis];
        const int along = job_axis_of(job, operand, axis);
        if (along < 0)
            continue;
        window.first[axis] = box->first[along] * halo->step + halo->offset;
        window.count[axis] = window_length(halo, box->count[along]);
        resolve_border(operand->border, operand->array.shape[axis], &window.first[axis],
                       &window.count[axis]);
    }
    return window;
}

void rl_largest_window(const rl_job *job, const rl_operand *operand, const int64_t *box_count,
                       int64_t count[RIDGE_MAX_DIMS]) {
    memcpy(count, operand->array.shape, sizeof operand->array.shape);
    for (int axis = 0; axis < operand->array.ndim; axis++) {
        const int along = job_axis_of(job, operand, axis);
        if (along >= 0)
            count[axis] =
                rl_min(count[axis], window_length(&operand->halo[axis], box_count[along]));
    }
}

ridge_array rl_slice(const ridge_array *array, const rl_box *box) {
    ridge_array slice = *array;
    for (int axis = 0; axis < array->ndim; axis++) {
        slice.data = (char *)slice.data + box->first[axis] * array->strides[axis];
        slice.shape[axis] = box->count[axis];
    }
    return slice;
}

void rl_set_view(rl_view *view, const ridge_array *array) {
    view->data = array->data;
    memset(view->first, 0, sizeof view->first);
    memcpy(view->strides, array->strides, sizeof view->strides);
}
