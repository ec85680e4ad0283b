/* Choosing a GPU kernel, and sizing its launches. */
#include "ops/window/launch.h"

#include "base/names.h"
#include "ops/window/window.h"

enum { MOST_SHARED_BYTES = 48 * 1024, LINE_BYTES = 8 };

typedef enum method { RECTANGLES, FOOTPRINT, NETWORK, BIT_PLANES, HISTOGRAMS, SELECTION } method;

typedef struct geometry {
    method method;
    const char *function;
    rl_tile_shape shape;
    int threads; /* 0 if the window is taken in blocks. */
    int64_t slots, shared_bytes;
    double reads; /* For each output: as many from shared memory as take as long. */
} geometry;

static int value_bytes(const rl_window_plan *plan) {
    return rl_is_statistic(plan->aggregate) || plan->keys.width == 8 ? 8 : 4;
}

/* One slot less than a multiple of the threads puts a column's rows in different banks. */
static geometry rectangles(const rl_window_plan *plan, const char *function, int slot_bytes) {
    const rl_extent *window = &plan->slide.window;
    const int64_t side = RL_RECTANGLE_SIDE(slot_bytes), halo = window->size[RL_COLUMN] - 1;
    int64_t slots = RL_RECTANGLE_THREADS - 1;
    while (4 * halo > slots &&
           (slots + RL_RECTANGLE_THREADS) * side * slot_bytes <= MOST_SHARED_BYTES)
        slots += RL_RECTANGLE_THREADS;
    const int64_t columns = rl_max(slots - halo, slots / 3) / side * side;
    const double down =
        (double)(rl_plane_count(window) * (window->size[RL_ROW] + 2 * side) * (columns + halo)) /
        (double)columns;
    return (geometry){RECTANGLES,
                      function,
                      {(int32_t)side, (int32_t)columns, 1, rl_is_statistic(plan->aggregate)},
                      RL_RECTANGLE_THREADS,
                      slots,
                      slots * side * slot_bytes,
                      12 + (2 * down + (double)(rl_min(halo, slots) * slot_bytes) / 4) /
                               (double)side};
}

static geometry reduce_rectangles(const rl_window_plan *plan) {
    const rl_extent *window = &plan->slide.window;
    if (!rl_is_statistic(plan->aggregate) && plan->keys.is_float && plan->keys.width == 4 &&
        !plan->omits_nan)
        return rectangles(plan, "window_rectangles_minimum_f32", 4);
    if (!rl_is_statistic(plan->aggregate))
        return value_bytes(plan) == 8 ? rectangles(plan, "window_rectangles_minimum_64", 8)
                                      : rectangles(plan, "window_rectangles_minimum_32", 4);
    if (plan->aggregate < RIDGE_WINDOW_VAR)
        return plan->omits_nan ? rectangles(plan, "window_rectangles_counted_sum", 16)
                               : rectangles(plan, "window_rectangles_sum", 8);
    const geometry plain = rectangles(plan, "window_rectangles_variance", 24);
    const bool merges_columns = rl_plane_count(window) > 1 ||
                                plain.shape.columns + window->size[RL_COLUMN] - 1 > plain.slots;
    return plan->omits_nan || merges_columns ? rectangles(plan, "window_rectangles_moments", 32)
                                             : plain;
}

static geometry in_blocks(method how, const char *function, double reads) {
    return (geometry){how, function, {RL_STACK_ROWS, RL_STACK_COLUMNS, 1}, .reads = 8 + reads};
}

static geometry fastest_ranking(const rl_window_plan *plan) {
    const rl_extent *window = &plan->slide.window;
    const int64_t planes = rl_plane_count(window), bits = 8 * (int64_t)plan->keys.width;
    const int64_t rows = window->size[RL_ROW], columns = window->size[RL_COLUMN];
    const bool is_wide = value_bytes(plan) == 8;
    static const char *const medians[2][2] = {{"window_median_3_32", "window_median_3_64"},
                                              {"window_median_5_32", "window_median_5_64"}};
    if (rl_is_small_median(plan) && !plan->omits_nan)
        return (geometry){NETWORK,
                          medians[rows == 5][is_wide],
                          {32, RL_MEDIAN_THREADS / RL_WARP * (RL_WARP + 1 - (int32_t)rows), 1},
                          RL_MEDIAN_THREADS,
                          .reads = 2 * (double)plan->elements};
    geometry best = in_blocks(SELECTION, is_wide ? "window_select_64" : "window_select_32",
                              (double)(bits * plan->elements));

    const int64_t lines = rl_round_up(planes * rows, RL_MASK_LINE_STEP);
    for (int32_t height = 32; height >= 8 && lines <= RL_MOST_MASK_LINES && columns <= RL_WARP;
         height /= 2) {
        const int64_t slots = (height - 1) * planes + lines,
                      bytes = slots * (bits + 1) * LINE_BYTES;
        const double reads = 2 * (double)bits * ((double)(lines + 1) + (double)slots / height);
        if (bytes <= MOST_SHARED_BYTES && reads < best.reads)
            best = (geometry){BIT_PLANES,
                              is_wide ? "window_bit_planes_64" : "window_bit_planes_32",
                              {height, RL_WARP, 1},
                              RL_BIT_PLANE_THREADS,
                              slots,
                              bytes,
                              reads};
    }

    const int64_t height = rl_clamp(2 * rows, 16, 256),
                  bytes = RL_HISTOGRAM_BYTES + RL_WARP + columns;
    const double reads = 40 + (double)(planes * (12 * columns + 120));
    if (bits == 8 && !plan->mask && plan->elements <= UINT16_MAX && bytes <= MOST_SHARED_BYTES &&
        reads < best.reads)
        best = (geometry){
            HISTOGRAMS, "window_histograms", {(int32_t)height, RL_WARP, 1}, RL_WARP, 0, bytes,
            reads};
    return best;
}

