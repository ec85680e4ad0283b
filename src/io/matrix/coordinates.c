/* The entries of a Matrix Market coordinate file, as COO. The text is cut at line ends into pieces
 * that are parsed in parallel, each straight into its place. A piece in which anything is wrong is
 * read once more, alone, for the message. */
#include "base/pool.h"
#include "io/matrix/market.h"

#include <stdlib.h>

enum { PIECE_BYTES = 1 << 19, MOST_QUICK_DIGITS = 10 };
enum { ABOVE = 1, BELOW = 2 };

typedef struct piece {
    rio_span text;
    int64_t first, count; /* Its entries. The count is of all its lines until they are parsed. */
    int64_t mirrors;      /* How many mirror images they have, and then where those begin. */
    unsigned triangles;
    bool has_failed;
} piece;

typedef struct reader {
    const rio_market *market;
    piece *pieces;
    int64_t piece_count;
    int32_t *indices[2];
    char *values;
    size_t value_size;
} reader;

/* A number of digits and then a space, or NULL. */
static const char *take_index(const char *at, const char *end, int64_t *index) {
    const char *first = at;
    for (*index = 0; at < end && at - first < MOST_QUICK_DIGITS && *at >= '0' && *at <= '9'; at++)
        *index = *index * 10 + (*at - '0');
    return at > first && at < end && (rio_is_market_space(*at) || *at == '\n') ? at : NULL;
}

static const char *skip_spaces(const char *at, const char *end) {
    while (at < end && rio_is_market_space(*at))
        at++;
    return at;
}

/* Takes a line that is plainly right, as nearly all are. */
static bool take_plain_line(rio_market *m, int64_t index[2], rio_market_value *value) {
    const char *at = m->rest.begin, *end = m->rest.end;
    for (int axis = 0; axis < 2; axis++) {
        at = take_index(skip_spaces(at, end), end, &index[axis]);
        RIO_TRY(at && index[axis] >= 1 && index[axis] <= m->shape[axis]);
    }
    at = skip_spaces(at, end);
    const char *line_end = memchr(at, '\n', (size_t)(end - at)), *last = line_end;
    RIO_TRY(line_end);
    while (last > at && rio_is_market_space(last[-1]))
        last--;
    RIO_TRY(m->type == RIDGE_I32   ? last == at
            : m->type == RIDGE_F64 ? !rio_parse_double(at, (size_t)(last - at), &value->real)
                                   : !rio_parse_integer((rio_span){at, last}, &value->integer));
    m->line = (rio_span){m->rest.begin, line_end};
    m->rest.begin = line_end + 1;
    return true;
}

static bool read_any_line(rio_market *m, int64_t done, int64_t index[2], rio_market_value *value) {
    RIO_TRY(rio_next_market_entry(m, done));
    for (int axis = 0; axis < 2; axis++)
        if (rio_parse_integer(m->words[axis], &index[axis]) || index[axis] < 1 ||
            index[axis] > m->shape[axis])
            return RIO_MARKET_FAIL(
                m, "the %s index is '%.*s', but must be a whole number from 1 to %" PRId64,
                axis ? "column" : "row", RIO_QUOTE(m->words[axis]), m->shape[axis]);
    return m->type == RIDGE_I32 || rio_read_market_value(m, m->words[2], value);
}

static bool read_entry(rio_market *m, int64_t done, int64_t index[2], rio_market_value *value) {
    value->integer = 1;
    RIO_TRY(take_plain_line(m, index, value) || read_any_line(m, done, index, value));
    index[0]--;
    index[1]--;
    rio_market_value mirrored = *value;
    return m->symmetry != RIO_SKEW || rio_mirror_market_value(m, index[0], index[1], &mirrored);
}

static bool has_more(const rio_market *m) {
    if (m->rest.begin < m->rest.end && *m->rest.begin >= '0')
        return true;
    rio_market ahead = *m;
    return rio_next_market_line(&ahead);
}

static void count_lines(void *argument, int64_t index, int thread) {
    (void)thread;
    piece *p = &((const reader *)argument)->pieces[index];
    p->count = rio_count_lines(p->text, '\n') + (p->text.end[-1] != '\n');
}

