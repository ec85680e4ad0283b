/* The scenarios. They use nothing but the public API. */
#include "interop/arrow.h"
#include "support/arrays.h"
#include "support/scene.h"

#include <errno.h>

/* ---- Copies ---- */

static void set_copy(scene *s) {
    add_input(s, RIDGE_I16, 40 * s->staging.scale, 30, -99, 99);
    add_output(s, RIDGE_I16, 40 * s->staging.scale, 30);
}

/* Through a column-major array of the context's own. */
static ridge_status play_copy(scene *s, ridge_context *context) {
    ridge_array between = s->arrays[0];
    between.strides[0] = 1;
    RL_TRY(ridge_alloc(context, &between));
    RL_TRY(ridge_copy(context, &s->arrays[0], &between));
    RL_TRY(ridge_copy(context, &between, &s->arrays[1]));
    return ridge_free(context, &between);
}

/* ---- Images ---- */

static void set_conv(scene *s) {
    const scenario *what = s->scenario;
    const int64_t rows = (20 + what->size) * s->staging.scale;
    add_input(s, what->type, rows, 70, 0, 99);
    add_output(s, what->type == RIDGE_F64 ? RIDGE_F64 : RIDGE_F32, rows, 70);
    /* A large kernel may take an FFT, whose error is small only beside sums that do not cancel. */
    if (!what->text)
        add_input(s, RIDGE_I8, what->size, what->size, what->size > 15 ? 0 : -9, 9);
}

static ridge_status play_conv(scene *s, ridge_context *context) {
    const ridge_conv_options options = {sizeof options, .border = (ridge_border)s->scenario->form};
    if (!s->scenario->text)
        return ridge_conv(context, &s->arrays[0], &s->arrays[2], &s->arrays[1], &options);
    ridge_array kernel;
    RL_TRY(ridge_named_kernel(context, s->scenario->text, &kernel));
    RL_TRY(ridge_conv(context, &s->arrays[0], &kernel, &s->arrays[1], &options));
    return ridge_free(context, &kernel);
}

/* Each row of the matrix is a plane of 7 by 10. */
static ridge_array as_volume(ridge_array matrix) {
    const int64_t stride = matrix.strides[1];
    return (ridge_array){matrix.data,
                         matrix.type,
                         matrix.memory,
                         3,
                         {matrix.shape[0], 7, 10},
                         {matrix.strides[0], 10 * stride, stride}};
}

static void set_volume_filter(scene *s) {
    add_input(s, s->scenario->type, 6 * s->staging.scale, 70, 0, 99);
    add_output(s, s->scenario->type, 6 * s->staging.scale, 70);
}

/* With `form`, the kernel is separable. */
static ridge_status play_volume_conv(scene *s, ridge_context *context) {
    static const float weights[][8] = {{1, 2, 3, -4, 5, 6, 7, 8}, {1, 2, 3, 6, -2, -4, -6, -12}};
    const ridge_array image = as_volume(s->arrays[0]), out = as_volume(s->arrays[1]);
    const ridge_array kernel =
        ridge_dense(weights[s->scenario->form], RIDGE_F32, 3, (int64_t[]){2, 2, 2});
    const ridge_conv_options options = {sizeof options, .border = RIDGE_BORDER_WRAP,
                                        .axes = {3, {0, 1, 2}}};
    return ridge_conv(context, &image, &kernel, &out, &options);
}

/* `form` is the aggregate. A `size` of 0 stands for a footprint. */
static ridge_status play_window(scene *s, ridge_context *context) {
    const ridge_array cross =
        ridge_matrix((const uint8_t[]){0, 1, 0, 1, 1, 1, 0, 1, 0}, RIDGE_U8, 3, 3);
    const int64_t size = s->scenario->size;
    const ridge_window_options options = {sizeof options, .lengths = {size, size},
                                          .footprint = size ? NULL : &cross};
    return ridge_window(context, &s->arrays[0], (ridge_aggregate)s->scenario->form, &s->arrays[1],
                        &options);
}

