/* Finding a CUPTI that suits the driver, and whose records activity.c can read. */
#include "os/environment.h"
#include "os/library.h"
#include "os/nvidia.h"
#include "tracer.h"

/* Releases whose records begin with the fields that activity.c reads: CUDA 12.0 to 13.x. Those of
 * CUDA 12 are counted one by one, and from 13.0 on the number is 130000. */
enum { OLDEST_VERSION = 18, NEWEST_VERSION = 139999 };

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

typedef struct search {
    why_obstacle obstacle; /* What is wrong with the last that was there. */
    uint32_t *version;
} search;

static bool suits(void *library, void *user) {
    search *s = user;
    if ((s->obstacle = examine(library, s->version)))
        rl_release_library(library);
    return !s->obstacle;
}

why_obstacle load_cupti(uint32_t *version) {
    search s = {WHY_NO_CUPTI, version};
    /* PyTorch brings its own, and two in one process fight over the driver. */
    rl_try_libraries(RL_CUPTI_PLACES, true, suits, &s);
    if (s.obstacle != WHY_NO_CUPTI)
        return s.obstacle;
    const char *named = rl_variable("RIDGE_CUPTI");
    if (named && *named) {
        rl_try_libraries(named, false, suits, &s);
        /* A wrong path is reported rather than passed over. */
        if (s.obstacle != WHY_CUPTI_TOO_NEW)
            return s.obstacle;
    }
    rl_try_libraries(RL_CUPTI_PLACES, false, suits, &s);
    return s.obstacle;
}
