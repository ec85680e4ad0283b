/* Every operation on more than 2^31 or 2^32 elements. An input is untouched pages of zeros, but for
 * a patch of values at its start, at its end and around each power of two from 2^31 on. An index
 * that wraps therefore reads or writes the wrong patch.
 *
 * The CPU takes the slow cases only with RIDGE_TEST_EFFORT=10. They need 13 GiB on the host.
 * Runs on: cpu gpu */
#include "base/hash.h"
#include "interop/arrow.h"
#include "support/answers.h"
#include "support/pages.h"

#include <stdio.h>

#define TWO_TO(power) ((int64_t)1 << (power))

enum { PATCH = 1 << 15, MOST_PATCHES = 4, WIDTH = 4112, FFT_SIZE = 47 };

static const int64_t space_bytes = TWO_TO(33) + 64 * RL_MIB;

/* Where the test at hand keeps its arrays. */
static struct {
    ridge_memory memory;
    char *input, *output;
    int64_t count, size; /* Of the input's elements. */
} stage;

static ridge_array view(void *data, ridge_type type, int64_t ndim, const int64_t *shape) {
    ridge_array array = ridge_dense(data, type, ndim, shape);
    array.memory = stage.memory;
    return array;
}

static ridge_array vector(void *data, ridge_type type, int64_t length) {
    return view(data, type, 1, &length);
}

/* Where a patch starts, or -1 past the last. */
static int64_t patch_start(int patch) {
    const int64_t middle = TWO_TO(30 + patch);
    if (!patch)
        return 0;
    if (middle < stage.count)
        return middle - PATCH / 2;
    return middle / 2 < stage.count ? stage.count - PATCH : -1;
}

#define FOR_EACH_PATCH(start)                                                                      \
    for (int64_t patch = 0, start; ((start) = patch_start((int)patch)) >= 0; patch++)

/* The next index that is in a patch, or -1. */
static int64_t next_patched(int64_t index) {
    FOR_EACH_PATCH(start) {
        if (index + 1 < start + PATCH)
            return rl_max(index + 1, start);
    }
    return -1;
}

static int64_t value_at(int64_t index) {
    return next_patched(index - 1) == index ? 1 + (int64_t)(rl_hash_word(0, (uint64_t)index) % 9)
                                            : 0;
}

static void fill_bytes(ridge_context *context, char *data, int64_t bytes, uint8_t value) {
    ridge_array one = vector(NULL, RIDGE_U8, 1);
    const ridge_array target = vector(data, RIDGE_U8, bytes);
    const ridge_array given = ridge_dense(&value, RIDGE_U8, 1, one.shape);
    assert_ok(context, ridge_alloc(context, &one));
    assert_ok(context, ridge_copy(context, &given, &one));
    one.shape[0] = target.shape[0];
    one.strides[0] = 0;
    assert_ok(context, ridge_copy(context, &one, &target));
    assert_ok(context, ridge_free(context, &one));
}

static void clear_patches(ridge_context *context) {
    FOR_EACH_PATCH(start) {
        fill_bytes(context, stage.input + start * stage.size, PATCH * stage.size, 0);
    }
}

/* Makes the input `count` elements of `type`, and spoils what the output holds near the patches. */
static void plant(ridge_context *context, ridge_type type, int64_t count, ridge_type out_type) {
    static double values[PATCH];
    const ridge_array host = ridge_dense(values, type, 1, (int64_t[]){PATCH});
    clear_patches(context);
    stage.count = count;
    stage.size = ridge_type_size(type);
    FOR_EACH_PATCH(start) {
        for (int64_t i = 0; i < PATCH; i++)
            set_element(&host, &i, (double)value_at(start + i));
        const ridge_array target = vector(stage.input + start * host.strides[0], type, PATCH);
        assert_ok(context, ridge_copy(context, &host, &target));
        const int64_t size = ridge_type_size(out_type);
        if (size)
            fill_bytes(context, stage.output + start * size, PATCH * size, UINT8_MAX);
    }
}

