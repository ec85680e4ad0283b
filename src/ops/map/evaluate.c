/* The CPU's evaluator. It takes a block through every step before the next block, so that all
 * values but the inputs and the outputs stay in the first-level cache. */
#include "ops/map/evaluate.h"

#include <string.h>

enum { BLOCKS_AHEAD = 2, BLOCKS_BETWEEN_POLLS = 1 << 14 };

static inline const void **addresses(const rl_evaluator *e) {
    return (const void **)e->scratch;
}

static inline int64_t values_in(const rl_evaluator *e, const rl_map_step *step) {
    int64_t count = 1;
    for (int i = 0; i < step->ndim; i++)
        count *= e->count[step->dims[i]];
    return count;
}

static inline void fill(const rl_evaluator *e, char *slot, const void *value, int64_t width,
                        int64_t count) {
    e->movers->move(slot, width, value, 0, width, count);
}

/* Where a load's or a store's block is, if it lies in the array as dense values do. Or else NULL.
 */
static inline char *locate(const rl_evaluator *e, const rl_map_step *step) {
    const rl_view *view = &e->views[step->place];
    const int64_t ring = e->rings ? e->rings[step->place] : 0;
    const bool has_edges = !ring || e->job->plan->border != RIDGE_BORDER_WRAP;
    int64_t offset = 0, dense = step->width;
    for (const rl_step_axis *axis = step->axes + step->axis_count; axis-- > step->axes;) {
        const int64_t count = e->count[axis->variable], stride = view->strides[axis->axis];
        int64_t index = e->first[axis->variable] + axis->offset;
        if ((has_edges && (index < 0 || index + count > axis->length)) ||
            (count > 1 && stride != dense))
            return NULL;
        index -= view->first[axis->axis];
        if (ring && axis->variable == e->ring_variable && (index &= ring - 1) + count > ring)
            return NULL;
        offset += index * stride;
        dense *= count;
    }
    return view->data + offset;
}

/* As `locate`, but quick in the usual case: the block has only slid on along a row, and the
 * previous one lay at `previous`, in the array and not in its slot. */
static inline char *follow(const rl_evaluator *e, const rl_map_step *step, rl_changes changes,
                           const char *previous, const char *slot) {
    if (changes != step->slides_on || previous == slot)
        return locate(e, step);
    const rl_step_axis *row = &step->axes[step->axis_count - 1];
    const int64_t count = e->count[row->variable];
    if (count == 1 || e->first[row->variable] + row->offset + count > row->length ||
        (e->rings && row->variable == e->ring_variable))
        return locate(e, step);
    return (char *)previous + count * step->width;
}

/* ---- Prefetching ---- */

static void list_prefetch(const rl_evaluator *e, const rl_map_step *load) {
    rl_prefetches *list = e->prefetches;
    const rl_view *view = &e->views[load->place];
    const int along = e->rings ? e->ring_variable : load->prefetches_along;
    int64_t offset = 0, span = load->width;
    for (const rl_step_axis *axis = load->axes; axis < load->axes + load->axis_count; axis++) {
        const int64_t stride = view->strides[axis->axis];
        const int64_t ahead =
            axis->variable == along ? BLOCKS_AHEAD * e->stage->schedule->block[along] : 0;
        offset += (e->first[axis->variable] + axis->offset + ahead) * stride;
        span += (e->count[axis->variable] - 1) * stride;
    }
    if (span <= 0 || span > 4 * load->width * values_in(e, load))
        return;
    const uintptr_t first = (uintptr_t)view->data + (uintptr_t)offset;
    if (list->tail - list->head == RL_COUNT(list->ranges))
        list->head++;
    list->ranges[list->tail % RL_COUNT(list->ranges)].next = first;
    list->ranges[list->tail++ % RL_COUNT(list->ranges)].end = first + (uintptr_t)span;
}

static inline void prefetch(rl_prefetches *list) {
    for (uintptr_t bytes = (uintptr_t)list->lines_per_step * RL_CACHE_LINE;
         bytes && list->head != list->tail;) {
        uintptr_t *next = &list->ranges[list->head % RL_COUNT(list->ranges)].next, at = *next;
        const uintptr_t end = list->ranges[list->head % RL_COUNT(list->ranges)].end;
        for (; at < end && bytes; at += RL_CACHE_LINE, bytes -= RL_CACHE_LINE)
            __builtin_prefetch((const void *)at, 0, RL_TO_SECOND_LEVEL);
        *next = at;
        list->head += at >= end;
    }
}

