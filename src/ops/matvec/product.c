/* Describing a product's jobs. */
#include "ops/matvec/product.h"

/* The innermost axis in memory, unless it has only one element. */
static int line_axis(const ridge_array *matrix) {
    if (matrix->shape[0] == 1 || matrix->shape[1] == 1)
        return matrix->shape[0] == 1;
    return rl_abs(matrix->strides[1]) <= rl_abs(matrix->strides[0]);
}

void rl_plan_product(rl_product *product) {
    const ridge_array given = product->matrix;
    const bool turned = !product->rows && line_axis(&given) == 0;
    for (int axis = 0; axis < 2; axis++) {
        product->matrix.shape[axis] = given.shape[axis != turned];
        product->matrix.strides[axis] = given.strides[axis != turned];
    }
    product->output_axis = product->transpose != turned;
    product->term_axis = !product->output_axis;
    product->outputs = product->matrix.shape[product->output_axis];
    product->block_terms = product->terms = product->matrix.shape[product->term_axis];
    product->blocks = 1;
    const bool all_f32 =
        given.type == RIDGE_F32 && product->x.type == RIDGE_F32 && product->y.type == RIDGE_F32;
    product->arithmetic = rl_is_integer(product->y.type) ? RIDGE_I64
                          : all_f32                      ? RIDGE_F32
                                                         : RIDGE_F64;
}

/* A vector that runs along one of the job's axes, `span` elements to each index. */
static void set_vector(rl_operand *operand, const char *name, rl_role role,
                       const ridge_array *vector, int axis, int64_t span) {
    operand->name = name;
    operand->role = role;
    operand->array = *vector;
    operand->array.ndim = 2;
    operand->array.shape[axis] = vector->shape[0];
    operand->array.strides[axis] = vector->strides[0];
    operand->array.shape[!axis] = 1;
    operand->array.strides[!axis] = 0;
    operand->halo[axis] = (rl_halo){span, 0, span};
    operand->halo[!axis] = (rl_halo){0, 0, 1};
}

/* A job over the outputs and `blocks`, from a source of which each block has `span` elements. */
static rl_job *start_job(rl_product *product, const char *name, const ridge_array *source,
                         int64_t blocks, int64_t span, rl_product_job *made) {
    rl_job *job = memset(made, 0, sizeof *made);
    job->operands = made->operands;
    job->plan = product;
    job->axes = 2;
    job->is_f64 = product->arithmetic == RIDGE_F64;
    job->extent[product->output_axis] = product->outputs;
    job->extent[product->term_axis] = blocks;
    job->flops = 2 * (double)source->shape[0] * (double)source->shape[1];
    rl_operand *operand = &job->operands[RL_PRODUCT_SOURCE];
    operand->name = name;
    operand->array = *source;
    operand->halo[product->output_axis] = (rl_halo){1, 0, 1};
    operand->halo[product->term_axis] = (rl_halo){span, 0, span};
    return job;
}

static rl_job *start_block_job(rl_product *product, int64_t block_terms, rl_product_job *made) {
    rl_job *job = start_job(product, "a", &product->matrix,
                            rl_ceil_div(product->terms, block_terms), block_terms, made);
    job->operands[RL_PRODUCT_SOURCE].rows = product->rows;
    set_vector(&job->operands[RL_PRODUCT_X], "x", RL_INPUT, &product->x, product->term_axis,
               block_terms);
    job->operand_count = RL_PRODUCT_X + 1;
    return job;
}

/* The old y comes last, in either job. */
static void write_to_y(const rl_product *product, rl_job *job) {
    const int axis = product->output_axis;
    set_vector(&job->operands[RL_PRODUCT_OUT], "y", RL_OUTPUT, &product->y, axis, 1);
    if (product->beta != 0)
        set_vector(&job->operands[job->operand_count++], "y", RL_INPUT, &product->y, axis, 1);
    job->in_place = product->beta != 0;
    job->can_fault = product->arithmetic == RIDGE_I64;
}

