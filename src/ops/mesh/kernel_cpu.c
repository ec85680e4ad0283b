/* The passes on the CPU. Rows of every layout are turned into the same vectors of triangles, one
 * to a lane, so the bits do not depend on it. */
#include "ops/mesh/lanes.h"

#include "ops/mesh/terms.h"
#include "ops/mesh/volume.h"

enum { BATCH_VECTORS = 32 / LANES, BATCH_ROWS = BATCH_VECTORS * LANES };

/* The hardware's own prefetch stops at each page, and leaves a core short of its bandwidth. */
enum { RECORDS_AHEAD = 48, PLANE_ROWS_AHEAD = 128 };

typedef enum layout { ANY_LAYOUT, PLANES, RECORDS } layout;

/* Rows of any layout, gathered one value at a time. */
typedef struct batch {
    rl_triangle triangles[BATCH_VECTORS];
    number origins[BATCH_VECTORS][3];
} batch;

/* By integers, since the address may lie past the array. */
SIMD_INLINE void prefetch(const char *address, int64_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)offset));
}

SIMD_INLINE void load_planes(const rl_mesh_source *source, int64_t row, rl_triangle *t) {
    SIMD_UNROLL
    for (int i = 0; i < 9; i++) {
        const char *first = source->coordinates[i] + row * (int64_t)sizeof(real);
        prefetch(first, PLANE_ROWS_AHEAD * sizeof(real));
        t->at[i / 3][i % 3] = load_adjacent(first);
    }
}

SIMD_INLINE void load_records(const rl_mesh_source *source, int64_t row, rl_triangle *t) {
    const int64_t stride = source->strides[0];
    const char *first = source->coordinates[0] + row * stride;
    SIMD_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        prefetch(first, (RECORDS_AHEAD + lane) * stride);
    /* Eight records of doubles cover nine lines. */
    prefetch(first, (RECORDS_AHEAD + LANES) * stride - RL_CACHE_LINE / 2);
    SIMD_UNROLL
    for (int i = 0; i < 8; i += LANES) {
        number square[LANES];
        SIMD_UNROLL
        for (int lane = 0; lane < LANES; lane++)
            square[lane] = load_adjacent(first + lane * stride + i * sizeof(real));
        transpose(square);
        SIMD_UNROLL
        for (int lane = 0; lane < LANES; lane++)
            t->at[(i + lane) / 3][(i + lane) % 3] = square[lane];
    }
    t->at[2][2] = load_spaced(first + 8 * sizeof(real), stride);
}

/* Lanes past the last row get a point of it, which adds nothing to any sum or bound. */
__attribute__((noinline, flatten)) static void gather(const rl_volume_work *work, int64_t row,
                                                      int64_t rows, batch *b) {
    const rl_mesh_source source = work->source;
    for (int64_t i = 0; i < rl_round_up(rows, LANES); i++) {
        const int64_t from = row + rl_min(i, rows - 1);
        double point[3];
        bool in_range = true;
        SIMD_UNROLL
        for (int corner = -1; corner < 3; corner++) {
            if (corner < 0 && !source.has_apex)
                continue;
            if (corner <= 0 || i < rows)
                in_range &= rl_load_corner(&source, REAL_TYPE, from, corner, point);
            number *target =
                corner < 0 ? b->origins[i / LANES] : b->triangles[i / LANES].at[corner];
            for (int axis = 0; axis < 3; axis++)
                memcpy((double *)&target[axis] + i % LANES, &point[axis], sizeof(double));
        }
        if (!in_range)
            rl_raise(work->fault, RL_FAULT_INDEX, source.first_row + from);
    }
}

/* Loads the vector at `row`, in a pass over the rows `first` to `end`, and returns its origin. */
SIMD_INLINE const number *load_vector(const rl_volume_work *work, layout how, int64_t first,
                                      int64_t row, int64_t end, batch *b, rl_triangle *t) {
    if (how != ANY_LAYOUT) {
        if (how == PLANES)
            load_planes(&work->source, row, t);
        else
            load_records(&work->source, row, t);
        return b->origins[0];
    }
    const int64_t v = (row - first) / LANES % BATCH_VECTORS;
    if (!v)
        gather(work, row, rl_min(BATCH_ROWS, end - row), b);
    *t = b->triangles[v];
    return b->origins[v];
}

