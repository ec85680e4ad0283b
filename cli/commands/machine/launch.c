/* What to launch for N elements: CUDA's rules of occupancy, applied to the profile's limits. */
#include "base/common.h"
#include "commands/machine/machine.h"
#include "occupancy.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_REGISTERS = 255,
    USUAL_REGISTERS = 32,
    USUAL_BLOCK = 256,
    DEFAULT_SHARED_BYTES = 48 * 1024, /* More needs cudaFuncSetAttribute. */
};

static int64_t block_registers(const why_block *k) {
    return rl_round_up(rl_ceil_div(k->threads, WHY_WARP), WHY_PARTITIONS) * why_warp_registers(k);
}

/* The block that keeps the most threads resident; of equals, the nearest to the usual one. */
static int64_t best_block(const ridge_machine *m, why_block k) {
    int64_t best = WHY_WARP, most = 0;
    for (k.threads = WHY_WARP; k.threads <= m->threads_per_block && k.threads <= INT16_MAX;
         k.threads += WHY_WARP) {
        const int64_t threads = why_occupancy_of(m, &k).blocks * k.threads;
        if (block_registers(&k) <= m->registers_per_block &&
            (threads > most || (threads == most && k.threads <= USUAL_BLOCK))) {
            best = k.threads;
            most = threads;
        }
    }
    return best;
}

static cli_status describe_kernel(const ridge_machine *m, const machine_options *given,
                                  why_block *k) {
    static const cli_option shared = {"shared", "SIZE"};
    *k = (why_block){given->block, given->registers ? given->registers : USUAL_REGISTERS, 0};
    if (given->shared && strcmp(given->shared, "0") != 0)
        CLI_TRY(cli_parse_size(&shared, given->shared, &k->shared_bytes));
    if (k->threads > m->threads_per_block)
        return CLI_FAIL(CLI_FAILED,
                        "a block of %" PRId64 " threads cannot launch: the limit is %" PRId64
                        " threads per block",
                        k->threads, m->threads_per_block);
    if (k->registers > MOST_REGISTERS)
        return CLI_FAIL(CLI_FAILED, "a thread cannot have %" PRId64 " registers: the limit is %d",
                        k->registers, MOST_REGISTERS);
    if (k->shared_bytes > m->shared_bytes_per_block)
        return CLI_FAIL(CLI_FAILED,
                        "a block with %" PRId64
                        " bytes of shared memory cannot launch: the limit is %" PRId64,
                        k->shared_bytes, m->shared_bytes_per_block);
    if (!k->threads)
        k->threads = best_block(m, *k);
    if (block_registers(k) > m->registers_per_block || !why_occupancy_of(m, k).blocks)
        return CLI_FAIL(CLI_FAILED,
                        "a block of %" PRId64 " threads cannot launch: it needs %" PRId64
                        " registers, and the limit is %" PRId64 "; use a smaller block",
                        k->threads, block_registers(k), m->registers_per_block);
    return CLI_DONE;
}

static void warn(const ridge_machine *m, const why_block *k, int64_t blocks) {
    if (k->threads % WHY_WARP)
        cli_say("note: a block of %" PRId64 " leaves %" PRId64
                " lanes of a warp idle; use a multiple of %d",
                k->threads, rl_round_up(k->threads, WHY_WARP) - k->threads, WHY_WARP);
    if (k->shared_bytes > DEFAULT_SHARED_BYTES)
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
    why_block k;
    CLI_TRY(describe_kernel(m, given, &k));
    const why_occupancy resident = why_occupancy_of(m, &k);
    const int64_t blocks = (given->elements - 1) / k.threads + 1;
    const int64_t at_once = resident.blocks * m->multiprocessors;
    const int64_t striding = blocks < at_once ? blocks : at_once;
    const int64_t each = (blocks - 1) / striding + 1;
    const bool fits = blocks <= m->blocks_per_grid;
    warn(m, &k, blocks);
    if (as_json)
        return cli_print_json(json_pack(
            "{sI sI sI sI sI sI sI sf ss so sI sI}", "elements", (json_int_t)given->elements,
            "block", (json_int_t)k.threads, "registers", (json_int_t)k.registers, "shared_bytes",
            (json_int_t)k.shared_bytes, "blocks_per_multiprocessor", (json_int_t)resident.blocks,
            "resident_blocks", (json_int_t)at_once, "resident_threads",
            (json_int_t)at_once * k.threads, "occupancy", resident.share, "limit", resident.limit,
            "grid", fits ? json_integer(blocks) : json_null(), "stride_grid", (json_int_t)striding,
            "elements_per_thread", (json_int_t)each));

    printf("%-13s%" PRId64 " threads of %" PRId64 " registers, and %" PRId64 " bytes shared\n",
           "block", k.threads, k.registers, k.shared_bytes);
    printf("%-13s%" PRId64 " blocks on each of %" PRId64 " multiprocessors: %" PRId64
           " blocks, %" PRId64 " threads\n",
           "resident", resident.blocks, m->multiprocessors, at_once, at_once * k.threads);
    printf("%-13s%.0f%%, limited by %s\n", "occupancy", 100 * resident.share, resident.limit);
    if (fits)
        printf("%-13s<<<%" PRId64 ", %" PRId64 ">>> with  if (i < n)\n", "one launch", blocks,
               k.threads);
    else
        printf("%-13simpossible: a grid has at most %" PRId64 " blocks\n", "one launch",
               m->blocks_per_grid);
    printf("%-13s<<<%" PRId64 ", %" PRId64 ">>> with  for (; i < n; i += gridDim.x * blockDim.x)"
           ", up to %" PRId64 " each\n",
           "grid-stride", striding, k.threads, each);
    printf("%-13s%s i = %sblockIdx.x * blockDim.x + threadIdx.x\n", "where",
           given->elements > INT32_MAX / 2 ? "size_t" : "int",
           given->elements > INT32_MAX / 2 ? "(size_t)" : "");
    return CLI_DONE;
}
