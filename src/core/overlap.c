/* Whether strided arrays share memory. */
#include "core/array.h"

/* The exact question is a knapsack problem. Slices of ordinary arrays settle in a few steps;
 * anything that takes more than this is treated as overlapping. */
enum { SEARCH_STEPS = 100000 };

/* The sums of stride[i] * x[i] with 0 <= x[i] <= most[i]. Strides are positive and descending. */
typedef struct lattice {
    int count;
    int64_t stride[2 * RIDGE_MAX_DIMS];
    int64_t most[2 * RIDGE_MAX_DIMS];
    int steps_left;
} lattice;

static void add_term(lattice *sums, int64_t stride, int64_t most) {
    for (int i = 0; i < sums->count; i++)
        if (sums->stride[i] == stride) {
            sums->most[i] += most;
            return;
        }
    int place = sums->count++;
    for (; place > 0 && sums->stride[place - 1] < stride; place--) {
        sums->stride[place] = sums->stride[place - 1];
        sums->most[place] = sums->most[place - 1];
    }
    sums->stride[place] = stride;
    sums->most[place] = most;
}

/* Whether the terms from `term` on, which total at most `extent`, can sum into low..high. */
static bool can_reach(lattice *sums, int term, int64_t extent, int64_t low, int64_t high) {
    if (high < 0 || low > extent)
        return false;
    if (term == sums->count)
        return true;
    const int64_t stride = sums->stride[term], rest = extent - stride * sums->most[term];
    const int64_t last = rl_min(high / stride, sums->most[term]);
    for (int64_t x = rl_ceil_div(rl_max(low - rest, 0), stride); x <= last; x++)
        if (--sums->steps_left < 0 ||
            can_reach(sums, term + 1, rest, low - x * stride, high - x * stride))
            return true;
    return false;
}

static void add_axes(lattice *sums, const ridge_array *array) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->shape[axis] > 1 && array->strides[axis])
            add_term(sums, rl_abs(array->strides[axis]), array->shape[axis] - 1);
}

/* The offsets of the array's lowest and highest elements. */
static void find_ends(const ridge_array *array, int64_t *lowest, int64_t *highest) {
    *lowest = *highest = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        const int64_t span = array->strides[axis] * (array->shape[axis] - 1);
        *lowest += rl_min(span, 0);
        *highest += rl_max(span, 0);
    }
}

static bool overlap(const ridge_array *a, const ridge_array *b) {
    if ((a->memory == RIDGE_MEMORY_GPU) != (b->memory == RIDGE_MEMORY_GPU) ||
        !rl_element_count(a) || !rl_element_count(b))
        return false;
    int64_t a_low, a_high, b_low, b_high;
    find_ends(a, &a_low, &a_high);
    find_ends(b, &b_low, &b_high);
    /* Counting up through a and down through b, two elements start at the same address when the
     * counts together cover this distance. */
    const int64_t distance = (int64_t)((uintptr_t)b->data - (uintptr_t)a->data) + b_high - a_low;
    const int64_t extent = a_high - a_low + b_high - b_low;
    const int64_t low = distance - ridge_type_size(a->type) + 1;
    const int64_t high = distance + ridge_type_size(b->type) - 1;
    if (high < 0 || low > extent)
        return false;
    lattice sums = {.steps_left = SEARCH_STEPS};
    add_axes(&sums, a);
    add_axes(&sums, b);
    return can_reach(&sums, 0, extent, low, high);
}

ridge_status rl_check_apart(ridge_context *context, const char *output_name,
                            const ridge_array *output, const char *input_name,
                            const ridge_array *input) {
    if (overlap(output, input))
        return RL_REFUSE(context, "%s overlaps %s; give it memory of its own", output_name,
                         input_name);
    return RIDGE_OK;
}

ridge_status rl_check_any_output(ridge_context *context, const char *name,
                                 const ridge_array *array) {
    RL_TRY(rl_check_any_input(context, name, array));
    if (!rl_element_count(array))
        return RIDGE_OK;
    int order[RIDGE_MAX_DIMS] = {0};
    rl_memory_order(array, order);
    int64_t inner_span = ridge_type_size(array->type);
    for (int64_t place = array->ndim; place-- > 0;) {
        const int axis = order[place];
        const int64_t stride = rl_abs(array->strides[axis]);
        if (array->shape[axis] > 1 && stride < inner_span)
            return RL_REFUSE(context,
                             "%s overlaps itself: strides[%d] is too small (strides are in bytes)",
                             name, axis);
        inner_span += stride * (array->shape[axis] - 1);
    }
    return RIDGE_OK;
}
