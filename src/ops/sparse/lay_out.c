/* From sorted CSR to the layout of slices.h. Windows of rows or segments are independent, so they
 * are measured in parallel, and then written in parallel by the same code. */
#include "ops/sparse/resident.h"
#include "ops/sparse/slices.h"
#include "ops/sparse/sparse.h"

#include <math.h>

enum {
    ROWS = RL_SLICE_ROWS,
    /* Sorting leaves about half of one longest slice as padding, which this makes a few percent. */
    WINDOW = 8192,
    /* A longer row is split, so that no warp is left working alone. The segments of a huge one grow
     * with the root of its length, which balances them against the adding of their slots. */
    LONG_ROW = 128,
    LONGEST_SEGMENT = 1024,
    MOST_DIAGONALS = LONG_ROW * 3 / 2,
    /* Of x, this many columns fit in any second-level cache. A row is cut at their edges if that
     * leaves it so many entries in each, which repays their slot. */
    PANEL = 32768,
    LEAST_PANEL_ENTRIES = 4,
    CACHE_LINES = PANEL * sizeof(double) / RL_CACHE_LINE,
    TASK_VALUES = 1 << 18,
};

/* Every `stride`th entry from `start` on. Dealing a run out so gives neighbouring lanes
 * neighbouring columns. */
typedef struct segment {
    int64_t start;
    uint32_t target;
    uint16_t length, stride;
} segment;

typedef struct window {
    bool has_rows;
    int64_t first, count; /* Rows, or segments. */
    /* How many it has, and then where its own begin. */
    int64_t slices, lines;
    int64_t band_entries;
} window;

typedef struct builder {
    const ridge_sparse *sorted;
    const int64_t *pointers;
    const int32_t *columns;
    rl_slices *slices;
    atomic_bool needs_f64;
    int64_t panel_count; /* With one more, for the rows that are not cut at their edges. */
    ridge_array panel_ends, segments, splits, windows;
} builder;

/* ---- Long rows ---- */

/* Counts the row's segments in each panel, or writes them there. Returns the next slot. */
static int64_t split_row(const builder *b, int64_t row, int64_t slot) {
    const int64_t first = b->pointers[row], end = b->pointers[row + 1];
    const int64_t panels = b->columns[end - 1] / PANEL - b->columns[first] / PANEL + 1;
    const bool is_cut = end - first >= LEAST_PANEL_ENTRIES * panels;
    const int64_t longest =
        rl_clamp((int64_t)sqrt((double)(end - first)) / 4, LONG_ROW, LONGEST_SEGMENT);
    segment *segments = b->segments.data;
    for (int64_t start = first, stop; start < end; start = stop) {
        const int64_t panel = is_cut ? b->columns[start] / PANEL : b->panel_count - 1;
        stop = rl_min(start + PANEL, end);
        if (is_cut)
            stop = rl_find_column(b->sorted, start, stop, (panel + 1) * PANEL);
        const int64_t count = rl_ceil_div(stop - start, longest);
        int64_t *next = (int64_t *)b->panel_ends.data + panel;
        for (int64_t i = 0; i < count && segments; i++)
            segments[*next + i] =
                (segment){start + i, (uint32_t)(b->slices->rows + slot + i),
                          (uint16_t)rl_ceil_div(stop - start - i, count), (uint16_t)count};
        *next += count;
        slot += count;
    }
    return slot;
}

static ridge_status split_long_rows(ridge_context *context, const builder *b) {
    rl_slices *slices = b->slices;
    rl_split_row *splits = b->splits.data;
    slices->split_count = slices->slot_count = 0;
    for (int64_t row = 0; row < slices->rows; row++) {
        if (b->pointers[row + 1] - b->pointers[row] <= LONG_ROW)
            continue;
        if (slices->split_count % 1024 == 0)
            RL_TRY(rl_poll(context, 0));
        if (splits)
            splits[slices->split_count] =
                (rl_split_row){(uint32_t)row, (uint32_t)slices->slot_count};
        slices->split_count++;
        slices->slot_count = split_row(b, row, slices->slot_count);
    }
    if (splits)
        splits[slices->split_count] = (rl_split_row){0, (uint32_t)slices->slot_count};
    return RIDGE_OK;
}

