#include "os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *rl_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool describe(const struct stat *status, rl_file_info *info) {
    const mode_t mode = status->st_mode;
    *info = (rl_file_info){S_ISREG(mode)    ? RL_FILE_REGULAR
                           : S_ISDIR(mode)  ? RL_FILE_FOLDER
                           : S_ISFIFO(mode) ? RL_FILE_PIPE
                           : S_ISCHR(mode)  ? RL_FILE_CHARACTER_DEVICE
                                            : RL_FILE_OTHER,
                           status->st_size,
                           {status->st_dev, status->st_ino}};
    return true;
}

bool rl_stat(const char *path, rl_file_info *info) {
    struct stat status;
    return !stat(path, &status) && describe(&status, info);
}

bool rl_stat_file(rl_file file, rl_file_info *info) {
    struct stat status;
    return !fstat(file, &status) && describe(&status, info);
}

bool rl_is_own_file(rl_file file) {
    struct stat status;
    return !fstat(file, &status) && status.st_uid == geteuid();
}

_Static_assert(RL_PATH_MAX >= PATH_MAX, "realpath needs that much room");

bool rl_real_path(const char *path, char real[RL_PATH_MAX]) {
    return realpath(path, real);
}

rl_file rl_open_file(const char *path, bool never_waits) {
    return open(path, O_RDONLY | O_CLOEXEC | (never_waits ? O_NONBLOCK : 0));
}

void rl_close_file(rl_file file) {
    const int cause = errno;
    close(file);
    errno = cause;
}

FILE *rl_open_stream(const char *path) {
    return fopen(path, "rbe");
}

bool rl_remove_file(const char *path) {
    return !unlink(path);
}

int64_t rl_read_file(rl_file file, void *data, size_t size) {
    ssize_t count;
    while ((count = read(file, data, size)) < 0 && errno == EINTR) {
    }
    return count;
}

int64_t rl_read_file_at(rl_file file, void *data, size_t size, int64_t offset) {
    ssize_t count;
    while ((count = pread(file, data, size, offset)) < 0 && errno == EINTR) {
    }
    return count;
}

bool rl_cache_path(const char *name, char path[RL_PATH_MAX]) {
    const char *own = secure_getenv("RIDGE_CACHE_DIR");
    if (own)
        return *own && snprintf(path, RL_PATH_MAX, "%s/%s", own, name) < RL_PATH_MAX;
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (cache && *cache == '/')
        return snprintf(path, RL_PATH_MAX, "%s/ridgeline/%s", cache, name) < RL_PATH_MAX;
    return home && *home &&
           snprintf(path, RL_PATH_MAX, "%s/.cache/ridgeline/%s", home, name) < RL_PATH_MAX;
}

bool rl_replace_file(const char *path, const rl_file_part *parts, int count) {
    char temporary[RL_PATH_MAX + 8];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    for (char *slash = temporary; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(temporary, 0700);
        *slash = '/';
    }
    const int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return false;
    errno = ENOSPC; /* What a short write means. */
    bool written = true;
    for (int i = 0; i < count && written; i++)
        written = write(file, parts[i].bytes, parts[i].size) == (ssize_t)parts[i].size;
    if (!close(file) && written && !rename(temporary, path))
        return true;
    const int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}
