/* The CPU's evaluator. It takes a block of rows through every node before the next block, so that
 * all values but the inputs and the outputs stay in the first-level cache. */
#include "exec/move.h"
#include "exec/tasks.h"
#include "expr/launch.h"
#include "expr/schedule.h"

#include <string.h>

enum {
    ROWS_AHEAD = 4 * RL_BLOCK,
    LEAST_SWEPT_ROWS = 8192, /* Fewer are likely to be in the cache. */
};

typedef struct block {
    const rl_pass *pass;
    const rl_tile *tile;
    const rl_loops *loops;
    const rl_movers *movers;
    char *scratch;
    const void **vectors; /* For each node. */
    int64_t first, rows;
    int64_t kept_before, kept;
    uint64_t chosen[RL_BLOCK / 64]; /* A bit for each row that is kept. */
} block;

/* Where a block's rows are. */
typedef struct cursor {
    char *data;
    int64_t stride;
} cursor;

static cursor cursor_of(const block *b, int input) {
    const rl_place_of_input *place = &b->pass->plan.places[input];
    const rl_view *view = &b->tile->views[place->operand];
    return (cursor){rl_row_of(view, b->first) + place->offset, view->strides[0]};
}

/* Values that lie in memory as they are needed are used there. */
static const void *load(const block *b, const rl_node *node, char *slot) {
    const ridge_column *column = &b->pass->inputs[node->detail / 2];
    const cursor from = cursor_of(b, node->detail);
    if (node->dtype == RL_DTYPE_TEXT) {
        const uint8_t *is_read = b->vectors[node->arguments[0]];
        for (int64_t i = 0; i < b->rows; i++)
            ((ridge_text *)slot)[i] = is_read[i] ? rl_read_text(column, from.data + i * from.stride)
                                                 : (ridge_text){"", 0};
        return slot;
    }
    const bool is_bool = node->dtype == RL_DTYPE_BOOL;
    rl_loop *widen = is_bool                        ? b->loops->normalise
                     : node->dtype == RL_DTYPE_I128 ? NULL
                                                    : b->loops->widen[column->type];
    const int64_t width = is_bool ? 1 : rl_element_bytes(column);
    char *dense = from.data;
    if (from.stride != width) {
        dense = widen ? b->scratch + b->pass->plan.schedule->spare : slot;
        b->movers->move(dense, width, from.data, from.stride, width, b->rows);
    }
    if (!widen)
        return dense;
    widen(slot, dense, NULL, NULL, NULL, b->rows);
    return slot;
}

static void take_leaf(const block *b, const rl_evaluation_step *s) {
    const rl_node *node = &b->pass->program.nodes[s->node];
    char *slot = b->scratch + s->slot;
    const int64_t width = rl_dtype_bytes(node->dtype);
    b->vectors[s->node] = slot;
    if (node->op == RL_OP_LOAD) {
        b->vectors[s->node] = load(b, node, slot);
    } else if (node->op == RL_OP_CONSTANT) {
        b->movers->move(slot, width, (const char *)&node->constant, 0, width, b->rows);
    } else {
        const int64_t first = b->pass->request->first_row + b->first;
        for (int64_t i = 0; i < b->rows; i++)
            ((int64_t *)slot)[i] = first + i;
    }
}

static void raise_overflow(const block *b, int node) {
    const uint8_t *truths = b->vectors[node];
    const uint8_t *found = node == RL_NEVER ? NULL : memchr(truths, 1, (size_t)b->rows);
    if (found)
        rl_raise(b->tile->fault, RL_FAULT_OVERFLOW, b->first + (found - truths));
}

/* A step's slot, or the output itself where the values would only be copied there. */
static char *place_for(const block *b, const rl_evaluation_step *s) {
    if (s->store >= 0 && !b->tile->streams && !b->pass->request->sink) {
        const int operand = b->pass->plan.stores[s->store].operand;
        const rl_operand *output = &b->pass->plan.operands[operand];
        const rl_view *to = &b->tile->views[operand];
        if (output->role == RL_OUTPUT && output->record_bytes == s->width &&
            to->strides[0] == s->width)
            return rl_row_of(to, b->first);
    }
    return b->scratch + s->slot;
}

static cursor source_of(const block *b, const rl_store *s) {
    if (s->node < 0)
        return cursor_of(b, s->input);
    return (cursor){(char *)b->vectors[s->node],
                    rl_dtype_bytes(b->pass->program.nodes[s->node].dtype)};
}

static void store(const block *b, const rl_store *s) {
    const rl_operand *operand = &b->pass->plan.operands[s->operand];
    const rl_view *view = &b->tile->views[s->operand];
    const cursor to = {rl_row_of(view, b->first), view->strides[0]};
    const cursor from = source_of(b, s);
    const int64_t width = operand->record_bytes;
    if (operand->role == RL_COMPACT)
        b->movers->compress(view->data + b->kept_before * width, from.data, from.stride, width,
                            b->chosen, b->rows, b->kept);
    else if (b->tile->streams && from.stride == width && to.stride == width)
        b->movers->stream(to.data, from.data, b->rows * width);
    else if (from.data != to.data)
        b->movers->move(to.data, to.stride, from.data, from.stride, width, b->rows);
}

