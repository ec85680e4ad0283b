/* From a script to the nodes of its results. All is inlined but a temporary that has offsets, which
 * is a stage of its own, so that the border applies to it as to an array. */
#include "ops/map/lower.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct rl_lowered {
    struct rl_lowered *next;
    rl_site site;
    rl_value value;
} rl_lowered;

typedef struct rl_stored {
    int buffer; /* 0 until it is stored. */
    ridge_type cast;
} rl_stored;

static rl_site empty_site(void) {
    rl_site site = {0};
    memset(site.variable, RL_NO_VARIABLE, sizeof site.variable);
    return site;
}

rl_site rl_site_of_argument(const rl_expr *e, const rl_expr *argument, const rl_site *site) {
    rl_site inner = empty_site();
    for (int axis = 0; axis < argument->shape.ndim; axis++) {
        const int outer = rl_outer_axis(e, argument, axis);
        if (outer < 0 || argument->shape.shape[axis] != e->shape.shape[outer])
            continue;
        inner.index[axis] = site->index[outer];
        inner.variable[axis] = site->variable[outer];
    }
    return inner;
}

static rl_variables variables_in(const rl_site *site) {
    rl_variables variables = 0;
    for (int axis = 0; axis < RIDGE_MAX_DIMS; axis++)
        variables |= rl_bit(site->variable[axis]);
    return variables;
}

rl_variables rl_assign_variables(rl_map_plan *plan, const ridge_array *shape, unsigned axes,
                                 rl_site *site) {
    const rl_variables before = variables_in(site);
    for (int axis = 0; axis < shape->ndim; axis++)
        if (axes >> axis & 1 && shape->shape[axis] > 1 && site->variable[axis] < 0) {
            site->variable[axis] =
                (int8_t)rl_variable_for(plan, shape->shape[axis], variables_in(site));
            site->index[axis] = 0;
        }
    return variables_in(site) & ~before;
}

static void add_axis(rl_tensor *tensor, int axis, int8_t variable) {
    tensor->axis[tensor->ndim] = (int8_t)axis;
    tensor->variable[tensor->ndim++] = variable;
}

static int tensor_at(rl_map_plan *plan, int buffer, const rl_site *site) {
    rl_tensor tensor = {buffer};
    for (int axis = 0; axis < plan->buffers[buffer].array.ndim; axis++)
        if (site->variable[axis] >= 0)
            add_axis(&tensor, axis, site->variable[axis]);
    return rl_add_tensor(plan, tensor);
}

int rl_numbering_of(rl_map_plan *plan, const ridge_array *shape, const rl_site *site) {
    ridge_array numbers = *shape;
    numbers.type = RIDGE_U8;
    return tensor_at(plan, rl_add_buffer(plan, "", RL_NUMBERING, &numbers), site);
}

rl_value rl_checked(rl_lowering *l, rl_value value, const ridge_array *shape, const rl_site *site) {
    if (value.overflow != RL_NEVER || value.null != RL_NEVER)
        value.node = rl_add_node(l->program, (rl_node){RL_OP_CHECK,
                                                       l->program->nodes[value.node].dtype,
                                                       {value.node, value.overflow, value.null},
                                                       rl_numbering_of(l->plan, shape, site)});
    value.overflow = value.null = RL_NEVER;
    value.is_literal = false;
    value.source = 0;
    return value;
}

void rl_need_number(rl_lowering *l, const rl_value *value, rl_span span) {
    if (value->kind == RL_TEXT || value->logical)
        rl_reject(l->plan->arena, span, "%.*s gives %s, which an array cannot hold", RL_QUOTE(span),
                  rl_describe(value));
}

/* ---- Loads ---- */

static bool fill_fits(const rl_map_plan *plan, int64_t low, int64_t high) {
    const double fill = plan->options.fill;
    return fill == trunc(fill) && fill >= (double)low && fill < (double)high + 1;
}

static void prepare_fill(rl_lowering *l, int index, rl_span span) {
    rl_map_buffer *buffer = &l->plan->buffers[index];
    const double fill = l->plan->options.fill;
    if (rl_is_integer(buffer->array.type) &&
        !fill_fits(l->plan, buffer->low, buffer->is_bool ? 1 : buffer->high))
        rl_reject(l->plan->arena, span,
                  "the fill value is %g, which %.*s cannot hold, as it holds %s", fill,
                  RL_QUOTE(span), buffer->is_bool ? "truth values" : "integers");
    buffer->fill = rl_real_node(l->program, rl_dtype_of_type(buffer->array.type), fill);
}

