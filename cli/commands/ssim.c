/* ridge ssim */
#include "ssim/ssim.h"

#include "os/compat.h"
#include "os/files.h"
#include "os/streams.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct frame_size {
    int64_t columns, rows;
} frame_size;

typedef struct ssim_options {
    int like, covariance;
    ridge_border border;
    ridge_type precision;
    const char *window, *map, *pixel_format;
    frame_size size;
    cli_axis channel_axis;
    int64_t stride, scales;
    bool multiscale, volume;
    cli_number range, k1, k2, c1, c2, background, min;
} ssim_options;

static cli_status parse_finite(const cli_option *option, const char *text, void *field) {
    CLI_TRY(cli_parse_number(option, text, field));
    if (!isfinite(((cli_number *)field)->value))
        return CLI_FAIL(CLI_USAGE, "--%s takes a finite number, not '%s'", option->name, text);
    return CLI_DONE;
}

/* The library would take 0 as its default. */
static cli_status parse_positive(const cli_option *option, const char *text, void *field) {
    CLI_TRY(parse_finite(option, text, field));
    if (((cli_number *)field)->value > 0)
        return CLI_DONE;
    return CLI_FAIL(CLI_USAGE, "--%s must be above 0, not '%s'; %s", option->name, text,
                    strcmp(option->name, "range")
                        ? "flat windows would give 0/0, so use a tiny value such as 1e-12"
                        : "it is the largest possible value less the smallest, such as 1 or 255");
}

static cli_status parse_frame_size(const cli_option *option, const char *text, void *field) {
    frame_size *size = field;
    char *end;
    size->columns = strtoll(text, &end, 10);
    size->rows = *end == 'x' || *end == 'X' ? strtoll(end + 1, &end, 10) : 0;
    if (*end || size->columns < 1 || size->columns > RIO_MAX_VIDEO_SIDE || size->rows < 1 ||
        size->rows > RIO_MAX_VIDEO_SIDE)
        return CLI_FAIL(
            CLI_USAGE,
            "--%s takes WIDTHxHEIGHT, such as 1920x1080, with sides from 1 to %d, not '%s'",
            option->name, RIO_MAX_VIDEO_SIDE, text);
    return CLI_DONE;
}

#define FIELD(name) offsetof(ssim_options, name)
#define PRESETS "wang|skimage|matlab|torchmetrics|ffmpeg"
#define COVARIANCES "population|sample"

/* Presets and covariances are listed in the order of the library's enums. */
static const cli_option option_table[] = {
    {"like", PRESETS, cli_parse_choice, FIELD(like), "whose number to give (default: wang)"},
    {"window", "WINDOW", cli_parse_text, FIELD(window),
     "gaussian:SIZE:SIGMA, box:SIZE, or a file of weights"},
    {"border", RL_CHOICES(RL_SSIM_BORDERS), cli_parse_border, FIELD(border),
     "what lies beyond the edge; valid stays inside"},
    {"covariance", COVARIANCES, cli_parse_choice, FIELD(covariance),
     "sample multiplies by n/(n-1) for n weights"},
    {"stride", "N", cli_parse_count, FIELD(stride), "pixels from one window to the next"},
    {"range", "L", parse_positive, FIELD(range), "the span of values (default: the file's depth)"},
    {"k1", "V", parse_positive, FIELD(k1), "C1 is (V * L)^2 (default: 0.01)"},
    {"k2", "V", parse_positive, FIELD(k2), "C2 is (V * L)^2 (default: 0.03)"},
    {"c1", "V", parse_positive, FIELD(c1), "C1 itself"},
    {"c2", "V", parse_positive, FIELD(c2), "C2 itself"},
    {"background", "V", parse_finite, FIELD(background),
     "lay the images over V by their last channel"},
    {"precision", "f32|f64", cli_parse_type, FIELD(precision),
     "the least precision (default: f64 for f64 and i32 images)"},
    {"multiscale", NULL, cli_parse_flag, FIELD(multiscale), "MS-SSIM, over five scales"},
    {"scales", "N", cli_parse_count, FIELD(scales),
     "MS-SSIM over 2 to 5 scales, for smaller images"},
    {"volume", NULL, cli_parse_flag, FIELD(volume),
     "compare stacks as volumes, under a 3-D window"},
    {"map", "OUT", cli_parse_text, FIELD(map),
     "values in .npy or .tif; a heat map in .png or .jpg"},
    {"min", "SCORE", parse_finite, FIELD(min), "exit 1 if any pair scores below this"},
    {"channel-axis", "N", cli_parse_axis, FIELD(channel_axis), CLI_CHANNEL_AXIS_HELP},
    {"size", "WIDTHxHEIGHT", parse_frame_size, FIELD(size), "of raw video, such as a .yuv"},
    {"pixel-format", "NAME", cli_parse_text, FIELD(pixel_format),
     "of raw video, by ffmpeg's name, such as yuv420p"},
    {0},
};

