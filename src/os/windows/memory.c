#include "os/memory.h"

#include "os/threads.h"
#include "os/windows/win32.h"

#include <malloc.h>

void *rl_alloc_aligned(size_t alignment, size_t bytes) {
    return _aligned_malloc(bytes, alignment);
}

void rl_free_aligned(void *block) {
    _aligned_free(block);
}

/* Large pages need a privilege that programs do not have by default. */
void rl_prefer_huge_pages(void *block, size_t bytes) {
    (void)block, (void)bytes;
}

static MEMORYSTATUSEX memory_status(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status;
}

/* `bytes`, or the limit of this process's job object if that is lower. */
static size_t within_job(size_t bytes) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = {0};
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
    const DWORD limits = job.BasicLimitInformation.LimitFlags;
    if (limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
        bytes = min(bytes, job.ProcessMemoryLimit);
    return limits & JOB_OBJECT_LIMIT_JOB_MEMORY ? min(bytes, job.JobMemoryLimit) : bytes;
}

static size_t limit;

static void find_limit(void) {
    limit = within_job(memory_status().ullTotalPhys);
}

size_t rl_memory_limit(void) {
    static rl_once once = RL_ONCE_INIT;
    rl_call_once(&once, find_limit);
    return limit;
}

double rl_available_memory(void) {
    return (double)within_job(memory_status().ullAvailPhys);
}

static void *map(HANDLE file, size_t bytes, DWORD protection, DWORD access) {
    HANDLE section =
        CreateFileMappingW(file, NULL, protection, (DWORD)(bytes >> 32), (DWORD)bytes, NULL);
    void *block = section ? MapViewOfFile(section, access, 0, 0, bytes) : NULL;
    if (!block)
        rl_set_errno();
    if (section)
        CloseHandle(section);
    return block;
}

void *rl_map_zeros(size_t bytes) {
    return map(INVALID_HANDLE_VALUE, bytes, PAGE_READWRITE, FILE_MAP_WRITE);
}

void *rl_map_file(rl_file file, size_t bytes, bool reads_ahead) {
    void *block = map((HANDLE)file, bytes, PAGE_READONLY, FILE_MAP_READ);
    if (block && reads_ahead)
        PrefetchVirtualMemory(GetCurrentProcess(), 1, &(WIN32_MEMORY_RANGE_ENTRY){block, bytes}, 0);
    return block;
}

void rl_unmap(void *block, size_t bytes) {
    (void)bytes;
    UnmapViewOfFile(block);
}
