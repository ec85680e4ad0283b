/* Copies between the host and the GPU. Each belongs to the most particular cause that was found. */
#include "analysis.h"

#include <math.h>

static const double least_saving = 1e-3;

enum { LEAST_ROUND_TRIPS = 3, LEAST_SMALL_COPIES = 50, LEAST_PAGEABLE_COPIES = 4 };

typedef struct copies {
    why_tally all, pageable;
    double lead_seconds;
    double least_seconds, least_pageable_seconds; /* At the full rate of the link. */
    double uploads;
    const char *call;
} copies;

typedef enum group { ROUND_TRIPS, SMALL, OTHERS, GROUPS } group;

static bool crosses_link(const why_transfer *transfer) {
    return (transfer->direction == WHY_UP || transfer->direction == WHY_DOWN) &&
           !transfer->is_readback;
}

/* `claimed` says which of the particular groups are kept apart. */
static group group_of(const why_transfer *transfer, const bool claimed[GROUPS]) {
    if (claimed[ROUND_TRIPS] && transfer->is_in_round_trip)
        return ROUND_TRIPS;
    return claimed[SMALL] && transfer->bytes < why_small_copy_bytes ? SMALL : OTHERS;
}

static copies sum_group(const why_trace *trace, const bool claimed[GROUPS], group wanted) {
    const why_roofs roofs = why_roofs_of(why_main_gpu(trace));
    copies sum = {0};
    WHY_EACH(const why_transfer, transfer, trace->transfers) {
        if (!crosses_link(transfer) || group_of(transfer, claimed) != wanted)
            continue;
        const double least = transfer->bytes / roofs.link[transfer->direction == WHY_DOWN];
        why_add_one(&sum.all, transfer->seconds, transfer->bytes);
        sum.lead_seconds += transfer->lead_seconds;
        sum.least_seconds += least;
        sum.uploads += transfer->direction == WHY_UP;
        if (transfer->is_pageable) {
            why_add_one(&sum.pageable, transfer->seconds, transfer->bytes);
            sum.least_pageable_seconds += least;
        }
    }
    double longest = -1;
    WHY_EACH(const why_event, call, trace->calls) {
        const uint32_t number =
            call->memory ? WHY_AT(trace->memories, why_memory, call->memory - 1)->transfer : 0;
        const why_transfer *transfer =
            number ? WHY_AT(trace->transfers, why_transfer, number - 1) : NULL;
        if (transfer && transfer->seconds > longest && crosses_link(transfer) &&
            group_of(transfer, claimed) == wanted) {
            longest = transfer->seconds;
            sum.call = why_name_at(trace, call->subject)->text;
        }
    }
    return sum;
}

static bool check_round_trips(why_analysis *analysis, const copies *trips) {
    why_finding finding = {
        "round_trips",
        "Data goes to the host and back in a loop",
        NULL,
        trips->call,
        trips->uploads,
        trips->all.seconds + trips->lead_seconds,
        .fix = "Keep the data on the GPU between kernels, and do the step between them there too. "
               "If each upload is new data, overlap the copies with the kernels in two "
               "streams. " WHY_STEPS_ADVICE};
    if (finding.count < LEAST_ROUND_TRIPS || !why_matters(analysis, finding.saving, least_saving))
        return false;
    snprintf(WHY_SPACE(finding.evidence),
             "%.0f times, a download was followed by an upload of the same size, on average %s. "
             "Those copies took %s, the host's work between them %s, and all the kernels %s.",
             finding.count, WHY_SIZE(trips->all.bytes / trips->all.count),
             WHY_TIME(trips->all.seconds), WHY_TIME(trips->lead_seconds),
             WHY_TIME(analysis->survey->seconds[WHY_KERNELS]));
    why_add_finding(analysis, &finding);
    return true;
}

static bool check_small(why_analysis *analysis, const copies *small) {
    const double seconds = small->all.seconds + small->lead_seconds;
    why_finding finding = {
        "small_copies",
        "Many small copies",
        NULL,
        small->call,
        small->all.count,
        seconds - small->least_seconds,
        .fix = small->uploads < small->all.count / 2
                   ? WHY_ADVICE(analysis,
                                "Gather the results in one block of GPU memory, and download it in "
                                "one call after the loop.",
                                [WHY_PYTORCH] =
                                    "Each .item(), float() or .cpu() of an element is a copy and a "
                                    "wait. Compute on the whole tensor, or fetch it once with "
                                    ".tolist() or .cpu() before the loop.",
                                [WHY_CUPY] = "Each float(), .item() or .get() of an element is a "
                                             "copy and a wait. Compute on the whole array, or "
                                             "fetch it once with .get() before the loop.",
                                [WHY_NUMBA] = "Each index into a device array is a copy. Fetch it "
                                              "once with copy_to_host().")
                   : WHY_ADVICE(
                         analysis,
                         "Keep the data in one block of memory and copy it in one call. "
                         "cudaMemcpy2D takes "
                         "rows that lie a fixed distance apart.",
                         [WHY_PYTORCH] =
                             "Each .cuda(), .to() or torch.tensor(..., device=...) is a copy. Join "
                             "the pieces on the host with torch.stack, and move them in one call.",
                         [WHY_CUPY] = "Each cupy.asarray is a copy. Join the pieces with "
                                      "numpy.stack, and move them in one call.",
                         [WHY_NUMBA] =
                             "Each cuda.to_device, and each NumPy array given to a kernel, is a "
                             "copy. Join the pieces with numpy.stack, and move them in one call.")};
    if (finding.count < LEAST_SMALL_COPIES || !why_matters(analysis, finding.saving, least_saving))
        return false;
    snprintf(WHY_SPACE(finding.evidence),
             "%.0f copies of %s on average took %s, or %s each. The link moves their %s in %s.",
             finding.count, WHY_SIZE(small->all.bytes / finding.count), WHY_TIME(seconds),
             WHY_TIME(seconds / finding.count), WHY_SIZE(small->all.bytes),
             WHY_TIME(small->least_seconds));
    why_add_finding(analysis, &finding);
    return true;
}

