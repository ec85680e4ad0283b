/* Finding a CUPTI that suits the driver, and whose records activity.c can read. */
#include "os/library.h"
#include "tracer.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Releases whose records begin with the fields that activity.c reads: CUDA 12.0 to 13.x. Those of
 * CUDA 12 are counted one by one, and from 13.0 on the number is 130000. */
enum { OLDEST_VERSION = 18, NEWEST_VERSION = 139999 };

static const char system_paths[] =
    "libcupti.so.13:libcupti.so.12:/usr/local/cuda/lib64/libcupti.so:"
    "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so";

struct cupti_functions cupti;
static void *chosen;

static why_obstacle examine(void *library, uint32_t *version) {
    *version = 0;
    *(void **)&cupti.cuptiGetVersion = rl_find_symbol(library, "cuptiGetVersion");
    if (!cupti.cuptiGetVersion || cupti.cuptiGetVersion(version) || *version < OLDEST_VERSION)
        return WHY_CUPTI_VERSION;
    const int driver = driver_major(), major = *version < 130000 ? 12 : (int)(*version / 10000);
    if (driver && major > driver)
        return WHY_CUPTI_TOO_NEW;
    if (*version > NEWEST_VERSION)
        return WHY_CUPTI_VERSION;
#define FIND(name)                                                                                 \
    if (!(*(void **)&cupti.name = rl_find_symbol(library, #name)))                                 \
        return WHY_CUPTI_VERSION;
    CUPTI_FUNCTIONS(FIND)
#undef FIND
    chosen = library;
    return WHY_NO_OBSTACLE;
}

void *find_in_cupti(const char *name) {
    return rl_find_symbol(chosen, name);
}

/* `paths` has colons between them. Gives what is wrong with the last that is there, or else
 * `obstacle`, unless one suits. */
static why_obstacle try_paths(const char *paths, void *(*open)(const char *), why_obstacle obstacle,
                              uint32_t *version) {
    for (size_t length; *paths && obstacle; paths += length + (paths[length] == ':')) {
        length = strcspn(paths, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)length, paths);
        void *library = length ? open(path) : NULL;
        if (library && (obstacle = examine(library, version)))
            rl_release_library(library);
    }
    return obstacle;
}

why_obstacle load_cupti(uint32_t *version) {
    /* PyTorch brings its own, and two in one process fight over the driver. */
    why_obstacle obstacle = try_paths(system_paths, rl_find_library, WHY_NO_CUPTI, version);
    if (obstacle != WHY_NO_CUPTI)
        return obstacle;
    const char *named = secure_getenv("RIDGE_CUPTI");
    if (named && *named) {
        obstacle = try_paths(named, rl_load_library, obstacle, version);
        /* A wrong path is reported rather than passed over. */
        if (obstacle != WHY_CUPTI_TOO_NEW)
            return obstacle;
    }
    return try_paths(system_paths, rl_load_library, obstacle, version);
}