/* A host copy of PATCH elements, until the next call. */
static ridge_array fetch(ridge_context *context, char *data, ridge_type type, int64_t first) {
    static double values[PATCH];
    const ridge_array source = vector(data + first * ridge_type_size(type), type, PATCH);
    const ridge_array host = ridge_dense(values, type, 1, source.shape);
    assert_ok(context, ridge_copy(context, &source, &host));
    return host;
}

typedef double oracle(const void *argument, int64_t index);

/* Checks every `step`th output in each patch, its last included. */
static void check_patches(ridge_context *context, ridge_type type, int64_t step, oracle *expected,
                          const void *argument) {
    FOR_EACH_PATCH(start) {
        const ridge_array got = fetch(context, stage.output, type, start);
        for (int64_t i = PATCH - 1; i >= 0; i -= step)
            if (element(&got, &i) != expected(argument, start + i))
                fail_msg("output %ld is %g, not %g", (long)(start + i), element(&got, &i),
                         expected(argument, start + i));
    }
}

static bool takes_slow_cases(void) {
    return test_device() == RIDGE_DEVICE_GPU || trial_count(1) >= 10;
}

#define SLOW() (takes_slow_cases() ? (void)0 : skip())

static const int64_t rows_past_31 = TWO_TO(31) / WIDTH / 4 * 4 + 400;
static const int64_t rows_past_32 = TWO_TO(32) / WIDTH / 4 * 4 + 400;

/* Outputs of 4 GiB are slow to touch. */
static int64_t output_rows(void) {
    return takes_slow_cases() ? rows_past_32 : rows_past_31;
}

static double multiple(const void *factor, int64_t index) {
    return *(const int *)factor * (double)value_at(index);
}

TEST(copy) {
    const int64_t count = output_rows() * WIDTH;
    plant(context, RIDGE_U8, count, RIDGE_U8);
    /* An odd length keeps the GPU to single bytes. */
    const ridge_array from = vector(stage.input, RIDGE_U8, count + 1);
    const ridge_array to = vector(stage.output, RIDGE_U8, count + 1);
    assert_ok(context, ridge_copy(context, &from, &to));
    check_patches(context, RIDGE_U8, 1, multiple, &(int){1});
}

typedef struct filter {
    int64_t shape[4]; /* Batch, rows, columns and channels. */
    int64_t size;
    bool is_separable;
    ridge_type type;
} filter;

/* Sparse, so that the sums fit a byte, unless it is meant for an FFT. */
static int8_t weight_at(const filter *f, int64_t row, int64_t column) {
    const int64_t last = f->size - 1;
    if (f->size == FFT_SIZE)
        return (int8_t)(1 + row * column % 3);
    const bool is_corner = (!row || row == last) && (!column || column == last);
    if (!is_corner)
        return (int8_t)(!f->is_separable && row == 1 && column == 1);
    return (int8_t)((row ? 1 : 2) * (column ? 3 : 1));
}

static double filtered(const void *argument, int64_t index) {
    const filter *f = argument;
    const int64_t rows = f->shape[1], columns = f->shape[2], channels = f->shape[3];
    const int64_t row = index / channels / columns % rows, column = index / channels % columns;
    int64_t sum = 0;
    for (int64_t i = 0; i < f->size; i++)
        for (int64_t j = 0; j < f->size; j++) {
            const int64_t y = walk_border(RIDGE_BORDER_WRAP, row + i - f->size / 2, rows);
            const int64_t x = walk_border(RIDGE_BORDER_WRAP, column + j - f->size / 2, columns);
            if (weight_at(f, i, j))
                sum += weight_at(f, i, j) *
                       value_at(index + ((y - row) * columns + x - column) * channels);
        }
    return (double)sum;
}

