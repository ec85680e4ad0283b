/* ridge_matvec: checks the arguments and runs the product's jobs. */
#include "cpu/detect.h"
#include "ops/matvec/product.h"

#include <inttypes.h>

ridge_status rl_as_vector(ridge_context *context, const char *name, const ridge_array *given,
                          ridge_array *vector) {
    RL_TRY(rl_check_shape(context, name, given));
    if (given->ndim != 1 && (given->ndim != 2 || (given->shape[0] != 1 && given->shape[1] != 1)))
        return RL_REFUSE(context, "%s is %s, but must be a vector: one row or one column", name,
                         rl_format_shape(given).text);
    const int axis = given->ndim == 2 && given->shape[0] == 1;
    *vector = (ridge_array){given->data, given->type,          given->memory,
                            1,           {given->shape[axis]}, {given->strides[axis]}};
    return RIDGE_OK;
}

static ridge_status check_length(ridge_context *context, const char *name,
                                 const ridge_array *vector, const rl_product *product, int axis) {
    const int64_t needed = product->matrix.shape[axis != product->transpose];
    if (vector->shape[0] == needed)
        return RIDGE_OK;
    return RL_REFUSE(context, "%s has length %" PRId64 ", but the %s matrix%s needs %" PRId64, name,
                     vector->shape[0], rl_format_shape(&product->matrix).text,
                     product->transpose ? ", transposed," : "", needed);
}

static ridge_status read_matrix(ridge_context *context, const ridge_array *a, rl_product *product) {
    RL_TRY(rl_check_shape(context, "a", a));
    if (a->ndim != 2)
        return RL_REFUSE(context, "a is %s, but a matrix has two axes", rl_format_shape(a).text);
    product->matrix = *a;
    return RIDGE_OK;
}

/* Checks all else that the description of y depends on. */
static ridge_status read_inputs(ridge_context *context, const ridge_array *x,
                                const ridge_matvec_options *given, rl_product *product) {
    ridge_matvec_options options;
    RL_TRY(rl_read_sized(context, "options", &options, sizeof options, given));
    product->transpose = options.transpose;
    product->alpha = options.has_alpha || options.alpha != 0 ? options.alpha : 1;
    product->beta = options.beta;
    RL_TRY(rl_as_vector(context, "x", x, &product->x));
    return check_length(context, "x", &product->x, product, 1);
}

ridge_status rl_describe_y(ridge_context *context, const ridge_array *x,
                           const ridge_matvec_options *options, rl_product *product,
                           ridge_array *y) {
    if (!y)
        return RL_REFUSE(context, "y is NULL");
    RL_TRY(read_inputs(context, x, options, product));
    const ridge_type a = product->matrix.type;
    const ridge_type type = rl_is_integer(a) && rl_is_integer(x->type) ? RIDGE_I64
                            : a == RIDGE_F32 && x->type == RIDGE_F32   ? RIDGE_F32
                                                                       : RIDGE_F64;
    *y = ridge_dense(NULL, type, 1, &product->matrix.shape[product->transpose]);
    y->memory = product->x.memory;
    return RIDGE_OK;
}

ridge_status ridge_matvec_shape(ridge_context *context, const ridge_array *a, const ridge_array *x,
                                ridge_array *y, const ridge_matvec_options *options) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    rl_product product;
    RL_TRY(read_matrix(context, a, &product));
    return rl_describe_y(context, x, options, &product, y);
}

static ridge_status check_types(ridge_context *context, const rl_product *product) {
    const ridge_type a = product->matrix.type, x = product->x.type, y = product->y.type;
    if (!rl_is_integer(y))
        return RIDGE_OK;
    if (y != RIDGE_I32 && y != RIDGE_I64)
        return RL_REFUSE(context, "y is %s, but a result is i32, i64, f32 or f64",
                         ridge_type_name(y));
    if (!rl_is_integer(a) || !rl_is_integer(x))
        return RL_REFUSE(context,
                         "an %s result needs integer inputs, but the matrix is %s and x %s",
                         ridge_type_name(y), ridge_type_name(a), ridge_type_name(x));
    if (product->alpha != 1 || product->beta != 0)
        return RL_REFUSE(context, "alpha and beta need a y of f32 or f64, but it is %s",
                         ridge_type_name(y));
    return RIDGE_OK;
}

ridge_status rl_read_product(ridge_context *context, const ridge_array *x, const ridge_array *y,
                             const ridge_matvec_options *options, rl_product *product) {
    RL_TRY(read_inputs(context, x, options, product));
    RL_TRY(rl_as_vector(context, "y", y, &product->y));
    RL_TRY(check_length(context, "y", &product->y, product, 0));
    RL_TRY(check_types(context, product));
    RL_TRY(rl_check_input(context, "x", x));
    RL_TRY(rl_check_output(context, "y", y));
    return rl_check_apart(context, "y", &product->y, "x", &product->x);
}

