/* The passes on the CPU. Whatever the layout, a few rows at a time are turned into vectors of
 * triangles, one to a lane, and so the bits do not depend on it. */
#include "ops/volume/lanes.h"

#include "ops/volume/terms.h"
#include "ops/volume/volume.h"

enum { BATCH_VECTORS = 32 / LANES, BATCH_ROWS = BATCH_VECTORS * LANES };

/* The hardware's own prefetch stops at each page, and leaves a core short of its bandwidth. */
enum { ROWS_AHEAD = 128 };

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
        prefetch(first, ROWS_AHEAD * sizeof(real));
        t->at[i / 3][i % 3] = load_adjacent(first);
    }
}

SIMD_INLINE void load_records(const rl_mesh_source *source, int64_t row, rl_triangle *t) {
    const int64_t stride = source->strides[0];
    const char *first = source->coordinates[0] + row * stride;
    SIMD_UNROLL
    for (int lane = 0; lane < LANES; lane++)
        prefetch(first, (ROWS_AHEAD + lane) * stride);
    /* Eight records of doubles cover nine lines. */
    prefetch(first, (ROWS_AHEAD + LANES) * stride - RL_CACHE_LINE / 2);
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
__attribute__((noinline, flatten)) static void load_any(const rl_volume_work *work, int64_t row,
                                                        int rows, int first_vector, batch *b) {
    const rl_mesh_source source = work->source;
    for (int i = first_vector * LANES; i < rl_round_up(rows, LANES); i++) {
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

/* Returns how many vectors hold the batch that begins at `row`. */
SIMD_INLINE int load_batch(const rl_volume_work *work, int64_t row, batch *b) {
    const rl_mesh_source *source = &work->source;
    const int rows = (int)rl_min(BATCH_ROWS, source->rows - row);
    int done = 0;
    for (; source->is_planes && done < rows / LANES; done++)
        load_planes(source, row + done * LANES, &b->triangles[done]);
    for (; source->is_records && done < rows / LANES; done++)
        load_records(source, row + done * LANES, &b->triangles[done]);
    if (done * LANES < rows)
        load_any(work, row, rows, done, b);
    return (int)rl_ceil_div(rows, LANES);
}

static void set_origins(const rl_volume_work *work, batch *b) {
    for (int v = 0; v < BATCH_VECTORS; v++)
        for (int axis = 0; axis < 3; axis++)
            b->origins[v][axis] = splat(work->origin[axis]);
}

/* Goes over a block whose sum is not finite, to find the row. */
__attribute__((noinline)) static void blame(const rl_volume_work *work, int64_t first, int64_t end,
                                            batch *b) {
    for (int64_t row = first; row < end; row++) {
        load_any(work, row, 1, 0, b);
        if (!isfinite(rl_determinant(&b->triangles[0], b->origins[0])[0])) {
            rl_raise(work->fault, RL_FAULT_NOT_FINITE, work->source.first_row + row);
            return;
        }
    }
}

SIMD_INLINE void keep_values(const rl_volume_work *work, number values, char *kept, int64_t index) {
    if (work->each_is_f64) {
        memcpy(kept + index * sizeof(double), &values, sizeof values);
    } else {
        const narrow_number narrow = __builtin_convertvector(values, narrow_number);
        memcpy(kept + index * sizeof(float), &narrow, sizeof narrow);
    }
}

/* Streams the whole vectors among bytes `done` to `ready`, and returns where it stopped. */
SIMD_INLINE int64_t stream_values(char *target, const char *kept, int64_t done, int64_t ready) {
    for (; done + VEC_BYTES <= ready; done += VEC_BYTES)
        vec_stream(target + done, vec_load(kept + done));
    return done;
}

static void store_values(char *target, int64_t stride, const char *kept, int64_t count,
                         int64_t size) {
    if (stride == size)
        memcpy(target, kept, (size_t)(count * size));
    for (int64_t i = 0; i < count && stride != size; i++)
        memcpy(target + i * stride, kept + i * size, size == 8 ? 8 : 4);
}

__attribute__((flatten)) static void tetrahedra_block(const rl_volume_work *work, int64_t first,
                                                      batch *b, char *kept) {
    const int64_t rows = rl_min(RIDGE_MESH_BLOCK, work->source.rows - first);
    const int64_t size = work->each_is_f64 ? sizeof(double) : sizeof(float);
    char *target = work->each ? work->each + first * work->each_stride : NULL;
    const int64_t head = rl_min((int64_t)(-(uintptr_t)target % RL_CACHE_LINE), rows * size);
    int64_t streamed = head;
    number signed_sum = {0}, absolute_sum = {0};
    for (int64_t row = 0; row < rows; row += BATCH_ROWS) {
        const int vectors = load_batch(work, first + row, b);
        /* A batch behind, so that the values have left the store buffer. */
        if (work->streams_each)
            streamed = stream_values(target, kept, streamed, row * size);
        for (int v = 0; v < vectors; v++) {
            const number d = rl_determinant(&b->triangles[v], b->origins[v]);
            signed_sum += d;
            absolute_sum += magnitude(d);
            if (target)
                keep_values(work, (work->is_absolute ? magnitude(d) : d) / work->divisor, kept,
                            row + v * LANES);
        }
    }
    if (target && work->streams_each) {
        streamed = stream_values(target, kept, streamed, rows * size);
        memcpy(target, kept, (size_t)head);
        memcpy(target + streamed, kept + streamed, (size_t)(rows * size - streamed));
    } else if (target) {
        store_values(target, work->each_stride, kept, rows, size);
    }
    const double sums[RL_TETRAHEDRA_SUMS] = {sum_lanes(signed_sum), sum_lanes(absolute_sum)};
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

__attribute__((flatten)) static void surface_block(const rl_volume_work *work, int64_t first,
                                                   batch *b) {
    const int64_t end = rl_min(first + RIDGE_MESH_BLOCK, work->source.rows);
    number terms[RL_MESH_TERMS] = {0}, lowest[3], highest[3];
    word edge_hash = {0};
    for (int axis = 0; axis < 3; axis++) {
        lowest[axis] = splat(INFINITY);
        highest[axis] = splat(-INFINITY);
    }
    for (int64_t row = first; row < end; row += BATCH_ROWS) {
        const int vectors = load_batch(work, row, b);
        for (const rl_triangle *t = b->triangles; t < b->triangles + vectors; t++) {
            terms[RL_TWICE_AREA] += square_root(rl_add_terms(t, b->origins[0], terms));
            edge_hash += rl_hash_edges(t);
            for (int i = 0; i < 3; i++) {
                lowest[i] =
                    lesser(lowest[i], lesser(lesser(t->at[0][i], t->at[1][i]), t->at[2][i]));
                highest[i] =
                    greater(highest[i], greater(greater(t->at[0][i], t->at[1][i]), t->at[2][i]));
            }
        }
    }
    rl_mesh_block *block = (rl_mesh_block *)work->sums + first / RIDGE_MESH_BLOCK;
    *block = (rl_mesh_block){.lowest = {INFINITY, INFINITY, INFINITY},
                             .highest = {-INFINITY, -INFINITY, -INFINITY}};
    for (int i = 0; i < RL_MESH_TERMS; i++)
        block->terms[i] = sum_lanes(terms[i]);
    for (int lane = 0; lane < LANES; lane++) {
        block->edge_hash += edge_hash[lane];
        for (int axis = 0; axis < 3; axis++) {
            block->lowest[axis] = fmin(block->lowest[axis], lowest[axis][lane]);
            block->highest[axis] = fmax(block->highest[axis], highest[axis][lane]);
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
