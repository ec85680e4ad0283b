#include "support/support.h"

#include "os/library.h"
#include "os/nvidia.h"
#include "tuning/profile.h"

#include <stdio.h>

#ifdef _WIN32
#include "os/windows/win32.h"

/* Windows has no variable that adds a folder to the places where libraries are safely sought. */
__attribute__((constructor)) static void add_dll_folder(void) {
    wchar_t folder[RL_PATH_MAX];
    const char *named = getenv("RIDGE_TEST_DLL_FOLDER");
    if (named && rl_wide_path(named, folder))
        AddDllDirectory(folder);
}
#endif

static uint64_t seed;

/* The linear congruential generator of drand48, in [0, 1). */
static double random_fraction(void) {
    seed = (seed * 0x5deece66d + 11) % ((uint64_t)1 << 48);
    return ldexp((double)seed, -48);
}

int64_t random_between(int64_t low, int64_t high) {
    return low + (int64_t)(random_fraction() * (double)(high - low + 1));
}

double random_real(double low, double high) {
    return low + random_fraction() * (high - low);
}

bool one_in(int64_t count) {
    return random_between(1, count) == 1;
}

ridge_device test_device(void) {
    const char *name = getenv("RIDGE_TEST_DEVICE");
    return name && !strcmp(name, "gpu") ? RIDGE_DEVICE_GPU : RIDGE_DEVICE_CPU;
}

fake_control *fake_driver(void) {
    void *driver = rl_load_library(RL_DRIVER_NAME);
    return driver ? rl_find_symbol(driver, "fake_gpu") : NULL;
}

int trial_count(int usual) {
    const char *effort = getenv("RIDGE_TEST_EFFORT");
    return effort ? (int)ceil(usual * strtod(effort, NULL)) : usual;
}

int open_context(void **state) {
    seed = 0x300020001;
    ridge_context *context;
    const ridge_settings settings = {.size = sizeof settings, .device = test_device()};
    if (ridge_create(&context, NULL) || ridge_configure(context, &settings))
        return 1;
    *state = context;
    return 0;
}

int close_context(void **state) {
    ridge_destroy(*state);
    const fake_control *fake = fake_driver();
    return fake && (fake->live_handles || fake->queued);
}

bool can_run_here(void) {
    cmocka_set_test_filter(getenv("RIDGE_TEST_FILTER"));
    void *context = NULL;
    if (open_context(&context))
        return true;
    float pixel = 1, result;
    const ridge_array in = ridge_matrix(&pixel, RIDGE_F32, 1, 1);
    const ridge_array out = ridge_matrix(&result, RIDGE_F32, 1, 1);
    const ridge_status status = ridge_conv(context, &in, &in, &out, NULL);
    const bool lacking = (status == RIDGE_ERROR_NO_GPU && !fake_driver()) ||
                         (status && strstr(ridge_message(context), "processor does not have"));
    if (lacking)
        printf("skipped: %s\n", ridge_message(context));
    ridge_destroy(context);
    return !lacking;
}

void prefer_gpu(ridge_context *context) {
    rl_profile *profile = rl_profile_of(context);
    profile->core.f32_flops_per_second = profile->core.f64_flops_per_second = 1;
    profile->cpu = profile->core;
    SET(context, device, RIDGE_DEVICE_AUTO);
}

ridge_settings settings_of(ridge_context *context) {
    ridge_settings settings = {.size = sizeof settings};
    assert_ok(context, ridge_get_settings(context, &settings));
    return settings;
}

ridge_report report_of(ridge_context *context) {
    ridge_report report = {.size = sizeof report};
    assert_ok(context, ridge_get_report(context, &report));
    return report;
}

void check_status(ridge_context *context, ridge_status got, ridge_status expected,
                  const char *words, const char *file, int line) {
    if (got == expected && strstr(ridge_message(context), words))
        return;
    print_error("expected %s \"%s\", got %s \"%s\"\n", ridge_status_text(expected), words,
                ridge_status_text(got), got ? ridge_message(context) : "");
    _fail(file, line);
}
