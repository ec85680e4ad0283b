/* Finding how a CSV file is written, and its header among the first lines. */
#include "io/table/csv.h"

#include <strings.h>

enum { SAMPLE_LINES = 200, MAX_LINES = 64 };

/* A row of the sample, as one separator would split it. */
typedef struct line {
    int64_t first_end; /* Its first field, among the piece's ends. */
    int64_t fields;
    int64_t extent; /* As far as its last field that is not blank. */
    bool has_number, has_word;
    bool is_comment, is_phrase;
    bool follows_blank;
} line;

typedef struct sample {
    tab_piece piece;
    tab_dialect dialect;
    line lines[MAX_LINES]; /* None is blank. */
    int count, header;
    tab_names names;
} sample;

static rio_span field_of(const sample *from, const line *row, int64_t column) {
    const int32_t *end = from->piece.ends + row->first_end + column;
    const char *text = from->piece.text;
    return (rio_span){end == from->piece.ends ? text : text + end[-1] + 1, text + *end};
}

static void describe_line(const sample *from, line *row) {
    for (int64_t column = 0; column < row->fields; column++) {
        const rio_span field = tab_trim(field_of(from, row, column));
        const unsigned seen = tab_classify(field, 0);
        row->has_number |= (seen & (TAB_SAW_INTEGER | TAB_SAW_FLOAT)) != 0;
        row->has_word |= seen == TAB_SAW_TEXT;
        if (rio_length(field) && seen != TAB_SAW_EMPTY)
            row->extent = column + 1;
    }
    const rio_span first = tab_trim(field_of(from, row, 0));
    row->is_comment = rio_length(first) && *first.begin == '#';
    row->is_phrase = row->is_comment || (row->extent == 1 && rio_span_has(first, " "));
}

static void split_sample(sample *from, char separator) {
    from->dialect.separator = separator;
    tab_find_fields(&from->piece, &from->dialect);
    const tab_piece *piece = &from->piece;
    bool follows_blank = false;
    from->count = 0;
    for (int64_t first = 0, last = 0; first < piece->end_count && from->count < MAX_LINES;
         first = ++last) {
        while (piece->text[piece->ends[last]] != from->dialect.newline)
            last++;
        line *row = &from->lines[from->count];
        *row = (line){first, last - first + 1, .follows_blank = follows_blank};
        describe_line(from, row);
        follows_blank = !row->extent;
        from->count += !follows_blank;
    }
}

/* Of the lines from `first` on, how many have as many fields as it has. */
static int count_alike(const sample *from, int first) {
    int count = 0;
    for (int i = first; i < from->count; i++)
        count += from->lines[i].fields == from->lines[first].fields;
    return count;
}

/* A title is narrower than the table under it. So is the header of a ragged table, which must not
 * be skipped: something more has to speak for the wider line. */
static int find_header(const sample *from) {
    int64_t widest = 0;
    bool only_phrases = true;
    for (int i = 0; i < from->count; i++) {
        const line *row = &from->lines[i];
        if (i && row->extent > widest && row->has_word && !row->is_comment &&
            2 * count_alike(from, i) > from->count - i) {
            const bool is_set_apart = row->follows_blank || only_phrases;
            const bool heads_numbers = i + 1 < from->count && row[1].has_number;
            if (row->has_number ? is_set_apart && widest <= 1 : is_set_apart || heads_numbers)
                return i;
        }
        /* "#x,y" above its rows is a header, and "# made by, and when" is not. */
        const bool heads_next = i + 1 < from->count && row[1].fields == row->fields &&
                                (row[1].has_number || row->extent == row->fields);
        if (!row->is_comment || (heads_next && !row[1].is_comment))
            widest = TAB_MAX(widest, row->extent);
        only_phrases &= row->is_phrase;
    }
    return 0;
}

static void try_separator(sample *from, char separator, bool finds_header) {
    split_sample(from, separator);
    from->header = finds_header ? find_header(from) : 0;
}

