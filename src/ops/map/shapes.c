#include "ops/map/shapes.h"

#include "os/compat.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct inference {
    rl_arena *arena;
    rl_shapes shapes;
    rl_expr **temporaries;
    rl_program constants;
} inference;

static const int64_t most_weight = 1 << 30;

int rl_outer_axis(const rl_expr *outer, const rl_expr *argument, int axis) {
    if (outer->ast->opcode != RL_AST_REDUCE)
        return axis + (int)(outer->shape.ndim - argument->shape.ndim);
    if (outer->axes >> axis & 1)
        return -1;
    return outer->keeps_axes ? axis : axis - __builtin_popcount(outer->axes & ((1U << axis) - 1));
}

int64_t rl_reduced_count(const rl_expr *reduction) {
    const ridge_array *shape = &reduction->arguments[0]->shape;
    int64_t count = 1;
    for (int axis = 0; axis < shape->ndim; axis++)
        count *= reduction->axes >> axis & 1 ? shape->shape[axis] : 1;
    return count;
}

static int find_argument(const rl_shapes *shapes, const char *name) {
    for (int i = 0; i < shapes->argument_count; i++)
        if (!strcmp(shapes->arguments[i].name, name))
            return i;
    return -1;
}

static const rl_literal *find_constant(const inference *in, const rl_ast *ast) {
    const ridge_query *query = in->shapes.query;
    const rl_literal *literal =
        rl_find_parameter(query->parameters, query->parameter_count, ast->name);
    if (literal)
        return literal;
    rl_guess guess = {.name = ast->name};
    for (int i = 0; i < in->shapes.argument_count; i++)
        rl_consider(&guess, in->shapes.arguments[i].name);
    for (int i = 0; i < query->parameter_count; i++)
        rl_consider(&guess, query->parameters[i].name);
    for (int i = 0; i < query->script.temporaries.count && in->temporaries[i]; i++)
        rl_consider(&guess, query->script.temporaries.at[i].name);
    rl_reject_name(in->arena, ast->span, "name", &guess);
}

/* ---- Offsets, axes and other constants ---- */

static rl_value constant_value(inference *in, const rl_ast *ast, const char *role) {
    const bool is_array = ast->opcode == RL_AST_NAME && find_argument(&in->shapes, ast->name) >= 0;
    if (is_array || ast->opcode == RL_AST_NULL_LITERAL || ast->opcode == RL_AST_REDUCE ||
        ast->opcode >= RL_AST_TEMPORARY)
        rl_reject(in->arena, ast->span,
                  "%s must be made of numbers and parameters, which %.*s is not", role,
                  RL_QUOTE(ast->span));
    if (!in->constants.count)
        rl_start_program(&in->constants, in->arena);
    if (!ast->count)
        return rl_literal_value(&in->constants, ast->opcode == RL_AST_NAME ? find_constant(in, ast)
                                                                           : &ast->literal);
    rl_value arguments[RL_COUNT(ast->arguments)];
    for (int i = 0; i < ast->count; i++)
        arguments[i] = constant_value(in, ast->arguments[i], role);
    return rl_apply(&in->constants, ast, arguments);
}

static int64_t constant_integer(inference *in, const rl_ast *ast, const char *role) {
    const rl_value value = constant_value(in, ast, role);
    const bool is_number =
        value.kind != RL_TEXT && !value.logical && !value.null && !value.overflow;
    const int node = is_number ? rl_convert(&in->constants, value.node, RL_DTYPE_F64) : RL_NEVER;
    const double real = in->constants.nodes[node].constant.real;
    if (!is_number || real != trunc(real))
        rl_reject(in->arena, ast->span, "%s must be an integer, which %.*s is not", role,
                  RL_QUOTE(ast->span));
    return (int64_t)fmax(fmin(real, 0x1p62), -0x1p62);
}

static const char *axes_word(int64_t count) {
    return count == 1 ? "axis" : "axes";
}

static int axis_among(inference *in, const rl_ast *ast, int64_t ndim, rl_span owner) {
    const int64_t axis = constant_integer(in, ast, "an axis");
    if (axis < -ndim || axis >= ndim)
        rl_reject(in->arena, ast->span,
                  "axis %" PRId64 " is out of range, as %.*s has %" PRId64 " %s", axis,
                  RL_QUOTE(owner), ndim, axes_word(ndim));
    return (int)(axis < 0 ? axis + ndim : axis);
}

