#include "support/pages.h"

#ifdef _WIN32

#include <windows.h>

char *reserve_pages(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_NOACCESS);
}

bool open_pages(char *start, size_t bytes) {
    return VirtualProtect(start, bytes, PAGE_READWRITE, &(DWORD){0});
}

void close_pages(char *start, size_t bytes) {
    VirtualProtect(start, bytes, PAGE_NOACCESS, &(DWORD){0});
}

void release_pages(char *start, size_t bytes) {
    (void)bytes;
    VirtualFree(start, 0, MEM_RELEASE);
}

void use_huge_pages(char *start, size_t bytes, bool are_wanted) {
    (void)start, (void)bytes, (void)are_wanted;
}

size_t page_bytes(void) {
    return 4096;
}

#else

#include <sys/mman.h>
#include <unistd.h>

char *reserve_pages(size_t bytes) {
    char *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

bool open_pages(char *start, size_t bytes) {
    return !mprotect(start, bytes, PROT_READ | PROT_WRITE);
}

void close_pages(char *start, size_t bytes) {
    mprotect(start, bytes, PROT_NONE);
}

void release_pages(char *start, size_t bytes) {
    munmap(start, bytes);
}

void use_huge_pages(char *start, size_t bytes, bool are_wanted) {
    madvise(start, bytes, are_wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

size_t page_bytes(void) {
    return (size_t)getpagesize();
}

#endif
