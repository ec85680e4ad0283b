#include "window/axes.h"

#include <inttypes.h>
#include <string.h>

ridge_status rl_read_axes(ridge_context *context, const ridge_array *image, const ridge_axes *given,
                          ridge_axes *axes) {
    const int64_t ndim = image->ndim;
    if (given->count < 0 || given->count > RIDGE_MAX_WINDOW_AXES)
        return RL_REFUSE(context, "a window slides along at most %d axes, not %" PRId64,
                         RIDGE_MAX_WINDOW_AXES, given->count);
    if (!given->count) {
        if (ndim < 1 || ndim > 4)
            return RL_REFUSE(context,
                             "image has %" PRId64 " axes; name those that the window slides along",
                             ndim);
        *axes = (ridge_axes){rl_min(ndim, 2), {rl_row_axis(image), rl_row_axis(image) + 1}};
        return RIDGE_OK;
    }
    *axes = *given;
    for (int i = 0; i < axes->count; i++) {
        if (given->index[i] < -ndim || given->index[i] >= ndim)
            return RL_REFUSE(context, "there is no axis %" PRId64 " in an array of %" PRId64,
                             given->index[i], ndim);
        axes->index[i] = rl_floor_mod(given->index[i], ndim);
        for (int j = 0; j < i; j++)
            if (axes->index[j] == axes->index[i])
                return RL_REFUSE(context, "axis %" PRId64 " is named twice", given->index[i]);
    }
    return RIDGE_OK;
}

ridge_status rl_read_border(ridge_context *context, ridge_border usual, double fill,
                            ridge_rounding rounding, ridge_border *border) {
    if ((unsigned)*border > RIDGE_BORDER_WRAP)
        return RL_REFUSE(context, "options->border is %d, not a ridge_border of this operation",
                         (int)*border);
    if ((unsigned)rounding > RIDGE_ROUND_AWAY)
        return RL_REFUSE(context, "options->round is %d, not a ridge_rounding", (int)rounding);
    if (*border == RIDGE_BORDER_DEFAULT)
        *border = fill != 0 ? RIDGE_BORDER_CONSTANT : usual;
    if (fill != 0 && *border != RIDGE_BORDER_CONSTANT)
        return RL_REFUSE(context, "fill is %g, but only the constant border has one", fill);
    return RIDGE_OK;
}

/* More would make better lines than channels. */
enum { MOST_CHANNELS = 8 };

typedef struct dimension {
    int64_t length[2], stride[2]; /* In the image and the output. */
    int window_axis;
} dimension;

typedef struct dimensions {
    dimension at[RIDGE_MAX_DIMS];
    int count;
} dimensions;

/* A stride that is never taken says nothing about the memory's order. */
static uint64_t distance(const dimension *d) {
    return d->length[0] > 1 && d->stride[0] ? (uint64_t)rl_abs(d->stride[0]) : UINT64_MAX;
}

static dimension take(dimensions *list, int place) {
    const dimension taken = list->at[place];
    list->count--;
    memmove(list->at + place, list->at + place + 1, (size_t)(list->count - place) * sizeof taken);
    return taken;
}

static bool continues(const dimension *inner, const dimension *outer) {
    return inner->window_axis < 0 && outer->window_axis < 0 &&
           outer->stride[0] == inner->stride[0] * inner->length[0] &&
           outer->stride[1] == inner->stride[1] * inner->length[1];
}

/* Innermost first. */
static void list_dimensions(const ridge_array *image, const ridge_array *out,
                            const rl_sliding *sliding, dimensions *list) {
    list->count = 0;
    for (int axis = (int)image->ndim; axis-- > 0;) {
        dimension d = {
            {image->shape[axis], out->shape[axis]}, {image->strides[axis], out->strides[axis]}, -1};
        for (int i = 0; i < sliding->axes.count; i++)
            if (sliding->axes.index[i] == axis && sliding->size[i] > 1)
                d.window_axis = i;
        if (d.window_axis < 0 && d.length[0] == 1)
            continue;
        int place = list->count++;
        for (; place && distance(&list->at[place - 1]) > distance(&d); place--)
            list->at[place] = list->at[place - 1];
        list->at[place] = d;
    }
    for (int i = list->count - 1; i > 0; i--)
        if (continues(&list->at[i - 1], &list->at[i])) {
            const dimension outer = take(list, i);
            list->at[i - 1].length[0] = list->at[i - 1].length[1] *= outer.length[0];
        }
}

static void set_axis(rl_arrangement *arranged, const rl_sliding *sliding, int axis, dimension d) {
    ridge_array *sides[] = {&arranged->image, &arranged->out};
    for (int i = 0; i < RL_COUNT(sides); i++) {
        sides[i]->ndim = rl_max(sides[i]->ndim, axis + 1);
        sides[i]->shape[axis] = d.length[i];
        sides[i]->strides[axis] = d.stride[i];
    }
    arranged->window_axis[axis] = (int8_t)d.window_axis;
    if (d.window_axis >= 0) {
        arranged->window.size[axis] = sliding->size[d.window_axis];
        arranged->window.before[axis] = sliding->before[d.window_axis];
    }
}

static int first_sliding(const dimensions *list) {
    for (int i = 0; i < list->count; i++)
        if (list->at[i].window_axis >= 0)
            return i;
    return -1;
}

rl_extent rl_point_extent(void) {
    return (rl_extent){{1, 1, 1, 1, 1, 1, 1, 1}};
}

