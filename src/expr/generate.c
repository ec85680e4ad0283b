/* Writing a pass as one GPU kernel. The source depends on the program's shape and on how the
 * operands lie in memory. Constants travel as arguments, and nothing of the user's text enters it.
 */
#include "base/hash.h"
#include "expr/launch.h"
#include "expr/pass.h"
#include "expr/source.h"

#include <inttypes.h>

enum {
    MOST_SHARED_BYTES = 48 * 1024,
    SHARED_LINE_BYTES = 128,
    MOST_ITEMS = 16,
    MOST_LIGHT_FLOPS = 32,
    /* Tiles that look back hide each other's waits, so registers must not keep any out. */
    LIGHT_FILTER_BLOCKS = 6,
};

typedef struct rl_generated {
    uint64_t layout; /* A hash of what it was written for. */
    rl_source source;
    int items, shared_bytes;
    int *words; /* For each node, where its constants begin. */
    int word_count;
} rl_generated;

typedef struct writer {
    rl_pass *pass;
    const rl_job *job;
    const rl_view *views;
    rl_generated *made;
    int64_t *staged; /* For each operand, its place in shared memory, or 0. */
    int64_t list;    /* The place of the kept rows' lists. */
    rl_source_text source;
} writer;

static int64_t shift_of(const rl_view *view) {
    return (int64_t)((uintptr_t)view->data % 16);
}

/* The widest access that `width` bytes at this offset of every row allow. */
static int unit_of(const writer *w, int operand, int64_t offset, int64_t width) {
    const rl_view *view = &w->views[operand];
    const int64_t bits = (shift_of(view) + offset) | view->strides[0] | width | 16;
    return (int)(bits & -bits);
}

static void put_address(writer *w, rl_place_of_input place) {
    rl_put(&w->source, "in%d + row * %" PRId64 "%s + %" PRId64, place.operand,
           w->views[place.operand].strides[0], w->staged[place.operand] ? "" : "LL", place.offset);
}

static void put_load(writer *w, int index) {
    const rl_node *node = &w->pass->program.nodes[index];
    const ridge_column *column = &w->pass->inputs[node->detail / 2];
    rl_place_of_input place = w->pass->plan.places[node->detail];
    if (node->dtype == RL_DTYPE_I128) {
        rl_put(&w->source, "load<Int128, %d>(", unit_of(w, place.operand, place.offset, 16));
        put_address(w, place);
    } else if (node->dtype != RL_DTYPE_TEXT) {
        const ridge_type type = node->dtype == RL_DTYPE_BOOL ? RIDGE_U8 : column->type;
        rl_put(&w->source, "load<%s, %d>(", rl_stored_c_type(type),
               unit_of(w, place.operand, place.offset, ridge_type_size(type)));
        put_address(w, place);
    } else if (rl_holds_pointers(column)) {
        rl_put(&w->source, "load<Text, 8>(");
        put_address(w, w->pass->plan.packed[node->detail]);
    } else {
        rl_put(&w->source, "load_chars(");
        put_address(w, place);
        rl_put(&w->source, ", %" PRId64 ", p.constants + %d, first + row", column->width,
               w->made->words[index]);
    }
    rl_put(&w->source, ")");
}

static void put_operation(writer *w, const rl_node *node) {
    const int count = rl_put_function(&w->source, &w->pass->program, node);
    for (int i = 0; i < count; i++)
        rl_put(&w->source, "%sn%d", i ? ", " : "(", node->arguments[i]);
    rl_put(&w->source, ")");
}

/* Every node for `row`. The compiler drops those that a loop does not use. */
static void put_nodes(writer *w) {
    const rl_plan *plan = &w->pass->plan;
    for (int i = 0; i < plan->node_count; i++) {
        const int index = plan->nodes[i], word = w->made->words[index];
        const rl_node *node = &w->pass->program.nodes[index];
        rl_put(&w->source, "const %s n%d = ", rl_c_type(node->dtype), index);
        if (index <= RL_ALWAYS)
            rl_put(&w->source, "%d", index);
        else if (node->op == RL_OP_CONSTANT && node->dtype == RL_DTYPE_TEXT)
            rl_put(&w->source, "constant_text(p.constants + %d)", word);
        else if (node->op == RL_OP_CONSTANT)
            rl_put(&w->source, "constant<%s>(p.constants + %d)", rl_c_type(node->dtype), word);
        else if (node->op == RL_OP_ROW)
            rl_put(&w->source, "p.constants[%d] + first + row", word);
        else if (node->op == RL_OP_LOAD)
            put_load(w, index);
        else
            put_operation(w, node);
        rl_put(&w->source, ";\n");
    }
}

