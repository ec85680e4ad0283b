/* API calls, from CUPTI's callbacks. Unlike its activity records, these give the arguments, and are
 * in the file as soon as a call begins. */
#include "functions.h"
#include "os/library.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum {
    MOST_FUNCTIONS = 2048,     /* In each API. */
    SHORTEST_OTHER_NS = 20000, /* Calls without a role are kept only from this length. */
};

typedef struct known_function {
    const function *_Atomic function;
    _Atomic uint32_t name;
} known_function;

enum { DRIVER, RUNTIME, APIS };

static known_function known_functions[APIS][MOST_FUNCTIONS];

typedef struct open_call {
    const known_function *known; /* NULL between calls. */
    why_call_record *record;
    uint64_t start;
} open_call;

static _Thread_local struct {
    open_call open[APIS]; /* The runtime calls the driver. */
    uint32_t id;
    bool is_ignored, has_made_context;
    uint64_t startup;
} thread;

static const known_function *identify(int api, CUpti_CallbackId id, const char *name) {
    known_function *known = &known_functions[api][id];
    if (!known->function) {
        char plain[FUNCTION_NAME_BYTES];
        const function *found = find_function(name, plain);
        known->name = log_name(plain);
        known->function = found;
    }
    return known;
}

/* A fat binary, or an image inside a program or library, was compiled before the run. */
static bool is_prebuilt(const void *image) {
    static const char fat_binary[] = "\x50\xed\x55\xba", wrapper[] = "\xb1\x43\x62\x46";
    return !image || !strncmp(image, fat_binary, 4) || !strncmp(image, wrapper, 4) ||
           rl_is_in_library(image);
}

static why_role role_of(const function *called, const uint64_t *words) {
    if (called->arguments == ARGUMENTS_IMAGE && (!words || is_prebuilt((const void *)words[1])))
        return WHY_ROLE_STARTUP;
    /* cudaFree(0) is the usual way to start CUDA. */
    if (called->arguments == ARGUMENTS_ADDRESS && words && !words[0])
        return WHY_ROLE_OTHER;
    return called->role;
}

static why_call_record *add_call(const known_function *known, const CUpti_CallbackData *data,
                                 why_role role, uint64_t start, uint64_t end) {
    if (!thread.id)
        thread.id = rl_thread_id();
    const why_call_record call = {.correlation = data->correlationId,
                                  .start = start,
                                  .end = end,
                                  .name = known->name,
                                  .thread = thread.id,
                                  .role = role};
    const bool has_memory = role >= WHY_ROLE_ALLOCATE && role <= WHY_ROLE_COPY;
    return log_add(WHY_RECORD_CALL, &call,
                   has_memory ? sizeof call : offsetof(why_call_record, bytes));
}

static void read_memory(arguments layout, const uint64_t *words, why_call_record *call) {
    switch (layout) {
    case ARGUMENTS_ALLOCATE:
        call->address = call->error ? 0 : *(const uint64_t *)words[0];
        call->bytes = words[1];
        break;
    case ARGUMENTS_PITCHED:
        call->address = call->error ? 0 : *(const uint64_t *)words[0];
        call->bytes = (call->error ? words[2] : *(const uint64_t *)words[1]) * words[3];
        break;
    case ARGUMENTS_RANGE:
        call->address = words[0];
        call->bytes = words[1];
        break;
    case ARGUMENTS_ADDRESS:
        call->address = words[0];
        break;
    case ARGUMENTS_COPY:
        call->address = words[0];
        call->source = words[1];
        call->bytes = words[2];
        break;
    default:
        break;
    }
}

static void read_launch(arguments layout, const uint64_t *words, why_failure_record *failure) {
    const uint32_t *shape = layout == ARGUMENTS_CONFIGURATION ? (const uint32_t *)words[0]
                                                              : (const uint32_t *)(words + 1);
    if (!shape)
        return;
    memcpy(failure->grid, shape, sizeof failure->grid);
    memcpy(failure->block, shape + 3, sizeof failure->block);
    failure->bytes = layout == ARGUMENTS_LAUNCH ? words[5] : shape[6];
}

static void add_failure(arguments layout, const CUpti_CallbackData *data,
                        const why_call_record *call) {
    why_failure_record failure = {.error = call->error, .time = call->end, .call = call->name};
    if (call->role == WHY_ROLE_LAUNCH) {
        failure.kernel = log_name(data->symbolName);
        if (data->functionParams)
            read_launch(layout, data->functionParams, &failure);
    } else if (call->role <= WHY_ROLE_COPY) {
        failure.bytes = call->bytes;
    }
    log_add(WHY_RECORD_FAILURE, &failure, sizeof failure);
}

static int result_of(const CUpti_CallbackData *data) {
    return data->functionReturnValue ? *(const int *)data->functionReturnValue : 0;
}

