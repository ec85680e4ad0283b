/* What to launch for N elements: CUDA's rules of occupancy, applied to the profile's limits. */
#include "commands/machine/machine.h"

#include <inttypes.h>
#include <string.h>

enum {
    WARP = 32,
    MOST_REGISTERS = 255,
    USUAL_REGISTERS = 32,
    USUAL_BLOCK = 256,
    REGISTER_UNIT = 256, /* A warp's registers come in these, from one of the partitions. */
    PARTITIONS = 4,
    DEFAULT_SHARED_BYTES = 48 * 1024, /* More needs cudaFuncSetAttribute. */
};

typedef struct kernel {
    int64_t block, registers, shared;
} kernel;

typedef struct occupancy {
    int64_t blocks; /* On one multiprocessor. */
    const char *limit;
} occupancy;

static int64_t ceil_div(int64_t value, int64_t divisor) {
    return value / divisor + (value % divisor > 0);
}

static int64_t round_up(int64_t value, int64_t unit) {
    return ceil_div(value, unit) * unit;
}

static int64_t warp_registers(const kernel *k) {
    return round_up(k->registers * WARP, REGISTER_UNIT);
}

static int64_t block_registers(const kernel *k) {
    return round_up(ceil_div(k->block, WARP), PARTITIONS) * warp_registers(k);
}

static occupancy occupancy_of(const ridge_machine *m, const kernel *k) {
    const int64_t warps = ceil_div(k->block, WARP);
    const int64_t shared =
        round_up(k->shared + m->reserved_shared_bytes, m->capability < 80 ? 256 : 128);
    const occupancy limits[] = {
        {m->threads_per_multiprocessor / WARP / warps, "threads"},
        {m->blocks_per_multiprocessor, "blocks"},
        {m->registers_per_multiprocessor / PARTITIONS / warp_registers(k) * PARTITIONS / warps,
         "registers"},
        {shared ? m->shared_bytes_per_multiprocessor / shared : INT64_MAX, "shared memory"},
    };
    occupancy least = limits[0];
    for (size_t i = 1; i < CLI_COUNT(limits); i++)
        if (limits[i].blocks < least.blocks)
            least = limits[i];
    return least;
}

/* The block that keeps the most threads resident; of equals, the nearest to the usual one. */
static int64_t best_block(const ridge_machine *m, kernel k) {
    int64_t best = WARP, most = 0;
    for (k.block = WARP; k.block <= m->threads_per_block && k.block <= INT16_MAX; k.block += WARP) {
        const int64_t threads = occupancy_of(m, &k).blocks * k.block;
        if (block_registers(&k) <= m->registers_per_block &&
            (threads > most || (threads == most && k.block <= USUAL_BLOCK))) {
            best = k.block;
            most = threads;
        }
    }
    return best;
}

static cli_status describe_kernel(const ridge_machine *m, const machine_options *given, kernel *k) {
    static const cli_option shared = {"shared", "BYTES"};
    *k = (kernel){given->block, given->registers ? given->registers : USUAL_REGISTERS, 0};
    if (given->shared && strcmp(given->shared, "0") != 0)
        CLI_TRY(cli_parse_size(&shared, given->shared, &k->shared));
    if (k->block > m->threads_per_block)
        return CLI_FAIL(CLI_FAILED,
                        "a block of %" PRId64 " threads cannot launch: the limit is %" PRId64
                        " threads per block",
                        k->block, m->threads_per_block);
    if (k->registers > MOST_REGISTERS)
        return CLI_FAIL(CLI_FAILED, "a thread cannot have %" PRId64 " registers: the limit is %d",
                        k->registers, MOST_REGISTERS);
    if (k->shared > m->shared_bytes_per_block)
        return CLI_FAIL(CLI_FAILED,
                        "a block with %" PRId64
                        " bytes of shared memory cannot launch: the limit is %" PRId64,
                        k->shared, m->shared_bytes_per_block);
    if (!k->block)
        k->block = best_block(m, *k);
    if (block_registers(k) > m->registers_per_block || !occupancy_of(m, k).blocks)
        return CLI_FAIL(CLI_FAILED,
                        "a block of %" PRId64 " threads cannot launch: it needs %" PRId64
                        " registers, and the limit is %" PRId64 "; use a smaller block",
                        k->block, block_registers(k), m->registers_per_block);
    return CLI_DONE;
}

