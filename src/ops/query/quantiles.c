/* Exact quantiles, interpolated linearly. The values are sorted by their keys and then by
 * themselves, and the groups by their keys, so each group's values are the next run. */
#include "exec/tasks.h"
#include "ops/query/aggregation.h"

#include <math.h>

enum { PIECE_GROUPS = 4096, FLOPS_PER_GROUP = 2000 };

static double real_of(const ridge_column *argument, const rl_cell *cell) {
    if (rl_is_real(cell->kind))
        return cell->real;
    return (double)cell->integer /
           rl_real_power_of_ten(rl_is_decimal(argument->logical) ? argument->logical->scale : 0);
}

void rl_write_between(const ridge_column *argument, const rl_cell *low, const rl_cell *high,
                      double fraction, const ridge_column *column, int64_t row) {
    if (rl_is_time(argument->logical)) {
        const rl_wide step = (rl_wide)round(fraction * (double)(high->integer - low->integer));
        ((int64_t *)column->data)[row] = (int64_t)(low->integer + step);
        return;
    }
    const double a = real_of(argument, low), b = real_of(argument, high);
    ((double *)column->data)[row] = fraction == 0 || a == b ? a
                                    : isfinite(b - a)       ? a + fraction * (b - a)
                                                            : a * (1 - fraction) + b * fraction;
}

typedef struct finding {
    const rl_aggregation *aggregation;
    int side;
    const rl_rows *groups;
    rl_sort_key *keys;
    rl_rows sorted;
    rl_ranked *order; /* Of the groups. A word becomes the place of the group's first value. */
} finding;

static void find_piece(void *argument, int64_t piece, const rl_tile *tile) {
    (void)tile;
    const finding *f = argument;
    const rl_grouping *g = &f->aggregation->grouping;
    const ridge_column *values = &f->sorted.columns[g->key_count];
    const int64_t end = rl_min((piece + 1) * PIECE_GROUPS, f->groups->count);
    for (int i = 0; i < g->reduction_count; i++) {
        const ridge_column *column = &f->groups->columns[g->key_count + i];
        for (int64_t j = piece * PIECE_GROUPS; j < end && f->aggregation->side_of[i] == f->side;
             j++) {
            const int64_t row = f->order[j].row, count = ((const int64_t *)column->data)[row];
            column->nulls[row] = !count;
            if (!count)
                continue;
            const double place = g->fractions[i] * (double)(count - 1);
            const int64_t first = (int64_t)f->order[j].word;
            const rl_cell low = rl_read_cell(values, first + (int64_t)floor(place));
            const rl_cell high = rl_read_cell(values, first + (int64_t)ceil(place));
            rl_write_between(values, &low, &high, place - floor(place), column, row);
        }
    }
}

static ridge_status find(finding *f) {
    ridge_context *context = f->groups->context;
    const rl_aggregation *a = f->aggregation;
    const rl_rows *values = &a->sides[f->side].values;
    const int keys = a->grouping.key_count;
    const int64_t count = f->groups->count;
    int *every_column = (int *)(f->keys + keys + 1);
    for (int i = 0; i <= keys; i++) {
        f->keys[i] = (rl_sort_key){0};
        every_column[i] = i;
    }
    RL_TRY(rl_check_sort_fits(values, values->count));
    RL_TRY(rl_start_rows(context, &f->sorted, values->columns, NULL, keys + 1));
    RL_TRY(rl_reserve_rows(&f->sorted, values->count, values->columns, NULL));
    RL_TRY(rl_sort_table(values, f->sorted.columns, f->keys, every_column, keys + 1));
    int first = 0;
    while (a->side_of[first] != f->side)
        first++;
    const ridge_column *counts = &f->groups->columns[keys + first];
    for (int i = 0; i < keys; i++)
        f->keys[i] = (rl_sort_key){f->groups->columns[i]};
    if (!keys)
        f->keys[0] = (rl_sort_key){{.type = RIDGE_I64, counts->data}};
    RL_TRY(rl_sort(context, f->keys, rl_max(keys, 1), count, count, &f->order));
    for (int64_t i = 0, place = 0; i < count; i++) {
        RL_TRY(rl_poll_at(context, i, RL_ROWS_PER_POLL));
        f->order[i].word = (uint64_t)place;
        place += ((const int64_t *)counts->data)[f->order[i].row];
    }
    return rl_run_tasks(context, &(rl_tasks){find_piece, f, rl_ceil_div(count, PIECE_GROUPS),
                                             FLOPS_PER_GROUP * (double)count});
}

ridge_status rl_find_quantiles(const rl_aggregation *aggregation, int side, const rl_rows *groups) {
    ridge_context *context = groups->context;
    void *keys;
    RL_TRY(rl_host_alloc(context,
                         (aggregation->grouping.key_count + 1) *
                             (int64_t)(sizeof(rl_sort_key) + sizeof(int)),
                         &keys));
    finding f = {aggregation, side, groups, keys};
    const ridge_status status = find(&f);
    rl_host_free(context, f.order);
    rl_clear_rows(&f.sorted);
    rl_host_free(context, keys);
    return status;
}
