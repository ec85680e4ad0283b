/* Percentiles of any type under any footprint. The inputs of a tile are sorted once, and each is
 * replaced by its place in that order (the ordinal transform). A window is then a set of bits. As
 * in Huang's sliding histogram, it moves along a row by changing the two ends of each of its runs,
 * and the wanted rank is found near the last one. */
#include "ops/window/cpu.h"

#if SIMD_BITS == 64

enum { MOST_INPUTS = 4 << 20 };

/* An entry is 32 bits of a key, above the index of its input. */
typedef struct workspace {
    int64_t count;
    uint64_t *entries, *spare, *members;
    uint32_t *ordinals;
    int32_t *ends; /* For each run, the indices of its first input and of the one past its last. */
    char *keys, *results;
} workspace;

static int64_t inputs_under(const rl_extent *window, const int64_t *count) {
    return rl_plane_count(window) * (count[RL_ROW] + window->size[RL_ROW] - 1) *
           (count[RL_COLUMN] + window->size[RL_COLUMN] - 1);
}

/* Returns the bytes that it takes. */
static int64_t lay_out(const rl_window_plan *plan, const int64_t *box, char *memory, workspace *w) {
    const int64_t count = inputs_under(&plan->slide.window, box);
    const int64_t bytes[] = {8 * count,         8 * count,           count / 8 + 8,
                             4 * count,         8 * plan->run_count, plan->keys.width * count,
                             8 * box[RL_COLUMN]};
    void *parts[RL_COUNT(bytes)];
    int64_t used = 0;
    for (int i = 0; i < RL_COUNT(bytes); i++) {
        parts[i] = memory ? memory + used : NULL;
        used += rl_round_up(bytes[i], RL_CACHE_LINE);
    }
    *w = (workspace){count, parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]};
    return used;
}

/* A least-significant-digit radix sort by so many bytes of the entries' keys. */
static void sort_entries(workspace *w, int digits) {
    uint32_t starts[4][256] = {0};
    const int64_t count = w->count;
    for (int64_t i = 0; i < count; i++)
        for (int digit = 0; digit < digits; digit++)
            starts[digit][(uint8_t)(w->entries[i] >> (32 + 8 * digit))]++;
    for (int digit = 0; digit < digits; digit++) {
        uint64_t *from = w->entries, *to = w->spare;
        const int shift = 32 + 8 * digit;
        uint32_t *next = starts[digit];
        if (next[(uint8_t)(from[0] >> shift)] == count)
            continue;
        for (uint32_t i = 0, total = 0; i < 256; i++) {
            total += next[i];
            next[i] = total - next[i];
        }
        for (int64_t i = 0; i < count; i++)
            to[next[(uint8_t)(from[i] >> shift)]++] = from[i];
        w->entries = to;
        w->spare = from;
    }
}

static void find_ordinals(workspace *w, int width) {
    const uint64_t bias = (uint64_t)rl_highest_key(width) + 1;
    for (int low = 0; low < width; low += 4) {
        for (int64_t i = 0; i < w->count; i++) {
            const uint32_t input = (uint32_t)(low ? w->entries[i] : (uint64_t)i);
            w->entries[i] =
                ((uint64_t)rl_key_at(w->keys, input, width) + bias) >> 8 * low << 32 | input;
        }
        sort_entries(w, (int)rl_min(width, 4));
    }
    for (int64_t i = 0; i < w->count; i++)
        w->ordinals[(uint32_t)w->entries[i]] = (uint32_t)i;
}

/* The state of a window on its way along a row. */
typedef struct window_set {
    uint64_t *members;
    uint32_t first_nan; /* NaN comes last. */
    int64_t nans;
    int64_t word, below; /* So many members lie before that word. */
} window_set;

SIMD_INLINE void toggle(window_set *s, uint32_t ordinal, int change, const bool counts_nan) {
    s->members[ordinal / 64] ^= (uint64_t)1 << ordinal % 64;
    s->below += change * (ordinal / 64 < s->word);
    s->nans += change * (counts_nan && ordinal >= s->first_nan);
}

SIMD_INLINE int64_t member_of_rank(window_set *s, int64_t rank) {
    while (s->below > rank)
        s->below -= __builtin_popcountll(s->members[--s->word]);
    for (int count; s->below + (count = __builtin_popcountll(s->members[s->word])) <= rank;
         s->word++)
        s->below += count;
    /* A binary search, since a loop over the bits would be mispredicted. */
    uint64_t bits = s->members[s->word];
    int64_t left = rank - s->below, place = 0;
    SIMD_UNROLL
    for (int half = 32; half; half /= 2) {
        const int64_t lower = __builtin_popcountll(bits << (64 - half));
        const int64_t skips = -(int64_t)(left >= lower);
        left -= lower & skips;
        bits >>= half & skips;
        place += half & skips;
    }
    return s->word * 64 + place;
}

