/* Percentiles of small windows by comparator networks, with an output in each lane. */
#include "ops/window/cpu.h"
#include "ops/window/median.h"

#include "cpu/simd/integers.h"

#if SIMD_BITS == 64

enum {
    WIRE_BYTES = 256,
    CACHE_BYTES = 40 << 10,
    LEAST_LINE_BYTES = 1 << 10,
    TILE_ROWS = 256,
    MOST_SIDE = 5
};

typedef struct workspace {
    char wires[RL_MOST_NETWORK_INPUTS][WIRE_BYTES];
    const char *inputs[RL_MOST_NETWORK_INPUTS]; /* The window's elements, for a row of outputs. */
    const char *newest, *next_input, *next_output;
    /* The results, a square's sorted runs, and a ring of keys for each plane. */
    _Alignas(RL_CACHE_LINE) char lines[];
} workspace;

static int64_t lines_before_ring(const rl_window_plan *plan) {
    return 1 + (rl_is_small_median(plan) ? plan->elements : 0);
}

static int64_t pitch_of(const rl_job *job) {
    const rl_window_plan *plan = job->plan;
    const int64_t columns = job->cpu.tile[RL_COLUMN] + plan->slide.window.size[RL_COLUMN] - 1;
    const int64_t bytes = columns * job->cpu.tile[RL_CHANNEL] * plan->keys.width + WIRE_BYTES;
    return (rl_ceil_div(bytes, RL_CACHE_LINE) | 1) * RL_CACHE_LINE;
}

SIMD_INLINE void order_lanes(ivec *low, ivec *high, const int width) {
    const ivec least = ivec_min(*low, *high, width);
#ifdef __AVX512F__
    /* One instruction, which another port takes. */
    *high = _mm512_ternarylogic_epi64(*low, *high, least, 0x96);
#else
    *high = ivec_max(*low, *high, width);
#endif
    *low = least;
}

#define ORDER(low, high) order_lanes(&(low), &(high), width)

/* Each run of a row is sorted once, for all the windows that hold it. A ring has `side` lines for
 * each row: the lowest of each run, and so on. */
SIMD_INLINE void median_of_square(const rl_ranked_tile *t, workspace *w, int64_t pitch, int64_t y,
                                  const int width, const int side) {
    const int64_t pixel_bytes = t->output.channels * width, bytes = t->output.columns * pixel_bytes;
    const char *const next_input = w->next_input, *const next_output = w->next_output;
    const char *newest = w->newest;
    char *results = w->lines, *sorted[MOST_SIDE];
    SIMD_UNROLL
    for (int i = 0; i < side; i++)
        sorted[i] = results + pitch + (y + i) % side * side * VEC_BYTES;
    for (int64_t at = 0; at < bytes; at += VEC_BYTES) {
        const int64_t place = at * side * side;
        __builtin_prefetch(next_input + at, 0, 2);
        __builtin_prefetch(next_output + at, 0, 2);
        ivec run[MOST_SIDE], square[MOST_SIDE][MOST_SIDE];
        SIMD_UNROLL
        for (int j = 0; j < side; j++)
            run[j] = ivec_load(newest + at + j * pixel_bytes);
        RL_SORT_SIDE(ORDER, run, side);
        SIMD_UNROLL
        for (int j = 0; j < side; j++) {
            ivec_store(sorted[0] + place + j * VEC_BYTES, square[j][0] = run[j]);
            SIMD_UNROLL
            for (int i = 1; i < side; i++)
                square[j][i] = ivec_load(sorted[i] + place + j * VEC_BYTES);
            RL_SORT_SIDE(ORDER, square[j], side);
        }
        RL_MEDIAN_OF_SORTED(ORDER, square, side);
        ivec_store(results + at, square[side / 2][side / 2]);
    }
}

