/* A batch is cut at newlines into pieces that are scanned in parallel, each on the guess that its
 * newline was not inside quotes. Where the piece before shows otherwise, it is scanned again. */
#include "io/table/csv.h"

#include "base/pool.h"
#include "os/compat.h"

/* The batch's size is fixed, so that sums without keys do not depend on the thread count. It stays
 * within the last-level cache, and a piece with its index and values within a core's own. */
enum { BATCH_BYTES = 2 << 20, MAX_ROW_BYTES = 16 << 20, QUOTE_SEARCH_BYTES = 256 << 20 };

/* Moves the unread text to the buffer's start, and reads until there are about `size` bytes. */
static bool fill(tab_csv *csv, size_t size) {
    tab_bytes *buffer = &csv->buffer;
    size_t held = rio_length(csv->unread), count;
    if (csv->source->at_end || held >= size)
        return true;
    if (held)
        memmove(buffer->data + TAB_PADDING, csv->unread.begin, held);
    if (!tab_reserve(buffer, size + 1 + 2 * (size_t)TAB_PADDING))
        return TAB_NO_MEMORY(csv->source->place);
    char *text = (char *)memset(buffer->data, 0, TAB_PADDING) + TAB_PADDING;
    RIO_TRY(tab_read_source(csv->source, text + held, size - held, &count));
    held += count;
    memset(text + held, 0, TAB_PADDING + 1);
    csv->unread = (rio_span){text, text + held};
    return true;
}

/* Gives the file's last line a newline, if it is in the buffer and has none. */
static void end_last_line(tab_csv *csv) {
    if (csv->source->at_end && rio_length(csv->unread) &&
        csv->unread.end[-1] != csv->dialect.newline)
        csv->buffer.data[csv->unread.end++ - csv->buffer.data] = csv->dialect.newline;
}

bool tab_load_start(tab_csv *csv) {
    static const char mark[] = "\xef\xbb\xbf";
    tab_rewind_source(csv->source);
    csv->unread = (rio_span){0};
    csv->next_row = 0;
    csv->next_line = 1;
    csv->batch_number = -1;
    RIO_TRY(fill(csv, BATCH_BYTES));
    while (csv->unread.begin && !memcmp(csv->unread.begin, mark, strlen(mark)))
        csv->unread.begin += strlen(mark);
    return true;
}

bool tab_skip_to_line(tab_csv *csv, int64_t line) {
    while (csv->next_line < line && (rio_length(csv->unread) || !csv->source->at_end)) {
        const char *end = memchr(csv->unread.begin, csv->dialect.newline, rio_length(csv->unread));
        csv->unread.begin = end ? end + 1 : csv->unread.end;
        csv->next_line += end != NULL;
        if (!end)
            RIO_TRY(fill(csv, BATCH_BYTES));
    }
    RIO_TRY(fill(csv, BATCH_BYTES));
    end_last_line(csv);
    return true;
}

static void scan_piece(void *argument, int64_t index, int thread) {
    (void)thread;
    tab_csv *csv = argument;
    tab_find_fields(&csv->pieces[index], &csv->dialect);
    tab_find_rows(&csv->pieces[index], &csv->dialect, csv->column_count);
}

static void cut_pieces(tab_csv *csv) {
    const char *text = csv->unread.begin, *begin = text;
    const size_t size = rio_length(csv->unread);
    for (size_t i = 0; i < TAB_PIECES; i++) {
        const char *limit = text + size * (i + 1) / TAB_PIECES;
        const char *newline = memrchr(begin, csv->dialect.newline, (size_t)(limit - begin));
        csv->pieces[i].text = begin;
        csv->pieces[i].limit = csv->unread.end;
        csv->pieces[i].ends_file = csv->source->at_end;
        csv->pieces[i].size = newline ? (int32_t)(newline + 1 - begin) : 0;
        begin += csv->pieces[i].size;
    }
}

int64_t tab_line_at(const tab_csv *csv, const tab_piece *piece, const char *position) {
    return piece->first_line +
           rio_count_lines((rio_span){piece->text, position}, csv->dialect.newline);
}

