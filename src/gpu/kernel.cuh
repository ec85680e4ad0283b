/* What every kernel builds on. Inline PTX stays in this file, behind plain fallbacks. */
#ifndef RL_GPU_KERNEL_CUH
#define RL_GPU_KERNEL_CUH

#include "base/common.h"

#define DEVICE static __device__ __forceinline__

/* A multiprocessor's most resident threads: ptxas drops a launch bound that asks for more. */
#if __CUDA_ARCH__ == 750
#define RESIDENT_THREADS 1024
#elif (__CUDA_ARCH__ > 800 && __CUDA_ARCH__ < 900) || __CUDA_ARCH__ >= 1100
#define RESIDENT_THREADS 1536
#else
#define RESIDENT_THREADS 2048
#endif
#define FITTING_BLOCKS(threads, blocks)                                                            \
    ((threads) * (blocks) > RESIDENT_THREADS ? RESIDENT_THREADS / (threads) : (blocks))

/* Before Volta, a kernel that takes its argument's address may get a copy of it. */
#if __CUDA_ARCH__ >= 700
#define IN_CONSTANT_MEMORY __grid_constant__
#else
#define IN_CONSTANT_MEMORY
#endif

/* Declares a kernel whose one argument, `p`, is read in place from constant memory. `blocks` is
 * how many should fit on a multiprocessor, which caps the registers. Its symbol begins with
 * ridge_, by which profilers know it. */
#ifdef __CUDACC__
#define KERNEL(name, Parameters, threads, blocks)                                                  \
    extern "C" __global__ void __launch_bounds__(threads, FITTING_BLOCKS(threads, blocks))         \
        ridge_##name(const IN_CONSTANT_MEMORY Parameters p)
#endif

constexpr int WARP = 32;

template <typename T> constexpr ridge_type TYPE_OF = sizeof(T) == 8 ? RIDGE_F64 : RIDGE_F32;

extern __shared__ __align__(16) unsigned char shared_bytes[];

template <typename T> DEVICE T *shared_memory() {
    return reinterpret_cast<T *>(shared_bytes);
}

/* Sixteen bytes, the widest access that one thread can make. */
template <typename T> struct __align__(16) Packet {
    static constexpr int length = 16 / sizeof(T);
    T at[length];
};

template <int VALUE> struct Constant { static constexpr int value = VALUE; };

template <typename To, typename From> DEVICE To bits_as(From value) {
    static_assert(sizeof(To) == sizeof value, "no bit is added or lost");
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

template <typename T> struct Cast {
    template <typename From> __device__ T operator()(From value) const {
        return (T)value;
    }
};

/* Calls visit(Constant<n>()), where n is the nearest to `value` from LOW to HIGH. */
template <int LOW, int HIGH, typename Visit> DEVICE void with_constant(int value, Visit visit) {
    constexpr int MIDDLE = (LOW + HIGH) / 2;
    if constexpr (LOW == HIGH)
        visit(Constant<LOW>());
    else if (value <= MIDDLE)
        with_constant<LOW, MIDDLE>(value, visit);
    else
        with_constant<MIDDLE + 1, HIGH>(value, visit);
}

/* Gives every lane the combination of all the warp's values, always in the same order. */
template <typename T, typename Combine> DEVICE T warp_reduce(T value, Combine combine) {
#pragma unroll
    for (int mask = WARP / 2; mask; mask /= 2)
        value = combine(value, __shfl_xor_sync(~0U, value, mask));
    return value;
}

template <typename T> DEVICE T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

/* From Hopper on, a kernel is launched while its predecessor in the stream is still running,
 * which hides the gap between short kernels. This waits until that one's writes are visible. */
DEVICE void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* Lets the next kernel's blocks take the places that this one's leave. */
DEVICE void admit_later_work() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* sum += word * digit in one instruction. Left to itself, the compiler widens a factor that it
 * reuses and spends four. */
DEVICE void add_product(int64_t &sum, int32_t word, int32_t digit) {
#ifdef __CUDA_ARCH__
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(sum) : "r"(word), "r"(digit));
#else
    sum += (int64_t)word * digit;
#endif
}

DEVICE void add_product(int64_t &sum, uint32_t word, int32_t digit) {
    sum += (int64_t)word * digit;
}

