/* ridge_mesh_repair. Runs on: cpu gpu fake_gpu */
#include "support/meshes.h"

static void add_cube(triangle_list *list, double x, double y, double z, double side) {
    add_box(list, (double[]){x, y, z}, (double[]){x + side, y + side, z + side},
            1 << random_between(0, 2));
}

static ridge_repair_result repair(ridge_context *context, const triangle_list *list, double weld,
                                  bool reorient) {
    ridge_array corners;
    const ridge_mesh mesh = mesh_of_list(list, &corners);
    const ridge_repair_options options = {sizeof options, weld, reorient};
    ridge_repair_result result = {.size = sizeof result};
    assert_ok(context, ridge_mesh_repair(context, &mesh, &corners, &result, &options));
    return result;
}

static void assert_reoriented(ridge_context *context, triangle_list *list, double volume) {
    for (int64_t i = 0; i < list->count; i++)
        if (one_in(2))
            flip_triangle(list, i);
    repair(context, list, 0, true);
    assert_near(sum_list(context, list).volume, volume, 1e-12 * volume);
    assert_int_equal(repair(context, list, 0, true).flipped_triangles, 0);
    free(list->at);
    *list = (triangle_list){0};
}

TEST(nested_shells_alternate) {
    for (int trial = 0; trial < trial_count(20); trial++) {
        triangle_list list = {0};
        add_cube(&list, 2, 2, 2, 4);
        add_cube(&list, 0, 0, 0, 8);
        add_cube(&list, 20, 2, 2, 1);
        add_cube(&list, 3, 3, 3, 2);
        assert_reoriented(context, &list, 512 - 64 + 8 + 1);
    }
}

TEST(shells_that_touch_or_pierce_are_not_cavities) {
    triangle_list list = {0};
    add_cube(&list, 0, 0, 0, 8);
    add_cube(&list, -1, 0.25, 0.25, 1);
    add_cube(&list, 7, 2.25, 2.25, 2);
    assert_reoriented(context, &list, 512 + 1 + 8);

    add_cube(&list, 0, 0, 0, 8);
    add_cube(&list, 0, 0.25, 0.25, 1); /* It touches from within. */
    assert_reoriented(context, &list, 512 - 1);

    add_box(&list, (double[]){0, 0, 0}, (double[]){1, 1, 1}, 1);
    add_box(&list, (double[]){1, 1, 0}, (double[]){2, 2, 1}, 1);
    assert_reoriented(context, &list, 2);
}

TEST(a_shell_within_the_bounds_of_another_may_be_outside_it) {
    triangle_list list = {0};
    add_cube(&list, 0, 0, 0, 1);
    for (int64_t i = 0; i < 3 * list.count; i++) /* Leans it over by 8. */
        list.at[i / 3][i % 3][0] += 8 * list.at[i / 3][i % 3][1];
    add_cube(&list, 0.5, 0.5, 0.25, 0.25);
    assert_reoriented(context, &list, 1 + 1.0 / 64);
}

TEST(a_thousand_pores) {
    if (fake_driver())
        skip();
    triangle_list list = {0};
    add_cube(&list, -1, -1, -1, 21);
    for (int i = 0; i < 1000; i++) {
        const int x = i % 10, y = i / 10 % 10, z = i / 100;
        add_cube(&list, 2 * x, 2 * y, 2 * z, 1);
    }
    assert_reoriented(context, &list, 21 * 21 * 21 - 1000);
}

TEST(rows_of_parts_with_and_without_pores) {
    if (fake_driver())
        skip();
    for (int axis = 0; axis < 3; axis++) {
        triangle_list list = {0};
        double volume = 1;
        add_cube(&list, 512, 512, 512, 1);
        for (int i = 0; i < 100; i++) {
            double at[3] = {0};
            at[axis] = 4 * i;
            add_cube(&list, at[0], at[1], at[2], 3);
            const bool has_pore = one_in(2);
            if (has_pore)
                add_cube(&list, at[0] + 1, at[1] + 1, at[2] + 1, 1);
            volume += 27 - has_pore;
        }
        assert_reoriented(context, &list, volume);
    }
}

TEST(an_open_shell_follows_its_majority) {
    triangle_list list = {0};
    add_box(&list, (double[]){0, 0, 0}, (double[]){1, 1, 1}, 2);
    list.count--;
    flip_triangle(&list, 0);
    assert_int_equal(repair(context, &list, 0, true).flipped_triangles, 1);
    const ridge_mesh_properties p = measure_list(context, &list);
    assert_true(p.boundary_edges == 3 && !p.miswound_edges && p.signed_sum > 0);
    free(list.at);
}

