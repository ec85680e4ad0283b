/* Which triangles share an edge, as a radix-partitioned hash join of the sides with themselves.
 * Each step works within the cache, whatever the triangles' order.
 *
 * An edge is known by a hash of its ends alone. That is exact for a closed shell: each of its edges
 * has an even number of sides, so two sides that are alone with their hash are mates, and a
 * collision makes a ring, which is sorted out by coordinates. */
#include "base/hash.h"
#include "ops/mesh/solid.h"

enum {
    BLOCK_TRIANGLES = 8192,
    BLOCK_SIDES = 3 * BLOCK_TRIANGLES,
    PARTITION_SIDES = 8192,
    MOST_PARTITION_BITS = 12,
    ROWS_AHEAD = 48,
};

/* So few rings in a partition may well be collisions, and are cheap to check. */
enum { FEW_RINGS = 4 };

/* Until the end, a block's part of `across` is in the order of the partitions. It has the edges'
 * hashes, which the join replaces with the sides across. `places` has each one's side within the
 * block, to which the join adds this. */
enum { IN_RING = 1 << 15 };

/* The sides in the partition that is being joined. Number 0 stands for none. */
typedef struct members {
    uint32_t *hashes, *sides, *mates;
    uint32_t *earlier; /* The member before it with the same hash. */
    uint32_t count;
} members;

enum { MEMBER_WORDS = 4 };

typedef struct join {
    rl_solid *solid;
    uint32_t blocks, partitions;
    uint16_t *places;
    uint16_t *starts; /* For each block, where each partition starts and the last one ends. */
    uint32_t *sizes;  /* Of the partitions. */
    uint32_t largest;
    /* For each thread. */
    uint64_t *hashes;
    uint32_t *members, *slots;
    atomic_bool has_rings;
} join;

static uint16_t *starts_of(const join *j, uint32_t block) {
    return j->starts + (size_t)block * (j->partitions + 1);
}

static uint32_t block_end(const rl_solid *solid, uint32_t block) {
    return (uint32_t)rl_min(((int64_t)block + 1) * BLOCK_TRIANGLES, solid->triangles);
}

/* Adding 0 turns -0 into 0. */
static inline void hash_corners(const rl_mesh_source *source, uint32_t row, uint64_t hashes[3]) {
    if (source->is_records && source->type == RIDGE_F32) {
        float values[9];
        uint32_t bits[9];
        memcpy(values, source->coordinates[0] + row * source->strides[0], sizeof values);
        for (int i = 0; i < 9; i++)
            values[i] += 0.0F;
        memcpy(bits, values, sizeof bits);
        for (int i = 0; i < 3; i++)
            hashes[i] = rl_hash_word(rl_hash_word(bits[3 * i], (uint64_t)bits[3 * i + 1] << 32),
                                     bits[3 * i + 2]);
        return;
    }
    rl_triangle t;
    rl_load_triangle(source, row, &t);
    for (int i = 0; i < 3; i++) {
        const double point[] = {t.at[i][0] + 0.0, t.at[i][1] + 0.0, t.at[i][2] + 0.0};
        uint64_t bits[3];
        memcpy(bits, point, sizeof bits);
        hashes[i] = rl_hash_word(rl_hash_word(rl_hash_word(0, bits[0]), bits[1]), bits[2]);
    }
}

static bool is_degenerate(const rl_solid *solid, uint32_t triangle) {
    rl_triangle t;
    rl_load_triangle(&solid->source, triangle, &t);
    return rl_same_point(t.at[0], t.at[1]) || rl_same_point(t.at[1], t.at[2]) ||
           rl_same_point(t.at[2], t.at[0]);
}

