#include "support/scene.h"

#include "base/hash.h"
#include "support/arrays.h"

ridge_array *add_input(scene *s, ridge_type type, int64_t rows, int64_t columns, int low,
                       int high) {
    ridge_array *array = &s->originals[s->count++];
    *array = ridge_dense(NULL, type, columns ? 2 : 1, (int64_t[]){rows, columns});
    assert_ok(s->keeper, ridge_alloc(s->keeper, array));
    int64_t index[RIDGE_MAX_DIMS] = {0};
    uint64_t bits = (uint64_t)s->count;
    do {
        bits = rl_hash_word(bits, (uint64_t)index[0]);
        set_element(array, index, low + (int)(bits % (uint64_t)(high - low + 1)));
    } while (next_index(array, index));
    return array;
}

ridge_array *add_output(scene *s, ridge_type type, int64_t rows, int64_t columns) {
    s->is_output[s->count] = true;
    return add_input(s, type, rows, columns, 1, 9);
}

void note(scene *s, double value) {
    outcome *got = &s->got;
    if (got->count == got->capacity) {
        got->capacity = 2 * got->capacity + 64;
        double *values = realloc(got->values, (size_t)got->capacity * sizeof value);
        if (!values)
            abort();
        got->values = values;
    }
    got->values[got->count++] = value;
}

ridge_status note_array(scene *s, ridge_context *context, const ridge_array *array) {
    if (!array->shape[0])
        return RIDGE_OK;
    ridge_array host = *array;
    host.memory = RIDGE_MEMORY_HOST;
    RL_TRY(ridge_alloc(context, &host));
    const ridge_status status = ridge_copy(context, array, &host);
    int64_t index[RIDGE_MAX_DIMS] = {0};
    for (bool more = !status; more; more = next_index(&host, index))
        note(s, element(&host, index));
    ridge_free(context, &host);
    return status;
}

static void place(scene *s, int index, const staging *how) {
    ridge_array *array = &s->arrays[index];
    *array = s->originals[index];
    array->memory = how->memory;
    if (how->expanse) {
        /* The arrays interleave, each in its own part of every mebibyte. */
        array->data = how->expanse + index * RL_MIB / MOST_SCENE_ARRAYS;
        array->strides[0] = (EXPANSE_BYTES / RL_MIB - 1) / rl_max(array->shape[0] - 1, 1) * RL_MIB;
    } else {
        assert_ok(s->keeper, ridge_alloc(s->keeper, array));
    }
    assert_ok(s->keeper, ridge_copy(s->keeper, &s->originals[index], array));
}

bool reset_scene(scene *s) {
    for (int i = 0; i < s->count; i++)
        if (s->is_output[i] && ridge_copy(s->keeper, &s->originals[i], &s->arrays[i]))
            return false;
    return true;
}

static bool collect_outputs(scene *s) {
    for (int i = 0; i < s->count; i++)
        if (s->is_output[i] && note_array(s, s->keeper, &s->arrays[i]))
            return false;
    return reset_scene(s);
}

bool open_scene(scene *s, const scenario *what, staging how) {
    if (what->traits & HOST_ONLY && how.memory != RIDGE_MEMORY_HOST)
        return false;
    *s = (scene){what, how};
    assert_int_equal(ridge_create(&s->keeper, NULL), RIDGE_OK);
    SET(s->keeper, device, RIDGE_DEVICE_CPU);
    what->set(s);
    for (int i = 0; i < s->count; i++)
        place(s, i, &(staging){RIDGE_MEMORY_HOST});
    SET(s->keeper, verify, true);
    assert_ok(s->keeper, play_scene(s, s->keeper));
    SET(s->keeper, verify, false);
    assert_true(collect_outputs(s) && s->got.count);
    s->expected = s->got;
    s->got = (outcome){0};
    for (int i = 0; i < s->count; i++)
        place(s, i, &how);
    return true;
}

void close_scene(scene *s) {
    ridge_destroy(s->keeper);
    free(s->got.values);
    free(s->expected.values);
}

ridge_status play_scene(scene *s, ridge_context *context) {
    s->got.count = 0;
    RL_TRY(s->scenario->play(s, context));
    return ridge_synchronize(context);
}

/* Only fractions, such as a score, depend on the device. */
static bool agrees(double got, double expected) {
    const bool are_whole = got == trunc(got) && expected == trunc(expected);
    return fabs(got - expected) <= (are_whole ? 0 : 2e-5 * fmax(1, fabs(expected)));
}

bool review_scene(scene *s) {
    bool is_right = collect_outputs(s) && s->got.count == s->expected.count;
    for (int64_t i = 0; i < s->got.count && is_right; i++)
        is_right = agrees(s->got.values[i], s->expected.values[i]);
    return is_right;
}
