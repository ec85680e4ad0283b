#include "os/library.h"

#include "os/files.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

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

void *rl_load_beside(void *library, const char *name) {
    struct link_map *map;
    const char *other = dlinfo(library, RTLD_DI_LINKMAP, &map) ? "" : map->l_name;
    const int folder_length = (int)(rl_file_name(other) - other);
    char path[RL_PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", folder_length, other, name);
    return folder_length ? rl_load_library(path) : NULL;
}

bool rl_try_libraries(const char *list, bool only_loaded, rl_library_test *suits, void *user) {
    for (size_t length; *list; list += length + (list[length] == ':')) {
        length = strcspn(list, ":");
        char path[RL_PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)length, list);
        void *library = length ? (only_loaded ? rl_find_library : rl_load_library)(path) : NULL;
        if (library && suits(library, user))
            return true;
    }
    return false;
}

bool rl_is_in_library(const void *address) {
    Dl_info place;
    return dladdr(address, &place);
}