static int raw_unit(const writer *w, const rl_store *store) {
    const rl_place_of_input *from = &w->pass->plan.places[store->input];
    const int64_t width = w->job->operands[store->operand].record_bytes;
    return (int)rl_min(unit_of(w, store->operand, 0, width),
                       unit_of(w, from->operand, from->offset, width));
}

static bool has_role(const writer *w, const rl_store *store, rl_role role) {
    return store->operand >= 0 && w->job->operands[store->operand].role == role;
}

/* Lanes that each moved a whole row of such a store would write far apart. */
static bool is_moved_by_units(const writer *w, const rl_store *store) {
    return has_role(w, store, RL_COMPACT) && store->node < 0 &&
           raw_unit(w, store) < w->job->operands[store->operand].record_bytes;
}

/* The stores of a role for `row`, but for those that are moved by units. In place, all is read
 * before anything is written. */
static void put_stores(writer *w, rl_role role) {
    const rl_plan *plan = &w->pass->plan;
    const bool holds_raw = w->job->in_place;
    for (int i = 0; i < plan->store_count && holds_raw; i++) {
        const rl_store *store = &plan->stores[i];
        if (!has_role(w, store, role) || store->node >= 0)
            continue;
        const int unit = raw_unit(w, store);
        rl_put(&w->source, "const auto raw%d = load<Units<%" PRId64 ", %d>, %d>(", i,
               w->job->operands[store->operand].record_bytes, unit, unit);
        put_address(w, plan->places[store->input]);
        rl_put(&w->source, ");\n");
    }
    for (int i = 0; i < plan->store_count; i++) {
        const rl_store *store = &plan->stores[i];
        const bool is_raw = store->node < 0;
        if (!has_role(w, store, role) || is_moved_by_units(w, store))
            continue;
        const int64_t width = w->job->operands[store->operand].record_bytes;
        rl_put(&w->source, "%s<%" PRId64 ", %d>(p.operands[%d] + (%s) * %" PRId64 ", ",
               is_raw && !holds_raw ? "move_bytes" : "store", width,
               is_raw ? raw_unit(w, store) : unit_of(w, store->operand, 0, width), store->operand,
               role == RL_COMPACT ? "kept.place + i" : "tile + row",
               w->views[store->operand].strides[0]);
        if (is_raw && !holds_raw)
            put_address(w, plan->places[store->input]);
        else
            rl_put(&w->source, "%s%d", is_raw ? "raw" : "n", is_raw ? i : store->node);
        rl_put(&w->source, ");\n");
    }
}

static void put_inputs(writer *w) {
    for (int i = 0; i < w->job->operand_count; i++) {
        const rl_operand *operand = &w->job->operands[i];
        const int64_t stride = w->views[i].strides[0];
        if (operand->role != RL_INPUT)
            continue;
        if (!w->staged[i]) {
            rl_put(&w->source, "const char *in%d = p.operands[%d] + tile * %" PRId64 ";\n", i, i,
                   stride);
            continue;
        }
        rl_put(&w->source, "char *in%d = shared_memory<char>() + %" PRId64 ";\n", i, w->staged[i]);
        rl_put(&w->source,
               "stage_bytes<%" PRId64 ", ITEMS * RL_ROW_THREADS * %" PRId64
               ">(in%d, p.operands[%d] + tile * %" PRId64 ", (rows - 1) * %" PRId64 " + %" PRId64
               ");\n",
               shift_of(&w->views[i]), stride, i, i, stride, stride, operand->record_bytes);
    }
    rl_put(&w->source, "sync_copies();\n");
}

static const char *fold_type(const writer *w, const rl_fold *fold) {
    return w->pass->program.nodes[fold->node].dtype == RL_DTYPE_F64 ? "double" : "int64_t";
}

/* Items past the end are computed too, so that no branch parts their loads. Whatever lies in shared
 * memory will do for that, unless it is a pointer. */
static bool can_pass_end(const writer *w) {
    for (int i = 0; i < w->job->operand_count; i++)
        if (w->job->operands[i].role == RL_INPUT && !w->staged[i])
            return false;
    return !w->pass->plan.reads_pointers;
}

