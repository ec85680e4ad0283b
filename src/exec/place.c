/* Choosing the device from a job's flops and bytes, and from where its data lives. */
#include "cpu/detect.h"
#include "exec/exec.h"

#include <math.h>

/* Cautious rates: an AVX2 core against a mid-range card, whose f64 units are few. */
static const struct {
    double core_f32_flops, core_bytes, cpu_bytes;
    double gpu_f32_flops, gpu_f64_flops, gpu_bytes;
    double link_bytes, launch_seconds, staging_seconds, startup_seconds, compile_seconds;
} assumed = {
    .core_f32_flops = 60e9,
    .core_bytes = 8e9,
    .cpu_bytes = 60e9,
    .gpu_f32_flops = 10e12,
    .gpu_f64_flops = 1e12,
    .gpu_bytes = 400e9,
    .link_bytes = 20e9,
    .launch_seconds = 10e-6,
    .staging_seconds = 40e-6,
    .startup_seconds = 0.4,
    .compile_seconds = 0.1,
};

static double transfer_seconds(double bytes) {
    return bytes > 0 ? assumed.staging_seconds + bytes / assumed.link_bytes : 0;
}

static double cpu_seconds(ridge_context *context, const rl_work *work) {
    const double core_flops = assumed.core_f32_flops / (work->is_f64 ? 2 : 1);
    const double on_one_core = fmax(work->flops / core_flops, work->bytes / assumed.core_bytes);
    /* Counting the CPUs reads files, which a small call should not pay for. */
    if (on_one_core < assumed.staging_seconds)
        return on_one_core;
    return fmax(on_one_core / rl_thread_limit(context), work->bytes / assumed.cpu_bytes);
}

static double gpu_seconds(const rl_work *work) {
    const double flops = work->is_f64 ? assumed.gpu_f64_flops : assumed.gpu_f32_flops;
    return assumed.launch_seconds + fmax(work->flops / flops, work->bytes / assumed.gpu_bytes);
}

ridge_device rl_place_work(ridge_context *context, const rl_work *work, double passes) {
    ridge_report *report = &context->report;
    if (context->settings.device != RIDGE_DEVICE_AUTO) {
        report->reason = "it was asked for";
        return context->settings.device;
    }
    if (!rl_gpu_is_built()) {
        report->reason = "this build has no GPU code";
        return RIDGE_DEVICE_CPU;
    }
    const double resident = work->resident_bytes;
    const double calls = passes * (double)rl_max(context->settings.expected_calls, 1);
    /* Whoever made a resident array has started CUDA already. */
    const double startup = resident > 0 || rl_driver_started(context) ? 0 : assumed.startup_seconds;
    /* Resident data repays a kernel over the calls to come, which would each have to download it.
     */
    const double compiling = work->needs_compiling && resident == 0 ? assumed.compile_seconds : 0;
    const double cpu_alone = calls * cpu_seconds(context, work);
    const double gpu_alone = calls * gpu_seconds(work);
    const double gpu_warm = gpu_alone + transfer_seconds(work->bytes - resident);
    report->predicted_cpu_seconds = cpu_alone + transfer_seconds(resident);
    report->predicted_gpu_seconds = gpu_warm + startup + compiling;

    if (report->predicted_gpu_seconds < report->predicted_cpu_seconds) {
        report->reason = resident > 0 ? "the data is already on the GPU"
                                      : "the work repays the transfers to and from the GPU";
        return RIDGE_DEVICE_GPU;
    }
    if (gpu_alone >= report->predicted_cpu_seconds)
        report->reason = "the job is too small for a GPU";
    else if (gpu_warm >= report->predicted_cpu_seconds)
        report->reason = "copying to and from a GPU would cost more than it saves";
    else if (startup == 0)
        report->reason = "compiling a kernel would cost more than it saves";
    else
        report->reason = "starting CUDA would cost more than it saves";
    return RIDGE_DEVICE_CPU;
}

ridge_device rl_place(ridge_context *context, const rl_job *job, double passes) {
    rl_work work = {.flops = job->flops, .bytes = context->report.bytes, .is_f64 = job->is_f64};
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].array.memory == RIDGE_MEMORY_GPU)
            work.resident_bytes += (double)rl_dense_bytes(&job->operands[i].array);
    return rl_place_work(context, &work, passes);
}
