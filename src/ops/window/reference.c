/* The aggregates as defined: one output at a time, from the elements of its window. */
#include "base/double_double.h"
#include "base/names.h"
#include "ops/window/window.h"
#include "window/compare.h"

#include <float.h>
#include <string.h>

/* Integers that round to one double differ in `low`. */
typedef struct value {
    double rounded;
    int low;
} value;

static value value_at(const char *address, ridge_type type) {
    value read = {rl_read_element(address, type)};
    if (type == RIDGE_I64 || type == RIDGE_U64) {
        uint64_t bits;
        memcpy(&bits, address, sizeof bits);
        const uint64_t rounded = read.rounded >= 0x1p64 ? 0
                                 : read.rounded < 0     ? (uint64_t)(int64_t)read.rounded
                                                        : (uint64_t)read.rounded;
        read.low = (int)(int64_t)(bits - rounded);
    }
    return read;
}

static bool is_less(value a, value b) {
    return a.rounded < b.rounded || (a.rounded == b.rounded && a.low < b.low);
}

/* One output's window, and a place in it. */
typedef struct cursor {
    const rl_window_plan *plan;
    const rl_stack *image;
    const int64_t *index;
    int64_t channel;
    int64_t place, plane, row, column;
    const char *line; /* NULL where it is all fill. */
} cursor;

/* False after the last. */
static bool next_value(cursor *c, value *next) {
    const rl_extent *window = &c->plan->slide.window;
    const rl_image *image = &c->image->image;
    for (;;) {
        if (c->column == window->size[RL_COLUMN]) {
            c->column = 0;
            c->row = (c->row + 1) % window->size[RL_ROW];
            if (!c->row && ++c->plane == rl_plane_count(window))
                return false;
        }
        if (!c->column) {
            const rl_image plane = rl_plane_under(c->image, window, c->index, c->plane);
            const int64_t offset = rl_border_offset(
                &plane.rows, plane.border, c->index[RL_ROW] - window->before[RL_ROW] + c->row);
            c->line = offset == RL_FILLED ? NULL
                                          : plane.data + c->channel * plane.channel_stride + offset;
        }
        const int64_t offset =
            rl_border_offset(&image->columns, image->border,
                             c->index[RL_COLUMN] - window->before[RL_COLUMN] + c->column++);
        if (c->plan->mask && !c->plan->mask[c->place++])
            continue;
        *next = c->line && offset != RL_FILLED ? value_at(c->line + offset, image->type)
                                               : (value){image->fill};
        if (!c->plan->omits_nan || !isnan(next->rounded))
            return true;
    }
}

/* Whether the candidate stands where the aggregate picks, once the window is sorted. */
static bool is_picked(cursor c, value candidate) {
    int64_t count = 0, below = 0, above = 0;
    for (value each; next_value(&c, &each); count++) {
        if (isnan(each.rounded))
            return isnan(candidate.rounded);
        below += is_less(each, candidate);
        above += is_less(candidate, each);
    }
    if (!count || isnan(candidate.rounded))
        return !count && isnan(candidate.rounded);
    const int64_t rank = c.plan->aggregate == RIDGE_WINDOW_MIN ? 0
                         : c.plan->aggregate == RIDGE_WINDOW_MAX
                             ? count - 1
                             : rl_rank_among(count, c.plan->percentile);
    return below <= rank && rank < count - above;
}

static void check_picked(cursor start, value got, rl_difference *worst) {
    if (is_picked(start, got))
        return;
    value expected = {NAN};
    cursor c = start;
    for (value each; isnan(expected.rounded) && next_value(&c, &each);)
        expected = is_picked(start, each) ? each : expected;
    const bool look_alike = got.rounded == expected.rounded;
    rl_compare(worst, look_alike ? got.low : got.rounded,
               look_alike ? expected.low : expected.rounded, 0);
}

static void check_statistic(cursor start, ridge_type type, double got, rl_difference *worst) {
    const ridge_aggregate aggregate = start.plan->aggregate;
    rl_dd sum = {0};
    double count = 0, magnitude = 0, lowest = INFINITY, highest = -INFINITY;
    cursor c = start;
    for (value each; next_value(&c, &each); count++) {
        rl_accumulate(&sum, each.rounded);
        magnitude += fabs(each.rounded);
        lowest = fmin(lowest, each.rounded);
        highest = fmax(highest, each.rounded);
    }
    const double divisor = aggregate == RIDGE_WINDOW_SUM ? 1 : count;
    double expected = rl_dd_value(sum) / divisor, bound = count * DBL_EPSILON * magnitude / divisor;
    if (aggregate >= RIDGE_WINDOW_VAR) {
        const rl_dd mean = rl_dd_divide(rl_dd_renormalize(sum.high, sum.low), (rl_dd){count});
        rl_dd squares = {0};
        c = start;
        for (value each; next_value(&c, &each);)
            rl_accumulate(&squares, pow(each.rounded - mean.high - mean.low, 2));
        expected = rl_dd_value(squares) / count;
        bound = count * (8 * DBL_EPSILON * (highest - lowest) * (highest - lowest) + DBL_TRUE_MIN);
    }
    if (aggregate == RIDGE_WINDOW_STD) {
        bound = sqrt(expected) - sqrt(fmax(expected - bound, 0)) + sqrt(DBL_TRUE_MIN);
        expected = sqrt(expected);
    }
    rl_compare_stored(worst, type, start.plan->slide.rounding, got, expected,
                      isfinite(expected) ? bound + DBL_TRUE_MIN : 0, true);
}

void rl_window_check(const rl_job *job, const rl_box *box, const rl_view *views,
                     rl_difference *worst) {
    const rl_window_plan *plan = job->plan;
    const bool is_statistic = rl_is_statistic(plan->aggregate);
    const bool fill_is_f32 =
        !is_statistic && job->operands[RL_WINDOW_IMAGE].array.type == RIDGE_F32;
    const rl_stack image = rl_stack_in(job, RL_WINDOW_IMAGE, views, box,
                                       fill_is_f32 ? (float)plan->slide.fill : plan->slide.fill);
    const rl_stack out = rl_stack_in(job, RL_WINDOW_OUT, views, box, 0);
    int64_t index[RIDGE_MAX_DIMS];
    memcpy(index, box->first, sizeof index);
    do {
        if (rl_check_is_cancelled(worst, 2 * plan->elements))
            return;
        const cursor start = {plan, &image, index, index[RL_CHANNEL] - box->first[RL_CHANNEL]};
        const value got = value_at(rl_output_at(&out, start.channel, index), out.image.type);
        if (is_statistic)
            check_statistic(start, out.image.type, got.rounded, worst);
        else
            check_picked(start, got, worst);
    } while (rl_next_output(box, job->axes, index));
}
