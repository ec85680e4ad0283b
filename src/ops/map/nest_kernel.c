/* A stage as a GPU kernel. Each value is an array in registers, with an axis for each of its
 * variables over the thread's own items. A thread whose items pass an end loads the last ones again
 * and stores nothing, so no branch parts its loads, and all threads meet at every barrier.
 *
 * For variable V, the source has bV for the thread's first item, eV for the end, and iV for an
 * item. Items that load the same vector or neighbour are left to the compiler to merge. */
#include "ops/map/kernel.h"

#include <inttypes.h>

enum { SHARED_BYTES_PER_THREAD = 16, SEARCH_DEPTH = 3 };

typedef struct writer {
    rl_kernel_writer *w;
    rl_source_text *source;
    const rl_map_plan *plan;
    const rl_map_stage *stage;
    rl_nest nest;
    rl_tiling tilings[RL_MAX_VARIABLES];
    rl_variables whole; /* Those whose items are all before their end, here. */
} writer;

#define FOR_VARIABLES(g, variable, variables)                                                      \
    for (int place_ = 0, variable; place_ < (g)->stage->variable_count; place_++)                  \
        if ((variables)&rl_bit(variable = (g)->stage->order[place_]))

static int items_of(const writer *g, int variable) {
    return g->tilings[variable].vector * g->tilings[variable].repeats;
}

/* The index of the first element of item iV's vector. */
static rl_snippet vector_index(const writer *g, int variable) {
    const rl_tiling *own = &g->tilings[variable];
    return rl_format("b%d + i%d / %d * %d", variable, variable, own->vector,
                     own->threads * own->vector);
}

static rl_snippet item_index(const writer *g, int variable, int64_t offset) {
    return rl_format("(%s + (i%d %% %d + %" PRId64 "))", vector_index(g, variable).text, variable,
                     g->tilings[variable].vector, offset);
}

static void put_each(const writer *g, rl_variables variables) {
    FOR_VARIABLES(g, variable, variables)
    rl_put(g->source, "EACH(i%d, %d) ", variable, items_of(g, variable));
}

static rl_snippet element_of(const writer *g, char prefix, int value) {
    if (rl_node_of(g->plan, &g->nest, value)->op == RL_OP_CONSTANT)
        return rl_constant_text(g->w, g->nest.values[value].node);
    rl_snippet text = rl_format("%c%d", prefix, value);
    FOR_VARIABLES(g, variable, g->nest.values[value].variables)
    text = rl_format("%s[i%d]", text.text, variable);
    return text;
}

static void put_array(const writer *g, const char *type, char prefix, int value) {
    rl_put(g->source, "%s %c%d", type, prefix, value);
    FOR_VARIABLES(g, variable, g->nest.values[value].variables)
    rl_put(g->source, "[%d]", items_of(g, variable));
    rl_put(g->source, ";\n");
}

static rl_snippet validity(const writer *g, rl_variables variables) {
    rl_snippet text = {"true"};
    FOR_VARIABLES(g, variable, variables & ~g->whole)
    text = rl_format("%s && %s < e%d", text.text, item_index(g, variable, 0).text, variable);
    return text;
}

static unsigned thread_bits(const writer *g, rl_variables variables) {
    unsigned bits = 0;
    FOR_VARIABLES(g, variable, variables)
    bits |= (unsigned)(g->tilings[variable].threads - 1) << g->tilings[variable].shift;
    return bits;
}

static void put_start(const writer *g, int variable, const char *first) {
    const rl_tiling *own = &g->tilings[variable];
    rl_put(g->source, "const Index b%d = %s + (Index)(threadIdx.x >> %d & %d) * %d;\n", variable,
           first, own->shift, own->threads - 1, own->vector);
}

/* ---- Loads and stores ---- */

static bool ends_with(const writer *g, int variable, int64_t multiple) {
    return g->plan->extent[variable] % multiple == 0 &&
           rl_loop_length(g->plan, g->stage, variable) % multiple == 0;
}

/* The tensor's axis along which it has whole vectors here, or -1. */
static int vector_axis(const writer *g, int tensor) {
    const rl_tensor *t = &g->plan->tensors[tensor];
    for (int axis = 0; axis < t->ndim; axis++) {
        const int variable = (int)t->variable[axis],
                  length = variable < 0 ? 1 : g->tilings[variable].vector;
        if (rl_has_vectors(g->w, tensor, variable, length) &&
            (g->whole & rl_bit(variable) || ends_with(g, variable, length)))
            return axis;
    }
    return -1;
}

