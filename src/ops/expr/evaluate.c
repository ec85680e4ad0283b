/* The CPU's evaluator. It takes a block of rows through every node before the next block, so that
 * all values but the inputs and the outputs stay in the first-level cache. */
#include "ops/expr/pass.h"

#include <string.h>

enum {
    BLOCK = 256,
    /* Constants are spread over their slots once for each tile, unless there are very many. */
    MOST_RESIDENT_CONSTANTS = 32,
};

typedef struct step {
    rl_loop *loop; /* NULL for a constant, a load or the row. */
    int node, arguments[3];
    int64_t slot; /* Its offset in the scratch memory. */
} step;

/* Scratch memory holds where each node's lanes are, a spare slot, and the nodes' slots. */
typedef struct rl_schedule {
    step *steps;
    int count, resident; /* The resident constants come first. */
    int64_t spare, bytes;
} rl_schedule;

static int *last_uses(rl_pass *pass) {
    const rl_routine *routine = &pass->routine;
    const int end = pass->program.count;
    int *last = RL_TAKE(&pass->routing, int, end);
    for (int i = 0; i < routine->node_count; i++)
        for (int j = 0; j < 3; j++)
            last[pass->program.nodes[routine->nodes[i]].arguments[j]] = routine->nodes[i];
    last[pass->keep] = last[routine->overflow] = last[pass->zero_divisor] = end;
    for (int i = 0; i < routine->store_count; i++)
        if (routine->stores[i].node >= 0)
            last[routine->stores[i].node] = end;
    for (int i = 0; i < routine->fold_count; i++)
        last[routine->folds[i].node] = end;
    return last;
}

void rl_schedule_pass(rl_pass *pass) {
    rl_arena *arena = &pass->routing;
    const rl_program *program = &pass->program;
    const rl_routine *routine = &pass->routine;
    rl_schedule *plan = pass->routine.schedule = RL_TAKE(arena, rl_schedule, 1);
    plan->steps = RL_TAKE(arena, step, routine->node_count);
    plan->spare = rl_round_up(program->count * (int64_t)sizeof(void *), RL_CACHE_LINE);
    plan->bytes = plan->spare + BLOCK * sizeof(int64_t);
    int *last = last_uses(pass);
    int64_t *slots = RL_TAKE(arena, int64_t, program->count);
    /* The free slots of each lane, linked through the nodes that had them; 0 ends a list. */
    int *next_free = RL_TAKE(arena, int, program->count), first_free[RL_LANES] = {0};

    for (int resident = 1; resident >= 0; resident--)
        for (int i = 0; i < routine->node_count; i++) {
            const int index = routine->nodes[i];
            const rl_node *node = &program->nodes[index];
            if (slots[index] || (resident && (node->op != RL_OP_CONSTANT ||
                                              plan->resident == MOST_RESIDENT_CONSTANTS)))
                continue;
            int *freed = &first_free[node->lane];
            slots[index] = *freed ? slots[*freed] : plan->bytes;
            plan->bytes += *freed ? 0 : BLOCK * rl_lane_bytes(node->lane) + RL_CACHE_LINE;
            *freed = next_free[*freed];
            step *made = &plan->steps[plan->count++];
            *made = (step){node->op > RL_OP_ROW ? rl_loop_for(program, node) : NULL, index,
                           .slot = slots[index]};
            plan->resident += resident;
            last[index] = resident ? program->count : last[index];
            for (int j = 0; j < 3; j++) {
                const int argument = made->arguments[j] = node->arguments[j];
                if (argument <= RL_ALWAYS || last[argument] != index)
                    continue;
                last[argument] = 0;
                next_free[argument] = first_free[program->nodes[argument].lane];
                first_free[program->nodes[argument].lane] = argument;
            }
        }
}

int64_t rl_evaluation_bytes(const rl_pass *pass) {
    return pass->routine.schedule->bytes;
}

typedef struct block {
    const rl_pass *pass;
    const rl_row_tile *tile;
    const rl_loops *loops;
    const rl_movers *movers;
    char *scratch;
    const void **lanes;  /* For each node. */
    int64_t first, rows; /* Within the tile. */
} block;

static rl_cursor cursor_of(const block *b, int input) {
    const rl_place_of_input *place = &b->pass->routine.places[input];
    const rl_cursor *cursor = &b->tile->cursors[place->strand];
    return (rl_cursor){cursor->data + b->first * cursor->stride + place->offset, cursor->stride};
}