/* ---- The rarer steps ---- */

static void write_indices(const rl_evaluator *e, const rl_map_step *step, char *slot) {
    const int64_t length = e->job->plan->extent[step->place], count = e->count[step->place];
    int64_t index = rl_floor_mod(e->first[step->place], length);
    for (int64_t done = 0, run; done < count; done += run, index = 0) {
        run = rl_min(count - done, length - index);
        if (step->width == sizeof(int32_t))
            for (int32_t i = 0; i < run; i++)
                ((int32_t *)slot)[done + i] = (int32_t)index + i;
        else
            for (int64_t i = 0; i < run; i++)
                ((int64_t *)slot)[done + i] = index + i;
    }
}

static void write_inside(const rl_evaluator *e, const rl_map_step *step, char *slot) {
    const rl_map_plan *plan = e->job->plan;
    const rl_interior *interior = &plan->interiors[step->place];
    const int64_t total = values_in(e, step);
    memset(slot, 1, (size_t)total);
    int64_t line = total;
    for (int place = 0; place < e->stage->variable_count; place++) {
        const int variable = e->stage->order[place];
        if (!(interior->variables & rl_bit(variable)))
            continue;
        const int64_t first = e->first[variable], count = e->count[variable], inner = line / count;
        const int64_t low = rl_clamp(interior->before[variable] - first, 0, count);
        const int64_t high =
            rl_clamp(plan->extent[variable] - interior->after[variable] - first, 0, count);
        for (char *at = slot; at < slot + total && (low > 0 || high < count); at += line) {
            memset(at, 0, (size_t)(low * inner));
            memset(at + high * inner, 0, (size_t)((count - high) * inner));
        }
        line = inner;
    }
}

static void raise_fault(const rl_evaluator *e, const rl_map_step *check, int64_t place,
                        rl_fault_kind kind) {
    const rl_map_plan *plan = e->job->plan;
    int64_t index[RL_MAX_VARIABLES], row = e->first_row;
    memcpy(index, e->first, sizeof index);
    for (int i = check->ndim; i-- > 0; place /= e->count[check->dims[i]])
        index[check->dims[i]] += place % e->count[check->dims[i]];
    for (int variable = 0; variable < plan->variable_count; variable++)
        if (check->variables & rl_bit(variable))
            row += rl_floor_mod(index[variable], plan->extent[variable]) *
                   rl_stride_along(plan, e->job->numbering, variable);
    rl_raise(e->tile->fault, kind, row);
}

/* The block's order need not be that of the rows, so every fault in it is raised. */
static void check(const rl_evaluator *e, const rl_map_step *step) {
    static const rl_fault_kind kinds[] = {RL_FAULT_OVERFLOW, RL_FAULT_ZERO_DIVISOR};
    const int64_t count = values_in(e, step);
    for (int i = 0; i < RL_COUNT(kinds); i++) {
        const char *flags = addresses(e)[step->arguments[i]], *found = flags;
        while (step->arguments[i] && (found = memchr(found, 1, (size_t)(flags + count - found))))
            raise_fault(e, step, found++ - flags, kinds[i]);
    }
}

/* ---- Loops ---- */

static rl_fold_shape shape_of_fold(const rl_evaluator *e, const rl_map_step *step) {
    rl_fold_shape shape = {1, 1, 1, e->first[__builtin_ctz(step->variables)]};
    int64_t *free = &shape.inner;
    for (int i = step->ndim; i-- > 0;)
        if (step->variables & rl_bit(step->dims[i])) {
            shape.length *= e->count[step->dims[i]];
            free = &shape.outer;
        } else {
            *free *= e->count[step->dims[i]];
        }
    return shape;
}

static void start_fold(const rl_evaluator *e, const rl_map_step *step) {
    const rl_fold_shape shape = shape_of_fold(e, step);
    char *slot = e->scratch + step->slot;
    addresses(e)[step->number] = slot;
    if (step->extremes)
        fill(e, slot, &shape.first, sizeof shape.first, shape.outer * shape.inner);
    fill(e, step->extremes ? e->scratch + step->extremes : slot, &step->constant, step->place,
         shape.outer * shape.inner);
}

static void fold(const rl_evaluator *e, const rl_map_step *step) {
    const rl_fold_shape shape = shape_of_fold(e, step);
    char *slot = e->scratch + step->slot;
    prefetch(e->prefetches);
    step->fold(step->extremes ? e->scratch + step->extremes : slot,
               step->extremes ? (int64_t *)slot : NULL, addresses(e)[step->arguments[0]], &shape);
}

