#include "expr/source.h"

#include "exec/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int arguments;
} operations[RL_OP_FUNCTION] = {
    [RL_OP_ADD] = {"add", 2},
    [RL_OP_SUBTRACT] = {"subtract", 2},
    [RL_OP_MULTIPLY] = {"multiply", 2},
    [RL_OP_DIVIDE] = {"divide", 2},
    [RL_OP_REMAINDER] = {"modulo", 2},
    [RL_OP_QUOTIENT] = {"quotient", 3},
    [RL_OP_LOW_BITS] = {"low_bits", 2},
    [RL_OP_HIGH_HALF] = {"high_half", 1},
    [RL_OP_NEGATE] = {"negative", 1},
    [RL_OP_ABS] = {"magnitude", 1},
    [RL_OP_MIN] = {"lesser", 2},
    [RL_OP_MAX] = {"greater", 2},
    [RL_OP_SELECT] = {"choose", 3},
    [RL_OP_AND] = {"both", 2},
    [RL_OP_OR] = {"either", 2},
    [RL_OP_NOT] = {"opposite", 1},
    [RL_OP_XOR] = {"exclusive_or", 2},
    [RL_OP_SHIFT_LEFT] = {"shift_left", 2},
    [RL_OP_SHIFT_RIGHT] = {"shift_right", 2},
    [RL_OP_EQUAL] = {"equal", 2},
    [RL_OP_UNEQUAL] = {"unequal", 2},
    [RL_OP_LESS] = {"less", 2},
    [RL_OP_AT_MOST] = {"at_most", 2},
    [RL_OP_LIKE] = {"like", 2},
    [RL_OP_ADD_OVERFLOWS] = {"rl_add_overflows", 2},
    [RL_OP_SUBTRACT_OVERFLOWS] = {"rl_subtract_overflows", 2},
    [RL_OP_MULTIPLY_OVERFLOWS] = {"rl_multiply_overflows", 2},
};

void rl_put(rl_source_text *source, const char *format, ...) {
    enum { MOST_BYTES = 1024 };
    if (source->capacity - source->length < MOST_BYTES) {
        source->capacity = 2 * source->capacity + 4 * MOST_BYTES;
        char *larger = rl_take(source->arena, source->capacity);
        source->text =
            source->length ? memcpy(larger, source->text, (size_t)source->length) : larger;
    }
    va_list arguments;
    va_start(arguments, format);
    source->length += vsnprintf(source->text + source->length, MOST_BYTES, format, arguments);
    va_end(arguments);
}

int rl_put_function(rl_source_text *source, const rl_program *program, const rl_node *node) {
    if (node->op >= RL_OP_FUNCTION) {
        const rl_function function = node->op - RL_OP_FUNCTION;
        rl_put(source, "%s%s", rl_function_names[function], node->dtype == RL_DTYPE_F32 ? "f" : "");
        return 1 + (function >= RL_FN_pow);
    }
    if (node->op != RL_OP_CONVERT) {
        rl_put(source, "%s", operations[node->op].name);
        return operations[node->op].arguments;
    }
    if (node->dtype == RL_DTYPE_I64 && program->nodes[node->arguments[0]].dtype == RL_DTYPE_F64)
        rl_put(source, "rl_truncate");
    else
        rl_put(source, "static_cast<%s>", rl_c_type(node->dtype));
    return 1;
}

const char *rl_operation_name(rl_op op) {
    return operations[op].name;
}

const char *rl_c_type(rl_dtype dtype) {
    static const char *const names[RL_DTYPES] = {
        "bool", "int32_t", "int64_t", "float", "double", "Int128", "Text", "Half", "BFloat16"};
    return names[dtype];
}

const char *rl_stored_c_type(ridge_type type) {
#define C_TYPE(name, T, tag) [tag] = #T,
    static const char *const names[] = {RL_ALL_TYPES(C_TYPE)};
#undef C_TYPE
    return rl_is_half(type) || type == RIDGE_U64 ? rl_c_type(rl_dtype_of_type(type)) : names[type];
}

void rl_check_kernel_size(rl_arena *arena, int64_t parameter_bytes, int node_count) {
    if (parameter_bytes > RL_PARAMETER_BYTES || node_count > RL_MOST_KERNEL_NODES)
        rl_give_up(arena, RL_FAIL(arena->context, RIDGE_ERROR_NO_GPU,
                                  "no usable GPU: a kernel has room for about 500 columns and "
                                  "constants, and %d operations",
                                  RL_MOST_KERNEL_NODES));
}
