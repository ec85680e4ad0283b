/* Finding a launch's kernel, and making the launch a second time with its own arguments. */
#include "inside.h"

#include "os/library.h"
#include "os/nvidia.h"

#include <string.h>

/* As the callbacks give them. */
typedef struct plain_arguments {
    CUfunction kernel;
    unsigned grid[3], block[3], shared_bytes;
    CUstream stream;
    void **parameters, **extra;
} plain_arguments;

typedef struct extended_arguments {
    const CUlaunchConfig *configuration;
    CUfunction kernel;
    void **parameters, **extra;
} extended_arguments;

/* The headers of CUDA 12.0 lack the last two. */
static struct {
    __typeof__(cuKernelGetFunction) *cuKernelGetFunction;
    __typeof__(cuFuncGetModule) *cuFuncGetModule;
    __typeof__(cuFuncGetAttribute) *cuFuncGetAttribute;
    CUresult (*cuFuncGetName)(const char **name, CUfunction function);
    CUresult (*cuFuncLoad)(CUfunction function);
} driver;

static void *find_in_driver(const char *name) {
    void *library = rl_find_library(RL_DRIVER_NAME);
    return library ? rl_find_symbol(library, name) : NULL;
}

bool can_resolve_kernels(void) {
#define FIND(name) (*(void **)&driver.name = find_in_driver(#name))
    return FIND(cuKernelGetFunction) && FIND(cuFuncGetModule) && FIND(cuFuncGetAttribute) &&
           FIND(cuFuncGetName) && FIND(cuFuncLoad);
#undef FIND
}

bool resolve_kernel(launch_call *call) {
    /* A launch takes either kind of handle. */
    if (driver.cuFuncGetModule(&call->module, call->function) &&
        (driver.cuKernelGetFunction(&call->function, (CUkernel)call->function) ||
         driver.cuFuncGetModule(&call->module, call->function)))
        return false;
    return !driver.cuFuncLoad(call->function) &&
           !driver.cuFuncGetName(&call->symbol, call->function);
}

static bool is_extended(const launch_call *call) {
    return !strncmp(call->name, "cuLaunchKernelEx", 16);
}

/* Clusters and cooperation are asked for in the call's name or attributes, or in the kernel's. */
bool can_repeat(const launch_call *call) {
    const extended_arguments *extended = call->arguments;
    int cluster_width = 1;
    driver.cuFuncGetAttribute(&cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                              call->function);
    return !cluster_width && !strncmp(call->name, "cuLaunchKernel", 14) &&
           find_in_driver(call->name) && (!is_extended(call) || !extended->configuration->numAttrs);
}

/* By the function's exact name, whose ending says which stream is the default. */
CUresult repeat_launch(const launch_call *call) {
    if (is_extended(call)) {
        const extended_arguments *a = call->arguments;
        __typeof__(cuLaunchKernelEx) *launch = find_in_driver(call->name);
        return launch(a->configuration, a->kernel, a->parameters, a->extra);
    }
    const plain_arguments *a = call->arguments;
    __typeof__(cuLaunchKernel) *launch = find_in_driver(call->name);
    return launch(a->kernel, a->grid[0], a->grid[1], a->grid[2], a->block[0], a->block[1],
                  a->block[2], a->shared_bytes, a->stream, a->parameters, a->extra);
}
