/* The vector updates of an iteration. They are a part in `order` of the work, so on the CPU one
 * thread does them all. The GPU takes a kernel for each sum that the next phase needs, the first of
 * which also adds up the product's partial sums. */
#include "ops/solve/solve.h"

enum { CHAINS = 8 };

static double weighted_dot(const double *a, const double *b, const double *weights, int64_t count) {
    double sums[CHAINS] = {0}, sum = 0;
    int64_t at = 0;
    for (; at + CHAINS <= count; at += CHAINS)
        for (int i = 0; i < CHAINS; i++)
            sums[i] += a[at + i] * (weights ? weights[at + i] * b[at + i] : b[at + i]);
    for (; at < count; at++)
        sum += a[at] * (weights ? weights[at] * b[at] : b[at]);
    for (int i = 0; i < CHAINS; i++)
        sum += sums[i];
    return sum;
}

static void update_on_cpu(const rl_job *job, const rl_tile *tile) {
    const int64_t order = ((const rl_product *)job->plan)->outputs;
    rl_solver_state *state = (rl_solver_state *)tile->views[0].data;
    double *solution = rl_vector_of(state, RL_SOLUTION, order);
    double *residual = rl_vector_of(state, RL_RESIDUAL, order);
    double *direction = rl_vector_of(state, RL_DIRECTION, order);
    const double *inverse = rl_vector_of(state, RL_INVERSE_DIAGONAL, order);
    const double *ap = rl_vector_of(state, RL_AP, order);

    const double p_ap = weighted_dot(direction, ap, NULL, order);
    state->halt = rl_judge_p_ap(p_ap);
    if (state->halt)
        return;
    const double distance = state->weighted / p_ap;
    for (int64_t i = 0; i < order; i++) {
        solution[i] += distance * direction[i];
        residual[i] -= distance * ap[i];
    }
    const double weighted = weighted_dot(residual, residual, inverse, order);
    const double kept = weighted / state->weighted;
    for (int64_t i = 0; i < order; i++)
        direction[i] = inverse[i] * residual[i] + kept * direction[i];
    rl_end_iteration(state, weighted_dot(residual, residual, NULL, order), weighted);
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_product *product = job->plan;
    *(rl_update_parameters *)launch->parameters =
        (rl_update_parameters){(rl_solver_state *)tile->views[0].data, product->outputs,
                               (const double *)tile->views[1].data,
                               rl_element_count(&job->operands[1].array) / product->outputs};
    launch->grid[0] = rl_min(rl_ceil_div(product->outputs, RL_UPDATE_THREADS), RL_UPDATE_BLOCKS);
    launch->grid[1] = launch->grid[2] = 1;
    launch->threads = RL_UPDATE_THREADS;
    launch->shared_bytes = RL_UPDATE_SUMS * 32 * sizeof(double);
}

void rl_make_update_jobs(rl_product *product, const ridge_array *state, const ridge_array *partials,
                         rl_update_jobs *update) {
    static const char *const phases[RL_UPDATE_PHASES] = {"solve_measure", "solve_advance",
                                                         "solve_turn"};
    update->operands[0] = (rl_operand){"the solver's state", RL_OUTPUT, .array = *state,
                                       .halo = {{0, 0, state->shape[0]}}};
    update->operands[1] = (rl_operand){"partial sums", RL_WHOLE, .array = *partials};
    update->count = state->memory == RIDGE_MEMORY_GPU ? RL_UPDATE_PHASES : 1;
    for (int phase = 0; phase < update->count; phase++)
        update->jobs[phase] = (rl_job){
            .plan = product,
            .axes = 1,
            .extent = {1},
            .operand_count = 2,
            .operands = update->operands,
            .cpu = {.run = update_on_cpu, .tile = {1}, .grain = {1}},
            .gpu = {NULL, &rl_module_solve, phases[phase], describe_launch, {1}, {1}},
        };
}
