/* Failures that only the fake driver and a replaced allocator can arrange.
 * Runs on: fake_gpu */

#include "gpu/driver.h"
#include "os/folders.h"
#include "support/scene.h"
#include "support/workload.h"

#include <jansson.h>
#include <stdio.h>

enum { ILLEGAL_ADDRESS = 700, UNKNOWN_ERROR = 999 };

static const int64_t shape[] = {130, 40, 1};

static fake_control *fake;

static void arrange(const char *call, int64_t nth, int failure) {
    fake->failing_call = call;
    fake->calls_until_failure = nth;
    fake->failure = failure;
    fake->is_sticky = failure == ILLEGAL_ADDRESS;
    fake->has_crashed = false;
}

typedef struct counted {
    int64_t until_failure, live;
} counted;

static void *failing_allocator(void *user, void *block, size_t bytes) {
    counted *count = user;
    if (!block && !--count->until_failure)
        return NULL;
    count->live += block ? -1 : 1;
    free(block);
    return block ? NULL : malloc(bytes);
}

static ridge_context *open_with(const ridge_create_options *options, ridge_settings settings) {
    ridge_context *context;
    if (ridge_create(&context, options))
        return NULL;
    settings.size = sizeof settings;
    assert_ok(context, ridge_configure(context, &settings));
    if (settings.device == RIDGE_DEVICE_AUTO)
        prefer_gpu(context);
    return context;
}

/* One failure, in one play by a fresh context. */
typedef struct trial {
    scene *scene;
    ridge_settings settings;
    int failure; /* The driver's, or 0 for the allocator's. */
    int64_t nth;
    ridge_context *context;
} trial;

#define expect(t, condition) ((condition) ? (void)0 : report_trial(t, #condition))

static void report_trial(const trial *t, const char *condition) {
    arrange(NULL, 0, 0);
    fail_msg("%s in memory %d on device %d, with failure %d at call %ld: not %s. The message is "
             "\"%s\".",
             t->scene->scenario->name, t->scene->staging.memory, t->settings.device, t->failure,
             (long)t->nth, condition, ridge_message(t->context));
}

static void check_failure(const trial *t, ridge_status status) {
    const char *message = ridge_message(t->context);
    if (status == RIDGE_ERROR_GPU && strstr(message, "cannot free"))
        return;
    const bool is_memory = status == RIDGE_ERROR_MEMORY || status == RIDGE_ERROR_GPU_MEMORY;
    if (!t->failure)
        expect(t, status == RIDGE_ERROR_MEMORY && strstr(message, "out of memory"));
    else if (t->failure == ILLEGAL_ADDRESS)
        expect(t, !is_memory && strstr(message, "error 700"));
    else
        expect(t, strstr(message, "NVRTC") ||
                      (t->failure == UNKNOWN_ERROR
                           ? status == RIDGE_ERROR_GPU && strstr(message, "error 999")
                           : is_memory && strstr(message, "out of")));
}

/* The context goes on without the GPU if it can, and otherwise says why it cannot. */
static void check_after_crash(const trial *t) {
    const bool can_go_on =
        t->settings.device != RIDGE_DEVICE_GPU && t->scene->staging.memory == RIDGE_MEMORY_HOST;
    if (can_go_on)
        reset_scene(t->scene);
    const ridge_status status = play_scene(t->scene, t->context);
    if (can_go_on || !status)
        expect(t, !status && review_scene(t->scene));
    else
        expect(t, strstr(ridge_message(t->context), "start a new process"));
}

/* False if the play made fewer than `nth` calls. */
static bool try_failure(trial *t) {
    counted count = {t->failure ? 0 : t->nth};
    const int64_t handles = fake->live_handles;
    t->context =
        open_with(&(ridge_create_options){sizeof(ridge_create_options), failing_allocator, &count},
                  t->settings);
    if (!t->context)
        return true;
    /* Only an allocation or `auto` treats a lack of memory unlike any other failure. */
    const bool is_special =
        t->failure == CU_OUT_OF_MEMORY && t->settings.device != RIDGE_DEVICE_AUTO;
    arrange(is_special ? "Alloc" : NULL, t->failure ? t->nth : 0, t->failure);
    const ridge_status status = play_scene(t->scene, t->context);
    const bool failed = t->failure ? !fake->calls_until_failure : count.until_failure <= 0;
    count.until_failure = fake->calls_until_failure = 0;
    /* The caller may free its arrays at once, unless it has a stream to wait for. */
    expect(t, !fake->queued || t->settings.stream);
    if (status) {
        expect(t, failed);
        /* Whatever the GPU does, `auto` finishes a job on host arrays. */
        expect(t, !t->failure || t->settings.device != RIDGE_DEVICE_AUTO ||
                      t->scene->staging.memory != RIDGE_MEMORY_HOST ||
                      strstr(ridge_message(t->context), "cuCtxPushCurrent"));
        check_failure(t, status);
    }
    if (fake->has_crashed) {
        check_after_crash(t);
    } else {
        if (status)
            expect(t, reset_scene(t->scene) && !play_scene(t->scene, t->context));
        expect(t, review_scene(t->scene));
    }
    ridge_destroy(t->context);
    t->context = NULL;
    if (fake->has_crashed) {
        arrange(NULL, 0, 0);
        reset_scene(t->scene);
    }
    expect(t, !count.live && !fake->queued && fake->live_handles == handles);
    return failed;
}

