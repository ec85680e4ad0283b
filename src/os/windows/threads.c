#include "os/threads.h"

#include "os/clock.h"
#include "os/windows/processors.h"
#include "os/windows/win32.h"

#include <math.h>
#include <process.h>
#include <stdatomic.h>
#include <tlhelp32.h>

enum { STACK_BYTES = 8 << 20 }; /* Reserved, and as much as Linux gives. */

typedef struct thread_start {
    void *(*run)(void *);
    void *argument;
} thread_start;

static unsigned __stdcall run_thread(void *given) {
    const thread_start start = *(thread_start *)given;
    free(given);
    start.run(start.argument);
    return 0;
}

/* A library cannot wait for its threads while it is being unloaded, because both sides need the
 * loader's lock. So one that has started a thread stays until the process ends. */
static void pin_this_library(void) {
    static const char anchor;
    HMODULE library;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (const wchar_t *)&anchor, &library);
}

/* Before Windows 11, a thread stays in its creator's group of at most 64 processors. */
static void choose_group(HANDLE thread) {
    static atomic_uint started;
    const WORD groups = GetActiveProcessorGroupCount();
    GROUP_AFFINITY own;
    if (groups < 2 || rl_processors_in_affinity() ||
        !GetThreadGroupAffinity(GetCurrentThread(), &own))
        return;
    int sizes[RL_MOST_GROUPS];
    const int count = min(groups, RL_MOST_GROUPS);
    for (int i = 0; i < count; i++)
        sizes[i] = (int)GetActiveProcessorCount((WORD)i);
    const int group = rl_group_of_thread(sizes, count, own.Group, ++started);
    const GROUP_AFFINITY whole = {~(KAFFINITY)0 >> (64 - sizes[group]), (WORD)group};
    SetThreadGroupAffinity(thread, &whole, NULL);
}

int rl_start_thread(rl_thread *thread, void *(*run)(void *), void *argument) {
    thread_start *start = malloc(sizeof *start);
    if (!start)
        return ENOMEM;
    *start = (thread_start){run, argument};
    pin_this_library();
    *thread = (HANDLE)_beginthreadex(NULL, STACK_BYTES, run_thread, start,
                                     STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (!*thread) {
        free(start);
        return EAGAIN;
    }
    choose_group(*thread);
    return 0;
}

void rl_join_thread(rl_thread thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}

void rl_detach_thread(rl_thread thread) {
    CloseHandle(thread);
}

void rl_lock(rl_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void rl_unlock(rl_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

static DWORD milliseconds(double seconds) {
    return (DWORD)fmin(ceil(1e3 * seconds), INFINITE - 1);
}

static bool sleep_on(rl_condition *condition, rl_mutex *mutex, DWORD most) {
    return SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, most, 0);
}

void rl_condition_wait(rl_condition *condition, rl_mutex *mutex) {
    sleep_on(condition, mutex, INFINITE);
}

/* A timeout counts ticks of a coarser clock, so it may come early. */
bool rl_condition_wait_until(rl_condition *condition, rl_mutex *mutex, double deadline) {
    for (double left; (left = deadline - rl_now()) > 0;)
        if (sleep_on(condition, mutex, milliseconds(left)))
            return true;
    return false;
}

void rl_condition_broadcast(rl_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void rl_call_once(rl_once *once, void (*run)(void)) {
    BOOL is_first;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        run();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
}

void rl_futex_wait(_Atomic uint32_t *word, uint32_t value, double timeout) {
    WaitOnAddress((void *)word, &value, sizeof value,
                  timeout > 0 ? milliseconds(timeout) : INFINITE);
}

void rl_futex_wake(_Atomic uint32_t *word, int sleepers) {
    if (sleepers == INT_MAX)
        WakeByAddressAll((void *)word);
    else
        while (sleepers--)
            WakeByAddressSingle((void *)word);
}

void rl_yield(void) {
    SwitchToThread();
}

void rl_on_fork(void (*run)(void)) {
    (void)run; /* Windows does not fork. */
}

uint32_t rl_process_id(void) {
    return GetCurrentProcessId();
}

uint32_t rl_thread_id(void) {
    return GetCurrentThreadId();
}

static DWORD main_thread;

/* The system lists a process's threads from the oldest. */
static void find_main_thread(void) {
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 thread = {.dwSize = sizeof thread};
    for (bool more = Thread32First(list, &thread); more && !main_thread;
         more = Thread32Next(list, &thread))
        if (thread.th32OwnerProcessID == GetCurrentProcessId())
            main_thread = thread.th32ThreadID;
    CloseHandle(list);
}

bool rl_is_main_thread(void) {
    static rl_once once = RL_ONCE_INIT;
    rl_call_once(&once, find_main_thread);
    return GetCurrentThreadId() == main_thread;
}
