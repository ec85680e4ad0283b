/* Calling the library on one pair. */
#include "ssim.h"

#include <math.h>

typedef struct ssim_call {
    const ridge_ssim_options *options;
    ridge_ssim_result *result;
    bool has_map;
} ssim_call;

static ridge_status call_ssim(ridge_context *context, const ridge_array *arrays, const void *user) {
    const ssim_call *call = user;
    return ridge_ssim(context, &arrays[0], &arrays[1], call->has_map ? &arrays[2] : NULL,
                      call->result, call->options);
}

cli_status ssim_describe_map(const ssim_run *run, const char *name, const ssim_pair *pair,
                             ridge_array *map) {
    const ridge_ssim_options *options = &pair->options;
    const ridge_type type = pair->images[0].type;
    if ((type == RIDGE_F32 || type == RIDGE_F64) && !options->range &&
        !(options->c1 && options->c2))
        return CLI_FAIL(CLI_FAILED,
                        "%s: the range of %s values is never guessed; add --range, such as "
                        "--range 1 for values from 0 to 1, or both --c1 and --c2",
                        name, ridge_type_name(type));
    ridge_context *context = run->session->context;
    if (ridge_ssim_shape(context, &pair->images[0], map, options))
        return CLI_FAIL(CLI_FAILED, "%s: %s", name, ridge_message(context));
    return CLI_DONE;
}

cli_status ssim_measure(ssim_run *run, const ssim_pair *pair, const ridge_array *map,
                        ridge_ssim_result *result) {
    const ssim_call call = {&pair->options, result, map != NULL};
    cli_job job = {call_ssim, &call, 2, call.has_map, {pair->images[0], pair->images[1]}};
    if (map)
        job.arrays[2] = *map;
    /* Each pair arrives in host memory, so placement is not told that more calls will follow. */
    return run->is_series ? cli_run_part(run->session, &job) : cli_run(run->session, &job);
}

double ssim_relative_error(double squared_error, double range) {
    return range ? squared_error / range / range : NAN;
}
