/* Columns on the GPU: making them, launching kernels on them, and handing them on. */
#include "ops/query/resident.h"

enum { ALIGNMENT = 256 };

void *rl_carve(rl_resident *r, int64_t bytes) {
    const int64_t offset = r->used;
    r->used += rl_round_up(bytes, ALIGNMENT);
    return r->memory ? r->memory + offset : (char *)&rl_can_be_null;
}

void rl_carve_column(rl_resident *r, ridge_column *column, int64_t rows) {
    column->stride = 0;
    column->data = rl_carve(r, rows * rl_element_bytes(column));
    column->nulls = column->nulls ? rl_carve(r, rows) : NULL;
}

/* The widest number that an element can be moved as. */
static int32_t unit_of(const ridge_column *column) {
    const int64_t bits = rl_element_bytes(column) | 8;
    return (int32_t)(bits & -bits);
}

bool rl_is_aligned_column(const ridge_column *column) {
    return ((uintptr_t)column->data | (uint64_t)rl_stride(column)) % (uint64_t)unit_of(column) == 0;
}

/* The input that an output passes on, if the kernels can read it where it lies. */
static const ridge_column *in_place(const rl_resident *r, int64_t output) {
    const rl_pass *pass = &r->query->first;
    const int64_t source = output < pass->output_count ? pass->sources[output] : -1;
    if (r->table->memory != RIDGE_MEMORY_GPU || pass->keep != RL_ALWAYS || source < 0 ||
        source >= r->table->column_count)
        return NULL;
    const ridge_column *input = &r->table->columns[source];
    return rl_is_aligned_column(input) && rl_same_element(input, &pass->columns[output]) ? input
                                                                                         : NULL;
}

/* Returns the number of targets. */
static int carve_columns(rl_resident *r, rl_target *targets) {
    const rl_gathering *g = r->query->gathering;
    int count = 0;
    for (int64_t i = 0; i < g->output_count + g->has_indices; i++) {
        ridge_column *column = &r->columns[i];
        const ridge_column *input = in_place(r, i);
        *column = g->columns[i];
        if (input) {
            column->data = input->data;
            column->stride = input->stride;
            column->nulls = input->nulls;
        } else if (r->is_needed[i]) {
            rl_carve_column(r, column, r->table->rows);
            targets[count++] =
                (rl_target){*column, RIDGE_MEMORY_GPU, i < g->output_count ? i : RL_TAKES_INDEX};
        }
    }
    return count;
}

ridge_status rl_check_resident_column(ridge_context *context, const ridge_column *column) {
    RL_TRY(rl_check_resident(context, column->name, column->data));
    return column->nulls ? rl_check_resident(context, column->name, column->nulls) : RIDGE_OK;
}

ridge_status rl_bring_rows(rl_resident *r, void (*carve)(void *argument), void *argument) {
    rl_pass *pass = &r->query->first;
    void *targets;
    RL_TRY(
        rl_arena_alloc(&r->arena, (pass->output_count + 1) * (int64_t)sizeof(rl_target), &targets));
    rl_request request = {r->table,
                          r->first_row,
                          targets,
                          0,
                          r->table->rows,
                          INT64_MAX,
                          .transfer = r->options->transfer};
    void *memory = NULL;
    for (int round = 0; round < 2; round++) {
        if (round)
            RL_TRY(rl_gpu_workspace(r->context, r->used, &memory));
        r->memory = memory;
        r->used = 0;
        request.target_count = carve_columns(r, targets);
        carve(argument);
    }
    r->rows = r->table->rows;
    if (request.target_count || pass->keep != RL_ALWAYS || pass->overflow != RL_NEVER)
        RL_TRY(rl_run_pass(pass, &request, &r->rows));
    r->context->call.progress_from = r->context->call.progress_to;
    for (int64_t i = 0; i < pass->output_count; i++)
        if (r->is_needed[i] && in_place(r, i)) {
            RL_TRY(rl_check_resident_column(r->context, in_place(r, i)));
            r->context->report.bytes += (double)(r->rows * rl_element_bytes(&r->columns[i]));
        }
    return RIDGE_OK;
}

static rl_field field_of(const ridge_column *column) {
    const bool is_number = column->form == RIDGE_FORM_NUMBER;
    const rl_encoding encoding = column->form == RIDGE_FORM_BOOL      ? RL_TRUTH_BITS
                                 : !is_number                         ? RL_UNSIGNED_BITS
                                 : !rl_is_integer(column->type)       ? RL_REAL_BITS
                                 : rl_is_signed_integer(column->type) ? RL_SIGNED_BITS
                                                                      : RL_UNSIGNED_BITS;
    return (rl_field){column->data, column->nulls, rl_stride(column), unit_of(column), encoding};
}

