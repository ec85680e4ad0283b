/* A kernel's instructions and their source lines, from a cubin of compute capability 7.0 or later.
 * Any bytes are safe to read. */
#ifndef RIDGE_WHY_CUBIN_H
#define RIDGE_WHY_CUBIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct cubin_file {
    struct cubin_file *next;
    uint64_t bytes;  /* 0 if the compiler did not say. */
    bool is_library; /* A header of CUDA or C++, or a part of Triton or Numba. */
    char path[];
} cubin_file;

typedef struct cubin_instruction {
    uint32_t opcode, target;
    const char *routine; /* In the cubin, if a subroutine begins here. */
    /* The innermost place in the user's own code, through all inlining, or NULL and 0. */
    const cubin_file *file;
    uint32_t line;
} cubin_instruction;

typedef struct cubin_kernel {
    uint32_t count;
    cubin_instruction *instructions;
    cubin_file *files;
    bool is_debug;
} cubin_kernel;

/* `kernel` starts as zeros. Free it after a failure too. */
bool read_cubin(const void *cubin, size_t size, const char *symbol, cubin_kernel *kernel);
void free_cubin_kernel(cubin_kernel *kernel);

/* ---- Between cubin.c and lines.c ------------------------------------------------------------- */

/* Reading past its end gives zeros. */
typedef struct cursor {
    const unsigned char *at, *end;
} cursor;

static inline size_t bytes_left(cursor from) {
    return (size_t)(from.end - from.at);
}

static inline cursor take_bytes(cursor *from, uint64_t count) {
    const unsigned char *start = from->at;
    from->at += count < bytes_left(*from) ? count : bytes_left(*from);
    return (cursor){start, from->at};
}

/* Little-endian, of at most 8 bytes. */
static inline uint64_t take_number(cursor *from, size_t count) {
    uint64_t number = 0;
    for (size_t i = 0; i < count && from->at < from->end; i++)
        number |= (uint64_t)*from->at++ << 8 * i;
    return number;
}

/* "" if it has no terminator. */
const char *take_text(cursor *from);

/* An address in .debug_line, at `place` in that section, that lies in the kernel. */
typedef struct line_anchor {
    uint64_t place, offset;
} line_anchor;

/* Fills in the files and lines from the section .debug_line. */
void read_lines(cursor section, const line_anchor *anchors, size_t anchor_count,
                cubin_kernel *kernel);

#endif
