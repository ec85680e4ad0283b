/* Makes the command's arguments and standard streams what they are in POSIX. */
#include "os/process.h"
#include "os/windows/command/command.h"

#include <fcntl.h>
#include <io.h>

/* The console is the shell's too, so it gets these back. */
static UINT old_code_page;
static DWORD old_mode;
static bool has_old_mode;

void rl_restore_console(void) {
    if (old_code_page)
        SetConsoleOutputCP(old_code_page);
    if (has_old_mode)
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), old_mode);
}

static void flush_and_restore(void) {
    fflush(stdout);
    rl_restore_console();
}

static void prepare_streams(void) {
    FILE *const streams[] = {stdin, stdout, stderr};
    for (size_t i = 0; i < ARRAYSIZE(streams); i++)
        if (_fileno(streams[i]) >= 0)
            _setmode(_fileno(streams[i]), _O_BINARY);
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    has_old_mode = GetConsoleMode(errors, &old_mode);
    if (has_old_mode) /* For the line that shows progress. */
        SetConsoleMode(errors, old_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    if (has_old_mode || GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &(DWORD){0})) {
        old_code_page = GetConsoleOutputCP();
        SetConsoleOutputCP(CP_UTF8);
    }
    atexit(flush_and_restore);
}

/* The C runtime's parser of the command line, which its headers do not declare. */
int __wgetmainargs(int *count, wchar_t ***words, wchar_t ***environment, int expands_wildcards,
                   int *new_mode);

bool rl_start_command(int *count, char ***words) {
    prepare_streams();
    wchar_t **wide, **environment;
    if (__wgetmainargs(count, &wide, &environment, false, &(int){0}) < 0 ||
        !(*words = calloc((size_t)*count + 1, sizeof(char *))))
        return false;
    for (int i = 0; i < *count; i++)
        if (!((*words)[i] = rl_narrow_copy(wide[i])))
            return false;
    return true;
}
