/* Each word of a Y4M header is a letter and its value, as in "W1920 H1080 F25:1 C420p10". */
#include "io/video/header.h"

#include "os/compat.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *tag, *name;
    int down, across; /* Pixels for each chroma sample; 0 without chroma. */
} samplings[] = {
    {"420", "4:2:0", 2, 2}, {"422", "4:2:2", 1, 2}, {"444", "4:4:4", 1, 1}, {"411", "4:1:1", 1, 4},
    {"440", "4:4:0", 2, 1}, {"410", "4:1:0", 4, 4}, {"mono", "mono", 0, 0},
};

static bool parse_side(rio_place place, const char *word, int64_t *side) {
    char *end;
    *side = strtoll(word + 1, &end, 10);
    if (*end || *side < 1 || *side > RIO_MAX_VIDEO_SIDE)
        return RIO_FAIL(place, "line 1: '%.32s' is not a %s from 1 to %d", word,
                        word[0] == 'W' ? "width" : "height", RIO_MAX_VIDEO_SIDE);
    return true;
}

static double parse_rate(const char *text) {
    char *end;
    const double frames = (double)strtoll(text, &end, 10);
    const double seconds = *end == ':' ? (double)strtoll(end + 1, NULL, 10) : 0;
    return frames > 0 && seconds > 0 ? frames / seconds : 0;
}

/* What follows the sampling: nothing, where the chroma is sited, "alpha", or the bits. */
static bool parse_depth(const char *text, rio_video_format *format) {
    static const char *const eight_bit[] = {"", "jpeg", "mpeg2", "paldv", "alpha"};
    format->bits = 8;
    format->has_alpha = !strcasecmp(text, "alpha");
    for (size_t i = 0; i < RIO_COUNT(eight_bit); i++)
        if (!strcasecmp(text, eight_bit[i]))
            return true;
    char *end;
    const long bits = strtol(text + (*text == 'p' || *text == 'P'), &end, 10);
    format->bits = (int)bits;
    return !*end && bits >= 8 && bits <= 16;
}

const char *rio_take_sampling(const char *text, rio_video_format *format) {
    for (size_t i = 0; i < RIO_COUNT(samplings); i++) {
        const size_t length = strlen(samplings[i].tag);
        if (strncasecmp(text, samplings[i].tag, length) != 0)
            continue;
        const int down = samplings[i].down, across = samplings[i].across;
        format->sampling = samplings[i].name;
        format->chroma_rows = down ? (format->rows + down - 1) / down : 0;
        format->chroma_columns = across ? (format->columns + across - 1) / across : 0;
        return text + length;
    }
    return NULL;
}

static bool parse_colours(rio_place place, const char *text, rio_video_format *format) {
    const char *depth = rio_take_sampling(text, format);
    if (depth && parse_depth(depth, format))
        return true;
    return RIO_FAIL(place,
                    "line 1: the colour space '%.32s' is not 420, 422, 444, 411 or mono of 8 to 16 "
                    "bits; convert it, as with ffmpeg -pix_fmt yuv420p",
                    text);
}

bool rio_parse_y4m_header(rio_place place, char *words, rio_video_format *format) {
    static const char old_colours[] = "XYSCSS=";
    *format = (rio_video_format){0};
    const char *colours = NULL;
    for (const char *word; (word = strsep(&words, " \r"));) {
        if (word[0] == 'W' || word[0] == 'H')
            RIO_TRY(parse_side(place, word, word[0] == 'W' ? &format->columns : &format->rows));
        else if (word[0] == 'F')
            format->frame_rate = parse_rate(word + 1);
        else if (word[0] == 'C')
            colours = word + 1;
        else if (!colours && !strncmp(word, old_colours, strlen(old_colours)))
            colours = word + strlen(old_colours);
        else if (!strcmp(word, "XCOLORRANGE=FULL"))
            format->colour_range = "full";
        else if (!strcmp(word, "XCOLORRANGE=LIMITED"))
            format->colour_range = "limited";
    }
    if (!format->rows || !format->columns)
        return RIO_FAIL(place, "line 1: the header gives no %s; write the video again",
                        format->columns ? "height (H)" : "width (W)");
    return parse_colours(place, colours ? colours : "420", format);
}
