/* The library that the CUDA driver loads into a traced program. It never prints, and whatever goes
 * wrong in it, the program runs on. */
#ifndef RIDGE_WHY_TRACER_H
#define RIDGE_WHY_TRACER_H

#include "format.h"
#include "os/clock.h"
#include "os/threads.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* ---- CUPTI, loaded at run time (cupti.c) ---------------------------------------------------- */

CUptiResult cuptiGetVersion(uint32_t *version);

#define CUPTI_FUNCTIONS(X)                                                                         \
    X(cuptiGetVersion)                                                                             \
    X(cuptiSubscribe)                                                                              \
    X(cuptiUnsubscribe)                                                                            \
    X(cuptiGetCallbackName)                                                                        \
    X(cuptiEnableDomain)                                                                           \
    X(cuptiEnableCallback)                                                                         \
    X(cuptiActivityRegisterTimestampCallback)                                                      \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityGetNextRecord)                                                                  \
    X(cuptiActivityGetNumDroppedRecords)                                                           \
    X(cuptiActivityFlushAll)

#define CUPTI_TRY(call)                                                                            \
    do {                                                                                           \
        const CUptiResult result_ = (call);                                                        \
        if (result_ != CUPTI_SUCCESS)                                                              \
            return result_;                                                                        \
    } while (0)

extern struct cupti_functions {
#define FIELD(name) __typeof__(name) *name;
    CUPTI_FUNCTIONS(FIELD)
#undef FIELD
} cupti;

why_obstacle load_cupti(uint32_t *version);

/* Of the CUPTI that was loaded, or NULL if it lacks the function. */
void *find_in_cupti(const char *name);

/* ---- The process's file (log.c) ---------------------------------------------------------------
 * It is mapped, so what was written outlives any kind of death. Any thread may write. */

/* Returns the process's record, to be updated in place, or NULL. */
why_process_record *log_open(const char *folder);
why_inside_record *log_open_inside(const char *folder);

/* False in a forked child, which shares the file and must leave it alone. */
bool log_is_ours(void);

/* Copies `size` bytes of a record and sets its head. Returns the copy, or NULL if it was dropped.
 */
void *log_add(why_kind kind, const void *record, size_t size);

/* The number of this name, which is written on its first use. */
uint32_t log_name(const char *text);

void log_span(why_role role, uint64_t start, uint64_t end);
void log_dropped(uint64_t count);

/* ---- What is recorded ----------------------------------------------------------------------- */

/* API calls (calls.c). */
CUptiResult watch_calls(CUpti_SubscriberHandle *subscriber);

/* The driver's start is under way on this thread, and is over at the next sign of life. */
void begin_startup(void);

/* Leaves this thread's calls out from now on. */
void ignore_this_thread(void);

/* Kernels and copies, as the GPU ran them (activity.c). */
CUptiResult watch_activity(void);

/* The driver's CUDA generation, such as 13, or 0 if it does not say. It need not have started. */
int driver_major(void);

/* Writes the GPUs' limits, or returns false if the driver has not started yet (driver.c). */
bool describe_gpus(void);

/* Waits for all work in the current context. */
bool synchronize(void);

/* The current context's, or -1. */
int current_device(void);

/* CUPTI gives every kernel's local memory as 0, so the driver is asked after the first launch. */
void describe_kernel(CUfunction handle, const char *name);
uint32_t local_bytes_of(uint32_t name);

/* Collects the GPU's records now and then, at exit, and before a fatal signal (flush.c). */
void start_flushing(why_process_record *process);

#endif