static void partition_block(void *argument, uint32_t block, rl_worker *worker) {
    const join *j = argument;
    const rl_mesh_source source = j->solid->source;
    const uint32_t first = block * BLOCK_TRIANGLES, count = block_end(j->solid, block) - first;
    const uint64_t mask = j->partitions - 1;
    uint64_t *hashes = j->hashes + (size_t)worker->thread * BLOCK_SIDES;
    uint8_t *marks = j->solid->marks + first;
    uint16_t *starts = starts_of(j, block);
    memset(starts, 0, (j->partitions + 1) * sizeof *starts);
    memset(marks, 0, count);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t corners[3];
        if (source.is_records && i + ROWS_AHEAD < count)
            __builtin_prefetch(source.coordinates[0] +
                               (first + i + ROWS_AHEAD) * source.strides[0]);
        hash_corners(&source, first + i, corners);
        const uint64_t a = corners[0], b = corners[1], c = corners[2];
        if ((a == b || b == c || c == a) && is_degenerate(j->solid, first + i)) {
            marks[i] = RL_DEGENERATE;
            continue;
        }
        starts[(hashes[3 * i] = a + b) & mask]++;
        starts[(hashes[3 * i + 1] = b + c) & mask]++;
        starts[(hashes[3 * i + 2] = c + a) & mask]++;
    }
    for (uint32_t p = 0; p < j->partitions; p++)
        starts[p + 1] += starts[p];
    uint32_t *across = j->solid->across + 3 * (size_t)first;
    uint16_t *places = j->places + 3 * (size_t)first;
    /* Touching them in order spares the scattered writes their misses. */
    memset(across, 0, 3 * (size_t)count * sizeof *across);
    memset(places, 0, 3 * (size_t)count * sizeof *places);
    for (uint32_t i = count; i--;) /* Backwards, so that each partition ends up in order. */
        for (uint32_t side = 3 * i + 3; side-- > 3 * i && !marks[i];) {
            const uint16_t at = --starts[hashes[side] & mask];
            across[at] = (uint32_t)(hashes[side] >> 32);
            places[at] = (uint16_t)side;
        }
}

/* So sparse that a probe seldom goes on, which is the one branch that cannot be predicted. */
static size_t slot_count(uint32_t count) {
    size_t slots = 16;
    while (slots < (count > 2 * PARTITION_SIDES ? 2 : 8) * (size_t)count)
        slots *= 2;
    return slots;
}

static size_t slots_per_thread(const join *j) {
    const size_t small = slot_count((uint32_t)rl_min(j->largest, 2 * PARTITION_SIDES));
    return small > slot_count(j->largest) ? small : slot_count(j->largest);
}

static bool share_edge(const rl_solid *solid, uint32_t side, uint32_t other) {
    rl_triangle a, b;
    rl_load_triangle(&solid->source, side / 3, &a);
    rl_load_triangle(&solid->source, other / 3, &b);
    const double *from = a.at[side % 3], *to = a.at[(side + 1) % 3];
    const double *one = b.at[other % 3], *two = b.at[(other + 1) % 3];
    return (rl_same_point(from, one) && rl_same_point(to, two)) ||
           (rl_same_point(from, two) && rl_same_point(to, one));
}

/* Pairs the chain that ends at `last`, if it is two edges of two sides each. */
static bool split_collision(const rl_solid *solid, const members *m, uint32_t last) {
    uint32_t others[3], matches = 0, mate = 0;
    for (uint32_t i = 0, at = last; i < 3; i++)
        others[i] = at = m->earlier[at];
    if (!others[2] || m->earlier[others[2]])
        return false;
    for (uint32_t i = 0; i < 3; i++)
        if (share_edge(solid, m->sides[last], m->sides[others[i]])) {
            matches++;
            mate = i;
        }
    if (matches != 1)
        return false;
    const uint32_t pairs[] = {last, others[mate], others[(mate + 1) % 3], others[(mate + 2) % 3]};
    for (int i = 0; i < 4; i++) {
        m->mates[pairs[i]] = pairs[i ^ 1];
        m->earlier[pairs[i]] = 0;
    }
    return true;
}

/* Turns each chain of three or more into a ring. Afterwards `hashes` says who is in one. */
static bool close_rings(const rl_solid *solid, const members *m) {
    uint32_t rings = 0;
    memset(m->hashes, 0, ((size_t)m->count + 1) * sizeof *m->hashes);
    for (uint32_t last = m->count; last; last--) {
        if (m->hashes[last] || !m->earlier[m->earlier[last]] ||
            (rings < FEW_RINGS && split_collision(solid, m, last)))
            continue;
        rings++;
        for (uint32_t i = last; i; i = m->earlier[i]) {
            m->hashes[i] = IN_RING;
            m->mates[i] = m->earlier[i] ? m->earlier[i] : last;
        }
    }
    return rings;
}

static void prefetch_partition(const join *j, uint32_t block, uint32_t partition) {
    const uint16_t *starts = starts_of(j, block) + partition;
    for (size_t i = starts[0]; i < starts[1]; i += RL_CACHE_LINE / sizeof(uint32_t)) {
        __builtin_prefetch(j->solid->across + (size_t)block * BLOCK_SIDES + i);
        __builtin_prefetch(j->places + (size_t)block * BLOCK_SIDES + i);
    }
}

