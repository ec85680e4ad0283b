#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool rl_cache_path(const char *name, char path[PATH_MAX]) {
    const char *own = secure_getenv("RIDGE_CACHE_DIR");
    if (own)
        return *own && snprintf(path, PATH_MAX, "%s/%s", own, name) < PATH_MAX;
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (cache && *cache == '/')
        return snprintf(path, PATH_MAX, "%s/ridgeline/%s", cache, name) < PATH_MAX;
    return home && *home &&
           snprintf(path, PATH_MAX, "%s/.cache/ridgeline/%s", home, name) < PATH_MAX;
}

bool rl_replace_file(const char *path, const struct iovec *parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    char temporary[PATH_MAX + 8];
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
    const bool written = writev(file, parts, count) == (ssize_t)size;
    if (!close(file) && written && !rename(temporary, path))
        return true;
    const int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}