/* A counting sort of the segments by panel. */
static ridge_status make_segments(ridge_context *context, builder *b) {
    b->panel_count = b->sorted->shape[1] / PANEL + 2;
    b->panel_ends = rl_vector_like(RIDGE_I64, b->panel_count);
    RL_TRY(ridge_alloc(context, &b->panel_ends));
    int64_t *ends = memset(b->panel_ends.data, 0, (size_t)rl_dense_bytes(&b->panel_ends));
    RL_TRY(split_long_rows(context, b));
    if (!b->slices->split_count)
        return RIDGE_OK;
    for (int64_t panel = 0, start = 0; panel < b->panel_count; panel++) {
        const int64_t count = ends[panel];
        ends[panel] = start;
        start += count;
    }
    b->segments = ridge_matrix(NULL, RIDGE_U8, b->slices->slot_count, sizeof(segment));
    b->splits = ridge_matrix(NULL, RIDGE_U8, b->slices->split_count + 1, sizeof(rl_split_row));
    RL_TRY(ridge_alloc(context, &b->segments));
    RL_TRY(ridge_alloc(context, &b->splits));
    return split_long_rows(context, b);
}

/* The segments come first, since their slices take longest. With NULL, only counts them. */
static int64_t list_windows(const builder *b, window *windows) {
    const int64_t *ends = b->panel_ends.data;
    int64_t count = 0;
    for (int64_t panel = 0; panel <= b->panel_count; panel++) {
        const bool has_rows = panel == b->panel_count;
        const int64_t end = has_rows ? b->slices->rows : ends[panel];
        for (int64_t first = has_rows || !panel ? 0 : ends[panel - 1]; first < end;
             first += WINDOW, count++)
            if (windows)
                windows[count] = (window){has_rows, first, rl_min(end - first, WINDOW)};
    }
    return count;
}

/* ---- Slices ---- */

static int value_size(const builder *b) {
    return rl_size_of(b->slices->value_type);
}

static void put_value(const builder *b, char *values, int64_t at, int64_t entry) {
    const double value = rl_sorted_value(b->sorted, entry);
    if (b->slices->value_type == RIDGE_F32)
        ((float *)values)[at] = (float)value;
    else
        ((double *)values)[at] = value;
}

/* Returns the slice's record, as zeros, or NULL while the windows are only being measured. */
static char *add_slice(const builder *b, window *w, rl_slice_head head) {
    const int index_size = head.kind == RL_BAND ? 0 : head.kind == RL_NEAR_INDICES ? 2 : 4;
    const int bytes = rl_slice_preface(&head) + head.steps * ROWS * (value_size(b) + index_size);
    const int64_t index = w->slices++, line = w->lines;
    char *records = b->slices->words.data;
    w->lines += bytes / RL_CACHE_LINE;
    if (!records)
        return NULL;
    head.line = (uint32_t)line;
    ((rl_slice_head *)(records + b->slices->lines * RL_CACHE_LINE))[index] = head;
    return memset(records + line * RL_CACHE_LINE, 0, (size_t)bytes);
}

/* Merges the diagonals of the 32 rows from `row` on. Returns their number, or 0 if the padding
 * would take more than the indices that it saves. */
static int find_diagonals(const builder *b, int64_t row, rl_diagonal *diagonals) {
    const int64_t *pointers = b->pointers + row;
    const int64_t most = rl_min((pointers[ROWS] - pointers[0]) * 3 / 2 / ROWS, MOST_DIAGONALS);
    int count = 0;
    for (int lane = 0; lane < ROWS; lane++) {
        if (pointers[lane + 1] - pointers[lane] > LONG_ROW)
            return 0;
        int at = 0;
        for (int64_t entry = pointers[lane]; entry < pointers[lane + 1]; entry++, at++) {
            const int32_t column = b->columns[entry] - lane;
            while (at < count && diagonals[at].column < column)
                at++;
            if (at == count || diagonals[at].column != column) {
                if (count == most || column < 0 || column > b->sorted->shape[1] - ROWS)
                    return 0;
                memmove(diagonals + at + 1, diagonals + at,
                        (size_t)(count++ - at) * sizeof *diagonals);
                diagonals[at] = (rl_diagonal){column, 0};
            }
            diagonals[at].has_entry |= 1U << lane;
        }
    }
    return count;
}

static bool add_band(const builder *b, window *w, int64_t row) {
    rl_diagonal diagonals[MOST_DIAGONALS];
    const int count = find_diagonals(b, row, diagonals);
    if (!count)
        return false;
    w->band_entries += b->pointers[row + ROWS] - b->pointers[row];
    const rl_slice_head head = {0, (int32_t)row, 0, (uint16_t)count, RL_BAND};
    char *record = add_slice(b, w, head);
    if (!record)
        return true;
    memcpy(record, diagonals, (size_t)count * sizeof *diagonals);
    char *values = record + rl_slice_preface(&head);
    int64_t entry = b->pointers[row];
    for (int lane = 0; lane < ROWS; lane++)
        for (int step = 0; step < count; step++)
            if (diagonals[step].has_entry >> lane & 1)
                put_value(b, values, step * ROWS + lane, entry++);
    return true;
}

