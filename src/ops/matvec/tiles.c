/* The CPU's side of a product: cutting it into tiles, and adding up partial sums. */
#include "ops/matvec/tiles.h"

#include "cpu/detect.h"
#include "ops/matvec/product.h"

RL_VARIANTS(rl_panel_kernel, rl_real_kernels);
RL_VARIANTS(rl_panel_kernel, rl_exact_kernels);

enum {
    MOST_DOT_TERMS = 32768, /* x stays in the second-level cache. */
    /* A kernel's outputs. Scaled lines want long runs, and sums in the first-level cache. */
    DOT_OUTPUTS = 512,
    SCALED_OUTPUTS = 4096,

    SHORT_LINE_BYTES = 4096,
    LONG_RUN_BYTES = 49152,
    TILE_ELEMENTS = 1 << 19,
    LEAST_DOT_LINES = 64, /* They share the work of converting x. */
};

void rl_cut_for_cpu(rl_product *product) {
    int64_t most = rl_takes_dots(product) ? MOST_DOT_TERMS : RL_EXACT_TERMS;
    /* Threads that share out the lines read longer runs than those that share out the outputs. */
    if (!rl_takes_dots(product) && product->outputs * product->terms > 1 << 17)
        most = rl_clamp(product->terms / 16, product->arithmetic == RIDGE_I64 ? 256 : 64,
                        product->outputs < 64 ? most : 1024);
    if (!rl_takes_dots(product) && product->outputs >= 64 * SCALED_OUTPUTS)
        most = RL_EXACT_TERMS;
    product->block_terms = rl_round_up(rl_even_piece(product->terms, most), 64);
}

static int64_t padded(int64_t count) {
    return rl_round_up(count, RL_TILE_PADDING);
}

const char *rl_gather_line(char *target, const char *line, int64_t stride, int64_t length,
                           ridge_type type) {
    const int size = rl_size_of(type);
    /* Each store's upper bytes are overwritten by the next. */
    for (int64_t i = 0; i < length; i++)
        RL_STORE(uint64_t, target + i * size, rl_load_bits(line + i * stride, type));
    return target;
}

typedef struct scratch_layout {
    int64_t most_outputs;
    int64_t sums, gathered, bytes;
} scratch_layout;

static scratch_layout lay_out_scratch(const rl_product *product) {
    const bool dots = rl_takes_dots(product), exact = product->arithmetic == RIDGE_I64;
    const int64_t outputs = rl_min(product->outputs, dots ? DOT_OUTPUTS : SCALED_OUTPUTS);
    const int64_t word = sizeof(uint64_t), line = dots ? product->block_terms : outputs;
    const int64_t runs = rl_ceil_div(product->block_terms, RL_EXACT_TERMS);
    scratch_layout layout = {outputs};
    layout.sums = padded(product->block_terms) * word * (exact ? RL_MOST_DIGITS : 1);
    layout.gathered =
        layout.sums + padded(outputs) * word * (exact ? 2 * RL_MOST_DIGITS * runs : 1);
    layout.bytes = layout.gathered + RL_SCALED_LINES * (line + 1) * word;
    return layout;
}

/* The start of a run is not prefetched, so only a long one gains from that. */
static bool looks_far(const rl_product *product) {
    return rl_takes_dots(product) &&
           product->block_terms * rl_size_of(product->matrix.type) >= LONG_RUN_BYTES;
}

/* Further along a long line. Short lines reach past the others that are being read with them. */
static int64_t prefetch_distance(const rl_product *product, int64_t line_stride) {
    if (product->rows || line_stride <= 0 || line_stride > SHORT_LINE_BYTES)
        return product->knobs[RL_KNOB_MATVEC_PREFETCH] * (looks_far(product) ? 4 : 1);
    const int64_t group = line_stride * (rl_takes_dots(product) ? RL_DOT_LINES : RL_SCALED_LINES);
    return rl_round_up(SHORT_LINE_BYTES, group);
}

