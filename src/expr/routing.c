/* From a program and its targets to the stores and folds, and the nodes that they need. */
#include "base/hash.h"
#include "expr/pass.h"

#include <math.h>
#include <string.h>

/* Counted as arithmetic, for placement and for the number of threads. */
enum { DIVISION_FLOPS = 8, FUNCTION_FLOPS = 40 };

/* For one output: its count, and four limbs. */
enum { MOST_FOLDS = 5 };

static void add_store(rl_pass *pass, rl_store store) {
    pass->routine.stores[pass->routine.store_count++] = store;
}

static void overflows_as(rl_pass *pass, const rl_value *value) {
    rl_program *program = &pass->program;
    pass->routine.overflow =
        rl_or(program, pass->routine.overflow, rl_and(program, pass->keep, value->overflow));
}

static _Noreturn void refuse_target(rl_pass *pass, const ridge_column *column, const char *cause) {
    rl_give_up(&pass->typing,
               RL_REFUSE(pass->context, "the target of \"%s\" %s", column->name, cause));
}

/* The node whose low bytes are the value as the column stores it. */
static int stored_node(rl_pass *pass, rl_value value, const ridge_column *column) {
    const rl_kind kind = rl_kind_of(column);
    if (value.kind == RL_TEXT && column->form != RIDGE_FORM_TEXT)
        refuse_target(pass, column, "must be RIDGE_FORM_TEXT, or the very form that is passed on");
    if (value.kind != kind && (kind == RL_TEXT || kind == RL_BOOL))
        refuse_target(pass, column, "must be a number");
    if (kind == RL_INTEGER && rl_is_real(value.kind))
        refuse_target(pass, column, "is an integer, but the value is a float; cast it with int()");
    if (column->form != RIDGE_FORM_NUMBER)
        return value.node;
    if (rl_is_decimal(value.logical))
        value = rl_narrow_decimal(&pass->program, value);
    value = rl_cast(&pass->program, value, column->type);
    overflows_as(pass, &value);
    if (kind != RL_INTEGER)
        return value.node;
    return rl_convert(&pass->program, value.node,
                      ridge_type_size(column->type) == 8 ? RL_LANE_I64 : RL_LANE_I32);
}

static void route_target(rl_pass *pass, int index) {
    const rl_target *target = &pass->request->targets[index];
    const ridge_column *column = &target->column;
    rl_value value = {RL_BOOL, pass->keep};
    if (target->takes == RL_TAKES_INDEX)
        value =
            (rl_value){RL_INTEGER, rl_add_node(&pass->program, (rl_node){RL_OP_ROW, RL_LANE_I64}),
                       .high = INT64_MAX};
    else if (target->takes >= 0)
        value = pass->outputs[target->takes];
    if (value.source && rl_same_element(column, &pass->inputs[value.source - 1]))
        add_store(pass, (rl_store){index, .node = -1, .input = rl_input(value.source - 1, false)});
    else
        add_store(pass, (rl_store){index, .node = stored_node(pass, value, column)});
    if (column->nulls)
        add_store(pass, (rl_store){index, .is_nulls = true, .node = value.null});
    else if (value.null != RL_NEVER)
        refuse_target(pass, column, "needs `nulls`, since the value can be NULL");
}

rl_scalar rl_fold_identity(rl_op op, bool is_real) {
    if (op == RL_OP_ADD)
        return (rl_scalar){.integer = 0};
    if (is_real)
        return (rl_scalar){.real = op == RL_OP_MIN ? INFINITY : -INFINITY};
    return (rl_scalar){.integer = op == RL_OP_MIN ? INT64_MAX : INT64_MIN};
}

