/* An aggregate under a sliding window, as its kernels see it. */
#ifndef RL_OPS_WINDOW_WINDOW_H
#define RL_OPS_WINDOW_WINDOW_H

#include "ops/window/keys.h"
#include "window/slide.h"

enum { RL_WINDOW_MASK = RL_WINDOW_OUT + 1, RL_WINDOW_OPERANDS };
enum { RL_MOST_NETWORK_INPUTS = 256, RL_MOST_COMPARATORS = 3839 };

/* Leaves the lesser value on the wire `low`, and the greater on `high`. */
typedef struct rl_comparator {
    uint8_t low, high;
} rl_comparator;

typedef struct rl_window_plan {
    rl_slide slide;            /* First, so that the two share an address. */
    ridge_aggregate aggregate; /* Not open or close. A median is a percentile. */
    bool omits_nan;            /* Only for floats, or a fill that is NaN. */
    double percentile;
    int64_t elements, rank;
    rl_key_code keys;
    /* A byte for each place of the window, row by row and plane by plane. NULL if all are set. */
    const uint8_t *mask;
    /* In the order of their planes and rows. A rectangle has them only for a percentile. */
    const rl_footprint_run *runs;
    int64_t run_count;
    const rl_comparator *comparators;
    int64_t comparator_count;
} rl_window_plan;

/* Writes a network that leaves the value of that rank on the wire of that number, and returns its
 * length. */
int64_t rl_selection_network(int inputs, int rank, rl_comparator *comparators);

/* One for each instruction set. */
typedef struct rl_window_cpu {
    int vector_bytes;
    const rl_semigroup *minimum; /* Of keys, by the logarithm of their width. */
    const rl_semigroup *counted_sum, *moments, *powers;
    /* Each completes job->cpu for a percentile, but for its flops. */
    void (*prepare_network)(rl_job *job);
    void (*prepare_histograms)(rl_job *job);
    void (*prepare_ordinals)(rl_job *job);
} rl_window_cpu;

/* Whether the window is a whole square of 3 or 5, and its median is wanted. */
static inline bool rl_is_small_median(const rl_window_plan *plan) {
    const int64_t side = plan->slide.window.size[RL_ROW];
    return (side == 3 || side == 5) && plan->slide.window.size[RL_COLUMN] == side &&
           rl_plane_count(&plan->slide.window) == 1 && !plan->mask &&
           plan->rank == plan->elements / 2;
}

/* One pass of a call. */
typedef struct rl_window_pass {
    const ridge_array *image, *out;
    const ridge_array *footprint; /* In host memory, or NULL. */
    int64_t elements;
    rl_sliding sliding; /* With its lengths alone. */
    bool is_reversed;
    ridge_aggregate aggregate;
    const ridge_window_options *options;
} rl_window_pass;

/* The job runs only on that device. It uses the context's operation_scratch. */
ridge_status rl_describe_window(ridge_context *context, const rl_window_pass *pass,
                                ridge_device device, rl_window_plan *plan,
                                rl_operand operands[RL_WINDOW_OPERANDS], rl_job *job);

/* As many as take as long as the GPU's kernel. */
double rl_window_gpu_flops(const rl_job *job);

/* Completes job->gpu. */
void rl_window_prepare_gpu(rl_job *job);

/* The job's `check`. */
void rl_window_check(const rl_job *job, const rl_box *box, const rl_view *views,
                     rl_difference *worst);

#endif
