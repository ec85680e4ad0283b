/* A stencil's stages and steps as one GPU kernel over the tiles of tile.cuh. The number of steps is
 * an argument. The source has tT for the tile of tensor T, and pT for that with its neighbours. */
#include "ops/map/kernel.h"

#include <inttypes.h>
#include <math.h>

enum {
    WARPS_AT_ONCE = 16, /* On a multiprocessor, with 128 registers a thread. */
    MOST_SHARED_BYTES = 48 * 1024,
    MOST_WORDS_OF_A_CELL = 24,
    MOST_STEPS = 256
};

typedef struct tile_shape {
    int x, y;         /* Axes of the job, of which y may be -1. */
    int across, down; /* Their variables. */
    int columns, rows, warps;
    int half_bytes;
} tile_shape;

static bool choose_axes(const rl_map_job *job, tile_shape *shape) {
    const int64_t *halo = job->plan->stencil->halo;
    const int last = job->job.axes - 1;
    int with_halo[2], count = 0;
    for (int axis = last; axis >= 0; axis--)
        if (halo[job->variable[axis]] && count++ < 2)
            with_halo[count - 1] = axis;
    shape->x = count == 2 || (count && job->job.extent[last] < RL_WARP) ? with_halo[0] : last;
    shape->y = count == 2                          ? with_halo[1]
               : count && with_halo[0] != shape->x ? with_halo[0]
                                                   : shape->x - 1;
    shape->across = job->variable[shape->x];
    shape->down = shape->y < 0 ? RL_UNIT_VARIABLE : job->variable[shape->y];
    return count <= 2;
}

/* Calls for each tensor of the stencil, once. */
#define FOR_TENSORS(plan, tensor)                                                                  \
    for (int tensor = 0; tensor < (plan)->tensor_count; tensor++)                                  \
        if (is_in_stencil(plan, tensor))

static bool is_in_stencil(const rl_map_plan *plan, int tensor) {
    for (int i = 0; i < plan->stage_count; i++)
        if (plan->jobs[i].operand_of[tensor] >= 0)
            return true;
    return false;
}

static rl_dtype dtype_of(const rl_map_plan *plan, int tensor) {
    return rl_dtype_of_type(rl_buffer_of(plan, tensor)->array.type);
}

/* As many cells as a thread's registers hold. False if the stencil does not suit such tiles. */
static bool choose_shape(const rl_map_plan *plan, tile_shape *shape) {
    const rl_map_job *job = &plan->stencil->fused;
    if (!choose_axes(job, shape))
        return false;
    int64_t words = 0, loaded_words = 0, widest = 1, across = 0, down = 0, row_bytes = 0;
    FOR_TENSORS(plan, tensor) {
        const rl_tensor *t = &plan->tensors[tensor];
        if (__builtin_popcount(rl_variables_of(t)) != t->ndim)
            return false;
        const int64_t own = t->ndim ? rl_ceil_div(rl_dtype_bytes(dtype_of(plan, tensor)), 4) : 0;
        words += own;
        loaded_words += rl_buffer_of(plan, tensor)->kind == RL_ARGUMENT ? own : 0;
        widest = rl_max(widest, job->operand_of[tensor] < 0
                                    ? 1
                                    : rl_size_of(rl_buffer_of(plan, tensor)->array.type));
        across = rl_max(across, rl_radius(plan, tensor, shape->across));
        down = rl_max(down, rl_radius(plan, tensor, shape->down));
        row_bytes = rl_max(row_bytes, 2 * rl_radius(plan, tensor, shape->down) *
                                          rl_dtype_bytes(dtype_of(plan, tensor)));
    }
    const int cells = words <= 3 && loaded_words <= 1 && across <= 2 ? 64
                      : words <= 4                                   ? 32
                      : words <= 8                                   ? 16
                                                                     : 8;
    shape->columns = shape->y < 0 ? (int)rl_min(cells, 16) : widest == 1 || across > 4 ? 8 : 4;
    shape->rows = shape->y < 0 ? 1 : (int)rl_max(cells / shape->columns, down);
    const int64_t wanted =
        shape->y < 0 ? 1
                     : rl_ceil_div(job->job.extent[shape->y] + 2 * plan->stencil->halo[shape->down],
                                   shape->rows);
    shape->warps = (int)rl_min(wanted, shape->rows * shape->columns >= 32 ? 8 : 16);
    row_bytes *= (int64_t)RL_WARP * shape->columns;
    shape->warps = (int)rl_min(shape->warps, MOST_SHARED_BYTES / 2 / rl_max(row_bytes, 1));
    shape->half_bytes = (int)row_bytes * shape->warps;
    return words * shape->rows * shape->columns <= 8 * MOST_WORDS_OF_A_CELL &&
           across <= shape->columns && shape->warps;
}

