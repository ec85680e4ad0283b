#include "expr/schedule.h"

#include "expr/fusion.h"

#include <string.h>

enum { MOST_RESIDENT_CONSTANTS = 32 };

typedef struct scheduling {
    rl_pass *pass;
    rl_evaluation_step *steps; /* For each node. */
    int *uses;                 /* By steps that have no slot yet, and by what follows them all. */
    /* The free slots of each dtype, linked through the nodes that had them; 0 ends a list. */
    int *next_free, first_free[RL_DTYPES];
} scheduling;

static int direct_input(const rl_pass *pass, const rl_node *node) {
    if (node->op != RL_OP_LOAD || node->dtype == RL_DTYPE_BOOL || node->dtype == RL_DTYPE_TEXT)
        return -1;
    const ridge_type type = pass->inputs[node->detail / 2].type;
    const bool widens = node->dtype != RL_DTYPE_I128 && rl_loops_of(pass->context)->widen[type];
    return widens ? -1 : node->detail;
}

static void describe_steps(scheduling *s) {
    const rl_pass *pass = s->pass;
    const rl_plan *plan = &pass->plan;
    for (int i = 0; i < plan->node_count; i++) {
        const int index = plan->nodes[i];
        const rl_node *node = &pass->program.nodes[index];
        s->steps[index] = (rl_evaluation_step){
            .loop = node->op > RL_OP_ROW ? rl_loop_for(&pass->program, node) : NULL,
            .node = index,
            .input = direct_input(pass, node),
            .store = -1,
            .width = rl_dtype_bytes(node->dtype)};
        for (int j = 0; j < RL_COUNT(node->arguments); j++)
            s->uses[s->steps[index].arguments[j] = node->arguments[j]]++;
    }
    s->uses[pass->keep]++;
    s->uses[plan->overflow]++;
    for (int i = 0; i < plan->store_count; i++)
        if (plan->stores[i].node >= 0) {
            s->uses[plan->stores[i].node]++;
            s->steps[plan->stores[i].node].store = i;
        }
    for (int i = 0; i < plan->fold_count; i++)
        s->uses[plan->folds[i].node]++;
}

static void fuse(scheduling *s, int index) {
    const rl_pass *pass = s->pass;
    const rl_fusion fusion =
        rl_fuse(rl_loops_of(pass->context), pass->program.nodes, s->uses, index);
    if (!fusion.loop)
        return;
    s->steps[index].loop = fusion.loop;
    memcpy(s->steps[index].arguments, fusion.arguments, sizeof fusion.arguments);
}

/* Takes a filter's condition apart. Comparisons that nothing else uses then go straight to bits,
 * with no truth values in between. */
static void plan_sifting(scheduling *s) {
    rl_pass *pass = s->pass;
    rl_schedule *schedule = pass->plan.schedule;
    bool *must_hold = RL_TAKE(&pass->lowering, bool, pass->program.count);
    must_hold[pass->keep] = true;
    for (int index = pass->keep; index >= 0; index--) {
        if (!must_hold[index])
            continue;
        const rl_node *node = &pass->program.nodes[index];
        const rl_dtype dtype = pass->program.nodes[node->arguments[0]].dtype;
        const bool is_unshared = s->uses[index] == 1;
        if (is_unshared && node->op == RL_OP_AND) {
            s->uses[index] = 0;
            must_hold[node->arguments[0]] = must_hold[node->arguments[1]] = true;
        } else if (is_unshared && node->op >= RL_OP_EQUAL && node->op <= RL_OP_AT_MOST &&
                   dtype < RL_DTYPE_I128) {
            s->steps[index].loop = rl_loops_of(pass->context)->sift[node->op - RL_OP_EQUAL][dtype];
            s->steps[index].sifts = true;
        } else {
            RL_APPEND(&pass->lowering, schedule->truths, schedule->truth_count, index);
        }
    }
}

/* The result gets its slot before the arguments give up theirs. */
static void add_step(scheduling *s, int index) {
    const rl_node *nodes = s->pass->program.nodes;
    rl_schedule *schedule = s->pass->plan.schedule;
    rl_evaluation_step *step = &s->steps[index];
    int *freed = &s->first_free[nodes[index].dtype];
    step->slot = *freed ? s->steps[*freed].slot : schedule->bytes;
    schedule->bytes += *freed ? 0 : RL_BLOCK * step->width + RL_CACHE_LINE;
    *freed = s->next_free[*freed];
    schedule->steps[schedule->count++] = *step;
    schedule->computing += step->loop != NULL;
    for (int i = 0; i < RL_COUNT(step->arguments); i++) {
        const int argument = step->arguments[i];
        if (argument <= RL_ALWAYS || --s->uses[argument])
            continue;
        s->next_free[argument] = s->first_free[nodes[argument].dtype];
        s->first_free[nodes[argument].dtype] = argument;
    }
}

void rl_schedule_pass(rl_pass *pass) {
    rl_arena *arena = &pass->lowering;
    const rl_plan *plan = &pass->plan;
    const int nodes = pass->program.count;
    rl_schedule *schedule = pass->plan.schedule = RL_TAKE(arena, rl_schedule, 1);
    schedule->steps = RL_TAKE(arena, rl_evaluation_step, plan->node_count);
    schedule->spare = rl_round_up(nodes * (int64_t)sizeof(void *), RL_CACHE_LINE);
    schedule->bytes = schedule->spare + RL_BLOCK * sizeof(int64_t);
    scheduling s = {pass, RL_TAKE(arena, rl_evaluation_step, nodes), RL_TAKE(arena, int, nodes),
                    RL_TAKE(arena, int, nodes)};
    describe_steps(&s);
    if (rl_filters(pass))
        plan_sifting(&s);
    for (int i = plan->node_count; i-- > 0;)
        if (s.uses[plan->nodes[i]])
            fuse(&s, plan->nodes[i]);
    for (int i = 0; i < plan->node_count; i++) {
        const int index = plan->nodes[i];
        if (pass->program.nodes[index].op == RL_OP_CONSTANT &&
            schedule->count < MOST_RESIDENT_CONSTANTS) {
            s.uses[index]++;
            add_step(&s, index);
        }
    }
    schedule->resident = schedule->count;
    for (int i = 0; i < plan->node_count; i++)
        if (s.uses[plan->nodes[i]] && !s.steps[plan->nodes[i]].slot)
            add_step(&s, plan->nodes[i]);
}
