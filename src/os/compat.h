/* Functions that C11 lacks but that do not touch the system, such as strcasecmp, tsearch, memmem
 * and getopt_long. They keep their usual names, and a system without them supplies them here. */
#ifndef RL_OS_COMPAT_H
#define RL_OS_COMPAT_H

#include <getopt.h>
#include <limits.h>
#include <strings.h>

#ifdef _WIN32
#include "os/windows/compat.h"
#else
#include <search.h>
#endif

/* strtod in the C locale, whatever the program's is. */
double rl_strtod(const char *text, char **end);

#endif
