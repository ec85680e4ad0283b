/* The calls on an expression over arrays: their arguments checked, and a plan found or made. */
#include "cpu/detect.h"
#include "ops/map/map.h"

#include <inttypes.h>
#include <string.h>

typedef struct request {
    ridge_query *query;
    const ridge_argument *arguments;
    int64_t count;
    const ridge_array *outs; /* NULL only to describe. */
    ridge_map_options options;
    rl_cached_plan *cached;
} request;

int64_t ridge_map_result_count(const ridge_query *expression) {
    return expression ? expression->script.results.count : 0;
}

static const char *flaw_of(const ridge_map_options *options, int64_t results) {
    if (options->border == RIDGE_BORDER_VALID || (unsigned)options->border > RIDGE_BORDER_KEEP)
        return "options->border is not one of an expression's";
    if (options->fill != 0 && options->border != RIDGE_BORDER_CONSTANT)
        return "a fill value needs the constant border";
    if (options->steps < 0)
        return "options->steps is negative";
    if (!options->update_count && options->steps > 1)
        return "steps need update, which names the array that each result replaces";
    if (!options->update_count && options->border == RIDGE_BORDER_KEEP)
        return "the keep border needs update, which names the array whose edges are kept";
    if (options->update_count && options->update_count != results)
        return "update must name one array for each result";
    for (int64_t i = 0; i < options->update_count; i++)
        if (!options->update || !options->update[i])
            return "options->update has a NULL name";
    if (!options->origin != !options->whole_shape)
        return "options->origin and options->whole_shape go together";
    return NULL;
}

static ridge_status check_request(request *r, int64_t result_count,
                                  const ridge_map_options *options) {
    ridge_context *context = r->query->context;
    if (!rl_is_expression(r->query))
        return RL_REFUSE(context, "this is a query, not an expression from ridge_map_parse");
    if (result_count != ridge_map_result_count(r->query))
        return RL_REFUSE(
            context, "the expression has %" PRId64 " results, but there are outputs for %" PRId64,
            ridge_map_result_count(r->query), result_count);
    if (r->count < 0 || r->count > RIDGE_MAX_COLUMNS || (r->count && !r->arguments))
        return RL_REFUSE(context, "arguments is NULL, or count is not from 0 to %d",
                         RIDGE_MAX_COLUMNS);
    RL_TRY(rl_read_sized(context, "options", &r->options, sizeof r->options, options));
    const char *flaw = flaw_of(&r->options, result_count);
    if (flaw)
        return RL_REFUSE(context, "%s", flaw);
    for (const ridge_argument *argument = r->arguments; argument < r->arguments + r->count;
         argument++) {
        if (!argument->name)
            return RL_REFUSE(context, "an argument has no name");
        RL_TRY(rl_check_any_input(context, argument->name, &argument->array));
        if (argument->is_bool && argument->array.type != RIDGE_U8)
            return RL_REFUSE(context, "%s holds truth values, so it must be u8", argument->name);
    }
    return RIDGE_OK;
}

/* ---- Plans ---- */

static bool same_layout(const ridge_array *a, const ridge_array *b) {
    bool is_same = a->type == b->type && a->ndim == b->ndim;
    for (int64_t axis = 0; is_same && axis < a->ndim; axis++)
        is_same = a->shape[axis] == b->shape[axis] && a->strides[axis] == b->strides[axis];
    return is_same;
}

static bool same_options(const ridge_map_options *a, const ridge_map_options *b) {
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): fills are equal by bits. */
    bool is_same = a->border == b->border && !memcmp(&a->fill, &b->fill, sizeof a->fill) &&
                   a->update_count == b->update_count && !a->origin && !b->origin;
    for (int64_t i = 0; is_same && i < a->update_count; i++)
        is_same = !strcmp(a->update[i], b->update[i]);
    return is_same;
}

