/* Taking a job's chunks through the ring, in rounds. In each, the pool packs one chunk and unpacks
 * another while the calling thread deals with the driver, whose calls thus hold up no copy. */
#include "cpu/detect.h"
#include "exec/ring.h"

typedef struct flow_round {
    rl_flow *flow;
    int64_t packed, queued, landed; /* How many chunks are past each stage. */
    bool packs;
    ridge_status status;
} flow_round;

/* A chunk is waited for as late as still frees its slot in time. */
static void drive(void *argument) {
    flow_round *r = argument;
    rl_flow *flow = r->flow;
    if (r->queued < rl_min(r->packed, flow->chunks))
        r->status = flow->queue(flow->run, r->queued++);
    const bool is_due =
        r->queued >= flow->chunks || r->packed + r->packs - r->landed >= flow->slots - 1;
    if (!r->status && is_due && r->landed < rl_min(r->queued, flow->chunks))
        r->status = flow->land(flow->run, r->landed++);
}

ridge_status rl_run_flow(ridge_context *context, rl_flow *flow) {
    RL_TRY(rl_detect_isa(context));
    /* The link is slow to take lines from a core's own cache. A large ring leaves it unaided. */
    const bool outgrows_cores = flow->slots * flow->slot_bytes > RL_STREAMING_BYTES;
    const bool streams = flow->chunks * flow->slot_bytes > RL_STREAMING_BYTES;
    rl_copies copies;
    rl_start_copies(context, &copies);
    flow_round r = {flow};
    while (!r.status && flow->done < flow->chunks) {
        RL_TRY(rl_poll(context, (double)flow->done / (double)flow->chunks));
        r.packs = r.packed < rl_min(flow->done + flow->slots, flow->chunks);
        if (r.packs) {
            copies.destiny = outgrows_cores ? RL_STAYS_CACHED : RL_LEAVES_CORE;
            copies.seconds = &context->report.upload_seconds;
            flow->pack(flow->run, r.packed, &copies);
        }
        if (flow->done < r.landed) {
            copies.destiny = streams ? RL_GOES_TO_MEMORY : RL_STAYS_CACHED;
            copies.seconds = &context->report.download_seconds;
            flow->unpack(flow->run, flow->done++, &copies);
        }
        rl_run_copies(&copies, drive, &r);
        r.packed += r.packs;
    }
    return r.status;
}
