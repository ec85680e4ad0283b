#include "exec/pack.h"

#include "base/pool.h"
#include "cpu/detect.h"

#include <string.h>

RL_VARIANTS_F64(rl_movers, rl_move);

enum {
    BYTES_PER_TASK = 16 * 1024, /* Threads end up to one task apart, in every round of the ring. */
    LEAST_SHARED_TASKS = 9,
    LEAST_RELAYED_RUN = 1024,
    SHORT_LINE = 16, /* Elements. Finding a line costs more than copying this many. */
};

const rl_movers *rl_movers_of(const ridge_context *context) {
    return rl_move[context->isa == RL_ISA_UNKNOWN ? RL_ISA_GENERIC : context->isa];
}

void rl_start_copies(ridge_context *context, rl_copies *copies) {
    copies->context = context;
    copies->cache_hint = RL_STAYS_CACHED;
    copies->seconds = NULL;
    copies->count = 0;
}

/* Neighbouring lines together, each as one element or else column by column. */
static void copy_short_lines(const rl_movers *movers, const rl_host_copy *copy, char *target,
                             const char *source, int64_t lines) {
    const int64_t inner = copy->axes - 1, length = copy->shape[inner], width = copy->width;
    const int64_t *from = &copy->source_strides[inner - 1], *to = &copy->target_strides[inner - 1];
    if (from[1] == width && to[1] == width)
        movers->move(target, to[0], source, from[0], length * width, lines);
    else
        for (int64_t i = 0; i < length; i++)
            movers->move(target + i * to[1], to[0], source + i * from[1], from[0], width, lines);
}

static void copy_elements(const rl_movers *movers, const rl_host_copy *copy, int64_t first,
                          int64_t end) {
    const int64_t inner = copy->axes - 1, length = copy->shape[inner], width = copy->width;
    const int64_t source_stride = copy->source_strides[inner];
    const int64_t target_stride = copy->target_strides[inner];
    const bool relays =
        source_stride == width && target_stride == width && length * width >= LEAST_RELAYED_RUN;
    const bool has_short_lines = inner && length <= SHORT_LINE && !copy->rows;
    for (int64_t element = first; element < end;) {
        int64_t from = copy->source_offset, to = 0;
        for (int64_t axis = inner, rest = element; axis >= 0; rest /= copy->shape[axis--]) {
            from += rest % copy->shape[axis] * copy->source_strides[axis];
            to += rest % copy->shape[axis] * copy->target_strides[axis];
        }
        const int64_t line = element / length;
        const char *source = (copy->rows ? (const char *)copy->rows[line] : copy->source) + from;
        int64_t count = rl_min(length - element % length, end - element);
        if (has_short_lines && count == length) {
            const int64_t in_plane = copy->shape[inner - 1] - line % copy->shape[inner - 1];
            const int64_t lines =
                rl_min(in_plane, rl_min(end - element, BYTES_PER_TASK / width) / length);
            copy_short_lines(movers, copy, copy->target + to, source, lines);
            count *= lines;
        } else if (relays) {
            movers->relay(copy->target + to, source, count * width, copy->cache_hint);
        } else {
            movers->move(copy->target + to, target_stride, source, source_stride, width, count);
        }
        element += count;
    }
    if (copy->cache_hint == RL_GOES_TO_MEMORY)
        movers->fence();
}

typedef struct copy_run {
    rl_copies *copies;
    void (*host_work)(void *);
    void *argument;
} copy_run;

static void run_task(void *argument, int64_t task, int thread) {
    (void)thread;
    const copy_run *run = argument;
    if (run->host_work && task-- == 0) {
        run->host_work(run->argument);
        return;
    }
    rl_host_copy *copy = run->copies->list;
    for (; task >= copy->tasks; copy++)
        task -= copy->tasks;
    const double started = copy->seconds ? rl_now() : 0;
    const int64_t first = task * copy->elements_per_task;
    copy_elements(rl_movers_of(run->copies->context), copy, first,
                  rl_min(first + copy->elements_per_task, copy->elements));
    if (copy->seconds)
        copy->nanoseconds += (int64_t)(1e9 * (rl_now() - started));
}

void rl_run_copies(rl_copies *copies, void (*host_work)(void *), void *argument) {
    int64_t tasks = 0;
    for (int i = 0; i < copies->count; i++)
        tasks += copies->list[i].tasks;
    const int threads = tasks < LEAST_SHARED_TASKS ? 1 : rl_thread_limit(copies->context);
    rl_parallel(run_task, &(copy_run){copies, host_work, argument}, tasks + (host_work != NULL),
                threads);
    for (const rl_host_copy *copy = copies->list; copy < copies->list + copies->count; copy++)
        if (copy->seconds)
            *copy->seconds += 1e-9 * (double)copy->nanoseconds / (double)rl_min(threads, tasks);
    copies->count = 0;
}