void rl_outline_product(rl_product *product, rl_product_job *outline) {
    rl_job *job = start_block_job(product, product->terms, outline);
    write_to_y(product, job);
    job->check = rl_product_check;
    job->cpu.tile[product->output_axis] = 64;
    job->cpu.tile[product->term_axis] = job->cpu.grain[0] = job->cpu.grain[1] = 1;
}

ridge_array rl_cut_product(ridge_context *context, rl_product *product) {
    product->isa = context->isa;
    product->knobs = rl_knobs(context);
    if (context->call.device == RIDGE_DEVICE_GPU)
        rl_cut_for_gpu(product);
    else
        rl_cut_for_cpu(product);
    product->blocks = rl_ceil_div(product->terms, product->block_terms);
    /* Neighbouring outputs lie side by side. An exact sum takes a third axis. */
    ridge_array partials = {.type = product->arithmetic, .ndim = 3};
    partials.shape[product->output_axis] = product->outputs;
    partials.shape[product->term_axis] = product->blocks > 1 ? product->blocks : 0;
    partials.shape[2] = product->arithmetic == RIDGE_I64 ? sizeof(rl_wide) / sizeof(int64_t) : 1;
    partials.strides[product->term_axis] = 2;
    partials.strides[product->output_axis] = 1;
    return partials;
}

void rl_make_product_jobs(rl_product *product, const ridge_array *partials, rl_product_jobs *jobs) {
    rl_job *blocks = start_block_job(product, product->block_terms, &jobs->blocks);
    if (product->blocks == 1) {
        write_to_y(product, blocks);
    } else {
        blocks->operands[RL_PRODUCT_OUT] = (rl_operand){
            "partial sums", RL_REDUCE, .array = *partials, .halo = {{1, 0, 1}, {1, 0, 1}}};
        rl_job *totals =
            start_job(product, "partial sums", partials, 1, product->blocks, &jobs->totals);
        blocks->merge.job = totals;
        totals->operand_count = RL_PRODUCT_OUT + 1;
        write_to_y(product, totals);
        rl_prepare_cpu_totals(totals);
        rl_prepare_gpu_totals(totals);
    }
    if (product->halt)
        blocks->operands[blocks->operand_count++] =
            (rl_operand){"the solver's state", RL_WHOLE, .array = *product->halt};
    rl_prepare_blocks(blocks);
}

/* The CPU can take over from the GPU, but not the other way round. */
void rl_prepare_blocks(rl_job *job) {
    rl_prepare_cpu_blocks(job);
    if (((const rl_product *)job->plan)->gpu_lanes)
        rl_prepare_gpu_blocks(job);
}

char *rl_product_at(const rl_product *product, const rl_view *view, int64_t output, int64_t term) {
    const int across = product->output_axis, along = product->term_axis;
    return view->data + (output - view->first[across]) * view->strides[across] +
           (term - view->first[along]) * view->strides[along];
}

rl_sink rl_product_sink(const rl_job *job, const rl_tile *tile, const rl_box *box) {
    const rl_product *product = job->plan;
    const int across = product->output_axis, along = product->term_axis;
    const rl_view *out = &tile->views[RL_PRODUCT_OUT];
    const bool is_partial = job->extent[along] > 1;
    rl_sink sink = {
        .data = rl_product_at(product, out, box->first[across], box->first[along]),
        .stride = out->strides[across],
        .block_stride = out->strides[along],
        .first_row = box->first[across],
        .fault = job->can_fault ? tile->fault : NULL,
        .alpha = is_partial ? 1 : product->alpha,
        .beta = product->beta,
        .type = job->operands[RL_PRODUCT_OUT].array.type,
        .is_partial = is_partial,
    };
    if (!is_partial && product->beta != 0) {
        const rl_view *old = &tile->views[job->operand_count - 1];
        sink.old = rl_product_at(product, old, box->first[across], 0);
        sink.old_stride = old->strides[across];
    }
    return sink;
}
