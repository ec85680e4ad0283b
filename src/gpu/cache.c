/* Compiled kernels on disk: a file for each, which ends with a hash of its contents. */
#include "base/hash.h"
#include "gpu/compile.h"
#include "os/files.h"

#include <inttypes.h>
#include <stdio.h>

static bool path_of(const uint64_t key[2], char path[RL_PATH_MAX]) {
    char name[48];
    snprintf(name, sizeof name, "kernels/%016" PRIx64 "%016" PRIx64, key[0], key[1]);
    return rl_cache_path(name, path);
}

void *rl_cache_read(ridge_context *context, const uint64_t key[2]) {
    char path[RL_PATH_MAX];
    const rl_file file = path_of(key, path) ? rl_open_file(path, true) : RL_NO_FILE;
    if (file == RL_NO_FILE)
        return NULL;
    rl_file_info about;
    uint64_t hash = 0;
    void *bytes = NULL;
    /* It holds code, so it must be this user's own. */
    bool is_whole = rl_stat_file(file, &about) && rl_is_own_file(file) &&
                    about.size > (int64_t)sizeof hash &&
                    !rl_host_alloc(context, about.size, &bytes);
    const int64_t count = is_whole ? about.size - (int64_t)sizeof hash : 0;
    is_whole = is_whole && rl_read_file(file, bytes, (size_t)count) == count &&
               rl_read_file(file, &hash, sizeof hash) == sizeof hash &&
               hash == rl_hash_bytes(key[0], bytes, count);
    rl_close_file(file);
    if (is_whole)
        return bytes;
    rl_host_free(context, bytes);
    return NULL;
}

void rl_cache_write(const uint64_t key[2], const void *bytes, int64_t count) {
    char path[RL_PATH_MAX];
    uint64_t hash = rl_hash_bytes(key[0], bytes, count);
    const rl_file_part parts[] = {{bytes, (size_t)count}, {&hash, sizeof hash}};
    if (path_of(key, path))
        rl_replace_file(path, parts, RL_COUNT(parts));
}
