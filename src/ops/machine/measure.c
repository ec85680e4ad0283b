/* Measuring a profile. Roofs are the best of several runs. What predictions rest on is the median,
 * since that is what a call will usually get. */
#include "tuning/measure.h"
#include "base/median.h"
#include "cpu/detect.h"
#include "gpu/gpu.h"
#include "tuning/profile.h"
#include "tuning/roofs.h"

#include <math.h>
#include <stdio.h>

enum { MOST_RUNS = 31, LEAST_RUNS = 3 };
static const double seconds_per_figure = 0.05;
static const int64_t link_bytes = 64 * RL_MIB;

typedef struct probe {
    ridge_context *context;
    ridge_array host, pinned, device;
    int64_t bytes;
    const ridge_array *source, *target;
} probe;

typedef ridge_status action(probe *p);

static ridge_status median_seconds(action *act, probe *p, int64_t bytes, double *seconds) {
    p->bytes = bytes;
    RL_TRY(act(p));
    double times[MOST_RUNS], total = 0;
    int runs = 0;
    for (; runs < LEAST_RUNS || (runs < MOST_RUNS && total < seconds_per_figure); runs++) {
        const double started = rl_now();
        RL_TRY(act(p));
        total += times[runs] = rl_now() - started;
    }
    *seconds = rl_median(times, (size_t)runs);
    return RIDGE_OK;
}

static ridge_status measure_curve(action *act, probe *p, rl_curve *curve) {
    for (int i = 0; i < RL_CURVE_POINTS; i++)
        RL_TRY(median_seconds(act, p, rl_curve_bytes(i), &curve->seconds[i]));
    return RIDGE_OK;
}

static ridge_status allocate(probe *p, ridge_memory memory, int64_t bytes, ridge_array *array) {
    *array = ridge_dense(NULL, RIDGE_U8, 1, &bytes);
    array->memory = memory;
    return ridge_alloc(p->context, array);
}

static ridge_status read_host(probe *p) {
    rl_read_on_cpu(p->context, p->host.data, p->bytes);
    return RIDGE_OK;
}

static ridge_status measure_cpu(probe *p, rl_profile *profile) {
    ridge_context *context = p->context;
    const int32_t threads = context->settings.threads = rl_thread_limit(context);
    profile->machine.cpu_threads = threads;
    RL_TRY(ridge_measure_roofs(context, RIDGE_DEVICE_CPU, &profile->cpu));
    context->settings.threads = 1;
    RL_TRY(ridge_measure_roofs(context, RIDGE_DEVICE_CPU, &profile->core));
    context->settings.threads = threads;

    /* Untouched pages would all be one page of zeros. */
    RL_TRY(allocate(p, RIDGE_MEMORY_HOST, rl_curve_bytes(RL_CURVE_POINTS - 1), &p->host));
    rl_fill_on_cpu(context, p->host.data, p->host.shape[0]);
    return measure_curve(read_host, p, &profile->cpu_read);
}

static ridge_status copy_staged(probe *p) {
    ridge_array source = *p->source, target = *p->target;
    source.shape[0] = target.shape[0] = p->bytes;
    return ridge_copy(p->context, &source, &target);
}

static ridge_status copy_by_driver(probe *p) {
    void *target = p->target->data, *source = p->source->data, *stream = RIDGE_STREAM_LEGACY;
    RL_TRY(p->target == &p->device
               ? RL_CUDA(p->context, cuMemcpyHtoDAsync, target, source, (size_t)p->bytes, stream)
               : RL_CUDA(p->context, cuMemcpyDtoHAsync, target, source, (size_t)p->bytes, stream));
    return RL_CUDA(p->context, cuStreamSynchronize, stream);
}

static ridge_status read_by_kernel(probe *p) {
    rl_roof_parameters parameters = {.source = p->source->data, .target = p->device.data};
    const rl_launch launch = {
        {p->bytes / RL_ROOF_BYTES_PER_BLOCK, 1, 1}, RL_ROOF_THREADS, 0, &parameters};
    void *function;
    RL_TRY(rl_gpu_function(p->context, &rl_module_roofs, "roof_read", &function));
    RL_TRY(rl_gpu_launch(p->context, function, &launch, RIDGE_STREAM_LEGACY));
    return RL_CUDA(p->context, cuStreamSynchronize, RIDGE_STREAM_LEGACY);
}

