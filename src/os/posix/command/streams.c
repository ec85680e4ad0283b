#include "os/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

rl_file rl_open_standard_input(void) {
    return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
}

void rl_occupy_standard_streams(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

bool rl_is_terminal(FILE *stream) {
    return isatty(fileno(stream));
}

rl_file rl_file_of(FILE *stream) {
    return fileno(stream);
}

int64_t rl_file_position(rl_file file) {
    return lseek(file, 0, SEEK_CUR);
}

bool rl_empty_file(FILE *stream) {
    return !fseeko(stream, 0, SEEK_SET) && !ftruncate(fileno(stream), 0);
}

void rl_widen_pipe(rl_file file) {
    fcntl(file, F_SETPIPE_SZ, 1 << 20);
}

/* tee copies from a pipe and leaves the bytes in it. */
static int64_t peek_pipe(int descriptor, void *data, size_t size) {
    int copy[2];
    if (pipe2(copy, O_CLOEXEC))
        return -1;
    ssize_t count = tee(descriptor, copy[1], size, 0);
    if (count > 0)
        count = read(copy[0], data, size);
    close(copy[0]);
    close(copy[1]);
    return count;
}

int64_t rl_peek_file(const char *path, void *data, size_t size) {
    if (!strcmp(path, "-"))
        path = "/dev/stdin";
    struct stat status;
    struct statfs system;
    if (stat(path, &status))
        return -1;
    /* Closing a named pipe again would break its writer. */
    const bool is_pipe = !statfs(path, &system) && system.f_type == PIPEFS_MAGIC;
    errno = ESPIPE;
    const rl_file file =
        is_pipe || S_ISREG(status.st_mode) ? rl_open_file(path, false) : RL_NO_FILE;
    if (file == RL_NO_FILE)
        return -1;
    const int64_t count =
        is_pipe ? peek_pipe(file, data, size) : rl_read_file_at(file, data, size, 0);
    close(file);
    return count;
}

rl_file rl_open_interrupt(void) {
    return eventfd(0, EFD_CLOEXEC);
}

void rl_raise_interrupt(rl_file interrupt) {
    eventfd_write(interrupt, 1);
}

int64_t rl_read_until_interrupt(rl_file file, rl_file interrupt, void *data, size_t size) {
    for (;;) {
        struct pollfd waits[] = {{file, POLLIN, 0}, {interrupt, POLLIN, 0}};
        ssize_t count = poll(waits, 2, -1);
        if (waits[1].revents) {
            errno = ECANCELED;
            return -1;
        }
        if (count > 0)
            count = read(file, data, size);
        if (count >= 0 || (errno != EINTR && errno != EAGAIN))
            return count;
    }
}

const char *rl_temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : P_tmpdir;
}

/* Not tmpfile, which ignores TMPDIR: these files can be as large as the input. */
FILE *rl_open_nameless_file(void) {
    char path[RL_PATH_MAX];
    snprintf(path, sizeof path, "%s/ridge-XXXXXX", rl_temporary_folder());
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    FILE *stream = fdopen(descriptor, "w+b");
    if (!stream)
        close(descriptor);
    return stream;
}

FILE *rl_open_bytes(void *bytes, size_t size) {
    return fmemopen(bytes, size, "r");
}

bool rl_open_memory_stream(rl_memory_stream *stream) {
    *stream = (rl_memory_stream){0};
    stream->file = open_memstream(&stream->bytes, &stream->size);
    return stream->file;
}

bool rl_close_memory_stream(rl_memory_stream *stream) {
    const bool is_whole = !ferror(stream->file);
    if (fclose(stream->file) || !is_whole) {
        free(stream->bytes);
        stream->bytes = NULL;
    }
    return stream->bytes;
}
