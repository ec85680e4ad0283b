/* From a loop nest to the CPU's steps. */
#include "ops/map/schedule.h"

#include "cpu/detect.h"
#include "expr/fusion.h"
#include "ops/map/nest.h"

#include <math.h>
#include <string.h>

RL_VARIANTS_F64(rl_fold_loops, rl_map_folds);

enum {
    LEAST_SLOT_BYTES = 2048, /* A step's call costs little beside this much. */
    RESIDENT_ROW_BYTES = 32 << 10,
    TRANSPOSED_LINES = 16,
    MOST_RESIDENT_CONSTANTS = 32,
    LEAST_SWEPT_BYTES = 64 << 10, /* Less is likely to be in the cache. */
    LEAST_STREAMED_BYTES = 16 << 20,
};

/* A step that holds a value, in some lanes and over some variables. */
typedef struct version {
    struct version *next;
    int step;
} version;

/* What is known of a step only while scheduling. */
typedef struct draft {
    rl_map_step *step;
    rl_map_loop *loop;
    rl_variables variables;
    bool is_pinned; /* Its values outlast a block, so it shares its slot with no other. */
} draft;

typedef struct scheduling {
    rl_map_plan *plan;
    const rl_map_stage *stage;
    rl_map_schedule *schedule;
    const rl_loops *loops;
    rl_nest nest;
    rl_lanes *lanes;
    rl_variables blocked; /* Those whose blocks are longer than 1. */
    version **versions;   /* For each value. The last is the one that computes it. */
    draft *drafts;
    rl_node *nodes; /* For each step, as rl_fuse needs it. All but computations count as loads. */
    int count;
    int *uses;
    int64_t *free_slots; /* Pairs of an offset and a size. */
    int free_count;
    int64_t swept_bytes, computing;
    bool is_streaming;
} scheduling;

/* ---- Blocks ---- */

static int64_t widest_lanes(const scheduling *s) {
    int64_t widest = 1;
    const rl_variables inner = rl_bit(s->stage->order[s->stage->variable_count - 1]);
    for (int value = 0; value < s->nest.value_count; value++)
        if (s->nest.values[value].variables & inner)
            widest = rl_max(widest, rl_dtype_bytes(s->lanes[value].dtype));
    for (int i = 0; i < s->stage->store_count && !s->stage->looped; i++)
        widest =
            rl_max(widest, rl_size_of(rl_buffer_of(s->plan, s->stage->tensors[i])->array.type));
    return widest;
}

/* The fewer slots there are, the larger they can be and still fit the first-level cache. */
static int64_t choose_slot_bytes(const scheduling *s) {
    enum { FEW_SLOTS = 3, SEVERAL_SLOTS = 14 };
    const rl_variables inner = rl_bit(s->stage->order[s->stage->variable_count - 1]);
    int slots = 0;
    for (int value = RL_ALWAYS + 1; value < s->nest.value_count; value++) {
        const rl_op op = rl_node_of(s->plan, &s->nest, value)->op;
        slots +=
            op == RL_OP_CONSTANT || (op != RL_OP_LOAD && s->nest.values[value].variables & inner);
    }
    if (slots <= 1 && s->stage->looped)
        return RESIDENT_ROW_BYTES;
    return LEAST_SLOT_BYTES << ((slots <= SEVERAL_SLOTS) +
                                (slots <= FEW_SLOTS || s->stage->looped));
}

/* The variable along which some array lies that the innermost one crosses, or none. */
static int find_transposed(const rl_map_plan *plan, const rl_map_stage *stage) {
    const int inner = stage->order[stage->variable_count - 1];
    for (int i = 0; i < stage->tensor_count; i++)
        for (int place = 0; place < stage->variable_count; place++)
            if (rl_is_hot(plan, stage, stage->tensors[i]) &&
                rl_abs(rl_stride_along(plan, stage->tensors[i], inner)) >= RL_CACHE_LINE &&
                rl_is_contiguous(plan, stage->tensors[i], stage->order[place]))
                return stage->order[place];
    return RL_NO_VARIABLE;
}

