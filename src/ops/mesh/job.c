/* Describing a pass over a mesh to the executor. */
#include "cpu/detect.h"
#include "ops/mesh/volume.h"

RL_VARIANTS(rl_volume_cpu, rl_volume_kernels);

enum { TETRAHEDRON_FLOPS = 24, SURFACE_FLOPS = 102 };

/* Below this an output is likely to be read again from the cache. */
static const int64_t streaming_rows = 1 << 21;

ridge_status rl_volume_overflow(ridge_context *context) {
    return RL_FAIL(context, RIDGE_ERROR_DATA,
                   "the results overflow f64: the mesh or its scale is too large");
}

void rl_sum_rows(const ridge_context *context, const rl_mesh_source *source,
                 const double reference[3], rl_mesh_block *blocks) {
    rl_fault ignored = {0};
    const rl_volume_work work = {
        *source, {reference[0], reference[1], reference[2]}, .sums = blocks, .fault = &ignored};
    rl_volume_kernels[context->isa][source->type == RIDGE_F64]->surface(&work, NULL);
}

rl_volume_work rl_volume_work_in(const rl_job *job, const rl_box *box, const rl_view *views) {
    const rl_volume_plan *plan = job->plan;
    const int64_t first = box->first[0] * RIDGE_MESH_BLOCK;
    const int64_t rows = rl_min(box->count[0] * RIDGE_MESH_BLOCK, plan->mesh.rows - first);
    rl_volume_work work = {
        .source = rl_mesh_rows(&plan->mesh, views, first, rows),
        .origin = {plan->origin[0], plan->origin[1], plan->origin[2]},
        .divisor = plan->divisor,
        .is_absolute = plan->is_absolute,
    };
    const rl_view *output = &views[plan->mesh.array_count];
    if (plan->each) {
        work.each_stride = output->strides[0];
        work.each = output->data + (first - output->first[0]) * work.each_stride;
        work.each_is_f64 = plan->each->type == RIDGE_F64;
        work.streams_each = plan->mesh.rows >= streaming_rows &&
                            work.each_stride == ridge_type_size(plan->each->type);
        output++;
    }
    if (plan->merge)
        work.sums = output->data + (box->first[0] - output->first[0]) * output->strides[0];
    return work;
}

static void run_tile(const rl_job *job, const rl_tile *tile) {
    const rl_volume_plan *plan = job->plan;
    rl_volume_work work = rl_volume_work_in(job, tile->box, tile->views);
    work.fault = tile->fault;
    plan->cpu_kernel(&work, tile->scratch);
}

static void describe_launch(const rl_job *job, const rl_tile *tile, rl_launch *launch) {
    rl_volume_work *work = launch->parameters;
    *work = rl_volume_work_in(job, tile->box, tile->views);
    work->fault = tile->fault;
    const rl_mesh_source *source = &work->source;
    const int64_t record_bytes = 9 * ridge_type_size(source->type);
    work->is_packed = source->is_records && source->strides[0] == record_bytes &&
                      (uintptr_t)source->coordinates[0] % 16 == 0;
    /* The order of the sums depends on the threads. */
    launch->threads = work->sums ? RL_VOLUME_THREADS : (int)job->knobs[RL_KNOB_VOLUME_THREADS];
    launch->grid[0] = work->sums ? tile->box->count[0] : rl_ceil_div(source->rows, launch->threads);
    launch->grid[1] = launch->grid[2] = 1;

    launch->shared_bytes =
        (int)(work->is_packed ? launch->threads * record_bytes
                              : RL_VOLUME_WARPS * (int64_t)sizeof(rl_mesh_block));
}

static void add_operand(rl_job *job, const char *name, rl_role role, const ridge_array *array,
                        int64_t rows_per_block) {
    job->operands[job->operand_count++] =
        (rl_operand){name, role, .array = *array, .halo = {{rows_per_block, 0, rows_per_block}}};
}

static void add_operands(const rl_volume_plan *plan, rl_job *job) {
    const rl_mesh *mesh = &plan->mesh;
    for (int i = 0; i < mesh->array_count; i++) {
        const bool is_whole = mesh->form == RL_MESH_INDEXED && i == RL_MESH_VERTICES;
        add_operand(job, rl_mesh_array_name(mesh, i), is_whole ? RL_WHOLE : RL_INPUT,
                    mesh->arrays[i], RIDGE_MESH_BLOCK);
    }
    if (plan->each)
        add_operand(job, "each", RL_OUTPUT, plan->each, RIDGE_MESH_BLOCK);
    if (!plan->merge)
        return;
    const int64_t bytes =
        plan->is_surface ? sizeof(rl_mesh_block) : RL_TETRAHEDRA_SUMS * sizeof(double);
    const ridge_array sums =
        ridge_matrix(NULL, RIDGE_U64, plan->blocks, bytes / (int64_t)sizeof(uint64_t));
    add_operand(job, "sums", RL_REDUCE, &sums, 1);
}

ridge_status rl_volume_job(ridge_context *context, rl_volume_plan *plan, rl_mesh_job *made) {
    static const char *const functions[][2] = {
        {"volume_each_f32", "volume_each_f64"},
        {"volume_sums_f32", "volume_sums_f64"},
        {"volume_surface_f32", "volume_surface_f64"},
    };
    RL_TRY(rl_detect_isa(context));
    const bool is_f64 = plan->mesh.type == RIDGE_F64;
    const rl_volume_cpu *kernels = rl_volume_kernels[context->isa][is_f64];
    const char *path = plan->is_surface ? "mass properties" : "tetrahedra";
    plan->cpu_kernel = plan->is_surface ? kernels->surface : kernels->tetrahedra;
    plan->blocks = rl_ceil_div(plan->mesh.rows, RIDGE_MESH_BLOCK);
    made->job = (rl_job){
        .plan = plan,
        .axes = 1,
        .extent = {plan->blocks},
        .operands = made->operands,
        .flops = (double)plan->mesh.rows * (plan->is_surface ? SURFACE_FLOPS : TETRAHEDRON_FLOPS),
        .is_f64 = true,
        .can_fault = true,
        .knobs = rl_knobs(context),
        .cpu = {path, run_tile, RL_VOLUME_SCRATCH_BYTES,
                .tile = {rl_knobs(context)[RL_KNOB_VOLUME_BLOCKS]}, .grain = {1}},
        .gpu = {path, &rl_module_volume,
                functions[(plan->merge != NULL) + plan->is_surface][is_f64], describe_launch,
                .most = {1 << 20}, .grain = {1}},
        .merge.on_host = plan->merge,
        .check = rl_volume_check,
    };
    add_operands(plan, &made->job);
    return RIDGE_OK;
}