/* The cells that are computed for each that is kept, counting idle multiprocessors. */
static double redundancy(const rl_map_plan *plan, const tile_shape *shape, int64_t steps) {
    enum { FULL_GRID_CELLS = 1 << 20 };
    const int64_t *halo = plan->stencil->halo, width = (int64_t)RL_WARP * shape->columns,
                  height = (int64_t)shape->warps * shape->rows;
    const int64_t kept_width = width - 2 * rl_round_up(steps * halo[shape->across], shape->columns);
    const int64_t kept_height = height - 2 * steps * halo[shape->down];
    if (kept_width <= 0 || kept_height <= 0)
        return INFINITY;
    const double cells = rl_points(plan, plan->stages[0]->domain);
    const double planes = cells / rl_points(plan, rl_bit(shape->across) | rl_bit(shape->down));
    const int64_t tiles = rl_ceil_div(plan->extent[shape->across], kept_width) *
                          rl_ceil_div(plan->extent[shape->down], kept_height);
    return fmax(planes * (double)(tiles * width * height), FULL_GRID_CELLS) / cells;
}

/* Costs are for a cell and a step, in the time of one instruction. */
int64_t rl_register_tile_steps(const rl_map_plan *plan, int64_t steps) {
    static const double byte_cost = 9, launch_cost = 7e7, exchange_cost = 2;
    tile_shape shape;
    if (!choose_shape(plan, &shape))
        return 0;
    const double cells = rl_points(plan, plan->stages[0]->domain), launch = launch_cost / cells;
    const double arithmetic = plan->flops / cells * (plan->whole.is_f64 ? 2 : 1);
    double fused = 0, least = plan->stage_count * launch + arithmetic;
    for (int i = 0; i < plan->stage_count; i++)
        for (int j = 0; j < plan->stages[i]->tensor_count; j++)
            least +=
                byte_cost * rl_size_of(rl_buffer_of(plan, plan->stages[i]->tensors[j])->array.type);
    for (int i = 0; i < plan->stencil->fused.job.operand_count; i++)
        fused += byte_cost * rl_size_of(plan->stencil->fused.job.operands[i].array.type);
    int64_t best = 0;
    for (int64_t tried = 1; tried <= rl_min(steps, MOST_STEPS); tried += rl_ceil_div(tried, 8)) {
        const double factor = redundancy(plan, &shape, tried);
        const double cost = (fused * fmin(factor, 2) + launch) / (double)tried +
                            (arithmetic + exchange_cost) * factor;
        best = cost < least ? tried : best;
        least = fmin(least, cost);
    }
    return best;
}

/* ---- The source ---- */

typedef struct writer {
    rl_kernel_writer *w;
    rl_source_text *source;
    const rl_map_plan *plan;
    tile_shape shape;
    bool *is_padded;  /* For each tensor. */
    bool is_interior; /* The tile reaches no edge. */
} writer;

