/* Running a pass as a job. */
#include "expr/pass.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LEAST_TILE_ROWS = 512, MOST_TILE_ROWS = 32768 };

/* A launch is no longer than a LIMIT, within these, so that the later ones can be left out. */
enum { LEAST_LAUNCH_ROWS = 1 << 24, MOST_LAUNCH_ROWS = 1 << 30 };

void rl_init_pass(rl_pass *pass, ridge_context *context) {
    *pass = (rl_pass){.context = context,
                      .typing.context = context,
                      .lowering.context = context,
                      .generating.context = context,
                      .derived.context = context};
}

void rl_init_copying_pass(rl_pass *pass, ridge_context *context) {
    static rl_item all;
    static const rl_stage stage = {.outputs = {&all, 1}};
    rl_init_pass(pass, context);
    pass->stages = &stage;
    pass->stage_count = 1;
}

void rl_forget_pass(rl_pass *pass) {
    rl_arena_clear(&pass->typing);
    rl_arena_clear(&pass->lowering);
    rl_arena_clear(&pass->generating);
    rl_arena_clear(&pass->derived);
    ridge_free(pass->context, &pass->packed_text);
    pass->is_typed = pass->is_lowered = false;
}

ridge_status rl_reserve_array(ridge_context *context, ridge_array *array, ridge_memory memory,
                              int64_t bytes) {
    if (array->data && array->memory == memory && array->shape[0] >= bytes)
        return RIDGE_OK;
    RL_TRY(ridge_free(context, array));
    *array = (ridge_array){.type = RIDGE_U8, .memory = memory, .ndim = 1, .shape = {bytes}};
    return ridge_alloc(context, array);
}

static void combine_reals(rl_op op, const double *parts, int64_t count, int step, bool is_first,
                          rl_total *total) {
    rl_total own = *total;
    if (is_first && op != RL_OP_ADD)
        own.real = rl_fold_identity(op, true).real;
    for (int64_t i = 0; i < count; i++) {
        const double part = parts[i * step];
        if (op == RL_OP_ADD)
            rl_add_real_to_total(&own, part);
        else if (isnan(part) || (op == RL_OP_MIN ? part < own.real : part > own.real))
            own.real = part;
    }
    *total = own;
}

static rl_wide combine_integers(rl_op op, const int64_t *parts, int64_t count, int step) {
    rl_wide sum = 0;
    int64_t best = rl_fold_identity(op, false).integer;
    for (int64_t i = 0; i < count; i++) {
        sum += parts[i * step];
        best = op == RL_OP_MIN ? rl_min(best, parts[i * step]) : rl_max(best, parts[i * step]);
    }
    return op == RL_OP_ADD ? sum : best;
}

/* Adds the blocks' partial results to the request's totals. */
static void merge_folds(const rl_job *job, const ridge_array *blocks) {
    const rl_pass *pass = job->plan;
    const void *partials = blocks->data;
    const int64_t count = blocks->shape[0];
    const int folds = pass->plan.fold_count;
    /* Backwards, so that an output's count is still the old one when its value is combined. */
    for (int i = folds; i-- > 0;) {
        const rl_fold *fold = &pass->plan.folds[i];
        rl_total *total = &pass->request->totals[fold->output];
        if (pass->program.nodes[fold->node].dtype == RL_DTYPE_F64) {
            combine_reals(fold->op, (const double *)partials + i, count, folds, !total->count,
                          total);
            continue;
        }
        const rl_wide part =
            combine_integers(fold->op, (const int64_t *)partials + i, count, folds);
        if (fold->is_count)
            total->count += (int64_t)part;
        else if (fold->op == RL_OP_ADD)
            rl_add_to_total(total, part, fold->shift);
        else if (!total->count || (fold->op == RL_OP_MIN) == (part < total->integer))
            total->integer = part;
    }
}

static ridge_status refuse_host_text(const rl_pass *pass) {
    const rl_plan *plan = &pass->plan;
    bool needs_host = plan->reads_pointers;
    for (int i = 0; i < plan->store_count; i++) {
        const int node = plan->stores[i].node;
        needs_host |= node >= 0 && pass->program.nodes[node].dtype == RL_DTYPE_TEXT;
    }
    if (!needs_host)
        return RIDGE_OK;
    return RL_REFUSE(pass->context, "in a table on the GPU, only char[N] text can be compared, "
                                    "and any text can only be passed on");
}

