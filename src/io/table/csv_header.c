/* Finding how a CSV file is written, and its header among the first lines. */
#include "io/table/csv_sample.h"
#include "os/compat.h"

enum { SAMPLE_LINES = 200, TAB_COUNT_LINES = 8 };

static void describe_line(const tab_sample *from, tab_line *row) {
    for (int64_t column = 0; column < row->fields; column++) {
        const rio_span field = tab_trim(tab_sample_field(from, row, column));
        tab_cell cell;
        const unsigned seen = tab_classify(field, from->nulls, &cell);
        const bool is_number = seen & (TAB_SAW_NUMBER | TAB_SAW_NAN | TAB_SAW_PHONE);
        row->has_number |= is_number;
        row->has_word |= !is_number && seen != TAB_SAW_BOOL && seen && rio_length(cell.text);
        if (rio_length(cell.text))
            row->extent = column + 1;
    }
    const rio_span first = tab_trim(tab_sample_field(from, row, 0));
    row->is_comment = rio_length(first) && *first.begin == '#';
    row->is_phrase = row->is_comment || (row->extent == 1 && rio_span_has(first, " "));
}

/* Before the header is known, its tabs are taken to be the most that one of the first lines has. */
static int64_t count_tabs(const tab_sample *from) {
    rio_span rest = {from->piece.text, from->piece.text + from->piece.size}, line;
    int64_t most = 0;
    for (int i = 0; i < TAB_COUNT_LINES && rio_next_word(&rest, "\r\n", &line); i++)
        most = TAB_MAX(most, rio_count_lines(line, '\t'));
    return most;
}

static void split_sample(tab_sample *from, char separator) {
    from->dialect.separator = separator;
    from->dialect.tabs = separator == '\t' ? count_tabs(from) : 0;
    tab_find_fields(&from->piece, &from->dialect);
    const tab_piece *piece = &from->piece;
    bool follows_blank = false;
    from->count = 0;
    for (int64_t first = 0, last = 0; first < piece->end_count && from->count < TAB_SAMPLE_ROWS;
         first = ++last) {
        while (piece->text[piece->ends[last]] != from->dialect.newline)
            last++;
        tab_line *row = &from->lines[from->count];
        *row = (tab_line){first, last - first + 1, .follows_blank = follows_blank};
        describe_line(from, row);
        follows_blank = !row->extent;
        from->count += !follows_blank;
    }
}

/* Of the lines from `first` on, how many have as many fields as it has. */
static int count_alike(const tab_sample *from, int first) {
    int count = 0;
    for (int i = first; i < from->count; i++)
        count += from->lines[i].fields == from->lines[first].fields;
    return count;
}

/* A title is narrower than the table under it. So is the header of a ragged table, which must not
 * be skipped: something more has to speak for the wider line. */