static bool is_light(const writer *w) {
    return w->pass->plan.flops <= MOST_LIGHT_FLOPS;
}

static void put_row_loop(writer *w) {
    const rl_pass *pass = w->pass;
    const rl_plan *plan = &pass->plan;
    for (int i = 0; i < plan->fold_count; i++) {
        const rl_fold *fold = &plan->folds[i];
        const bool is_real = pass->program.nodes[fold->node].dtype == RL_DTYPE_F64;
        rl_put(&w->source, "const uint64_t start%d = %#" PRIx64 "ULL;\n", i,
               (uint64_t)rl_fold_identity(fold->op, is_real).integer);
        rl_put(&w->source, "auto fold%d = constant<%s>(&start%d);\n", i, fold_type(w, fold), i);
    }
    const int unrolled = w->job->filter ? w->made->items : 4;
    rl_put(&w->source, "unsigned kept_items = 0;\n#pragma unroll %d\n", is_light(w) ? unrolled : 1);
    rl_put(&w->source,
           "for (int item = 0; item < ITEMS; item++) {\n"
           "const bool is_inside = row_of_item<ITEMS>(item) < rows;\n"
           "const int row = row_of_item<ITEMS>(item) * %s;\n",
           can_pass_end(w) ? "1" : "is_inside");
    put_nodes(w);
    rl_put(&w->source, "kept_items |= (unsigned)(is_inside & n%d) << item;\nif (is_inside) {\n",
           pass->keep);
    if (plan->overflow != RL_NEVER)
        rl_put(&w->source, "if (n%d) rl_raise(p.header.fault, RL_FAULT_OVERFLOW, first + row);\n",
               plan->overflow);
    put_stores(w, RL_OUTPUT);
    for (int i = 0; i < plan->fold_count; i++) {
        const rl_fold *fold = &plan->folds[i];
        rl_put(&w->source, "fold%d = %s<%s>(fold%d, n%d);\n", i, rl_operation_name(fold->op),
               fold_type(w, fold), i, fold->node);
    }
    rl_put(&w->source, "}\n}\n");
    for (int i = 0; i < plan->fold_count; i++) {
        const char *type = fold_type(w, &plan->folds[i]);
        rl_put(&w->source,
               "fold_block(p.operands[%d] + 8 * (blockIdx.x * %dLL + %d), fold%d, "
               "[](%s a, %s b) { return %s(a, b); });\n",
               plan->partials, plan->fold_count, i, i, type, type,
               rl_operation_name(plan->folds[i].op));
    }
}

static void put_compaction(writer *w) {
    const rl_plan *plan = &w->pass->plan;
    rl_put(&w->source,
           "const Kept kept = place_rows<ITEMS>(p.header, kept_items, shared_memory<uint16_t>() + "
           "%" PRId64 ");\n",
           w->list / 2);
    bool stores_by_rows = false;
    for (int i = 0; i < plan->store_count; i++) {
        const rl_store *store = &plan->stores[i];
        if (!is_moved_by_units(w, store)) {
            stores_by_rows |= has_role(w, store, RL_COMPACT);
            continue;
        }
        const rl_place_of_input *from = &plan->places[store->input];
        const int64_t stride = w->views[store->operand].strides[0];
        rl_put(&w->source,
               "move_listed<%" PRId64 ", %d>(p.operands[%d] + kept.place * %" PRId64 ", %" PRId64
               ", in%d + %" PRId64 ", %" PRId64 ", kept.list, kept.count);\n",
               w->job->operands[store->operand].record_bytes, raw_unit(w, store), store->operand,
               stride, stride, from->operand, from->offset, w->views[from->operand].strides[0]);
    }
    if (!stores_by_rows)
        return;
    rl_put(&w->source,
           "#pragma unroll 1\nfor (int i = threadIdx.x %% WARP; i < kept.count; i += WARP) {\n"
           "const int row = kept.list[i];\n");
    put_nodes(w);
    put_stores(w, RL_COMPACT);
    rl_put(&w->source, "}\n");
}

/* A tile's share of shared memory. Tiles that look back are few and large, so that they wait less;
 * the others are small, so that the last ones end together. */
static int64_t wanted_tile_bytes(const rl_job *job) {
    const rl_pass *pass = job->plan;
    return 1024 *
           rl_knobs(pass->context)[job->filter ? RL_KNOB_FILTER_TILE_KIB : RL_KNOB_MAP_TILE_KIB];
}

