#include "io/mesh/mesh.h"
#include "support/fuzz.h"

#include <stdlib.h>
#include <string.h>

static bool read_matrix(const char *path, rio_array *matrix, rio_error *error) {
    return rio_read_matrix(path, 1, matrix, error);
}

/* A file's indices reach the library unchecked, so both kinds of product are verified on them. */
static void multiply_sparse(ridge_sparse a) {
    enum { MOST = 1 << 12 };
    static double sums[MOST];
    static const double one = 1;
    if (a.shape[0] > MOST || a.shape[1] > MOST)
        return;
    const ridge_array x = {(void *)&one, RIDGE_F64, .ndim = 1, .shape = {a.shape[1]}};
    const ridge_array y = ridge_dense(sums, RIDGE_F64, 1, a.shape);
    const ridge_status in_place = ridge_sparse_matvec(fuzz_context(), &a, &x, &y, NULL);
    FUZZ_CHECK(in_place != RIDGE_ERROR_VERIFY);
    FUZZ_CHECK(ridge_sparse_analyse(fuzz_context(), &a, NULL) == in_place);
    FUZZ_CHECK(ridge_sparse_matvec(fuzz_context(), &a, &x, &y, NULL) == in_place);
    ridge_sparse_free(fuzz_context(), &a);
}

void fuzz_matrix(const uint8_t *data, size_t size) {
    bool (*const readers[])(const char *, rio_array *, rio_error *) = {read_matrix, rio_read_array,
                                                                       rio_read_image};
    for (size_t i = 0; i < sizeof readers / sizeof *readers; i++) {
        rio_array array;
        rio_error error = {""};
        if (fuzz_outcome(readers[i](fuzz_input(data, size), &array, &error), &error))
            array.sparse.format ? multiply_sparse(array.sparse) : fuzz_touch(&array.view);
        rio_free_array(&array);
    }
}

static bool count_triangles(void *count, const ridge_array *corners, double fraction) {
    FUZZ_CHECK(fraction >= 0 && fraction <= 1);
    *(int64_t *)count += corners->shape[0];
    return true;
}

void fuzz_mesh(const uint8_t *data, size_t size) {
    rio_mesh *mesh;
    rio_error error = {""};
    int64_t count = 0;
    if (fuzz_outcome(rio_open_mesh(fuzz_input(data, size), 0, &mesh, &error) &&
                         rio_stream_mesh(mesh, count_triangles, &count),
                     &error)) {
        ridge_array corners;
        FUZZ_CHECK(rio_read_whole_mesh(mesh, &corners) && corners.shape[0] == count);
        fuzz_touch(&corners);
        if (count)
            rio_blame_triangle(mesh, count - 1);
    }
    rio_close_mesh(mesh);
}

typedef struct table_copy {
    rio_table table;
    rio_table_format format;
    bool as_written;
    rio_escaping escaping;
    ridge_query *query;
    rio_output output;
    rio_table_writer *writer;
    rio_error error;
} table_copy;

/* False with an empty message if the library refuses the table. */
static bool copy_once(table_copy *copy) {
    rio_table *table = &copy->table;
    ridge_query_info info = {.size = sizeof info};
    ridge_query_reset(copy->query);
    if (!rio_start_table(table) || ridge_query_describe(copy->query, &table->batch, &info))
        return false;
    const rio_table_layout layout = {
        copy->format, info.column_count, info.columns, copy->as_written ? table : NULL,
        info.sources, copy->escaping,    .threads = 1};
    const ridge_query_options options = {sizeof options, copy->as_written ? RIDGE_WANT_INDICES
                                                                          : RIDGE_WANT_COLUMNS};
    rio_free_table_writer(copy->writer);
    if (!rio_begin_rows(&copy->output, &layout, &copy->writer, &copy->error))
        return false;
    do {
        ridge_query_result rows = {.size = sizeof rows};
        if (!rio_next_batch(table))
            return false;
        if (table->was_retyped)
            return true;
        FUZZ_CHECK(!ridge_query_feed(copy->query, &table->batch, &rows, &options));
        char text[256];
        if (rows.rows)
            rio_locate_row(table, table->first_row + rows.rows - 1, text, sizeof text);
        for (int64_t i = 0; i < table->batch.column_count; i++)
            rio_explain_text(table, i, text, sizeof text);
        if (!rio_write_rows(copy->writer, &rows))
            return false;
    } while (!table->is_last_batch);
    const char *note;
    return rio_finish_rows(copy->writer, &note) && rio_settle_types(table);
}

/* Only the end counts, since a message may quote the input. */
static bool blames_a_change(const char *message) {
    static const char ending[] = ": it changed while it was being read";
    const char *found = strstr(message, ending);
    return found && !strcmp(found, ending);
}

void fuzz_table(const uint8_t *data, size_t size, const rio_table_options *options, size_t choice) {
    table_copy copy = {.format = RIO_TABLE_CSV + choice % 4, .escaping = choice / 4 % 2};
    rio_table *table = &copy.table;
    FUZZ_CHECK(!ridge_query_parse(fuzz_context(), "GET ALL FROM input", &copy.query) &&
               rio_open_output("/dev/null", &copy.output, &copy.error));
    static const char *path;
    path = fuzz_input(data, size);
    if (fuzz_outcome(rio_open_table(&path, 1, options, table, &copy.error), &copy.error)) {
        copy.as_written = table->is_csv && copy.format <= RIO_TABLE_TSV && choice / 8 % 2;
        const rio_need copied =
            copy.escaping == RIO_ESCAPE_SIGNS ? RIO_NEED_KIND : RIO_NEED_SPELLING;
        for (int64_t i = 0; i < table->batch.column_count; i++)
            rio_set_need(table, i, copy.as_written ? copied : RIO_NEED_VALUES,
                         (unsigned)(size + (size_t)i) % 32 * (size % 3 == 0));
        for (int passes = 1; copy_once(&copy) && table->was_retyped; passes++)
            FUZZ_CHECK(passes < 2);
        /* Conversion must accept all that the survey did. */
        FUZZ_CHECK(!blames_a_change(copy.error.message));
    }
    rio_free_table_writer(copy.writer);
    rio_close_table(table);
    rio_discard_output(&copy.output);
    ridge_query_free(copy.query);
}
