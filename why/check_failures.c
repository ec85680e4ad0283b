/* Launches and calls that returned an error. */
#include "analysis.h"

enum {
    MOST_KINDS = 8,
    OUT_OF_MEMORY = 2,
    UNLOADING = 4, /* From destructors that run after CUDA's own, and harmless. */
    OUT_OF_RESOURCES = 701,
    MOST_GRID_HEIGHT = 65535,
    MOST_BLOCK_DEPTH = 64,
    DEFAULT_SHARED_BYTES = 48 * 1024,
};

typedef struct failure_kind {
    const why_failure *first;
    double count;
    bool is_noticed;
} failure_kind;

/* The two APIs share these numbers. */
static const char *meaning_of(uint32_t error) {
    static const struct {
        uint32_t error;
        const char *meaning;
    } meanings[] = {
        {1, "invalid argument"},
        {OUT_OF_MEMORY, "out of memory"},
        {9, "invalid configuration"},
        {21, "invalid direction"},
        {98, "invalid device function"},
        {209, "the program has no code for this card"},
        {222, "its PTX is newer than the driver"},
        {400, "invalid handle"},
        {700, "a kernel used an illegal address"},
        {OUT_OF_RESOURCES, "too many registers for the block"},
        {702, "a kernel timed out"},
        {710, "an assertion failed in a kernel"},
        {716, "a kernel used a misaligned address"},
        {719, "a kernel failed"},
    };
    for (size_t i = 0; i < RIO_COUNT(meanings); i++)
        if (meanings[i].error == error)
            return meanings[i].meaning;
    return "see cudaError_t";
}

static void explain_launch(const why_failure_record *launch, const why_gpu *gpu, char *text,
                           size_t size) {
    const double threads = (double)launch->block[0] * launch->block[1] * launch->block[2];
    const uint32_t most_threads = gpu ? gpu->record.threads_per_block : 1024;
    const int used =
        snprintf(text, size, " Its grid is %s and its block %s", why_dimensions(launch->grid).text,
                 why_dimensions(launch->block).text);
    text += used;
    size -= (size_t)used;
    if (threads > most_threads)
        snprintf(text, size, ", but the limit is %" PRIu32 " threads per block.", most_threads);
    else if (!threads || !launch->grid[0] || !launch->grid[1] || !launch->grid[2])
        snprintf(text, size, ", but no size may be 0.");
    else if (launch->grid[1] > MOST_GRID_HEIGHT || launch->grid[2] > MOST_GRID_HEIGHT)
        snprintf(text, size, ", but a grid's y and z are at most %d.", MOST_GRID_HEIGHT);
    else if (launch->block[2] > MOST_BLOCK_DEPTH)
        snprintf(text, size, ", but a block's z is at most %d.", MOST_BLOCK_DEPTH);
    else if (launch->bytes > DEFAULT_SHARED_BYTES)
        snprintf(text, size,
                 ", with %" PRIu64 " bytes shared; more than 48 KiB needs cudaFuncSetAttribute.",
                 launch->bytes);
    else
        snprintf(text, size, ".");
}

static void report(why_analysis *analysis, const failure_kind *kind) {
    const why_trace *trace = analysis->trace;
    const why_failure_record *record = &kind->first->record;
    const char *call = why_name_at(trace, record->call)->text;
    const bool is_launch = strstr(call, "Launch") && !strstr(call, "Graph");
    why_finding finding = {
        is_launch ? "failed_launch" : "failed_call",
        is_launch ? "A launch failed unnoticed, so its kernel never ran"
                  : "A call failed unnoticed",
        record->kernel ? why_name_at(trace, record->kernel)->text : NULL,
        call,
        kind->count,
        .fix = is_launch ? "Correct the launch, and check cudaGetLastError() after each one. "
                           "Until then neither the results nor the times mean anything."
                         : "Check what every CUDA call returns; if the program did, which a trace "
                           "cannot always show, ignore this. Where a kernel is at fault, "
                           "compute-sanitizer finds the line."};
    char detail[512] = "";
    const why_process *process = WHY_AT(trace->processes, why_process, kind->first->process);
    if (is_launch)
        explain_launch(record, why_gpu_at(trace, process->gpu), WHY_SPACE(detail));
    else if (record->bytes)
        snprintf(WHY_SPACE(detail), " It asked for %" PRIu64 " bytes.", record->bytes);
    snprintf(WHY_SPACE(finding.evidence), "%s returned error %" PRIu32 " (%s) %.0f time%s.%s",
             why_short_name(call).text, record->error, meaning_of(record->error), kind->count,
             kind->count > 1 ? "s" : "", detail);
    if (kind->is_noticed)
        why_note(analysis, "The program saw this failure: %s", finding.evidence);
    else
        why_add_finding(analysis, &finding);
}

/* A trace cannot show a test of a returned value, only what came of it: the program fetched the
 * error or its text, or gave up at once. */
static bool is_noticed(const why_analysis *analysis, const why_failure *failure) {
    const int64_t time = (int64_t)failure->record.time;
    return analysis->survey->last_notice[failure->process] >= time ||
           (analysis->trace->run.exit_status && !analysis->trace->run.signal &&
            analysis->survey->last_request[failure->process] < time);
}

void why_check_failures(why_analysis *analysis) {
    failure_kind kinds[MOST_KINDS];
    int count = 0;
    double others = 0;
    WHY_EACH(const why_failure, failure, analysis->trace->failures) {
        const why_failure_record *record = &failure->record;
        if (record->error == UNLOADING)
            continue;
        const bool noticed = is_noticed(analysis, failure);
        failure_kind *kind = kinds;
        while (kind < kinds + count &&
               (kind->first->record.call != record->call || kind->is_noticed != noticed ||
                kind->first->record.kernel != record->kernel ||
                kind->first->record.error != record->error))
            kind++;
        if (kind < kinds + count)
            kind->count++;
        else if (count < MOST_KINDS)
            kinds[count++] = (failure_kind){failure, 1, noticed};
        else
            others++;
    }
    for (int i = 0; i < count; i++)
        report(analysis, &kinds[i]);
    if (others)
        why_note(analysis, "%.0f more calls failed, in other ways.", others);
}
