#include "os/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

void *rl_alloc_aligned(size_t alignment, size_t bytes) {
    void *block;
    return posix_memalign(&block, alignment, bytes) ? NULL : block;
}

void rl_free_aligned(void *block) {
    free(block);
}

void rl_prefer_huge_pages(void *block, size_t bytes) {
    madvise(block, bytes / RL_HUGE_PAGE * RL_HUGE_PAGE, MADV_HUGEPAGE);
}

size_t rl_memory_limit(void) {
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    struct rlimit space;
    return !getrlimit(RLIMIT_AS, &space) && space.rlim_cur < memory ? space.rlim_cur : memory;
}

/* The number after `label` at the start of a line, or infinity. */
static double number_in(const char *path, const char *label) {
    FILE *file = fopen(path, "re");
    double number = 0;
    for (char line[256]; file && !number && fgets(line, sizeof line, file);)
        if (!strncmp(line, label, strlen(label)))
            number = strtod(line + strlen(label), NULL);
    if (file)
        fclose(file);
    return number > 0 ? number : INFINITY;
}

double rl_available_memory(void) {
    return fmin(1024 * number_in("/proc/meminfo", "MemAvailable:"),
                fmin(number_in("/sys/fs/cgroup/memory.max", ""),
                     number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes", "")));
}

static void *map(size_t bytes, int protection, int flags, rl_file file) {
    void *block = mmap(NULL, bytes, protection, MAP_PRIVATE | flags, file, 0);
    return block == MAP_FAILED ? NULL : block;
}

void *rl_map_zeros(size_t bytes) {
    return map(bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, RL_NO_FILE);
}

void *rl_map_file(rl_file file, size_t bytes, bool reads_ahead) {
    return map(bytes, PROT_READ, reads_ahead ? MAP_POPULATE : 0, file);
}

void rl_unmap(void *block, size_t bytes) {
    munmap(block, bytes);
}