static void store(const rl_evaluator *e, const rl_map_step *step) {
    char *values = (char *)addresses(e)[step->arguments[0]];
    prefetch(e->prefetches);
    if (step->partner && values != e->scratch + step->partner->slot)
        return;
    char *target = locate(e, step);
    if (!target)
        rl_transfer_block(e, step, values);
    else if (e->streams)
        e->movers->stream(target, values, values_in(e, step) * step->width);
    else if (target != values)
        memcpy(target, values, (size_t)(values_in(e, step) * step->width));
}

static void run_inner_loop(rl_evaluator *e, const rl_map_loop *loop);

static void run_step(rl_evaluator *e, const rl_map_step *step, char *slot) {
    switch (step->kind) {
    case RL_STEP_STORE:
        store(e, step);
        break;
    case RL_STEP_CONSTANT:
        fill(e, slot, &step->constant, step->width, values_in(e, step));
        break;
    case RL_STEP_EXPAND:
        rl_expand_block(e, step, slot, addresses(e)[step->arguments[0]]);
        break;
    case RL_STEP_INDEX:
        write_indices(e, step, slot);
        break;
    case RL_STEP_INSIDE:
        write_inside(e, step, slot);
        break;
    case RL_STEP_CHECK:
        check(e, step);
        break;
    case RL_STEP_FOLD:
        fold(e, step);
        break;
    default:
        run_inner_loop(e, step->body);
    }
}

static void run_block(rl_evaluator *e, const rl_map_loop *loop, rl_changes changes) {
    const void **at = addresses(e);
    const bool writes_directly = !e->streams && !e->job->job.in_place;
    for (int i = 0; i < loop->count; i++) {
        const rl_map_step *step = loop->steps[i];
        if (!(step->runs_on & changes))
            continue;
        char *values = e->scratch + step->slot;
        if (step->kind == RL_STEP_COMPUTE) {
            char *target = step->partner && writes_directly
                               ? follow(e, step->partner, changes, at[step->number], values)
                               : NULL;
            values = target ? target : values;
            prefetch(e->prefetches);
            const int *given = step->arguments;
            step->loop(values, at[given[0]], at[given[1]], at[given[2]], at[given[3]],
                       values_in(e, step));
        } else if (step->kind == RL_STEP_LOAD) {
            if (step->prefetches_along >= 0 && !(e->rings && e->rings[step->place]))
                list_prefetch(e, step);
            char *found = follow(e, step, changes, at[step->number], values);
            if (!found)
                rl_transfer_block(e, step, values);
            values = found ? found : values;
        } else {
            run_step(e, step, values);
        }
        at[step->number] = values;
    }
}

/* Streaming is fast only in whole cache lines, and so are vectors in the cache. So the first block
 * of a long row ends where a line of the first store does. */
static int64_t first_block_length(const rl_evaluator *e, const rl_map_loop *loop, int variable,
                                  int64_t length) {
    const int64_t block = e->stage->schedule->block[variable];
    const rl_map_step *last = loop->steps[loop->count - 1];
    if (length < 4 * block || e->stage->looped || last->ndim != 1 || last->dims[0] != variable)
        return rl_min(block, length);
    return block - (int64_t)((uintptr_t)locate(e, last) % RL_CACHE_LINE) / last->width;
}

static rl_changes move_to(rl_evaluator *e, int variable, int64_t first, int64_t count) {
    const rl_changes changes =
        rl_bit(variable) | (count == e->count[variable] ? 0 : rl_resized(rl_bit(variable)));
    e->first[variable] = first;
    e->count[variable] = count;
    return changes;
}

/* `first` and `end` are by variable. The loop's variables are at their first blocks. */
static void iterate(rl_evaluator *e, const rl_map_loop *loop, const int64_t *first,
                    const int64_t *end) {
    const int64_t *block = e->stage->schedule->block;
    for (rl_changes changes = ~(rl_changes)0;;) {
        run_block(e, loop, changes);
        if (e->blocks_to_poll-- <= 0) {
            if (rl_tile_is_cancelled(e->tile))
                return;
            e->blocks_to_poll = BLOCKS_BETWEEN_POLLS;
        }
        int place = loop->variable_count;
        while (place-- > 0 && e->first[loop->variables[place]] + e->count[loop->variables[place]] ==
                                  end[loop->variables[place]]) {
        }
        if (place < 0)
            return;
        int variable = loop->variables[place];
        const int64_t next = e->first[variable] + e->count[variable];
        changes = move_to(e, variable, next, rl_min(block[variable], end[variable] - next));
        while (++place < loop->variable_count) {
            variable = loop->variables[place];
            if (e->first[variable] == first[variable])
                continue;
            changes |= move_to(e, variable, first[variable], e->count[variable]);
            changes |=
                move_to(e, variable, first[variable],
                        first_block_length(e, loop, variable, end[variable] - first[variable]));
        }
    }
}

