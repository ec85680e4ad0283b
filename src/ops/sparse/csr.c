/* The passes of csr.h on the CPU, and their launches. */
#include "ops/sparse/in_place.h"
#include "ops/sparse/resident.h"
#include "ops/sparse/sparse.h"

enum { CHAINS = 4, TILE_BLOCKS = 32, MINOR_TILE_BLOCKS = 4096 };

static void find_first_rows(const void *parameters, int64_t first, int64_t end) {
    const rl_csr_parameters *p = parameters;
    for (int64_t block = first; block < end; block++)
        p->blocks[block].first_row = rl_csr_first_row(p, block);
}

ALWAYS_INLINE void add_entry(const rl_csr_parameters *p, rl_sparse_types t, int64_t row,
                             int64_t entry, rl_wide *exact, double *real) {
    const int64_t column = rl_extended(rl_bits_at(&p->indices, entry, t.index), t.index);
    if (__builtin_expect((uint64_t)column >= (uint64_t)p->columns, 0)) {
        rl_raise(p->sink.fault, RL_FAULT_INDEX, row);
        return;
    }
    const uint64_t value = rl_bits_at(&p->values, entry, t.value);
    const uint64_t factor = rl_bits_at(&p->x, column, t.x);
    if (t.is_exact)
        *exact = rl_wide_add_product(*exact, value, t.value, factor, t.x);
    else
        *real += rl_real_of(value, t.value) * rl_real_of(factor, t.x);
}

/* A long row takes several chains, which cover the latency of the additions. */
ALWAYS_INLINE void add_entries(const rl_csr_parameters *p, rl_sparse_types t, int64_t row,
                               int64_t entry, int64_t end, rl_wide *exact, double *real) {
    if (!t.is_exact && end - entry >= 4 * CHAINS) {
        double chains[CHAINS] = {0};
        for (; entry + CHAINS <= end; entry += CHAINS) {
            rl_prefetch_entries(&p->indices, &p->values, entry);
#pragma GCC unroll 4
            for (int i = 0; i < CHAINS; i++)
                add_entry(p, t, row, entry + i, exact, &chains[i]);
        }
        *real = (chains[0] + chains[1]) + (chains[2] + chains[3]);
    }
    for (; entry < end; entry++)
        add_entry(p, t, row, entry, exact, real);
}

ALWAYS_INLINE void sum_block(const rl_csr_parameters *p, rl_sparse_types t, int64_t block) {
    const rl_csr_span span = rl_csr_span_of(p, block);
    const bool is_plain = p->sink.type == RIDGE_F64 && p->sink.alpha == 1 && !p->sink.old;
    int64_t begin = rl_index_at(&p->pointers, span.first_row), entry = span.first;
    for (int64_t row = span.first_row; row <= span.end_row; row++) {
        const bool ends = row < span.end_row;
        const int64_t end = ends ? rl_index_at(&p->pointers, row + 1) : span.end;
        if (ends && !rl_are_sound_pointers(row, begin, end, p->entries))
            rl_raise(p->sink.fault, RL_FAULT_INDEX, row);
        const int64_t stop = rl_clamp(end, entry, span.end);
        rl_prefetch_entries(&p->indices, &p->values, entry);
        rl_wide exact = {{0}};
        double real = 0;
        add_entries(p, t, row, entry, stop, &exact, &real);
        if (!ends || begin < span.first)
            *(ends ? &p->blocks[block].head : &p->blocks[block].tail) =
                t.is_exact ? (rl_sum){.exact = exact} : (rl_sum){.real = real};
        else if (t.is_exact)
            rl_put_exact(&p->sink, row, 0, exact);
        else if (is_plain)
            RL_STORE(double, p->sink.data + row * p->sink.stride, real);
        else
            rl_put_real(&p->sink, row, 0, real);
        begin = end;
        entry = stop;
    }
}

ALWAYS_INLINE void sum_dense_block(rl_csr_parameters p, rl_sparse_types t, int64_t block) {
    rl_assume_dense(t, &p.pointers, &p.indices, &p.values, &p.x);
    sum_block(&p, t, block);
}