static bool is_planned_for(const rl_map_plan *plan, const request *r) {
    if (!plan || plan->shapes.argument_count != r->count ||
        !same_options(&plan->options, &r->options))
        return false;
    for (int64_t i = 0; i < r->count; i++) {
        const ridge_argument *known = &plan->shapes.arguments[i], *given = &r->arguments[i];
        if (!same_layout(&known->array, &given->array) ||
            known->array.memory != given->array.memory || !known->is_bool != !given->is_bool ||
            strcmp(known->name, given->name) != 0)
            return false;
    }
    for (int i = 0; r->outs && i < plan->shapes.result_count; i++)
        if (!same_layout(&plan->outs[i], &r->outs[i]))
            return false;
    return true;
}

static void *copy_of(rl_arena *arena, const void *items, int64_t count, size_t size) {
    return count ? memcpy(rl_take(arena, count * (int64_t)size), items, (size_t)count * size)
                 : NULL;
}

static const char *copy_of_name(rl_arena *arena, const char *name) {
    return rl_take_text(arena, name, (int64_t)strlen(name));
}

static void check_block(const rl_map_plan *plan) {
    const ridge_array *shape = &plan->shapes.results[0]->shape;
    for (int i = 1; i < plan->shapes.result_count; i++)
        if (!rl_same_shape(shape, &plan->shapes.results[i]->shape))
            rl_give_up(plan->arena, RL_REFUSE(plan->context,
                                              "to be cut into blocks, the results need one shape"));
    for (int axis = 0; axis < shape->ndim && plan->options.origin; axis++)
        if (plan->options.whole_shape[axis] < 1 || plan->options.whole_shape[axis] > INT64_MAX / 4)
            rl_give_up(
                plan->arena,
                RL_REFUSE(plan->context, "options->whole_shape has a length that is out of range"));
}

static void make_plan(void *argument) {
    const request *r = argument;
    rl_arena *arena = &r->cached->planning;
    rl_map_plan *plan = RL_TAKE(arena, rl_map_plan, 1);
    const ridge_border border = r->options.border;
    *plan = (rl_map_plan){arena, &r->cached->generating, arena->context, r->options,
                          border == RIDGE_BORDER_KEEP ? RIDGE_BORDER_REPLICATE
                                                      : rl_max(border, RIDGE_BORDER_CONSTANT)};
    const char **update = RL_TAKE(arena, const char *, r->options.update_count);
    for (int64_t i = 0; i < r->options.update_count; i++)
        update[i] = copy_of_name(arena, r->options.update[i]);
    plan->options.update = update;
    ridge_argument *arguments = copy_of(arena, r->arguments, r->count, sizeof *arguments);
    for (int64_t i = 0; i < r->count; i++) {
        arguments[i].name = copy_of_name(arena, arguments[i].name);
        arguments[i].is_bool = arguments[i].is_bool != 0;
    }
    plan->shapes = rl_infer_shapes(arena, r->query, arguments, (int)r->count, &plan->options);
    plan->outs = copy_of(arena, r->outs, r->outs ? plan->shapes.result_count : 0, sizeof *r->outs);
    if (plan->options.origin) {
        check_block(plan);
        rl_align_indices(plan);
    }
    rl_lower_script(plan);
    if (plan->outs) {
        rl_coalesce(plan);
        rl_plan_stages(plan);
        rl_plan_jobs(plan);
    }
    r->cached->plan = plan;
}

static ridge_status find_plan(request *r) {
    r->cached = r->outs ? &r->query->running_plan : &r->query->described_plan;
    if (is_planned_for(r->cached->plan, r))
        return RIDGE_OK;
    rl_forget_plan(r->cached);
    RL_TRY(rl_detect_isa(r->query->context));
    return rl_attempt(&r->cached->planning, make_plan, r);
}

/* ---- Calls ---- */

ridge_status ridge_map_describe(ridge_query *expression, const ridge_argument *arguments,
                                int64_t count, ridge_argument *results, int64_t result_count,
                                const ridge_map_options *options) {
    if (!expression)
        return RIDGE_ERROR_ARGUMENT;
    if (!results)
        return RL_REFUSE(expression->context, "out is NULL");
    request r = {expression, arguments, count};
    RL_TRY(check_request(&r, result_count, options));
    RL_TRY(find_plan(&r));
    memcpy(results, r.cached->plan->results, (size_t)result_count * sizeof *results);
    return RIDGE_OK;
}