/* Calls pass(work, layout, first, end, ...) with the quickest layout for each part of the rows. */
#define RUN_PASS(pass, work, first, end, ...)                                                      \
    do {                                                                                           \
        const int64_t whole = (end) - ((end) - (first)) % LANES;                                   \
        const rl_mesh_source *source = &(work)->source;                                            \
        if (source->is_planes)                                                                     \
            pass(work, PLANES, first, whole, __VA_ARGS__);                                         \
        else if (source->is_records)                                                               \
            pass(work, RECORDS, first, whole, __VA_ARGS__);                                        \
        pass(work, ANY_LAYOUT, source->is_planes || source->is_records ? whole : (first), end,     \
             __VA_ARGS__);                                                                         \
    } while (0)

static void set_origins(const rl_volume_work *work, batch *b) {
    for (int v = 0; v < BATCH_VECTORS; v++)
        for (int axis = 0; axis < 3; axis++)
            b->origins[v][axis] = splat(work->origin[axis]);
}

/* Goes over a block whose sum is not finite, to find the row. */
__attribute__((noinline)) static void blame(const rl_volume_work *work, int64_t first, int64_t end,
                                            batch *b) {
    for (int64_t row = first; row < end; row++) {
        gather(work, row, 1, b);
        if (!isfinite(rl_determinant(&b->triangles[0], b->origins[0])[0])) {
            rl_raise(work->fault, RL_FAULT_NOT_FINITE, work->source.first_row + row);
            return;
        }
    }
}

/* A block's values of `each`, which wait in scratch memory until they fill a line of the output. */
typedef struct block_values {
    char *kept, *target;
    int64_t size, kept_bytes, streamed_bytes;
    number signed_sum, absolute_sum;
} block_values;

/* By then they have left the store buffer, which cannot forward them at another alignment. */
enum { STREAMING_LAG_BYTES = 4 * RL_CACHE_LINE };

SIMD_INLINE void stream_values(block_values *v, int64_t end) {
    for (; v->streamed_bytes + VEC_BYTES <= end; v->streamed_bytes += VEC_BYTES)
        vec_stream(v->target + v->streamed_bytes, vec_load(v->kept + v->streamed_bytes));
}

SIMD_INLINE void add_tetrahedra(const rl_volume_work *work, layout how, int64_t first, int64_t end,
                                batch *b, block_values *v) {
    const rl_volume_work own = *work; /* Which no store can change. */
    const word kept_bits = (word){0} + (own.is_absolute ? (uint64_t)INT64_MAX : UINT64_MAX);
    for (int64_t row = first; row < end; row += LANES) {
        rl_triangle t;
        const number *origin =
            load_vector(how == ANY_LAYOUT ? work : &own, how, first, row, end, b, &t);
        const number d = rl_determinant(&t, origin);
        v->signed_sum += d;
        v->absolute_sum += magnitude(d);
        if (!v->target)
            continue;
        const number values = (number)((word)d & kept_bits) / own.divisor;
        const narrow_number narrow = __builtin_convertvector(values, narrow_number);
        if (own.each_is_f64)
            memcpy(v->kept + v->kept_bytes, &values, sizeof values);
        else
            memcpy(v->kept + v->kept_bytes, &narrow, sizeof narrow);
        v->kept_bytes += LANES * v->size;
        if (own.streams_each)
            stream_values(v, v->kept_bytes - STREAMING_LAG_BYTES);
    }
}

static void store_values(char *target, int64_t stride, const char *kept, int64_t count,
                         int64_t size) {
    if (stride == size)
        memcpy(target, kept, (size_t)(count * size));
    else if (size == sizeof(double))
        for (int64_t i = 0; i < count; i++)
            memcpy(target + i * stride, kept + i * size, sizeof(double));
    else
        for (int64_t i = 0; i < count; i++)
            memcpy(target + i * stride, kept + i * size, sizeof(float));
}