enum { USUAL_SCALES = 5 };

static int64_t scales_of(const ssim_options *given) {
    return given->scales ? given->scales : given->multiscale ? USUAL_SCALES : 1;
}

static cli_status check_usage(const cli_session *session, const ssim_options *given) {
    const cli_common_options *common = &session->common;
    const int piped = !strcmp(session->operands[0], "-") + !strcmp(session->operands[1], "-") +
                      (given->window && !strcmp(given->window, "-"));
    if (piped > 1)
        return CLI_FAIL(CLI_USAGE, "only one input can be standard input; for the other, use a "
                                   "named pipe or the shell's <(COMMAND)");
    if ((given->k1.given && given->c1.given) || (given->k2.given && given->c2.given))
        return CLI_FAIL(CLI_USAGE,
                        "--k1 and --k2 set the same constants as --c1 and --c2; drop one");
    if (given->stride > RIDGE_MAX_SSIM_STRIDE)
        return CLI_FAIL(CLI_USAGE, "--stride is at most %d", RIDGE_MAX_SSIM_STRIDE);
    if (given->scales > USUAL_SCALES)
        return CLI_FAIL(CLI_USAGE, "--scales is at most %d", USUAL_SCALES);
    if (scales_of(given) > 1 && (given->map || common->output))
        return CLI_FAIL(CLI_USAGE, "multi-scale SSIM has no map; drop %s",
                        given->map ? "--map" : "-o");
    if (given->min.value > 1)
        return CLI_FAIL(CLI_USAGE, "--min is at most 1, the score of equal images; try --min 0.95");
    if (!given->size.rows != !given->pixel_format)
        return CLI_FAIL(CLI_USAGE, "raw video needs both --size and --pixel-format, such as --size "
                                   "1920x1080 --pixel-format yuv420p");
    if (given->map && common->output)
        return CLI_FAIL(CLI_USAGE, "-o and --map both name the map; drop one");
    if (common->output && !common->format && !rio_format_of_path(common->output))
        return CLI_FAIL(CLI_USAGE, "-o names the map, which is .png, .jpg, .tif or .npy; to save "
                                   "the scores, redirect standard output");
    return CLI_DONE;
}

static ridge_ssim_options library_options(const ssim_options *given) {
    return (ridge_ssim_options){
        .size = sizeof(ridge_ssim_options),
        .like = given->like ? (ridge_ssim_like)(given->like - 1) : RIDGE_LIKE_WANG,
        .border = given->border,
        .covariance = (ridge_covariance)given->covariance,
        .precision = given->precision,
        .stride = given->stride,
        .range = given->range.value,
        .k1 = given->k1.value,
        .k2 = given->k2.value,
        .c1 = given->c1.value,
        .c2 = given->c2.value,
        .has_background = given->background.given,
        .background = given->background.value,
        .volume = given->volume,
        .scales = scales_of(given),
    };
}

static void print_choice(FILE *text, const char *before, const char *choices, int number) {
    while (--number > 0)
        choices = strchr(choices, '|') + 1;
    fprintf(text, "%s%.*s", before, (int)strcspn(choices, "|"), choices);
}

