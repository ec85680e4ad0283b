/* One tile of slide.h. */
#include "window/slide_tile.h"

#include <string.h>

enum {
    MOST_DIRECT = 4, /* A window this short gains nothing by blocks. */
    LINES_BETWEEN_POLLS = 256,
};

/* At each depth, an item is the lines of a tile at one index of that depth's axis. */
typedef struct tile_state {
    const rl_slide *slide;
    const rl_tile *tile;
    rl_stack image, out;
    rl_image plane; /* That the rows are being read from. */
    int64_t at[RIDGE_MAX_DIMS];
    rl_strip input, output;
    int64_t pixel_bytes, output_bytes, line_bytes;
    char *line, *result;
    char *items[RL_DEPTHS]; /* One for each element of the window, and then a prefix. */
    int64_t item_lines[RL_DEPTHS];
    /* What the next folds along a line, and into the output, prefetch. */
    const char *next_input, *next_output;
    int input_halvings, output_halvings;
    int64_t loaded;
    bool is_cancelled;
} tile_state;

static void load(tile_state *t, char *line, int64_t row) {
    t->slide->operation->load(t->slide, line, &t->plane, row, &t->input);
    t->next_input = rl_line_address(&t->plane, row + 1, &t->input);
    if (++t->loaded % LINES_BETWEEN_POLLS == 0)
        t->is_cancelled = rl_tile_is_cancelled(t->tile);
}

/* Takes t->line from *level up to `wanted`. */
static void widen_spans(const tile_state *t, int *level, int wanted) {
    for (; *level < wanted; ++*level) {
        const int64_t step = t->pixel_bytes << 2 * *level;
        t->slide->operation->fold(
            t->slide,
            &(rl_lines){t->line,
                        (t->input.columns + 1) * t->pixel_bytes - RL_SLIDE_RADIX * step,
                        .count = RL_SLIDE_RADIX,
                        {t->line, t->line + step, t->line + 2 * step, t->line + 3 * step}});
    }
}

/* Adds to `total` the spans from `first` on that share its plane, level and row. Returns the next.
 */
static const rl_span *add_spans(tile_state *t, const rl_span *first, const rl_span *end,
                                char *total) {
    rl_lines lines = {total,  t->output_bytes, t->next_input, t->input_halvings, !first->is_first,
                      {total}};
    const rl_span *span = first;
    for (; span < end && lines.count < RL_MOST_FOLDED && span->plane == first->plane &&
           span->level == first->level && span->row == first->row;
         span++)
        lines.in[lines.count++] = t->line + span->column * t->pixel_bytes;
    t->slide->operation->fold(t->slide, &lines);
    t->next_input = NULL;
    return span;
}

/* From t->line. */
static void slide_along_line(tile_state *t, char *out) {
    const rl_slide *slide = t->slide;
    int level = 0;
    for (const rl_span *span = slide->row_spans, *end = span + slide->span_count; span < end;) {
        widen_spans(t, &level, span->level);
        span = add_spans(t, span, end, out);
    }
}

/* Stores a line of the item at `index` of the top depth. */
static void store(tile_state *t, int top, int64_t index, int64_t line, char *values) {
    const rl_box *box = t->tile->box;
    const rl_image *out = &t->out.image;
    rl_image plane;
    if (t->out.outer_axes) {
        int64_t at[RIDGE_MAX_DIMS];
        memcpy(at, box->first, sizeof at);
        at[rl_axis_at(top)] = index;
        for (int depth = 0; depth < top; depth++) {
            at[rl_axis_at(depth)] += line % box->count[rl_axis_at(depth)];
            line /= box->count[rl_axis_at(depth)];
        }
        plane = rl_plane_at(&t->out, at);
        out = &plane;
        index = at[RL_ROW];
    }
    t->slide->operation->store(t->slide, out, index, &t->output, values);
    t->next_output = rl_line_address(out, index + 1, &t->output);
}

/* Folds items into the one at `out`, or if that is NULL into the outputs at `index`. */
static void combine(tile_state *t, int depth, char *out, int64_t index, char *const *items,
                    int count) {
    for (int64_t line = 0; line < t->item_lines[depth]; line++) {
        const int64_t offset = line * t->line_bytes;
        rl_lines lines = {out ? out + offset : t->result, t->output_bytes, t->next_output,
                          t->output_halvings, count};
        for (int i = 0; i < count; i++)
            lines.in[i] = items[i] + offset;
        t->slide->operation->fold(t->slide, &lines);
        t->next_output = NULL;
        if (!out)
            store(t, depth, index, line, t->result);
    }
}

/* Writes the tile's items along one axis to `out`, or if that is NULL to the output. */
static void slide_rectangle(tile_state *t, int depth, char *out) {
    const int axis = rl_axis_at(depth);
    const int64_t size = t->slide->window.size[axis], first = t->tile->box->first[axis];
    const int64_t item_bytes = t->item_lines[depth] * t->line_bytes;
    char *const block = t->items[depth], *const kept = block + size * item_bytes, *prefix = NULL;
    if (!depth)
        t->plane = rl_plane_at(&t->image, t->at);
    for (int64_t i = 1 - size, phase = first % size;
         i < t->tile->box->count[axis] && !t->is_cancelled; i++, phase++) {
        phase = phase == size ? 0 : phase;
        char *item = block + phase * item_bytes, *parts[MOST_DIRECT] = {block};
        t->at[axis] = first + i + size - 1 - t->slide->window.before[axis];
        if (depth) {
            slide_rectangle(t, depth - 1, item);
        } else if (t->input.columns > t->output.columns) {
            load(t, t->line, t->at[axis]);
            slide_along_line(t, item);
        } else {
            load(t, item, t->at[axis]);
        }

        int count = 1;
        if (size <= MOST_DIRECT) {
            for (count = 0; count < size; count++)
                parts[count] = block + (phase + 1 + count - (count + 1 < size - phase ? 0 : size)) *
                                           item_bytes;
        } else if (phase == size - 1) {
            for (int64_t left = rl_min(phase, i + size - 1); left; left--, item -= item_bytes)
                combine(t, depth, item - item_bytes, 0, (char *[]){item - item_bytes, item}, 2);
        } else if (!phase || prefix) {
            if (phase)
                combine(t, depth, kept, 0, (char *[]){prefix, item}, 2);
            prefix = phase ? kept : item;
            parts[0] = item + item_bytes;
            parts[count++] = prefix;
        }
        if (i >= 0)
            combine(t, depth, out ? out + i * item_bytes : NULL, first + i, parts, count);
    }
}

