/* Standard streams, pipes and output files, which the command needs and the library does not.
 * Failure is as in files.h. */
#ifndef RL_OS_STREAMS_H
#define RL_OS_STREAMS_H

#include "os/files.h"

/* A handle of its own, to be closed. */
rl_file rl_open_standard_input(void);

/* If standard error is closed, the next file would take its place, and get the messages. */
void rl_occupy_standard_streams(void);

bool rl_is_terminal(FILE *stream);
rl_file rl_file_of(FILE *stream);
int64_t rl_file_position(rl_file file);

/* Leaves a regular file empty, and at its start. */
bool rl_empty_file(FILE *stream);

/* Lets a pipe's writer run a megabyte ahead, if it is a pipe and the system allows that. */
void rl_widen_pipe(rl_file file);

/* The first bytes of a regular file or an unnamed pipe, which keeps them. "-" is standard input. It
 * waits for a pipe's writer. */
int64_t rl_peek_file(const char *path, void *data, size_t size);

/* An interrupt is closed like a file. Once any thread has raised it, reads fail with ECANCELED. */
rl_file rl_open_interrupt(void);
void rl_raise_interrupt(rl_file interrupt);
int64_t rl_read_until_interrupt(rl_file file, rl_file interrupt, void *data, size_t size);

/* Opens `path`, or with "-" standard output. A regular file is not touched: the stream is then a
 * new one beside it with its permissions, which can be read back, and is to be renamed from
 * `temporary` to `target`. Those must start empty. `temporary` is set before that file exists. */
FILE *rl_open_output(const char *path, bool *is_stdout, char target[RL_PATH_MAX],
                     char temporary[RL_PATH_MAX]);

/* errno, after a write to a stream has failed. It is EPIPE if the reader has gone. */
int rl_write_errno(void);

/* Replaces any file at `target` in one step. */
bool rl_rename_file(const char *path, const char *target);

/* Whether two names in one folder would be one file. */
bool rl_is_same_name(const char *a, const char *b);

/* TMPDIR, or the system's own. */
const char *rl_temporary_folder(void);

/* A file there without a name, for reading and writing. */
FILE *rl_open_nameless_file(void);

/* A stream that reads these bytes, which must outlast it. */
FILE *rl_open_bytes(void *bytes, size_t size);

/* What is written to `file` is in `bytes` once it is closed, with a zero after it, and is to be
 * freed. After any failure that is NULL. The struct must not move in between. */
typedef struct rl_memory_stream {
    FILE *file;
    char *bytes;
    size_t size;
} rl_memory_stream;

bool rl_open_memory_stream(rl_memory_stream *stream);
bool rl_close_memory_stream(rl_memory_stream *stream);

#endif