/* The preset, then the options that override it. Free the result, which is NULL without memory. */
static char *describe_convention(const ssim_options *given) {
    rl_memory_stream convention;
    if (!rl_open_memory_stream(&convention))
        return NULL;
    FILE *text = convention.file;
    print_choice(text, "", PRESETS, given->like);
    const cli_number constants[] = {given->k1, given->k2, given->c1, given->c2};
    if (given->window || given->border || given->covariance || given->stride || given->k1.given ||
        given->k2.given || given->c1.given || given->c2.given || given->volume ||
        scales_of(given) > 1)
        fputs(" with", text);
    if (given->volume)
        fputs(" --volume", text);
    if (scales_of(given) == USUAL_SCALES)
        fputs(" --multiscale", text);
    else if (scales_of(given) > 1)
        fprintf(text, " --scales %" PRId64, given->scales);
    if (given->window)
        fprintf(text, " --window %s", given->window);
    if (given->border)
        fprintf(text, " --border %s", rl_border_name(given->border));
    if (given->covariance)
        print_choice(text, " --covariance ", COVARIANCES, given->covariance);
    if (given->stride)
        fprintf(text, " --stride %" PRId64, given->stride);
    for (int i = 0; i < 4; i++)
        if (constants[i].given)
            fprintf(text, " --%c%d %.15g", "kc"[i / 2], i % 2 + 1, constants[i].value);
    rl_close_memory_stream(&convention);
    return convention.bytes;
}

typedef enum input_kind { UNKNOWN, IMAGE, VIDEO, FOLDER } input_kind;

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot + 1, extension);
}

static bool has_other_video_name(const char *path) {
    static const char *const extensions[] = {"mp4", "m4v", "mkv", "webm",
                                             "mov", "avi", "ts",  "ivf"};
    for (size_t i = 0; i < CLI_COUNT(extensions); i++)
        if (has_extension(path, extensions[i]))
            return true;
    return false;
}

static cli_status find_kind(const char *path, bool may_be_raw, input_kind *kind) {
    rl_file_info info = {0};
    if (strcmp(path, "-") != 0 && !rl_stat(path, &info))
        return CLI_FAIL(CLI_FAILED, "%s: cannot read: %s", path, strerror(errno));
    const rio_content content = rio_peek_video(path);
    if (content == RIO_CONTENT_OTHER && has_other_video_name(path))
        return CLI_FAIL(
            CLI_FAILED,
            "%s: it is not a Y4M video; decode it, as with <(ffmpeg -i FILE -strict -1 -f "
            "yuv4mpegpipe -)",
            path);
    if (content == RIO_CONTENT_OTHER && has_extension(path, "yuv") && !may_be_raw)
        return CLI_FAIL(CLI_FAILED,
                        "%s: raw video does not say what it holds; add --size and --pixel-format, "
                        "such as --size 1920x1080 --pixel-format yuv420p",
                        path);
    const bool is_folder = info.kind == RL_FILE_FOLDER;
    if (may_be_raw && (is_folder || rio_format_of_path(path)))
        return CLI_FAIL(CLI_FAILED,
                        "%s is %s, but --size and --pixel-format are for raw video; drop them",
                        path, is_folder ? "a folder" : "an image");
    *kind = is_folder                                                  ? FOLDER
            : content == RIO_CONTENT_VIDEO || may_be_raw               ? VIDEO
            : content == RIO_CONTENT_OTHER || rio_format_of_path(path) ? IMAGE
                                                                       : UNKNOWN;
    return CLI_DONE;
}

/* A named pipe is of the other input's kind, and two of them are videos. */
static cli_status find_common_kind(char *const paths[2], bool may_be_raw, input_kind *kind) {
    input_kind a, b;
    CLI_TRY(find_kind(paths[0], may_be_raw, &a));
    CLI_TRY(find_kind(paths[1], may_be_raw, &b));
    if ((a == FOLDER) != (b == FOLDER))
        return CLI_FAIL(CLI_FAILED, "%s is a folder, but %s is not; give two folders or two files",
                        paths[b == FOLDER], paths[a == FOLDER]);
    if (a && b && a != b)
        return CLI_FAIL(
            CLI_FAILED,
            "%s is a Y4M video, but %s is not; convert it with ffmpeg -strict -1 -f yuv4mpegpipe",
            paths[b == VIDEO], paths[a == VIDEO]);
    *kind = a ? a : b ? b : VIDEO;
    return CLI_DONE;
}

