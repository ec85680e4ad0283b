/* Comparing two videos frame by frame. */
#include "prefetch.h"
#include "ssim.h"

#include <math.h>
#include <string.h>

static bool read_frame(void *video, int64_t index, rio_array *frame, bool *ended,
                       rio_error *error) {
    (void)index;
    return rio_read_frame(video, frame, ended, error);
}

static cli_status check_formats(const rio_video videos[2]) {
    const rio_video_format *a = &videos[0].format, *b = &videos[1].format;
    const char *names[] = {videos[0].name, videos[1].name};
    if (a->rows != b->rows || a->columns != b->columns)
        return CLI_FAIL(CLI_FAILED,
                        "the sizes differ: %s is %" PRId64 "x%" PRId64 " and %s is %" PRId64
                        "x%" PRId64 "; scale one, as with ffmpeg -s",
                        names[0], a->columns, a->rows, names[1], b->columns, b->rows);
    if (a->bits != b->bits || strcmp(a->sampling, b->sampling) != 0)
        return CLI_FAIL(CLI_FAILED,
                        "the pixel formats differ: %s is %d-bit %s and %s is %d-bit %s; convert "
                        "one, as with ffmpeg -pix_fmt",
                        names[0], a->bits, a->sampling, names[1], b->bits, b->sampling);
    if (a->colour_range && b->colour_range && strcmp(a->colour_range, b->colour_range) != 0)
        cli_say("note: %s has %s range and %s has %s range; samples are compared as stored",
                names[0], a->colour_range, names[1], b->colour_range);
    if (a->frame_rate && b->frame_rate && fabs(a->frame_rate / b->frame_rate - 1) > 1e-4)
        cli_say("note: %s has %.5g frames a second and %s has %.5g; frames are paired by number",
                names[0], a->frame_rate, names[1], b->frame_rate);
    if (a->has_alpha || b->has_alpha)
        cli_say("note: %s: the alpha plane is left out", names[!a->has_alpha]);
    return CLI_DONE;
}

static cli_status measure_planes(ssim_run *run, const rio_video *video, const char *planes,
                                 const ssim_pair *pair, ridge_ssim_result *result) {
    if (!run->tally.pairs) {
        char name[RL_PATH_MAX + 32];
        ridge_array map;
        snprintf(name, sizeof name, "%s, %s", video->name, planes);
        CLI_TRY(ssim_describe_map(run, name, pair, &map));
    }
    return ssim_measure(run, pair, NULL, result);
}

static cli_status score_frames(ssim_run *run, const rio_video videos[2],
                               const rio_array *frames[2]) {
    const rio_video *video = &videos[0];
    const rio_video_format *format = &video->format;
    ssim_pair luma = {{frames[0]->view, frames[1]->view}, run->options};
    if (!luma.options.range)
        luma.options.range = (1 << format->bits) - 1;
    double planes[3], errors[3] = {0};
    ridge_ssim_result y = {sizeof y, .channel_ssim = planes, .channel_squared_error = errors};
    ridge_ssim_result uv = {sizeof uv, .channel_ssim = planes + 1,
                            .channel_squared_error = errors + 1};
    CLI_TRY(measure_planes(run, video, "Y plane", &luma, &y));
    if (format->chroma_rows) {
        const ssim_pair chroma = {
            {rio_chroma(format, frames[0]), rio_chroma(&videos[1].format, frames[1])},
            luma.options};
        CLI_TRY(measure_planes(run, video, "U and V planes", &chroma, &uv));
    }
    const double y_samples = (double)(format->rows * format->columns);
    const double uv_samples = (double)(2 * format->chroma_rows * format->chroma_columns);
    const double samples = y_samples + uv_samples;
    const double error = (y_samples * y.squared_error + uv_samples * uv.squared_error) / samples;
    for (int plane = 0; plane < 3; plane++)
        errors[plane] = ssim_relative_error(errors[plane], y.range);
    const ssim_score score = {
        .label.frame = run->tally.pairs + 1,
        .ssim = (y_samples * y.ssim + uv_samples * uv.ssim) / samples,
        .relative_error = ssim_relative_error(error, y.range),
        .channels = format->chroma_rows ? 3 : 1,
        .channel_ssim = planes,
        .channel_relative_error = errors,
    };
    return ssim_add_score(run, &score, &luma);
}

/* The longer video is not read to its end, since a pipe may have none. */
static cli_status refuse_lengths(const rio_video *shorter, const rio_video *longer,
                                 int64_t frames) {
    char length[32] = "more";
    if (longer->expected_frames > frames)
        snprintf(length, sizeof length, "%" PRId64, longer->expected_frames);
    return CLI_FAIL(CLI_FAILED,
                    "the videos differ in length: %s has %" PRId64 " frame%s and %s has %s; cut "
                    "both alike, as with ffmpeg -frames:v",
                    shorter->name, frames, frames == 1 ? "" : "s", longer->name, length);
}

static cli_status compare_frames(ssim_run *run, const rio_video videos[2], prefetcher ahead[2]) {
    for (int64_t done = 0;; done++) {
        const rio_array *frames[2];
        for (int side = 0; side < 2; side++) {
            CLI_TRY(prefetch_next(run->session, &ahead[side], &frames[side]));
            if (!done && !frames[side])
                return CLI_FAIL(CLI_FAILED, "%s: the video has no frames", videos[side].name);
        }
        if (!frames[0] && !frames[1])
            return CLI_DONE;
        if (!frames[0] || !frames[1])
            return refuse_lengths(&videos[!frames[1]], &videos[!frames[0]], done);
        if (!done)
            CLI_TRY(check_formats(videos));
        CLI_TRY(score_frames(run, videos, frames));
        const int64_t expected = videos[!videos[0].expected_frames].expected_frames;
        if (expected)
            cli_set_fraction((double)(done + 1) / (double)expected);
        else
            cli_set_count(done + 1);
    }
}

static cli_status read_and_compare(ssim_run *run, rio_video videos[2]) {
    prefetcher ahead[2] = {0};
    cli_status status = CLI_DONE;
    for (int side = 0; side < 2 && !status; side++)
        status = prefetch_start(&ahead[side], read_frame, &videos[side], 1);
    if (!status)
        status = compare_frames(run, videos, ahead);
    for (int side = 0; side < 2; side++) {
        rio_interrupt_video(&videos[side]);
        prefetch_stop(&ahead[side]);
    }
    return status;
}

cli_status ssim_compare_videos(ssim_run *run, char *const paths[2]) {
    if (run->options.has_background)
        return CLI_FAIL(CLI_FAILED, "--background is for images with alpha, not videos; drop it");
    if (run->options.volume)
        return CLI_FAIL(CLI_FAILED,
                        "--volume is for TIFF stacks and .npy arrays, not videos; drop it");
    rio_video videos[2];
    rio_error error;
    if (!rio_open_video(paths[0], run->raw, &videos[0], &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    const cli_status status = rio_open_video(paths[1], run->raw, &videos[1], &error)
                                  ? read_and_compare(run, videos)
                                  : CLI_FAIL(CLI_FAILED, "%s", error.message);
    for (int side = 0; side < 2; side++)
        rio_close_video(&videos[side]);
    return status;
}
