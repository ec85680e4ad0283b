/* Output files that appear whole or not at all. */
#include "io/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The static functions report failure through errno. */

enum { MAX_LINKS = 40 }; /* As in Linux. */

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Replaces all that follows the first `keep` bytes of `path`. */
static bool set_tail(char path[PATH_MAX], int keep, const char *tail) {
    errno = ENAMETOOLONG;
    return snprintf(path + keep, (size_t)(PATH_MAX - keep), "%s", tail) < PATH_MAX - keep;
}

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static bool follow_links(const char *path, char target[PATH_MAX]) {
    RIO_TRY(set_tail(target, 0, path));
    for (int i = 0; i < MAX_LINKS; i++) {
        char link[PATH_MAX] = "";
        if (readlink(target, link, sizeof link - 1) < 0)
            return true;
        RIO_TRY(set_tail(target, link[0] == '/' ? 0 : folder_length(target), link));
    }
    errno = ELOOP;
    return false;
}

/* Not mkstemp: a new file should get its mode from the umask, and a signal handler needs the name
 * before the file exists. */
static int create_temporary(rio_output *output, mode_t mode) {
    uint64_t random;
    char name[32], path[PATH_MAX];
    if (getrandom(&random, sizeof random, 0) < 0)
        return -1;
    snprintf(name, sizeof name, ".ridge-%016" PRIx64, random);
    memcpy(path, output->target, sizeof path);
    if (!set_tail(path, folder_length(path), name))
        return -1;
    memcpy(output->temporary, path, sizeof path);
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int open_replacement(rio_output *output, const struct stat *old) {
    if (access(output->target, W_OK))
        return -1;
    const int descriptor = create_temporary(output, old->st_mode & ACCESSPERMS);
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

static int open_descriptor(const char *path, rio_output *output) {
    struct stat old;
    const bool exists = !stat(path, &old);
    if (!exists && errno != ENOENT)
        return -1;
    output->is_stdout = !strcmp(path, "-") || (exists && is_same_as_stdout(&old));
    if (output->is_stdout)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (exists && !S_ISREG(old.st_mode))
        return open(path, O_WRONLY | O_CLOEXEC);
    if (!follow_links(path, output->target))
        return -1;
    return exists ? open_replacement(output, &old) : create_temporary(output, DEFFILEMODE);
}

bool rio_open_output(const char *path, rio_output *output, rio_error *error) {
    *output = (rio_output){.name = strcmp(path, "-") ? path : "standard output"};
    const int descriptor = open_descriptor(path, output);
    /* libtiff reads back what it has written, to link each page to the last. */
    output->file = descriptor < 0 ? NULL : fdopen(descriptor, output->temporary[0] ? "w+b" : "wb");
    if (output->file)
        return true;
    rio_write_failed((rio_place){output->name, error});
    if (descriptor >= 0)
        close(descriptor);
    rio_discard_output(output);
    return false;
}

bool rio_commit_output(rio_output *output, rio_error *error) {
    const bool written = !ferror(output->file);
    const bool closed = !fclose(output->file);
    output->file = NULL;
    if (written && closed &&
        (!output->temporary[0] || !rename(output->temporary, output->target))) {
        output->temporary[0] = '\0';
        return true;
    }
    rio_write_failed((rio_place){output->name, error});
    rio_discard_output(output);
    return false;
}

void rio_discard_output(rio_output *output) {
    if (output->file)
        fclose(output->file);
    if (output->temporary[0])
        unlink(output->temporary);
    output->file = NULL;
    output->temporary[0] = '\0';
}
