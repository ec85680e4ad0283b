/* Expressions, stencils and reductions over arrays of any layout.
 * Runs on: every_isa gpu fake_gpu. */
#include "expr/functions.h"
#include "support/tables.h"

static ridge_query *expression(ridge_context *context, const char *text) {
    ridge_query *made;
    assert_ok(context, ridge_map_parse(context, text, &made));
    return made;
}

static ridge_argument vector(const char *name, const void *data, ridge_type type, int64_t length) {
    return (ridge_argument){name, ridge_dense(data, type, 1, &length)};
}

/* Leaves out leading axes and shortens others to 1, at random. */
static test_array broadcast_argument(int64_t ndim, const int64_t *shape) {
    const int64_t skipped = one_in(3) ? random_between(0, ndim) : 0;
    int64_t own[RIDGE_MAX_DIMS];
    for (int64_t axis = skipped; axis < ndim; axis++)
        own[axis - skipped] = one_in(4) ? 1 : shape[axis];
    return make_array(RIDGE_I16, ndim - skipped, own, random_between(ROW_MAJOR, ANY_VIEW));
}

TEST(arguments_broadcast_in_any_layout_and_memory) {
    ridge_query *query = expression(context, "a*k - b");
    assert_ok(context, ridge_query_set_real(query, "k", 2.5));
    for (int trial = trial_count(test_device() == RIDGE_DEVICE_CPU ? 400
                                 : fake_driver()                   ? 4
                                                                   : 40);
         trial > 0; trial--) {
        int64_t ndim = random_between(0, 4), shape[4], index[4] = {0};
        for (int axis = 0; axis < ndim; axis++)
            shape[axis] = random_between(1, 9);
        test_array a = make_array(RIDGE_F64, ndim, shape, random_between(ROW_MAJOR, ANY_VIEW));
        test_array b = broadcast_argument(ndim, shape);
        test_array out = make_array(RIDGE_F64, ndim, shape, random_between(ROW_MAJOR, ANY_VIEW));
        test_array *all[] = {&a, &b, &out};
        fill_random(&a.host, -9, 9);
        fill_random(&b.host, -99, 99);
        for (int i = 0; i < 3; i++)
            place_array(context, all[i], random_memory());
        const ridge_argument arguments[] = {{"b", b.given}, {"a", a.given}};
        assert_ok(context, ridge_map(query, arguments, 2, &out.given));
        fetch_array(context, &out);
        do {
            int64_t own[4];
            for (int axis = 0; axis < b.host.ndim; axis++)
                own[axis] = index[axis + ndim - b.host.ndim] % b.host.shape[axis];
            assert_true(element(&out.host, index) ==
                        element(&a.host, index) * 2.5 - element(&b.host, own));
        } while (next_index(&out.host, index));
        assert_gaps_untouched(&out);
        for (int i = 0; i < 3; i++)
            free_array(context, all[i]);
    }
    ridge_query_free(query);
}

static void *limited_allocator(void *most_bytes, void *block, size_t bytes) {
    free(block);
    return block || bytes > *(size_t *)most_bytes ? NULL : malloc(bytes);
}

/* Tiles and chunks begin in the middle of lines, both short and long. */
TEST(large_uneven_host_arrays_pass_in_pieces) {
    static const int64_t shapes[][3] = {{67, 331, 3}, {5, 7, 1901}, {1301, 3, 17}};
    ridge_query *query = expression(context, "a*2 - b"), *total = expression(context, "sum(a*b)");
    SET(context, gpu_memory, 512 * 1024);
    for (int trial = trial_count(fake_driver() ? 3 : 24); trial > 0; trial--) {
        const int64_t *shape = shapes[trial % RL_COUNT(shapes)];
        const bool in_place = one_in(3);
        test_array a = make_array(RIDGE_I32, 3, shape, ANY_VIEW), b = broadcast_argument(3, shape);
        test_array out = make_array(RIDGE_I32, 3, shape, ANY_VIEW);
        fill_random(&a.host, -9, 9);
        fill_random(&b.host, -99, 99);
        assert_ok(context, ridge_copy(context, &a.host, &out.host));
        SET(context, verify, one_in(2));
        int64_t sum = -1, index[3] = {0};
        const ridge_argument arguments[] = {{"a", in_place ? out.host : a.host}, {"b", b.host}};
        const ridge_array scalar = ridge_dense(&sum, RIDGE_I64, 0, NULL);
        assert_ok(context, ridge_map(total, arguments, 2, &scalar));
        assert_ok(context, ridge_map(query, arguments, 2, &out.host));
        do {
            int64_t own[3];
            for (int axis = 0; axis < b.host.ndim; axis++)
                own[axis] = index[axis + 3 - b.host.ndim] % b.host.shape[axis];
            const double x = element(&a.host, index), y = element(&b.host, own);
            assert_true(element(&out.host, index) == x * 2 - y);
            sum -= (int64_t)(x * y);
        } while (next_index(&out.host, index));
        assert_int_equal(sum, 0);
        assert_gaps_untouched(&out);
        free_array(context, &a);
        free_array(context, &b);
        free_array(context, &out);
    }
    ridge_query_free(query);
    ridge_query_free(total);
}

