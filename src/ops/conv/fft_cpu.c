/* The method of fft.h on the CPU. A cell is a band of rows, RL_FFT_COLUMNS wide. */
#include "ops/conv/butterflies.h"
#include "ops/conv/cpu.h"

#include <math.h>

enum {
    LINE_VALUES = 1024,
    PITCH = LINE_VALUES + RL_CACHE_LINE / sizeof(real), /* An odd number of cache lines. */
    TILE_BYTES = 2048,                                  /* Of a line, so that all fit in L2. */
    TILE_STEPS = 4,
    MOST_CELLS = TILE_BYTES / sizeof(real) / RL_FFT_COLUMNS,
    MOST_BANDS = (RL_FFT_ROWS + RL_BAND_ROWS - 1) / RL_BAND_ROWS,
    /* A run is a vector from each stride of a cell. A tap one stride further on then needs the
     * same vectors but one, and most loads are unaligned and slow. */
    RUN_VECTORS = RL_FFT_COLUMNS / RL_FFT_TAP_STRIDE,
    RUN_TAPS = RL_FFT_CPU_TAPS / RL_FFT_TAP_STRIDE,
};

typedef struct scratch_memory {
    real pixels[RL_FFT_ROWS * PITCH];
    real sums[RL_FFT_ROWS * PITCH];
    real squares[PITCH]; /* Of the norms of the pixels' columns. */
    real errors[PITCH];  /* Of the outputs' columns; first the largest such squares. */
} scratch_memory;

/* The outputs of one transform. */
typedef struct tile_state {
    const rl_conv_plan *plan;
    rl_image image, out;
    int64_t first_row, rows;
    rl_strip strip;
    scratch_memory *memory;
    rl_lookahead ahead;
    bool has_signs; /* Without a negative pixel or weight, a second pass would find the same. */
} tile_state;

SIMD_INLINE real magnitude(real value) {
    return SIMD_PICK(fabsf, fabs)(value);
}

static bool has_negative(const real *values, int64_t count) {
    SIMD_PICK(int32_t, int64_t) found = 0;
    for (int64_t x = 0; x < count; x++)
        found += values[x] < 0;
    return found;
}

/* Rows beyond those that the outputs need are zero. */
static void load_block(tile_state *t, int64_t top, int64_t rows, const rl_strip *strip,
                       bool absolute) {
    const int64_t width = rl_round_up(strip->columns * strip->channels, VEC_LANES);
    real *restrict squares = t->memory->squares;
    memset(squares, 0, (size_t)width * sizeof(real));
    for (int64_t y = 0; y < RL_FFT_ROWS; y++) {
        real *line = t->memory->pixels + y * PITCH;
        if (y >= rows) {
            memset(line, 0, (size_t)width * sizeof(real));
            continue;
        }
        rl_load_line(line, &t->image, top + y, strip);
        if (!t->has_signs)
            t->has_signs = has_negative(line, width);
        for (int64_t x = 0; x < width && absolute; x++)
            line[x] = magnitude(line[x]);
        for (int64_t x = 0; x < width; x += VEC_LANES)
            vec_store(squares + x,
                      vec_fma(vec_load(line + x), vec_load(line + x), vec_load(squares + x)));
    }
    for (int64_t x = 0; x < width; x++)
        squares[x] = squares[x] == squares[x] ? squares[x] : INFINITY;
    for (int64_t x = 0; x < width; x += VEC_LANES)
        transform_columns(t->memory->pixels + x, PITCH, t->plan->kernel.spare, false);
}

static void note_largest_squares(const tile_state *t, int64_t taps) {
    const int64_t channels = t->strip.channels, width = t->strip.columns * channels;
    real *restrict largest = t->memory->errors;
    for (int64_t j = 0; j < taps; j++) {
        const real *restrict squares = t->memory->squares + j * channels;
        for (int64_t x = 0; x < width; x++)
            largest[x] = squares[x] > largest[x] ? squares[x] : largest[x];
    }
}

