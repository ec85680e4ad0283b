/* A CUDA program that does what its arguments say, in their order. */
#include "fake.h"
#include "os/clock.h"
#include "os/threads.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

enum { THREADS = 4, LAUNCHES_EACH = 50 };

static char **next;

static int64_t number(void) {
    return strtoll(*next++, NULL, 10);
}

static void *launch_many(void *unused) {
    for (int i = 0; i < LAUNCHES_EACH; i++)
        fake_launch("threaded", 1000, 256);
    return unused;
}

static void launch_from_threads(void) {
    rl_thread threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        rl_start_thread(&threads[i], launch_many, NULL);
    for (int i = 0; i < THREADS; i++)
        rl_join_thread(threads[i]);
}

static void launch_from_fork(void) {
#ifndef _WIN32
    if (!fork()) {
        fake_launch("forked", 1000, 256);
        exit(0);
    }
    wait(NULL);
#endif
}

static void act(const char *word) {
    if (!strcmp(word, "start")) {
        fake_start((int)number());
    } else if (!strcmp(word, "launch")) {
        const char *name = *next++;
        const int64_t blocks = number(), threads = number();
        fake_launch(name, blocks, threads);
    } else if (!strcmp(word, "upload")) {
        const int64_t allocated = number();
        fake_upload(allocated, number());
    } else if (!strcmp(word, "check")) {
        fake_get_last_error();
    } else if (!strcmp(word, "capture")) {
        fake_capture(number());
    } else if (!strcmp(word, "drop")) {
        fake_drop(number());
    } else if (!strcmp(word, "threads")) {
        launch_from_threads();
    } else if (!strcmp(word, "fork")) {
        launch_from_fork();
    } else if (!strcmp(word, "sleep")) {
        rl_sleep(1e-3 * (double)number());
    } else if (!strcmp(word, "raise")) {
        raise((int)number());
    } else if (!strcmp(word, "trap")) {
        __builtin_trap();
    } else if (!strcmp(word, "tally")) {
        FILE *runs = fopen("runs", "a");
        if (!runs || fputc('.', runs) < 0 || fclose(runs))
            abort();
    } else if (!strcmp(word, "hang")) {
        puts("ready");
        fflush(stdout);
        rl_sleep(3600);
    } else {
        exit((int)strtol(word, NULL, 10));
    }
}

int main(int count, char **words) {
    for (next = words + 1; next < words + count;) {
        act(*next++);
        if (!*next || strcmp(*next, "launch") != 0)
            fake_wait();
    }
}