static void broadcasting_needs_no_memory_of_the_full_shape(void **state) {
    (void)state;
    enum { SIDE = 2000 };
    static double ones[SIDE];
    for (int i = 0; i < SIDE; i++)
        ones[i] = 1;
    size_t most_bytes = 2 << 20;
    const ridge_create_options options = {sizeof options, limited_allocator, &most_bytes};
    ridge_context *context;
    assert_int_equal(ridge_create(&context, &options), RIDGE_OK);
    SET(context, device, RIDGE_DEVICE_CPU);
    SET(context, threads, 2);
    const ridge_argument arguments[] = {{"row", ridge_matrix(ones, RIDGE_F64, 1, SIDE)},
                                        {"column", ridge_matrix(ones, RIDGE_F64, SIDE, 1)}};
    double sum = 0;
    const ridge_array out = ridge_dense(&sum, RIDGE_F64, 0, NULL);
    ridge_query *query = expression(context, "sum(row + column)");
    assert_ok(context, ridge_map(query, arguments, 2, &out));
    assert_true(sum == 2.0 * SIDE * SIDE);
    ridge_query_free(query);
    query = expression(context, "d = row + column; sum(max(d / sum(d, axis=0), axis=1) > 0)");
    assert_ok(context, ridge_map(query, arguments, 2, &out));
    assert_true(sum == SIDE);
    ridge_query_free(query);
    ridge_destroy(context);
}

TEST(the_result_has_the_layout_of_the_largest_argument) {
    float data[6] = {0};
    ridge_argument arguments[] = {{"a", ridge_matrix(data, RIDGE_F32, 2, 3)},
                                  vector("b", data, RIDGE_F32, 3),
                                  vector("unused", data, RIDGE_F32, 5)},
                   out;
    arguments[0].array.strides[0] = 4;
    arguments[0].array.strides[1] = 8;
    ridge_query *query = expression(context, "a < b*2");
    assert_ok(context, ridge_map_shape(query, arguments, 3, &out));
    assert_true(out.is_bool && out.array.type == RIDGE_U8 && out.array.ndim == 2);
    assert_true(out.array.strides[0] == 1 && out.array.strides[1] == 2);
    arguments[1].array.shape[0] = 2;
    assert_refused(context, ridge_map_shape(query, arguments, 3, &out), "does not go with 2x3");
    ridge_query_free(query);
    query = expression(context, "a + unsued");
    assert_refused(context, ridge_map_shape(query, arguments, 3, &out), "did you mean \"unused\"");
    ridge_query_free(query);
}

TEST(out_may_be_an_argument_but_not_overlap_one) {
    int32_t data[] = {1, 2, 3, 0};
    const ridge_argument a = vector("a", data, RIDGE_I32, 3),
                         shifted = vector("", data + 1, RIDGE_I32, 3);
    ridge_query *query = expression(context, "a*a + a");
    assert_ok(context, ridge_map(query, &a, 1, &a.array));
    assert_memory_equal(data, ((int32_t[]){2, 6, 12, 0}), sizeof data);
    assert_refused(context, ridge_map(query, &a, 1, &shifted.array), "overlaps a");
    data[1] = 50000;
    assert_fails(context, ridge_map(query, &a, 1, &a.array), RIDGE_ERROR_DATA, "overflow in row 1");
    ridge_query_free(query);
}

