/* From the sums of the blocks to those of the planes, and of the whole image. */
#include "ops/ssim/launch.h"
#include "ops/ssim/ssim.h"

enum { BLOCKS, PLANES };

static int64_t blocks_in(const ridge_array *sums) {
    return sums->shape[RL_ROW] * sums->shape[RL_COLUMN] * sums->shape[RL_SLICE];
}

rl_ssim_sums rl_ssim_merge_plane(const rl_ssim_sums *blocks, int64_t count) {
    rl_ssim_sums lanes[RL_SSIM_MERGE_LANES];
    const int64_t used = rl_min(count, RL_SSIM_MERGE_LANES);
    lanes[0] = blocks[0];
    for (int64_t i = 1; i < count; i++)
        lanes[i % RL_SSIM_MERGE_LANES] =
            i < used ? blocks[i] : rl_ssim_merge(lanes[i % RL_SSIM_MERGE_LANES], blocks[i]);
    for (int half = RL_SSIM_MERGE_LANES / 2; half; half /= 2)
        for (int i = 0; i < half && i + half < used; i++)
            lanes[i] = rl_ssim_merge(lanes[i], lanes[i + half]);
    return lanes[0];
}

void rl_ssim_total(rl_ssim_plan *plan, const ridge_array *sums) {
    const ridge_ssim_result *result = plan->result;
    const int64_t count = blocks_in(sums);
    for (int64_t plane = 0; plane < sums->shape[RL_BATCH] * sums->shape[RL_CHANNEL]; plane++) {
        const rl_ssim_sums own =
            rl_ssim_merge_plane((rl_ssim_sums *)sums->data + plane * count, count);
        if (result->channel_ssim)
            result->channel_ssim[plane] = 1 - own.loss / rl_ssim_windows(&plan->params);
        if (result->channel_squared_error)
            result->channel_squared_error[plane] =
                own.squared_error / rl_ssim_pixels(&plan->params);
        plan->total = rl_ssim_merge(plan->total, own);
    }
}

static void merge_on_host(const rl_job *job, const ridge_array *sums) {
    rl_ssim_total(job->plan, sums);
}

/* A box is a run of planes, which are dense in both operands. */
static rl_ssim_merge_parameters parameters_of(const rl_job *job, const rl_tile *tile) {
    rl_ssim_sums *sums[2];
    for (int i = BLOCKS; i <= PLANES; i++)
        sums[i] = (rl_ssim_sums *)rl_row_of(&tile->views[i], tile->box->first[0]);
    return (rl_ssim_merge_parameters){sums[BLOCKS], sums[PLANES],
                                      blocks_in(&job->operands[BLOCKS].array)};
}

static void merge_tile(const rl_job *job, const rl_tile *tile) {
    const rl_ssim_merge_parameters p = parameters_of(job, tile);
    for (int64_t i = 0; i < tile->box->count[0] * job->operands[PLANES].array.shape[RL_CHANNEL];
         i++)
        p.planes[i] = rl_ssim_merge_plane(p.blocks + i * p.blocks_in_plane, p.blocks_in_plane);
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    *(rl_ssim_merge_parameters *)launch->parameters = parameters_of(job, tile);
    launch->grid[0] = tile->box->count[0] * job->operands[PLANES].array.shape[RL_CHANNEL];
    launch->grid[1] = launch->grid[2] = 1;
    launch->threads = RL_SSIM_MERGE_LANES;
}

/* A few sums reach the host at no cost, which a second launch would have. */
static bool merges_on_gpu(const ridge_context *context, const rl_job *job) {
    return context->call.device == RIDGE_DEVICE_GPU && job->extent[RL_CHANNEL] <= INT32_MAX &&
           job->operands[RL_SSIM_A].array.memory == RIDGE_MEMORY_GPU &&
           !context->settings.gpu_memory &&
           rl_dense_bytes(&job->operands[RL_SSIM_SUMS].array) > RL_MAPPED_OUTPUT_BYTES;
}

ridge_status rl_ssim_step(ridge_context *context, rl_job *job) {
    if (!merges_on_gpu(context, job)) {
        job->merge.on_host = merge_on_host;
        return rl_step(context, job);
    }
    const int64_t batch = job->extent[RL_BATCH], channels = job->extent[RL_CHANNEL];
    rl_operand operands[] = {
        {"sums", RL_INPUT, .halo = {{1, 0, 1}}},
        {"sums", RL_OUTPUT, .halo = {{1, 0, 1}},
         .array = ridge_dense(NULL, RIDGE_F64, RL_VOLUME_AXES + 1,
                              (int64_t[]){batch, channels, 1, 1, 1, RL_SSIM_SUM_COUNT})}};
    RL_TRY(rl_alloc_for_call(context, &operands[PLANES].array));
    const rl_job merge = {
        .axes = 1,
        .extent = {batch},
        .operand_count = RL_COUNT(operands),
        .operands = operands,
        .cpu = {.run = merge_tile, .tile = {batch}, .grain = {1}},
        .gpu = {NULL,
                &rl_module_ssim_scales,
                "ssim_merge",
                describe_launch,
                {INT32_MAX / channels},
                {1}},
    };
    job->merge.job = &merge;
    const ridge_status status = rl_step(context, job);
    job->merge.job = NULL;
    if (!status)
        merge_on_host(job, &operands[PLANES].array);
    return status;
}