rl_job rl_job_of_pass(rl_pass *pass, int64_t rows) {
    const rl_request *request = pass->request;
    rl_plan *plan = &pass->plan;
    rl_bind_pass(pass, rows);
    plan->filter = (rl_filter){rl_min(request->capacity, request->limit), request->limit};
    const int64_t block = plan->block;
    const int64_t launch_rows = rl_clamp(request->limit, LEAST_LAUNCH_ROWS, MOST_LAUNCH_ROWS);
    const rl_sink *sink = request->sink;
    const double flops = (plan->flops + (sink ? sink->flops : 0)) * (double)rows;
    return (rl_job){
        .plan = pass,
        .axes = 1,
        .extent = {rl_ceil_div(rows, block)},
        .operand_count = plan->operand_count,
        .operands = plan->operands,
        .flops = flops,
        .is_f64 = plan->is_f64,
        .can_fault = plan->overflow != RL_NEVER,
        .in_place = request->in_place,
        .filter = rl_filters(pass) && !sink ? &plan->filter : NULL,
        .transfer = request->transfer,
        /* The evaluator loads and stores around each operation, which takes as long as an FMA. */
        .cpu = {sink ? sink->name : "vectorised evaluator",
                rl_evaluate_tile,
                rl_evaluation_bytes(pass),
                {MOST_TILE_ROWS / block},
                {rl_ceil_div(LEAST_TILE_ROWS, block)},
                2 * flops},
        .gpu = {"fused kernel", .describe = rl_describe_pass, .most = {launch_rows / block},
                .compile = rl_compile_pass, .key = plan->key,
                .drawback = sink ? "the rows are grouped or sorted on the CPU, so they stay there"
                            : plan->reads_pointers
                                ? "gathering text for a GPU costs more than comparing it"
                                : NULL},
        .merge.on_host = plan->reduces ? merge_folds : NULL,
    };
}

static ridge_status step(rl_pass *pass, int64_t rows, int64_t *kept) {
    ridge_context *context = pass->context;
    const rl_request *request = pass->request;
    *kept = 0;
    if (!rows)
        return RIDGE_OK;
    rl_job job = rl_job_of_pass(pass, rows);
    if (pass->plan.reads_pointers && rl_needs_gpu(context)) {
        RL_TRY(rl_pack_text(pass));
        job.operand_count = pass->plan.operand_count;
    }
    RL_TRY(rl_start(context, &job, 1));
    const ridge_status status = rl_step(context, &job);
    *kept = job.filter ? job.filter->kept : rows;
    RL_TRY(status);
    return request->limit < INT64_MAX || context->settings.verify ? rl_wait(context) : RIDGE_OK;
}

/* A fault counts only if the rows before it do not reach the limit. */
static ridge_status step_to_limit(rl_pass *pass, int64_t rows, int64_t *kept) {
    ridge_context *context = pass->context;
    const ridge_status status = step(pass, rows, kept);
    const int64_t failed_row = context->report.failed_row;
    if (status != RIDGE_ERROR_DATA || failed_row < pass->request->limit)
        return status;
    RL_TRY(step(pass, failed_row, kept));
    if (*kept < pass->request->limit)
        return status;
    context->report.failed_row = -1;
    return RIDGE_OK;
}

static ridge_status step_and_check(rl_pass *pass, int64_t rows, int64_t *kept, rl_arena *arena) {
    const rl_request *request = pass->request;
    ridge_report *report = &pass->context->report, measured = *report;
    ridge_table table;
    void *before = NULL;
    RL_TRY(rl_snapshot(request, arena, &table));
    table.column_count = pass->input_count;
    if (request->totals) {
        const int64_t bytes = pass->output_count * (int64_t)sizeof(rl_total);
        RL_TRY(rl_arena_alloc(arena, bytes, &before));
        memcpy(before, request->totals, (size_t)bytes);
    }
    /* The report describes the work itself, not the copies that checking it needs. */
    *report = measured;
    ridge_status status = step_to_limit(pass, rows, kept);
    if ((status && status != RIDGE_ERROR_DATA) || rl_min(*kept, request->limit) > request->capacity)
        return status;
    measured = *report;
    status = rl_check_pass(pass, &table, before, status, rl_min(*kept, request->limit), arena);
    measured.largest_difference = report->largest_difference;
    measured.share_of_bound = report->share_of_bound;
    *report = measured;
    return status;
}

static ridge_status run(rl_pass *pass, const rl_request *request, int64_t *kept) {
    ridge_context *context = pass->context;
    pass->request = request;
    RL_TRY(rl_lower_pass(pass));
    if (request->table->memory == RIDGE_MEMORY_GPU)
        RL_TRY(refuse_host_text(pass));
    const bool keeps_all = pass->keep == RL_ALWAYS || !request->limit;
    const int64_t rows = rl_min(request->table->rows, keeps_all ? request->limit : INT64_MAX);
    ridge_status status = RIDGE_OK;
    *kept = rows;
    if (!keeps_all || rows <= request->capacity) {
        rl_arena arena = {.context = context};
        status = context->settings.verify && !request->sink
                     ? step_and_check(pass, rows, kept, &arena)
                     : step_to_limit(pass, rows, kept);
        rl_arena_clear(&arena);
    }
    if (status == RIDGE_ERROR_DATA && request->first_row)
        return rl_fault_status(
            context,
            (unsigned long long)(request->first_row + context->report.failed_row) * RL_FAULT_KINDS +
                RL_FAULT_OVERFLOW);
    *kept = rl_min(*kept, request->limit);
    if (!status && *kept > request->capacity)
        return RL_FAIL(context, RIDGE_ERROR_DATA,
                       "the result has %" PRId64 " rows, but its memory has room for %" PRId64,
                       *kept, request->capacity);
    return status;
}

ridge_status rl_run_pass(rl_pass *pass, const rl_request *request, int64_t *kept) {
    if (!pass->derivation_count)
        return run(pass, request, kept);
    ridge_table table = *request->table;
    rl_request extended = *request;
    extended.table = &table;
    RL_TRY(rl_derive_columns(pass, &table));
    const ridge_status status = run(pass, &extended, kept);
    pass->request = request;
    return status;
}
