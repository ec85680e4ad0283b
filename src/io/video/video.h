/* Y4M (YUV4MPEG2) or raw YUV video, read a frame at a time from a file or a pipe. */
#ifndef RIDGE_IO_VIDEO_VIDEO_H
#define RIDGE_IO_VIDEO_VIDEO_H

#include "io/io.h"
#include "os/files.h"

typedef enum rio_content {
    RIO_CONTENT_UNKNOWN, /* It cannot be looked at without taking bytes from it. */
    RIO_CONTENT_VIDEO,
    RIO_CONTENT_OTHER,
} rio_content;

/* Whether a file or an unnamed pipe starts as Y4M does. Consumes nothing, but waits for a pipe. */
rio_content rio_peek_video(const char *path);

typedef enum rio_packing {
    RIO_PLANAR,      /* Y, U, V and any alpha, each by itself. */
    RIO_SEMI_PLANAR, /* Y, then U and V in pairs, as in NV12. */
    RIO_YUYV,
    RIO_UYVY,
} rio_packing;

typedef struct rio_video_format {
    int64_t rows, columns;
    int64_t chroma_rows, chroma_columns; /* 0 for mono. */
    int bits;
    const char *sampling;     /* "4:2:0", "mono" and so on. */
    const char *colour_range; /* "full", "limited", or NULL if the header does not say. */
    double frame_rate;        /* 0 if the header does not say. */
    bool has_alpha;
    /* Only raw video has these. */
    rio_packing packing;
    bool has_v_first, is_big_endian;
    int shift; /* The samples lie this far up in their 16 bits. */
} rio_video_format;

enum { RIO_MAX_VIDEO_SIDE = 1 << 20 };

/* Describes raw frames of a size within that limit, in a pixel format with ffmpeg's name. False if
 * there is none by that name. */
bool rio_describe_raw_video(const char *pixel_format, int64_t rows, int64_t columns,
                            rio_video_format *format);

typedef struct rio_video {
    const char *name; /* For messages. */
    /* Set by the first rio_read_frame, and not written again. */
    rio_video_format format;
    int64_t expected_frames; /* From a file's size; 0 for a pipe. */
    /* The reader's own. */
    rl_file file, interrupt;
    int64_t offset, frames;
    const rio_video_format *raw;
    char unread[16]; /* Taken in looking for a signature, and to be read again. */
    size_t unread_bytes;
} rio_video;

/* Never waits, so one program may feed several named pipes in any order. `raw` is NULL, or
 * the format of a stream that turns out not to be Y4M, and then must outlive the video. */
bool rio_open_video(const char *path, const rio_video_format *raw, rio_video *video,
                    rio_error *error);

/* Reads the next frame, or sets *ended. `frame` is zeroed, or holds an earlier frame of this video,
 * whose storage is used again. Its view is the Y plane, of u8 or u16. Free it even on failure. */
bool rio_read_frame(rio_video *video, rio_array *frame, bool *ended, rio_error *error);

/* A frame's U and V planes, as an image of two channels. */
ridge_array rio_chroma(const rio_video_format *format, const rio_array *frame);

/* From any thread: makes the read under way, and every later one, fail at once. */
void rio_interrupt_video(const rio_video *video);

void rio_close_video(rio_video *video);

#endif
