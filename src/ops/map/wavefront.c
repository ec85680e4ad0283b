/* Temporal blocking on the CPU. Tiles overlap, and each is swept by a wavefront: as soon as a step
 * has a few rows, the next step follows just behind it. All but the first step's input and the last
 * one's output then stay in small rings in the core's own cache. */
#include "cpu/detect.h"
#include "ops/map/evaluate.h"

#include <math.h>

enum {
    CACHE_BYTES = 640 << 10,
    MOST_STEPS = 64,
    ROWS_PER_HALO = 24, /* Of a tile, where threads allow. */
    LEAST_TILE_CELLS = 1 << 16,
};

typedef struct geometry {
    int variable;  /* Along which the wavefront moves. Tiles are 1 long in those further out. */
    int place;     /* Its place in the job's axes. */
    int64_t slab;  /* How far it moves at a time. */
    int64_t ring;  /* Rows. */
    int64_t cells; /* Of a ring. */
    int64_t tile[RIDGE_MAX_DIMS];
    double redundancy; /* The cells that are computed for each that is stored. */
} geometry;

static const rl_map_stage *last_stage(const rl_map_job *job) {
    return job->stages[job->stage_count - 1];
}

static int64_t ring_bytes_per_cell(const rl_map_job *job) {
    int64_t bytes = 0;
    for (int i = 0; i < job->stage_count; i++)
        for (int j = 0; j < job->stages[i]->store_count; j++)
            bytes += rl_size_of(rl_buffer_of(job->plan, job->stages[i]->tensors[j])->array.type);
    return bytes;
}

/* A tile's length with its halos. */
static int64_t padded_length(const rl_map_job *job, int axis, int64_t length, int64_t steps) {
    const rl_map_plan *plan = job->plan;
    length += 2 * steps * plan->stencil->halo[job->variable[axis]];
    return plan->border == RIDGE_BORDER_WRAP ? length : rl_min(length, job->job.extent[axis]);
}

static void start_geometry(const rl_map_job *job, geometry *g) {
    const int64_t *halo = job->plan->stencil->halo, *block = last_stage(job)->schedule->block;
    *g = (geometry){.ring = 1, .redundancy = 1};
    for (; g->place < job->job.axes - 1 && !halo[job->variable[g->place]] &&
           block[job->variable[g->place]] == 1;
         g->place++)
        g->tile[g->place] = 1;
    g->variable = job->variable[g->place];
    g->slab = block[g->variable];
    /* A slab that passes a ring's end is copied, so that should be rare. */
    while (g->ring < (g->slab > 1 && halo[g->variable] ? 4 : 1) * g->slab + 2 * halo[g->variable])
        g->ring *= 2;
}

static void set_tile(const rl_map_job *job, geometry *g, int axis, int64_t most, int64_t steps) {
    g->tile[axis] = rl_even_piece(job->job.extent[axis], rl_max(most, 1));
    g->redundancy *=
        0.5 + 0.5 * (double)padded_length(job, axis, g->tile[axis], steps) / (double)g->tile[axis];
}

static geometry geometry_of(const rl_map_job *job, int64_t steps) {
    const int64_t *halo = job->plan->stencil->halo, *extent = job->job.extent;
    geometry g;
    start_geometry(job, &g);
    int64_t room = CACHE_BYTES / rl_max(steps * g.ring * ring_bytes_per_cell(job), 1), across = 1;
    double tiles = 1;
    g.cells = g.ring;
    for (int axis = job->job.axes; axis-- > 0;) {
        const int variable = job->variable[axis], sharing = axis - g.place;
        if (sharing > 0) {
            /* Rows stay long, for the steps' sake. */
            const int64_t least =
                axis == job->job.axes - 1 ? 2 * last_stage(job)->schedule->block[variable] : 1;
            const int64_t share = (int64_t)pow((double)room, 1.0 / sharing);
            const bool is_whole = padded_length(job, axis, extent[axis], steps) <= share;
            set_tile(job, &g, axis,
                     is_whole ? extent[axis] : rl_max(share - 2 * steps * halo[variable], least),
                     steps);
            room /= padded_length(job, axis, g.tile[axis], steps);
            g.cells *= padded_length(job, axis, g.tile[axis], steps);
            across *= g.tile[axis];
        }
        tiles *= sharing ? (double)rl_ceil_div(extent[axis], g.tile[axis]) : 1;
    }
    const int64_t pieces = (int64_t)ceil(rl_thread_limit(job->plan->context) / tiles);
    const int64_t wanted =
        rl_max(ROWS_PER_HALO * steps * halo[g.variable], LEAST_TILE_CELLS / across);
    const int64_t shared =
        rl_max(rl_ceil_div(extent[g.place], pieces), LEAST_TILE_CELLS / 16 / across);
    set_tile(job, &g, g.place, rl_min(wanted, shared), steps);
    return g;
}