static segment segment_at(const builder *b, const window *w, int place) {
    const int64_t index = w->first + place;
    if (!w->has_rows)
        return ((const segment *)b->segments.data)[index];
    return (segment){b->pointers[index], (uint32_t)index,
                     (uint16_t)(b->pointers[index + 1] - b->pointers[index]), 1};
}

static rl_slice_head describe_slice(const builder *b, const segment *lanes, bool has_rows) {
    rl_slice_head head = {.is_scattered = !has_rows};
    int64_t lowest = INT32_MAX, highest = 0;
    for (int lane = 0; lane < ROWS; lane++) {
        const segment s = lanes[lane];
        head.is_scattered |= s.target != lanes[0].target + (uint32_t)lane;
        if (!s.length)
            continue;
        head.steps = (uint16_t)rl_max(head.steps, s.length);
        lowest = rl_min(lowest, b->columns[s.start]);
        highest = rl_max(highest, b->columns[s.start + (int64_t)(s.length - 1) * s.stride]);
    }
    head.first_row = head.is_scattered ? 0 : (int32_t)lanes[0].target;
    head.first_column = head.steps ? (int32_t)lowest : 0;
    head.kind = highest - lowest <= UINT16_MAX ? RL_NEAR_INDICES : RL_FAR_INDICES;
    return head;
}

/* Plays the slice's reads of x through a direct-mapped cache of a panel's size. */
static bool is_cold(const builder *b, const segment *lanes, int32_t *tags) {
    int balance = 0;
    for (const segment *s = lanes; s < lanes + ROWS; s++)
        for (int64_t step = 0; step < s->length; step++) {
            const int32_t line = b->columns[s->start + step * s->stride] / 8 + 1;
            balance += tags[line % CACHE_LINES] == line ? -1 : 2;
            tags[line % CACHE_LINES] = line;
        }
    return balance > 0;
}

static void add_indexed(const builder *b, window *w, const uint16_t *places, int count,
                        int32_t *tags) {
    segment lanes[ROWS];
    for (int lane = 0; lane < ROWS; lane++)
        lanes[lane] = lane < count ? segment_at(b, w, places[lane]) : (segment){0, RL_NO_TARGET};
    rl_slice_head head = describe_slice(b, lanes, w->has_rows);
    if (head.kind == RL_FAR_INDICES && b->slices->words.data && is_cold(b, lanes, tags))
        head.kind = RL_COLD_INDICES;
    char *record = add_slice(b, w, head);
    if (!record)
        return;
    char *values = record + rl_slice_preface(&head);
    char *indices = values + head.steps * ROWS * value_size(b);
    for (int lane = 0; lane < ROWS; lane++) {
        const segment s = lanes[lane];
        ((uint16_t *)record)[lane] = s.length;
        if (head.is_scattered)
            ((uint32_t *)(record + ROWS * sizeof(uint16_t)))[lane] = s.target;
        for (int step = 0, at = lane; step < s.length; step++, at += ROWS) {
            const int64_t entry = s.start + (int64_t)step * s.stride;
            const int32_t index = b->columns[entry] - head.first_column;
            put_value(b, values, at, entry);
            if (head.kind == RL_NEAR_INDICES)
                ((uint16_t *)indices)[at] = (uint16_t)index;
            else
                ((int32_t *)indices)[at] = index;
        }
    }
}

/* Rows in their own order store y in runs and share more of x, which is worth some padding. */
static bool needs_sorting(const builder *b, const window *w, const uint16_t *places, int count) {
    int64_t entries = 0, padded = 0;
    for (int first = 0; first < count; first += ROWS) {
        int64_t longest = 0;
        for (int i = first; i < rl_min(first + ROWS, count); i++) {
            const int length = segment_at(b, w, places[i]).length;
            entries += length;
            longest = rl_max(longest, length);
        }
        padded += longest * ROWS;
    }
    return padded > entries + entries / 8 + count / 2;
}

/* Longest first, and otherwise in order. */
static void sort_by_length(const builder *b, const window *w, const uint16_t *places, int count,
                           uint16_t *sorted) {
    uint16_t next[LONGEST_SEGMENT + 2] = {0};
    for (int i = 0; i < count; i++)
        next[LONGEST_SEGMENT + 1 - segment_at(b, w, places[i]).length]++;
    for (int rank = 0; rank < LONGEST_SEGMENT; rank++)
        next[rank + 1] += next[rank];
    for (int i = 0; i < count; i++)
        sorted[next[LONGEST_SEGMENT - segment_at(b, w, places[i]).length]++] = places[i];
}

