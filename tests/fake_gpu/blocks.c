/* A grid runs one block at a time, with a fiber for each thread. A fiber runs until it must wait,
 * and blocks take their threads in alternating order, so a missing barrier gives a wrong result. */
#include "fake.h"
#include "fibers.h"

#include <stdalign.h>
#include <string.h>

enum { WARP = 32, MOST_SHARED_BYTES = 48 * 1024 };

fake_index threadIdx, blockIdx, blockDim, gridDim;
alignas(16) unsigned char shared_bytes[MOST_SHARED_BYTES + 1024];

typedef struct barrier {
    unsigned members, arrived, generation;
} barrier;

static struct {
    const fake_kernel *kernel;
    const void *parameters;
    bool finished[MOST_THREADS];
    barrier block, warps[MOST_THREADS / WARP];
    uint64_t offered[MOST_THREADS / WARP][2][WARP];
} run;

static void release_if_complete(barrier *b) {
    if (b->arrived == b->members) {
        b->arrived = 0;
        b->generation++;
    }
}

static void await(barrier *b) {
    const unsigned generation = b->generation;
    b->arrived++;
    release_if_complete(b);
    while (b->generation == generation)
        suspend_fiber(threadIdx.x);
}

void fake_sync_block(void) {
    await(&run.block);
}

void fake_sync_warp(void) {
    await(&run.warps[threadIdx.x / WARP]);
}

/* Returns what each lane of the warp offers. Successive exchanges alternate between two buffers, so
 * a lane that runs ahead overwrites nothing that another has yet to read. */
static const uint64_t *exchange(uint64_t bits) {
    const unsigned warp = threadIdx.x / WARP;
    uint64_t *offered = run.offered[warp][run.warps[warp].generation % 2];
    offered[threadIdx.x % WARP] = bits;
    fake_sync_warp();
    return offered;
}

uint64_t fake_shuffle(uint64_t bits, unsigned lane) {
    return exchange(bits)[lane];
}

unsigned fake_ballot(bool vote) {
    const uint64_t *offered = exchange(vote);
    unsigned votes = 0;
    for (unsigned lane = 0; lane < WARP; lane++)
        votes |= (unsigned)offered[lane] << lane;
    return votes;
}

static void leave(barrier *b) {
    b->members--;
    release_if_complete(b);
}

/* A fiber lasts for good, and is the same thread of every block. */
static void run_threads(void) {
    for (;;) {
        run.kernel->run(run.parameters);
        run.finished[threadIdx.x] = true;
        leave(&run.block);
        leave(&run.warps[threadIdx.x / WARP]);
        suspend_fiber(threadIdx.x);
    }
}

static void run_block(unsigned threads, unsigned shared, bool backwards) {
    memset(shared_bytes, 0xff, sizeof shared_bytes); /* NaN in either precision. */
    run.block = (barrier){.members = threads};
    for (unsigned i = 0; i < threads; i++) {
        run.warps[i / WARP] = (barrier){.members = i % WARP + 1};
        run.finished[i] = false;
    }
    while (run.block.members)
        for (unsigned i = 0; i < threads; i++) {
            threadIdx.x = backwards ? threads - 1 - i : i;
            if (!run.finished[threadIdx.x])
                resume_fiber(threadIdx.x, run_threads);
        }
    for (size_t i = shared; i < sizeof shared_bytes; i++)
        REQUIRE(shared_bytes[i] == 0xff);
}

void fake_run_grid(const fake_kernel *kernel, const void *parameters, fake_index grid,
                   unsigned threads, unsigned shared) {
    static bool backwards;
    REQUIRE(threads && threads <= kernel->most_threads && shared <= MOST_SHARED_BYTES);
    REQUIRE(grid.x && grid.x < 1U << 31 && grid.y && grid.y < 65536 && grid.z && grid.z < 65536);
    run.kernel = kernel;
    run.parameters = parameters;
    gridDim = grid;
    blockDim = (fake_index){threads, 1, 1};
    begin_scheduling();
    for (blockIdx.z = 0; blockIdx.z < grid.z; blockIdx.z++)
        for (blockIdx.y = 0; blockIdx.y < grid.y; blockIdx.y++)
            for (blockIdx.x = 0; blockIdx.x < grid.x; blockIdx.x++) {
                backwards = !backwards;
                run_block(threads, shared, backwards);
            }
    end_scheduling();
}
