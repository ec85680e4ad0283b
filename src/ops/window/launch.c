/* Choosing a GPU kernel, and sizing its launches. */
#include "ops/window/launch.h"

#include "base/names.h"
#include "ops/window/window.h"

static int value_bytes(const rl_window_plan *plan) {
    return rl_is_statistic(plan->aggregate) || plan->keys.width == 8 ? 8 : 4;
}

double rl_window_gpu_flops(const rl_job *job) {
    const rl_window_plan *plan = job->plan;
    const rl_extent *window = &plan->slide.window;
    const double rows = (double)(rl_plane_count(window) * window->size[RL_ROW]);
    double reads = rows * (double)window->size[RL_COLUMN];
    if (plan->aggregate != RIDGE_WINDOW_PERCENTILE)
        reads = plan->mask ? reads : reads / 4 + rows;
    else
        reads *= rl_is_small_median(plan) ? 2 : 8 * plan->keys.width + 1;
    /* Shared memory gives a value in the time of four FMAs, and loading the tile takes some more.
     */
    const double flops = 8 * (reads + 8 * (double)rl_plane_count(window));
    return flops * (double)rl_element_count(&job->operands[RL_WINDOW_OUT].array);
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_window_plan *plan = job->plan;
    const rl_slide *slide = &plan->slide;
    *(rl_window_parameters *)launch->parameters = (rl_window_parameters){
        rl_launch_stack_tiles(job, tile, &slide->window, slide->fill, slide->rounding,
                              RL_STACK_BLOCK_ROWS, value_bytes(plan), launch),
        plan->mask ? (const uint8_t *)tile->views[RL_WINDOW_MASK].data : NULL,
        plan->keys,
        plan->aggregate,
        plan->omits_nan,
        (int32_t)plan->elements,
        plan->percentile,
    };
}

void rl_window_prepare_gpu(rl_job *job) {
    const rl_window_plan *plan = job->plan;
    const rl_extent *window = &plan->slide.window;
    const bool is_wide = value_bytes(plan) == 8;
    job->gpu.kernel = "tiles";
    if (rl_is_statistic(plan->aggregate)) {
        job->gpu.function = plan->aggregate >= RIDGE_WINDOW_VAR ? "window_moments" : "window_sum";
    } else if (plan->aggregate != RIDGE_WINDOW_PERCENTILE) {
        job->gpu.function = is_wide ? "window_minimum_64" : "window_minimum_32";
    } else if (rl_is_small_median(plan) && !plan->omits_nan) {
        job->gpu.kernel = "sorting network";
        job->gpu.function = is_wide ? "window_median_64" : "window_median_32";
    } else {
        job->gpu.kernel = "radix selection";
        job->gpu.function = is_wide ? "window_select_64" : "window_select_32";
    }
    job->gpu.module = &rl_module_window;
    job->gpu.describe = describe_launch;
    job->is_f64 = rl_is_statistic(plan->aggregate);
    job->flops = rl_window_gpu_flops(job);
    rl_limit_stack_tiles(job);
    const int64_t places = rl_plane_count(window) * window->size[RL_ROW] * window->size[RL_COLUMN];
    if (plan->mask)
        job->operands[job->operand_count++] = (rl_operand){
            "footprint", RL_WHOLE, .array = ridge_matrix(plan->mask, RIDGE_U8, 1, places)};
}