SIMD_INLINE void rank_row(const rl_ranked_tile *t, const workspace *w, int64_t row,
                          window_set *state, const bool has_nan) {
    const rl_window_plan *plan = t->plan;
    const uint32_t *ordinals = w->ordinals + row * t->input.columns;
    const int32_t *const ends = w->ends, *const last = ends + 2 * plan->run_count;
    window_set s = {w->members, state->first_nan, .word = state->word};
    memset(s.members, 0, (size_t)(w->count / 64 + 1) * sizeof *s.members);
    for (const int32_t *run = ends; run < last; run += 2)
        for (int32_t i = run[0]; i < run[1]; i++)
            toggle(&s, ordinals[i], 1, has_nan);
    for (int64_t x = 0; x < t->output.columns; x++) {
        for (const int32_t *run = ends; run < last && x; run += 2) {
            toggle(&s, ordinals[run[0] + x - 1], -1, has_nan);
            toggle(&s, ordinals[run[1] + x - 1], 1, has_nan);
        }
        int64_t key = plan->keys.nan;
        if (!s.nans || (plan->omits_nan && s.nans < plan->elements)) {
            const int64_t rank =
                s.nans ? rl_rank_among(plan->elements - s.nans, plan->percentile) : plan->rank;
            key = rl_key_at(w->keys, (uint32_t)w->entries[member_of_rank(&s, rank)],
                            plan->keys.width);
        }
        rl_set_key(w->results, x, plan->keys.width, key);
    }
    state->word = s.word;
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_ranked_tile t = rl_ranked_tile_of(job, tile->views, tile->box);
    const rl_window_plan *plan = t.plan;
    const int width = plan->keys.width;
    const int64_t rows = t.box->count[RL_ROW] + t.window->size[RL_ROW] - 1;
    workspace w;
    lay_out(plan, t.box->count, tile->scratch, &w);
    for (int64_t plane = 0; plane < t.planes; plane++)
        for (int64_t y = 0; y < rows; y++)
            rl_load_ranked(&t, w.keys + (plane * rows + y) * t.input.columns * width, plane, y);
    find_ordinals(&w, width);
    for (int64_t i = 0; i < plan->run_count; i++) {
        const rl_footprint_run *run = &plan->runs[i];
        w.ends[2 * i] = (int32_t)((run->plane * rows + run->row) * t.input.columns + run->column);
        w.ends[2 * i + 1] = w.ends[2 * i] + run->length;
    }
    window_set state = {.first_nan = (uint32_t)w.count};
    while (plan->keys.is_float && state.first_nan &&
           rl_key_at(w.keys, (uint32_t)w.entries[state.first_nan - 1], width) == plan->keys.nan)
        state.first_nan--;
    for (int64_t y = 0; y < t.box->count[RL_ROW]; y++) {
        if (w.count > MOST_INPUTS / 64 && rl_tile_is_cancelled(tile))
            return;
        if (state.first_nan < w.count)
            rank_row(&t, &w, y, &state, true);
        else
            rank_row(&t, &w, y, &state, false);
        rl_store_ranked(&t, w.results, y);
    }
}

/* A larger tile sorts less halo, but leaves the window's members further apart. */
void rl_prepare_ordinals(rl_job *job) {
    const rl_window_plan *plan = job->plan;
    const rl_extent *window = &plan->slide.window;
    int64_t *tile = job->cpu.tile;
    job->cpu.kernel = "ordinal transform";
    job->cpu.run = run_tile;
    tile[RL_ROW] = rl_min(2 * window->size[RL_ROW] - 1, job->extent[RL_ROW]);
    tile[RL_COLUMN] = rl_min(rl_max(4 * window->size[RL_COLUMN], 64), job->extent[RL_COLUMN]);
    while (inputs_under(window, tile) > MOST_INPUTS && tile[RL_ROW] * tile[RL_COLUMN] > 1)
        tile[tile[RL_ROW] > tile[RL_COLUMN] / 2 ? RL_ROW : RL_COLUMN] /= 2;
    job->cpu.grain[RL_ROW] = rl_ceil_div(tile[RL_ROW], 4);
    job->cpu.grain[RL_COLUMN] = tile[RL_COLUMN];
    job->cpu.scratch_bytes = lay_out(plan, tile, NULL, &(workspace){0});
}

#endif