static void set_pair(scene *s) {
    for (int i = 0; i < 2; i++)
        add_input(s, s->scenario->type, 24 * s->staging.scale, 40, 0, 255);
}

static ridge_status play_squared_error(scene *s, ridge_context *context) {
    double mean;
    RL_TRY(ridge_squared_error(context, &s->arrays[0], &s->arrays[1], &mean));
    note(s, mean);
    return RIDGE_OK;
}

static ridge_ssim_options ssim_options(const scene *s) {
    return (ridge_ssim_options){sizeof(ridge_ssim_options), (ridge_ssim_like)s->scenario->form,
                                .range = 255};
}

static void set_ssim(scene *s) {
    const ridge_ssim_options options = ssim_options(s);
    ridge_array map;
    add_input(s, s->scenario->type, 24 * s->staging.scale, 40, 0, 255);
    add_input(s, s->scenario->type, 24 * s->staging.scale, 40, 0, 255);
    assert_ok(s->keeper, ridge_ssim_shape(s->keeper, s->originals, &map, &options));
    add_output(s, map.type, map.shape[0], map.shape[1]);
}

static ridge_status play_ssim(scene *s, ridge_context *context) {
    const ridge_ssim_options options = ssim_options(s);
    ridge_ssim_result result = {.size = sizeof result};
    const ridge_array *map = s->scenario->size ? &s->arrays[2] : NULL;
    RL_TRY(ridge_ssim(context, &s->arrays[0], &s->arrays[1], map, &result, &options));
    note(s, result.ssim);
    note(s, result.squared_error);
    return RIDGE_OK;
}

/* The size is the window's, and the form the border. */
static void set_loss(scene *s) {
    const scenario *what = s->scenario;
    const int64_t rows = 16 * s->staging.scale;
    for (int i = 0; i < 2; i++)
        add_input(s, what->type, rows, 18, 0, 255);
    add_output(s, what->type == RIDGE_F64 ? RIDGE_F64 : RIDGE_F32, rows, 18);
    add_output(s, RIDGE_F64, 1, 1);
}

static ridge_status play_loss_over(scene *s, ridge_context *context, const ridge_array *arrays,
                                   ridge_ssim_options options) {
    const double weight = 1 / (double)(s->scenario->size * s->scenario->size);
    const ridge_array box = {
        (void *)&weight, RIDGE_F64, .ndim = 2, {s->scenario->size, s->scenario->size}};
    options.size = sizeof options;
    options.window = &box;
    options.border = (ridge_border)s->scenario->form;
    options.range = 255;
    const ridge_ssim_outputs outputs = {sizeof outputs, &s->arrays[3], .gradient_a = &arrays[2]};
    return ridge_ssim_loss(context, &arrays[0], &arrays[1], NULL, &outputs, &options);
}

static ridge_status play_loss(scene *s, ridge_context *context) {
    return play_loss_over(s, context, s->arrays, (ridge_ssim_options){0});
}

static ridge_status play_scales(scene *s, ridge_context *context) {
    return play_loss_over(s, context, s->arrays, (ridge_ssim_options){.scales = 2});
}

/* Every eight rows are a slice. */
static ridge_status play_volume(scene *s, ridge_context *context) {
    ridge_array volumes[3];
    for (int i = 0; i < RL_COUNT(volumes); i++) {
        const ridge_array *m = &s->arrays[i];
        volumes[i] = (ridge_array){m->data,
                                   m->type,
                                   m->memory,
                                   3,
                                   {m->shape[0] / 8, 8, m->shape[1]},
                                   {8 * m->strides[0], m->strides[0], m->strides[1]}};
    }
    return play_loss_over(s, context, volumes, (ridge_ssim_options){.volume = true});
}

static void set_filter_gradient(scene *s) {
    add_input(s, RIDGE_F32, 20 * s->staging.scale, 30, -9, 9);
    add_input(s, RIDGE_F32, 20 * s->staging.scale, 30, -9, 9);
    add_output(s, RIDGE_F32, 20 * s->staging.scale, 30);
    add_output(s, RIDGE_F32, 2, 3);
}

