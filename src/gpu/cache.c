/* Compiled kernels on disk: a file for each, which ends with a hash of its contents. */
#include "core/files.h"
#include "core/hash.h"
#include "gpu/compile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool path_of(const uint64_t key[2], char path[PATH_MAX]) {
    char name[48];
    snprintf(name, sizeof name, "kernels/%016" PRIx64 "%016" PRIx64, key[0], key[1]);
    return rl_cache_path(name, path);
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
    char path[PATH_MAX];
    uint64_t hash = rl_hash_bytes(key[0], bytes, count);
    const struct iovec parts[] = {{(void *)bytes, (size_t)count}, {&hash, sizeof hash}};
    if (path_of(key, path))
        rl_replace_file(path, parts, RL_COUNT(parts));
}
