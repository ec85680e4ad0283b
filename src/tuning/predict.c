/* The model behind placement. docs/machine.md describes it. */
#include "cpu/detect.h"
#include "tuning/place.h"
#include "tuning/sizes.h"

#include <math.h>

/* The share of its roof that a tuned kernel reaches, and one compilation by NVRTC. */
static const double cpu_efficiency = 0.75, gpu_efficiency = 0.7, gpu_memory_efficiency = 0.85;
static const double compile_seconds = 0.1;
/* Arithmetic of this length takes twice as long when it is shared out. The loss grows only as the
 * square root of the length, as a tile's edge does with its area. */
static const double sharing_seconds = 40e-6;

double rl_curve_seconds(const rl_curve *curve, double bytes) {
    if (bytes <= 0)
        return 0;
    int above = 0;
    while (above < RL_CURVE_POINTS && (double)rl_curve_bytes(above) < bytes)
        above++;
    if (above == 0)
        return curve->seconds[0];
    const double low = (double)rl_curve_bytes(above - 1), at_low = curve->seconds[above - 1];
    if (above == RL_CURVE_POINTS)
        return at_low * bytes / low;
    const double high = (double)rl_curve_bytes(above);
    return at_low + (curve->seconds[above] - at_low) * (bytes - low) / (high - low);
}

/* A rate grows with the threads until it meets the measured one, which may be memory's own limit.
 * Threads beyond those measured are taken to add nothing. */
static double on_threads(double one, double all, int threads) {
    return fmin(one * threads, fmax(one, all));
}

ridge_roofs rl_cpu_roofs(const rl_profile *profile, int threads) {
    const ridge_roofs *one = &profile->core, *all = &profile->cpu;
    return (ridge_roofs){
        sizeof(ridge_roofs),
        on_threads(one->read_bytes_per_second, all->read_bytes_per_second, threads),
        on_threads(one->copy_bytes_per_second, all->copy_bytes_per_second, threads),
        on_threads(one->f32_flops_per_second, all->f32_flops_per_second, threads),
        on_threads(one->f64_flops_per_second, all->f64_flops_per_second, threads),
    };
}

/* A core overlaps loading and computing poorly, so their times add up. */
static double cpu_pass(ridge_context *context, const rl_work *work, double bytes) {
    const rl_profile *profile = context->profile;
    const int threads = rl_threads_worth(context, work->flops, bytes);
    const ridge_roofs roofs = rl_cpu_roofs(profile, threads);
    const double arithmetic = work->cpu_flops / (cpu_efficiency * rl_flop_rate(&roofs, work));
    const double first = (double)rl_curve_bytes(0);
    double memory = rl_curve_seconds(&profile->cpu_read, bytes) * fmin(bytes / first, 1);
    if (threads == rl_thread_limit(context) && threads < profile->machine.cpu_threads)
        memory = fmax(memory, bytes / roofs.read_bytes_per_second);
    return arithmetic + (threads > 1 ? sqrt(sharing_seconds * arithmetic) : 0) + memory;
}

static double gpu_pass(const rl_profile *profile, const rl_work *work, double bytes) {
    return fmax(work->flops / (gpu_efficiency * rl_flop_rate(&profile->gpu, work)),
                bytes / (gpu_memory_efficiency * profile->gpu.copy_bytes_per_second));
}

/* The two directions of the link overlap each other, and the kernel. Staging overlaps itself
 * only a little, since the same threads pack and unpack. */
static double with_transfers(const rl_profile *profile, const rl_work *work, double kernel) {
    const ridge_machine *machine = &profile->machine;
    const double up = work->read[RIDGE_MEMORY_HOST] + work->read[RIDGE_MEMORY_PINNED];
    const double down = work->written[RIDGE_MEMORY_HOST] + work->written[RIDGE_MEMORY_PINNED];
    if (up + down == 0)
        return machine->launch_seconds + kernel;
    const double latency = profile->staged_upload.seconds[0];
    const double packing = rl_curve_seconds(&profile->staged_upload, work->read[RIDGE_MEMORY_HOST]);
    const double unpacking =
        rl_curve_seconds(&profile->staged_download, work->written[RIDGE_MEMORY_HOST]);
    const double staging =
        fmax(packing, unpacking) - latency + 0.7 * fmax(fmin(packing, unpacking) - latency, 0);
    const double link =
        fmax(staging, fmax(up / machine->pinned_upload, down / machine->pinned_download));
    /* What must be whole arrives before the kernel starts, and so does the first chunk. */
    const double exposed = fmin(fmax(work->whole_bytes, 2 * (double)RL_MIB) / (up + down), 1);
    return latency + machine->launch_seconds + fmax(link, kernel) + exposed * fmin(link, kernel);
}

/* The bytes that the context could still put on the GPU, as far as is known without asking. */
static double free_on_gpu(const ridge_context *context) {
    const rl_gpu *gpu = context->gpu;
    const int64_t budget = context->settings.gpu_memory;
    const int64_t size = gpu ? gpu->free_at_start : context->profile->machine.gpu_memory_bytes;
    const int64_t held = gpu ? gpu->held_bytes - gpu->ring_bytes : 0;
    return (double)(rl_min(budget ? budget : INT64_MAX, size ? size : INT64_MAX) - held);
}

rl_prediction rl_predict(ridge_context *context, const rl_work *work) {
    const rl_profile *profile = rl_profile_of(context);
    const ridge_machine *machine = &profile->machine;
    const double on_gpu = rl_bytes_in(work, RIDGE_MEMORY_GPU), on_host = rl_host_bytes(work);
    const double bytes = on_gpu + on_host, capacity = free_on_gpu(context);
    const double calls = (double)rl_max(context->settings.expected_calls, 1);
    const double passes = calls * work->passes, kernel = gpu_pass(profile, work, bytes);

    rl_prediction p = {.fits = work->whole_bytes < capacity};
    /* The CPU's copies of resident arrays are fresh memory, whose pages cost as much again. */
    p.cpu = passes * cpu_pass(context, work, bytes) +
            2 * (rl_curve_seconds(&profile->staged_download, work->read[RIDGE_MEMORY_GPU]) +
                 rl_curve_seconds(&profile->staged_upload, work->written[RIDGE_MEMORY_GPU]));
    const double resident = machine->launch_seconds + kernel;
    const double streamed = with_transfers(profile, work, kernel);
    const double others = calls * work->other_launches * machine->launch_seconds;
    p.resident = passes * resident + others;
    p.gpu = streamed + (passes - 1) * (on_host < capacity ? resident : streamed) + others;

    /* Whoever made a pinned or resident array has started CUDA already. */
    if (bytes == rl_bytes_in(work, RIDGE_MEMORY_HOST) && !rl_driver_started(context))
        p.startup = machine->startup_seconds;
    /* Arrays that were put on the GPU will be used there again, and repay a kernel. */
    if (on_host > 0 && rl_needs_compiling(context->placement, work->kernel_key))
        p.compiling = compile_seconds;
    const double ring =
        fmin(on_host, (double)(RL_RING_SLOTS * rl_wanted_slot_bytes(context, (int64_t)on_host)));
    if (ring > 1.25 * (double)(context->gpu ? context->gpu->ring_bytes : 0))
        p.pinning = ring / machine->pinning;
    return p;
}
