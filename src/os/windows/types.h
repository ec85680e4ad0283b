/* What os/threads.h must know the size of, without the thousands of names in windows.h. */
#ifndef RL_OS_WINDOWS_TYPES_H
#define RL_OS_WINDOWS_TYPES_H

typedef void *rl_thread;

/* An SRWLOCK, a CONDITION_VARIABLE and an INIT_ONCE are each one pointer, at first null. */
typedef struct rl_mutex {
    void *state;
} rl_mutex;
typedef struct rl_condition {
    void *state;
} rl_condition;
typedef struct rl_once {
    void *state;
} rl_once;

#define RL_MUTEX_INIT                                                                              \
    { 0 }
#define RL_CONDITION_INIT                                                                          \
    { 0 }
#define RL_ONCE_INIT                                                                               \
    { 0 }

#endif
