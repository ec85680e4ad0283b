/* How finely work is worth dividing. The executor divides it so, and predictions count on that. */
#ifndef RL_TUNING_SIZES_H
#define RL_TUNING_SIZES_H

#include "core/context.h"

/* How many threads are worth waking for this much work. */
int rl_threads_worth(ridge_context *context, double flops, double bytes);

/* The staging ring has the first many slots where its chunks are large, and up to the second. */
enum { RL_RING_SLOTS = 4, RL_MOST_SLOTS = 6 };

/* How large a slot should be, for a job that stages this much in all. */
int64_t rl_wanted_slot_bytes(ridge_context *context, int64_t staged_bytes);

/* How many slots of that size. */
int rl_wanted_slots(int64_t slot_bytes);

#endif