/* The index along a variable of the cell [i][j]. */
static rl_snippet index_of(const writer *g, int variable) {
    if (variable != g->shape.across && variable != g->shape.down)
        return rl_format("b%d", variable);
    return rl_format("tiling.index_of(tiling.%s)", variable == g->shape.across ? "x, j" : "y, i");
}

static void put_span(const writer *g, int axis, int size, int unit, const char *offset) {
    rl_kernel_writer *w = g->w;
    if (axis < 0) {
        rl_put(g->source, "{0, 0, 0, 1, 1, false}, ");
        return;
    }
    const int variable = w->job->variable[axis];
    w->made->tile[axis] = size;
    w->made->halo_unit[axis] = unit;
    rl_put(g->source, "span_of<%d, Index>(tile%d", size, variable);
    static const rl_word_kind kinds[] = {RL_WORD_FIRST, RL_WORD_END, RL_WORD_HALO};
    for (int i = 0; i < RL_COUNT(kinds); i++)
        rl_put(g->source, ", %s", rl_word_text(w, (rl_word){kinds[i], .axis = axis}).text);
    rl_put(g->source, ", %s, %s), ", rl_extent_text(w, variable).text, offset);
}

static void put_tiling(const writer *g) {
    rl_kernel_writer *w = g->w;
    const tile_shape *shape = &g->shape;
    rl_put_tiles(w);
    for (int axis = 0; axis < w->job->job.axes; axis++) {
        w->made->tile[axis] = 1;
        rl_put(g->source, "const Index b%d = %s + tile%d;\n", w->job->variable[axis],
               rl_word_text(w, (rl_word){RL_WORD_FIRST, .axis = axis}).text,
               w->job->variable[axis]);
    }
    /* Ghost cells that decide nothing need no values, unless they could raise a fault. */
    const bool ignores_ghosts =
        g->plan->options.border == RIDGE_BORDER_KEEP && !w->job->job.can_fault;
    rl_put(g->source, "Tiling<%d, %d, %d, %d, %d, Index> tiling = {", shape->rows, shape->columns,
           shape->warps, shape->half_bytes, ignores_ghosts ? RIDGE_BORDER_KEEP : g->plan->border);
    put_span(g, shape->y, shape->warps * shape->rows, 1,
             rl_format("threadIdx.x / WARP * %d", shape->rows).text);
    put_span(g, shape->x, RL_WARP * shape->columns, shape->columns,
             rl_format("threadIdx.x %% WARP * %d", shape->columns).text);
    rl_put(g->source, "0};\n");
}

static void put_axis(const writer *g, int tensor, int variable) {
    rl_kernel_writer *w = g->w;
    const int axis = rl_axis_with(&g->plan->tensors[tensor], variable),
              operand = w->job->operand_of[tensor];
    rl_put(g->source, ", {%s", axis < 0 ? "0" : rl_stride_text(w, tensor, axis).text);
    for (rl_word_kind kind = RL_WORD_WINDOW_FIRST; kind <= RL_WORD_WINDOW_LAST; kind++)
        rl_put(g->source, ", %s",
               axis >= 0 && rl_is_staged_tensor(w, tensor)
                   ? rl_word_text(w, (rl_word){kind, operand, axis}).text
                   : "0");
    rl_put(g->source, "}");
}

static void put_transfer(const writer *g, const char *verb, int tensor) {
    rl_kernel_writer *w = g->w;
    const rl_tensor *t = &g->plan->tensors[tensor];
    rl_put(g->source, "tiling.%s_tile<%s, %d, %d>(t%d, %s", verb,
           rl_stored_c_type(rl_buffer_of(g->plan, tensor)->array.type),
           rl_has_vectors(w, tensor, g->shape.across, g->shape.columns),
           rl_is_staged_tensor(w, tensor), tensor, rl_data_text(w, tensor).text);
    for (int axis = 0; axis < t->ndim; axis++)
        if (t->variable[axis] != g->shape.across && t->variable[axis] != g->shape.down)
            rl_put(g->source, " + %s",
                   rl_offset_text(w, tensor, axis, index_of(g, t->variable[axis]).text).text);
    put_axis(g, tensor, g->shape.down);
    put_axis(g, tensor, g->shape.across);
    rl_put(g->source, ");\n");
}