static void try_filter(ridge_context *context, filter f) {
    int8_t weights[FFT_SIZE * FFT_SIZE];
    for (int64_t i = 0; i < f.size * f.size; i++)
        weights[i] = weight_at(&f, i / f.size, i % f.size);
    plant(context, f.type, f.shape[0] * f.shape[1] * f.shape[2] * f.shape[3], f.type);
    const ridge_array image = view(stage.input, f.type, 4, f.shape);
    const ridge_array out = view(stage.output, f.type, 4, f.shape);
    const ridge_array kernel = ridge_matrix(weights, RIDGE_I8, f.size, f.size);
    const ridge_conv_options options = {sizeof options, .border = RIDGE_BORDER_WRAP};
    assert_ok(context, ridge_conv(context, &image, &kernel, &out, &options));
    check_patches(context, f.type, 2 * f.size + 1, filtered, &f);
}

TEST(conv) {
    try_filter(context, (filter){{1, output_rows(), WIDTH, 1}, 3, false, RIDGE_U8});
}

TEST(conv_in_other_shapes_and_kernels) {
    SLOW();
    try_filter(context, (filter){{1, 1, TWO_TO(31) + 99999, 1}, 3, false, RIDGE_U8});
    try_filter(context, (filter){{8200, 257, 340, 3}, 5, false, RIDGE_U8});
    try_filter(context, (filter){{1, rows_past_32, WIDTH, 1}, 15, true, RIDGE_U8});
    if (test_device() == RIDGE_DEVICE_CPU)
        return;
    try_filter(context, (filter){{1, rows_past_31, WIDTH, 1}, 3, false, RIDGE_F32});
    try_filter(context, (filter){{1, rows_past_31, WIDTH, 1}, 33, false, RIDGE_U8});
    try_filter(context, (filter){{1, rows_past_31, WIDTH, 1}, FFT_SIZE, false, RIDGE_U16});
    try_filter(context, (filter){{1, TWO_TO(31) + 99999, 1, 1}, 3, false, RIDGE_U8});
}

/* A window of zeros scores 1, so the whole falls short of that by what the patches' rows do. */
static void try_ssim(ridge_context *context, int64_t rows, ridge_ssim_like like, bool has_map) {
    enum { BAND = 64 };
    static uint8_t band[BAND * WIDTH + 1];
    const ridge_ssim_options options = {sizeof options, like, .range = 9};
    ridge_ssim_result whole = {.size = sizeof whole}, part = whole;
    plant(context, RIDGE_U8, rows * WIDTH, has_map ? RIDGE_F32 : 0);
    const ridge_array a = view(stage.input, RIDGE_U8, 2, (int64_t[]){rows, WIDTH});
    const ridge_array b = view(stage.input + 1, RIDGE_U8, 2, a.shape);
    ridge_array map, band_map;
    assert_ok(context, ridge_ssim_shape(context, &a, &map, &options));
    map.data = stage.output;
    assert_ok(context, ridge_ssim(context, &a, &b, has_map ? &map : NULL, &whole, &options));

    double shortfall = 0, squares = 0;
    FOR_EACH_PATCH(start) {
        const int64_t first = rl_clamp(start / WIDTH / 4 * 4 - BAND / 4, 0, rows - BAND);
        for (int64_t i = 0; i < RL_COUNT(band); i++)
            band[i] = (uint8_t)value_at(first * WIDTH + i);
        const ridge_array band_a = ridge_matrix(band, RIDGE_U8, BAND, WIDTH);
        const ridge_array band_b = ridge_matrix(band + 1, RIDGE_U8, BAND, WIDTH);
        assert_ok(context, ridge_ssim_shape(context, &band_a, &band_map, &options));
        assert_ok(context, ridge_alloc(context, &band_map));
        assert_ok(context, ridge_ssim(context, &band_a, &band_b, &band_map, &part, &options));
        shortfall += (1 - part.ssim) * (double)(band_map.shape[0] * band_map.shape[1]);
        squares += part.squared_error * BAND * WIDTH;
        if (has_map) {
            const int64_t at = start - first * WIDTH;
            const ridge_array got = fetch(context, stage.output, RIDGE_F32, start);
            for (int64_t i = 0; i < PATCH; i++)
                assert_true(fabs(element(&got, &i) - ((float *)band_map.data)[at + i]) < 1e-4);
        }
    }
    const double windows = (double)(map.shape[0] * map.shape[1]);
    assert_true(shortfall > 1000 && fabs((1 - whole.ssim) * windows / shortfall - 1) < 1e-3);
    assert_true(fabs(whole.squared_error * (double)stage.count / squares - 1) < 1e-9);
}

