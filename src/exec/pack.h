/* Copies within host memory. One thread cannot keep up with the link, so they are listed first, and
 * the pool then shares out all of them at once. */
#ifndef RL_EXEC_PACK_H
#define RL_EXEC_PACK_H

#include "exec/exec.h"
#include "exec/move.h"

#include <stdatomic.h>

/* An array of elements of any width. */
typedef struct rl_host_copy {
    char *target;
    const char *source;
    const void *const *rows; /* If not NULL, these stand for `source`, row by row. */
    int64_t source_offset;   /* Of the array's first element. */
    int64_t width, axes;
    int64_t shape[RIDGE_MAX_DIMS], source_strides[RIDGE_MAX_DIMS], target_strides[RIDGE_MAX_DIMS];
    int64_t elements, elements_per_task, tasks;
    rl_cache_hint cache_hint;
    double *seconds;
    _Atomic int64_t nanoseconds; /* Of all its tasks. */
} rl_host_copy;

typedef struct rl_copies {
    ridge_context *context;
    /* For the copies that are listed next: where their targets are left, and to which of
     * the report's times they add, if any. */
    rl_cache_hint cache_hint;
    double *seconds;
    int count;
    rl_host_copy list[16]; /* A full list is run to make room. */
} rl_copies;

void rl_start_copies(ridge_context *context, rl_copies *copies);

/* Between a window of an operand, wrapped or not, and `staged`, which has the window's shape: to
 * the operand if it is written, and otherwise from it. */
void rl_list_window(rl_copies *copies, const rl_operand *operand, const rl_box *window,
                    const ridge_array *staged);

/* Makes the listed copies, and empties the list. The calling thread first runs `host_work`, unless
 * it is NULL, while the others copy. */
void rl_run_copies(rl_copies *copies, void (*host_work)(void *), void *argument);

#endif