/* A fold takes blocks of at most two variables. */
static void choose_blocks(scheduling *s) {
    const rl_map_plan *plan = s->plan;
    const rl_map_stage *stage = s->stage;
    int64_t *block = s->schedule->block, left = choose_slot_bytes(s) / widest_lanes(s);
    const int inner = stage->order[stage->variable_count - 1],
              transposed = find_transposed(plan, stage);
    /* Element-wise work on large arrays waits for memory. Loads and stores overlap best there when
     * blocks are short and prefetches come at an even rate. */
    s->is_streaming =
        !stage->looped && !plan->shifted && transposed < 0 &&
        rl_points(plan, stage->domain) * (double)widest_lanes(s) >= LEAST_STREAMED_BYTES;
    if (s->is_streaming)
        left = rl_max(left / 2, LEAST_SLOT_BYTES / widest_lanes(s));
    if (stage->loop_count > 1 && stage->nested & rl_bit(inner) &&
        plan->extent[inner] * widest_lanes(s) <= RESIDENT_ROW_BYTES)
        left = rl_max(left, plan->extent[inner]);
    for (int variable = 0; variable < plan->variable_count; variable++)
        block[variable] = 1;
    if (transposed >= 0) {
        block[transposed] = rl_min(rl_loop_length(plan, stage, transposed), TRANSPOSED_LINES);
        left = 2 * left / block[transposed];
        s->blocked = block[transposed] > 1 ? rl_bit(transposed) : 0;
    }
    for (int place = stage->variable_count; place-- > 0;) {
        const int variable = stage->order[place];
        if (variable == transposed || variable == stage->split.block ||
            (stage->looped && __builtin_popcount(s->blocked) == 2))
            continue;
        block[variable] = rl_min(rl_loop_length(plan, stage, variable), left);
        left /= block[variable];
        s->blocked |= block[variable] > 1 ? rl_bit(variable) : 0;
    }
    s->schedule->constant_values = 1;
    for (int variable = 0; variable < plan->variable_count; variable++) {
        s->schedule->constant_values *= block[variable];
        if (block[variable] == plan->extent[variable] && variable != stage->split.variable)
            s->schedule->resident |= rl_bit(variable) & stage->looped & ~stage->parallel;
    }
}

/* ---- Steps ---- */

static rl_changes changes_of(rl_variables moving, rl_variables shape) {
    return moving | rl_resized(shape) | rl_bit(RL_UNIT_VARIABLE);
}

static int add_step(scheduling *s, rl_map_loop *loop, rl_step_kind kind, rl_dtype dtype,
                    rl_variables variables) {
    rl_arena *arena = s->plan->arena;
    rl_map_step *step = RL_TAKE(arena, rl_map_step, 1);
    *step = (rl_map_step){kind, s->count, changes_of(variables, variables),
                          .width = (int)rl_dtype_bytes(dtype), .prefetches_along = RL_NO_VARIABLE};
    for (int place = 0; place < s->stage->variable_count; place++)
        if (variables & s->blocked & rl_bit(s->stage->order[place]))
            step->dims[step->ndim++] = (int8_t)s->stage->order[place];
    if (loop)
        RL_APPEND(arena, loop->steps, loop->count, step);
    s->nodes = rl_extend(arena, s->nodes, s->count, sizeof *s->nodes);
    s->nodes[s->count] = (rl_node){RL_OP_LOAD, dtype};
    RL_APPEND(arena, s->drafts, s->count, (draft){step, loop, variables});
    return step->number;
}

static int add_version(scheduling *s, int value, int step) {
    version *made = RL_TAKE(s->plan->arena, version, 1);
    *made = (version){s->versions[value], step};
    s->versions[value] = made;
    return step;
}

static int add_conversion(scheduling *s, int from, rl_loop *loop, rl_dtype dtype) {
    const int step =
        add_step(s, s->drafts[from].loop, RL_STEP_COMPUTE, dtype, s->drafts[from].variables);
    s->drafts[step].step->loop = loop;
    s->drafts[step].step->arguments[0] = s->nodes[step].arguments[0] = from;
    return step;
}

static rl_dtype as_number(rl_dtype dtype) {
    return dtype == RL_DTYPE_BOOL ? RL_DTYPE_U8 : dtype;
}