TEST(ssim_at_a_stride) {
    try_ssim(context, rows_past_32, RIDGE_LIKE_FFMPEG, false);
}

TEST(ssim_of_every_window) {
    SLOW();
    try_ssim(context, rows_past_32, RIDGE_LIKE_WANG, false);
    try_ssim(context, rows_past_31, RIDGE_LIKE_MATLAB, true);
}

/* Triangle i joins the vertices that the input's elements i, i + 1 and i + 2 name. */
static const float points[10][3] = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {2, 1, 0},
                                    {1, 3, 1}, {0, 2, 5}, {4, 1, 2}, {3, 3, 1}, {1, 1, 6}};

static double determinant(const void *unused, int64_t index) {
    (void)unused;
    const float *a = points[value_at(index)], *b = points[value_at(index + 1)];
    const float *c = points[value_at(index + 2)];
    return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
           a[2] * (b[0] * c[1] - b[1] * c[0]);
}

TEST(meshes) {
    SLOW();
    plant(context, RIDGE_U8, rows_past_31 * WIDTH, RIDGE_F32);
    const ridge_array vertices = ridge_matrix(points, RIDGE_F32, RL_COUNT(points), 3);
    ridge_array indices = view(stage.input, RIDGE_U8, 2, (int64_t[]){stage.count, 3});
    indices.strides[0] = 1;
    const ridge_mesh mesh = {sizeof mesh, .vertices = &vertices, .indices = &indices};
    const ridge_array each = vector(stage.output, RIDGE_F32, stage.count);
    const ridge_tetrahedra_options options = {sizeof options, RIDGE_VOLUME_DETERMINANT};
    assert_ok(context, ridge_tetrahedra(context, &mesh, &each, NULL, &options));
    check_patches(context, RIDGE_F32, 1, determinant, NULL);

    plant(context, RIDGE_U8, rows_past_32 * WIDTH, 0);
    indices.shape[0] = stage.count;
    double sum = 0;
    for (int64_t i = 0; i >= 0; i = next_patched(i))
        sum += determinant(NULL, i);
    ridge_tetrahedra_result result = {.size = sizeof result};
    assert_ok(context, ridge_tetrahedra(context, &mesh, NULL, &result, NULL));
    assert_true(result.signed_sum == sum / 6);

    ridge_mesh_sums sums = {.size = sizeof sums};
    ridge_mesh_properties properties = {.size = sizeof properties};
    assert_ok(context, ridge_mesh_add(context, &mesh, &sums));
    assert_ok(context, ridge_mesh_finish(context, &sums, NULL, &properties, NULL));
    assert_true(properties.triangles == stage.count &&
                fabs(properties.signed_sum - sum / 6) < 1e-6);
    assert_refused(context, ridge_mesh_finish(context, &sums, &mesh, &properties, NULL),
                   "the limit");
}