/* Keeps the next operand on a whole line of shared memory, which is filled fastest. */
static int64_t padding_of(const writer *w, int operand) {
    return shift_of(&w->views[operand]) ? SHARED_LINE_BYTES : 0;
}

/* Stages the operands that have few gaps, for as long as a tile of one row a thread has room. A
 * tile with partial results has a fixed size, so that its sums do not depend on the layout. */
static void plan_tile(writer *w) {
    const rl_job *job = w->job;
    const int64_t least_items = job->merge.on_host ? RL_FOLDED_ROWS / RL_ROW_THREADS : 1;
    int64_t row_bytes = job->filter ? sizeof(uint16_t) : 0, bytes = RL_ROW_SHARED_BYTES;
    for (int i = 0; i < job->operand_count; i++) {
        const int64_t stride = w->views[i].strides[0], width = job->operands[i].record_bytes;
        w->staged[i] =
            job->operands[i].role == RL_INPUT && stride >= width &&
            stride <= rl_max(2 * width, 32) &&
            bytes + padding_of(w, i) + (row_bytes + stride) * RL_ROW_THREADS * least_items <=
                MOST_SHARED_BYTES;
        row_bytes += w->staged[i] * stride;
        bytes += w->staged[i] * padding_of(w, i);
    }
    const int64_t wanted = wanted_tile_bytes(job);
    const int64_t fitting = rl_clamp(wanted / RL_ROW_THREADS / rl_max(row_bytes, 1), 1, MOST_ITEMS);
    w->made->items = (int)(job->merge.on_host ? least_items : fitting);
    const int64_t rows = (int64_t)w->made->items * RL_ROW_THREADS;
    bytes = RL_ROW_SHARED_BYTES;
    for (int i = 0; i < job->operand_count; i++)
        if (w->staged[i]) {
            w->staged[i] = bytes + shift_of(&w->views[i]);
            bytes += rows * w->views[i].strides[0] + padding_of(w, i);
        }
    w->list = bytes;
    w->made->shared_bytes = (int)(bytes + (job->filter ? rows * sizeof(uint16_t) : 0));
}

static int words_of(const rl_node *node) {
    if (node->op == RL_OP_CONSTANT && node->dtype == RL_DTYPE_TEXT)
        return 2 + (int)rl_min(rl_ceil_div(node->constant.text.length, 8), RL_PARAMETER_BYTES);
    if (node->op == RL_OP_LOAD)
        return node->dtype == RL_DTYPE_TEXT ? 2 : 0;
    return node->op <= RL_OP_ROW && node->dtype != RL_DTYPE_BOOL
               ? 1 + (node->dtype == RL_DTYPE_I128)
               : 0;
}

static void plan_constants(writer *w) {
    rl_arena *arena = &w->pass->generating;
    const rl_plan *plan = &w->pass->plan;
    rl_generated *made = w->made;
    made->words = RL_TAKE(arena, int, w->pass->program.count);
    made->word_count = 1;
    for (int i = 0; i < plan->node_count; i++) {
        made->words[plan->nodes[i]] = made->word_count;
        made->word_count += words_of(&w->pass->program.nodes[plan->nodes[i]]);
    }
    const int64_t bytes = sizeof(rl_rows_header) + 8 * (w->job->operand_count + made->word_count);
    rl_check_kernel_size(arena, bytes, plan->node_count);
}

static void write_kernel(void *argument) {
    writer *w = argument;
    const rl_job *job = w->job;
    w->made = RL_TAKE(&w->pass->generating, rl_generated, 1);
    w->staged = RL_TAKE(&w->pass->generating, int64_t, job->operand_count);
    plan_constants(w);
    plan_tile(w);
    rl_put(&w->source, "#include \"expr/device.cuh\"\n"
                       "struct Parameters {\nrl_rows_header header;\n");
    if (job->operand_count)
        rl_put(&w->source, "char *operands[%d];\n", job->operand_count);
    rl_put(&w->source,
           "uint64_t constants[%d];\n};\n"
           "KERNEL(generated, Parameters, RL_ROW_THREADS, %d) {\n"
           "constexpr int ITEMS = %d;\n"
           "const int64_t tile = (int64_t)blockIdx.x * ITEMS * RL_ROW_THREADS;\n"
           "const int64_t first = p.header.first + tile;\n"
           "const int rows = rl_min(p.header.rows - tile, ITEMS * RL_ROW_THREADS);\n"
           "admit_later_work();\n"
           "await_earlier_work();\n",
           w->made->word_count, job->filter && is_light(w) ? LIGHT_FILTER_BLOCKS : 1,
           w->made->items);
    put_inputs(w);
    put_row_loop(w);
    if (job->filter)
        put_compaction(w);
    rl_put(&w->source, "}\n");
    w->made->source = rl_source_of(w->source.text);
}

