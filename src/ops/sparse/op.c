/* ridge_sparse_matvec: checks the arguments, chooses the way, and brings the arrays together. */
#include "cpu/detect.h"
#include "ops/sparse/resident.h"
#include "ops/sparse/sparse.h"

typedef struct sparse_product {
    ridge_context *context;
    rl_product form;     /* The vectors and the options. */
    ridge_sparse a;      /* Already transposed, if that is asked for. */
    const rl_side *side; /* NULL unless `a` is laid out. */
    ridge_sparse sorted; /* For this call. */
    /* Set once the old y is no longer whole, so that the CPU cannot start again. */
    ridge_status loss;
} sparse_product;

static const rl_slices *slices_of(const sparse_product *p) {
    return p->side && !rl_is_integer(p->form.y.type) ? &p->side->slices : NULL;
}

static bool is_within_reach(const ridge_context *context, const ridge_array *vector) {
    return (context->call.device == RIDGE_DEVICE_GPU) == (vector->memory == RIDGE_MEMORY_GPU);
}

static rl_sink sink_to(const rl_product *form, const ridge_array *y) {
    return (rl_sink){.data = y->data,
                     .old = form->beta != 0 ? y->data : NULL,
                     .stride = y->strides[0],
                     .old_stride = y->strides[0],
                     .alpha = form->alpha,
                     .beta = form->beta,
                     .type = y->type};
}

/* The type that the kernel takes x in. Slices also need it dense. */
static ridge_type factor_type(const sparse_product *p) {
    const rl_slices *slices = slices_of(p);
    if (!slices)
        return p->form.x.type;
    const bool all_f32 = p->form.matrix.type == RIDGE_F32 && slices->value_type == RIDGE_F32 &&
                         p->form.x.type == RIDGE_F32 && p->form.y.type == RIDGE_F32;
    return all_f32 ? RIDGE_F32 : RIDGE_F64;
}

static ridge_status multiply(sparse_product *p, const ridge_sparse *given, const ridge_array *x,
                             const ridge_array *y, const ridge_array *scratch) {
    ridge_context *context = p->context;
    const rl_sink sink = sink_to(&p->form, y);
    if (slices_of(p)) {
        rl_slices slices = *slices_of(p);
        RL_TRY(rl_bring(context, "a", &slices.words));
        return rl_multiply_slices(context, &slices, x, y, sink, scratch, NULL);
    }
    if (given->format != RIDGE_SPARSE_CSR)
        return rl_multiply_scattering(context, given, x, sink, scratch);
    ridge_sparse a = *given;
    RL_TRY(rl_bring(context, "a", &a.rows));
    RL_TRY(rl_bring(context, "a", &a.columns));
    RL_TRY(rl_bring(context, "a", &a.values));
    return rl_multiply_csr(context, &a, x, y, sink, scratch);
}

/* A download that failed halfway would have destroyed the y that beta needs. */
static ridge_status return_y(ridge_context *context, const ridge_array *near_y,
                             const rl_product *form) {
    if (form->beta == 0 || form->y.memory == RIDGE_MEMORY_GPU)
        return rl_transfer(context, "y", near_y, &form->y);
    ridge_array whole;
    RL_TRY(rl_mirror(context, "y", near_y, &whole));
    rl_copy_host(context, &whole, &form->y);
    rl_release_mirror(context, near_y, &whole);
    return RIDGE_OK;
}