TEST(what_would_be_null_is_an_error) {
    int64_t data[] = {4, 0, 5}, results[3] = {0};
    ridge_argument a = vector("a", data, RIDGE_I64, 3), out = vector("", results, RIDGE_I64, 3);
    ridge_query *query = expression(context, "7 % a");
    assert_fails(context, ridge_map(query, &a, 1, &out.array), RIDGE_ERROR_DATA, "zero in row 1");
    ridge_query_free(query);
    query = expression(context, "max(a) - sum(a*a)");
    out.array.ndim = 0;
    assert_ok(context, ridge_map(query, &a, 1, &out.array));
    assert_int_equal(results[0], -36);
    a.array.shape[0] = 0;
    assert_fails(context, ridge_map(query, &a, 1, &out.array), RIDGE_ERROR_DATA, "no elements");
    ridge_query_free(query);
}

TEST(functions_hold_their_bound_at_every_magnitude) {
    enum { COUNT = 2003 };
    static double doubles[2][COUNT], results[COUNT];
    static float floats[2][COUNT];
    for (int i = 0; i < 2 * COUNT; i++) {
        const double scale = one_in(2) ? 1 : one_in(2) ? 400 : exp2(random_real(-1080, 1025));
        doubles[i % 2][i / 2] = random_real(-2, 2) * scale;
        floats[i % 2][i / 2] =
            (float)(random_real(-2, 2) * (scale > 1 ? pow(scale, 0.125) * 25 : pow(scale, 0.14)));
    }
    SET(context, verify, true);
    for (int i = fake_driver() ? 2 * RL_FUNCTION_COUNT - 1 : 0; i < 2 * RL_FUNCTION_COUNT; i++) {
        const ridge_type type = i % 2 ? RIDGE_F64 : RIDGE_F32;
        const ridge_argument arguments[] = {
            vector("a", i % 2 ? (void *)doubles[0] : floats[0], type, COUNT),
            vector("b", i % 2 ? (void *)doubles[1] : floats[1], type, COUNT),
            vector("", results, type, COUNT)};
        query_text q = {0};
        write_text(&q, i / 2 >= RL_FN_pow ? "%s(a, b)" : "%s(a)", rl_function_names[i / 2]);
        ridge_query *query = expression(context, q.text);
        if (ridge_map(query, arguments, 2, &arguments[2].array))
            fail_msg("%s in %s: %s", q.text, ridge_type_name(type), ridge_message(context));
        ridge_query_free(query);
    }
}

TEST(steps_feed_the_results_back_in_any_layout_and_memory) {
    enum { ROWS = 37, COLUMNS = 150, STEPS = 9 };
    static double u[STEPS + 2][ROWS][COLUMNS];
    ridge_query *query = expression(context, "(u[-1,0] + u[0,2] - old, u)");
    const ridge_map_options options = {sizeof options, RIDGE_BORDER_WRAP,
                                       .update = (const char *[]){"u", "old"}, 2, STEPS};
    assert_int_equal(ridge_map_result_count(query), 2);
    for (int trial = trial_count(test_device() == RIDGE_DEVICE_CPU ? 20 : 2); trial > 0; trial--) {
        test_array arrays[4]; /* Those of steps 0, 1, STEPS and STEPS + 1. */
        for (int i = 0; i < 4; i++) {
            arrays[i] = make_array(RIDGE_F64, 2, (int64_t[]){ROWS, COLUMNS},
                                   random_between(ROW_MAJOR, ANY_VIEW));
            fill_random(&arrays[i].host, -9, 9);
            const ridge_array dense = ridge_matrix(u[i], RIDGE_F64, ROWS, COLUMNS);
            assert_ok(context, ridge_copy(context, &arrays[i].host, &dense));
            place_array(context, &arrays[i], random_memory());
        }
        for (int step = 1; step <= STEPS; step++)
            for (int i = 0; i < ROWS; i++)
                for (int j = 0; j < COLUMNS; j++)
                    u[step + 1][i][j] = u[step][(i + ROWS - 1) % ROWS][j] +
                                        u[step][i][(j + 2) % COLUMNS] - u[step - 1][i][j];
        const ridge_argument arguments[] = {{"old", arrays[0].given}, {"u", arrays[1].given}};
        const ridge_array outs[] = {arrays[3].given, arrays[2].given};
        assert_ok(context, ridge_map_run(query, arguments, 2, outs, 2, &options));
        for (int i = 0; i < 4; i++) {
            int64_t index[2] = {0};
            fetch_array(context, &arrays[i]);
            do
                assert_true(element(&arrays[i].host, index) ==
                            u[i < 2 ? i : STEPS + i - 2][index[0]][index[1]]);
            while (next_index(&arrays[i].host, index));
            assert_gaps_untouched(&arrays[i]);
            free_array(context, &arrays[i]);
        }
    }
    ridge_query_free(query);
}

