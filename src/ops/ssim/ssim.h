/* SSIM's forward pass as a job: its axes are a volume job's, counted in blocks of windows. */
#ifndef RL_OPS_SSIM_SSIM_H
#define RL_OPS_SSIM_SSIM_H

#include "ops/ssim/blocks.h"
#include "window/layout.h"
#include "window/weights.h"

/* The options, checked and with every default filled in. */
typedef struct rl_ssim_convention {
    ridge_array window;
    bool owns_window;
    int64_t sizes[3]; /* The window's slices, rows and columns. */
    ridge_border border;
    int64_t stride;
    double covariance_factor;
    double range, c1, c2;
    double background, opaque;
    double offset; /* Added to every pixel, those of the border too. */
    bool is_f64, is_volume;
    int scales;
    double scale_weights[RIDGE_MAX_SSIM_SCALES];
    double slice_weights[RIDGE_MAX_SSIM_SLICES]; /* From rl_ssim_factor_window. They total 1. */
} rl_ssim_convention;

/* Also checks the axes and type of `image`, which has passed rl_check_any_shape. Release the result
 * even after a failure. */
ridge_status rl_ssim_read_options(ridge_context *context, const char *name,
                                  const ridge_array *image, const ridge_ssim_options *given,
                                  rl_ssim_convention *convention);
void rl_ssim_release(ridge_context *context, rl_ssim_convention *convention);

/* Leaves the window a matrix, which times each of slice_weights gives a slice of the whole. */
ridge_status rl_ssim_factor_window(ridge_context *context, rl_ssim_convention *convention);

/* ---- The arguments that the calls share (arguments.c) ---- */

typedef struct rl_ssim_call {
    rl_ssim_convention convention;
    const ridge_array *given[2];
    ridge_array windows; /* The caller's shape of the map, whether or not there is one. */
    bool transposed;
    bool is_interleaved;        /* Whether the channels of a are. */
    ridge_array images[2], map; /* With a volume job's axes. The map's data may be NULL. */
} rl_ssim_call;

/* Release the convention even after a failure. */
ridge_status rl_ssim_open(ridge_context *context, const ridge_array *a, const ridge_array *b,
                          const ridge_array *map, const ridge_ssim_options *options,
                          rl_ssim_call *call);

/* The same for an image of which only the type, the shape and the strides count. */
ridge_status rl_ssim_open_shape(ridge_context *context, const ridge_array *image,
                                const ridge_ssim_options *options, rl_ssim_call *call);

ridge_status rl_ssim_check_floats(ridge_context *context, const char *name,
                                  const ridge_array *array);

/* Checks an output, and that it overlaps none of the call's inputs. */
ridge_status rl_ssim_check_output(ridge_context *context, const rl_ssim_call *call,
                                  const char *name, const ridge_array *output);

static inline ridge_array rl_ssim_arrange(const rl_ssim_call *call, const ridge_array *array) {
    return rl_job_volume(array, call->convention.is_volume, call->transposed);
}

/* ---- The job (job.c) ---- */

/* The other operands follow these as they are needed. */
enum { RL_SSIM_A, RL_SSIM_B, RL_SSIM_SUMS, RL_SSIM_OPERANDS = 10 };
enum { RL_SSIM_SUM_COUNT = sizeof(rl_ssim_sums) / sizeof(double) };

typedef struct rl_ssim_plan {
    const rl_ssim_convention *convention;
    bool is_f64;
    /* These two are set before the windows are laid. */
    bool has_partials;
    int64_t gpu_planes; /* In a launch that the blocks are to be fitted to, or 0 for the CPU. */
    bool is_tuned;      /* The GPU's kernel. */
    rl_weights weights; /* Its spare memory has the same values turned by a half turn. */
    rl_ssim_params params;
    /* 0 for one that the job lacks. */
    int map_operand, opacity_operands[2], partials_operand, weights_operand;
    ridge_ssim_result *result;
    rl_ssim_sums total; /* Of all the planes, once the job has run. */
    rl_operand operands[RL_SSIM_OPERANDS];
} rl_ssim_plan;

/* Of one plane. */
static inline double rl_ssim_windows(const rl_ssim_params *params) {
    return (double)(params->rows.windows * params->columns.windows * params->slices.windows);
}

static inline double rl_ssim_pixels(const rl_ssim_params *params) {
    return (double)(params->rows.length * params->columns.length * params->slices.length);
}

static inline const rl_ssim_axis *rl_ssim_axis_of(const rl_ssim_params *params, int axis) {
    return axis == RL_ROW ? &params->rows : axis == RL_COLUMN ? &params->columns : &params->slices;
}

/* The plan is f64 if `is_f64`, or if the weights or the constants need that. */
ridge_status rl_ssim_prepare(ridge_context *context, const rl_ssim_call *call, bool is_f64,
                             rl_ssim_plan *plan);

/* Lays windows and blocks over images of this shape. */
void rl_ssim_lay_windows(rl_ssim_plan *plan, const int64_t *shape);

double rl_ssim_flops_per_window(const rl_ssim_plan *plan);

/* Describes the sums of the blocks of images like `image`, with NULL data. */
ridge_array rl_ssim_sums_of(const rl_ssim_plan *plan, const ridge_array *image);

/* For two images over which the windows have been laid. The last three arrays may be NULL. */
void rl_ssim_describe(ridge_context *context, rl_ssim_plan *plan, const ridge_array *images,
                      const ridge_array *map, const ridge_array *sums, const ridge_array *partials,
                      rl_job *job);

/* Appends an operand, and returns its index. */
static inline int rl_ssim_add_operand(rl_job *job, rl_operand operand) {
    job->operands[job->operand_count] = operand;
    return job->operand_count++;
}

/* For a job whose first two operands are the images. */
rl_ssim_images rl_ssim_images_in(const rl_job *job, const rl_box *box, const rl_view *views);

/* ---- Merging for the host (merge.c) ---- */

/* Runs a started job, and merges its blocks into plan->total and the result's channels. */
ridge_status rl_ssim_step(ridge_context *context, rl_job *job);

/* That merge, for dense sums on the host. */
void rl_ssim_total(rl_ssim_plan *plan, const ridge_array *sums);

rl_ssim_sums rl_ssim_merge_plane(const rl_ssim_sums *blocks, int64_t count);

/* ---- Kernels ---- */

/* Completes job->cpu. One for each instruction set and precision. */
typedef struct rl_ssim_cpu {
    void (*prepare)(rl_job *job);
} rl_ssim_cpu;

/* Sets the size of the blocks, whose width is the one that suits the GPU's kernels. */
void rl_ssim_size_blocks(rl_ssim_plan *plan);

/* Completes job->gpu. */
void rl_ssim_prepare_gpu(rl_job *job, rl_ssim_plan *plan);

/* The job's `check`. */
void rl_ssim_check(const rl_job *job, const rl_box *box, const rl_view *views,
                   rl_difference *worst);

#endif