static geometry geometry_of(const rl_window_plan *plan) {
    if (plan->aggregate == RIDGE_WINDOW_PERCENTILE)
        return fastest_ranking(plan);
    if (!plan->mask)
        return reduce_rectangles(plan);
    const char *function = plan->aggregate >= RIDGE_WINDOW_VAR ? "window_moments"
                           : rl_is_statistic(plan->aggregate)  ? "window_sum"
                           : value_bytes(plan) == 8            ? "window_minimum_64"
                                                               : "window_minimum_32";
    return in_blocks(FOOTPRINT, function, (double)plan->elements);
}

/* Shared memory gives a value in the time of four FMAs. */
double rl_window_gpu_flops(const rl_job *job) {
    return 8 * geometry_of(job->plan).reads *
           (double)rl_element_count(&job->operands[RL_WINDOW_OUT].array);
}

static void describe_lines(const rl_window_plan *plan, uint32_t *masks) {
    const rl_extent *window = &plan->slide.window;
    const int64_t planes = rl_plane_count(window), rows = window->size[RL_ROW];
    const uint8_t *next = plan->mask;
    for (int64_t plane = 0; plane < planes; plane++)
        for (int64_t y = 0; y < rows; y++)
            for (int64_t x = 0; x < window->size[RL_COLUMN]; x++)
                masks[y * planes + plane] |= (uint32_t)(!next || *next++) << x;
}

static bool reads_mask(const rl_window_plan *plan, const geometry *g) {
    return plan->mask && g->method != BIT_PLANES;
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_window_plan *plan = job->plan;
    const rl_slide *slide = &plan->slide;
    const geometry g = geometry_of(plan);
    rl_window_parameters *p = launch->parameters;
    *p = (rl_window_parameters){
        rl_place_stack_tiles(job, tile, &slide->window, slide->fill, slide->rounding, g.shape,
                             launch),
        reads_mask(plan, &g) ? (const uint8_t *)tile->views[RL_WINDOW_MASK].data : NULL,
        plan->keys,
        plan->aggregate,
        plan->omits_nan,
        (int32_t)plan->elements,
        (int32_t)plan->rank,
        plan->percentile,
        1 / (double)plan->elements,
        (int32_t)g.slots,
    };
    launch->threads = g.threads;
    launch->shared_bytes = (int)g.shared_bytes;
    if (!g.threads)
        rl_block_stack_window(&p->tiles, RL_STACK_BLOCK_ROWS, value_bytes(plan), launch);
    if (g.method == BIT_PLANES)
        describe_lines(plan, p->line_masks);
}

void rl_window_prepare_gpu(rl_job *job) {
    static const struct {
        const char *name;
        const rl_module *module;
    } methods[] = {[RECTANGLES] = {"prefixes and suffixes", &rl_module_rectangles},
                   [FOOTPRINT] = {"tiles", &rl_module_window},
                   [NETWORK] = {"sorting network", &rl_module_medians},
                   [BIT_PLANES] = {"bit planes", &rl_module_ranks},
                   [HISTOGRAMS] = {"sliding histograms", &rl_module_ranks},
                   [SELECTION] = {"radix selection", &rl_module_window}};
    const rl_window_plan *plan = job->plan;
    const rl_extent *window = &plan->slide.window;
    const geometry g = geometry_of(plan);
    job->gpu.kernel = methods[g.method].name;
    job->gpu.module = methods[g.method].module;
    job->gpu.function = g.function;
    job->gpu.describe = describe_launch;
    job->is_f64 = rl_is_statistic(plan->aggregate);
    job->flops = rl_window_gpu_flops(job);
    rl_limit_stack_tiles(job, g.shape);
    const int64_t places = rl_plane_count(window) * window->size[RL_ROW] * window->size[RL_COLUMN];
    if (reads_mask(plan, &g))
        job->operands[job->operand_count++] = (rl_operand){
            "footprint", RL_WHOLE, .array = ridge_matrix(plan->mask, RIDGE_U8, 1, places)};
}
