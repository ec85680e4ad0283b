/* Every kernel on small arrays whose rows lie so far apart that offsets pass 32 bits, whether they
 * count bytes or elements. Only the pages that hold the rows are touched.
 * Runs on: every_isa fake_gpu gpu */
#include "support/pages.h"
#include "support/scene.h"

static void play_all(ridge_context *context, ridge_memory memory, char *expanse) {
    for (const scenario *what = scenarios; what->name; what++) {
        scene s;
        /* From the host, the GPU sees only packed rows. */
        if ((fake_driver() && memory == RIDGE_MEMORY_HOST && what->traits & ANOTHER_KERNEL) ||
            !open_scene(&s, what, (staging){memory, 3, expanse}))
            continue;
        if (play_scene(&s, context) || !review_scene(&s))
            fail_msg("%s is wrong: %s", what->name, ridge_message(context));
        close_scene(&s);
    }
}

TEST(on_the_host) {
    char *expanse = reserve_pages(EXPANSE_BYTES);
    if (!expanse || !open_pages(expanse, EXPANSE_BYTES))
        skip();
    use_huge_pages(expanse, EXPANSE_BYTES, false);
    play_all(context, RIDGE_MEMORY_HOST, expanse);
    release_pages(expanse, EXPANSE_BYTES);
}

TEST(on_the_gpu) {
    ridge_array expanse = {NULL, RIDGE_U8, RIDGE_MEMORY_GPU, 1, {EXPANSE_BYTES}};
    /* Below full effort a checker is at work, which would shadow every byte. */
    if (test_device() != RIDGE_DEVICE_GPU || trial_count(100) < 100 ||
        ridge_alloc(context, &expanse) == RIDGE_ERROR_GPU_MEMORY)
        skip();
    play_all(context, RIDGE_MEMORY_GPU, expanse.data);
}

int main(void) {
    const struct CMUnitTest tests[] = {CASE(on_the_host), CASE(on_the_gpu)};
    return RUN_TESTS(tests);
}
