#include "os/guest.h"

#include "os/windows/win32.h"

#include <winioctl.h>

/* A view cannot grow where it lies, so the file has its full size from the start, as a hole. */
bool rl_open_log(rl_log_file *log, const char *prefix, size_t limit) {
    HANDLE file = rl_random_name(prefix, log->path)
                      ? rl_create_file(log->path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, 0, NULL)
                      : INVALID_HANDLE_VALUE;
    if (file == INVALID_HANDLE_VALUE)
        return false;
    DeviceIoControl(file, FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &(DWORD){0}, NULL);
    HANDLE section =
        CreateFileMappingW(file, NULL, PAGE_READWRITE, (DWORD)(limit >> 32), (DWORD)limit, NULL);
    CloseHandle(file);
    if (!section)
        return false;
    log->limit = limit;
    log->allocated = 0;
    log->bytes = MapViewOfFile(section, FILE_MAP_WRITE, 0, 0, limit);
    CloseHandle(section);
    return log->bytes;
}

bool rl_grow_log(rl_log_file *log, size_t bytes) {
    if (log->allocated + bytes > log->limit)
        return false;
    void *zeros = calloc(bytes, 1);
    HANDLE file = rl_create_file(log->path, GENERIC_WRITE, OPEN_EXISTING, 0, NULL);
    OVERLAPPED end = {.Offset = (DWORD)log->allocated, .OffsetHigh = (DWORD)(log->allocated >> 32)};
    if (zeros && file != INVALID_HANDLE_VALUE &&
        WriteFile(file, zeros, (DWORD)bytes, &(DWORD){0}, &end))
        log->allocated += bytes;
    else
        log->limit = 0;
    if (file != INVALID_HANDLE_VALUE)
        CloseHandle(file);
    free(zeros);
    return log->limit > 0;
}

static void (*say_last_words)(void);
static void(WINAPI *exit_process)(UINT status);
static LPTOP_LEVEL_EXCEPTION_FILTER next_filter;

static void WINAPI finish_and_exit(UINT status) {
    say_last_words();
    exit_process(status);
}

static LONG WINAPI finish_and_crash(EXCEPTION_POINTERS *fault) {
    const LONG verdict = next_filter ? next_filter(fault) : EXCEPTION_CONTINUE_SEARCH;
    if (verdict != EXCEPTION_CONTINUE_EXECUTION)
        say_last_words();
    return verdict;
}

/* Redirects a module's calls of ExitProcess, in its import address table. */
static void intercept_exit(HMODULE module) {
    char *base = (char *)module;
    if (!base)
        return;
    const IMAGE_NT_HEADERS *headers = (void *)(base + ((IMAGE_DOS_HEADER *)base)->e_lfanew);
    const IMAGE_DATA_DIRECTORY table =
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
    void **imports = (void **)(base + table.VirtualAddress);
    for (size_t i = 0; i < table.Size / sizeof *imports; i++) {
        DWORD protection;
        if (imports[i] != (void *)exit_process ||
            !VirtualProtect(&imports[i], sizeof *imports, PAGE_READWRITE, &protection))
            continue;
        imports[i] = (void *)finish_and_exit;
        VirtualProtect(&imports[i], sizeof *imports, protection, &protection);
    }
}

/* A library's own atexit runs when the other threads are already gone. The program's C runtime is
 * part of it, as nvcc links by default, or else the shared one. Ctrl+C is left alone, as nothing
 * tells whether the program will live on. */
void rl_before_the_end(void (*last_words)(void)) {
    say_last_words = last_words;
    exit_process =
        (void(WINAPI *)(UINT))(void *)GetProcAddress(GetModuleHandleW(L"kernel32"), "ExitProcess");
    intercept_exit(GetModuleHandleW(NULL));
    intercept_exit(GetModuleHandleW(L"ucrtbase"));
    next_filter = SetUnhandledExceptionFilter(finish_and_crash);
}
