/* What os/compat.h promises and the C runtime of Windows lacks. Each has a name of ours in the
 * library, so that it cannot clash with a program's own. */
#ifndef RL_OS_WINDOWS_COMPAT_H
#define RL_OS_WINDOWS_COMPAT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define fread_unlocked _fread_nolock
#define fwrite_unlocked _fwrite_nolock
#define getc_unlocked _getc_nolock

#define memmem rl_memmem
#define memrchr rl_memrchr
#define reallocarray rl_reallocarray
#define stpcpy rl_stpcpy
#define strcasestr rl_strcasestr
#define strchrnul rl_strchrnul
#define strndup rl_strndup
#define strsep rl_strsep
#define strverscmp rl_strverscmp
void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size);
void *memrchr(const void *bytes, int wanted, size_t size);
void *reallocarray(void *block, size_t count, size_t size);
char *stpcpy(char *target, const char *text);
char *strcasestr(const char *text, const char *wanted);
char *strchrnul(const char *text, int wanted);
char *strndup(const char *text, size_t most);
char *strsep(char **rest, const char *separators);
int strverscmp(const char *a, const char *b);

/* The runtime's own serve only the years from 1970 to 3000. */
#define gmtime_r rl_gmtime_r
#define timegm rl_timegm
struct tm *gmtime_r(const time_t *seconds, struct tm *clock);
time_t timegm(const struct tm *clock);

/* MinGW's own tree is not balanced, so sorted keys would take quadratic time. */
#define tdelete rl_tdelete
#define tdestroy rl_tdestroy
#define tfind rl_tfind
#define tsearch rl_tsearch
typedef int rl_comparison(const void *a, const void *b);
void *tdelete(const void *key, void **root, rl_comparison *compare);
void tdestroy(void *root, void (*release)(void *key));
void *tfind(const void *key, void *const *root, rl_comparison *compare);
void *tsearch(const void *key, void **root, rl_comparison *compare);

#endif
