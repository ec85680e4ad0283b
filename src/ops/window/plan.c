/* From one pass of ridge_window to its job, with the CPU's choice of algorithm. */
#include "base/names.h"
#include "cpu/detect.h"
#include "ops/window/window.h"

#include <math.h>
#include <string.h>

RL_VARIANTS_F64(rl_window_cpu, rl_window_kernels);

static rl_key_code key_code(ridge_type type, bool descends, bool nan_is_highest, double fill) {
    const int width = rl_size_of(type);
    const int64_t highest = rl_highest_key(width);
    const bool is_unsigned = rl_is_integer(type) && !rl_is_signed_integer(type);
    rl_key_code code = {width, !rl_is_integer(type), (is_unsigned ? ~highest : 0) ^ -(int)descends,
                        nan_is_highest ? highest : ~highest};
    if (type == RIDGE_F32) {
        int32_t bits;
        memcpy(&bits, &(float){(float)fill}, sizeof bits);
        code.fill = RL_KEY_OF(int32_t, bits, true, code.flip, code.nan);
    } else if (type == RIDGE_F64) {
        int64_t bits;
        memcpy(&bits, &fill, sizeof bits);
        code.fill = RL_KEY_OF(int64_t, bits, true, code.flip, code.nan);
    } else {
        code.fill = is_unsigned ? (int64_t)((uint64_t)fill + (uint64_t)~highest) : (int64_t)fill;
        code.fill ^= -(int)descends;
    }
    return code;
}

static void start_plan(const rl_window_pass *pass, rl_window_plan *plan) {
    const ridge_window_options *options = pass->options;
    const ridge_type type = pass->image->type;
    plan->aggregate = pass->aggregate;
    plan->omits_nan = options->omit_nan && (!rl_is_integer(type) || isnan(options->fill));
    plan->percentile = options->percentile;
    plan->elements = pass->elements;
    plan->rank = rl_rank_among(pass->elements, options->percentile);
    if (plan->aggregate == RIDGE_WINDOW_PERCENTILE &&
        (options->percentile == 0 || options->percentile == 100))
        plan->aggregate = options->percentile ? RIDGE_WINDOW_MAX : RIDGE_WINDOW_MIN;
    if (!rl_is_statistic(plan->aggregate))
        plan->keys =
            key_code(type, plan->aggregate == RIDGE_WINDOW_MAX,
                     plan->omits_nan || plan->aggregate == RIDGE_WINDOW_PERCENTILE, options->fill);
    plan->mask = NULL;
    plan->runs = NULL;
    plan->run_count = plan->comparator_count = 0;
    plan->slide.fill = options->fill;
    plan->slide.rounding = options->round;
    plan->slide.pixel_scale = plan->slide.scale = 1;
    plan->slide.divisor = plan->aggregate == RIDGE_WINDOW_MEAN ? (double)plan->elements : 1;
}

typedef enum ranking { NETWORK, HISTOGRAMS, ORDINALS } ranking;

static int longest_axis(const rl_extent *window) {
    int longest = RL_COLUMN;
    for (int axis = RL_ROW; axis < RIDGE_MAX_DIMS; axis++)
        longest = window->size[axis] > window->size[longest] ? axis : longest;
    return longest;
}

/* The fastest, and about the cycles that it takes for an output. */
static ranking choose_ranking(const rl_window_plan *plan, const rl_extent *window, bool has_mask,
                              int vector_bytes, double *cycles) {
    const double n = (double)plan->elements, planes = (double)rl_plane_count(window);
    const double rows = planes * (double)window->size[RL_ROW];
    const double runs =
        rows * (double)window->size[RL_COLUMN] / (double)window->size[longest_axis(window)];
    const double costs[] = {
        [NETWORK] = n > RL_MOST_NETWORK_INPUTS ? INFINITY
                                               : n * (0.9 * log2(n) * log2(n) + 4) *
                                                     plan->keys.width / fmin(2 * vector_bytes, 64),
        [HISTOGRAMS] =
            plan->keys.width > 1 || has_mask || n > UINT16_MAX ? INFINITY : 28 + 12 * planes,
        [ORDINALS] = 40 + 12 * runs + (15 + 15 * plan->keys.width) * planes,
    };
    ranking best = NETWORK;
    for (ranking each = HISTOGRAMS; each <= ORDINALS; each++)
        best = costs[each] < costs[best] ? each : best;
    *cycles = costs[best];
    return best;
}

static void read_mask(const ridge_array *footprint, int64_t rows, uint8_t *mask) {
    for (int64_t row = 0; row < rows; row++) {
        const char *start = rl_window_row(footprint, row);
        for (int64_t x = 0; x < footprint->shape[RL_COLUMN]; x++)
            *mask++ =
                rl_read_element(start + x * footprint->strides[RL_COLUMN], footprint->type) != 0;
    }
}

static int64_t find_runs(const uint8_t *mask, const rl_extent *window, rl_footprint_run *runs) {
    const int32_t rows = (int32_t)window->size[RL_ROW], columns = (int32_t)window->size[RL_COLUMN];
    rl_footprint_run *next = runs;
    for (int32_t row = 0; row < rows * rl_plane_count(window); row++)
        for (int32_t x = 0; x < columns; x++) {
            const int32_t first = x;
            while (x < columns && (!mask || mask[(int64_t)row * columns + x]))
                x++;
            if (x > first)
                *next++ = (rl_footprint_run){row / rows, row % rows, first, x - first};
        }
    return next - runs;
}

