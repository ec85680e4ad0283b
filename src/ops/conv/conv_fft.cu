/* The method of fft.h on the GPU. A block's outputs are one cell. It transforms 32 columns of
 * pixels at a time, a lane for each, and every thread then adds what they give to two runs of
 * outputs at one frequency, which it keeps in registers. */
#include "ops/conv/tile.cuh"
#include "window/column.cuh"

constexpr int RADIX = RL_FFT_RADIX, POINTS = RL_FFT_POINTS, RUN = RL_FFT_TAP_GROUP;
constexpr int PITCH = WARP + 1, HALVES = RL_FFT_COLUMNS / WARP;
static_assert(RL_FFT_THREADS == RADIX * WARP && RL_FFT_THREADS == POINTS * WARP / RUN,
              "a thread for each set of points, and for each run");

template <typename T> struct __align__(2 * sizeof(T)) Complex {
    T re, im;

    __device__ Complex plus_product(Complex w, Complex value) const {
        return {fma(-w.im, value.im, fma(w.re, value.re, re)),
                fma(w.im, value.re, fma(w.re, value.im, im))};
    }
};

/* Three rounds from `node` down, or back up to it. */
template <bool INVERSE, typename T>
DEVICE void transform_points(Complex<T> (&points)[RADIX], const Complex<T> *twiddles, int node) {
#pragma unroll
    for (int round = 0; round < 3; round++) {
        const int depth = INVERSE ? 2 - round : round, half = RADIX / 2 >> depth;
#pragma unroll
        for (int i = 0; i < RADIX; i++) {
            if (i & half)
                continue;
            const Complex<T> w = twiddles[(node << depth) + i / (2 * half)];
            const Complex<T> a = points[i], b = points[i + half], d = {a.re - b.re, a.im - b.im};
            if (INVERSE) {
                points[i] = {a.re + b.re, a.im + b.im};
                points[i + half] = {fma(w.im, d.im, w.re * d.re), fma(-w.im, d.re, w.re * d.im)};
            } else {
                points[i] = a.plus_product(w, b);
                points[i + half] = a.plus_product({-w.re, -w.im}, b);
            }
        }
    }
}