/* ---- Broadcasting ---- */

/* False if they do not go together. */
static bool broadcast_with(ridge_array *shape, const ridge_array *other) {
    ridge_array both = {.type = RIDGE_U8, .ndim = rl_max(shape->ndim, other->ndim)};
    for (int64_t back = 1; back <= both.ndim; back++) {
        const int64_t a = back <= shape->ndim ? shape->shape[shape->ndim - back] : 1;
        const int64_t b = back <= other->ndim ? other->shape[other->ndim - back] : 1;
        if (a != b && a != 1 && b != 1)
            return false;
        both.shape[both.ndim - back] = a == 1 ? b : a;
    }
    *shape = both;
    return true;
}

static void inherit_halo(rl_expr *e, const rl_expr *argument) {
    for (int axis = 0; axis < argument->shape.ndim; axis++) {
        const int own = rl_outer_axis(e, argument, axis);
        if (own < 0)
            continue;
        const int64_t offset = e->offsets ? e->offsets[axis] : 0;
        const bool repeats_an_edge =
            argument->shape.shape[axis] == 1 && (argument->before[axis] || argument->after[axis]);
        e->before[own] = rl_max(e->before[own], repeats_an_edge ? e->shape.shape[own]
                                                                : argument->before[axis] - offset);
        e->after[own] = rl_max(e->after[own], argument->after[axis] + offset);
        e->halo[own] = rl_max(e->halo[own], argument->halo[axis] + rl_abs(offset));
    }
}

static void inherit_order(rl_expr *e, const rl_expr *argument) {
    for (int axis = 0; axis < argument->shape.ndim; axis++)
        if (rl_outer_axis(e, argument, axis) >= 0)
            e->shape.strides[rl_outer_axis(e, argument, axis)] = argument->shape.strides[axis];
    e->largest = argument->largest;
}

static void broadcast(inference *in, rl_expr *e) {
    e->shape = (ridge_array){.type = RIDGE_U8};
    for (int i = 0; i < e->ast->count; i++) {
        const ridge_array *own = &e->arguments[i]->shape;
        if (broadcast_with(&e->shape, own))
            continue;
        int other = 0;
        while (broadcast_with(&(ridge_array[]){*own}[0], &e->arguments[other]->shape))
            other++;
        const rl_span span = e->ast->arguments[i]->span;
        rl_reject(in->arena, span, "%.*s has the shape %s, which does not go with %s of %.*s",
                  RL_QUOTE(span), rl_format_shape(own).text,
                  rl_format_shape(&e->arguments[other]->shape).text,
                  RL_QUOTE(e->ast->arguments[other]->span));
    }
    rl_check_in_attempt(in->arena, rl_check_shape(in->arena->context, "the result", &e->shape));
    memset(e->before, 0, sizeof e->before);
    memset(e->after, 0, sizeof e->after);
    memset(e->halo, 0, sizeof e->halo);
    e->largest = 0;
    for (int i = 0; i < e->ast->count; i++) {
        const rl_expr *argument = e->arguments[i];
        inherit_halo(e, argument);
        if (argument->largest > e->largest &&
            rl_element_count(&argument->shape) == rl_element_count(&e->shape))
            inherit_order(e, argument);
    }
}

static ridge_array shape_of_all_arrays(inference *in, const rl_ast *asker) {
    ridge_array shape = {.type = RIDGE_U8};
    for (int i = 0; i < in->shapes.argument_count; i++)
        if (in->shapes.is_used[i] && !broadcast_with(&shape, &in->shapes.arguments[i].array))
            rl_reject(in->arena, asker->span,
                      "%.*s needs the arrays to broadcast to one shape, and they do not",
                      RL_QUOTE(asker->span));
    rl_check_in_attempt(in->arena, rl_check_shape(in->arena->context, "the result", &shape));
    return shape;
}

static void shape_index(inference *in, rl_expr *e, const ridge_array *around) {
    const rl_ast *given = e->ast->list.at->ast;
    const int64_t axis = constant_integer(in, given, "an axis");
    const bool has_axis = axis >= -around->ndim && axis < around->ndim;
    const bool is_long = has_axis && around->shape[axis < 0 ? axis + around->ndim : axis] != 1;
    e->shape = is_long || (has_axis && rl_element_count(around) == 1)
                   ? *around
                   : shape_of_all_arrays(in, e->ast);
    static const char owner[] = "the expression around it";
    e->axes = 1U << axis_among(in, given, e->shape.ndim, (rl_span){owner, 0, sizeof owner - 1});
}

