/* The plain meaning of grouping and of order: a merge sort that compares cells, and for each run
 * of equal keys a loop in double-double. */
#include "ops/query/aggregation.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

typedef struct checking {
    rl_arena arena;
    const ridge_table *rows, *got;
    const rl_grouping *grouping;
    int64_t first_key, offset, limit;
    const rl_items *order;
    int64_t steps;
    int64_t *spare;
    rl_difference worst;
} checking;

/* Some neighbouring columns. Without `order` they rise, and NULL is last. */
typedef struct keys {
    const ridge_column *columns;
    int64_t count;
    const rl_items *order;
} keys;

static void step(checking *c) {
    rl_check_in_attempt(&c->arena, rl_poll_at(c->arena.context, c->steps++, RL_ROWS_PER_POLL));
}

static _Noreturn void disagree(checking *c, const char *what, int64_t row) {
    c->worst.share_of_bound = INFINITY;
    rl_give_up(&c->arena, RL_FAIL(c->arena.context, RIDGE_ERROR_VERIFY,
                                  "verification failed: the reference differs in %.100s, at %s "
                                  "%" PRId64,
                                  what, c->grouping ? "group" : "sorted row", row));
}

static int compare_rows(const keys *by, int64_t a, int64_t b) {
    for (int64_t i = 0; i < by->count; i++) {
        const rl_item way = by->order ? by->order->at[i] : (rl_item){0};
        const rl_cell x = rl_read_cell(&by->columns[i], a), y = rl_read_cell(&by->columns[i], b);
        if (x.is_null != y.is_null)
            return x.is_null == way.nulls_first ? -1 : 1;
        const int sign = x.is_null ? 0 : rl_order_cells(&x, &y);
        if (sign)
            return way.descends ? -sign : sign;
    }
    return 0;
}

static void merge_sort(checking *c, const keys *by, int64_t *rows, int64_t count) {
    const int64_t half = count / 2;
    if (!half)
        return;
    merge_sort(c, by, rows, half);
    merge_sort(c, by, rows + half, count - half);
    memcpy(c->spare, rows, half * sizeof *rows);
    for (int64_t i = 0, left = 0, right = half; left < half; i++, step(c))
        rows[i] = right < count && compare_rows(by, rows[right], c->spare[left]) < 0
                      ? rows[right++]
                      : c->spare[left++];
}

static int64_t *sorted_rows(checking *c, const keys *by) {
    int64_t *rows = RL_TAKE(&c->arena, int64_t, c->rows->rows);
    c->spare = RL_TAKE(&c->arena, int64_t, c->rows->rows / 2);
    for (int64_t i = 0; i < c->rows->rows; i++)
        rows[i] = i;
    merge_sort(c, by, rows, c->rows->rows);
    return rows;
}

static void expect_cell(checking *c, int64_t column, int64_t row, rl_cell expected, double bound) {
    const rl_cell got = rl_read_cell(&c->got->columns[column], row);
    bool agrees = got.is_null == expected.is_null;
    if (agrees && !got.is_null && rl_is_real(got.kind)) {
        rl_compare(&c->worst, got.real, expected.real, bound);
        agrees = c->worst.share_of_bound <= 1;
    } else if (agrees && !got.is_null) {
        agrees = !rl_order_cells(&got, &expected);
    }
    if (!agrees)
        disagree(c, c->got->columns[column].name, row);
}

static void check_order(void *argument) {
    checking *c = argument;
    const ridge_table *table = c->rows;
    const int64_t *rows =
        sorted_rows(c, &(keys){table->columns + c->first_key, c->order->count, c->order});
    if (c->got->rows != rl_clamp(table->rows - c->offset, 0, c->limit))
        disagree(c, "the number of rows", c->got->rows);
    for (int64_t i = 0; i < c->got->column_count; i++) {
        const ridge_column *column = &table->columns[i < c->first_key ? i : i + c->order->count];
        for (int64_t row = 0; row < c->got->rows; row++, step(c))
            expect_cell(c, i, row, rl_read_cell(column, rows[c->offset + row]), 0);
    }
}

/* The rows of a group that have a value, in its order. */
typedef struct sample {
    const ridge_column *column;
    const int64_t *rows;
    int64_t count;
} sample;

static rl_cell value_at(const sample *s, int64_t index) {
    return rl_read_cell(s->column, s->rows[index]);
}

/* Two passes over values that are scaled to at most 1, so that only a result can overflow. */
static double moment_of(checking *c, const sample *s, rl_reduction reduction, double *bound) {
    const double low = value_at(s, 0).real, high = value_at(s, s->count - 1).real;
    const double count = (double)s->count;
    if (!isfinite(low) || !isfinite(high))
        return reduction < RL_REDUCE_MIN ? low + high : NAN;
    int exponent;
    frexp(fmax(fabs(low), fabs(high)), &exponent);
    rl_dd sum = {0}, squares = {0};
    for (int64_t i = 0; i < s->count; i++, step(c))
        sum = rl_dd_add(sum, (rl_dd){ldexp(value_at(s, i).real, -exponent)});
    const rl_dd mean = rl_dd_divide(sum, (rl_dd){count});
    for (int64_t i = 0; i < s->count && reduction >= RL_REDUCE_VARIANCE; i++, step(c)) {
        const rl_dd distance = rl_dd_add(mean, (rl_dd){-ldexp(value_at(s, i).real, -exponent)});
        squares = rl_dd_add(squares, rl_dd_multiply(distance, distance));
    }
    const double variance = rl_dd_value(squares) / fmax(count - 1, 1);
    const double value = reduction == RL_REDUCE_SUM        ? rl_dd_value(sum)
                         : reduction == RL_REDUCE_MEAN     ? rl_dd_value(mean)
                         : reduction == RL_REDUCE_VARIANCE ? variance
                                                           : sqrt(variance);
    exponent *= reduction == RL_REDUCE_VARIANCE ? 2 : 1;
    /* The second term has the dropped bins, and this sum's own error. */
    *bound = ldexp(4 * DBL_EPSILON * fabs(value) + count * (0x1p-94 + count * 0x1p-104), exponent) +
             2 * DBL_TRUE_MIN;
    return ldexp(value, exponent);
}

