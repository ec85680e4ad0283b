/* Numbers as programs and people write them: -12.5e3, 1,250.00, 9,50 €, ($5). */
#ifndef RIDGE_IO_TABLE_NUMERALS_H
#define RIDGE_IO_TABLE_NUMERALS_H

#include "io/table/bytes.h"

/* A longer field is text: no program writes so many digits. */
enum { TAB_MAX_NUMBER_BYTES = 400 };

/* What a numeral shows. A numeral has at least one of these bits, and cells.h has more. */
enum {
    TAB_SAW_NUMBER = 1 << 0, /* It could be nothing else. */
    TAB_SAW_NAN = 1 << 1,
    TAB_SAW_PHONE = 1 << 2,  /* +14155550100: a number only among negative numbers or floats. */
    TAB_SAW_WEAK = 1 << 3,   /* (12), 12-, 555 123 456, 10.100.200.100: only among other numbers. */
    TAB_SAW_DIGITS = 1 << 4, /* A number would not give them back: 007, or more than 64 bits. */
    TAB_SAW_MEASURE = 1 << 5, /* 9% or 5 kg. */

    TAB_SAW_NEGATIVE = 1 << 6,
    TAB_SAW_FLOAT = 1 << 7,
    TAB_SAW_LONG = 1 << 8, /* A whole number that f64 would round. */
    TAB_SAW_CURRENCY = 1 << 9,
    TAB_SAW_GROUPS = 1 << 10,
    /* Which mark is decimal: the point in 1.5 and in 1,234,567. */
    TAB_SAW_SURE_POINT = 1 << 11,
    TAB_SAW_SURE_COMMA = 1 << 12,
    /* A mark that may be decimal or may group thousands, as in 1.234. */
    TAB_SAW_LONE_POINT = 1 << 13,
    TAB_SAW_LONE_COMMA = 1 << 14,

    TAB_SAW_NUMERAL = (1 << 6) - 1,
    TAB_SAW_SURE_MARK = TAB_SAW_SURE_POINT | TAB_SAW_SURE_COMMA,
    TAB_SAW_LONE_MARK = TAB_SAW_LONE_POINT | TAB_SAW_LONE_COMMA,
};

typedef struct tab_numeral {
    unsigned seen;
    bool is_negative;
    rio_span digits;   /* With their marks and exponent, but no sign or unit. */
    uint64_t currency; /* The bytes of its symbol or code, or 0. */
} tab_numeral;

static inline bool tab_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool tab_is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* Each takes something from the start of *rest, if it is there. */

static inline bool tab_take(rio_span *rest, const char *bytes) {
    const size_t length = strlen(bytes);
    RIO_TRY(rio_begins_with(*rest, bytes, length));
    rest->begin += length;
    return true;
}

static inline rio_span tab_take_digits(rio_span *rest) {
    const char *begin = rest->begin;
    while (rest->begin < rest->end && tab_is_digit(*rest->begin))
        rest->begin++;
    return (rio_span){begin, rest->begin};
}

static inline rio_span tab_take_letters(rio_span *rest) {
    const char *begin = rest->begin;
    while (rest->begin < rest->end && tab_is_letter(*rest->begin))
        rest->begin++;
    return (rio_span){begin, rest->begin};
}

/* One space, which may be a no-break or a thin one. */
static inline bool tab_take_space(rio_span *rest) {
    return tab_take(rest, " ") || tab_take(rest, "\u00a0") || tab_take(rest, "\u202f") ||
           tab_take(rest, "\u2009");
}

/* Takes text without blanks around it. False if it is no numeral. */
bool tab_scan_numeral(rio_span text, tab_numeral *number);

/* False if the numeral does not fit the type, or contradicts `decimal`, which is 0 if unknown. */
bool tab_numeral_value(const tab_numeral *number, char decimal, ridge_type type, void *value);

/* The power of ten that its last digit stands for. */
int64_t tab_last_place(const tab_numeral *number, char decimal);

#endif