/* index() has the shape of the statement, or the argument of a reduction or of offsets, that it is
 * in. If that has no such axis, it has the shape of all the arrays together. */
static void settle(inference *in, rl_expr *e, const ridge_array *around) {
    if (!e->awaits_shape)
        return;
    e->awaits_shape = false;
    for (int i = 0; i < e->ast->count; i++)
        settle(in, e->arguments[i], around);
    if (e->ast->opcode == RL_AST_INDEX)
        shape_index(in, e, around);
    else
        broadcast(in, e);
}

static rl_expr *settled(inference *in, rl_expr *e) {
    const ridge_array around = e->shape;
    settle(in, e, &around);
    return e;
}

/* ---- Names, neighbours and reductions ---- */

static void shape_name(inference *in, rl_expr *e) {
    e->argument = find_argument(&in->shapes, e->ast->name);
    if (e->argument < 0) {
        e->literal = find_constant(in, e->ast);
        return;
    }
    for (int i = e->argument + 1; i < in->shapes.argument_count; i++)
        if (!strcmp(in->shapes.arguments[i].name, e->ast->name))
            rl_reject(in->arena, e->ast->span, "two arguments are named \"%.100s\"", e->ast->name);
    e->shape = in->shapes.arguments[e->argument].array;
    e->shape.data = NULL;
    e->shape.type = RIDGE_U8;
    e->largest = rl_element_count(&e->shape);
}

static void shape_neighbour(inference *in, rl_expr *e) {
    rl_expr *array = settled(in, e->arguments[0]);
    const rl_items *given = &e->ast->list;
    const int64_t ndim = array->shape.ndim;
    if (given->count != ndim)
        rl_reject(in->arena, e->ast->span,
                  "%.*s has %" PRId64 " %s, and needs an offset for each, but has %d",
                  RL_QUOTE(e->ast->arguments[0]->span), ndim, axes_word(ndim), given->count);
    e->offsets = RL_TAKE(in->arena, int64_t, RIDGE_MAX_DIMS);
    for (int axis = 0; axis < ndim; axis++) {
        e->offsets[axis] = constant_integer(in, given->at[axis].ast, "an offset");
        if (e->offsets[axis] < -RIDGE_MAX_OFFSET || e->offsets[axis] > RIDGE_MAX_OFFSET)
            rl_reject(in->arena, given->at[axis].ast->span, "an offset is limited to %d either way",
                      RIDGE_MAX_OFFSET);
        array->has_neighbours |= e->offsets[axis] != 0;
    }
    broadcast(in, e);
}

static void read_axes(inference *in, rl_expr *e, const rl_item *option) {
    const rl_items one = {(rl_item *)option, 1};
    const rl_items *axes = option->ast->opcode == RL_AST_TUPLE ? &option->ast->list : &one;
    e->has_axis = true;
    e->axes = 0;
    for (int i = 0; i < axes->count; i++) {
        const rl_ast *given = axes->at[i].ast;
        const int axis =
            axis_among(in, given, e->arguments[0]->shape.ndim, e->ast->arguments[0]->span);
        if (e->axes >> axis & 1)
            rl_reject(in->arena, given->span, "axis %d is given twice", axis);
        e->axes |= 1U << axis;
    }
}

static void shape_reduction(inference *in, rl_expr *e) {
    rl_expr *argument = settled(in, e->arguments[0]);
    if (e->ast->detail == RL_REDUCE_COUNT && argument->ast->opcode == RL_AST_LITERAL)
        argument->shape = shape_of_all_arrays(in, e->ast);
    e->axes = (1U << argument->shape.ndim) - 1;
    for (int i = 0; i < e->ast->list.count; i++) {
        const rl_item *option = &e->ast->list.at[i];
        if (!strcasecmp(option->name, "axis"))
            read_axes(in, e, option);
        else if (!strcasecmp(option->name, "ddof"))
            e->ddof = constant_integer(in, option->ast, "ddof");
        else
            e->keeps_axes = constant_integer(in, option->ast, "keepdims");
    }
    for (int axis = 0; axis < argument->shape.ndim; axis++)
        if (e->keeps_axes || !(e->axes >> axis & 1))
            e->shape.shape[e->shape.ndim++] = e->axes >> axis & 1 ? 1 : argument->shape.shape[axis];
    inherit_halo(e, argument);
    inherit_order(e, argument);
}

