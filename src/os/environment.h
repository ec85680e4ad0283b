/* Environment variables. */
#ifndef RL_OS_ENVIRONMENT_H
#define RL_OS_ENVIRONMENT_H

/* In UTF-8, and good until the variable changes. NULL if it is not set, or if the program has more
 * rights than whoever started it. The shells of Windows cannot set an empty one, so there the value
 * NUL reads as empty. */
const char *rl_variable(const char *name);

#endif
