/* How an expression over arrays is computed. As in Halide, what is computed is kept apart from how
 * its loops are nested, tiled and fused.
 *
 *   shapes.c     gives every part of the text its shape;
 *   lower.c      turns it into one program, whose nodes are functions of loop variables;
 *   coalesce.c   merges the variables that memory cannot tell apart;
 *   stages.c     divides the program into passes over memory, and orders each one's loops;
 *   jobs.c       describes those to the executor, and run.c runs them, step after step.
 *
 * Beside the nodes of expr/program.h there are these:
 *
 *   RL_OP_LOAD    the element of the access `detail`;
 *   RL_OP_INDEX   the value of the variable `detail`;
 *   RL_OP_INSIDE  whether no neighbour of the result `detail` is past an edge;
 *   RL_OP_CHECK   its first argument. It raises an overflow where the second holds, and a
 *                 division by zero where the third does, at the element of the tensor `detail`;
 *   RL_OP_REDUCE  its argument, combined over the variables of the reducer `detail`. It binds
 *                 them, so outside it the same variables may stand for other loops. */
#ifndef RL_OPS_MAP_MAP_H
#define RL_OPS_MAP_MAP_H

#include "core/border.h"
#include "ops/map/shapes.h"

/* Variable 0 has one value. It is the loop of a stage that has no other. */
enum { RL_MAX_VARIABLES = 24, RL_UNIT_VARIABLE = 0, RL_NO_VARIABLE = -1 };
enum { RL_MAX_REDUCTIONS = 100, RL_MAX_STORED_TEMPORARIES = 100, RL_MAX_NODES = 200000 };

typedef uint32_t rl_variables; /* A bit for each. */

static inline rl_variables rl_bit(int variable) {
    return variable < 0 ? 0 : 1U << variable;
}

typedef enum rl_buffer_kind {
    RL_ARGUMENT,
    RL_RESULT,
    RL_INTERMEDIATE, /* What one stage leaves for others. */
    RL_NUMBERING,    /* No memory: its strides number the elements. */
} rl_buffer_kind;

/* The arguments come first, and then the results. */
typedef struct rl_map_buffer {
    const char *name;
    rl_buffer_kind kind;
    ridge_array array; /* As planned, without data. */
    bool is_bool;
    int64_t low, high; /* Of integers. */
    int fill;          /* A constant node, if a load may need it. */
    int updated_by;    /* The buffer that replaces this argument in the next step, or -1. */
    int first_tensor;  /* Or -1. */
} rl_map_buffer;

/* A buffer, with a loop variable for each axis. Axes that need no index are left out. */
typedef struct rl_tensor {
    int buffer;
    int ndim;
    int8_t axis[RIDGE_MAX_DIMS];     /* The buffer's, whose stride it has. */
    int8_t variable[RIDGE_MAX_DIMS]; /* RL_NO_VARIABLE where accesses give the index itself. */
    int next, first_access;          /* Lists, which end with -1. */
} rl_tensor;

typedef struct rl_access {
    int tensor;
    int64_t offset[RIDGE_MAX_DIMS];
    int next;
} rl_access;

/* The sum of f32 is an f64 and that of i32 an i64. An integer product wraps. */
typedef enum rl_combiner {
    RL_SUM,
    RL_PRODUCT,
    RL_MIN,
    RL_MAX,
    RL_ARGMIN, /* The value of the one variable at the first least element, or the first NaN. */
    RL_ARGMAX,
    RL_COMBINERS,
} rl_combiner;

typedef struct rl_reducer {
    rl_combiner combiner;
    rl_variables bound;
    int numbering; /* For RL_ARGMIN and RL_ARGMAX: a tensor. Until stages.c it may have more axes.
                    */
    int block;     /* The variable of the stage's split, if it covers only one block. Or none. */
    bool merges;   /* It combines such blocks. */
} rl_reducer;

typedef struct rl_interior {
    rl_variables variables;
    int64_t before[RL_MAX_VARIABLES], after[RL_MAX_VARIABLES];
} rl_interior;

