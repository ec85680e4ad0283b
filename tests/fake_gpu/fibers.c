#include "fibers.h"

enum { STACK_BYTES = 32 * 1024 };

#ifdef _WIN32

#include <windows.h>

static void *scheduler, *fibers[MOST_THREADS];

void begin_scheduling(void) {
    scheduler = ConvertThreadToFiber(NULL);
}

void end_scheduling(void) {
    ConvertFiberToThread();
}

static void CALLBACK start_fiber(void *run) {
    ((void (*)(void))run)();
}

void resume_fiber(unsigned index, void (*run)(void)) {
    if (!fibers[index])
        fibers[index] = CreateFiberEx(STACK_BYTES, STACK_BYTES, 0, start_fiber, (void *)run);
    SwitchToFiber(fibers[index]);
}

void suspend_fiber(unsigned index) {
    (void)index;
    SwitchToFiber(scheduler);
}

#else

#include <stdalign.h>
#include <stdbool.h>
#include <ucontext.h>

/* Where a fiber stopped, for __builtin_longjmp. */
typedef void *place[5];

static place scheduler, fibers[MOST_THREADS];
static alignas(16) char stacks[MOST_THREADS][STACK_BYTES];

/* Its caller must assume that every register has changed. */
#ifdef __clang__
#define OPAQUE __attribute__((noinline, no_sanitize_address))
#else
#define OPAQUE __attribute__((noipa, no_sanitize_address))
#endif

/* swapcontext would make a system call each time, which takes a hundred times as long. */
OPAQUE static void jump(place to) {
    __builtin_longjmp(to, 1);
}

OPAQUE static void switch_fiber(place from, place to) {
    if (!__builtin_setjmp(from))
        jump(to);
}

OPAQUE static void start_fiber(unsigned index, void (*run)(void)) {
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stacks[index], .ss_size = STACK_BYTES};
    makecontext(&start, run, 0);
    if (!__builtin_setjmp(scheduler))
        setcontext(&start);
}

void begin_scheduling(void) {}

void end_scheduling(void) {}

void resume_fiber(unsigned index, void (*run)(void)) {
    static bool has_started[MOST_THREADS];
    if (has_started[index]) {
        switch_fiber(scheduler, fibers[index]);
    } else {
        has_started[index] = true;
        start_fiber(index, run);
    }
}

void suspend_fiber(unsigned index) {
    switch_fiber(fibers[index], scheduler);
}

#endif
