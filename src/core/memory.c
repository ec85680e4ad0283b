/* Pageable host memory, all of it through the context's allocator. */
#include "os/memory.h"
#include "core/context.h"

#include <inttypes.h>
#include <stdlib.h>

void *rl_default_allocator(void *user, void *block, size_t bytes) {
    (void)user;
    if (!block)
        return malloc(bytes);
    free(block);
    return NULL;
}

ridge_status rl_host_alloc(ridge_context *context, int64_t bytes, void **block) {
    const double started = rl_phase_start(context);
    const bool huge = bytes >= 2 * RL_HUGE_PAGE;
    const int64_t alignment = huge ? RL_HUGE_PAGE : RL_CACHE_LINE;
    const size_t padded = (size_t)bytes + (size_t)alignment + sizeof(void *);
    char *base = context->fixed.allocator(context->fixed.allocator_user, NULL, padded);
    if (!base)
        return RL_FAIL(context, RIDGE_ERROR_MEMORY,
                       "out of memory: cannot allocate %" PRId64 " bytes", bytes);
    char *aligned = base + sizeof(void *);
    aligned += -(uintptr_t)aligned & (uintptr_t)(alignment - 1);
    ((void **)aligned)[-1] = base;
    if (huge)
        rl_prefer_huge_pages(aligned, (size_t)bytes);
    *block = aligned;
    rl_phase_end(context, started, &context->report.allocation_seconds);
    return RIDGE_OK;
}

void rl_host_free(ridge_context *context, void *block) {
    if (block)
        context->fixed.allocator(context->fixed.allocator_user, ((void **)block)[-1], 0);
}

ridge_status rl_reserve(ridge_context *context, rl_buffer *buffer, int64_t bytes) {
    if (buffer->bytes >= bytes)
        return RIDGE_OK;
    rl_host_free(context, buffer->data);
    *buffer = (rl_buffer){0};
    RL_TRY(rl_host_alloc(context, bytes, &buffer->data));
    buffer->bytes = bytes;
    return RIDGE_OK;
}
