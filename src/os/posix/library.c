#include "os/library.h"

#include <dlfcn.h>
#include <link.h>

void *rl_load_library(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

const char *rl_library_error(void) {
    return dlerror();
}

void *rl_find_library(const char *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
}

void rl_release_library(void *library) {
    dlclose(library);
}

void *rl_find_symbol(void *library, const char *name) {
    return dlsym(library, name);
}

const char *rl_library_path(void *library) {
    struct link_map *map;
    return dlinfo(library, RTLD_DI_LINKMAP, &map) ? "" : map->l_name;
}

bool rl_is_in_library(const void *address) {
    Dl_info place;
    return dladdr(address, &place);
}
