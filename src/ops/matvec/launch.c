/* The GPU's side of a product: choosing the kernel, and sizing its launches. */
#include "ops/matvec/launch.h"

#include "ops/matvec/product.h"

enum {
    MOST_GRID_ROWS = 65535,
    /* The bits must not depend on the GPU, so these suit a large one. */
    BLOCKS_TO_FILL = 256,
    BLOCKS_TO_BALANCE = 1600,
    LEAST_DOT_TERMS = 1024,
    LEAST_SCALED_TERMS = 256,
    LEAST_WHOLE_LINES = 1024,
    LEAST_PACKED_BYTES = 4096, /* Of a line. */
    SMALL_ELEMENTS = 1 << 21,  /* Below this, a second launch costs more than it gains. */
};

static int size_of(const rl_product *product) {
    return rl_size_of(product->matrix.type);
}

/* What one thread takes of a line in one step. */
static int thread_elements(const rl_product *product) {
    const int size = size_of(product);
    return RL_TILE_UNITS(rl_takes_dots(product), product->arithmetic, size) *
           RL_UNIT_ELEMENTS(size);
}

static int64_t outputs_per_block(const rl_product *product) {
    if (rl_takes_dots(product))
        return RL_PRODUCT_THREADS / product->gpu_lanes * RL_TILE_LINES(true);
    return product->gpu_lanes * thread_elements(product);
}

static int64_t terms_per_step(const rl_product *product) {
    if (rl_takes_dots(product))
        return product->gpu_lanes * thread_elements(product);
    return RL_PRODUCT_THREADS / product->gpu_lanes * RL_TILE_LINES(false);
}

static int64_t thread_blocks(const rl_product *product, int64_t block_terms) {
    return rl_ceil_div(product->outputs, outputs_per_block(product)) *
           rl_ceil_div(product->terms, block_terms);
}

static void choose_lanes(rl_product *product, int64_t most_terms) {
    const bool dots = rl_takes_dots(product);
    const int64_t length = rl_min(product->matrix.shape[1], most_terms);
    int *lanes = &product->gpu_lanes;
    *lanes = 1;
    while (*lanes < (dots ? RL_WARP : 2 * RL_WARP) && *lanes * thread_elements(product) < length)
        *lanes *= 2;
    /* Few terms: put fewer threads on each output. */
    while (!dots && *lanes < RL_PRODUCT_THREADS && terms_per_step(product) >= 2 * product->terms &&
           outputs_per_block(product) < product->outputs)
        *lanes *= 2;
    /* Few outputs, or a last run of them that is much too short: put more threads on each. */
    if (dots) {
        while (
            *lanes < RL_PRODUCT_THREADS && terms_per_step(product) < length &&
            (thread_blocks(product, most_terms) < BLOCKS_TO_FILL ||
             8 * rl_round_up(product->outputs, outputs_per_block(product)) > 9 * product->outputs))
            *lanes *= 2;
    } else if (product->outputs * product->terms < SMALL_ELEMENTS) {
        while (*lanes > RL_WARP / 8 && terms_per_step(product) < product->terms &&
               thread_blocks(product, most_terms) < BLOCKS_TO_FILL)
            *lanes /= 2;
    }
}

/* A block of threads needs long lines to repay its sum, unless that saves a second launch. */
static bool suits_whole_lines(const rl_product *product) {
    const ridge_type a = product->matrix.type, x = product->x.type;
    const bool has_kernel = product->arithmetic == RIDGE_I64
                                ? a == RIDGE_I32 && x == RIDGE_I32
                                : !rl_is_integer(a) && x == product->arithmetic;
    const int64_t least_terms = product->outputs * product->terms < 4 * SMALL_ELEMENTS ? 1024
                                : product->arithmetic == RIDGE_I64                     ? 3072
                                                                                       : 2048;
    return has_kernel && rl_takes_dots(product) && product->outputs >= LEAST_WHOLE_LINES &&
           product->terms >= least_terms && product->terms <= RL_MOST_WHOLE_TERMS;
}

static bool suits_packed_lines(const rl_product *product) {
    const ridge_array *x = &product->x;
    const int size = size_of(product);
    return product->arithmetic == RIDGE_I64 && size < 4 && rl_takes_dots(product) &&
           (x->type == product->matrix.type || x->type == RIDGE_I32) &&
           product->matrix.strides[1] == size && x->strides[0] == rl_size_of(x->type) &&
           product->outputs >= 2 * (int64_t)LEAST_WHOLE_LINES &&
           product->terms * size >= LEAST_PACKED_BYTES && product->terms <= RL_MOST_WHOLE_TERMS;
}

