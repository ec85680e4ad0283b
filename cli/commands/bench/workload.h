/* The workloads that bench and tune time: seeded data, a call, a plain loop and a check. */
#ifndef RIDGE_CLI_BENCH_WORKLOAD_H
#define RIDGE_CLI_BENCH_WORKLOAD_H

#include "cli.h"

#include <math.h>

enum {
    BENCH_MAX_AXES = 3,
    BENCH_MAX_INPUTS = 3,
    BENCH_MAX_OUTPUTS = 3,
    BENCH_MEMORIES = RIDGE_MEMORY_GPU + 1,
    BENCH_SAMPLES = 256, /* Of each output. */
    BENCH_MAX_SIZES = 64,
};
#define BENCH_MAX_ELEMENTS ((int64_t)1 << 40)

typedef struct bench_shape {
    int64_t axes, length[BENCH_MAX_AXES];
} bench_shape;

/* An array that is not used has no type. */
typedef struct bench_arrays {
    ridge_array in[BENCH_MAX_INPUTS], out[BENCH_MAX_OUTPUTS];
} bench_arrays;

typedef struct bench_operation bench_operation;

typedef struct bench_workload {
    /* What is asked for. */
    const bench_operation *operation;
    ridge_context *context;
    bench_shape shape;
    ridge_type type;
    int64_t kernel;

    bench_arrays arrays[BENCH_MEMORIES]; /* By ridge_memory. */
    ridge_array extra;                   /* The operation's own; always on the host. */
    ridge_query *query;
    int64_t steps;   /* In the plain loop. */
    int64_t written; /* The elements that a call writes in each output. */
    double result;   /* The latest call's one number, if it gives one, such as a score. */

    double relative_error, absolute_error; /* What the check allows. */
    double expected_result, expected[BENCH_MAX_OUTPUTS][BENCH_SAMPLES];
} bench_workload;

struct bench_operation {
    const char *name;    /* As in ridge_report. */
    const char *summary; /* What is computed. */
    const char *types;   /* "f32|f64": the first is the default. */
    const char *shapes;  /* For messages. */
    int least_axes, most_axes;
    int64_t least_length; /* Of the first two axes. */
    bool is_square;
    bool is_representative; /* Among the few that judge a knob which affects every operation. */
    int64_t kernel;         /* The default for --kernel, or 0 if it takes none. */

    /* Sets the types and shapes of the host arrays and `extra`, the counts and the errors. */
    void (*describe)(bench_workload *work);
    /* Optional: adjusts the random inputs. It may also leave the whole expected result in the host
     * outputs, and then sets `is_whole`. Otherwise step i of `plain` must give element i. */
    ridge_status (*prepare)(bench_workload *work);
    bool is_whole;
    ridge_status (*call)(bench_workload *work, const bench_arrays *arrays);
    /* Some steps of the loop that a user would write, on the host arrays. */
    void (*plain)(bench_workload *work, int64_t first, int64_t count);
};

/* ---- Choosing workloads (select.c) ---------------------------------------------------------- */

extern const bench_operation *const bench_operations[]; /* Ends with NULL. */

typedef struct bench_sizes {
    int count;
    int64_t elements[BENCH_MAX_SIZES];
} bench_sizes;

cli_parser bench_parse_shape; /* bench_shape, from "1300x1300" */
cli_parser bench_parse_sizes; /* bench_sizes, ascending, from "1000,1e6" */

/* Refuses an operand that names no operation. */
cli_status bench_check_operands(const cli_session *session);

/* Whether the operands name it, or there are none. */
bool bench_is_selected(const cli_session *session, const bench_operation *operation);

bool bench_takes_type(const bench_operation *operation, ridge_type type);

/* The operation's default workload, with about that many elements. It holds nothing yet. */
bench_workload bench_default(const cli_session *session, const bench_operation *operation,
                             int64_t elements);

int64_t bench_elements(const bench_shape *shape);

/* Starts CUDA unless --device is cpu. Without a GPU, says why and what `follows`, or fails if
 * --device is gpu. */