static cli_status compare(ssim_run *run, ssim_files folders[2]) {
    char *const *paths = run->session->operands;
    input_kind kind;
    CLI_TRY(find_common_kind(paths, run->raw, &kind));
    run->is_series = kind != IMAGE;
    if (kind == IMAGE) {
        ssim_file a = {.path = paths[0]}, b = {.path = paths[1]};
        return ssim_compare_files(run, (ssim_files[]){{&a, .count = 1}, {&b, .count = 1}});
    }
    cli_set_stage("comparing");
    if (kind == VIDEO)
        return ssim_compare_videos(run, paths);
    CLI_TRY(ssim_pair_folders(paths, run->min.given, folders));
    return ssim_compare_files(run, folders);
}

static cli_status prepare(ssim_run *run, const ssim_options *given) {
    cli_session *session = run->session;
    if (!run->convention)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    if (run->map_path)
        CLI_TRY(cli_open_array_output(session, run->map_path));
    if (run->map_path && given->volume && !rio_format_holds(session->format, RIDGE_F32))
        return CLI_FAIL(CLI_USAGE, "a volume's map is no picture; write it to a .npy or a .tif");
    if (given->window) {
        CLI_TRY(cli_read_kernel(session, given->window, ridge_named_kernel, &run->window));
        run->options.window = &run->window.view;
    }
    cli_set_stage("reading");
    /* Copies between host arrays obey --threads too. */
    const ridge_settings settings = cli_settings(session);
    return cli_check(session, ridge_configure(session->context, &settings));
}

static cli_status run_ssim(cli_session *session, const void *options) {
    const ssim_options *given = options;
    CLI_TRY(check_usage(session, given));
    rio_video_format raw;
    if (given->pixel_format &&
        !rio_describe_raw_video(given->pixel_format, given->size.rows, given->size.columns, &raw))
        return CLI_FAIL(CLI_USAGE,
                        "--pixel-format takes a name such as yuv420p, yuv422p10le, yuv444p, gray, "
                        "nv12, p010le or yuyv422, not '%s'",
                        given->pixel_format);
    char *convention = describe_convention(given);
    ssim_run run = {session,
                    library_options(given),
                    convention,
                    given->map ? given->map : session->common.output,
                    .min = given->min,
                    .channel_axis = given->channel_axis,
                    .has_like = given->like,
                    .window_name = given->window,
                    .raw = given->pixel_format ? &raw : NULL};
    ssim_files folders[2] = {0};
    cli_status status = prepare(&run, given);
    if (!status)
        status = compare(&run, folders);
    if (!status)
        status = ssim_finish(&run);
    for (int side = 0; side < 2; side++)
        ssim_free_files(&folders[side]);
    rio_free_array(&run.window);
    free(run.tally.sum.channel_ssim);
    free(convention);
    return status;
}

const cli_command cli_ssim = {
    .name = "ssim",
    .summary = "compare two images, folders or videos by structural similarity",
    .usage = "A B",
    .description =
        "Prints the structural similarity of A and B, each channel's, and the PSNR.\n"
        "Equal images score 1. Tools differ in their window, border and covariance:\n"
        "--like gives one tool's number, and --window and the like override its parts.\n"
        "The default is Gaussian 11 with sigma 1.5, valid, population.\n"
        "\n"
        "A and B are two images (PNG, JPEG, TIFF, WebP or .npy), two folders of them, or\n"
        "two videos (Y4M or raw), from files or pipes. - is standard input. Folders, videos\n"
        "and batches give a line for each pair, then a summary; --map then shows the worst.\n"
        "Floats need --range, or both --c1 and --c2. -o is the same as --map.\n"
        "With --volume, A and B are TIFF stacks, or .npy arrays of (slices, rows, columns).\n",
    .examples = "  ridge ssim photo.png compressed.jpg --map damage.png\n"
                "  ridge ssim truth.npy denoised.npy --range 1 --like skimage --json\n"
                "  ridge ssim photo.png compressed.jpg --multiscale\n"
                "  ridge ssim scan.tif denoised.tif --volume --range 4095\n"
                "  ridge ssim expected/ rendered/ --min 0.99\n"
                "  ffmpeg -i coded.mp4 -strict -1 -f yuv4mpegpipe - | ridge ssim source.y4m -\n"
                "  ridge ssim a.yuv b.yuv --size 1920x1080 --pixel-format yuv420p --like ffmpeg\n",
    .min_operands = 2,
    .max_operands = 2,
    .reads_files = true,
    .options = option_table,
    .options_size = sizeof(ssim_options),
    .run = run_ssim,
};