void rl_cut_for_gpu(rl_product *product) {
    if (rl_cut_if_narrow(product))
        return;
    if (suits_whole_lines(product) || suits_packed_lines(product)) {
        product->gpu_form = size_of(product) < 4 ? RL_PACKED_WORDS : RL_WHOLE_LINES;
        product->gpu_lanes = RL_PRODUCT_THREADS;
        return;
    }
    int64_t most = RL_FACTOR_BYTES / RL_FACTOR_SIZE(product->arithmetic, size_of(product));
    choose_lanes(product, most);
    const int64_t step = terms_per_step(product);
    if (product->outputs * product->terms >= SMALL_ELEMENTS)
        while (most / 2 >=
                   rl_max(step, rl_takes_dots(product) ? LEAST_DOT_TERMS : LEAST_SCALED_TERMS) &&
               thread_blocks(product, most) < BLOCKS_TO_BALANCE)
            most /= 2;
    product->block_terms = rl_round_up(rl_even_piece(product->terms, most), step);
}

static int64_t shared_bytes(const rl_product *product) {
    const int size = size_of(product);
    const int64_t sums = rl_takes_dots(product)
                             ? outputs_per_block(product) * rl_max(product->gpu_lanes / RL_WARP, 1)
                             : RL_PRODUCT_THREADS * thread_elements(product);
    return RL_FLAG_BYTES + product->block_terms * RL_FACTOR_SIZE(product->arithmetic, size) +
           sums * RL_SUM_SIZE(product->arithmetic, size);
}

/* A block of threads that takes several runs of outputs reads x only once, which saves most where x
 * is cut into digits for a few lines. The bits are the same. */
static int64_t runs_at_once(const rl_product *product, int64_t runs, int64_t blocks) {
    const bool x_is_costly = product->arithmetic == RIDGE_I64 && rl_takes_dots(product);
    return rl_even_piece(
        runs, rl_max(product->knobs[RL_KNOB_MATVEC_GRID] * (x_is_costly ? 1 : 4) / blocks, 1));
}

static void describe_blocks(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_box *box = tile->box;
    const rl_view *views = tile->views;
    const rl_product *product = job->plan;
    const int across = product->output_axis, along = product->term_axis;
    const rl_view *matrix = &views[RL_PRODUCT_SOURCE], *x = &views[RL_PRODUCT_X];
    const int64_t first_term = box->first[along] * product->block_terms;
    rl_product_parameters *p = launch->parameters;
    *p = (rl_product_parameters){
        .matrix = rl_product_at(product, matrix, box->first[across], first_term),
        .x = rl_product_at(product, x, 0, first_term),
        .halt = product->halt ? (const int64_t *)views[RL_PRODUCT_EXTRA].data : NULL,
        .line_stride = matrix->strides[0],
        .element_stride = matrix->strides[1],
        .x_stride = x->strides[along],
        .outputs = box->count[across],
        .terms = rl_min(product->terms - first_term, box->count[along] * product->block_terms),
        .block_terms = (int32_t)product->block_terms,
        .lanes_log2 = __builtin_ctz((unsigned)product->gpu_lanes),
        .runs = (int32_t)rl_ceil_div(box->count[across], outputs_per_block(product)),
        .x_type = product->x.type,
        .sink = rl_product_sink(job, tile, box),
    };
    launch->threads = RL_PRODUCT_THREADS;
    launch->grid[2] = 1;
    if (product->gpu_form == RL_WHOLE_LINES) {
        launch->grid[0] = rl_ceil_div(p->outputs, RL_WHOLE_LINES_AT_ONCE(product->arithmetic));
        launch->grid[1] = 1;
        launch->shared_bytes = RL_WHOLE_SHARED_BYTES;
        return;
    }
    if (product->gpu_form == RL_PACKED_WORDS) {
        launch->grid[0] = 4 * rl_ceil_div(p->outputs, 4 * (int64_t)RL_PACKED_LINES);
        launch->grid[1] = 1;
        launch->shared_bytes = RL_PACKED_SHARED_BYTES;
        return;
    }
    /* The grid's x runs along the lines, so that blocks that start together read neighbours. */
    launch->grid[!across] = runs_at_once(product, p->runs, box->count[along]);
    launch->grid[!along] = box->count[along];
    launch->shared_bytes = (int)shared_bytes(product);
}

