/* A tile is computed a band of rows at a time, from a buffer of lines that slides down the image.
 * The buffer holds pixels; for a separable kernel it holds their horizontal sums. */
#include "ops/conv/cpu.h"

enum {
    MOST_BLOCK_ROWS = 128,
    /* With several blocks of weights the tile's sums must wait in scratch memory. */
    BLOCKED_TILE_ROWS = 8 * RL_BAND_ROWS,
    LINE_VALUES = RL_PITCH - VEC_LANES, /* rl_load_line writes one vector more. */
};

typedef struct tile_state {
    const rl_conv_plan *plan;
    rl_image image, out;
    int64_t first_row, rows;
    rl_strip strip; /* Of the output. */
    int64_t width;  /* Values in one of its lines. */
    real *lines;
    real *pixels; /* A band on its way into the horizontal sums. */
    real *sums;
} tile_state;

/* A block of the kernel, by its first row and column. */
typedef struct block {
    int64_t row, column;
    rl_taps taps;
} block;

static bool is_blocked(const rl_conv_plan *plan) {
    return plan->planes > 1 || plan->cpu_block_rows < plan->kernel.rows ||
           (!plan->kernel.separable && plan->cpu_block_columns < plan->kernel.columns);
}

static int64_t line_count(const rl_conv_plan *plan) {
    return RL_BAND_ROWS + plan->cpu_block_rows - 1;
}

/* The pixels under `columns` weights from the kernel's column `first` on. */
static rl_strip input_strip(const tile_state *t, int64_t first, int64_t columns) {
    return (rl_strip){t->strip.first_column - t->plan->left + first, t->strip.columns + columns - 1,
                      t->strip.channels};
}

static void load_pixels(const tile_state *t, real *lines, int64_t row, int64_t rows,
                        const rl_strip *strip) {
    for (int64_t y = 0; y < rows; y++)
        rl_load_line(lines + y * RL_PITCH, &t->image, row + y, strip);
}

static void load_horizontal_sums(const tile_state *t, real *lines, int64_t row, int64_t rows,
                                 rl_lookahead *ahead) {
    const rl_conv_plan *plan = t->plan;
    for (int64_t y = 0; y < rows; y += RL_BAND_ROWS) {
        const int64_t band = rl_min(RL_BAND_ROWS, rows - y);
        for (int64_t j = 0; j < plan->kernel.columns; j += plan->cpu_block_columns) {
            const rl_taps taps = {(const real *)plan->kernel.values + plan->kernel.rows + j, 1,
                                  rl_min(plan->cpu_block_columns, plan->kernel.columns - j), 0,
                                  t->strip.channels};
            const rl_strip strip = input_strip(t, j, taps.columns);
            load_pixels(t, t->pixels, row + y, band, &strip);
            rl_filter(lines + y * RL_PITCH, t->pixels, band, t->width, &taps, j > 0, ahead);
        }
    }
}

static void apply_block(const tile_state *t, const block *b, bool is_first, bool is_last) {
    const rl_conv_plan *plan = t->plan;
    const int64_t overlap = b->taps.rows - 1, top = t->first_row - plan->above + b->row;
    const rl_strip strip =
        input_strip(t, b->column, plan->kernel.separable ? plan->kernel.columns : b->taps.columns);
    const int64_t steps = rl_ceil_div(t->width, VEC_LANES) * (plan->kernel.separable ? 2 : 1);

    for (int64_t y = 0; y < t->rows; y += RL_BAND_ROWS) {
        const int64_t band = rl_min(RL_BAND_ROWS, t->rows - y), kept = y ? overlap : 0;
        for (int64_t i = 0; i < kept; i++)
            memcpy(t->lines + i * RL_PITCH, t->lines + (i + RL_BAND_ROWS) * RL_PITCH,
                   sizeof(real) *
                       (size_t)rl_min(strip.columns * strip.channels + VEC_LANES, RL_PITCH));
        /* The next band's pixels, and the lines that this band's stores would wait for. */
        rl_lookahead ahead[] = {
            rl_look_ahead(&t->image, top + y + band + overlap,
                          rl_min(RL_BAND_ROWS, t->rows - y - band), &strip, steps),
            rl_look_ahead(&t->out, t->first_row + y, is_last && !plan->streams_output ? band : 0,
                          &t->strip, steps)};
        real *fresh = t->lines + kept * RL_PITCH;
        if (plan->kernel.separable)
            load_horizontal_sums(t, fresh, top + y + kept, band + overlap - kept, ahead);
        else
            load_pixels(t, fresh, top + y + kept, band + overlap - kept, &strip);

        real *sums = t->sums + (is_first && is_last ? 0 : y * RL_PITCH);
        rl_filter(sums, t->lines, band, t->width, &b->taps, !is_first, ahead);
        for (int64_t i = 0; i < band && is_last; i++)
            rl_store_line(&t->out, t->first_row + y + i, &t->strip, sums + i * RL_PITCH,
                          plan->rounding, plan->streams_output);
    }
}

