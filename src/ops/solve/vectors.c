/* Running the steps of state.h. */
#include "cpu/detect.h"
#include "ops/solve/solve.h"
#include "ops/sparse/resident.h"

RL_VARIANTS_F64(rl_step_kernel, rl_step_kernels);

enum {
    STATE_WORDS = sizeof(rl_solver_state) / sizeof(double),
    ALIGNMENT = 16, /* Two of the widest vectors, or a GPU's cache line. */
    /* Keeps long vectors out of each other's cache sets. */
    STAGGER = 5 * ALIGNMENT,
    TILE_BLOCKS = 64,
};

#define STEP_ROW(name, sums, vectors) {sums, vectors},
static const struct { int sums, vectors; } steps[] = {RL_SOLVER_STEPS(STEP_ROW)};

int rl_step_traffic(rl_solver_step step) {
    return steps[step].vectors;
}

static bool is_on_gpu(const rl_vectors *v) {
    return v->context->call.device == RIDGE_DEVICE_GPU;
}

void rl_plan_vectors(ridge_context *context, int64_t order, int count, rl_vectors *v) {
    v->context = context;
    const int64_t length = rl_round_up(order, ALIGNMENT);
    const int64_t blocks =
        is_on_gpu(v) ? rl_min(rl_ceil_div(length, 2 * RL_STEP_THREADS), RL_MOST_STEP_BLOCKS)
                     : rl_ceil_div(length, RL_STEP_CPU_BLOCK);
    v->next = (rl_step_parameters){.order = order,
                                   .length = length,
                                   .pitch = length + (length >= RL_STEP_CPU_BLOCK ? STAGGER : 0),
                                   .blocks = blocks};
    v->state = rl_vector_like(RIDGE_F64, STATE_WORDS + 2 * RL_STEP_SUMS * blocks);
    v->all = rl_vector_like(RIDGE_F64, count * v->next.pitch);
}

ridge_status rl_clear_vectors(rl_vectors *v) {
    v->next.state = v->state.data;
    v->next.vectors = v->all.data;
    v->seen = is_on_gpu(v) ? memset(&v->copy, 0, sizeof v->copy) : v->state.data;
    *rl_scalars_of(v) = (rl_solver_scalars){0};
    RL_TRY(rl_resume(v));
    return rl_take_step(v, RL_CLEAR, NULL);
}

static ridge_array words_of(const ridge_array *array, int64_t first, int64_t count) {
    ridge_array part = *array;
    part.data = (double *)array->data + first;
    part.shape[0] = count;
    return part;
}

ridge_array rl_vector_of(const rl_vectors *v, rl_solver_vector which) {
    return words_of(&v->all, which * v->next.pitch, v->next.order);
}

ridge_array rl_halt_of(const rl_vectors *v) {
    return words_of(&v->state, 0, 1);
}

static ridge_status run_pass(const rl_vectors *v) {
    const rl_step_parameters *p = &v->next;
    const rl_resident_pass pass = {.writes = {&v->state, &v->all},
                                   .parameters = p,
                                   .parameter_bytes = sizeof *p,
                                   .on_cpu = rl_step_kernels[v->context->isa]->run,
                                   .items = p->blocks,
                                   .tile = TILE_BLOCKS,
                                   .bytes = (double)(steps[p->step].vectors * p->length) *
                                            sizeof(double),
                                   .module = &rl_module_steps,
                                   .function = "solve_step",
                                   .grid = p->step == RL_NO_STEP ? 1 : p->blocks,
                                   .threads = RL_STEP_THREADS,
                                   .shared_bytes = RL_STEP_SHARED_BYTES};
    return rl_run_resident(v->context, &pass);
}

static ridge_status step_on_cpu(const rl_vectors *v) {
    const rl_step_parameters *p = &v->next;
    rl_solver_scalars *scalars = rl_scalars_of(v);
    if (scalars->halt > RL_FINISHING)
        return RIDGE_OK;
    /* One block is done in less time than a job takes to describe. */
    if (p->blocks == 1)
        rl_step_kernels[v->context->isa]->run(p, 0, 1);
    else
        RL_TRY(run_pass(v));
    double sums[RL_STEP_SUMS] = {0};
    for (int sum = 0; sum < steps[p->step].sums; sum++)
        for (int64_t block = 0; block < p->blocks; block++)
            sums[sum] += rl_parts_of(p->state, p->blocks, 0, sum)[block];
    rl_conclude(p->step, sums, scalars);
    rl_keep_scalars(p->state, 0, scalars);
    return RIDGE_OK;
}

ridge_status rl_take_step(rl_vectors *v, rl_solver_step step, const ridge_array *partials) {
    rl_step_parameters *p = &v->next;
    p->step = step;
    if (!is_on_gpu(v))
        return step_on_cpu(v);
    p->partials = partials ? partials->data : NULL;
    p->partial_count = partials ? rl_element_count(partials) / p->order : 0;
    RL_TRY(run_pass(v));
    p->previous = step;
    p->previous_sums = steps[step].sums;
    p->turn = !p->turn;
    return RIDGE_OK;
}

static ridge_status copy_state(rl_vectors *v, bool to_host) {
    const ridge_array device = words_of(&v->state, 0, STATE_WORDS);
    const ridge_array host = ridge_dense(&v->copy, RIDGE_F64, 1, device.shape);
    return rl_transfer(v->context, "the solver's state", to_host ? &device : &host,
                       to_host ? &host : &device);
}

ridge_status rl_look(rl_vectors *v) {
    if (!is_on_gpu(v))
        return RIDGE_OK;
    RL_TRY(rl_take_step(v, RL_NO_STEP, NULL));
    return copy_state(v, true);
}

ridge_status rl_resume(rl_vectors *v) {
    v->seen->halt = rl_scalars_of(v)->halt = RL_RUNNING;
    return is_on_gpu(v) ? copy_state(v, false) : RIDGE_OK;
}
