/* Messages, settings and sized structs. */
#include "core/context.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* No struct of ours will come near this; a larger size field was never initialised. */
enum { MAX_STRUCT_BYTES = 4096 };

const char *ridge_version(void) {
    return RIDGE_VERSION;
}

const char *ridge_status_text(ridge_status status) {
    static const char *const texts[] = {
        [RIDGE_OK] = "success",
        [RIDGE_ERROR_ARGUMENT] = "invalid argument",
        [RIDGE_ERROR_MEMORY] = "out of memory",
        [RIDGE_ERROR_NO_GPU] = "no usable GPU",
        [RIDGE_ERROR_GPU_MEMORY] = "out of GPU memory",
        [RIDGE_ERROR_GPU] = "the GPU failed",
        [RIDGE_ERROR_CANCELLED] = "cancelled",
        [RIDGE_ERROR_VERIFY] = "the result differs from the reference",
        [RIDGE_ERROR_DATA] = "the data has no result",
        [RIDGE_ERROR_FILE] = "a file could not be written",
    };
    return (unsigned)status < (unsigned)RL_COUNT(texts) ? texts[status] : "unknown status";
}

const char *ridge_message(const ridge_context *context) {
    return context ? context->message : "context is NULL: ridge_create failed or was not called";
}

void rl_set_message(ridge_context *context, const char *format, ...) {
    if (!context)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context->message, sizeof context->message, format, arguments);
    va_end(arguments);
}

ridge_status rl_begin(ridge_context *context, const char *operation) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    context->report = (ridge_report){.operation = operation,
                                     .processor = "",
                                     .path = "",
                                     .reason = "",
                                     .advice = "",
                                     .failed_row = -1};
    context->call = (rl_call){.progress_share = 1, .progress_to = 1};
    context->call_started = rl_phase_start(context);
    return RIDGE_OK;
}

static ridge_status read_size(ridge_context *context, const char *name, const void *given,
                              size_t *size) {
    if (!given)
        return RL_REFUSE(context, "%s is NULL", name);
    memcpy(size, given, sizeof *size);
    if (*size < sizeof *size || *size > MAX_STRUCT_BYTES || *size % sizeof *size)
        return RL_REFUSE(context, "%s->size is %zu; set it to the size of the struct", name, *size);
    return RIDGE_OK;
}

ridge_status rl_read_sized(ridge_context *context, const char *name, void *known, size_t known_size,
                           const void *given) {
    memset(known, 0, known_size);
    if (!given)
        return RIDGE_OK;
    size_t size;
    RL_TRY(read_size(context, name, given, &size));
    for (size_t i = known_size; i < size; i++)
        if (((const char *)given)[i])
            return RL_REFUSE(context, "%s sets a field that Ridgeline %s does not have", name,
                             RIDGE_VERSION);
    memcpy(known, given, size < known_size ? size : known_size);
    return RIDGE_OK;
}

ridge_status rl_write_sized(ridge_context *context, const char *name, const void *known,
                            size_t known_size, void *given) {
    size_t size;
    RL_TRY(read_size(context, name, given, &size));
    memset(given, 0, size);
    memcpy(given, known, size < known_size ? size : known_size);
    memcpy(given, &size, sizeof size);
    return RIDGE_OK;
}

ridge_status ridge_configure(ridge_context *context, const ridge_settings *settings) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    ridge_settings next;
    RL_TRY(rl_read_sized(context, "settings", &next, sizeof next, settings));
    if ((unsigned)next.device > RIDGE_DEVICE_GPU)
        return RL_REFUSE(context, "settings->device is %d, not a ridge_device", (int)next.device);
    if (next.threads < 0 || next.threads > RL_MAX_THREADS)
        return RL_REFUSE(context, "settings->threads is %d; the range is 0 to %d", next.threads,
                         RL_MAX_THREADS);
    if (next.gpu_memory < 0)
        return RL_REFUSE(context, "settings->gpu_memory is negative: %" PRId64, next.gpu_memory);
    if (next.expected_calls < 0)
        return RL_REFUSE(context, "settings->expected_calls is negative: %" PRId64,
                         next.expected_calls);
    context->settings = next;
    return RIDGE_OK;
}

ridge_status ridge_get_settings(ridge_context *context, ridge_settings *settings) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    return rl_write_sized(context, "settings", &context->settings, sizeof *settings, settings);
}
