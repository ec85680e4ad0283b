/* Measuring the roofs. Each is the best of several runs: noise only ever lowers one. */
#include "tuning/roofs.h"

#include "base/pool.h"
#include "cpu/detect.h"
#include "gpu/gpu.h"
#include "tuning/measure.h"
#include "tuning/sizes.h"

#include <math.h>
#include <string.h>

RL_VARIANTS(rl_roof_kernels, rl_roofs);
static const int64_t buffer_bytes = RL_ROOF_BUFFER_BYTES / 2, task_bytes = 2 * RL_MIB;
enum { RUNS = 5, FMA_ROUNDS = 50000, FMA_TASKS_PER_THREAD = 64, LAUNCHES_PER_RUN = 4 };

typedef struct cpu_probe {
    const rl_roof_kernels *kernels;
    char *source, *target;
    int64_t task_bytes;
    volatile double sinks[RL_MAX_THREADS];
} cpu_probe;

static void fill_task(void *argument, int64_t index, int thread) {
    const cpu_probe *probe = argument;
    memset(probe->source + index * task_bytes, 0x3f - thread % 2, (size_t)task_bytes);
}

static void read_task(void *argument, int64_t index, int thread) {
    cpu_probe *probe = argument;
    probe->sinks[thread] =
        probe->kernels->read(probe->source + index * probe->task_bytes, probe->task_bytes);
}

static void copy_task(void *argument, int64_t index, int thread) {
    (void)thread;
    const cpu_probe *probe = argument;
    const int64_t at = index * task_bytes;
    probe->kernels->copy(probe->target + at, probe->source + at, task_bytes);
}

static void fma_task(void *argument, int64_t index, int thread) {
    cpu_probe *probe = argument;
    probe->sinks[thread] = probe->kernels->multiply_add(FMA_ROUNDS, 1e-9 * (double)index);
}

static double tasks_per_second(rl_task *task, cpu_probe *probe, int64_t count, int threads) {
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        const double started = rl_now();
        rl_parallel(task, probe, count, threads);
        best = fmin(best, rl_now() - started);
    }
    return (double)count / best;
}

static double cpu_flops(cpu_probe *probe, const rl_roof_kernels *kernels, int threads) {
    probe->kernels = kernels;
    return tasks_per_second(fma_task, probe, (int64_t)FMA_TASKS_PER_THREAD * threads, threads) *
           FMA_ROUNDS * kernels->flops_per_round;
}

void rl_fill_on_cpu(ridge_context *context, char *data, int64_t bytes) {
    cpu_probe probe = {.source = data};
    rl_parallel(fill_task, &probe, bytes / task_bytes, rl_thread_limit(context));
}

void rl_read_on_cpu(ridge_context *context, char *data, int64_t bytes) {
    cpu_probe probe = {rl_roofs[context->isa][true], data, NULL,
                       rl_clamp(bytes / 256, 16384, task_bytes)};
    rl_parallel(read_task, &probe, bytes / probe.task_bytes,
                rl_threads_worth(context, 0, (double)bytes));
}

ridge_status rl_measure_cpu_roofs(ridge_context *context, char *buffers, ridge_roofs *roofs) {
    RL_TRY(rl_detect_isa(context));
    const int threads = rl_thread_limit(context);
    const int64_t tasks = buffer_bytes / task_bytes;
    cpu_probe probe = {rl_roofs[context->isa][true], buffers, buffers + buffer_bytes, task_bytes};
    rl_fill_on_cpu(context, buffers, 2 * buffer_bytes);
    roofs->read_bytes_per_second =
        (double)task_bytes * tasks_per_second(read_task, &probe, 2 * tasks, threads);
    roofs->copy_bytes_per_second =
        2 * (double)task_bytes * tasks_per_second(copy_task, &probe, tasks, threads);
    roofs->f32_flops_per_second = cpu_flops(&probe, rl_roofs[context->isa][false], threads);
    roofs->f64_flops_per_second = cpu_flops(&probe, rl_roofs[context->isa][true], threads);
    return RIDGE_OK;
}

typedef struct gpu_probe {
    ridge_context *context;
    void *stream;
    void *const *events;
} gpu_probe;

/* The rate of a kernel each of whose blocks does `work`. */
static ridge_status gpu_rate(const gpu_probe *probe, const char *name, rl_roof_parameters p,
                             int64_t blocks, double work, double *rate) {
    ridge_context *context = probe->context;
    const rl_launch launch = {{blocks, 1, 1}, RL_ROOF_THREADS, 0, &p};
    void *function;
    RL_TRY(rl_gpu_function(context, &rl_module_roofs, name, &function));
    *rate = 0;
    for (int run = 0; run < RUNS; run++) {
        /* One launch ahead, so that the first event does not wait for the host. */
        for (int i = 0; i <= LAUNCHES_PER_RUN; i++) {
            RL_TRY(rl_gpu_launch(context, function, &launch, probe->stream));
            if (i == 0)
                RL_TRY(RL_CUDA(context, cuEventRecord, probe->events[0], probe->stream));
        }
        float milliseconds = 0;
        RL_TRY(RL_CUDA(context, cuEventRecord, probe->events[1], probe->stream));
        RL_TRY(RL_CUDA(context, cuStreamSynchronize, probe->stream));
        RL_TRY(RL_CUDA(context, cuEventElapsedTime, &milliseconds, probe->events[0],
                       probe->events[1]));
        *rate = fmax(*rate, LAUNCHES_PER_RUN * (double)blocks * work / (1e-3 * milliseconds));
    }
    return RIDGE_OK;
}

ridge_status rl_measure_gpu_roofs(ridge_context *context, char *buffers, void *stream,
                                  void *const events[2], ridge_roofs *roofs) {
    const gpu_probe probe = {context, stream, events};
    const rl_roof_parameters fill = {.target = buffers};
    const rl_roof_parameters p = {buffers, buffers + buffer_bytes, 0.999, 0.1};
    const double bytes = RL_ROOF_BYTES_PER_BLOCK;
    const double flops = 2.0 * RL_ROOF_THREADS * RL_ROOF_CHAINS * RL_ROOF_ROUNDS;
    const int64_t blocks = buffer_bytes / RL_ROOF_BYTES_PER_BLOCK;
    const int64_t fma_blocks = 32 * (int64_t)context->gpu->multiprocessors;
    double write_rate;
    RL_TRY(gpu_rate(&probe, "roof_fill", fill, 2 * blocks, bytes, &write_rate));
    RL_TRY(gpu_rate(&probe, "roof_read", p, 2 * blocks, bytes, &roofs->read_bytes_per_second));
    RL_TRY(gpu_rate(&probe, "roof_copy", p, blocks, 2 * bytes, &roofs->copy_bytes_per_second));
    RL_TRY(gpu_rate(&probe, "roof_f32", p, fma_blocks, flops, &roofs->f32_flops_per_second));
    return gpu_rate(&probe, "roof_f64", p, fma_blocks, flops, &roofs->f64_flops_per_second);
}
