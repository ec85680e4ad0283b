/* Completing a report with its limit and advice. That happens only when someone asks for it. */
#include "tuning/place.h"

#include <math.h>
#include <stdio.h>

static void consider(ridge_report *report, ridge_limit limit, double seconds) {
    if (seconds > report->roof_seconds) {
        report->limit = limit;
        report->roof_seconds = seconds;
    }
}

static ridge_roofs roofs_of(const rl_profile *profile, const ridge_report *report) {
    return report->device == RIDGE_DEVICE_GPU
               ? profile->gpu
               : rl_cpu_roofs(profile, (int)rl_max(report->threads, 1));
}

static void find_limit(const rl_profile *profile, const rl_work *work, ridge_report *report) {
    const ridge_machine *machine = &profile->machine;
    const ridge_roofs roofs = roofs_of(profile, report);
    consider(report, RIDGE_LIMIT_MEMORY,
             report->bytes / fmax(roofs.read_bytes_per_second, roofs.copy_bytes_per_second));
    consider(report, RIDGE_LIMIT_ARITHMETIC, report->flops / rl_flop_rate(&roofs, work));
    consider(report, RIDGE_LIMIT_LINK, (double)report->uploaded_bytes / machine->pinned_upload);
    consider(report, RIDGE_LIMIT_LINK, (double)report->downloaded_bytes / machine->pinned_download);
    if (report->device == RIDGE_DEVICE_GPU)
        consider(report, RIDGE_LIMIT_LAUNCH, machine->launch_seconds);
    report->roof_is_measured = machine->is_measured;

    const bool is_kernel =
        report->limit == RIDGE_LIMIT_MEMORY || report->limit == RIDGE_LIMIT_ARITHMETIC;
    const double seconds =
        is_kernel ? report->kernel_seconds
                  : report->total_seconds - report->startup_seconds - report->allocation_seconds;
    report->share_of_roof = seconds > 0 ? report->roof_seconds / seconds : 0;
}

/* The most that this much arithmetic and traffic would gain in f32. */
static double f32_gain(const ridge_roofs *roofs, const ridge_report *report) {
    return report->roof_seconds / fmax(report->flops / roofs->f32_flops_per_second,
                                       report->bytes / 2 / roofs->read_bytes_per_second);
}

static void advise(ridge_context *context, const rl_prediction *p, ridge_report *report) {
    /* Predictions are rough, and a call of a few microseconds is not worth a change. */
    static const double clear_gain = 1.5, least_seconds = 50e-6;
    rl_placement *placement = context->placement;
    const rl_profile *profile = context->profile;
    const ridge_roofs roofs = roofs_of(profile, report);
    const bool on_gpu = report->device == RIDGE_DEVICE_GPU, has_gpu = !rl_gpu_absence(context);
    const double taken = on_gpu ? p->gpu : p->cpu;
    const double calls = (double)rl_max(context->settings.expected_calls, 1);
#define ADVISE(...) snprintf(placement->advice, sizeof placement->advice, __VA_ARGS__)
    if (!profile->machine.is_measured)
        ADVISE("Run `ridge machine` once, so that these figures rest on measured rates.");
    else if (on_gpu && p->cpu * clear_gain < p->gpu + report->startup_seconds &&
             context->settings.device == RIDGE_DEVICE_GPU)
        ADVISE("The CPU should be faster%s; let the device be chosen automatically.",
               p->cpu * clear_gain < p->gpu ? "" : " unless the process runs many such calls");
    else if (report->limit == RIDGE_LIMIT_LAUNCH)
        ADVISE("The job is shorter than a launch; batch several into one call.");
    else if (taken > least_seconds && has_gpu && p->resident * clear_gain < taken &&
             (on_gpu || p->fits))
        ADVISE("Keep the arrays on the GPU between calls: each would then take about %.3g ms.",
               1e3 * p->resident / calls);
    else if (taken > least_seconds && placement->work.is_f64 &&
             report->limit == RIDGE_LIMIT_ARITHMETIC && f32_gain(&roofs, report) > clear_gain)
        ADVISE("If f32 is precise enough, it could be up to %.0f times as fast.",
               f32_gain(&roofs, report));
    else
        return;
#undef ADVISE
    report->advice = placement->advice;
}

ridge_status ridge_get_report(ridge_context *context, ridge_report *report) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    ridge_report known = context->report;
    if (context->call.was_placed && known.device != RIDGE_DEVICE_AUTO) {
        const rl_work *work = &context->placement->work;
        const rl_prediction p = rl_predict(context, work);
        if (!known.predicted_cpu_seconds) {
            known.predicted_cpu_seconds = p.cpu;
            known.predicted_gpu_seconds =
                rl_gpu_absence(context) ? INFINITY : p.gpu + rl_one_off_seconds(&p);
        }
        find_limit(context->profile, work, &known);
        advise(context, &p, &known);
    }
    return rl_write_sized(context, "report", &known, sizeof known, report);
}