static rl_snippet before_end(const writer *g, int variable, const char *index, int length) {
    return g->whole & rl_bit(variable) ? rl_format("(%s)", index)
                                       : rl_format("min(%s, e%d - %d)", index, variable, length);
}

static rl_snippet element_offset(const writer *g, int tensor, int axis, int64_t offset,
                                 bool is_loaded) {
    const int variable = (int)g->plan->tensors[tensor].variable[axis];
    const int64_t radius = variable < 0 || !is_loaded ? 0 : rl_radius(g->plan, tensor, variable);
    rl_snippet index =
        variable < 0 ? rl_format("(Index)%" PRId64, offset) : item_index(g, variable, offset);
    if (radius)
        index = rl_format("resolved<%d, %d, Index>(%s, %s)", g->plan->border,
                          radius < g->plan->extent[variable], index.text,
                          rl_extent_text(g->w, variable).text);
    else if (variable >= 0 && is_loaded)
        index = before_end(g, variable, index.text, 1);
    return rl_offset_text(g->w, tensor, axis, index.text);
}

/* `line` is the offset along all axes but one. */
static void put_line(const writer *g, int tensor, const int64_t *offsets, int skipped) {
    rl_put(g->source, "const Index line = 0");
    for (int axis = 0; axis < g->plan->tensors[tensor].ndim; axis++)
        if (axis != skipped)
            rl_put(g->source, " + %s",
                   element_offset(g, tensor, axis, offsets ? offsets[axis] : 0, offsets).text);
    rl_put(g->source, ";\n");
}

static void put_load(const writer *g, int value) {
    const rl_access *access = &g->plan->accesses[rl_node_of(g->plan, &g->nest, value)->detail];
    const rl_tensor *t = &g->plan->tensors[access->tensor];
    const rl_map_buffer *buffer = &g->plan->buffers[t->buffer];
    const char *type = rl_stored_c_type(buffer->array.type);
    const rl_snippet own = element_of(g, 'n', value), data = rl_data_text(g->w, access->tensor);
    const int along = vector_axis(g, access->tensor);
    rl_put(g->source, "{\n");
    put_line(g, access->tensor, access->offset, along);
    if (along >= 0) {
        const int variable = (int)t->variable[along], length = g->tilings[variable].vector;
        rl_put(g->source, "const unsigned lane = i%d %% %d + %" PRId64 ";\n", variable, length,
               access->offset[along]);
        rl_put(
            g->source,
            "if (lane < %d) %s = load_vector<%s, %d>(%s + (line + %s * %d)).at[lane %% %d];\nelse ",
            length, own.text, type, length, data.text,
            before_end(g, variable, vector_index(g, variable).text, length).text,
            rl_size_of(buffer->array.type), length);
    }
    rl_put(g->source, "%s = *(const %s *)(%s + (line + %s));\n", own.text, type, data.text,
           along < 0 ? "0"
                     : element_offset(g, access->tensor, along, access->offset[along], true).text);
    for (int axis = 0; axis < t->ndim && g->plan->border == RIDGE_BORDER_CONSTANT; axis++)
        if (t->variable[axis] >= 0 && access->offset[axis])
            rl_put(g->source, "%s = choose(is_within<Index>(%s, %s), %s, %s);\n", own.text,
                   item_index(g, t->variable[axis], access->offset[axis]).text,
                   rl_extent_text(g->w, t->variable[axis]).text, own.text,
                   rl_constant_text(g->w, buffer->fill).text);
    rl_put(g->source, "}\n");
}

/* Of the threads that have the same results, the first stores them. */
static void put_store(const writer *g, int tensor, int value) {
    const rl_tensor *t = &g->plan->tensors[tensor];
    const ridge_type stored = rl_buffer_of(g->plan, tensor)->array.type;
    const char *type = rl_stored_c_type(stored);
    const rl_variables variables = rl_variables_of(t);
    const int along = vector_axis(g, tensor);
    put_each(g, variables);
    rl_put(g->source, "{\nconst bool stores = !(threadIdx.x & %u) && %s;\n",
           (unsigned)(g->w->made->threads - 1) & ~thread_bits(g, variables),
           validity(g, variables).text);
    put_line(g, tensor, NULL, along);
    if (along < 0) {
        rl_put(g->source, "if (stores) *(%s *)(%s + line) = (%s)%s;\n}\n", type,
               rl_data_text(g->w, tensor).text, type, element_of(g, 'n', value).text);
        return;
    }
    const int variable = (int)t->variable[along], length = g->tilings[variable].vector;
    rl_put(g->source, "if (i%d %% %d) continue;\nUnpacked<%s, %d> all;\nconst int first = i%d;\n",
           variable, length, type, length, variable);
    rl_put(g->source,
           "EACH(lane, %d) {\nconst int i%d = first + lane;\nall.at[lane] = (Held<%s>)%s;\n}\n",
           length, variable, type, element_of(g, 'n', value).text);
    rl_put(g->source, "store_vector<%s>(%s + (line + (%s) * %d), all, stores);\n}\n", type,
           rl_data_text(g->w, tensor).text, vector_index(g, variable).text, rl_size_of(stored));
}

