/* DWARF's line number program, versions 2 to 4, with NVIDIA's extension for inlining: a row may
 * name an earlier row of its sequence as the call that it was inlined at. */
#include "cubin.h"

#include "format.h"
#include "os/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXTENDED, COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, CONST_ADD_PC = 8, FIXED_ADVANCE_PC };
enum { END_SEQUENCE = 1, SET_ADDRESS = 2, INLINED_CALL = 0x90 };
enum { MOST_FILES = 1024 };

typedef struct place {
    const cubin_file *file;
    uint32_t line;
} place;

typedef struct unit {
    const unsigned char *section;
    const line_anchor *anchors;
    size_t anchor_count;
    cubin_kernel *kernel;
    uint32_t step, line_range, opcode_base;
    int line_base;
    cursor operand_counts;
    const cubin_file *files[MOST_FILES]; /* From 1. */
    /* The user's place for each row of the sequence, if that is the kernel's. */
    place *rows;
    size_t row_capacity;
} unit;

typedef struct state {
    uint64_t address, file, line, caller;
    bool is_in_kernel;
    size_t row_count;
    uint64_t placed; /* The instructions before this have their places. */
} state;

static uint64_t take_leb128(cursor *from, bool is_signed) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = take_number(from, 1);
        number |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? number | ~(uint64_t)0x7f << shift : number;
    }
    return number;
}

