/* Opening an output so that the old file stays until the new one is whole. */
#include "os/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* As in Linux. */

static int folder_length(const char *path) {
    return (int)(rl_file_name(path) - path);
}

/* Replaces all that follows the first `keep` bytes of `path`. */
static bool set_tail(char path[RL_PATH_MAX], int keep, const char *tail) {
    errno = ENAMETOOLONG;
    return snprintf(path + keep, (size_t)(RL_PATH_MAX - keep), "%s", tail) < RL_PATH_MAX - keep;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static bool follow_links(const char *path, char target[RL_PATH_MAX]) {
    if (!set_tail(target, 0, path))
        return false;
    for (int i = 0; i < MAX_LINKS; i++) {
        char link[RL_PATH_MAX] = "";
        if (readlink(target, link, sizeof link - 1) < 0)
            return true;
        if (!set_tail(target, link[0] == '/' ? 0 : folder_length(target), link))
            return false;
    }
    errno = ELOOP;
    return false;
}

/* Not mkstemp: a new file should get its mode from the umask, and a signal handler needs the name
 * before the file exists. */
static int create_temporary(const char *target, char temporary[RL_PATH_MAX], mode_t mode) {
    uint64_t random;
    char name[32], path[RL_PATH_MAX];
    if (getrandom(&random, sizeof random, 0) < 0)
        return -1;
    snprintf(name, sizeof name, ".ridge-%016" PRIx64, random);
    memcpy(path, target, sizeof path);
    if (!set_tail(path, folder_length(path), name))
        return -1;
    memcpy(temporary, path, sizeof path);
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int open_replacement(const char *target, char temporary[RL_PATH_MAX],
                            const struct stat *old) {
    if (access(target, W_OK))
        return -1;
    const int descriptor = create_temporary(target, temporary, old->st_mode & ACCESSPERMS);
    /* Undoes the umask. A file system without modes may refuse, which loses nothing. */
    if (descriptor >= 0)
        fchmod(descriptor, old->st_mode & ACCESSPERMS);
    return descriptor;
}

static bool is_same_as_stdout(const struct stat *file) {
    struct stat out;
    return !S_ISCHR(file->st_mode) && !fstat(STDOUT_FILENO, &out) && out.st_dev == file->st_dev &&
           out.st_ino == file->st_ino;
}

static int open_descriptor(const char *path, bool *is_stdout, char target[RL_PATH_MAX],
                           char temporary[RL_PATH_MAX]) {
    struct stat old;
    const bool exists = !stat(path, &old);
    if (!exists && errno != ENOENT)
        return -1;
    *is_stdout = !strcmp(path, "-") || (exists && is_same_as_stdout(&old));
    if (*is_stdout)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (exists && !S_ISREG(old.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC);
    if (!follow_links(path, target))
        return -1;
    return exists ? open_replacement(target, temporary, &old)
                  : create_temporary(target, temporary, DEFFILEMODE);
}

FILE *rl_open_output(const char *path, bool *is_stdout, char target[RL_PATH_MAX],
                     char temporary[RL_PATH_MAX]) {
    const int descriptor = open_descriptor(path, is_stdout, target, temporary);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, temporary[0] ? "w+b" : "wb");
    if (!stream && descriptor >= 0)
        rl_close_file(descriptor);
    return stream;
}

int rl_write_errno(void) {
    return errno;
}

bool rl_rename_file(const char *path, const char *target) {
    return !rename(path, target);
}

bool rl_is_same_name(const char *a, const char *b) {
    return !strcmp(a, b);
}