static int64_t offset_along(const rl_map_plan *plan, const rl_access *access, int variable) {
    const int axis = rl_axis_with(&plan->tensors[access->tensor], variable);
    return axis < 0 ? 0 : access->offset[axis];
}

static void put_padding(const writer *g, int tensor) {
    const rl_map_plan *plan = g->plan;
    const int64_t down = rl_radius(plan, tensor, g->shape.down),
                  across = rl_radius(plan, tensor, g->shape.across);
    if (g->is_padded[tensor] || (!down && !across))
        return;
    g->is_padded[tensor] = true;
    bool has_diagonals = false;
    for (int i = plan->tensors[tensor].first_access; i >= 0; i = plan->accesses[i].next)
        has_diagonals |= offset_along(plan, &plan->accesses[i], g->shape.down) &&
                         offset_along(plan, &plan->accesses[i], g->shape.across);
    rl_put(g->source, "%s p%d[%" PRId64 "][%" PRId64 "];\n", rl_c_type(dtype_of(plan, tensor)),
           tensor, g->shape.rows + 2 * down, g->shape.columns + 2 * across);
    rl_put(g->source, "tiling.pad<%" PRId64 ", %" PRId64 ", %d>(t%d, %s, p%d);\n", down, across,
           has_diagonals, tensor, rl_constant_text(g->w, rl_buffer_of(plan, tensor)->fill).text,
           tensor);
}

static void put_load(const writer *g, const rl_access *access) {
    const rl_map_plan *plan = g->plan;
    const int tensor = access->tensor, down = g->shape.down, across = g->shape.across;
    rl_put(g->source, "%c%d[i + %" PRId64 "][j + %" PRId64 "]", g->is_padded[tensor] ? 'p' : 't',
           tensor, rl_radius(plan, tensor, down) + offset_along(plan, access, down),
           rl_radius(plan, tensor, across) + offset_along(plan, access, across));
}

static void put_inside(const writer *g, const rl_interior *interior) {
    rl_put(g->source, "true");
    for (int variable = 0; variable < g->plan->variable_count && !g->is_interior; variable++) {
        const rl_snippet index = index_of(g, variable);
        if (interior->variables & rl_bit(variable))
            rl_put(g->source, " & (%s >= %" PRId64 ") & (%s + %" PRId64 " < %s)", index.text,
                   interior->before[variable], index.text, interior->after[variable],
                   rl_extent_text(g->w, variable).text);
    }
}

/* Only the cells that the tile keeps are sure to be right. */
static void put_check(const writer *g, const rl_nest_value *own) {
    const rl_snippet flags[] = {rl_format("n%d", own->arguments[1]),
                                rl_format("n%d", own->arguments[2])};
    rl_put_check(g->w, flags, "tiling.y.keeps(i) && tiling.x.keeps(j)", "step");
    for (int variable = 0; variable < g->plan->variable_count; variable++)
        if (own->variables & rl_bit(variable))
            rl_put(g->source, "%s", rl_row_term(g->w, variable, index_of(g, variable).text).text);
    rl_put(g->source, ");\n");
}