#define BOTH_FORMS(arithmetic, name)                                                               \
    { "matvec_scale_" #arithmetic "_" #name, "matvec_dots_" #arithmetic "_" #name }
#define EXACT_NAMES(name, T, tag) [tag] = BOTH_FORMS(exact, name),
#define F64_NAMES(name, T, tag) [tag] = BOTH_FORMS(f64, name),

void rl_prepare_gpu_blocks(rl_job *job) {
    static const char *const exact[][2] = {RL_INTEGER_TYPES(EXACT_NAMES)};
    static const char *const f64[][2] = {RL_ALL_TYPES(F64_NAMES)};
    static const char *const f32[2] = BOTH_FORMS(f32, f32);
    const rl_product *product = job->plan;
    const ridge_type type = product->matrix.type;
    if (product->gpu_form >= RL_FEW_OUTPUTS) {
        rl_prepare_narrow_blocks(job);
        return;
    }
    job->gpu.kernel = job->cpu.kernel;
    job->gpu.module = &rl_module_matvec;
    job->gpu.function = (product->arithmetic == RIDGE_I64   ? exact[type]
                         : product->arithmetic == RIDGE_F64 ? f64[type]
                                                            : f32)[rl_takes_dots(product)];
    if (product->gpu_form == RL_WHOLE_LINES) {
        job->gpu.module = &rl_module_whole;
        job->gpu.function = product->arithmetic == RIDGE_I64   ? "matvec_whole_exact_i32"
                            : product->arithmetic == RIDGE_F32 ? "matvec_whole_f32_f32"
                            : type == RIDGE_F32                ? "matvec_whole_f64_f32"
                                                               : "matvec_whole_f64_f64";
    }
    if (product->gpu_form == RL_PACKED_WORDS) {
        static const char *const packed[] = {[RIDGE_U8] = "matvec_packed_u8",
                                             [RIDGE_I8] = "matvec_packed_i8",
                                             [RIDGE_U16] = "matvec_packed_u16",
                                             [RIDGE_I16] = "matvec_packed_i16"};
        job->gpu.module = &rl_module_packed;
        job->gpu.function = packed[type];
    }
    job->gpu.describe = describe_blocks;
    job->gpu.grain[product->output_axis] = outputs_per_block(product);
    job->gpu.grain[product->term_axis] = 1;
    job->gpu.most[product->output_axis] = 1 << 30;
    job->gpu.most[product->term_axis] = MOST_GRID_ROWS;
}

/* Each thread is left a handful of partial sums, if there are few outputs. */
static int total_lanes(const rl_product *product) {
    int lanes = RL_PRODUCT_THREADS;
    while (lanes > 1 && RL_PRODUCT_THREADS / lanes * 4 < product->blocks &&
           product->outputs < (int64_t)lanes * BLOCKS_TO_FILL)
        lanes /= 2;
    return lanes;
}

static void describe_totals(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_box *box = tile->box;
    const rl_product *product = job->plan;
    const int across = product->output_axis, lanes = total_lanes(product);
    const rl_view *partials = &tile->views[RL_PRODUCT_SOURCE];
    *(rl_totals_parameters *)launch->parameters = (rl_totals_parameters){
        .partials = rl_product_at(product, partials, box->first[across], 0),
        .stride = partials->strides[across],
        .block_stride = partials->strides[product->term_axis],
        .outputs = box->count[across],
        .blocks = product->blocks,
        .lanes_log2 = __builtin_ctz((unsigned)lanes),
        .sink = rl_product_sink(job, tile, box),
    };
    launch->grid[0] = rl_ceil_div(box->count[across], lanes);
    launch->grid[1] = launch->grid[2] = 1;
    launch->threads = RL_PRODUCT_THREADS;
    launch->shared_bytes = RL_TOTALS_SHARED_BYTES;
}

void rl_prepare_gpu_totals(rl_job *job) {
    const rl_product *product = job->plan;
    job->gpu.module = &rl_module_matvec;
    job->gpu.function = product->arithmetic == RIDGE_I64   ? "matvec_totals_exact"
                        : product->arithmetic == RIDGE_F64 ? "matvec_totals_f64"
                                                           : "matvec_totals_f32";
    job->gpu.describe = describe_totals;
    job->gpu.most[0] = job->gpu.most[1] = 1 << 30;
    job->gpu.grain[0] = job->gpu.grain[1] = 1;
}