static void join_partition(void *argument, uint32_t partition, rl_worker *worker) {
    join *j = argument;
    const size_t capacity = (size_t)j->largest + 1, mask = slot_count(j->sizes[partition]) - 1;
    uint32_t *words = j->members + (size_t)worker->thread * MEMBER_WORDS * capacity;
    uint32_t *slots = j->slots + (size_t)worker->thread * slots_per_thread(j), thirds = 0;
    members m = {words, words + capacity, words + 2 * capacity, words + 3 * capacity};
    memset(slots, 0, (mask + 1) * sizeof *slots);
    m.sides[0] = RL_NONE;
    m.hashes[0] = m.earlier[0] = 0;
    for (uint32_t block = 0; block < j->blocks; block++) {
        const uint16_t *starts = starts_of(j, block) + partition;
        const uint32_t first = block * BLOCK_SIDES, *hashes = j->solid->across + first;
        const uint16_t *places = j->places + first;
        if (block + 2 < j->blocks)
            prefetch_partition(j, block + 2, partition);
        for (uint32_t i = starts[0], end = starts[1]; i < end; i++) {
            const uint32_t hash = hashes[i], own = ++m.count;
            size_t slot = hash & mask;
            uint32_t earlier;
            /* Nonzero if the slot is taken by another hash: one branch, and not two. */
            for (; earlier = slots[slot], (uint64_t)(m.hashes[earlier] ^ hash) * earlier;)
                slot = (slot + 1) & mask;
            slots[slot] = m.mates[earlier] = own;
            m.hashes[own] = hash;
            m.sides[own] = first + places[i];
            m.mates[own] = m.earlier[own] = earlier;
            thirds |= m.earlier[earlier];
        }
        if (block % 16 == 0 && rl_should_stop(worker))
            return;
    }
    const bool has_rings = thirds && close_rings(j->solid, &m);
    if (has_rings)
        j->has_rings = true;
    for (uint32_t block = 0, member = 1; block < j->blocks; block++) {
        const uint16_t *starts = starts_of(j, block) + partition;
        const uint32_t first = block * BLOCK_SIDES;
        for (uint32_t i = first + starts[0], end = first + starts[1]; i < end; i++, member++) {
            j->solid->across[i] = m.sides[m.mates[member]];
            if (has_rings)
                j->places[i] |= m.hashes[member];
        }
    }
}

static uint32_t parent_of(const rl_solid *solid, uint32_t triangle) {
    return atomic_load_explicit(&solid->sets[triangle], memory_order_relaxed);
}

static void set_parent(rl_solid *solid, uint32_t triangle, uint32_t parent) {
    atomic_store_explicit(&solid->sets[triangle], parent, memory_order_relaxed);
}

/* With path halving. A race can only leave a triangle with another of its ancestors. */
static inline uint32_t find_root(rl_solid *solid, uint32_t triangle) {
    for (;;) {
        const uint32_t parent = parent_of(solid, triangle), above = parent_of(solid, parent);
        if (parent == above)
            return parent;
        set_parent(solid, triangle, above);
        triangle = above;
    }
}

void rl_unite(rl_solid *solid, uint32_t triangle, uint32_t other) {
    for (;;) {
        const uint32_t a = find_root(solid, triangle), b = find_root(solid, other);
        uint32_t later = a > b ? a : b;
        if (a == b || atomic_compare_exchange_weak(&solid->sets[later], &later, a < b ? a : b))
            return;
    }
}

static uint32_t neighbour(const rl_solid *solid, uint32_t triangle, uint32_t side) {
    const bool is_in_ring = solid->marks[triangle] & RL_NONMANIFOLD << side;
    return (is_in_ring ? RL_NONE : solid->across[3 * triangle + side]) / 3;
}

/* No other thread looks at this block's sets yet, so they need no compare-and-swap. */
static void link_within_block(void *argument, uint32_t block, rl_worker *worker) {
    const join *j = argument;
    rl_solid *solid = j->solid;
    const uint32_t first = block * BLOCK_TRIANGLES, end = block_end(solid, block);
    const uint32_t count = starts_of(j, block)[j->partitions];
    const uint16_t *places = j->places + 3 * (size_t)first;
    uint32_t *across = solid->across + 3 * (size_t)first;
    uint32_t *mates = (uint32_t *)(j->hashes + (size_t)worker->thread * BLOCK_SIDES);
    memcpy(mates, across, count * sizeof *across);
    memset(across, 0xff, 3 * (size_t)(end - first) * sizeof *across);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t side = places[i] % IN_RING;
        across[side] = mates[i];
        /* A ring runs down through the sides, but for one step. */
        if (places[i] & IN_RING)
            solid->marks[first + side / 3] |=
                (RL_NONMANIFOLD | (mates[i] > 3 * first + side ? RL_LEADS_RING : 0)) << side % 3;
    }
    for (uint32_t t = first; t < end; t++) {
        uint32_t root = t;
        for (uint32_t side = 0; side < 3; side++) {
            const uint32_t other = neighbour(solid, t, side);
            if (other - first >= t - first)
                continue;
            const uint32_t found = find_root(solid, other);
            set_parent(solid, found > root ? found : root, found < root ? found : root);
            root = found < root ? found : root;
        }
        set_parent(solid, t, root);
    }
}