TEST(welding_closes_cracks_within_the_tolerance_only) {
    for (int trial = 0; trial < trial_count(30); trial++) {
        const double crack = pow(10, random_real(-9, -4)), corner = one_in(2) ? 0 : -1000;
        triangle_list list = {0};
        add_cube(&list, corner, corner, corner, 1);
        for (int64_t i = 0; i < 9 * list.count; i++)
            list.at[i / 9][i % 9 / 3][i % 3] += random_real(-crack, crack) / sqrt(12);
        assert_int_equal(repair(context, &list, 1e-320, false).welded_vertices, 0);
        repair(context, &list, crack / 10, false);
        assert_true(measure_list(context, &list).boundary_edges > 0);
        repair(context, &list, crack, false);
        assert_near(measure_list(context, &list).volume, 1, 3 * crack);
        free(list.at);
    }
}

TEST(any_form_goes_in_and_any_layout_comes_out) {
    triangle_list list = {0};
    add_cube(&list, 1, 2, 3, 4);
    for (int trial = 0; trial < trial_count(24); trial++) {
        const ridge_type type = one_in(2) ? RIDGE_F32 : RIDGE_F64;
        test_mesh made;
        flip_triangle(&list, 7);
        make_mesh(context, &list, type, (mesh_form)(trial % MESH_FORMS), &made);
        flip_triangle(&list, 7);
        test_array out = make_array(type, 3, (int64_t[]){list.count, 3, 3}, ANY_VIEW);
        place_array(context, &out, random_memory());
        const ridge_repair_options options = {sizeof options, .reorient = 1};
        assert_ok(context, ridge_mesh_repair(context, &made.mesh, &out.given, NULL, &options));
        fetch_array(context, &out);
        int64_t at[RIDGE_MAX_DIMS] = {0};
        do
            assert_near(element(&out.host, at), list.at[at[0]][at[1]][at[2]], 0);
        while (next_index(&out.host, at));
        assert_gaps_untouched(&out);
        free_array(context, &out);
        free_mesh(context, &made);
    }
    free(list.at);
}

typedef struct rationed {
    int left, held;
} rationed;

static void *ration(void *user, void *block, size_t bytes) {
    rationed *memory = user;
    if (!block && memory->left-- <= 0)
        return NULL;
    memory->held += block ? -1 : 1;
    free(block);
    return block ? NULL : malloc(bytes);
}

TEST(running_out_of_memory_at_any_step_leaks_nothing) {
    triangle_list list = {0};
    add_cube(&list, 0, 0, 0, 3);
    add_cube(&list, 1, 1, 1, 1);
    ridge_array corners;
    const ridge_mesh mesh = mesh_of_list(&list, &corners);
    ridge_status status = RIDGE_ERROR_MEMORY;
    for (int allowed = 1; status == RIDGE_ERROR_MEMORY; allowed++) {
        rationed memory = {allowed, 0};
        const ridge_create_options fixed = {sizeof fixed, ration, &memory};
        const ridge_repair_options options = {sizeof options, 1e-3, 1};
        ridge_context *poor;
        assert_int_equal(ridge_create(&poor, &fixed), RIDGE_OK);
        status = ridge_mesh_repair(poor, &mesh, &corners, NULL, &options);
        ridge_destroy(poor);
        assert_int_equal(memory.held, 0);
    }
    assert_int_equal(status, RIDGE_OK);
    assert_near(sum_list(context, &list).volume, 26, 1e-13);
    free(list.at);
}

/* Cracked, and with bodies that share faces, so that it takes every step. */
static triangle_list stack_of_cubes(int count, int cuts) {
    triangle_list list = {0};
    for (int i = 0; i < count; i++)
        add_box(&list, (double[]){i, 0, 0}, (double[]){i + 1, 1, 1}, cuts);
    list.at[0][0][0] = 1e-17;
    return list;
}