/* Not by way of fabs(value) >= 0, which nvcc 13.0 can take to be always true. */
template <typename T> DEVICE bool is_nan(T value) {
    return value != value; /* NOLINT(misc-redundant-expression) */
}

/* Rounds to even and saturates. NaN becomes 0. */
template <typename T> DEVICE int32_t nearest_int(T value) {
#ifdef __CUDA_ARCH__
    if constexpr (sizeof(T) == 4)
        return __float2int_rn(value);
    else
        return is_nan(value) ? 0 : __double2int_rn(value);
#else
    return is_nan(value) ? 0 : (int32_t)rint(fmin(fmax((double)value, -0x1p31), 0x1p31 - 1));
#endif
}

/* The low word of a pair that is shifted by less than 32 bits. */
DEVICE uint32_t shift_right(uint32_t low, uint32_t high, unsigned bits) {
#ifdef __CUDA_ARCH__
    return __funnelshift_r(low, high, bits);
#else
    return (uint32_t)(((uint64_t)high << 32 | low) >> bits % 32);
#endif
}

/* Four values saturated to bytes, with the first lowest. */
DEVICE uint32_t pack_bytes(const int32_t *values) {
    uint32_t word = 0;
#if __CUDA_ARCH__ >= 720
    for (int i = 2; i >= 0; i -= 2)
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
            : "+r"(word)
            : "r"(values[i + 1]), "r"(values[i]));
#else
    for (int i = 0; i < 4; i++)
        word |= (uint32_t)min(max(values[i], 0), 255) << 8 * i;
#endif
    return word;
}

/* Good to one rounding, for a normal value whose reciprocal is normal too. */
DEVICE float quick_reciprocal(float value) {
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    return 1 / value;
#endif
}

/* The lesser or the greater, with -0 below 0, and one and the same NaN if either is any. */
template <bool LEAST> DEVICE float extreme_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
    if (LEAST)
        asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    else
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#else
    if (a == b)
        return (bits_as<int32_t>(a) < 0) == LEAST ? a : b;
    return a != a || b != b ? nanf("") : LEAST ? fminf(a, b) : fmaxf(a, b);
#endif
}

/* Code for 8.0 also runs on GPUs whose f64 tensor cores are no faster than their FMAs. */
#if __CUDA_ARCH__ == 900
constexpr bool HAS_F64_TENSOR_CORES = true;
#else
constexpr bool HAS_F64_TENSOR_CORES = false;
#endif

/* Where that holds, a warp adds a 16 x 4 matrix times a 4 x 8 one to its sums. Lane 4g + m gives
 * column m of the first's rows g and g + 8, and row m of the second's column g. It has the columns
 * 2m and 2m + 1 of the sums' row g, and then of row g + 8. */
DEVICE void add_matrix_product(double (&sums)[4], double upper, double lower, double right) {
#if __CUDA_ARCH__ == 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(upper), "d"(lower), "d"(right));
#endif
}

/* Makes the compiler load these words together, even where it sees a use for only one at a time. */
template <int COUNT> DEVICE void keep_together(uint32_t (&words)[COUNT]) {
#ifdef __CUDA_ARCH__
    if constexpr (COUNT == 2)
        asm("" : "+r"(words[0]), "+r"(words[1]));
    if constexpr (COUNT == 4)
        asm("" : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3]));
#endif
}

/* Keeps the compiler from putting a word's computation off until a branch that uses it, which
 * would hold all of its arguments in registers. */
DEVICE void compute_here([[maybe_unused]] uint32_t &word) {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+r"(word));
#endif
}

/* Asks the level-2 cache for the memory around an address. */
DEVICE void prefetch_line(const void *address) {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#else
    (void)address;
#endif
}

/* Starts a copy from global to shared memory that holds no register while it is in flight. */
template <typename T> DEVICE void copy_async(T *target, const T *source) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = (unsigned)__cvta_generic_to_shared(target);
    if (sizeof(T) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(source));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(source),
                     "n"(sizeof(T)));
#else
    *target = *source;
#endif
}

/* A barrier after which every thread's copy_async is complete. */
DEVICE void sync_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

#endif