/* A step with the value in those lanes, in the loop that computes it. */
static int converted(scheduling *s, int value, rl_dtype dtype) {
    const version *own = s->versions[value];
    for (;; own = own->next) {
        if (as_number(s->nodes[own->step].dtype) == as_number(dtype) &&
            s->drafts[own->step].step->kind != RL_STEP_EXPAND)
            return own->step;
        if (!own->next)
            break;
    }
    rl_loop *loop = s->loops->convert[as_number(s->nodes[own->step].dtype)][as_number(dtype)];
    if (loop)
        return add_version(s, value, add_conversion(s, own->step, loop, dtype));
    const int wide = converted(s, value, RL_DTYPE_I32);
    return add_version(
        s, value,
        add_conversion(s, wide, s->loops->convert[RL_DTYPE_I32][as_number(dtype)], dtype));
}

/* On these little-endian systems, the first bytes of an integer are its narrower self. */
static int add_constant(scheduling *s, int value, rl_dtype dtype, rl_map_loop *loop,
                        rl_variables variables) {
    rl_map_schedule *schedule = s->schedule;
    for (const version *known = s->versions[value]; known; known = known->next)
        if (s->nodes[known->step].dtype == dtype)
            return known->step;
    const bool is_resident = schedule->constant_count < MOST_RESIDENT_CONSTANTS;
    const int index = add_step(s, is_resident ? NULL : loop, RL_STEP_CONSTANT, dtype, variables);
    rl_map_step *step = s->drafts[index].step;
    step->constant = rl_node_of(s->plan, &s->nest, value)->constant;
    if (!is_resident)
        return index;
    RL_APPEND(s->plan->arena, schedule->constants, schedule->constant_count, step);
    return add_version(s, value, index);
}

/* Whether it has its first argument's values. A truth value is the lane of 0 or 1 as it stands. */
static bool is_alias(const scheduling *s, int value) {
    const rl_op op = rl_node_of(s->plan, &s->nest, value)->op;
    const rl_dtype from = rl_node_of(s->plan, &s->nest, s->nest.values[value].arguments[0])->dtype;
    return op == RL_OP_CHECK || (op == RL_OP_CONVERT && from == RL_DTYPE_BOOL);
}

/* A step that `loop` can take as an argument over these variables. */
static int operand(scheduling *s, int value, rl_dtype dtype, rl_map_loop *loop,
                   rl_variables variables) {
    const rl_node *node = rl_node_of(s->plan, &s->nest, value);
    if (is_alias(s, value))
        return operand(s, s->nest.values[value].arguments[0], dtype, loop, variables);
    if (node->op == RL_OP_CONSTANT)
        return add_constant(s, value, dtype, loop, variables);
    const int source = converted(s, value, dtype);
    const rl_variables own = s->drafts[source].variables, wanted = own | (variables & s->blocked);
    if (wanted == own)
        return source;
    for (const version *known = s->versions[value]; known; known = known->next) {
        const draft *other = &s->drafts[known->step];
        if (other->step->kind == RL_STEP_EXPAND && other->step->arguments[0] == source &&
            other->loop == loop && other->variables == wanted)
            return known->step;
    }
    const int index = add_step(s, loop, RL_STEP_EXPAND, dtype, wanted);
    rl_map_step *step = s->drafts[index].step;
    step->arguments[0] = source;
    step->variables = own;
    step->runs_on = changes_of(own, wanted);
    return add_version(s, value, index);
}

static void add_computation(scheduling *s, rl_map_loop *loop, int value) {
    const rl_nest_value *own = &s->nest.values[value];
    rl_node node = *rl_node_of(s->plan, &s->nest, value);
    rl_dtype taken[3];
    for (int i = 0; i < RL_COUNT(taken); i++) {
        const bool is_used = own->arguments[i] != RL_NEVER || (i && node.op == RL_OP_SELECT);
        taken[i] = rl_node_of(s->plan, &s->nest, own->arguments[i])->dtype;
        taken[i] = taken[i] == RL_DTYPE_I32 ? s->lanes[value].work : taken[i];
        node.arguments[i] =
            is_used ? operand(s, own->arguments[i], taken[i], loop, own->variables) : RL_NEVER;
    }
    node.dtype = s->lanes[value].dtype;
    const int index =
        add_version(s, value, add_step(s, loop, RL_STEP_COMPUTE, node.dtype, own->variables));
    rl_map_step *step = s->drafts[index].step;
    step->loop = node.op == RL_OP_CONVERT
                     ? s->loops->convert[taken[0]][node.dtype]
                     : s->loops->apply[node.op][taken[node.op == RL_OP_SELECT]];
    memcpy(step->arguments, node.arguments, sizeof node.arguments);
    s->nodes[index] = node;
}

