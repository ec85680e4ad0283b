#include "os/guest.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

bool rl_open_log(rl_log_file *log, const char *prefix, size_t limit) {
    snprintf(log->path, sizeof log->path, "%sXXXXXX", prefix);
    const int descriptor = mkostemp(log->path, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct rlimit most;
    getrlimit(RLIMIT_FSIZE, &most);
    log->limit = most.rlim_cur < limit ? most.rlim_cur : limit;
    log->allocated = 0;
    log->bytes = mmap(NULL, limit, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return log->bytes != MAP_FAILED;
}

bool rl_grow_log(rl_log_file *log, size_t bytes) {
    if (log->allocated + bytes > log->limit)
        return false;
    const int descriptor = open(log->path, O_RDWR | O_CLOEXEC);
    if (descriptor >= 0 && !posix_fallocate(descriptor, (off_t)log->allocated, (off_t)bytes))
        log->allocated += bytes;
    else
        log->limit = 0;
    if (descriptor >= 0)
        close(descriptor);
    return log->limit > 0;
}

static void (*say_last_words)(void);

/* A handler that the program installs later may pass signals on to this one, and live. */
static void finish_and_die(int number) {
    struct sigaction current;
    if (sigaction(number, NULL, &current) || current.sa_handler != finish_and_die)
        return;
    say_last_words();
    signal(number, SIG_DFL);
    raise(number);
}

void rl_before_the_end(void (*last_words)(void)) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE,
                                  SIGILL, SIGABRT, SIGFPE, SIGSEGV, SIGBUS};
    say_last_words = last_words;
    atexit(last_words);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction current;
        if (!sigaction(numbers[i], NULL, &current) && current.sa_handler == SIG_DFL)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = finish_and_die}, NULL);
    }
}
