#include "sanitizer.h"

#include "os/environment.h"
#include "os/library.h"
#include "os/nvidia.h"

struct sanitizer_functions sanitizer;

static bool find_functions(void *library, void *unused) {
    (void)unused;
#define FIND(name, ...)                                                                            \
    if (!(*(void **)&sanitizer.name = rl_find_symbol(library, #name)))                             \
        return false;
    SANITIZER_FUNCTIONS(FIND)
#undef FIND
    return true;
}

/* Unlike CUPTI, it does not say its version, so the first that loads is taken. */
bool load_sanitizer(void) {
    const char *named = rl_variable("RIDGE_SANITIZER");
    return rl_try_libraries(named && *named ? named : RL_SANITIZER_PLACES, false, find_functions,
                            NULL);
}
