#include "os/windows/win32.h"

static int errno_of(DWORD error) {
    switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_PATHNAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
    case ERROR_ELEVATION_REQUIRED:
        return EACCES;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
        return EPIPE;
    case ERROR_BAD_EXE_FORMAT:
        return ENOEXEC;
    case ERROR_CANT_RESOLVE_FILENAME:
        return ELOOP;
    case ERROR_DIRECTORY:
        return ENOTDIR;
    case ERROR_INVALID_HANDLE:
        return EBADF;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_OPERATION_ABORTED:
        return ECANCELED;
    case ERROR_TOO_MANY_OPEN_FILES:
        return EMFILE;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    default:
        return EIO;
    }
}

bool rl_set_errno(void) {
    errno = errno_of(GetLastError());
    return false;
}

wchar_t *rl_wide_copy(const char *text) {
    const int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = malloc((size_t)count * sizeof *wide);
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *rl_narrow_copy(const wchar_t *text) {
    const int count = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *narrow = malloc((size_t)count);
    if (narrow)
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, count, NULL, NULL);
    return narrow;
}

static const wchar_t long_prefix[] = L"\\\\?\\", long_share_prefix[] = L"\\\\?\\UNC\\";

static bool begins_with(const wchar_t *text, const wchar_t *prefix) {
    return !wcsncmp(text, prefix, wcslen(prefix));
}

bool rl_wide_path(const char *path, wchar_t wide[RL_PATH_MAX]) {
    enum { LONGEST_PLAIN_FOLDER = MAX_PATH - 13, ROOM = RL_PATH_MAX - 8 };
    wchar_t full[ROOM];
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, RL_PATH_MAX))
        return rl_set_errno();
    const DWORD length = GetFullPathNameW(wide, ROOM, full, NULL);
    if (!length || length >= ROOM) {
        errno = length ? ENAMETOOLONG : ENOENT;
        return false;
    }
    if (length <= LONGEST_PLAIN_FOLDER || begins_with(full, long_prefix))
        wcscpy(wide, full);
    else if (begins_with(full, L"\\\\"))
        wcscat(wcscpy(wide, long_share_prefix), full + 2);
    else
        wcscat(wcscpy(wide, long_prefix), full);
    return true;
}

bool rl_narrow_path(const wchar_t *wide, char path[RL_PATH_MAX]) {
    int used = 0;
    if (begins_with(wide, long_share_prefix)) {
        wide += wcslen(long_share_prefix) - 1;
        path[used++] = '/';
    } else if (begins_with(wide, long_prefix)) {
        wide += wcslen(long_prefix);
    }
    if (!WideCharToMultiByte(CP_UTF8, 0, wide, -1, path + used, RL_PATH_MAX - used, NULL, NULL))
        return rl_set_errno();
    for (char *slash = path; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return true;
}

/* The system's own matching also tries the short names of DOS, so *.stl would find a.stl2. Only the
 * last star ever needs to take more. */
bool rl_matches(const wchar_t *pattern, const wchar_t *name) {
    const wchar_t *after_star = NULL, *taken = NULL;
    while (*name) {
        if (*pattern == L'*') {
            after_star = ++pattern;
            taken = name;
        } else if (*pattern == L'?') {
            pattern++;
            name += 1 + IS_SURROGATE_PAIR(name[0], name[1]);
        } else if (CompareStringOrdinal(pattern, 1, name, 1, TRUE) == CSTR_EQUAL) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++taken;
        } else {
            return false;
        }
    }
    return !pattern[wcsspn(pattern, L"*")];
}
