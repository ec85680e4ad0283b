/* ridge_sparse_analyse and ridge_sparse_free. All of an analysis is from ridge_alloc, so that
 * ridge_destroy frees it too. */
#include "cpu/detect.h"
#include "ops/sparse/resident.h"
#include "ops/sparse/sparse.h"

enum { TASK_ROWS = 1 << 14 };

static ridge_status copy_to(ridge_context *context, const ridge_array *vector, ridge_memory memory,
                            ridge_array *copy) {
    *copy = *vector;
    copy->memory = memory;
    RL_TRY(ridge_alloc(context, copy));
    const ridge_status status = copy->shape[0] ? rl_transfer(context, "a", vector, copy) : RIDGE_OK;
    if (status)
        ridge_free(context, copy);
    return status;
}

/* Replaces *vector by a copy on the GPU, or as rl_bring does by a pinned one. The old one is freed
 * if nothing else uses it. Under `auto`, one that cannot go to the GPU stays where it is. */
static ridge_status upload(ridge_context *context, ridge_array *vector, bool frees_old) {
    ridge_array copy;
    ridge_status status = copy_to(context, vector, RIDGE_MEMORY_GPU, &copy);
    if (status == RIDGE_ERROR_GPU_MEMORY && context->settings.device == RIDGE_DEVICE_GPU)
        status = copy_to(context, vector, RIDGE_MEMORY_PINNED, &copy);
    if (status) {
        const bool may_stay = status != RIDGE_ERROR_ARGUMENT && status != RIDGE_ERROR_CANCELLED &&
                              context->settings.device != RIDGE_DEVICE_GPU;
        return may_stay ? RIDGE_OK : status;
    }
    if (frees_old)
        ridge_free(context, vector);
    *vector = copy;
    return RIDGE_OK;
}

static void free_side(ridge_context *context, rl_side *side) {
    ridge_array *copies[] = {&side->integers.rows, &side->integers.columns, &side->integers.values};
    for (int i = 0; i < RL_COUNT(copies); i++)
        if (copies[i]->memory != RIDGE_MEMORY_HOST)
            ridge_free(context, copies[i]);
    rl_free_arrays(context, &side->sorted);
    ridge_free(context, &side->slices.words);
}

static ridge_status make_side(ridge_context *context, const ridge_sparse *a, ridge_device device,
                              rl_side *side) {
    RL_TRY(rl_sort_entries(context, a, &side->sorted));
    RL_TRY(rl_lay_out(context, &side->sorted, &side->slices));
    side->integers = side->sorted;
    if (device == RIDGE_DEVICE_GPU)
        RL_TRY(upload(context, &side->slices.words, true));
    if (device == RIDGE_DEVICE_GPU && rl_is_integer(a->values.type)) {
        RL_TRY(upload(context, &side->integers.rows, false));
        RL_TRY(upload(context, &side->integers.columns, false));
        RL_TRY(upload(context, &side->integers.values, false));
    }
    side->is_ready = true;
    return RIDGE_OK;
}

static void invert_diagonal(void *argument, int64_t task, rl_worker *worker) {
    (void)worker;
    const ridge_analysis *analysis = argument;
    const ridge_sparse *sorted = &analysis->sides[0].sorted;
    double *inverse = analysis->inverse_diagonal.data;
    const int64_t end = rl_min((task + 1) * TASK_ROWS, sorted->shape[0]);
    for (int64_t row = task * TASK_ROWS; row < end; row++)
        inverse[row] = rl_jacobi_weight(rl_sorted_element(sorted, row, row));
}

ridge_status rl_analyse(ridge_context *context, ridge_sparse *a, ridge_device device) {
    ridge_array block = rl_vector_like(RIDGE_U8, sizeof(ridge_analysis));
    RL_TRY(ridge_alloc(context, &block));
    ridge_analysis *analysis = a->analysis = memset(block.data, 0, sizeof *analysis);
    analysis->owner = context;
    analysis->type = a->values.type;
    analysis->device = device;
    const ridge_status status = make_side(context, a, device, &analysis->sides[0]);
    if (status == RIDGE_ERROR_DATA)
        RL_TRY(rl_find_wrong_entry(context, a));
    if (status || a->shape[0] != a->shape[1])
        return status;
    analysis->inverse_diagonal = rl_vector_like(RIDGE_F64, a->shape[0]);
    RL_TRY(ridge_alloc(context, &analysis->inverse_diagonal));
    RL_TRY(rl_share_out(context, invert_diagonal, analysis, rl_ceil_div(a->shape[0], TASK_ROWS),
                        RL_CACHE_LINE * (double)a->shape[0]));
    return device == RIDGE_DEVICE_GPU ? upload(context, &analysis->inverse_diagonal, true)
                                      : RIDGE_OK;
}

