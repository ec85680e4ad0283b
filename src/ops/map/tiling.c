/* Sharing a stage's loops among the threads of a block. Neighbouring threads take neighbours in
 * memory, and each thread takes enough to keep several loads in flight and to reuse what it loads.
 */
#include "ops/map/kernel.h"

enum {
    BLOCK_THREADS = 256,
    WIDEST_ACCESS = 16,
    BYTES_IN_FLIGHT = 16, /* Of a thread that has no loop. */
    MOST_LIGHT_FLOPS = 48,
    FULL_GRID = 128, /* Blocks. */
    SHORT_LOOP = 64,
};

typedef struct chooser {
    const rl_kernel_writer *w;
    const rl_map_plan *plan;
    const rl_map_stage *stage;
    rl_tiling *tilings;
    int inner;        /* The innermost variable. */
    int threads_left; /* A factor. */
    bool is_light;
} chooser;

static int power_of_two_for(int64_t count, int most) {
    int power = 1;
    while (power < count && power < most)
        power *= 2;
    return power;
}

static int64_t length_of(const chooser *c, int variable) {
    return variable == c->stage->split.block ? 1 : rl_loop_length(c->plan, c->stage, variable);
}

/* How many times the variable's present tile fits it. */
static int64_t tiles_of(const chooser *c, int variable) {
    return rl_ceil_div(length_of(c, variable), rl_tile_length(&c->tilings[variable]));
}

static double count_blocks(const chooser *c) {
    double blocks = rl_points(c->plan, rl_bit(c->stage->split.block));
    for (int variable = 0; variable < c->plan->variable_count; variable++)
        blocks *= c->stage->parallel & rl_bit(variable) ? (double)tiles_of(c, variable) : 1;
    return blocks;
}

/* Up to `most` times as many threads, but fewer if many of those would have nothing to do. */
static void add_threads(chooser *c, int variable, int most) {
    const int64_t tiles = tiles_of(c, variable);
    int factor = power_of_two_for(tiles, (int)rl_min(most, c->threads_left));
    while (factor > 8 && 8 * rl_round_up(tiles, factor) > 9 * tiles)
        factor /= 2;
    c->tilings[variable].threads *= factor;
    c->threads_left /= factor;
}

static void add_repeats(chooser *c, int variable, int most) {
    c->tilings[variable].repeats *= (int)rl_even_piece(tiles_of(c, variable), rl_max(most, 1));
}

static int size_of(const chooser *c, int tensor) {
    return rl_size_of(rl_buffer_of(c->plan, tensor)->array.type);
}

static bool is_aligned(const chooser *c, int tensor, int vector) {
    if (!c->stage->looped)
        return rl_has_vectors(c->w, tensor, c->inner, vector);
    const rl_tensor *t = &c->plan->tensors[tensor];
    for (int axis = 0; axis < t->ndim; axis++)
        if (t->variable[axis] != c->inner &&
            rl_buffer_of(c->plan, tensor)->array.strides[t->axis[axis]] %
                (vector * size_of(c, tensor)))
            return false;
    return true;
}

/* The longest that every busy array along the innermost variable is aligned for. Otherwise lanes
 * take single elements, which still coalesces. */
static int choose_vector(const chooser *c) {
    int vector = 0;
    for (int i = 0; i < c->stage->tensor_count; i++) {
        const int tensor = c->stage->tensors[i];
        if (!rl_is_hot(c->plan, c->stage, tensor) || !rl_is_contiguous(c->plan, tensor, c->inner))
            continue;
        vector = (int)rl_min(vector ? vector : WIDEST_ACCESS, WIDEST_ACCESS / size_of(c, tensor));
        while (vector > 1 && (vector > length_of(c, c->inner) || !is_aligned(c, tensor, vector)))
            vector /= 2;
    }
    return (int)rl_max(vector, 1);
}

/* Whether neighbouring values of the variable load the same elements, or the same lines. */
static bool shares_loads(const chooser *c, int variable) {
    for (int i = 0; i < c->stage->tensor_count; i++) {
        const int tensor = c->stage->tensors[i];
        const int64_t across = rl_abs(rl_stride_along(c->plan, tensor, c->inner));
        if (rl_radius(c->plan, tensor, variable) ||
            (across > WIDEST_ACCESS && rl_is_contiguous(c->plan, tensor, variable)))
            return true;
    }
    return false;
}

static int loaded_bytes(const chooser *c) {
    int bytes = 0;
    for (int i = c->stage->store_count; i < c->stage->tensor_count; i++)
        if (rl_points(c->plan, rl_variables_of(&c->plan->tensors[c->stage->tensors[i]])) ==
            rl_points(c->plan, c->stage->domain))
            bytes += size_of(c, c->stage->tensors[i]);
    return (int)rl_max(bytes, 1);
}

