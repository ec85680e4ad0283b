/* From a request's addresses to the executor's strands. */
#include "expr/pass.h"

#include <string.h>

/* Fields are read together, gaps and all, only in structs that are smaller than any page. */
enum { MOST_RECORD_BYTES = 1024 };

static bool is_field(const rl_strand *strand) {
    return strand->width < strand->stride && strand->stride <= MOST_RECORD_BYTES;
}

/* Widens `record` to hold `field`, if both lie within one struct. */
static bool absorb(rl_strand *record, const rl_strand *field) {
    const int64_t offset = (int64_t)((uintptr_t)field->data - (uintptr_t)record->data);
    const int64_t low = rl_min(offset, 0), high = rl_max(offset + field->width, record->width);
    if (record->uneven || record->stride != field->stride || high - low > record->stride)
        return false;
    record->data += low;
    record->width = high - low;
    return true;
}

static rl_strand strand_of_input(const ridge_table *table, int input) {
    return rl_strand_of(&table->columns[input / 2], input % 2, table->memory);
}

static void bind_inputs(rl_routine *routine, const ridge_table *table) {
    bool has_fields = false;
    for (int i = 0; i < routine->input_count; i++) {
        const rl_strand field = strand_of_input(table, routine->inputs[i]);
        int strand = is_field(&field) ? 0 : routine->strand_count;
        while (strand < routine->strand_count && !absorb(&routine->strands[strand], &field))
            strand++;
        if (strand == routine->strand_count)
            routine->strands[routine->strand_count++] = field;
        else
            has_fields = true;
        routine->places[routine->inputs[i]] = (rl_place_of_input){strand, 0};
    }
    for (int i = 0; i < routine->input_count && has_fields; i++) {
        rl_place_of_input *place = &routine->places[routine->inputs[i]];
        place->offset =
            strand_of_input(table, routine->inputs[i]).data - routine->strands[place->strand].data;
    }
}

/* Whether a raw store begins, on both sides, where the latest strand's store ends. */
static bool continues(const rl_routine *routine, const rl_store *latest, const rl_store *store,
                      const rl_strand *next) {
    if (!latest || latest->node >= 0 || store->node >= 0)
        return false;
    const rl_strand *strand = &routine->strands[latest->strand];
    const rl_place_of_input *from = &routine->places[latest->input];
    const rl_place_of_input *place = &routine->places[store->input];
    return place->strand == from->strand && place->offset == from->offset + strand->width &&
           next->data == strand->data + strand->width && next->stride == strand->stride &&
           strand->width + next->width <= strand->stride;
}

void rl_bind_pass(rl_pass *pass) {
    const rl_request *request = pass->request;
    rl_routine *routine = &pass->routine;
    routine->strand_count = 0;
    bind_inputs(routine, request->table);
    const rl_store *latest = NULL;
    for (int i = 0; i < routine->store_count; i++) {
        rl_store *store = &routine->stores[i];
        const rl_target *target = &request->targets[store->target];
        rl_strand strand = rl_strand_of(&target->column, store->is_nulls, target->memory);
        const bool stays =
            request->keeps_places || pass->keep == RL_ALWAYS || target->takes == RL_TAKES_FLAG;
        strand.role = stays ? RL_WRITTEN : RL_COMPACTED;
        store->strand = -1;
        if (store->node < 0 && request->in_place &&
            strand_of_input(request->table, store->input).data == strand.data)
            continue;
        if (strand.data && continues(routine, latest, store, &strand)) {
            routine->strands[latest->strand].width += strand.width;
            continue;
        }
        store->strand = routine->strand_count;
        routine->strands[routine->strand_count++] = strand;
        latest = store;
    }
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
static int64_t pack_columns(rl_pass *pass, int64_t rows, char *block) {
    rl_routine *routine = &pass->routine;
    const ridge_table *table = pass->request->table;
    const int64_t width = sizeof(rl_packed_text);
    int64_t used = 0;
    for (int i = 0; i < routine->node_count; i++) {
        const rl_node *node = &pass->program.nodes[routine->nodes[i]];
        if (node->op != RL_OP_LOAD || node->lane != RL_LANE_TEXT)
            continue;
        const ridge_column *column = &table->columns[node->detail / 2];
        if (!rl_holds_pointers(column))
            continue;
        char *records = block ? block + used : NULL;
        if (block) {
            routine->packed[node->detail].strand = routine->strand_count;
            routine->strands[routine->strand_count++] =
                (rl_strand){records, width, width, RL_READ, RIDGE_MEMORY_PINNED, column->name};
        }
        const int64_t bytes = pack_column(table, column, rows, (rl_packed_text *)records,
                                          block ? records + rows * width : NULL);
        used += rl_round_up(rows * width + bytes, RL_CACHE_LINE);
    }
    return used;
}

ridge_status rl_pack_text(rl_pass *pass, int64_t rows) {
    RL_TRY(rl_reserve_array(pass->context, &pass->packed_text, RIDGE_MEMORY_PINNED,
                            pack_columns(pass, rows, NULL)));
    pack_columns(pass, rows, pass->packed_text.data);
    return RIDGE_OK;
}
