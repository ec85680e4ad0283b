/* Reading Matrix Market files into dense storage. */
#include "io/matrix/matrix.h"
#include "os/compat.h"

#include <errno.h>
#include <math.h>
#include <string.h>

typedef enum field { FIELD_REAL, FIELD_INTEGER, FIELD_PATTERN } field;
typedef enum symmetry { GENERAL, SYMMETRIC, SKEW } symmetry;

enum { MOST_WORDS = 5 };

typedef struct market {
    rio_rows *file;
    bool is_coordinate;
    field field;
    symmetry symmetry;
    int64_t rows, columns, entries;
    ridge_array *matrix;
    unsigned triangles; /* A bit for each side of the diagonal that has had an entry. */

    rio_span line; /* The latest, and its words. */
    rio_span words[MOST_WORDS];
    int word_count;
} market;

#define FAIL(m, ...) RIO_FAIL_AT((m)->file, (m)->line.begin, __VA_ARGS__)

const char *rio_find_market_header(const char *text) {
    static const char name[] = "MatrixMarket";
    for (const char *at = text; (at = strchr(at, '%')); at += strcspn(at, "\n")) {
        const bool starts_line = at == text || strchr("\n\t \"", at[-1]);
        if (starts_line && !strncasecmp(at + strspn(at, "%"), name, strlen(name)))
            return at;
    }
    return NULL;
}

/* Counts every word before a comment, and keeps the first few. */
static void split_line(market *m, const char *at) {
    m->word_count = 0;
    for (;; m->word_count += m->word_count <= MOST_WORDS) {
        while (*at == ' ' || *at == '\t')
            at++;
        if (at == m->line.end || *at == '%')
            return;
        const char *begin = at;
        while (at < m->line.end && *at != ' ' && *at != '\t')
            at++;
        if (m->word_count < MOST_WORDS)
            m->words[m->word_count] = (rio_span){begin, at};
    }
}

/* Moves to the next line that has words. At the end, stays on the last such line. */
static bool next_line(market *m) {
    const rio_span previous = m->line;
    while (m->line.end[1]) {
        m->line = rio_line_at(m->line.end + 1);
        split_line(m, m->line.begin);
        if (m->word_count)
            return true;
    }
    m->line = previous;
    return false;
}

static bool refuse_word(market *m, rio_span word, const char *expected) {
    return FAIL(m, "the Matrix Market header has '%.*s' where it needs %s", RIO_QUOTE(word),
                expected);
}

static bool read_header(market *m) {
    split_line(m, m->line.begin + strspn(m->line.begin, "%"));
    if (m->word_count != 5 || !rio_word_is(m->words[1], "matrix"))
        return FAIL(m, "the header must have the form "
                       "'%%%%MatrixMarket matrix coordinate real general'");
    const rio_span format = m->words[2], values = m->words[3], stored = m->words[4];
    m->is_coordinate = rio_word_is(format, "coordinate");
    if (!m->is_coordinate && !rio_word_is(format, "array"))
        return refuse_word(m, format, "coordinate or array");

    if (rio_word_is(values, "complex"))
        return FAIL(m, "the matrix is complex; only real, integer and pattern ones can be read");
    if (rio_word_is(values, "integer") || rio_word_is(values, "unsigned-integer"))
        m->field = FIELD_INTEGER;
    else if (m->is_coordinate && rio_word_is(values, "pattern"))
        m->field = FIELD_PATTERN;
    else if (!rio_word_is(values, "real") && !rio_word_is(values, "double"))
        return refuse_word(m, values,
                           m->is_coordinate ? "real, integer or pattern" : "real or integer");

    if (rio_word_is(stored, "symmetric") || rio_word_is(stored, "hermitian"))
        m->symmetry = SYMMETRIC;
    else if (rio_word_is(stored, "skew-symmetric"))
        m->symmetry = SKEW;
    else if (!rio_word_is(stored, "general"))
        return refuse_word(m, stored, "general, symmetric or skew-symmetric");
    return true;
}

