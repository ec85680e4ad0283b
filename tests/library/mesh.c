/* Mass properties and the check of the edges. Runs on: every_isa gpu fake_gpu */
#include "support/meshes.h"

static const double zero[3] = {0, 0, 0}, sides[3] = {2, 3, 5};

static void assert_box(const ridge_mesh_properties *p, const double lowest[3], const double size[3],
                       double density) {
    const double volume = size[0] * size[1] * size[2], mass = density * volume, digits = 1e-12;
    const double diagonal = hypot(size[0], hypot(size[1], size[2]));
    assert_true(p->has_volume && !p->boundary_edges && !p->miswound_edges);
    assert_near(p->volume, volume, digits * volume);
    assert_near(p->signed_sum, volume, digits * volume);
    assert_near(p->mass, mass, digits * mass);
    assert_near(p->area, 2 * volume * (1 / size[0] + 1 / size[1] + 1 / size[2]), digits * p->area);
    for (int i = 0; i < 3; i++) {
        assert_near(p->bounds[0][i], lowest[i], 0);
        assert_near(p->bounds[1][i], lowest[i] + size[i], 0);
        assert_near(p->centroid[i], lowest[i] + size[i] / 2,
                    digits * diagonal + 1e-15 * fabs(lowest[i]));
        for (int j = 0; j < 3; j++)
            assert_near(p->inertia[i][j],
                        i == j ? mass * (diagonal * diagonal - size[i] * size[i]) / 12 : 0,
                        digits * mass * diagonal * diagonal);
    }
}

TEST(boxes_near_far_and_tiny_in_every_form) {
    for (int trial = 0; trial < trial_count(fake_driver() ? 24 : 64); trial++) {
        const ridge_type type = one_in(2) ? RIDGE_F32 : RIDGE_F64;
        const double unit = one_in(2) ? 1 : 0x1p-20, scale = one_in(2) ? 1 : 0.25;
        const int64_t reach = one_in(2) ? 9 : type == RIDGE_F32 ? 1 << 20 : (int64_t)1 << 40;
        double lowest[3], highest[3], size[3];
        for (int axis = 0; axis < 3; axis++) {
            lowest[axis] = unit * (double)random_between(-reach, reach);
            highest[axis] = lowest[axis] + unit * (double)random_between(1, 9);
        }
        triangle_list list = {0};
        add_box(&list, lowest, highest, (int)random_between(1, trial % 8 ? 5 : 30));
        test_mesh made;
        make_mesh(context, &list, type, (mesh_form)(trial % 7 % MESH_FORMS), &made);
        const ridge_mesh_options options = {sizeof options, {7, 8, 9}, scale, .density = 3};
        ridge_mesh_properties properties = {.size = sizeof properties};
        SET(context, verify, one_in(2));
        assert_ok(context, ridge_mesh_measure(context, &made.mesh, &properties, &options));
        for (int axis = 0; axis < 3; axis++) {
            size[axis] = scale * (highest[axis] - lowest[axis]);
            lowest[axis] *= scale;
        }
        assert_int_equal(properties.triangles, list.count);
        assert_box(&properties, lowest, size, 3);
        free_mesh(context, &made);
        free(list.at);
    }
}

TEST(products_of_inertia_follow_the_parallel_axes) {
    triangle_list list = {0};
    add_box(&list, zero, (double[]){1, 1, 1}, 1);
    add_box(&list, (double[]){2, 4, 8}, (double[]){3, 5, 9}, 2);
    const ridge_mesh_properties p = measure_list(context, &list);
    const double expected[3][3] = {{40, -4, -8}, {-4, 34, -16}, {-8, -16, 10}};
    for (int i = 0; i < 9; i++)
        assert_near(p.inertia[i / 3][i % 3], expected[i / 3][i % 3] + (i % 4 ? 0 : 1.0 / 3), 1e-12);
    free(list.at);
}

TEST(bodies_are_found_in_every_form) {
    triangle_list list = {0};
    add_box(&list, (double[]){1, 1, 1}, (double[]){2, 2, 2}, 2);
    add_box(&list, zero, (double[]){4, 4, 4}, 4);
    add_box(&list, (double[]){0, 0, 0}, (double[]){-4, 4, 4}, 4); /* Its mirror image. */
    for (int trial = 0; trial < 2 * MESH_FORMS; trial++) {
        test_mesh made;
        make_mesh(context, &list, trial % 2 ? RIDGE_F32 : RIDGE_F64, (mesh_form)(trial / 2), &made);
        const ridge_mesh_options options = {sizeof options, .list_bodies = 1};
        ridge_mesh_properties p = {.size = sizeof p};
        assert_ok(context, ridge_mesh_measure(context, &made.mesh, &p, &options));
        assert_true(p.has_volume && p.body_count == 2 && p.inside_out_shells == 2);
        assert_true(p.bodies[0].first_triangle == 48 && p.bodies[0].cavities == 1);
        assert_true(p.bodies[1].is_inside_out && p.bodies[1].overlaps == -1);
        assert_near(p.volume, 127, 1e-12);
        assert_near(p.signed_sum, 1, 1e-12);
        free_mesh(context, &made);
    }
    add_box(&list, (double[]){3, 3, 3}, (double[]){5, 5, 5}, 1);
    const ridge_mesh_properties p = measure_list(context, &list);
    assert_true(p.has_overlap && !p.has_volume && isnan(p.volume) && !p.bodies);
    assert_near(sum_list(context, &list).volume, 9, 1e-12);
    free(list.at);
}

