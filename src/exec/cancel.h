/* For CPU kernels whose tiles can take long. The executor polls the progress callback between
 * tiles. */
#ifndef RL_EXEC_CANCEL_H
#define RL_EXEC_CANCEL_H

#include "exec/job.h"

/* Takes what the tile function was given. If it is true, the tile may return unfinished. */
bool rl_tile_is_cancelled(const rl_view *views, const void *scratch);

#endif
