/* Text is classified 64 bytes at a time, into a bit for each byte. The 16-byte vectors that every
 * x86-64 and arm64 has are enough: the time goes into listing the bits, not into finding them. */
#include "io/table/scan.h"

#include "os/compat.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum { BLOCK = 64, LANES = 16, TELLING_LINES = 16 };

typedef signed char lanes __attribute__((vector_size(LANES)));

/* The top bit of each lane. */
static inline uint64_t top_bits(lanes vector) {
#if defined(__SSE2__)
    return (unsigned)_mm_movemask_epi8((__m128i)vector);
#elif defined(__aarch64__)
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const uint8x16_t bits = vandq_u8(vcltzq_s8((int8x16_t)vector), weights);
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
#else
    uint64_t bits = 0;
    for (int i = 0; i < LANES; i++)
        bits |= (uint64_t)(vector[i] < 0) << i;
    return bits;
#endif
}

typedef struct block_bits {
    uint64_t separators, newlines, quotes;
} block_bits;

static inline block_bits classify(const char *text, lanes separator, lanes newline, lanes *any) {
    block_bits bits = {0};
#pragma GCC unroll 4
    for (int i = 0; i < BLOCK; i += LANES) {
        lanes bytes;
        memcpy(&bytes, text + i, LANES);
        bits.separators |= top_bits(bytes == separator) << i;
        bits.newlines |= top_bits(bytes == newline) << i;
        bits.quotes |= top_bits(bytes == '"') << i;
        *any |= bytes;
    }
    return bits;
}

static void set_flaw(tab_piece *piece, tab_flaw flaw, const char *at, int64_t detail) {
    if (piece->flaw && piece->flaw_at <= at)
        return;
    piece->flaw = flaw;
    piece->flaw_at = at;
    piece->flaw_detail = detail;
}

/* Elsewhere a quote is an ordinary character, as in 5" nail. */
static bool begins_field(const tab_piece *piece, const tab_dialect *dialect, const char *quote) {
    while (quote > piece->text && quote[-1] == ' ' && dialect->separator != ' ')
        quote--;
    return quote == piece->text || quote[-1] == dialect->separator || quote[-1] == dialect->newline;
}

bool tab_ends_field(const tab_dialect *dialect, const char *after) {
    while (*after != dialect->separator && *after != dialect->newline &&
           (*after == ' ' || *after == '\r'))
        after++;
    return *after == dialect->separator || *after == dialect->newline;
}

const char *tab_find_closing_quote(rio_span text) {
    for (const char *at; text.begin < text.end && (at = memchr(text.begin, '"', rio_length(text)));
         text.begin = at + 2)
        if (at[1] != '"')
            return at;
    return NULL;
}

static bool is_blank(rio_span text, char separator) {
    for (const char *at = text.begin; at < text.end; at++)
        RIO_TRY(*at == separator || *at == ' ' || *at == '\t' || *at == '\r');
    return true;
}

/* Leaves out the tabs in any field that is quoted within the line, but that of `suspect`. */
static int64_t count_tabs(rio_span line, const char *suspect, const tab_dialect *dialect) {
    int64_t tabs = 0;
    for (const char *at = line.begin;; at++, tabs++) {
        const char *closing = *at == '"' && at != suspect
                                  ? tab_find_closing_quote((rio_span){at + 1, line.end})
                                  : NULL;
        at = closing && tab_ends_field(dialect, closing + 1) ? closing : at;
        if (!(at = memchr(at, '\t', (size_t)(line.end - at))))
            return tabs;
    }
}

/* Many programs write tab-separated text without any quoting, whereas spreadsheets quote as in CSV.
 * A quote at a field's start is text if its field goes on after the closing quote, or if it would
 * swallow a tab or a newline although each line that it touches is a whole row. */
