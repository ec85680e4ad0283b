/* A bottleneck model of one launch. Each instruction keeps some of a multiprocessor's units busy,
 * and the launch takes about as long as the busiest unit. A cause's saving is the share by which
 * that time falls without it, applied to the measured time. The constants were fitted on an H100.
 */
#include "sample.h"

#include "occupancy.h"

#include <math.h>

typedef enum unit { ISSUE, F64, SPECIAL, L1, L2, LATENCY, ATOMICS, DRAM, DISPATCH, UNITS } unit;

/* In cycles of one multiprocessor. */
static const double issue_cycles = 0.25, special_cycles = 2;
static const double l2_sector_cycles = 1.5, l2_store_cycles = 3; /* A store's is for each line. */
static const double dispatch_cycles = 170;                       /* To start a block. */
/* What a lone warp waits: for arithmetic, for accesses that unrolling overlaps, and to begin. */
static const double latency = 4, shared_latency = 12, global_latency = 40, first_latency = 1000;
/* For each global atomic: on the busiest address, on the busiest line, and behind another lane. */
static const double address_seconds = 1.5e-9, line_seconds = 0.6e-9, collision_seconds = 0.15e-9;

typedef struct load {
    double on[UNITS];
} load;

static bool is_global(const why_accesses *a) {
    return a->type >= WHY_GLOBAL_LOAD && a->type <= WHY_GLOBAL_ATOMIC;
}

static double bytes_of(const why_accesses *a) {
    return (double)a->addresses * a->size;
}

/* The L1 cache and shared memory serve 128 bytes in a cycle. */
static double least_wavefronts(const why_accesses *a) {
    return fmax((double)a->requests, bytes_of(a) / WHY_CACHE_LINE_BYTES);
}

static bool is_uniform(const why_accesses *a) {
    return (double)a->addresses < 1.5 * (double)a->requests;
}

/* Atomics that keep hitting a table small enough for shared memory. */
static bool is_contended(const why_model *m, const why_accesses *a) {
    const double addresses = (double)m->sample->record.distinct[WHY_ATOMIC_ADDRESSES];
    return a->type == WHY_GLOBAL_ATOMIC && addresses < 16384 && (double)a->lanes > 32 * addresses;
}

/* A request that is merely misaligned takes one sector more. */
static bool is_uncoalesced(const why_model *m, const why_accesses *a) {
    const double needed = fmax((double)a->requests, bytes_of(a) / WHY_SECTOR_BYTES);
    return is_global(a) && !is_contended(m, a) && (double)a->sectors >= 1.9 * needed &&
           (double)a->sectors >= needed + 1.5 * (double)a->requests;
}

/* Two ways are common in good kernels, and seldom worth a padding. */
static bool has_bank_conflicts(const why_accesses *a) {
    return (a->type == WHY_SHARED_LOAD || a->type == WHY_SHARED_STORE) &&
           (double)a->wavefronts >= 3 * least_wavefronts(a);
}

static void add_global(const why_model *m, const why_accesses *a, why_cause cause, load *l) {
    const bool is_cured = cause == WHY_UNCOALESCED && is_uncoalesced(m, a);
    const double least = least_wavefronts(a), lines = is_cured ? least : (double)a->wavefronts;
    l->on[L1] = fmax(least, lines - (double)a->requests / 2);
    l->on[L2] = a->type == WHY_GLOBAL_LOAD ? 0 : l2_store_cycles * lines;
    if (a->type == WHY_GLOBAL_ATOMIC && cause != WHY_ATOMIC_CONTENTION)
        l->on[ATOMICS] = fmax((double)a->collisions - (double)a->requests, 0) * collision_seconds *
                         m->cycles_per_second;
    if (cause == WHY_ATOMIC_CONTENTION && is_contended(m, a))
        l->on[L1] = l->on[L2] = least;
    /* Tiles in shared memory and in registers leave about a third of the requests. */
    if (cause == WHY_REPEATED_LOADS && m->is_rereading && a->type == WHY_GLOBAL_LOAD)
        l->on[L1] -= fmin(l->on[L1], 2 * least) * 2 / 3;
}

