#include "os/environment.h"

#include "os/threads.h"
#include "os/windows/win32.h"

/* Each value that has been read, once. */
typedef struct kept_value {
    struct kept_value *next;
    char *text;
} kept_value;

static kept_value *values;
static rl_mutex lock = RL_MUTEX_INIT;

/* Takes over `text`. */
static const char *keep(char *text) {
    rl_lock(&lock);
    kept_value *value = values;
    while (value && strcmp(value->text, text) != 0)
        value = value->next;
    if (!value && (value = malloc(sizeof *value))) {
        *value = (kept_value){values, text};
        values = value;
        text = NULL;
    }
    rl_unlock(&lock);
    free(text);
    return value ? value->text : NULL;
}

const char *rl_variable(const char *name) {
    wchar_t wide_name[64];
    if (!MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, ARRAYSIZE(wide_name)))
        return NULL;
    const DWORD count = GetEnvironmentVariableW(wide_name, NULL, 0);
    wchar_t *wide = count ? calloc(count, sizeof *wide) : NULL;
    if (!wide)
        return NULL;
    GetEnvironmentVariableW(wide_name, wide, count);
    char *text = rl_narrow_copy(_wcsicmp(wide, L"NUL") ? wide : L"");
    free(wide);
    return text ? keep(text) : NULL;
}