/* ---- Values ---- */

static void put_inside(const writer *g, const rl_interior *interior) {
    rl_put(g->source, "true");
    FOR_VARIABLES(g, variable, interior->variables)
    rl_put(g->source, " & (%s >= 0) & (%s < %s)",
           item_index(g, variable, -interior->before[variable]).text,
           item_index(g, variable, interior->after[variable]).text,
           rl_extent_text(g->w, variable).text);
}

static void put_check(const writer *g, const rl_nest_value *own) {
    const rl_snippet flags[] = {element_of(g, 'n', own->arguments[1]),
                                element_of(g, 'n', own->arguments[2])};
    put_each(g, own->variables);
    rl_put_check(g->w, flags, validity(g, own->variables).text, "0");
    FOR_VARIABLES(g, variable, own->variables)
    rl_put(g->source, "%s", rl_row_term(g->w, variable, item_index(g, variable, 0).text).text);
    rl_put(g->source, ");\n");
}

static void put_value(const writer *g, int value) {
    const rl_nest_value *own = &g->nest.values[value];
    const rl_node *node = rl_node_of(g->plan, &g->nest, value);
    if (node->op == RL_OP_CONSTANT)
        return;
    if (node->op == RL_OP_CHECK)
        put_check(g, own);
    put_array(g, rl_c_type(node->dtype), 'n', value);
    put_each(g, own->variables);
    if (node->op == RL_OP_LOAD) {
        put_load(g, value);
        return;
    }
    rl_put(g->source, "%s = ", element_of(g, 'n', value).text);
    if (node->op == RL_OP_INDEX) {
        rl_put(g->source, "%s", item_index(g, node->detail, 0).text);
    } else if (node->op == RL_OP_INSIDE) {
        put_inside(g, &g->plan->interiors[node->detail]);
    } else {
        const int count =
            node->op == RL_OP_CHECK ? 1 : rl_put_function(g->source, &g->plan->program, node);
        for (int i = 0; i < count; i++)
            rl_put(g->source, "%s%s", i ? ", " : "(", element_of(g, 'n', own->arguments[i]).text);
        rl_put(g->source, ")");
    }
    rl_put(g->source, ";\n");
}

/* ---- Loops ---- */

/* A sum is -0 only if both its terms are. */
static bool may_be_minus_zero(const rl_program *program, int index, int depth) {
    const rl_node *node = &program->nodes[index];
    const int *given = node->arguments;
    if (depth && node->op == RL_OP_ADD)
        return may_be_minus_zero(program, given[0], depth - 1) &&
               may_be_minus_zero(program, given[1], depth - 1);
    if (depth && node->op == RL_OP_FUNCTION + RL_FN_sqrt)
        return may_be_minus_zero(program, given[0], depth - 1);
    return node->op != RL_OP_ABS && (node->op != RL_OP_MULTIPLY || given[0] != given[1]);
}

static rl_snippet reducer_type(const writer *g, int value) {
    const rl_program *program = &g->plan->program;
    const rl_node *node = rl_node_of(g->plan, &g->nest, value);
    const rl_dtype taken = program->nodes[node->arguments[0]].dtype;
    const char *type = rl_c_type(taken);
    const rl_combiner combiner = g->plan->reducers[node->detail].combiner;
    switch (combiner) {
    case RL_SUM: {
        /* Loads of narrow integers are the usual case in which a few of them fit an int. */
        const rl_node *each = &program->nodes[node->arguments[0]];
        const bool is_narrow =
            each->op == RL_OP_LOAD
                ? rl_size_of(
                      rl_buffer_of(g->plan, g->plan->accesses[each->detail].tensor)->array.type) <=
                      2
                : each->op == RL_OP_CONVERT &&
                      program->nodes[each->arguments[0]].dtype == RL_DTYPE_BOOL;
        return rl_format("Sum<%s, %s>", rl_c_type(node->dtype),
                         taken == RL_DTYPE_I32 && !is_narrow ? "int64_t" : type);
    }
    case RL_PRODUCT:
        return rl_format("Product<%s>", type);
    case RL_MIN:
    case RL_MAX:
        return rl_format("Extreme<%d, %s>", combiner == RL_MIN, type);
    default:
        return rl_format("Position<%d, %s, Index, %d>", combiner == RL_ARGMIN, type,
                         may_be_minus_zero(program, node->arguments[0], SEARCH_DEPTH));
    }
}

