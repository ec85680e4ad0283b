#include "occupancy.h"

#include "base/common.h"

enum { REGISTER_UNIT = 256 };

int64_t why_warp_registers(const why_block *block) {
    return rl_round_up(block->registers * WHY_WARP, REGISTER_UNIT);
}

why_occupancy why_occupancy_of(const ridge_machine *machine, const why_block *block) {
    const int64_t warps = rl_ceil_div(block->threads, WHY_WARP);
    const int64_t shared = rl_round_up(block->shared_bytes + machine->reserved_shared_bytes,
                                       machine->capability < 80 ? 256 : 128);
    const int64_t partition = machine->registers_per_multiprocessor / WHY_PARTITIONS;
    const why_occupancy limits[] = {
        {machine->threads_per_multiprocessor / WHY_WARP / warps, .limit = "threads"},
        {machine->blocks_per_multiprocessor, .limit = "blocks"},
        {partition / why_warp_registers(block) * WHY_PARTITIONS / warps, .limit = "registers"},
        {shared ? machine->shared_bytes_per_multiprocessor / shared : INT64_MAX,
         .limit = "shared memory"},
    };
    why_occupancy least = limits[0];
    for (int i = 1; i < RL_COUNT(limits); i++)
        if (limits[i].blocks < least.blocks)
            least = limits[i];
    least.share =
        (double)(least.blocks * warps * WHY_WARP) / (double)machine->threads_per_multiprocessor;
    return least;
}
