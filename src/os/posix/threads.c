#include "os/threads.h"

#include "os/clock.h"
#include "os/posix/timespec.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int rl_start_thread(rl_thread *thread, void *(*run)(void *), void *argument) {
    /* A blocked fault would kill the process without running its handler. */
    static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE, SIGILL};
    sigset_t inherited, before;
    sigfillset(&inherited);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&inherited, faults[i]);
    pthread_sigmask(SIG_SETMASK, &inherited, &before);
    const int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void rl_join_thread(rl_thread thread) {
    pthread_join(thread, NULL);
}

void rl_detach_thread(rl_thread thread) {
    pthread_detach(thread);
}

void rl_lock(rl_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

void rl_unlock(rl_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

/* A broadcast after the unlock has changed the count, so the sleep cannot miss it. */
static void wait_for_broadcast(rl_condition *condition, rl_mutex *mutex, double timeout) {
    const uint32_t seen = condition->broadcasts;
    rl_unlock(mutex);
    rl_futex_wait(&condition->broadcasts, seen, timeout);
    rl_lock(mutex);
}

void rl_condition_wait(rl_condition *condition, rl_mutex *mutex) {
    wait_for_broadcast(condition, mutex, 0);
}

bool rl_condition_wait_until(rl_condition *condition, rl_mutex *mutex, double deadline) {
    const double left = deadline - rl_now();
    if (left > 0)
        wait_for_broadcast(condition, mutex, left);
    return rl_now() < deadline;
}

void rl_condition_broadcast(rl_condition *condition) {
    condition->broadcasts++;
    rl_futex_wake(&condition->broadcasts, INT_MAX);
}

void rl_call_once(rl_once *once, void (*run)(void)) {
    pthread_once(once, run);
}

void rl_futex_wait(_Atomic uint32_t *word, uint32_t value, double timeout) {
    const struct timespec most = rl_timespec_of(timeout);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, timeout > 0 ? &most : NULL, NULL, 0);
}

void rl_futex_wake(_Atomic uint32_t *word, int sleepers) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, sleepers, NULL, NULL, 0);
}

void rl_yield(void) {
    sched_yield();
}

void rl_on_fork(void (*run)(void)) {
    pthread_atfork(NULL, NULL, run);
}

uint32_t rl_process_id(void) {
    return (uint32_t)getpid();
}

/* glibc has no gettid before 2.30. */
uint32_t rl_thread_id(void) {
    return (uint32_t)syscall(SYS_gettid);
}

bool rl_is_main_thread(void) {
    return rl_thread_id() == rl_process_id();
}