enum { IMAGINARY = RL_FFT_POINTS * PITCH }; /* From a point's real part. */

/* Adds `count` taps, one stride apart, for each of the first taps from `first` to before `end`. */
SIMD_INLINE void add_taps(complex_vec *sums, const real *in, const rl_taps *taps, int64_t first,
                          int64_t end, const int count) {
    const int64_t stride = RL_FFT_TAP_STRIDE * taps->spacing;
    for (int64_t j = first; j < end; j++) {
        const real *weights = taps->weights + 2 * j, *source = in + j * taps->spacing;
        SIMD_UNROLL
        for (int x = 0; x < RUN_VECTORS + count - 1; x++) {
            const complex_vec value = {vec_in_register(vec_load(source + x * stride)),
                                       vec_in_register(vec_load(source + x * stride + IMAGINARY))};
            SIMD_UNROLL
            for (int k = 0; k < count; k++)
                if (x >= k && x - k < RUN_VECTORS)
                    sums[x - k] = add_complex_product(
                        sums[x - k], vec_splat(weights[2 * k * RL_FFT_TAP_STRIDE]),
                        vec_splat(weights[2 * k * RL_FFT_TAP_STRIDE + 1]), value);
        }
    }
}

/* The taps are `whole` strides and a part of one. */
SIMD_INLINE void filter_run(real *out, const real *in, const rl_taps *taps, bool accumulate,
                            const int whole) {
    const int64_t stride = RL_FFT_TAP_STRIDE * taps->spacing;
    const int64_t part = taps->columns - whole * RL_FFT_TAP_STRIDE;
    complex_vec sums[RUN_VECTORS];
    SIMD_UNROLL
    for (int v = 0; v < RUN_VECTORS; v++)
        sums[v] = accumulate ? (complex_vec){vec_load(out + v * stride),
                                             vec_load(out + v * stride + IMAGINARY)}
                             : (complex_vec){0};
    add_taps(sums, in, taps, 0, part, whole + 1);
    if (whole)
        add_taps(sums, in, taps, part, RL_FFT_TAP_STRIDE, whole);
    SIMD_UNROLL
    for (int v = 0; v < RUN_VECTORS; v++) {
        vec_store(out + v * stride, sums[v].re);
        vec_store(out + v * stride + IMAGINARY, sums[v].im);
    }
}

/* Applies `count` lines of the spectrum along each frequency, for whole cells. */
static void filter_block(tile_state *t, real *sums, const real *spectrum, int64_t count,
                         bool accumulate) {
    _Static_assert(RUN_TAPS == 4, "a case for each");
    const int64_t channels = t->strip.channels, whole = (count - 1) / RL_FFT_TAP_STRIDE;
    real weights[2 * RL_FFT_CPU_TAPS];
    const rl_taps taps = {weights, 1, count, 0, channels};
    for (int64_t point = 0; point < RL_FFT_POINTS; point++) {
        for (int64_t j = 0; j < count; j++)
            memcpy(weights + 2 * j, spectrum + j * RL_FFT_ROWS + 2 * point, 2 * sizeof(real));
        for (int64_t cell = 0; cell < t->strip.columns; cell += RL_FFT_COLUMNS) {
            rl_lookahead_step(&t->ahead);
            for (int64_t x = 0; x < RL_FFT_TAP_STRIDE * channels; x += VEC_LANES) {
                const int64_t at = point * PITCH + cell * channels + x;
                const real *in = t->memory->pixels + at;
                if (whole == 0)
                    filter_run(sums + at, in, &taps, accumulate, 0);
                else if (whole == 1)
                    filter_run(sums + at, in, &taps, accumulate, 1);
                else if (whole == 2)
                    filter_run(sums + at, in, &taps, accumulate, 2);
                else
                    filter_run(sums + at, in, &taps, accumulate, 3);
            }
        }
    }
}