static void link_to_earlier_blocks(void *argument, uint32_t block, rl_worker *worker) {
    (void)worker;
    rl_solid *solid = argument;
    const uint32_t first = block * BLOCK_TRIANGLES, end = block_end(solid, block);
    for (uint32_t side = 3 * first; side < 3 * end && block; side++)
        if (solid->across[side] < 3 * first && neighbour(solid, side / 3, side % 3) < first)
            rl_unite(solid, side / 3, solid->across[side] / 3);
}

static ridge_status run_join(rl_solid *solid, rl_arena *scratch) {
    rl_team *team = solid->team;
    const int64_t sides = 3 * (int64_t)solid->triangles;
    join j = {solid, (uint32_t)rl_ceil_div(solid->triangles, BLOCK_TRIANGLES), 1};
    while (j.partitions < 1 << MOST_PARTITION_BITS && sides / j.partitions > PARTITION_SIDES)
        j.partitions *= 2;
    /* New memory costs as much as a step, so these borrow that of the shells' numbers. */
    RL_ARENA_ALLOC(&solid->arena, j.places, sides);
    solid->shell_of = (uint32_t *)j.places;
    RL_ARENA_ALLOC(scratch, j.starts, (int64_t)j.blocks * (j.partitions + 1));
    RL_ARENA_ALLOC(scratch, j.sizes, j.partitions);
    RL_ARENA_ALLOC(scratch, j.hashes, j.blocks > 1 ? (int64_t)team->threads * BLOCK_SIDES : sides);
    RL_TRY(rl_for_each(team, partition_block, &j, j.blocks, 1));

    memset(j.sizes, 0, j.partitions * sizeof *j.sizes);
    for (uint32_t block = 0; block < j.blocks; block++)
        for (uint32_t p = 0; p < j.partitions; p++)
            j.sizes[p] += starts_of(&j, block)[p + 1] - starts_of(&j, block)[p];
    for (uint32_t p = 0; p < j.partitions; p++)
        j.largest = (uint32_t)rl_max(j.largest, j.sizes[p]);
    RL_ARENA_ALLOC(scratch, j.members, team->threads * MEMBER_WORDS * ((int64_t)j.largest + 1));
    RL_ARENA_ALLOC(scratch, j.slots, (size_t)team->threads * slots_per_thread(&j));
    RL_TRY(rl_for_each(team, join_partition, &j, j.partitions, 1));
    solid->longest_ring = j.has_rings ? j.largest : 0;

    RL_TRY(rl_for_each(team, link_within_block, &j, j.blocks, 1));
    return rl_for_each(team, link_to_earlier_blocks, solid, j.blocks, 1);
}

ridge_status rl_pair_sides(rl_solid *solid) {
    RL_ARENA_ALLOC(&solid->arena, solid->across, 3 * (int64_t)solid->triangles);
    RL_ARENA_ALLOC(&solid->arena, solid->marks, solid->triangles);
    RL_ARENA_ALLOC(&solid->arena, solid->sets, solid->triangles);
    rl_arena scratch = {solid->team->context};
    const ridge_status status = run_join(solid, &scratch);
    rl_arena_clear(&scratch);
    return status;
}

ridge_status rl_number_shells(rl_solid *solid) {
    uint32_t *shell_of = solid->shell_of, count = 0;
    for (uint32_t t = 0, end = solid->triangles; t < end; t++) {
        RL_TRY(rl_poll_at(solid->team, t));
        const uint32_t parent = parent_of(solid, t);
        shell_of[t] = parent < t                        ? shell_of[parent]
                      : solid->marks[t] & RL_DEGENERATE ? RL_NONE
                                                        : count++;
    }
    solid->shell_count = count;
    return RIDGE_OK;
}
