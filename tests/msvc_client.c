/* A program for MSVC's ABI, which scripts/test-wine links with the import library alone. It has no
 * C runtime, so it starts here. */
#include <ridgeline.h>

int _fltused; // NOLINT(bugprone-reserved-identifier): the ABI asks for it where there are floats.

__declspec(dllimport) void ExitProcess(unsigned status);

void start(void) {
    static float pixels[3] = {4, 5, 6}, weights[3] = {1, 1, 1}, sums[3];
    ridge_array image = ridge_matrix(pixels, RIDGE_F32, 1, 3);
    ridge_array kernel = ridge_matrix(weights, RIDGE_F32, 1, 3);
    ridge_array out = ridge_matrix(sums, RIDGE_F32, 1, 3);
    ridge_context *context;
    const int fails = ridge_create(&context, 0) || ridge_conv(context, &image, &kernel, &out, 0);
    ridge_destroy(context);
    ExitProcess(fails || sums[0] != 9 || sums[1] != 15 || sums[2] != 11);
}
