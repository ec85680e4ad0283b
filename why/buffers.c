#include "os/compat.h"
#include "survey.h"

/* Ranges that overlap are equal. */
static int compare_ranges(const void *a, const void *b) {
    const why_buffer *first = a, *second = b;
    if (first->address < second->address)
        return second->address - first->address < first->bytes ? 0 : -1;
    return first->address - second->address >= second->bytes;
}

static why_buffer *find(const why_buffers *buffers, uint64_t address, uint64_t bytes) {
    why_buffer **found = tfind(&(why_buffer){address, bytes}, &buffers->tree, compare_ranges);
    return found ? *found : NULL;
}

static void release(why_buffers *buffers, why_buffer *buffer, why_survey *survey) {
    enum { LEAST_ELEMENTS = 16 };
    if (buffer->touched >= LEAST_ELEMENTS && buffer->bytes % buffer->touched == 0 &&
        (buffer->bytes / buffer->touched == 4 || buffer->bytes / buffer->touched == 8)) {
        survey->undercopied_count++;
        if (buffer->bytes > survey->undercopied.bytes)
            survey->undercopied = *buffer;
    }
    buffers->live_bytes -= (double)buffer->bytes;
    tdelete(buffer, &buffers->tree, compare_ranges);
    free(buffer);
}

static bool allocate(why_buffers *buffers, const why_buffer *wanted, why_survey *survey) {
    /* A reset of the context frees without a call for each. */
    for (why_buffer *stale; (stale = find(buffers, wanted->address, wanted->bytes));)
        release(buffers, stale, survey);
    why_buffer *buffer = malloc(sizeof *buffer);
    RIO_TRY(buffer);
    *buffer = *wanted;
    if (!tsearch(buffer, &buffers->tree, compare_ranges)) {
        free(buffer);
        return false;
    }
    buffers->live_bytes += (double)buffer->bytes;
    buffers->most_bytes = TAB_MAX(buffers->most_bytes, buffers->live_bytes);
    return true;
}

static void touch(const why_buffers *buffers, uint64_t address, uint64_t bytes) {
    why_buffer *buffer = find(buffers, address, 1);
    if (buffer)
        buffer->touched = TAB_MAX(buffer->touched, address - buffer->address + bytes);
}

bool why_follow_memory(why_buffers *buffers, const why_event *call, const why_memory *memory,
                       why_survey *survey) {
    if (call->has_failed || !memory->address)
        return true;
    if (call->type == WHY_ROLE_ALLOCATE && memory->bytes)
        return allocate(buffers, &(why_buffer){memory->address, memory->bytes, 0, call->subject},
                        survey);
    if (call->type == WHY_ROLE_COPY) {
        touch(buffers, memory->address, memory->bytes);
        touch(buffers, memory->source, memory->bytes);
    }
    why_buffer *freed = call->type == WHY_ROLE_FREE ? find(buffers, memory->address, 1) : NULL;
    if (freed)
        release(buffers, freed, survey);
    return true;
}

void why_close_buffers(why_buffers *buffers, why_survey *survey) {
    while (buffers->tree)
        release(buffers, *(why_buffer **)buffers->tree, survey);
}