void rl_arrange(const ridge_array *image, const ridge_array *out, const rl_sliding *sliding,
                rl_arrangement *arranged) {
    *arranged = (rl_arrangement){
        {image->data, image->type, image->memory, RL_IMAGE_AXES, {1, 1, 1, 1}},
        {out->data, out->type, out->memory, RL_IMAGE_AXES, {1, 1, 1, 1}},
        rl_point_extent(),
        {-1, -1, -1, -1, -1, -1, -1, -1},
    };
    dimensions list;
    list_dimensions(image, out, sliding, &list);
    const bool has_channels =
        list.count > 1 && list.at[0].window_axis < 0 && list.at[0].length[0] <= MOST_CHANNELS;
    if (has_channels)
        set_axis(arranged, sliding, RL_CHANNEL, take(&list, 0));
    if (list.count)
        set_axis(arranged, sliding, RL_COLUMN, take(&list, 0));
    if (list.count)
        set_axis(arranged, sliding, RL_ROW, take(&list, (int)rl_max(first_sliding(&list), 0)));
    int outer = RL_OUTER;
    for (int place; (place = first_sliding(&list)) >= 0;)
        set_axis(arranged, sliding, outer++, take(&list, place));
    if (list.count)
        set_axis(arranged, sliding, RL_BATCH, take(&list, list.count - 1));
    if (list.count && !has_channels)
        set_axis(arranged, sliding, RL_CHANNEL, take(&list, list.count - 1));
    while (list.count)
        set_axis(arranged, sliding, outer++, take(&list, 0));
}

void rl_swap_axes(rl_arrangement *arranged, int one, int other) {
    int64_t *lists[] = {arranged->image.shape, arranged->image.strides, arranged->out.shape,
                        arranged->out.strides, arranged->window.size,   arranged->window.before};
    for (int i = 0; i < RL_COUNT(lists); i++) {
        const int64_t kept = lists[i][one];
        lists[i][one] = lists[i][other];
        lists[i][other] = kept;
    }
    const int8_t kept = arranged->window_axis[one];
    arranged->window_axis[one] = arranged->window_axis[other];
    arranged->window_axis[other] = kept;
}

ridge_array rl_arrange_window(const rl_arrangement *arranged, const ridge_array *given,
                              bool reversed) {
    ridge_array window = {given->data, given->type, given->memory, RIDGE_MAX_DIMS};
    for (int axis = 0; axis < RIDGE_MAX_DIMS; axis++) {
        window.shape[axis] = arranged->window.size[axis];
        if (arranged->window_axis[axis] < 0)
            continue;
        const int64_t stride = given->strides[arranged->window_axis[axis]];
        window.strides[axis] = reversed ? -stride : stride;
        window.data = (char *)window.data + reversed * (window.shape[axis] - 1) * stride;
    }
    return window;
}

const char *rl_window_row(const ridge_array *window, int64_t row) {
    const char *start = window->data;
    for (int axis = RL_ROW; row; axis = axis == RL_ROW ? RL_OUTER : axis + 1) {
        start += row % window->shape[axis] * window->strides[axis];
        row /= window->shape[axis];
    }
    return start;
}

rl_job rl_window_job(const ridge_array *image, const ridge_array *out, const rl_extent *window,
                     ridge_border border, const int64_t *units, rl_operand *operands) {
    operands[RL_WINDOW_IMAGE] = (rl_operand){"image", RL_INPUT, border, *image};
    operands[RL_WINDOW_OUT] = (rl_operand){"out", RL_OUTPUT, .array = *out};
    rl_job job = {.axes = (int)out->ndim, .operand_count = 2, .operands = operands};
    for (int axis = 0; axis < job.axes; axis++) {
        const int64_t unit = units ? units[axis] : 1;
        operands[RL_WINDOW_IMAGE].halo[axis] =
            (rl_halo){unit, -window->before[axis], unit + window->size[axis] - 1};
        operands[RL_WINDOW_OUT].halo[axis] = (rl_halo){unit, 0, unit};
        job.extent[axis] = unit > 1 ? rl_ceil_div(out->shape[axis], unit) : out->shape[axis];
        job.cpu.tile[axis] = job.cpu.grain[axis] = job.gpu.most[axis] = job.gpu.grain[axis] = 1;
    }
    return job;
}

rl_box rl_outputs_of(const rl_job *job, const rl_box *box) {
    const rl_operand *out = &job->operands[RL_WINDOW_OUT];
    rl_box outputs = *box;
    for (int axis = RL_ROW; axis < job->axes; axis++) {
        outputs.first[axis] *= out->halo[axis].step;
        outputs.count[axis] = rl_min(box->count[axis] * out->halo[axis].step,
                                     out->array.shape[axis] - outputs.first[axis]);
    }
    return outputs;
}

rl_stack rl_stack_in(const rl_job *job, int operand, const rl_view *views, const rl_box *box,
                     double fill) {
    const rl_view *view = &views[operand];
    rl_stack stack = {rl_image_in(&job->operands[operand], view, box, fill), job->axes - RL_OUTER};
    for (int axis = RL_OUTER; axis < job->axes; axis++)
        stack.outer[axis - RL_OUTER] = (rl_image_axis){job->operands[operand].array.shape[axis],
                                                       view->first[axis], view->strides[axis]};
    return stack;
}

bool rl_next_output(const rl_box *box, int axes, int64_t *index) {
    for (int axis = RL_CHANNEL; axis < axes; axis++) {
        if (++index[axis] < box->first[axis] + box->count[axis])
            return true;
        index[axis] = box->first[axis];
    }
    return false;
}