int rl_fields_of(const ridge_column *column, rl_field *fields) {
    fields[0] = field_of(column);
    if (column->form != RIDGE_FORM_INT128)
        return 1;
    fields[1] = fields[0];
    fields[0].data += sizeof(int64_t);
    fields[0].encoding = RL_SIGNED_BITS;
    return 2;
}

typedef struct launching {
    rl_launch launch;
    size_t bytes;
} launching;

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    (void)tile;
    const launching *l = job->plan;
    void *parameters = memcpy(launch->parameters, l->launch.parameters, l->bytes);
    *launch = l->launch;
    launch->parameters = parameters;
}

ridge_status rl_launch_on_rows(ridge_context *context, const rl_module *module,
                               const char *function, int64_t blocks, int shared_bytes,
                               const void *parameters, size_t bytes) {
    static rl_operand none[1];
    launching l = {{{blocks, 1, 1}, RL_TABLE_THREADS, shared_bytes, (void *)parameters}, bytes};
    return rl_step(context, &(rl_job){&l,
                                      1,
                                      {blocks > 0},
                                      0,
                                      none,
                                      .gpu = {NULL, module, function, describe_launch, {1}, {1}}});
}

ridge_status rl_fill_words(ridge_context *context, void *words, int64_t count, uint64_t value) {
    const rl_fill_parameters p = {words, value, count};
    return RL_LAUNCH(context, take, "table_fill",
                     rl_min(rl_ceil_div(count, RL_TABLE_TILE), RL_TABLE_BLOCKS), 0, &p);
}

ridge_status rl_download(ridge_context *context, void *target, const void *source, int64_t bytes) {
    ridge_array from = ridge_dense(source, RIDGE_U8, 1, &bytes);
    const ridge_array to = ridge_dense(target, RIDGE_U8, 1, &bytes);
    from.memory = RIDGE_MEMORY_GPU;
    return bytes ? rl_transfer(context, "the result", &from, &to) : RIDGE_OK;
}

ridge_status rl_take_listed(ridge_context *context, rl_row_list list, const ridge_column *from,
                            const ridge_column *to, bool is_key) {
    const rl_take_parameters p = {list,
                                  field_of(from),
                                  to->data,
                                  to->nulls,
                                  (int32_t)(rl_element_bytes(from) / unit_of(from)),
                                  is_key};
    return RL_LAUNCH(context, take, "table_take", rl_ceil_div(list.count, RL_TABLE_TILE), 0, &p);
}

ridge_status rl_download_rows(rl_rows *rows, const ridge_column *columns, int64_t count) {
    RL_TRY(rl_reserve_rows(rows, count, columns, NULL));
    for (int64_t i = 0; i < rows->column_count; i++) {
        const ridge_column *to = &rows->columns[i];
        RL_TRY(rl_download(rows->context, to->data, columns[i].data, count * rl_element_bytes(to)));
        if (to->nulls)
            RL_TRY(rl_download(rows->context, to->nulls, columns[i].nulls, count));
    }
    rows->count = count;
    return RIDGE_OK;
}

bool rl_can_deliver(const rl_resident *r) {
    const rl_gathering *g = r->query->gathering;
    return r->result && !g->has_indices && !g->is_witnessed && !r->query->books &&
           (r->options->into || r->options->want & RIDGE_WANT_COLUMNS);
}

ridge_status rl_complete_result(const rl_resident *r, int64_t rows) {
    RL_TRY(rl_wait(r->context));
    rl_fill_result(r->query, rows, r->result);
    r->result->is_complete = true;
    return RIDGE_OK;
}

ridge_status rl_deliver(const rl_resident *r, rl_pass *pass, int64_t count,
                        const ridge_table *table) {
    rl_results *results = &r->query->results;
    const bool stays = r->options->want & RIDGE_WANT_RESIDENT;
    rl_request request = {.table = table, .limit = INT64_MAX};
    int64_t kept;
    RL_TRY(rl_bind_results(results, pass, count, r->options,
                           stays ? RIDGE_MEMORY_GPU : RIDGE_MEMORY_HOST, &request));
    RL_TRY(rl_run_pass(pass, &request, &kept));
    return rl_complete_result(r, kept);
}