typedef struct rl_map_store {
    int tensor, node;
} rl_map_store;

/* A long reduction is computed in blocks, whose length depends on the shapes and types alone. */
typedef struct rl_map_split {
    int variable, block; /* `block` counts pieces of `variable`. Or both are RL_NO_VARIABLE. */
    int64_t length;
} rl_map_split;

/* One pass over memory. */
typedef struct rl_map_stage {
    rl_map_store *stores;
    int store_count;
    rl_variables domain; /* Of the stores. */
    rl_variables
        parallel; /* The outermost loops, which tiles cut: all of the domain, or its rows. */
    rl_map_split split;

    rl_variables looped; /* What the loops inside those run over. */
    rl_variables nested; /* Those of them that run over all their values, rather than one block. */
    int loop_count;
    int order[RL_MAX_VARIABLES],
        variable_count;         /* All its variables, the outermost in memory first. */
    int *tensors, tensor_count; /* Those that it stores come first. */
    int numbering;              /* The tensor that faults count in, or -1. */
    double flops, widest_flops; /* In all, and for a point of its longest loop. */
    bool is_f64;
    uint64_t key;                     /* A hash of its operations, without their constants. */
    struct rl_map_schedule *schedule; /* For the CPU. */
} rl_map_stage;

/* One stage as a job. Or a stencil's stages together, for several steps. */
typedef struct rl_map_job {
    struct rl_map_plan *plan;
    rl_map_stage **stages;
    int stage_count;
    bool is_fused;
    int variable[RIDGE_MAX_DIMS]; /* For each of the job's axes. */
    int *tensors;                 /* For each operand. */
    int *operand_of;              /* For each tensor, or -1. */
    rl_job job;
    double flops;                       /* Of one step. */
    int numbering;                      /* As in rl_map_stage. */
    bool stores_in_lines;               /* Its blocks store enough for streaming to pay. */
    int64_t steps, first_step;          /* While it runs, */
    const struct rl_map_kernel *kernel; /* and this on the GPU. */
} rl_map_job;

/* Stages with one domain and no reduction, which can run together, tile by tile. */
typedef struct rl_stencil {
    rl_map_job fused;
    int64_t halo[RL_MAX_VARIABLES];      /* Of one step, either way. */
    int64_t (*margin)[RL_MAX_VARIABLES]; /* For each stage, how far past a tile a step needs it. */
} rl_stencil;

typedef struct rl_map_plan {
    rl_arena *arena, *generating;
    ridge_context *context;
    ridge_map_options options; /* With its own copies of what they point at. */
    ridge_border border;       /* That of loads: neither the default, zero nor RIDGE_BORDER_KEEP. */
    rl_shapes shapes;
    ridge_argument results[RIDGE_MAX_RESULTS]; /* As ridge_map_describe gives them. */
    ridge_array *outs;                         /* NULL if it only describes. */

    rl_program program;
    int64_t extent[RL_MAX_VARIABLES];
    int variable_count;
    rl_variables shifted, indexed; /* Those with offsets, and those whose values count. */
    rl_map_buffer *buffers;
    rl_tensor *tensors;
    rl_access *accesses;
    rl_reducer *reducers;
    rl_interior *interiors; /* For each result. */
    rl_map_stage **stages;  /* Each after those that it reads. */
    int buffer_count, tensor_count, access_count, reducer_count, stage_count;

    rl_map_job *jobs;         /* For each stage. */
    rl_stencil *stencil;      /* Or NULL. */
    double flops;             /* Of one step. */
    rl_job whole;             /* For placement: the arguments and the results. */
    ridge_array *bound;       /* For each buffer, while it runs. */
    ridge_array *temporaries; /* Room for a list of them. */
    struct rl_map_kernel *kernels;
} rl_map_plan;

static inline int rl_result_buffer(const rl_map_plan *plan, int result) {
    return plan->shapes.argument_count + result;
}

static inline rl_map_buffer *rl_buffer_of(const rl_map_plan *plan, int tensor) {
    return &plan->buffers[plan->tensors[tensor].buffer];
}