/* The shortest offset that wraps to the same element. */
static int64_t nearest_image(int64_t offset, int64_t length) {
    return rl_abs(offset) <= length / 2 ? offset
                                        : rl_floor_mod(offset + length / 2, length) - length / 2;
}

static int load_node(rl_map_plan *plan, int index, const rl_site *site, const int64_t *offsets) {
    const rl_map_buffer *buffer = &plan->buffers[index];
    rl_tensor tensor = {index};
    int64_t own[RIDGE_MAX_DIMS];
    for (int axis = 0; axis < buffer->array.ndim; axis++) {
        const int64_t length = rl_max(buffer->array.shape[axis], 1);
        int64_t offset = offsets ? offsets[axis] : 0;
        const bool is_fixed = site->variable[axis] < 0;
        if (is_fixed)
            offset = rl_border_index(plan->border, site->index[axis] + offset, length);
        else if (plan->border == RIDGE_BORDER_WRAP)
            offset = nearest_image(offset, length);
        if (is_fixed && offset < 0)
            return buffer->fill;
        const bool repeats = !buffer->array.strides[axis] && buffer->updated_by < 0;
        if (length == 1 || (repeats && (is_fixed || !offset)))
            continue;
        plan->shifted |= offset ? rl_bit(site->variable[axis]) : 0;
        own[tensor.ndim] = offset;
        add_axis(&tensor, axis, site->variable[axis]);
    }
    return rl_load_node(plan, rl_add_tensor(plan, tensor), own);
}

static rl_value load(rl_lowering *l, int index, const rl_site *site, const int64_t *offsets) {
    rl_program *program = l->program;
    const int node = load_node(l->plan, index, site, offsets);
    const rl_map_buffer *buffer = &l->plan->buffers[index];
    const ridge_type type = buffer->array.type;
    rl_value value = {rl_kind_of_type(type), node, .cast = type, .source = index + 1};
    if (rl_is_half(type))
        value.node = rl_convert(program, node, RL_DTYPE_F32);
    if (value.kind != RL_INTEGER)
        return value;
    const int zero = rl_integer_node(program, program->nodes[node].dtype, 0);
    if (buffer->is_bool)
        return (rl_value){RL_BOOL, rl_emit(program, RL_OP_UNEQUAL, node, zero, RL_NEVER)};
    if (type == RIDGE_U64)
        value.overflow = rl_emit(program, RL_OP_LESS, node, zero, RL_NEVER);
    value.low = buffer->low;
    value.high = buffer->high;
    return value;
}

/* ---- Stores ---- */

static void add_store(rl_lowering *l, rl_map_stage *stage, int buffer, const rl_site *site,
                      rl_value value) {
    const ridge_type type = l->plan->buffers[buffer].array.type;
    const rl_map_store store = {tensor_at(l->plan, buffer, site),
                                rl_convert(l->program, value.node, rl_dtype_of_type(type))};
    RL_APPEND(l->plan->arena, stage->stores, stage->store_count, store);
}

static ridge_type narrowest_type(const rl_value *value) {
    static const ridge_type types[] = {RIDGE_U8, RIDGE_I16, RIDGE_I32};
    if (rl_is_real(value->kind))
        return value->kind == RL_FLOAT ? RIDGE_F32 : RIDGE_F64;
    for (int i = 0; i < RL_COUNT(types); i++) {
        int64_t low, high;
        rl_type_range(types[i], &low, &high);
        if (value->kind == RL_BOOL || (value->low >= low && value->high <= high))
            return types[i];
    }
    return RIDGE_I64;
}

/* Widens an integer's range to the border's fill, if that is an integer. */
static void include_fill(const rl_map_plan *plan, rl_value *value) {
    if (value->kind != RL_INTEGER || !fill_fits(plan, INT64_MIN, INT64_MAX))
        return;
    int64_t low, high;
    rl_type_range(value->cast, &low, &high);
    value->cast = fill_fits(plan, low, high) ? value->cast : 0;
    value->low = rl_min(value->low, (int64_t)plan->options.fill);
    value->high = rl_max(value->high, (int64_t)plan->options.fill);
}