static void add_shared(const why_instruction *each, why_cause cause, load *l) {
    enum { INCREMENT = 0xf8c }; /* ATOMS.POPC.INC adds up the lanes at one address by itself. */
    const why_accesses *a = &each->accesses;
    const bool is_cured = cause == WHY_BANK_CONFLICTS && has_bank_conflicts(a);
    l->on[L1] = is_cured ? least_wavefronts(a) : fmax(least_wavefronts(a), (double)a->wavefronts);
    if (each->record.opcode != INCREMENT && cause != WHY_ATOMIC_CONTENTION)
        l->on[L1] = fmax(l->on[L1], (double)a->collisions);
}

static double full_lanes(const why_sample *sample) {
    return sample->threads / ceil(sample->threads / WHY_WARP);
}

/* The share of its executions that is left once its warps are full. */
static double packed_share(const why_model *m, const why_instruction *each, why_cause cause) {
    const double filled = why_ratio(each->lanes, each->warps) / full_lanes(m->sample);
    if (cause == (each->serial_warps ? WHY_SERIAL_SECTION : WHY_DIVERGENCE) && filled < 0.75)
        return filled;
    return 1;
}

static void add_arithmetic(const why_model *m, const why_instruction *each, double warps,
                           why_cause cause, load *l) {
    const why_operation operation = why_operation_of(each);
    const bool is_in_f32 = cause == WHY_DOUBLE_MATH && m->has_f32_data;
    l->on[ISSUE] = issue_cycles * warps;
    if (operation == WHY_OP_SPECIAL)
        l->on[SPECIAL] = special_cycles * warps;
    if (operation == WHY_OP_F64 && !is_in_f32)
        l->on[F64] = m->f64_cycles * warps;
    if (operation == WHY_OP_CONVERT_F64 && !is_in_f32)
        l->on[F64] = fmax(m->f64_cycles, special_cycles) * warps;
    /* The functions for float are also far shorter. */
    if (is_in_f32 && each->is_beside_f64)
        l->on[ISSUE] *= operation == WHY_OP_CONVERT_F64 ? 0 : 0.4;
    if (operation == WHY_OP_SHUFFLE)
        l->on[L1] = warps;
}

/* A warp runs its instructions one after another, and only the resident warps run side by side. */
static double latency_of(const why_model *m, const why_instruction *each, double warps,
                         why_cause cause) {
    const why_accesses *a = &each->accesses;
    const double cycles = warps * (a->type == WHY_GLOBAL_LOAD   ? global_latency
                                   : a->type == WHY_SHARED_LOAD ? shared_latency
                                                                : latency);
    /* Outside a serial section, which is one chain, about two instructions are under way at once.
     */
    if (!each->serial_warps || cause == WHY_SERIAL_SECTION)
        return cycles / 2 / (m->resident_blocks * ceil(m->sample->threads / WHY_WARP));
    /* If the first or the last block does it all, the other multiprocessors wait too. */
    return cycles / each->serial_warps *
           fmax(1 / m->resident_blocks, each->edge_share * m->multiprocessors / 2);
}

static load load_of(const why_model *m, const why_instruction *each, why_cause cause) {
    const double warps = each->warps * (each->is_in_blind_loop ? m->blind_trips : 1);
    load l = {{0}};
    add_arithmetic(m, each, warps, cause, &l);
    if (is_global(&each->accesses))
        add_global(m, &each->accesses, cause, &l);
    else if (each->accesses.type)
        add_shared(each, cause, &l);
    l.on[LATENCY] = latency_of(m, each, warps, cause);
    if (cause == WHY_DOUBLE_MATH && m->has_f32_data && each->is_beside_f64)
        l.on[LATENCY] *= 0.4;
    /* With the loads goes the work on their addresses. */
    if (cause == WHY_REPEATED_LOADS && m->is_rereading && why_operation_of(each) != WHY_OP_F32) {
        l.on[ISSUE] /= 2;
        l.on[LATENCY] /= 2;
    }
    /* Lanes that collide in a loop of compare-and-swap take turns, which looks like divergence. */
    const double share = each->is_retrying ? (cause == WHY_ATOMIC_CONTENTION ? 1 / m->retries : 1)
                                           : packed_share(m, each, cause);
    const double packed_l1 = fmin(l.on[L1], bytes_of(&each->accesses) / WHY_CACHE_LINE_BYTES);
    for (int u = 0; u < ATOMICS; u++)
        l.on[u] *= share;
    l.on[L1] = fmax(l.on[L1], packed_l1);
    return l;
}

