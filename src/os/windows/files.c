#define _CRT_RAND_S
#include "os/files.h"

#include "os/environment.h"
#include "os/windows/win32.h"

#include <ctype.h>

enum { MOST_BYTES_AT_ONCE = 1 << 30 };

const char *rl_file_name(const char *path) {
    const char *name = path + (isalpha((unsigned char)path[0]) && path[1] == ':' ? 2 : 0);
    for (const char *slash; (slash = strpbrk(name, RL_SEPARATORS));)
        name = slash + 1;
    return name;
}

static HANDLE create_wide(const wchar_t *path, DWORD access, DWORD disposition, DWORD flags,
                          SECURITY_ATTRIBUTES *security) {
    HANDLE file = CreateFileW(path, access, RL_SHARE_ALL, security, disposition, flags, NULL);
    if (file == INVALID_HANDLE_VALUE)
        rl_set_errno();
    return file;
}

HANDLE rl_create_file(const char *path, DWORD access, DWORD disposition, DWORD flags,
                      SECURITY_ATTRIBUTES *security) {
    wchar_t wide[RL_PATH_MAX];
    return rl_wide_path(path, wide) ? create_wide(wide, access, disposition, flags, security)
                                    : INVALID_HANDLE_VALUE;
}

bool rl_stat_file(rl_file file, rl_file_info *info) {
    const DWORD type = GetFileType((HANDLE)file);
    *info = (rl_file_info){.kind = type == FILE_TYPE_PIPE ? RL_FILE_PIPE : RL_FILE_CHARACTER_DEVICE,
                           .identity = {UINT64_MAX, (uint64_t)file}};
    if (type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR)
        return true;
    BY_HANDLE_FILE_INFORMATION about;
    if (!GetFileInformationByHandle((HANDLE)file, &about))
        return rl_set_errno();
    *info = (rl_file_info){
        about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? RL_FILE_FOLDER : RL_FILE_REGULAR,
        (int64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
        {about.dwVolumeSerialNumber, (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow}};
    return true;
}

/* Without this flag, a folder cannot be opened. */
static HANDLE open_any(const wchar_t *path, DWORD access) {
    return create_wide(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

bool rl_stat(const char *path, rl_file_info *info) {
    static const wchar_t pipes[] = L"\\\\.\\pipe\\";
    wchar_t wide[RL_PATH_MAX];
    if (!rl_wide_path(path, wide))
        return false;
    /* Opening a named pipe would use up its writer's connection. */
    *info = (rl_file_info){RL_FILE_PIPE};
    if (!_wcsnicmp(wide, pipes, wcslen(pipes)))
        return true;
    HANDLE file = open_any(wide, FILE_READ_ATTRIBUTES);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    const bool is_known = rl_stat_file((rl_file)file, info);
    CloseHandle(file);
    return is_known;
}

/* An administrator's files belong to the group, which is then the token's owner. */
bool rl_is_own_file(rl_file file) {
    union {
        SECURITY_DESCRIPTOR_RELATIVE descriptor;
        PSID identity; /* TOKEN_USER and TOKEN_OWNER both begin with it. */
        char room[256];
    } security, token;
    PSID owner;
    HANDLE process;
    if (!GetKernelObjectSecurity((HANDLE)file, OWNER_SECURITY_INFORMATION, &security,
                                 sizeof security, &(DWORD){0}) ||
        !GetSecurityDescriptorOwner(&security, &owner, &(BOOL){0}) || !owner ||
        !OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &process))
        return false;
    bool is_own = false;
    for (int i = 0; i < 2 && !is_own; i++)
        is_own = GetTokenInformation(process, i ? TokenOwner : TokenUser, &token, sizeof token,
                                     &(DWORD){0}) &&
                 EqualSid(owner, token.identity);
    CloseHandle(process);
    return is_own;
}

bool rl_real_path(const char *path, char real[RL_PATH_MAX]) {
    wchar_t given[RL_PATH_MAX], final[RL_PATH_MAX];
    HANDLE file = rl_wide_path(path, given) ? open_any(given, 0) : INVALID_HANDLE_VALUE;
    if (file == INVALID_HANDLE_VALUE)
        return false;
    const DWORD length = GetFinalPathNameByHandleW(file, final, RL_PATH_MAX, 0);
    CloseHandle(file);
    /* Some drivers, as of RAM disks, cannot give it. */
    return rl_narrow_path(length && length < RL_PATH_MAX ? final : given, real);
}

/* Opening a named pipe never waits here. */
rl_file rl_open_file(const char *path, bool never_waits) {
    (void)never_waits;
    return (rl_file)rl_create_file(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS,
                                   NULL);
}

void rl_close_file(rl_file file) {
    CloseHandle((HANDLE)file);
}

static int64_t read_from(rl_file file, void *data, size_t size, OVERLAPPED *place) {
    DWORD count;
    /* A writer may send 0 bytes through a pipe, which is not its end. */
    while (ReadFile((HANDLE)file, data, (DWORD)min(size, MOST_BYTES_AT_ONCE), &count, place))
        if (count || !size || GetFileType((HANDLE)file) != FILE_TYPE_PIPE)
            return count;
    const DWORD error = GetLastError();
    if (error == ERROR_BROKEN_PIPE || error == ERROR_HANDLE_EOF ||
        error == ERROR_PIPE_NOT_CONNECTED)
        return 0;
    if (error == ERROR_MORE_DATA)
        return count;
    rl_set_errno();
    const int cause = errno;
    rl_file_info info;
    errno = rl_stat_file(file, &info) && info.kind == RL_FILE_FOLDER ? EISDIR : cause;
    return -1;
}

int64_t rl_read_file(rl_file file, void *data, size_t size) {
    return read_from(file, data, size, NULL);
}

int64_t rl_read_file_at(rl_file file, void *data, size_t size, int64_t offset) {
    /* A pipe would ignore the offset, and lose the bytes. */
    if (GetFileType((HANDLE)file) != FILE_TYPE_DISK) {
        errno = ESPIPE;
        return -1;
    }
    return read_from(file, data, size,
                     &(OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)});
}

bool rl_cache_path(const char *name, char path[RL_PATH_MAX]) {
    const char *own = rl_variable("RIDGE_CACHE_DIR");
    if (own)
        return *own && snprintf(path, RL_PATH_MAX, "%s\\%s", own, name) < RL_PATH_MAX;
    const char *local = rl_variable("LOCALAPPDATA");
    return local && *local &&
           snprintf(path, RL_PATH_MAX, "%s\\ridgeline\\%s", local, name) < RL_PATH_MAX;
}

bool rl_random_name(const char *prefix, char path[RL_PATH_MAX]) {
    unsigned high, low;
    if (rand_s(&high) || rand_s(&low))
        return false;
    errno = ENAMETOOLONG;
    return snprintf(path, RL_PATH_MAX, "%s%08x%08x", prefix, high, low) < RL_PATH_MAX;
}

bool rl_move_file(const char *path, const char *target) {
    wchar_t from[RL_PATH_MAX], to[RL_PATH_MAX];
    return rl_wide_path(path, from) && rl_wide_path(target, to) &&
           (MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING) || rl_set_errno());
}

bool rl_remove_file(const char *path) {
    wchar_t wide[RL_PATH_MAX];
    return rl_wide_path(path, wide) && (DeleteFileW(wide) || rl_set_errno());
}

static void make_folders_above(const char *path) {
    wchar_t wide[RL_PATH_MAX];
    if (!rl_wide_path(path, wide))
        return;
    for (wchar_t *slash = wide; (slash = wcschr(slash + 1, L'\\'));) {
        *slash = 0;
        CreateDirectoryW(wide, NULL);
        *slash = L'\\';
    }
}

bool rl_replace_file(const char *path, const rl_file_part *parts, int count) {
    char temporary[RL_PATH_MAX];
    make_folders_above(path);
    HANDLE file = rl_random_name(path, temporary)
                      ? rl_create_file(temporary, GENERIC_WRITE, CREATE_NEW, 0, NULL)
                      : INVALID_HANDLE_VALUE;
    if (file == INVALID_HANDLE_VALUE)
        return false;
    bool written = true;
    for (int i = 0; i < count && written; i++)
        written = WriteFile(file, parts[i].bytes, (DWORD)parts[i].size, &(DWORD){0}, NULL) ||
                  rl_set_errno();
    CloseHandle(file);
    if (written && rl_move_file(temporary, path))
        return true;
    const int cause = errno;
    rl_remove_file(temporary);
    errno = cause;
    return false;
}

FILE *rl_open_stream(const char *path) {
    wchar_t wide[RL_PATH_MAX];
    return rl_wide_path(path, wide) ? _wfopen(wide, L"rbN") : NULL;
}
