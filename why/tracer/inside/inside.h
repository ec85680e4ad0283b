/* The later runs of --inside. In each, one launch of every target is instrumented: with patches
 * that see its memory accesses, or by CUPTI to count its instructions. */
#ifndef RIDGE_WHY_TRACER_INSIDE_H
#define RIDGE_WHY_TRACER_INSIDE_H

#include "sanitizer.h"
#include "tracer.h"

/* Reads the targets from the file `plan`, and watches for their launches (plan.c). */
void follow_plan(const char *plan, bool counts_instructions, const char *folder);

/* ---- A program's launch (launch.c) ----------------------------------------------------------- */

typedef struct launch_call {
    const char *name; /* Of the driver's function. */
    const void *arguments;
    CUcontext context;
    const uint32_t *shape; /* The grid and the block, or NULL for a graph. */
    CUfunction function;   /* Until it is resolved, this may be a CUkernel. */
    CUmodule module;
    const char *symbol;
} launch_call;

/* False if the driver is older than CUDA 12.4. */
bool can_resolve_kernels(void);

/* Has the driver load the kernel now, rather than in its first launch, and sets the last three. */
bool resolve_kernel(launch_call *call);

/* Whether the call launches plain blocks, which need not run together. */
bool can_repeat(const launch_call *call);
CUresult repeat_launch(const launch_call *call);

/* ---- Memory accesses (accesses.c) -------------------------------------------------------------
 * One launch at a time, with the GPU otherwise idle. Patching waits for every stream, so it is done
 * as the driver's function is entered: in the sanitizer's own callback for a launch, it deadlocks.
 */

/* False if the tracer was built without nvcc. */
bool has_patches(void);

/* Keeps a copy of a module's cubin, until it is unloaded. */
void keep_module(const sanitizer_module *loaded);
void forget_module(CUmodule module);
void forget_context(CUcontext context);

/* Patches the launch's module, and records its instructions. */
void begin_sample(const launch_call *call, const why_target *target);

/* Records what the patches saw if the launch `has_run`, and removes them. */
void end_sample(bool has_run);

/* ---- Executed instructions (executions.c), in the current context ----------------------------
 * CUPTI gives them for one kernel in the life of a process, and none while it traces kernels. */

CUptiResult begin_counting(CUcontext context);
CUptiResult end_counting(CUcontext context);

#endif