static bool read_sizes(market *m) {
    const char *expected = m->is_coordinate ? "rows, columns and entries" : "rows and columns";
    if (!next_line(m))
        return FAIL(m, "truncated: no line with the %s follows", expected);
    int64_t *sizes[] = {&m->rows, &m->columns, &m->entries};
    const int count = 2 + m->is_coordinate;
    for (int i = 0; i < count; i++)
        if (m->word_count != count || rio_parse_integer(m->words[i], sizes[i]) || *sizes[i] < 0)
            return FAIL(m, "'%.*s' should be the numbers of %s, with spaces between them",
                        RIO_QUOTE(m->line), expected);
    if (m->symmetry != GENERAL && m->rows != m->columns)
        return FAIL(m, "a symmetric matrix must be square, and this is %" PRId64 "x%" PRId64,
                    m->rows, m->columns);
    return true;
}

/* A file that is far too short is found out before anything is allocated. */
static bool check_promise(market *m) {
    const double side = (double)m->rows;
    const double least = m->is_coordinate         ? (double)m->entries
                         : m->symmetry == GENERAL ? side * (double)m->columns
                                                  : side * (side - 1) / 2;
    return least <= (double)strlen(m->line.end) ||
           FAIL(m, "truncated: the file is too short for the entries that this line promises; copy "
                   "or save it again");
}

/* An array's values come column by column, and are stored so. */
static bool allocate(market *m, rio_array *array) {
    static const ridge_type types[] = {
        [FIELD_REAL] = RIDGE_F64, [FIELD_INTEGER] = RIDGE_I64, [FIELD_PATTERN] = RIDGE_I32};
    const ridge_type type = types[m->field];
    const int64_t size = ridge_type_size(type);
    const double bytes = fmax((double)m->rows, 1) * fmax((double)m->columns, 1) * (double)size;
    if (!rio_allocate_zeros(bytes, &array->storage))
        return FAIL(m,
                    "out of memory: as a dense matrix, %" PRId64 "x%" PRId64
                    " of %s needs %.4g GB, "
                    "and there are %.3g GB in all; use a library for sparse matrices",
                    m->rows, m->columns, ridge_type_name(type), bytes / 1e9,
                    (double)rl_memory_limit() / 1e9);
    m->matrix = &array->view;
    array->view = ridge_matrix(array->storage.data, type, m->rows, m->columns);
    if (m->is_coordinate)
        return true;
    array->view.strides[0] = size;
    array->view.strides[1] = size * m->rows;
    m->entries = m->symmetry == GENERAL ? m->rows * m->columns
                                        : m->rows * (m->rows + (m->symmetry == SKEW ? -1 : 1)) / 2;
    return true;
}

typedef struct value {
    double real;
    int64_t integer; /* The one that the field does not use is 0. */
} value;

static bool read_value(market *m, rio_span word, value *entry) {
    const bool is_real = m->field == FIELD_REAL;
    const int error =
        is_real ? rio_parse_real(word, &entry->real) : rio_parse_integer(word, &entry->integer);
    if (error == ERANGE)
        return FAIL(m, "%s: '%.*s' is outside the range of %s", is_real ? "not finite" : "overflow",
                    RIO_QUOTE(word), is_real ? "f64" : "i64");
    if (error)
        return FAIL(m, "'%.*s' is not %s", RIO_QUOTE(word),
                    is_real ? "a number; write it as -1.5 or 2e-3, with a decimal point"
                            : "an integer; if the values have decimals, put real in the header");
    return true;
}

static void *element(const market *m, int64_t row, int64_t column) {
    return rio_row(m->matrix, row) + column * m->matrix->strides[1];
}