static double distinct_bytes(const why_model *m, why_distinct read, double size) {
    const uint64_t *distinct = m->sample->record.distinct;
    return fmin(size * (double)distinct[read], m->most_bytes) +
           fmin(size * (double)distinct[read + 1], m->most_bytes);
}

/* What belongs to the launch as a whole. `wasted` is the share of the sectors that `cause` wastes.
 */
static void add_traffic(const why_model *m, why_cause cause, double wasted, load *sum) {
    const why_sample_record *record = &m->sample->record;
    const double needed = distinct_bytes(m, WHY_WORDS_READ, 4);
    const double moved = distinct_bytes(m, WHY_SECTORS_READ, WHY_SECTOR_BYTES);
    sum->on[DRAM] =
        why_ratio(fmax(needed, moved * (1 - wasted)), m->bandwidth) * m->cycles_per_second;
    double sectors = (double)record->distinct[WHY_BLOCK_SECTORS] * (1 - wasted);
    if (cause == WHY_REPEATED_LOADS && m->is_rereading)
        sectors = fmin(sectors, fmax(sectors / 4, (double)record->distinct[WHY_SECTORS_READ]));
    sum->on[L2] += l2_sector_cycles * sectors;
    if (cause != WHY_ATOMIC_CONTENTION)
        sum->on[ATOMICS] = fmax(sum->on[ATOMICS], m->hot_cycles);
    sum->on[LATENCY] += first_latency * m->sample->blocks / m->resident_blocks;
    sum->on[DISPATCH] = dispatch_cycles * m->sample->blocks;
}

static load total_load(const why_model *m, why_cause cause) {
    load sum = {{0}};
    double sectors = 0, wasted = 0;
    WHY_EACH(const why_instruction, each, m->sample->code) {
        const why_accesses *a = &each->accesses;
        const load l = load_of(m, each, cause);
        for (int u = 0; u < UNITS; u++)
            sum.on[u] += l.on[u];
        sectors += (double)a->sectors;
        if (cause == WHY_UNCOALESCED && is_uncoalesced(m, a))
            wasted += (double)a->sectors - bytes_of(a) / WHY_SECTOR_BYTES;
    }
    add_traffic(m, cause, why_ratio(wasted, sectors), &sum);
    return sum;
}

/* Units overlap, but not perfectly, so this is a norm between the sum and the maximum. */
static double seconds_of(const why_model *m, const load *l) {
    double cubes = 0;
    for (int u = 0; u < UNITS; u++)
        cubes += l->on[u] * l->on[u] * l->on[u];
    return cbrt(cubes) / m->cycles_per_second;
}

static double predict(const why_model *m, why_cause cause) {
    const load l = total_load(m, cause);
    return seconds_of(m, &l);
}

double why_cost_of(const why_model *m, const why_instruction *each, why_cause cause) {
    const why_accesses *a = &each->accesses;
    load l = load_of(m, each, cause);
    const bool is_cured = cause == WHY_UNCOALESCED && is_uncoalesced(m, a);
    l.on[DRAM] =
        m->sector_cycles * (is_cured ? bytes_of(a) / WHY_SECTOR_BYTES : (double)a->sectors);
    if (a->type == WHY_GLOBAL_ATOMIC && cause != WHY_ATOMIC_CONTENTION)
        l.on[ATOMICS] =
            fmax(l.on[ATOMICS], m->hot_cycles * why_ratio((double)a->lanes, m->updates));
    /* The norm's gradient: a unit counts by the square of how busy it is. */
    double cost = 0;
    for (int u = 0; u < UNITS; u++)
        cost += l.on[u] * m->weights[u];
    return cost;
}

