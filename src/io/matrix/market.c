/* Matrix Market: the header, the lines, and the values of an array file. */
#include "io/matrix/market.h"

#include "os/compat.h"

#include <errno.h>
#include <math.h>

#define FAIL RIO_MARKET_FAIL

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
static void split_line(rio_market *m, const char *at) {
    m->word_count = 0;
    for (;; m->word_count += m->word_count <= RIO_MARKET_WORDS) {
        while (at < m->line.end && rio_is_market_space(*at))
            at++;
        if (at == m->line.end || *at == '%')
            return;
        const char *begin = at;
        while (at < m->line.end && !rio_is_market_space(*at))
            at++;
        if (m->word_count < RIO_MARKET_WORDS)
            m->words[m->word_count] = (rio_span){begin, at};
    }
}

static void take_line(rio_market *m) {
    const char *end = memchr(m->rest.begin, '\n', rio_length(m->rest));
    m->line = (rio_span){m->rest.begin, end ? end : m->rest.end};
    m->rest.begin = m->line.end + (end != NULL);
}

bool rio_next_market_line(rio_market *m) {
    const rio_span previous = m->line;
    while (m->rest.begin < m->rest.end) {
        take_line(m);
        split_line(m, m->line.begin);
        if (m->word_count)
            return true;
    }
    m->line = previous;
    return false;
}

static bool refuse_word(rio_market *m, rio_span word, const char *expected) {
    return FAIL(m, "the Matrix Market header has '%.*s' where it needs %s", RIO_QUOTE(word),
                expected);
}

static bool read_header(rio_market *m) {
    take_line(m);
    split_line(m, rio_trim(m->line, "%").begin);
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
        m->type = RIDGE_I64;
    else if (m->is_coordinate && rio_word_is(values, "pattern"))
        m->type = RIDGE_I32;
    else if (!rio_word_is(values, "real") && !rio_word_is(values, "double"))
        return refuse_word(m, values,
                           m->is_coordinate ? "real, integer or pattern" : "real or integer");

    if (rio_word_is(stored, "symmetric") || rio_word_is(stored, "hermitian"))
        m->symmetry = RIO_SYMMETRIC;
    else if (rio_word_is(stored, "skew-symmetric"))
        m->symmetry = RIO_SKEW;
    else if (!rio_word_is(stored, "general"))
        return refuse_word(m, stored, "general, symmetric or skew-symmetric");
    return true;
}

static bool read_sizes(rio_market *m) {
    const char *expected = m->is_coordinate ? "rows, columns and entries" : "rows and columns";
    if (!rio_next_market_line(m))
        return FAIL(m, "truncated: no line with the %s follows", expected);
    int64_t *sizes[] = {&m->shape[0], &m->shape[1], &m->entries};
    const int count = 2 + m->is_coordinate;
    for (int i = 0; i < count; i++)
        if (m->word_count != count || rio_parse_integer(m->words[i], sizes[i]) || *sizes[i] < 0)
            return FAIL(m, "'%.*s' should be the numbers of %s, with spaces between them",
                        RIO_QUOTE(m->line), expected);
    if (m->symmetry != RIO_GENERAL && m->shape[0] != m->shape[1])
        return FAIL(m, "a symmetric matrix must be square, and this is %" PRId64 "x%" PRId64,
                    m->shape[0], m->shape[1]);
    return true;
}

/* A file that is far too short is found out before anything is allocated. */
static bool check_promise(rio_market *m) {
    const double side = (double)m->shape[0];
    const double least = m->is_coordinate             ? (double)m->entries
                         : m->symmetry == RIO_GENERAL ? side * (double)m->shape[1]
                                                      : side * (side - 1) / 2;
    return least <= (double)rio_length(m->rest) + 1 ||
           FAIL(m, "truncated: the file is too short for the entries that this line promises; copy "
                   "or save it again");
}

