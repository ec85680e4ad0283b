/* The evidence for each cause inside a kernel, and its cure in the kernel's own language. */
#include "sample.h"

#include "occupancy.h"

#include <math.h>

#define STENCIL_ADVICE                                                                             \
    "A stencil needs no kernel of your own: ridge map 'u + k*(u[-1,0] + u[1,0] + u[0,-1] + "       \
    "u[0,1] - "                                                                                    \
    "4*u)' u=plate.npy k=0.2 --steps 1000 --update u -o hot.npy, or ridge_map_run in C "           \
    "(docs/loops.md)."
#define AXIS_ADVICE                                                                                \
    "A reduction along an axis needs no kernel of your own: ridgeline.evaluate(\"sum(x*x, "        \
    "axis=1)\", "                                                                                  \
    "x=x), or ridge_map_run in C (docs/loops.md)."

typedef struct cure {
    const char *fix;
    const char *examples[WHY_LANGUAGES]
                        [2]; /* Before and after. Those in CUDA C stand in for missing ones. */
} cure;

static const cure for_structs = {
    "Give each field an array of its own, so that neighbouring threads touch neighbouring "
    "addresses.",
    {{"struct Particle { float x, y, mass; } *p;\nout[i] = p[i].x * p[i].mass;",
      "float *x, *y, *mass;\nout[i] = x[i] * mass[i];"},
     {"out[i] = p[i, 0] * p[i, 2]", "out[i] = p[0, i] * p[2, i]  # p is transposed"},
     {"x = tl.load(p + 3 * offsets)", "x = tl.load(xs + offsets)"}}};

static const cure for_rows = {
    "Let threadIdx.x run along the last axis, whose elements are neighbours: swap the indices, "
    "give a "
    "row to a warp rather than a thread, or transpose through shared memory. " AXIS_ADVICE,
    {{"for (int k = 0; k < n; k++)\n    sum += a[thread * n + k];",
      "for (int k = threadIdx.x % 32; k < n; k += 32)\n    sum += a[thread / 32 * n + k];  // Then "
      "add up the warp."},
     {"row, column = cuda.grid(2)\nout[row, column] = a[row, column]",
      "column, row = cuda.grid(2)\nout[row, column] = a[row, column]"},
     {"x = tl.load(a + rows * pitch + column)",
      "x = tl.load(a + rows[:, None] * pitch + columns[None, :])"}}};

static const cure for_gathers = {
    "Sort or renumber the items so that neighbouring threads get neighbouring addresses, or load "
    "the "
    "range that a block needs into shared memory first.",
    {{"out[i] = table[index[i]];",
      "thrust::sort_by_key(index, index + n, owner);  // Once.\nout[owner[i]] = table[index[i]];"},
     {"out[i] = table[index[i]]", "order = index.argsort()  # Once: keep the items in this "
                                  "order.\nout[i] = table[sorted_index[i]]"},
     {"x = tl.load(table + index)", "x = tl.load(table + sorted_index)"}}};

static const cure for_serial = {
    "Share the loop among the block's threads, and join their parts with shuffles or "
    "cub::BlockReduce. " AXIS_ADVICE,
    {{"if (threadIdx.x == 0)\n    for (int i = 0; i < n; i++) sum += a[i];",
      "for (int i = threadIdx.x; i < n; i += blockDim.x) sum += a[i];\n"
      "for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);\n"
      "if (threadIdx.x % 32 == 0) atomicAdd(&block_sum, sum);"},
     {"if cuda.threadIdx.x == 0:\n    for i in range(n): total += a[i]",
      "for i in range(cuda.threadIdx.x, n, cuda.blockDim.x): total += a[i]\n"
      "for d in 16, 8, 4, 2, 1: total += cuda.shfl_down_sync(0xFFFFFFFF, total, d)\n"
      "if cuda.laneid == 0: cuda.atomic.add(block_sum, 0, total)"},
     {"for i in range(n): total += tl.load(a + i)",
      "total = tl.sum(tl.load(a + tl.arange(0, n)))"}}};

static const cure for_divergence = {
    "Give the 32 threads of a warp the same path: sort or group the items by kind or by length, or "
    "gather those that need the work before doing it.",
    {{"if (i % 2) out[i] = f(in[i]); else out[i] = g(in[i]);",
      "int j = by_kind[i];  // All the odd items, and then the even.\nif (j % 2) out[j] = "
      "f(in[j]); else out[j] = g(in[j]);"},
     {"out[i] = f(a[i]) if kind[i] else g(a[i])",
      "j = by_kind[i]  # From kind.argsort()\nout[j] = f(a[j]) if kind[j] else g(a[j])"}}};

