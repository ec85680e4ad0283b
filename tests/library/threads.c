/* The pool, and how many threads it is given.
 * Runs on: cpu */
#include "base/pool.h"
#include "cpu/detect.h"
#include "support/support.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#ifndef _WIN32
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

enum { MOST_TASKS = 100, MOST_THREADS = 6 };

typedef struct tally {
    atomic_int runs[MOST_TASKS], seated[MOST_THREADS];
    atomic_bool broken;
    int threads;
} tally;

static void count_task(void *argument, int64_t index, int thread) {
    tally *t = argument;
    if (thread >= t->threads || t->seated[thread]++)
        t->broken = true;
    t->runs[index]++;
    t->seated[thread]--;
}

/* Returns NULL if every task of many batches ran once, each alone on its thread. */
static void *run_batches(void *unused) {
    static char failed;
    for (int round = 0; round < 500; round++) {
        tally t = {.threads = 1 + round % MOST_THREADS};
        const int count = round * 7 % MOST_TASKS;
        rl_parallel(count_task, &t, count, t.threads);
        for (int i = 0; i < MOST_TASKS; i++)
            if (t.broken || t.runs[i] != (i < count))
                return &failed;
    }
    return unused;
}

TEST(more_callers_than_the_board_holds) {
    pthread_t callers[20];
    for (int i = 0; i < RL_COUNT(callers); i++)
        assert_int_equal(pthread_create(&callers[i], NULL, run_batches, NULL), 0);
    for (int i = 0; i < RL_COUNT(callers); i++) {
        void *failed;
        pthread_join(callers[i], &failed);
        assert_null(failed);
    }
}

#ifndef _WIN32

/* Ends only if another thread runs the other task. */
static void meet(void *argument, int64_t index, int thread) {
    (void)index, (void)thread;
    pthread_barrier_wait(argument);
}

static void meet_on_two_threads(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    rl_parallel(meet, &barrier, 2, 2);
}

TEST(a_forked_child_gets_workers_of_its_own) {
    meet_on_two_threads();
    const pid_t child = fork();
    if (!child) {
        alarm(60);
        meet_on_two_threads();
        _exit(run_batches(NULL) != NULL);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

TEST(the_tightest_quota_above_a_cgroup_counts) {
    char root[] = P_tmpdir "/ridge-cgroup-XXXXXX";
    assert_int_equal(chdir(mkdtemp(root)), 0);
    assert_int_equal(mkdir("a", 0700) | mkdir("a/b", 0700), 0);
    write_file("a/b/cpu.max", "max 100000\n");
    assert_int_equal(rl_cgroup_cpus(root, "/a/b"), 0);
    write_file("a/cpu.max", "250000 100000\n");
    assert_int_equal(rl_cgroup_cpus(root, "/a/b"), 3);
    write_file("cpu.cfs_period_us", "100000\n");
    write_file("cpu.cfs_quota_us", "-1\n");
    assert_int_equal(rl_cgroup_cpus(root, "/a/b"), 3);
    write_file("cpu.cfs_quota_us", "50000\n");
    assert_int_equal(rl_cgroup_cpus(root, "/a/b"), 1);

    const char *made[] = {"a/b/cpu.max",      "a/b", "a/cpu.max", "a", "cpu.cfs_period_us",
                          "cpu.cfs_quota_us", root};
    for (int i = 0; i < RL_COUNT(made); i++)
        assert_int_equal(remove(made[i]), 0);
}

#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(more_callers_than_the_board_holds),
#ifndef _WIN32
        CASE(a_forked_child_gets_workers_of_its_own),
        CASE(the_tightest_quota_above_a_cgroup_counts),
#endif
    };
    return RUN_TESTS(tests);
}