static void parse_piece(void *argument, int64_t index, int thread) {
    (void)thread;
    const reader *r = argument;
    piece p = r->pieces[index];
    rio_market m = *r->market;
    m.rest = p.text;
    m.is_quiet = true;
    for (p.count = 0; has_more(&m); p.count++) {
        int64_t place[2];
        rio_market_value value;
        if ((p.has_failed = !read_entry(&m, 0, place, &value)))
            break;
        const int64_t at = p.first + p.count;
        r->indices[0][at] = (int32_t)place[0];
        r->indices[1][at] = (int32_t)place[1];
        if (m.type == RIDGE_I32)
            ((int32_t *)r->values)[at] = 1;
        else
            ((rio_market_value *)r->values)[at] = value;
        p.mirrors += place[0] != place[1];
        p.triangles |= (place[0] < place[1]) * ABOVE | (place[0] > place[1]) * BELOW;
    }
    r->pieces[index] = p;
}

static void add_mirrors(void *argument, int64_t index, int thread) {
    (void)thread;
    const reader *r = argument;
    const piece *p = &r->pieces[index];
    const ridge_type type = r->market->type;
    const int sign = r->market->symmetry == RIO_SKEW ? -1 : 1;
    for (int64_t from = p->first, to = p->mirrors; from < p->first + p->count; from++) {
        if (r->indices[0][from] == r->indices[1][from])
            continue;
        r->indices[0][to] = r->indices[1][from];
        r->indices[1][to] = r->indices[0][from];
        if (type == RIDGE_F64)
            ((double *)r->values)[to] = sign * ((const double *)r->values)[from];
        else if (type == RIDGE_I64)
            ((int64_t *)r->values)[to] = sign * ((const int64_t *)r->values)[from];
        else
            ((int32_t *)r->values)[to] = sign;
        to++;
    }
}

/* Reads from the start of a piece, after `done` entries, until it has read entry `last`. */
static bool reread(rio_market *m, const piece *p, int64_t done, int64_t last) {
    m->rest.begin = p->text.begin;
    for (int64_t place[2]; done <= last; done++)
        RIO_TRY(read_entry(m, done, place, &(rio_market_value){0}));
    return true;
}

/* Closes the gaps that comments and blank lines have left. */
static bool join_pieces(rio_market *m, const reader *r) {
    int64_t done = 0, before_latest = 0;
    const piece *latest = NULL; /* That has an entry. */
    for (piece *p = r->pieces; p < r->pieces + r->piece_count; p++) {
        if (p->has_failed || done + p->count > m->entries)
            return reread(m, p, done, m->entries - 1) && rio_end_market(m);
        for (int axis = 0; axis < 2 && done < p->first; axis++)
            memmove(r->indices[axis] + done, r->indices[axis] + p->first,
                    (size_t)p->count * sizeof(int32_t));
        if (done < p->first)
            memmove(r->values + (size_t)done * r->value_size,
                    r->values + (size_t)p->first * r->value_size, (size_t)p->count * r->value_size);
        p->first = done;
        if (p->count) {
            latest = p;
            before_latest = done;
        }
        done += p->count;
    }
    return done == m->entries ||
           (latest ? reread(m, latest, before_latest, done) : rio_next_market_entry(m, 0));
}

typedef struct keyed {
    int64_t place, entry; /* The place is the same for an entry and its mirror image. */
} keyed;

static int compare_keyed(const void *left, const void *right) {
    const keyed *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : (a->entry > b->entry) - (a->entry < b->entry);
}

/* A file that lists a whole symmetric matrix would have every pair doubled. */
static bool check_one_side(rio_market *m, const reader *r) {
    rio_buffer room;
    RIO_TRY(rio_allocate(m->file->place, (double)m->entries * sizeof(keyed), &room));
    keyed *keys = (keyed *)room.data;
    const int32_t *rows = r->indices[0], *columns = r->indices[1];
    int64_t count = 0, repeat = m->entries;
    for (int64_t i = 0; i < m->entries; i++)
        if (m->type == RIDGE_F64 ? ((const double *)r->values)[i] != 0
                                 : m->type == RIDGE_I32 || ((const int64_t *)r->values)[i])
            keys[count++] =
                (keyed){rl_max(rows[i], columns[i]) << 32 | rl_min(rows[i], columns[i]), i};
    qsort(keys, (size_t)count, sizeof *keys, compare_keyed);
    for (int64_t i = 1; i < count; i++)
        if (keys[i].place == keys[i - 1].place && rows[keys[i].entry] != rows[keys[i - 1].entry])
            repeat = rl_min(repeat, keys[i].entry);
    rio_free_buffer(&room);
    return repeat == m->entries ||
           (reread(m, r->pieces, 0, repeat) &&
            RIO_MARKET_FAIL(m, "this entry repeats its mirror image, since the file has entries on "
                               "both sides of the diagonal; list one side, or put general in the "
                               "header"));
}

