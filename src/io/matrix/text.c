/* Finding a matrix among a text's comments and titles. */
#include "io/encoding.h"
#include "io/matrix/matrix.h"
#include "os/compat.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char separators[] = " \t,;|\"";

/* What a spreadsheet or R writes for a missing value must not pass as a comment or a title. */
static bool is_missing_value(const char *at) {
    static const char *const spellings[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!", "#NAME?",
                                            "#NUM!", "#NULL!",  "NA",      "N/A",   "NULL"};
    for (size_t i = 0; i < RIO_COUNT(spellings); i++) {
        const size_t length = strlen(spellings[i]);
        if (!strncasecmp(at, spellings[i], length) && !isalnum((unsigned char)at[length]))
            return true;
    }
    return false;
}

static bool starts_comment(const char *text, const char *at) {
    if (*at == '#')
        return !is_missing_value(at);
    if (*at != '%')
        return !strncmp(at, "//", 2) || !strncmp(at, "```", 3);
    /* Neither "50%" nor "50 %" is a number and a comment. */
    const char *before = at > text && at[-1] == ' ' ? at - 1 : at;
    if (before == text || !isdigit((unsigned char)before[-1]))
        return true;
    const char next = at[1 + strspn(at + 1, "% ")];
    return before < at && (isalpha((unsigned char)next) || next & 0x80);
}

static void blank_comments(char *text) {
    for (char *at = text; (at = strpbrk(at, "#%/`")); at++)
        if (starts_comment(text, at))
            memset(at, ' ', strcspn(at, "\n"));
}

typedef struct word_count {
    int64_t words, numbers;
} word_count;

/* Mistyped numbers count as numbers, so that a bad first row is reported and not skipped. */
static word_count count_words(rio_span line) {
    word_count count = {0};
    for (rio_span word; rio_next_word(&line, separators, &word);) {
        const char *first = word.begin + strspn(word.begin, "+-.($'");
        double value;
        if (isdigit((unsigned char)*first) || is_missing_value(word.begin) ||
            rio_parse_cell(word, &value) != EINVAL)
            count.numbers++;
        else if (isalpha((unsigned char)*first) || *first & 0x80)
            count.words++;
    }
    return count;
}

/* The first bracket that opens a list of numbers, unlike those of "Kernel [3x3]" or "k[3][3] =".
 * Its list may begin on a later line, so *searched keeps how far the search has come. */
static const char *find_bracket(rio_span line, const char **searched) {
    for (const char *at = *searched > line.begin ? *searched : line.begin; at < line.end; at++) {
        const bool is_subscript =
            at > line.begin && (isalnum((unsigned char)at[-1]) || at[-1] == ']');
        if ((*at != '[' && *at != '{') || is_subscript)
            continue;
        const char *opening = at;
        *searched = at += strspn(at, "[{ \t\n");
        double value;
        if (rio_parse_cell((rio_span){at, at + strcspn(at, " \t\n,;[]{}")}, &value) != EINVAL)
            return opening;
    }
    return NULL;
}

/* pandas names unnamed columns 0, 1, 2 and so on, which only a person can tell from integers. */
static bool starts_with_column_numbers(const rio_rows *rows) {
    for (int64_t column = 0; column < rows->columns; column++)
        if (rows->values[column] != (double)column)
            return false;
    return rows->columns > 2 && rows->rows == rows->columns + 1;
}

/* R and pandas print a row's number before its values, and no name above those numbers. */
static bool starts_with_row_numbers(const rio_rows *rows, int64_t names) {
    RIO_TRY(rows->rows > 1 && names > 1 && names == rows->columns - 1);
    for (int64_t row = 0; row < rows->rows; row++)
        RIO_TRY(rows->values[row * rows->columns] == (double)(row + (rows->values[0] == 1)));
    return true;
}

static bool read_table_under(rio_rows *rows, rio_span title, const char *first_line,
                             rio_array *array) {
    RIO_TRY(rio_read_table(rows, first_line, title));
    const word_count count = count_words(title);
    if (count.numbers && count.numbers == count.words && 2 * count.numbers == rows->columns)
        return RIO_FAIL_AT(rows, title.begin,
                           "'%.*s' could be a title or a row with a mistake; correct it, or put # "
                           "before it",
                           RIO_QUOTE(title));
    if (starts_with_row_numbers(rows, count.words + count.numbers))
        return RIO_FAIL_AT(rows, title.begin,
                           "the first column has no name, so it seems to number the rows; remove "
                           "that column, or else this line");
    if (starts_with_column_numbers(rows))
        rio_add_note(array->note,
                     "the first row, 0 1 2..., was read as values and not as a header");
    return true;
}

