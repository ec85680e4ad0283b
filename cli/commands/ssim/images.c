/* Comparing image files: one pair, or the pairs of two folders. */
#include "prefetch.h"
#include "ssim.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

typedef struct file_pair {
    const char *names[2]; /* For messages. */
    const rio_array *files[2];
    ssim_label label;
    ssim_pair pair;
    ridge_array given_alpha; /* A copy of the image that had none, if the other has. */
} file_pair;

static int64_t batch_size(const ridge_array *image) {
    return image->ndim == 4 ? image->shape[0] : 1;
}

/* ---- What must match ------------------------------------------------------------------------ */

static cli_status check_sizes(const file_pair *files) {
    const ridge_array *a = &files->files[0]->view, *b = &files->files[1]->view;
    const char *const *names = files->names;
    if ((a->ndim == 4) != (b->ndim == 4))
        return CLI_FAIL(CLI_FAILED, "%s is a batch, but %s is one image; give both the same shape",
                        names[b->ndim == 4], names[a->ndim == 4]);
    if (batch_size(a) != batch_size(b))
        return CLI_FAIL(CLI_FAILED,
                        "the batches differ in length: %s has %" PRId64
                        " images and %s has %" PRId64,
                        names[0], batch_size(a), names[1], batch_size(b));
    const int64_t *size_a = a->shape + (a->ndim == 4), *size_b = b->shape + (b->ndim == 4);
    if (size_a[0] != size_b[0] || size_a[1] != size_b[1])
        return CLI_FAIL(CLI_FAILED,
                        "the sizes differ: %s is %" PRId64 "x%" PRId64 " and %s is %" PRId64
                        "x%" PRId64 " (width x height); crop or resize one",
                        names[0], size_a[1], size_a[0], names[1], size_b[1], size_b[0]);
    return CLI_DONE;
}

/* Whether this file has the other's channels, but for its alpha. */
static bool lacks_alpha(const file_pair *files, int side) {
    const rio_array *file = files->files[side], *other = files->files[!side];
    return other->has_alpha && !file->has_alpha &&
           ssim_channels(&file->view) + 1 == ssim_channels(&other->view);
}

static cli_status check_samples(const file_pair *files) {
    const rio_array *a = files->files[0], *b = files->files[1];
    const int64_t channels[] = {ssim_channels(&a->view), ssim_channels(&b->view)};
    if (channels[0] != channels[1] && !lacks_alpha(files, 0) && !lacks_alpha(files, 1))
        return CLI_FAIL(CLI_FAILED,
                        "the numbers of channels differ: %s has %" PRId64 "%s and %s has %" PRId64
                        "%s; convert one",
                        files->names[0], channels[0], a->has_alpha ? " with alpha" : "",
                        files->names[1], channels[1], b->has_alpha ? " with alpha" : "");
    if (a->view.type != b->view.type)
        return CLI_FAIL(CLI_FAILED,
                        "the types differ: %s is %s and %s is %s; convert one, as with ridge conv "
                        "FILE box:1 --type, which does not rescale",
                        files->names[0], ridge_type_name(a->view.type), files->names[1],
                        ridge_type_name(b->view.type));
    return CLI_DONE;
}

/* ---- Opacity -------------------------------------------------------------------------------- */

typedef union sample {
    uint8_t u8;
    uint16_t u16;
    int16_t i16;
    int32_t i32;
    float f32;
    double f64;
} sample;

/* The alpha that the library takes as opaque, as a number and in the image's type. */
static double find_opaque(ridge_type type, double range, sample *opaque) {
    switch (type) {
    case RIDGE_U8:
        return opaque->u8 = UINT8_MAX;
    case RIDGE_U16:
        return opaque->u16 = UINT16_MAX;
    case RIDGE_I16:
        return opaque->i16 = INT16_MAX;
    case RIDGE_I32:
        return opaque->i32 = INT32_MAX;
    case RIDGE_F32:
        return opaque->f32 = range ? (float)range : 1;
    default:
        return opaque->f64 = range ? range : 1;
    }
}

