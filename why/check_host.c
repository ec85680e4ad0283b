/* What the host does that leaves the GPU idle. */
#include "analysis.h"

#include <math.h>

static const double least_saving = 1e-3;

enum { LEAST_WAITS = 50, LEAST_TINY = 200, LEAST_ALLOCATIONS = 10, LEAST_COMPILATIONS = 5 };

static const char *name_of(const why_analysis *analysis, uint32_t index) {
    return index ? why_name_at(analysis->trace, index)->text : NULL;
}

static void check_waits(why_analysis *analysis) {
    const why_survey *survey = analysis->survey;
    const why_name *kernel = why_longest_kernel(analysis->trace);
    why_tally readbacks = {0};
    WHY_EACH(const why_transfer, transfer, analysis->trace->transfers) {
        if (transfer->is_readback)
            why_add_one(&readbacks, transfer->seconds + transfer->lead_seconds, 0);
    }
    why_finding finding = {
        "frequent_waits",
        "The host waits after every launch",
        kernel ? kernel->text : NULL,
        name_of(analysis, survey->wait_call),
        survey->waits.count,
        survey->waits.seconds + readbacks.seconds,
        .fix = readbacks.count > survey->waits.count / 2
                   ? "Each read of a number, as by .item(), float() or an if, waits for the GPU. "
                     "Keep it there, and read it once at the end or every hundred steps."
                   : "Remove the synchronisation. A stream runs its kernels in order, and a "
                     "download waits by itself."};
    if (finding.count < LEAST_WAITS || !why_matters(analysis, finding.saving, least_saving))
        return;
    snprintf(WHY_SPACE(finding.evidence),
             "It waited %.0f times in %.0f launches, and each time no kernel ran for %s. A kernel "
             "lasts %s on average.",
             finding.count, survey->launch_calls, WHY_TIME(finding.saving / finding.count),
             WHY_TIME(survey->launches.seconds / TAB_MAX(survey->launches.count, 1)));
    why_add_finding(analysis, &finding);
}

static void check_tiny(why_analysis *analysis) {
    const why_tally *tiny = &analysis->survey->tiny;
    if (tiny->count < LEAST_TINY || !why_matters(analysis, tiny->seconds, least_saving))
        return;
    const why_name *commonest = why_name_at(analysis->trace, 0);
    double running = 0;
    WHY_EACH(why_name *const, name, analysis->trace->names) {
        running += (*name)->tiny_launches.seconds;
        if ((*name)->tiny_launches.count > commonest->tiny_launches.count)
            commonest = *name;
    }
    why_finding finding = {
        "tiny_kernels",
        "Many tiny kernels",
        commonest->text,
        NULL,
        tiny->count,
        tiny->seconds,
        .fix = WHY_ADVICE(
            analysis,
            "Do the loop's work in one launch over the whole array, or fuse its steps. If it "
            "must stay a loop, replay it as a CUDA graph. " WHY_STEPS_ADVICE,
            [WHY_PYTORCH] = "Replace the Python loop by operations on whole tensors, or use a "
                            "larger batch. torch.compile(mode=\"reduce-overhead\") fuses the steps "
                            "and replays them as a CUDA graph. " WHY_STEPS_ADVICE,
            [WHY_CUPY] = "Replace the Python loop by operations on whole arrays, or join the steps "
                         "with cupy.fuse. " WHY_STEPS_ADVICE)};
    snprintf(WHY_SPACE(finding.evidence),
             "%.0f kernels ran for %s on average, and the GPU waited %s for each to be launched.",
             tiny->count, WHY_TIME(running / tiny->count), WHY_TIME(tiny->seconds / tiny->count));
    why_add_finding(analysis, &finding);
}

static void check_allocations(why_analysis *analysis) {
    const why_tally *again = &analysis->survey->reallocations;
    if (again->count < LEAST_ALLOCATIONS || !why_matters(analysis, again->seconds, least_saving))
        return;
    why_finding finding = {
        "allocation_loop",
        "Memory is allocated and freed in a loop",
        NULL,
        name_of(analysis, analysis->survey->allocation_call),
        again->count,
        again->seconds,
        .fix = WHY_ADVICE(
            analysis, "Allocate once, before the loop, or use the pool behind cudaMallocAsync.",
            [WHY_PYTORCH] =
                "Leave torch.cuda.empty_cache() out of the loop, and reuse pinned tensors. If the "
                "sizes keep changing, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
            [WHY_CUPY] = "Keep CuPy's memory pool on, and leave free_all_blocks() out of the loop.",
            [WHY_NUMBA] =
                "Make the device arrays once, before the loop, and fill them with copy_to_device. "
                "A kernel that is given a NumPy array allocates and copies at every call.")};
    snprintf(WHY_SPACE(finding.evidence),
             "%.0f allocations of %s on average came after a free. With the frees they kept the "
             "GPU idle for %s.",
             again->count, WHY_SIZE(again->bytes / again->count), WHY_TIME(again->seconds));
    why_add_finding(analysis, &finding);
}

