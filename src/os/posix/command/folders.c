#include "os/folders.h"

#include "os/streams.h"

#include <errno.h>
#include <fts.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool walk(FTS *tree, const char *folder, rl_file_visitor *visit, void *user) {
    for (FTSENT *entry; (entry = fts_read(tree));) {
        const int kind = entry->fts_info;
        const bool has_failed = kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS;
        if (entry->fts_level && entry->fts_name[0] == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if ((has_failed || kind == FTS_F || kind == FTS_SLNONE) &&
                 !visit(user, entry->fts_path, has_failed ? entry->fts_errno : 0))
            return false;
    }
    return !errno || visit(user, folder, errno);
}

bool rl_walk_folder(const char *folder, rl_file_visitor *visit, void *user) {
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, compare_names);
    if (!tree)
        return visit(user, folder, errno);
    const bool is_whole = walk(tree, folder, visit, user);
    fts_close(tree);
    return is_whole;
}

bool rl_expand_wildcards(const char *word, rl_file_visitor *visit, void *user) {
    return visit(user, word, 0);
}

bool rl_make_temporary_folder(const char *prefix, char path[RL_PATH_MAX]) {
    char pattern[RL_PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/%sXXXXXX", rl_temporary_folder(), prefix);
    return mkdtemp(pattern) && realpath(pattern, path);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

void rl_remove_folder(const char *path) {
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
