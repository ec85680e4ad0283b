#include "ops/map/nest.h"

typedef struct instance {
    struct instance *next;
    int value;
} instance;

/* What is known of a node. */
typedef struct facts {
    bool is_known;
    rl_variables variables;
    int depth; /* The longest chain of reductions that ends in it. */
    instance *instances;
} facts;

typedef struct builder {
    rl_arena *arena;
    const rl_map_plan *plan;
    rl_variables resident;
    facts *facts;
    int *reductions, reduction_count; /* The nodes of all that the stage has. */
    rl_nest nest;
} builder;

static const facts *study(builder *b, int index) {
    const rl_map_plan *plan = b->plan;
    const rl_node *node = &plan->program.nodes[index];
    facts *own = &b->facts[index];
    if (own->is_known)
        return own;
    own->is_known = true;
    for (int i = 0; i < RL_COUNT(node->arguments); i++) {
        const facts *argument = study(b, node->arguments[i]);
        own->variables |= argument->variables;
        own->depth = (int)rl_max(own->depth, argument->depth);
    }
    if (node->op == RL_OP_LOAD)
        own->variables = rl_variables_of(&plan->tensors[plan->accesses[node->detail].tensor]);
    if (node->op == RL_OP_INDEX)
        own->variables = rl_bit(node->detail);
    if (node->op == RL_OP_INSIDE)
        own->variables = plan->interiors[node->detail].variables;
    if (node->op == RL_OP_REDUCE) {
        const rl_reducer *reducer = &plan->reducers[node->detail];
        own->variables = (own->variables & ~reducer->bound) | rl_bit(reducer->block);
        own->depth++;
        RL_APPEND(b->arena, b->reductions, b->reduction_count, index);
    }
    return own;
}

static int find_value(const builder *b, int node, const rl_scope *scope) {
    for (const instance *known = b->facts[node].instances; known; known = known->next)
        if (b->nest.values[known->value].scope == scope)
            return known->value;
    return -1;
}

static int add_value(builder *b, int node, rl_scope *scope, const int arguments[3]) {
    rl_nest *nest = &b->nest;
    RL_APPEND(
        b->arena, nest->values, nest->value_count,
        (rl_nest_value){
            node, {arguments[0], arguments[1], arguments[2]}, b->facts[node].variables, scope});
    instance *made = RL_TAKE(b->arena, instance, 1);
    *made = (instance){b->facts[node].instances, nest->value_count - 1};
    b->facts[node].instances = made;
    return made->value;
}

static rl_scope *open_scope(builder *b, rl_scope *parent, rl_variables bound) {
    rl_scope *scope = RL_TAKE(b->arena, rl_scope, 1);
    *scope =
        (rl_scope){parent, bound, bound & ~b->resident, bound | (parent ? parent->variables : 0)};
    return scope;
}

/* Only now does it join its parent, after all that was hoisted out of it. */
static void close_scope(builder *b, rl_scope *scope) {
    RL_APPEND(b->arena, scope->parent->statements, scope->parent->statement_count,
              (rl_statement){.loop = scope});
}

static int place(builder *b, int node, rl_scope *scope);

static bool share_a_loop(const builder *b, int one, int other) {
    const rl_node *nodes = b->plan->program.nodes;
    const rl_reducer *reducers = b->plan->reducers;
    return reducers[nodes[one].detail].bound == reducers[nodes[other].detail].bound &&
           b->facts[one].variables == b->facts[other].variables &&
           b->facts[one].depth == b->facts[other].depth;
}

static void add_loop(builder *b, int node, rl_scope *home) {
    const rl_node *nodes = b->plan->program.nodes;
    const rl_reducer *reducer = &b->plan->reducers[nodes[node].detail];
    rl_scope *loop = open_scope(b, home, reducer->bound);
    loop->is_split = reducer->block >= 0;
    for (int i = 0; i < b->reduction_count; i++) {
        const int sibling = b->reductions[i];
        if (!share_a_loop(b, node, sibling))
            continue;
        const int value =
            add_value(b, sibling, home, (int[3]){place(b, nodes[sibling].arguments[0], loop)});
        RL_APPEND(b->arena, loop->reductions, loop->reduction_count, value);
    }
    close_scope(b, loop);
}

/* The node's value as `scope` sees it. */
static int place(builder *b, int node, rl_scope *scope) {
    if (node <= RL_ALWAYS)
        return node;
    rl_scope *home = scope;
    while (home->parent && !(home->iterated & b->facts[node].variables))
        home = home->parent;
    const int known = find_value(b, node, home);
    if (known >= 0)
        return known;
    const rl_node *own = &b->plan->program.nodes[node];
    if (own->op == RL_OP_REDUCE) {
        add_loop(b, node, home);
        return find_value(b, node, home);
    }
    int arguments[3];
    for (int i = 0; i < RL_COUNT(arguments); i++)
        arguments[i] = place(b, own->arguments[i], home);
    const int value = add_value(b, node, home, arguments);
    RL_APPEND(b->arena, home->statements, home->statement_count, (rl_statement){value});
    return value;
}

rl_nest rl_build_nest(rl_arena *arena, const rl_map_plan *plan, const rl_map_stage *stage,
                      rl_variables resident) {
    builder b = {arena, plan, resident, RL_TAKE(arena, facts, plan->program.count)};
    rl_nest *nest = &b.nest;
    nest->storing = nest->root = open_scope(&b, NULL, stage->parallel);
    for (int node = RL_NEVER; node <= RL_ALWAYS; node++)
        add_value(&b, node, nest->root, (int[3]){0});
    for (int i = 0; i < stage->store_count; i++)
        study(&b, stage->stores[i].node);
    if (stage->domain & ~stage->parallel)
        nest->storing = open_scope(&b, nest->root, stage->domain & ~stage->parallel);
    nest->stored = RL_TAKE(arena, int, stage->store_count);
    for (int i = 0; i < stage->store_count; i++)
        nest->stored[i] = place(&b, stage->stores[i].node, nest->storing);
    if (nest->storing != nest->root)
        close_scope(&b, nest->storing);
    return *nest;
}
