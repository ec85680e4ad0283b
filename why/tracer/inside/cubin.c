/* A cubin is a 64-bit ELF file, with a section of code for each kernel and its subroutines. */
#include "cubin.h"

#include "format.h"

#include <stdlib.h>
#include <string.h>

enum { SYMBOL_TABLE = 2, RELOCATIONS_WITH_ADDENDS = 4, RELOCATIONS = 9, FUNCTION_SYMBOL = 2 };
enum { SECTION_BYTES = 64, SYMBOL_BYTES = 24, MOST_ANCHORS = 256 };
enum { OPCODE_MASK = 0xfff, OPERATION_MASK = 0x1ff, CALL_RELATIVE = 0x144, BRANCH = 0x147 };

typedef struct elf {
    cursor whole;
    uint64_t sections_at;
    uint32_t section_count, capability;
    cursor section_names, symbols, symbol_names;
} elf;

typedef struct section {
    const char *name;
    uint32_t type, link, info;
    cursor bytes;
} section;

typedef struct symbol {
    const char *name;
    bool is_function;
    uint32_t section;
    uint64_t value;
} symbol;

const char *take_text(cursor *from) {
    const unsigned char *end = from->at < from->end ? memchr(from->at, 0, bytes_left(*from)) : NULL;
    const char *text = end ? (const char *)from->at : "";
    from->at = end ? end + 1 : from->end;
    return text;
}

static cursor slice(cursor from, uint64_t offset, uint64_t size) {
    take_bytes(&from, offset);
    return take_bytes(&from, size);
}

static uint64_t number_at(cursor from, uint64_t offset, size_t size) {
    take_bytes(&from, offset);
    return take_number(&from, size);
}

static const char *text_at(cursor from, uint64_t offset) {
    take_bytes(&from, offset);
    return take_text(&from);
}

static section section_at(const elf *file, uint64_t index) {
    const cursor head =
        slice(file->whole, file->sections_at + index * SECTION_BYTES, SECTION_BYTES);
    return (section){text_at(file->section_names, number_at(head, 0, 4)),
                     (uint32_t)number_at(head, 4, 4), (uint32_t)number_at(head, 40, 4),
                     (uint32_t)number_at(head, 44, 4),
                     slice(file->whole, number_at(head, 24, 8), number_at(head, 32, 8))};
}

/* 0 if there is none. */
static uint32_t find_section(const elf *file, const char *name) {
    for (uint32_t i = 1; i < file->section_count; i++)
        if (!strcmp(section_at(file, i).name, name))
            return i;
    return 0;
}

static symbol symbol_at(const elf *file, uint64_t index) {
    const cursor entry = slice(file->symbols, index * SYMBOL_BYTES, SYMBOL_BYTES);
    return (symbol){text_at(file->symbol_names, number_at(entry, 0, 4)),
                    (number_at(entry, 4, 1) & 0xf) == FUNCTION_SYMBOL,
                    (uint32_t)number_at(entry, 6, 2), number_at(entry, 8, 8)};
}

static bool open_elf(cursor whole, elf *file) {
    enum { MAGIC = 0x02464c457f, NEW_ABI = 8 };
    if (number_at(whole, 0, 5) != MAGIC)
        return false;
    /* The later version of CUDA's ABI keeps the capability a byte further into the flags. */
    *file = (elf){whole,
                  number_at(whole, 40, 8),
                  (uint32_t)number_at(whole, 60, 2),
                  (uint32_t)number_at(whole, 48 + (number_at(whole, 8, 1) >= NEW_ABI), 1),
                  .section_names = {whole.at, whole.at},
                  .symbols = {whole.at, whole.at}};
    file->section_names = section_at(file, number_at(whole, 62, 2)).bytes;
    for (uint32_t i = 1; i < file->section_count; i++) {
        const section each = section_at(file, i);
        if (each.type == SYMBOL_TABLE) {
            file->symbols = each.bytes;
            file->symbol_names = section_at(file, each.link).bytes;
            break;
        }
    }
    return file->capability >= 70;
}

