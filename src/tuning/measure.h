/* Passes that do nothing but read, copy or multiply, for measuring a machine. */
#ifndef RL_TUNING_MEASURE_H
#define RL_TUNING_MEASURE_H

#include "core/context.h"

/* Every pass covers this much, since a Xeon may have 300 MiB of cache. */
enum { RL_ROOF_BUFFER_BYTES = 1 << 30 };

/* `buffers` is that much of the device's memory. The second needs rl_gpu_enter. */
ridge_status rl_measure_cpu_roofs(ridge_context *context, char *buffers, ridge_roofs *roofs);
ridge_status rl_measure_gpu_roofs(ridge_context *context, char *buffers, void *stream,
                                  void *const events[2], ridge_roofs *roofs);

/* Passes over memory on the pool. Sizes are powers of two, from 2 MiB and from 16 KiB. */
void rl_fill_on_cpu(ridge_context *context, char *data, int64_t bytes);
void rl_read_on_cpu(ridge_context *context, char *data, int64_t bytes);

#endif
