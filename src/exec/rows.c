/* The life of a job over rows: place it, run it, and finish on the CPU if the GPU gives out. */
#include "exec/rows.h"

#include "exec/exec.h"
#include "tuning/place.h"

static ridge_array matrix_of(const rl_strand *strand, int64_t rows, int64_t unit) {
    static const ridge_type units[] = {
        [1] = RIDGE_U8, [2] = RIDGE_U16, [4] = RIDGE_U32, [8] = RIDGE_U64};
    return (ridge_array){
        strand->data,          units[unit], strand->memory, 2, {rows, strand->width / unit},
        {strand->stride, unit}};
}

ridge_status rl_copy_strand(ridge_context *context, const rl_strand *source,
                            const rl_strand *target, int64_t rows) {
    if (!rows)
        return RIDGE_OK;
    const uint64_t bits = (uintptr_t)source->data | (uintptr_t)target->data |
                          (uint64_t)(source->stride | target->stride | source->width | 8);
    const int64_t unit = (int64_t)(bits & -bits);
    const ridge_array from = matrix_of(source, rows, unit), to = matrix_of(target, rows, unit);
    return rl_transfer(context, source->name, &from, &to);
}

static int64_t rows_of(const rl_row_job *job, const rl_strand *strand, int64_t kept) {
    return strand->role == RL_COMPACTED ? rl_min(kept, job->room) : job->rows;
}

/* Runs on the CPU with host copies of the strands that are on the GPU. */
static ridge_status run_mirrored(ridge_context *context, const rl_row_job *job, int64_t *kept) {
    const int64_t list_bytes =
        rl_round_up(job->strand_count * (int64_t)sizeof(rl_strand), RL_CACHE_LINE);
    int64_t bytes = list_bytes;
    for (int i = 0; i < job->strand_count; i++)
        if (job->strands[i].memory == RIDGE_MEMORY_GPU)
            bytes += job->strands[i].width * rows_of(job, &job->strands[i], job->rows);
    void *block;
    RL_TRY(rl_host_alloc(context, bytes, &block));
    rl_strand *mirrors = block;
    char *next = (char *)block + list_bytes;
    ridge_status status = RIDGE_OK;
    for (int i = 0; i < job->strand_count && !status; i++) {
        const rl_strand *strand = &job->strands[i];
        mirrors[i] = *strand;
        if (strand->memory != RIDGE_MEMORY_GPU)
            continue;
        mirrors[i].data = next;
        mirrors[i].stride = strand->width;
        mirrors[i].memory = RIDGE_MEMORY_HOST;
        next += strand->width * rows_of(job, strand, job->rows);
        if (strand->role == RL_READ)
            status = rl_copy_strand(context, strand, &mirrors[i], job->rows);
    }
    rl_row_job hosted = *job;
    hosted.strands = mirrors;
    if (!status)
        status = rl_rows_on_cpu(context, &hosted, kept);
    for (int i = 0; i < job->strand_count && !status; i++) {
        const rl_strand *strand = &job->strands[i];
        if (strand->memory == RIDGE_MEMORY_GPU && strand->role != RL_READ)
            status = rl_copy_strand(context, &mirrors[i], strand, rows_of(job, strand, *kept));
    }
    rl_host_free(context, block);
    return status;
}

/* Runs the rows from `done` on, after *kept were kept of those before. */
static ridge_status finish_on_cpu(ridge_context *context, const rl_row_job *job, int64_t done,
                                  int64_t *kept) {
    if (done == job->rows || *kept >= job->enough)
        return RIDGE_OK;
    void *block;
    RL_TRY(rl_host_alloc(context, (job->strand_count + 1) * (int64_t)sizeof(rl_strand), &block));
    rl_strand *strands = block;
    for (int i = 0; i < job->strand_count; i++) {
        strands[i] = job->strands[i];
        const int64_t skipped = strands[i].role == RL_COMPACTED ? rl_min(*kept, job->room) : done;
        if (skipped && !strands[i].uneven)
            strands[i].data += skipped * strands[i].stride;
    }
    rl_row_job rest = *job;
    rest.strands = strands;
    rest.first_row = done;
    rest.rows -= done;
    rest.room -= rl_min(*kept, job->room);
    rest.enough -= *kept;
    int64_t more = 0;
    const ridge_status status = run_mirrored(context, &rest, &more);
    *kept += more;
    rl_host_free(context, block);
    return status;
}

ridge_status rl_step_rows(ridge_context *context, const rl_row_job *job, int64_t *kept) {
    ridge_report *report = &context->report;
    *kept = 0;
    if (!job->rows)
        return RIDGE_OK;
    /* An evaluator loads and stores around each operation, which takes about as long as an FMA. */
    rl_work work = {job->flops, 2 * job->flops, .passes = 1, .is_f64 = job->is_f64,
                    .kernel_key = job->gpu.key};
    double compacted_width = 0;
    bool has_pinned = false, has_resident = false;
    for (int i = 0; i < job->strand_count; i++) {
        const rl_strand *strand = &job->strands[i];
        const double bytes = (double)strand->width * (double)rows_of(job, strand, job->rows);
        /* Nothing says yet how many rows will be kept. */
        (strand->role == RL_READ ? work.read : work.written)[strand->memory] +=
            strand->role == RL_COMPACTED && job->filters ? bytes / 2 : bytes;
        has_resident |= strand->memory == RIDGE_MEMORY_GPU;
        has_pinned |= strand->memory == RIDGE_MEMORY_PINNED;
        if (strand->role == RL_COMPACTED)
            compacted_width += (double)strand->width;
        else
            report->bytes += bytes;
    }
    report->flops += job->flops;
    const bool is_auto = context->settings.device == RIDGE_DEVICE_AUTO;
    ridge_device device = RIDGE_DEVICE_CPU;
    if (is_auto && job->gpu.drawback)
        report->reason = job->gpu.drawback;
    else
        device = rl_place(context, &work);
    if (has_pinned)
        RL_TRY(rl_await_stream(context));

    context->call.device = device;
    ridge_status status;
    if (device == RIDGE_DEVICE_CPU) {
        status =
            has_resident ? run_mirrored(context, job, kept) : rl_rows_on_cpu(context, job, kept);
    } else {
        int64_t done;
        status = rl_rows_on_gpu(context, job, kept, &done);
        if (done >= 0 && rl_cpu_takes_over(context, status, done ? "finished" : "took")) {
            RL_TRY(rl_take_fault(context));
            status = finish_on_cpu(context, job, done, kept);
        } else {
            rl_note_compiled(context->placement, job->gpu.key);
        }
    }
    report->bytes += compacted_width * (double)rl_min(*kept, job->room);
    return status;
}
