/* What the loops over a block of rows share, within one instruction set. Each step is a short loop
 * over the block, so that the cache misses of many rows overlap. */
#ifndef RL_OPS_QUERY_GROUP_LOOPS_H
#define RL_OPS_QUERY_GROUP_LOOPS_H

#include "cpu/simd.h"
#include "ops/query/groups.h"

#define FOR_ROWS for (int64_t i = 0; i < count; i++)

/* As in rl_group_loops. */
void SIMD_NAME(rl_encode_lanes)(const rl_group_layout *layout, const rl_block *block,
                                rl_lanes *lanes);
void SIMD_NAME(rl_accumulate_lanes)(const rl_group_layout *layout, rl_group_table *table,
                                    const rl_lanes *lanes);

#endif
