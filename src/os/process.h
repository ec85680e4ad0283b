/* Signals and child processes, for the command. */
#ifndef RL_OS_PROCESS_H
#define RL_OS_PROCESS_H

#include "os/files.h"

/* First in main, with its arguments. Afterwards they are UTF-8, and the standard streams carry
 * bytes unchanged. False if memory ran out. */
bool rl_start_command(int *count, char ***words);

/* Makes a closed pipe or a limit on file size fail the write, and not end the process. A read past
 * the end of a mapped file that has shrunk, on any thread, then prints one line after `prefix` and
 * exits with `status`. */
void rl_catch_io_faults(const char *prefix, int status);

/* From now on, an interrupt or such a read removes the file that `path` then names, if any.
 * So many such buffers are remembered. */
enum { RL_MAX_TEMPORARY_FILES = 16 };
void rl_remove_on_signals(const char *path);

bool rl_program_path(char path[RL_PATH_MAX]);

/* Sets an environment variable, or with NULL removes it. */
bool rl_set_variable(const char *name, const char *value);

/* The same for a path, in the form that other programs expect. */
bool rl_set_path_variable(const char *name, const char *path);

/* The words, which end with NULL, quoted as this system needs. Free it; NULL if memory ran out. */
char *rl_command_line(char *const *words);

/* Between these, a signal that would end this process is noted, and passed on to any child. */
void rl_start_passing_signals(void);
void rl_stop_passing_signals(void);
bool rl_was_interrupted(void);

typedef struct rl_child {
    uint32_t id;
    int exit_status; /* As a shell gives it. */
    int signal;      /* That ended it, or 0. */
} rl_child;

/* Runs a program from the PATH to its end. `words` ends with NULL. Returns 0, or the errno of why
 * it could not start. */
int rl_run_child(char **words, rl_child *child);

/* The same for a repeat, whose output is dropped. Its input is ours from `input_position` on, or
 * empty if that is negative. */
int rl_repeat_child(char **words, int64_t input_position, rl_child *child);

#endif
