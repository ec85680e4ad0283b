/* From a program and its targets to the stores and folds, and the nodes that they need. */
#include "base/hash.h"
#include "expr/pass.h"

#include <math.h>
#include <string.h>

/* For one output: its count, and four limbs. */
enum { MOST_FOLDS = 5 };

static void add_store(rl_pass *pass, rl_store store) {
    pass->plan.stores[pass->plan.store_count++] = store;
}

static void overflows_as(rl_pass *pass, const rl_value *value) {
    rl_program *program = &pass->program;
    pass->plan.overflow =
        rl_or(program, pass->plan.overflow, rl_and(program, pass->keep, value->overflow));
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
                      ridge_type_size(column->type) == 8 ? RL_DTYPE_I64 : RL_DTYPE_I32);
}

static void lower_target(rl_pass *pass, int index) {
    const rl_target *target = &pass->request->targets[index];
    const ridge_column *column = &target->column;
    rl_value value = {RL_BOOL, pass->keep};
    if (target->takes == RL_TAKES_INDEX)
        value =
            (rl_value){RL_INTEGER, rl_add_node(&pass->program, (rl_node){RL_OP_ROW, RL_DTYPE_I64}),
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
    const rl_dtype dtype = program->nodes[fold.node].dtype;
    const int identity = rl_add_node(
        program, (rl_node){RL_OP_CONSTANT, dtype,
                           .constant = rl_fold_identity(fold.op, dtype == RL_DTYPE_F64)});
    fold.node = rl_emit(program, RL_OP_SELECT, counts, fold.node, identity);
    pass->plan.folds[pass->plan.fold_count++] = fold;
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
    const int bits = 8 * (int)rl_dtype_bytes(program->nodes[node].dtype);
    const int unit = rl_integer_node(program, RL_DTYPE_I64, (int64_t)1 << 32);
    for (int shift = 0; shift < bits; shift += 32) {
        int limb = bits > 64 ? rl_convert(program, node, RL_DTYPE_I64) : node;
        if (shift + 32 < bits) {
            node = rl_emit(program, RL_OP_HIGH_HALF, node, RL_NEVER, RL_NEVER);
            const int above = rl_convert(program, node, RL_DTYPE_I64);
            limb = rl_emit(program, RL_OP_SUBTRACT, limb,
                           rl_emit(program, RL_OP_MULTIPLY, above, unit, RL_NEVER), RL_NEVER);
        }
        add_fold(pass, (rl_fold){RL_OP_ADD, limb, output, .shift = shift}, counts);
    }
}

static void lower_reduction(rl_pass *pass, int output) {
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
    if (op != RL_OP_ADD || (program->nodes[node].dtype != RL_DTYPE_I32 && !is_wide(value)))
        node = rl_convert(program, node, rl_is_real(value->kind) ? RL_DTYPE_F64 : RL_DTYPE_I64);
    if (op == RL_OP_ADD && !rl_is_real(value->kind))
        add_sums_of_limbs(pass, node, output, counts);
    else
        add_fold(pass, (rl_fold){op, node, output}, counts);
}

static void ensure_capacity(void *argument) {
    rl_pass *pass = argument;
    rl_plan *plan = &pass->plan;
    plan->stores = RL_TAKE(&pass->lowering, rl_store, 2 * plan->target_count);
    plan->folds =
        RL_TAKE(&pass->lowering, rl_fold, plan->reduces ? MOST_FOLDS * pass->output_count : 0);
}

/* Adds nodes to the program, so it works in that arena. */
static void lower_values(void *argument) {
    rl_pass *pass = argument;
    for (int i = 0; i < pass->request->target_count; i++)
        lower_target(pass, i);
    for (int i = 0; i < pass->output_count && pass->request->reductions; i++)
        lower_reduction(pass, i);
}

static void list_needs(void *argument) {
    rl_pass *pass = argument;
    rl_arena *arena = &pass->lowering;
    rl_plan *plan = &pass->plan;
    const rl_program *program = &pass->program;
    bool *needed = RL_TAKE(arena, bool, program->count);
    const int64_t inputs = 2 * (pass->input_count + pass->derivation_count);
    bool *is_read = RL_TAKE(arena, bool, inputs);
    needed[pass->keep] = needed[plan->overflow] = true;
    for (int i = 0; i < plan->store_count; i++) {
        const rl_store *store = &plan->stores[i];
        *(store->node < 0 ? &is_read[store->input] : &needed[store->node]) = true;
    }
    for (int i = 0; i < plan->fold_count; i++)
        needed[plan->folds[i].node] = true;
    for (int i = program->count; i-- > 0;)
        for (int j = 0; j < RL_COUNT(program->nodes[i].arguments) && needed[i]; j++)
            needed[program->nodes[i].arguments[j]] = true;
    plan->key = rl_hash_word(plan->store_count, plan->fold_count);
    for (int i = 0; i < program->count; i++) {
        const rl_node *node = &program->nodes[i];
        if (!needed[i])
            continue;
        RL_APPEND(arena, plan->nodes, plan->node_count, i);
        plan->flops += rl_flops_of(node);
        plan->key = rl_hash_bytes(plan->key, node, offsetof(rl_node, constant));
        plan->is_f64 |= node->dtype == RL_DTYPE_F64;
        if (node->op == RL_OP_LOAD) {
            is_read[node->detail] = true;
            plan->reads_pointers |=
                node->dtype == RL_DTYPE_TEXT && rl_holds_pointers(&pass->inputs[node->detail / 2]);
        }
    }
    for (int i = 0; i < inputs; i++)
        if (is_read[i])
            RL_APPEND(arena, plan->inputs, plan->input_count, i);

    plan->targets = RL_TAKE(arena, rl_target, plan->target_count);
    for (int i = 0; i < plan->target_count; i++)
        plan->targets[i] = pass->request->targets[i];
    plan->operands = RL_TAKE(arena, rl_operand, 2 * plan->input_count + plan->store_count + 1);
    plan->places = RL_TAKE(arena, rl_place_of_input, inputs);
    plan->packed = RL_TAKE(arena, rl_place_of_input, inputs);
    rl_schedule_pass(pass);
}

static bool is_lowered_for(const rl_pass *pass, const rl_request *request) {
    const rl_plan *plan = &pass->plan;
    if (!pass->is_lowered || plan->target_count != request->target_count ||
        plan->reduces != (request->reductions != NULL))
        return false;
    for (int i = 0; i < request->target_count; i++) {
        const rl_target *known = &plan->targets[i], *given = &request->targets[i];
        if (known->takes != given->takes || !rl_same_element(&known->column, &given->column) ||
            !known->column.nulls != !given->column.nulls)
            return false;
    }
    return true;
}

ridge_status rl_lower_pass(rl_pass *pass) {
    const rl_request *request = pass->request;
    if (is_lowered_for(pass, request))
        return RIDGE_OK;
    pass->is_lowered = false;
    pass->generated = NULL;
    rl_arena_clear(&pass->lowering);
    pass->plan = (rl_plan){.target_count = request->target_count,
                           .reduces = request->reductions,
                           .overflow = pass->overflow};
    RL_TRY(rl_attempt(&pass->lowering, ensure_capacity, pass));
    RL_TRY(rl_attempt(&pass->typing, lower_values, pass));
    RL_TRY(rl_attempt(&pass->lowering, list_needs, pass));
    pass->is_lowered = true;
    return RIDGE_OK;
}
