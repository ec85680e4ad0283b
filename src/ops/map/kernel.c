/* What the kernels for stages and for stencils share: their argument, and their life. */
#include "ops/map/kernel.h"

#include "base/hash.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { WIDEST_ACCESS = 16, LONGEST_WRITTEN_STRIDE = 64, MOST_KERNELS_OF_A_JOB = 8 };

rl_snippet rl_format(const char *format, ...) {
    rl_snippet made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

int64_t rl_vector_grain(const rl_map_plan *plan, const rl_map_stage *stage, int variable) {
    for (int i = 0; i < stage->tensor_count; i++)
        if (rl_is_contiguous(plan, stage->tensors[i], variable))
            return WIDEST_ACCESS;
    return 1;
}

static int add_word(rl_kernel_writer *w, rl_word word) {
    rl_map_kernel *made = w->made;
    RL_APPEND(w->source.arena, made->words, made->word_count, word);
    rl_check_kernel_size(w->source.arena, made->word_count * (int64_t)sizeof(int64_t), 0);
    return made->word_count - 1;
}

/* A value is known by its `operand` and `axis` alone, so that equal ones do not change the source.
 */
static int find_word(rl_kernel_writer *w, rl_word word) {
    for (int i = 0; i < w->made->word_count; i++) {
        const rl_word *known = &w->made->words[i];
        if (known->kind == word.kind && known->operand == word.operand && known->axis == word.axis)
            return i;
    }
    return add_word(w, word);
}

/* The `operand` of a word that has a value. */
enum { OF_EXTENT = -1, OF_ROW_STRIDE = -2, OF_ROWS = -3, OF_CONSTANT = -4 };

rl_snippet rl_word_text(rl_kernel_writer *w, rl_word word) {
    return rl_format("(Index)p.words[%d]", find_word(w, word));
}

rl_snippet rl_extent_text(rl_kernel_writer *w, int variable) {
    return rl_word_text(w,
                        (rl_word){RL_WORD_VALUE, OF_EXTENT, variable, w->plan->extent[variable]});
}

rl_snippet rl_constant_text(rl_kernel_writer *w, int node) {
    const rl_node *own = &w->plan->program.nodes[node];
    if (node <= RL_ALWAYS)
        return rl_format("%s", node ? "true" : "false");
    if (own->dtype == RL_DTYPE_TEXT)
        rl_give_up(
            w->source.arena,
            RL_FAIL(w->plan->context, RIDGE_ERROR_NO_GPU,
                    "no usable GPU: only the CPU compares text in an expression over arrays"));
    if (!w->node_words[node]) {
        w->node_words[node] = w->made->word_count + 1;
        for (int half = 0; 8 * half < rl_dtype_bytes(own->dtype); half++)
            add_word(w, (rl_word){RL_WORD_VALUE, OF_CONSTANT, node,
                                  (int64_t)own->constant.halves[half]});
    }
    return rl_format("constant<%s>((const uint64_t *)p.words + %d)", rl_c_type(own->dtype),
                     w->node_words[node] - 1);
}

rl_snippet rl_data_text(rl_kernel_writer *w, int tensor) {
    return rl_format("(char *)p.words[%d]",
                     find_word(w, (rl_word){RL_WORD_DATA, w->job->operand_of[tensor]}));
}

static bool is_written_out(int64_t stride) {
    return rl_abs(stride) <= LONGEST_WRITTEN_STRIDE;
}

rl_snippet rl_stride_text(rl_kernel_writer *w, int tensor, int axis) {
    const int operand = w->job->operand_of[tensor];
    const int64_t stride = w->job->job.operands[operand].array.strides[axis];
    return is_written_out(stride) && !rl_is_staged_tensor(w, tensor)
               ? rl_format("(%" PRId64 ")", stride)
               : rl_word_text(w, (rl_word){RL_WORD_STRIDE, operand, axis});
}

rl_snippet rl_offset_text(rl_kernel_writer *w, int tensor, int axis, const char *index) {
    const int operand = w->job->operand_of[tensor],
              variable = (int)w->plan->tensors[tensor].variable[axis];
    const rl_snippet stride = rl_stride_text(w, tensor, axis);
    if (!rl_is_staged_tensor(w, tensor))
        return rl_format("%s * %s", index, stride.text);
    const rl_snippet first = rl_word_text(w, (rl_word){RL_WORD_WINDOW_FIRST, operand, axis});
    if (variable < 0)
        return rl_format("(%s - %s) * %s", index, first.text, stride.text);
    const rl_snippet last = rl_word_text(w, (rl_word){RL_WORD_WINDOW_LAST, operand, axis});
    return rl_format("in_window<Index>(%s, %s, %s, %s) * %s", index, first.text, last.text,
                     rl_extent_text(w, variable).text, stride.text);
}

bool rl_has_vectors(const rl_kernel_writer *w, int tensor, int variable, int length) {
    const ridge_array *array = &w->job->job.operands[w->job->operand_of[tensor]].array;
    const int along = rl_axis_with(&w->plan->tensors[tensor], variable);
    if (w->has_staged || length == 1 || along < 0 ||
        array->strides[along] != rl_size_of(array->type))
        return false;
    uint64_t bits = (uintptr_t)array->data;
    for (int axis = 0; axis < array->ndim; axis++)
        bits |= axis == along ? 0 : (uint64_t)array->strides[axis];
    return bits % rl_min(length * array->strides[along], WIDEST_ACCESS) == 0;
}

void rl_put_tiles(rl_kernel_writer *w) {
    rl_put(&w->source, "unsigned rest = blockIdx.x;\n");
    for (int axis = w->job->job.axes; axis-- > 1;) {
        const rl_snippet tiles = rl_word_text(w, (rl_word){RL_WORD_TILES, .axis = axis});
        rl_put(&w->source, "const Index tile%d = rest %% (unsigned)%s;\nrest /= (unsigned)%s;\n",
               w->job->variable[axis], tiles.text, tiles.text);
    }
    rl_put(&w->source, "const Index tile%d = rest;\n", w->job->variable[0]);
}

rl_snippet rl_row_term(rl_kernel_writer *w, int variable, const char *index) {
    const int64_t stride = rl_stride_along(w->plan, w->job->numbering, variable);
    return rl_format(" + (%s) * p.words[%d]", index,
                     find_word(w, (rl_word){RL_WORD_VALUE, OF_ROW_STRIDE, variable, stride}));
}

void rl_put_check(rl_kernel_writer *w, const rl_snippet flags[2], const char *is_valid,
                  const char *step) {
    const int64_t rows = rl_element_count(&rl_buffer_of(w->plan, w->job->numbering)->array);
    const int fault = find_word(w, (rl_word){RL_WORD_FAULT}),
              first = find_word(w, (rl_word){RL_WORD_FIRST_ROW});
    rl_put(&w->source,
           "if ((%s | %s) && %s) rl_raise((rl_fault *)p.words[%d], %s ? RL_FAULT_OVERFLOW : "
           "RL_FAULT_ZERO_DIVISOR, "
           "p.words[%d] + %s * p.words[%d]",
           flags[0].text, flags[1].text, is_valid, fault, flags[0].text, first, step,
           find_word(w, (rl_word){RL_WORD_VALUE, OF_ROWS, .value = rows}));
}

/* Whether every index and every offset in bytes fits an int, with room for halos. */
static bool is_small(const rl_job *job) {
    const rl_map_plan *plan = ((const rl_map_job *)job->plan)->plan;
    int64_t bytes = 0, length = 0;
    for (const rl_operand *operand = job->operands; operand < job->operands + job->operand_count;
         operand++) {
        int64_t span = 0;
        for (int axis = 0; axis < operand->array.ndim; axis++)
            span += rl_abs(operand->array.strides[axis]) * (operand->array.shape[axis] - 1);
        bytes = rl_max(bytes, rl_max(span, rl_dense_bytes(&operand->array)));
    }
    for (int variable = 0; variable < plan->variable_count; variable++)
        length = rl_max(length, plan->extent[variable]);
    return bytes < INT32_MAX && length < INT32_MAX / 4;
}

static uint64_t layout_of(const rl_job *job, const rl_view *views) {
    uint64_t hash = is_small(job);
    for (int i = 0; i < job->operand_count; i++) {
        const ridge_array *array = &job->operands[i].array;
        hash = rl_hash_word(hash,
                            views[i].data ? (uintptr_t)array->data % WIDEST_ACCESS : WIDEST_ACCESS);
        for (int axis = 0; axis < array->ndim; axis++)
            hash = rl_hash_word(hash, array->strides[axis]);
    }
    return hash;
}

static void write_kernel(void *argument) {
    rl_kernel_writer *w = argument;
    const rl_map_job *job = w->job;
    rl_arena *arena = w->source.arena;
    w->made = RL_TAKE(arena, rl_map_kernel, 1);
    w->node_words = RL_TAKE(arena, int, w->plan->program.count);
    for (int i = 0; i < job->job.operand_count; i++)
        w->has_staged |= !w->views[i].data;
    (job->is_fused ? rl_write_tile_kernel : rl_write_nest_kernel)(w);
    const rl_source_text body = w->source;
    w->source = (rl_source_text){arena};
    rl_put(&w->source,
           "#include \"ops/map/%s.cuh\"\nusing Index = %s;\nstruct Parameters {\nint64_t "
           "words[%d];\n};\n"
           "KERNEL(generated, Parameters, %d, %d) {\nadmit_later_work();\nawait_earlier_work();\n",
           job->is_fused ? "tile" : "reducers", is_small(&job->job) ? "int32_t" : "int64_t",
           w->made->word_count, w->made->threads, w->least_blocks);
    char *text = rl_take(arena, w->source.length + body.length + sizeof "}\n");
    snprintf(text, (size_t)(w->source.length + body.length) + sizeof "}\n", "%s%s}\n",
             w->source.text, body.text);
    w->made->source = rl_source_of(text);
}

ridge_status rl_write_map_kernel(const rl_job *job, const rl_view *views,
                                 const rl_source **source) {
    rl_map_job *own = job->plan;
    rl_map_plan *plan = own->plan;
    const uint64_t layout = layout_of(job, views);
    int others = 0;
    for (own->kernel = plan->kernels; own->kernel; own->kernel = own->kernel->next) {
        if (own->kernel->job == own && own->kernel->layout == layout) {
            *source = &own->kernel->source;
            return RIDGE_OK;
        }
        others += own->kernel->job == own;
    }
    if (others == MOST_KERNELS_OF_A_JOB || !plan->kernels) {
        plan->kernels = NULL;
        rl_arena_clear(plan->generating);
    }
    rl_kernel_writer w = {plan, own, views, .source.arena = plan->generating, .least_blocks = 1};
    RL_TRY(rl_attempt(plan->generating, write_kernel, &w));
    w.made->next = plan->kernels;
    w.made->job = own;
    w.made->layout = layout;
    own->kernel = plan->kernels = w.made;
    *source = &w.made->source;
    return RIDGE_OK;
}

ridge_status rl_compile_map(const rl_job *job, const rl_view *views, rl_kernel *kernel) {
    const rl_source *source;
    RL_TRY(rl_write_map_kernel(job, views, &source));
    kernel->grain = job->gpu.grain[0];
    return rl_gpu_compile(((const rl_map_job *)job->plan)->plan->context, source,
                          &kernel->function);
}

static int64_t halo_along(const rl_map_job *job, int axis) {
    const int64_t unit = job->kernel->halo_unit[axis];
    return unit ? rl_round_up(job->steps * job->plan->stencil->halo[job->variable[axis]], unit) : 0;
}

static int64_t tiles_along(const rl_map_job *job, const rl_box *box, int axis) {
    return rl_ceil_div(box->count[axis], job->kernel->tile[axis] - 2 * halo_along(job, axis));
}

static int64_t value_of(const rl_map_job *job, const rl_tile *tile, const rl_word *word) {
    const rl_box *box = tile->box;
    switch (word->kind) {
    case RL_WORD_FIRST:
        return box->first[word->axis];
    case RL_WORD_END:
        return box->first[word->axis] + box->count[word->axis];
    case RL_WORD_TILES:
        return tiles_along(job, box, word->axis);
    case RL_WORD_HALO:
        return halo_along(job, word->axis);
    case RL_WORD_DATA:
        return (intptr_t)tile->views[word->operand].data;
    case RL_WORD_STRIDE:
        return tile->views[word->operand].strides[word->axis];
    case RL_WORD_WINDOW_FIRST:
        return tile->views[word->operand].first[word->axis];
    case RL_WORD_WINDOW_LAST:
        return rl_window(&job->job, &job->job.operands[word->operand], box).count[word->axis] - 1;
    case RL_WORD_FAULT:
        return (intptr_t)tile->fault;
    case RL_WORD_FIRST_ROW:
        return rl_first_fault_row(job, 0);
    case RL_WORD_STEPS:
        return job->steps;
    default:
        return word->value;
    }
}

void rl_describe_map(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    const rl_map_job *own = job->plan;
    const rl_map_kernel *kernel = own->kernel;
    int64_t *words = launch->parameters;
    for (int i = 0; i < kernel->word_count; i++)
        words[i] = value_of(own, tile, &kernel->words[i]);
    launch->grid[0] = launch->grid[1] = launch->grid[2] = 1;
    for (int axis = 0; axis < job->axes; axis++)
        launch->grid[0] *= tiles_along(own, tile->box, axis);
    launch->threads = kernel->threads;
    launch->shared_bytes = kernel->shared_bytes;
}
