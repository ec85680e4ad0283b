/* Between a block's dense values and arrays that are strided, broadcast or end within the block. */
#include "ops/map/evaluate.h"

typedef struct box_copy {
    const rl_movers *movers;
    int ndim;
    int64_t width;
    int64_t count[RIDGE_MAX_DIMS], target_strides[RIDGE_MAX_DIMS], source_strides[RIDGE_MAX_DIMS];
} box_copy;

/* A call of `move` costs as much as this many elements. */
enum { SHORT_LINE = 12 };

static void copy_box(const box_copy *c, int axis, char *target, const char *source) {
    const int64_t *count = c->count + axis, *to = c->target_strides + axis,
                  *from = c->source_strides + axis;
    if (axis == c->ndim - 1) {
        c->movers->move(target, to[0], source, from[0], c->width, count[0]);
    } else if (axis == c->ndim - 2 && count[1] < SHORT_LINE && count[1] < count[0]) {
        for (int64_t i = 0; i < count[1]; i++)
            c->movers->move(target + i * to[1], to[0], source + i * from[1], from[0], c->width,
                            count[0]);
    } else {
        for (int64_t i = 0; i < count[0]; i++)
            copy_box(c, axis + 1, target + i * to[0], source + i * from[0]);
    }
}

static void add_axis(box_copy *c, int64_t count, int64_t target_stride, int64_t source_stride) {
    if (count == 1)
        return;
    const int last = c->ndim - 1;
    if (last >= 0 && c->target_strides[last] == count * target_stride &&
        c->source_strides[last] == count * source_stride)
        count *= c->count[--c->ndim];
    c->count[c->ndim] = count;
    c->target_strides[c->ndim] = target_stride;
    c->source_strides[c->ndim++] = source_stride;
}

static void run_copy(const box_copy *c, char *target, const char *source) {
    if (c->ndim)
        copy_box(c, 0, target, source);
    else
        c->movers->move(target, 0, source, 0, c->width, 1);
}

void rl_expand_block(const rl_evaluator *e, const rl_map_step *step, char *target,
                     const char *source) {
    int64_t to[RIDGE_MAX_DIMS], from[RIDGE_MAX_DIMS], own = step->width, other = step->width;
    for (int i = step->ndim; i-- > 0;) {
        const bool is_shared = step->variables >> step->dims[i] & 1;
        to[i] = own;
        from[i] = is_shared ? other : 0;
        own *= e->count[step->dims[i]];
        other *= is_shared ? e->count[step->dims[i]] : 1;
    }
    box_copy c;
    c.movers = e->movers;
    c.ndim = 0;
    c.width = step->width;
    for (int i = 0; i < step->ndim; i++)
        add_axis(&c, e->count[step->dims[i]], to[i], from[i]);
    run_copy(&c, target, source);
}

/* A block is cut, axis by axis, into runs whose elements are evenly spaced in the array. */
typedef struct transfer {
    const rl_evaluator *e;
    const rl_map_step *step;
    const rl_view *view;
    int64_t ring;
    int64_t dense_strides[RIDGE_MAX_DIMS], run[RIDGE_MAX_DIMS];
} transfer;

/* `array` is NULL for the fill value. */
static void copy_run(const transfer *t, char *values, char *array) {
    const rl_map_step *step = t->step;
    const bool stores = step->kind == RL_STEP_STORE;
    box_copy c;
    c.movers = t->e->movers;
    c.ndim = 0;
    c.width = step->width;
    for (int i = 0; i < step->axis_count; i++) {
        const int64_t stride = array ? t->view->strides[step->axes[i].axis] : 0,
                      dense = t->dense_strides[i];
        add_axis(&c, t->run[i], stores ? stride : dense, stores ? dense : stride);
    }
    if (stores)
        run_copy(&c, array, values);
    else
        run_copy(&c, values, array ? array : (const char *)&step->constant);
}

static void cut_runs(transfer *t, int place, char *values, char *array) {
    if (place == t->step->axis_count) {
        copy_run(t, values, array);
        return;
    }
    const rl_step_axis *axis = &t->step->axes[place];
    const ridge_border border = t->e->job->plan->border;
    const int64_t first = t->e->first[axis->variable] + axis->offset,
                  end = first + t->e->count[axis->variable];
    for (int64_t at = first, run; at < end; at += run) {
        const bool is_as_given = !array || (t->ring && border == RIDGE_BORDER_WRAP);
        int64_t index = is_as_given ? at : rl_border_index(border, at, axis->length);
        const bool is_filled = !is_as_given && index < 0;
        if (is_as_given || is_filled)
            run = (is_filled && at < 0 ? rl_min(end, 0) : end) - at;
        else
            run = index == at || border == RIDGE_BORDER_WRAP
                      ? rl_min(end - at, axis->length - index)
                      : 1;
        index -= t->view->first[axis->axis];
        if (t->ring && axis->variable == t->e->ring_variable) {
            index &= t->ring - 1;
            run = rl_min(run, t->ring - index);
        }
        t->run[place] = run;
        cut_runs(t, place + 1, values + (at - first) * t->dense_strides[place],
                 array && !is_filled ? array + index * t->view->strides[axis->axis] : NULL);
    }
}

void rl_transfer_block(const rl_evaluator *e, const rl_map_step *step, char *values) {
    transfer t = {e, step, &e->views[step->place], e->rings ? e->rings[step->place] : 0};
    int64_t stride = step->width;
    for (int i = step->axis_count; i-- > 0; stride *= e->count[step->axes[i].variable])
        t.dense_strides[i] = stride;
    cut_runs(&t, 0, values, t.view->data);
}