__attribute__((noinline)) static bool is_text_quote(const tab_piece *piece,
                                                    const tab_dialect *dialect, const char *quote) {
    const char *stop = quote + 1;
    while (*stop != '"' && *stop != '\t' && *stop != dialect->newline)
        stop++;
    RIO_TRY(*stop != '"' || !tab_ends_field(dialect, stop + 1));

    const char *before = memrchr(piece->text, dialect->newline, (size_t)(quote - piece->text));
    rio_span line = {before ? before + 1 : piece->text};
    for (int count = 0; count < TELLING_LINES; count++, line.begin = line.end + 1) {
        line.end = memchr(line.begin, dialect->newline, (size_t)(piece->limit - line.begin));
        if (!line.end)
            return piece->ends_file;
        const rio_span quoted = {count ? line.begin : quote + 1, line.end};
        const char *closing = tab_find_closing_quote(quoted);
        if (closing && !tab_ends_field(dialect, closing + 1))
            return true;
        RIO_TRY(count_tabs(line, quote, dialect) == dialect->tabs ||
                (count && is_blank(line, '\t')));
        if (!closing)
            continue;
        /* An odd quote elsewhere shows that the line is only a part of its row. */
        return count || (memchr(quote, '\t', (size_t)(closing - quote)) &&
                         rio_count_lines((rio_span){line.begin, quote}, '"') % 2 == 0 &&
                         rio_count_lines((rio_span){closing + 1, line.end}, '"') % 2 == 0);
    }
    return true;
}

/* Returns the block's bits that lie inside quotes. *escaped is the second quote of a pair. */
static uint64_t follow_quotes(tab_piece *piece, const tab_dialect *dialect, const char *block,
                              uint64_t quotes, const char **escaped) {
    uint64_t inside = piece->open_quote ? UINT64_MAX : 0;
    piece->has_quotes = true;
    for (; quotes; quotes &= quotes - 1) {
        const int bit = __builtin_ctzll(quotes);
        const char *quote = block + bit;
        if (!piece->open_quote) {
            if (!begins_field(piece, dialect, quote))
                continue;
            if (dialect->tabs && is_text_quote(piece, dialect, quote)) {
                piece->has_text_quotes = true;
                continue;
            }
            piece->open_quote = quote;
        } else if (quote == *escaped) {
            continue;
        } else if (quote[1] == '"') {
            *escaped = quote + 1;
            continue;
        } else {
            if (!tab_ends_field(dialect, quote + 1))
                set_flaw(piece, TAB_FLAW_QUOTE, piece->open_quote, 0);
            piece->open_quote = NULL;
        }
        inside ^= UINT64_MAX << bit;
    }
    return inside;
}

static void drop_open_row(tab_piece *piece, char newline) {
    while (piece->end_count && piece->text[piece->ends[piece->end_count - 1]] != newline)
        piece->end_count--;
    piece->used = piece->end_count ? piece->ends[piece->end_count - 1] + 1 : 0;
    piece->lines -= (int32_t)rio_count_lines(
        (rio_span){piece->text + piece->used, piece->text + piece->size}, newline);
}

void tab_find_fields(tab_piece *piece, const tab_dialect *dialect) {
    const char *text = piece->text, *escaped = NULL;
    const int32_t size = piece->size;
    *piece = (tab_piece){text, piece->limit,          piece->ends_file,           size,
                         size, .index = piece->index, .unquoted = piece->unquoted};
    /* Room for the worst case costs nothing until it is touched. */
    if (!tab_reserve(&piece->index, 2 * sizeof(int32_t) * (size_t)size)) {
        set_flaw(piece, TAB_FLAW_MEMORY, text, 0);
        return;
    }
    int32_t *end = piece->ends = (int32_t *)piece->index.data;
    const lanes separator = (lanes){0} + (signed char)dialect->separator;
    const lanes newline = (lanes){0} + (signed char)dialect->newline;
    lanes any = {0};
    int32_t lines = 0, quoted_lines = 0;
    for (int32_t at = 0; at < size; at += BLOCK) {
        const block_bits bits = classify(text + at, separator, newline, &any);
        uint64_t live = size - at < BLOCK ? ((uint64_t)1 << (size - at)) - 1 : UINT64_MAX;
        lines += __builtin_popcountll(bits.newlines & live);
        if (bits.quotes || piece->open_quote) {
            const uint64_t inside =
                follow_quotes(piece, dialect, text + at, bits.quotes & live, &escaped);
            if (bits.newlines & inside)
                quoted_lines += __builtin_popcountll(bits.newlines & live & inside);
            live &= ~inside;
        }
#pragma GCC unroll 4
        for (uint64_t ends = (bits.separators | bits.newlines) & live; ends; ends &= ends - 1)
            *end++ = at + __builtin_ctzll(ends);
    }
    piece->end_count = (int32_t)(end - piece->ends);
    piece->lines = lines;
    piece->rows = lines - quoted_lines;
    piece->has_high_bytes = top_bits(any) != 0;
    if (piece->open_quote)
        drop_open_row(piece, dialect->newline);
}