static void put_value(const writer *g, const rl_nest *nest, int value) {
    const rl_nest_value *own = &nest->values[value];
    const rl_node *node = rl_node_of(g->plan, nest, value);
    if (node->op == RL_OP_CHECK)
        put_check(g, own);
    rl_put(g->source, "const %s n%d = ", rl_c_type(node->dtype), value);
    if (node->op == RL_OP_CONSTANT) {
        rl_put(g->source, "%s", rl_constant_text(g->w, own->node).text);
    } else if (node->op == RL_OP_LOAD) {
        put_load(g, &g->plan->accesses[node->detail]);
    } else if (node->op == RL_OP_INDEX) {
        rl_put(g->source, "%s", index_of(g, node->detail).text);
    } else if (node->op == RL_OP_INSIDE) {
        put_inside(g, &g->plan->interiors[node->detail]);
    } else {
        const int count =
            node->op == RL_OP_CHECK ? 1 : rl_put_function(g->source, &g->plan->program, node);
        for (int i = 0; i < count; i++)
            rl_put(g->source, "%sn%d", i ? ", " : "(", own->arguments[i]);
        rl_put(g->source, ")");
    }
    rl_put(g->source, ";\n");
}

static void put_each_cell(const writer *g) {
    rl_put(g->source, "EACH(i, %d) EACH(j, %d) ", g->shape.rows, g->shape.columns);
}

static void put_stage(const writer *g, const rl_map_stage *stage) {
    const rl_nest nest = rl_build_nest(g->source->arena, g->plan, stage, 0);
    rl_check_kernel_size(g->source->arena, 0, nest.value_count);
    for (int i = stage->store_count; i < stage->tensor_count; i++)
        put_padding(g, stage->tensors[i]);
    put_each_cell(g);
    rl_put(g->source, "{\n");
    for (int value = 0; value < nest.value_count; value++)
        put_value(g, &nest, value);
    for (int i = 0; i < stage->store_count; i++)
        rl_put(g->source, "t%d[i][j] = n%d;\n", stage->stores[i].tensor, nest.stored[i]);
    rl_put(g->source, "}\n");
}

/* Most tiles are interior, and need not test each cell for the border that keeps. */
static void put_steps(writer g, bool is_interior) {
    const rl_map_plan *plan = g.plan;
    g.is_interior = is_interior;
    g.is_padded = RL_TAKE(g.source->arena, bool, plan->tensor_count);
    const rl_snippet steps =
        plan->options.update_count ? rl_word_text(g.w, (rl_word){RL_WORD_STEPS}) : rl_format("1");
    rl_put(g.source, "{\nint step = 0;\n#pragma unroll 1\ndo {\n");
    for (int i = 0; i < plan->stage_count; i++)
        put_stage(&g, plan->stages[i]);
    FOR_TENSORS(plan, tensor) {
        const int result = rl_buffer_of(plan, tensor)->updated_by;
        if (result < 0)
            continue;
        put_each_cell(&g);
        rl_put(g.source, "t%d[i][j] = t%d[i][j];\n", tensor, plan->buffers[result].first_tensor);
    }
    rl_put(g.source, "} while (++step < %s);\n}\n", steps.text);
}

void rl_write_tile_kernel(rl_kernel_writer *w) {
    const rl_map_plan *plan = w->plan;
    const rl_job *job = &w->job->job;
    writer g = {w, &w->source, plan};
    choose_shape(plan, &g.shape);
    w->made->threads = RL_WARP * g.shape.warps;
    w->made->shared_bytes = 2 * g.shape.half_bytes;
    w->least_blocks = WARPS_AT_ONCE / (int)rl_max(g.shape.warps, 1);
    put_tiling(&g);
    FOR_TENSORS(plan, tensor)
    rl_put(g.source, "%s t%d[%d][%d];\n", rl_c_type(dtype_of(plan, tensor)), tensor, g.shape.rows,
           g.shape.columns);
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].role != RL_OUTPUT)
            put_transfer(&g, "load", w->job->tensors[i]);
    if (plan->options.border == RIDGE_BORDER_KEEP && plan->options.update_count) {
        rl_put(g.source, "if (!tiling.x.has_edge && !tiling.y.has_edge)\n");
        put_steps(g, true);
        rl_put(g.source, "else\n");
    }
    put_steps(g, false);
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].role == RL_OUTPUT)
            put_transfer(&g, "store", w->job->tensors[i]);
}
