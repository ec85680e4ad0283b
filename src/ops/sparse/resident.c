#include "ops/sparse/resident.h"

#include "base/pool.h"
#include "ops/sparse/convert.h"
#include "ops/sparse/sparse.h"
#include "tuning/sizes.h"

#include <inttypes.h>

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_resident_pass *pass = job->plan;
    const int64_t first = tile->box->first[0];
    pass->on_cpu(pass->parameters, first, first + tile->box->count[0]);
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_resident_pass *pass = job->plan;
    memcpy(launch->parameters, pass->parameters, pass->parameter_bytes);
    if (pass->can_fault)
        ((rl_sink *)launch->parameters)->fault = tile->fault;
    launch->grid[0] = pass->grid;
    launch->grid[1] = launch->grid[2] = 1;
    launch->threads = pass->threads;
    launch->shared_bytes = pass->shared_bytes;
}

static void add_operand(rl_job *job, const ridge_array *vector, rl_role role) {
    if (!vector || !vector->shape[0])
        return;
    /* Only records are used in place in pinned memory. */
    const int64_t record_bytes =
        vector->memory == RIDGE_MEMORY_PINNED ? rl_size_of(vector->type) : 0;
    job->operands[job->operand_count++] =
        (rl_operand){role == RL_WHOLE ? "an input" : "the result", role, .array = *vector,
                     .halo = {{0, 0, vector->shape[0]}}, .record_bytes = record_bytes};
}

ridge_status rl_run_resident(ridge_context *context, const rl_resident_pass *pass) {
    const bool on_gpu = context->call.device == RIDGE_DEVICE_GPU;
    rl_operand operands[RL_PASS_READS + RL_PASS_WRITES];
    rl_job job = {
        .plan = (void *)pass,
        .axes = 1,
        .extent = {on_gpu ? pass->grid > 0 : pass->items},
        .operands = operands,
        .can_fault = pass->can_fault,
        .transfer = RIDGE_TRANSFER_MAPPED,
        .cpu = {pass->path, run_tile, .tile = {pass->tile}, .grain = {1}},
        .gpu = {pass->path, pass->module, pass->function, describe_launch, {1}, {1}},
    };
    /* The executor counts the threads by the operands, which the CPU's tiles do not use. */
    const ridge_array traffic = rl_vector_like(RIDGE_U8, (int64_t)pass->bytes);
    if (!on_gpu && pass->bytes) {
        add_operand(&job, &traffic, RL_WHOLE);
        return rl_step(context, &job);
    }
    for (int i = 0; i < RL_PASS_READS; i++)
        add_operand(&job, pass->reads[i], RL_WHOLE);
    for (int i = 0; i < RL_PASS_WRITES; i++)
        add_operand(&job, pass->writes[i], RL_OUTPUT);
    return rl_step(context, &job);
}

static bool is_out_of_reach(const ridge_context *context, const ridge_array *vector) {
    return context->call.device == RIDGE_DEVICE_GPU && vector->memory != RIDGE_MEMORY_GPU &&
           vector->shape[0];
}

ridge_status rl_bring(ridge_context *context, const char *name, ridge_array *vector) {
    if (vector->shape[0])
        RL_TRY(rl_make_resident(context, name, vector));
    const int size = rl_size_of(vector->type);
    const bool is_mapped = vector->memory == RIDGE_MEMORY_PINNED && vector->strides[0] == size &&
                           (uintptr_t)vector->data % (uintptr_t)size == 0;
    if (!is_out_of_reach(context, vector) || is_mapped)
        return RIDGE_OK;
    const ridge_array source = *vector;
    vector->memory = RIDGE_MEMORY_PINNED;
    RL_TRY(rl_alloc_for_call(context, vector));
    return rl_transfer(context, name, &source, vector);
}

ridge_status rl_reachable_temporaries(ridge_context *context, ridge_array *vectors, int count) {
    RL_TRY(rl_temporaries(context, vectors, count));
    for (ridge_array *vector = vectors; vector < vectors + count; vector++) {
        if (!is_out_of_reach(context, vector))
            continue;
        if (context->settings.device != RIDGE_DEVICE_GPU) {
            RL_TRY(rl_gpu_enter(context));
            rl_gpu_leave();
            return RL_FAIL(context, RIDGE_ERROR_GPU_MEMORY,
                           "out of GPU memory: a vector needs %" PRId64 " bytes",
                           rl_dense_bytes(vector));
        }
        vector->memory = RIDGE_MEMORY_PINNED;
        RL_TRY(rl_alloc_for_call(context, vector));
    }
    return RIDGE_OK;
}

static void convert_on_cpu(const void *parameters, int64_t first, int64_t end) {
    const rl_convert_parameters p = *(const rl_convert_parameters *)parameters;
#define CONVERT(name, T, tag)                                                                      \
    for (int64_t i = first; i < end && p.source.type == (tag); i++)                                \
        rl_convert_element(&p, i, tag);
    RL_ALL_TYPES(CONVERT)
#undef CONVERT
}

ridge_status rl_convert_vector(ridge_context *context, const char *name, const ridge_array *source,
                               const ridge_array *target) {
    if (source->type == target->type)
        return rl_transfer(context, name, source, target);
    ridge_array near = *source;
    RL_TRY(rl_bring(context, name, &near));
    const rl_convert_parameters p = {rl_strided_of(&near), target->data, target->shape[0],
                                     target->type};
    const rl_resident_pass pass = {.reads = {&near},
                                   .writes = {target},
                                   .parameters = &p,
                                   .parameter_bytes = sizeof p,
                                   .on_cpu = convert_on_cpu,
                                   .items = p.count,
                                   .tile = 1 << 18,
                                   .module = &rl_module_sparse,
                                   .function = "sparse_convert",
                                   .grid = rl_ceil_div(p.count, RL_CONVERT_THREADS),
                                   .threads = RL_CONVERT_THREADS};
    return rl_run_resident(context, &pass);
}

typedef struct crew {
    ridge_context *context;
    rl_host_task *task;
    void *argument;
    atomic_bool is_cancelled;
} crew;

struct rl_worker {
    crew *crew;
    bool is_caller;
};

bool rl_is_stopped(rl_worker *worker) {
    crew *all = worker->crew;
    if (worker->is_caller && !all->is_cancelled && rl_poll(all->context, 0))
        all->is_cancelled = true;
    return atomic_load_explicit(&all->is_cancelled, memory_order_relaxed);
}

static void run_task(void *argument, int64_t index, int thread) {
    rl_worker worker = {argument, thread == 0};
    if (!rl_is_stopped(&worker))
        worker.crew->task(worker.crew->argument, index, &worker);
}

ridge_status rl_share_out(ridge_context *context, rl_host_task *task, void *argument, int64_t count,
                          double bytes) {
    crew all = {context, task, argument, false};
    rl_parallel(run_task, &all, count, rl_threads_worth(context, 0, bytes));
    return all.is_cancelled ? RIDGE_ERROR_CANCELLED : RIDGE_OK;
}