/* The one that gives the most rows as wide as the header, and then the widest. */
static char choose_separator(sample *from, bool finds_header) {
    char best = ',';
    int64_t best_score = 0;
    for (const char *separator = "\t;,|"; *separator; separator++) {
        try_separator(from, *separator, finds_header);
        const int64_t fields = from->count ? from->lines[from->header].fields : 0;
        const int64_t score = (int64_t)count_alike(from, from->header) * INT32_MAX + fields;
        if (fields > 1 && score > best_score) {
            best = *separator;
            best_score = score;
        }
    }
    return best;
}

/* That of the first line. */
static char find_newline(rio_span text) {
    bool is_quoted = false;
    for (const char *at = text.begin; at < text.end; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && (*at == '\n' || *at == '\r'))
            return at[strspn(at, "\r")] == '\n' ? '\n' : '\r';
    }
    return '\n';
}

/* Excel's first line "sep=;". Returns the separator, or 0. */
static char declared_separator(rio_span text) {
    const char *at = text.begin + (*text.begin == '"');
    if (strncasecmp(at, "sep=", 4) != 0 || !at[4] || strchr("\"\r\n", at[4]))
        return 0;
    return strspn(at + 5 + (at[5] == '"'), "\r\n") ? at[4] : 0;
}

static void take_lines(const tab_csv *csv, int64_t lines, sample *from) {
    const char *end = csv->unread.begin, *newline;
    while (lines-- &&
           (newline = memchr(end, csv->dialect.newline, (size_t)(csv->unread.end - end))))
        end = newline + 1;
    from->piece.text = csv->unread.begin;
    from->piece.size = (int32_t)(end - csv->unread.begin);
}

/* Leaves out the columns at the right that have neither a name nor, in the sample, a value. */
static int64_t count_columns(const sample *from) {
    const line *header = &from->lines[from->header];
    int64_t count = 0;
    for (int i = from->header; i < from->count; i++)
        count = TAB_MAX(count, from->lines[i].extent);
    return TAB_MIN(count, header->fields);
}

static char *read_name(rio_span field) {
    char *name = malloc(rio_length(field) + 1), *spare = name;
    if (!name)
        return NULL;
    ridge_text text;
    field = tab_trim(field);
    if (!tab_read_text(field, true, &spare, &text))
        text.length = field.end - field.begin;
    const rio_span trimmed = tab_trim((rio_span){text.bytes, text.bytes + text.length});
    memmove(name, trimmed.begin, rio_length(trimmed));
    name[rio_length(trimmed)] = '\0';
    return name;
}

/* A column without a name becomes "column3", and a second "a" becomes "a_3", by its position. */
static bool make_names_distinct(tab_csv *csv, tab_names *names) {
    for (int64_t i = 0; i < csv->column_count; i++) {
        const char *name = csv->views[i].name;
        RIO_TRY(!*name || tab_find_name(names, name) >= 0 || tab_add_name(names, name, i));
    }
    for (int64_t i = 0; i < csv->column_count; i++) {
        char *name = (char *)csv->views[i].name;
        if (tab_find_name(names, name) == i)
            continue;
        if (*name)
            rio_add_note(csv->table->note,
                         "a repeated column name got its position added, as in a_3");
        do {
            char *longer;
            RIO_TRY(asprintf(&longer, "%s%s%" PRId64, name, *name ? "_" : "column", i + 1) >= 0);
            free(name);
            csv->views[i].name = name = longer;
        } while (tab_find_name(names, name) >= 0);
        RIO_TRY(tab_add_name(names, name, i));
    }
    return true;
}

static bool name_columns(tab_csv *csv, sample *from) {
    const line *header = &from->lines[from->header];
    csv->dialect.is_padded = csv->column_count > 1;
    for (int64_t i = 0; i < csv->column_count; i++) {
        const rio_span field = field_of(from, header, i);
        csv->dialect.is_padded &= !i || *field.begin == ' ';
        RIO_TRY(csv->views[i].name = read_name(field));
    }
    return make_names_distinct(csv, &from->names);
}