/* Lists a copy whose addresses, shape and strides are the caller's to fill in. */
static rl_host_copy *list(rl_copies *copies, int64_t elements, int64_t width) {
    if (copies->count == RL_COUNT(copies->list))
        rl_run_copies(copies, NULL, NULL);
    const int64_t per_task = rl_ceil_div(BYTES_PER_TASK, width);
    rl_host_copy *copy = &copies->list[copies->count++];
    *copy = (rl_host_copy){.width = width,
                           .elements = elements,
                           .elements_per_task = per_task,
                           .tasks = rl_ceil_div(elements, per_task),
                           .cache_hint = copies->cache_hint,
                           .seconds = copies->context->settings.timing ? copies->seconds : NULL};
    return copy;
}

static void set_arrays(rl_host_copy *copy, const ridge_array *source, const ridge_array *target) {
    copy->source = source->data;
    copy->target = target->data;
    copy->axes = source->ndim;
    memcpy(copy->shape, source->shape, sizeof copy->shape);
    memcpy(copy->source_strides, source->strides, sizeof copy->source_strides);
    memcpy(copy->target_strides, target->strides, sizeof copy->target_strides);
}

static rl_host_copy *list_arrays(rl_copies *copies, const ridge_array *source,
                                 const ridge_array *target) {
    rl_host_copy *copy = list(copies, rl_element_count(source), ridge_type_size(source->type));
    set_arrays(copy, source, target);
    return copy;
}

static void list_copy(rl_copies *copies, const ridge_array *source, const ridge_array *target) {
    ridge_array from = *source, to = *target;
    rl_simplify_pair(&from, &to);
    list_arrays(copies, &from, &to);
}

static void list_pointed_rows(rl_copies *copies, const rl_operand *operand, const rl_box *window,
                              const ridge_array *staged) {
    ridge_array source = *staged;
    source.strides[0] = 0;
    source.strides[1] = ridge_type_size(source.type);
    rl_host_copy *copy = list_arrays(copies, &source, staged);
    copy->rows = operand->rows + window->first[0];
    copy->source_offset = window->first[1] * copy->width;
}

static void list_records(rl_copies *copies, const rl_operand *records, const rl_box *window,
                         const ridge_array *staged) {
    const int64_t rows = window->count[0];
    int64_t width = records->record_bytes;
    ridge_array own = rl_slice(&records->array, window), other = *staged;
    /* Records that keep their gaps are one run of bytes. */
    if (own.strides[0] == other.strides[0]) {
        own.shape[0] = other.shape[0] = (rows - 1) * own.strides[0] + width;
        own.strides[0] = other.strides[0] = width = 1;
    }
    const bool is_written = rl_is_written(records->role);
    set_arrays(list(copies, own.shape[0], width), is_written ? &other : &own,
               is_written ? &own : &other);
}

void rl_list_window(rl_copies *copies, const rl_operand *operand, const rl_box *window,
                    const ridge_array *staged) {
    if (operand->record_bytes) {
        if (window->count[0])
            list_records(copies, operand, window, staged);
        return;
    }
    if (operand->rows) {
        list_pointed_rows(copies, operand, window, staged);
        return;
    }
    const ridge_array *array = &operand->array;
    for (int axis = 0; axis < array->ndim; axis++) {
        const int64_t before_end = array->shape[axis] - window->first[axis];
        if (window->count[axis] <= before_end)
            continue;
        rl_box part = *window;
        part.count[axis] = before_end;
        rl_list_window(copies, operand, &part, staged);

        ridge_array rest = *staged;
        rest.data = (char *)rest.data + before_end * rest.strides[axis];
        part.first[axis] = 0;
        part.count[axis] = window->count[axis] - before_end;
        rl_list_window(copies, operand, &part, &rest);
        return;
    }
    const ridge_array own = rl_slice(array, window);
    ridge_array other = *staged;
    memcpy(other.shape, own.shape, sizeof other.shape);
    if (rl_is_written(operand->role))
        list_copy(copies, &other, &own);
    else
        list_copy(copies, &own, &other);
}

void rl_copy_host(ridge_context *context, const ridge_array *source, const ridge_array *target) {
    rl_copies copies;
    rl_start_copies(context, &copies);
    list_copy(&copies, source, target);
    rl_run_copies(&copies, NULL, NULL);
}
