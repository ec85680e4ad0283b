/* From a request's addresses to the executor's operands. */
#include "expr/launch.h"
#include "expr/pass.h"

#include <string.h>

/* Fields are read together, gaps and all, only in structs that are smaller than any page. */
enum { MOST_RECORD_BYTES = 1024 };

static bool is_field(const rl_strided *buffer) {
    return buffer->width < buffer->stride && buffer->stride <= MOST_RECORD_BYTES;
}

/* Widens `record` to hold `field`, if both lie within one struct. */
static bool absorb(rl_operand *record, const rl_strided *field) {
    const int64_t offset = (int64_t)((uintptr_t)field->data - (uintptr_t)record->array.data);
    const int64_t low = rl_min(offset, 0);
    const int64_t high = rl_max(offset + field->width, record->record_bytes);
    if (record->array.strides[0] != field->stride || high - low > field->stride)
        return false;
    record->array.data = (char *)record->array.data + low;
    record->record_bytes = high - low;
    return true;
}

rl_strided rl_strided_input(const rl_request *request, int input) {
    return rl_strided_of(&request->table->columns[input / 2], input % 2, request->table->memory);
}

static int add_operand(rl_plan *plan, const rl_strided *buffer, rl_role role) {
    rl_set_records(&plan->operands[plan->operand_count], buffer, role, plan->rows, plan->block);
    return plan->operand_count++;
}

static void bind_inputs(rl_plan *plan, const rl_request *request) {
    bool has_fields = false;
    for (int i = 0; i < plan->input_count; i++) {
        const rl_strided field = rl_strided_input(request, plan->inputs[i]);
        int operand = is_field(&field) ? 0 : plan->operand_count;
        while (operand < plan->operand_count && !absorb(&plan->operands[operand], &field))
            operand++;
        if (operand == plan->operand_count)
            add_operand(plan, &field, RL_INPUT);
        else
            has_fields = true;
        plan->places[plan->inputs[i]] = (rl_place_of_input){operand, 0};
    }
    for (int i = 0; i < plan->input_count && has_fields; i++) {
        rl_place_of_input *place = &plan->places[plan->inputs[i]];
        place->offset = rl_strided_input(request, plan->inputs[i]).data -
                        (char *)plan->operands[place->operand].array.data;
    }
}

/* Whether a raw store begins, on both sides, where the latest operand's store ends. */
static bool continues(const rl_plan *plan, const rl_store *latest, const rl_store *store,
                      const rl_strided *next) {
    if (!latest || latest->node >= 0 || store->node >= 0)
        return false;
    const ridge_array *array = &plan->operands[latest->operand].array;
    const int64_t width = plan->operands[latest->operand].record_bytes;
    const rl_place_of_input *from = &plan->places[latest->input];
    const rl_place_of_input *place = &plan->places[store->input];
    return place->operand == from->operand && place->offset == from->offset + width &&
           next->data == (char *)array->data + width && next->stride == array->strides[0] &&
           width + next->width <= next->stride;
}

static void bind_stores(rl_pass *pass) {
    const rl_request *request = pass->request;
    rl_plan *plan = &pass->plan;
    const rl_store *latest = NULL;
    for (int i = 0; i < plan->store_count; i++) {
        rl_store *store = &plan->stores[i];
        const rl_target *target = &request->targets[store->target];
        const rl_strided buffer = rl_strided_of(&target->column, store->is_nulls, target->memory);
        const bool stays =
            request->keeps_places || pass->keep == RL_ALWAYS || target->takes == RL_TAKES_FLAG;
        store->operand = -1;
        if (request->sink)
            continue;
        if (store->node < 0 && request->in_place &&
            rl_strided_input(request, store->input).data == buffer.data)
            continue;
        if (buffer.data && continues(plan, latest, store, &buffer)) {
            plan->operands[latest->operand].record_bytes += buffer.width;
            continue;
        }
        store->operand = add_operand(plan, &buffer, stays ? RL_OUTPUT : RL_COMPACT);
        latest = store;
    }
}

void rl_bind_pass(rl_pass *pass, int64_t rows) {
    rl_plan *plan = &pass->plan;
    plan->operand_count = 0;
    plan->rows = rows;
    plan->block = plan->reduces ? RL_FOLDED_ROWS : RL_ROW_THREADS;
    bind_inputs(plan, pass->request);
    bind_stores(pass);
    if (!plan->reduces)
        return;
    plan->partials = plan->operand_count++;
    plan->operands[plan->partials] = (rl_operand){
        "partial results", RL_REDUCE, .halo = {{1, 0, 1}},
        .array = ridge_matrix(NULL, RIDGE_I64, rl_ceil_div(rows, plan->block), plan->fold_count)};
}

/* Fills `records` and `bytes`, unless they are NULL. Returns how many bytes the text has. */
static int64_t pack_column(const ridge_table *table, const ridge_column *column, int64_t rows,
                           rl_packed_text *records, char *bytes) {
    const int64_t valid =
        table->valid ? rl_find_column(table->columns, table->column_count, table->valid, 0) : -1;
    int64_t used = 0;
    for (int64_t row = 0; row < rows; row++) {
        const bool is_alive = valid < 0 || rl_read_cell(&table->columns[valid], row).integer;
        const ridge_text text = is_alive ? rl_read_cell(column, row).text : (ridge_text){0};
        if (records)
            records[row] = (rl_packed_text){text, bytes + used};
        if (records && text.length)
            memcpy(bytes + used, text.bytes, (size_t)text.length);
        used += text.length;
    }
    return used;
}

/* Lays the columns out from `block` on, or only measures them if it is NULL. */
static int64_t pack_columns(rl_pass *pass, char *block) {
    rl_plan *plan = &pass->plan;
    const ridge_table *table = pass->request->table;
    const int64_t width = sizeof(rl_packed_text), rows = plan->rows;
    int64_t used = 0;
    for (int i = 0; i < plan->node_count; i++) {
        const rl_node *node = &pass->program.nodes[plan->nodes[i]];
        if (node->op != RL_OP_LOAD || node->dtype != RL_DTYPE_TEXT)
            continue;
        const ridge_column *column = &table->columns[node->detail / 2];
        if (!rl_holds_pointers(column))
            continue;
        char *records = block ? block + used : NULL;
        const rl_strided buffer = {records, width, width, RIDGE_MEMORY_PINNED, column->name};
        if (block)
            plan->packed[node->detail].operand = add_operand(plan, &buffer, RL_INPUT);
        const int64_t bytes = pack_column(table, column, rows, (rl_packed_text *)records,
                                          block ? records + rows * width : NULL);
        used += rl_round_up(rows * width + bytes, RL_CACHE_LINE);
    }
    return used;
}

ridge_status rl_pack_text(rl_pass *pass) {
    RL_TRY(rl_reserve_array(pass->context, &pass->packed_text, RIDGE_MEMORY_PINNED,
                            pack_columns(pass, NULL)));
    pack_columns(pass, pass->packed_text.data);
    return RIDGE_OK;
}
