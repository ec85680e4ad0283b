/* The usual spellings of numbers and times, eight bytes at a time. These read past the field's ends
 * and refuse what they are not sure of, for tab_read_value to judge. */
#include "io/table/cells.h"

#include "base/calendar.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static const uint64_t powers_of_ten[] = {1,      10,      100,      1000,     10000,
                                         100000, 1000000, 10000000, 100000000};

/* The value of the 1 to 8 bytes before `end`. Sets bits of *wrong unless all are digits. */
static inline uint64_t eight_digits(const char *end, uint64_t count, uint64_t *wrong) {
    uint64_t word;
    memcpy(&word, end - 8, 8);
    word = (word ^ EACH_BYTE('0')) & UINT64_MAX << (64 - 8 * count);
    *wrong |= ((word + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80);
    word = (word * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
    return (word * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* From 1 to 16 digits. */
static inline bool quick_digits(const char *end, uint64_t count, uint64_t *value) {
    uint64_t wrong = 0;
    if (__builtin_expect(count - 1 < 8, 1))
        *value = eight_digits(end, count, &wrong);
    else if (count - 1 < 16)
        *value = eight_digits(end - 8, count - 8, &wrong) * powers_of_ten[8] +
                 eight_digits(end, 8, &wrong);
    else
        return false;
    return !wrong;
}

static inline bool quick_whole(const char *begin, const char *end, uint64_t *value) {
    const uint64_t count = (uint64_t)(end - begin);
    /* One comparison, so that a column rich in zeros makes no branch unpredictable. */
    return quick_digits(end, count, value) && (count - 1) * (*begin == '0') == 0;
}

static inline bool quick_integer(rio_span field, int64_t *value) {
    const uint64_t is_negative = *field.begin == '-';
    uint64_t magnitude;
    RIO_TRY(quick_whole(field.begin + is_negative, field.end, &magnitude));
    *value = (int64_t)((magnitude ^ -is_negative) + is_negative);
    return true;
}

/* With up to 15 digits both sides of the division are exact, so it rounds correctly. */
static inline bool quick_double(rio_span field, char decimal, double *value) {
    const bool is_negative = *field.begin == '-';
    const char *begin = field.begin + is_negative;
    uint64_t word, whole, fraction = 0;
    memcpy(&word, begin, 8);
    word ^= EACH_BYTE((unsigned char)decimal);
    const uint64_t marks = (word - EACH_BYTE(1)) & ~word & EACH_BYTE(0x80);
    const char *mark = marks ? TAB_MIN(begin + __builtin_ctzll(marks) / 8, field.end) : field.end;
    const uint64_t places = mark < field.end ? (uint64_t)(field.end - mark - 1) : 0;
    RIO_TRY(quick_whole(begin, mark, &whole));
    if (field.end - begin > 15 || places > 8 ||
        (places && !quick_digits(field.end, places, &fraction)))
        /* A whole number of 16 digits may be one that f64 cannot hold. */
        return decimal == '.' && mark - begin < 16 && rio_length(field) <= TAB_MAX_NUMBER_BYTES &&
               !rio_parse_double(field.begin, rio_length(field), value);
    const int64_t scale = (int64_t)powers_of_ten[places];
    static const double signs[] = {1, -1};
    *value =
        signs[is_negative] * (double)((int64_t)whole * scale + (int64_t)fraction) / (double)scale;
    return true;
}

/* ---- ISO 8601 ------------------------------------------------------------------------------- */

/* Matches 8 bytes with a pattern such as "00:00:00", whose zeros stand for digits. In the result,
 * the byte of each digit holds the number that it makes with the next. */
static inline uint64_t match_pattern(const char *text, const char *pattern, uint64_t digits,
                                     uint64_t *wrong) {
    uint64_t word, expected;
    memcpy(&word, text, 8);
    memcpy(&expected, pattern, 8);
    word ^= expected;
    *wrong |= (((word + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80)) | (word & ~digits);
    return word * 10 + (word >> 8);
}

static inline uint32_t byte_of(uint64_t word, int index) {
    return word >> 8 * index & 0xff;
}

/* As rl_days_from_civil, but with a table and without signs. The 29th of February is left out. */
static inline bool quick_days(const char *text, int32_t *days) {
    static const struct {
        uint16_t start; /* From the 1st of March. */
        uint8_t length, is_early;
    } months[] = {{306, 31, 1}, {337, 28, 1}, {0, 31},   {31, 30},  {61, 31},  {92, 30},
                  {122, 31},    {153, 31},    {184, 30}, {214, 31}, {245, 30}, {275, 31}};
    uint64_t wrong = 0;
    const uint64_t head = match_pattern(text, "0000-00-", 0x00ffff00ffffffff, &wrong);
    const uint32_t tens = (uint32_t)text[8] - '0', ones = (uint32_t)text[9] - '0';
    const uint32_t month = byte_of(head, 5) - 1, day = 10 * tens + ones - 1;
    RIO_TRY(!wrong && month < 12 && ones < 10 && day < months[month].length);
    const uint32_t year = 400 + 100 * byte_of(head, 0) + byte_of(head, 2) - months[month].is_early;
    const uint32_t century = year / 100;
    *days = (int32_t)(1461 * year / 4 - century + century / 4 + months[month].start + day) -
            RL_ERA_DAYS - RL_EPOCH_DAY;
    return true;
}

static inline rio_span without_quotes(rio_span field) {
    const bool is_quoted = *field.begin == '"' && field.end[-1] == '"';
    return (rio_span){field.begin + is_quoted, field.end - is_quoted};
}

static inline bool quick_date(rio_span field, int32_t *days) {
    enum { LENGTH = sizeof "2024-01-31" - 1 };
    if (__builtin_expect(field.end - field.begin != LENGTH, 0))
        field = without_quotes(field);
    return field.end - field.begin == LENGTH && quick_days(field.begin, days);
}

/* Takes Z or +01:00 from the field's end, as the reading expects. */
static inline bool quick_offset(rio_span *field, const tab_reading *reading, int32_t *offset) {
    *offset = 0;
    if (!reading->time.has_zone)
        return true;
    if (field->end[-1] == 'Z') {
        field->end--;
    } else {
        uint64_t wrong = 0;
        const char *zone = field->end -= sizeof "+01:00" - 1;
        const int32_t hours = (int32_t)eight_digits(zone + 3, 2, &wrong);
        const int32_t minutes = (int32_t)eight_digits(zone + 6, 2, &wrong);
        RIO_TRY(!wrong && (*zone == '+' || *zone == '-') && zone[3] == ':' && hours < 24 &&
                minutes < 60);
        *offset = (*zone == '-' ? -60 : 60) * (60 * hours + minutes);
    }
    return *offset == reading->time.offset || reading->time.has_mixed_offsets;
}

static inline bool quick_timestamp(rio_span field, const tab_reading *reading, int64_t *ticks) {
    enum { LENGTH = sizeof "2024-01-31T10:00:00" - 1, DIGITS = 6 };
    field = without_quotes(field);
    const char *text = field.begin;
    int32_t days, offset;
    RIO_TRY(field.end - text >= LENGTH && quick_offset(&field, reading, &offset) &&
            quick_days(text, &days) && (text[10] == 'T' || text[10] == ' '));
    uint64_t wrong = 0, fraction = 0;
    const uint64_t clock = match_pattern(text + 11, "00:00:00", 0xffff00ffff00ffff, &wrong);
    const uint32_t hours = byte_of(clock, 0), minutes = byte_of(clock, 3);
    if (field.end - text != LENGTH) {
        const uint64_t places = (uint64_t)(field.end - text - LENGTH - 1);
        RIO_TRY(text[LENGTH] == '.' && places - 1 < DIGITS);
        fraction = eight_digits(field.end, places, &wrong) * powers_of_ten[DIGITS - places];
    }
    RIO_TRY(!wrong && hours < 24 && minutes < 60 && byte_of(clock, 6) < 60);
    const int64_t seconds =
        (int64_t)days * RL_DAY_SECONDS + (3600 * hours + 60 * minutes + byte_of(clock, 6)) - offset;
    *ticks = seconds * (int64_t)powers_of_ten[DIGITS] + (int64_t)fraction;
    return true;
}

/* ---- Columns -------------------------------------------------------------------------------- */

typedef enum quick_type {
    QUICK_NONE,
    QUICK_I32,
    QUICK_I64,
    QUICK_F64,
    QUICK_DATE,
    QUICK_TIMESTAMP
} quick_type;

static inline __attribute__((always_inline)) bool read_quickly(quick_type quick, rio_span field,
                                                               const tab_reading *reading,
                                                               void *values, int64_t row) {
    int64_t integer;
    switch (quick) {
    case QUICK_I32:
        RIO_TRY(quick_integer(field, &integer) && integer == (int32_t)integer);
        ((int32_t *)values)[row] = (int32_t)integer;
        return true;
    case QUICK_I64:
        return quick_integer(field, (int64_t *)values + row);
    case QUICK_F64:
        return quick_double(field, reading->decimal, (double *)values + row);
    case QUICK_DATE:
        return quick_date(field, (int32_t *)values + row);
    case QUICK_TIMESTAMP:
        return quick_timestamp(field, reading, (int64_t *)values + row);
    default:
        return false;
    }
}

static inline __attribute__((always_inline)) int64_t
read_column(quick_type quick, const tab_piece *piece, int64_t columns, int64_t column,
            const tab_reading *reading, char *values, uint8_t *nulls, bool *has_nulls) {
    tab_cursor at = tab_first_field(piece, columns, column);
    const tab_reading local = *reading; /* No store can alias it. */
    const int64_t rows = piece->rows;
    const size_t size = tab_value_size(reading);
    /* The stretch taken one by one doubles for as long as the wide path gets nowhere. */
    for (int64_t row = 0, stretch = 4; row < rows;) {
        const int64_t done = quick == QUICK_I64
                                 ? tab_read_short_integers(at, rows - row, (int64_t *)values + row)
                                 : 0;
        row += done;
        tab_advance(&at, done);
        stretch = done ? 4 : 2 * stretch;
        for (const int64_t stop = TAB_MIN(row + stretch, rows); row < stop;
             row++, tab_advance(&at, 1)) {
            const rio_span field = tab_field_at(at);
            if (__builtin_expect(read_quickly(quick, field, &local, values, row), 1))
                continue;
            if (!tab_read_value(field, reading, values + (size_t)row * size, &nulls[row]))
                return row;
            *has_nulls |= nulls[row];
        }
    }
    return -1;
}

int64_t tab_read_values(const tab_piece *piece, int64_t columns, int64_t column,
                        const tab_reading *reading, char *values, uint8_t *nulls, bool *has_nulls) {
#define READ_AS(quick) read_column(quick, piece, columns, column, reading, values, nulls, has_nulls)
    const rio_time_type *time = &reading->time;
    if (reading->nulls && strpbrk(reading->nulls, "0123456789"))
        return READ_AS(QUICK_NONE);
    if (time->kind == RIDGE_LOGICAL_DATE)
        return READ_AS(QUICK_DATE);
    if (time->kind == RIDGE_LOGICAL_TIMESTAMP && time->unit == RIDGE_UNIT_MICROSECOND)
        return READ_AS(QUICK_TIMESTAMP);
    if (time->kind)
        return READ_AS(QUICK_NONE);
    if (reading->type == RIDGE_I64)
        return READ_AS(QUICK_I64);
    if (reading->type == RIDGE_I32)
        return READ_AS(QUICK_I32);
    if (reading->type == RIDGE_F64 && reading->decimal)
        return READ_AS(QUICK_F64);
    return READ_AS(QUICK_NONE);
}