ridge_status rl_analyse_transpose(ridge_context *context, ridge_analysis *analysis) {
    rl_side *side = &analysis->sides[1];
    if (side->is_ready)
        return RIDGE_OK;
    const ridge_sparse turned = rl_transposed(&analysis->sides[0].sorted);
    const ridge_status status = make_side(context, &turned, analysis->device, side);
    if (status) {
        free_side(context, side);
        side->integers = side->sorted;
    }
    return status;
}

static ridge_status check_owner(ridge_context *context, const ridge_analysis *analysis) {
    return analysis->owner == context ? RIDGE_OK
                                      : RL_REFUSE(context, "a->analysis is another context's");
}

/* As for a product whose vectors are where the matrix will be. */
static ridge_status choose_device(ridge_context *context, const ridge_sparse *a) {
    rl_sparse_outline outline;
    const ridge_array none = rl_vector_like(RIDGE_F64, 0);
    rl_outline_sparse(a, NULL, &none, &none, &outline);
    RL_TRY(rl_start(context, &outline.job, 1));
    if (context->settings.device != RIDGE_DEVICE_AUTO)
        return RIDGE_OK;
    if (a->values.memory == RIDGE_MEMORY_GPU || context->settings.expected_calls <= 1) {
        context->call.device =
            a->values.memory == RIDGE_MEMORY_GPU ? RIDGE_DEVICE_GPU : RIDGE_DEVICE_CPU;
        context->report.reason = "the values are there";
    }
    return RIDGE_OK;
}

static ridge_status analyse(ridge_context *context, ridge_sparse *a, bool transpose) {
    RL_TRY(rl_detect_isa(context));
    if (!a->analysis) {
        RL_TRY(choose_device(context, a));
        RL_TRY(rl_analyse(context, a, context->call.device));
    }
    if (transpose)
        RL_TRY(rl_analyse_transpose(context, a->analysis));
    const rl_slices *slices = &a->analysis->sides[transpose].slices;
    const bool on_gpu = slices->words.memory != RIDGE_MEMORY_HOST;
    ridge_report *report = &context->report;
    context->call.was_placed = false; /* No roof says how long an analysis should take. */
    report->device = on_gpu ? RIDGE_DEVICE_GPU : RIDGE_DEVICE_CPU;
    report->processor = on_gpu ? context->gpu->name : rl_isa_name(context->isa);
    report->path = slices->path;
    report->flops = 0;
    report->bytes = (double)rl_dense_bytes(&slices->words);
    return RIDGE_OK;
}

ridge_status ridge_sparse_analyse(ridge_context *context, ridge_sparse *given,
                                  const ridge_analyse_options *given_options) {
    RL_TRY(rl_begin(context, "analyse"));
    ridge_sparse a;
    ridge_analyse_options options;
    RL_TRY(rl_read_sparse(context, given, &a));
    RL_TRY(rl_read_sized(context, "options", &options, sizeof options, given_options));
    if (given->size < offsetof(ridge_sparse, analysis) + sizeof(ridge_analysis *))
        return RL_REFUSE(context, "a->size leaves no room for a->analysis");
    if (a.analysis)
        RL_TRY(check_owner(context, a.analysis));
    const ridge_status status = rl_finish(context, analyse(context, &a, options.transpose), NULL);
    if (status && !given->analysis)
        ridge_sparse_free(context, &a);
    else
        given->analysis = a.analysis;
    return status;
}

ridge_status ridge_sparse_free(ridge_context *context, ridge_sparse *a) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    if (!a || !a->analysis)
        return RIDGE_OK;
    ridge_analysis *analysis = a->analysis;
    RL_TRY(check_owner(context, analysis));
    /* The first array on the GPU hears of any failure of the queued work. */
    const ridge_status status = ridge_free(context, &analysis->sides[0].slices.words);
    free_side(context, &analysis->sides[0]);
    free_side(context, &analysis->sides[1]);
    ridge_free(context, &analysis->inverse_diagonal);
    ridge_free(context, &(ridge_array){analysis});
    a->analysis = NULL;
    return status;
}