/* The rows that do not count give the fold's identity. */
static void add_fold(rl_pass *pass, rl_fold fold, int counts) {
    rl_program *program = &pass->program;
    const rl_lane lane = program->nodes[fold.node].lane;
    const int identity =
        rl_add_node(program, (rl_node){RL_OP_CONSTANT, lane,
                                       .constant = rl_fold_identity(fold.op, lane == RL_LANE_F64)});
    fold.node = rl_emit(program, RL_OP_SELECT, counts, fold.node, identity);
    pass->routine.folds[pass->routine.fold_count++] = fold;
}

static bool is_wide(const rl_value *value) {
    return rl_is_decimal(value->logical) && value->logical->precision > RL_I64_DIGITS;
}

bool rl_can_fold(const rl_value *value, rl_reduction reduction) {
    return reduction < RL_REDUCE_MIN || (value->kind != RL_TEXT && !is_wide(value));
}

/* No sum of 32 bits over a tile can overflow. */
static void add_sums_of_limbs(rl_pass *pass, int node, int output, int counts) {
    rl_program *program = &pass->program;
    const int bits = 8 * (int)rl_lane_bytes(program->nodes[node].lane);
    const int unit = rl_integer_node(program, RL_LANE_I64, (int64_t)1 << 32);
    for (int shift = 0; shift < bits; shift += 32) {
        int limb = bits > 64 ? rl_convert(program, node, RL_LANE_I64) : node;
        if (shift + 32 < bits) {
            node = rl_emit(program, RL_OP_HIGH_HALF, node, RL_NEVER, RL_NEVER);
            const int above = rl_convert(program, node, RL_LANE_I64);
            limb = rl_emit(program, RL_OP_SUBTRACT, limb,
                           rl_emit(program, RL_OP_MULTIPLY, above, unit, RL_NEVER), RL_NEVER);
        }
        add_fold(pass, (rl_fold){RL_OP_ADD, limb, output, .shift = shift}, counts);
    }
}

static void route_reduction(rl_pass *pass, int output) {
    rl_program *program = &pass->program;
    const rl_reduction reduction = pass->request->reductions[output];
    const rl_value *value = &pass->outputs[output];
    const int counts = rl_unless(program, pass->keep, value->null);
    add_fold(pass, (rl_fold){RL_OP_ADD, counts, output, .is_count = true}, RL_ALWAYS);
    if (reduction == RL_REDUCE_COUNT)
        return;
    overflows_as(pass, value);
    const rl_op op = reduction == RL_REDUCE_MIN   ? RL_OP_MIN
                     : reduction == RL_REDUCE_MAX ? RL_OP_MAX
                                                  : RL_OP_ADD;
    int node = value->node;
    if (op != RL_OP_ADD || (program->nodes[node].lane != RL_LANE_I32 && !is_wide(value)))
        node = rl_convert(program, node, rl_is_real(value->kind) ? RL_LANE_F64 : RL_LANE_I64);
    if (op == RL_OP_ADD && !rl_is_real(value->kind))
        add_sums_of_limbs(pass, node, output, counts);
    else
        add_fold(pass, (rl_fold){op, node, output}, counts);
}

static void make_room(void *argument) {
    rl_pass *pass = argument;
    rl_routine *routine = &pass->routine;
    routine->stores = RL_TAKE(&pass->routing, rl_store, 2 * routine->target_count);
    routine->folds =
        RL_TAKE(&pass->routing, rl_fold, routine->reduces ? MOST_FOLDS * pass->output_count : 0);
}

/* Adds nodes to the program, so it works in that arena. */
static void route_values(void *argument) {
    rl_pass *pass = argument;
    for (int i = 0; i < pass->request->target_count; i++)
        route_target(pass, i);
    for (int i = 0; i < pass->output_count && pass->request->reductions; i++)
        route_reduction(pass, i);
}

static double flops_of(const rl_node *node) {
    if (node->op <= RL_OP_ROW)
        return node->lane == RL_LANE_TEXT ? FUNCTION_FLOPS : 0;
    if (node->op > RL_OP_FUNCTION + RL_FN_sqrt || node->op == RL_OP_LIKE)
        return FUNCTION_FLOPS;
    const bool divides = node->op == RL_OP_DIVIDE || node->op == RL_OP_REMAINDER ||
                         node->op == RL_OP_FUNCTION + RL_FN_sqrt;
    return divides ? DIVISION_FLOPS : 1;
}