/* The reduction whose reducer gives this one's result: that which seeks the position of an extreme
 * has the extreme too, but for the sign of a zero. */
static int reducer_for(const writer *g, const rl_scope *loop, int value) {
    const rl_node *node = rl_node_of(g->plan, &g->nest, value);
    const rl_combiner own = g->plan->reducers[node->detail].combiner;
    if ((own != RL_MIN && own != RL_MAX) ||
        (node->dtype >= RL_DTYPE_F32 &&
         may_be_minus_zero(&g->plan->program, node->arguments[0], SEARCH_DEPTH)))
        return value;
    for (int i = 0; i < loop->reduction_count; i++) {
        const rl_node *other = rl_node_of(g->plan, &g->nest, loop->reductions[i]);
        if (other->arguments[0] == node->arguments[0] &&
            g->plan->reducers[other->detail].combiner == (own == RL_MIN ? RL_ARGMIN : RL_ARGMAX))
            return loop->reductions[i];
    }
    return value;
}

#define FOR_REDUCERS(g, loop, value)                                                               \
    for (int place = 0, value; place < (loop)->reduction_count; place++)                           \
        if (value = (loop)->reductions[place], reducer_for(g, loop, value) == value)

static void put_scope(writer *g, const rl_scope *scope);

static void put_body(writer *g, const rl_scope *loop) {
    put_scope(g, loop);
    FOR_REDUCERS(g, loop, value) {
        const rl_nest_value *own = &g->nest.values[value];
        const rl_snippet reducer = element_of(g, 'r', value);
        put_each(g, own->variables);
        rl_put(g->source, "{\n");
        put_each(g, loop->bound);
        rl_put(g->source, "if (%s) ", validity(g, loop->bound).text);
        rl_put(g->source, "%s.add(%s, %s);\n", reducer.text,
               element_of(g, 'n', own->arguments[0]).text,
               item_index(g, __builtin_ctz(loop->bound), 0).text);
        rl_put(g->source, "%s.pause();\n}\n", reducer.text);
    }
}

static rl_snippet split_length(const writer *g) {
    enum { OF_SPLIT = -5 };
    return rl_word_text(g->w, (rl_word){RL_WORD_VALUE, OF_SPLIT, .value = g->stage->split.length});
}

static rl_snippet loop_start(const writer *g, const rl_scope *loop, int variable) {
    return loop->is_split && variable == g->stage->split.variable
               ? rl_format("b%d * %s", g->stage->split.block, split_length(g).text)
               : rl_format("(Index)0");
}

/* The innermost loop takes its whole tiles apart from the last, which alone needs care. */
static void put_iterations(writer *g, const rl_scope *loop, rl_variables left) {
    int variable = RL_NO_VARIABLE;
    FOR_VARIABLES(g, own, left) variable = variable < 0 ? own : variable;
    if (variable < 0) {
        put_body(g, loop);
        return;
    }
    const rl_variables outside = g->whole, bit = rl_bit(variable);
    const int length = rl_tile_length(&g->tilings[variable]);
    const rl_snippet first = rl_format("c%d", variable), extent = rl_extent_text(g->w, variable);
    const bool is_split = loop->is_split && variable == g->stage->split.variable,
               is_even = ends_with(g, variable, length);
    const bool has_whole_tiles =
        is_even || (left == bit && rl_loop_length(g->plan, g->stage, variable) > length);
    rl_put(g->source, "{\nIndex c%d = %s;\nconst Index e%d = ", variable,
           loop_start(g, loop, variable).text, variable);
    rl_put(g->source, "%s;\n",
           is_split
               ? rl_format("min(c%d + %s, %s)", variable, split_length(g).text, extent.text).text
               : extent.text);
    for (int is_whole = has_whole_tiles; is_whole >= is_even; is_whole--) {
        g->whole = is_whole ? outside | bit : outside & ~bit;
        rl_put(g->source, "#pragma unroll 1\nfor (; c%d + %d <= e%d; c%d += %d) {\n", variable,
               is_whole ? length : 1, variable, variable, length);
        put_start(g, variable, first.text);
        put_iterations(g, loop, left & ~bit);
        rl_put(g->source, "}\n");
    }
    rl_put(g->source, "}\n");
    g->whole = outside;
}

