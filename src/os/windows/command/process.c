#include "os/process.h"

#include "os/streams.h"
#include "os/windows/command/command.h"

bool rl_program_path(char path[RL_PATH_MAX]) {
    wchar_t wide[RL_PATH_MAX];
    char given[RL_PATH_MAX];
    return GetModuleFileNameW(NULL, wide, RL_PATH_MAX) && rl_narrow_path(wide, given) &&
           rl_real_path(given, path);
}

bool rl_set_variable(const char *name, const char *value) {
    wchar_t *wide_name = rl_wide_copy(name), *wide_value = rl_wide_copy(!value   ? ""
                                                                        : *value ? value
                                                                                 : "NUL");
    const bool is_set = wide_name && wide_value && !_wputenv_s(wide_name, wide_value);
    free(wide_name);
    free(wide_value);
    return is_set;
}

bool rl_set_path_variable(const char *name, const char *path) {
    wchar_t *wide_name = rl_wide_copy(name), wide_path[RL_PATH_MAX];
    const bool is_set =
        wide_name && rl_wide_path(path, wide_path) && !_wputenv_s(wide_name, wide_path);
    free(wide_name);
    return is_set;
}

/* As the C runtime reads it: backslashes count double before a quote. */
static char *quote(char *out, const char *word) {
    const bool needs_quotes = !*word || strpbrk(word, " \t\n\v\"&|<>^()");
    if (needs_quotes)
        *out++ = '"';
    for (size_t backslashes = 0;; word++) {
        if (*word == '"' || (!*word && needs_quotes)) {
            const size_t added = backslashes + (*word == '"');
            out = (char *)memset(out, '\\', added) + added;
        }
        if (!*word)
            break;
        backslashes = *word == '\\' ? backslashes + 1 : 0;
        *out++ = *word;
    }
    if (needs_quotes)
        *out++ = '"';
    return out;
}

char *rl_command_line(char *const *words) {
    size_t most = 1;
    for (char *const *word = words; *word; word++)
        most += 2 * strlen(*word) + 3;
    char *line = calloc(most, 1), *end = line;
    for (char *const *word = words; line && *word; word++) {
        if (word != words)
            *end++ = ' ';
        end = quote(end, *word);
    }
    return line;
}

/* The system would hand a batch file's arguments to cmd, which takes them for commands. */
static bool is_batch_file(const char *program) {
    wchar_t path[RL_PATH_MAX];
    return rl_wide_path(program, path) &&
           (rl_matches(L"*.bat", path) || rl_matches(L"*.cmd", path));
}

/* Takes over `streams`, which a child may inherit. */
static int run(char **words, HANDLE streams[3], rl_child *child) {
    char *line = rl_command_line(words);
    wchar_t *wide = line ? rl_wide_copy(line) : NULL;
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = streams[0],
                          .hStdOutput = streams[1],
                          .hStdError = streams[2]};
    PROCESS_INFORMATION process = {0};
    int error = !wide ? ENOMEM : is_batch_file(words[0]) ? ENOEXEC : 0;
    if (!error && !CreateProcessW(NULL, wide, NULL, NULL, TRUE, 0, NULL, NULL, &start, &process)) {
        rl_set_errno();
        error = errno;
    }
    free(wide);
    free(line);
    for (int i = 0; i < 3; i++)
        if (streams[i] != INVALID_HANDLE_VALUE)
            CloseHandle(streams[i]);
    if (error)
        return error;
    DWORD status;
    WaitForSingleObject(process.hProcess, INFINITE);
    GetExitCodeProcess(process.hProcess, &status);
    CloseHandle(process.hThread);
    CloseHandle(process.hProcess);
    *child = (rl_child){process.dwProcessId, (int)status};
    return 0;
}

static HANDLE share(DWORD standard) {
    return rl_duplicate(GetStdHandle(standard), true);
}

int rl_run_child(char **words, rl_child *child) {
    return run(
        words,
        (HANDLE[]){share(STD_INPUT_HANDLE), share(STD_OUTPUT_HANDLE), share(STD_ERROR_HANDLE)},
        child);
}

static HANDLE open_null_device(void) {
    return rl_create_file("NUL", GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING, 0,
                          &(SECURITY_ATTRIBUTES){sizeof(SECURITY_ATTRIBUTES), NULL, TRUE});
}

int rl_repeat_child(char **words, int64_t input_position, rl_child *child) {
    const bool has_input =
        input_position >= 0 &&
        SetFilePointerEx(GetStdHandle(STD_INPUT_HANDLE),
                         (LARGE_INTEGER){.QuadPart = input_position}, NULL, FILE_BEGIN);
    return run(words,
               (HANDLE[]){has_input ? share(STD_INPUT_HANDLE) : open_null_device(),
                          open_null_device(), open_null_device()},
               child);
}
