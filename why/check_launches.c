/* What the shape of a launch wastes. Each check says what share of a launch's time it could save;
 * a kernel's launches are summed, and the one that could save the most is the evidence. */
#include "analysis.h"
#include "occupancy.h"

#include <math.h>

static const double least_saving = 100e-6;
static const double fixed_seconds = 4e-6; /* Of any kernel, however it is launched. */

enum { LEAST_SPILL_BYTES = 64 }; /* Less is the usual stack of sin, cos or printf. */

typedef struct launch {
    const why_shape *shape;
    const why_gpu *gpu;
    const char *name;
    double blocks, threads;
    double overlap; /* How many kernels run at once, on average. */
    why_occupancy occupancy;
} launch;

typedef struct check {
    double (*share)(const launch *l);
    void (*describe)(const launch *l, why_finding *finding);
    bool spoils_floor; /* The kernel's distance from its floor then needs no other cause. */
} check;

static double idle_lanes(const launch *l) {
    return why_is_library(l->name) ? 0 : 1 - l->threads / (WHY_WARP * ceil(l->threads / WHY_WARP));
}

static void describe_lanes(const launch *l, why_finding *finding) {
    finding->id = "partial_warps";
    finding->title = l->threads < WHY_WARP ? "Blocks are smaller than a warp"
                                           : "The block size is not a multiple of 32";
    finding->fix = "Launch blocks of 128 or 256 threads, and give each thread its own element: "
                   "i = blockIdx.x * blockDim.x + threadIdx.x.";
    snprintf(WHY_SPACE(finding->evidence),
             "Its blocks have %.0f thread%s, and the GPU runs 32 at a time, so %.0f%% of the lanes "
             "do nothing.",
             l->threads, l->threads > 1 ? "s" : "", 100 * idle_lanes(l));
}

static double idle_multiprocessors(const launch *l) {
    const double used = l->blocks * l->overlap / l->gpu->record.multiprocessors;
    return used <= 0.5 ? 1 - used : 0;
}

static void describe_blocks(const launch *l, why_finding *finding) {
    finding->id = "few_blocks";
    finding->title = "Too few blocks to fill the GPU";
    finding->fix =
        why_is_library(l->name)
            ? "Give each call more to do: a larger batch, or several calls joined in one."
            : "Launch at least a few blocks for each multiprocessor: a thread for each "
              "element, or a grid-stride loop. If the job is too small, batch several.";
    snprintf(WHY_SPACE(finding->evidence),
             "Its grid has %.0f block%s, and each runs on one of the card's %" PRIu32
             " multiprocessors.",
             l->blocks, l->blocks > 1 ? "s" : "", l->gpu->record.multiprocessors);
}

/* A quarter of the warps are enough for a kernel that spends its registers or its shared memory
 * well, and more warps hide only a part of the latency. */
static double missing_warps(const launch *l) {
    const why_occupancy *resident = &l->occupancy;
    const bool is_by_block = !strcmp(resident->limit, "blocks");
    if (why_is_library(l->name) || l->threads < WHY_WARP || !resident->blocks ||
        l->blocks <= (double)resident->blocks * l->gpu->record.multiprocessors ||
        (is_by_block ? resident->share > 0.5 : resident->share >= 0.25))
        return 0;
    return (1 - resident->share) / 2;
}

static void describe_occupancy(const launch *l, why_finding *finding) {
    const why_occupancy *resident = &l->occupancy;
    if (!strcmp(resident->limit, "registers")) {
        finding->id = "occupancy_registers";
        finding->title = "Registers limit the occupancy";
        finding->fix = "Keep fewer values alive in each thread, or cap the registers with "
                       "__launch_bounds__ and see that nothing spills.";
    } else if (!strcmp(resident->limit, "shared memory")) {
        finding->id = "occupancy_shared";
        finding->title = "Shared memory limits the occupancy";
        finding->fix = "Ask for less shared memory, or share it among more threads. Data that only "
                       "one thread reads needs none.";
    } else {
        finding->id = "occupancy_block";
        finding->title = "Small blocks limit the occupancy";
        finding->fix = "Launch blocks of 128 or 256 threads.";
    }
    snprintf(WHY_SPACE(finding->evidence),
             "With %.0f threads of %" PRIu32 " registers and %" PRIu32
             " bytes shared, a multiprocessor holds %" PRId64
             " block%s: %.0f%% of its warps, which leaves few to hide the memory's latency.",
             l->threads, l->shape->key.registers, l->shape->key.shared_bytes, resident->blocks,
             resident->blocks > 1 ? "s" : "", 100 * resident->share);
}

/* The trace does not show how often that memory is used. */
static double spilling(const launch *l) {
    return l->shape->key.local_bytes >= LEAST_SPILL_BYTES && !why_is_library(l->name) ? 0.25 : 0;
}

