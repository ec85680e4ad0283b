/* What a block of rows adds up to, and the GPU kernels' parameters. */
#ifndef RL_OPS_MESH_SUMS_H
#define RL_OPS_MESH_SUMS_H

#include "exec/fault.h"
#include "ops/mesh/source.h"

/* Of the tetrahedra's determinants. */
enum { RL_SIGNED_SUM, RL_ABSOLUTE_SUM, RL_TETRAHEDRA_SUMS };

/* For a triangle a b c taken from the reference point, with n = (b - a) x (c - a), d = a . n and
 * s = a + b + c. */
enum {
    RL_DETERMINANT = 0,   /* d */
    RL_TWICE_AREA = 1,    /* |n| */
    RL_NORMAL = 2,        /* n */
    RL_FIRST_MOMENT = 5,  /* d s */
    RL_SECOND_MOMENT = 8, /* d (aa + bb + cc + ss), for the axes xx, yy, zz, xy, yz and zx */
    RL_MESH_TERMS = 14,
};

typedef struct rl_mesh_block {
    double terms[RL_MESH_TERMS];
    double lowest[3], highest[3];
    uint64_t edge_hash;
} rl_mesh_block;

enum { RL_VOLUME_THREADS = 256, RL_VOLUME_WARPS = RL_VOLUME_THREADS / 32 };

/* One run of rows, which begins at a block. */
typedef struct rl_volume_work {
    rl_mesh_source source;
    double origin[3]; /* The tetrahedra's, or the reference point. */
    double divisor;   /* From a determinant to a value of `each`. */
    char *each;       /* The run's first value, or NULL. */
    int64_t each_stride;
    void *sums; /* Those of the run's blocks, side by side, or NULL. */
    rl_fault *fault;
    bool each_is_f64, is_absolute;
    bool streams_each; /* On the CPU: the values are contiguous, and too many for the cache. */
    bool is_packed;    /* On the GPU: records without gaps, from a 16-byte boundary. */
} rl_volume_work;

#endif