/* A branch holds its distance from the next instruction. Hopper moved the low byte of that. */
static cubin_instruction decode(const elf *file, uint64_t word, uint32_t offset) {
    const uint32_t operation = word & OPERATION_MASK, high = (uint32_t)(word >> 32) & ~3u;
    const uint32_t distance = file->capability < 90 ? high : high << 8 | (word >> 16 & 0xff) << 2;
    return (cubin_instruction){word & OPCODE_MASK, operation == BRANCH || operation == CALL_RELATIVE
                                                       ? offset + WHY_INSTRUCTION_BYTES + distance
                                                       : 0};
}

/* Their symbols are like $kernel$__internal_accurate_pow. */
static void name_routines(const elf *file, uint32_t code, cubin_kernel *kernel) {
    for (size_t i = 0; i < bytes_left(file->symbols) / SYMBOL_BYTES; i++) {
        const symbol each = symbol_at(file, i);
        const uint64_t index = each.value / WHY_INSTRUCTION_BYTES;
        const char *last = strrchr(each.name, '$');
        if (each.is_function && each.section == code && index && index < kernel->count)
            kernel->instructions[index].routine = last ? last + 1 : each.name;
    }
}

/* All sections begin at address 0, so only the relocations say which lines are this kernel's. */
static size_t find_anchors(const elf *file, uint32_t lines, uint32_t code, line_anchor *anchors) {
    size_t count = 0;
    for (uint32_t i = 1; i < file->section_count; i++) {
        section each = section_at(file, i);
        if (each.info != lines ||
            (each.type != RELOCATIONS && each.type != RELOCATIONS_WITH_ADDENDS))
            continue;
        while (bytes_left(each.bytes) && count < MOST_ANCHORS) {
            const uint64_t place = take_number(&each.bytes, 8);
            const symbol base = symbol_at(file, take_number(&each.bytes, 8) >> 32);
            const uint64_t addend = each.type == RELOCATIONS
                                        ? number_at(section_at(file, lines).bytes, place, 8)
                                        : take_number(&each.bytes, 8);
            if (base.section == code)
                anchors[count++] = (line_anchor){place, base.value + addend};
        }
    }
    return count;
}

static uint32_t find_code(const elf *file, const char *name) {
    for (size_t i = 0; i < bytes_left(file->symbols) / SYMBOL_BYTES; i++) {
        const symbol each = symbol_at(file, i);
        if (each.is_function && !strcmp(each.name, name))
            return each.section;
    }
    return 0;
}

bool read_cubin(const void *cubin, size_t size, const char *name, cubin_kernel *kernel) {
    elf file;
    if (!open_elf((cursor){cubin, (const unsigned char *)cubin + size}, &file))
        return false;
    const uint32_t code = find_code(&file, name);
    const cursor text = section_at(&file, code).bytes;
    const uint32_t count = (uint32_t)(bytes_left(text) / WHY_INSTRUCTION_BYTES);
    if (!code || !count || !(kernel->instructions = calloc(count, sizeof *kernel->instructions)))
        return false;
    kernel->count = count;
    for (uint32_t offset = 0, i = 0; i < count; i++, offset += WHY_INSTRUCTION_BYTES)
        kernel->instructions[i] = decode(&file, number_at(text, offset, 8), offset);
    name_routines(&file, code, kernel);
    /* Triton writes a .debug_info for its optimised code too, but never the registers' places. */
    kernel->is_debug = find_section(&file, ".nv_debug_info_reg_sass");
    const uint32_t lines = find_section(&file, ".debug_line");
    line_anchor anchors[MOST_ANCHORS];
    if (lines)
        read_lines(section_at(&file, lines).bytes, anchors,
                   find_anchors(&file, lines, code, anchors), kernel);
    return true;
}

void free_cubin_kernel(cubin_kernel *kernel) {
    for (cubin_file *file = kernel->files, *next; file; file = next) {
        next = file->next;
        free(file);
    }
    free(kernel->instructions);
}
