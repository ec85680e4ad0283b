/* Which shell is around each, and which overlap. Each shell searches a tree of them all for the
 * least that holds it. Larger ones than that need no test: if one of them cut this shell it would
 * cut the holder too, whose own search finds that. So deep nests cost no more than flat ones. */
#include "ops/mesh/solid.h"

/* A shell that has crossed this many stops searching, or a heap of them would take square time. */
enum { MOST_CROSSINGS = 4 };

typedef struct nesting {
    rl_solid *solid;
    rl_obb_forest tree; /* Of the shells that have a volume, which is their weight. */
} nesting;

typedef struct search {
    nesting *nesting;
    rl_worker *worker;
    uint32_t index;
    rl_shell *shell;
    double tolerance;
    int crossings;
} search;

static void search_below(search *s, rl_obb_node *node) {
    rl_obb_forest *tree = &s->nesting->tree;
    rl_shell *shell = s->shell;
    if (s->crossings == MOST_CROSSINGS || !rl_is_lighter(tree, s->index, node->heaviest) ||
        (shell->parent != RL_NONE && (shell->relation == RL_COINCIDENT ||
                                      rl_is_lighter(tree, shell->parent, node->lightest))) ||
        !rl_obbs_may_meet(&tree->boxes[s->index], &node->box, -s->tolerance) ||
        rl_should_stop(s->worker))
        return;
    if (node->count > 1) {
        rl_obb_node *children = rl_obb_children(tree, node);
        const bool lighter = rl_is_lighter(tree, children[1].lightest, children[0].lightest);
        search_below(s, &children[lighter]);
        search_below(s, &children[!lighter]);
        return;
    }
    const uint32_t other = node->lightest;
    const rl_relation relation = rl_relate_shells(s->nesting->solid, s->index, other, s->worker);
    if (relation == RL_CROSSING) {
        if (!s->crossings++)
            shell->overlaps = other;
    } else if (relation != RL_OUTSIDE) {
        shell->parent = other;
        shell->relation = relation;
    }
}

static void find_parent(void *argument, uint32_t index, rl_worker *worker) {
    nesting *n = argument;
    search s = {n, worker, index, &n->solid->shells[index]};
    if (!s.shell->has_volume)
        return;
    s.tolerance = rl_shell_tolerance(n->solid, index);
    search_below(&s, n->tree.nodes);
}

static ridge_status find_parents(rl_solid *solid) {
    const uint32_t shells = solid->shell_count;
    nesting n = {solid, {.node_count = 1}};
    rl_obb *boxes;
    double *weights;
    uint32_t count = 0;
    RL_ARENA_ALLOC(&solid->arena, boxes, shells);
    RL_ARENA_ALLOC(&solid->arena, weights, shells);
    RL_ARENA_ALLOC(&solid->arena, n.tree.items, shells);
    RL_ARENA_ALLOC(&solid->arena, n.tree.keys, shells);
    RL_ARENA_ALLOC(&solid->arena, n.tree.nodes, 2 * (int64_t)shells);
    for (uint32_t s = 0; s < shells; s++) {
        RL_TRY(rl_poll_at(solid->team, s));
        boxes[s] = solid->clusters.nodes[s].box;
        weights[s] = fabs(solid->shells[s].sums.terms[RL_DETERMINANT]);
        if (solid->shells[s].has_volume)
            n.tree.items[count++] = s;
    }
    if (!count)
        return RIDGE_OK;
    n.tree.boxes = boxes;
    n.tree.weights = weights;
    rl_set_obb_node(&n.tree, 0, count, n.tree.nodes);
    return rl_for_each(solid->team, find_parent, &n, shells,
                       1 + (uint32_t)rl_min(shells / 256, 255));
}

static void set_overlap(rl_shell *shells, uint32_t a, uint32_t b) {
    if (shells[a].overlaps == RL_NONE)
        shells[a].overlaps = b;
    if (shells[b].overlaps == RL_NONE)
        shells[b].overlaps = a;
}