SIMD_INLINE void run_network(const rl_window_plan *plan, workspace *w, int64_t bytes,
                             const int width) {
    const rl_comparator *const first = plan->comparators, *const end =
                                                              first + plan->comparator_count;
    for (int64_t at = 0; at < bytes; at += WIRE_BYTES) {
        for (int64_t i = 0, count = plan->elements; i < count; i++)
            memcpy(w->wires[i], w->inputs[i] + at, WIRE_BYTES);
        for (const rl_comparator *each = first; each < end; each++) {
            char *lows = w->wires[each->low], *highs = w->wires[each->high];
            SIMD_UNROLL
            for (int x = 0; x < WIRE_BYTES; x += VEC_BYTES) {
                ivec low = ivec_load(lows + x), high = ivec_load(highs + x);
                ORDER(low, high);
                ivec_store(lows + x, low);
                ivec_store(highs + x, high);
            }
        }
        memcpy(w->lines + at, w->wires[plan->rank], WIRE_BYTES);
    }
}

SIMD_INLINE void rank_row(const rl_ranked_tile *t, workspace *w, int64_t pitch, int64_t y,
                          const int width) {
    if (!rl_is_small_median(t->plan))
        run_network(t->plan, w, t->output.columns * t->output.channels * width, width);
    else if (t->window->size[RL_ROW] == 3)
        median_of_square(t, w, pitch, y, width, 3);
    else
        median_of_square(t, w, pitch, y, width, MOST_SIDE);
}

/* NaN has the highest key. */
SIMD_INLINE bool has_nan(const char *line, int64_t count, const int width) {
    int32_t found = 0;
    for (int64_t x = 0; x < count; x++)
        found |= rl_key_at(line, x, width) == rl_highest_key(width);
    return found;
}

/* Hoare's selection. */
static int64_t key_of_rank(int64_t *keys, int64_t count, int64_t rank) {
    for (int64_t first = 0, last = count - 1; first < last;) {
        const int64_t pivot = keys[rank];
        int64_t low = first, high = last;
        while (low <= high) {
            while (keys[low] < pivot)
                low++;
            while (keys[high] > pivot)
                high--;
            if (low <= high) {
                const int64_t kept = keys[low];
                keys[low++] = keys[high];
                keys[high--] = kept;
            }
        }
        first = high < rank ? low : first;
        last = low > rank ? high : last;
    }
    return keys[rank];
}

static int64_t rank_without_nan(const rl_window_plan *plan, const workspace *w, int64_t x) {
    int64_t keys[RL_MOST_NETWORK_INPUTS], count = 0;
    for (int64_t i = 0; i < plan->elements; i++) {
        keys[count] = rl_key_at(w->inputs[i], x, plan->keys.width);
        count += keys[count] != plan->keys.nan;
    }
    return count ? key_of_rank(keys, count, rl_rank_among(count, plan->percentile))
                 : plan->keys.nan;
}

/* Corrects the results whose windows hold a NaN. */
SIMD_INLINE void settle_nan(const rl_window_plan *plan, workspace *w, int64_t count,
                            const int width) {
    for (int64_t first = 0; first < count; first += VEC_BYTES / width) {
        ivec highest = ivec_load(w->inputs[0] + first * width);
        for (int64_t i = 1; i < plan->elements; i++)
            highest = ivec_max(highest, ivec_load(w->inputs[i] + first * width), width);
        ivec_store(w->wires[0], highest);
        for (int64_t x = first; x < rl_min(first + VEC_BYTES / width, count); x++)
            if (rl_key_at(w->wires[0], x - first, width) == plan->keys.nan)
                rl_set_key(w->lines, x, width,
                           plan->omits_nan ? rank_without_nan(plan, w, x) : plan->keys.nan);
    }
}

