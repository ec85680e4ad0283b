/* Taking a job's chunks through the ring, in rounds. In each, the pool packs one chunk and unpacks
 * another while the calling thread deals with the driver, whose calls thus hold up no copy. */
#include "cpu/detect.h"
#include "exec/ring.h"

typedef struct pipeline_round {
    rl_pipeline *pipeline;
    int64_t packed, queued, awaited; /* How many chunks are past each stage. */
    bool packs;
    ridge_status status;
} pipeline_round;

/* A chunk is waited for as late as still frees its slot in time. */
static void drive(void *argument) {
    pipeline_round *r = argument;
    rl_pipeline *pipeline = r->pipeline;
    if (r->queued < rl_min(r->packed, pipeline->chunks))
        r->status = pipeline->queue(pipeline->run, r->queued++);
    const bool is_due =
        r->queued >= pipeline->chunks || r->packed + r->packs - r->awaited >= pipeline->slots - 1;
    if (!r->status && is_due && r->awaited < rl_min(r->queued, pipeline->chunks))
        r->status = pipeline->await(pipeline->run, r->awaited++);
}

ridge_status rl_run_pipeline(ridge_context *context, rl_pipeline *pipeline) {
    RL_TRY(rl_detect_isa(context));
    /* The link is slow to take lines from a core's own cache. A large ring leaves it unaided. */
    const bool outgrows_cores = pipeline->slots * pipeline->slot_bytes > RL_STREAMING_BYTES;
    const bool streams = pipeline->chunks * pipeline->slot_bytes > RL_STREAMING_BYTES;
    rl_copies copies;
    rl_start_copies(context, &copies);
    pipeline_round r = {pipeline};
    while (!r.status && pipeline->done < pipeline->chunks) {
        RL_TRY(rl_poll(context, (double)pipeline->done / (double)pipeline->chunks));
        r.packs = r.packed < rl_min(pipeline->done + pipeline->slots, pipeline->chunks);
        if (r.packs) {
            copies.cache_hint = outgrows_cores ? RL_STAYS_CACHED : RL_LEAVES_CORE;
            copies.seconds = &context->report.upload_seconds;
            pipeline->pack(pipeline->run, r.packed, &copies);
        }
        if (pipeline->done < r.awaited) {
            copies.cache_hint = streams ? RL_GOES_TO_MEMORY : RL_STAYS_CACHED;
            copies.seconds = &context->report.download_seconds;
            pipeline->unpack(pipeline->run, pipeline->done++, &copies);
        }
        rl_run_copies(&copies, drive, &r);
        r.packed += r.packs;
    }
    return r.status;
}