static inline int64_t rl_axis_length(const rl_map_plan *plan, int tensor, int axis) {
    const rl_tensor *t = &plan->tensors[tensor];
    return t->variable[axis] < 0 ? plan->buffers[t->buffer].array.shape[t->axis[axis]]
                                 : plan->extent[t->variable[axis]];
}

/* How many values a loop over the variable takes at a time. */
static inline int64_t rl_loop_length(const rl_map_plan *plan, const rl_map_stage *stage,
                                     int variable) {
    return variable == stage->split.variable ? stage->split.length : plan->extent[variable];
}

/* The row at which faults begin in one of a job's steps. */
static inline int64_t rl_first_fault_row(const rl_map_job *job, int64_t step) {
    step += job->first_step;
    return job->numbering < 0 || !step
               ? 0
               : step * rl_element_count(&rl_buffer_of(job->plan, job->numbering)->array);
}

/* ---- plan.c: the plan's tables. All that takes a plan works within an attempt on its arena. ----
 */

/* A variable of that extent that is not among `taken`; a new one if need be. */
int rl_variable_for(rl_map_plan *plan, int64_t extent, rl_variables taken);

int rl_add_buffer(rl_map_plan *plan, const char *name, rl_buffer_kind kind,
                  const ridge_array *array);

/* These return an equal one if there is one. */
int rl_add_tensor(rl_map_plan *plan, rl_tensor tensor);
int rl_load_node(rl_map_plan *plan, int tensor, const int64_t *offsets);
int rl_reduce_node(rl_map_plan *plan, rl_reducer reducer, int argument);

rl_map_stage *rl_add_stage(rl_map_plan *plan, rl_variables domain);

rl_variables rl_variables_of(const rl_tensor *tensor);
/* Whether they have the same variables on the same axes of their buffers. */
bool rl_is_like(const rl_tensor *tensor, const rl_tensor *other);

double rl_points(const rl_map_plan *plan, rl_variables variables);

/* The tensor's axis that has the variable, or -1; and its planned stride, or 0. */
int rl_axis_with(const rl_tensor *tensor, int variable);
int64_t rl_stride_along(const rl_map_plan *plan, int tensor, int variable);
bool rl_is_contiguous(const rl_map_plan *plan, int tensor, int variable);

/* The least and the greatest offset of any access along a tensor's axis. */
void rl_offset_range(const rl_map_plan *plan, int tensor, int axis, int64_t *least, int64_t *most);

/* The longest offset along a variable, either way. */
int64_t rl_radius(const rl_map_plan *plan, int tensor, int variable);

/* ---- The compiler's passes ---- */

/* Sets plan->results, and with plan->outs makes the first stages. */
void rl_lower_script(rl_map_plan *plan);
void rl_coalesce(rl_map_plan *plan);
void rl_plan_stages(rl_map_plan *plan);
void rl_order_loops(rl_map_plan *plan, rl_map_stage *stage);
void rl_plan_jobs(rl_map_plan *plan);

/* Whether the stage reads or writes the tensor at every point of its innermost loops. */
bool rl_is_hot(const rl_map_plan *plan, const rl_map_stage *stage, int tensor);

/* Points a job's operands at plan->bound, for so many steps at once. */
void rl_bind_job(rl_map_job *job, int64_t first_step, int64_t steps);

/* ---- run.c, reference.c, dependences.c ---- */

/* Within a call. `aliased` has a bit for each of `outs` that is one of the arguments. */
ridge_status rl_run_plan(rl_map_plan *plan, const ridge_argument *arguments,
                         const ridge_array *outs, int64_t steps, unsigned aliased);

/* The same, compared with the reference. */
ridge_status rl_run_and_verify(rl_map_plan *plan, const ridge_argument *arguments,
                               const ridge_array *outs, int64_t steps, unsigned aliased);

void rl_find_dependences(const rl_map_plan *plan, ridge_dependence *axes);

/* Sets the `result_axis` of each index(). */
void rl_align_indices(rl_map_plan *plan);

#endif