static void list_needs(void *argument) {
    rl_pass *pass = argument;
    rl_arena *arena = &pass->routing;
    rl_routine *routine = &pass->routine;
    const rl_program *program = &pass->program;
    bool *needed = RL_TAKE(arena, bool, program->count);
    bool *is_read = RL_TAKE(arena, bool, 2 * pass->input_count);
    needed[pass->keep] = needed[routine->overflow] = needed[pass->zero_divisor] = true;
    for (int i = 0; i < routine->store_count; i++) {
        const rl_store *store = &routine->stores[i];
        *(store->node < 0 ? &is_read[store->input] : &needed[store->node]) = true;
    }
    for (int i = 0; i < routine->fold_count; i++)
        needed[routine->folds[i].node] = true;
    for (int i = program->count; i-- > 0;)
        for (int j = 0; j < RL_COUNT(program->nodes[i].arguments) && needed[i]; j++)
            needed[program->nodes[i].arguments[j]] = true;
    routine->key = rl_hash_word(routine->store_count, routine->fold_count);
    for (int i = 0; i < program->count; i++) {
        const rl_node *node = &program->nodes[i];
        if (!needed[i])
            continue;
        RL_APPEND(arena, routine->nodes, routine->node_count, i);
        routine->flops += flops_of(node);
        routine->key = rl_hash_bytes(routine->key, node, offsetof(rl_node, constant));
        routine->is_f64 |= node->lane == RL_LANE_F64;
        if (node->op == RL_OP_LOAD) {
            is_read[node->detail] = true;
            routine->reads_pointers |=
                node->lane == RL_LANE_TEXT && rl_holds_pointers(&pass->inputs[node->detail / 2]);
        }
    }
    for (int i = 0; i < 2 * pass->input_count; i++)
        if (is_read[i])
            RL_APPEND(arena, routine->inputs, routine->input_count, i);

    routine->targets = RL_TAKE(arena, rl_target, routine->target_count);
    for (int i = 0; i < routine->target_count; i++)
        routine->targets[i] = pass->request->targets[i];
    routine->operands = RL_TAKE(arena, rl_operand, 2 * routine->input_count + routine->store_count + 1);
    routine->places = RL_TAKE(arena, rl_place_of_input, 2 * pass->input_count);
    routine->packed = RL_TAKE(arena, rl_place_of_input, 2 * pass->input_count);
    rl_schedule_pass(pass);
}

static bool is_routed_for(const rl_pass *pass, const rl_request *request) {
    const rl_routine *routine = &pass->routine;
    if (!pass->is_routed || routine->target_count != request->target_count ||
        routine->reduces != (request->reductions != NULL))
        return false;
    for (int i = 0; i < request->target_count; i++) {
        const rl_target *known = &routine->targets[i], *given = &request->targets[i];
        if (known->takes != given->takes || !rl_same_element(&known->column, &given->column) ||
            !known->column.nulls != !given->column.nulls)
            return false;
    }
    return true;
}

ridge_status rl_route_pass(rl_pass *pass) {
    const rl_request *request = pass->request;
    if (is_routed_for(pass, request))
        return RIDGE_OK;
    pass->is_routed = false;
    pass->generated = NULL;
    rl_arena_clear(&pass->routing);
    pass->routine = (rl_routine){.target_count = request->target_count,
                                 .reduces = request->reductions,
                                 .overflow = pass->overflow};
    RL_TRY(rl_attempt(&pass->routing, make_room, pass));
    RL_TRY(rl_attempt(&pass->typing, route_values, pass));
    RL_TRY(rl_attempt(&pass->routing, list_needs, pass));
    pass->is_routed = true;
    return RIDGE_OK;
}
