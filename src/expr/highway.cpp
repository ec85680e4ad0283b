// Highway's functions hold their accuracy only within a range, and know nothing of infinities, NaN
// or the sign of zero. So each function here says which lanes its vector form serves, and the C
// library does the others, in f64, since Windows' f32 forms are not all within our bound. No lane's
// result depends on its neighbours.
#include "expr/highway.h"

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace {

using namespace hwy::HWY_NAMESPACE;

template <class D> constexpr bool is_f32 = std::is_same_v<TFromD<D>, float>;

template <class D> Vec<D> constant(D d, double value) {
    return Set(d, static_cast<TFromD<D>>(value));
}

// False for NaN.
template <class D> Mask<D> within(D d, Vec<D> x, double low, double high) {
    return And(Ge(x, constant(d, low)), Le(x, constant(d, high)));
}

// Far enough from the type's limits for a square to be normal.
template <class D> Mask<D> is_moderate(D d, Vec<D> x) {
    return is_f32<D> ? within(d, Abs(x), 0x1p-60, 0x1p60) : within(d, Abs(x), 0x1p-500, 0x1p500);
}

template <class D> Mask<D> is_positive(D d, Vec<D> x) {
    using limits = std::numeric_limits<TFromD<D>>;
    return within(d, x, limits::min(), limits::max());
}

template <class D> Mask<D> has_normal_exp(D d, Vec<D> x) {
    return is_f32<D> ? within(d, x, -87, 87) : within(d, x, -706, 706);
}

// The reduction by pi is exact only to a fixed number of places, so it fails near a zero.
template <class D> Mask<D> is_well_reduced(D d, Vec<D> x, Vec<D> y) {
    const Vec<D> size = Abs(x);
    return And(Le(size, constant(d, 39000)),
               Ge(Abs(y), Mul(size, constant(d, is_f32<D> ? 0x1p-16 : 0x1p-40))));
}

// What a function's vector form works in. One that widens f32 has none for f64.
enum class way { own_type, widened_f32, scalar };

// `value` may use d, a and b, and `is_served` also the value y.
#define FUNCTION(name, how, value, is_served, ...)                                                 \
    struct name##_function {                                                                       \
        static constexpr way form = way::how;                                                      \
        template <class D>                                                                         \
        static HWY_INLINE Vec<D> vector([[maybe_unused]] D d, Vec<D> a, [[maybe_unused]] Vec<D> b, \
                                        Mask<D> &served) {                                         \
            const Vec<D> y = value;                                                                \
            served = is_served;                                                                    \
            return y;                                                                              \
        }                                                                                          \
        static double scalar(double a, [[maybe_unused]] double b) {                                \
            return std::name(__VA_ARGS__);                                                         \
        }                                                                                          \
        static constexpr bool is_binary = sizeof #__VA_ARGS__ > sizeof "a";                        \
    };
#define SCALAR(name) FUNCTION(name, scalar, a, FirstN(d, 0), a)

// For an odd function. Zero is common in data, so it is not left to the C library.
#define ODD(f) CopySignToAbs(f(d, Abs(a)), a)
#define IS_ZERO_OR(mask) Or(Eq(a, Zero(d)), mask)

template <class D> HWY_INLINE Vec<D> Cosh(D d, Vec<D> x) {
    const Vec<D> grown = Exp(d, Abs(x)), half = constant(d, 0.5);
    return MulAdd(half, grown, Div(half, grown));
}

template <class D> HWY_INLINE Vec<D> Atan2(D d, Vec<D> y, Vec<D> x) {
    const Vec<D> turn = CopySign(constant(d, 3.14159265358979323846), y);
    return Add(Atan(d, Div(y, x)), IfThenElseZero(Lt(x, Zero(d)), turn));
}

// The whole part of x goes straight into the exponent.
template <class D> HWY_INLINE Vec<D> Exp2(D d, Vec<D> x) {
    const RebindToSigned<D> integers;
    const Vec<D> whole = Round(x);
    const Vec<D> rest = Exp(d, Mul(Sub(x, whole), constant(d, 0.69314718055994530942)));
    constexpr int fraction_bits = std::numeric_limits<TFromD<D>>::digits - 1;
    const Vec<D> low_bits =
        Add(whole, constant(d, 1.5 * static_cast<double>(1LL << fraction_bits)));
    return BitCast(
        d, Add(BitCast(integers, rest), ShiftLeft<fraction_bits>(BitCast(integers, low_bits))));
}

// A step of Newton's method mends what the logarithm loses.
template <class D> HWY_INLINE Vec<D> Cbrt(D d, Vec<D> x) {
    const Vec<D> third = constant(d, 1.0 / 3), guess = Exp(d, Mul(Log(d, x), third));
    return MulAdd(third, Sub(Div(x, Mul(guess, guess)), guess), guess);
}

FUNCTION(sin, own_type, IfThenElse(Eq(a, Zero(d)), a, Sin(d, a)), is_well_reduced(d, a, y), a)
FUNCTION(cos, own_type, Cos(d, a), is_well_reduced(d, a, y), a)
FUNCTION(tan, widened_f32, IfThenElse(Eq(a, Zero(d)), a, Div(Sin(d, a), Cos(d, a))),
         within(d, a, -39000, 39000), a)
