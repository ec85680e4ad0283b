/* Loops, forks and unloading leave nothing behind: memory, threads, descriptors or GPU handles.
 * Runs on: cpu fake_gpu */
#include "support/scene.h"

#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct holdings {
    int64_t heap_bytes, threads, descriptors, gpu_bytes, gpu_handles;
} holdings;

static int64_t entries_in(const char *path) {
    DIR *folder = opendir(path);
    int64_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static holdings holdings_now(void) {
    const fake_control *fake = fake_driver();
    const struct mallinfo2 heap = mallinfo2();
    return (holdings){(int64_t)(heap.uordblks + heap.hblkhd), entries_in("/proc/self/task"),
                      entries_in("/proc/self/fd"), fake ? fake->memory_in_use : 0,
                      fake ? fake->live_handles : 0};
}

static void assert_no_growth(const holdings *before) {
    /* What malloc keeps at hand counts as in use. */
    enum { CACHED_BYTES = 16384 };
    /* A thread stays on the list for a moment after it has been joined. */
    for (int i = 0; i < 1000 && holdings_now().threads > before->threads; i++)
        usleep(1000);
    const holdings after = holdings_now();
    assert_in_range(after.heap_bytes, 0, before->heap_bytes + CACHED_BYTES);
    assert_in_range(after.threads, 0, before->threads);
    assert_int_equal(after.descriptors, before->descriptors);
    assert_int_equal(after.gpu_bytes, before->gpu_bytes);
    assert_int_equal(after.gpu_handles, before->gpu_handles);
}

static void *count_blocks(void *user, void *block, size_t bytes) {
    *(int64_t *)user += block ? -1 : 1;
    free(block);
    return block ? NULL : malloc(bytes);
}

TEST(a_context_holds_no_more_after_many_plays_than_after_one) {
    int64_t blocks = 0;
    ridge_context *own;
    const ridge_create_options options = {sizeof options, count_blocks, &blocks};
    assert_int_equal(ridge_create(&own, &options), RIDGE_OK);
    SET(own, device, test_device());
    SET(own, threads, 1);
    for (const scenario *what = scenarios; what->name; what++) {
        scene s;
        open_scene(&s, what, (staging){RIDGE_MEMORY_HOST, 1});
        assert_ok(own, play_scene(&s, own));
        const holdings before = holdings_now();
        const int64_t blocks_before = blocks;
        for (int i = 0; i < trial_count(fake_driver() ? 2 : 100); i++)
            assert_ok(own, play_scene(&s, own));
        assert_no_growth(&before);
        assert_int_equal(blocks, blocks_before);
        close_scene(&s);
    }
    ridge_destroy(own);
    assert_int_equal(blocks, 0);
}

TEST(a_million_small_calls) {
    float pixels[9] = {1, 0, 0, 0, 2, 0, 0, 0, 3}, out[9] = {0};
    const ridge_array a = ridge_matrix(pixels, RIDGE_F32, 3, 3);
    const ridge_array x = ridge_matrix(pixels, RIDGE_F32, 3, 1);
    const ridge_array triangle = ridge_matrix(pixels, RIDGE_F32, 1, 9);
    const ridge_array b = ridge_matrix(out, RIDGE_F32, 3, 3);
    const ridge_array y = ridge_matrix(out, RIDGE_F32, 3, 1);
    const ridge_mesh mesh = {sizeof mesh, &triangle};
    ridge_tetrahedra_result volume = {.size = sizeof volume};
    ridge_query *sum;
    assert_ok(context, ridge_map_parse(context, "a + a", &sum));
    holdings before = {0};
    for (int round = 0; round <= trial_count(fake_driver() ? 100 : 200000); round++) {
        assert_ok(context, ridge_conv(context, &a, &x, &b, NULL));
        assert_ok(context, ridge_matvec(context, &a, &x, &y, NULL));
        assert_ok(context, ridge_tetrahedra(context, &mesh, NULL, &volume, NULL));
        assert_ok(context, ridge_map(sum, &(ridge_argument){"a", a}, 1, &b));
        assert_refused(context, ridge_copy(context, &a, &y), "shape");
        if (!round)
            before = holdings_now();
    }
    assert_no_growth(&before);
    assert_true(volume.signed_sum == 1 && out[8] == 6);
    ridge_query_free(sum);
}

/* The child has the parent's context, but neither its workers nor its GPU. */
static bool child_goes_on(scene *s, ridge_context *context) {
    alarm(120);
    const int64_t descriptors = holdings_now().descriptors;
    const bool is_right = !play_scene(s, context) && review_scene(s);
    ridge_destroy(context);
    return is_right && holdings_now().descriptors == descriptors;
}

TEST(every_operation_goes_on_in_a_forked_child) {
    SET(context, threads, 4);
    if (fake_driver())
        prefer_gpu(context);
    for (const scenario *what = scenarios; what->name; what++) {
        scene s;
        if (what->traits & ANOTHER_KERNEL)
            continue;
        open_scene(&s, what, (staging){RIDGE_MEMORY_HOST, fake_driver() ? 1 : 64});
        assert_ok(context, play_scene(&s, context));
        assert_true(review_scene(&s));
        const holdings before = holdings_now();
        const pid_t child = fork();
        if (!child)
            _exit(!child_goes_on(&s, context));
        int status = -1;
        waitpid(child, &status, 0);
        assert_int_equal(status, 0);
        assert_no_growth(&before);
        close_scene(&s);
    }
}

#define LOADED(library, name) ((__typeof__(name) *)dlsym(library, #name))

/* Has the shared library start its workers, and unloads it. */
static void load_use_and_unload(void) {
    static float image[512][512], out[512][512];
    const ridge_array in = ridge_matrix(image, RIDGE_F32, 512, 512);
    const ridge_array kernel = ridge_matrix(image, RIDGE_F32, 3, 3);
    const ridge_array target = ridge_matrix(out, RIDGE_F32, 512, 512);
    const int64_t threads = holdings_now().threads;
    void *library = dlopen(SHARED_LIBRARY, RTLD_NOW);
    assert_non_null(library);
    ridge_context *own;
    const ridge_settings settings = {sizeof settings, RIDGE_DEVICE_CPU, .threads = 4};
    assert_int_equal(LOADED(library, ridge_create)(&own, NULL), RIDGE_OK);
    assert_int_equal(LOADED(library, ridge_configure)(own, &settings), RIDGE_OK);
    assert_int_equal(LOADED(library, ridge_conv)(own, &in, &kernel, &target, NULL), RIDGE_OK);
    assert_true(holdings_now().threads > threads);
    LOADED(library, ridge_destroy)(own);
    assert_int_equal(dlclose(library), 0);
    assert_null(dlopen(SHARED_LIBRARY, RTLD_NOW | RTLD_NOLOAD));
}

TEST(unloading_ends_the_workers_and_the_handlers_of_fork) {
    holdings before = holdings_now();
    load_use_and_unload();
    before.heap_bytes = holdings_now().heap_bytes;
    for (int i = 0; i < trial_count(100); i++) {
        assert_no_growth(&before);
        load_use_and_unload();
    }
    const pid_t child = fork();
    if (!child)
        _exit(0);
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(a_context_holds_no_more_after_many_plays_than_after_one),
        CASE(a_million_small_calls),
        CASE(every_operation_goes_on_in_a_forked_child),
        CASE(unloading_ends_the_workers_and_the_handlers_of_fork),
    };
    return RUN_TESTS(tests);
}
