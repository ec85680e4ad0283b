/* For code that lives in another program, which may end at any moment and closes files that it does
 * not know. */
#ifndef RL_OS_GUEST_H
#define RL_OS_GUEST_H

#include "os/files.h"

/* A mapped file, whose bytes survive any end of the process. It keeps no file open. */
typedef struct rl_log_file {
    char path[RL_PATH_MAX];
    char *bytes;
    size_t allocated, limit;
} rl_log_file;

/* Makes an empty one whose path begins with `prefix`, to hold at most `limit` bytes. */
bool rl_open_log(rl_log_file *log, const char *prefix, size_t limit);

/* Allocates more on the disk, since a write to a hole would crash if that were full. */
bool rl_grow_log(rl_log_file *log, size_t bytes);

/* Has `last_words` called, while other threads still run, before the process exits or a signal that
 * it does not handle ends it. It must be safe in a signal handler. */
void rl_before_the_end(void (*last_words)(void));

#endif