static void check_weight(why_analysis *analysis, const copies *rest) {
    const double kernels = analysis->survey->seconds[WHY_KERNELS];
    why_finding finding = {
        "copies_dominate",
        "Copies outweigh the kernels",
        NULL,
        rest->call,
        rest->all.count,
        rest->all.seconds - kernels,
        .fix = "Do more with each byte that crosses: keep the data on the GPU over many steps, or "
               "make it there. One quick pass over host data is faster on the CPU."};
    if (!kernels || finding.saving < kernels ||
        !why_matters(analysis, finding.saving, least_saving))
        return;
    snprintf(WHY_SPACE(finding.evidence),
             "Copying %s took %s, %.0f times the kernels' %s. %.0f%% of it was pageable memory.",
             WHY_SIZE(rest->all.bytes), WHY_TIME(rest->all.seconds), rest->all.seconds / kernels,
             WHY_TIME(kernels), 100 * rest->pageable.bytes / fmax(rest->all.bytes, 1));
    why_add_finding(analysis, &finding);
}

/* Pinning memory takes longer than one copy of it, so it pays only for a buffer that is reused. */
static void check_pageable(why_analysis *analysis, const copies *rest) {
    const why_tally *pageable = &rest->pageable;
    double large = 0;
    WHY_EACH(const why_transfer, transfer, analysis->trace->transfers) {
        large += transfer->is_pageable && transfer->bytes >= why_small_copy_bytes;
    }
    why_finding finding = {
        "pageable_copies",
        "Copies use pageable memory",
        NULL,
        rest->call,
        pageable->count,
        pageable->seconds - rest->least_pageable_seconds,
        .fix = WHY_ADVICE(
            analysis,
            "Reuse host buffers from cudaMallocHost. They copy at the link's full rate, and can do "
            "so while kernels run.",
            [WHY_PYTORCH] = "Reuse tensors made with pin_memory=True, or give that to the "
                            "DataLoader, and copy with non_blocking=True.",
            [WHY_CUPY] =
                "Reuse host arrays from cupyx.empty_pinned, with .set() and .get(out=...).",
            [WHY_NUMBA] = "Reuse host arrays from cuda.pinned_array.")};
    if (large < LEAST_PAGEABLE_COPIES || !why_matters(analysis, finding.saving, least_saving))
        return;
    snprintf(WHY_SPACE(finding.evidence),
             "%.0f pageable copies moved %s in %s, at %s. From pinned memory they would take "
             "about %s.",
             pageable->count, WHY_SIZE(pageable->bytes), WHY_TIME(pageable->seconds),
             why_amount(pageable->bytes / pageable->seconds, "B/s").text,
             WHY_TIME(rest->least_pageable_seconds));
    why_add_finding(analysis, &finding);
}

/* PyTorch cuts tensors from blocks of these sizes. */
static bool is_from_pool(const why_trace *trace, const why_buffer *buffer) {
    if (buffer->bytes != 2 << 20 && buffer->bytes != 20 << 20)
        return false;
    WHY_EACH(why_name *const, name, trace->names) {
        if (why_is_library((*name)->text))
            return true;
    }
    return false;
}

static void check_sizeof(why_analysis *analysis) {
    const why_buffer *buffer = &analysis->survey->undercopied;
    if (!buffer->bytes || is_from_pool(analysis->trace, buffer))
        return;
    const bool is_quarter = buffer->bytes / buffer->touched == 4;
    why_finding hint = {"missing_sizeof",
                        "A copy may lack its sizeof",
                        NULL,
                        why_name_at(analysis->trace, buffer->call)->text,
                        analysis->survey->undercopied_count,
                        .fix = "A copy's size is in bytes: multiply the count by sizeof(element)."};
    snprintf(WHY_SPACE(hint.evidence),
             "Of an allocation of %" PRIu64 " bytes, only the first %" PRIu64
             " were ever copied: exactly %s.",
             buffer->bytes, buffer->touched, is_quarter ? "a quarter" : "an eighth");
    why_add_hint(analysis, &hint);
}

void why_check_copies(why_analysis *analysis) {
    bool claimed[GROUPS] = {[ROUND_TRIPS] = true, [SMALL] = true};
    const copies trips = sum_group(analysis->trace, claimed, ROUND_TRIPS);
    claimed[ROUND_TRIPS] = check_round_trips(analysis, &trips);
    const copies small = sum_group(analysis->trace, claimed, SMALL);
    claimed[SMALL] = check_small(analysis, &small);
    const copies rest = sum_group(analysis->trace, claimed, OTHERS);
    check_weight(analysis, &rest);
    check_pageable(analysis, &rest);
    check_sizeof(analysis);
}