/* Each column has a running sum, which gains a row and loses one. A window is the difference of two
 * prefix sums of those. */
static void slide_exactly(tile_state *t) {
    const rl_slide *slide = t->slide;
    const rl_box *box = t->tile->box;
    const int64_t size = slide->window.size[RL_ROW];
    const int64_t top = box->first[RL_ROW] - slide->window.before[RL_ROW];
    char *const columns = t->line, *const newest = t->items[0],
                *const oldest = newest + t->line_bytes;
    rl_lines lines = {
        columns, t->input.columns * t->pixel_bytes, NULL, t->input_halvings, 2, {newest, columns}};
    t->plane = rl_plane_at(&t->image, box->first);
    memset(columns, 0, (size_t)t->line_bytes);
    for (int64_t y = 1 - size; y < box->count[RL_ROW] && !t->is_cancelled; y++) {
        if (y >= 0)
            load(t, oldest, top + y);
        load(t, newest, top + y + size - 1);
        lines.ahead = t->next_input;
        if (y < 0) {
            slide->operation->fold(slide, &lines);
            continue;
        }
        lines.in[1] = oldest;
        slide->operation->advance(slide, &lines, t->input.channels, t->result);
        store(t, 0, box->first[RL_ROW] + y, 0, t->result);
    }
}

/* Each input row is added to the totals of the output rows whose windows hold it. */
static void slide_footprint(tile_state *t) {
    const rl_slide *slide = t->slide;
    const rl_box *box = t->tile->box;
    const int64_t size = slide->window.size[RL_ROW], rows = box->count[RL_ROW];
    const rl_span *end = slide->footprint + slide->span_count;
    for (int64_t y = 0; y < rows + size - 1 && !t->is_cancelled; y++) {
        int level = 0;
        for (const rl_span *span = slide->footprint, *previous = NULL; span < end;) {
            const int64_t row = y - span->row;
            if (row < 0 || row >= rows) {
                span++;
                continue;
            }
            if (!previous || previous->plane != span->plane) {
                t->plane = rl_plane_under(&t->image, &slide->window, box->first, span->plane);
                load(t, t->line, box->first[RL_ROW] + y - slide->window.before[RL_ROW]);
                level = 0;
            }
            previous = span;
            widen_spans(t, &level, span->level);
            span = add_spans(t, span, end, t->items[0] + row % size * t->line_bytes);
        }
        if (y >= size - 1)
            store(t, 0, box->first[RL_ROW] + y - (size - 1), 0,
                  t->items[0] + (y + 1) % size * t->line_bytes);
    }
}

/* Gives each depth its items for a box of that size, and returns the lines that all need. */
static int64_t lay_out(const rl_slide *slide, const int64_t *count, tile_state *t) {
    int64_t lines = 2, item_lines = 1;
    for (int depth = 0, top = rl_top_depth(slide); depth <= top; depth++) {
        if (t) {
            t->items[depth] = t->line + lines * t->line_bytes;
            t->item_lines[depth] = item_lines;
        }
        lines += slide->is_exact ? 2 : (slide->window.size[rl_axis_at(depth)] + 1) * item_lines;
        item_lines *= count[rl_axis_at(depth)];
    }
    return lines;
}

static int halvings(const rl_slide *slide, ridge_type type) {
    return __builtin_ctz((unsigned)rl_max(slide->operation->value_bytes / rl_size_of(type), 1));
}

int64_t rl_slide_lines(const rl_slide *slide, const int64_t *count) {
    return lay_out(slide, count, NULL);
}

void rl_slide_tile(const rl_job *job, const rl_tile *tile) {
    const rl_slide *slide = job->plan;
    const rl_box *box = tile->box;
    const rl_strip strip = {box->first[RL_COLUMN], box->count[RL_COLUMN], box->count[RL_CHANNEL]};
    tile_state t = {
        slide,
        tile,
        rl_stack_in(job, RL_WINDOW_IMAGE, tile->views, box, slide->fill),
        rl_stack_in(job, RL_WINDOW_OUT, tile->views, box, 0),
        .input = {strip.first_column - slide->window.before[RL_COLUMN],
                  strip.columns + slide->window.size[RL_COLUMN] - 1, strip.channels},
        .output = strip,
        .pixel_bytes = strip.channels * slide->operation->value_bytes,
        .line_bytes = slide->operation->parts * slide->pitch,
        .line = tile->scratch,
    };
    memcpy(t.at, box->first, sizeof t.at);
    t.output_bytes = strip.columns * t.pixel_bytes;
    t.result = t.line + t.line_bytes;
    t.input_halvings = halvings(slide, t.image.image.type);
    t.output_halvings = halvings(slide, t.out.image.type);
    lay_out(slide, box->count, &t);
    if (slide->footprint)
        slide_footprint(&t);
    else if (slide->is_exact)
        slide_exactly(&t);
    else
        slide_rectangle(&t, rl_top_depth(slide), NULL);
}
