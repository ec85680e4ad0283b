/* Files. A call that fails returns false, RL_NO_FILE, NULL or -1, with errno set. No child inherits
 * one. Paths are UTF-8 on Windows too. */
#ifndef RL_OS_FILES_H
#define RL_OS_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef _WIN32
typedef intptr_t rl_file; /* A HANDLE. */
#define RL_SEPARATORS "/\\"
#else
typedef int rl_file;
#define RL_SEPARATORS "/"
#endif

enum { RL_NO_FILE = -1, RL_PATH_MAX = 4096 };

/* What follows the last folder or the drive. */
const char *rl_file_name(const char *path);

typedef enum rl_file_kind {
    RL_FILE_OTHER,
    RL_FILE_REGULAR,
    RL_FILE_FOLDER,
    RL_FILE_PIPE,
    RL_FILE_CHARACTER_DEVICE,
} rl_file_kind;

typedef struct rl_file_info {
    rl_file_kind kind;
    int64_t size;
    uint64_t identity[2]; /* Equal for two names of one file. */
} rl_file_info;

/* Links are followed. */
bool rl_stat(const char *path, rl_file_info *info);
bool rl_stat_file(rl_file file, rl_file_info *info);

/* Whether it belongs to this process's user. */
bool rl_is_own_file(rl_file file);

static inline bool rl_is_same_file(const rl_file_info *a, const rl_file_info *b) {
    return a->identity[0] == b->identity[0] && a->identity[1] == b->identity[1];
}

/* An absolute path without links, and with forward slashes, of a file that exists. */
bool rl_real_path(const char *path, char real[RL_PATH_MAX]);

/* For reading. With `never_waits`, a named pipe is opened without waiting for its writer. */
rl_file rl_open_file(const char *path, bool never_waits);
void rl_close_file(rl_file file);

/* For reading, too. */
FILE *rl_open_stream(const char *path);

bool rl_remove_file(const char *path);

/* These return how many bytes there were, which is 0 only at the end. Several threads may use the
 * second at once, and it may move the file's position. */
int64_t rl_read_file(rl_file file, void *data, size_t size);
int64_t rl_read_file_at(rl_file file, void *data, size_t size, int64_t offset);

/* The path of `name` in Ridgeline's cache folder, which may not exist. False if there is none,
 * as when RIDGE_CACHE_DIR is set but empty. */
bool rl_cache_path(const char *name, char path[RL_PATH_MAX]);

typedef struct rl_file_part {
    const void *bytes;
    size_t size;
} rl_file_part;

/* Makes the folders on the way, and replaces the file in one step or leaves it as it was. */
bool rl_replace_file(const char *path, const rl_file_part *parts, int count);

#endif