/* On the CPU it also reaches the loops of each instruction set. */
TEST(reductions_along_axes_agree_with_the_reference) {
    static const char *const texts[] = {"a - mean(a, axis=-1, keepdims=true)",
                                        "argmax(a, axis=0)",
                                        "min(a[0,1,-1], axis=(0, 2))",
                                        "var(a, axis=1)",
                                        "sum(a > 3, axis=(1, 2))",
                                        "argmin(a, axis=2)"};
    static const ridge_type types[] = {RIDGE_F32, RIDGE_F64, RIDGE_U8, RIDGE_I16, RIDGE_I64};
    SET(context, verify, true);
    for (int trial = trial_count(test_device() == RIDGE_DEVICE_CPU ? 90 : 3); trial > 0; trial--) {
        int64_t shape[] = {random_between(1, 12), random_between(1, 12), random_between(1, 12)};
        shape[random_between(0, 2)] = random_between(1, 700);
        test_array a = make_array(types[trial % RL_COUNT(types)], 3, shape,
                                  random_between(ROW_MAJOR, ANY_VIEW));
        fill_random(&a.host, 0, 99);
        ridge_query *query = expression(context, texts[trial % RL_COUNT(texts)]);
        ridge_argument argument = {"a", a.host}, out;
        assert_ok(context, ridge_map_shape(query, &argument, 1, &out));
        assert_ok(context, ridge_alloc(context, &out.array));
        assert_ok(context, ridge_map(query, &argument, 1, &out.array));
        assert_ok(context, ridge_free(context, &out.array));
        ridge_query_free(query);
        free_array(context, &a);
    }
}

TEST(bf16_is_read_and_written) {
    uint16_t data[] = {0x3f80, 0x3f81, 0xc000, 0x7f7f}; /* 1, 1 + 2^-7, -2 and the greatest. */
    const ridge_argument a = vector("a", data, RIDGE_BF16, 4);
    ridge_query *query = expression(context, "a * 1.5");
    assert_ok(context, ridge_map(query, &a, 1, &a.array));
    assert_memory_equal(data, ((uint16_t[]){0x3fc0, 0x3fc2, 0xc040, 0x7f80}), sizeof data);
    ridge_query_free(query);
}

TEST(a_block_is_told_its_halos_and_its_place) {
    int64_t data[3][2] = {{0}}, sums[3];
    const ridge_argument a = {"a", ridge_matrix(data, RIDGE_I64, 3, 2)};
    const ridge_array out = vector("", sums, RIDGE_I64, 3).array;
    ridge_query *query = expression(context, "t = a[-1,0]; sum(t[-2,1] + index(0), axis=1)");
    ridge_dependence axes[RIDGE_MAX_DIMS];
    assert_ok(context, ridge_map_dependences(query, &a, 1, axes, NULL));
    assert_true(axes[0].result_axis == 0 && axes[0].halo == 3 && axes[1].result_axis == -1);
    ridge_map_options options = {sizeof options, .origin = &(int64_t){-1}};
    assert_refused(context, ridge_map_run(query, &a, 1, &out, 1, &options), "go together");
    options.whole_shape = &(int64_t){10};
    assert_ok(context, ridge_map_run(query, &a, 1, &out, 1, &options));
    assert_memory_equal(sums, ((int64_t[]){18, 0, 2}), sizeof sums);
    assert_refused(context, ridge_map_run(query, &a, 1, &out, 2, NULL), "outputs for 2");
    ridge_query_free(query);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(arguments_broadcast_in_any_layout_and_memory),
        CASE(large_uneven_host_arrays_pass_in_pieces),
        cmocka_unit_test(broadcasting_needs_no_memory_of_the_full_shape),
        CASE(the_result_has_the_layout_of_the_largest_argument),
        CASE(out_may_be_an_argument_but_not_overlap_one),
        CASE(what_would_be_null_is_an_error),
        CASE(functions_hold_their_bound_at_every_magnitude),
        CASE(steps_feed_the_results_back_in_any_layout_and_memory),
        CASE(reductions_along_axes_agree_with_the_reference),
        CASE(bf16_is_read_and_written),
        CASE(a_block_is_told_its_halos_and_its_place),
    };
    return RUN_TESTS(tests);
}