static rl_value compute(rl_lowering *l, const rl_expr *e, const rl_site *site);

static const rl_stored *store_temporary(rl_lowering *l, const rl_expr *e, rl_site site) {
    rl_map_plan *plan = l->plan;
    const rl_span span = e->ast->span;
    rl_stored *stored = &l->stored[e->number];
    if (stored->buffer)
        return stored;
    if (++l->stored_count > RL_MAX_STORED_TEMPORARIES)
        rl_reject(plan->arena, span, "at most %d temporaries can have offsets",
                  RL_MAX_STORED_TEMPORARIES);
    rl_assign_variables(plan, &e->shape, ~0U, &site);
    rl_value value = rl_checked(l, compute(l, e, &site), &e->shape, &site);
    rl_need_number(l, &value, span);
    include_fill(plan, &value);
    ridge_array array = e->shape;
    array.type = narrowest_type(&value);
    *stored = (rl_stored){rl_add_buffer(plan, "a temporary", RL_INTERMEDIATE, &array), value.cast};
    rl_map_buffer *buffer = &plan->buffers[stored->buffer];
    buffer->is_bool = value.kind == RL_BOOL;
    buffer->low = buffer->is_bool ? 0 : value.low;
    buffer->high = buffer->is_bool ? 1 : value.high;
    add_store(l, rl_add_stage(plan, variables_in(&site)), stored->buffer, &site, value);
    return stored;
}

/* ---- Values ---- */

static rl_value load_temporary(rl_lowering *l, const rl_expr *e, const rl_site *site,
                               const int64_t *offsets) {
    const rl_stored *stored = store_temporary(l, e, *site);
    if (offsets)
        prepare_fill(l, stored->buffer, e->ast->span);
    rl_value value = load(l, stored->buffer, site, offsets);
    value.cast = stored->cast;
    return value;
}

static rl_value neighbour(rl_lowering *l, const rl_expr *e, const rl_site *site) {
    const rl_expr *array = e->arguments[0];
    if (!array->has_neighbours)
        return rl_lower_expr(l, array, site);
    if (array->argument < 0)
        return load_temporary(l, array, site, e->offsets);
    prepare_fill(l, array->argument, e->ast->arguments[0]->span);
    return load(l, array->argument, site, e->offsets);
}

static rl_value index_value(rl_lowering *l, const rl_expr *e, const rl_site *site) {
    rl_program *program = l->program;
    const int axis = __builtin_ctz(e->axes), along = e->result_axis;
    rl_value value = rl_integer_value(program, site->index[axis]);
    if (site->variable[axis] >= 0) {
        value.high = e->shape.shape[axis] - 1;
        value.node = rl_add_node(
            program, (rl_node){RL_OP_INDEX, value.high > INT32_MAX ? RL_DTYPE_I64 : RL_DTYPE_I32,
                               .detail = site->variable[axis]});
        l->plan->indexed |= rl_bit(site->variable[axis]);
    }
    value.is_literal = false;
    if (along < 0)
        return value;
    const ridge_map_options *options = &l->plan->options;
    const int64_t length = options->whole_shape[along];
    value = rl_arithmetic(program, RL_OP_ADD, value,
                          rl_integer_value(program, rl_floor_mod(options->origin[along], length)));
    return value.high < length ? value : rl_floor_remainder(program, value, length);
}

/* The 16-bit type of all the arguments that are f32, if they have one. */
static ridge_type common_half(const rl_value *arguments, int count) {
    ridge_type half = 0;
    for (int i = 0; i < count; i++) {
        if (arguments[i].kind != RL_FLOAT)
            continue;
        if (!rl_is_half(arguments[i].cast) || (half && half != arguments[i].cast))
            return 0;
        half = arguments[i].cast;
    }
    return half;
}

static rl_value operation(rl_lowering *l, const rl_expr *e, const rl_site *site) {
    const rl_ast *ast = e->ast;
    rl_value arguments[RL_COUNT(e->arguments)];
    for (int i = 0; i < ast->count; i++) {
        const rl_site inner = rl_site_of_argument(e, e->arguments[i], site);
        arguments[i] = rl_lower_expr(l, e->arguments[i], &inner);
    }
    const ridge_type half = common_half(arguments, ast->count);
    rl_value value = rl_apply(l->program, ast, arguments);
    if (value.kind == RL_FLOAT && ast->opcode != RL_AST_CAST)
        value.cast = half;
    return value;
}