/* The lanes that hold an element's bytes. */
static rl_dtype lanes_of_type(ridge_type type) {
    static const rl_dtype by_size[] = {
        [1] = RL_DTYPE_U8, [2] = RL_DTYPE_I16, [4] = RL_DTYPE_I32, [8] = RL_DTYPE_I64};
    return rl_is_integer(type) ? by_size[rl_size_of(type)] : rl_dtype_of_type(type);
}

static int add_transfer(scheduling *s, rl_map_loop *loop, rl_step_kind kind, int tensor,
                        const int64_t *offsets) {
    const rl_map_plan *plan = s->plan;
    const rl_tensor *t = &plan->tensors[tensor];
    const int index = add_step(s, loop, kind, lanes_of_type(rl_buffer_of(plan, tensor)->array.type),
                               rl_variables_of(t));
    rl_map_step *step = s->drafts[index].step;
    rl_step_axis *axes = RL_TAKE(plan->arena, rl_step_axis, t->ndim);
    for (int place = -1; place < s->stage->variable_count; place++)
        for (int axis = 0; axis < t->ndim; axis++)
            if (t->variable[axis] == (place < 0 ? RL_NO_VARIABLE : s->stage->order[place]))
                axes[step->axis_count++] =
                    (rl_step_axis){axis, place < 0 ? RL_UNIT_VARIABLE : s->stage->order[place],
                                   offsets ? offsets[axis] : 0, rl_axis_length(plan, tensor, axis)};
    step->axes = axes;
    if (step->ndim == 1 && step->dims[0] == axes[step->axis_count - 1].variable &&
        __builtin_popcount(rl_variables_of(t)) == t->ndim)
        step->slides_on = rl_bit(step->dims[0]);
    while (s->stage->tensors[step->place] != tensor)
        step->place++;
    step->constant = plan->program.nodes[rl_buffer_of(plan, tensor)->fill].constant;
    return index;
}

/* Of a tensor's accesses, the one that is furthest on in memory meets each line first. */
static bool leads(const rl_map_plan *plan, int access) {
    const int tensor = plan->accesses[access].tensor;
    const rl_tensor *t = &plan->tensors[tensor];
    int leader = -1;
    int64_t furthest = INT64_MIN;
    for (int i = t->first_access; i >= 0; i = plan->accesses[i].next) {
        int64_t place = 0;
        for (int axis = 0; axis < t->ndim; axis++)
            place += plan->accesses[i].offset[axis] *
                     rl_buffer_of(plan, tensor)->array.strides[t->axis[axis]];
        leader = place > furthest ? i : leader;
        furthest = rl_max(furthest, place);
    }
    return leader == access;
}

static void plan_prefetch(scheduling *s, rl_map_step *load, const rl_map_loop *loop, int access) {
    const rl_map_plan *plan = s->plan;
    const int tensor = plan->accesses[access].tensor;
    const rl_variables variables = rl_variables_of(&plan->tensors[tensor]);
    int place = loop->variable_count - 1;
    while (place > 0 &&
           plan->extent[loop->variables[place]] <= s->schedule->block[loop->variables[place]])
        place--;
    if (!(variables & rl_bit(loop->variables[place])) || !load->ndim ||
        rl_points(plan, variables) * load->width < LEAST_SWEPT_BYTES || !leads(plan, access))
        return;
    load->prefetches_along = loop->variables[place];
    int64_t bytes = load->width;
    for (int i = 0; i < load->ndim; i++)
        bytes *= s->schedule->block[load->dims[i]];
    s->swept_bytes += bytes;
}

