/* The causes inside the kernels that --inside looked into. */
#include "inside/sample.h"

#include <math.h>

static const double least_share = 0.3; /* Of its kernel's time, that a cause must cost. */
static const double debug_share = 0.75;

static why_sample *sample_of(const why_trace *trace, const why_name *kernel) {
    return kernel->sample && kernel->launches.seconds && kernel->main_shape->key.gpu
               ? WHY_AT(trace->samples, why_sample, kernel->sample - 1)
               : NULL;
}

/* Accesses in a function that was compiled apart are counted, but its instructions are not known.
 */
static bool is_mostly_elsewhere(const why_sample *sample) {
    double requests = 0;
    WHY_EACH(const why_instruction, each, sample->code) {
        requests += (double)each->accesses.requests;
    }
    return sample->outside_requests > requests / 4;
}

bool why_model_kernel(const why_trace *trace, const why_name *kernel, why_model *model) {
    const why_sample *sample = sample_of(trace, kernel);
    if (!sample || sample->record.result || sample->record.flags & WHY_SAMPLE_DEBUG ||
        !sample->code.size || is_mostly_elsewhere(sample))
        return false;
    *model = why_model_of(trace, sample);
    return true;
}

static bool is_near_roof(const why_model *model, const why_estimate *estimate) {
    return fmax(estimate->memory, estimate->arithmetic) >= why_near_share * model->seconds;
}

bool why_needs_counts(const why_trace *trace, const why_model *model) {
    if (why_name_at(trace, model->sample->record.kernel)->launches.seconds <
        why_longest_kernel(trace)->launches.seconds / 4)
        return false;
    const why_estimate estimate = why_estimate_with(model);
    for (int cause = 0; cause < WHY_CAUSES; cause++)
        if (estimate.savings[cause] >= model->seconds / 2 && model->blind_trips < 2)
            return false;
    return !estimate.is_arithmetic_known && !is_near_roof(model, &estimate) &&
           !model->is_unmodelled;
}

/* The longest kernel is what its author asks about, even if copies or the host take longer. */
static void add_if_it_matters(why_analysis *analysis, const why_name *kernel, double share,
                              why_finding *finding) {
    finding->kernel = kernel->text;
    finding->count = kernel->launches.count;
    finding->saving = share * kernel->launches.seconds / why_overlap(analysis->survey);
    if (kernel == why_longest_kernel(analysis->trace) || why_matters(analysis, finding->saving, 0))
        why_add_finding(analysis, finding);
}

static void report_cause(why_analysis *analysis, const why_name *kernel, const why_model *model,
                         why_cause cause, double share) {
    tab_bytes lines = {0};
    analysis->is_out_of_memory |= !why_weigh_lines(model, cause, &lines);
    if (lines.size) {
        const why_instruction *worst = WHY_AT(lines, why_line, 0)->heaviest;
        const size_t index = (size_t)(worst - WHY_AT(model->sample->code, why_instruction, 0));
        why_finding finding = {.place = worst, .offset = (uint32_t)index * WHY_INSTRUCTION_BYTES};
        why_describe_cause(analysis, model, cause, worst, &finding);
        add_if_it_matters(analysis, kernel, share, &finding);
    }
    free(lines.data);
}

/* Such a kernel's bytes are not measured, but it cannot move more than was allocated. */
static void report_debug_build(why_analysis *analysis, why_name *kernel, const why_sample *sample) {
    const double bandwidth =
        why_roofs_of(why_gpu_at(analysis->trace, kernel->main_shape->key.gpu)).bandwidth;
    const double roof_share =
        why_ratio(why_ratio(kernel->launches.bytes, bandwidth), kernel->launches.seconds);
    if (roof_share >= why_near_share && roof_share <= 1)
        return;
    why_finding finding = {
        "debug_build",
        "A kernel was built for the debugger",
        .fix = "Build without -G (debug=True in Numba, CUPY_CUDA_COMPILE_WITH_DEBUG in CuPy), and "
               "then look inside again. -lineinfo keeps the lines and costs nothing.",
        .place = sample->code.size ? WHY_AT(sample->code, why_instruction, 0) : NULL,
        .before = "nvcc -G program.cu",
        .after = "nvcc -O3 -lineinfo program.cu"};
    snprintf(
        WHY_SPACE(finding.evidence),
        "It was compiled with -G, which turns off optimisation: nothing is inlined or unrolled, "
        "and "
        "every address is worked out anew. That usually makes a kernel 2 to 20 times as slow.");
    kernel->has_inner_cause = true;
    add_if_it_matters(analysis, kernel, debug_share, &finding);
}

