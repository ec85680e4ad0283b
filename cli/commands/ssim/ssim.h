/* The parts of ridge ssim. Arrays of two hold A's and then B's. */
#ifndef RIDGE_CLI_SSIM_SSIM_H
#define RIDGE_CLI_SSIM_SSIM_H

#include "images.h"
#include "io/video/video.h"

#include <inttypes.h>

/* Two images of one shape and type, and how to compare them. Volumes always have four axes. */
typedef struct ssim_pair {
    ridge_array images[2];
    ridge_ssim_options options;
    cli_axes axes; /* Of A's file, which a map in a .npy follows. */
} ssim_pair;

/* Which pair of a series. */
typedef struct ssim_label {
    const char *file; /* Within the folder A, or NULL. */
    int64_t frame;    /* From 1, or 0. */
    bool is_in_batch;
    int64_t index;
} ssim_label;

typedef struct ssim_score {
    ssim_label label;
    double ssim;
    double relative_error; /* The mean squared error over the range squared; NaN without a range. */
    int64_t channels;
    double *channel_ssim, *channel_relative_error;
} ssim_score;

/* The scores so far. */
typedef struct ssim_tally {
    int64_t pairs, below_min;
    ssim_score sum; /* It has no channels if the pairs differ in their number. */
    double psnr_sum;
    ssim_label worst;
    double worst_ssim;
} ssim_tally;

typedef struct ssim_run {
    cli_session *session;
    ridge_ssim_options options;
    const char *convention, *map_path;
    cli_number min;
    cli_axis channel_axis;
    bool has_like;
    const char *window_name;
    rio_array window;
    rio_array signal_window;     /* Made for the first 1-D arrays. It owns no storage. */
    const rio_video_format *raw; /* NULL without --size. */
    bool is_series;              /* There is a line for each pair, and a summary. */
    bool said_background, said_profiles;
    ssim_tally tally;
    ridge_array map; /* Once it has data, it needs no `worst`. */
    cli_axes map_axes;
    ssim_pair worst; /* A copy, kept only for the map. */
} ssim_run;

static inline int64_t ssim_channels(const ridge_array *image) {
    return image->ndim > 2 ? image->shape[image->ndim - 1] : 1;
}

static inline int64_t ssim_batch_size(const ridge_array *image) {
    return image->ndim == 4 ? image->shape[0] : 1;
}

/* For a volume of three axes. */
static inline ridge_array ssim_with_one_channel(const ridge_array *volume) {
    ridge_array wider = *volume;
    wider.ndim = 4;
    wider.shape[3] = 1;
    wider.strides[3] = ridge_type_size(volume->type);
    return wider;
}

/* ---- Pairing files (folders.c) -------------------------------------------------------------- */

typedef struct ssim_file {
    char *path;
    const char *name; /* The part of the path below the folder; NULL if there is no folder. */
} ssim_file;

typedef struct ssim_files {
    ssim_file *files;
    int64_t count, capacity;
} ssim_files;

/* Lists the images in two folders, so that partners share an index. Free them even on failure.
 * A gate refuses to leave out an image. */
cli_status ssim_pair_folders(char *const folders[2], bool is_gate, ssim_files lists[2]);
void ssim_free_files(ssim_files *list);

/* ---- Readying two files (pair.c) ------------------------------------------------------------ */

typedef struct ssim_file_pair {
    const char *names[2]; /* For messages. */
    const rio_array *files[2];
    ssim_label label;
    /* From ssim_prepare_pair. */
    ssim_pair pair;
    bool lacks_range;      /* The type's is not to be trusted, so there is no PSNR. */
    ridge_array copies[2]; /* From ridge_alloc, if the files' own samples cannot be used. */
} ssim_file_pair;

/* Free the copies even on failure. */
cli_status ssim_prepare_pair(ssim_run *run, ssim_file_pair *files);

/* ---- Comparing (images.c, videos.c): each adds a score for every pair ----------------------- */

cli_status ssim_compare_files(ssim_run *run, ssim_files lists[2]);
cli_status ssim_compare_videos(ssim_run *run, char *const paths[2]);

/* ---- Calling the library (measure.c) -------------------------------------------------------- */

/* Describes the pair's map, or says why the images called `name` cannot be compared. */
cli_status ssim_describe_map(const ssim_run *run, const char *name, const ssim_pair *pair,
                             ridge_array *map);

/* `map` may be NULL. */
cli_status ssim_measure(ssim_run *run, const ssim_pair *pair, const ridge_array *map,
                        ridge_ssim_result *result);

double ssim_relative_error(double squared_error, double range);

/* ---- Scores (scores.c) ---------------------------------------------------------------------- */

/* The label's file must last until ssim_finish. `pair` is what the map shows if it is the worst. */
cli_status ssim_add_score(ssim_run *run, const ssim_score *score, const ssim_pair *pair);

/* Writes the map, prints the result or the summary, and applies --min. */
cli_status ssim_finish(ssim_run *run);

/* ---- The map (map.c, heat_map.c) ------------------------------------------------------------ */

/* Whether the output can show all of this map. */
bool ssim_output_holds(const ssim_run *run, const ridge_array *map);

/* Allocates run->map, as `described` and the output's format require. */
cli_status ssim_allocate_map(ssim_run *run, const ridge_array *described, const cli_axes *axes);

/* Copies the pair to run->worst, if the map will need it. */
cli_status ssim_keep_worst(ssim_run *run, const ssim_pair *pair);

cli_status ssim_write_map(ssim_run *run);

/* The shape of the picture of a map: RGB, with room for the scale. */
ridge_array ssim_heat_map_shape(const ridge_array *map);

/* Both are row-major. The map is one f32 image, whose channels are averaged. */
void ssim_draw_heat_map(const ridge_array *map, const ridge_array *picture);

#endif