static bool is_library(const char *path) {
    static const char *const parts[] = {
        "-linux/include/",         "/usr/include/",   "/include/crt/",     "/include/cuda/",
        "/include/cccl/",          "/include/c++/",   "/cuda/include/",    "-packages/nvidia/",
        "-packages/cupy/",         "-packages/numba", "-packages/triton/", "/bin/../include/",
        "Computing Toolkit/CUDA/", "/VC/Tools/MSVC/"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (strstr(path, parts[i]))
            return true;
    return false;
}

static const cubin_file *add_file(cubin_kernel *kernel, const char *folder, const char *name,
                                  uint64_t bytes) {
    const size_t size = strlen(folder) + strlen(name) + 2;
    cubin_file *file = malloc(sizeof *file + size);
    if (!file)
        return NULL;
    const bool is_whole = !*folder || *name == '/' || *name == '\\' || (*name && name[1] == ':');
    snprintf(file->path, size, "%s%s%s", is_whole ? "" : folder, is_whole ? "" : "/", name);
    /* A path of Windows is then matched and followed like any other. */
    for (char *slash = file->path; (slash = strpbrk(slash, RL_SEPARATORS)); slash++)
        *slash = '/';
    file->bytes = bytes;
    file->is_library = is_library(file->path);
    file->next = kernel->files;
    return kernel->files = file;
}

static void read_files(unit *u, cursor header) {
    const char *folders[MOST_FILES] = {""};
    size_t folder_count = 1, file_count = 1;
    for (const char *folder; *(folder = take_text(&header));)
        if (folder_count < MOST_FILES)
            folders[folder_count++] = folder;
    for (const char *name; file_count < MOST_FILES && *(name = take_text(&header));) {
        const uint64_t folder = take_leb128(&header, false);
        take_leb128(&header, false);
        u->files[file_count++] = add_file(u->kernel, folders[folder < folder_count ? folder : 0],
                                          name, take_leb128(&header, false));
    }
}

/* The last row holds up to the present address. */
static void place_instructions(const unit *u, state *s) {
    const uint64_t end = s->address / WHY_INSTRUCTION_BYTES;
    for (; s->row_count && s->placed < end && s->placed < u->kernel->count; s->placed++) {
        u->kernel->instructions[s->placed].file = u->rows[s->row_count - 1].file;
        u->kernel->instructions[s->placed].line = u->rows[s->row_count - 1].line;
    }
    s->placed = end > s->placed ? end : s->placed;
}

static void add_row(unit *u, state *s) {
    if (!s->is_in_kernel)
        return;
    place_instructions(u, s);
    if (s->row_count == u->row_capacity) {
        place *more = realloc(u->rows, 2 * (u->row_capacity + 64) * sizeof *more);
        if (!more)
            return;
        u->rows = more;
        u->row_capacity = 2 * (u->row_capacity + 64);
    }
    const cubin_file *file = s->file < MOST_FILES ? u->files[s->file] : NULL;
    place found = {0};
    if (file && !file->is_library && s->line)
        found = (place){file, (uint32_t)s->line};
    else if (s->caller && s->caller <= s->row_count)
        found = u->rows[s->caller - 1];
    else if (s->row_count) /* Triton names no calls. */
        found = u->rows[s->row_count - 1];
    u->rows[s->row_count++] = found;
}

static const state first_state = {.file = 1, .line = 1};

static void run_extended(unit *u, state *s, cursor operation) {
    switch (take_number(&operation, 1)) {
    case END_SEQUENCE:
        place_instructions(u, s);
        *s = first_state;
        break;
    case SET_ADDRESS:
        for (size_t i = 0; i < u->anchor_count; i++)
            if (u->anchors[i].place == (uint64_t)(operation.at - u->section)) {
                s->is_in_kernel = true;
                s->address = u->anchors[i].offset;
            }
        break;
    case INLINED_CALL:
        s->caller = take_leb128(&operation, false);
        break;
    default:
        break;
    }
}

static void run_standard(unit *u, state *s, uint32_t opcode, cursor *program) {
    cursor counts = u->operand_counts;
    switch (opcode) {
    case EXTENDED:
        run_extended(u, s, take_bytes(program, take_leb128(program, false)));
        break;
    case COPY:
        add_row(u, s);
        break;
    case ADVANCE_PC:
        s->address += u->step * take_leb128(program, false);
        break;
    case ADVANCE_LINE:
        s->line += take_leb128(program, true);
        break;
    case SET_FILE:
        s->file = take_leb128(program, false);
        break;
    case CONST_ADD_PC:
        s->address += (uint64_t)u->step * ((255 - u->opcode_base) / u->line_range);
        break;
    case FIXED_ADVANCE_PC:
        s->address += take_number(program, 2);
        break;
    default:
        take_bytes(&counts, opcode - 1);
        for (uint64_t left = take_number(&counts, 1); left; left--)
            take_leb128(program, false);
    }
}

static void read_unit(unit *u, cursor program) {
    const uint64_t version = take_number(&program, 2);
    cursor header = take_bytes(&program, take_number(&program, 4));
    u->step = (uint32_t)take_number(&header, 1);
    take_bytes(&header, version == 4 ? 2 : 1);
    u->line_base = (int)(take_number(&header, 1) ^ 0x80) - 0x80;
    u->line_range = (uint32_t)take_number(&header, 1);
    u->opcode_base = (uint32_t)take_number(&header, 1);
    if (version > 4 || !u->line_range || !u->opcode_base)
        return;
    u->operand_counts = take_bytes(&header, u->opcode_base - 1);
    read_files(u, header);
    for (state s = first_state; bytes_left(program);) {
        const uint32_t opcode = (uint32_t)take_number(&program, 1);
        if (opcode < u->opcode_base) {
            run_standard(u, &s, opcode, &program);
            continue;
        }
        const uint32_t special = opcode - u->opcode_base;
        s.address += (uint64_t)u->step * (special / u->line_range);
        s.line += (uint64_t)(u->line_base + (int)(special % u->line_range));
        add_row(u, &s);
    }
}

void read_lines(cursor section, const line_anchor *anchors, size_t anchor_count,
                cubin_kernel *kernel) {
    for (const unsigned char *start = section.at; anchor_count && bytes_left(section);) {
        unit u = {start, anchors, anchor_count, kernel};
        read_unit(&u, take_bytes(&section, take_number(&section, 4)));
        free(u.rows);
    }
}