static void warn(const ridge_machine *m, const kernel *k, int64_t blocks) {
    if (k->block % WARP)
        cli_say("note: a block of %" PRId64 " leaves %" PRId64
                " lanes of a warp idle; use a multiple of %d",
                k->block, round_up(k->block, WARP) - k->block, WARP);
    if (k->shared > DEFAULT_SHARED_BYTES)
        cli_say("note: more than 48 KiB of shared memory must be dynamic, and allowed with "
                "cudaFuncSetAttribute");
    if (blocks < m->multiprocessors)
        cli_say("note: %" PRId64 " of the %" PRId64 " multiprocessors get no block",
                m->multiprocessors - blocks, m->multiprocessors);
}

cli_status machine_print_launch(const ridge_machine *m, const machine_options *given,
                                bool as_json) {
    if (!m->gpu)
        return CLI_FAIL(CLI_FAILED,
                        "--launch needs a GPU's limits, but the profile has %s; "
                        "RIDGE_PROFILE can name another machine's",
                        *m->note ? m->note : "no GPU");
    kernel k;
    CLI_TRY(describe_kernel(m, given, &k));
    const occupancy resident = occupancy_of(m, &k);
    const int64_t blocks = ceil_div(given->elements, k.block);
    const int64_t at_once = resident.blocks * m->multiprocessors;
    const int64_t striding = blocks < at_once ? blocks : at_once;
    const int64_t each = ceil_div(blocks, striding);
    const bool fits = blocks <= m->blocks_per_grid;
    const double share =
        (double)(resident.blocks * round_up(k.block, WARP)) / (double)m->threads_per_multiprocessor;
    warn(m, &k, blocks);
    if (as_json)
        return cli_print_json(json_pack(
            "{sI sI sI sI sI sI sI sf ss so sI sI}", "elements", (json_int_t)given->elements,
            "block", (json_int_t)k.block, "registers", (json_int_t)k.registers, "shared_bytes",
            (json_int_t)k.shared, "blocks_per_multiprocessor", (json_int_t)resident.blocks,
            "resident_blocks", (json_int_t)at_once, "resident_threads",
            (json_int_t)at_once * k.block, "occupancy", share, "limit", resident.limit, "grid",
            fits ? json_integer(blocks) : json_null(), "stride_grid", (json_int_t)striding,
            "elements_per_thread", (json_int_t)each));

    printf("%-13s%" PRId64 " threads of %" PRId64 " registers, and %" PRId64 " bytes shared\n",
           "block", k.block, k.registers, k.shared);
    printf("%-13s%" PRId64 " blocks on each of %" PRId64 " multiprocessors: %" PRId64
           " blocks, %" PRId64 " threads\n",
           "resident", resident.blocks, m->multiprocessors, at_once, at_once * k.block);
    printf("%-13s%.0f%%, limited by %s\n", "occupancy", 100 * share, resident.limit);
    if (fits)
        printf("%-13s<<<%" PRId64 ", %" PRId64 ">>> with  if (i < n)\n", "one launch", blocks,
               k.block);
    else
        printf("%-13simpossible: a grid has at most %" PRId64 " blocks\n", "one launch",
               m->blocks_per_grid);
    printf("%-13s<<<%" PRId64 ", %" PRId64 ">>> with  for (; i < n; i += gridDim.x * blockDim.x)"
           ", up to %" PRId64 " each\n",
           "grid-stride", striding, k.block, each);
    printf("%-13s%s i = %sblockIdx.x * blockDim.x + threadIdx.x\n", "where",
           given->elements > INT32_MAX / 2 ? "size_t" : "int",
           given->elements > INT32_MAX / 2 ? "(size_t)" : "");
    return CLI_DONE;
}