static void note_gaps(why_analysis *analysis, const why_name *kernel, const why_model *model) {
    uint32_t refusal = 0;
    WHY_EACH(const why_inside_record, inside, analysis->trace->insides) {
        refusal = inside->cupti_result ? inside->cupti_result : refusal;
    }
    if (model->sample->record.flags & WHY_SAMPLE_GLOBAL_ONLY &&
        kernel->main_shape->key.shared_bytes && !kernel->is_near_roof)
        why_note(analysis,
                 "%s has pointers that may lead to either memory, or calls other modules, so its "
                 "use of shared memory could not be seen.",
                 why_short_name(kernel->text).text);
    if (!why_needs_counts(analysis->trace, model))
        return;
    enum { NO_PRIVILEGES = 35 };
    char reason[64] = "its launch is too long for that";
    if (why_language_of(analysis->trace, model->sample) != WHY_IN_C)
        snprintf(WHY_SPACE(reason), "that is done only for CUDA C++");
    else if (refusal == NO_PRIVILEGES)
        snprintf(WHY_SPACE(reason), "this user may not use the GPU's counters");
    else if (refusal)
        snprintf(WHY_SPACE(reason), "CUPTI refused with error %" PRIu32, refusal);
    else if (model->seconds <= why_longest_counted_seconds)
        snprintf(WHY_SPACE(reason), "only one kernel's can be");
    why_note(analysis,
             "Much of %s is arithmetic between accesses, where divergence does not show. Its "
             "instructions were not counted: %s.",
             why_short_name(kernel->text).text, reason);
}

static void check_kernel(why_analysis *analysis, why_name *kernel, const why_sample *sample) {
    why_model model;
    if (sample->record.flags & WHY_SAMPLE_DEBUG) {
        report_debug_build(analysis, kernel, sample);
        return;
    }
    if (!why_model_kernel(analysis->trace, kernel, &model)) {
        if (sample->record.result)
            why_note(analysis,
                     "%s could not be patched (the sanitizer's error %" PRIu32
                     "), so its inside is unknown.",
                     why_short_name(kernel->text).text, sample->record.result);
        else
            why_note(analysis,
                     "%s works in functions that were compiled apart, as by -rdc, so its inside is "
                     "unknown.",
                     why_short_name(kernel->text).text);
        return;
    }
    const why_estimate estimate = why_estimate_with(&model);
    kernel->is_near_roof = is_near_roof(&model, &estimate);
    for (int cause = 0; cause < WHY_CAUSES && !kernel->is_near_roof && !model.is_unmodelled;
         cause++) {
        const double share = estimate.savings[cause] / model.seconds;
        if (share >= least_share) {
            kernel->has_inner_cause = true;
            report_cause(analysis, kernel, &model, cause, share);
        }
    }
    note_gaps(analysis, kernel, &model);
}

void why_check_inside(why_analysis *analysis) {
    WHY_EACH(why_sample, sample, analysis->trace->samples) {
        why_name *kernel = why_name_at(analysis->trace, sample->record.kernel);
        analysis->is_out_of_memory |= !why_complete_executions(sample);
        if (sample_of(analysis->trace, kernel))
            check_kernel(analysis, kernel, sample);
    }
}

json_t *why_listings(why_analysis *analysis) {
    json_t *listings = json_array();
    WHY_EACH(const why_sample, sample, analysis->trace->samples) {
        why_model model;
        const why_name *kernel = why_name_at(analysis->trace, sample->record.kernel);
        json_t *listing = why_model_kernel(analysis->trace, kernel, &model)
                              ? why_listing(analysis, &model)
                              : NULL;
        if (listing)
            why_append(analysis, listings, listing);
    }
    return listings;
}
