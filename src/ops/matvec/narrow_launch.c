/* Launching the kernels of narrow.cu. */
#include "ops/matvec/launch.h"
#include "ops/matvec/product.h"

/* Looking the types up costs more than reading a small element, unless it is the only one. */
static int64_t most_few(const rl_product *product) {
    const ridge_type type = product->matrix.type;
    const ridge_type usual = product->arithmetic == RIDGE_I64 ? RIDGE_I32 : product->arithmetic;
    return rl_size_of(type) == 8 || (type == usual && product->x.type == usual) ? 4 : 1;
}

/* A solver's matrix is square, so it is never narrow, and these kernels need no `halt`. */
bool rl_cut_if_narrow(rl_product *product) {
    const int64_t few = most_few(product);
    if (product->terms <= few && product->outputs > RL_NARROW_BLOCK_OUTPUTS) {
        product->gpu_form = RL_FEW_TERMS;
        product->gpu_lanes = RL_PRODUCT_THREADS;
        return true;
    }
    if (product->outputs > few || product->terms <= RL_NARROW_BLOCK_TERMS)
        return false;
    product->gpu_form = RL_FEW_OUTPUTS;
    product->block_terms = RL_NARROW_BLOCK_TERMS;
    for (product->gpu_lanes = 1; product->gpu_lanes < product->outputs;)
        product->gpu_lanes *= 2;
    return true;
}

static void describe(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_box *box = tile->box;
    const rl_product *product = job->plan;
    const int across = product->output_axis, along = product->term_axis;
    const rl_view *matrix = &tile->views[RL_PRODUCT_SOURCE], *x = &tile->views[RL_PRODUCT_X];
    const int64_t first_term = box->first[along] * product->block_terms;
    *(rl_narrow_parameters *)launch->parameters = (rl_narrow_parameters){
        .matrix = rl_product_at(product, matrix, box->first[across], first_term),
        .x = rl_product_at(product, x, 0, first_term),
        .output_stride = matrix->strides[across],
        .term_stride = matrix->strides[along],
        .x_stride = x->strides[along],
        .outputs = box->count[across],
        .terms = product->terms - first_term,
        .lanes_log2 = __builtin_ctz((unsigned)product->gpu_lanes),
        .type = product->matrix.type,
        .x_type = product->x.type,
        .sink = rl_product_sink(job, tile, box),
    };
    launch->grid[0] = box->count[along] * rl_ceil_div(box->count[across], RL_NARROW_BLOCK_OUTPUTS);
    launch->grid[1] = launch->grid[2] = 1;
    launch->threads = RL_PRODUCT_THREADS;
    launch->shared_bytes = product->gpu_form == RL_FEW_OUTPUTS ? RL_TOTALS_SHARED_BYTES : 0;
}

void rl_prepare_narrow_blocks(rl_job *job) {
    static const char *const names[][2] = {
        [RIDGE_I64] = {"matvec_few_outputs_exact", "matvec_few_terms_exact"},
        [RIDGE_F32] = {"matvec_few_outputs_f32", "matvec_few_terms_f32"},
        [RIDGE_F64] = {"matvec_few_outputs_f64", "matvec_few_terms_f64"}};
    const rl_product *product = job->plan;
    job->gpu.kernel = job->cpu.kernel;
    job->gpu.module = &rl_module_narrow;
    job->gpu.function = names[product->arithmetic][product->gpu_form == RL_FEW_TERMS];
    job->gpu.describe = describe;
    job->gpu.grain[product->output_axis] = RL_NARROW_BLOCK_OUTPUTS;
    job->gpu.grain[product->term_axis] = 1;
    job->gpu.most[0] = job->gpu.most[1] = 1 << 30;
}