static ridge_status play_filter_gradient(scene *s, ridge_context *context) {
    const ridge_array kernel = ridge_matrix((const float[]){1, 2, 3, -4, 5, 6}, RIDGE_F32, 2, 3);
    const ridge_conv_options options = {sizeof options, .border = RIDGE_BORDER_WRAP};
    return ridge_conv_gradient(context, &s->arrays[0], &kernel, &s->arrays[1], &s->arrays[2],
                               &s->arrays[3], &options);
}

/* ---- Meshes ---- */

enum { CORNERS, INDEXED };

/* A soup of triangles, so it has edges to count. The output has `size` columns. */
static void set_mesh(scene *s) {
    const scenario *what = s->scenario;
    const int64_t triangles = 100 * s->staging.scale;
    add_output(s, what->type, triangles, what->size);
    if (what->form == CORNERS) {
        add_input(s, what->type, triangles, 9, -3, 3);
    } else {
        add_input(s, RIDGE_I32, triangles, 3, 0, 49);
        add_input(s, what->type, 50, 3, -9, 9);
    }
}

static ridge_mesh mesh_of(const scene *s) {
    const ridge_array *arrays = s->arrays;
    return s->scenario->form == CORNERS
               ? (ridge_mesh){sizeof(ridge_mesh), .corners = &arrays[1]}
               : (ridge_mesh){sizeof(ridge_mesh), .indices = &arrays[1], .vertices = &arrays[2]};
}

static ridge_status play_tetrahedra(scene *s, ridge_context *context) {
    const ridge_mesh mesh = mesh_of(s);
    ridge_tetrahedra_result result = {.size = sizeof result};
    const bool has_sums = s->scenario->form == INDEXED;
    RL_TRY(ridge_tetrahedra(context, &mesh, &s->arrays[0], has_sums ? &result : NULL, NULL));
    note(s, result.absolute_sum);
    return RIDGE_OK;
}

static void note_properties(scene *s, const ridge_mesh_properties *properties) {
    note(s, properties->area);
    note(s, properties->signed_sum);
    note(s, (double)properties->boundary_edges);
    note(s, (double)properties->miswound_edges);
}

static ridge_status play_measure(scene *s, ridge_context *context) {
    const ridge_mesh mesh = mesh_of(s);
    ridge_mesh_properties properties = {.size = sizeof properties};
    RL_TRY(ridge_mesh_measure(context, &mesh, &properties, NULL));
    note_properties(s, &properties);
    return RIDGE_OK;
}

static ridge_status play_pieces(scene *s, ridge_context *context) {
    const ridge_mesh mesh = mesh_of(s);
    ridge_mesh_sums piece = {.size = sizeof piece}, sums = piece;
    ridge_mesh_properties properties = {.size = sizeof properties};
    RL_TRY(ridge_mesh_add(context, &mesh, &piece));
    RL_TRY(ridge_mesh_merge(context, &piece, &sums));
    RL_TRY(ridge_mesh_finish(context, &sums, &mesh, &properties, NULL));
    note_properties(s, &properties);
    return RIDGE_OK;
}

static ridge_status play_repair(scene *s, ridge_context *context) {
    const ridge_mesh mesh = mesh_of(s);
    const ridge_repair_options options = {sizeof options, .weld = 2, .reorient = true};
    ridge_repair_result result = {.size = sizeof result};
    RL_TRY(ridge_mesh_repair(context, &mesh, &s->arrays[0], &result, &options));
    note(s, (double)result.welded_vertices);
    return RIDGE_OK;
}

/* ---- Products ---- */

enum { TRANSPOSED = 1, ACCUMULATED = 2, BY_ROWS = 4 };

/* The matrix has `size` columns. */
static void set_product(scene *s) {
    const scenario *what = s->scenario;
    const int64_t shape[] = {(what->size > 1000 ? 2 : 48) * s->staging.scale, what->size};
    const bool is_exact = what->type < RIDGE_F32, transposed = what->form & TRANSPOSED;
    add_input(s, what->type, shape[0], shape[1], 0, 9);
    add_input(s, is_exact ? RIDGE_I32 : what->type, shape[!transposed], 0, -9, 9);
    add_output(s, is_exact ? RIDGE_I64 : what->type, shape[transposed], 0);
}