bool rio_next_market_entry(rio_market *m, int64_t done) {
    static const char *const forms[] = {NULL, "one value", "a row and a column",
                                        "a row, a column and a value"};
    const int words = 2 * m->is_coordinate + (m->type != RIDGE_I32);
    if (!rio_next_market_line(m))
        return FAIL(m,
                    "truncated: the file ends after %" PRId64 " of its %" PRId64
                    " entries; copy or save it again",
                    done, m->entries);
    return m->word_count == words ||
           FAIL(m, "%s'%.*s' should be %s", m->word_count < words ? "truncated: " : "",
                RIO_QUOTE(m->line), forms[words]);
}

bool rio_end_market(rio_market *m) {
    return !rio_next_market_line(m) ||
           FAIL(m,
                "the header and sizes promise %" PRId64 " entries, and this is one more; "
                "correct them, or remove the rest",
                m->entries);
}

bool rio_read_market_value(rio_market *m, rio_span word, rio_market_value *value) {
    const bool is_real = m->type == RIDGE_F64;
    const int error =
        is_real ? rio_parse_real(word, &value->real) : rio_parse_integer(word, &value->integer);
    if (error == ERANGE)
        return FAIL(m, "%s: '%.*s' is outside the range of %s", is_real ? "not finite" : "overflow",
                    RIO_QUOTE(word), is_real ? "f64" : "i64");
    if (error)
        return FAIL(m, "'%.*s' is not %s", RIO_QUOTE(word),
                    is_real ? "a number; write it as -1.5 or 2e-3, with a decimal point"
                            : "an integer; if the values have decimals, put real in the header");
    return true;
}

bool rio_mirror_market_value(rio_market *m, int64_t row, int64_t column, rio_market_value *value) {
    const bool is_real = m->type == RIDGE_F64;
    if (m->symmetry != RIO_SKEW)
        return true;
    if (row == column && (is_real ? value->real != 0 : value->integer != 0))
        return FAIL(m, "a skew-symmetric matrix has only zeros on its diagonal");
    if (is_real)
        value->real = -value->real;
    return is_real || !__builtin_sub_overflow(0, value->integer, &value->integer) ||
           FAIL(m, "overflow: row %" PRId64 ", column %" PRId64 " would not fit in i64", column + 1,
                row + 1);
}

/* The values come column by column, and are stored so. */
static bool read_array(rio_market *m, rio_array *array) {
    const int64_t rows = m->shape[0], columns = m->shape[1], size = sizeof(rio_market_value);
    const double bytes = fmax((double)rows, 1) * fmax((double)columns, 1) * (double)size;
    if (!rio_allocate_zeros(bytes, &array->storage))
        return FAIL(m,
                    "out of memory: %" PRId64 "x%" PRId64
                    " of %s needs %.4g GB, and there are %.3g GB in all",
                    rows, columns, ridge_type_name(m->type), bytes / 1e9,
                    (double)rl_memory_limit() / 1e9);
    array->view = (ridge_array){array->storage.data, m->type, RIDGE_MEMORY_HOST, 2, {rows, columns},
                                {size, size * rows}};
    const bool is_general = m->symmetry == RIO_GENERAL, is_skew = m->symmetry == RIO_SKEW;
    m->entries = is_general ? rows * columns : rows * (rows + (is_skew ? -1 : 1)) / 2;
    rio_market_value *values = array->view.data;
    for (int64_t done = 0, row = is_skew, column = 0; done < m->entries; done++) {
        rio_market_value *value = &values[column * rows + row];
        RIO_TRY(rio_next_market_entry(m, done) && rio_read_market_value(m, m->words[0], value));
        if (!is_general) {
            values[row * rows + column] = *value;
            RIO_TRY(rio_mirror_market_value(m, row, column, &values[row * rows + column]));
        }
        if (++row == rows) {
            column++;
            row = is_general ? 0 : column + is_skew;
        }
    }
    return rio_end_market(m);
}

bool rio_read_market(const rio_rows *file, rio_span text, int threads, rio_array *array) {
    rio_market m = {.file = file, .type = RIDGE_F64, .rest = text};
    return read_header(&m) && read_sizes(&m) && check_promise(&m) &&
           (m.is_coordinate ? rio_read_coordinates(&m, threads, array) : read_array(&m, array));
}
