/* Covering a window with spans, and sizing its tiles. */
#include "cpu/detect.h"
#include "window/slide_tile.h"

RL_VARIANTS(rl_semigroup, rl_sums);

const rl_semigroup *rl_sum_semigroup(int isa, bool is_f64) {
    return rl_sums[isa][is_f64];
}

enum {
    MOST_AT_TOP = RL_MOST_FOLDED - 1, /* Spans of a run's highest level. */
    MOST_LINE = 8 << 10,              /* In bytes, unless the window is wider. */
};

static int top_level(int64_t length) {
    int level = 0;
    while (length > (int64_t)MOST_AT_TOP << 2 * level)
        level++;
    return level;
}

/* Appends a run's spans of one level. Where they may not overlap, they are the digits of its
 * length. */
static rl_span *cover(const rl_footprint_run *run, int level, bool may_overlap, rl_span *next) {
    const int top = top_level(run->length);
    const int32_t width = 1 << 2 * level;
    if (level > top || (may_overlap && level < top))
        return next;
    const int32_t first = level == top ? 0 : run->length - run->length % (RL_SLIDE_RADIX * width);
    for (int32_t at = first; at + (may_overlap ? 1 : width) <= run->length; at += width)
        *next++ = (rl_span){run->plane, run->row,
                            run->column + (int32_t)rl_min(at, run->length - width), (int16_t)level};
    return next;
}

static int64_t list_spans(const rl_slide *slide, const rl_footprint_run *runs, int64_t count,
                          rl_span *spans) {
    const int top = top_level(slide->window.size[RL_COLUMN]);
    rl_span *next = spans, *earliest = spans;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && runs[end].plane == runs[first].plane)
            end++;
        for (int level = 0; level <= top; level++)
            for (int64_t i = first; i < end; i++)
                next = cover(&runs[i], level, slide->operation->is_idempotent, next);
    }
    for (rl_span *span = spans; span < next; span++)
        if (span->row < earliest->row)
            earliest = span;
    earliest->is_first = true;
    return next - spans;
}

/* A tile computes its halo in vain, so it is several windows long where memory allows. Its lines
 * are as long as stay in the first-level cache, or failing that in the second. */
static void size_tiles(rl_slide *slide, rl_job *job) {
    enum { FIRST_LEVEL = 40 << 10, SECOND_LEVEL = 512 << 10, MOST_BYTES = 64 << 20 };
    enum { LEAST_LINE = 2 << 10, LEAST_COLUMNS = 64 };
    const int64_t *size = slide->window.size;
    const int top = rl_top_depth(slide);
    int64_t *tile = job->cpu.tile, *grain = job->cpu.grain;
    tile[RL_CHANNEL] = grain[RL_CHANNEL] =
        rl_channels_together(&job->operands[RL_WINDOW_IMAGE].array);
    for (int depth = 0; depth <= top; depth++) {
        const int axis = rl_axis_at(depth);
        grain[axis] = rl_max(2 * (size[axis] - 1), 1);
        tile[axis] = rl_min(depth < top ? rl_max(4 * size[axis], 16) : rl_max(16 * size[axis], 128),
                            job->extent[axis]);
    }
    const int64_t part_bytes = tile[RL_CHANNEL] * slide->operation->value_bytes;
    const int64_t pixel_bytes = part_bytes * slide->operation->parts;
    const int64_t lines = rl_slide_lines(slide, tile);
    const int64_t line_bytes =
        FIRST_LEVEL / lines >= LEAST_LINE ? FIRST_LEVEL / lines : SECOND_LEVEL / lines;
    const int64_t least = rl_max(4 * size[RL_COLUMN], LEAST_COLUMNS);
    tile[RL_COLUMN] =
        rl_min(rl_max(rl_min(line_bytes, MOST_LINE) / pixel_bytes, least), job->extent[RL_COLUMN]);
    grain[RL_COLUMN] = LEAST_COLUMNS;
    while (rl_slide_lines(slide, tile) * tile[RL_COLUMN] * pixel_bytes > MOST_BYTES) {
        int longest = RL_COLUMN;
        for (int depth = 0; depth < top; depth++)
            longest = tile[rl_axis_at(depth)] > tile[longest] ? rl_axis_at(depth) : longest;
        if (tile[longest] == 1)
            break;
        tile[longest] /= 2;
    }
    /* An odd number of cache lines, with room for the vectors that overhang. */
    const int64_t used = (tile[RL_COLUMN] + size[RL_COLUMN] - 1) * part_bytes;
    slide->pitch = ((rl_ceil_div(used, RL_CACHE_LINE) + 2) | 1) * RL_CACHE_LINE;
    job->cpu.scratch_bytes = rl_slide_lines(slide, tile) * slide->operation->parts * slide->pitch;
}

static bool sums_are_exact(const rl_slide *slide) {
    const double columns = (double)slide->window.size[RL_COLUMN];
    if (!slide->operation->advance)
        return false;
    const double in_column = slide->largest_whole * (double)slide->window.size[RL_ROW];
    return slide->operation->value_bytes == sizeof(float)
               ? in_column < 0x1p24 && in_column * columns < 0x1p31
               : in_column * (MOST_LINE + 5 * columns) < 0x1p53;
}

void rl_prepare_slide(rl_slide *slide, const rl_footprint_run *runs, int64_t run_count,
                      rl_span *spans, rl_job *job) {
    const rl_footprint_run row = {.length = (int32_t)slide->window.size[RL_COLUMN]};
    slide->footprint = runs ? spans : NULL;
    slide->is_exact = !runs && !rl_top_depth(slide) && sums_are_exact(slide);
    slide->span_count = runs ? list_spans(slide, runs, run_count, spans)
                             : list_spans(slide, &row, 1, slide->row_spans);
    size_tiles(slide, job);
    /* An operand in a fold takes about as long as two FMAs on vectors of its width. */
    const int64_t operands = slide->is_exact
                                 ? 16
                                 : slide->span_count + RL_SLIDE_RADIX * top_level(row.length) +
                                       (runs ? 0 : 6 * (rl_top_depth(slide) + 1)) + 4;
    job->cpu.flops = 4.0 * (double)operands * slide->operation->parts *
                     slide->operation->value_bytes / (job->is_f64 ? 8 : 4) *
                     (double)rl_element_count(&job->operands[RL_WINDOW_OUT].array);
    job->cpu.kernel = runs ? "runs of a footprint" : slide->is_exact ? "running sums" : "van Herk";
    job->cpu.run = rl_slide_tile;
    job->plan = slide;
}
