/* Finding an NVRTC that suits the driver and the GPU. */
#ifndef RL_GPU_NVRTC_H
#define RL_GPU_NVRTC_H

#include "core/context.h"

#define RL_NVRTC_FUNCTIONS(X)                                                                      \
    X(nvrtcVersion, (int *major, int *minor))                                                      \
    X(nvrtcGetNumSupportedArchs, (int *count))                                                     \
    X(nvrtcGetSupportedArchs, (int *architectures))                                                \
    X(nvrtcCreateProgram, (void **program, const char *source, const char *name, int count,        \
                           const char *const *headers, const char *const *names))                  \
    X(nvrtcCompileProgram, (void *program, int count, const char *const *options))                 \
    X(nvrtcGetProgramLogSize, (void *program, size_t *bytes))                                      \
    X(nvrtcGetProgramLog, (void *program, char *log))                                              \
    X(nvrtcGetCUBINSize, (void *program, size_t *bytes))                                           \
    X(nvrtcGetCUBIN, (void *program, char *image))                                                 \
    X(nvrtcDestroyProgram, (void **program))

typedef struct rl_nvrtc {
#define RL_NVRTC_FIELD(name, parameters) int(*name) parameters;
    RL_NVRTC_FUNCTIONS(RL_NVRTC_FIELD)
#undef RL_NVRTC_FIELD
    int major, minor;
    int architecture; /* The newest that it knows whose code runs on the GPU. */
} rl_nvrtc;

/* Takes the first that suits among the paths in RIDGE_NVRTC, and then among the system's. The
 * library stays loaded. If the context has not started a GPU, any driver is assumed. */
ridge_status rl_find_nvrtc(ridge_context *context, int capability, rl_nvrtc *nvrtc);

#endif
