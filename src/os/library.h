/* Shared libraries that are loaded at run time. */
#ifndef RL_OS_LIBRARY_H
#define RL_OS_LIBRARY_H

#include <stdbool.h>

/* A name without a folder is sought where the system keeps libraries, and never in the current
 * folder. NULL on failure, and rl_library_error then says why. */
void *rl_load_library(const char *path);
const char *rl_library_error(void);

/* NULL unless the process has loaded it already. */
void *rl_find_library(const char *path);
void rl_release_library(void *library);

void *rl_find_symbol(void *library, const char *name);

/* From the folder of another. */
void *rl_load_beside(void *library, const char *name);

/* Loads or finds each library of a list, in the form of the PATH, until one suits. On Windows an
 * entry may have %VARIABLES%, and a * in its file's name. */
typedef bool rl_library_test(void *library, void *user);
bool rl_try_libraries(const char *list, bool only_loaded, rl_library_test *suits, void *user);

/* Whether the address lies in the program or in one of its libraries. */
bool rl_is_in_library(const void *address);

#endif
