#include "os/library.h"

#include "os/windows/win32.h"

#include <psapi.h>

/* Beside the program, in the system's folder, and where the program has said with AddDllDirectory.
 * The current folder and the PATH, where anyone may have left a file, are never searched. */
static const DWORD safe_places = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;

static _Thread_local DWORD last_error;

static void *load(const wchar_t *path, DWORD places) {
    DWORD mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* Or a damaged file opens a dialog. */
    HMODULE library = LoadLibraryExW(path, NULL, places);
    last_error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    return library;
}

/* What it needs in turn may lie beside it. */
static void *load_from_folder(const wchar_t *path) {
    return load(path, safe_places | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
}

void *rl_load_library(const char *path) {
    wchar_t wide[RL_PATH_MAX];
    last_error = ERROR_MOD_NOT_FOUND;
    if (rl_file_name(path) != path)
        return rl_wide_path(path, wide) ? load_from_folder(wide) : NULL;
    return MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, RL_PATH_MAX) ? load(wide, safe_places)
                                                                        : NULL;
}

const char *rl_library_error(void) {
    static _Thread_local char text[32];
    snprintf(text, sizeof text, "Windows error %lu", last_error);
    return last_error == ERROR_MOD_NOT_FOUND ? "its library was not found" : text;
}

void *rl_find_library(const char *path) {
    enum { MOST_LIBRARIES = 2048 };
    HMODULE loaded[MOST_LIBRARIES], found = NULL;
    DWORD bytes = 0;
    wchar_t *pattern = rl_wide_copy(rl_file_name(path)), name[MAX_PATH];
    K32EnumProcessModules(GetCurrentProcess(), loaded, sizeof loaded, &bytes);
    for (size_t i = 0; pattern && !found && i < min(bytes, sizeof loaded) / sizeof(HMODULE); i++)
        if (K32GetModuleBaseNameW(GetCurrentProcess(), loaded[i], name, MAX_PATH) &&
            rl_matches(pattern, name))
            GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (void *)loaded[i], &found);
    free(pattern);
    return found;
}

void rl_release_library(void *library) {
    FreeLibrary(library);
}

void *rl_find_symbol(void *library, const char *name) {
    return (void *)GetProcAddress(library, name);
}

static bool set_file_name(wchar_t path[RL_PATH_MAX], const wchar_t *name) {
    wchar_t *slash = wcsrchr(path, L'\\');
    return slash && wcslen(name) < (size_t)(path + RL_PATH_MAX - 1 - slash) &&
           wcscpy(slash + 1, name);
}

void *rl_load_beside(void *library, const char *name) {
    wchar_t path[RL_PATH_MAX], *wide = rl_wide_copy(name);
    const bool is_named =
        wide && GetModuleFileNameW(library, path, RL_PATH_MAX) && set_file_name(path, wide);
    free(wide);
    return is_named ? load_from_folder(path) : NULL;
}

/* CUPTI has its release in its file's name, so that may hold wildcards. */
static void *load_matching(const char *pattern) {
    wchar_t path[RL_PATH_MAX];
    if (rl_file_name(pattern) == pattern || !strchr(rl_file_name(pattern), '*'))
        return rl_load_library(pattern);
    WIN32_FIND_DATAW entry;
    HANDLE list = rl_wide_path(pattern, path) ? FindFirstFileW(path, &entry) : INVALID_HANDLE_VALUE;
    if (list == INVALID_HANDLE_VALUE)
        return NULL;
    FindClose(list);
    return set_file_name(path, entry.cFileName) ? load_from_folder(path) : NULL;
}

/* False if it begins with a variable that is not set, which would make it a relative path. */
static bool expand_variables(const char *entry, size_t length, char path[RL_PATH_MAX]) {
    wchar_t given[RL_PATH_MAX] = {0}, expanded[RL_PATH_MAX];
    if (!MultiByteToWideChar(CP_UTF8, 0, entry, (int)length, given, RL_PATH_MAX - 1))
        return false;
    const DWORD count = ExpandEnvironmentStringsW(given, expanded, RL_PATH_MAX);
    return count && count <= RL_PATH_MAX && *expanded != L'%' &&
           !(*given == L'%' && *expanded == L'/') && rl_narrow_path(expanded, path);
}

bool rl_try_libraries(const char *list, bool only_loaded, rl_library_test *suits, void *user) {
    for (size_t length; *list; list += length + (list[length] == ';')) {
        length = strcspn(list, ";");
        char path[RL_PATH_MAX];
        if (!expand_variables(list, length, path))
            continue;
        void *library = (only_loaded ? rl_find_library : load_matching)(path);
        if (library && suits(library, user))
            return true;
    }
    return false;
}

bool rl_is_in_library(const void *address) {
    MEMORY_BASIC_INFORMATION region;
    return VirtualQuery(address, &region, sizeof region) && region.Type == MEM_IMAGE;
}
