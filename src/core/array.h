/* Checking and reshaping array descriptors. Nothing here reads GPU memory. */
#ifndef RL_CORE_ARRAY_H
#define RL_CORE_ARRAY_H

#include "base/types.h"
#include "core/context.h"

/* Checks the type, memory and shape, and that the size in bytes is far from overflowing. */
ridge_status rl_check_shape(ridge_context *context, const char *name, const ridge_array *array);

/* rl_check_shape, plus the pointer and the strides. */
ridge_status rl_check_input(ridge_context *context, const char *name, const ridge_array *array);

/* rl_check_input, plus that no two elements share memory. */
ridge_status rl_check_output(ridge_context *context, const char *name, const ridge_array *array);

/* Those three refuse f16 and bf16. These take them too. */
ridge_status rl_check_any_shape(ridge_context *context, const char *name, const ridge_array *array);
ridge_status rl_check_any_input(ridge_context *context, const char *name, const ridge_array *array);
ridge_status rl_check_any_output(ridge_context *context, const char *name,
                                 const ridge_array *array);

/* Refuses if an element of `output` shares a byte with one of `input`. Views that interleave
 * without touching, such as two channels of one image, pass. Both must have been checked. */
ridge_status rl_check_apart(ridge_context *context, const char *output_name,
                            const ridge_array *output, const char *input_name,
                            const ridge_array *input);

/* Refuses unless `array` has the shape of `model`. */
ridge_status rl_check_same_shape(ridge_context *context, const char *name, const ridge_array *array,
                                 const char *model_name, const ridge_array *model);

int64_t rl_element_count(const ridge_array *array);
int64_t rl_dense_bytes(const ridge_array *array);

/* The axes from the outermost in memory to the innermost. Ties keep their order. */
void rl_memory_order(const ridge_array *array, int order[RIDGE_MAX_DIMS]);

/* Makes the strides positive and gap-free, keeping the axes' order in memory. */
void rl_make_dense(ridge_array *array);

/* Whether rl_make_dense would leave every element where it is. */
bool rl_is_dense(const ridge_array *array);

/* Rewrites two arrays of one shape with the fewest axes that pair the same elements: at least
 * one, in the memory order of `target`. */
void rl_simplify_pair(ridge_array *source, ridge_array *target);

/* The element at a host address of any alignment. */
double rl_read_element(const void *address, ridge_type type);

typedef struct rl_shape_text {
    char text[RIDGE_MAX_DIMS * 22];
} rl_shape_text;

/* Such as "400x600x3". */
rl_shape_text rl_format_shape(const ridge_array *array);

#endif
