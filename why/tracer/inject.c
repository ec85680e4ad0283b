/* The entry point, which the driver calls from cuInit when CUDA_INJECTION64_PATH names this. */
#include "inside/inside.h"
#include "os/binary.h"
#include "os/environment.h"

#include <stdatomic.h>
#include <stdlib.h>

static CUptiResult attach(void) {
    CUpti_SubscriberHandle subscriber = NULL;
    CUptiResult result = watch_calls(&subscriber);
    if (result == CUPTI_SUCCESS)
        result = watch_activity();
    if (result != CUPTI_SUCCESS && subscriber)
        cupti.cuptiUnsubscribe(subscriber);
    return result;
}

RL_EXPORTED int InitializeInjection(void);

int InitializeInjection(void) {
    static atomic_flag has_run = ATOMIC_FLAG_INIT;
    const uint64_t start = rl_nanoseconds();
    const char *folder = rl_variable(WHY_FOLDER_VARIABLE);
    if (!folder || atomic_flag_test_and_set(&has_run))
        return 1;
    const char *accesses = rl_variable(WHY_ACCESSES_VARIABLE),
               *counts = rl_variable(WHY_COUNTS_VARIABLE);
    if (accesses || counts) {
        follow_plan(accesses ? accesses : counts, !accesses, folder);
        return 1;
    }
    why_process_record *process = log_open(folder);
    if (!process)
        return 1;
    process->obstacle = load_cupti(&process->cupti_version);
    if (!process->obstacle && (process->cupti_result = attach()))
        process->obstacle = WHY_CUPTI_REFUSED;
    if (process->obstacle)
        return 1;
    start_flushing(process);
    log_span(WHY_ROLE_TRACING, start, rl_nanoseconds());
    begin_startup();
    return 1;
}