static ridge_status play_product(scene *s, ridge_context *context) {
    const int64_t form = s->scenario->form;
    const ridge_matvec_options options = {sizeof options, .transpose = form & TRANSPOSED,
                                          .beta = form & ACCUMULATED};
    const ridge_array *a = &s->arrays[0];
    if (!(form & BY_ROWS))
        return ridge_matvec(context, a, &s->arrays[1], &s->arrays[2], &options);
    const void **rows = malloc((size_t)a->shape[0] * sizeof *rows);
    for (int64_t i = 0; i < a->shape[0]; i++)
        rows[i] = (char *)a->data + i * a->strides[0];
    const ridge_row_pointers pointers = {rows, a->type, a->shape[0], a->shape[1]};
    const ridge_status status =
        ridge_matvec_rows(context, &pointers, &s->arrays[1], &s->arrays[2], &options);
    free(rows);
    return status;
}

/* Two eigenvalues, and so two iterations. */
static void set_system(scene *s) {
    const int64_t order = 10 + 2 * s->staging.scale;
    const ridge_array *a = add_input(s, s->scenario->type, order, order, 1, 1);
    for (int64_t i = 0; i < order; i++)
        set_element(a, (int64_t[]){i, i}, 8);
    add_input(s, RIDGE_I16, order, 0, -99, 99);
    add_output(s, RIDGE_F64, order, 0);
}

static ridge_status play_solve(scene *s, ridge_context *context) {
    const ridge_solve_options options = {sizeof options, .max_iter = 2};
    ridge_solve_result result = {.size = sizeof result};
    RL_TRY(ridge_solve(context, &s->arrays[0], &s->arrays[1], &s->arrays[2], &result, &options));
    note(s, result.outcome);
    return RIDGE_OK;
}

/* The arrays are the rows, the columns, the values and the result. The vector is the first values.
 * Row 0 has an entry in every column, and the others have repeats beside the diagonal. */
static void set_sparse(scene *s) {
    const int64_t order = 130 + s->staging.scale, each = s->scenario->size, count = order * each;
    const bool is_csr = s->scenario->form == RIDGE_SPARSE_CSR;
    const ridge_array *rows = add_input(s, RIDGE_I32, is_csr ? order + 1 : count, 0, 0, 0);
    const ridge_array *columns = add_input(s, RIDGE_I64, count, 0, 0, 0);
    add_input(s, s->scenario->type, count, 0, 1, 9);
    add_output(s, s->scenario->type == RIDGE_I32 ? RIDGE_I64 : RIDGE_F64, order, 0);
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = rl_max(i - order, 0) / (each - 1);
        set_element(columns, &i, (double)(i < order ? i : rl_max(row - (i % 8 == 0), 0)));
        set_element(rows, is_csr ? (int64_t[]){row + 1} : &i, (double)(is_csr ? i + 1 : row));
    }
}

static ridge_sparse sparse_of(const scene *s, ridge_array *vector) {
    const int64_t order = s->arrays[3].shape[0];
    *vector = s->arrays[2];
    vector->shape[0] = order;
    return (ridge_sparse){sizeof(ridge_sparse), s->scenario->form, {order, order},
                          s->arrays[0],         s->arrays[1],      s->arrays[2]};
}

static ridge_status play_sparse(scene *s, ridge_context *context) {
    ridge_array x;
    const ridge_sparse a = sparse_of(s, &x);
    const ridge_matvec_options options = {sizeof options, .beta = x.type == RIDGE_I32 ? 0 : 2};
    return ridge_sparse_matvec(context, &a, &x, &s->arrays[3], &options);
}

static ridge_status play_analysed(scene *s, ridge_context *context) {
    ridge_array x;
    ridge_sparse a = sparse_of(s, &x);
    const ridge_matvec_options options = {sizeof options, .transpose = 1};
    RL_TRY(ridge_sparse_analyse(context, &a, NULL));
    const ridge_status status = ridge_sparse_matvec(context, &a, &x, &s->arrays[3], &options);
    const ridge_status freed = ridge_sparse_free(context, &a);
    return status ? status : freed;
}

