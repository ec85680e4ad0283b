/* Threads, and ways for them to wait. */
#ifndef RL_OS_THREADS_H
#define RL_OS_THREADS_H

#ifdef _WIN32
#include "os/windows/types.h"
#else
#include "os/posix/types.h"
#endif

#include <stdbool.h>
#include <stdint.h>

/* Returns 0 or an errno. The thread takes no signal but its own faults, so that the others go to
 * the program's threads. */
int rl_start_thread(rl_thread *thread, void *(*run)(void *), void *argument);
void rl_join_thread(rl_thread thread);
void rl_detach_thread(rl_thread thread);

void rl_lock(rl_mutex *mutex);
void rl_unlock(rl_mutex *mutex);

void rl_condition_wait(rl_condition *condition, rl_mutex *mutex);

/* False once rl_now has reached the deadline. */
bool rl_condition_wait_until(rl_condition *condition, rl_mutex *mutex, double deadline);
void rl_condition_broadcast(rl_condition *condition);

void rl_call_once(rl_once *once, void (*run)(void));

/* Sleeps while *word is `value`, until a wake or the timeout, unless that is 0. It may return
 * early. Waking is safe in a signal handler, and INT_MAX wakes all. */
void rl_futex_wait(_Atomic uint32_t *word, uint32_t value, double timeout);
void rl_futex_wake(_Atomic uint32_t *word, int sleepers);

void rl_yield(void);

/* Has `run` called in the child of every fork, where no other thread exists. */
void rl_on_fork(void (*run)(void));

uint32_t rl_process_id(void);
uint32_t rl_thread_id(void);
bool rl_is_main_thread(void);

#endif
