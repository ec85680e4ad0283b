#include "sanitizer.h"

#include "os/library.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char system_paths[] = "libsanitizer-public.so:"
                                   "/usr/local/cuda/compute-sanitizer/libsanitizer-public.so:"
                                   "/usr/local/cuda/lib64/libsanitizer-public.so";

struct sanitizer_functions sanitizer;

static bool find_functions(void *library) {
#define FIND(name, ...)                                                                            \
    if (!(*(void **)&sanitizer.name = rl_find_symbol(library, #name)))                             \
        return false;
    SANITIZER_FUNCTIONS(FIND)
#undef FIND
    return true;
}

/* Unlike CUPTI, it does not say its version, so the first that loads is taken. */
bool load_sanitizer(void) {
    const char *paths = secure_getenv("RIDGE_SANITIZER");
    if (!paths || !*paths)
        paths = system_paths;
    for (size_t length; *paths; paths += length + (paths[length] == ':')) {
        length = strcspn(paths, ":");
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)length, paths);
        void *library = length ? rl_load_library(path) : NULL;
        if (library && find_functions(library))
            return true;
    }
    return false;
}
