/* Pages of memory, and mapped files. */
#ifndef RL_OS_MEMORY_H
#define RL_OS_MEMORY_H

#include "os/files.h"

enum { RL_HUGE_PAGE = 2 << 20 };

/* Of any size. */
void *rl_alloc_aligned(size_t alignment, size_t bytes);
void rl_free_aligned(void *block);

/* Faulting in a large block by small pages costs several times more than filling it. The block must
 * be aligned to a huge page. */
void rl_prefer_huge_pages(void *block, size_t bytes);

/* The machine's memory, or the limit on address space if that is lower. */
size_t rl_memory_limit(void);

/* The bytes that could be had now without swapping, within a container's limit. */
double rl_available_memory(void);

/* These return NULL on failure, with errno set. Of zeros, only the pages that are written take
 * memory. A file is mapped read-only, and may be closed afterwards. */
void *rl_map_zeros(size_t bytes);
void *rl_map_file(rl_file file, size_t bytes, bool reads_ahead);
void rl_unmap(void *block, size_t bytes);

#endif