/* Given its parent's depth. */
static void set_depth(const rl_solid *solid, uint32_t index) {
    rl_shell *shells = solid->shells;
    rl_shell *shell = &shells[index];
    rl_shell *parent = shell->parent == RL_NONE ? NULL : &shells[shell->parent];
    shell->depth = parent ? parent->depth + 1 : 0;
    bool is_insert = false;
    if (parent) {
        const bool is_in_cavity = parent->depth % 2;
        const bool is_wound_alike = rl_is_inward(shell) == rl_is_inward(parent);
        /* A body may fill a cavity exactly. Any other pair that coincides is a duplicate. */
        is_insert = shell->relation == RL_COINCIDENT && is_in_cavity && !is_wound_alike;
        if (shell->relation == RL_COINCIDENT && !is_insert) {
            set_overlap(shells, index, shell->parent);
            shell->depth--;
        }
        /* Neither its winding nor a wall makes this one a cavity, so it is a body sunk in another.
         */
        if (shell->relation == RL_FLUSH && !is_in_cavity && is_wound_alike &&
            !solid->ignores_winding) {
            set_overlap(shells, index, shell->parent);
            shell->depth--;
        }
    }
    shell->is_inside_out = !is_insert && rl_is_inward(shell) != shell->depth % 2;
    if (is_insert) /* Whichever of the two is wound inward may be called the cavity. */
        parent->is_inside_out = false;
}

static ridge_status set_depths(rl_solid *solid) {
    rl_shell *shells = solid->shells;
    uint32_t *path;
    RL_ARENA_ALLOC(&solid->arena, path, solid->shell_count);
    for (uint32_t s = 0; s < solid->shell_count; s++)
        shells[s].depth = shells[s].has_volume ? RL_NONE : 0;
    for (uint32_t s = 0; s < solid->shell_count; s++) {
        RL_TRY(rl_poll_at(solid->team, s));
        uint32_t length = 0;
        for (uint32_t at = s; at != RL_NONE && shells[at].depth == RL_NONE; at = shells[at].parent)
            path[length++] = at;
        while (length)
            set_depth(solid, path[--length]);
        if (shells[s].overlaps != RL_NONE)
            set_overlap(shells, s, shells[s].overlaps);
    }
    return RIDGE_OK;
}

static void tangle(rl_shell *shells, uint32_t a, uint32_t b) {
    set_overlap(shells, a, b);
    shells[a].is_tangled = shells[b].is_tangled = true;
}

/* Bodies that cross only along edges that they share come out of nonmanifold.c as their union and
 * their intersection. What gives them away is a wedge within another. If they are wound opposite
 * ways the common part cancels, and may leave only sheets around a pocket. That is a cavity flush
 * with a face if the sheets hang on one body, but not if they join two. */
static ridge_status check_wedges(rl_solid *solid) {
    for (uint32_t side = 0; side < 3 * solid->triangles; side++) {
        RL_TRY(rl_poll_at(solid->team, side));
        if (solid->enclosing[side] == RL_NONE)
            continue;
        const uint32_t a = solid->shell_of[side / 3], b = solid->shell_of[solid->enclosing[side]];
        rl_shell *inner = &solid->shells[a], *outer = &solid->shells[b];
        if (a == b) /* Its parts may well have cancelled. */
            inner->has_volume = !inner->sums.edge_hash;
        if (!inner->has_volume)
            continue;
        if (outer->has_volume)
            tangle(solid->shells, a, b);
        else if (outer->host == RL_NONE)
            outer->host = a;
        else if (outer->host != a && solid->has_pocket)
            tangle(solid->shells, a, outer->host);
    }
    return RIDGE_OK;
}

ridge_status rl_nest_shells(rl_solid *solid) {
    RL_TRY(find_parents(solid));
    RL_TRY(set_depths(solid));
    return solid->enclosing ? check_wedges(solid) : RIDGE_OK;
}