static void add_load(scheduling *s, rl_map_loop *loop, int value) {
    const rl_node *node = rl_node_of(s->plan, &s->nest, value);
    const rl_access *access = &s->plan->accesses[node->detail];
    const ridge_type type = rl_buffer_of(s->plan, access->tensor)->array.type;
    int index = add_transfer(s, loop, RL_STEP_LOAD, access->tensor, access->offset);
    plan_prefetch(s, s->drafts[index].step, loop, node->detail);
    if (type == RIDGE_I8 || type == RIDGE_U16 || type == RIDGE_U32)
        index = add_conversion(s, index, s->loops->widen[type], node->dtype);
    add_version(s, value, index);
}

static void add_check(scheduling *s, rl_map_loop *loop, int value) {
    const rl_nest_value *own = &s->nest.values[value];
    const int *given = own->arguments;
    const rl_variables variables =
        s->nest.values[given[1]].variables | s->nest.values[given[2]].variables;
    int flags[2];
    for (int i = 0; i < 2; i++)
        flags[i] =
            given[i + 1] ? operand(s, given[i + 1], RL_DTYPE_BOOL, loop, variables) : RL_NEVER;
    const int index = add_step(s, loop, RL_STEP_CHECK, RL_DTYPE_BOOL, variables);
    memcpy(s->drafts[index].step->arguments, flags, sizeof flags);
    s->drafts[index].step->variables = variables;
}

static void add_value(scheduling *s, rl_map_loop *loop, int value) {
    const rl_nest_value *own = &s->nest.values[value];
    const rl_node *node = rl_node_of(s->plan, &s->nest, value);
    if (node->op == RL_OP_LOAD) {
        add_load(s, loop, value);
    } else if (node->op == RL_OP_CHECK) {
        add_check(s, loop, value);
    } else if (node->op == RL_OP_INDEX || node->op == RL_OP_INSIDE) {
        const rl_step_kind kind = node->op == RL_OP_INDEX ? RL_STEP_INDEX : RL_STEP_INSIDE;
        const int index =
            add_version(s, value, add_step(s, loop, kind, node->dtype, own->variables));
        s->drafts[index].step->place = node->detail;
    } else if (node->op != RL_OP_CONSTANT && !is_alias(s, value)) {
        add_computation(s, loop, value);
    }
}

static rl_scalar identity_of(rl_combiner combiner, rl_dtype dtype) {
    const bool is_highest = combiner == RL_MIN || combiner == RL_ARGMIN;
    const double real = combiner <= RL_PRODUCT ? (double)(combiner == RL_PRODUCT)
                        : is_highest           ? INFINITY
                                               : -INFINITY;
    if (dtype == RL_DTYPE_F32 || dtype == RL_DTYPE_F64)
        return dtype == RL_DTYPE_F32 ? (rl_scalar){.f32 = (float)real} : (rl_scalar){.real = real};
    if (combiner <= RL_PRODUCT)
        return (rl_scalar){.integer = combiner == RL_PRODUCT};
    if (dtype == RL_DTYPE_U8)
        return (rl_scalar){.integer = is_highest ? UINT8_MAX : 0};
    const int64_t highest = INT64_MAX >> (64 - 8 * rl_dtype_bytes(dtype));
    return (rl_scalar){.integer = is_highest ? highest : ~highest};
}

static void add_fold(scheduling *s, rl_map_loop *parent, rl_map_loop *loop, int value) {
    const rl_nest_value *own = &s->nest.values[value];
    const rl_node *node = rl_node_of(s->plan, &s->nest, value);
    const rl_reducer *reducer = &s->plan->reducers[node->detail];
    const rl_combiner combiner = reducer->combiner;
    rl_dtype taken = s->lanes[own->arguments[0]].dtype;
    taken = combiner >= RL_ARGMIN && taken >= RL_DTYPE_U8 ? RL_DTYPE_I32 : taken;
    const rl_dtype dtype = combiner == RL_MIN || combiner == RL_MAX ? taken : node->dtype;
    const rl_variables all = own->variables | reducer->bound;
    const int argument = operand(s, own->arguments[0], taken, loop, all);
    const int index = add_version(s, value, add_step(s, loop, RL_STEP_FOLD, dtype, all));
    rl_map_step *step = s->drafts[index].step;
    const rl_fold_loops *folds = rl_map_folds[s->plan->context->isa];
    const bool is_horizontal = step->ndim && reducer->bound & rl_bit(step->dims[step->ndim - 1]);
    step->fold = (is_horizontal ? folds->horizontal : folds->vertical)[combiner][taken];
    step->arguments[0] = argument;
    step->variables = reducer->bound;
    step->runs_on = ~(rl_changes)0;
    step->constant = identity_of(combiner, combiner >= RL_ARGMIN ? taken : dtype);
    step->extremes = combiner >= RL_ARGMIN;
    step->place = (int)rl_dtype_bytes(combiner >= RL_ARGMIN ? taken : dtype);
    /* To the steps that use it, it is a value of the parent. */
    s->drafts[index] = (draft){step, parent, own->variables, true};
}