static ridge_status play_bicgstab(scene *s, ridge_context *context) {
    ridge_array b;
    const ridge_sparse a = sparse_of(s, &b);
    const ridge_solve_options options = {sizeof options, .max_iter = 1,
                                         .method = RIDGE_METHOD_BICGSTAB};
    ridge_solve_result result = {.size = sizeof result};
    RL_TRY(ridge_sparse_solve(context, &a, &b, &s->arrays[3], &result, &options));
    note(s, result.outcome);
    return RIDGE_OK;
}

/* ---- Tables ---- */

enum { OWN_MEMORY, INTO, STREAMED, WITH_TEXT };

static void set_table(scene *s) {
    const int64_t rows = 600 * s->staging.scale;
    add_input(s, RIDGE_I32, rows, 0, -99, 99);
    add_input(s, RIDGE_U8, rows, 0, 0, 255);
    add_output(s, RIDGE_I64, rows, 0);
}

static ridge_column column_of(const char *name, const ridge_array *array) {
    return (ridge_column){name, .type = array->type, array->data, array->strides[0]};
}

/* The input has the columns a and b, and the output has a. It must stay where it is. */
typedef struct tables {
    ridge_column columns[3];
    ridge_table in, out;
} tables;

static void describe_tables(const scene *s, tables *t) {
    const ridge_array *arrays = s->arrays;
    *t = (tables){
        {column_of("a", &arrays[0]), column_of("b", &arrays[1]), column_of("a", &arrays[2])},
        {sizeof t->in, arrays->shape[0], 2, t->columns, arrays->memory},
        {sizeof t->out, arrays->shape[0], 1, t->columns + 2, arrays->memory}};
}

static ridge_status note_table(scene *s, ridge_context *context, const ridge_table *table) {
    for (int64_t i = 0; i < table->column_count; i++) {
        const ridge_column *column = &table->columns[i];
        if (column->form != RIDGE_FORM_NUMBER)
            continue;
        ridge_array array = ridge_dense(column->data, column->type, 1, &table->rows);
        array.memory = table->memory;
        RL_TRY(note_array(s, context, &array));
    }
    return RIDGE_OK;
}

static ridge_status run_stream(scene *s, ridge_context *context, ridge_query *query, tables *t) {
    ridge_query_result result = {.size = sizeof result};
    RL_TRY(ridge_query_then(query, "GET a, b FROM input ORDER BY b DESC, a LIMIT 50"));
    RL_TRY(ridge_query_feed(query, &t->in, &result, NULL));
    RL_TRY(ridge_query_feed(query, &t->in, &result, NULL));
    RL_TRY(ridge_query_finish(query, &result, NULL));
    return note_table(s, context, result.table);
}

static ridge_status run_query(scene *s, ridge_context *context, ridge_query *query, tables *t) {
    const int64_t form = s->scenario->form;
    RL_TRY(ridge_query_set_integer(query, "least", 5));
    RL_TRY(ridge_query_set_text(query, "word", (ridge_text){"7", 1}));
    if (form == STREAMED)
        return run_stream(s, context, query, t);
    ridge_query_result result = {.size = sizeof result};
    const ridge_query_options options = {sizeof options, .into = form == INTO ? &t->out : NULL};
    RL_TRY(ridge_query_run(query, &t->in, &result, &options));
    note(s, (double)result.rows);
    return form == INTO ? RIDGE_OK : note_table(s, context, result.table);
}

static ridge_status play_query(scene *s, ridge_context *context) {
    tables t;
    describe_tables(s, &t);
    ridge_text *words = NULL;
    if (s->scenario->form == WITH_TEXT) {
        words = malloc((size_t)t.in.rows * sizeof *words);
        for (int64_t i = 0; i < t.in.rows; i++)
            words[i] = (ridge_text){&"0123456789"[i % 9], 1 + i % 2};
        t.columns[1] = (ridge_column){"b", RIDGE_FORM_TEXT, .data = words};
    }
    ridge_query *query;
    ridge_status status = ridge_query_parse(context, s->scenario->text, &query);
    if (!status)
        status = run_query(s, context, query, &t);
    ridge_query_free(query);
    free(words);
    return status;
}