static void cut_pieces(rio_span text, reader *r) {
    for (const char *at = text.begin; at < text.end; r->piece_count++) {
        const size_t left = (size_t)(text.end - at);
        const char *end =
            left > PIECE_BYTES ? memchr(at + PIECE_BYTES, '\n', left - PIECE_BYTES) : NULL;
        r->pieces[r->piece_count] = (piece){{at, end ? end + 1 : text.end}};
        at = r->pieces[r->piece_count].text.end;
    }
}

static bool read_pieces(rio_market *m, reader *r, int threads, rio_array *array) {
    const rio_place place = m->file->place;
    cut_pieces(m->rest, r);
    rl_parallel(count_lines, r, r->piece_count, threads);
    int64_t lines = 0;
    for (piece *p = r->pieces; p < r->pieces + r->piece_count; p++) {
        p->first = lines;
        lines += p->count;
    }
    const bool is_mirrored = m->symmetry != RIO_GENERAL;
    const double room = (double)rl_max(lines, is_mirrored ? 2 * m->entries : 0);
    r->value_size = (size_t)ridge_type_size(m->type);
    for (int axis = 0; axis < 2; axis++) {
        RIO_TRY(rio_allocate(place, room * sizeof(int32_t), &array->indices[axis]));
        r->indices[axis] = (int32_t *)array->indices[axis].data;
    }
    RIO_TRY(rio_allocate(place, room * (double)r->value_size, &array->storage));
    r->values = (char *)array->storage.data;
    rl_parallel(parse_piece, r, r->piece_count, threads);
    RIO_TRY(join_pieces(m, r));

    int64_t count = m->entries;
    unsigned triangles = 0;
    for (piece *p = r->pieces; p < r->pieces + r->piece_count && is_mirrored; p++) {
        const int64_t mirrors = p->mirrors;
        p->mirrors = count;
        count += mirrors;
        triangles |= p->triangles;
    }
    RIO_TRY(triangles != (ABOVE | BELOW) || check_one_side(m, r));
    if (is_mirrored)
        rl_parallel(add_mirrors, r, r->piece_count, threads);
    rio_make_coo(m->shape, m->type, count, array);
    return true;
}

bool rio_read_coordinates(rio_market *m, int threads, rio_array *array) {
    if (rl_max(m->shape[0], m->shape[1]) > RIDGE_MAX_SPARSE_SIDE)
        return RIO_MARKET_FAIL(m, "the limit for a sparse matrix is %d rows and columns",
                               RIDGE_MAX_SPARSE_SIDE);
    rio_buffer pieces;
    const size_t most_pieces = rio_length(m->rest) / PIECE_BYTES + 1;
    RIO_TRY(rio_allocate(m->file->place, (double)(most_pieces * sizeof(piece)), &pieces));
    const bool is_read = read_pieces(m, &(reader){m, (piece *)pieces.data}, threads, array);
    rio_free_buffer(&pieces);
    return is_read;
}

void rio_make_coo(const int64_t shape[2], ridge_type type, int64_t count, rio_array *array) {
    array->view = (ridge_array){.type = type, .ndim = 2, .shape = {shape[0], shape[1]}};
    array->sparse = (ridge_sparse){sizeof array->sparse,
                                   RIDGE_SPARSE_COO,
                                   {shape[0], shape[1]},
                                   ridge_dense(array->indices[0].data, RIDGE_I32, 1, &count),
                                   ridge_dense(array->indices[1].data, RIDGE_I32, 1, &count),
                                   ridge_dense(array->storage.data, type, 1, &count)};
}