static int find_header(const tab_sample *from) {
    int64_t widest = 0;
    bool only_phrases = true;
    for (int i = 0; i < from->count; i++) {
        const tab_line *row = &from->lines[i];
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

static void try_separator(tab_sample *from, char separator, bool finds_header) {
    split_sample(from, separator);
    from->header = finds_header ? find_header(from) : 0;
}

/* The one that gives the most rows as wide as the header, and then the widest. */
static char choose_separator(tab_sample *from, bool finds_header) {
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

static void take_lines(const tab_csv *csv, int64_t lines, tab_sample *from) {
    const char *end = csv->unread.begin, *newline;
    while (lines-- &&
           (newline = memchr(end, csv->dialect.newline, (size_t)(csv->unread.end - end))))
        end = newline + 1;
    from->piece.text = csv->unread.begin;
    from->piece.limit = csv->unread.end;
    from->piece.ends_file = csv->source->at_end;
    from->piece.size = (int32_t)(end - csv->unread.begin);
}

/* Leaves out the columns at the right that have neither a name nor, in the sample, a value. */
static int64_t count_columns(const tab_sample *from) {
    const tab_line *header = &from->lines[from->header];
    int64_t count = 0;
    for (int i = from->header; i < from->count; i++)
        count = TAB_MAX(count, from->lines[i].extent);
    return TAB_MIN(count, header->fields);
}

static char *read_name(rio_span field) {
    char *name = malloc(rio_length(field) + 1), *spare = name;
    if (!name)
        return NULL;
    rio_span text;
    tab_read_text(tab_trim(field), true, &spare, &text);
    const rio_span trimmed = tab_trim(text);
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

static bool find_repeats(const tab_csv *csv, bool *is_repeated) {
    tab_names names = {.ignores_case = true};
    bool done = true;
    for (int64_t i = 0; i < csv->column_count && done; i++) {
        const int64_t twin = tab_find_name(&names, csv->views[i].name);
        if (twin >= 0)
            is_repeated[i] = is_repeated[twin] = true;
        else
            done = tab_add_name(&names, csv->views[i].name, i);
    }
    tab_free_names(&names);
    return done;
}

/* Puts the group's name before each name that is missing or not unique, as in 2023_sales. Where the
 * row above does not tell the group, the position serves, so that the bare name fits no column. */
static bool join_names(tab_csv *csv, const tab_sample *from, bool has_groups) {
    bool is_repeated[RIDGE_MAX_COLUMNS] = {0};
    RIO_TRY(find_repeats(csv, is_repeated));
    rio_span group = {0};
    for (int64_t i = 0; i < csv->column_count; i++) {
        char *name = (char *)csv->views[i].name, *joined;
        const rio_span above = tab_sample_field(from, &from->lines[from->header - 1], i);
        if (has_groups && (rio_length(rio_trim(above, " \"\r")) || !*name))
            group = rio_trim(above, " \"\r");
        if (*name ? !is_repeated[i] : !rio_length(group))
            continue;
        RIO_TRY((rio_length(group) ? asprintf(&joined, "%.*s%s%s", (int)rio_length(group),
                                              group.begin, *name ? "_" : "", name)
                                   : asprintf(&joined, "%s_%" PRId64, name, i + 1)) >= 0);
        csv->table->has_joined_names |= *name != '\0';
        csv->views[i].name = joined;
        free(name);
    }
    return true;
}

static bool name_columns(tab_csv *csv, tab_sample *from, bool has_groups) {
    const tab_line *header = &from->lines[from->header];
    csv->dialect.is_padded = csv->column_count > 1;
    rio_span given = {csv->options.names};
    for (int64_t i = 0; i < csv->column_count; i++) {
        rio_span field = tab_sample_field(from, header, i);
        csv->dialect.is_padded &= !i || *field.begin == ' ';
        if (given.begin) {
            field = (rio_span){given.begin, strchrnul(given.begin, ',')};
            given.begin = field.end + 1;
        }
        RIO_TRY(csv->views[i].name = read_name(field));
    }
    const bool may_have_groups = from->header && !header->follows_blank && !header[-1].is_comment &&
                                 header[-1].extent > 1 && !csv->options.names;
    return (!may_have_groups || join_names(csv, from, has_groups)) &&
           make_names_distinct(csv, &from->names);
}

static rio_span text_of(const tab_sample *from, int index) {
    const tab_line *row = &from->lines[index];
    return (rio_span){tab_sample_field(from, row, 0).begin,
                      tab_sample_field(from, row, row->fields - 1).end + 1};
}

static bool check_text(tab_csv *csv, const tab_sample *from, rio_span text) {
    const rio_place place = csv->source->place;
    if (rio_find_invalid_utf8(text) || memchr(text.begin, 0, rio_length(text)))
        return RIO_FAIL(place,
                        "line %" PRId64 ": the header is not UTF-8 text; give its --encoding, such "
                        "as windows-1252, or a --schema if the file holds raw records",
                        csv->header_line);
    if (from->piece.flaw && from->piece.flaw_at >= text.begin && from->piece.flaw_at < text.end)
        return RIO_FAIL(place, "line %" PRId64 ": a quote is unclosed in the header; close it",
                        csv->header_line);
    return true;
}

static bool make_columns(tab_csv *csv, const tab_sample *from) {
    const rio_place place = csv->source->place;
    const char *names = csv->options.names;
    int64_t count = count_columns(from);
    if (names) {
        const int64_t given = 1 + rio_count_lines((rio_span){names, strchr(names, '\0')}, ',');
        if (given < count || given > from->lines[from->header].fields)
            return RIO_FAIL(
                place, "line %" PRId64 ": it has %" PRId64 " columns, but --names gives %" PRId64,
                csv->header_line, count, given);
        count = given;
    }
    if (count > RIDGE_MAX_COLUMNS)
        return RIO_FAIL(place, "line %" PRId64 ": it has %" PRId64 " columns; the limit is %d",
                        csv->header_line, count, RIDGE_MAX_COLUMNS);
    csv->columns = calloc((size_t)count + 1, sizeof *csv->columns);
    csv->views = calloc((size_t)count + 1, sizeof *csv->views);
    csv->column_count = csv->columns && csv->views ? count : 0;
    return csv->column_count || TAB_NO_MEMORY(place);
}

/* Refuses a header that was found, if the rows may not begin right below it. */
static bool check_layout(const tab_csv *csv, const tab_sample *from, bool has_groups) {
    const rio_place place = csv->source->place;
    const int64_t line = csv->header_line;
    if (!has_groups && !csv->options.schema && tab_is_header_data(from, csv->column_count))
        return RIO_FAIL(place,
                        "line %" PRId64 " looks like the data below it, so there seems to be no "
                        "header; name the columns, as in --names a,b,c, or if it is the header, "
                        "give --skip %" PRId64,
                        line, line - 1);
    if (!tab_has_units_row(from, csv->column_count))
        return true;
    const int64_t next = tab_line_at(csv, &from->piece, text_of(from, from->header + 1).begin);
    return RIO_FAIL(place,
                    "line %" PRId64
                    " looks like units or a second row of the header; remove it, or "
                    "give --skip %" PRId64 " and --names, or if it is data, give --skip %" PRId64,
                    next, next, line - 1);
}

static bool take_header(tab_csv *csv, tab_sample *from) {
    const rio_table_options *options = &csv->options;
    const bool finds_header = options->skip < 0 && !options->names;
    const int64_t width = TAB_MIN(count_columns(from), RIDGE_MAX_COLUMNS);
    bool has_groups =
        finds_header && from->header && tab_is_group_row(from, from->header - 1, width);
    if (finds_header && !has_groups && tab_is_group_row(from, from->header, width)) {
        has_groups = true;
        from->header++;
    }
    const rio_span text = text_of(from, from->header);
    csv->header_line = tab_line_at(csv, &from->piece, text.begin);
    csv->dialect.tabs = csv->dialect.separator == '\t' ? from->lines[from->header].fields - 1 : 0;
    RIO_TRY(check_text(csv, from,
                       (rio_span){text_of(from, from->header - has_groups).begin, text.end}) &&
            make_columns(csv, from));
    if (!name_columns(csv, from, has_groups))
        return TAB_NO_MEMORY(csv->source->place);

    bool has_names = true;
    RIO_TRY(!options->schema || tab_apply_schema(csv, &from->names, options->schema, &has_names));
    const bool has_header = has_names && !options->names;
    RIO_TRY(!finds_header || !has_header || check_layout(csv, from, has_groups));
    csv->lines_to_skip = tab_line_at(csv, &from->piece, has_header ? text.end : text.begin) - 1;
    if (has_groups || csv->table->has_joined_names)
        rio_add_note(csv->table->note,
                     "the header has two rows, and line %" PRId64 " gives the names%s",
                     csv->header_line,
                     csv->table->has_joined_names
                         ? "; repeated ones got their group's or their position, as in 2023_sales"
                         : "");
    if (from->header > has_groups)
        rio_add_note(
            csv->table->note, "what is above line %" PRId64 " was skipped as a title",
            tab_line_at(csv, &from->piece, text_of(from, from->header - has_groups).begin));
    if (!has_names)
        rio_add_note(csv->table->note, "there is no header, so --schema names the columns");
    else if (finds_header && from->lines[from->header].has_number &&
             !from->lines[from->header].has_word)
        rio_add_note(csv->table->note,
                     "line %" PRId64 " holds numbers but was taken as the header; if there is "
                     "none, name the columns with --names",
                     csv->header_line);
    return true;
}

static bool read_sample(tab_csv *csv, const rio_table_options *options, tab_sample *from) {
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
        return take_header(csv, from);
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

bool tab_read_header(tab_csv *csv) {
    const rio_table_options *options = &csv->options;
    RIO_TRY(tab_load_start(csv));
    csv->dialect.newline = find_newline(csv->unread);
    tab_sample from = {.nulls = options->nulls};
    const bool done = read_sample(csv, options, &from);
    free(from.piece.index.data);
    tab_free_names(&from.names);
    csv->dialect.decimal =
        options->decimal || csv->dialect.separator != ',' ? options->decimal : '.';
    return done;
}
