/* Shared libraries that are loaded at run time. */
#ifndef RL_OS_LIBRARY_H
#define RL_OS_LIBRARY_H

#include <stdbool.h>

/* NULL on failure, and rl_library_error then says why. */
void *rl_load_library(const char *path);
const char *rl_library_error(void);

/* NULL unless the process has loaded it already. */
void *rl_find_library(const char *path);
void rl_release_library(void *library);

void *rl_find_symbol(void *library, const char *name);

/* Empty if it is not known. */
const char *rl_library_path(void *library);

/* Whether the address lies in the program or in one of its libraries. */
bool rl_is_in_library(const void *address);

#endif