static int64_t stored_width(const rl_pass *pass, const rl_store *s) {
    return s->is_nulls ? 1 : rl_element_bytes(&pass->request->targets[s->target].column);
}

/* For a sink, the schedule's scratch memory is followed by a vector for each target, the width of
 * each store, and then room for each store's rows. */
static int64_t sink_header_bytes(const rl_plan *plan) {
    return rl_round_up(plan->target_count * (int64_t)sizeof(rl_vector) +
                           plan->store_count * (int64_t)sizeof(int64_t),
                       RL_CACHE_LINE);
}

static int64_t room_for(const rl_plan *plan, int64_t width) {
    return rl_round_up(rl_min(plan->rows, RL_BLOCK) * width + RL_COMPRESS_SLACK, RL_CACHE_LINE);
}

int64_t rl_evaluation_bytes(const rl_pass *pass) {
    const rl_plan *plan = &pass->plan;
    if (!pass->request->sink)
        return plan->schedule->bytes;
    int64_t bytes = plan->schedule->bytes + sink_header_bytes(plan);
    for (int i = 0; i < plan->store_count; i++)
        bytes += room_for(plan, stored_width(pass, &plan->stores[i]));
    return bytes;
}

static rl_vector *sink_vectors(const block *b) {
    return (rl_vector *)(b->scratch + b->pass->plan.schedule->bytes);
}

static void prepare_sink(const block *b) {
    const rl_plan *plan = &b->pass->plan;
    rl_vector *vectors = memset(sink_vectors(b), 0, plan->target_count * sizeof *vectors);
    int64_t *widths = (int64_t *)(vectors + plan->target_count);
    for (int i = 0; i < plan->store_count; i++)
        widths[i] = stored_width(b->pass, &plan->stores[i]);
}

/* Values that are dense and all kept are handed over where they lie. */
static void give_to_sink(const block *b, int thread) {
    const rl_plan *plan = &b->pass->plan;
    const rl_request *request = b->pass->request;
    rl_vector *vectors = sink_vectors(b);
    const int64_t *widths = (const int64_t *)(vectors + plan->target_count);
    char *room = (char *)vectors + sink_header_bytes(plan);
    for (int i = 0; i < plan->store_count; room += room_for(plan, widths[i++])) {
        const rl_store *s = &plan->stores[i];
        const cursor from = source_of(b, s);
        const char *dense = room;
        if (b->kept < b->rows)
            b->movers->compress(room, from.data, from.stride, widths[i], b->chosen, b->rows,
                                b->kept);
        else if (from.stride != widths[i])
            b->movers->move(room, widths[i], from.data, from.stride, widths[i], b->rows);
        else
            dense = from.data;
        if (s->is_nulls)
            vectors[s->target].nulls = (const uint8_t *)dense;
        else
            vectors[s->target].data = dense;
    }
    request->sink->take(request->sink->state,
                        &(rl_block){vectors, b->kept, request->first_row + b->first}, thread);
}

/* Asks for the inputs of a later block, a few lines before each step. Memory then works all the
 * time, and not only during the steps that read it. */
typedef struct lookahead {
    const rl_view *views;
    int input_count, input;
    int64_t lines_per_step, row;
    uintptr_t next;
    int64_t left;
} lookahead;

static bool is_swept(const rl_view *view) {
    return view->strides[0] > 0 && view->strides[0] <= RL_CACHE_LINE;
}

static lookahead plan_lookahead(const rl_plan *plan, const rl_tile *tile, int steps) {
    lookahead ahead = {tile->views};
    int64_t bytes = 0;
    for (; ahead.input_count < plan->operand_count; ahead.input_count++) {
        if (plan->operands[ahead.input_count].role != RL_INPUT)
            break;
        const rl_view *view = &tile->views[ahead.input_count];
        bytes += is_swept(view) ? view->strides[0] * RL_BLOCK : 0;
    }
    if (plan->rows >= LEAST_SWEPT_ROWS)
        ahead.lines_per_step = rl_ceil_div(bytes / RL_CACHE_LINE, rl_max(steps, 1));
    return ahead;
}

static inline void look_ahead(lookahead *ahead) {
    for (int64_t bytes = ahead->lines_per_step * RL_CACHE_LINE; bytes > 0;) {
        if (!ahead->left) {
            if (ahead->input == ahead->input_count)
                return;
            const rl_view *view = &ahead->views[ahead->input++];
            ahead->next = (uintptr_t)view->data +
                          (uintptr_t)((ahead->row - view->first[0]) * view->strides[0]);
            ahead->left = is_swept(view) ? RL_BLOCK * view->strides[0] : 0;
        }
        const int64_t now = rl_min(bytes, ahead->left);
#pragma GCC unroll 4
        for (int64_t at = 0; at < now; at += RL_CACHE_LINE)
            __builtin_prefetch((const void *)(ahead->next + at), 0, RL_TO_SECOND_LEVEL);
        ahead->next += now;
        ahead->left -= now;
        bytes -= now;
    }
}