static const cure for_atomics = {
    "Add up within each thread and block first, in registers or shared memory, and update global "
    "memory once for each block. " AXIS_ADVICE,
    {{"atomicAdd(&bins[key[i]], 1);",
      "__shared__ int own[BINS];  // Zeroed.\nfor (int i = first; i < n; i += step) "
      "atomicAdd(&own[key[i]], 1);\n"
      "__syncthreads();\nif (threadIdx.x < BINS) atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);"},
     {"cuda.atomic.add(bins, key[i], 1)",
      "own = cuda.shared.array(BINS, int32)  # Zeroed.\nfor i in range(first, n, step): "
      "cuda.atomic.add(own, key[i], 1)\n"
      "cuda.syncthreads()\nif t < BINS: cuda.atomic.add(bins, t, own[t])"},
     {"tl.atomic_add(total + 0 * offsets, x)", "tl.atomic_add(total, tl.sum(x))"}}};

static const cure for_one_atomic = {
    "Let each thread add up many items, join the warp's sums with shuffles, and leave one atomic "
    "for "
    "each warp or block. " AXIS_ADVICE,
    {{"atomicAdd(total, a[i]);",
      "for (int i = first; i < n; i += step) sum += a[i];\n"
      "for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);\n"
      "if (threadIdx.x % 32 == 0) atomicAdd(total, sum);"},
     {"cuda.atomic.add(total, 0, a[i])",
      "for i in range(cuda.grid(1), n, cuda.gridsize(1)): own += a[i]\n"
      "for d in 16, 8, 4, 2, 1: own += cuda.shfl_down_sync(0xFFFFFFFF, own, d)\n"
      "if cuda.laneid == 0: cuda.atomic.add(total, 0, own)"},
     {"tl.atomic_add(total + 0 * offsets, x)", "tl.atomic_add(total, tl.sum(x))"}}};

static const cure for_banks = {
    "Pad each row of the shared array by one element, or let threadIdx.x be its last index.",
    {{"__shared__ float tile[32][32];\nx = tile[threadIdx.x][row];",
      "__shared__ float tile[32][33];\nx = tile[threadIdx.x][row];"},
     {"tile = cuda.shared.array((32, 32), float32)",
      "tile = cuda.shared.array((32, 33), float32)"}}};

static const cure for_rereading = {
    "Load each block's tile into shared memory once, and let each thread compute several "
    "neighbouring "
    "outputs from values in registers. A matrix product belongs to cuBLAS. " STENCIL_ADVICE,
    {{"for (int k = 0; k < n; k++) sum += a[i + k] * w[k];",
      "tile[threadIdx.x] = a[i];  // And the halo.\n__syncthreads();\n"
      "for (int k = 0; k < n; k++)\n    for (int j = 0; j < 4; j++) sums[j] += tile[first + j + k] "
      "* w[k];"},
     {"for k in range(n): total += a[i + k] * w[k]",
      "tile[t] = a[i]  # And the halo.\ncuda.syncthreads()\nfor k in range(n): total += tile[t + "
      "k] * w[k]"},
     {"for k in range(n): c += tl.load(a + k)[:, None] * tl.load(b + k * pitch)[None, :]",
      "for k in range(0, n, 32): c += tl.dot(tl.load(a_tile + k), tl.load(b_tile + k * pitch))"}}};

static const cure for_doubles = {
    "Keep the arithmetic in f32 where that precision will do: one double, such as a literal, takes "
    "the "
    "whole expression with it. Write a small power as a product.",
    {{"y = 0.5 * sqrt(pow(x, 2) + 1.0);", "y = 0.5f * sqrtf(x * x + 1.0f);"},
     {"y = 0.5 * math.sqrt(x**2.0 + 1)", "y = float32(0.5) * math.sqrt(x * x + float32(1))"},
     {"y = tl.sqrt(x.to(tl.float64))", "y = tl.sqrt(x)"}}};

typedef struct evidence {
    const why_trace *trace;
    const why_model *model;
    const why_instruction *worst;
    const why_accesses *accesses;
    why_finding *finding;
} evidence;

