/* What kept the trace from being whole. */
#include "analysis.h"

static const char *refusal_of(uint32_t result) {
    switch (result) {
    case 15:
        return "it did not start, which usually means that it is newer than the driver; set "
               "RIDGE_CUPTI to an older one";
    case 35:
        return "this user may not trace the GPU";
    case 39:
        return "another profiler or debugger is attached, such as Nsight, cuda-gdb or "
               "torch.profiler; run without it";
    case 41:
        return "confidential computing is on";
    case 42:
        return "it does not support mining cards";
    default:
        return "see cupti_result.h";
    }
}

static void describe_obstacle(const why_process_record *process, char *text, size_t size) {
    switch (process->obstacle) {
    case WHY_NO_CUPTI:
        snprintf(
            text, size,
            "CUPTI was not found; install the CUDA toolkit or pip's nvidia-cuda-cupti, and set "
            "RIDGE_CUPTI to the path of libcupti.so");
        break;
    case WHY_CUPTI_VERSION:
        snprintf(text, size,
                 "this CUPTI (version %" PRIu32
                 ") is not that of CUDA 12 or 13; set RIDGE_CUPTI to one that is",
                 process->cupti_version);
        break;
    case WHY_CUPTI_TOO_NEW:
        snprintf(text, size,
                 "this CUPTI (version %" PRIu32 ") is newer than the driver; update the driver, or "
                 "set RIDGE_CUPTI to an older one, such as that of pip's nvidia-cuda-cupti-cu12",
                 process->cupti_version);
        break;
    case WHY_CUPTI_REFUSED:
        snprintf(text, size, "CUPTI refused with error %" PRIu32 ": %s", process->cupti_result,
                 refusal_of(process->cupti_result));
        break;
    default:
        snprintf(text, size, "the records could not be kept; set TMPDIR to a folder with room");
    }
}

const char *why_check_coverage(why_analysis *analysis, char *storage, size_t size) {
    const why_trace *trace = analysis->trace;
    const why_survey *survey = analysis->survey;
    size_t untraced = 0, unflushed = 0;

    WHY_EACH(const why_process, process, trace->processes) {
        if (process->record.obstacle && !untraced++)
            describe_obstacle(&process->record, storage, size);
        unflushed += !process->record.obstacle && !process->record.flushed;
    }
    if (untraced && untraced == WHY_LENGTH(trace->processes, why_process))
        return storage;
    if (trace->run.signal)
        why_note(analysis, "Signal %" PRIu32 " ended the program. This is its run until then.",
                 trace->run.signal);
    if (untraced)
        why_note(analysis, "%zu of the processes could not be traced: %s.", untraced, storage);
    if (unflushed)
        why_note(analysis,
                 "%zu of the processes ended abruptly or ran on, so their last kernels and copies "
                 "may be missing.",
                 unflushed);
    if (survey->dropped)
        why_note(analysis, "%.0f records were dropped, so the counts and times are too low.",
                 survey->dropped);
    if (survey->launch_calls > survey->launches.count)
        why_note(analysis,
                 "The GPU left no record of %.0f of the launches: they had not finished, went into "
                 "a graph, or were taken by another profiler.",
                 survey->launch_calls - survey->launches.count);
    if (survey->has_inferred_compilation)
        why_note(analysis, "Compilers such as NVRTC cannot be traced, so the host's work just "
                           "before new code is loaded counts as compilation.");
    return NULL;
}