/* Returns the first line of results, and leaves their errors in the scratch memory. */
static const real *convolve(tile_state *t, bool absolute) {
    const rl_conv_plan *plan = t->plan;
    const rl_weights *kernel = &plan->kernel;
    const int64_t width = t->strip.columns * t->strip.channels, block_rows = plan->fft.block_rows;
    const int64_t taps = RL_FFT_CPU_TAPS;
    const real *twiddles = kernel->spare;
    const real *spectrum = twiddles + (absolute ? plan->fft.absolute_line : 1) * RL_FFT_ROWS;
    real *errors = t->memory->errors;
    real *sums = t->memory->sums;
    memset(errors, 0, (size_t)width * sizeof(real));
    for (int64_t i = 0; i < kernel->rows; i += block_rows, spectrum += plan->fft.taps * RL_FFT_ROWS)
        for (int64_t j = 0; j < kernel->columns; j += taps) {
            const int64_t count = rl_min(taps, kernel->columns - j);
            const rl_strip strip = {t->strip.first_column - plan->left + j,
                                    t->strip.columns + count - 1, t->strip.channels};
            load_block(t, t->first_row - plan->above + i,
                       t->rows + rl_min(block_rows, kernel->rows - i) - 1, &strip, absolute);
            note_largest_squares(t, count);
            filter_block(t, sums, spectrum + j * RL_FFT_ROWS, count, i || j);
        }
    for (int64_t x = 0; x < width; x += VEC_LANES)
        transform_columns(sums + x, PITCH, twiddles, true);
    for (int64_t x = 0; x < width; x++)
        errors[x] = (real)plan->fft.error_per_norm *
                    SIMD_PICK(sqrtf, sqrt)(errors[x] + (real)plan->fft.least_square);
    return sums + (block_rows - 1) * PITCH;
}

SIMD_INLINE bool all_pass(const real *values, const real *errors, int64_t rows, int64_t count,
                          real least_per_error, const bool may_round) {
    /* Adding this leaves no bits for a fraction. A value too large for it passes the first test,
     * or else has an error above a half. */
    const real shifter = SIMD_PICK(0x1.8p23F, 0x1.8p52);
    SIMD_PICK(int32_t, int64_t) failures = 0;
    for (int64_t y = 0; y < rows; y++, values += PITCH)
        for (int64_t x = 0; x < count; x++) {
            const real fraction = values[x] - ((values[x] + shifter) - shifter);
            const bool is_large = magnitude(values[x]) > least_per_error * errors[x];
            const bool rounds_surely = magnitude(fraction) + errors[x] < (real)0.499;
            failures += !(is_large | (may_round & rounds_surely));
        }
    return !failures;
}

/* Clears the bit of each cell that passes, where the tile's strip starts at the bit `first`.
 * Returns the bits that any band has left. */
static unsigned test_cells(const tile_state *t, const real *values, bool may_round, int first,
                           unsigned *doubts) {
    const int64_t width = t->strip.columns * t->strip.channels;
    const int64_t cell = RL_FFT_COLUMNS * t->strip.channels;
    const real least = (real)t->plan->fft.least_per_error;
    unsigned left = 0;
    for (int64_t y = 0; y < t->rows; y += RL_BAND_ROWS, left |= *doubts++)
        for (int64_t x = 0; x < width; x += cell) {
            const unsigned bit = 1U << (first + x / cell);
            const real *corner = values + y * PITCH + x, *errors = t->memory->errors + x;
            const int64_t rows = rl_min(RL_BAND_ROWS, t->rows - y), count = rl_min(cell, width - x);
            if (*doubts & bit &&
                (all_pass(corner, errors, rows, count, least, false) ||
                 (may_round && all_pass(corner, errors, rows, count, least, true))))
                *doubts &= ~bit;
        }
    return left;
}

/* The columns of `count` cells from `first` on. */
static rl_strip cells_of(rl_strip strip, int64_t first, int64_t count) {
    return (rl_strip){strip.first_column + first * RL_FFT_COLUMNS,
                      rl_min(count * RL_FFT_COLUMNS, strip.columns - first * RL_FFT_COLUMNS),
                      strip.channels};
}

