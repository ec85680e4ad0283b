#include "trace.h"

#include "os/compat.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

void why_clean_text(char *text) {
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t code;
        const int length = rio_decode_utf8((rio_span){text, end}, &code);
        if (length && code >= ' ' && (code < 0x7f || code >= 0xa0))
            text += length;
        else
            *text++ = '?';
    }
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const why_name *)a)->text, ((const why_name *)b)->text);
}

static int compare_shapes(const void *a, const void *b) {
    const why_shape *first = a, *second = b;
    return memcmp(&first->key, &second->key, sizeof first->key);
}

/* Takes over `item`. The tree owns it, and the list gives it an index. */
static void *keep(void *item, tab_bytes *list, void **tree,
                  int (*compare)(const void *, const void *)) {
    if (tab_reserve(list, sizeof item) && tsearch(item, tree, compare)) {
        tab_append(list, &item, sizeof item);
        return item;
    }
    free(item);
    return NULL;
}

why_name *why_intern_name(why_trace *trace, const char *text) {
    why_name **known = tfind(&(why_name){text}, &trace->name_tree, compare_names);
    if (known)
        return *known;
    const size_t bytes = strlen(text) + 1;
    why_name *name = malloc(sizeof *name + bytes);
    if (!name)
        return NULL;
    *name = (why_name){memcpy(name + 1, text, bytes), WHY_LENGTH(trace->names, void *)};
    return keep(name, &trace->names, &trace->name_tree, compare_names);
}

why_shape *why_intern_shape(why_trace *trace, const why_shape *shape) {
    why_shape **known = tfind(shape, &trace->shape_tree, compare_shapes);
    if (known)
        return *known;
    why_shape *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *shape;
    copy->index = WHY_LENGTH(trace->shapes, void *);
    return keep(copy, &trace->shapes, &trace->shape_tree, compare_shapes);
}

static int compare_correlations(const void *a, const void *b) {
    const why_event *first = a, *second = b;
    return first->process != second->process ? COMPARE(first->process, second->process)
                                             : COMPARE(first->correlation, second->correlation);
}

/* Ties are broken, so that a report does not depend on the C library's sort. */
static int compare_starts(const void *a, const void *b) {
    const why_event *first = a, *second = b;
    return first->start != second->start ? COMPARE(first->start, second->start)
                                         : memcmp(a, b, sizeof *first);
}

static void sort(tab_bytes *events, int (*compare)(const void *, const void *)) {
    if (events->size)
        qsort(events->data, WHY_LENGTH(*events, why_event), sizeof(why_event), compare);
}

static void link_copies(why_trace *trace) {
    if (!trace->transfers.size)
        return;
    sort(&trace->work, compare_correlations);
    WHY_EACH(const why_event, call, trace->calls) {
        if (call->type != WHY_ROLE_COPY || !call->memory)
            continue;
        const why_event *work = bsearch(call, trace->work.data, WHY_LENGTH(trace->work, why_event),
                                        sizeof *work, compare_correlations);
        if (work && work->type == WHY_TRANSFER)
            WHY_AT(trace->memories, why_memory, call->memory - 1)->transfer = work->subject + 1;
    }
}

void why_finish_trace(why_trace *trace) {
    link_copies(trace);
    sort(&trace->calls, compare_starts);
    sort(&trace->work, compare_starts);
}

void why_free(why_trace *trace) {
    if (!trace)
        return;
    tdestroy(trace->name_tree, free);
    tdestroy(trace->shape_tree, free);
    WHY_EACH(why_sample, sample, trace->samples) {
        free(sample->code.data);
    }
    const tab_bytes lists[] = {trace->processes, trace->gpus,    trace->transfers, trace->memories,
                               trace->failures,  trace->names,   trace->shapes,    trace->calls,
                               trace->work,      trace->insides, trace->samples};
    for (size_t i = 0; i < RIO_COUNT(lists); i++)
        free(lists[i].data);
    free(trace);
}