static ridge_status play_table_copy(scene *s, ridge_context *context) {
    tables t;
    describe_tables(s, &t);
    return ridge_table_copy(context, &t.in, &t.out);
}

/* ---- Expressions ---- */

static void set_map(scene *s) {
    const int64_t rows = 20 * s->staging.scale;
    add_input(s, RIDGE_F32, rows, 30, -99, 99);
    add_input(s, RIDGE_F32, 30, 0, -99, 99);
    add_output(s, RIDGE_F32, rows, 30);
}

/* The output is an argument too. A reduction goes to its first element. */
static ridge_status play_map(scene *s, ridge_context *context) {
    const ridge_argument arguments[] = {
        {"a", s->arrays[0]}, {"b", s->arrays[1]}, {"out", s->arrays[2]}};
    ridge_argument out;
    ridge_query *expression;
    RL_TRY(ridge_map_parse(context, s->scenario->text, &expression));
    ridge_status status = ridge_map_shape(expression, arguments, RL_COUNT(arguments), &out);
    if (!status) {
        ridge_array target = s->arrays[2];
        target.ndim = out.array.ndim;
        status = ridge_map(expression, arguments, RL_COUNT(arguments), &target);
    }
    ridge_query_free(expression);
    return status;
}

/* With `size` steps, and `form` for the border. */
static ridge_status play_steps(scene *s, ridge_context *context) {
    const ridge_argument arguments[] = {{"a", s->arrays[0]}, {"b", s->arrays[1]}};
    const ridge_map_options options = {sizeof options, (ridge_border)s->scenario->form,
                                       .update = &arguments->name, 1, s->scenario->size};
    ridge_query *expression;
    RL_TRY(ridge_map_parse(context, s->scenario->text, &expression));
    const ridge_status status =
        ridge_map_run(expression, arguments, RL_COUNT(arguments), &s->arrays[2], 1, &options);
    ridge_query_free(expression);
    return status;
}

/* ---- Arrow ---- */

/* A stream of one batch. */
typedef struct exported {
    struct ArrowSchema schema;
    struct ArrowArray array;
} exported;

static int give_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    exported *from = stream->private_data;
    *schema = from->schema;
    from->schema.release = NULL;
    return 0;
}

static int give_batch(struct ArrowArrayStream *stream, struct ArrowArray *array) {
    exported *from = stream->private_data;
    *array = from->array;
    from->array.release = NULL;
    return 0;
}

static void end_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static void release_exported(exported *e) {
    if (e->schema.release)
        e->schema.release(&e->schema);
    if (e->array.release)
        e->array.release(&e->array);
}

static ridge_status draw_on(exported *in, ridge_query *query, exported *out) {
    struct ArrowArrayStream input = {give_schema, give_batch, NULL, end_stream, in}, output;
    RL_TRY(ridge_query_arrow(query, &input, &output));
    int error = output.get_schema(&output, &out->schema);
    if (!error)
        error = output.get_next(&output, &out->array);
    output.release(&output);
    return !error             ? RIDGE_OK
           : error == ENOMEM  ? RIDGE_ERROR_MEMORY
           : error == ENODEV  ? RIDGE_ERROR_NO_GPU
           : error == ENOBUFS ? RIDGE_ERROR_GPU_MEMORY
           : error == ENXIO   ? RIDGE_ERROR_GPU
                              : RIDGE_ERROR_ARGUMENT;
}