static rl_expr *infer(inference *in, const rl_ast *ast) {
    if (ast->opcode == RL_AST_TEMPORARY)
        return in->temporaries[ast->detail];
    rl_expr *e = RL_TAKE(in->arena, rl_expr, 1);
    e->ast = ast;
    e->shape.type = RIDGE_U8;
    e->weight = 1;
    e->argument = e->result_axis = -1;
    for (int i = 0; i < ast->count; i++) {
        e->arguments[i] = infer(in, ast->arguments[i]);
        e->weight = rl_min(e->weight + e->arguments[i]->weight, most_weight);
    }
    e->number = in->shapes.count;
    RL_APPEND(in->arena, in->shapes.all, in->shapes.count, e);
    switch (ast->opcode) {
    case RL_AST_NULL_LITERAL:
        rl_reject(in->arena, ast->span, "an array cannot hold NULL; use nan");
    case RL_AST_LITERAL:
        e->literal = &ast->literal;
        break;
    case RL_AST_NAME:
        shape_name(in, e);
        break;
    case RL_AST_INDEX:
        e->awaits_shape = true;
        break;
    case RL_AST_NEIGHBOUR:
        shape_neighbour(in, e);
        break;
    case RL_AST_REDUCE:
        shape_reduction(in, e);
        break;
    default:
        broadcast(in, e);
        for (int i = 0; i < ast->count; i++)
            e->awaits_shape |= e->arguments[i]->awaits_shape;
    }
    return e;
}

static void mark_used(rl_shapes *shapes, const rl_ast *ast) {
    const int argument = ast->opcode == RL_AST_NAME ? find_argument(shapes, ast->name) : -1;
    if (argument >= 0)
        shapes->is_used[argument] = true;
    for (int i = 0; i < ast->count; i++)
        mark_used(shapes, ast->arguments[i]);
}

static int find_updated(inference *in, int result, const char *name) {
    rl_shapes *shapes = &in->shapes;
    ridge_context *context = in->arena->context;
    const int argument = find_argument(shapes, name);
    if (argument < 0)
        rl_give_up(
            in->arena,
            RL_REFUSE(context, "update names \"%.100s\", which is not among the arrays", name));
    for (int i = 0; i < result; i++)
        if (shapes->updated[i] == argument)
            rl_give_up(in->arena, RL_REFUSE(context, "update names \"%.100s\" twice", name));
    shapes->is_used[argument] = true;
    return argument;
}

static void check_update(inference *in, int result) {
    const rl_span span = in->shapes.query->script.results.at[result].ast->span;
    const ridge_array *own = &in->shapes.results[result]->shape;
    const ridge_argument *updated = &in->shapes.arguments[in->shapes.updated[result]];
    if (!rl_same_shape(own, &updated->array))
        rl_reject(in->arena, span,
                  "the shape of %.*s is %s, so it cannot update %.100s, which is %s",
                  RL_QUOTE(span), rl_format_shape(own).text, updated->name,
                  rl_format_shape(&updated->array).text);
}

rl_shapes rl_infer_shapes(rl_arena *arena, const ridge_query *query,
                          const ridge_argument *arguments, int count,
                          const ridge_map_options *options) {
    const rl_items *temporaries = &query->script.temporaries, *results = &query->script.results;
    inference in = {
        arena,
        {query, arguments, count, RL_TAKE(arena, bool, count), .result_count = results->count},
        RL_TAKE(arena, rl_expr *, temporaries->count)};
    for (int i = 0; i < temporaries->count; i++)
        mark_used(&in.shapes, temporaries->at[i].ast);
    for (int i = 0; i < results->count; i++) {
        mark_used(&in.shapes, results->at[i].ast);
        in.shapes.updated[i] =
            options->update_count ? find_updated(&in, i, options->update[i]) : -1;
    }
    for (int i = 0; i < temporaries->count; i++)
        in.temporaries[i] = settled(&in, infer(&in, temporaries->at[i].ast));
    for (int i = 0; i < results->count; i++) {
        in.shapes.results[i] = settled(&in, infer(&in, results->at[i].ast));
        if (options->update_count)
            check_update(&in, i);
    }
    return in.shapes;
}