static uint64_t layout_of(const rl_job *job, const rl_view *views) {
    const rl_plan *plan = &((const rl_pass *)job->plan)->plan;
    uint64_t hash = wanted_tile_bytes(job) + job->in_place;
    for (int i = 0; i < job->operand_count; i++) {
        const rl_operand *operand = &job->operands[i];
        hash = rl_hash_word(rl_hash_word(hash, views[i].strides[0]), shift_of(&views[i]));
        hash = rl_hash_word(rl_hash_word(hash, operand->record_bytes), operand->role);
    }
    for (int i = 0; i < plan->input_count; i++) {
        const rl_place_of_input *place = &plan->places[plan->inputs[i]];
        hash = rl_hash_word(rl_hash_word(hash, place->operand), place->offset);
    }
    for (int i = 0; i < plan->store_count; i++)
        hash = rl_hash_word(hash, plan->stores[i].operand);
    return hash;
}

static void fill_constants(const rl_pass *pass, uint64_t *constants) {
    const rl_plan *plan = &pass->plan;
    for (int i = 0; i < plan->node_count; i++) {
        const rl_node *node = &pass->program.nodes[plan->nodes[i]];
        uint64_t *words = constants + pass->generated->words[plan->nodes[i]];
        if (!words_of(node))
            continue;
        if (node->op == RL_OP_ROW) {
            words[0] = (uint64_t)pass->request->first_row;
        } else if (node->op == RL_OP_LOAD) {
            const ridge_column *column = &pass->request->table->columns[node->detail / 2];
            words[0] = (uintptr_t)column->data;
            words[1] = (uint64_t)rl_stride(column);
        } else {
            memcpy(words, &node->constant, (size_t)rl_dtype_bytes(node->dtype));
            if (node->dtype == RL_DTYPE_TEXT && node->constant.text.length)
                memcpy(words + 2, node->constant.text.bytes, (size_t)node->constant.text.length);
        }
    }
}

ridge_status rl_write_kernel(const rl_job *job, const rl_view *views, const rl_source **source) {
    rl_pass *pass = job->plan;
    const uint64_t layout = layout_of(job, views);
    if (!pass->generated || pass->generated->layout != layout) {
        pass->generated = NULL;
        rl_arena_clear(&pass->generating);
        writer w = {pass, job, views, .source.arena = &pass->generating};
        RL_TRY(rl_attempt(&pass->generating, write_kernel, &w));
        pass->generated = w.made;
        w.made->layout = layout;
    }
    *source = &pass->generated->source;
    return RIDGE_OK;
}

ridge_status rl_compile_pass(const rl_job *job, const rl_view *views, rl_kernel *kernel) {
    const rl_pass *pass = job->plan;
    const rl_source *source;
    RL_TRY(rl_write_kernel(job, views, &source));
    kernel->grain = (int64_t)pass->generated->items * RL_ROW_THREADS / pass->plan.block;
    return rl_gpu_compile(pass->context, source, &kernel->function);
}

void rl_describe_pass(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_pass *pass = job->plan;
    const int64_t first = rl_first_row(&pass->plan, tile->box);
    const int64_t rows = rl_rows_in(&pass->plan, tile->box);
    rl_rows_header *header = launch->parameters;
    *header =
        (rl_rows_header){rows, first, tile->capacity, tile->scan_states, tile->kept, tile->fault};
    char **operands = (char **)(header + 1);
    for (int i = 0; i < job->operand_count; i++) {
        const rl_role role = job->operands[i].role;
        operands[i] =
            role == RL_COMPACT
                ? tile->views[i].data
                : rl_row_of(&tile->views[i], role == RL_REDUCE ? tile->box->first[0] : first);
    }
    fill_constants(pass, (uint64_t *)(operands + job->operand_count));
    launch->grid[0] = rl_ceil_div(rows, (int64_t)pass->generated->items * RL_ROW_THREADS);
    launch->grid[1] = launch->grid[2] = 1;
    launch->threads = RL_ROW_THREADS;
    launch->shared_bytes = pass->generated->shared_bytes;
}