/* The usual case, with no branch that depends on the text: every row is as wide as the header, and
 * none begins as a blank one would. Changes no end unless that holds. */
static bool find_plain_rows(tab_piece *piece, const tab_dialect *dialect, int64_t columns) {
    RIO_TRY(piece->end_count == piece->rows * columns);
    const unsigned char *text = (const unsigned char *)piece->text;
    const unsigned char separator = (unsigned char)dialect->separator;
    const unsigned char newline = (unsigned char)dialect->newline;
    int32_t *restrict lasts = piece->ends + columns - 1, *restrict befores = piece->befores;
    const int64_t rows = piece->rows;
    int32_t before = -1;
    bool is_odd = false, has_returns = false;
    for (int64_t row = 0; row < rows; row++) {
        const int32_t end = lasts[row * columns];
        is_odd |=
            (text[end] != newline) | (text[before + 1] <= ' ') | (text[before + 1] == separator);
        has_returns |= text[end - 1] == '\r';
        befores[row] = before;
        before = end;
    }
    RIO_TRY(!is_odd);
    for (int64_t row = 0; has_returns && row < rows; row++)
        while (text[lasts[row * columns] - 1] == '\r')
            lasts[row * columns]--;
    return true;
}

static void find_any_rows(tab_piece *piece, const tab_dialect *dialect, int64_t columns) {
    const char *text = piece->text;
    int32_t *ends = piece->ends, before = -1;
    piece->rows = 0;
    for (int64_t first = 0, last = 0; first < piece->end_count; first = ++last) {
        while (text[ends[last]] != dialect->newline)
            last++;
        const int64_t fields = last - first + 1;
        const rio_span row = {text + before + 1, text + ends[last]};
        piece->befores[piece->rows] = before;
        before = ends[last];
        if (is_blank(row, dialect->separator)) {
            piece->has_empty_rows |= fields > 1;
            continue;
        }
        /* The end of a Markdown code fence, whose start passes as a title. */
        if (fields < columns && rio_word_is(rio_trim(row, " \r"), "```"))
            continue;
        /* Spreadsheets end rows with separators as far as any cell was ever used. */
        if (fields < columns ||
            !is_blank((rio_span){text + ends[first + columns - 1], row.end}, dialect->separator)) {
            set_flaw(piece, TAB_FLAW_RAGGED, row.begin, fields);
            return;
        }
        while (text[ends[last] - 1] == '\r')
            ends[last]--;
        int32_t *target = ends + piece->rows++ * columns;
        if (target != ends + first)
            memmove(target, ends + first, (size_t)columns * sizeof *ends);
    }
}

void tab_find_rows(tab_piece *piece, const tab_dialect *dialect, int64_t columns) {
    if (piece->flaw == TAB_FLAW_MEMORY)
        return;
    piece->befores = piece->ends + piece->end_count;
    if (!find_plain_rows(piece, dialect, columns))
        find_any_rows(piece, dialect, columns);
    const rio_span used = {piece->text, piece->text + piece->used};
    const char *invalid = piece->has_high_bytes ? rio_find_invalid_utf8(used) : NULL;
    if (invalid)
        set_flaw(piece, TAB_FLAW_ENCODING, invalid, 0);
}