static void lay_out_window(void *argument, int64_t index, rl_worker *worker) {
    (void)worker;
    const builder *b = argument;
    window w = ((window *)b->windows.data)[index];
    uint16_t places[WINDOW], sorted[WINDOW];
    int count = 0;
    for (int first = 0; first < w.count; first += ROWS) {
        const int end = (int)rl_min(first + ROWS, w.count);
        if (w.has_rows && end - first == ROWS && add_band(b, &w, w.first + first))
            continue;
        for (int i = first; i < end; i++)
            if (!w.has_rows || b->pointers[w.first + i + 1] - b->pointers[w.first + i] <= LONG_ROW)
                places[count++] = (uint16_t)i;
    }
    const bool sorts = needs_sorting(b, &w, places, count);
    if (sorts)
        sort_by_length(b, &w, places, count, sorted);
    int32_t tags[CACHE_LINES] = {0};
    for (int first = 0; first < count; first += ROWS)
        add_indexed(b, &w, (sorts ? sorted : places) + first, count - first, tags);
    ((window *)b->windows.data)[index] = w;
}

static void check_values(void *argument, int64_t task, rl_worker *worker) {
    (void)worker;
    builder *b = argument;
    if (b->needs_f64)
        return;
    const ridge_sparse sorted = *b->sorted;
    const int64_t end = rl_min((task + 1) * TASK_VALUES, sorted.values.shape[0]);
    for (int64_t entry = task * TASK_VALUES; entry < end; entry++) {
        const double value = rl_sorted_value(&sorted, entry);
        if ((float)value != value) {
            b->needs_f64 = true;
            return;
        }
    }
}

/* Turns the windows' sizes into their places, and names the layout. */
static void add_up_windows(const builder *b) {
    rl_slices *slices = b->slices;
    window *windows = b->windows.data;
    int64_t band_entries = 0;
    for (window *w = windows; w < windows + b->windows.shape[0]; w++) {
        const window measured = *w;
        w->slices = slices->slice_count;
        w->lines = slices->lines;
        slices->slice_count += measured.slices;
        slices->lines += measured.lines;
        band_entries += measured.band_entries;
    }
    static const char *const paths[2][2] = {{"slices", "slices and split rows"},
                                            {"bands", "bands and split rows"}};
    slices->is_banded = 2 * band_entries > b->sorted->values.shape[0];
    slices->path = paths[slices->is_banded][slices->split_count > 0];
}

static ridge_status build(ridge_context *context, builder *b) {
    rl_slices *slices = b->slices;
    const int64_t entries = b->sorted->values.shape[0];
    const double bytes = 24 * (double)(entries + slices->rows);
    RL_TRY(rl_share_out(context, check_values, b, rl_ceil_div(entries, TASK_VALUES), bytes));
    slices->value_type = b->needs_f64 ? RIDGE_F64 : RIDGE_F32;
    RL_TRY(make_segments(context, b));
    const int64_t windows = list_windows(b, NULL);
    b->windows = ridge_matrix(NULL, RIDGE_U8, windows, sizeof(window));
    RL_TRY(ridge_alloc(context, &b->windows));
    list_windows(b, b->windows.data);
    RL_TRY(rl_share_out(context, lay_out_window, b, windows, bytes));
    add_up_windows(b);
    if (slices->lines > INT32_MAX || slices->rows + slices->slot_count >= RL_NO_TARGET)
        return RL_REFUSE(context, "the matrix is too large to analyse: the limit is 128 GiB");

    const int64_t heads_at = slices->lines * RL_CACHE_LINE;
    const int64_t splits_at = heads_at + (slices->slice_count + 1) * (int64_t)sizeof(rl_slice_head);
    const int64_t split_bytes = b->splits.data ? rl_dense_bytes(&b->splits) : 0;
    slices->words = rl_vector_like(RIDGE_U64, (splits_at + split_bytes) / 8);
    RL_TRY(ridge_alloc(context, &slices->words));
    char *words = slices->words.data;
    ((rl_slice_head *)(words + splits_at))[-1] = (rl_slice_head){(uint32_t)slices->lines};
    if (split_bytes)
        memcpy(words + splits_at, b->splits.data, (size_t)split_bytes);
    return rl_share_out(context, lay_out_window, b, windows, bytes);
}

ridge_status rl_lay_out(ridge_context *context, const ridge_sparse *sorted, rl_slices *slices) {
    *slices = (rl_slices){.rows = sorted->shape[0]};
    builder b = {sorted, sorted->rows.data, sorted->columns.data, slices};
    const ridge_status status = build(context, &b);
    ridge_free(context, &b.panel_ends);
    ridge_free(context, &b.segments);
    ridge_free(context, &b.splits);
    ridge_free(context, &b.windows);
    return status;
}
