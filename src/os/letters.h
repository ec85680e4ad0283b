/* Unicode's simple case mappings, from the system's tables and whatever the program's locale is. */
#ifndef RL_OS_LETTERS_H
#define RL_OS_LETTERS_H

#include <stdbool.h>
#include <stdint.h>

/* False if the system has no such tables. Any thread may call it. */
bool rl_map_case(uint32_t *code, bool to_upper);

#endif