static void check_compilations(why_analysis *analysis) {
    const why_name *worst = NULL;
    WHY_EACH(why_name *const, name, analysis->trace->names) {
        const why_tally *times = &(*name)->compilations;
        if (times->count >= LEAST_COMPILATIONS && !why_is_tuned((*name)->text) &&
            (!worst || times->seconds > worst->compilations.seconds))
            worst = *name;
    }
    if (!worst)
        return;
    const why_tally *times = &worst->compilations;
    why_finding finding = {
        "repeated_compilation",
        "One kernel is compiled again and again",
        worst->text,
        name_of(analysis, analysis->survey->load_call),
        times->count,
        times->seconds * (1 - 1 / times->count),
        .fix =
            !strncmp(worst->text, "triton_", 7)
                ? "torch.compile compiles anew for each shape or Python value that it meets. Give "
                  "it dynamic=True, mark the axis with torch._dynamo.mark_dynamic, or pad the "
                  "inputs to a few sizes. TORCH_LOGS=recompiles says what changed."
                : "Define the kernel once, outside the loop, and pass what changes as an argument "
                  "rather than in its source."};
    snprintf(
        WHY_SPACE(finding.evidence),
        "New code for it was loaded %.0f times. With the host's work just before, each took %s.",
        times->count, WHY_TIME(times->seconds / times->count));
    if (why_matters(analysis, finding.saving, least_saving))
        why_add_finding(analysis, &finding);
}

/* Pauses too few to be a pattern are a finding only if a far smaller one would lead otherwise. */
static void check_idle(why_analysis *analysis) {
    const why_survey *survey = analysis->survey;
    const why_tally *pauses = &survey->pauses;
    const bool is_pattern = pauses->seconds >= survey->steady_seconds / 2 &&
                            why_matters(analysis, pauses->seconds, least_saving);
    const double leading =
        fmax(why_number(json_array_get(analysis->findings, 0), "estimated_saving_seconds"),
             is_pattern ? pauses->seconds : 0);
    const bool is_unnamed =
        leading && survey->all_pause_seconds > 10 * leading &&
        survey->all_pause_seconds > 1e-9 * (double)analysis->trace->duration / 3;
    if (!is_pattern && !is_unnamed)
        return;
    why_finding finding = {
        "gpu_idle",
        "The GPU is mostly idle, waiting for the host",
        NULL,
        NULL,
        is_unnamed ? 1 : pauses->count,
        is_unnamed ? survey->all_pause_seconds : pauses->seconds,
        .fix = WHY_ADVICE(
            analysis,
            "Profile the host code between the CUDA calls, such as reading or preparing data. "
            "Move it to the GPU, or do it ahead in other threads or processes.",
            [WHY_PYTORCH] =
                "That is usually the data loader. Give the DataLoader num_workers and "
                "pin_memory=True, prepare the samples once, or transform whole batches on the GPU. "
                "cProfile shows where the time goes.")};
    if (is_unnamed)
        snprintf(
            WHY_SPACE(finding.evidence),
            "Between the GPU's first work and its last, the host worked alone for %s, in a few "
            "long stretches. The kernels took %s in all.",
            WHY_TIME(finding.saving), WHY_TIME(survey->seconds[WHY_KERNELS]));
    else
        snprintf(
            WHY_SPACE(finding.evidence),
            "%.0f times, the host worked alone between two pieces of GPU work, typically for %s. "
            "The kernels took %s in all.",
            pauses->count, WHY_TIME(survey->usual_pause), WHY_TIME(survey->seconds[WHY_KERNELS]));
    why_add_finding(analysis, &finding);
}

void why_check_host(why_analysis *analysis) {
    check_waits(analysis);
    check_tiny(analysis);
    check_allocations(analysis);
    check_compilations(analysis);
    check_idle(analysis);
}
