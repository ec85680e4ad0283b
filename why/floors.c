/* The least time that the hardware allows: for one kernel, and for the program against the CPU. */
#include "inside/sample.h"

#include <math.h>

enum { MOST_FLOORS = 32 };

/* Where a kernel's bytes come from. */
typedef enum origin { GIVEN, MEASURED, BUFFERS, COPIES } origin;

typedef enum limit { MEMORY, ARITHMETIC, SHARED_MEMORY } limit;

typedef struct floor_case {
    const why_name *kernel;
    const why_gpu *gpu;
    double bytes, flops; /* Of one launch. */
    origin origin;
    double taken, least;
    limit limit;
    bool is_complete; /* Nothing that was left out could raise the floor much. */
    bool is_estimate;
    char need[192]; /* What takes the least time, up to the verb. */
} floor_case;

static json_t *number_or_null(double value) {
    return value > 0 && isfinite(value) ? json_real(value) : json_null();
}

static double launch_seconds(const why_name *kernel) {
    return kernel->launches.seconds / kernel->launches.count;
}

static void find_least(floor_case *c) {
    static const char *const origins[] = {"", " of distinct data",
                                          " (an estimate, from the buffers allocated)",
                                          " (an estimate, from the largest upload and download)"};
    const why_roofs roofs = why_roofs_of(c->gpu);
    const double rate = why_takes_doubles(c->kernel->text) ? roofs.f64_flops : roofs.f32_flops;
    const double moving = why_ratio(c->bytes, roofs.bandwidth);
    const double computing = c->origin == GIVEN ? why_ratio(c->flops, rate) : 0;
    const bool is_memory = moving >= computing;
    c->limit = is_memory ? MEMORY : ARITHMETIC;
    c->least = fmax(moving, computing);
    snprintf(WHY_SPACE(c->need), "%.24s%s need %.24s at the %s %.24s",
             is_memory ? WHY_SIZE(c->bytes) : why_amount(c->flops, "flop").text, origins[c->origin],
             WHY_TIME(c->least), roofs.is_measured ? "measured" : "nominal",
             is_memory ? why_amount(roofs.bandwidth, "B/s").text : why_amount(rate, "flop/s").text);
}

/* All that was allocated, unless the kernel was too quick to have touched that much. */
static void estimate_bytes(const why_survey *survey, floor_case *c) {
    const double most = 1.1 * why_roofs_of(c->gpu).bandwidth * c->taken;
    const double allocated = c->kernel->launches.bytes / c->kernel->launches.count;
    const double copied = survey->largest_copy[0] + survey->largest_copy[1];
    const bool fits = allocated && (allocated <= most || allocated <= c->gpu->record.cache_bytes);
    c->is_estimate = true;
    c->origin = fits ? BUFFERS : COPIES;
    c->bytes = fits ? allocated : copied <= most && copied >= why_small_copy_bytes ? copied : 0;
    find_least(c);
}

static void raise_floor(floor_case *c, limit by, double seconds, const char *things) {
    if (seconds <= c->least)
        return;
    c->limit = by;
    c->least = fmin(seconds, c->taken);
    snprintf(WHY_SPACE(c->need), "%s need %.24s at the card's full rate", things,
             WHY_TIME(c->least));
}

/* With a cause to cure, much of what it runs is waste, and no part of its floor. */
static void measure(const why_model *model, floor_case *c) {
    const why_estimate estimate = why_estimate_with(model);
    c->origin = MEASURED;
    c->taken = model->seconds;
    c->bytes = estimate.bytes;
    c->flops = estimate.is_arithmetic_known ? estimate.flops : 0;
    const bool is_explained = c->kernel->has_inner_cause && model->blind_trips < 2;
    c->is_complete = (estimate.is_arithmetic_known || is_explained) && !model->is_unmodelled;
    c->is_estimate = model->sample->record.flags & WHY_SAMPLE_EXTRAPOLATED;
    find_least(c);
    raise_floor(c, ARITHMETIC, estimate.arithmetic, "floating-point instructions");
    if (!c->kernel->has_inner_cause) {
        raise_floor(c, ARITHMETIC, estimate.instructions, "instructions");
        raise_floor(c, SHARED_MEMORY, estimate.requests, "requests to shared memory");
    }
}

