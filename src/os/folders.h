/* Folders. Failure is as in files.h. */
#ifndef RL_OS_FOLDERS_H
#define RL_OS_FOLDERS_H

#include "os/files.h"

/* `error` is 0 for a file or a broken link, or the errno of an entry that cannot be read. It
 * returns whether to go on. */
typedef bool rl_file_visitor(void *user, const char *path, int error);

/* Visits the files in a folder and below it, each folder's in the order of their names. It follows
 * links, and skips hidden files. False if the visitor stopped it. */
bool rl_walk_folder(const char *folder, rl_file_visitor *visit, void *user);

/* Visits what a shell of POSIX would make of an argument: the paths that match its * and ?, in
 * order, or else the word itself. Where the shell has done that, it is always the word. */
bool rl_expand_wildcards(const char *word, rl_file_visitor *visit, void *user);

/* A new one in rl_temporary_folder, by its absolute path. */
bool rl_make_temporary_folder(const char *prefix, char path[RL_PATH_MAX]);

/* With all that is in it. */
void rl_remove_folder(const char *path);

#endif
