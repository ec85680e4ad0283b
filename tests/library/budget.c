/* Every operation on more data than the GPU may hold.
 * Runs on: fake_gpu gpu */
#include "support/scene.h"

/* The library's record of a kernel's fault, which no budget counts. */
enum { UNCOUNTED_BYTES = 16 };

static int64_t bytes_of(const scene *s) {
    int64_t bytes = 0;
    for (int i = 0; i < s->count; i++)
        bytes += s->arrays[i].shape[0] * s->arrays[i].strides[0];
    return bytes;
}

/* Plays in a fresh context. Returns 0, or the budget that the message says is needed. */
static int64_t play_within(scene *s, int64_t budget, bool is_auto) {
    fake_control *fake = fake_driver();
    ridge_context *context;
    assert_int_equal(ridge_create(&context, NULL), RIDGE_OK);
    SET(context, device, RIDGE_DEVICE_GPU);
    SET(context, gpu_memory, budget);
    if (is_auto)
        prefer_gpu(context);
    const int64_t others = fake ? fake->memory_peak = fake->memory_in_use : 0;
    const ridge_status status = play_scene(s, context);
    if (fake)
        assert_in_range(fake->memory_peak - others, 0, budget + UNCOUNTED_BYTES);
    int64_t needed = 0;
    if (status && !is_auto) {
        assert_fails(context, status, RIDGE_ERROR_GPU_MEMORY, "need");
        const char *words = strstr(ridge_message(context), "need");
        char *rest;
        needed = strtoll(words + strcspn(words, " "), &rest, 10);
        if (strstr(rest, "a quarter of the budget"))
            needed *= 4;
        else
            needed += budget - strtoll(rest + strcspn(rest, "0123456789"), NULL, 10);
        assert_true(needed > 0 && reset_scene(s));
    } else if (status || !review_scene(s)) {
        fail_msg("%s is wrong with a budget of %ld: %s", s->scenario->name, (long)budget,
                 ridge_message(context));
    }
    ridge_destroy(context);
    return needed;
}

TEST(data_of_four_times_the_budget_passes_through_in_pieces) {
    for (const scenario *what = scenarios; what->name; what++) {
        scene s;
        const int64_t scale = what->traits & LARGE_PIECES ? 200 : 48;
        const ridge_memory memory = what->traits & HOST_ONLY ? 0 : (ridge_memory)one_in(2);
        if (fake_driver() && what->traits & ANOTHER_KERNEL)
            continue;
        open_scene(&s, what, (staging){memory, scale});
        const int64_t needed = play_within(&s, bytes_of(&s) / 4, false);
        if (needed)
            fail_msg("%s needs %ld of %ld bytes", what->name, (long)needed, (long)bytes_of(&s));
        close_scene(&s);
    }
}

TEST(too_small_a_budget_names_the_need_or_leaves_the_job_to_the_cpu) {
    for (const scenario *what = scenarios; what->name; what++) {
        scene s;
        if (what->traits & ANOTHER_KERNEL)
            continue;
        open_scene(&s, what, (staging){RIDGE_MEMORY_HOST, 1});
        play_within(&s, 100, true);
        /* A later step of the call may need more than the one that failed. */
        int64_t budget = 100;
        for (int64_t needed, refusals = 0; (needed = play_within(&s, budget, false)); refusals++) {
            if (needed <= budget || refusals > 2)
                fail_msg("%s asks for %ld bytes, with %ld", what->name, (long)needed, (long)budget);
            budget = needed;
        }
        close_scene(&s);
    }
}

TEST(what_a_call_keeps_for_the_next_gives_way) {
    enum { SIDE = 100 };
    static float plate[SIDE][SIDE];
    const ridge_argument u = {"u", ridge_matrix(plate, RIDGE_F32, SIDE, SIDE)};
    const ridge_map_options options = {sizeof options, .update = &u.name, 1, 1};
    ridge_array resident = u.array;
    resident.memory = RIDGE_MEMORY_GPU;
    ridge_query *step;
    assert_ok(context, ridge_map_parse(context, "u[1,0] + 1", &step));
    for (int allocates = 0; allocates < 2; allocates++) {
        SET(context, gpu_memory, 0);
        assert_ok(context, ridge_map_run(step, &u, 1, &u.array, 1, &options));
        SET(context, gpu_memory, sizeof plate);
        assert_ok(context, allocates ? ridge_alloc(context, &resident)
                                     : ridge_map_run(step, &u, 1, &u.array, 1, &options));
    }
    assert_true(plate[0][0] == 3);
    assert_ok(context, ridge_free(context, &resident));
    ridge_query_free(step);
}

TEST(vertices_must_be_whole) {
    enum { VERTICES = 50000 };
    static const float points[VERTICES][3] = {{1, 0, 0}, {0, 2, 0}, [VERTICES - 1] = {0, 0, 3}};
    const ridge_array vertices = ridge_matrix(points, RIDGE_F32, VERTICES, 3);
    const ridge_array indices = ridge_matrix((int32_t[]){0, 1, VERTICES - 1}, RIDGE_I32, 1, 3);
    const ridge_mesh mesh = {sizeof mesh, .vertices = &vertices, .indices = &indices};
    ridge_tetrahedra_result result = {.size = sizeof result};
    SET(context, gpu_memory, sizeof points - 1);
    assert_fails(context, ridge_tetrahedra(context, &mesh, NULL, &result, NULL),
                 RIDGE_ERROR_GPU_MEMORY, "needs 600");
    prefer_gpu(context);
    assert_ok(context, ridge_tetrahedra(context, &mesh, NULL, &result, NULL));
    assert_true(result.signed_sum == 1 && report_of(context).device == RIDGE_DEVICE_CPU);
    assert_non_null(strstr(report_of(context).reason, "must be whole"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(data_of_four_times_the_budget_passes_through_in_pieces),
        CASE(too_small_a_budget_names_the_need_or_leaves_the_job_to_the_cpu),
        CASE(what_a_call_keeps_for_the_next_gives_way),
        CASE(vertices_must_be_whole),
    };
    return RUN_TESTS(tests);
}