/* The input is `a`, with `columns`. Its first elements are `x`, or for a long one all of them. */
static void try_product(ridge_context *context, ridge_type type, int64_t rows, int64_t columns,
                        bool transpose, bool by_rows) {
    const ridge_type y_type = type == RIDGE_F32 ? RIDGE_F32 : RIDGE_I64;
    const int64_t outputs = transpose ? columns : rows, terms = transpose ? rows : columns;
    plant(context, type, rows * columns, 0);
    const ridge_array a = view(stage.input, type, 2, (int64_t[]){rows, columns});
    ridge_array x = vector(stage.input, type, terms);
    const int64_t spread = outputs > 1 && terms > PATCH ? 0 : 1;
    x.strides[0] *= spread;
    ridge_array y = ridge_dense(NULL, y_type, 1, &outputs);
    assert_ok(context, ridge_alloc(context, &y));
    const ridge_matvec_options options = {sizeof options, transpose};
    const void **starts = calloc((size_t)rows, sizeof *starts);
    for (int64_t i = 0; i < rows && by_rows; i++)
        starts[i] = stage.input + i * a.strides[0];
    const ridge_row_pointers pointers = {starts, type, rows, columns};
    assert_ok(context, by_rows ? ridge_matvec_rows(context, &pointers, &x, &y, &options)
                               : ridge_matvec(context, &a, &x, &y, &options));
    for (int64_t i = 0; i >= 0; i = next_patched(i)) {
        const int64_t output = transpose ? i % columns : i / columns;
        const int64_t term =
            value_at(i) * value_at(spread * (transpose ? i / columns : i % columns));
        set_element(&y, &output, element(&y, &output) - (double)term);
    }
    for (int64_t i = 0; i < outputs; i++)
        if (element(&y, &i) != 0)
            fail_msg("output %ld is off by %g", (long)i, element(&y, &i));
    free(starts);
}

TEST(matvec) {
    try_product(context, RIDGE_U8, rows_past_32, WIDTH, false, false);
    try_product(context, RIDGE_U8, rows_past_32, WIDTH, true, false);
    try_product(context, RIDGE_F32, rows_past_31, WIDTH, false, false);
}

TEST(matvec_in_other_shapes) {
    SLOW();
    try_product(context, RIDGE_F32, rows_past_31, WIDTH, true, false);
    try_product(context, RIDGE_U8, 1, rows_past_32 * WIDTH, false, false);
    if (stage.memory == RIDGE_MEMORY_HOST)
        try_product(context, RIDGE_U8, rows_past_32, WIDTH, false, true);

    plant(context, RIDGE_U8, rows_past_31 * WIDTH, RIDGE_I32);
    const ridge_array a = view(stage.input, RIDGE_U8, 2, (int64_t[]){stage.count, 1});
    const ridge_array x = vector(stage.input, RIDGE_U8, 1);
    const ridge_array y = vector(stage.output, RIDGE_I32, stage.count);
    assert_ok(context, ridge_matvec(context, &a, &x, &y, NULL));
    check_patches(context, RIDGE_I32, 1, multiple, &(int){(int)value_at(0)});
}

static void write_spaced(ridge_context *context, int64_t first, int64_t step, int64_t count,
                         uint8_t value) {
    ridge_array values = ridge_dense(&value, RIDGE_U8, 1, &count);
    ridge_array places = vector(stage.input + first, RIDGE_U8, count);
    values.strides[0] = 0;
    places.strides[0] = step;
    assert_ok(context, ridge_copy(context, &values, &places));
}

/* Twice `value` on the diagonal, and `value` in the other two corners. */
static void write_matrix(ridge_context *context, int64_t order, uint8_t value) {
    write_spaced(context, 0, order + 1, order, 2 * value);
    write_spaced(context, order - 1, (order - 1) * (order - 1), 2, value);
}

TEST(solve) {
    SLOW();
    enum { ORDER = 65600 };
    static double b[ORDER], x[ORDER];
    clear_patches(context);
    const ridge_array a = view(stage.input, RIDGE_U8, 2, (int64_t[]){ORDER, ORDER});
    write_matrix(context, ORDER, 1);
    for (int i = 0; i < ORDER; i++)
        b[i] = 2 * i + (i ? 0 : ORDER - 1);
    const ridge_array given = ridge_dense(b, RIDGE_F64, 1, a.shape);
    const ridge_array solution = ridge_dense(x, RIDGE_F64, 1, a.shape);
    ridge_solve_result result = {.size = sizeof result};
    assert_ok(context, ridge_solve(context, &a, &given, &solution, &result, NULL));
    write_matrix(context, ORDER, 0);
    for (int i = 0; i < ORDER; i++)
        assert_true(fabs(x[i] - i) < 1e-6);
}

typedef struct one_column {
    ridge_column column;
    ridge_table table;
} one_column;