__attribute__((flatten)) static void tetrahedra_block(const rl_volume_work *work, int64_t first,
                                                      batch *b, char *scratch) {
    const int64_t rows = rl_min(RIDGE_MESH_BLOCK, work->source.rows - first);
    block_values v = {scratch, work->each ? work->each + first * work->each_stride : NULL,
                      work->each_is_f64 ? sizeof(double) : sizeof(float)};
    const int64_t bytes = rows * v.size;
    const int64_t head = rl_min((int64_t)(-(uintptr_t)v.target % RL_CACHE_LINE), bytes);
    v.streamed_bytes = head;
    RUN_PASS(add_tetrahedra, work, first, first + rows, b, &v);
    if (v.target && work->streams_each) {
        stream_values(&v, bytes);
        memcpy(v.target, v.kept, (size_t)head);
        memcpy(v.target + v.streamed_bytes, v.kept + v.streamed_bytes,
               (size_t)(bytes - v.streamed_bytes));
    } else if (v.target) {
        store_values(v.target, work->each_stride, v.kept, rows, v.size);
    }
    const double sums[RL_TETRAHEDRA_SUMS] = {sum_lanes(v.signed_sum), sum_lanes(v.absolute_sum)};
    if (work->sums)
        memcpy((char *)work->sums + first / RIDGE_MESH_BLOCK * sizeof sums, sums, sizeof sums);
    if (!isfinite(sums[RL_ABSOLUTE_SUM]))
        blame(work, first, first + rows, b);
}

static void tetrahedra(const rl_volume_work *work, void *scratch) {
    batch b;
    set_origins(work, &b);
    for (int64_t first = 0; first < work->source.rows; first += RIDGE_MESH_BLOCK)
        tetrahedra_block(work, first, &b, scratch);
    if (work->streams_each)
        vec_stream_fence();
}

typedef struct surface_lanes {
    number terms[RL_MESH_TERMS], lowest[3], highest[3];
    word edge_hash;
} surface_lanes;

SIMD_INLINE void add_triangles(const rl_volume_work *work, layout how, int64_t first, int64_t end,
                               batch *b, surface_lanes *s) {
    for (int64_t row = first; row < end; row += LANES) {
        rl_triangle t;
        const number *reference = load_vector(work, how, first, row, end, b, &t);
        s->terms[RL_TWICE_AREA] += square_root(rl_add_terms(&t, reference, s->terms));
        s->edge_hash += rl_hash_edges(&t);
        for (int i = 0; i < 3; i++) {
            s->lowest[i] = lesser(s->lowest[i], lesser(lesser(t.at[0][i], t.at[1][i]), t.at[2][i]));
            s->highest[i] =
                greater(s->highest[i], greater(greater(t.at[0][i], t.at[1][i]), t.at[2][i]));
        }
    }
}

__attribute__((flatten)) static void surface_block(const rl_volume_work *work, int64_t first,
                                                   batch *b) {
    const int64_t end = rl_min(first + RIDGE_MESH_BLOCK, work->source.rows);
    surface_lanes s = {0};
    for (int axis = 0; axis < 3; axis++) {
        s.lowest[axis] = splat(INFINITY);
        s.highest[axis] = splat(-INFINITY);
    }
    RUN_PASS(add_triangles, work, first, end, b, &s);
    rl_mesh_block *block = (rl_mesh_block *)work->sums + first / RIDGE_MESH_BLOCK;
    *block = (rl_mesh_block){.lowest = {INFINITY, INFINITY, INFINITY},
                             .highest = {-INFINITY, -INFINITY, -INFINITY}};
    for (int i = 0; i < RL_MESH_TERMS; i++)
        block->terms[i] = sum_lanes(s.terms[i]);
    for (int lane = 0; lane < LANES; lane++) {
        block->edge_hash += s.edge_hash[lane];
        for (int axis = 0; axis < 3; axis++) {
            block->lowest[axis] = fmin(block->lowest[axis], s.lowest[axis][lane]);
            block->highest[axis] = fmax(block->highest[axis], s.highest[axis][lane]);
        }
    }
    if (!isfinite(block->terms[RL_DETERMINANT]))
        blame(work, first, end, b);
}

static void surface(const rl_volume_work *work, void *scratch) {
    (void)scratch;
    batch b;
    set_origins(work, &b);
    for (int64_t first = 0; first < work->source.rows; first += RIDGE_MESH_BLOCK)
        surface_block(work, first, &b);
}

const rl_volume_cpu SIMD_NAME(rl_volume_kernels) = {tetrahedra, surface};