ridge_status ridge_map_shape(ridge_query *expression, const ridge_argument *arguments,
                             int64_t count, ridge_argument *out) {
    return ridge_map_describe(expression, arguments, count, out, 1, NULL);
}

typedef struct survey {
    rl_map_plan *plan;
    ridge_dependence *axes;
} survey;

static void find_dependences(void *argument) {
    const survey *s = argument;
    check_block(s->plan);
    rl_find_dependences(s->plan, s->axes);
}

ridge_status ridge_map_dependences(ridge_query *expression, const ridge_argument *arguments,
                                   int64_t count, ridge_dependence *axes,
                                   const ridge_map_options *options) {
    if (!expression)
        return RIDGE_ERROR_ARGUMENT;
    if (!axes && count)
        return RL_REFUSE(expression->context, "axes is NULL");
    request r = {expression, arguments, count};
    RL_TRY(check_request(&r, ridge_map_result_count(expression), options));
    RL_TRY(find_plan(&r));
    const ridge_status status =
        rl_attempt(&r.cached->planning, find_dependences, &(survey){r.cached->plan, axes});
    rl_forget_plan(r.cached);
    return status;
}

static bool is_same_array(const ridge_array *a, const ridge_array *b) {
    ridge_array retyped = *a;
    retyped.type = b->type;
    return a->data == b->data && rl_size_of(a->type) == rl_size_of(b->type) &&
           same_layout(&retyped, b);
}

/* *aliased gets a bit for each output that is one of the arguments. */
static ridge_status check_apart(const request *r, unsigned *aliased) {
    ridge_context *context = r->query->context;
    const rl_shapes *shapes = &r->cached->plan->shapes;
    for (int result = 0; result < shapes->result_count; result++) {
        const ridge_array *out = &r->outs[result];
        for (int i = 0; i < result; i++)
            RL_TRY(rl_check_apart(context, "out", out, "another output", &r->outs[i]));
        for (int64_t i = 0; i < r->count; i++) {
            const ridge_argument *argument = &r->arguments[i];
            if (shapes->is_used[i] && argument->array.data == out->data &&
                is_same_array(&argument->array, out))
                *aliased |= 1U << result;
            else if (shapes->is_used[i])
                RL_TRY(rl_check_apart(context, "out", out, argument->name, &argument->array));
        }
    }
    return RIDGE_OK;
}

static ridge_status run(request *r, int64_t out_count, const ridge_map_options *options) {
    ridge_context *context = r->query->context;
    RL_TRY(check_request(r, out_count, options));
    for (int64_t i = 0; i < out_count; i++)
        RL_TRY(rl_check_any_output(context, "out", r->outs ? &r->outs[i] : NULL));
    RL_TRY(find_plan(r));
    unsigned aliased = 0;
    RL_TRY(check_apart(r, &aliased));
    return (context->settings.verify ? rl_run_and_verify : rl_run_plan)(
        r->cached->plan, r->arguments, r->outs, rl_max(r->options.steps, 1), aliased);
}

ridge_status ridge_map_run(ridge_query *expression, const ridge_argument *arguments, int64_t count,
                           const ridge_array *outs, int64_t out_count,
                           const ridge_map_options *options) {
    if (!expression)
        return RIDGE_ERROR_ARGUMENT;
    ridge_context *context = expression->context;
    RL_TRY(rl_begin(context, "map"));
    request r = {expression, arguments, count, outs};
    const ridge_status status = rl_finish(context, run(&r, out_count, options), NULL);
    context->call.elements = NULL;
    return status;
}

ridge_status ridge_map(ridge_query *expression, const ridge_argument *arguments, int64_t count,
                       const ridge_array *out) {
    return ridge_map_run(expression, arguments, count, out, 1, NULL);
}
