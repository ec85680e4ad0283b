/* Drivers, GPUs and compilers that are not the ones this was built for. The numbers are those of
 * CUresult in cuda.h.
 * Runs on: fake_gpu */

#include "gpu/driver.h"
#include "support/scene.h"

static fake_control *fake;

static void arrange(const char *call, int64_t nth, int failure, bool is_fatal) {
    fake->failing_call = call;
    fake->calls_until_failure = nth;
    fake->failure = failure;
    fake->keeps_failing = !is_fatal;
    fake->is_sticky = is_fatal;
    fake->has_crashed = false;
}

static void restore(void) {
    arrange(NULL, 0, 0, false);
    fake->driver_version = fake->capability = 0;
}

static ridge_context *open_auto(void) {
    ridge_context *context;
    assert_int_equal(ridge_create(&context, NULL), RIDGE_OK);
    prefer_gpu(context);
    return context;
}

/* Plays every scenario twice while `call` fails. */
static void finish_everything(ridge_memory memory, const char *call, int failure,
                              const char *cause) {
    int explained = 0;
    for (const scenario *what = scenarios; what->name; what++) {
        scene s;
        if (what->traits & ANOTHER_KERNEL || !open_scene(&s, what, (staging){memory, 1}))
            continue;
        ridge_context *own = open_auto();
        for (int round = 0; round < 2; round++) {
            arrange(call, 1, failure, false);
            const ridge_status status = play_scene(&s, own);
            arrange(NULL, 0, 0, false);
            if (status || !review_scene(&s))
                fail_msg("%s in memory %d: %s", what->name, memory, ridge_message(own));
            explained += strstr(report_of(own).reason, cause) != NULL;
        }
        ridge_destroy(own);
        close_scene(&s);
    }
    /* The others end with a copy, which gives a reason of its own. */
    assert_true(explained >= 12);
}

TEST(a_driver_that_cannot_load_the_kernels_leaves_everything_to_the_cpu) {
    fake->driver_version = 12020;
    for (ridge_memory memory = 0; memory <= RIDGE_MEMORY_GPU; memory++)
        finish_everything(memory, "cuModuleLoadData", CU_INVALID_IMAGE, "(CUDA error 200)");
    finish_everything(RIDGE_MEMORY_HOST, "cuModuleGetFunction", CU_INVALID_IMAGE, "error 200");
    restore();
}

TEST(a_gpu_that_another_process_holds_leaves_everything_to_the_cpu) {
    finish_everything(RIDGE_MEMORY_HOST, "cuDevicePrimaryCtxRetain", CU_DEVICE_UNAVAILABLE,
                      "exclusive");
}

TEST(a_gpu_that_launches_nothing_leaves_host_arrays_to_the_cpu) {
    finish_everything(RIDGE_MEMORY_HOST, "cuLaunchKernelEx", 701, "error 701");
}

static ridge_status double_them(ridge_context *context, const ridge_array *in,
                                const ridge_array *out) {
    const float two = 2;
    const ridge_array kernel = ridge_matrix(&two, RIDGE_F32, 1, 1);
    return ridge_conv(context, in, &kernel, out, NULL);
}

static float values[6] = {1, 2, 3, 4, 5, 6}, results[6];
#define VALUES (&(ridge_array[]){ridge_matrix(values, RIDGE_F32, 2, 3)}[0])
#define RESULTS (&(ridge_array[]){ridge_matrix(results, RIDGE_F32, 2, 3)}[0])

TEST(the_message_names_the_driver_that_is_needed) {
    if (rl_least_driver() != 580)
        skip();
    fake->driver_version = 12040;
    arrange("cuModuleLoadData", 1, CU_INVALID_IMAGE, false);
    assert_fails(context, double_them(context, VALUES, RESULTS), RIDGE_ERROR_NO_GPU,
                 "of CUDA 12.4, cannot load kernels built with CUDA 13 (CUDA error 200); install "
                 "driver 580");
    restore();
}

