/* Host copies of arrays that are on the GPU, for the CPU to work on. */
#include "exec/pack.h"

#include <string.h>

static ridge_status allocate_mirror(ridge_context *context, const ridge_array *array,
                                    ridge_array *host) {
    *host = *array;
    host->data = NULL;
    host->memory = RIDGE_MEMORY_HOST;
    rl_make_dense(host);
    return rl_host_alloc(context, rl_dense_bytes(host), &host->data);
}

void rl_release_mirror(ridge_context *context, const ridge_array *array, ridge_array *host) {
    if (array->memory == RIDGE_MEMORY_GPU) {
        rl_host_free(context, host->data);
        host->data = NULL;
    }
}

ridge_status rl_mirror(ridge_context *context, const char *name, const ridge_array *array,
                       ridge_array *host) {
    *host = *array;
    if (array->memory != RIDGE_MEMORY_GPU)
        return RIDGE_OK;
    RL_TRY(allocate_mirror(context, array, host));
    const ridge_status status = rl_transfer(context, name, array, host);
    if (status)
        rl_release_mirror(context, array, host);
    return status;
}

/* Copies between vectors of records, as matrices of the widest integers that both are aligned to.
 */
static ridge_status transfer_records(ridge_context *context, const rl_operand *records,
                                     const ridge_array *source, const ridge_array *target,
                                     int64_t rows) {
    static const ridge_type units[] = {
        [1] = RIDGE_U8, [2] = RIDGE_U16, [4] = RIDGE_U32, [8] = RIDGE_U64};
    const int64_t width = records->record_bytes;
    const uint64_t bits = (uintptr_t)source->data | (uintptr_t)target->data |
                          (uint64_t)(source->strides[0] | target->strides[0] | width | 8);
    const int64_t unit = (int64_t)(bits & -bits);
    ridge_array sides[] = {*source, *target};
    for (int i = 0; i < 2; i++)
        sides[i] = (ridge_array){sides[i].data,        units[unit],
                                 sides[i].memory,      2,
                                 {rows, width / unit}, {sides[i].strides[0], unit}};
    return rows ? rl_transfer(context, records->name, &sides[0], &sides[1]) : RIDGE_OK;
}

ridge_status rl_fetch_records(ridge_context *context, const rl_operand *records, int64_t rows,
                              void *dense) {
    const ridge_array target = {dense, .strides = {records->record_bytes}};
    return transfer_records(context, records, &records->array, &target, rows);
}

/* Of a compacted operand, only the rows that have been kept are copied. */
static ridge_status copy_operand(ridge_context *context, const rl_job *job,
                                 const rl_operand *operand, const ridge_array *source,
                                 const ridge_array *target) {
    if (!operand->record_bytes)
        return rl_transfer(context, operand->name, source, target);
    const int64_t rows = rl_stored_rows(job, operand);
    return transfer_records(context, operand, source, target,
                            operand->role == RL_COMPACT ? rl_min(rows, job->filter->kept) : rows);
}

static ridge_status mirror_operand(ridge_context *context, const rl_job *job, int index,
                                   bool reads_outputs, ridge_array *host) {
    const rl_operand *operand = &job->operands[index];
    if (operand->record_bytes) {
        *host = (ridge_array){NULL,
                              RIDGE_U8,
                              RIDGE_MEMORY_HOST,
                              1,
                              {operand->array.shape[0]},
                              {operand->record_bytes}};
        RL_TRY(rl_host_alloc(context, operand->record_bytes * rl_stored_rows(job, operand),
                             &host->data));
    } else {
        RL_TRY(allocate_mirror(context, &operand->array, host));
    }
    if (rl_is_written(operand->role) && !reads_outputs)
        return RIDGE_OK;
    return copy_operand(context, job, operand, &operand->array, host);
}

/* Computes the chunks from `first` on, or verifies the outputs. */
static ridge_status run_on_mirrors(ridge_context *context, const rl_job *job, bool verifies,
                                   const rl_grid *chunks, int64_t first) {
    const size_t bytes = (size_t)job->operand_count * sizeof *job->operands;
    rl_job hosted = *job;
    void *block;
    RL_TRY(rl_host_alloc(context, (int64_t)bytes, &block));
    hosted.operands = memcpy(block, job->operands, bytes);
    ridge_status status = RIDGE_OK;
    int ready = 0;
    for (; ready < job->operand_count && !status; ready++)
        if (job->operands[ready].array.memory == RIDGE_MEMORY_GPU)
            status = mirror_operand(context, job, ready, verifies || first > 0,
                                    &hosted.operands[ready].array);
    if (!status)
        status =
            verifies ? rl_verify(context, &hosted) : rl_run_cpu(context, &hosted, chunks, first);
    for (int i = 0; i < ready; i++) {
        const rl_operand *operand = &job->operands[i];
        ridge_array *host = &hosted.operands[i].array;
        if (!status && !verifies && rl_is_written(operand->role) &&
            operand->array.memory == RIDGE_MEMORY_GPU)
            status = copy_operand(context, job, operand, host, &operand->array);
        rl_release_mirror(context, &operand->array, host);
    }
    rl_host_free(context, block);
    return status;
}

static bool has_resident_operand(const rl_job *job) {
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].array.memory == RIDGE_MEMORY_GPU)
            return true;
    return false;
}

ridge_status rl_run_on_host(ridge_context *context, const rl_job *job, const rl_grid *chunks,
                            int64_t first) {
    return has_resident_operand(job) ? run_on_mirrors(context, job, false, chunks, first)
                                     : rl_run_cpu(context, job, chunks, first);
}

ridge_status rl_verify_on_host(ridge_context *context, const rl_job *job) {
    return has_resident_operand(job) ? run_on_mirrors(context, job, true, NULL, 0)
                                     : rl_verify(context, job);
}
