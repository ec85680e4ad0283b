/* The two passes of slices.h. */
#include "ops/sparse/slices.h"

#include "cpu/detect.h"
#include "ops/sparse/resident.h"
#include "ops/sparse/sparse.h"

RL_VARIANTS(rl_slices_kernel, rl_slices_kernels);

enum {
    TILE_LINES = 1 << 14,
    TILE_SPLITS = 1024,
    WARPS = RL_SLICE_THREADS / RL_SLICE_ROWS,
    /* A warp takes several slices if they are this short, and enough are left to fill a GPU. */
    WARP_LINES = 96,
    WARPS_TO_FILL = 16384,
    LEAST_RANGE_LINES = 2048,
};

/* The GPU is given only the first part. */
typedef struct plan {
    rl_slices_parameters p;
    const rl_slices_kernel *kernel;
} plan;

static int64_t first_slice_from(const rl_slices_parameters *p, int64_t line) {
    int64_t low = 0, high = p->slice_count;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (p->heads[middle].line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The items are the records' cache lines, so that every tile has about as many entries. */
static void multiply_lines(const void *parameters, int64_t first, int64_t end) {
    const plan *own = parameters;
    own->kernel->run(&own->p, first_slice_from(&own->p, first), first_slice_from(&own->p, end));
}

static void add_slots(const void *parameters, int64_t first, int64_t end) {
    const rl_slices_parameters *p = parameters;
    for (const rl_split_row *split = p->splits + first; split < p->splits + end; split++) {
        double sum = 0;
        for (int64_t slot = split->first_slot; slot < split[1].first_slot; slot++)
            sum += p->slots[slot];
        rl_put_real(&p->sink, split->row, 0, sum);
    }
}

ridge_status rl_multiply_slices(ridge_context *context, const rl_slices *slices,
                                const ridge_array *x, const ridge_array *y, rl_sink sink,
                                const ridge_array *slots, const int64_t *halt) {
    const char *records = slices->words.data;
    const rl_slice_head *heads = (const rl_slice_head *)(records + slices->lines * RL_CACHE_LINE);
    const int64_t count = slices->slice_count;
    const int64_t warp_slices =
        rl_clamp(rl_min(WARP_LINES * count / slices->lines, count / WARPS_TO_FILL), 1, 8);
    static const char *const functions[2][3] = {
        {"sparse_slices_f32_f32", "sparse_slices_f64_f32", "sparse_slices_f64_f64"},
        {"sparse_ranges_f32_f32", "sparse_ranges_f64_f32", "sparse_ranges_f64_f64"}};
    /* Bands read x in runs anyway, and the slices of split rows are too uneven. */
    const int64_t ranges = context->gpu ? context->gpu->multiprocessors : 0;
    const bool takes_ranges = ranges && !slices->is_banded && !slices->split_count &&
                              slices->lines >= ranges * LEAST_RANGE_LINES;
    const plan own = {
        {sink, records, heads, (const rl_split_row *)(heads + count + 1), x->data, slots->data,
         halt, slices->rows, count, slices->split_count, (int32_t)warp_slices,
         takes_ranges ? (uint32_t)rl_ceil_div(slices->lines, ranges) : 0, slices->value_type},
        rl_slices_kernels[context->isa][x->type == RIDGE_F64]};
    rl_resident_pass pass = {
        .path = slices->path,
        .reads = {&slices->words, x},
        .writes = {y, slots},
        .parameters = &own,
        .parameter_bytes = sizeof own.p,
        .on_cpu = multiply_lines,
        .items = slices->lines,
        .tile = TILE_LINES,
        .module = &rl_module_slices,
        .function = functions[takes_ranges][x->type == RIDGE_F32              ? 0
                                            : slices->value_type == RIDGE_F32 ? 1
                                                                              : 2],
        .grid = takes_ranges ? ranges : rl_ceil_div(count, WARPS * warp_slices),
        .threads = takes_ranges ? RL_RANGE_THREADS : RL_SLICE_THREADS,
        .shared_bytes = takes_ranges ? 2 * sizeof(int) : 0};
    RL_TRY(rl_run_resident(context, &pass));
    if (!slices->split_count)
        return RIDGE_OK;
    pass.on_cpu = add_slots;
    pass.items = slices->split_count;
    pass.tile = TILE_SPLITS;
    pass.bytes = (double)rl_dense_bytes(slots);
    pass.function = "sparse_add_slots";
    pass.grid = rl_ceil_div(slices->split_count, WARPS);
    return rl_run_resident(context, &pass);
}
