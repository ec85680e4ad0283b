/* The least time that the hardware allows: for one kernel, and for the program against the CPU. */
#include "analysis.h"

#include <math.h>

static const double near_share = 0.6, far_share = 0.3;

typedef struct floor_case {
    const why_name *kernel;
    const why_gpu *gpu;
    double bytes, flops;  /* Of one launch. */
    const char *estimate; /* Where the bytes come from, or NULL if they were given. */
} floor_case;

static json_t *number_or_null(double value) {
    return value > 0 && isfinite(value) ? json_real(value) : json_null();
}

static double launch_seconds(const why_name *kernel) {
    return kernel->launches.seconds / kernel->launches.count;
}

/* All that was allocated, unless the kernel was too quick to have touched that much. */
static void estimate_bytes(const why_survey *survey, floor_case *c) {
    const double most = 1.1 * why_roofs_of(c->gpu).bandwidth * launch_seconds(c->kernel);
    const double allocated = c->kernel->launches.bytes / c->kernel->launches.count;
    const double copied = survey->largest_copy[0] + survey->largest_copy[1];
    c->estimate = "the buffers allocated";
    c->bytes = allocated;
    if (allocated && (allocated <= most || allocated <= c->gpu->record.cache_bytes))
        return;
    c->estimate = "the largest upload and download";
    c->bytes = copied <= most && copied >= why_small_copy_bytes ? copied : 0;
}

static const char *standing_of(const floor_case *c, double share) {
    if (!share)
        return "unknown";
    /* Only data that stays in the cache may pass the roof. */
    if (share > 1.1 && (c->flops || c->bytes > c->gpu->record.cache_bytes))
        return "unknown";
    /* An estimate is half the truth for a kernel that works in place. */
    return share >= near_share                          ? "near"
           : share >= far_share / (c->estimate ? 2 : 1) ? "between"
                                                        : "far";
}

static json_t *advise(const floor_case *c, const char *standing, bool is_memory, double share) {
    static const char causes[] =
        "The usual causes are neighbouring threads that read far apart (uncoalesced access), one "
        "thread doing a block's work, branches that split a warp, atomics on one address, and data "
        "read many times. A trace cannot tell these apart, but Nsight Compute can.";
    if (!share && why_is_tuned(c->kernel->text))
        return json_string(
            "It comes from a tuned library, so look for less work to give it, or a narrower type.");
    if (!strcmp(standing, "unknown"))
        return json_string(share ? "That passes the roof. Either it uses tensor cores, or the "
                                   "sizes in --work are not those of one launch."
                                 : "Give --work KERNEL:bytes=N,flops=N to see how far from its "
                                   "floor it is.");
    if (!strcmp(standing, "near"))
        return json_string(is_memory
                               ? "It is about as fast as the memory allows. Only moving fewer "
                                 "bytes would gain much: narrower types, or fused kernels."
                               : "It is about as fast as the arithmetic allows. Only fewer "
                                 "operations or a narrower type would gain much.");
    return json_sprintf("%s%s", causes,
                        c->estimate ? " If it does much arithmetic, or writes the buffers that it "
                                      "reads, its true floor is higher: --work gives that."
                                    : "");
}

static json_t *describe(const floor_case *c) {
    const why_roofs roofs = why_roofs_of(c->gpu);
    const double rate = why_takes_doubles(c->kernel->text) ? roofs.f64_flops : roofs.f32_flops;
    const double moving = roofs.bandwidth ? c->bytes / roofs.bandwidth : 0;
    const double computing = rate ? c->flops / rate : 0;
    const bool is_memory = moving >= computing;
    const double least = fmax(moving, computing), taken = launch_seconds(c->kernel);
    const double share = least / taken, gain = (taken - least) * c->kernel->launches.count;
    const char *standing = standing_of(c, share);

    char evidence[1024], origin[128] = "", command[256];
    if (c->estimate)
        snprintf(WHY_SPACE(origin), " (an estimate, from %s)", c->estimate);
    if (share)
        snprintf(
            WHY_SPACE(evidence),
            "A launch takes %s. Its %s%s need %s at the %s %s, so it reaches %.*f%% of that "
            "roof, and tuning could save at most %s in all.",
            WHY_TIME(taken), is_memory ? WHY_SIZE(c->bytes) : why_amount(c->flops, "flop").text,
            origin, WHY_TIME(least), roofs.is_measured ? "measured" : "nominal",
            is_memory ? why_amount(roofs.bandwidth, "B/s").text : why_amount(rate, "flop/s").text,
            share < 0.1, 100 * share, WHY_TIME(fmax(gain, 0)));
    else
        snprintf(WHY_SPACE(evidence),
                 "A launch takes %s. The trace does not show its bytes or flops.", WHY_TIME(taken));
    snprintf(WHY_SPACE(command), "ncu --set full --launch-count 1 --kernel-name regex:%s",
             why_bare_name(c->kernel->text).text);
    const bool needs_ncu = !strcmp(standing, "far") || !strcmp(standing, "between");
    return json_pack("{ss sI sf so so sb sb ss? so so so ss ss so ss?}", "kernel", c->kernel->text,
                     "launches", (json_int_t)c->kernel->launches.count, "launch_seconds", taken,
                     "bytes", number_or_null(c->bytes), "flops", number_or_null(c->flops),
                     "is_estimate", c->estimate != NULL, "roof_is_measured", roofs.is_measured,
                     "limit",
                     !share      ? NULL
                     : is_memory ? "memory"
                                 : "arithmetic",
                     "floor_seconds", number_or_null(least), "share_of_roof", number_or_null(share),
                     "most_saving_seconds", share ? json_real(fmax(gain, 0)) : json_null(),
                     "standing", standing, "evidence", evidence, "advice",
                     advise(c, standing, is_memory, share), "ncu", needs_ncu ? command : NULL);
}