TEST(views_of_resident_arrays_are_copied_without_a_kernel) {
    ridge_array resident = *VALUES;
    resident.memory = RIDGE_MEMORY_GPU;
    arrange("cuModuleLoadData", 1, CU_INVALID_IMAGE, false);
    assert_ok(context, ridge_alloc(context, &resident));
    assert_ok(context, ridge_copy(context, VALUES, &resident));
    /* Every other column, from the right. */
    ridge_array view = resident;
    view.data = (float *)resident.data + 2;
    view.shape[1] = 2;
    view.strides[1] = -2 * (int64_t)sizeof(float);
    const ridge_array square = ridge_matrix((float[]){-1, -2, -3, -4}, RIDGE_F32, 2, 2);
    assert_ok(context, ridge_copy(context, &square, &view));
    assert_ok(context, ridge_copy(context, &resident, RESULTS));
    assert_memory_equal(results, ((float[]){-2, 2, -1, -4, 5, -3}), sizeof results);
    view.strides[0] = 0;
    assert_ok(context, ridge_copy(context, &view, &square));
    assert_memory_equal(square.data, ((float[]){-1, -2, -1, -2}), 4 * sizeof(float));
    restore();
}

TEST(a_lost_context_is_not_tried_again) {
    static const int fatal[] = {214, 220, 226, 700, 702, 710, 714, 715,
                                716, 717, 718, 719, 721, 810, 911};
    for (int i = 0; i < RL_COUNT(fatal); i++) {
        ridge_context *own = open_auto();
        arrange("cuStreamSynchronize", 1, fatal[i], true);
        memset(results, 0, sizeof results);
        assert_ok(own, double_them(own, VALUES, RESULTS));
        assert_true(results[5] == 12 && report_of(own).device == RIDGE_DEVICE_CPU);
        restore();
        SET(own, device, RIDGE_DEVICE_GPU);
        assert_fails(own, double_them(own, VALUES, RESULTS), RIDGE_ERROR_NO_GPU, "new process");
        ridge_destroy(own);
    }
}

/* Filters, sums and updates in place must take up at the very row where the GPU stopped. */
TEST(the_cpu_finishes_rows_from_any_chunk) {
    int resumed = 0;
    for (const scenario *what = scenarios; what->name; what++) {
        scene s;
        if ((!strstr(what->name, "query") && !strstr(what->name, "map,") &&
             strcmp(what->name, "map") != 0) ||
            !open_scene(&s, what, (staging){RIDGE_MEMORY_HOST, 100}))
            continue;
        for (int nth = 2; nth <= 4; nth += 2) {
            ridge_context *own = open_auto();
            SET(own, gpu_memory, 60000);
            arrange("cuLaunchKernelEx", nth, 719, true);
            const ridge_status status = play_scene(&s, own);
            restore();
            if (status || !review_scene(&s))
                fail_msg("%s at launch %d: %s", what->name, nth, ridge_message(own));
            resumed += strstr(own->reason, "the CPU finished") != NULL;
            ridge_destroy(own);
        }
        close_scene(&s);
    }
    assert_true(resumed >= 4);
}

