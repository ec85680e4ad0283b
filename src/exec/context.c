/* Creating, synchronising and destroying a context, which involves every layer below. */
#include "exec/ring.h"
#include "tuning/place.h"

#include <string.h>

ridge_status ridge_create(ridge_context **context, const ridge_create_options *options) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    *context = NULL;
    ridge_create_options fixed;
    RL_TRY(rl_read_sized(NULL, "options", &fixed, sizeof fixed, options));
    if (fixed.gpu_index < 0)
        return RIDGE_ERROR_ARGUMENT;
    if (!fixed.allocator)
        fixed.allocator = rl_default_allocator;
    struct {
        ridge_context context;
        rl_profile profile;
        rl_placement placement;
    } *block = fixed.allocator(fixed.allocator_user, NULL, sizeof *block);
    if (!block)
        return RIDGE_ERROR_MEMORY;
    memset(block, 0, sizeof *block);
    *context = &block->context;
    **context =
        (ridge_context){.fixed = fixed, .profile = &block->profile, .placement = &block->placement};
    return rl_begin(*context, "");
}

ridge_status ridge_synchronize(ridge_context *context) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    /* A fatal error has been returned already, and has left nothing queued. */
    if (!context->gpu || rl_driver_forked() || context->fatal_gpu_error)
        return RIDGE_OK;
    RL_TRY(rl_gpu_enter(context));
    ridge_status status = rl_gpu_drain(context);
    if (!status)
        status = rl_gpu_forget_capture(context);
    if (!status)
        status = rl_collect_fault(context);
    rl_gpu_leave();
    return status;
}

void ridge_destroy(ridge_context *context) {
    if (!context)
        return;
    const bool entered = rl_gpu_enter_to_release(context);
    if (entered) {
        rl_gpu_drain(context);
        rl_gpu_forget_capture(context);
        rl_ring_destroy(context);
        rl_free_gpu_temporaries(context);
        rl_free_fault(context);
        rl_gpu_unload_modules(context);
    }
    rl_free_allocations(context, entered);
    if (entered)
        rl_gpu_leave();
    rl_host_free(context, context->ring);
    rl_host_free(context, context->gpu);
    rl_host_free(context, context->operation_scratch.data);
    rl_host_free(context, context->thread_scratch.data);
    rl_host_free(context, context->host_temporaries.data);
    context->fixed.allocator(context->fixed.allocator_user, context, 0);
}