FUNCTION(asin, own_type, ODD(Asin), within(d, a, -1, 1), a)
FUNCTION(acos, own_type, Acos(d, a), within(d, a, -1, 1), a)
FUNCTION(atan, own_type, ODD(Atan), IS_ZERO_OR(is_moderate(d, a)), a)
FUNCTION(sinh, own_type, ODD(Sinh), IS_ZERO_OR(And(is_moderate(d, a), has_normal_exp(d, a))), a)
FUNCTION(cosh, own_type, Cosh(d, a), has_normal_exp(d, a), a)
FUNCTION(tanh, own_type, ODD(Tanh), IS_ZERO_OR(is_moderate(d, a)), a)
FUNCTION(asinh, own_type, ODD(Asinh), IS_ZERO_OR(is_moderate(d, a)), a)
FUNCTION(acosh, own_type, Acosh(d, a), And(Ge(a, constant(d, 1)), is_moderate(d, a)), a)
FUNCTION(atanh, own_type, ODD(Atanh),
         IS_ZERO_OR(And(Lt(Abs(a), constant(d, 1)), is_moderate(d, a))), a)
FUNCTION(exp, own_type, Exp(d, a), has_normal_exp(d, a), a)
FUNCTION(exp2, own_type, Exp2(d, a), has_normal_exp(d, a), a)
FUNCTION(expm1, own_type, CopySign(Expm1(d, a), a), has_normal_exp(d, a), a)
FUNCTION(log, own_type, Log(d, a), is_positive(d, a), a)
FUNCTION(log2, own_type, Log2(d, a), is_positive(d, a), a)
FUNCTION(log10, own_type, Log10(d, a), is_positive(d, a), a)
FUNCTION(log1p, own_type, CopySign(Log1p(d, a), a),
         IS_ZERO_OR(And(Gt(a, constant(d, -1)), is_moderate(d, a))), a)
FUNCTION(cbrt, own_type, ODD(Cbrt), is_moderate(d, a), a)
FUNCTION(pow, widened_f32, Exp(d, Mul(b, Log(d, a))),
         And(is_positive(d, a), within(d, Mul(b, Log(d, a)), -700, 700)), a, b)
FUNCTION(atan2, own_type, Atan2(d, a, b), And(is_moderate(d, a), is_moderate(d, b)), a, b)
FUNCTION(hypot, own_type, Sqrt(MulAdd(a, a, Mul(b, b))), is_moderate(d, y), a, b)
SCALAR(erf)
SCALAR(erfc)

template <class D, class T> HWY_INLINE Vec<D> load(D d, const T *values) {
    if constexpr (std::is_same_v<TFromD<D>, T>)
        return LoadU(d, values);
    else
        return PromoteTo(d, LoadU(Rebind<T, D>(), values));
}

template <class D, class T> HWY_INLINE void store(D d, Vec<D> vector, T *values) {
    if constexpr (std::is_same_v<TFromD<D>, T>)
        StoreU(vector, d, values);
    else
        StoreU(DemoteTo(Rebind<T, D>(), vector), Rebind<T, D>(), values);
}

template <class Function, class T>
HWY_INLINE void run_scalar(char *result, const char *first, const char *second, size_t index) {
    T a, b;
    std::memcpy(&a, first + index * sizeof(T), sizeof a);
    std::memcpy(&b, second + index * sizeof(T), sizeof b);
    const T y = static_cast<T>(Function::scalar(a, b));
    std::memcpy(result + index * sizeof(T), &y, sizeof y);
}

// At most one vector. The arrays may be unaligned.
template <class Function, class D, class T>
HWY_INLINE void run_vector(D d, char *result, const char *first, const char *second, size_t count) {
    constexpr size_t lanes = MaxLanes(D());
    T a[lanes] = {}, b[lanes] = {}, y[lanes];
    std::memcpy(a, first, count * sizeof(T));
    std::memcpy(b, second, count * sizeof(T));
    Mask<D> served;
    store(d, Function::vector(d, load(d, a), load(d, b), served), y);
    std::memcpy(result, y, count * sizeof(T));
    if (HWY_LIKELY(AllTrue(d, served)))
        return;
    uint8_t bits[8];
    StoreMaskBits(d, served, bits);
    for (size_t i = 0; i < count; i++)
        if (!(bits[i / 8] >> i % 8 & 1))
            run_scalar<Function, T>(result, first, second, i);
}

template <class Function, class T>
void run(void *result, const void *first, const void *second, int64_t count) {
    char *out = static_cast<char *>(result);
    const char *a = static_cast<const char *>(first);
    const char *b = Function::is_binary ? static_cast<const char *>(second) : a;
    const auto total = static_cast<size_t>(count);
    if constexpr (Function::form == way::scalar ||
                  (Function::form == way::widened_f32 && sizeof(T) == 8)) {
        for (size_t i = 0; i < total; i++)
            run_scalar<Function, T>(out, a, b, i);
    } else {
        const ScalableTag<std::conditional_t<Function::form == way::own_type, T, double>> d;
        constexpr size_t lanes = MaxLanes(decltype(d)());
        size_t at = 0;
        for (; at + lanes * sizeof(T) <= total * sizeof(T); at += lanes * sizeof(T))
            run_vector<Function, std::decay_t<decltype(d)>, T>(d, out + at, a + at, b + at, lanes);
        if (total % lanes)
            run_vector<Function, std::decay_t<decltype(d)>, T>(d, out + at, a + at, b + at,
                                                               total % lanes);
    }
}

} // namespace
HWY_AFTER_NAMESPACE();

#define DEFINE(name, type, T)                                                                      \
    void RL_HIGHWAY_LOOP(name##_##type)(void *result, const void *first, const void *second,       \
                                        int64_t count) {                                           \
        run<name##_function, T>(result, first, second, count);                                     \
    }
#define DEFINE_BOTH(name) DEFINE(name, f32, float) DEFINE(name, f64, double)
RL_HIGHWAY_FUNCTIONS(DEFINE_BOTH)