/* Lanes that lie in memory as they are needed are used there. */
static const void *load(const block *b, const rl_node *node, char *slot) {
    const ridge_column *column = &b->pass->inputs[node->detail / 2];
    const rl_cursor from = cursor_of(b, node->detail);
    if (node->lane == RL_LANE_TEXT) {
        const uint8_t *is_read = b->lanes[node->arguments[0]];
        for (int64_t i = 0; i < b->rows; i++)
            ((ridge_text *)slot)[i] = is_read[i] ? rl_read_text(column, from.data + i * from.stride)
                                                 : (ridge_text){"", 0};
        return slot;
    }
    const bool is_bool = node->lane == RL_LANE_BOOL;
    rl_loop *widen = is_bool ? b->loops->normalise : b->loops->widen[column->type];
    const int64_t width = is_bool ? 1 : ridge_type_size(column->type);
    char *dense = from.data;
    if (from.stride != width) {
        dense = widen ? b->scratch + b->pass->routine.schedule->spare : slot;
        b->movers->move(dense, width, from.data, from.stride, width, b->rows);
    }
    if (!widen)
        return dense;
    widen(slot, dense, NULL, NULL, b->rows);
    return slot;
}

static void take_leaf(const block *b, const step *s) {
    const rl_node *node = &b->pass->program.nodes[s->node];
    char *slot = b->scratch + s->slot;
    const int64_t width = rl_lane_bytes(node->lane);
    b->lanes[s->node] = slot;
    if (node->op == RL_OP_LOAD) {
        b->lanes[s->node] = load(b, node, slot);
    } else if (node->op == RL_OP_CONSTANT) {
        b->movers->move(slot, width, (const char *)&node->constant, 0, width, b->rows);
    } else {
        const int64_t first = b->pass->request->first_row + b->tile->first + b->first;
        for (int64_t i = 0; i < b->rows; i++)
            ((int64_t *)slot)[i] = first + i;
    }
}

static void raise_faults(const block *b, int node, rl_fault_kind kind) {
    const uint8_t *truths = b->lanes[node];
    const uint8_t *found = node == RL_NEVER ? NULL : memchr(truths, 1, (size_t)b->rows);
    if (found)
        rl_raise(b->tile->fault, kind, b->tile->first + b->first + (found - truths));
}

static void store(const block *b, const rl_store *s, const uint64_t *chosen, int64_t kept_before) {
    const rl_strand *strand = &b->pass->routine.strands[s->strand];
    const rl_cursor to = b->tile->cursors[s->strand];
    const rl_cursor from = s->node < 0
                               ? cursor_of(b, s->input)
                               : (rl_cursor){(char *)b->lanes[s->node],
                                             rl_lane_bytes(b->pass->program.nodes[s->node].lane)};
    const int64_t width = strand->width;
    if (strand->role == RL_COMPACTED)
        b->movers->compress(to.data + kept_before * width, from.data, from.stride, width, chosen,
                            b->rows);
    else if (b->tile->streams && from.stride == width && to.stride == width)
        b->movers->stream(to.data + b->first * width, from.data, b->rows * width);
    else
        b->movers->move(to.data + b->first * to.stride, to.stride, from.data, from.stride, width,
                        b->rows);
}

int64_t rl_evaluate_tile(const rl_row_job *job, const rl_row_tile *tile, void *scratch) {
    const rl_pass *pass = job->plan;
    const rl_routine *routine = &pass->routine;
    const rl_schedule *plan = routine->schedule;
    const rl_node *nodes = pass->program.nodes;
    const void **lanes = scratch;
    block b = {pass,    tile,  rl_loops_of(pass->context),       rl_movers_of(pass->context),
               scratch, lanes, .rows = rl_min(BLOCK, tile->rows)};
    for (int i = 0; i < plan->resident; i++)
        take_leaf(&b, &plan->steps[i]);
    int64_t *partial = tile->partial, kept = 0;
    for (int i = 0; i < routine->fold_count; i++) {
        const rl_fold *fold = &routine->folds[i];
        partial[i] = rl_fold_identity(fold->op, nodes[fold->node].lane == RL_LANE_F64).integer;
    }
    for (; b.first < tile->rows; b.first += BLOCK) {
        b.rows = rl_min(BLOCK, tile->rows - b.first);
        for (const step *s = plan->steps + plan->resident; s < plan->steps + plan->count; s++) {
            if (!s->loop) {
                take_leaf(&b, s);
                continue;
            }
            s->loop(b.scratch + s->slot, lanes[s->arguments[0]], lanes[s->arguments[1]],
                    lanes[s->arguments[2]], b.rows);
            lanes[s->node] = b.scratch + s->slot;
        }
        raise_faults(&b, routine->overflow, RL_FAULT_OVERFLOW);
        raise_faults(&b, pass->zero_divisor, RL_FAULT_ZERO_DIVISOR);
        uint64_t chosen[BLOCK / 64];
        const int64_t count =
            job->filters ? b.movers->choose(chosen, lanes[pass->keep], b.rows) : 0;
        for (int i = 0; i < routine->store_count; i++)
            if (routine->stores[i].strand >= 0)
                store(&b, &routine->stores[i], chosen, kept);
        for (int i = 0; i < routine->fold_count; i++) {
            const rl_fold *fold = &routine->folds[i];
            b.loops->fold[fold->op][nodes[fold->node].lane](&partial[i], lanes[fold->node], NULL,
                                                            NULL, b.rows);
        }
        kept += count;
    }
    return kept;
}