static void describe_spills(const launch *l, why_finding *finding) {
    finding->id = "local_memory";
    finding->title = "Threads spill to local memory";
    finding->fix =
        "Index a thread's arrays only with constants, as an unrolled loop does, or allow "
        "more registers. nvcc --resource-usage tells arrays from spills.";
    snprintf(WHY_SPACE(finding->evidence),
             "Beside %" PRIu32 " registers, each thread keeps %" PRIu32
             " bytes in local memory, which is as slow as global memory.",
             l->shape->key.registers, l->shape->key.local_bytes);
}

static const check checks[] = {
    {idle_multiprocessors, describe_blocks, true},
    {idle_lanes, describe_lanes, true},
    {missing_warps, describe_occupancy, false},
    {spilling, describe_spills, false},
};

static launch launch_of(const why_analysis *analysis, const why_shape *shape) {
    const uint32_t *block = shape->key.block;
    launch l = {shape,
                why_gpu_at(analysis->trace, shape->key.gpu),
                why_name_at(analysis->trace, shape->key.name)->text,
                (double)shape->grid[0] * shape->grid[1] * shape->grid[2],
                (double)block[0] * block[1] * block[2],
                why_overlap(analysis->survey)};
    l.occupancy = why_occupancy_of(&l.gpu->limits, &(why_block){(int64_t)l.threads,
                                                                TAB_MAX(shape->key.registers, 1),
                                                                shape->key.shared_bytes});
    return l;
}

typedef struct waste {
    why_tally launches;
    double saving, most;
    const why_shape *worst;
} waste;

static void add_waste(const why_analysis *analysis, const check *c, const why_shape *shape,
                      waste *w) {
    const launch l = launch_of(analysis, shape);
    const double seconds = shape->launches.seconds - shape->launches.count * fixed_seconds;
    const double saving = c->share(&l) * seconds / l.overlap;
    if (saving <= 0)
        return;
    w->launches.count += shape->launches.count;
    w->launches.seconds += shape->launches.seconds;
    w->saving += saving;
    if (saving > w->most) {
        w->most = saving;
        w->worst = shape;
    }
}

static void report(why_analysis *analysis, const check *c, const waste *w) {
    const launch l = launch_of(analysis, w->worst);
    why_finding finding = {.kernel = l.name, .count = w->launches.count, .saving = w->saving};
    c->describe(&l, &finding);
    const size_t used = strlen(finding.evidence);
    snprintf(finding.evidence + used, sizeof finding.evidence - used,
             " %.0f such launch%s took %s.", w->launches.count, w->launches.count > 1 ? "es" : "",
             WHY_TIME(w->launches.seconds));
    why_add_finding(analysis, &finding);
    why_name_at(analysis->trace, w->worst->key.name)->has_bad_launch |= c->spoils_floor;
}

/* Only a name can show the type, and only that of a parameter or a template's argument. */
static void check_doubles(why_analysis *analysis, const why_name *name) {
    enum { SLOW_RATIO = 16 };
    const why_gpu *gpu = why_gpu_at(analysis->trace, name->main_shape->key.gpu);
    if (!gpu || gpu->record.f32_per_f64 < SLOW_RATIO || !why_takes_doubles(name->text) ||
        !why_matters(analysis, name->launches.seconds, least_saving))
        return;
    why_finding hint = {"slow_f64", "A kernel takes doubles, and this card is slow at them",
                        name->text, .count = name->launches.count,
                        .fix =
                            "Use float where its precision will do, with literals such as 0.5f."};
    snprintf(WHY_SPACE(hint.evidence),
             "The %s does f64 arithmetic at 1/%" PRIu32 " of its f32 rate. The kernel took %s.",
             gpu->record.name, gpu->record.f32_per_f64, WHY_TIME(name->launches.seconds));
    why_add_hint(analysis, &hint);
}

/* The longest kernel is what its author asks about, even if copies or the host take longer. */
static bool matters(const why_analysis *analysis, const why_name *kernel, const why_name *longest,
                    double saving) {
    return why_matters(analysis, saving, least_saving) ||
           (kernel == longest && !why_is_library(kernel->text) && saving >= least_saving &&
            saving >= kernel->launches.seconds / 2);
}

void why_check_launches(why_analysis *analysis) {
    const why_trace *trace = analysis->trace;
    const size_t names = WHY_LENGTH(trace->names, void *);
    const why_name *longest = why_longest_kernel(trace);
    waste *wastes = malloc(names * sizeof *wastes);
    analysis->is_out_of_memory |= !wastes;
    for (const check *c = checks; wastes && c < checks + RIO_COUNT(checks); c++) {
        memset(wastes, 0, names * sizeof *wastes);
        WHY_EACH(why_shape *const, shape, trace->shapes) {
            if ((*shape)->key.gpu && (*shape)->launches.seconds &&
                !why_name_at(trace, (*shape)->key.name)->is_near_roof)
                add_waste(analysis, c, *shape, &wastes[(*shape)->key.name]);
        }
        for (size_t i = 0; i < names; i++)
            if (wastes[i].worst &&
                matters(analysis, why_name_at(trace, i), longest, wastes[i].saving))
                report(analysis, c, &wastes[i]);
    }
    free(wastes);
    WHY_EACH(why_name *const, name, trace->names) {
        if ((*name)->launches.count)
            check_doubles(analysis, *name);
    }
}
