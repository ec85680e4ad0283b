/* Arrays that the caller allocates from a context, and those that last for one call. */
#include "exec/ring.h"

typedef struct rl_allocation {
    struct rl_allocation *next;
    void *data;
    int64_t bytes;
    ridge_memory memory;
    bool is_for_call;
} rl_allocation;

ridge_status rl_alloc_on_gpu(ridge_context *context, ridge_memory memory, int64_t bytes,
                             void **block) {
    const ridge_status status = rl_gpu_alloc(context, memory, bytes, block);
    if (status != RIDGE_ERROR_GPU_MEMORY)
        return status;
    rl_ring_trim(context);
    RL_TRY(rl_trim_gpu_temporaries(context, 0));
    return rl_gpu_alloc(context, memory, bytes, block);
}

static ridge_status allocate(ridge_context *context, rl_allocation *record) {
    if (record->memory == RIDGE_MEMORY_HOST)
        return rl_host_alloc(context, record->bytes, &record->data);
    RL_TRY(rl_gpu_enter(context));
    const ridge_status status =
        rl_alloc_on_gpu(context, record->memory, record->bytes, &record->data);
    rl_gpu_leave();
    return status;
}

ridge_status ridge_alloc(ridge_context *context, ridge_array *array) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    RL_TRY(rl_check_any_shape(context, "array", array));
    array->data = NULL;
    const ridge_report report = context->report;
    void *block;
    RL_TRY(rl_host_alloc(context, sizeof(rl_allocation), &block));
    rl_allocation *record = block;
    *record = (rl_allocation){context->allocations, NULL, rl_max(rl_dense_bytes(array), 1),
                              array->memory};
    const ridge_status status = allocate(context, record);
    context->report = report;
    if (status) {
        rl_host_free(context, record);
        return status;
    }
    context->allocations = record;
    array->data = record->data;
    rl_make_dense(array);
    return RIDGE_OK;
}

static void release(ridge_context *context, rl_allocation **link, bool entered) {
    rl_allocation *record = *link;
    *link = record->next;
    if (record->memory == RIDGE_MEMORY_HOST)
        rl_host_free(context, record->data);
    else if (entered)
        rl_gpu_free(context, record->memory, record->bytes, record->data);
    rl_host_free(context, record);
}

ridge_status ridge_free(ridge_context *context, ridge_array *array) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    if (!array || !array->data)
        return RIDGE_OK;
    rl_allocation **link = &context->allocations;
    while (*link && (*link)->data != array->data)
        link = &(*link)->next;
    if (!*link)
        return RL_REFUSE(context, "array->data is not from ridge_alloc on this context, or has "
                                  "been freed already");
    const bool on_gpu = (*link)->memory != RIDGE_MEMORY_HOST && !rl_driver_forked();
    if (on_gpu && !rl_gpu_enter_to_release(context))
        return RL_FAIL(context, RIDGE_ERROR_GPU, "cannot free the array: the driver has stopped");
    const ridge_status status = on_gpu && !context->gpu->capture ? rl_gpu_drain(context) : RIDGE_OK;
    release(context, link, on_gpu);
    if (on_gpu)
        rl_gpu_leave();
    array->data = NULL;
    return status;
}

ridge_status rl_alloc_for_call(ridge_context *context, ridge_array *array) {
    const double started = rl_phase_start(context);
    const ridge_status status = ridge_alloc(context, array);
    rl_phase_end(context, started, &context->report.allocation_seconds);
    if (!status)
        context->call.owns_arrays = context->allocations->is_for_call = true;
    return status;
}

ridge_status rl_make_resident(ridge_context *context, const char *name, ridge_array *array) {
    const bool on_gpu = context->call.device == RIDGE_DEVICE_GPU;
    if (on_gpu == (array->memory == RIDGE_MEMORY_GPU))
        return RIDGE_OK;
    ridge_array copy = *array;
    copy.memory = on_gpu ? RIDGE_MEMORY_GPU : RIDGE_MEMORY_HOST;
    ridge_status status = rl_alloc_for_call(context, &copy);
    if (!status)
        status = rl_transfer(context, name, array, &copy);
    if (!status) {
        *array = copy;
        return RIDGE_OK;
    }
    ridge_free(context, &copy);
    const bool may_stream = context->settings.device == RIDGE_DEVICE_GPU;
    return status == RIDGE_ERROR_GPU_MEMORY && may_stream ? RIDGE_OK : status;
}

ridge_status rl_free_call_arrays(ridge_context *context) {
    ridge_status status = RIDGE_OK;
    for (rl_allocation *record = context->allocations, *next; record && context->call.owns_arrays;
         record = next) {
        next = record->next;
        if (record->is_for_call) {
            const ridge_status freed = ridge_free(context, &(ridge_array){record->data});
            status = status ? status : freed;
        }
    }
    context->call.owns_arrays = false;
    return status;
}

ridge_status rl_keep_array(ridge_context *context, const void *address) {
    for (const rl_allocation *record = context->allocations; record; record = record->next)
        if ((uintptr_t)address - (uintptr_t)record->data < (uint64_t)record->bytes)
            return rl_gpu_keep_for_graph(context, RL_GPU_BLOCK, record->data);
    return RIDGE_OK;
}

void rl_free_allocations(ridge_context *context, bool entered) {
    while (context->allocations)
        release(context, &context->allocations, entered);
}