static void add_stores(scheduling *s, rl_map_loop *loop) {
    for (int i = 0; i < s->stage->store_count; i++) {
        const int tensor = s->stage->stores[i].tensor;
        const int argument =
            operand(s, s->nest.stored[i], lanes_of_type(rl_buffer_of(s->plan, tensor)->array.type),
                    loop, rl_variables_of(&s->plan->tensors[tensor]));
        const int index = add_transfer(s, loop, RL_STEP_STORE, tensor, NULL);
        rl_map_step *store = s->drafts[index].step, *source = s->drafts[argument].step;
        store->arguments[0] = argument;
        if (source->kind == RL_STEP_COMPUTE && s->drafts[argument].loop == loop &&
            source->runs_on == store->runs_on && !source->partner) {
            source->partner = store;
            store->partner = source;
        }
    }
}

static rl_map_loop *add_scope(scheduling *s, const rl_scope *scope, rl_map_loop *parent) {
    rl_map_loop *loop = RL_TAKE(s->plan->arena, rl_map_loop, 1);
    loop->is_split = scope->is_split;
    for (int place = 0; place < s->stage->variable_count; place++)
        if (scope->iterated & rl_bit(s->stage->order[place]))
            loop->variables[loop->variable_count++] = s->stage->order[place];
    for (int i = 0; i < scope->statement_count; i++) {
        const rl_scope *inner = scope->statements[i].loop;
        if (!inner) {
            add_value(s, loop, scope->statements[i].value);
            continue;
        }
        rl_map_loop *body = add_scope(s, inner, loop);
        const rl_variables variables = inner->reduction_count
                                           ? s->nest.values[*inner->reductions].variables
                                           : scope->variables;
        const int index = add_step(s, loop, RL_STEP_LOOP, RL_DTYPE_BOOL, variables);
        s->drafts[index].step->body = body;
    }
    for (int i = 0; i < scope->reduction_count; i++)
        add_fold(s, parent, loop, scope->reductions[i]);
    if (scope == s->nest.storing)
        add_stores(s, loop);
    return loop;
}

/* ---- Slots ---- */

static void count_uses(scheduling *s) {
    memset(s->uses, 0, (size_t)s->count * sizeof *s->uses);
    for (int index = s->count; index-- > 0;) {
        const draft *own = &s->drafts[index];
        s->uses[index] += own->step->kind == RL_STEP_STORE || own->step->kind >= RL_STEP_CHECK;
        for (int i = 0; i < RL_COUNT(own->step->arguments) && s->uses[index]; i++)
            s->uses[own->step->arguments[i]]++;
    }
}

static void fuse(scheduling *s) {
    count_uses(s);
    for (int index = s->count; index-- > 0;) {
        const rl_fusion fusion =
            s->uses[index] ? rl_fuse(s->loops, s->nodes, s->uses, index) : (rl_fusion){0};
        if (!fusion.loop)
            continue;
        s->drafts[index].step->loop = fusion.loop;
        memcpy(s->drafts[index].step->arguments, fusion.arguments, sizeof fusion.arguments);
    }
    count_uses(s);
}

static void pin_invariants(scheduling *s) {
    for (int index = 0; index < s->count; index++) {
        const draft *own = &s->drafts[index];
        for (int i = 0; i < RL_COUNT(own->step->arguments) && s->uses[index]; i++) {
            draft *argument = &s->drafts[own->step->arguments[i]];
            argument->is_pinned |=
                argument->loop != own->loop || argument->step->runs_on != own->step->runs_on;
        }
    }
}

