/* What ridge_ssim refuses.
 * Runs on: cpu */
#include "support/support.h"

static float pixels[2][12][12], values[2][2];
static ridge_array a, b, map, window;
static ridge_ssim_options options;
static ridge_ssim_result result;

static void reset(void) {
    a = ridge_matrix(pixels[0], RIDGE_F32, 12, 12);
    b = ridge_matrix(pixels[1], RIDGE_F32, 12, 12);
    map = ridge_matrix(values, RIDGE_F32, 2, 2);
    window = ridge_matrix(pixels, RIDGE_F32, 1, 1);
    options = (ridge_ssim_options){.size = sizeof options, .range = 1};
    result = (ridge_ssim_result){.size = sizeof result, .ssim = 42};
}

#define REFUSES(change, words)                                                                     \
    do {                                                                                           \
        reset();                                                                                   \
        change;                                                                                    \
        assert_refused(context, ridge_ssim(context, &a, &b, &map, &result, &options), words);      \
        assert_true(result.ssim == 42);                                                            \
    } while (0)

TEST(bad_arrays_are_named) {
    REFUSES(b.shape[1] = 11, "12x11");
    REFUSES(b.type = RIDGE_U8, "b is u8");
    REFUSES(a.shape[0] = b.shape[0] = 10, "10 rows, fewer than the window's 11");
    REFUSES(a = b = ridge_dense(NULL, RIDGE_U8, 4, (int64_t[]){0, 12, 12, 1}), "empty");
    REFUSES(map.shape[0] = 1, "2x2");
    REFUSES(map.type = RIDGE_U8, "f32 or f64");
    REFUSES(map.data = pixels[1], "map overlaps b");
    REFUSES(result.size = 0, "result->size");
    assert_refused(context, ridge_ssim(context, &a, &b, NULL, NULL, &options), "result is NULL");
}

TEST(bad_options_are_named) {
    REFUSES(options.range = 0, "range");
    REFUSES((options.range = 0, options.c1 = 1), "both c1 and c2");
    REFUSES(options.range = 1e200, "product");
    REFUSES(options.k2 = -1, "k2");
    REFUSES(options.k1 = options.c1 = 1, "both as k and as c");
    REFUSES(options.like = 5, "like");
    REFUSES(options.border = RIDGE_BORDER_CONSTANT, "border");
    REFUSES(options.precision = RIDGE_U8, "precision");
    REFUSES(options.stride = RIDGE_MAX_SSIM_STRIDE + 1, "stride");
    REFUSES(options.has_background = 1, "opacity");
    REFUSES((options.window = &window, options.like = RIDGE_LIKE_SKIMAGE), "two weights");
    REFUSES((options.window = &window, window.shape[0] = 2000, window.strides[0] = 0), "limit");
}

TEST(constants_alone_give_no_psnr) {
    reset();
    options = (ridge_ssim_options){.size = sizeof options, .c1 = 0.01, .c2 = 0.03};
    assert_ok(context, ridge_ssim(context, &a, &b, &map, &result, &options));
    assert_true(result.ssim == 1 && values[1][1] == 1 && isnan(result.psnr) && result.range == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(bad_arrays_are_named),
        CASE(bad_options_are_named),
        CASE(constants_alone_give_no_psnr),
    };
    return RUN_TESTS(tests);
}