cli_status bench_find_gpu(cli_session *session, const char *follows, bool *has_gpu);

/* ---- A workload's life (workload.c) --------------------------------------------------------- */

/* The host memory that the workload needs. */
double bench_bytes(const bench_workload *work);

/* Makes the host arrays and the expected values. Release it even after a failure. */
cli_status bench_create(const cli_session *session, bench_workload *work);
void bench_release(bench_workload *work);

/* Copies the inputs to `memory` and allocates the outputs there, unless that has been done. */
ridge_status bench_place(bench_workload *work, ridge_memory memory);

/* Fills a host array from `seed`, uniformly below `limit`. */
void bench_fill(const ridge_array *array, uint64_t seed, double limit);

/* ---- Checking (check.c) --------------------------------------------------------------------- */

void bench_expect(bench_workload *work);

/* Overwrites all that the check reads, so that an earlier call's output cannot pass it. */
ridge_status bench_spoil(bench_workload *work, ridge_memory memory);

/* RIDGE_ERROR_VERIFY, which leaves no message in the context, if the latest call was wrong. */
ridge_status bench_check(bench_workload *work, ridge_memory memory);

/* ---- For the operations --------------------------------------------------------------------- */

#define BENCH_INLINE static inline __attribute__((always_inline))

/* Calls a BENCH_INLINE loop with the type as a constant, which gives the code of a typed loop. */
#define BENCH_TYPED(loop, work, ...)                                                               \
    ((work)->type == RIDGE_U8    ? loop(work, RIDGE_U8, __VA_ARGS__)                               \
     : (work)->type == RIDGE_I32 ? loop(work, RIDGE_I32, __VA_ARGS__)                              \
     : (work)->type == RIDGE_F32 ? loop(work, RIDGE_F32, __VA_ARGS__)                              \
                                 : loop(work, RIDGE_F64, __VA_ARGS__))

BENCH_INLINE double bench_load(const void *data, ridge_type type, int64_t i) {
    return type == RIDGE_U8    ? ((const uint8_t *)data)[i]
           : type == RIDGE_I32 ? ((const int32_t *)data)[i]
           : type == RIDGE_I64 ? (double)((const int64_t *)data)[i]
           : type == RIDGE_F32 ? ((const float *)data)[i]
                               : ((const double *)data)[i];
}

/* Integers are truncated. */
BENCH_INLINE void bench_store(void *data, ridge_type type, int64_t i, double value) {
    if (type == RIDGE_U8)
        ((uint8_t *)data)[i] = (uint8_t)value;
    else if (type == RIDGE_I32)
        ((int32_t *)data)[i] = (int32_t)value;
    else if (type == RIDGE_F32)
        ((float *)data)[i] = (float)value;
    else
        ((double *)data)[i] = value;
}

/* Uniform in [0, 1), and the same for the same key. */
static inline double bench_random(uint64_t key) {
    for (int round = 0; round < 3; round++)
        key = (key ^ key >> 31) * 0x9e3779b97f4a7c15U + 1;
    return (double)(key >> 40) * 0x1p-24;
}

/* What the random inputs of a type stay below. */
static inline double bench_range(ridge_type type) {
    return type == RIDGE_U8 ? 256 : type == RIDGE_I32 ? 1000 : 1;
}

static inline double bench_epsilon(ridge_type type) {
    return type == RIDGE_F64 ? 0x1p-52 : 0x1p-23;
}

static inline bench_arrays *bench_host(bench_workload *work) {
    return &work->arrays[RIDGE_MEMORY_HOST];
}

/* Descriptions without data. */
static inline ridge_array bench_shaped(const bench_workload *work) {
    return ridge_dense(NULL, work->type, work->shape.axes, work->shape.length);
}

static inline ridge_array bench_vector(ridge_type type, int64_t length) {
    return ridge_dense(NULL, type, 1, &length);
}

static inline int64_t bench_channels(const bench_workload *work) {
    return work->shape.axes > 2 ? work->shape.length[2] : 1;
}

#endif
