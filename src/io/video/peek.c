/* Telling a video from an image before either reader has taken a byte. */
#include "io/video/header.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* tee copies from a pipe and leaves the bytes in it. */
static ssize_t peek_pipe(int descriptor, char *bytes, size_t size) {
    int copy[2];
    if (pipe2(copy, O_CLOEXEC))
        return -1;
    ssize_t count = tee(descriptor, copy[1], size, 0);
    if (count > 0)
        count = read(copy[0], bytes, size);
    close(copy[0]);
    close(copy[1]);
    return count;
}

rio_content rio_peek_video(const char *path) {
    if (!strcmp(path, "-"))
        path = "/dev/stdin";
    struct stat file;
    struct statfs system;
    if (stat(path, &file))
        return RIO_CONTENT_UNKNOWN;
    /* Closing a named pipe again would break its writer. */
    const bool is_pipe = !statfs(path, &system) && system.f_type == PIPEFS_MAGIC;
    const int descriptor = is_pipe || S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return RIO_CONTENT_UNKNOWN;
    char bytes[sizeof RIO_Y4M_SIGNATURE - 1];
    const ssize_t count = is_pipe ? peek_pipe(descriptor, bytes, sizeof bytes)
                                  : pread(descriptor, bytes, sizeof bytes, 0);
    close(descriptor);
    if (count <= 0)
        return RIO_CONTENT_UNKNOWN;
    return memcmp(bytes, RIO_Y4M_SIGNATURE, (size_t)count) ? RIO_CONTENT_OTHER : RIO_CONTENT_VIDEO;
}