static const char *standing_of(const floor_case *c, double share) {
    /* Only data that stays in the cache may pass the roof. */
    if (!share || (share > 1.1 && c->origin != MEASURED &&
                   (c->flops || c->bytes > c->gpu->record.cache_bytes)))
        return "unknown";
    return share >= why_near_share ? "near" : share >= why_far_share ? "between" : "far";
}

static const char *advise(const floor_case *c, const char *standing, double share) {
    static const char *const near[] = {
        "It is about as fast as the memory allows. Only moving fewer bytes would gain much: "
        "narrower types, or fused kernels.",
        "It is about as fast as the arithmetic allows. Only fewer operations or a narrower type "
        "would gain much.",
        "It is about as fast as shared memory allows. Only keeping more values in registers would "
        "gain much."};
    if (!strcmp(standing, "near") && share > 1.1)
        return "Its data stays in the cache between launches, which is faster than that roof.";
    if (!strcmp(standing, "near"))
        return near[c->limit];
    if (!share && why_is_library(c->kernel->text))
        return "It comes from a tuned library, so look for less work to give it, or a narrower "
               "type.";
    if (c->kernel->has_inner_cause || c->kernel->has_bad_launch)
        return "The findings say what holds it back.";
    if (!strcmp(standing, "unknown"))
        return share ? "That passes the roof. Either it uses tensor cores, or the sizes in --work "
                       "are not those of one launch."
                     : "--work KERNEL:bytes=N,flops=N would say how far from its floor it is.";
    if (c->origin == MEASURED)
        return "None of the usual causes inside a kernel costs it much.";
    return "The usual causes lie inside the kernel: neighbouring threads that read far apart, one "
           "thread doing a "
           "block's work, branches that split a warp, atomics on one address, and data read many "
           "times.";
}

