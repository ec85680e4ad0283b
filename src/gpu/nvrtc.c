#include "gpu/nvrtc.h"

#include "gpu/gpu.h"
#include "os/library.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARCHITECTURES = 256 };

static const char system_paths[] =
    "libnvrtc.so.13:libnvrtc.so.12:/usr/local/cuda/lib64/libnvrtc.so";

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
    const char *path = rl_library_path(library), *slash = strrchr(path, '/');
    if (!slash)
        return;
    char builtins[PATH_MAX];
    snprintf(builtins, sizeof builtins, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - path),
             path, nvrtc->major, nvrtc->minor);
    rl_load_library(builtins);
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

/* `paths` has colons between them. Sets *is_any_there if one is an NVRTC at all. */
static bool try_paths(ridge_context *context, const char *paths, int capability, rl_nvrtc *nvrtc,
                      bool *is_any_there) {
    for (size_t length; *paths; paths += length + (paths[length] == ':')) {
        length = strcspn(paths, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)length, paths);
        void *library = length ? rl_load_library(path) : NULL;
        if (!library || !find_functions(library, nvrtc))
            continue;
        *is_any_there = true;
        if (suits(context, capability, nvrtc)) {
            load_builtins(library, nvrtc);
            return true;
        }
    }
    return false;
}

ridge_status rl_find_nvrtc(ridge_context *context, int capability, rl_nvrtc *nvrtc) {
    const char *named = secure_getenv("RIDGE_NVRTC");
    const bool is_named = named && *named;
    bool is_any_there = false;
    if (is_named && try_paths(context, named, capability, nvrtc, &is_any_there))
        return RIDGE_OK;
    /* A wrong path is reported rather than passed over. */
    if ((!is_named || is_any_there) &&
        try_paths(context, system_paths, capability, nvrtc, &is_any_there))
        return RIDGE_OK;
    if (is_any_there)
        return RIDGE_ERROR_NO_GPU;
    return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                   "no usable GPU: expressions need NVRTC (libnvrtc.so.13 or .12), which was not "
                   "found; install the CUDA toolkit, or set RIDGE_NVRTC to its path");
}