static bool fetches_error(const function *called, const CUpti_CallbackData *data) {
    if (called->arguments == ARGUMENTS_ERROR)
        return data->functionParams && *(const int *)data->functionParams;
    return called->role == WHY_ROLE_NOTICE && result_of(data);
}

static bool is_inner(int api) {
    return api == DRIVER && thread.open[RUNTIME].known;
}

static void enter(int api, const known_function *known, const CUpti_CallbackData *data) {
    const function *called = known->function;
    const uint64_t start = rl_nanoseconds();
    const why_role role = role_of(called, data->functionParams);
    const bool is_kept = is_inner(api) ? role == WHY_ROLE_STARTUP || role == WHY_ROLE_LOAD
                                       : role != WHY_ROLE_OTHER && role != WHY_ROLE_NOTICE;
    thread.open[api] =
        (open_call){known, is_kept ? add_call(known, data, role, start, 0) : NULL, start};
    if (called->ends_context && !is_inner(api))
        cupti.cuptiActivityFlushAll(0);
}

static void close_call(why_call_record *call, const function *called,
                       const CUpti_CallbackData *data, uint64_t end) {
    call->error = (uint32_t)result_of(data);
    if (data->functionParams && call->head.size == sizeof *call)
        read_memory(called->arguments, data->functionParams, call);
    call->end = end;
    if (call->error && call->role >= WHY_ROLE_ALLOCATE)
        add_failure(called->arguments, data, call);
}

static void see_driver_launch(arguments layout, const CUpti_CallbackData *data) {
    const CUfunction *words = data->functionParams;
    if (!words || result_of(data))
        return;
    thread.is_ignored = true;
    describe_kernel(words[layout == ARGUMENTS_CONFIGURATION], data->symbolName);
    thread.is_ignored = false;
}

static void leave(int api, const known_function *known, const CUpti_CallbackData *data) {
    const open_call open = thread.open[api];
    thread.open[api].known = NULL;
    /* The call that started CUDA began before the tracer did. */
    if (open.known != known)
        return;
    const function *called = known->function;
    const uint64_t end = rl_nanoseconds();
    if (open.record)
        close_call(open.record, called, data, end);
    if (api == DRIVER && called->role == WHY_ROLE_LAUNCH)
        see_driver_launch(called->arguments, data);
    if (is_inner(api))
        return;
    /* The runtime makes its context in whichever call first needs one. */
    if (thread.has_made_context)
        log_span(WHY_ROLE_STARTUP, open.start, end);
    thread.has_made_context = false;
    if (!open.record && fetches_error(called, data))
        add_call(known, data, WHY_ROLE_NOTICE, open.start, end);
    else if (!open.record && end - open.start >= SHORTEST_OTHER_NS)
        add_call(known, data, WHY_ROLE_OTHER, open.start, end);
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *argument) {
    (void)unused;
    if (!log_is_ours() || thread.is_ignored)
        return;
    const int saved_errno = errno;
    if (thread.startup) {
        log_span(WHY_ROLE_STARTUP, thread.startup, rl_nanoseconds());
        thread.startup = 0;
    }
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        thread.has_made_context |= id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED;
    } else if (id < MOST_FUNCTIONS) {
        const CUpti_CallbackData *data = argument;
        const int api = domain == CUPTI_CB_DOMAIN_RUNTIME_API ? RUNTIME : DRIVER;
        (data->callbackSite == CUPTI_API_ENTER ? enter : leave)(
            api, identify(api, id, data->functionName), data);
    }
    errno = saved_errno;
}

/* Decided once and for all: if a callback is turned off in the middle of its call, CUPTI takes all
 * later calls to be inside that one. */
static CUptiResult watch_api(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain) {
    CUPTI_TRY(cupti.cuptiEnableDomain(1, subscriber, domain));
    for (CUpti_CallbackId id = 1; id < MOST_FUNCTIONS; id++) {
        const char *name = NULL;
        char plain[FUNCTION_NAME_BYTES];
        if (!cupti.cuptiGetCallbackName(domain, id, &name) && name &&
            find_function(name, plain)->is_trivial)
            cupti.cuptiEnableCallback(0, subscriber, domain, id);
    }
    return CUPTI_SUCCESS;
}

CUptiResult watch_calls(CUpti_SubscriberHandle *subscriber) {
    CUPTI_TRY(cupti.cuptiSubscribe(subscriber, on_callback, NULL));
    CUPTI_TRY(cupti.cuptiEnableCallback(1, *subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                        CUPTI_CBID_RESOURCE_CU_INIT_FINISHED));
    CUPTI_TRY(cupti.cuptiEnableCallback(1, *subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                        CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
    CUPTI_TRY(watch_api(*subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
    return watch_api(*subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
}

void begin_startup(void) {
    thread.startup = rl_nanoseconds();
}

void ignore_this_thread(void) {
    thread.is_ignored = true;
}
