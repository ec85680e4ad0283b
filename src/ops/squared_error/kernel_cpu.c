#include "cpu/simd.h"
#include "ops/squared_error/squared_error.h"
#include "window/image.h"

#if SIMD_BITS == 64

static double sum_bytes(const uint8_t *a, const uint8_t *b, int64_t count) {
    int32_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const int16_t difference = (int16_t)(a[i] - b[i]);
        sum += difference * difference;
    }
    return sum;
}

enum { LANES = 4 * VEC_LANES };

#define DEFINE_SUM(tag, T, ...)                                                                    \
    SIMD_INLINE double square_##tag(const char *a, const char *b) {                                \
        T x, y;                                                                                    \
        memcpy(&x, a, sizeof x);                                                                   \
        memcpy(&y, b, sizeof y);                                                                   \
        return ((double)x - y) * ((double)x - y);                                                  \
    }                                                                                              \
    SIMD_INLINE double sum_##tag(const char *a, int64_t a_stride, const char *b, int64_t b_stride, \
                                 int64_t count) {                                                  \
        double lanes[LANES] = {0}, total = 0;                                                      \
        int64_t i = 0;                                                                             \
        for (; i + LANES <= count; i += LANES)                                                     \
            for (int lane = 0; lane < LANES; lane++)                                               \
                lanes[lane] += square_##tag(a + (i + lane) * a_stride, b + (i + lane) * b_stride); \
        for (int lane = 0; lane < LANES && i; lane++)                                              \
            total += lanes[lane];                                                                  \
        for (; i < count; i++)                                                                     \
            total += square_##tag(a + i * a_stride, b + i * b_stride);                             \
        return total;                                                                              \
    }
#define PIXELS(X) RL_INTEGER_PIXELS(X) X(RIDGE_F32, float, ) X(RIDGE_F64, double, )
PIXELS(DEFINE_SUM)

static double sum(const char *a, int64_t a_stride, const char *b, int64_t b_stride, int64_t count,
                  ridge_type type) {
    const bool is_dense = a_stride == rl_size_of(type) && b_stride == a_stride;
    if (type == RIDGE_U8 && is_dense)
        return sum_bytes((const uint8_t *)a, (const uint8_t *)b, count);
#define CALL(tag, T, ...)                                                                          \
    if (type == (tag))                                                                             \
        return is_dense ? sum_##tag(a, sizeof(T), b, sizeof(T), count)                             \
                        : sum_##tag(a, a_stride, b, b_stride, count);
    PIXELS(CALL)
    return 0;
}

const rl_squares_cpu SIMD_NAME(rl_squares_kernels) = {sum};

#endif
