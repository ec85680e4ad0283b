/* Long loops keep calling the progress callback, and stop when it says so. The measure is the work
 * between two calls, and not the time.
 * Runs on: cpu fake_gpu */

#include "support/arrays.h"

typedef struct watcher {
    int calls_at_end, last_at_end;
    double latest;
} watcher;

/* `verify` comes once the progress has reached 1. */
static int watch(void *user, double fraction) {
    watcher *w = user;
    assert_true(fraction >= w->latest && fraction <= 1);
    w->latest = fraction;
    w->calls_at_end += fraction == 1;
    return w->last_at_end && w->calls_at_end >= w->last_at_end;
}

static ridge_array zeros(ridge_context *context, ridge_type type, int64_t rows, int64_t columns) {
    ridge_array array = ridge_matrix(NULL, type, rows, columns);
    assert_ok(context, ridge_alloc(context, &array));
    memset(array.data, 0, (size_t)(rows * columns * ridge_type_size(type)));
    return array;
}

static void watch_with(ridge_context *context, watcher *w) {
    SET(context, progress, watch);
    SET(context, progress_user, w);
}

/* Each job is a tile or two, of millions of terms. */
TEST(the_references_poll_within_a_tile) {
    const ridge_array image = zeros(context, RIDGE_F32, 32, 128);
    const ridge_array out = zeros(context, RIDGE_F32, 32, 128);
    const ridge_array kernel = zeros(context, RIDGE_F32, 40, 40);
    const ridge_array line = zeros(context, RIDGE_U8, 1, 3000000);
    const ridge_array sums[] = {zeros(context, RIDGE_I64, 1, 1), zeros(context, RIDGE_F64, 1, 1)};
    const ridge_ssim_options options = {
        .size = sizeof options, .range = 1, .border = RIDGE_BORDER_REPLICATE};
    ridge_ssim_result result = {.size = sizeof result};
    SET(context, device, RIDGE_DEVICE_CPU);
    SET(context, threads, 1);
    SET(context, verify, 1);
    for (int job = 0; job < 4; job++) {
        watcher w = {.last_at_end = 6};
        watch_with(context, &w);
        const ridge_status status = job == 2 ? ridge_conv(context, &image, &kernel, &out, NULL)
                                    : job == 3
                                        ? ridge_ssim(context, &image, &out, NULL, &result, &options)
                                        : ridge_matvec(context, &line, &line, &sums[job], NULL);
        assert_fails(context, status, RIDGE_ERROR_CANCELLED, "cancelled");
        assert_int_equal(w.calls_at_end, 6);
    }
}

static int stop_at_second(void *user, double fraction) {
    return fraction < 1 && ++*(int *)user == 2;
}

TEST(a_convolution_polls_between_blocks_of_weights) {
    const ridge_array pixel = zeros(context, RIDGE_F32, 1, 1),
                      out = zeros(context, RIDGE_F32, 1, 1);
    const ridge_array kernel = zeros(context, RIDGE_F32, 3000, 1);
    int calls = 0;
    SET(context, device, RIDGE_DEVICE_CPU);
    SET(context, progress, stop_at_second);
    SET(context, progress_user, &calls);
    assert_fails(context, ridge_conv(context, &pixel, &kernel, &out, NULL), RIDGE_ERROR_CANCELLED,
                 "");
}

TEST(ssim_polls_within_the_block_of_a_wide_window) {
    const ridge_array image = zeros(context, RIDGE_F32, 64, 64);
    const ridge_array window = zeros(context, RIDGE_F32, 64, 64);
    ((float *)window.data)[0] = 1;
    const ridge_ssim_options options = {.size = sizeof options, .range = 1, .window = &window};
    ridge_ssim_result result = {.size = sizeof result};
    int calls = 0;
    SET(context, device, RIDGE_DEVICE_CPU);
    SET(context, progress, stop_at_second);
    SET(context, progress_user, &calls);
    assert_fails(context, ridge_ssim(context, &image, &image, NULL, &result, &options),
                 RIDGE_ERROR_CANCELLED, "");
}

TEST(a_large_copy_can_be_cancelled) {
    ridge_array source = zeros(context, RIDGE_U8, 1, 1 << 15);
    source.shape[0] = 1 << 10;
    source.strides[0] = 0;
    ridge_array target = ridge_matrix(NULL, RIDGE_U8, 1 << 10, 1 << 15);
    target.memory = test_device() == RIDGE_DEVICE_GPU ? RIDGE_MEMORY_GPU : RIDGE_MEMORY_HOST;
    assert_ok(context, ridge_alloc(context, &target));
    int calls = 0;
    SET(context, progress, stop_at_second);
    SET(context, progress_user, &calls);
    assert_fails(context, ridge_copy(context, &source, &target), RIDGE_ERROR_CANCELLED, "");
}

/* The matrix is fetched for the CPU before the first tile runs. */
TEST(a_transfer_within_a_call_can_be_cancelled) {
    if (test_device() != RIDGE_DEVICE_GPU)
        skip();
    ridge_array a = ridge_matrix(NULL, RIDGE_U8, 2048, 2048);
    a.memory = RIDGE_MEMORY_GPU;
    assert_ok(context, ridge_alloc(context, &a));
    const ridge_array x = zeros(context, RIDGE_U8, 1, 2048), y = zeros(context, RIDGE_I64, 1, 2048);
    int calls = 0;
    SET(context, device, RIDGE_DEVICE_CPU);
    SET(context, progress, stop_at_second);
    SET(context, progress_user, &calls);
    assert_fails(context, ridge_matvec(context, &a, &x, &y, NULL), RIDGE_ERROR_CANCELLED, "");
    assert_true(report_of(context).downloaded_bytes < 2048 * 2048);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(the_references_poll_within_a_tile),
        CASE(a_convolution_polls_between_blocks_of_weights),
        CASE(ssim_polls_within_the_block_of_a_wide_window),
        CASE(a_large_copy_can_be_cancelled),
        CASE(a_transfer_within_a_call_can_be_cancelled),
    };
    return RUN_TESTS(tests);
}
