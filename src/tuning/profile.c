/* A context's profile, and the rates that stand in for a missing one. */
#include "tuning/profile.h"

#include "cpu/detect.h"
#include "gpu/gpu.h"

#include <math.h>

static rl_curve straight_curve(double latency, double bytes_per_second) {
    rl_curve curve;
    for (int i = 0; i < RL_CURVE_POINTS; i++)
        curve.seconds[i] = latency + (double)rl_curve_bytes(i) / bytes_per_second;
    return curve;
}

/* Cautious: good cores against a mid-range GPU, whose f64 units are few, on an older link. */
static void assume(ridge_context *context, rl_profile *profile) {
    const int threads = rl_allowed_threads(context);
    const double memory = fmin(12e9 * threads, 60e9);
    profile->core = (ridge_roofs){sizeof(ridge_roofs), 12e9, 12e9, 100e9, 50e9};
    profile->cpu =
        (ridge_roofs){sizeof(ridge_roofs), memory, memory, 100e9 * threads, 50e9 * threads};
    profile->gpu = (ridge_roofs){sizeof(ridge_roofs), 400e9, 400e9, 12e12, 0.2e12};
    profile->cpu_read = straight_curve(0, memory);
    profile->staged_upload = profile->staged_download = straight_curve(30e-6, 12e9);
    profile->has_gpu = true;
    profile->machine = (ridge_machine){
        .cpu_threads = threads,
        .pinned_upload = 12e9,
        .pinned_download = 12e9,
        .pageable_upload = 6e9,
        .pageable_download = 6e9,
        .staged_upload = 12e9,
        .staged_download = 12e9,
        .mapped_read = 10e9,
        .pinning = 2e9,
        .launch_seconds = 10e-6,
        .startup_seconds = 0.4,
    };
}

rl_profile *rl_profile_of(ridge_context *context) {
    rl_profile *profile = context->profile;
    if (profile->machine.cpu_threads)
        return profile;
    rl_identify(context, profile);
    assume(context, profile);
    rl_reset_knobs(profile);
    rl_read_profile(profile);
    return profile;
}

ridge_status ridge_get_machine(ridge_context *context, ridge_machine *machine) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    RL_TRY(rl_detect_isa(context));
    const rl_profile *profile = rl_profile_of(context);
    const bool has_gpu = profile->has_gpu && (profile->machine.is_measured || rl_gpu_is_built());
    ridge_machine known = has_gpu ? profile->machine
                                  : (ridge_machine){.is_measured = profile->machine.is_measured,
                                                    .cpu_threads = profile->machine.cpu_threads};
    known.profile_path = profile->path;
    known.note = profile->note;
    known.cpu_name = profile->identity.cpu_name;
    known.instruction_set = rl_isa_name(context->isa);
    known.cpu = &profile->cpu;
    known.core = &profile->core;
    known.gpu = has_gpu ? &profile->gpu : NULL;
    known.gpu_name = has_gpu ? profile->gpu_name : "";
    return rl_write_sized(context, "machine", &known, sizeof known, machine);
}