static void run_blocks(const rl_job *job, const rl_tile *tile) {
    const rl_box *box = tile->box;
    const rl_product *product = job->plan;
    const rl_panel_kernel *kernel = product->arithmetic == RIDGE_I64
                                        ? rl_exact_kernels[product->isa][true]
                                        : rl_real_kernels[product->isa][job->is_f64];
    char *scratch = tile->scratch;
    const int across = product->output_axis, along = product->term_axis;
    const rl_view *matrix = &tile->views[RL_PRODUCT_SOURCE], *x = &tile->views[RL_PRODUCT_X];
    const scratch_layout layout = lay_out_scratch(product);
    const int size = rl_size_of(product->matrix.type);
    const bool is_contiguous = matrix->strides[1] == size || product->matrix.shape[1] == 1;
    rl_panel panel = {
        .takes_dots = rl_takes_dots(product),
        .looks_far = looks_far(product),
        .type = product->matrix.type,
        .x_type = product->x.type,
        .x_stride = x->strides[along],
        .line_stride = matrix->strides[0],
        .element_stride = matrix->strides[1],
        .prefetch_bytes = prefetch_distance(product, matrix->strides[0]),
        .gathered = is_contiguous ? NULL : scratch + layout.gathered,
        .factors = scratch,
        .sums = scratch + layout.sums,
    };
    const int64_t output_end = box->first[across] + box->count[across];
    for (rl_box at = *box; at.first[along] < box->first[along] + box->count[along];
         at.first[along]++) {
        const int64_t term = at.first[along] * product->block_terms;
        panel.terms = rl_min(product->block_terms, product->terms - term);
        panel.x = rl_product_at(product, x, 0, term);
        for (int64_t output = box->first[across]; output < output_end; output += panel.outputs) {
            at.first[across] = output;
            panel.outputs = rl_min(layout.most_outputs, output_end - output);
            panel.sink = rl_product_sink(job, tile, &at);
            if (product->rows) {
                panel.rows = product->rows + (panel.takes_dots ? output : term);
                panel.offset = (panel.takes_dots ? term : output) * size;
            } else {
                panel.first_line = rl_product_at(product, matrix, output, term);
            }
            kernel->run(&panel);
        }
    }
}

void rl_prepare_cpu_blocks(rl_job *job) {
    static const char *const names[2][2] = {{"scaled lines", "dot products"},
                                            {"exact scaled lines", "exact dot products"}};
    const rl_product *product = job->plan;
    const bool dots = rl_takes_dots(product);
    const int64_t terms = rl_min(product->block_terms, product->terms);
    const int64_t outputs = rl_max(TILE_ELEMENTS / terms, dots ? LEAST_DOT_LINES : SCALED_OUTPUTS);
    job->cpu.kernel = names[product->arithmetic == RIDGE_I64][dots];
    job->cpu.run = run_blocks;
    job->cpu.scratch_bytes = lay_out_scratch(product).bytes;
    job->cpu.tile[product->output_axis] = outputs;
    job->cpu.grain[product->output_axis] = dots ? 4 * RL_DOT_LINES : 512;
    job->cpu.tile[product->term_axis] =
        rl_max(TILE_ELEMENTS / (terms * rl_min(outputs, product->outputs)), 1);
    job->cpu.grain[product->term_axis] = 1;
}

enum { TOTALS_AT_ONCE = 256 };

/* Partial sums are dense and aligned, with the outputs side by side. */
static void add_partials(const rl_job *job, const rl_tile *tile) {
    const rl_product *product = job->plan;
    const int64_t first = tile->box->first[product->output_axis];
    const int64_t count = tile->box->count[product->output_axis];
    rl_wide *exact = memset(tile->scratch, 0, (size_t)count * sizeof *exact);
    double *real = tile->scratch;
    for (int64_t block = 0; block < product->blocks; block++) {
        const void *partials =
            rl_product_at(product, &tile->views[RL_PRODUCT_SOURCE], first, block);
        for (int64_t i = 0; i < count; i++)
            if (product->arithmetic == RIDGE_I64)
                exact[i] = rl_wide_add(exact[i], ((const rl_wide *)partials)[i]);
            else if (product->arithmetic == RIDGE_F64)
                real[i] += ((const double *)partials)[i];
            else
                real[i] += ((const float *)partials)[i];
    }
    const rl_sink sink = rl_product_sink(job, tile, tile->box);
    for (int64_t i = 0; i < count; i++)
        if (product->arithmetic == RIDGE_I64)
            rl_put_exact(&sink, i, 0, exact[i]);
        else
            rl_put_real(&sink, i, 0, real[i]);
}

void rl_prepare_cpu_totals(rl_job *job) {
    const rl_product *product = job->plan;
    job->cpu.run = add_partials;
    job->cpu.scratch_bytes = TOTALS_AT_ONCE * sizeof(rl_wide);
    job->cpu.tile[product->output_axis] = TOTALS_AT_ONCE;
    job->cpu.grain[product->output_axis] = 16;
    job->cpu.tile[product->term_axis] = job->cpu.grain[product->term_axis] = 1;
}
