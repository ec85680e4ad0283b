#include "os/process.h"

#include "os/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const int passed_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
enum { PASSED_SIGNALS = sizeof passed_signals / sizeof *passed_signals };

static struct sigaction actions_before[PASSED_SIGNALS];
static volatile sig_atomic_t running_child, was_interrupted;

bool rl_start_command(int *count, char ***words) {
    (void)count, (void)words;
    return true;
}

bool rl_program_path(char path[RL_PATH_MAX]) {
    return rl_real_path("/proc/self/exe", path);
}

bool rl_set_variable(const char *name, const char *value) {
    return !(value ? setenv(name, value, 1) : unsetenv(name));
}

bool rl_set_path_variable(const char *name, const char *path) {
    return rl_set_variable(name, path);
}

char *rl_command_line(char *const *words) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+./:,@%=";
    rl_memory_stream line;
    if (!rl_open_memory_stream(&line))
        return NULL;
    for (char *const *word = words; *word; word++) {
        const char *quote = **word && !(*word)[strspn(*word, plain)] ? "" : "'";
        fprintf(line.file, "%s%s", word == words ? "" : " ", quote);
        for (const char *at = *word; *at; at++)
            if (*at == '\'')
                fputs("'\\''", line.file);
            else
                fputc(*at, line.file);
        fputs(quote, line.file);
    }
    rl_close_memory_stream(&line);
    return line.bytes;
}

/* The terminal sends its signals to the program too. */
static void pass_on(int number, siginfo_t *origin, void *unused) {
    (void)unused;
    const int saved_errno = errno;
    was_interrupted = true;
    if (running_child && origin->si_code != SI_KERNEL && origin->si_pid != running_child)
        kill(running_child, number);
    errno = saved_errno;
}

void rl_start_passing_signals(void) {
    const struct sigaction passing = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int i = 0; i < PASSED_SIGNALS; i++)
        if (!sigaction(passed_signals[i], NULL, &actions_before[i]) &&
            actions_before[i].sa_handler != SIG_IGN)
            sigaction(passed_signals[i], &passing, NULL);
}

void rl_stop_passing_signals(void) {
    for (int i = 0; i < PASSED_SIGNALS; i++)
        sigaction(passed_signals[i], &actions_before[i], NULL);
}

bool rl_was_interrupted(void) {
    return was_interrupted;
}

/* The program gets the signals as we got them, but for the two that rl_catch_io_faults ignores. */
static int spawn(char **words, const posix_spawn_file_actions_t *actions, pid_t *pid) {
    sigset_t passed, previous, defaults;
    sigemptyset(&passed);
    for (size_t i = 0; i < PASSED_SIGNALS; i++)
        sigaddset(&passed, passed_signals[i]);
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    sigaddset(&defaults, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &passed, &previous);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &previous);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int error = posix_spawnp(pid, words[0], actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    running_child = error ? 0 : *pid;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

static int run(char **words, const posix_spawn_file_actions_t *actions, rl_child *child) {
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, the status is lost. */
    pid_t pid;
    const int error = spawn(words, actions, &pid);
    if (error)
        return error;
    int status;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    running_child = 0;
    const int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    *child = (rl_child){(uint32_t)pid, number ? 128 + number : WEXITSTATUS(status), number};
    return 0;
}

int rl_run_child(char **words, rl_child *child) {
    return run(words, NULL, child);
}

int rl_repeat_child(char **words, int64_t input_position, rl_child *child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (input_position < 0 || lseek(STDIN_FILENO, input_position, SEEK_SET) < 0)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const int error = run(words, &actions, child);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}