static bool is_zero(const market *m, int64_t row, int64_t column) {
    const void *stored = element(m, row, column);
    return m->field == FIELD_REAL      ? *(const double *)stored == 0
           : m->field == FIELD_INTEGER ? !*(const int64_t *)stored
                                       : !*(const int32_t *)stored;
}

static bool add_to(market *m, int64_t row, int64_t column, value entry, bool negated) {
    void *stored = element(m, row, column);
    if (m->field == FIELD_REAL) {
        *(double *)stored += negated ? -entry.real : entry.real;
        return true;
    }
    const __int128 term = negated ? -(__int128)entry.integer : entry.integer;
    if (m->field == FIELD_INTEGER
            ? __builtin_add_overflow(*(int64_t *)stored, term, (int64_t *)stored)
            : __builtin_add_overflow(*(int32_t *)stored, term, (int32_t *)stored))
        return FAIL(m, "overflow: row %" PRId64 ", column %" PRId64 " would not fit in %s", row + 1,
                    column + 1, ridge_type_name(m->matrix->type));
    return true;
}

/* Repeated entries add up. */
static bool add_entry(market *m, int64_t row, int64_t column, value entry) {
    if (m->symmetry == SKEW && row == column && (entry.real != 0 || entry.integer))
        return FAIL(m, "a skew-symmetric matrix has only zeros on its diagonal");
    if (m->symmetry != GENERAL && row != column) {
        m->triangles |= row < column ? 1 : 2;
        if (m->triangles == 3 && !is_zero(m, row, column))
            return FAIL(m,
                        "this entry repeats one or its mirror image, and the file has entries on "
                        "both sides of the diagonal; list one side, or put general in the header");
        RIO_TRY(add_to(m, column, row, entry, m->symmetry == SKEW));
    }
    return add_to(m, row, column, entry, false);
}

static bool read_index(market *m, int axis, int64_t *index) {
    const int64_t length = m->matrix->shape[axis];
    if (rio_parse_integer(m->words[axis], index) || *index < 1 || *index > length)
        return FAIL(m, "the %s index is '%.*s', but must be a whole number from 1 to %" PRId64,
                    axis ? "column" : "row", RIO_QUOTE(m->words[axis]), length);
    --*index;
    return true;
}

static bool read_entries(market *m) {
    static const char *const forms[] = {NULL, "one value", "a row and a column",
                                        "a row, a column and a value"};
    const int words = 2 * m->is_coordinate + (m->field != FIELD_PATTERN);
    int64_t row = m->symmetry == SKEW, column = 0;
    for (int64_t done = 0; done < m->entries; done++) {
        if (!next_line(m))
            return FAIL(m,
                        "truncated: the file ends after %" PRId64 " of its %" PRId64
                        " entries; copy or save it again",
                        done, m->entries);
        if (m->word_count != words)
            return FAIL(m, "%s'%.*s' should be %s", m->word_count < words ? "truncated: " : "",
                        RIO_QUOTE(m->line), forms[words]);
        if (m->is_coordinate)
            RIO_TRY(read_index(m, 0, &row) && read_index(m, 1, &column));
        value entry = {.integer = m->field == FIELD_PATTERN};
        if (m->field != FIELD_PATTERN)
            RIO_TRY(read_value(m, m->words[words - 1], &entry));
        RIO_TRY(add_entry(m, row, column, entry));
        if (++row == m->rows) {
            column++;
            row = m->symmetry == GENERAL ? 0 : column + (m->symmetry == SKEW);
        }
    }
    if (next_line(m))
        return FAIL(m,
                    "the header and sizes promise %" PRId64 " entries, and this is one more; "
                    "correct them, or remove the rest",
                    m->entries);
    return true;
}

bool rio_read_market(rio_rows *file, const char *header, rio_array *array) {
    market m = {.file = file, .line = rio_line_at(header)};
    return read_header(&m) && read_sizes(&m) && check_promise(&m) && allocate(&m, array) &&
           read_entries(&m);
}