template <typename T> struct Cell {
    struct Shared {
        Complex<T> points[POINTS][PITCH];
        Complex<T> twiddles[POINTS];
        T squares[RADIX][WARP];
    };
    static_assert(sizeof(Shared) <= RL_FFT_ROWS * (2 * RL_CONV_RUN_BYTES + RL_FFT_DIRECT_BYTES),
                  "the direct sums' tile has room for it");

    const Parameters &p;
    const Tile &tile;
    Shared &shared = *shared_memory<Shared>();
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    const int point = threadIdx.x % POINTS, run = threadIdx.x / POINTS * RUN;
    Complex<T> sums[HALVES][RUN] = {};
    T largest_square = 0, lowest_pixel = 0;

    /* The pass on neighbouring points, in place. */
    template <bool INVERSE> __device__ void transform_neighbours() {
        Complex<T> points[RADIX];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            points[i] = shared.points[warp * RADIX + i][lane];
        transform_points<INVERSE>(points, shared.twiddles, RADIX + warp);
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            shared.points[warp * RADIX + i][lane] = points[i];
    }

    /* Leaves the transforms of the patch's columns from x on in shared memory. */
    __device__ void transform(const Patch &patch, int x, bool absolute) {
        T pixels[2 * RADIX], square = 0;
        load_column<RADIX>(pixels, p.image, patch.plane, patch.row + warp, patch.column + x + lane,
                           x + lane < patch.columns ? (patch.rows - warp + RADIX - 1) / RADIX : 0);
#pragma unroll
        for (T &pixel : pixels) {
            lowest_pixel = fmin(lowest_pixel, pixel);
            pixel = absolute ? fabs(pixel) : pixel;
            square = fma(pixel, pixel, square);
        }
        Complex<T> points[RADIX];
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            points[i] = {pixels[i], pixels[i + RADIX]};
        __syncthreads();
        transform_points<false>(points, shared.twiddles, 1);
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            shared.points[warp + i * RADIX][lane] = points[i];
        shared.squares[warp][lane] = square;
        transform_neighbours<false>();
        square = 0;
#pragma unroll
        for (int i = 0; i < RADIX; i++)
            square += shared.squares[i][lane];
        largest_square = square < INFINITY ? fmax(largest_square, square) : (T)INFINITY;
        __syncthreads();
    }

    /* Output r takes column c with the tap c - r. These are the taps FIRST to LAST. */
    template <int FIRST, int LAST>
    DEVICE void add_taps(Complex<T> (&outputs)[RUN], const Complex<T> (&columns)[RUN],
                         const Complex<T> *taps) {
#pragma unroll
        for (int tap = FIRST; tap <= LAST; tap++) {
            const Complex<T> weight = taps[tap * POINTS];
#pragma unroll
            for (int r = 0; r < RUN; r++)
                if (r + tap >= 0 && r + tap < RUN)
                    outputs[r] = outputs[r].plus_product(weight, columns[r + tap]);
        }
    }

    __device__ void filter(const Complex<T> *spectrum, int x) {
#pragma unroll 1
        for (int first = 0; first < WARP; first += RUN) {
            Complex<T> columns[RUN];
#pragma unroll
            for (int c = 0; c < RUN; c++)
                columns[c] = shared.points[point][first + c];
#pragma unroll
            for (int half = 0; half < HALVES; half++) {
                const int tap = x + first - (half * WARP + run);
                if (tap > 0 && tap <= p.fft.taps)
                    add_taps<1 - RUN, -1>(sums[half], columns, spectrum + tap * POINTS + point);
                if (tap >= 0 && tap < p.fft.taps)
                    add_taps<0, RUN - 1>(sums[half], columns, spectrum + tap * POINTS + point);
            }
        }
    }

    __device__ void add_up(bool absolute) {
        const auto *spectrum = static_cast<const Complex<T> *>(p.spectrum);
        if (threadIdx.x < POINTS)
            shared.twiddles[threadIdx.x] = spectrum[threadIdx.x];
        spectrum += (absolute ? p.fft.absolute_line : 1) * POINTS;
#pragma unroll 1
        for (int i = 0; i < p.kernel_rows; i += p.fft.block_rows, spectrum += p.fft.taps * POINTS) {
            const Patch patch =
                tile.under(p, i, 0, min(p.fft.block_rows, p.kernel_rows - i), p.kernel_columns);
#pragma unroll 1
            for (int x = 0; x < patch.columns; x += WARP) {
                transform(patch, x, absolute);
                filter(spectrum, x);
            }
        }
    }

    /* Transforms the sums back, stores them unless they are `absolute`, and says if all pass. */
    __device__ bool finish(T error, bool absolute) {
        const T least = error * (T)p.fft.least_per_error;
        const T most_fraction = absolute || !rl_is_integer(p.out.type) ? 0 : (T)0.499 - error;
        const int top = warp - (p.fft.block_rows - 1);
        unsigned rows = 0;
#pragma unroll
        for (int i = 0; i < 2 * RADIX; i++)
            rows |= ((unsigned)(top + i * RADIX) < (unsigned)tile.out.rows) << i;
        unsigned doubts = 0;
#pragma unroll 1
        for (int x = lane; x < RL_FFT_COLUMNS; x += WARP) {
            __syncthreads();
#pragma unroll
            for (int r = 0; r < RUN; r++) {
                shared.points[point][run + r] = sums[0][r];
                sums[0][r] = sums[1][r];
            }
            transform_neighbours<true>();
            __syncthreads();
            if (x >= tile.out.columns)
                continue;
            Complex<T> points[RADIX];
#pragma unroll
            for (int i = 0; i < RADIX; i++)
                points[i] = shared.points[warp + i * RADIX][lane];
            transform_points<true>(points, shared.twiddles, 1);
            T values[2 * RADIX];
            unsigned small = 0;
#pragma unroll
            for (int i = 0; i < 2 * RADIX; i++) {
                values[i] = i < RADIX ? points[i].re : points[i - RADIX].im;
                small |= !(fabs(values[i]) > least) << i;
            }
            if (small & rows)
#pragma unroll
                for (int i = 0; i < 2 * RADIX; i++)
                    small &= ~((fabs(values[i] - rint(values[i])) < most_fraction) << i);
            doubts |= small & rows;
            if (!absolute)
                store_column<RADIX>(p.out, tile.out.plane, tile.out.row + top, tile.out.column + x,
                                    values, rows, p.rounds_away);
        }
        return !__syncthreads_or(doubts);
    }
};

template <typename T> DEVICE void sum_directly(const Parameters &p, const Tile &tile) {
    using Plain = Sums<T, RL_FFT_THREADS / RL_FFT_ROWS>;
    constexpr int WIDTH = Plain::WIDTH;
    for (int x = 0; x < tile.out.columns; x += WIDTH) {
        Tile part = tile;
        part.out.column += x;
        part.out.columns = min(tile.out.columns - x, WIDTH);
        const Blocks<Plain> blocks{p, part, RL_FFT_ROWS - (p.block_rows - 1)};
        blocks.sum();
        blocks.store();
    }
}

template <typename T> DEVICE void convolve_by_fft(const Parameters &p) {
    const Tile tile(p, RL_FFT_COLUMNS, rl_fft_step(&p.fft));
    await_earlier_work();
#pragma unroll 1
    for (int absolute = 0; absolute < 2; absolute++) {
        Cell<T> cell{p, tile};
        cell.add_up(absolute);
        const T square = warp_reduce(cell.largest_square, [](T a, T b) { return fmax(a, b); });
        if (square == INFINITY)
            break;
        if (cell.finish((T)p.fft.error_per_norm * sqrt(square + (T)p.fft.least_square), absolute))
            return;
        if (p.fft.absolute_line == 1 && !__syncthreads_or(cell.lowest_pixel < 0))
            break;
    }
    sum_directly<T>(p, tile);
}

KERNEL(conv_fft_f32, Parameters, RL_FFT_THREADS, 3) {
    convolve_by_fft<float>(p);
}

KERNEL(conv_fft_f64, Parameters, RL_FFT_THREADS, 2) {
    convolve_by_fft<double>(p);
}
