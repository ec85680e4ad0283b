/* The files that the library keeps for itself. */
#ifndef RL_CORE_FILES_H
#define RL_CORE_FILES_H

#include "core/common.h"

#include <limits.h>
#include <sys/uio.h>

/* The path of `name` in Ridgeline's cache folder, which may not exist. False if there is none,
 * as when RIDGE_CACHE_DIR is set but empty. */
bool rl_cache_path(const char *name, char path[PATH_MAX]);

/* Makes the folders on the way, and replaces the file in one step. False leaves errno set, and the
 * old file as it was. */
bool rl_replace_file(const char *path, const struct iovec *parts, int count);

#endif
