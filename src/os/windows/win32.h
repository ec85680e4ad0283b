/* What the files for Windows share. Ridgeline's text is UTF-8, and the system's is UTF-16, so only
 * the wide functions are called and the program's code page does not matter. */
#ifndef RL_OS_WINDOWS_WIN32_H
#define RL_OS_WINDOWS_WIN32_H

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include "os/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* So that, as in POSIX, a file that is open can be renamed or removed. */
enum { RL_SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* ---- text.c. Failure is as in files.h. ---- */

/* Sets errno from GetLastError, and returns false. */
bool rl_set_errno(void);

/* Copies, for free. */
wchar_t *rl_wide_copy(const char *text);
char *rl_narrow_copy(const wchar_t *text);

/* Absolute, and with the prefix that lifts the limit of 260 characters if it needs that. */
bool rl_wide_path(const char *path, wchar_t wide[RL_PATH_MAX]);

/* Without that prefix, and with forward slashes. */
bool rl_narrow_path(const wchar_t *wide, char path[RL_PATH_MAX]);

/* With the wildcards * and ?, whatever the case of the letters. */
bool rl_matches(const wchar_t *pattern, const wchar_t *name);

/* ---- files.c ---- */

/* CreateFileW, sharing all. */
HANDLE rl_create_file(const char *path, DWORD access, DWORD disposition, DWORD flags,
                      SECURITY_ATTRIBUTES *security);

/* `prefix`, and 64 random bits in hexadecimal. */
bool rl_random_name(const char *prefix, char path[RL_PATH_MAX]);

/* Replaces `target`, which fails while any program has that open. */
bool rl_move_file(const char *path, const char *target);

#endif