#define SAY(e, ...) snprintf(WHY_SPACE((e)->finding->evidence), __VA_ARGS__)

static double per_request(const evidence *e, uint64_t sum) {
    return why_ratio((double)sum, (double)e->accesses->requests);
}

static const cure *describe_uncoalesced(const evidence *e) {
    enum { LARGEST_STRUCT = 256 };
    const why_accesses *a = e->accesses;
    const double bytes = per_request(e, a->addresses) * a->size,
                 sectors = per_request(e, a->sectors);
    const bool is_regular = per_request(e, a->regular_requests) >= 0.5;
    char spacing[64] = "Threads touch scattered addresses";
    if (is_regular)
        snprintf(WHY_SPACE(spacing), "Threads are %" PRIu32 " bytes apart", a->stride);
    SAY(e,
        "%s; %.0f%% of the bytes %s are used. A warp's %s touches %.3g sectors of 32 bytes, where "
        "%.0f would do.",
        spacing, 100 * why_ratio(bytes, WHY_SECTOR_BYTES * sectors),
        a->type == WHY_GLOBAL_LOAD ? "fetched" : "touched",
        a->type == WHY_GLOBAL_LOAD ? "load" : "store", sectors, ceil(bytes / WHY_SECTOR_BYTES));
    return !is_regular ? &for_gathers : a->stride < LARGEST_STRUCT ? &for_structs : &for_rows;
}

static const cure *describe_serial(const evidence *e) {
    const why_sample *sample = e->model->sample;
    double serial = 0, lanes = 0, all = 0;
    WHY_EACH(const why_instruction, each, sample->code) {
        all += each->warps;
        serial += each->serial_warps ? each->warps : 0;
        lanes += each->serial_warps ? each->lanes : 0;
    }
    const double threads = fmax(round(why_ratio(lanes, serial)), 1) * e->worst->serial_warps;
    const bool is_at_edge = e->worst->edge_share > 0.9 && sample->blocks > 2;
    SAY(e,
        "%.0f of %s %.0f threads %s about %.0f instructions alone, while the others wait or have "
        "ended. "
        "That is %.0f%% of all that the kernel's warps run.",
        threads, is_at_edge ? "one block's" : "a block's", sample->threads,
        threads > 1 ? "each run" : "runs",
        why_ratio(serial, (is_at_edge ? 1 : sample->blocks) * e->worst->serial_warps),
        100 * why_ratio(serial, all));
    return &for_serial;
}

/* The last branch before an instruction that most lanes still reached. */
static uint32_t line_of_split(const evidence *e) {
    const double lanes = why_ratio(e->worst->lanes, e->worst->warps);
    for (const why_instruction *each = e->worst;
         each-- > WHY_AT(e->model->sample->code, why_instruction, 0);)
        if (why_operation_of(each) == WHY_OP_BRANCH && each->record.file == e->worst->record.file &&
            why_ratio(each->lanes, each->warps) > 1.3 * lanes)
            return each->record.line;
    return 0;
}

static const cure *describe_divergence(const evidence *e) {
    double warps = 0, lanes = 0;
    WHY_EACH(const why_instruction, each, e->model->sample->code) {
        warps += each->warps;
        lanes += each->lanes;
    }
    char split[64] = "";
    const uint32_t line = line_of_split(e);
    if (line && line != e->worst->record.line)
        snprintf(WHY_SPACE(split), ", after the branch on line %" PRIu32, line);
    SAY(e,
        "Here %.3g of a warp's 32 lanes are active%s. Over the whole kernel it is %.3g for each "
        "instruction.",
        why_ratio(e->worst->lanes, e->worst->warps), split, why_ratio(lanes, warps));
    return &for_divergence;
}

static const cure *describe_atomics(const evidence *e) {
    const why_sample_record *record = &e->model->sample->record;
    const double addresses = fmax((double)record->distinct[WHY_ATOMIC_ADDRESSES], 1);
    const double updates = e->model->updates, collisions = per_request(e, e->accesses->collisions);
    if (e->accesses->type != WHY_GLOBAL_ATOMIC) {
        SAY(e, "%.3g lanes of a warp update one address of shared memory at once, and take turns.",
            collisions);
        return &for_one_atomic;
    }
    SAY(e,
        "A launch makes about %s atomic updates to %s%.0f address%s: %s for each. Those on one "
        "address take turns.",
        why_count(updates).text, addresses > 16 ? "about " : "", addresses,
        addresses > 1 ? "es" : "", why_count(updates / addresses).text);
    return addresses < 4 || 2 * collisions > WHY_WARP ? &for_one_atomic : &for_atomics;
}