int64_t tab_line_of_row(const tab_csv *csv, const tab_piece *piece, int64_t row) {
    return piece->lines == piece->rows
               ? piece->first_line + row
               : tab_line_at(csv, piece, piece->text + piece->befores[row] + 1);
}

#define FAIL_AT(csv, piece, position, format, ...)                                                 \
    RIO_FAIL((csv)->source->place, "line %" PRId64 ": " format, tab_line_at(csv, piece, position), \
             ##__VA_ARGS__)

static bool report_flaw(const tab_csv *csv, const tab_piece *piece) {
    switch (piece->flaw) {
    case TAB_FLAW_QUOTE:
        return FAIL_AT(csv, piece, piece->flaw_at,
                       "a quote is unclosed at the end of its field; close it, and write a quote "
                       "inside quotes twice");
    case TAB_FLAW_RAGGED:
        return FAIL_AT(csv, piece, piece->flaw_at,
                       "the row has %" PRId64 " field%s, but the table has %" PRId64
                       " column%s; %s",
                       piece->flaw_detail, piece->flaw_detail == 1 ? "" : "s", csv->column_count,
                       csv->column_count == 1 ? "" : "s",
                       piece->first_row + piece->rows == 0
                           ? "correct it, or give --separator, or --skip the lines above the header"
                       : piece->flaw_detail > csv->column_count
                           ? "put quotes around text that holds the separator"
                           : "complete or remove the row");
    case TAB_FLAW_ENCODING:
        return FAIL_AT(csv, piece, piece->flaw_at,
                       "the text is not UTF-8; give its --encoding, such as windows-1252");
    default:
        return TAB_NO_MEMORY(csv->source->place);
    }
}

/* Takes the whole rows out of `unread`. */
static bool scan_buffer(tab_csv *csv) {
    cut_pieces(csv);
    const bool is_small = rio_length(csv->unread) < BATCH_BYTES / TAB_PIECES;
    rl_parallel(scan_piece, csv, TAB_PIECES, is_small ? 1 : csv->source->threads);
    for (int i = 0; i < TAB_PIECES; i++) {
        tab_piece *piece = &csv->pieces[i];
        if (piece->text != csv->unread.begin) {
            /* A row that has filled a piece would be scanned again by each that it reaches. */
            const bool leaves_all = i && !piece[-1].used && i + 1 < TAB_PIECES;
            piece->size = leaves_all ? 0 : (int32_t)(piece->text + piece->size - csv->unread.begin);
            piece->text = csv->unread.begin;
            scan_piece(csv, i, 0);
        }
        piece->first_row = csv->next_row;
        piece->first_line = csv->next_line;
        if (piece->flaw)
            return report_flaw(csv, piece);
        if (piece->has_empty_rows)
            rio_add_note(csv->table->note, "rows with nothing but separators were skipped");
        csv->unread.begin += piece->used;
        csv->next_row += piece->rows;
        csv->next_line += piece->lines;
    }
    return true;
}

/* Reads on, without keeping anything, to tell a long field from one that lacks its quote. */
static bool refuse_long_row(tab_csv *csv, const tab_piece *last) {
    const rio_place place = csv->source->place;
    const int64_t line = tab_line_at(csv, last, last->open_quote ? last->open_quote : last->text);
    bool is_unclosed = false;
    csv->source->may_rewind = false;
    csv->unread.begin = last->open_quote ? last->open_quote + 1 : NULL;
    for (int64_t read = 0; csv->unread.begin && read < QUOTE_SEARCH_BYTES; read += BATCH_BYTES) {
        end_last_line(csv);
        const char *quote = tab_find_closing_quote(csv->unread);
        const bool is_decided = csv->source->at_end || (quote && quote + 2 < csv->unread.end);
        if (is_decided) {
            is_unclosed = !quote || !tab_ends_field(&csv->dialect, quote + 1);
            break;
        }
        csv->unread.begin = quote ? quote : csv->unread.end;
        RIO_TRY(fill(csv, BATCH_BYTES));
    }
    return RIO_FAIL(place, "line %" PRId64 ": %s", line,
                    is_unclosed ? "a quote is unclosed after 16 MiB, the limit for a row; close it"
                                : "the row is longer than the limit of 16 MiB");
}

static bool scan_batch(tab_csv *csv) {
    const tab_piece *last = &csv->pieces[TAB_PIECES - 1];
    csv->batch_number++;
    for (size_t size = BATCH_BYTES;; size *= 2) {
        RIO_TRY(fill(csv, size));
        end_last_line(csv);
        const char *begin = csv->unread.begin;
        RIO_TRY(scan_buffer(csv));
        const bool is_stuck = begin == csv->unread.begin;
        if (last->open_quote && csv->source->at_end)
            return FAIL_AT(csv, last, last->open_quote,
                           "a quote is unclosed at the end of the file, which may be truncated; "
                           "close it");
        if (!is_stuck || csv->source->at_end)
            return tab_leave_out_totals(csv);
        if (size >= MAX_ROW_BYTES)
            return refuse_long_row(csv, last);
    }
}

/* The source's first batch, which comes after so many rows and after that batch. */
static bool scan_start(tab_csv *csv, int64_t rows, int64_t batch_number) {
    RIO_TRY(tab_load_start(csv));
    csv->next_row = rows;
    csv->batch_number = batch_number;
    if (csv->files)
        csv->files->first_row = rows;
    return tab_skip_to_line(csv, csv->lines_to_skip + 1) && scan_batch(csv);
}

bool tab_scan_first_batch(tab_csv *csv) {
    if (csv->batch_number == 0)
        return true;
    tab_forget_rows(csv);
    RIO_TRY(!csv->files || !csv->files->current || tab_turn_csv_to_file(csv, 0));
    return scan_start(csv, 0, -1);
}

bool tab_scan_next_batch(tab_csv *csv) {
    for (int i = 0; i < TAB_PIECES && csv->keeps_rows; i++)
        RIO_TRY(tab_keep_rows(csv, &csv->pieces[i], NULL, csv->pieces[i].rows));
    if (!tab_ends_file(csv) || tab_is_last_batch(csv))
        return scan_batch(csv);
    return tab_turn_csv_to_file(csv, csv->files->current + 1) &&
           scan_start(csv, csv->next_row, csv->batch_number);
}

bool tab_ends_file(const tab_csv *csv) {
    return csv->source->at_end && !rio_length(csv->unread);
}

bool tab_is_last_batch(const tab_csv *csv) {
    return tab_ends_file(csv) && (!csv->files || tab_is_last_file(csv->table));
}

const tab_piece *tab_piece_of_row(const tab_csv *csv, int64_t row) {
    if (row < csv->kept_rows)
        return tab_kept_piece(csv, row);
    for (int i = 0; i < TAB_PIECES && row >= csv->pieces[i].first_row; i++)
        if (row < csv->pieces[i].first_row + csv->pieces[i].rows)
            return &csv->pieces[i];
    return NULL;
}

tab_piece *tab_last_piece(tab_csv *csv) {
    for (int i = TAB_PIECES - 1; i >= 0; i--)
        if (csv->pieces[i].rows)
            return &csv->pieces[i];
    return NULL;
}

const char *tab_drop_last_row(tab_csv *csv) {
    tab_piece *piece = tab_last_piece(csv);
    csv->next_line = tab_line_of_row(csv, piece, piece->rows - 1);
    csv->next_row--;
    piece->used = piece->befores[--piece->rows] + 1;
    piece->lines = (int32_t)(csv->next_line - piece->first_line);
    for (tab_piece *later = piece + 1; later < csv->pieces + TAB_PIECES; later++)
        later->first_row = csv->next_row;
    return piece->text + piece->used;
}

void tab_free_batches(tab_csv *csv) {
    tab_forget_rows(csv);
    free(csv->kept);
    free(csv->buffer.data);
    for (int i = 0; i < TAB_PIECES; i++) {
        free(csv->pieces[i].index.data);
        free(csv->pieces[i].unquoted.data);
    }
}
