/* A call that a CUDA graph captures either replays rightly, whatever happens in between, or is
 * refused and leaves the capture valid.
 * Runs on: fake_gpu */

#include "os/library.h"
#include "os/nvidia.h"
#include "support/arrays.h"
#include "support/scene.h"
#include <stdio.h>

static const fake_graph_calls *graphs;

static ridge_context *open_on(ridge_device device, void *stream) {
    ridge_context *context;
    assert_int_equal(ridge_create(&context, NULL), RIDGE_OK);
    SET(context, device, device);
    SET(context, stream, stream);
    return context;
}

/* What the graph alone owned is freed by the next call of any context. */
static void destroy(ridge_context *context, fake_graph *graph) {
    ridge_array byte = {.type = RIDGE_U8, .memory = RIDGE_MEMORY_GPU};
    graphs->destroy(graph);
    assert_ok(context, ridge_alloc(context, &byte));
    assert_ok(context, ridge_free(context, &byte));
    assert_ok(context, ridge_synchronize(context));
}

/* The weights of a convolution are its third array. */
static void keep_weights_on_host(scene *s) {
    if (strstr(s->scenario->name, "conv") && s->count == 3)
        s->arrays[2] = s->originals[2];
}

/* Returns whether it was captured. The context is gone by the time of the replays. */
static bool capture(scene *s, ridge_device device, scene *other) {
    ridge_context *own = open_on(device, graphs->begin_capture());
    s->got.count = 0;
    const ridge_status status = s->scenario->play(s, own);
    fake_graph *graph = graphs->end_capture();
    if (!graph || (status && (status != RIDGE_ERROR_ARGUMENT ||
                              !strstr(ridge_message(own), "a CUDA graph cannot capture"))))
        fail_msg("%s: %s", s->scenario->name, ridge_message(own));
    const int64_t noted = s->got.count;
    assert_ok(own, play_scene(other, own));
    assert_true(review_scene(other));
    ridge_destroy(own);
    for (int round = 0; round < 2 && !status; round++) {
        graphs->replay(graph);
        s->got.count = noted;
        if (!review_scene(s))
            fail_msg("%s replays wrongly", s->scenario->name);
    }
    destroy(s->keeper, graph);
    return !status;
}

TEST(every_operation_replays_or_is_refused) {
    char captured[2000] = "";
    scene other;
    assert_true(open_scene(&other, &scenarios[1], (staging){RIDGE_MEMORY_HOST, 1}));
    for (const scenario *what = scenarios; what->name; what++) {
        scene s;
        if (!open_scene(&s, what, (staging){RIDGE_MEMORY_GPU, 1}))
            continue;
        keep_weights_on_host(&s);
        if (capture(&s, one_in(2) ? RIDGE_DEVICE_AUTO : RIDGE_DEVICE_GPU, &other))
            snprintf(strchr(captured, 0), 60, "<%s>", what->name);
        close_scene(&s);
    }
    close_scene(&other);
    static const char *const wanted[] = {
        "<copy>",         "3x3>",         "47x47>",       "<map>",        "exact>",  "long lines>",
        "<map, reduced>", "<map, steps>", "<tetrahedra>", "<table copy>", "<sparse>"};
    for (int i = 0; i < RL_COUNT(wanted); i++)
        if (!strstr(captured, wanted[i]))
            fail_msg("%s is not among %s", wanted[i], captured);
}

TEST(calls_on_host_arrays_are_refused) {
    for (const scenario *what = scenarios + 1; what->name; what++) {
        scene s;
        const bool stays_on_host = strstr(what->name, "text") || strstr(what->name, "repair");
        if (what->traits & ANOTHER_KERNEL || stays_on_host ||
            !open_scene(&s, what, (staging){RIDGE_MEMORY_HOST, 1}))
            continue;
        ridge_context *own = open_on(RIDGE_DEVICE_AUTO, graphs->begin_capture());
        const ridge_status status = what->play(&s, own);
        fake_graph *graph = graphs->end_capture();
        if (!graph || !status || !strstr(ridge_message(own), "cannot capture"))
            fail_msg("%s: %s", what->name, ridge_message(own));
        graphs->destroy(graph);
        ridge_destroy(own);
        close_scene(&s);
    }
}

static ridge_array upload(ridge_context *context, ridge_array host) {
    ridge_array resident = host;
    resident.memory = RIDGE_MEMORY_GPU;
    assert_ok(context, ridge_alloc(context, &resident));
    assert_ok(context, ridge_copy(context, &host, &resident));
    return resident;
}

TEST(large_weights_are_those_of_the_capture) {
    enum { TAPS = 3001 };
    static float ones[TAPS], weights[TAPS];
    for (int i = 0; i < TAPS; i++)
        ones[i] = weights[i] = 1;
    float sum = 0;
    const ridge_array kernel = ridge_matrix(weights, RIDGE_F32, 1, TAPS);
    const ridge_array result = ridge_matrix(&sum, RIDGE_F32, 1, 1);
    const ridge_array image = upload(context, ridge_matrix(ones, RIDGE_F32, 1, TAPS));
    const ridge_array out = upload(context, result);
    const ridge_conv_options valid = {.size = sizeof valid, .shape = RIDGE_SHAPE_VALID};
    SET(context, stream, graphs->begin_capture());
    assert_ok(context, ridge_conv(context, &image, &kernel, &out, &valid));
    fake_graph *graph = graphs->end_capture();
    weights[7] = 100;
    assert_ok(context, ridge_conv(context, &image, &kernel, &out, &valid));
    graphs->replay(graph);
    assert_ok(context, ridge_copy(context, &out, &result));
    assert_true(sum == TAPS);

    const int64_t held = fake_driver()->memory_in_use;
    destroy(context, graph);
    assert_int_equal(held - fake_driver()->memory_in_use, sizeof weights);
}

TEST(each_replay_can_report_bad_data) {
    const int32_t large[] = {INT32_MAX, INT32_MAX};
    const ridge_array a = upload(context, ridge_matrix(large, RIDGE_I32, 1, 2));
    const ridge_array y = upload(context, ridge_matrix(large, RIDGE_I32, 1, 1));
    SET(context, stream, graphs->begin_capture());
    assert_ok(context, ridge_matvec(context, &a, &a, &y, NULL));
    fake_graph *graph = graphs->end_capture();
    assert_ok(context, ridge_synchronize(context));
    for (int round = 0; round < 2; round++) {
        graphs->replay(graph);
        assert_fails(context, ridge_synchronize(context), RIDGE_ERROR_DATA, "overflow");
    }
    destroy(context, graph);
}

TEST(timing_and_verify_are_refused) {
    const float one = 1;
    const ridge_array a = upload(context, ridge_matrix(&one, RIDGE_F32, 1, 1));
    const ridge_array y = upload(context, ridge_matrix(&one, RIDGE_F32, 1, 1));
    SET(context, stream, graphs->begin_capture());
    for (int timing = 0; timing < 2; timing++) {
        SET(context, timing, timing);
        SET(context, verify, !timing);
        assert_refused(context, ridge_matvec(context, &a, &a, &y, NULL), "timing and verify");
    }
    fake_graph *graph = graphs->end_capture();
    assert_non_null(graph);
    destroy(context, graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(every_operation_replays_or_is_refused),  CASE(calls_on_host_arrays_are_refused),
        CASE(large_weights_are_those_of_the_capture), CASE(each_replay_can_report_bad_data),
        CASE(timing_and_verify_are_refused),
    };
    graphs = rl_find_symbol(rl_load_library(RL_DRIVER_NAME), "fake_graphs");
    return RUN_TESTS(tests);
}
