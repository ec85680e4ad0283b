/* Which launches are looked into. The driver serves one tool in the life of a process, so a run has
 * either the sanitizer, to see accesses, or CUPTI, to count instructions. */
#include "functions.h"
#include "inside.h"
#include "os/compat.h"
#include "os/files.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct target {
    why_target wanted;
    bool is_done;
} target;

static struct {
    /* Held through every launch, so that none overlaps one that is instrumented. */
    rl_mutex lock;
    why_inside_record *record;
    target targets[WHY_MOST_TARGETS];
    int count;
    bool counts_instructions;
    _Atomic int captures; /* To wait for the GPU would spoil a graph's capture. */
} plan = {.lock = RL_MUTEX_INIT};

static _Thread_local struct {
    const function *called; /* The launch that it is in, with the lock. */
    bool is_busy;           /* With calls of its own. */
    launch_call launch;
    target *target; /* If that launch is instrumented. */
} thread;

static bool has_shape_of(const launch_call *launch, const target *t) {
    return !t->is_done && launch->shape &&
           !memcmp(launch->shape, t->wanted.grid, sizeof t->wanted.grid) &&
           !memcmp(launch->shape + 3, t->wanted.block, sizeof t->wanted.block);
}

/* The name that comes with the call is not used: the sanitizer's is wild for cuLaunchKernelEx. */
static target *take_due_target(launch_call *launch) {
    for (target *t = plan.targets; !plan.captures && t < plan.targets + plan.count; t++) {
        if (!has_shape_of(launch, t) || (!launch->symbol && !resolve_kernel(launch)) ||
            strncmp(launch->symbol, t->wanted.symbol, sizeof t->wanted.symbol - 1) != 0)
            continue;
        if (!t->wanted.earlier) {
            t->is_done = true;
            return t;
        }
        t->wanted.earlier--;
    }
    return NULL;
}

static launch_call read_launch(const function *called, const sanitizer_call *call) {
    const uint64_t *words = called->role == WHY_ROLE_LAUNCH ? call->arguments : NULL;
    launch_call launch = {call->function, call->arguments, call->context};
    if (words && called->arguments == ARGUMENTS_CONFIGURATION) {
        launch.shape = (const uint32_t *)words[0];
        launch.function = (CUfunction)words[1];
    } else if (words) {
        launch.shape = (const uint32_t *)(words + 1);
        launch.function = (CUfunction)words[0];
    }
    return launch;
}

static void enter_launch(const function *called, const sanitizer_call *call) {
    rl_lock(&plan.lock);
    thread.called = called;
    thread.launch = read_launch(called, call);
    target *due = take_due_target(&thread.launch);
    if (!due || !synchronize())
        return;
    if (!plan.counts_instructions)
        begin_sample(&thread.launch, &due->wanted);
    else if ((plan.record->cupti_result = begin_counting(call->context)))
        return;
    thread.target = due;
}

static void leave_launch(const sanitizer_call *call) {
    if (thread.target) {
        const bool has_run = synchronize() && !*(const int *)call->result;
        if (plan.counts_instructions)
            plan.record->cupti_result = end_counting(call->context);
        else
            end_sample(has_run);
    }
    thread.target = NULL;
    thread.called = NULL;
    rl_unlock(&plan.lock);
}

static bool begins_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static void see_call(const sanitizer_call *call) {
    if (thread.is_busy)
        return;
    /* A capture that failed to begin only costs the samples. */
    if (begins_with(call->function, "cuStreamBeginCapture") && !call->has_returned) {
        rl_lock(&plan.lock);
        plan.captures++;
        rl_unlock(&plan.lock);
    }
    if (begins_with(call->function, "cuStreamEndCapture") && call->has_returned && plan.captures)
        plan.captures--;
    if (!begins_with(call->function, "cuLaunch") && !begins_with(call->function, "cuGraphLaunch"))
        return;
    char plain[FUNCTION_NAME_BYTES];
    const function *called = find_function(call->function, plain);
    if (called->role != WHY_ROLE_LAUNCH && called->role != WHY_ROLE_GRAPH)
        return;
    thread.is_busy = true;
    if (!call->has_returned && !thread.called)
        enter_launch(called, call);
    else if (call->has_returned && thread.called == called)
        leave_launch(call);
    thread.is_busy = false;
}

static bool holds_target(const sanitizer_module *loaded) {
    for (const target *t = plan.targets; loaded->cubin && t < plan.targets + plan.count; t++)
        if (memmem(loaded->cubin, loaded->cubin_bytes, t->wanted.symbol, strlen(t->wanted.symbol)))
            return true;
    return false;
}

static void see_resource(uint32_t id, const sanitizer_module *resource) {
    if (id == SANITIZER_MODULE_LOADED && holds_target(resource))
        keep_module(resource);
    else if (id == SANITIZER_MODULE_UNLOADS)
        forget_module(resource->module);
    else if (id == SANITIZER_CONTEXT_ENDS)
        forget_context(resource->context);
}

static void on_sanitizer(void *unused, int domain, uint32_t id, const void *data) {
    (void)unused;
    if (!log_is_ours())
        return;
    const int saved_errno = errno;
    if (domain == SANITIZER_DRIVER_DOMAIN)
        see_call(data);
    else if (domain == SANITIZER_RESOURCE_DOMAIN)
        see_resource(id, data);
    errno = saved_errno;
}

static void on_cupti(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                     const void *argument) {
    (void)unused, (void)domain, (void)id;
    const CUpti_CallbackData *data = argument;
    if (!log_is_ours())
        return;
    const int saved_errno = errno;
    see_call(&(sanitizer_call){data->callbackSite == CUPTI_API_EXIT, data->functionName,
                               data->functionParams, data->functionReturnValue, data->symbolName,
                               data->context});
    errno = saved_errno;
}

static CUptiResult subscribe_to_cupti(void) {
    CUpti_SubscriberHandle subscriber;
    if (load_cupti(&(uint32_t){0}))
        return CUPTI_ERROR_NOT_INITIALIZED;
    CUPTI_TRY(cupti.cuptiSubscribe(&subscriber, on_cupti, NULL));
    return cupti.cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
}

static int subscribe_to_sanitizer(void) {
    static const int domains[] = {SANITIZER_DRIVER_DOMAIN, SANITIZER_RESOURCE_DOMAIN};
    void *subscriber;
    int result = sanitizer.sanitizerSubscribe(&subscriber, on_sanitizer, NULL);
    for (size_t i = 0; !result && i < COUNT(domains); i++)
        result = sanitizer.sanitizerEnableDomain(1, subscriber, domains[i]);
    return result;
}

void follow_plan(const char *path, bool counts_instructions, const char *folder) {
    why_inside_record *record = plan.record = log_open_inside(folder);
    FILE *file = record ? rl_open_stream(path) : NULL;
    if (!file)
        return;
    while (plan.count < WHY_MOST_TARGETS &&
           fread(&plan.targets[plan.count].wanted, sizeof(why_target), 1, file))
        plan.count++;
    fclose(file);
    plan.counts_instructions = counts_instructions;
    if (!can_resolve_kernels())
        record->obstacle = WHY_OLD_DRIVER;
    else if (counts_instructions)
        record->cupti_result = subscribe_to_cupti();
    else if (!has_patches())
        record->obstacle = WHY_NO_PATCHES;
    else if (!load_sanitizer())
        record->obstacle = WHY_NO_SANITIZER;
    else if ((record->sanitizer_result = (uint32_t)subscribe_to_sanitizer()))
        record->obstacle = WHY_SANITIZER_REFUSED;
}