TEST(rows_that_the_cpu_finishes_keep_their_numbers) {
    enum { ROWS = 60000, KEPT = 15000, BAD_ROW = 50001 };
    static int64_t numbers[ROWS];
    for (int i = 0; i < ROWS; i++)
        numbers[i] = i == BAD_ROW ? INT64_MAX : i;
    const ridge_column column = {"a", .type = RIDGE_I64, numbers};
    const ridge_table table = {sizeof table, ROWS, 1, &column};
    const ridge_query_options options = {.size = sizeof options,
                                         .want = RIDGE_WANT_COLUMNS | RIDGE_WANT_INDICES};
    const char *const texts[] = {"GET a FROM input WHEN a * 2 % 3 = 0 LIMIT 15000",
                                 "GET a FROM input WHEN a * 2 % 3 = 0"};
    for (int overflows = 0; overflows < 2; overflows++) {
        ridge_context *own = open_auto();
        SET(own, gpu_memory, 200000);
        ridge_query *query;
        ridge_query_result result = {.size = sizeof result};
        assert_ok(own, ridge_query_parse(own, texts[overflows], &query));
        arrange("cuLaunchKernelEx", 6, 719, true);
        const ridge_status status = ridge_query_run(query, &table, &result, &options);
        restore();
        assert_non_null(strstr(own->reason, "the CPU finished"));
        assert_int_equal(status, overflows ? RIDGE_ERROR_DATA : RIDGE_OK);
        assert_int_equal(overflows ? report_of(own).failed_row : result.rows,
                         overflows ? BAD_ROW : KEPT);
        for (int i = 0; i < KEPT && !overflows; i++)
            assert_true(result.indices[i] == 3 * i &&
                        ((const int64_t *)result.table->columns[0].data)[i] == 3 * i);
        ridge_query_free(query);
        ridge_destroy(own);
    }
}

static ridge_report square_them(int driver_version, int capability) {
    static char reason[1000];
    fake->driver_version = driver_version;
    fake->capability = capability;
    fake->compiler_major = 0;
    ridge_context *own = open_auto();
    ridge_query *expression;
    assert_ok(own, ridge_map_parse(own, "a * a", &expression));
    memset(results, 0, sizeof results);
    assert_ok(own, ridge_map(expression, &(ridge_argument){"a", *VALUES}, 1, RESULTS));
    assert_true(results[5] == 36);
    ridge_report report = report_of(own);
    report.reason = strncpy(reason, report.reason, sizeof reason - 1);
    ridge_query_free(expression);
    ridge_destroy(own);
    restore();
    return report;
}

#ifdef _WIN32
#define NVRTC(major) "nvrtc64_" #major "0_0.dll"
#define OR ";"
#else
#define NVRTC(major) "libnvrtc.so." #major
#define OR ":"
#endif

TEST(the_nvrtc_is_one_that_suits_the_driver_and_the_gpu) {
    static const struct {
        const char *named;
        int driver, capability, major;
    } cases[] = {
        {"", 13000, 86, 13},
        {"", 13000, 89, 13},
        {"", 12040, 86, 12},
        {"", 13000, 61, 12},
        {NVRTC(12), 13000, 86, 12},
        {NVRTC(13), 12040, 86, 12},
        {"/nowhere/" NVRTC(13) OR OR NVRTC(12) OR NVRTC(13), 13000, 120, 13},
    };
    for (int i = 0; i < RL_COUNT(cases); i++) {
        rl_set_variable("RIDGE_NVRTC", cases[i].named);
        assert_int_equal(square_them(cases[i].driver, cases[i].capability).device,
                         RIDGE_DEVICE_GPU);
        assert_int_equal(fake->compiler_major, cases[i].major);
    }
    rl_set_variable("RIDGE_NVRTC", NULL);
    assert_non_null(strstr(square_them(11080, 86).reason, "is newer than the driver"));
    assert_non_null(strstr(square_them(13000, 35).reason, "compute capability 3.5"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        /* First, since a process retains the primary context only once. */
        CASE(a_gpu_that_another_process_holds_leaves_everything_to_the_cpu),
        CASE(a_driver_that_cannot_load_the_kernels_leaves_everything_to_the_cpu),
        CASE(a_gpu_that_launches_nothing_leaves_host_arrays_to_the_cpu),
        CASE(the_message_names_the_driver_that_is_needed),
        CASE(views_of_resident_arrays_are_copied_without_a_kernel),
        CASE(a_lost_context_is_not_tried_again),
        CASE(the_cpu_finishes_rows_from_any_chunk),
        CASE(rows_that_the_cpu_finishes_keep_their_numbers),
        CASE(the_nvrtc_is_one_that_suits_the_driver_and_the_gpu),
    };
    fake = fake_driver();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