static void tile_without_loops(chooser *c) {
    const rl_map_stage *stage = c->stage;
    const int vector = c->tilings[c->inner].vector, count = stage->variable_count;
    const bool is_large = rl_points(c->plan, stage->domain) >= 32.0 * FULL_GRID * BLOCK_THREADS;
    int sharing = 0;
    for (int place = 0; place < count - 1; place++)
        sharing += shares_loads(c, stage->order[place]);
    int items = !is_large || !c->is_light ? 1 : vector == 1 ? 8 : sharing > 1 || vector > 8 ? 2 : 4;
    /* Rows that start anywhere share their first and last sectors with other blocks. */
    const bool is_ragged = vector == 1 && sharing == 1 && loaded_bytes(c) >= 4;
    add_threads(c, c->inner, is_ragged ? 4 * RL_WARP : sharing ? RL_WARP : BLOCK_THREADS);
    for (int place = count - 1; place-- > 0;) {
        const int variable = stage->order[place];
        if (!shares_loads(c, variable))
            continue;
        c->tilings[variable].vector =
            power_of_two_for(length_of(c, variable), --sharing ? items / 2 : items);
        items /= c->tilings[variable].vector;
        add_threads(c, variable, sharing ? 4 : BLOCK_THREADS);
        items = sharing ? items : 1;
    }
    for (int place = count; place-- > 0;)
        add_threads(c, stage->order[place], BLOCK_THREADS);
    items = (int)rl_min(items, BYTES_IN_FLIGHT / (vector * loaded_bytes(c)));
    for (int place = count; place-- > 0 && items > 1;
         items /= c->tilings[stage->order[place]].repeats)
        add_repeats(c, stage->order[place], items);
}

/* Whether every busy array lacks one of the variables, as in a product of two lists of points. */
static bool is_outer_product(const chooser *c) {
    const rl_variables all = (c->stage->parallel | c->stage->looped) &
                             ~rl_bit(c->stage->split.block) & ~rl_bit(RL_UNIT_VARIABLE);
    for (int i = 0; i < c->stage->tensor_count; i++)
        if (!(all & ~rl_variables_of(&c->plan->tensors[c->stage->tensors[i]])))
            return false;
    return true;
}

/* A few lanes with several vectors each need fewer shuffles than many with one. A row that several
 * loops pass over stays in registers if it can. */
static void tile_row(chooser *c) {
    rl_tiling *row = &c->tilings[c->inner];
    const int most =
        (int)rl_max((c->is_light ? (row->vector > 1 ? 16 : 32) : 8) / rl_max(row->vector, 2), 2);
    const int64_t vectors = tiles_of(c, c->inner);
    row->threads =
        power_of_two_for(rl_max(rl_ceil_div(vectors, most), rl_min(vectors, 8)), BLOCK_THREADS);
    c->threads_left /= row->threads;
    const bool can_stay = c->stage->loop_count > 1 && tiles_of(c, c->inner) <= 2 * most;
    add_repeats(c, c->inner, can_stay ? 2 * most : most);
}

static void tile_with_loops(chooser *c) {
    const rl_map_stage *stage = c->stage;
    const rl_variables only_looped = stage->looped & ~stage->parallel;
    const bool has_rows = only_looped & rl_bit(c->inner);
    if (has_rows)
        tile_row(c);
    else
        add_threads(c, c->inner, RL_WARP);
    /* Few columns of long loops are spread over more blocks. */
    for (rl_tiling *own = &c->tilings[c->inner];
         !has_rows && own->threads > 2 && count_blocks(c) < FULL_GRID &&
         rl_points(c->plan, only_looped) >= SHORT_LOOP;
         own->threads /= 2)
        c->threads_left *= 2;
    for (int place = stage->variable_count - 1; place-- > 0;) {
        const int variable = stage->order[place];
        if (!(only_looped & rl_bit(variable))) {
            add_threads(c, variable, BLOCK_THREADS);
            continue;
        }
        const int items = c->is_light ? 8
                          : has_rows  ? 1
                                      : 2,
                  taken = rl_tile_length(&c->tilings[c->inner]) / c->tilings[c->inner].threads;
        const int repeats = (int)rl_clamp((has_rows ? 16 : 32) / taken, 1, items);
        const double grids = rl_points(c->plan, stage->parallel) / (FULL_GRID * BLOCK_THREADS);
        if (is_outer_product(c) ? grids < 16 : grids < 1 || length_of(c, variable) >= SHORT_LOOP)
            add_threads(c, variable,
                        power_of_two_for(length_of(c, variable) / repeats, BLOCK_THREADS));
        add_repeats(c, variable, repeats);
    }
    for (int place = stage->variable_count; place-- > 0;)
        if (stage->parallel & rl_bit(stage->order[place]))
            add_threads(c, stage->order[place], BLOCK_THREADS);
    for (int place = stage->variable_count;
         place-- > 0 && stage->widest_flops <= 4 * MOST_LIGHT_FLOPS && is_outer_product(c);) {
        const int variable = stage->order[place];
        if (!(stage->parallel & rl_bit(variable)) || variable == stage->split.block)
            continue;
        const int most = (has_rows || !c->is_light ? 4 : 8) / c->tilings[variable].vector;
        add_repeats(c, variable, (int)rl_min(most, (int64_t)(count_blocks(c) / (2 * FULL_GRID))));
        break;
    }
}

int rl_choose_tiling(const rl_kernel_writer *w, rl_tiling *tilings) {
    const rl_map_stage *stage = w->job->stages[0];
    chooser c = {w,
                 w->plan,
                 stage,
                 tilings,
                 stage->order[stage->variable_count - 1],
                 BLOCK_THREADS,
                 stage->widest_flops <= MOST_LIGHT_FLOPS};
    for (int variable = 0; variable < RL_MAX_VARIABLES; variable++)
        tilings[variable] = (rl_tiling){1, 1, 1};
    tilings[c.inner].vector = choose_vector(&c);
    (stage->looped ? tile_with_loops : tile_without_loops)(&c);
    int shift = 0;
    for (int place = stage->variable_count; place-- > 0;) {
        tilings[stage->order[place]].shift = shift;
        shift += __builtin_ctz((unsigned)tilings[stage->order[place]].threads);
    }
    return (int)rl_max(1 << shift, RL_WARP);
}