static const ridge_table *table_of(one_column *t, void *data) {
    *t = (one_column){{"v", .type = RIDGE_U8, data},
                      {sizeof t->table, stage.count, 1, &t->column, stage.memory}};
    return &t->table;
}

static ridge_query_result run(ridge_context *context, ridge_query **query, const char *text,
                              ridge_query_options options) {
    one_column in;
    ridge_query_result result = {.size = sizeof result};
    options.size = sizeof options;
    ridge_query_free(*query);
    *query = parsed(context, text);
    assert_ok(context, ridge_query_run(*query, table_of(&in, stage.input), &result, &options));
    return result;
}

TEST(queries) {
    static int64_t kept[MOST_PATCHES * PATCH];
    const ridge_array indices = ridge_dense(kept, RIDGE_I64, 1, (int64_t[]){RL_COUNT(kept)});
    ridge_query *query = NULL;
    plant(context, RIDGE_U8, rows_past_32 * WIDTH, 0);
    ridge_query_result result = run(context, &query, "GET v FROM input WHEN v > 4",
                                    (ridge_query_options){.indices = &indices});
    int64_t count = 0, sum = 0;
    for (int64_t i = 0; i >= 0; i = next_patched(i)) {
        if (value_at(i) > 4)
            assert_int_equal(kept[count++], i);
        sum += value_at(i);
    }
    assert_int_equal(result.rows, count);

    result = run(context, &query, "GET count(*), sum(v) FROM input", (ridge_query_options){0});
    assert_int_equal(*(int64_t *)result.table->columns[0].data, stage.count);
    assert_int_equal(*(int64_t *)result.table->columns[1].data, sum);
    ridge_query_free(query);
}

TEST(queries_that_sort_group_and_overflow) {
    SLOW();
    ridge_query *query = NULL;
    plant(context, RIDGE_U8, rows_past_32 * WIDTH, 0);
    ridge_query_result result = run(context, &query, "GET v FROM input WHEN v > 7 ORDER BY v",
                                    (ridge_query_options){.want = RIDGE_WANT_INDICES});
    int64_t count = 0;
    for (int v = 8; v <= 9; v++)
        for (int64_t i = 0; i >= 0; i = next_patched(i))
            if (value_at(i) == v)
                assert_int_equal(result.indices[count++], i);
    assert_int_equal(result.rows, count);
    result = run(context, &query, "GET count(*) FROM input WHEN v > 7 GROUP BY v",
                 (ridge_query_options){0});
    const int64_t *counts = result.table->columns[0].data;
    assert_true(result.rows == 2 && counts[0] + counts[1] == count);
    ridge_query_free(query);

    one_column in;
    const int64_t at = TWO_TO(32) + 8;
    fill_bytes(context, stage.input + at, 8, UINT8_MAX);
    query = parsed(context, "GET max(i8(v)) FROM input");
    assert_fails(context, ridge_query_run(query, table_of(&in, stage.input), &result, NULL),
                 RIDGE_ERROR_DATA, "overflow");
    assert_int_equal(report_of(context).failed_row, at);
    ridge_query_free(query);
}

TEST(a_filter_that_keeps_nearly_all) {
    SLOW();
    one_column out;
    ridge_query *query = NULL;
    plant(context, RIDGE_U8, rows_past_32 * WIDTH, RIDGE_U8);
    const ridge_query_result result =
        run(context, &query, "GET v FROM input WHEN v != 9",
            (ridge_query_options){.into = table_of(&out, stage.output)});
    int64_t dropped = 0;
    FOR_EACH_PATCH(start) {
        const ridge_array got = fetch(context, stage.output, RIDGE_U8, start - dropped);
        for (int64_t i = start, place = 0; i < start + PATCH; i++)
            if (value_at(i) == 9)
                dropped++;
            else
                assert_int_equal(((uint8_t *)got.data)[place++], value_at(i));
    }
    assert_int_equal(result.rows, stage.count - dropped);
    ridge_query_free(query);
}