static int64_t slot_bytes(const scheduling *s, const draft *own) {
    int64_t values = own->loop ? 1 : s->schedule->constant_values;
    for (int variable = 0; variable < s->plan->variable_count && own->loop; variable++)
        values *= own->variables & rl_bit(variable) ? s->schedule->block[variable] : 1;
    /* The odd line keeps slots from sharing the low bits of their addresses. */
    return rl_round_up(values * own->step->width, RL_CACHE_LINE) + RL_CACHE_LINE;
}

static int64_t take_slot(scheduling *s, const draft *own) {
    const int64_t bytes = slot_bytes(s, own);
    for (int i = s->free_count; !own->is_pinned && (i -= 2) >= 0;) {
        const int64_t slot = s->free_slots[i];
        if (s->free_slots[i + 1] != bytes)
            continue;
        s->free_count -= 2;
        memmove(&s->free_slots[i], &s->free_slots[s->free_count], 2 * sizeof *s->free_slots);
        return slot;
    }
    s->schedule->bytes += bytes;
    return s->schedule->bytes - bytes;
}

/* Drops the steps that nothing uses. A result gets its slot before the arguments give up theirs. */
static void assign_slots(scheduling *s, rl_map_loop *loop) {
    const int count = loop->count;
    loop->count = 0;
    for (int place = 0; place < count; place++) {
        rl_map_step *step = loop->steps[place];
        if (!s->uses[step->number])
            continue;
        loop->steps[loop->count++] = step;
        s->computing += step->ndim && (step->kind == RL_STEP_COMPUTE || step->kind == RL_STEP_FOLD);
        if (step->body)
            assign_slots(s, step->body);
        else if (step->kind != RL_STEP_STORE && step->kind != RL_STEP_CHECK)
            step->slot = take_slot(s, &s->drafts[step->number]);
        if (step->extremes)
            step->extremes = take_slot(s, &s->drafts[step->number]);
        for (int i = 0; i < RL_COUNT(step->arguments); i++) {
            const draft *argument = &s->drafts[step->arguments[i]];
            if (argument->is_pinned || --s->uses[step->arguments[i]])
                continue;
            s->free_slots[s->free_count++] = argument->step->slot;
            s->free_slots[s->free_count++] = slot_bytes(s, argument);
        }
    }
}

void rl_schedule_stage(rl_map_plan *plan, rl_map_stage *stage) {
    rl_arena *arena = plan->arena;
    rl_map_schedule *schedule = stage->schedule = RL_TAKE(arena, rl_map_schedule, 1);
    scheduling s = {plan, stage, schedule, rl_loops_of(plan->context),
                    rl_build_nest(arena, plan, stage, 0)};
    s.lanes = rl_choose_lanes(plan, &s.nest);
    choose_blocks(&s);
    if (schedule->resident) {
        s.nest = rl_build_nest(arena, plan, stage, schedule->resident);
        s.lanes = rl_choose_lanes(plan, &s.nest);
    }
    s.versions = RL_TAKE(arena, version *, s.nest.value_count);
    add_step(&s, NULL, RL_STEP_CONSTANT, RL_DTYPE_BOOL,
             0); /* For the arguments that are not used. */
    schedule->root = add_scope(&s, s.nest.root, NULL);

    s.uses = RL_TAKE(arena, int, s.count);
    s.free_slots = RL_TAKE(arena, int64_t, 2 * s.count);
    fuse(&s);
    pin_invariants(&s);
    schedule->bytes = rl_round_up(s.count * (int64_t)sizeof(void *), RL_CACHE_LINE);
    for (int i = 0; i < schedule->constant_count; i++)
        schedule->constants[i]->slot = take_slot(&s, &s.drafts[schedule->constants[i]->number]);
    assign_slots(&s, schedule->root);
    /* Streaming takes the mean rate. Elsewhere twice that lets a late prefetch catch up, and a lone
     * step reads without a pause, which the hardware's prefetcher keeps up with. */
    const int64_t rate = s.is_streaming ? 1 : s.computing > 1 ? 2 : 0;
    schedule->lines_per_step = rl_ceil_div(rate * s.swept_bytes / RL_CACHE_LINE, s.computing + 1);
}
