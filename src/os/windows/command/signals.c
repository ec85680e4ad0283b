/* Ctrl+C, the console's closing, and faults in mapped files. */
#include "os/process.h"
#include "os/windows/command/command.h"

#include <psapi.h>

static const char *volatile temporary_files[RL_MAX_TEMPORARY_FILES];
static const char *message_prefix;
static int failure_status;
static volatile bool is_passing, was_interrupted;

/* No other thread gets past this, or puts an output in place afterwards. */
static void prepare_to_end(void) {
    rl_lock(&rl_output_lock);
    for (int i = 0; i < RL_MAX_TEMPORARY_FILES && temporary_files[i]; i++)
        if (temporary_files[i][0])
            rl_remove_file(temporary_files[i]);
    rl_restore_console();
}

/* The console tells every process that it serves, so a child needs nothing passed on. */
static BOOL WINAPI on_console_event(DWORD event) {
    if (is_passing && (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT))
        return was_interrupted = true;
    prepare_to_end();
    return TerminateProcess(GetCurrentProcess(), STATUS_CONTROL_C_EXIT);
}

void rl_remove_on_signals(const char *path) {
    int place = 0;
    while (place < RL_MAX_TEMPORARY_FILES - 1 && temporary_files[place] &&
           temporary_files[place] != path)
        place++;
    temporary_files[place] = path;
}

void rl_start_passing_signals(void) {
    is_passing = true;
}

void rl_stop_passing_signals(void) {
    is_passing = false;
}

bool rl_was_interrupted(void) {
    return was_interrupted;
}

/* A mapped file cannot be shortened here, but its drive or its server can go away. */
static LONG WINAPI report_lost_input(EXCEPTION_POINTERS *exception) {
    const EXCEPTION_RECORD *fault = exception->ExceptionRecord;
    if (fault->ExceptionCode != EXCEPTION_IN_PAGE_ERROR)
        return EXCEPTION_CONTINUE_SEARCH;
    prepare_to_end();
    static wchar_t wide[RL_PATH_MAX];
    static char path[RL_PATH_MAX], message[RL_PATH_MAX + 128];
    const bool is_named =
        K32GetMappedFileNameW(GetCurrentProcess(), (void *)fault->ExceptionInformation[1], wide,
                              RL_PATH_MAX) &&
        rl_narrow_path(wide, path);
    const int length = snprintf(message, sizeof message, "%s%s: cannot read: its storage failed\n",
                                message_prefix, is_named ? rl_file_name(path) : "an input");
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), message, (DWORD)length, &(DWORD){0}, NULL);
    return TerminateProcess(GetCurrentProcess(), (UINT)failure_status);
}

void rl_catch_io_faults(const char *prefix, int status) {
    message_prefix = prefix;
    failure_status = status;
    AddVectoredExceptionHandler(0, report_lost_input);
    SetConsoleCtrlHandler(on_console_event, TRUE);
}