static json_t *describe(const floor_case *c) {
    static const char *const limits[] = {"memory", "arithmetic", "shared_memory"};
    /* A floor that leaves out the arithmetic can show that a kernel is near it, but no more. */
    const bool is_judged = c->is_complete || c->least >= why_near_share * c->taken;
    const double share = is_judged ? c->least / c->taken : 0;
    const double gain = fmax(1 - share, 0) * c->kernel->launches.seconds;
    const char *standing = standing_of(c, share);

    char evidence[1024], command[256];
    if (share)
        snprintf(WHY_SPACE(evidence),
                 "A launch takes %s. Its %s, so it reaches %.*f%% of that roof, and tuning could "
                 "save at most %s in all.",
                 WHY_TIME(c->taken), c->need, share < 0.1, 100 * share, WHY_TIME(gain));
    else if (c->origin == MEASURED)
        snprintf(WHY_SPACE(evidence),
                 "A launch takes %s, and touches %s. Its arithmetic is not known.",
                 WHY_TIME(c->taken), WHY_SIZE(c->bytes));
    else
        snprintf(WHY_SPACE(evidence),
                 "A launch takes %s. The trace does not show its bytes or its arithmetic.",
                 WHY_TIME(c->taken));
    snprintf(WHY_SPACE(command), "ncu --set full --launch-count 1 --kernel-name regex:%s",
             why_bare_name(c->kernel->text).text);
    const bool needs_ncu =
        c->origin == GIVEN
            ? !strcmp(standing, "far") || !strcmp(standing, "between")
            : !strcmp(standing, "far") && !c->kernel->has_inner_cause && !c->kernel->has_bad_launch;
    return json_pack(
        "{ss sI sf so so sb sb ss? so so so ss ss ss ss?}", "kernel", c->kernel->text, "launches",
        (json_int_t)c->kernel->launches.count, "launch_seconds", c->taken, "bytes",
        number_or_null(c->bytes), "flops", number_or_null(c->flops), "is_estimate", c->is_estimate,
        "roof_is_measured", why_roofs_of(c->gpu).is_measured, "limit",
        share ? limits[c->limit] : NULL, "floor_seconds", number_or_null(share ? c->least : 0),
        "share_of_roof", number_or_null(share), "most_saving_seconds",
        share ? json_real(gain) : json_null(), "standing", standing, "evidence", evidence, "advice",
        advise(c, standing, share), "ncu", needs_ncu ? command : NULL);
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

static bool is_listed(const json_t *floors, const why_name *kernel) {
    for (size_t i = 0; i < json_array_size(floors); i++)
        if (!strcmp(why_text(json_array_get(floors, i), "kernel"), kernel->text))
            return true;
    return false;
}

static void add_own_floor(why_analysis *analysis, const why_name *kernel, json_t *floors) {
    floor_case c = {kernel, gpu_of(analysis->trace, kernel), .origin = BUFFERS};
    if (!c.gpu || is_listed(floors, kernel))
        return;
    c.taken = launch_seconds(kernel);
    why_model model;
    if (why_model_kernel(analysis->trace, kernel, &model))
        measure(&model, &c);
    else if (!why_is_tuned(kernel->text)) /* Whose limit is mostly arithmetic. */
        estimate_bytes(analysis->survey, &c);
    why_append(analysis, floors, describe(&c));
}

json_t *why_floors(why_analysis *analysis) {
    const why_trace *trace = analysis->trace;
    const why_name *longest = why_longest_kernel(trace);
    json_t *floors = json_array();
    for (int i = 0; i < analysis->options->work_count; i++) {
        why_work work = analysis->options->work[i];
        const why_name *kernel = find_kernel(trace, work.kernel);
        why_clean_text(work.kernel);
        if (!kernel) {
            why_note(analysis, "--work names '%s', but no such kernel ran.", work.kernel);
            continue;
        }
        floor_case c = {kernel, gpu_of(trace, kernel),  work.bytes,         work.flops,
                        GIVEN,  launch_seconds(kernel), .is_complete = true};
        find_least(&c);
        why_append(analysis, floors, describe(&c));
    }
    if (longest)
        add_own_floor(analysis, longest, floors);
    WHY_EACH(const why_sample, sample, trace->samples) {
        const why_name *kernel = why_name_at(trace, sample->record.kernel);
        if (json_array_size(floors) < MOST_FLOORS &&
            why_matters(analysis, kernel->launches.seconds, 0))
            add_own_floor(analysis, kernel, floors);
    }
    return floors;
}

/* For the longest of the user's own kernels, unless that is known to be near its roof. */
json_t *why_next_step(const why_analysis *analysis, const json_t *floors) {
    const why_trace *trace = analysis->trace;
    const why_name *own = NULL;
    WHY_EACH(why_name *const, name, trace->names) {
        if (gpu_of(trace, *name) && !why_is_library((*name)->text) &&
            launch_seconds(*name) >= why_shortest_target_seconds &&
            (!own || (*name)->launches.seconds > own->launches.seconds))
            own = *name;
    }
    if (trace->run.second_run || !own ||
        own->launches.seconds < analysis->survey->launches.seconds / 10)
        return json_null();
    for (size_t i = 0; i < json_array_size(floors); i++) {
        const json_t *floor = json_array_get(floors, i);
        if (!strcmp(why_text(floor, "kernel"), own->text) &&
            !strcmp(why_text(floor, "standing"), "near") &&
            !json_is_true(json_object_get(floor, "is_estimate")))
            return json_null();
    }
    return json_pack(
        "{ss so}", "kernel", own->text, "command",
        json_sprintf("ridge why --inside -- %s", why_name_at(trace, trace->run.command)->text));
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
