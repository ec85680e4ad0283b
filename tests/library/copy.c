/* ridge_alloc and ridge_copy.
 * Runs on: cpu fake_gpu gpu */
#include "support/arrays.h"

static void try_copy(ridge_context *context, int64_t ndim, const int64_t *shape) {
    const ridge_type type = (ridge_type)random_between(RIDGE_U8, RIDGE_F64);
    test_array source = make_array(type, ndim, shape, (layout)random_between(0, ANY_VIEW));
    test_array target = make_array(type, ndim, shape, (layout)random_between(0, ANY_VIEW));
    fill_random(&source.host, -1e6, 1e6);
    place_array(context, &source, random_memory());
    place_array(context, &target, random_memory());
    assert_ok(context, ridge_copy(context, &source.given, &target.given));
    fetch_array(context, &target);
    assert_same_elements(&source.host, &target.host);
    assert_gaps_untouched(&target);
    free_array(context, &source);
    free_array(context, &target);
}

TEST(any_layout_to_any_other) {
    for (int i = trial_count(150); i > 0; i--) {
        int64_t shape[RIDGE_MAX_DIMS];
        const int64_t ndim = random_between(0, RIDGE_MAX_DIMS);
        for (int axis = 0; axis < ndim; axis++)
            shape[axis] = random_between(1, ndim < 3 ? 48 : ndim < 5 ? 8 : 3);
        try_copy(context, ndim, shape);
    }
}

TEST(enough_for_several_threads_and_chunks) {
    SET(context, threads, 3);
    for (int i = trial_count(3); i > 0; i--)
        try_copy(context, 2, (int64_t[]){random_between(500, 600), random_between(500, 600)});
}

TEST(an_allocation_keeps_the_order_of_the_axes) {
    ridge_array array = ridge_dense(NULL, RIDGE_F32, 3, (int64_t[]){4, 5, 3});
    memcpy(array.strides, (int64_t[]){8, -64, 4096}, 3 * sizeof(int64_t));
    assert_ok(context, ridge_alloc(context, &array));
    assert_memory_equal(array.strides, ((int64_t[]){4, 16, 80}), 3 * sizeof(int64_t));
    ridge_array stale = array;
    assert_ok(context, ridge_free(context, &array));
    assert_null(array.data);
    assert_refused(context, ridge_free(context, &stale), "freed already");
}

TEST(a_copy_neither_converts_nor_reshapes) {
    float a[6] = {0}, b[6];
    const ridge_array source = ridge_matrix(a, RIDGE_F32, 2, 3);
    const ridge_array turned = ridge_matrix(b, RIDGE_F32, 3, 2);
    const ridge_array integers = ridge_matrix(b, RIDGE_I32, 2, 3);
    assert_refused(context, ridge_copy(context, &source, &turned), "3x2");
    assert_refused(context, ridge_copy(context, &source, &integers), "does not convert");
}

/* Two views of one buffer, against marking the bytes that each has. */
TEST(overlap_is_refused_exactly) {
    int refusals = 0;
    for (int i = 0; i < 3000; i++) {
        char buffer[1024] = {0};
        const int64_t shape[] = {random_between(1, 4), random_between(1, 5)};
        ridge_array views[2];
        for (int v = 0; v < 2; v++) {
            views[v] = ridge_dense(buffer + random_between(450, 520), RIDGE_U16, 2, shape);
            views[v].strides[1] = random_between(2, 9) * (one_in(4) ? -1 : 1);
            views[v].strides[0] = random_between(45, 60) * (one_in(4) ? -1 : 1);
        }
        int64_t index[2] = {0};
        do
            set_element(&views[0], index, 0x101);
        while (next_index(&views[0], index));
        bool shared = false;
        do
            shared |= element(&views[1], index) != 0;
        while (next_index(&views[1], index));
        assert_fails(context, ridge_copy(context, &views[0], &views[1]),
                     shared ? RIDGE_ERROR_ARGUMENT : RIDGE_OK, shared ? "overlaps" : "");
        refusals += shared;
    }
    assert_in_range(refusals, 300, 2700);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(any_layout_to_any_other),
        CASE(enough_for_several_threads_and_chunks),
        CASE(an_allocation_keeps_the_order_of_the_axes),
        CASE(a_copy_neither_converts_nor_reshapes),
        CASE(overlap_is_refused_exactly),
    };
    return RUN_TESTS(tests);
}
