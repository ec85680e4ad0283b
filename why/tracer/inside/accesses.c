/* One launch with the patches of patches.cu.
 *
 * A patch takes hundreds of times as long as its access, even if it returns at once. So a long
 * launch is made in two: first the examined blocks with all the patches, and then the others with
 * none but the one that chooses blocks. Each block still runs once, and CUDA promises no order
 * among them. */
#include "counters.h"
#include "cubin.h"
#include "inside.h"
#include "os/binary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const int result_ = (call);                                                                \
        if (result_)                                                                               \
            return result_;                                                                        \
    } while (0)

enum { BLOCKS_TO_EXAMINE = 64, MOST_INSTRUCTIONS = 1 << 16 };
enum { LONG_NANOSECONDS = 3000000 }; /* With the patches, that is up to a second. */

#ifdef PATCHES_PATH
RL_EMBED(why_patches, PATCHES_PATH);
static const char *const patches = why_patches;
#else
static const char *const patches = NULL;
#endif

/* A module's cubin; or, without a module, a note that the context has the patches. */
typedef struct kept {
    struct kept *next;
    CUcontext context;
    CUmodule module;
    size_t size;
    char cubin[];
} kept;

static rl_mutex lock = RL_MUTEX_INIT;
static kept *all_kept;

static struct {
    why_sample_record *record;
    launch_call launch;
    bool is_patched, is_ready;
    launch_counters *on_host;
    void *on_gpu;
    size_t bytes;
} sample;

bool has_patches(void) {
    return patches != NULL;
}

void keep_module(const sanitizer_module *loaded) {
    kept *copy = malloc(sizeof *copy + loaded->cubin_bytes);
    if (!copy)
        return;
    rl_lock(&lock);
    *copy = (kept){all_kept, loaded->context, loaded->module, loaded->cubin_bytes};
    memcpy(copy->cubin, loaded->cubin, copy->size);
    all_kept = copy;
    rl_unlock(&lock);
}

static void forget(CUcontext context, CUmodule module) {
    rl_lock(&lock);
    for (kept **link = &all_kept, *each; (each = *link);) {
        if (module ? each->module == module : each->context == context) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    }
    rl_unlock(&lock);
}

void forget_module(CUmodule module) {
    forget(NULL, module);
}

void forget_context(CUcontext context) {
    forget(context, NULL);
}

/* It outlives the launch, as a program cannot unload what it is launching. */
static const kept *find_kept(CUcontext context, CUmodule module) {
    rl_lock(&lock);
    const kept *each = all_kept;
    while (each && (each->module != module || (!module && each->context != context)))
        each = each->next;
    rl_unlock(&lock);
    return each;
}

static void log_instructions(const cubin_kernel *kernel) {
    for (const cubin_instruction *each = kernel->instructions;
         each < kernel->instructions + kernel->count; each++) {
        const why_instruction_record record = {.opcode = each->opcode,
                                               .target = each->target,
                                               .routine = log_name(each->routine),
                                               .file = each->file ? log_name(each->file->path) : 0,
                                               .line = each->line,
                                               .file_bytes = each->file ? each->file->bytes : 0};
        log_add(WHY_RECORD_INSTRUCTION, &record, sizeof record);
    }
}

/* `kinds` has a bit for each sanitizer_instruction. */
static int patch_module(uint32_t kinds) {
    static const char *const names[] = {[SANITIZER_BLOCK_ENTER] = "ridge_enter",
                                        [SANITIZER_GLOBAL_ACCESS] = "ridge_global",
                                        [SANITIZER_SHARED_ACCESS] = "ridge_shared",
                                        [SANITIZER_ASYNC_COPY] = "ridge_async_copy",
                                        [SANITIZER_BARRIER] = "ridge_other",
                                        [SANITIZER_SHUFFLE] = "ridge_other",
                                        [SANITIZER_CALL] = "ridge_other"};
    const launch_call *launch = &sample.launch;
    if (!find_kept(launch->context, NULL)) {
        TRY(sanitizer.sanitizerAddPatches(patches, launch->context));
        keep_module(&(sanitizer_module){launch->context, .cubin = ""});
    }
    for (sanitizer_instruction kind = 0; kind < COUNT(names); kind++)
        if (names[kind] && kinds >> kind & 1)
            TRY(sanitizer.sanitizerPatchInstructions(kind, launch->module, names[kind]));
    TRY(sanitizer.sanitizerPatchModule(launch->module));
    sample.is_patched = true;
    return 0;
}