static bool read_rows(rio_rows *rows, rio_array *array) {
    rio_span title = {rows->text, rows->text};
    const char *searched = rows->text;
    for (rio_span line = rio_line_at(rows->text); *line.begin; line = rio_line_at(line.end + 1)) {
        const char *bracket = find_bracket(line, &searched);
        const word_count count = count_words(line);
        if (!bracket && count.numbers <= count.words) {
            title = count.words ? line : title;
            continue;
        }
        if (title.begin < title.end)
            rio_add_note(array->note, "the text above line %" PRId64 " was skipped as a title",
                         rio_line_number(rows, line.begin));
        return bracket ? rio_read_brackets(rows, bracket)
                       : read_table_under(rows, title, line.begin, array);
    }
    if (title.begin < title.end)
        return RIO_FAIL_AT(rows, title.begin, "'%.*s' is not a row of numbers, and none follows",
                           RIO_QUOTE(title));
    return RIO_FAIL(rows->place, "it is empty: it holds no numbers");
}

/* Gives the array whichever of the collected values it is to have. */
static bool take_values(rio_rows *rows, rio_array *array) {
    if (rows->keeps_integers && rows->huge_integer.begin)
        return RIO_FAIL_AT(rows, rows->huge_integer.begin,
                           "overflow: '%.*s' does not fit in i64; to accept rounding, add .0 to it",
                           RIO_QUOTE(rows->huge_integer));
    void *data = rows->keeps_integers ? (void *)rows->integers : rows->values;
    array->storage = (rio_buffer){data, (size_t)rows->count * sizeof(double)};
    array->view =
        ridge_matrix(data, rows->keeps_integers ? RIDGE_I64 : RIDGE_F64, rows->rows, rows->columns);
    if (rows->keeps_integers)
        rows->integers = NULL;
    else
        rows->values = NULL;
    return true;
}

/* As plain text, a Matrix Market header would pass as a comment and the coordinates as values. */
static bool read_text(rio_rows *rows, char *text, bool is_exact, int threads, rio_array *array) {
    const char *header = rio_find_market_header(text);
    if (header && is_exact)
        return rio_read_market(rows, (rio_span){header, strchr(header, '\0')}, threads, array);
    if (header)
        return RIO_FAIL(rows->place, "a Matrix Market file cannot be used here; save the matrix as "
                                     ".npy or as plain rows of numbers");
    if (rio_has_extension(rows->place.name, "mtx"))
        return RIO_FAIL_AT(
            rows, text,
            "a Matrix Market file begins with %%%%MatrixMarket; restore that header, "
            "or name a file of plain rows .txt");
    blank_comments(text);
    return read_rows(rows, array) && take_values(rows, array);
}

static bool read_input(rio_input *input, bool is_exact, bool is_column, rio_array *array) {
    char *text;
    RIO_TRY(rio_decode_text(input, &text));
    rio_rows rows = {.place = input->place,
                     .text = text,
                     .keeps_integers = is_exact,
                     .is_column = is_column,
                     .note = array->note};
    const bool done = read_text(&rows, text, is_exact, input->threads, array);
    free(text);
    free(rows.values);
    free(rows.integers);
    return done;
}

bool rio_read_text_matrix(rio_input *input, rio_array *array) {
    return read_input(input, false, false, array);
}

/* Decoding copies the text on one thread, so Matrix Market is first tried as it lies. */
bool rio_read_exact_text(rio_input *input, rio_array *array) {
    const rio_span bytes = rio_span_of(&input->bytes);
    const rio_rows file = {input->place, bytes.begin};
    if (RIO_BEGINS_WITH(bytes, "%%MatrixMarket") &&
        rio_read_market(&file, bytes, input->threads, array))
        return true;
    rio_free_array(array);
    return read_input(input, true, false, array);
}

bool rio_read_column(const char *path, rio_array *column) {
    rl_file_info info;
    rio_input input;
    rio_error unused;
    *column = (rio_array){0};
    RIO_TRY(strcmp(path, "-") != 0 && rl_stat(path, &info) && info.kind == RL_FILE_REGULAR &&
            rio_load(path, &input, &unused));
    const bool done = read_input(&input, true, true, column) && column->view.shape[1] == 1 &&
                      !column->sparse.format;
    rio_free_buffer(&input.bytes);
    if (!done)
        rio_free_array(column);
    return done;
}