/* In nanoseconds for each cell and step, on one of many cores. */
static double cost_of(const rl_map_job *job, int64_t steps) {
    const geometry g = geometry_of(job, steps);
    const double cells = rl_points(job->plan, last_stage(job)->domain),
                 threads = rl_thread_limit(job->plan->context);
    const double bytes = 2 * (double)ring_bytes_per_cell(job), flops = job->plan->flops / cells;
    const double memory =
        bytes * (cells * bytes > threads * CACHE_BYTES ? 0.2 : 0.02) + 2000 * threads / cells;
    const double spill = fmax((double)(g.cells * steps) * bytes / 2 / CACHE_BYTES, 1);
    return memory / (double)steps + (0.05 + 0.02 * flops) * g.redundancy * spill;
}

int64_t rl_wavefront_steps(const rl_map_plan *plan, int64_t steps) {
    const rl_map_job *job = &plan->stencil->fused;
    int64_t best = 1;
    double least = steps > 1 ? cost_of(job, 1) : 0;
    for (int64_t tried = 2; tried <= rl_min(steps, MOST_STEPS); tried += rl_ceil_div(tried, 4)) {
        const double cost = cost_of(job, tried);
        best = cost < least ? tried : best;
        least = fmin(least, cost);
    }
    return best;
}

/* One stage at one step. */
typedef struct level {
    int64_t first[RIDGE_MAX_DIMS], end[RIDGE_MAX_DIMS]; /* What the tile needs of it. */
    int64_t lead;                                       /* How far ahead of the last it runs. */
    rl_view *views;
    int64_t *rings;
} level;

/* A thread's scratch memory, taken in one order by both passes. */
typedef struct layout {
    char *start; /* NULL while it is only measured. */
    int64_t used;
} layout;

static void *take(layout *memory, int64_t bytes) {
    void *block = memory->start ? memory->start + memory->used : NULL;
    memory->used += rl_round_up(bytes, RL_CACHE_LINE) + RL_CACHE_LINE;
    return block;
}

typedef struct sweep {
    const rl_map_job *job;
    const rl_tile *tile;
    geometry g;
    rl_evaluator *evaluators; /* For each stage. */
    level *levels;
    rl_view *latest; /* For each buffer: the ring that was last given to it. */
} sweep;

static rl_view view_of_ring(const sweep *s, int tensor, char *data) {
    const rl_map_job *job = s->job;
    rl_view view = {data};
    int64_t stride = rl_size_of(rl_buffer_of(job->plan, tensor)->array.type);
    for (int axis = job->job.axes; axis-- > 0;) {
        const int variable = job->variable[axis],
                  own = rl_axis_with(&job->plan->tensors[tensor], variable);
        if (own < 0 || axis < s->g.place)
            continue;
        const int64_t first =
            s->tile->box->first[axis] - job->steps * job->plan->stencil->halo[variable];
        view.first[own] = job->plan->border == RIDGE_BORDER_WRAP ? first : rl_max(first, 0);
        view.strides[own] = stride;
        stride *= padded_length(job, axis, s->g.tile[axis], job->steps);
    }
    return view;
}

static void set_region(const sweep *s, level *own, int64_t step, int stage) {
    const rl_map_job *job = s->job;
    const rl_stencil *stencil = job->plan->stencil;
    const bool wraps = job->plan->border == RIDGE_BORDER_WRAP;
    for (int axis = 0; axis < job->job.axes; axis++) {
        const int variable = job->variable[axis];
        const int64_t margin =
            (job->steps - 1 - step) * stencil->halo[variable] + stencil->margin[stage][variable];
        const int64_t first = s->tile->box->first[axis] - margin,
                      end = first + s->tile->box->count[axis] + 2 * margin;
        own->first[axis] = wraps ? first : rl_max(first, 0);
        own->end[axis] = wraps ? end : rl_min(end, job->job.extent[axis]);
        own->lead = axis == s->g.place ? margin : own->lead;
    }
}

