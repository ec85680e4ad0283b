/* What the table readers and writers share: buffers that grow, UTF-8, temporary files. */
#ifndef RIDGE_IO_TABLE_BYTES_H
#define RIDGE_IO_TABLE_BYTES_H

#include "io/table/table.h"
#include "io/text.h"

#include <stdlib.h>
#include <string.h>

#define TAB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TAB_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TAB_NO_MEMORY(place) RIO_FAIL(place, "out of memory")

typedef struct tab_bytes {
    char *data;
    size_t size, capacity;
} tab_bytes;

bool tab_grow(tab_bytes *bytes, size_t more);

/* Makes room for `more` bytes after `size`. False if memory ran out. */
static inline bool tab_reserve(tab_bytes *bytes, size_t more) {
    return bytes->capacity - bytes->size > more || tab_grow(bytes, more);
}

static inline bool tab_append(tab_bytes *bytes, const void *data, size_t size) {
    RIO_TRY(tab_reserve(bytes, size));
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    return true;
}

static inline size_t tab_length(rio_span span) {
    return (size_t)(span.end - span.begin);
}

static inline int64_t tab_element_size(const ridge_column *column) {
    return column->form == RIDGE_FORM_NUMBER  ? ridge_type_size(column->type)
           : column->form == RIDGE_FORM_CHARS ? column->width
           : column->form == RIDGE_FORM_BOOL  ? 1
                                              : (int64_t)sizeof(ridge_text);
}

RIO_PRINTF(2) void tab_add_note(rio_table *table, const char *format, ...);

enum { TAB_REPLACEMENT = 0xfffd };

/* The length of the character that begins a non-empty span, or 0 if it is not UTF-8. */
int tab_decode_utf8(rio_span text, uint32_t *code);

/* Writes up to 4 bytes, of U+FFFD if `code` is no character, and returns their end. */
char *tab_encode_utf8(char *text, uint32_t code);

/* The first byte that is not UTF-8, or NULL. */
const char *tab_find_invalid_utf8(rio_span text);

/* A file without a name, in TMPDIR. */
bool tab_open_temporary(rio_place place, FILE **file);

/* Reports errno as the reason why such a file failed. Returns false. */
bool tab_temporary_failed(rio_place place);

#endif