static bool take_header(tab_csv *csv, sample *from, const rio_schema *schema) {
    const rio_place place = csv->source->place;
    const line *header = &from->lines[from->header];
    const rio_span text = {field_of(from, header, 0).begin,
                           field_of(from, header, header->fields - 1).end + 1};
    csv->header_line = tab_line_at(csv, &from->piece, text.begin);
    if (rio_find_invalid_utf8(text) || memchr(text.begin, 0, rio_length(text)))
        return RIO_FAIL(place,
                        "line %" PRId64 ": the header is not UTF-8 text; give its --encoding, such "
                        "as windows-1252, or a --schema if the file holds raw records",
                        csv->header_line);
    if (from->piece.flaw && from->piece.flaw_at >= text.begin && from->piece.flaw_at < text.end)
        return RIO_FAIL(place, "line %" PRId64 ": a quote is unclosed in the header; close it",
                        csv->header_line);
    const int64_t count = count_columns(from);
    if (count > RIDGE_MAX_COLUMNS)
        return RIO_FAIL(place, "line %" PRId64 ": it has %" PRId64 " columns; the limit is %d",
                        csv->header_line, count, RIDGE_MAX_COLUMNS);
    csv->columns = calloc((size_t)count + 1, sizeof *csv->columns);
    csv->views = calloc((size_t)count + 1, sizeof *csv->views);
    csv->column_count = csv->columns && csv->views ? count : 0;
    if (!csv->column_count || !name_columns(csv, from))
        return TAB_NO_MEMORY(place);

    bool has_header = true;
    RIO_TRY(!schema || tab_apply_schema(csv, &from->names, schema, &has_header));
    csv->lines_to_skip = tab_line_at(csv, &from->piece, has_header ? text.end : text.begin) - 1;
    if (from->header)
        rio_add_note(csv->table->note, "what is above line %" PRId64 " was skipped as a title",
                     csv->header_line);
    if (!has_header)
        rio_add_note(csv->table->note, "there is no header, so --schema names the columns");
    else if (header->has_number && !header->has_word)
        rio_add_note(csv->table->note,
                     "line %" PRId64 " holds numbers but was taken as the header; if there is "
                     "none, name the columns with --schema",
                     csv->header_line);
    return true;
}

static bool read_sample(tab_csv *csv, const rio_table_options *options, sample *from) {
    const char declared = options->skip <= 0 ? declared_separator(csv->unread) : 0;
    RIO_TRY(tab_skip_to_line(csv, TAB_MAX(options->skip, declared != 0) + 1));
    const char given = options->separator ? options->separator : declared;
    const bool finds_header = options->skip < 0;
    from->dialect = csv->dialect;
    for (int pass = 0; pass < 2 && !from->count; pass++) {
        take_lines(csv, pass ? INT64_MAX : SAMPLE_LINES, from);
        csv->dialect.separator = given ? given : choose_separator(from, finds_header);
        try_separator(from, csv->dialect.separator, finds_header);
    }
    from->piece.first_line = csv->next_line;
    if (from->count)
        return take_header(csv, from, options->schema);
    if (from->piece.flaw == TAB_FLAW_MEMORY)
        return TAB_NO_MEMORY(csv->source->place);
    if (from->piece.open_quote)
        return RIO_FAIL(csv->source->place, "line %" PRId64 ": a quote is unclosed; close it",
                        tab_line_at(csv, &from->piece, from->piece.open_quote));
    return RIO_FAIL(csv->source->place, "%s",
                    !csv->source->at_end ? "no header ends in the first 2 MiB; if the file holds "
                                           "raw records, give their --schema"
                    : options->skip > 0  ? "it is empty after the lines that --skip leaves out"
                                         : "it is empty");
}

bool tab_read_header(tab_csv *csv, const rio_table_options *options) {
    RIO_TRY(tab_load_start(csv));
    csv->dialect.newline = find_newline(csv->unread);
    sample from = {0};
    const bool done = read_sample(csv, options, &from);
    free(from.piece.index.data);
    tab_free_names(&from.names);
    /* Between commas, "1,5" is more often a list than a number. */
    csv->dialect.decimal =
        options->decimal || csv->dialect.separator != ',' ? options->decimal : '.';
    return done;
}
