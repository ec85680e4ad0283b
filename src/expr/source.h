/* Writing the source of a kernel whose operations are those of device.cuh. */
#ifndef RL_EXPR_SOURCE_H
#define RL_EXPR_SOURCE_H

#include "expr/program.h"

/* NVRTC takes seconds over more nodes than this. */
enum { RL_MOST_KERNEL_NODES = 4096 };

/* Ready for use once `arena` is set, within an attempt on it. */
typedef struct rl_source_text {
    rl_arena *arena;
    char *text;
    int64_t length, capacity;
} rl_source_text;

/* Adds at most a few lines. */
void rl_put(rl_source_text *source, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds the function that computes a node from its arguments, and returns how many those are. */
int rl_put_function(rl_source_text *source, const rl_program *program, const rl_node *node);

const char *rl_operation_name(rl_op op);
const char *rl_c_type(rl_dtype dtype);

/* The C type in which an element is loaded, and which converts to its dtype's. */
const char *rl_stored_c_type(ridge_type type);

/* Gives up if a kernel's argument or its program is too large. */
void rl_check_kernel_size(rl_arena *arena, int64_t parameter_bytes, int node_count);

#endif