static rl_cell reduced(checking *c, int index, const sample *s, double *bound) {
    const rl_reduction reduction = c->grouping->calls[index]->detail;
    rl_scalar room;
    ridge_column result = c->got->columns[c->grouping->key_count + index];
    result.data = &room;
    result.nulls = NULL;
    if (reduction == RL_REDUCE_COUNT)
        return (rl_cell){RL_INTEGER, .integer = s->count};
    if (s->count < 1 + (reduction == RL_REDUCE_VARIANCE || reduction == RL_REDUCE_DEVIATION))
        return (rl_cell){.is_null = true};
    const rl_cell last = value_at(s, s->count - 1);
    if (rl_is_extreme(reduction))
        return reduction == RL_REDUCE_MAX || isnan(last.real) ? last : value_at(s, 0);
    if (reduction == RL_REDUCE_QUANTILE) {
        const double place = c->grouping->fractions[index] * (double)(s->count - 1);
        const rl_cell low = value_at(s, (int64_t)place), high = value_at(s, (int64_t)ceil(place));
        rl_write_between(s->column, &low, &high, place - floor(place), &result, 0);
    } else if (rl_is_real(last.kind)) {
        return (rl_cell){RL_DOUBLE, .real = moment_of(c, s, reduction, bound)};
    } else {
        rl_total total = {s->count};
        for (int64_t i = 0; i < s->count; i++, step(c))
            rl_add_to_total(&total, value_at(s, i).integer, 0);
        rl_write_total(&total, reduction, s->column, &result, 0);
    }
    return rl_read_cell(&result, 0);
}

/* `rows` are the group's, which this reorders. */
static void check_group(checking *c, int64_t group, int64_t *rows, int64_t count, int64_t *kept) {
    const rl_grouping *g = c->grouping;
    for (int i = 0; i < g->key_count; i++)
        expect_cell(c, i, group, rl_read_cell(&c->rows->columns[i], rows[0]), 0);
    for (int i = 0; i < g->reduction_count; i++) {
        const rl_reduction_form form = g->calls[i]->form;
        const keys by = {&c->rows->columns[g->key_count + i], 1};
        sample s = {by.columns, kept};
        if (form > RL_OF_DISTINCT)
            continue;
        merge_sort(c, &by, rows, count);
        for (int64_t j = 0; j < count && !rl_read_cell(by.columns, rows[j]).is_null; j++, step(c))
            if (form == RL_OF_ALL || !j || compare_rows(&by, rows[j - 1], rows[j]))
                kept[s.count++] = rows[j];
        double bound = 0;
        const rl_cell expected = reduced(c, i, &s, &bound);
        expect_cell(c, g->key_count + i, group, expected, bound);
    }
}

static void check_groups(void *argument) {
    checking *c = argument;
    const int64_t count = c->rows->rows;
    const keys by = {c->rows->columns, c->grouping->key_count};
    int64_t *rows = sorted_rows(c, &by), *kept = RL_TAKE(&c->arena, int64_t, count), groups = 0;
    /* For a group's first row, where its run begins and ends. */
    int64_t(*runs)[2] = rl_take(&c->arena, count * (int64_t)sizeof *runs);
    for (int64_t i = 0, first = 0; i < count; i++, step(c)) {
        first = compare_rows(&by, rows[first], rows[i]) ? i : first;
        runs[rows[first]][0] = first;
        runs[rows[first]][1] = i + 1;
    }
    for (int64_t row = 0; row < count; row++)
        if (runs[row][1] && groups++ < c->got->rows)
            check_group(c, groups - 1, rows + runs[row][0], runs[row][1] - runs[row][0], kept);
    if (!count && !by.count && groups++ < c->got->rows)
        check_group(c, 0, rows, 0, kept);
    if (groups != c->got->rows)
        disagree(c, "the number of groups", groups);
}

static ridge_status check(checking *c, void (*work)(void *argument)) {
    ridge_report *report = &c->arena.context->report;
    const ridge_status status = rl_attempt(&c->arena, work, c);
    report->largest_difference = fmax(report->largest_difference, c->worst.largest);
    report->share_of_bound = fmax(report->share_of_bound, c->worst.share_of_bound);
    rl_arena_clear(&c->arena);
    return status;
}

ridge_status rl_check_groups(ridge_context *context, const rl_grouping *grouping,
                             const ridge_table *rows, const ridge_table *groups) {
    return check(&(checking){{context}, rows, groups, grouping}, check_groups);
}

ridge_status rl_check_order(ridge_context *context, const ridge_table *rows, int64_t first_key,
                            const rl_items *order, int64_t offset, int64_t limit,
                            const ridge_table *sorted) {
    return check(&(checking){{context}, rows, sorted, NULL, first_key, offset, limit, order},
                 check_order);
}