/* The loads come first, so that an updated argument still has the previous step's ring. */
static void lay_out_level(const sweep *s, layout *memory, int64_t step, int index) {
    const rl_map_job *job = s->job;
    const rl_map_stage *stage = job->stages[index];
    level own = {.views = take(memory, stage->tensor_count * (int64_t)sizeof(rl_view)),
                 .rings = take(memory, stage->tensor_count * (int64_t)sizeof(int64_t))};
    for (int place = stage->tensor_count; place-- > 0;) {
        const int tensor = stage->tensors[place];
        const rl_map_buffer *buffer = rl_buffer_of(job->plan, tensor);
        const bool is_ring =
            buffer->kind == RL_INTERMEDIATE ||
            (buffer->kind == RL_RESULT ? step < job->steps - 1 : step && buffer->updated_by >= 0);
        const bool is_new = is_ring && place < stage->store_count;
        char *data = is_new ? take(memory, s->g.cells * rl_size_of(buffer->array.type)) : NULL;
        if (!memory->start)
            continue;
        rl_view *latest = &s->latest[buffer->updated_by >= 0 ? buffer->updated_by
                                                             : job->plan->tensors[tensor].buffer];
        if (is_new)
            *latest = view_of_ring(s, tensor, data);
        own.views[place] = is_ring ? *latest : s->tile->views[job->operand_of[tensor]];
        own.rings[place] = is_ring ? s->g.ring : 0;
    }
    if (!memory->start)
        return;
    set_region(s, &own, step, index);
    s->levels[step * job->stage_count + index] = own;
}

static void lay_out(sweep *s, layout *memory) {
    const rl_map_job *job = s->job;
    s->evaluators = take(memory, job->stage_count * (int64_t)sizeof(rl_evaluator));
    s->levels = take(memory, job->steps * job->stage_count * (int64_t)sizeof(level));
    s->latest = take(memory, job->plan->buffer_count * (int64_t)sizeof(rl_view));
    for (int i = 0; i < job->stage_count; i++) {
        char *scratch = take(memory, job->stages[i]->schedule->bytes);
        if (scratch)
            rl_start_evaluator(&s->evaluators[i], job, job->stages[i], s->tile, scratch);
    }
    for (int64_t step = 0; step < job->steps; step++)
        for (int i = 0; i < job->stage_count; i++)
            lay_out_level(s, memory, step, i);
}

void rl_size_wavefront(rl_map_job *job) {
    sweep s = {job, .g = geometry_of(job, job->steps)};
    layout memory = {0};
    lay_out(&s, &memory);
    job->job.cpu.scratch_bytes = memory.used;
    for (int axis = 0; axis < job->job.axes; axis++)
        job->job.cpu.tile[axis] = job->job.cpu.grain[axis] = s.g.tile[axis];
}

static void advance(const sweep *s, int64_t row, int64_t step, int index) {
    const rl_map_job *job = s->job;
    const level *own = &s->levels[step * job->stage_count + index];
    int64_t first[RL_MAX_VARIABLES], end[RL_MAX_VARIABLES];
    for (int axis = 0; axis < job->job.axes; axis++) {
        first[job->variable[axis]] = own->first[axis];
        end[job->variable[axis]] = own->end[axis];
    }
    const int variable = s->g.variable;
    first[variable] = rl_max(own->first[s->g.place], row + own->lead);
    end[variable] = rl_min(own->end[s->g.place], row + own->lead + s->g.slab);
    if (first[variable] >= end[variable])
        return;
    rl_evaluator *e = &s->evaluators[index];
    e->views = own->views;
    e->rings = own->rings;
    e->first_row = rl_first_fault_row(job, step);
    e->streams = s->tile->streams && !own->rings[0];
    rl_evaluate_box(e, first, end);
}

void rl_evaluate_wavefront(const rl_job *job, const rl_tile *tile) {
    const rl_map_job *own = job->plan;
    sweep s = {own, tile, geometry_of(own, own->steps)};
    lay_out(&s, &(layout){tile->scratch});
    rl_prefetches prefetches = {0};
    for (int i = 0; i < own->stage_count; i++) {
        s.evaluators[i].ring_variable = s.g.variable;
        s.evaluators[i].prefetches = &prefetches;
        prefetches.lines_per_step += own->stages[i]->schedule->lines_per_step;
    }
    prefetches.lines_per_step = rl_ceil_div(prefetches.lines_per_step, own->steps);
    const int64_t first = tile->box->first[s.g.place], end = first + tile->box->count[s.g.place];
    for (int64_t row = first - 2 * own->steps * own->plan->stencil->halo[s.g.variable]; row < end;
         row += s.g.slab)
        for (int64_t step = 0; step < own->steps; step++)
            for (int i = 0; i < own->stage_count; i++)
                advance(&s, row, step, i);
}