static ridge_mesh_sums sums_of(ridge_context *context, const triangle_list *list, int64_t first,
                               int64_t end, int64_t step, ridge_mesh_sums sums) {
    for (; first < end; first += step) {
        ridge_array corners;
        const ridge_mesh piece =
            mesh_of_list(&(triangle_list){list->at + first, rl_min(step, end - first)}, &corners);
        assert_ok(context, ridge_mesh_add(context, &piece, &sums));
    }
    return sums;
}

static ridge_mesh_properties finished(ridge_context *context, const ridge_mesh_sums *sums) {
    ridge_mesh_properties properties = {.size = sizeof properties};
    assert_ok(context, ridge_mesh_finish(context, sums, NULL, &properties, NULL));
    return properties;
}

TEST(the_bits_depend_on_neither_threads_budget_form_nor_pieces) {
    triangle_list list = {0};
    add_box(&list, (double[]){0.1, -7.3, 2.9}, (double[]){1.7, 0.3, 3.3}, 53);
    SET(context, threads, 1);
    const ridge_mesh_properties one = measure_list(context, &list);
    ridge_mesh_properties other;
    for (int form = 0; form < MESH_FORMS; form++) {
        test_mesh made;
        make_mesh(context, &list, RIDGE_F64, (mesh_form)form, &made);
        other.size = sizeof other;
        SET(context, threads, 2 + form);
        assert_ok(context, ridge_mesh_measure(context, &made.mesh, &other, NULL));
        assert_memory_equal(&one, &other, sizeof one);
        free_mesh(context, &made);
    }
    SET(context, gpu_memory, 700000);
    other = measure_list(context, &list);
    assert_memory_equal(&one, &other, sizeof one);
    const ridge_mesh_sums sums = sums_of(context, &list, 0, list.count, 3 * RIDGE_MESH_BLOCK,
                                         (ridge_mesh_sums){.size = sizeof sums});
    other = finished(context, &sums);
    assert_memory_equal(&one, &other, sizeof one);
    free(list.at);
}

TEST(parts_merge_about_one_reference_point) {
    triangle_list list = {0};
    add_box(&list, zero, sides, 4);
    const ridge_mesh_sums empty = {.size = sizeof empty};
    const ridge_mesh_sums shared = {sizeof shared, .has_reference = 1, .reference = {1, 2, 9}};
    const ridge_mesh_sums front = sums_of(context, &list, 0, 70, 31, shared);
    const ridge_mesh_sums back = sums_of(context, &list, 70, list.count, 50, shared);
    ridge_mesh_sums total = empty;
    assert_ok(context, ridge_mesh_merge(context, &back, &total));
    assert_ok(context, ridge_mesh_merge(context, &empty, &total));
    ridge_mesh_properties p = finished(context, &total);
    assert_true(!p.has_volume && p.boundary_edges == -1 && isnan(p.volume));
    assert_ok(context, ridge_mesh_merge(context, &front, &total));
    p = finished(context, &total);
    assert_box(&p, zero, sides, 1);

    const ridge_mesh_sums stranger = sums_of(context, &list, 0, 5, 5, empty), before = total;
    assert_refused(context, ridge_mesh_merge(context, &stranger, &total), "reference");
    ridge_array corners;
    const ridge_mesh mesh = mesh_of_list(&(triangle_list){list.at, 9}, &corners);
    assert_refused(context, ridge_mesh_finish(context, &total, &mesh, &p, NULL), "9 triangles");
    list.at[3][1][1] = NAN;
    assert_fails(context, ridge_mesh_add(context, &mesh, &total), RIDGE_ERROR_DATA, "finite");
    assert_memory_equal(&total, &before, sizeof total);
    free(list.at);
}

static void assert_edges(ridge_context *context, const triangle_list *list, int64_t boundary,
                         int64_t miswound) {
    const bool is_signed = boundary == 4 || one_in(2); /* Or a crack would be welded. */
    test_mesh made;
    make_mesh(context, list, RIDGE_F64, (mesh_form)random_between(0, MESH_FORMS - 1), &made);
    const ridge_mesh_options options = {sizeof options, .origin = {1, -2, 3},
                                        .is_signed = is_signed};
    const ridge_tetrahedra_options same = {sizeof same, .origin = {1, -2, 3}};
    ridge_mesh_properties p = {.size = sizeof p};
    ridge_tetrahedra_result sums = {.size = sizeof sums};
    assert_ok(context, ridge_mesh_measure(context, &made.mesh, &p, &options));
    assert_ok(context, ridge_tetrahedra(context, &made.mesh, NULL, &sums, &same));
    assert_int_equal(p.boundary_edges, boundary);
    assert_int_equal(p.miswound_edges, miswound);
    assert_int_equal(p.has_volume, !boundary && !miswound);
    assert_int_equal(isnan(p.volume) != 0, !p.has_volume);
    assert_near(p.signed_sum, sums.signed_sum, 1e-13 * sums.absolute_sum);
    free_mesh(context, &made);
}