/* Bytes in accesses of 8 or 16 may be doubles, or pairs of floats that get converted. Tables of
 * constants, which all lanes read alike, say nothing. */
static void survey_code(why_model *m, const char *name) {
    double wide = 0, narrow = 0, loads = 0, uniform_loads = 0, wavefronts = 0;
    bool converts = false;
    WHY_EACH(const why_instruction, each, m->sample->code) {
        const why_accesses *a = &each->accesses;
        const why_operation operation = why_operation_of(each);
        converts |= operation == WHY_OP_CONVERT_F64 && each->warps;
        m->is_unmodelled |= operation == WHY_OP_UNMODELLED && each->warps;
        if (is_global(a) && !is_uniform(a))
            *(a->size >= 8 ? &wide : &narrow) += bytes_of(a);
        if (a->type == WHY_GLOBAL_ATOMIC)
            m->updates += (double)a->lanes;
        if (each->is_retrying)
            m->retries = fmax(m->retries, why_ratio((double)a->collisions, (double)a->requests));
        if (a->type != WHY_GLOBAL_LOAD)
            continue;
        m->loaded_bytes += bytes_of(a);
        loads += (double)a->requests;
        wavefronts += (double)a->wavefronts;
        uniform_loads += is_uniform(a) ? (double)a->requests : 0;
    }
    m->has_f32_data = narrow > wide || (converts && !why_takes_doubles(name));
    const double sectors = (double)m->sample->record.distinct[WHY_BLOCK_SECTORS];
    const bool is_busy =
        fmax(wavefronts, l2_sector_cycles * sectors) > m->cycles_per_second * m->seconds / 3;
    /* The cache serves a small stencil well, and a value that all lanes load is no cheaper
     * elsewhere. */
    m->is_rereading =
        m->loaded_bytes >= 6 * why_bytes_read(m) && uniform_loads < 0.7 * loads && is_busy;
}

double why_bytes_read(const why_model *m) {
    return fmin(4 * (double)m->sample->record.distinct[WHY_WORDS_READ], m->most_bytes);
}

/* Loops in which nothing was seen get whatever time the rest does not explain. */
static void fit_blind_loops(why_model *m) {
    bool has_any = false;
    WHY_EACH(const why_instruction, each, m->sample->code) {
        has_any |= each->is_in_blind_loop && each->warps;
    }
    for (double factor = 1 << 16; has_any && factor > 1.05; factor = sqrt(factor)) {
        m->blind_trips *= factor;
        if (predict(m, WHY_AS_IT_IS) > 0.8 * m->seconds)
            m->blind_trips /= factor;
    }
}

static void weigh_units(why_model *m) {
    _Static_assert(RIO_COUNT(m->weights) == UNITS, "");
    const load whole = total_load(m, WHY_AS_IT_IS);
    const double cycles = seconds_of(m, &whole) * m->cycles_per_second;
    double sectors = 0;
    WHY_EACH(const why_instruction, each, m->sample->code) {
        sectors += (double)each->accesses.sectors;
    }
    m->sector_cycles = why_ratio(whole.on[DRAM], sectors);
    for (int u = 0; u < UNITS; u++)
        m->weights[u] = whole.on[u] / cycles * whole.on[u] / cycles;
}