static const cure *describe_banks(const evidence *e) {
    const why_accesses *a = e->accesses;
    char spacing[64] = "";
    if (per_request(e, a->regular_requests) >= 0.5)
        snprintf(WHY_SPACE(spacing), " Threads are %" PRIu32 " bytes apart.", a->stride);
    SAY(e,
        "A warp's %s is a %.3g-way conflict: its lanes want that many words of one bank, and get "
        "one in a cycle.%s",
        a->type == WHY_SHARED_LOAD ? "load" : "store", per_request(e, a->wavefronts), spacing);
    return &for_banks;
}

static const cure *describe_rereading(const evidence *e) {
    const double loaded = e->model->loaded_bytes, distinct = why_bytes_read(e->model);
    SAY(e,
        "A launch loads %s from global memory, of which %s are distinct, so it loads each byte "
        "%.0f "
        "times. Even from the cache, those loads are what limits it.",
        WHY_SIZE(loaded), WHY_SIZE(distinct), why_ratio(loaded, distinct));
    return &for_rereading;
}

static const cure *describe_doubles(const evidence *e) {
    const why_sample *sample = e->model->sample;
    double doubles = 0;
    bool calls_pow = false;
    WHY_EACH(const why_instruction, each, sample->code) {
        const why_operation operation = why_operation_of(each);
        if (operation == WHY_OP_F64 || operation == WHY_OP_CONVERT_F64)
            doubles += each->lanes * (each->is_in_blind_loop ? e->model->blind_trips : 1);
        calls_pow |= each->warps && each->is_in_library_routine &&
                     strstr(why_name_at(e->trace, each->record.routine)->text, "_pow");
    }
    SAY(e,
        "Its data is not f64, yet %seach thread runs about %.0f instructions that compute in f64 "
        "or convert to and from it.",
        calls_pow ? "it calls pow in double, and " : "",
        doubles / sample->blocks / sample->threads);
    return &for_doubles;
}

why_language why_language_of(const why_trace *trace, const why_sample *sample) {
    if (strstr(why_name_at(trace, sample->record.kernel)->text, "mutable, aligned>"))
        return WHY_IN_NUMBA;
    const uint32_t file = WHY_AT(sample->code, why_instruction, 0)->record.file;
    return strcmp(rio_extension(why_name_at(trace, file)->text), "py") ? WHY_IN_C : WHY_IN_TRITON;
}

void why_describe_cause(const why_analysis *analysis, const why_model *model, why_cause cause,
                        const why_instruction *worst, why_finding *finding) {
    static const struct {
        const char *id, *title;
        const cure *(*describe)(const evidence *e);
    } causes[WHY_CAUSES] = {
        {"uncoalesced", "Neighbouring threads touch memory far apart", describe_uncoalesced},
        {"serial_section", "A few threads do a block's work", describe_serial},
        {"divergence", "The lanes of a warp take different paths", describe_divergence},
        {"atomic_contention", "Atomics queue for the same addresses", describe_atomics},
        {"bank_conflicts", "Lanes queue for one bank of shared memory", describe_banks},
        {"repeated_loads", "The same data is loaded again and again", describe_rereading},
        {"double_math", "A kernel on f32 data computes in double", describe_doubles},
    };
    const cure *c = causes[cause].describe(
        &(evidence){analysis->trace, model, worst, &worst->accesses, finding});
    const why_language own = why_language_of(analysis->trace, model->sample);
    const char *const *example = c->examples[c->examples[own][0] ? own : WHY_IN_C];
    finding->id = causes[cause].id;
    finding->title = causes[cause].title;
    finding->fix = c->fix;
    finding->before = example[0];
    finding->after = example[1];
    const size_t used = strlen(finding->evidence);
    if (!worst->record.line)
        snprintf(finding->evidence + used, sizeof finding->evidence - used, " To see the line, %s.",
                 own == WHY_IN_NUMBA               ? "use @cuda.jit(lineinfo=True)"
                 : analysis->framework == WHY_CUPY ? "give RawKernel options=(\"-lineinfo\",)"
                                                   : "add -lineinfo to nvcc");
}