static ridge_status measure_link(probe *p, rl_profile *profile) {
    ridge_machine *machine = &profile->machine;
    const struct {
        action *act;
        const ridge_array *source, *target;
        double *rate;
    } paths[] = {
        {copy_by_driver, &p->pinned, &p->device, &machine->pinned_upload},
        {copy_by_driver, &p->device, &p->pinned, &machine->pinned_download},
        {copy_by_driver, &p->host, &p->device, &machine->pageable_upload},
        {copy_by_driver, &p->device, &p->host, &machine->pageable_download},
        {read_by_kernel, &p->pinned, NULL, &machine->mapped_read},
    };
    for (int i = 0; i < RL_COUNT(paths); i++) {
        p->source = paths[i].source;
        p->target = paths[i].target;
        RL_TRY(median_seconds(paths[i].act, p, link_bytes, paths[i].rate));
        *paths[i].rate = (double)link_bytes / *paths[i].rate;
    }
    p->source = &p->device;
    RL_TRY(median_seconds(read_by_kernel, p, RL_ROOF_BYTES_PER_BLOCK, &machine->launch_seconds));
    p->target = &p->host;
    RL_TRY(measure_curve(copy_staged, p, &profile->staged_download));
    p->source = &p->host;
    p->target = &p->device;
    RL_TRY(measure_curve(copy_staged, p, &profile->staged_upload));
    const int last = RL_CURVE_POINTS - 1;
    machine->staged_upload = (double)rl_curve_bytes(last) / profile->staged_upload.seconds[last];
    machine->staged_download =
        (double)rl_curve_bytes(last) / profile->staged_download.seconds[last];
    return RIDGE_OK;
}

static ridge_status read_limits(ridge_context *context, rl_profile *profile) {
    ridge_machine *machine = &profile->machine;
    const struct {
        int attribute; /* A CUdevice_attribute. */
        int64_t *limit;
    } limits[] = {
        {1, &machine->threads_per_block},
        {5, &machine->blocks_per_grid},
        {12, &machine->registers_per_block},
        {38, &machine->gpu_cache_bytes},
        {39, &machine->threads_per_multiprocessor},
        {81, &machine->shared_bytes_per_multiprocessor},
        {82, &machine->registers_per_multiprocessor},
        {97, &machine->shared_bytes_per_block},
        {106, &machine->blocks_per_multiprocessor},
        {111, &machine->reserved_shared_bytes},
    };
    const rl_gpu *gpu = context->gpu;
    for (int i = 0; i < RL_COUNT(limits); i++) {
        int value = 0;
        RL_TRY(RL_CUDA(context, cuDeviceGetAttribute, &value, limits[i].attribute, gpu->device));
        *limits[i].limit = value;
    }
    size_t free_bytes, all_bytes;
    RL_TRY(RL_CUDA(context, cuMemGetInfo, &free_bytes, &all_bytes));
    machine->gpu_memory_bytes = (int64_t)all_bytes;
    machine->capability = gpu->capability;
    machine->multiprocessors = gpu->multiprocessors;
    snprintf(profile->gpu_name, sizeof profile->gpu_name, "%s", gpu->name);
    return RIDGE_OK;
}

static ridge_status measure_entered(probe *p, rl_profile *profile) {
    RL_TRY(read_limits(p->context, profile));
    RL_TRY(ridge_measure_roofs(p->context, RIDGE_DEVICE_GPU, &profile->gpu));
    RL_TRY(allocate(p, RIDGE_MEMORY_GPU, p->host.shape[0], &p->device));
    const double started = rl_now();
    RL_TRY(allocate(p, RIDGE_MEMORY_PINNED, link_bytes, &p->pinned));
    profile->machine.pinning = (double)link_bytes / (rl_now() - started);
    return measure_link(p, profile);
}

static ridge_status measure_gpu(probe *p, rl_profile *profile) {
    const bool had_started = rl_driver_started(p->context);
    const double started = rl_now();
    ridge_status status = rl_gpu_enter(p->context);
    if (!status) {
        if (!had_started)
            profile->machine.startup_seconds = rl_now() - started;
        status = measure_entered(p, profile);
        rl_gpu_leave();
    }
    profile->has_gpu = !status;
    snprintf(profile->note, sizeof profile->note, "%s", status ? p->context->message : "");
    return status == RIDGE_ERROR_NO_GPU ? RIDGE_OK : status;
}

ridge_status ridge_measure_machine(ridge_context *context) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    /* A context of its own keeps the caller's budget, stream and callback out of the figures. */
    probe p = {0};
    context->fixed.size = sizeof context->fixed;
    if (ridge_create(&p.context, &context->fixed))
        return RL_FAIL(context, RIDGE_ERROR_MEMORY, "out of memory: cannot create a context");
    p.context->settings.threads = context->settings.threads;
    rl_profile profile = *rl_profile_of(context);
    *p.context->profile = profile;
    ridge_status status = measure_cpu(&p, &profile);
    if (!status)
        status = measure_gpu(&p, &profile);
    profile.machine.is_measured = true;
    if (status)
        rl_set_message(context, "%s", p.context->message);
    else
        *context->profile = profile;
    ridge_destroy(p.context);
    return status;
}