/* The low 9 bits of opcodes. A function that is called by its address may hold any of the others.
 */
enum { CALL_ABS = 0x143, LD = 0x180, ST = 0x185, MEMBAR = 0x192, RED = 0x18e, REDG = 0x1a6 };
enum { ATOM = 0x18a, ATOM_CAS = 0x18b, ATOM_FLOAT = 0x1a2 };
enum { ATOMG = 0x1a8, ATOMG_CAS = 0x1a9, ATOMG_FLOAT = 0x1a3 };

#define HAS_ANY(kernel, ...) has_any(kernel, (const uint32_t[]){__VA_ARGS__, 0})

static bool has_any(const cubin_kernel *kernel, const uint32_t *opcodes) {
    for (; *opcodes; opcodes++)
        for (uint32_t i = 0; i < kernel->count; i++)
            if ((kernel->instructions[i].opcode & 0x1ff) == *opcodes)
                return true;
    return false;
}

/* Blocks that wait for each other need atomics or fences. */
static bool has_independent_blocks(const cubin_kernel *kernel) {
    return !HAS_ANY(kernel, CALL_ABS, MEMBAR, ATOM, ATOM_CAS, ATOM_FLOAT, ATOMG, ATOMG_CAS,
                    ATOMG_FLOAT, RED, REDG);
}

/* Such an access may go to either memory. Given a patch for each, it faults or hangs. */
static bool has_generic_accesses(const cubin_kernel *kernel) {
    return HAS_ANY(kernel, CALL_ABS, LD, ST, ATOM, ATOM_CAS, ATOM_FLOAT);
}

/* A prime, so that the examined blocks do not line up in a grid or with a branch on their index. */
static uint32_t block_step_for(uint64_t blocks) {
    uint32_t step = (uint32_t)fmin((double)blocks / BLOCKS_TO_EXAMINE, 1 << 24) | 1;
    for (uint32_t factor = 3; factor * factor <= step; factor += 2)
        if (step % factor == 0) {
            step += 2;
            factor = 1;
        }
    return step;
}

/* The launch may be in a stream that does not wait for the copy. */
static int upload_counters(void) {
    TRY(sanitizer.sanitizerMemcpyHostToDeviceAsync(sample.on_gpu, sample.on_host, sample.bytes,
                                                   NULL));
    synchronize();
    return sanitizer.sanitizerSetCallbackData(sample.launch.function, sample.on_gpu);
}

static int instrument(const cubin_kernel *kernel, const why_target *target) {
    const launch_call *launch = &sample.launch;
    const uint64_t blocks = (uint64_t)target->grid[0] * target->grid[1] * target->grid[2];
    sample.bytes =
        sizeof(launch_counters) + (kernel->count + WHY_ACCESS_TYPES) * sizeof(why_accesses);
    launch_counters *counters = sample.on_host = calloc(1, sample.bytes);
    if (!counters)
        return SANITIZER_OUT_OF_MEMORY;
    counters->last_block = blocks - 1;
    counters->instructions = kernel->count;
    counters->block_step = block_step_for(blocks);
    const bool is_split = target->nanoseconds >= LONG_NANOSECONDS && counters->block_step > 1 &&
                          can_repeat(launch) && has_independent_blocks(kernel);
    const bool is_global_only = has_generic_accesses(kernel);
    const uint32_t left_out = (is_split ? 0 : 1u << SANITIZER_BLOCK_ENTER) |
                              (is_global_only ? 1u << SANITIZER_SHARED_ACCESS : 0);
    counters->running = is_split ? EXAMINED_BLOCKS : ALL_BLOCKS;
    TRY(sanitizer.sanitizerAlloc(launch->context, &sample.on_gpu, sample.bytes));
    TRY(patch_module(~left_out));
    TRY(sanitizer.sanitizerGetFunctionPcAndSize(launch->module, launch->symbol, &counters->code,
                                                &(uint64_t){0}));
    TRY(upload_counters());
    sample.record->flags =
        (is_split ? WHY_SAMPLE_EXTRAPOLATED : 0) | (is_global_only ? WHY_SAMPLE_GLOBAL_ONLY : 0);
    return 0;
}

