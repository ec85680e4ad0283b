/* Y4M (YUV4MPEG2) video, read a frame at a time from a file or a pipe. */
#ifndef RIDGE_IO_VIDEO_VIDEO_H
#define RIDGE_IO_VIDEO_VIDEO_H

#include "io/io.h"

typedef enum rio_content {
    RIO_CONTENT_UNKNOWN, /* It cannot be looked at without taking bytes from it. */
    RIO_CONTENT_VIDEO,
    RIO_CONTENT_OTHER,
} rio_content;

/* Whether a file or an unnamed pipe starts as Y4M does. Consumes nothing, but waits for a pipe. */
rio_content rio_peek_video(const char *path);

typedef struct rio_video_format {
    int64_t rows, columns;
    int64_t chroma_rows, chroma_columns; /* 0 for mono. */
    int bits;
    const char *sampling;     /* "4:2:0", "mono" and so on. */
    const char *colour_range; /* "full", "limited", or NULL if the header does not say. */
    double frame_rate;        /* 0 if the header does not say. */
    bool has_alpha;
} rio_video_format;

typedef struct rio_video {
    const char *name; /* For messages. */
    /* Set by the first rio_read_frame, and not written again. */
    rio_video_format format;
    int64_t expected_frames; /* From a file's size; 0 for a pipe. */
    /* The reader's own. */
    int descriptor, interrupt;
    int64_t offset, frames;
} rio_video;

/* Never waits, so one program may feed several named pipes in any order. */
bool rio_open_video(const char *path, rio_video *video, rio_error *error);

/* Reads the next frame, or sets *ended. `frame` is zeroed, or holds an earlier frame of this video,
 * whose storage is used again. Its view is the Y plane, of u8 or u16. Free it even on failure. */
bool rio_read_frame(rio_video *video, rio_array *frame, bool *ended, rio_error *error);

/* A frame's U and V planes, as an image of two channels. */
ridge_array rio_chroma(const rio_video_format *format, const rio_array *frame);

/* From any thread: makes the read under way, and every later one, fail at once. */
void rio_interrupt_video(const rio_video *video);

void rio_close_video(rio_video *video);

#endif
