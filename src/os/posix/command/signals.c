/* The handlers call only what is async-signal-safe, since a thread may be stopped holding a lock.
 */
#include "os/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static const char *volatile temporary_files[RL_MAX_TEMPORARY_FILES];
static const char *message_prefix;
static int failure_status;

static void remove_temporary_files(void) {
    for (int i = 0; i < RL_MAX_TEMPORARY_FILES && temporary_files[i]; i++)
        unlink(temporary_files[i]);
}

static void remove_temporary_and_die(int signal_number) {
    remove_temporary_files();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

void rl_remove_on_signals(const char *path) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
    int place = 0;
    while (place < RL_MAX_TEMPORARY_FILES - 1 && temporary_files[place] &&
           temporary_files[place] != path)
        place++;
    temporary_files[place] = path;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], remove_temporary_and_die) == SIG_IGN)
            signal(signals[i], SIG_IGN); /* As under nohup. */
}

/* Reads up to a line's end. Control characters become question marks. */
static bool read_line(int descriptor, char *line, size_t size) {
    size_t length = 0;
    for (unsigned char byte; read(descriptor, &byte, 1) == 1 && byte != '\n';)
        if (length + 1 < size)
            line[length++] = (char)(byte < ' ' || byte == 0x7f ? '?' : byte);
    line[length] = '\0';
    return length;
}

/* The path that proc(5) lists for the mapping at `address`, within `line`; or NULL. */
static const char *find_mapped_file(uintptr_t address, char *line, size_t size) {
    const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    while (maps >= 0 && read_line(maps, line, size)) {
        uintptr_t bounds[2] = {0};
        const char *at = line;
        for (int i = 0; i < 2; i++, at++)
            for (; *at >= '0'; at++)
                bounds[i] = 16 * bounds[i] + (uintptr_t)(*at - (*at >= 'a' ? 'a' - 10 : '0'));
        if (bounds[0] <= address && address < bounds[1])
            return strchr(line, '/');
    }
    return NULL;
}

static void report_shortened_input(int signal_number, siginfo_t *fault, void *unused) {
    (void)unused;
    if (fault->si_code != BUS_ADRERR) {
        remove_temporary_and_die(signal_number);
        return;
    }
    /* The threads that share the work fault together. */
    static atomic_flag is_reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_reported))
        pause();
    remove_temporary_files();
    static char line[RL_PATH_MAX + 128], message[sizeof line + 128];
    const char *path = find_mapped_file((uintptr_t)fault->si_addr, line, sizeof line);
    char *end = stpcpy(stpcpy(message, isatty(STDERR_FILENO) ? "\r\033[K" : ""), message_prefix);
    end = stpcpy(stpcpy(end, path ? path : "an input"),
                 ": cannot read: it was shortened during the run, or its storage failed\n");
    (void)!write(STDERR_FILENO, message, (size_t)(end - message));
    _exit(failure_status);
}

void rl_catch_io_faults(const char *prefix, int status) {
    message_prefix = prefix;
    failure_status = status;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    const struct sigaction action = {.sa_sigaction = report_shortened_input,
                                     .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}