/* The largest magnitude of an input, or infinity unless they are all whole. */
static double largest_whole(const rl_window_plan *plan, ridge_type type) {
    const double fill = plan->slide.fill;
    return rl_is_integer(type) && fill == floor(fill)
               ? fmax(ldexp(1, 8 * rl_size_of(type)), fabs(fill))
               : INFINITY;
}

static void choose_operation(rl_window_plan *plan, int isa, rl_job *job) {
    const rl_window_cpu *cpu = rl_window_kernels[isa];
    rl_slide *slide = &plan->slide;
    if (!rl_is_statistic(plan->aggregate)) {
        slide->operation = &cpu->minimum[__builtin_ctz(plan->keys.width)];
        return;
    }
    const double largest = largest_whole(plan, job->operands[RL_WINDOW_IMAGE].array.type);
    const double total = largest * (double)plan->elements;
    job->is_f64 = true;
    if (plan->aggregate >= RIDGE_WINDOW_VAR) {
        slide->largest_whole = largest * largest;
        slide->operation = total * largest < 0x1p51 ? cpu->powers : cpu->moments;
    } else if (plan->omits_nan) {
        slide->operation = cpu->counted_sum;
    } else {
        /* Then f32 holds the sum, and rounds a mean to the right integer too. */
        job->is_f64 = total >= 0x1p23 || rl_needs_f64(job->operands[RL_WINDOW_OUT].array.type);
        slide->largest_whole = largest;
        slide->operation = rl_sum_semigroup(isa, job->is_f64);
    }
}

static void prepare_ranking(rl_window_plan *plan, const rl_window_cpu *cpu, ranking method,
                            rl_comparator *comparators, rl_job *job) {
    if (method == NETWORK && !rl_is_small_median(plan)) {
        plan->comparators = comparators;
        plan->comparator_count =
            rl_selection_network((int)plan->elements, (int)plan->rank, comparators);
    }
    (method == NETWORK      ? cpu->prepare_network
     : method == HISTOGRAMS ? cpu->prepare_histograms
                            : cpu->prepare_ordinals)(job);
}

ridge_status rl_describe_window(ridge_context *context, const rl_window_pass *pass,
                                ridge_device device, rl_window_plan *plan,
                                rl_operand operands[RL_WINDOW_OPERANDS], rl_job *job) {
    const rl_window_cpu *cpu = rl_window_kernels[context->isa];
    start_plan(pass, plan);
    rl_sliding sliding = pass->sliding;
    const bool is_extreme = plan->aggregate <= RIDGE_WINDOW_MAX && !pass->footprint;
    for (int i = 0; i < sliding.axes.count; i++) {
        /* A window this long holds every value that a longer one does. */
        const int64_t longest = 2 * pass->image->shape[sliding.axes.index[i]] + 1;
        sliding.size[i] = is_extreme ? rl_min(sliding.size[i], longest) : sliding.size[i];
        sliding.before[i] = (sliding.size[i] - pass->is_reversed) / 2;
    }
    rl_arrangement arranged;
    rl_arrange(pass->image, pass->out, &sliding, &arranged);
    const bool ranks = device == RIDGE_DEVICE_CPU && plan->aggregate == RIDGE_WINDOW_PERCENTILE;
    double cycles = 0;
    const ranking method =
        ranks ? choose_ranking(plan, &arranged.window, pass->footprint, cpu->vector_bytes, &cycles)
              : NETWORK;
    if (method == ORDINALS)
        rl_swap_axes(&arranged, RL_COLUMN, longest_axis(&arranged.window));
    const rl_extent *window = &arranged.window;
    plan->slide.window = *window;
    *job = rl_window_job(&arranged.image, &arranged.out, window, pass->options->border, NULL,
                         operands);
    job->plan = plan;
    job->check = rl_window_check;

    const int64_t rows = rl_plane_count(window) * window->size[RL_ROW];
    const int64_t most_runs = pass->footprint ? plan->elements : ranks ? rows : 0;
    const int64_t mask_bytes = pass->footprint ? rows * window->size[RL_COLUMN] : 0;
    RL_TRY(rl_reserve(context, &context->operation_scratch,
                      most_runs * (int64_t)(sizeof(rl_footprint_run) + sizeof(rl_span)) +
                          RL_MOST_COMPARATORS * (int64_t)sizeof(rl_comparator) + mask_bytes));
    rl_footprint_run *runs = context->operation_scratch.data;
    rl_span *spans = (rl_span *)(runs + most_runs);
    rl_comparator *comparators = (rl_comparator *)(spans + most_runs);
    uint8_t *mask = (uint8_t *)(comparators + RL_MOST_COMPARATORS);
    if (pass->footprint) {
        const ridge_array footprint =
            rl_arrange_window(&arranged, pass->footprint, pass->is_reversed);
        read_mask(&footprint, rows, mask);
        plan->mask = mask;
    }
    if (device == RIDGE_DEVICE_GPU) {
        rl_window_prepare_gpu(job);
        return RIDGE_OK;
    }
    if (most_runs) {
        plan->runs = runs;
        plan->run_count = find_runs(plan->mask, window, runs);
    }
    if (ranks) {
        prepare_ranking(plan, cpu, method, comparators, job);
        /* A core's roof is two FMAs on vectors of f32 in a cycle. */
        job->cpu.flops = cycles * cpu->vector_bytes * (double)rl_element_count(pass->out);
    } else {
        choose_operation(plan, context->isa, job);
        rl_prepare_slide(&plan->slide, plan->runs, plan->run_count, spans, job);
    }
    job->flops = job->cpu.flops;
    return RIDGE_OK;
}
