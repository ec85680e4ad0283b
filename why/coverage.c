/* What kept the trace from being whole. */
#include "inside/sample.h"
#include "os/nvidia.h"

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
            "RIDGE_CUPTI to the path of " RL_CUPTI_NAME);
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
    case WHY_NO_SANITIZER:
        snprintf(
            text, size,
            "the Compute Sanitizer API was not found; install the CUDA toolkit or pip's "
            "nvidia-cuda-sanitizer-api, and set RIDGE_SANITIZER to the path of " RL_SANITIZER_NAME);
        break;
    case WHY_SANITIZER_REFUSED:
        snprintf(text, size, "the Compute Sanitizer API refused with error %" PRIu32,
                 process->cupti_result);
        break;
    case WHY_OLD_DRIVER:
        snprintf(text, size, "the driver is older than 550, that of CUDA 12.4");
        break;
    case WHY_NO_PATCHES:
        snprintf(text, size, "this Ridgeline was built without nvcc");
        break;
    default:
        snprintf(text, size, "the records could not be kept; set TMPDIR to a folder with room");
    }
}

static void check_later_runs(why_analysis *analysis) {
    const why_trace *trace = analysis->trace;
    const why_name *longest = why_longest_kernel(trace);
    char obstacle[256] = "";
    bool has_dropped = false;
    WHY_EACH(const why_inside_record, inside, trace->insides) {
        if (inside->obstacle)
            describe_obstacle(&(why_process_record){.obstacle = inside->obstacle,
                                                    .cupti_result = inside->sanitizer_result},
                              WHY_SPACE(obstacle));
        has_dropped |= inside->dropped != 0;
    }
    if (trace->run.second_run == WHY_NO_TARGETS)
        why_note(analysis, "There was nothing to look into, so the program ran once: its kernels "
                           "are those of libraries, or too short.");
    else if (trace->run.second_run == WHY_INTERRUPTED)
        why_note(analysis, "The program was interrupted, so it was not run again to look inside.");
    else if (*obstacle)
        why_note(analysis, "No kernel could be looked into: %s.", obstacle);
    else if (trace->run.second_run && longest && !longest->sample &&
             !why_is_library(longest->text) &&
             longest->launches.seconds >= why_shortest_target_seconds * longest->launches.count)
        why_note(analysis,
                 "%s was not looked into: the second run launched it in another shape, only in a "
                 "graph, or not at all.",
                 why_short_name(longest->text).text);
    if (trace->run.second_run == WHY_ENDED_OTHERWISE)
        why_note(analysis, "When it was run again, the program ended with another status. Check "
                           "any files that it writes.");
    if (has_dropped)
        why_note(analysis,
                 "Records of the kernels' insides were dropped; set TMPDIR to a folder with room.");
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
    check_later_runs(analysis);
    return NULL;
}
