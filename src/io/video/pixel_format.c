/* ffmpeg's names for the pixel formats of raw video, such as yuv420p, yuv422p10le and nv12. */
#include "io/video/header.h"
#include "os/compat.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *sampling;
    rio_packing packing;
    bool has_v_first;
    int bits; /* Above 8, they are the high ones of 16. */
} packed_formats[] = {
    {"nv12", "420", RIO_SEMI_PLANAR, false, 8},  {"nv21", "420", RIO_SEMI_PLANAR, true, 8},
    {"nv16", "422", RIO_SEMI_PLANAR, false, 8},  {"nv24", "444", RIO_SEMI_PLANAR, false, 8},
    {"p010", "420", RIO_SEMI_PLANAR, false, 10}, {"p012", "420", RIO_SEMI_PLANAR, false, 12},
    {"p016", "420", RIO_SEMI_PLANAR, false, 16}, {"p210", "422", RIO_SEMI_PLANAR, false, 10},
    {"yuyv422", "422", RIO_YUYV, false, 8},      {"uyvy422", "422", RIO_UYVY, false, 8},
    {"i420", "420", RIO_PLANAR, false, 8},       {"yv12", "420", RIO_PLANAR, true, 8},
};

static bool take(const char **text, const char *word) {
    RIO_TRY(!strncasecmp(*text, word, strlen(word)));
    *text += strlen(word);
    return true;
}

static bool take_packed(const char **text, rio_video_format *format) {
    for (size_t i = 0; i < RIO_COUNT(packed_formats); i++)
        if (take(text, packed_formats[i].name)) {
            rio_take_sampling(packed_formats[i].sampling, format);
            format->packing = packed_formats[i].packing;
            format->has_v_first = packed_formats[i].has_v_first;
            format->bits = packed_formats[i].bits;
            format->shift = format->bits > 8 ? 16 - format->bits : 0;
            return true;
        }
    return false;
}

static bool take_planar(const char **text, rio_video_format *format) {
    if (take(text, "gray")) {
        rio_take_sampling("mono", format);
    } else {
        RIO_TRY(take(text, "yuv"));
        format->colour_range = take(text, "j") ? "full" : NULL;
        format->has_alpha = take(text, "a");
        *text = rio_take_sampling(*text, format);
        RIO_TRY(*text && take(text, "p"));
    }
    char *end = (char *)*text;
    const long bits = isdigit((unsigned char)*end) ? strtol(*text, &end, 10) : 8;
    *text = end;
    format->bits = (int)bits;
    return bits >= 8 && bits <= 16;
}

bool rio_describe_raw_video(const char *pixel_format, int64_t rows, int64_t columns,
                            rio_video_format *format) {
    *format = (rio_video_format){.rows = rows, .columns = columns};
    const char *rest = pixel_format;
    RIO_TRY(take_packed(&rest, format) || take_planar(&rest, format));
    if (format->bits > 8 && !take(&rest, "le"))
        format->is_big_endian = take(&rest, "be");
    return !*rest;
}