TEST(map) {
    plant(context, RIDGE_U8, output_rows() * WIDTH, RIDGE_U8);
    const ridge_argument v = {"v", vector(stage.input, RIDGE_U8, stage.count)};
    const ridge_array out = vector(stage.output, RIDGE_U8, stage.count);
    ridge_query *expression;
    assert_ok(context, ridge_map_parse(context, "3 * v", &expression));
    assert_ok(context, ridge_map(expression, &v, 1, &out));
    ridge_query_free(expression);
    check_patches(context, RIDGE_U8, 1, multiple, &(int){3});
}

TEST(table_copy) {
    one_column in, out;
    plant(context, RIDGE_U8, output_rows() * WIDTH, RIDGE_U8);
    assert_ok(context,
              ridge_table_copy(context, table_of(&in, stage.input), table_of(&out, stage.output)));
    check_patches(context, RIDGE_U8, 1, multiple, &(int){1});
}

TEST(arrow) {
    if (stage.memory != RIDGE_MEMORY_HOST || trial_count(1) < 10)
        skip();
    one_column in;
    struct ArrowSchema schema;
    struct ArrowArray array;
    ridge_table *table;
    plant(context, RIDGE_U8, rows_past_31 * WIDTH, 0);
    table_of(&in, stage.input);
    in.column.nulls = (uint8_t *)stage.input + PATCH / 2;
    assert_ok(context, ridge_table_to_arrow(context, &in.table, &schema, &array));
    assert_ok(context, ridge_table_from_arrow(context, &schema, &array, &table));
    for (int64_t i = 0; i >= 0; i = next_patched(i)) {
        assert_int_equal(((uint8_t *)table->columns->data)[i], value_at(i));
        assert_int_equal(table->columns->nulls[i], value_at(i + PATCH / 2) != 0);
    }
    ridge_table_free(context, table);
    schema.release(&schema);
    array.release(&array);
}

static char *map_space(void) {
    char *space = reserve_pages((size_t)space_bytes);
    if (!space || !open_pages(space, (size_t)space_bytes))
        return NULL;
    use_huge_pages(space, (size_t)space_bytes, true);
    return space;
}

static bool is_affordable(void) {
#ifdef __SANITIZE_ADDRESS__
    return trial_count(1) >= 10;
#else
    return trial_count(100) >= 100;
#endif
}

int main(int count, char **words) {
    const struct CMUnitTest tests[] = {
        CASE(copy),
        CASE(conv),
        CASE(conv_in_other_shapes_and_kernels),
        CASE(ssim_at_a_stride),
        CASE(ssim_of_every_window),
        CASE(meshes),
        CASE(matvec),
        CASE(matvec_in_other_shapes),
        CASE(solve),
        CASE(queries),
        CASE(queries_that_sort_group_and_overflow),
        CASE(a_filter_that_keeps_nearly_all),
        CASE(map),
        CASE(table_copy),
        CASE(arrow),
    };
    /* Arguments: "host" or "resident" alone, and then a pattern for the tests' names. */
    const char *only = count > 1 ? words[1] : "";
    if (count > 2)
        cmocka_set_test_filter(words[2]);
    stage.input = map_space();
    stage.output = map_space();
    if (!is_affordable() || !stage.input || !stage.output || !can_run_here())
        return 77;
    int failures = strcmp(only, "resident") ? cmocka_run_group_tests(tests, NULL, NULL) : 0;
    if (test_device() != RIDGE_DEVICE_GPU || !strcmp(only, "host"))
        return failures;

    ridge_context *owner;
    ridge_array space = {NULL, RIDGE_U8, RIDGE_MEMORY_GPU, 2, {2, space_bytes}};
    if (ridge_create(&owner, NULL) || ridge_alloc(owner, &space)) {
        printf("skipped with resident arrays: %s\n", ridge_message(owner));
    } else {
        stage.memory = RIDGE_MEMORY_GPU;
        stage.input = space.data;
        stage.output = stage.input + space_bytes;
        fill_bytes(owner, stage.input, space_bytes, 0);
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    ridge_destroy(owner);
    return failures;
}