static ridge_status run_steps(sparse_product *p) {
    ridge_context *context = p->context;
    const ridge_array *x = &p->form.x, *y = &p->form.y;
    const rl_slices *slices = slices_of(p);
    const ridge_sparse *a = p->side ? &p->side->integers : &p->a;
    /* A GPU could scatter only by atomic additions, whose order varies. */
    if (a->format != RIDGE_SPARSE_CSR && context->call.device == RIDGE_DEVICE_GPU) {
        RL_TRY(rl_sort_entries(context, a, &p->sorted));
        a = &p->sorted;
    }
    const bool copies_x = !is_within_reach(context, x) || x->type != factor_type(p) ||
                          (slices && x->strides[0] != rl_size_of(x->type));
    const bool copies_y = !is_within_reach(context, y);
    ridge_array temporaries[] = {rl_vector_like(factor_type(p), copies_x ? x->shape[0] : 0),
                                 rl_vector_like(y->type, copies_y ? y->shape[0] : 0),
                                 {0}};
    const ridge_array *near_x = copies_x ? &temporaries[0] : x;
    const ridge_array *near_y = copies_y ? &temporaries[1] : y;
    temporaries[2] = slices                          ? rl_vector_like(RIDGE_F64, slices->slot_count)
                     : a->format == RIDGE_SPARSE_CSR ? rl_csr_scratch(context, a)
                                                     : rl_scatter_scratch(near_y, p->form.beta);
    if (copies_x || copies_y || temporaries[2].shape[0])
        RL_TRY(rl_reachable_temporaries(context, temporaries, RL_COUNT(temporaries)));
    if (copies_x)
        RL_TRY(rl_convert_vector(context, "x", x, near_x));
    if (copies_y && p->form.beta != 0)
        RL_TRY(rl_transfer(context, "y", y, near_y));

    const int64_t launches = context->report.chunks;
    ridge_status status = multiply(p, a, near_x, near_y, &temporaries[2]);
    if (!status && (copies_y || (!p->a.analysis && !rl_gpu_is_captured(context))))
        status = rl_wait(context);
    if (!copies_y && p->form.beta != 0 && context->report.chunks > launches)
        p->loss = status;
    return status || !copies_y ? status : return_y(context, near_y, &p->form);
}

static ridge_status run_unless_lost(void *argument) {
    sparse_product *p = argument;
    return p->loss ? p->loss : run_steps(p);
}

static ridge_status run_call(sparse_product *p, const ridge_sparse *given,
                             rl_sparse_outline *outline) {
    ridge_context *context = p->context;
    const rl_product *form = &p->form;
    ridge_analysis *analysis = given->analysis;
    RL_TRY(rl_detect_isa(context));
    if (analysis && form->transpose && analysis->owner == context)
        RL_TRY(rl_analyse_transpose(context, analysis));
    if (analysis && analysis->sides[form->transpose].is_ready)
        p->side = &analysis->sides[form->transpose];
    p->a = form->transpose ? rl_transposed(given) : *given;
    p->a.analysis = analysis;

    rl_outline_sparse(p->side ? &p->side->integers : &p->a, slices_of(p), &form->x, &form->y,
                      outline);
    if (!p->side && p->a.format != RIDGE_SPARSE_CSR && !rl_gpu_is_captured(context))
        outline->job.gpu.drawback = "the GPU would need the matrix sorted by rows; analyse it";
    RL_TRY(rl_start(context, &outline->job, 1));
    if (context->settings.verify)
        rl_outline_sparse(&p->a, NULL, &form->x, &form->y, outline);
    RL_TRY(rl_prepare_reference(context, form->alpha, form->beta, outline));
    const ridge_status status = rl_run_stateful(context, run_unless_lost, p);
    if (status == RIDGE_ERROR_DATA && !analysis)
        RL_TRY(rl_find_wrong_entry(context, given));
    return status;
}

ridge_status ridge_sparse_matvec(ridge_context *context, const ridge_sparse *given,
                                 const ridge_array *x, const ridge_array *y,
                                 const ridge_matvec_options *options) {
    RL_TRY(rl_begin(context, "matvec"));
    ridge_sparse a;
    RL_TRY(rl_read_sparse(context, given, &a));
    sparse_product p = {context, {.matrix = rl_dense_outline(&a)}};
    RL_TRY(rl_read_product(context, x, y, options, &p.form));
    RL_TRY(rl_check_apart_from_sparse(context, "y", &p.form.y, &a));
    const bool is_empty = !a.values.shape[0] || !a.shape[0] || !a.shape[1];
    if (is_empty && p.form.alpha != 0)
        RL_TRY(rl_find_wrong_entry(context, &a));
    if (is_empty || p.form.alpha == 0) {
        p.form.alpha = 0;
        return rl_run_product(context, &p.form);
    }
    rl_sparse_outline outline;
    const ridge_status status = rl_finish(context, run_call(&p, &a, &outline), &outline.job);
    rl_free_arrays(context, &p.sorted);
    return status;
}

ridge_status ridge_sparse_matvec_shape(ridge_context *context, const ridge_sparse *given,
                                       const ridge_array *x, ridge_array *y,
                                       const ridge_matvec_options *options) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    ridge_sparse a;
    RL_TRY(rl_read_sparse(context, given, &a));
    rl_product form = {.matrix = rl_dense_outline(&a)};
    return rl_describe_y(context, x, options, &form, y);
}
