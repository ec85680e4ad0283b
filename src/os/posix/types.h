/* What os/threads.h must know the size of. */
#ifndef RL_OS_POSIX_TYPES_H
#define RL_OS_POSIX_TYPES_H

#include <pthread.h>
#include <stdint.h>

typedef pthread_t rl_thread;
typedef pthread_mutex_t rl_mutex;
typedef pthread_once_t rl_once;

/* A futex, whose timeouts are monotonic. Before glibc 2.30, a pthread_cond_t that is initialised
 * statically can only wait by the wall clock. */
typedef struct {
    _Atomic uint32_t broadcasts;
} rl_condition;

#define RL_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define RL_CONDITION_INIT                                                                          \
    { 0 }
#define RL_ONCE_INIT PTHREAD_ONCE_INIT

#endif
