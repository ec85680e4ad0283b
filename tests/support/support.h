/* What every library test uses: cmocka, seeded random numbers and contexts. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include "base/common.h"
#include "fake_gpu/control.h"
#include "os/process.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Declares a test that starts with a fresh `context` on the device under test, and a fixed seed. */
#define TEST(name)                                                                                 \
    static void name##_body(ridge_context *context);                                               \
    static void name(void **state) {                                                               \
        name##_body(*state);                                                                       \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) ridge_context *context)
#define CASE(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)

/* The program's exit status; 77 if this machine lacks the device or the instruction set. */
#define RUN_TESTS(tests) (can_run_here() ? cmocka_run_group_tests(tests, NULL, NULL) : 77)

int open_context(void **state);
int close_context(void **state);
bool can_run_here(void);

/* RIDGE_TEST_DEVICE: cpu, the default, or gpu. */
ridge_device test_device(void);

/* The fake driver's controls, or NULL if it is not the one that is loaded. */
fake_control *fake_driver(void);

/* `usual` times RIDGE_TEST_EFFORT, for how many random cases to try. */
int trial_count(int usual);

/* Makes automatic placement pick the GPU for any job that fits on it. */
void prefer_gpu(ridge_context *context);

ridge_settings settings_of(ridge_context *context);
ridge_report report_of(ridge_context *context);

#define SET(context, field, value)                                                                 \
    do {                                                                                           \
        ridge_settings changed = settings_of(context);                                             \
        changed.field = (value);                                                                   \
        assert_ok(context, ridge_configure(context, &changed));                                    \
    } while (0)

#define assert_ok(context, call) assert_fails(context, call, RIDGE_OK, "")
#define assert_refused(context, call, words)                                                       \
    assert_fails(context, call, RIDGE_ERROR_ARGUMENT, words)
#define assert_fails(context, call, status, words)                                                 \
    check_status(context, call, status, words, __FILE__, __LINE__)
void check_status(ridge_context *context, ridge_status got, ridge_status expected,
                  const char *words, const char *file, int line);

/* Both ends are included. */
int64_t random_between(int64_t low, int64_t high);
double random_real(double low, double high);
bool one_in(int64_t count);

#endif