TEST(measuring_without_enough_memory_leaks_nothing) {
    triangle_list list = stack_of_cubes(2, 4);
    ridge_array corners;
    const ridge_mesh mesh = mesh_of_list(&list, &corners);
    const ridge_mesh_options options = {sizeof options, .list_bodies = 1};
    ridge_mesh_properties p = {.size = sizeof p};
    ridge_status status = RIDGE_ERROR_MEMORY;
    for (int allowed = 1; status == RIDGE_ERROR_MEMORY; allowed++) {
        rationed memory = {allowed, 0};
        ridge_context *poor;
        assert_int_equal(ridge_create(&poor, &(ridge_create_options){sizeof(ridge_create_options),
                                                                     ration, &memory}),
                         RIDGE_OK);
        SET(poor, device, RIDGE_DEVICE_CPU);
        status = ridge_mesh_measure(poor, &mesh, &p, &options);
        ridge_destroy(poor);
        assert_int_equal(memory.held, 0);
    }
    assert_true(!status && p.body_count == 2 && p.welded_vertices == 1);
    assert_near(p.volume, 2, 1e-14);
    free(list.at);
}

typedef struct polls {
    int left;
    double fraction;
} polls;

static int cancel_when_none_are_left(void *user, double fraction) {
    polls *p = user;
    assert_true(fraction >= p->fraction && fraction <= 1 && p->left > 0);
    p->fraction = fraction;
    return --p->left == 0;
}

TEST(every_step_polls_and_can_be_cancelled) {
    if (fake_driver())
        skip();
    triangle_list list = stack_of_cubes(4, 16);
    ridge_array corners, repaired = ridge_matrix(NULL, RIDGE_F64, list.count, 9);
    const ridge_mesh mesh = mesh_of_list(&list, &corners);
    const ridge_repair_options options = {sizeof options, 1e-6, 1};
    ridge_mesh_properties p = {.size = sizeof p};
    polls state;
    assert_ok(context, ridge_alloc(context, &repaired));
    SET(context, threads, 2);
    SET(context, progress, cancel_when_none_are_left);
    SET(context, progress_user, &state);
    for (int repairs = 0; repairs < 2; repairs++) {
        ridge_status status = RIDGE_ERROR_CANCELLED;
        int allowed = 0;
        while (status == RIDGE_ERROR_CANCELLED) {
            state = (polls){++allowed};
            status = repairs ? ridge_mesh_repair(context, &mesh, &repaired, NULL, &options)
                             : ridge_mesh_measure(context, &mesh, &p, NULL);
            assert_int_equal(status, state.left ? RIDGE_OK : RIDGE_ERROR_CANCELLED);
        }
        assert_true(allowed > 6 && state.fraction == 1);
    }
    SET(context, progress, NULL);
    assert_near(p.volume, 4, 1e-13);
    assert_ok(context, ridge_free(context, &repaired));
    free(list.at);
}

TEST(wrong_input_is_refused) {
    double values[2][9] = {{0}, {0, 0, 0, 0, NAN}};
    float narrow[2][9];
    ridge_array corners = ridge_matrix(values, RIDGE_F64, 2, 9);
    ridge_array out = ridge_matrix(narrow, RIDGE_F32, 2, 9);
    const ridge_mesh mesh = {.size = sizeof mesh, .corners = &corners};
    const ridge_repair_options negative = {sizeof negative, -1};
    assert_refused(context, ridge_mesh_repair(context, &mesh, &out, NULL, NULL), "would round");
    out.shape[0] = 1;
    assert_refused(context, ridge_mesh_repair(context, &mesh, &out, NULL, NULL), "1 rows");
    assert_refused(context, ridge_mesh_repair(context, &mesh, &corners, NULL, &negative), "weld");
    assert_fails(context, ridge_mesh_repair(context, &mesh, &corners, NULL, NULL), RIDGE_ERROR_DATA,
                 "finite");
    assert_int_equal(report_of(context).failed_row, 1);
    corners.shape[0] = RIDGE_MAX_REPAIR_TRIANGLES + 1;
    assert_refused(context, ridge_mesh_repair(context, &mesh, &corners, NULL, NULL), "limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(nested_shells_alternate),
        CASE(shells_that_touch_or_pierce_are_not_cavities),
        CASE(a_shell_within_the_bounds_of_another_may_be_outside_it),
        CASE(a_thousand_pores),
        CASE(rows_of_parts_with_and_without_pores),
        CASE(an_open_shell_follows_its_majority),
        CASE(welding_closes_cracks_within_the_tolerance_only),
        CASE(any_form_goes_in_and_any_layout_comes_out),
        CASE(running_out_of_memory_at_any_step_leaks_nothing),
        CASE(measuring_without_enough_memory_leaks_nothing),
        CASE(every_step_polls_and_can_be_cancelled),
        CASE(wrong_input_is_refused),
    };
    return RUN_TESTS(tests);
}