why_model why_model_of(const why_trace *trace, const why_sample *sample) {
    const why_name *kernel = why_name_at(trace, sample->record.kernel);
    const why_shape *shape = kernel->main_shape;
    const why_gpu *gpu = why_gpu_at(trace, shape->key.gpu);
    const why_block block = {(int64_t)sample->threads, TAB_MAX(shape->key.registers, 1),
                             shape->key.shared_bytes};
    const double multiprocessors = fmin(gpu->record.multiprocessors, sample->blocks);
    const double fitting = (double)why_occupancy_of(&gpu->limits, &block).blocks;
    const double cycles_per_second = 1e3 * fmax(gpu->record.kilohertz, 1) * multiprocessors;
    const uint64_t *most = sample->record.most_updates;
    const double allocated = kernel->launches.bytes / kernel->launches.count;
    why_model m = {.sample = sample,
                   .seconds = 1e-9 * fmax((double)sample->record.nanoseconds, 1),
                   .multiprocessors = multiprocessors,
                   .all_multiprocessors = gpu->record.multiprocessors,
                   .cycles_per_second = cycles_per_second,
                   .resident_blocks = fmax(fmin(fitting, sample->blocks / multiprocessors), 1),
                   .bandwidth = why_roofs_of(gpu).bandwidth,
                   .f64_cycles = issue_cycles * gpu->record.f32_per_f64,
                   .hot_cycles = cycles_per_second * fmax((double)most[0] * address_seconds,
                                                          (double)most[1] * line_seconds),
                   .most_bytes = sample->record.flags & WHY_SAMPLE_EXTRAPOLATED && allocated
                                     ? allocated
                                     : INFINITY,
                   .blind_trips = 1,
                   .retries = 1};
    survey_code(&m, kernel->text);
    fit_blind_loops(&m);
    weigh_units(&m);
    return m;
}

static void find_floors(const why_model *m, why_estimate *e) {
    load full = {{0}};
    double f32 = 0, guessed = 0;
    WHY_EACH(const why_instruction, each, m->sample->code) {
        const why_operation operation = why_operation_of(each);
        const double warps = each->is_guess ? 0 : each->lanes / WHY_WARP;
        load l = {{0}};
        add_arithmetic(m, each, warps, WHY_AS_IT_IS, &l);
        l.on[L1] += least_wavefronts(&each->accesses) * (each->accesses.type >= WHY_SHARED_LOAD);
        for (int u = 0; u <= L1; u++)
            full.on[u] += l.on[u];
        f32 += operation == WHY_OP_F32 ? l.on[ISSUE] : 0;
        const bool is_fused = (each->record.opcode & 0x1f7) == 0x023; /* FFMA or DFMA */
        if (operation == WHY_OP_F32 || operation == WHY_OP_F64)
            e->flops += warps * WHY_WARP * (1 + is_fused);
        guessed += each->is_guess ? why_cost_of(m, each, WHY_AS_IT_IS) : 0;
    }
    const double all = m->cycles_per_second / m->multiprocessors * m->all_multiprocessors;
    e->bytes = distinct_bytes(m, WHY_WORDS_READ, 4);
    e->memory = why_ratio(e->bytes, m->bandwidth);
    e->arithmetic = fmax(f32, m->has_f32_data ? 0 : full.on[F64]) / all;
    e->instructions = fmax(full.on[ISSUE], fmax(full.on[F64], full.on[SPECIAL])) / all;
    e->requests = full.on[L1] / all;
    e->is_arithmetic_known = guessed / m->cycles_per_second < 0.15 * m->seconds;
}

why_estimate why_estimate_with(const why_model *m) {
    /* The model leaves things out, so it may explain too little of the time. Even so, a cause is
     * not given more than a few times what it costs in the model; or many times, if it is one that
     * makes the L2 cache and DRAM thrash. */
    const double most_stretch = 4, most_thrashing = 16, reachable_share = 0.85;
    why_estimate e = {0};
    find_floors(m, &e);
    const double now = predict(m, WHY_AS_IT_IS);
    const double room = m->seconds - fmax(e.memory, e.arithmetic) / reachable_share;
    for (int cause = 0; cause < WHY_CAUSES; cause++) {
        const bool may_thrash =
            e.is_arithmetic_known && (cause == WHY_UNCOALESCED || cause == WHY_ATOMIC_CONTENTION);
        const double gain = (now - predict(m, cause)) *
                            fmin(m->seconds / now, may_thrash ? most_thrashing : most_stretch);
        e.savings[cause] = fmax(fmin(gain, room), 0);
    }
    return e;
}
