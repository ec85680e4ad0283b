/* ridge_squared_error: checks the arguments, describes the job, and is its reference. */
#include "base/double_double.h"
#include "cpu/detect.h"
#include "ops/squared_error/squared_error.h"
#include "window/layout.h"

#include <float.h>

RL_VARIANTS_F64(rl_squares_cpu, rl_squares_kernels);

enum { A, B, SUMS, BLOCKS_IN_TILE = 16 };

typedef struct plan {
    const rl_squares_cpu *cpu;
    rl_dd total;
} plan;

/* Returns the box's number of blocks. */
static int64_t squares_in(const rl_job *job, const rl_box *box, const rl_view *views,
                          rl_squares *s) {
    const int last = job->axes - 1;
    char *starts[] = {views[A].data, views[B].data, views[SUMS].data};
    int64_t blocks = 1;
    for (int axis = 0; axis <= last; axis++) {
        blocks *= s->count[axis] = box->count[axis];
        for (int i = A; i <= SUMS; i++) {
            const int64_t first = box->first[axis] * job->operands[i].halo[axis].step;
            s->strides[i][axis] = views[i].strides[axis];
            starts[i] += (first - views[i].first[axis]) * views[i].strides[axis];
        }
    }
    s->a = starts[A];
    s->b = starts[B];
    s->sums = starts[SUMS];
    s->type = job->operands[A].array.type;
    s->axes = job->axes;
    s->length = job->operands[A].array.shape[last] - box->first[last] * RL_SQUARES_BLOCK;
    return blocks;
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    rl_squares s;
    for (int64_t block = 0, blocks = squares_in(job, tile->box, tile->views, &s); block < blocks;
         block++) {
        int64_t offsets[3];
        const int64_t count = rl_locate_block(&s, block, offsets);
        *(double *)(s.sums + offsets[SUMS]) =
            ((const plan *)job->plan)
                ->cpu->sum(s.a + offsets[A], s.strides[A][s.axes - 1], s.b + offsets[B],
                           s.strides[B][s.axes - 1], count, s.type);
    }
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    launch->grid[0] = squares_in(job, tile->box, tile->views, launch->parameters);
    launch->grid[1] = launch->grid[2] = 1;
    launch->threads = RL_SQUARES_THREADS;
    launch->shared_bytes = RL_SQUARES_THREADS / 32 * sizeof(double);
}

static void merge(const rl_job *job, const ridge_array *sums) {
    for (int64_t i = 0, count = rl_element_count(sums); i < count; i++)
        rl_accumulate(&((plan *)job->plan)->total, ((const double *)sums->data)[i]);
}

static void check(const rl_job *job, const rl_box *box, const rl_view *views,
                  rl_difference *worst) {
    rl_squares s;
    for (int64_t block = 0, blocks = squares_in(job, box, views, &s); block < blocks; block++) {
        int64_t offsets[3];
        const int64_t count = rl_locate_block(&s, block, offsets);
        double sum = 0;
        for (int64_t i = 0; i < count; i++)
            sum += pow(rl_read_element(s.a + offsets[A] + i * s.strides[A][s.axes - 1], s.type) -
                           rl_read_element(s.b + offsets[B] + i * s.strides[B][s.axes - 1], s.type),
                       2);
        rl_compare(worst, rl_read_element(s.sums + offsets[SUMS], RIDGE_F64), sum,
                   (double)count * (DBL_EPSILON * sum + DBL_TRUE_MIN));
    }
}

static void describe(rl_operand *operands, rl_job *job) {
    const ridge_array *a = &operands[A].array;
    int64_t in_tile = BLOCKS_IN_TILE * RL_SQUARES_BLOCK, in_launch = INT32_MAX;
    job->axes = (int)a->ndim;
    for (int axis = job->axes; axis-- > 0;) {
        const int64_t unit = axis == job->axes - 1 ? RL_SQUARES_BLOCK : 1;
        operands[A].halo[axis] = operands[B].halo[axis] = (rl_halo){unit, 0, unit};
        operands[SUMS].halo[axis] = (rl_halo){1, 0, 1};
        job->extent[axis] = rl_ceil_div(a->shape[axis], unit);
        job->cpu.tile[axis] = rl_max(in_tile / unit, 1);
        job->gpu.most[axis] = rl_max(in_launch, 1);
        job->cpu.grain[axis] = job->gpu.grain[axis] = 1;
        in_tile /= a->shape[axis];
        in_launch /= job->extent[axis];
    }
    operands[SUMS].array = ridge_dense(NULL, RIDGE_F64, job->axes, job->extent);
}

ridge_status ridge_squared_error(ridge_context *context, const ridge_array *a, const ridge_array *b,
                                 double *mean) {
    RL_TRY(rl_begin(context, "squared error"));
    RL_TRY(rl_check_input(context, "a", a));
    RL_TRY(rl_check_input(context, "b", b));
    RL_TRY(rl_check_same_shape(context, "b", b, "a", a));
    RL_TRY(rl_check_pixel_type(context, "a", a->type));
    if (a->type != b->type)
        return RL_REFUSE(context, "a is %s, but b is %s", ridge_type_name(a->type),
                         ridge_type_name(b->type));
    if (!mean)
        return RL_REFUSE(context, "mean is NULL");
    const double count = (double)rl_element_count(a);
    if (!count)
        return RL_REFUSE(context, "a is empty: its shape is %s", rl_format_shape(a).text);
    RL_TRY(rl_detect_isa(context));
    plan p = {rl_squares_kernels[context->isa]};
    rl_operand operands[] = {
        {"a", RL_INPUT, .array = *a}, {"b", RL_INPUT, .array = *b}, {"sums", RL_REDUCE}};
    rl_simplify_pair(&operands[B].array, &operands[A].array);
    rl_job job = {
        .plan = &p,
        .operand_count = RL_COUNT(operands),
        .operands = operands,
        .flops = 3 * count,
        .is_f64 = true,
        .cpu = {"blocks", run_tile},
        .gpu = {"blocks", &rl_module_squared_error, "sum_squares", describe_launch},
        .merge.on_host = merge,
        .check = check,
    };
    describe(operands, &job);
    RL_TRY(rl_run(context, &job));
    *mean = rl_dd_value(p.total) / count;
    return RIDGE_OK;
}
