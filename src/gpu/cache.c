/* Compiled kernels on disk: a file for each, which ends with a hash of its contents. */
#include "core/hash.h"
#include "gpu/compile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* False if there is no cache, as when RIDGE_CACHE_DIR is set but empty. */
static bool path_of(const uint64_t key[2], char path[PATH_MAX]) {
    const char *own = secure_getenv("RIDGE_CACHE_DIR"), *shared = secure_getenv("XDG_CACHE_HOME");
    const bool has_shared = shared && *shared;
    const char *root = own ? own : has_shared ? shared : secure_getenv("HOME");
    const char *folder = own ? "" : has_shared ? "/ridgeline" : "/.cache/ridgeline";
    return root && *root &&
           snprintf(path, PATH_MAX, "%s%s/kernels/%016" PRIx64 "%016" PRIx64, root, folder, key[0],
                    key[1]) < PATH_MAX;
}

void *rl_cache_read(ridge_context *context, const uint64_t key[2]) {
    char path[PATH_MAX];
    const int file = path_of(key, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return NULL;
    struct stat about;
    uint64_t hash = 0;
    void *bytes = NULL;
    /* It holds code, so it must be this user's own. */
    bool is_whole = !fstat(file, &about) && about.st_uid == geteuid() &&
                    about.st_size > (off_t)sizeof hash &&
                    !rl_host_alloc(context, about.st_size, &bytes);
    const int64_t count = is_whole ? about.st_size - (int64_t)sizeof hash : 0;
    is_whole = is_whole && read(file, bytes, (size_t)count) == count &&
               read(file, &hash, sizeof hash) == sizeof hash &&
               hash == rl_hash_bytes(key[0], bytes, count);
    close(file);
    if (is_whole)
        return bytes;
    rl_host_free(context, bytes);
    return NULL;
}

void rl_cache_write(const uint64_t key[2], const void *bytes, int64_t count) {
    char path[PATH_MAX], temporary[PATH_MAX + 8];
    if (!path_of(key, path))
        return;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    const int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0)
        return;
    const uint64_t hash = rl_hash_bytes(key[0], bytes, count);
    const bool is_whole = write(file, bytes, (size_t)count) == count &&
                          write(file, &hash, sizeof hash) == sizeof hash;
    if (close(file) || !is_whole || rename(temporary, path))
        unlink(temporary);
}