static ridge_status play_arrow(scene *s, ridge_context *context) {
    tables t;
    describe_tables(s, &t);
    exported in = {0}, out = {0};
    ridge_query *query = NULL;
    ridge_table *result = NULL;
    ridge_status status = ridge_table_to_arrow(context, &t.in, &in.schema, &in.array);
    if (!status)
        status = ridge_query_parse(context, s->scenario->text, &query);
    if (!status)
        status = draw_on(&in, query, &out);
    if (!status)
        status = ridge_table_from_arrow(context, &out.schema, &out.array, &result);
    if (!status)
        status = note_table(s, context, result);
    ridge_table_free(context, result);
    ridge_query_free(query);
    release_exported(&in);
    release_exported(&out);
    return status;
}

#define CONV(name, ...)                                                                            \
    { "conv, " name, set_conv, play_conv, __VA_ARGS__ }
#define SSIM(name, ...)                                                                            \
    { "ssim, " name, set_ssim, play_ssim, __VA_ARGS__ }
#define PRODUCT(name, ...)                                                                         \
    { "matvec, " name, set_product, play_product, __VA_ARGS__ }
#define QUERY(name, ...)                                                                           \
    { "query, " name, set_table, play_query, __VA_ARGS__ }

const scenario scenarios[] = {
    {"copy", set_copy, play_copy},
    CONV("3x3", 0, RIDGE_I16, 3, RIDGE_BORDER_WRAP),
    CONV("named", 0, RIDGE_U8, 5, RIDGE_BORDER_MIRROR, "gaussian:5:1"),
    CONV("f32", ANOTHER_KERNEL, RIDGE_F32, 5),
    CONV("f64", ANOTHER_KERNEL, RIDGE_F64, 7, RIDGE_BORDER_REPLICATE),
    CONV("f64 15x15", ANOTHER_KERNEL, RIDGE_F64, 15),
    CONV("19x19", ANOTHER_KERNEL, RIDGE_U8, 19, RIDGE_BORDER_SYMMETRIC),
    CONV("47x47", ANOTHER_KERNEL | LARGE_PIECES, RIDGE_F32, 47, RIDGE_BORDER_REPLICATE),
    CONV("long separable", ANOTHER_KERNEL, RIDGE_F64, 21, 0, "gaussian:21:4"),
    {"conv, volume", set_volume_filter, play_volume_conv, 0, RIDGE_F32},
    {"conv, passes", set_volume_filter, play_volume_conv, 0, RIDGE_I32, .form = true},
    {"window, open", set_volume_filter, play_window, 0, RIDGE_U8, 0, RIDGE_WINDOW_OPEN},
    {"window, median", set_volume_filter, play_window, ANOTHER_KERNEL, RIDGE_F32, 3,
     RIDGE_WINDOW_MEDIAN},
    {"window, sum", set_volume_filter, play_window, ANOTHER_KERNEL, RIDGE_I16, 6, RIDGE_WINDOW_SUM},
    {"squared error", set_pair, play_squared_error, LARGE_PIECES, RIDGE_U8},
    SSIM("with a map", LARGE_PIECES, RIDGE_U8, true),
    SSIM("f32", ANOTHER_KERNEL | LARGE_PIECES, RIDGE_F32, false, RIDGE_LIKE_MATLAB),
    SSIM("f64", ANOTHER_KERNEL | LARGE_PIECES, RIDGE_F64, true, RIDGE_LIKE_SKIMAGE),
    SSIM("strided", ANOTHER_KERNEL | LARGE_PIECES, RIDGE_U8, false, RIDGE_LIKE_FFMPEG),
    {"ssim loss", set_loss, play_loss, LARGE_PIECES, RIDGE_F32, 7, RIDGE_BORDER_VALID},
    {"ssim loss, scales", set_loss, play_scales, ANOTHER_KERNEL | LARGE_PIECES, RIDGE_U8, 3,
     RIDGE_BORDER_MIRROR},
    {"ssim loss, volume", set_loss, play_volume, ANOTHER_KERNEL | LARGE_PIECES, RIDGE_F64, 2,
     RIDGE_BORDER_ZERO},
    {"filter's gradient", set_filter_gradient, play_filter_gradient, LARGE_PIECES},
    {"tetrahedra", set_mesh, play_tetrahedra, LARGE_PIECES, RIDGE_F32, 0, CORNERS},
    {"tetrahedra, indexed", set_mesh, play_tetrahedra, LARGE_PIECES, RIDGE_F64, 0, INDEXED},
    {"mesh measure", set_mesh, play_measure, LARGE_PIECES, RIDGE_F64, 0, CORNERS},
    {"mesh in pieces", set_mesh, play_pieces, LARGE_PIECES, RIDGE_F32, 0, INDEXED},
    {"mesh repair", set_mesh, play_repair, 0, RIDGE_F64, 9, INDEXED},
    PRODUCT("exact", 0, RIDGE_I32, 50),
    PRODUCT("accumulated", 0, RIDGE_F32, 50, ACCUMULATED),
    PRODUCT("long lines", 0, RIDGE_F64, 4500, ACCUMULATED),
    PRODUCT("by rows", HOST_ONLY, RIDGE_I32, 50, BY_ROWS),
    PRODUCT("bytes", ANOTHER_KERNEL, RIDGE_U8, 300),
    PRODUCT("bytes transposed", ANOTHER_KERNEL, RIDGE_U8, 300, TRANSPOSED),
    PRODUCT("exact transposed", ANOTHER_KERNEL, RIDGE_I64, 300, TRANSPOSED),
    PRODUCT("f32 transposed", ANOTHER_KERNEL, RIDGE_F32, 300, TRANSPOSED),
    PRODUCT("f64 transposed", ANOTHER_KERNEL, RIDGE_F64, 300, TRANSPOSED),
    {"solve", set_system, play_solve, LARGE_PIECES, RIDGE_F32},
    {"sparse", set_sparse, play_sparse, 0, RIDGE_F64, 9, RIDGE_SPARSE_CSR},
    {"sparse, exact", set_sparse, play_sparse, 0, RIDGE_I32, 9, RIDGE_SPARSE_COO},
    {"sparse, analysed", set_sparse, play_analysed, 0, RIDGE_F32, 60, RIDGE_SPARSE_CSR},
    {"sparse solve", set_sparse, play_bicgstab, 0, RIDGE_F64, 80, RIDGE_SPARSE_COO},
    QUERY("filter", .text = "GET a, b FROM input WHEN a > least"),
    QUERY("into", .form = INTO, "GET a * b AS a FROM input WHEN a > least"),
    QUERY("reduce", .text = "GET sum(a), max(b), count(*) FROM input"),
    QUERY("group", .text = "GET b, sum(a), count(*) FROM input WHEN a > least GROUP BY b"),
    QUERY("statistics", .text = "GET DISTINCT stddev(a), median(a), count(DISTINCT a) FROM input "
                                "GROUP BY b HAVING b > 3"),
    QUERY("sort", .text = "GET a, b FROM input WHEN a > least ORDER BY b OFFSET 2"),
    QUERY("sort a stream", .form = STREAMED, "GET a, b FROM input WHEN a > least"),
    QUERY("text", HOST_ONLY, .form = WITH_TEXT,
          "GET b, sum(a), max(upper(b)) FROM input WHEN b != word GROUP BY b ORDER BY b"),
    {"table copy", set_table, play_table_copy},
    {"map", set_map, play_map, .text = "a * b + out"},
    {"map, reduced", set_map, play_map, LARGE_PIECES, .text = "max(a * b)"},
    {"map, along axes", set_map, play_map, LARGE_PIECES,
     .text = "a - max(a * b, axis=1, keepdims=true) + sum(a, axis=0)"},
    {"map, steps", set_map, play_steps, 0, RIDGE_F32, 5, RIDGE_BORDER_WRAP,
     "t = a[0,1] + b; t[-1,0] - a[1,-1]"},
    {"map, steps that reduce", set_map, play_steps, ANOTHER_KERNEL, RIDGE_F32, 3, RIDGE_BORDER_KEEP,
     "a[1,0] - min(a + b, axis=1, keepdims=true)"},
    {"Arrow", set_table, play_arrow, HOST_ONLY, .text = "GET a, b FROM input WHEN a > 5"},
    {NULL},
};
