/* A product as jobs, for ridge_matvec and for the solver.
 *
 * The matrix is turned so that its lines, along axis 1, run through memory. Then either each line
 * gives one output, a dot product, or each line is scaled by one value of x and the lines are added
 * up. The terms of an output are cut into blocks, whose length depends only on the device and on
 * the matrix's type, shape and order of axes. One job sums each block; if there are several, a
 * second adds those partial sums. */
#ifndef RL_OPS_MATVEC_PRODUCT_H
#define RL_OPS_MATVEC_PRODUCT_H

#include "exec/job.h"
#include "ops/matvec/numbers.h"

/* The operands of the jobs, of which the second has no x. The last is the old y if the job applies
 * beta, or else `halt`; a product cannot have both. */
enum { RL_PRODUCT_SOURCE, RL_PRODUCT_OUT, RL_PRODUCT_X, RL_PRODUCT_EXTRA };

typedef struct rl_product {
    /* Set by the caller. */
    ridge_array matrix;      /* As given, and then turned. */
    const void *const *rows; /* As in rl_operand. */
    ridge_array x, y;        /* With one axis. */
    bool transpose;
    double alpha, beta;
    const ridge_array *halt; /* NULL, or an i64 that turns the GPU's work off while it is not 0. */

    int output_axis, term_axis; /* Of the turned matrix, and of the jobs. */
    int64_t outputs, terms;
    ridge_type arithmetic; /* f32, f64, or i64 for exact. */
    int64_t block_terms, blocks;
    int isa;
    const int64_t *knobs;
    enum { RL_TILED, RL_WHOLE_LINES, RL_PACKED_WORDS, RL_FEW_OUTPUTS, RL_FEW_TERMS } gpu_form;
    int gpu_lanes; /* Threads side by side along a line; 0 if it is cut for the CPU. */
} rl_product;

static inline bool rl_takes_dots(const rl_product *product) {
    return product->output_axis == 0;
}

/* It refers to its product. */
typedef struct rl_product_job {
    rl_job job;
    rl_operand operands[RL_PRODUCT_EXTRA + 1];
} rl_product_job;

/* If there are several blocks, `totals` is the merge of `blocks`. */
typedef struct rl_product_jobs {
    rl_product_job blocks, totals;
} rl_product_jobs;

/* ---- product.c ---- */

/* Completes a product of at least one output and one term, as a single block. */
void rl_plan_product(rl_product *product);

/* The operands and the amount of work: enough for rl_start, and for rl_finish to verify. */
void rl_outline_product(rl_product *product, rl_product_job *outline);

/* Cuts the product for the call's device, and describes its partial sums, which are empty unless
 * there are several blocks. context->isa must be known. */
ridge_array rl_cut_product(ridge_context *context, rl_product *product);

void rl_make_product_jobs(rl_product *product, const ridge_array *partials, rl_product_jobs *jobs);

/* Gives the job of the blocks its kernels. The outline of a single block can be that job. */
void rl_prepare_blocks(rl_job *job);

/* The address of an operand's element for an output and a term, or block, counted in the whole. */
char *rl_product_at(const rl_product *product, const rl_view *view, int64_t output, int64_t term);

/* For the outputs and blocks of `box`, counted from its first. */
rl_sink rl_product_sink(const rl_job *job, const rl_tile *tile, const rl_box *box);

/* ---- tiles.c, launch.c: each device's block length, and its part of the jobs ---- */

void rl_cut_for_cpu(rl_product *product);
void rl_prepare_cpu_blocks(rl_job *job);
void rl_prepare_cpu_totals(rl_job *job);

void rl_cut_for_gpu(rl_product *product);
void rl_prepare_gpu_blocks(rl_job *job);
void rl_prepare_gpu_totals(rl_job *job);

/* ---- narrow_launch.c: the same for launch.c, where there are only a few outputs or terms ---- */

bool rl_cut_if_narrow(rl_product *product);
void rl_prepare_narrow_blocks(rl_job *job);

/* ---- reference.c ---- */

/* The `check` of an outline. */
void rl_product_check(const rl_job *job, const rl_box *box, const rl_view *views,
                      rl_difference *worst);

/* ---- op.c ---- */

/* Checks the shape of a vector, and gives it with one axis. */
ridge_status rl_as_vector(ridge_context *context, const char *name, const ridge_array *given,
                          ridge_array *vector);

/* These two check the other arguments against the type and the shape in product->matrix. */
ridge_status rl_describe_y(ridge_context *context, const ridge_array *x,
                           const ridge_matvec_options *options, rl_product *product,
                           ridge_array *y);
ridge_status rl_read_product(ridge_context *context, const ridge_array *x, const ridge_array *y,
                             const ridge_matvec_options *options, rl_product *product);

/* Runs a checked product, and ends the call. If alpha is 0, the matrix needs no data. */
ridge_status rl_run_product(ridge_context *context, rl_product *product);

#endif
