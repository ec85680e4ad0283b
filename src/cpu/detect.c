#include "cpu/detect.h"
#include "os/compat.h"
#include "os/environment.h"
#include "os/machine.h"

#include <stdlib.h>

const char *rl_isa_name(rl_isa isa) {
    static const char *const names[RL_ISA_COUNT] = {"unknown", "generic", "avx2", "avx512", "neon"};
    return names[isa];
}

static bool processor_has(rl_isa isa) {
#if defined(__x86_64__)
    /* These also check that the operating system saves the wide registers. */
    if (isa == RL_ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == RL_ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    if (isa == RL_ISA_NEON)
        return true;
#endif
    return isa == RL_ISA_GENERIC;
}

ridge_status rl_detect_isa(ridge_context *context) {
    if (context->isa != RL_ISA_UNKNOWN)
        return RIDGE_OK;
    const char *wanted = rl_variable("RIDGE_ISA");
    const bool forced = wanted && *wanted;
    for (int isa = RL_ISA_COUNT - 1; isa > RL_ISA_UNKNOWN; isa--) {
        if (forced && strcasecmp(wanted, rl_isa_name(isa)) != 0)
            continue;
        if (processor_has(isa)) {
            context->isa = isa;
            return RIDGE_OK;
        }
        if (forced)
            return RL_REFUSE(context, "RIDGE_ISA is %s, which this processor does not have",
                             rl_isa_name(isa));
    }
    return RL_REFUSE(context, "RIDGE_ISA must be generic, avx2, avx512 or neon");
}

int rl_allowed_threads(ridge_context *context) {
    if (!context->allowed_threads)
        context->allowed_threads = rl_allowed_cpus();
    return context->allowed_threads;
}

int rl_thread_limit(ridge_context *context) {
    return context->settings.threads ? context->settings.threads : rl_allowed_threads(context);
}