/* Returns false if the call is cancelled. */
static bool apply_plane(const tile_state *t, const rl_tile *tile, int64_t plane) {
    const rl_conv_plan *plan = t->plan;
    /* What is left of a separable kernel after the horizontal sums is one column. */
    const int64_t rows = plan->kernel.rows;
    const int64_t columns = plan->kernel.separable ? 1 : plan->kernel.columns;
    const real *weights = (const real *)plan->kernel.values + plane * rows * columns;
    for (int64_t i = 0; i < rows; i += plan->cpu_block_rows)
        for (int64_t j = 0; j < columns; j += plan->cpu_block_columns) {
            const bool is_first = !plane && !i && !j;
            if (!is_first && rl_tile_is_cancelled(tile))
                return false;
            const rl_taps taps = {weights + i * columns + j, rl_min(plan->cpu_block_rows, rows - i),
                                  rl_min(plan->cpu_block_columns, columns - j), columns,
                                  t->strip.channels};
            apply_block(t, &(block){i, j, taps}, is_first,
                        plane + 1 == plan->planes && i + taps.rows == rows &&
                            j + taps.columns == columns);
        }
    return true;
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    const rl_conv_plan *plan = job->plan;
    tile_state t = {
        .plan = plan,
        .out = rl_conv_output(job, tile->views, box),
        .first_row = box->first[RL_ROW],
        .rows = box->count[RL_ROW],
        .strip = {box->first[RL_COLUMN], box->count[RL_COLUMN], box->count[RL_CHANNEL]},
        .width = box->count[RL_COLUMN] * box->count[RL_CHANNEL],
        .lines = tile->scratch,
    };
    t.pixels = t.lines + line_count(plan) * RL_PITCH;
    t.sums = is_blocked(plan) ? t.pixels + RL_BAND_ROWS * RL_PITCH : t.pixels;

    for (int64_t plane = 0; plane < plan->planes; plane++) {
        t.image = rl_conv_input(job, tile->views, box, plane);
        if (!apply_plane(&t, tile, plane))
            return;
    }
    if (plan->streams_output)
        vec_stream_fence();
}

static int64_t most_columns(const rl_job *job) {
    const rl_conv_plan *plan = job->plan;
    return LINE_VALUES / job->cpu.tile[RL_CHANNEL] - (plan->cpu_block_columns - 1);
}

void rl_conv_directly(const rl_job *job, const rl_tile *tile, const rl_box *outputs) {
    const int64_t columns = outputs->count[RL_COLUMN];
    const int64_t piece = rl_even_piece(columns, most_columns(job));
    rl_box part = *outputs;
    rl_tile narrowed = *tile;
    narrowed.box = &part;
    for (int64_t x = 0; x < columns; x += piece, part.first[RL_COLUMN] += piece) {
        part.count[RL_COLUMN] = rl_min(piece, columns - x);
        run_tile(job, &narrowed);
    }
}

static void prepare(rl_job *job, rl_conv_plan *plan) {
    const int64_t channels = rl_channels_together(&job->operands[RL_CONV_IMAGE].array);
    const int64_t line_columns = LINE_VALUES / channels;
    plan->cpu_block_rows = rl_even_piece(plan->kernel.rows, MOST_BLOCK_ROWS);
    plan->cpu_block_columns = rl_even_piece(plan->kernel.columns, line_columns / 2);

    job->cpu.kernel = plan->kernel.separable ? "tuned separable" : "tuned direct";
    job->cpu.run = run_tile;
    /* A row's sums load a vector for each FMA, and a lone row has no others to hide that behind.
     * Moving a value through the lines costs about as much as 16 weights. */
    const int64_t reloads = plan->kernel.rows == 1 ? 2 : plan->kernel.separable;
    const int64_t extra = plan->planes * (16 + reloads * plan->kernel.columns);
    job->cpu.flops = job->flops * (1 + (double)extra / (double)plan->kernel.count);
    job->cpu.tile[RL_BATCH] = job->cpu.grain[RL_BATCH] = 1;
    job->cpu.tile[RL_CHANNEL] = job->cpu.grain[RL_CHANNEL] = channels;
    job->cpu.tile[RL_ROW] =
        is_blocked(plan) ? BLOCKED_TILE_ROWS : job->knobs[RL_KNOB_CONV_BANDS] * RL_BAND_ROWS;
    /* A separable kernel sums the rows that a tile shares with the next one twice. */
    job->cpu.grain[RL_ROW] =
        plan->kernel.separable
            ? rl_min(rl_round_up(2 * plan->kernel.rows, RL_BAND_ROWS), job->cpu.tile[RL_ROW])
            : RL_BAND_ROWS;
    job->cpu.tile[RL_COLUMN] = most_columns(job);
    job->cpu.grain[RL_COLUMN] = rl_min(4 * RL_CACHE_LINE / sizeof(real), job->cpu.tile[RL_COLUMN]);
    const int64_t lines =
        line_count(plan) + RL_BAND_ROWS + (is_blocked(plan) ? BLOCKED_TILE_ROWS : 0);
    job->cpu.scratch_bytes = lines * RL_PITCH * (int64_t)sizeof(real);
    if (plan->cpu_fft_fmas)
        rl_conv_prepare_fft(job);
    else if (plan->is_narrow)
        rl_conv_prepare_narrow(job);
    else if (plan->planes == 1)
        rl_conv_prepare_small(job, plan);
}

const rl_conv_cpu SIMD_NAME(rl_conv_kernels) = {prepare, rl_conv_directly};