/* Stores every output, and leaves in `doubts` a bit for each cell of each band that must be done
 * again. */
static void attempt(tile_state t, unsigned *doubts) {
    const real *values = convolve(&t, false);
    for (int64_t y = 0; y < t.rows; y++)
        rl_store_line(&t.out, t.first_row + y, &t.strip, values + y * PITCH, t.plan->rounding,
                      t.plan->streams_output);
    for (int band = 0; band < MOST_BANDS; band++)
        doubts[band] = (1U << rl_ceil_div(t.strip.columns, RL_FFT_COLUMNS)) - 1;
    const unsigned left = test_cells(&t, values, rl_is_integer(t.out.type), 0, doubts);
    if (!left || !t.has_signs)
        return;
    const int first = __builtin_ctz(left), end = 32 - __builtin_clz(left);
    t.strip = cells_of(t.strip, first, end - first);
    test_cells(&t, convolve(&t, true), false, first, doubts);
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_conv_plan *plan = job->plan;
    const rl_box outputs = rl_outputs_of(job, tile->box);
    const int64_t end = outputs.first[RL_ROW] + outputs.count[RL_ROW], step = plan->unit_rows;
    tile_state t = {
        .plan = plan,
        .image = rl_conv_input(job, tile->views, tile->box, 0),
        .out = rl_conv_output(job, tile->views, tile->box),
        .strip = {outputs.first[RL_COLUMN], outputs.count[RL_COLUMN], outputs.count[RL_CHANNEL]},
        .memory = tile->scratch,
        .has_signs = plan->fft.absolute_line > 1,
    };
    const rl_strip under = {t.strip.first_column - plan->left,
                            t.strip.columns + plan->kernel.columns - 1, t.strip.channels};
    const int64_t runs = rl_ceil_div(t.strip.columns, RL_FFT_COLUMNS);
    for (t.first_row = outputs.first[RL_ROW]; t.first_row < end; t.first_row += step) {
        t.rows = rl_min(step, end - t.first_row);
        t.ahead =
            rl_look_ahead(&t.image, t.first_row - plan->above + step + plan->kernel.rows - 1,
                          rl_min(step, end - t.first_row - step), &under, RL_FFT_POINTS * runs);
        unsigned doubts[MOST_BANDS];
        attempt(t, doubts);
        for (int64_t y = 0; y < t.rows; y += RL_BAND_ROWS)
            for (unsigned left = doubts[y / RL_BAND_ROWS]; left; left &= left + (left & -left)) {
                const int first = __builtin_ctz(left);
                const rl_strip run = cells_of(t.strip, first, __builtin_ctz(~(left >> first)));
                rl_box cells = outputs;
                cells.first[RL_ROW] = t.first_row + y;
                cells.count[RL_ROW] = rl_min(RL_BAND_ROWS, t.rows - y);
                cells.first[RL_COLUMN] = run.first_column;
                cells.count[RL_COLUMN] = run.columns;
                rl_conv_directly(job, tile, &cells);
            }
    }
    if (plan->streams_output)
        vec_stream_fence();
}

void rl_conv_prepare_fft(rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    job->cpu.kernel = "FFT";
    job->cpu.run = run_tile;
    job->cpu.flops =
        2 * plan->cpu_fft_fmas * (double)rl_element_count(&job->operands[RL_CONV_OUT].array) +
        job->flops * rl_conv_failing_share(&job->operands[RL_CONV_IMAGE].array, plan->fft_margin);
    job->cpu.tile[RL_ROW] = TILE_STEPS;
    job->cpu.tile[RL_COLUMN] = rl_max(MOST_CELLS / job->cpu.tile[RL_CHANNEL], 1);
    job->cpu.grain[RL_ROW] = 1;
    /* A narrow tile transforms the columns that it shares with the next one in vain. */
    job->cpu.grain[RL_COLUMN] = rl_min(2, job->cpu.tile[RL_COLUMN]);
    job->cpu.scratch_bytes = rl_max(job->cpu.scratch_bytes, sizeof(scratch_memory));
}
