/* What os/threads.h must know the size of. */
#ifndef RL_OS_POSIX_TYPES_H
#define RL_OS_POSIX_TYPES_H

#include <pthread.h>

typedef pthread_t rl_thread;
typedef pthread_mutex_t rl_mutex;
typedef pthread_cond_t rl_condition;
typedef pthread_once_t rl_once;

#define RL_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define RL_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define RL_ONCE_INIT PTHREAD_ONCE_INIT

#endif