/* Leaves beta * y, as the product with one column of zeros. */
static void drop_terms(rl_product *product) {
    static const uint8_t zero = 0;
    product->matrix = (ridge_array){(void *)&zero, RIDGE_U8, RIDGE_MEMORY_HOST, 2,
                                    .shape = {product->y.shape[0], 1}};
    product->x = ridge_dense(&zero, RIDGE_U8, 1, (int64_t[]){1});
    product->rows = NULL;
    product->transpose = false;
    product->alpha = 1;
}

/* The reference needs y as it was. */
static ridge_status keep_old_y(ridge_context *context, rl_job *outline) {
    ridge_array *old = &outline->operands[RL_PRODUCT_EXTRA].array;
    const ridge_array y = *old;
    RL_TRY(rl_reserve(context, &context->operation_scratch, rl_dense_bytes(&y)));
    old->data = context->operation_scratch.data;
    old->memory = RIDGE_MEMORY_HOST;
    rl_make_dense(old);
    return rl_transfer(context, "y", &y, old);
}

static ridge_status run_steps(ridge_context *context, rl_product *product, rl_job *outline) {
    RL_TRY(rl_start(context, outline, 1));
    if (context->settings.verify && product->beta != 0)
        RL_TRY(keep_old_y(context, outline));
    const ridge_array partials = rl_cut_product(context, product);
    /* Describing the job again would be a tenth of a small call. */
    if (product->blocks == 1 && !context->settings.verify) {
        rl_prepare_blocks(outline);
        return rl_step(context, outline);
    }
    if (product->blocks > 1)
        context->call.progress_to = 0.99;
    rl_product_jobs jobs;
    rl_make_product_jobs(product, &partials, &jobs);
    return rl_step(context, &jobs.blocks.job);
}

ridge_status rl_run_product(ridge_context *context, rl_product *product) {
    if (!product->y.shape[0])
        return RIDGE_OK;
    if (!product->x.shape[0] || product->alpha == 0)
        drop_terms(product);
    RL_TRY(rl_detect_isa(context));
    rl_plan_product(product);
    rl_product_job outline;
    rl_outline_product(product, &outline);
    return rl_finish(context, run_steps(context, product, &outline.job), &outline.job);
}

ridge_status ridge_matvec(ridge_context *context, const ridge_array *a, const ridge_array *x,
                          const ridge_array *y, const ridge_matvec_options *options) {
    RL_TRY(rl_begin(context, "matvec"));
    rl_product product = {0};
    RL_TRY(read_matrix(context, a, &product));
    RL_TRY(rl_read_product(context, x, y, options, &product));
    RL_TRY(rl_check_input(context, "a", a));
    RL_TRY(rl_check_apart(context, "y", &product.y, "a", a));
    return rl_run_product(context, &product);
}

static ridge_status check_rows(ridge_context *context, const ridge_row_pointers *a,
                               const ridge_array *y) {
    if (!a->data)
        return RL_REFUSE(context, "a->data is NULL");
    const int64_t y_span = (y->shape[0] - 1) * y->strides[0];
    const uintptr_t y_low = (uintptr_t)y->data + (uintptr_t)rl_min(y_span, 0);
    const uintptr_t y_end = y_low + (uintptr_t)(rl_abs(y_span) + ridge_type_size(y->type));
    const uintptr_t row_bytes = (uintptr_t)(a->columns * ridge_type_size(a->type));
    for (int64_t i = 0; i < a->rows; i++) {
        const uintptr_t address = (uintptr_t)a->data[i];
        if (!address)
            return RL_REFUSE(context, "a->data[%" PRId64 "] is NULL", i);
        if (address < y_end && y_low < address + row_bytes) {
            const ridge_array row = ridge_matrix(a->data[i], a->type, 1, a->columns);
            RL_TRY(rl_check_apart(context, "y", y, "a row of a", &row));
        }
    }
    return RIDGE_OK;
}

ridge_status ridge_matvec_rows(ridge_context *context, const ridge_row_pointers *a,
                               const ridge_array *x, const ridge_array *y,
                               const ridge_matvec_options *options) {
    RL_TRY(rl_begin(context, "matvec"));
    if (!a)
        return RL_REFUSE(context, "a is NULL");
    const ridge_array packed = ridge_matrix(NULL, a->type, a->rows, a->columns);
    rl_product product = {.rows = a->data};
    RL_TRY(read_matrix(context, &packed, &product));
    RL_TRY(rl_read_product(context, x, y, options, &product));
    if (rl_element_count(&packed)) {
        RL_TRY(check_rows(context, a, &product.y));
        product.matrix.data = (void *)a->data[0];
    }
    return rl_run_product(context, &product);
}