/* `slot` is that of the window's first row. */
static void point_at_inputs(const rl_ranked_tile *t, workspace *w, const char *ring, int64_t pitch,
                            int64_t slot) {
    const rl_window_plan *plan = t->plan;
    const int64_t rows = t->window->size[RL_ROW],
                  pixel_bytes = t->input.channels * plan->keys.width;
    const char **input = w->inputs;
    for (const rl_footprint_run *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        const int64_t own = slot + run->row - (slot + run->row < rows ? 0 : rows);
        for (int64_t x = run->column; x < run->column + run->length; x++)
            *input++ = ring + (run->plane * rows + own) * pitch + x * pixel_bytes;
    }
}

SIMD_INLINE void rank_tile(const rl_ranked_tile *t, workspace *w, int64_t pitch, const int width) {
    const rl_window_plan *plan = t->plan;
    const bool is_square = rl_is_small_median(plan);
    const int64_t rows = t->window->size[RL_ROW], channels = t->input.channels;
    const int64_t top = t->box->first[RL_ROW];
    const rl_image image = rl_plane_at(&t->image, t->box->first);
    char *ring = w->lines + lines_before_ring(plan) * pitch;
    int64_t last_with_nan = -rows;
    for (int64_t y = 0, slot = 0; y < t->box->count[RL_ROW] + rows - 1; y++) {
        for (int64_t plane = 0; plane < t->planes; plane++) {
            char *line = ring + (plane * rows + slot) * pitch;
            rl_load_ranked(t, line, plane, y);
            if (width >= 4 && plan->keys.is_float &&
                has_nan(line, t->input.columns * channels, width))
                last_with_nan = y;
            w->newest = line;
        }
        slot = slot + 1 == rows ? 0 : slot + 1;
        const bool has_output = y >= rows - 1, covers_nan = width >= 4 && y - last_with_nan < rows;
        w->next_input = rl_line_address(&image, top - t->window->before[RL_ROW] + y + 1, &t->input);
        w->next_output = rl_line_address(&t->out, top + y - rows + 2, &t->output);
        if (has_output && (covers_nan || !is_square))
            point_at_inputs(t, w, ring, pitch, slot);
        if (has_output || is_square)
            rank_row(t, w, pitch, y, width);
        if (has_output && covers_nan)
            settle_nan(plan, w, t->output.columns * channels, width);
        if (has_output)
            rl_store_ranked(t, w->lines, y - (rows - 1));
    }
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_ranked_tile t = rl_ranked_tile_of(job, tile->views, tile->box);
    const int width = t.plan->keys.width;
    if (width == 1)
        rank_tile(&t, tile->scratch, pitch_of(job), 1);
    else if (width == 2)
        rank_tile(&t, tile->scratch, pitch_of(job), 2);
    else if (width == 4)
        rank_tile(&t, tile->scratch, pitch_of(job), 4);
    else
        rank_tile(&t, tile->scratch, pitch_of(job), 8);
}

void rl_prepare_network(rl_job *job) {
    const rl_window_plan *plan = job->plan;
    const rl_extent *window = &plan->slide.window;
    const int64_t channels = rl_channels_together(&job->operands[RL_WINDOW_IMAGE].array);
    job->cpu.kernel = "sorting network";
    job->cpu.run = run_tile;
    job->cpu.tile[RL_CHANNEL] = job->cpu.grain[RL_CHANNEL] = channels;
    job->cpu.tile[RL_ROW] = TILE_ROWS;
    job->cpu.grain[RL_ROW] = window->size[RL_ROW];
    job->cpu.grain[RL_COLUMN] = WIRE_BYTES / plan->keys.width;
    const int64_t lines = lines_before_ring(plan) + rl_plane_count(window) * window->size[RL_ROW];
    const int64_t line_bytes = rl_max(CACHE_BYTES / lines, LEAST_LINE_BYTES);
    job->cpu.tile[RL_COLUMN] =
        rl_min(line_bytes / (channels * plan->keys.width), job->extent[RL_COLUMN]);
    job->cpu.scratch_bytes = (int64_t)sizeof(workspace) + lines * pitch_of(job);
}

#endif