static void put_loop(writer *g, const rl_scope *loop) {
    FOR_REDUCERS(g, loop, value) {
        put_array(g, reducer_type(g, value).text, 'r', value);
        put_each(g, g->nest.values[value].variables);
        rl_put(g->source, "%s.start(%s);\n", element_of(g, 'r', value).text,
               loop_start(g, loop, __builtin_ctz(loop->bound)).text);
    }
    rl_put(g->source, "{\n");
    put_iterations(g, loop, loop->iterated);
    rl_put(g->source, "}\n");
    FOR_REDUCERS(g, loop, value) {
        put_array(g, rl_c_type(rl_node_of(g->plan, &g->nest, value)->dtype), 'n', value);
        put_each(g, g->nest.values[value].variables);
        rl_put(g->source, "%s = %s.finish<%u>();\n", element_of(g, 'n', value).text,
               element_of(g, 'r', value).text, thread_bits(g, loop->bound));
    }
    for (int i = 0; i < loop->reduction_count; i++) {
        const int value = loop->reductions[i], reducer = reducer_for(g, loop, value);
        if (reducer == value)
            continue;
        put_array(g, rl_c_type(rl_node_of(g->plan, &g->nest, value)->dtype), 'n', value);
        put_each(g, g->nest.values[value].variables);
        rl_put(g->source, "%s = %s.best;\n", element_of(g, 'n', value).text,
               element_of(g, 'r', reducer).text);
    }
    if (thread_bits(g, loop->bound) >= 32)
        g->w->made->shared_bytes = g->w->made->threads * SHARED_BYTES_PER_THREAD;
}

static void put_scope(writer *g, const rl_scope *scope) {
    for (const rl_statement *own = scope->statements;
         own < scope->statements + scope->statement_count; own++)
        if (own->loop)
            put_loop(g, own->loop);
        else
            put_value(g, own->value);
    for (int i = 0; i < g->stage->store_count && scope == g->nest.storing; i++)
        put_store(g, g->stage->stores[i].tensor, g->nest.stored[i]);
}

static rl_variables put_resident(writer *g) {
    rl_variables resident = 0;
    FOR_VARIABLES(g, variable,
                  g->stage->looped & ~g->stage->parallel & ~rl_bit(g->stage->split.variable)) {
        const int length = rl_tile_length(&g->tilings[variable]);
        if (g->plan->extent[variable] > length)
            continue;
        resident |= rl_bit(variable);
        g->whole |= g->plan->extent[variable] == length ? rl_bit(variable) : 0;
        rl_put(g->source, "const Index e%d = %s;\n", variable, rl_extent_text(g->w, variable).text);
        put_start(g, variable, "0");
    }
    return resident;
}

void rl_write_nest_kernel(rl_kernel_writer *w) {
    const rl_map_job *job = w->job;
    writer g = {w, &w->source, w->plan, job->stages[0]};
    w->made->threads = rl_choose_tiling(w, g.tilings);
    rl_put_tiles(w);
    for (int axis = 0; axis < job->job.axes; axis++) {
        const int variable = job->variable[axis], length = rl_tile_length(&g.tilings[variable]);
        w->made->tile[axis] = length;
        g.whole |= length == 1 ? rl_bit(variable) : 0;
        rl_put(g.source, "const Index c%d = %s + tile%d * %d, ", variable,
               rl_word_text(w, (rl_word){RL_WORD_FIRST, .axis = axis}).text, variable, length);
        rl_put(g.source, "e%d = %s;\n", variable,
               rl_word_text(w, (rl_word){RL_WORD_END, .axis = axis}).text);
        put_start(&g, variable, rl_format("c%d", variable).text);
    }
    g.nest = rl_build_nest(w->source.arena, w->plan, g.stage, put_resident(&g));
    rl_check_kernel_size(w->source.arena, 0, g.nest.value_count);
    /* Where the end cuts a vector, only the last block does without them. */
    const int inner = g.stage->order[g.stage->variable_count - 1];
    if (g.stage->parallel & rl_bit(inner) && !w->has_staged &&
        !ends_with(&g, inner, g.tilings[inner].vector)) {
        rl_put(g.source, "if (c%d + %d <= e%d) {\n", inner, rl_tile_length(&g.tilings[inner]),
               inner);
        g.whole |= rl_bit(inner);
        put_scope(&g, g.nest.root);
        g.whole &= ~rl_bit(inner);
        rl_put(g.source, "return;\n}\n");
    }
    put_scope(&g, g.nest.root);
}