static void start_loop(rl_evaluator *e, const rl_map_loop *loop, const int64_t *first,
                       const int64_t *end) {
    for (int i = 0; i < loop->variable_count; i++)
        move_to(e, loop->variables[i], first[loop->variables[i]], 1);
    for (int i = 0; i < loop->variable_count; i++) {
        const int variable = loop->variables[i];
        e->count[variable] = first_block_length(e, loop, variable, end[variable] - first[variable]);
    }
}

/* It may take over variables of the loops around it. */
static void run_inner_loop(rl_evaluator *e, const rl_map_loop *loop) {
    const rl_map_split *split = &e->stage->split;
    int64_t first[RL_MAX_VARIABLES], end[RL_MAX_VARIABLES], outer[RIDGE_MAX_DIMS][2];
    for (int i = 0; i < loop->variable_count; i++) {
        const int variable = loop->variables[i];
        const bool is_split = loop->is_split && variable == split->variable;
        outer[i][0] = e->first[variable];
        outer[i][1] = e->count[variable];
        first[variable] = is_split ? e->first[split->block] * split->length : 0;
        end[variable] = rl_min(e->job->plan->extent[variable],
                               is_split ? first[variable] + split->length : INT64_MAX);
    }
    start_loop(e, loop, first, end);
    for (int i = 0; i < loop->count; i++)
        if (loop->steps[i]->kind == RL_STEP_FOLD)
            start_fold(e, loop->steps[i]);
    iterate(e, loop, first, end);
    for (int i = 0; i < loop->variable_count; i++)
        move_to(e, loop->variables[i], outer[i][0], outer[i][1]);
}

void rl_evaluate_box(rl_evaluator *e, const int64_t *first, const int64_t *end) {
    start_loop(e, e->stage->schedule->root, first, end);
    iterate(e, e->stage->schedule->root, first, end);
}

void rl_start_evaluator(rl_evaluator *e, const rl_map_job *job, const rl_map_stage *stage,
                        const rl_tile *tile, char *scratch) {
    const rl_map_plan *plan = job->plan;
    const rl_map_schedule *schedule = stage->schedule;
    e->job = job;
    e->stage = stage;
    e->tile = tile;
    e->movers = rl_movers_of(plan->context);
    e->scratch = scratch;
    e->blocks_to_poll = BLOCKS_BETWEEN_POLLS;
    for (int variable = 0; variable < plan->variable_count; variable++) {
        e->first[variable] = 0;
        e->count[variable] = schedule->resident & rl_bit(variable) ? plan->extent[variable] : 1;
    }
    addresses(e)[RL_NEVER] = NULL;
    for (int i = 0; i < schedule->constant_count; i++) {
        const rl_map_step *step = schedule->constants[i];
        addresses(e)[step->number] = scratch + step->slot;
        fill(e, scratch + step->slot, &step->constant, step->width, schedule->constant_values);
    }
}

void rl_evaluate_stage(const rl_job *job, const rl_tile *tile) {
    const rl_map_job *own = job->plan;
    rl_prefetches prefetches;
    prefetches.head = prefetches.tail = 0;
    prefetches.lines_per_step = own->stages[0]->schedule->lines_per_step;
    rl_evaluator e;
    rl_start_evaluator(&e, own, own->stages[0], tile, tile->scratch);
    e.views = tile->views;
    e.rings = NULL;
    e.first_row = rl_first_fault_row(own, 0);
    e.streams = tile->streams && !job->in_place && own->stores_in_lines;
    e.prefetches = &prefetches;
    int64_t first[RL_MAX_VARIABLES], end[RL_MAX_VARIABLES];
    for (int axis = 0; axis < job->axes; axis++) {
        first[own->variable[axis]] = tile->box->first[axis];
        end[own->variable[axis]] = tile->box->first[axis] + tile->box->count[axis];
    }
    rl_evaluate_box(&e, first, end);
}
