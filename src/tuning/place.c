/* Choosing the device. */
#include "tuning/place.h"

#include "gpu/gpu.h"

bool rl_needs_compiling(const rl_placement *placement, uint64_t kernel_key) {
    for (int i = 0; i < RL_COUNT(placement->compiled) && kernel_key; i++)
        if (placement->compiled[i] == kernel_key)
            return false;
    return kernel_key;
}

void rl_note_compiled(rl_placement *placement, uint64_t kernel_key) {
    if (!rl_needs_compiling(placement, kernel_key))
        return;
    placement->compiled[placement->next_compiled] = kernel_key;
    placement->next_compiled = (placement->next_compiled + 1) % RL_COUNT(placement->compiled);
}

const char *rl_gpu_absence(ridge_context *context) {
    if (!rl_gpu_is_built())
        return "this build has no GPU code";
    if (rl_driver_forked())
        return "this process was forked after CUDA had started";
    if (context->placement->no_gpu[0])
        return context->placement->no_gpu;
    const bool is_in_use =
        context->gpu || rl_bytes_in(&context->placement->work, RIDGE_MEMORY_GPU) > 0;
    return rl_profile_of(context)->has_gpu || is_in_use ? NULL : "the profile found no usable GPU";
}

static const char *reason_for_waiting(const rl_prediction *p) {
    return p->startup     ? "starting CUDA would cost more than it saves"
           : p->compiling ? "compiling for the GPU would cost more than it saves"
                          : "pinning memory for the GPU would cost more than it saves";
}

/* Renting until the rent has added up to the price costs at most twice what foresight would. */
static ridge_device choose(rl_placement *placement, const rl_prediction *p, const char **reason) {
    const double gain = p->cpu - p->gpu, price = rl_one_off_seconds(p);
    if (!p->fits || gain <= 0) {
        *reason = !p->fits               ? "an array that must be whole would not fit on the GPU"
                  : p->resident < p->cpu ? "copying to and from a GPU would cost more than it saves"
                                         : "the CPU is faster at this job, even without the copies";
        return RIDGE_DEVICE_CPU;
    }
    if (placement->lost_seconds + gain <= price) {
        placement->lost_seconds += gain;
        *reason = reason_for_waiting(p);
        return RIDGE_DEVICE_CPU;
    }
    if (gain <= price) {
        placement->lost_seconds = 0;
        *reason = "calls on the CPU have by now lost as much time as readying the GPU takes";
    } else {
        *reason = rl_host_bytes(&placement->work) == 0
                      ? "the data is already on the GPU"
                      : "the work repays the transfers to and from the GPU";
    }
    return RIDGE_DEVICE_GPU;
}

/* The smallest calls take little longer than a whole prediction, and no transfer is that short. */
static bool is_tiny(const rl_profile *profile, const rl_work *work) {
    const double bytes = rl_bytes_in(work, RIDGE_MEMORY_HOST);
    const double elsewhere =
        rl_bytes_in(work, RIDGE_MEMORY_PINNED) + rl_bytes_in(work, RIDGE_MEMORY_GPU);
    const double seconds = work->cpu_flops / profile->core.f64_flops_per_second +
                           bytes / profile->core.read_bytes_per_second;
    return elsewhere == 0 && work->passes * seconds < profile->machine.launch_seconds;
}

/* Chooses by the times that the job has taken, where there are any, and watches this call. Once one
 * device has taken longer than the other is predicted to, the other gets its turn. */
static ridge_device choose_from_history(rl_placement *placement, rl_prediction *p,
                                        const char **reason) {
    const rl_job_key key = {p->cpu, p->gpu, placement->work.kernel_key};
    rl_known_job *job = rl_recall(&placement->history, key);
    const int measured = rl_use_times(&job->cpu, &p->cpu) + rl_use_times(&job->gpu, &p->gpu);
    const ridge_device device = choose(placement, p, reason);
    if (p->fits && rl_one_off_seconds(p) == 0) {
        if (measured == 2)
            *reason = "it was the faster one in earlier calls of this job";
        else if ((p->gpu < p->cpu) != (key.predicted_gpu < key.predicted_cpu))
            *reason = "earlier calls of this job took longer on the other device than predicted";
    }
    placement->watched.times = device == RIDGE_DEVICE_GPU ? &job->gpu : &job->cpu;
    placement->watched.device = device;
    placement->watched.started = rl_now();
    return device;
}

void rl_note_finished(ridge_context *context) {
    const rl_placement *placement = context->placement;
    if (context->call.was_placed && placement->watched.times &&
        placement->watched.device == context->call.device)
        rl_add_time(placement->watched.times, rl_now() - placement->watched.started);
}

ridge_device rl_place(ridge_context *context, const rl_work *work, ridge_device wanted,
                      const char *drawback) {
    ridge_report *report = &context->report;
    context->placement->work = *work;
    context->placement->watched.times = NULL;
    context->call.was_placed = true;
    if (wanted != RIDGE_DEVICE_AUTO || drawback) {
        report->reason = wanted ? "it was asked for" : drawback;
        return wanted ? wanted : RIDGE_DEVICE_CPU;
    }
    if (rl_gpu_is_captured(context)) {
        report->reason = "the stream is being captured into a CUDA graph";
        return RIDGE_DEVICE_GPU;
    }
    if (is_tiny(rl_profile_of(context), work)) {
        report->reason = "the job is shorter than a launch on a GPU";
        return RIDGE_DEVICE_CPU;
    }
    const char *absence = rl_gpu_absence(context);
    if (absence) {
        report->reason = absence;
        return RIDGE_DEVICE_CPU;
    }
    rl_prediction p = rl_predict(context, work);
    /* A call's time includes what the host does on either device, so it is no ground for starting
     * CUDA. Nor does it say what a series of calls on resident arrays would take. */
    const ridge_device device = p.startup || context->settings.expected_calls > 1
                                    ? choose(context->placement, &p, &report->reason)
                                    : choose_from_history(context->placement, &p, &report->reason);
    report->predicted_cpu_seconds = p.cpu;
    report->predicted_gpu_seconds = p.gpu + rl_one_off_seconds(&p);
    return device;
}