void begin_sample(const launch_call *launch, const why_target *target) {
    const kept *module = find_kept(launch->context, launch->module);
    cubin_kernel kernel = {0};
    const bool is_read = module &&
                         read_cubin(module->cubin, module->size, launch->symbol, &kernel) &&
                         kernel.count <= MOST_INSTRUCTIONS;
    why_sample_record record = {.kernel = log_name(target->symbol),
                                .flags = kernel.is_debug ? WHY_SAMPLE_DEBUG : 0,
                                .result = is_read ? 0 : SANITIZER_NOT_SUPPORTED,
                                .nanoseconds = target->nanoseconds};
    memcpy(record.grid, target->grid, sizeof record.grid);
    memcpy(record.block, target->block, sizeof record.block);
    sample.launch = *launch;
    sample.record = log_add(WHY_RECORD_SAMPLE, &record, sizeof record);
    if (sample.record && is_read)
        log_instructions(&kernel);
    if (sample.record && is_read && !kernel.is_debug) {
        const int result = instrument(&kernel, target);
        sample.is_ready = !result;
        /* It counts as failed until its counters are back. */
        sample.record->result = result ? (uint32_t)result : SANITIZER_UNKNOWN;
    }
    free_cubin_kernel(&kernel);
}

/* HyperLogLog's estimate, with linear counting while registers are empty. */
static uint64_t estimate_distinct(const uint32_t registers[SKETCH_SIZE]) {
    const double size = SKETCH_SIZE;
    double sum = 0, empty = 0;
    for (int i = 0; i < SKETCH_SIZE; i++) {
        sum += ldexp(1, -(int)registers[i]);
        empty += !registers[i];
    }
    const double estimate = 0.7213 / (1 + 1.079 / size) * size * size / sum;
    return (uint64_t)round(estimate <= 2.5 * size && empty ? size * log(size / empty) : estimate);
}

/* The fullest slot, less what other keys put into any slot (a count-mean sketch). */
static uint64_t estimate_most(const uint64_t updates[SKETCH_SIZE]) {
    uint64_t most = 0, sum = 0;
    for (int i = 0; i < SKETCH_SIZE; i++) {
        most = updates[i] > most ? updates[i] : most;
        sum += updates[i];
    }
    return most - (sum - most) / (SKETCH_SIZE - 1);
}

static int collect(void) {
    const launch_counters *counters = sample.on_host;
    TRY(sanitizer.sanitizerMemcpyDeviceToHost(sample.on_host, sample.on_gpu, sample.bytes, NULL));
    for (int kind = 0; kind < WHY_DISTINCT_KINDS; kind++)
        sample.record->distinct[kind] =
            estimate_distinct(counters->sketches[kind]) *
            (kind == WHY_BLOCK_SECTORS || counters->running != ALL_BLOCKS ? counters->block_step
                                                                          : 1);
    for (int table = 0; table < UPDATE_TABLES; table++)
        sample.record->most_updates[table] = estimate_most(counters->updates[table]);
    const why_accesses *sites = (const why_accesses *)(counters + 1);
    for (uint32_t i = 0; i < counters->instructions + WHY_ACCESS_TYPES; i++) {
        const why_accesses_record record = {.offset = i * WHY_INSTRUCTION_BYTES, sites[i]};
        if (record.counts.requests)
            log_add(WHY_RECORD_ACCESSES, &record, sizeof record);
    }
    return 0;
}

static int run_other_blocks(void) {
    TRY(sanitizer.sanitizerUnpatchModule(sample.launch.module));
    sample.is_patched = false;
    TRY(patch_module(1 << SANITIZER_BLOCK_ENTER));
    sample.on_host->running = OTHER_BLOCKS;
    TRY(upload_counters());
    TRY((int)repeat_launch(&sample.launch));
    synchronize(); /* A fault in the kernel is the program's to find. */
    return 0;
}

void end_sample(bool has_run) {
    if (has_run && sample.is_ready)
        sample.record->result = (uint32_t)collect();
    /* The program must not go on with half of a launch's results. */
    if (has_run && sample.is_ready && sample.record->flags & WHY_SAMPLE_EXTRAPOLATED &&
        run_other_blocks())
        abort();
    if (sample.on_gpu)
        sanitizer.sanitizerSetCallbackData(sample.launch.function, NULL);
    if (sample.is_patched)
        sanitizer.sanitizerUnpatchModule(sample.launch.module);
    if (sample.on_gpu)
        sanitizer.sanitizerFree(sample.launch.context, sample.on_gpu);
    free(sample.on_host);
    memset(&sample, 0, sizeof sample);
}
