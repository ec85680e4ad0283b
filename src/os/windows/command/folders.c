#include "os/folders.h"

#include "os/compat.h"
#include "os/windows/command/command.h"

typedef struct listing {
    char **names;
    size_t count;
} listing;

static void free_listing(listing *list) {
    while (list->count)
        free(list->names[--list->count]);
    free(list->names);
}

static bool add_name(listing *list, const wchar_t *name) {
    /* The room doubles whenever the count is a power of two. */
    if (!(list->count & (list->count - 1))) {
        char **grown = reallocarray(list->names, 2 * list->count + 1, sizeof(char *));
        if (!grown)
            return false;
        list->names = grown;
    }
    char *copy = rl_narrow_copy(name);
    if (copy)
        list->names[list->count++] = copy;
    return copy;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool is_listed(const WIN32_FIND_DATAW *entry, const wchar_t *pattern) {
    const wchar_t *name = entry->cFileName;
    if (!wcscmp(name, L".") || !wcscmp(name, L".."))
        return false;
    const bool is_hidden = *name == L'.' || entry->dwFileAttributes & FILE_ATTRIBUTE_HIDDEN;
    return !pattern || ((!is_hidden || *pattern == L'.') && rl_matches(pattern, name));
}

/* The sorted names under `prefix`, which is empty or ends a folder's path. A pattern finds hidden
 * ones only if it begins with a dot, and NULL finds all. Free the list after a failure too. */
static bool list_folder(const char *prefix, const wchar_t *pattern, listing *list) {
    char all[RL_PATH_MAX + 1];
    wchar_t wide[RL_PATH_MAX];
    WIN32_FIND_DATAW entry;
    snprintf(all, sizeof all, "%s*", prefix);
    if (!rl_wide_path(all, wide))
        return false;
    HANDLE search = FindFirstFileExW(wide, FindExInfoBasic, &entry, FindExSearchNameMatch, NULL, 0);
    if (search == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND || rl_set_errno();
    bool has_room;
    do
        has_room = !is_listed(&entry, pattern) || add_name(list, entry.cFileName);
    while (has_room && FindNextFileW(search, &entry));
    const bool is_whole = has_room && (GetLastError() == ERROR_NO_MORE_FILES || rl_set_errno());
    FindClose(search);
    if (list->count)
        qsort(list->names, list->count, sizeof(char *), compare_names);
    return is_whole;
}

static bool join(char path[RL_PATH_MAX], const char *first, const char *second, const char *third) {
    errno = ENAMETOOLONG;
    return snprintf(path, RL_PATH_MAX, "%s%s%s", first, second, third) < RL_PATH_MAX;
}

static const char *slash_after(const char *folder) {
    return *rl_file_name(folder) ? "/" : "";
}

/* The folders that a walk is in, since a link may lead back to one. */
typedef struct ancestor {
    const struct ancestor *parent;
    rl_file_info info;
} ancestor;

static bool walk(const char *path, const ancestor *parent, rl_file_visitor *visit, void *user) {
    ancestor self = {parent};
    if (!rl_stat(path, &self.info))
        return visit(user, path, parent && errno == ENOENT ? 0 : errno);
    if (self.info.kind != RL_FILE_FOLDER)
        return visit(user, path, 0);
    for (const ancestor *above = parent; above; above = above->parent)
        if (rl_is_same_file(&above->info, &self.info))
            return true;
    char inner[RL_PATH_MAX];
    listing list = {0};
    bool goes_on = (join(inner, path, slash_after(path), "") && list_folder(inner, L"*", &list)) ||
                   visit(user, path, errno);
    for (size_t i = 0; goes_on && i < list.count; i++)
        goes_on = join(inner, path, slash_after(path), list.names[i])
                      ? walk(inner, &self, visit, user)
                      : visit(user, path, errno);
    free_listing(&list);
    return goes_on;
}

bool rl_walk_folder(const char *folder, rl_file_visitor *visit, void *user) {
    return walk(folder, NULL, visit, user);
}

typedef struct expansion {
    rl_file_visitor *visit;
    void *user;
    bool has_matched;
} expansion;

/* The first `plain` bytes are known to hold no wildcard. */
static bool expand(const char *word, size_t plain, expansion *e) {
    const char *wildcard = strpbrk(word + plain, "*?");
    if (!wildcard) {
        if (!rl_stat(word, &(rl_file_info){0}))
            return true;
        e->has_matched = true;
        return e->visit(e->user, word, 0);
    }
    const char *rest = wildcard + strcspn(wildcard, RL_SEPARATORS);
    char prefix[RL_PATH_MAX], path[RL_PATH_MAX];
    snprintf(prefix, sizeof prefix, "%.*s", (int)(rest - word), word);
    char *name = (char *)rl_file_name(prefix);
    wchar_t *pattern = rl_wide_copy(name);
    *name = 0;
    listing list = {0};
    /* A folder that cannot be read would otherwise leave files out without a word. */
    bool goes_on = (pattern && list_folder(prefix, pattern, &list)) || errno == ENOENT ||
                   errno == ENOTDIR || e->visit(e->user, word, errno);
    for (size_t i = 0; goes_on && i < list.count; i++)
        goes_on = join(path, prefix, list.names[i], rest)
                      ? expand(path, strlen(path) - strlen(rest), e)
                      : e->visit(e->user, word, errno);
    free_listing(&list);
    free(pattern);
    return goes_on;
}

bool rl_expand_wildcards(const char *word, rl_file_visitor *visit, void *user) {
    const size_t plain = strncmp(word, "\\\\?\\", 4) ? 0 : 4;
    expansion e = {visit, user};
    return (!strpbrk(word + plain, "*?") || expand(word, plain, &e)) &&
           (e.has_matched || visit(user, word, 0));
}

bool rl_make_temporary_folder(const char *prefix, char path[RL_PATH_MAX]) {
    char name[RL_PATH_MAX];
    wchar_t wide[RL_PATH_MAX];
    return rl_temporary_name(prefix, name) && rl_wide_path(name, wide) &&
           (CreateDirectoryW(wide, NULL) || rl_set_errno()) && rl_narrow_path(wide, path);
}

void rl_remove_folder(const char *path) {
    char inner[RL_PATH_MAX];
    wchar_t wide[RL_PATH_MAX];
    listing list = {0};
    /* A link to a folder goes at once, so none is followed. */
    if (!rl_wide_path(path, wide) || DeleteFileW(wide) || RemoveDirectoryW(wide))
        return;
    if (join(inner, path, "/", ""))
        list_folder(inner, NULL, &list);
    for (size_t i = 0; i < list.count; i++)
        if (join(inner, path, "/", list.names[i]))
            rl_remove_folder(inner);
    free_listing(&list);
    RemoveDirectoryW(wide);
}
