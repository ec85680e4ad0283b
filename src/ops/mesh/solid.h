/* From triangles to the solid that they bound, on the CPU's threads:
 *   adjacency.c    pairs the triangles' sides, and numbers the connected components, or shells;
 *   nonmanifold.c  decides which sides are pairs where more than two share an edge, asking
 *                  rings.c for their order and orientation.c for the side that the solid is on;
 *   apart.c        settles a few shells that stand apart, and otherwise
 *   shells.c       measures and bounds each shell, and
 *   nesting.c      finds the shell around each, and those that overlap, asking contact.c.
 * Corner 3t + i is corner i of triangle t. As a side, it runs from there to the next corner. */
#ifndef RL_OPS_MESH_SOLID_H
#define RL_OPS_MESH_SOLID_H

#include "core/arena.h"
#include "ops/mesh/obb_tree.h"
#include "ops/mesh/surface.h"
#include "ops/mesh/team.h"

#define RL_NONE UINT32_MAX

/* How one shell lies to another that encloses at least as much. */
typedef enum rl_relation {
    RL_OUTSIDE, /* They may touch. */
    RL_INSIDE,
    RL_FLUSH, /* Inside, and touching over an area. */
    RL_COINCIDENT,
    RL_CROSSING,
} rl_relation;

typedef struct rl_shell {
    uint32_t seed;         /* Its first triangle. */
    uint32_t first, count; /* In `order`. */
    uint32_t first_cluster, cluster_count;
    double reference[3];
    rl_mesh_block sums; /* About that. */
    uint32_t host;      /* Of a sheet: a shell that it hangs on, or RL_NONE. */
    bool has_volume;    /* If not, it is open or flat, and what follows is left alone. */

    uint32_t parent;      /* The least shell that it is within or coincides with, or RL_NONE. */
    rl_relation relation; /* To that. */
    uint32_t overlaps;    /* A shell, or RL_NONE. */
    uint32_t depth;       /* Odd for a cavity. */
    bool is_inside_out;   /* It is wound against its depth. */
    bool is_tangled;      /* It overlaps along shared edges, so it may be of several bodies. */
} rl_shell;

/* Up to this many triangles that hang together make a cluster, the leaf of a shell's tree. */
enum { RL_CLUSTER_TRIANGLES = 32 };

/* A triangle's marks. The first two are shifted left by a side's number. */
enum { RL_NONMANIFOLD = 1, RL_LEADS_RING = 8, RL_DEGENERATE = 64, RL_CLUSTERED = 128 };

typedef struct rl_solid {
    rl_team *team;
    rl_arena arena;
    rl_mesh_source source;
    uint32_t triangles;
    double tolerance;       /* Surfaces this near touch. */
    double least_tolerance; /* What the rounding of f64 leaves in doubt. */
    bool is_mostly_inward;
    bool ignores_winding; /* It says nothing of what is a cavity, being about to be replaced. */

    /* For each side, its mate or RL_NONE. At first the sides of a non-manifold edge form a ring. */
    uint32_t *across;
    uint8_t *marks;
    _Atomic uint32_t *sets; /* A union-find forest of triangles, whose parents come before them. */
    uint32_t longest_ring;  /* An upper bound, or 0 if there is none. */
    /* NULL, or for each side RL_NONE or a triangle at its edge whose wedge holds the side's. */
    uint32_t *enclosing;
    bool has_pocket; /* A sheet closes off a void. */

    uint32_t *shell_of; /* For each triangle; RL_NONE if two of its corners are equal. */
    uint32_t shell_count;
    rl_shell *shells;
    uint32_t *order;          /* The triangles, by shell and cluster. */
    uint32_t *cluster_starts; /* In `order`, with one more for the end. */
    rl_obb_forest clusters;   /* Node s is the root of shell s. */
} rl_solid;

#define RL_ARENA_ALLOC(arena, pointer, count)                                                      \
    do {                                                                                           \
        void *block_;                                                                              \
        RL_TRY(rl_arena_alloc(arena, (int64_t)(count) * (int64_t)sizeof *(pointer), &block_));     \
        (pointer) = block_;                                                                        \
    } while (0)

/* Fills `shells` for checked triangles on the host, whose sums are `surface`. `solid` starts with
 * its team and ignores_winding. Call rl_free_solid whatever the status. */
ridge_status rl_find_solid(rl_solid *solid, const rl_mesh_source *source, const rl_surface *surface,
                           bool was_f32);

/* Instead, for a mesh with miswound edges: fills `shell_of` with patches, which must each be wound
 * one way, and finds those to turn so that the bodies that share edges are closed. */
ridge_status rl_find_stray_patches(rl_solid *solid, const rl_mesh_source *source,
                                   const rl_surface *surface, bool was_f32, bool **is_stray);

void rl_free_solid(rl_solid *solid);

static inline bool rl_is_inward(const rl_shell *shell) {
    return shell->sums.terms[RL_DETERMINANT] < 0;
}

/* ---- Its steps ---- */

/* Fills `across`, `marks` and `sets`, for the edges of exactly two sides. Allocates `shell_of`. */
ridge_status rl_pair_sides(rl_solid *solid);

/* Any thread may call it. */
void rl_unite(rl_solid *solid, uint32_t triangle, uint32_t other);

/* Fills `shell_of` and `shell_count` from `sets`. */
ridge_status rl_number_shells(rl_solid *solid);

/* Replaces the rings with pairs, and unites them. The shells must have been numbered. */
ridge_status rl_pair_rings(rl_solid *solid);

/* Fills `shells` with their triangles' counts and their reference points. */
ridge_status rl_list_shells(rl_solid *solid);

/* Completes `shells` if it finds, at little cost, that no two have bounds that overlap. */
ridge_status rl_measure_if_apart(rl_solid *solid, bool *are_apart);

/* Fills `shells` up to has_volume, and the clusters. */
ridge_status rl_measure_shells(rl_solid *solid);

/* Fills the rest of `shells`. */
ridge_status rl_nest_shells(rl_solid *solid);

/* The solid's tolerance, or less for a shell so thin that this would hide a real overlap. */
double rl_shell_tolerance(const rl_solid *solid, uint32_t shell);

rl_relation rl_relate_shells(rl_solid *solid, uint32_t smaller, uint32_t larger, rl_worker *worker);

/* ---- bodies.c ---- */

/* The terms of the solid, about `reference`, and the properties' counts and list of bodies. */
ridge_status rl_sum_bodies(rl_solid *solid, const double reference[3],
                           const ridge_mesh_options *options, double terms[RL_MESH_TERMS],
                           ridge_mesh_properties *properties);

#endif
