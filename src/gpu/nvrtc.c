#include "gpu/nvrtc.h"

#include "gpu/gpu.h"
#include "os/environment.h"
#include "os/library.h"
#include "os/nvidia.h"

#include <limits.h>
#include <stdio.h>

enum { MOST_ARCHITECTURES = 256 };

static bool find_functions(void *library, rl_nvrtc *nvrtc) {
#define FIND(name, parameters)                                                                     \
    if (!(*(void **)&nvrtc->name = rl_find_symbol(library, #name)))                                \
        return false;
    RL_NVRTC_FUNCTIONS(FIND)
#undef FIND
    return !nvrtc->nvrtcVersion(&nvrtc->major, &nvrtc->minor);
}

/* Machine code also runs on the later GPUs of its generation. 0 if there is none. */
static int best_architecture(const rl_nvrtc *nvrtc, int capability) {
    int count = 0, known[MOST_ARCHITECTURES], best = 0;
    if (nvrtc->nvrtcGetNumSupportedArchs(&count) || count > MOST_ARCHITECTURES ||
        nvrtc->nvrtcGetSupportedArchs(known))
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] / 10 == capability / 10 && known[i] <= capability && known[i] > best)
            best = known[i];
    return best;
}

/* NVRTC looks for its other half on the loader's path, and not beside itself. */
static void load_builtins(void *library, const rl_nvrtc *nvrtc) {
    char name[64];
    snprintf(name, sizeof name, RL_NVRTC_BUILTINS_FORMAT, nvrtc->major, nvrtc->minor);
    rl_load_beside(library, name);
}

/* If not, the context's message says why. A driver loads code from any release of its own CUDA
 * generation or an older one. */
static bool suits(ridge_context *context, int capability, rl_nvrtc *nvrtc) {
    const int driver = context->gpu ? context->gpu->driver_version / 1000 : INT_MAX;
    nvrtc->architecture = best_architecture(nvrtc, capability);
    if (nvrtc->major > driver)
        rl_set_message(context,
                       "no usable GPU: NVRTC %d.%d is newer than the driver, which is of CUDA %d; "
                       "update the driver, or install NVRTC %d",
                       nvrtc->major, nvrtc->minor, driver, driver);
    else if (!nvrtc->architecture)
        rl_set_message(context,
                       "no usable GPU: NVRTC %d.%d cannot compile for compute capability %d.%d; "
                       "install %s",
                       nvrtc->major, nvrtc->minor, capability / 10, capability % 10,
                       capability < 75 ? "NVRTC 12" : "a newer one");
    return nvrtc->major <= driver && nvrtc->architecture;
}

typedef struct search {
    ridge_context *context;
    int capability;
    rl_nvrtc *nvrtc;
    bool is_any_there; /* One was an NVRTC at all. */
} search;

static bool try_library(void *library, void *user) {
    search *s = user;
    if (!find_functions(library, s->nvrtc))
        return false;
    s->is_any_there = true;
    if (!suits(s->context, s->capability, s->nvrtc))
        return false;
    load_builtins(library, s->nvrtc);
    return true;
}

ridge_status rl_find_nvrtc(ridge_context *context, int capability, rl_nvrtc *nvrtc) {
    const char *named = rl_variable("RIDGE_NVRTC");
    const bool is_named = named && *named;
    search s = {context, capability, nvrtc};
    if (is_named && rl_try_libraries(named, false, try_library, &s))
        return RIDGE_OK;
    /* A wrong path is reported rather than passed over. */
    if ((!is_named || s.is_any_there) && rl_try_libraries(RL_NVRTC_PLACES, false, try_library, &s))
        return RIDGE_OK;
    if (s.is_any_there)
        return RIDGE_ERROR_NO_GPU;
    return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                   "no usable GPU: expressions need NVRTC (" RL_NVRTC_NAME "), which was not "
                   "found; install the CUDA toolkit, or set RIDGE_NVRTC to its path");
}