/* Between them, the memories and devices get every setting that adds calls. */
static ridge_settings settings_for(scene *s, ridge_device device, int failure) {
    const ridge_memory memory = s->staging.memory;
    ridge_settings settings = {
        .device = device,
        .stream =
            memory != RIDGE_MEMORY_HOST && device == RIDGE_DEVICE_AUTO ? RIDGE_STREAM_LEGACY : NULL,
        .timing = memory == RIDGE_MEMORY_PINNED && device == RIDGE_DEVICE_GPU,
        .verify = !failure && device != RIDGE_DEVICE_AUTO,
    };
    /* A budget that cuts the job into chunks, if it can be cut. */
    for (int attempt = 0; attempt < 2; attempt++) {
        ridge_context *own = open_with(NULL, settings);
        const int64_t others = fake->memory_peak = fake->memory_in_use;
        const bool fits = !play_scene(s, own) && report_of(own).device != RIDGE_DEVICE_CPU;
        const int64_t needed = fake->memory_peak - others;
        ridge_destroy(own);
        reset_scene(s);
        if (!attempt || !fits)
            settings.gpu_memory = fits && needed > 2048 ? needed * 3 / 4 : 0;
    }
    return settings;
}

/* Every call with RIDGE_TEST_EFFORT=10, and otherwise every seventh. */
static void fail_every_call(int failure) {
    const int64_t step = trial_count(1) >= 10 ? 1 : 7;
    int64_t points = 0;
    for (const scenario *what = scenarios; what->name; what++)
        for (ridge_memory memory = 0; memory <= RIDGE_MEMORY_GPU; memory++) {
            scene s;
            if (what->traits & ANOTHER_KERNEL || !open_scene(&s, what, (staging){memory, 1}))
                continue;
            for (ridge_device device = 0; device <= RIDGE_DEVICE_GPU; device++)
                for (trial t = {&s, settings_for(&s, device, failure), failure,
                                random_between(1, step)};
                     try_failure(&t); t.nth += step)
                    points++;
            close_scene(&s);
        }
    printf("%ld failure points\n", (long)points);
    assert_true(points * step > 2000);
}

TEST(any_allocation_may_fail) {
    fail_every_call(0);
}

TEST(any_driver_call_may_fail) {
    fail_every_call(UNKNOWN_ERROR);
}

TEST(any_driver_call_may_run_out_of_memory) {
    fail_every_call(CU_OUT_OF_MEMORY);
}

TEST(a_kernel_may_crash_before_any_driver_call) {
    fail_every_call(ILLEGAL_ADDRESS);
}

/* The scenarios' tables are too short to spill groups, or to be sorted in buckets. */
TEST(any_allocation_of_a_long_query_may_fail) {
    enum { ROWS = 140000 };
    static char text[ROWS][20];
    static int32_t k[ROWS];
    for (int row = 0; row < ROWS; row++)
        snprintf(text[row], sizeof *text, "%019d", k[row] = row * 7919 % 100003);
    const ridge_column columns[] = {{"k", .type = RIDGE_I32, k},
                                    {"t", RIDGE_FORM_CHARS, .data = text, .width = sizeof *text}};
    const ridge_table table = {sizeof table, ROWS, RL_COUNT(columns), columns};
    const char *const texts[] = {"GET t, median(k), count(DISTINCT k) FROM input GROUP BY t",
                                 "GET upper(t) FROM input ORDER BY k",
                                 "GET lower(t) FROM input ORDER BY k LIMIT 9000"};
    for (int i = 0; i < RL_COUNT(texts); i++) {
        counted count = {0};
        const ridge_create_options options = {sizeof options, failing_allocator, &count};
        ridge_status status = RIDGE_ERROR_MEMORY;
        for (int64_t nth = 1; status; nth += rl_max(10 / trial_count(1), 1)) {
            ridge_context *own = open_with(&options, (ridge_settings){.device = RIDGE_DEVICE_CPU});
            ridge_query *query;
            ridge_query_result result = {.size = sizeof result};
            assert_ok(own, ridge_query_parse(own, texts[i], &query));
            count.until_failure = nth;
            status = ridge_query_run(query, &table, &result, NULL);
            assert_int_equal(status, count.until_failure > 0 ? RIDGE_OK : RIDGE_ERROR_MEMORY);
            count.until_failure = 0;
            ridge_query_free(query);
            ridge_destroy(own);
            assert_int_equal(count.live, 0);
        }
    }
}

