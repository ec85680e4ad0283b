/* Choosing the device. */
#include "exec/place.h"

rl_work rl_work_of(const rl_job *job, double passes) {
    rl_work work = {.flops = job->flops,
                    .cpu_flops = job->cpu.flops ? job->cpu.flops : job->flops,
                    .passes = passes,
                    .other_launches = job->gpu.other_launches,
                    .is_f64 = job->is_f64};
    for (int i = 0; i < job->operand_count; i++) {
        const rl_operand *operand = &job->operands[i];
        const double bytes = (double)rl_dense_bytes(&operand->array);
        (operand->role == RL_OUTPUT ? work.written : work.read)[operand->array.memory] += bytes;
        if (operand->role == RL_WHOLE && operand->array.memory != RIDGE_MEMORY_GPU)
            work.whole_bytes += bytes;
    }
    return work;
}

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
    const rl_work *work = &context->placement->work;
    const bool is_in_use =
        context->gpu || work->read[RIDGE_MEMORY_GPU] + work->written[RIDGE_MEMORY_GPU] > 0;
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
        *reason = p->gpu == p->resident ? "the data is already on the GPU"
                                        : "the work repays the transfers to and from the GPU";
    }
    return RIDGE_DEVICE_GPU;
}

/* The smallest calls take little longer than a whole prediction, and no transfer is that short. */
static bool is_tiny(const rl_profile *profile, const rl_work *work) {
    const double bytes = work->read[RIDGE_MEMORY_HOST] + work->written[RIDGE_MEMORY_HOST];
    const double elsewhere = work->read[RIDGE_MEMORY_PINNED] + work->written[RIDGE_MEMORY_PINNED] +
                             work->read[RIDGE_MEMORY_GPU] + work->written[RIDGE_MEMORY_GPU];
    const double seconds = work->cpu_flops / profile->core.f64_flops_per_second +
                           bytes / profile->core.read_bytes_per_second;
    return elsewhere == 0 && work->passes * seconds < profile->machine.launch_seconds;
}

ridge_device rl_place(ridge_context *context, const rl_work *work) {
    ridge_report *report = &context->report;
    context->placement->work = *work;
    context->call.was_placed = true;
    if (context->settings.device != RIDGE_DEVICE_AUTO) {
        report->reason = "it was asked for";
        return context->settings.device;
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
    const rl_prediction p = rl_predict(context, work);
    report->predicted_cpu_seconds = p.cpu;
    report->predicted_gpu_seconds = p.gpu + rl_one_off_seconds(&p);
    return choose(context->placement, &p, &report->reason);
}
