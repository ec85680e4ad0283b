/* What the command's files for Windows share. Failure is as in os/files.h. */
#ifndef RL_OS_WINDOWS_COMMAND_H
#define RL_OS_WINDOWS_COMMAND_H

#include "os/threads.h"
#include "os/windows/win32.h"

HANDLE rl_duplicate(HANDLE handle, bool is_inherited);

/* Takes over the handle, which may be the result of a failure. */
FILE *rl_stream_of(HANDLE file, const char *mode);

/* A new path in rl_temporary_folder. */
bool rl_temporary_name(const char *prefix, char path[RL_PATH_MAX]);

/* Held while an output is put in place. Ctrl+C comes on a thread of its own, and takes it for good.
 */
extern rl_mutex rl_output_lock;

void rl_restore_console(void);

#endif