static rl_value compute(rl_lowering *l, const rl_expr *e, const rl_site *site) {
    if (e->literal)
        return rl_literal_value(l->program, e->literal);
    switch (e->ast->opcode) {
    case RL_AST_NAME:
        return load(l, e->argument, site, NULL);
    case RL_AST_NEIGHBOUR:
        return neighbour(l, e, site);
    case RL_AST_INDEX:
        return index_value(l, e, site);
    case RL_AST_REDUCE:
        return rl_lower_reduction(l, e, site);
    default:
        return operation(l, e, site);
    }
}

rl_value rl_lower_expr(rl_lowering *l, const rl_expr *e, const rl_site *site) {
    for (const rl_lowered *known = l->lowered[e->number]; known; known = known->next)
        if (!memcmp(&known->site, site, sizeof *site))
            return known->value;
    const bool is_stored = e->has_neighbours && e->argument < 0;
    const rl_value value = is_stored ? load_temporary(l, e, site, NULL) : compute(l, e, site);
    if (l->program->count > RL_MAX_NODES)
        rl_reject(l->plan->arena, e->ast->span,
                  "the expression is too large: the limit is %d operations", RL_MAX_NODES);
    rl_lowered *lowered = RL_TAKE(l->plan->arena, rl_lowered, 1);
    *lowered = (rl_lowered){l->lowered[e->number], *site, value};
    l->lowered[e->number] = lowered;
    return value;
}

/* ---- Results ---- */

static ridge_type result_type(const rl_value *value) {
    if (value->kind == RL_BOOL)
        return RIDGE_U8;
    return value->cast ? value->cast : rl_column_of_kind(NULL, value->kind).type;
}

static const char *type_word(ridge_type type, bool is_bool) {
    return is_bool ? "bool" : ridge_type_name(type);
}

static void check_update(const rl_map_plan *plan, int result, rl_span span) {
    const ridge_argument *own = &plan->results[result];
    const rl_map_buffer *updated = &plan->buffers[plan->shapes.updated[result]];
    const char *wanted = type_word(updated->array.type, updated->is_bool);
    if (own->array.type != updated->array.type || own->is_bool != updated->is_bool)
        rl_reject(
            plan->arena, span,
            "the type of %.*s is %s, so it cannot update %.100s, which is %s; cast it with %s()",
            RL_QUOTE(span), type_word(own->array.type, own->is_bool), updated->name, wanted,
            wanted);
    if (plan->outs && plan->outs[result].type != own->array.type)
        rl_give_up(plan->arena,
                   RL_REFUSE(plan->context, "the output is %s, but it updates %.100s, which is %s",
                             ridge_type_name(plan->outs[result].type), updated->name, wanted));
}

static int inside_node(rl_map_plan *plan, int result, const rl_site *site) {
    const rl_expr *e = plan->shapes.results[result];
    rl_interior *interior = &plan->interiors[result];
    for (int axis = 0; axis < e->shape.ndim; axis++) {
        const int variable = (int)site->variable[axis];
        if (!e->before[axis] && !e->after[axis])
            continue;
        if (variable < 0)
            return RL_NEVER;
        interior->variables |= rl_bit(variable);
        interior->before[variable] = e->before[axis];
        interior->after[variable] = e->after[axis];
    }
    plan->indexed |= interior->variables;
    return interior->variables
               ? rl_add_node(&plan->program, (rl_node){RL_OP_INSIDE, .detail = result})
               : RL_ALWAYS;
}

/* The value, but the updated array's own where a neighbour is past an edge. */
static rl_value keeping_edges(rl_lowering *l, int result, const rl_site *site, rl_value value) {
    rl_program *program = l->program;
    const int inside = inside_node(l->plan, result, site);
    const rl_dtype dtype = rl_max(program->nodes[value.node].dtype, RL_DTYPE_I32);
    const int old = load(l, l->plan->shapes.updated[result], site, NULL).node;
    const rl_dtype wider = rl_max(dtype, program->nodes[old].dtype);
    value.node = rl_emit(program, RL_OP_SELECT, inside, rl_convert(program, value.node, wider),
                         rl_convert(program, old, wider));
    value.overflow = rl_and(program, inside, value.overflow);
    value.null = rl_and(program, inside, value.null);
    return value;
}