static cli_status add_alpha(cli_session *session, file_pair *files, int side, sample *opaque) {
    ridge_array colours = files->pair.images[side], *copy = &files->given_alpha;
    colours.shape[2] = ssim_channels(&colours);
    colours.ndim = 3;
    *copy = ridge_dense(NULL, colours.type, 3, files->pair.images[!side].shape);
    CLI_TRY(cli_check(session, ridge_alloc(session->context, copy)));
    files->pair.images[side] = *copy;

    ridge_array part = *copy;
    part.shape[2] = colours.shape[2];
    CLI_TRY(cli_check(session, ridge_copy(session->context, &colours, &part)));
    part.data = (char *)part.data + part.shape[2] * part.strides[2];
    part.ndim = 2;
    const ridge_array constant = {opaque, part.type, .ndim = 2,
                                  .shape = {part.shape[0], part.shape[1]}};
    return cli_check(session, ridge_copy(session->context, &constant, &part));
}

static cli_status settle_alpha(ssim_run *run, file_pair *files) {
    const int side = !files->files[0]->has_alpha;
    if (!files->files[side]->has_alpha)
        return CLI_DONE;
    ridge_ssim_options *options = &files->pair.options;
    sample opaque;
    const double largest = find_opaque(files->pair.images[0].type, options->range, &opaque);
    if (!options->has_background) {
        options->has_background = true;
        options->background = options->range ? options->range : largest;
        if (!run->said_background)
            cli_say("note: %s has alpha, so %s laid over white (%g); --background changes that",
                    files->names[side],
                    files->label.file ? "it and any others like it are" : "it is",
                    options->background);
        run->said_background = true;
    }
    return lacks_alpha(files, !side) ? add_alpha(run->session, files, !side, &opaque) : CLI_DONE;
}

/* ---- Scoring -------------------------------------------------------------------------------- */

static ridge_array image_of_batch(const ridge_array *batch, int64_t index) {
    if (batch->ndim != 4)
        return *batch;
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

static cli_status add_scores(ssim_run *run, const file_pair *files, int64_t channels,
                             const ridge_ssim_result *result) {
    const ridge_array *images = files->pair.images;
    ssim_score score = {files->label, .channels = channels};
    for (int64_t i = 0; i < batch_size(images); i++) {
        const double squared_error = mean(result->channel_squared_error + i * channels, channels);
        score.label.index = i;
        score.channel_ssim = result->channel_ssim + i * channels;
        score.ssim = mean(score.channel_ssim, channels);
        score.relative_error = ssim_relative_error(squared_error, result->range);
        const ssim_pair pair = {{image_of_batch(&images[0], i), image_of_batch(&images[1], i)},
                                files->pair.options};
        CLI_TRY(ssim_add_score(run, &score, &pair));
    }
    return CLI_DONE;
}

static cli_status score_files(ssim_run *run, file_pair *files) {
    CLI_TRY(check_sizes(files));
    CLI_TRY(check_samples(files));
    CLI_TRY(settle_alpha(run, files));
    ridge_array map;
    CLI_TRY(ssim_describe_map(run, files->names[0], &files->pair, &map));
    if (!files->label.file && ssim_output_holds(run, &map))
        CLI_TRY(ssim_allocate_map(run, &map));

    const int64_t channels = ssim_channels(&map), count = batch_size(&map) * channels;
    double *values = calloc(2 * (size_t)count, sizeof *values);
    if (!values)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    ridge_ssim_result result = {sizeof result, .channel_ssim = values,
                                .channel_squared_error = values + count};
    cli_status status = ssim_measure(run, &files->pair, run->map.data ? &run->map : NULL, &result);
    files->label.is_in_batch = map.ndim == 4;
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
    file_pair files = {.label.file = lists[0].files[index].name, .pair.options = run->options};
    for (int side = 0; side < 2; side++) {
        const char *path = lists[side].files[index].path;
        files.names[side] = strcmp(path, "-") ? path : "standard input";
        CLI_TRY(prefetch_next(run->session, &ahead[side], &files.files[side]));
        files.pair.images[side] = files.files[side]->view;
        if (files.files[side]->note[0])
            cli_say("note: %s: %s", files.names[side], files.files[side]->note);
    }
    const cli_status status = score_files(run, &files);
    ridge_free(run->session->context, &files.given_alpha);
    return status;
}

/* Decoding takes far longer than comparing, so each side gets half of the processors. */
static int readers_for_each_side(const cli_session *session, int64_t files) {
    cpu_set_t allowed;
    int64_t threads = session->common.threads;
    if (!threads && !sched_getaffinity(0, sizeof allowed, &allowed))
        threads = CPU_COUNT(&allowed);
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
