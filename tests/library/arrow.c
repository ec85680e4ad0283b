/* Arrow arrays and streams, built by hand from the format's specification.
 * Runs on: cpu. */
#include "support/answers.h"

#include <errno.h>

#if !defined(ARROW_C_DATA_INTERFACE) || !defined(ARROW_C_STREAM_INTERFACE)
#error "Without the standard guards, ridgeline.h and Arrow's own headers would clash."
#endif

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static int released_batches;

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
    released_batches++;
}

typedef struct view {
    int32_t length;
    char bytes[12];
} view;

#define BUFFERS(...)                                                                               \
    RL_COUNT(((const void *[]){__VA_ARGS__})), 0, (const void *[]) {                               \
        __VA_ARGS__                                                                                \
    }

/* Four rows each, of which the table skips the first. */
static struct ArrowArray words = {3, 1, 0, BUFFERS("\5", (int64_t[]){0, 3, 3, 7}, "redblue")};
static int8_t codes[] = {0, 2, 1, 0};
static struct ArrowArray children[] = {
    {4, -1, 7, BUFFERS("\xff\x05", (int32_t[]){[7] = 10, 11, 12, 13})},
    {4, 0, 1, BUFFERS(NULL, "\x14")},
    {4, 0, 0, BUFFERS(NULL, (int32_t[]){0, 1, 3, 3, 6}, "abcdef")},
    {4, 0, 0,
     BUFFERS(NULL, (view[]){{0}, {5, "short"}, {13, "thir\0\0\0\0\2"}, {0}}, "..thirteen long",
             (int64_t[]){15})},
    {4, 0, 0, BUFFERS(NULL, codes), .dictionary = &words},
    {4},
};
static struct ArrowSchema fields[] = {{"tdD", "day"},
                                      {"b", "flag"},
                                      {"u", "s"},
                                      {"vu", "view"},
                                      {"c", "colour", .dictionary = &(struct ArrowSchema){"U"}},
                                      {"+l", "list"}};
static const struct ArrowArray batch = {3,
                                        0,
                                        1,
                                        1,
                                        6,
                                        (const void *[]){NULL},
                                        (struct ArrowArray *[]){children, children + 1,
                                                                children + 2, children + 3,
                                                                children + 4, children + 5},
                                        .release = release_array};
static const struct ArrowSchema schema = {
    "+s", .n_children = 6,
    (struct ArrowSchema *[]){fields, fields + 1, fields + 2, fields + 3, fields + 4, fields + 5},
    .release = release_schema};

static const char all_rows[] = "11,1,bc,short,blue;NULL,0,,thirteen long,NULL;13,1,def,,red;";

static void write_arrow(ridge_context *context, query_text *q, const struct ArrowSchema *of,
                        const struct ArrowArray *array) {
    ridge_table *table;
    assert_ok(context, ridge_table_from_arrow(context, of, array, &table));
    write_rows(q, table);
    ridge_table_free(context, table);
}

TEST(slices_nulls_views_and_dictionaries_go_in_and_out) {
    struct ArrowSchema readable = schema, copied_schema;
    struct ArrowArray array = batch, copy;
    ridge_table *table;
    assert_ok(context, ridge_table_from_arrow(context, &schema, &batch, &table));
    assert_refused(context, ridge_table_to_arrow(context, table, &copied_schema, &copy),
                   "\"list\"");
    ridge_table_free(context, table);
    readable.n_children = array.n_children = 5;
    assert_ok(context, ridge_table_from_arrow(context, &readable, &array, &table));
    assert_answer(context, table, "GET ALL FROM input", all_rows);
    assert_ok(context, ridge_table_to_arrow(context, table, &copied_schema, &copy));
    ridge_table_free(context, table);
    query_text q = {0};
    write_arrow(context, &q, &copied_schema, &copy);
    assert_string_equal(q.text, all_rows);

    struct ArrowArray taken = *copy.children[0];
    copy.children[0]->release = NULL;
    copy.release(&copy);
    copied_schema.release(&copied_schema);
    assert_true(taken.null_count == 1 && ((const int32_t *)taken.buffers[1])[2] == 13);
    taken.release(&taken);

    codes[1] = 3;
    assert_refused(context, ridge_table_from_arrow(context, &readable, &array, &table), "index");
    codes[1] = 2;
    view *views = (view *)children[3].buffers[1];
    views[1].length = -5;
    assert_refused(context, ridge_table_from_arrow(context, &readable, &array, &table), "negative");
    views[1].length = 5;
}

typedef struct source {
    int batches, error;
} source;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    (void)stream;
    *out = schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    source *s = stream->private_data;
    *out = s->batches-- > 0 ? batch : (struct ArrowArray){0};
    return out->release ? 0 : s->error;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "the disk is on fire";
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

/* The answer begins with the first column's format. Returns how many batches were read. */
static int assert_stream(ridge_context *context, const char *text, source from,
                         const char *answer) {
    struct ArrowArrayStream in = {get_schema, get_next, get_last_error, release_stream, &from}, out;
    ridge_query *query = parsed(context, text);
    released_batches = 0;
    assert_ok(context, ridge_query_arrow(query, &in, &out));
    assert_null(in.release);
    struct ArrowSchema result;
    struct ArrowArray array;
    query_text q = {0};
    assert_int_equal(out.get_schema(&out, &result), 0);
    write_text(&q, "%s:", result.children[0]->format);
    int error;
    for (; !(error = out.get_next(&out, &array)) && array.release; array.release(&array))
        write_arrow(context, &q, &result, &array);
    assert_int_equal(error, from.error);
    write_text(&q, "%s", error ? out.get_last_error(&out) : "");
    assert_string_equal(q.text, answer);
    result.release(&result);
    out.release(&out);
    ridge_query_free(query);
    return released_batches;
}

TEST(streams_are_read_only_as_far_as_needed) {
    const source three = {3};
    assert_int_equal(
        assert_stream(context, "GET day FROM input WHEN flag LIMIT 3", three, "tdD:11;13;11;"), 2);
    assert_stream(context, "GET day, max(view), count(colour) FROM input GROUP BY day", three,
                  "tdD:11,short,3;NULL,thirteen long,0;13,,3;");
    assert_stream(context, "GET count(*), min(s) FROM input", (source){0}, "l:0,NULL;");
    assert_stream(context, "GET s FROM input WHEN colour='red'", (source){1, EIO},
                  "U:def;the Arrow stream failed: the disk is on fire");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(slices_nulls_views_and_dictionaries_go_in_and_out),
        CASE(streams_are_read_only_as_far_as_needed),
    };
    return RUN_TESTS(tests);
}
