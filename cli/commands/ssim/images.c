/* Comparing image files: one pair, or the pairs of two folders. */
#include "prefetch.h"
#include "ssim.h"

#include <stdlib.h>
#include <string.h>

/* ---- Scoring -------------------------------------------------------------------------------- */

static ridge_array image_of_batch(const ridge_array *batch, int64_t index) {
    ridge_array image = {(char *)batch->data + index * batch->strides[0], batch->type, .ndim = 3};
    memcpy(image.shape, batch->shape + 1, 3 * sizeof *image.shape);
    memcpy(image.strides, batch->strides + 1, 3 * sizeof *image.strides);
    return image;
}

static double mean(const double *values, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static cli_status add_scores(ssim_run *run, const ssim_file_pair *files, int64_t channels,
                             const ridge_ssim_result *result) {
    const ridge_array *images = files->pair.images;
    const bool is_batch = files->label.is_in_batch;
    ssim_score score = {files->label, .channels = channels};
    for (int64_t i = 0; i < (is_batch ? images->shape[0] : 1); i++) {
        double *errors = result->channel_squared_error + i * channels;
        for (int64_t channel = 0; channel < channels; channel++)
            errors[channel] =
                ssim_relative_error(errors[channel], files->lacks_range ? 0 : result->range);
        score.label.index = i;
        score.channel_ssim = result->channel_ssim + i * channels;
        score.channel_relative_error = errors;
        score.ssim = mean(score.channel_ssim, channels);
        score.relative_error = mean(errors, channels);
        ssim_pair pair = files->pair;
        if (is_batch)
            pair = (ssim_pair){{image_of_batch(&images[0], i), image_of_batch(&images[1], i)},
                               pair.options};
        CLI_TRY(ssim_add_score(run, &score, &pair));
    }
    return CLI_DONE;
}

static cli_status score_files(ssim_run *run, ssim_file_pair *files) {
    CLI_TRY(ssim_prepare_pair(run, files));
    ridge_array map;
    CLI_TRY(ssim_describe_map(run, files->names[0], &files->pair, &map));
    if (!files->label.file && ssim_output_holds(run, &map))
        CLI_TRY(ssim_allocate_map(run, &map, &files->pair.axes));

    const int64_t channels = ssim_channels(&map), count = ssim_batch_size(&map) * channels;
    double *values = calloc(2 * (size_t)count, sizeof *values);
    if (!values)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    ridge_ssim_result result = {sizeof result, .channel_ssim = values,
                                .channel_squared_error = values + count};
    cli_status status = ssim_measure(run, &files->pair, run->map.data ? &run->map : NULL, &result);
    files->label.is_in_batch = map.ndim == 4 && !run->options.volume;
    run->is_series |= files->label.is_in_batch;
    if (!status)
        status = add_scores(run, files, channels, &result);
    free(values);
    return status;
}

/* ---- Reading -------------------------------------------------------------------------------- */

static bool read_listed(void *source, int64_t index, rio_array *image, bool *ended,
                        rio_error *error) {
    const ssim_files *list = source;
    *ended = index >= list->count;
    rio_free_array(image);
    return *ended || rio_read_image(list->files[index].path, image, error);
}

static cli_status compare_next(ssim_run *run, const ssim_files lists[2], int64_t index,
                               prefetcher ahead[2]) {
    ssim_file_pair files = {.label.file = lists[0].files[index].name};
    for (int side = 0; side < 2; side++) {
        const char *path = lists[side].files[index].path;
        files.names[side] = strcmp(path, "-") ? path : "standard input";
        CLI_TRY(prefetch_next(run->session, &ahead[side], &files.files[side]));
        if (files.files[side]->note[0])
            cli_say("note: %s: %s", files.names[side], files.files[side]->note);
    }
    const cli_status status = score_files(run, &files);
    for (int side = 0; side < 2; side++)
        ridge_free(run->session->context, &files.copies[side]);
    return status;
}

/* Decoding takes far longer than comparing, so each side gets half of the processors. */
static int readers_for_each_side(const cli_session *session, int64_t files) {
    const int64_t threads = cli_thread_limit(session);
    return threads < 2 ? 1 : (int)(threads / 2 < files ? threads / 2 : files);
}

cli_status ssim_compare_files(ssim_run *run, ssim_files lists[2]) {
    const int64_t count = lists[0].count;
    prefetcher ahead[2] = {0};
    cli_status status = CLI_DONE;
    for (int side = 0; side < 2 && !status; side++)
        status = prefetch_start(&ahead[side], read_listed, &lists[side],
                                readers_for_each_side(run->session, count));
    for (int64_t i = 0; i < count && !status; i++) {
        status = compare_next(run, lists, i, ahead);
        cli_set_fraction((double)(i + 1) / (double)count);
    }
    for (int side = 0; side < 2; side++)
        prefetch_stop(&ahead[side]);
    return status;
}