/* Up to where the seconds of measuring begin. */
TEST(measuring_may_fail) {
    ridge_roofs roofs = {.size = sizeof roofs};
    counted count = {0};
    const ridge_create_options options = {sizeof options, failing_allocator, &count};
    for (int nth = 1; nth <= 30; nth++) {
        ridge_context *own = open_with(&options, (ridge_settings){.device = RIDGE_DEVICE_GPU});
        count.until_failure = rl_min(nth, 3);
        assert_fails(own, ridge_measure_machine(own), RIDGE_ERROR_MEMORY, "out of memory");
        arrange(NULL, nth, ILLEGAL_ADDRESS);
        assert_int_not_equal(ridge_measure_roofs(own, RIDGE_DEVICE_GPU, &roofs), RIDGE_OK);
        assert_non_null(strstr(ridge_message(own), "error 700"));
        ridge_destroy(own);
        assert_true(!count.live && !fake->live_handles);
    }
    arrange(NULL, 0, 0);
}

static counted json_count;

static void *json_malloc(size_t bytes) {
    return failing_allocator(&json_count, NULL, bytes);
}

static void json_free(void *block) {
    if (block)
        failing_allocator(&json_count, block, 0);
}

/* 0 if the stored profile is not used. Saves it again if `status` is given. */
static double stored_rate(ridge_status *status) {
    ridge_context *own = open_with(NULL, (ridge_settings){.device = RIDGE_DEVICE_CPU});
    ridge_machine machine = {.size = sizeof machine};
    assert_ok(own, ridge_get_machine(own, &machine));
    if (status)
        *status = ridge_save_profile(own);
    ridge_destroy(own);
    return machine.is_measured ? machine.pinned_upload : 0;
}

TEST(a_profile_survives_any_failed_allocation) {
    char folder[RL_PATH_MAX], path[RL_PATH_MAX + 16];
    assert_true(rl_make_temporary_folder("ridge-profile-", folder));
    snprintf(path, sizeof path, "%s/profile.json", folder);
    json_t *sample = json_load_file(TESTS_FOLDER "/profiles/consumer.json", 0, NULL);
    assert_false(json_dump_file(sample, path, 0));
    json_decref(sample);
    rl_set_variable("RIDGE_PROFILE", path);
    json_set_alloc_funcs(json_malloc, json_free);
    const double rate = stored_rate(NULL);
    int64_t nth = 1;
    for (bool failed = true; failed; nth++) {
        ridge_status status;
        json_count.until_failure = nth;
        const double read = stored_rate(&status);
        failed = json_count.until_failure <= 0;
        json_count.until_failure = 0;
        assert_true((read == rate && !status) || (failed && (read == rate || read == 0)));
        assert_true(rate > 0 && stored_rate(NULL) == rate && !json_count.live);
    }
    printf("%ld failure points\n", (long)nth - 2);
    json_set_alloc_funcs(malloc, free);
    rl_set_variable("RIDGE_PROFILE", "");
    rl_remove_folder(folder);
}

TEST(the_cpu_resumes_where_the_gpu_gave_out) {
    workload work = make_workload(shape, 9, RIDGE_BORDER_SYMMETRIC, ROW_MAJOR);
    prefer_gpu(context);
    SET(context, gpu_memory, 4000);
    arrange("cuLaunchKernelEx", 7, CU_OUT_OF_MEMORY);
    assert_ok(context, run_workload(context, &work));
    assert_int_equal(report_of(context).device, RIDGE_DEVICE_CPU);
    assert_non_null(strstr(report_of(context).reason, "the CPU finished the job"));
    check_workload(context, &work);
    free_workload(context, &work);
}

TEST(a_nearly_full_gpu_gets_smaller_chunks) {
    workload work = make_workload((int64_t[]){600, 600, 1}, 1, RIDGE_BORDER_ZERO, ROW_MAJOR);
    fake->memory_limit = 900000;
    assert_ok(context, run_workload(context, &work));
    fake->memory_limit = 0;
    check_workload(context, &work);
    free_workload(context, &work);
}

TEST(a_gpu_that_the_build_does_not_cover_is_named) {
    workload work = make_workload(shape, 3, RIDGE_BORDER_ZERO, ROW_MAJOR);
    arrange("cuModuleLoadData", 1, CU_NO_BINARY_FOR_GPU);
    assert_fails(context, run_workload(context, &work), RIDGE_ERROR_NO_GPU, "capability 8.6");

    const ridge_create_options second = {.size = sizeof second, .gpu_index = 1};
    ridge_context *own = open_with(&second, (ridge_settings){.device = RIDGE_DEVICE_GPU});
    assert_fails(own, run_workload(own, &work), RIDGE_ERROR_NO_GPU, "gpu_index is 1");
    ridge_destroy(own);
    free_workload(context, &work);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(any_allocation_may_fail),
        CASE(any_allocation_of_a_long_query_may_fail),
        CASE(any_driver_call_may_fail),
        CASE(any_driver_call_may_run_out_of_memory),
        CASE(a_kernel_may_crash_before_any_driver_call),
        CASE(measuring_may_fail),
        CASE(a_profile_survives_any_failed_allocation),
        CASE(the_cpu_resumes_where_the_gpu_gave_out),
        CASE(a_nearly_full_gpu_gets_smaller_chunks),
        CASE(a_gpu_that_the_build_does_not_cover_is_named),
    };
    fake = fake_driver();
    return RUN_TESTS(tests);
}