static const why_gpu *gpu_of(const why_trace *trace, const why_name *kernel) {
    return kernel->launches.seconds ? why_gpu_at(trace, kernel->main_shape->key.gpu) : NULL;
}

/* Of the kernels that match, the one of exactly that name, or else the one with the most time. */
static const why_name *find_kernel(const why_trace *trace, const char *part) {
    const why_name *best = NULL;
    bool is_exact = false;
    WHY_EACH(why_name *const, each, trace->names) {
        const why_name *name = *each;
        if (!gpu_of(trace, name) || !strstr(name->text, part))
            continue;
        const bool exact = !strcmp(why_bare_name(name->text).text, part);
        if (!best || exact > is_exact ||
            (exact == is_exact && name->launches.seconds > best->launches.seconds)) {
            best = name;
            is_exact = exact;
        }
    }
    return best;
}

json_t *why_floors(why_analysis *analysis) {
    const why_trace *trace = analysis->trace;
    const why_survey *survey = analysis->survey;
    const why_name *longest = why_longest_kernel(trace);
    json_t *floors = json_array();
    for (int i = 0; i < analysis->options->work_count; i++) {
        why_work work = analysis->options->work[i];
        const why_name *kernel = find_kernel(trace, work.kernel);
        const why_gpu *gpu = kernel ? gpu_of(trace, kernel) : NULL;
        why_clean_text(work.kernel);
        if (!gpu) {
            why_note(analysis, "--work names '%s', but no such kernel ran.", work.kernel);
            continue;
        }
        why_append(analysis, floors, describe(&(floor_case){kernel, gpu, work.bytes, work.flops}));
        longest = kernel == longest ? NULL : longest;
    }
    floor_case c = {longest, longest ? gpu_of(trace, longest) : NULL};
    if (!c.gpu || longest->has_bad_launch || launch_seconds(longest) < why_tiny_kernel_seconds ||
        longest->launches.seconds < survey->launches.seconds / 2 ||
        !why_matters(analysis, longest->launches.seconds, 0))
        return floors;
    /* A tuned kernel's limit is mostly arithmetic, of which the buffers say nothing. */
    if (!why_is_tuned(longest->text))
        estimate_bytes(survey, &c);
    why_append(analysis, floors, describe(&c));
    return floors;
}

json_t *why_compare_with_cpu(const why_analysis *analysis) {
    const double cpu = analysis->options->cpu_seconds, *spent = analysis->survey->seconds;
    if (!cpu)
        return json_null();
    const why_roofs roofs = why_roofs_of(why_main_gpu(analysis->trace));
    double link = 0;
    WHY_EACH(const why_transfer, transfer, analysis->trace->transfers) {
        if (transfer->direction == WHY_UP || transfer->direction == WHY_DOWN)
            link += transfer->bytes / roofs.link[transfer->direction == WHY_DOWN];
    }
    link = fmin(link, spent[WHY_UPLOADS] + spent[WHY_DOWNLOADS] + spent[WHY_STAGING_UP] +
                          spent[WHY_STAGING_DOWN]);
    const double startup = spent[WHY_STARTUP];
    const double now =
        1e-9 * (double)analysis->trace->duration - spent[WHY_HOST] - spent[WHY_TRACING];
    static const char *const outcomes[][2] = {
        {"wins", "The GPU wins already."},
        {"could_win", "The GPU could win, if the rest is made fast enough."},
        {"only_without_startup", "The GPU cannot win in one run. It could in a process that starts "
                                 "CUDA once for many such jobs."},
        {"cannot_win", "The GPU cannot win while this data has to cross the link."}};
    const char *const *outcome = outcomes[now < cpu              ? 0
                                          : startup + link < cpu ? 1
                                          : link < cpu           ? 2
                                                                 : 3];
    return json_pack(
        "{sf sf sf sf ss so}", "cpu_seconds", cpu, "gpu_seconds", now, "startup_seconds", startup,
        "least_copy_seconds", link, "outcome", outcome[0], "text",
        json_sprintf(
            "%s The CPU takes %s, and CUDA %s, apart from the host's own work. Even with instant "
            "kernels it would need %s to start, and %s to copy at the link's "
            "full rate.",
            outcome[1], WHY_TIME(cpu), WHY_TIME(now), WHY_TIME(startup), WHY_TIME(link)));
}