static rl_map_stage *stage_of_result(rl_map_plan *plan, rl_map_stage **stages, int result,
                                     const rl_site *site) {
    for (int i = 0; i < result; i++)
        if (stages[i] && rl_same_shape(&plan->outs[i], &plan->outs[result]))
            return stages[result] = stages[i];
    return stages[result] = rl_add_stage(plan, variables_in(site));
}

static rl_value as_stored(rl_lowering *l, int result, const rl_site *site, rl_value value) {
    const rl_map_plan *plan = l->plan;
    const ridge_array *out = &plan->outs[result];
    if (rl_is_integer(out->type) && rl_is_real(value.kind))
        rl_give_up(
            plan->arena,
            RL_REFUSE(plan->context,
                      "the output is an integer, but the value is a float; cast it with int()"));
    if (value.source && value.cast == out->type)
        value.overflow = RL_NEVER;
    else
        value = rl_cast(l->program, value, rl_is_half(out->type) ? RIDGE_F32 : out->type);
    if (plan->options.border == RIDGE_BORDER_KEEP)
        value = keeping_edges(l, result, site, value);
    return rl_checked(l, value, out, site);
}

static ridge_memory memory_of_largest(const rl_shapes *shapes) {
    const ridge_array *largest = NULL;
    for (int i = 0; i < shapes->argument_count; i++) {
        const ridge_array *array = &shapes->arguments[i].array;
        if (shapes->is_used[i] && (!largest || rl_element_count(array) > rl_element_count(largest)))
            largest = array;
    }
    return largest ? largest->memory : RIDGE_MEMORY_HOST;
}

static void lower_result(rl_lowering *l, rl_map_stage **stages, int result) {
    rl_map_plan *plan = l->plan;
    const rl_expr *e = plan->shapes.results[result];
    const rl_item *item = &plan->shapes.query->script.results.at[result];
    if (plan->outs)
        rl_check_in_attempt(plan->arena,
                            rl_check_same_shape(plan->context, "out", &plan->outs[result],
                                                "the result", &e->shape));
    rl_site site = empty_site();
    rl_assign_variables(plan, &e->shape, ~0U, &site);
    l->is_needed = plan->outs && rl_element_count(&e->shape);
    const rl_value value = rl_lower_expr(l, e, &site);
    rl_need_number(l, &value, item->ast->span);
    ridge_argument *described = &plan->results[result];
    *described = (ridge_argument){item->name, e->shape, value.kind == RL_BOOL};
    described->array.type = result_type(&value);
    described->array.memory = memory_of_largest(&plan->shapes);
    rl_make_dense(&described->array);
    if (plan->options.update_count)
        check_update(plan, result, item->ast->span);
    if (!plan->outs)
        return;
    const rl_value stored = as_stored(l, result, &site, value);
    if (l->is_needed)
        add_store(l, stage_of_result(plan, stages, result, &site), rl_result_buffer(plan, result),
                  &site, stored);
}

void rl_lower_script(rl_map_plan *plan) {
    const rl_shapes *shapes = &plan->shapes;
    rl_start_program(&plan->program, plan->arena);
    plan->extent[RL_UNIT_VARIABLE] = plan->variable_count = 1;
    plan->interiors = RL_TAKE(plan->arena, rl_interior, plan->options.update_count);
    for (int i = 0; i < shapes->argument_count; i++) {
        const ridge_argument *argument = &shapes->arguments[i];
        rl_add_buffer(plan, argument->name, RL_ARGUMENT, &argument->array);
        plan->buffers[i].is_bool = argument->is_bool;
    }
    for (int i = 0; i < shapes->result_count; i++) {
        rl_add_buffer(plan, "out", RL_RESULT,
                      plan->outs ? &plan->outs[i] : &shapes->results[i]->shape);
        if (shapes->updated[i] >= 0)
            plan->buffers[shapes->updated[i]].updated_by = rl_result_buffer(plan, i);
    }
    rl_lowering l = {plan, &plan->program, RL_TAKE(plan->arena, rl_lowered *, shapes->count),
                     RL_TAKE(plan->arena, rl_stored, shapes->count), .copies = 1};
    rl_map_stage *stages[RIDGE_MAX_RESULTS] = {0};
    for (int i = 0; i < shapes->result_count; i++)
        lower_result(&l, stages, i);
}