TEST(any_one_fault_is_found) {
    for (int trial = 0; trial < trial_count(fake_driver() ? 9 : 48); trial++) {
        triangle_list list = {0};
        add_box(&list, (double[]){-1, -1, -1}, (double[]){1, 1, 1}, 2);
        flip_triangle(&list, trial % list.count);
        assert_edges(context, &list, 0, 3);
        flip_triangle(&list, trial % list.count);
        double *nudged = &list.at[trial % list.count][trial % 3][trial / 3 % 3];
        *nudged = nextafter(*nudged, 9);
        assert_edges(context, &list, 4, 0);
        const ridge_mesh_properties welded = measure_list(context, &list);
        assert_true(welded.welded_vertices == 1 && !welded.boundary_edges);
        assert_near(welded.volume, 8, 1e-14);
        memmove(list.at[trial % list.count], list.at[list.count - 1], sizeof *list.at);
        list.count--;
        assert_edges(context, &list, 3, 0);
        free(list.at);
    }
}

TEST(opposite_holes_do_not_cancel) {
    triangle_list list = {0};
    add_box(&list, (double[]){-1, -1, -1}, (double[]){1, 1, 1}, 3);
    list.count -= 2 * 18;
    assert_edges(context, &list, 24, 0);
    free(list.at);
}

TEST(minus_zero_slivers_and_shared_edges_are_no_faults) {
    triangle_list list = {0};
    add_box(&list, zero, sides, 1);
    add_box(&list, (double[]){2, 3, 0}, (double[]){4, 6, 5}, 1);
    add_box(&list, zero, sides, 1);
    list.at[0][0][0] = -0.0;
    list.count = 25;
    memcpy(list.at[24][1], list.at[24][0], sizeof list.at[24][0]);
    assert_edges(context, &list, 0, 0);
    assert_near(measure_list(context, &list).volume, 60, 0);
    memcpy(list.at[24], list.at[5], sizeof *list.at);
    assert_edges(context, &list, 0, 3);
    free(list.at);
}

TEST(empty_and_flat_meshes_have_no_centroid) {
    ridge_mesh_properties p = measure_list(context, &(triangle_list){0});
    assert_true(p.has_volume && p.volume == 0 && p.area == 0 && p.inertia[0][0] == 0);
    assert_true(isnan(p.centroid[0]) && isnan(p.bounds[1][2]));
    double sheet[2][3][3] = {{{0.1, 0.2, 0.3}, {1.7, 0.9, 0.4}, {0.3, 1.9, 2.3}},
                             {{1.7, 0.9, 0.4}, {0.1, 0.2, 0.3}, {0.3, 1.9, 2.3}}};
    p = measure_list(context, &(triangle_list){sheet, 2});
    assert_true(p.has_volume && fabs(p.volume) < 1e-15 && isnan(p.centroid[0]));
}

TEST(results_that_overflow_and_wrong_options_are_errors) {
    triangle_list list = {0};
    add_box(&list, zero, (double[]){1e70, 1e70, 1e70}, 1);
    ridge_array corners;
    const ridge_mesh mesh = mesh_of_list(&list, &corners);
    ridge_mesh_properties p = {.size = sizeof p};
    assert_fails(context, ridge_mesh_measure(context, &mesh, &p, NULL), RIDGE_ERROR_DATA,
                 "overflow");
    const ridge_mesh_options options = {.size = sizeof options, .density = NAN};
    assert_refused(context, ridge_mesh_measure(context, &mesh, &p, &options), "density");
    assert_refused(context, ridge_mesh_add(context, &mesh, NULL), "sums is NULL");
    assert_refused(context, ridge_mesh_add(context, &mesh, &(ridge_mesh_sums){.size = 16}), "size");
    free(list.at);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(boxes_near_far_and_tiny_in_every_form),
        CASE(products_of_inertia_follow_the_parallel_axes),
        CASE(bodies_are_found_in_every_form),
        CASE(the_bits_depend_on_neither_threads_budget_form_nor_pieces),
        CASE(parts_merge_about_one_reference_point),
        CASE(any_one_fault_is_found),
        CASE(opposite_holes_do_not_cancel),
        CASE(minus_zero_slivers_and_shared_edges_are_no_faults),
        CASE(empty_and_flat_meshes_have_no_centroid),
        CASE(results_that_overflow_and_wrong_options_are_errors),
    };
    return RUN_TESTS(tests);
}