/* Streaming is fast only in whole cache lines, and so are vectors in the cache. So the first block
 * ends where a line of a streamed output does, or of a filter's input. Folds, whose order that
 * would change, come with neither. */
static int64_t first_block_rows(const rl_job *job, const rl_tile *tile, int64_t first,
                                int64_t rows) {
    const bool is_worth = job->filter ? rows >= LEAST_SWEPT_ROWS : tile->streams;
    for (int i = 0; i < job->operand_count && is_worth; i++) {
        const int64_t stride = tile->views[i].strides[0];
        if (job->operands[i].role != (job->filter ? RL_INPUT : RL_OUTPUT) || stride <= 0)
            continue;
        const int64_t past =
            (int64_t)((uintptr_t)rl_row_of(&tile->views[i], first) % RL_CACHE_LINE);
        if (past % stride == 0)
            return RL_BLOCK - past / stride;
    }
    return RL_BLOCK;
}

static void choose_rows(block *b) {
    const rl_schedule *schedule = b->pass->plan.schedule;
    for (int i = 0; i < schedule->truth_count; i++) {
        const void *truths = b->vectors[schedule->truths[i]];
        b->loops->sift_truths(b->chosen, truths, truths, NULL, NULL, b->rows);
    }
    b->kept = b->movers->count(b->chosen, b->rows);
}

static void fold_rows(const block *b) {
    const rl_plan *plan = &b->pass->plan;
    int64_t *partial =
        (int64_t *)rl_row_of(&b->tile->views[plan->partials], b->first / RL_FOLDED_ROWS);
    for (int i = 0; i < plan->fold_count; i++) {
        const rl_fold *fold = &plan->folds[i];
        const rl_dtype dtype = b->pass->program.nodes[fold->node].dtype;
        if (b->first % RL_FOLDED_ROWS == 0)
            partial[i] = rl_fold_identity(fold->op, dtype == RL_DTYPE_F64).integer;
        b->loops->fold[fold->op][dtype](&partial[i], b->vectors[fold->node], NULL, NULL, NULL,
                                        b->rows);
    }
}

void rl_evaluate_tile(const rl_job *job, const rl_tile *tile) {
    const rl_pass *pass = job->plan;
    const rl_plan *plan = &pass->plan;
    const rl_schedule *schedule = plan->schedule;
    const int64_t first = rl_first_row(plan, tile->box), rows = rl_rows_in(plan, tile->box);
    const void **vectors = tile->scratch;
    block b = {
        pass,    tile,  rl_loops_of(pass->context), rl_movers_of(pass->context), tile->scratch,
        vectors, first, rl_min(RL_BLOCK, rows)};
    for (int i = 0; i < schedule->resident; i++)
        take_leaf(&b, &schedule->steps[i]);
    const bool has_sink = pass->request->sink, filters = rl_filters(pass);
    const int thread = has_sink ? rl_thread_of(tile) : 0;
    if (has_sink)
        prepare_sink(&b);
    lookahead ahead = plan_lookahead(plan, tile, schedule->computing + 1);
    if (has_sink && pass->request->sink->reads_little && !schedule->computing)
        ahead.lines_per_step = 0;
    b.rows = first_block_rows(job, tile, first, rows);
    for (; b.first < first + rows; b.first += b.rows, b.rows = RL_BLOCK) {
        b.rows = rl_min(b.rows, first + rows - b.first);
        ahead.row = b.first + ROWS_AHEAD;
        ahead.input = 0;
        ahead.left = 0;
        memset(b.chosen, 0xff, sizeof b.chosen);
        for (const rl_evaluation_step *s = schedule->steps + schedule->resident;
             s < schedule->steps + schedule->count; s++) {
            if (!s->loop) {
                const cursor from = s->input < 0 ? (cursor){0} : cursor_of(&b, s->input);
                vectors[s->node] = from.data;
                if (from.stride != s->width)
                    take_leaf(&b, s);
                continue;
            }
            look_ahead(&ahead);
            void *result = s->sifts ? (void *)b.chosen : place_for(&b, s);
            s->loop(result, vectors[s->arguments[0]], vectors[s->arguments[1]],
                    vectors[s->arguments[2]], vectors[s->arguments[3]], b.rows);
            vectors[s->node] = result;
        }
        look_ahead(&ahead);
        raise_overflow(&b, plan->overflow);
        b.kept = b.rows;
        if (filters)
            choose_rows(&b);
        if (has_sink && b.kept)
            give_to_sink(&b, thread);
        for (int i = 0; i < plan->store_count; i++)
            if (plan->stores[i].operand >= 0)
                store(&b, &plan->stores[i]);
        if (plan->reduces)
            fold_rows(&b);
        b.kept_before += b.kept;
    }
    if (job->filter)
        *tile->kept = b.kept_before;
}