static void sum_blocks(const void *parameters, int64_t first, int64_t end) {
    const rl_csr_parameters p = *(const rl_csr_parameters *)parameters;
    const rl_sparse_types t = {rl_is_integer(p.sink.type), p.indices.type, p.values.type, p.x.type};
    const bool is_usual = rl_are_dense(&p.pointers, &p.indices, &p.values, &p.x);
#define USUAL(types) sum_dense_block(p, types, block)
#define ANY(types) sum_block(&p, types, block)
    for (int64_t block = first; block < end; block++)
        RL_WITH_SPARSE_TYPES(t, is_usual, USUAL, ANY);
#undef USUAL
#undef ANY
}

static void join_blocks(const void *parameters, int64_t first, int64_t end) {
    const rl_csr_parameters *p = parameters;
    const rl_sink sink = p->sink;
    const bool is_exact = rl_is_integer(sink.type);
    for (int64_t block = first; block < end; block++) {
        const int64_t first_tail = rl_csr_first_tail(p, block);
        if (first_tail == block)
            continue;
        rl_sum sum = p->blocks[block].head;
        for (const rl_csr_block *at = p->blocks + first_tail; at < p->blocks + block; at++)
            if (is_exact)
                sum.exact = rl_wide_add(sum.exact, at->tail.exact);
            else
                sum.real += at->tail.real;
        if (is_exact)
            rl_put_exact(&sink, p->blocks[block].first_row, 0, sum.exact);
        else
            rl_put_real(&sink, p->blocks[block].first_row, 0, sum.real);
    }
}

static int64_t block_items(const ridge_context *context) {
    return context->call.device == RIDGE_DEVICE_GPU ? RL_CSR_GPU_ITEMS : RL_CSR_CPU_ITEMS;
}

static int64_t block_count(const ridge_context *context, const ridge_sparse *a) {
    return rl_ceil_div(a->shape[0] + a->values.shape[0], block_items(context));
}

ridge_array rl_csr_scratch(const ridge_context *context, const ridge_sparse *a) {
    return rl_vector_like(RIDGE_U64,
                          (block_count(context, a) + 1) * (int64_t)sizeof(rl_csr_block) / 8);
}

ridge_status rl_multiply_csr(ridge_context *context, const ridge_sparse *a, const ridge_array *x,
                             const ridge_array *y, rl_sink sink, const ridge_array *blocks) {
    const int64_t count = block_count(context, a);
    const bool is_exact = rl_is_integer(sink.type);
    /* As on the GPU, the passes share one fault, so that the lowest row is blamed. */
    rl_fault on_cpu = {RL_NO_FAULT};
    sink.fault = &on_cpu;
    const rl_csr_parameters p = {sink,
                                 rl_strided_of(&a->rows),
                                 rl_strided_of(&a->columns),
                                 rl_strided_of(&a->values),
                                 rl_strided_of(x),
                                 a->shape[0],
                                 a->shape[1],
                                 a->values.shape[0],
                                 block_items(context),
                                 count,
                                 blocks->data};
    rl_resident_pass pass = {.reads = {&a->rows, &a->columns, &a->values, x},
                             .writes = {y, blocks},
                             .parameters = &p,
                             .parameter_bytes = sizeof p,
                             .can_fault = true,
                             .items = count,
                             .tile = MINOR_TILE_BLOCKS,
                             .bytes = 16 * RL_CACHE_LINE * (double)count,
                             .module = &rl_module_sparse,
                             .threads = RL_CSR_THREADS};
    rl_resident_pass search = pass, join = pass;
    search.on_cpu = find_first_rows;
    search.items = count + 1;
    search.function = "sparse_first_rows";
    search.grid = rl_ceil_div(count + 1, RL_CSR_THREADS);

    pass.path = is_exact ? "exact merge path" : "merge path";
    pass.on_cpu = sum_blocks;
    pass.tile = TILE_BLOCKS;
    pass.bytes = 0;
    pass.function = is_exact ? "sparse_csr_exact" : "sparse_csr_real";
    pass.grid = count;
    pass.shared_bytes = RL_CSR_GPU_ITEMS * (int)(is_exact ? sizeof(rl_wide) : sizeof(double));

    join.on_cpu = join_blocks;
    join.function = is_exact ? "sparse_join_exact" : "sparse_join_real";
    join.grid = rl_ceil_div(count, RL_CSR_THREADS / 32);

    if (count > 1)
        RL_TRY(rl_run_resident(context, &search));
    RL_TRY(rl_run_resident(context, &pass));
    if (count > 1)
        RL_TRY(rl_run_resident(context, &join));
    return rl_fault_status(context, on_cpu.lowest);
}
