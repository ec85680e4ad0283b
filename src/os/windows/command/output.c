/* Opening an output so that the old file stays until the new one is whole. */
#include "os/streams.h"
#include "os/windows/command/command.h"

rl_mutex rl_output_lock = RL_MUTEX_INIT;

static bool name_beside(const char *target, char path[RL_PATH_MAX]) {
    char prefix[RL_PATH_MAX];
    snprintf(prefix, sizeof prefix, "%.*s.ridge-", (int)(rl_file_name(target) - target), target);
    return rl_random_name(prefix, path);
}

/* With NULL, its folder says who may read it. */
static HANDLE create_temporary(const char *target, char temporary[RL_PATH_MAX], void *descriptor) {
    SECURITY_ATTRIBUTES security = {sizeof security, descriptor};
    rl_lock(&rl_output_lock);
    HANDLE file =
        name_beside(target, temporary)
            ? rl_create_file(temporary, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, 0, &security)
            : INVALID_HANDLE_VALUE;
    rl_unlock(&rl_output_lock);
    return file;
}

/* It gets the old file's access control list. Opening that for writing shows at once if it is
 * read-only, or if a program such as a spreadsheet holds it. */
static HANDLE open_replacement(const char *target, char temporary[RL_PATH_MAX]) {
    HANDLE old = rl_create_file(target, GENERIC_WRITE, OPEN_EXISTING, 0, NULL);
    if (old == INVALID_HANDLE_VALUE)
        return old;
    DWORD bytes = 0; /* It stays so on a file system without such lists. */
    GetKernelObjectSecurity(old, DACL_SECURITY_INFORMATION, NULL, 0, &bytes);
    void *descriptor = bytes ? malloc(bytes) : NULL;
    const bool is_known =
        !bytes || (descriptor && (GetKernelObjectSecurity(old, DACL_SECURITY_INFORMATION,
                                                          descriptor, bytes, &bytes) ||
                                  rl_set_errno()));
    CloseHandle(old);
    HANDLE file = is_known ? create_temporary(target, temporary, descriptor) : INVALID_HANDLE_VALUE;
    free(descriptor);
    return file;
}

static bool is_same_as_stdout(const rl_file_info *file) {
    rl_file_info out;
    return file->kind == RL_FILE_REGULAR && rl_stat_file(rl_file_of(stdout), &out) &&
           rl_is_same_file(&out, file);
}

static HANDLE open_handle(const char *path, bool *is_stdout, char target[RL_PATH_MAX],
                          char temporary[RL_PATH_MAX]) {
    rl_file_info old;
    const bool exists = rl_stat(path, &old);
    if (!exists && errno != ENOENT)
        return INVALID_HANDLE_VALUE;
    *is_stdout = !strcmp(path, "-") || (exists && is_same_as_stdout(&old));
    if (*is_stdout)
        return rl_duplicate((HANDLE)rl_file_of(stdout), false);
    errno = EISDIR;
    if (exists && old.kind == RL_FILE_FOLDER)
        return INVALID_HANDLE_VALUE;
    if (exists && old.kind != RL_FILE_REGULAR)
        return rl_create_file(path, GENERIC_WRITE, OPEN_EXISTING, 0, NULL);
    if (exists)
        return rl_real_path(path, target) ? open_replacement(target, temporary)
                                          : INVALID_HANDLE_VALUE;
    /* Such a name would fail only after the work, and with a colon it would be a hidden stream. */
    errno = EINVAL;
    wchar_t wide[RL_PATH_MAX];
    return !strpbrk(rl_file_name(path), "<>:\"|?*") && rl_wide_path(path, wide) &&
                   rl_narrow_path(wide, target)
               ? create_temporary(target, temporary, NULL)
               : INVALID_HANDLE_VALUE;
}

FILE *rl_open_output(const char *path, bool *is_stdout, char target[RL_PATH_MAX],
                     char temporary[RL_PATH_MAX]) {
    HANDLE file = open_handle(path, is_stdout, target, temporary);
    return rl_stream_of(file, temporary[0] ? "w+b" : "wb");
}

/* The C runtime has no errno for these. */
int rl_write_errno(void) {
    const bool has_no_reader = _doserrno == ERROR_NO_DATA || _doserrno == ERROR_PIPE_NOT_CONNECTED;
    return errno == EINVAL && has_no_reader ? EPIPE : errno;
}

/* A file that is open or mapped, as an input that is also the output, cannot be replaced but can be
 * renamed. It goes when this process ends, through a handle that stays open. */
static bool replace_busy_file(const char *path, const char *target) {
    char aside[RL_PATH_MAX];
    rl_file_info old;
    if (!rl_stat(target, &old) || old.kind != RL_FILE_REGULAR) {
        errno = EACCES;
        return false;
    }
    if (!name_beside(target, aside) || !rl_move_file(target, aside))
        return false;
    if (rl_move_file(path, target)) {
        rl_create_file(aside, DELETE, OPEN_EXISTING, FILE_FLAG_DELETE_ON_CLOSE, NULL);
        return true;
    }
    const int cause = errno;
    rl_move_file(aside, target);
    errno = cause;
    return false;
}

bool rl_rename_file(const char *path, const char *target) {
    rl_lock(&rl_output_lock);
    const bool is_done =
        rl_move_file(path, target) || (errno == EACCES && replace_busy_file(path, target));
    rl_unlock(&rl_output_lock);
    return is_done;
}

bool rl_is_same_name(const char *a, const char *b) {
    wchar_t first[RL_PATH_MAX], second[RL_PATH_MAX];
    return rl_wide_path(a, first) && rl_wide_path(b, second) &&
           CompareStringOrdinal(first, -1, second, -1, TRUE) == CSTR_EQUAL;
}
