/* A Y4M stream is a header line, then for each frame a line that starts "FRAME" and the planes.
 * A raw stream is the frames alone. */
#include "io/video/header.h"
#include "os/streams.h"

#include <errno.h>
#include <string.h>

#define FRAME_MARK "FRAME"

enum { MAX_LINE = 4096 };

rio_content rio_peek_video(const char *path) {
    char bytes[sizeof RIO_Y4M_SIGNATURE - 1];
    const int64_t count = rl_peek_file(path, bytes, sizeof bytes);
    if (count <= 0)
        return RIO_CONTENT_UNKNOWN;
    return memcmp(bytes, RIO_Y4M_SIGNATURE, (size_t)count) ? RIO_CONTENT_OTHER : RIO_CONTENT_VIDEO;
}

bool rio_open_video(const char *path, const rio_video_format *raw, rio_video *video,
                    rio_error *error) {
    rio_place place;
    const rl_file file = rio_open_input(path, true, error, &place);
    *video = (rio_video){.name = place.name, .file = file, .raw = raw};
    video->interrupt = file == RL_NO_FILE ? RL_NO_FILE : rl_open_interrupt();
    if (video->interrupt == RL_NO_FILE) {
        rio_read_failed(place);
        rio_close_video(video);
        return false;
    }
    /* A pipe's usual 64 KiB would wake both ends hundreds of times a frame. */
    rl_widen_pipe(file);
    return true;
}

void rio_interrupt_video(const rio_video *video) {
    rl_raise_interrupt(video->interrupt);
}

void rio_close_video(rio_video *video) {
    if (video->file != RL_NO_FILE)
        rl_close_file(video->file);
    if (video->interrupt != RL_NO_FILE)
        rl_close_file(video->interrupt);
    video->file = video->interrupt = RL_NO_FILE;
}

/* *count is less than `size` only at the end of the stream. */
static bool read_bytes(rio_place place, rio_video *video, void *bytes, size_t size, size_t *count) {
    *count = size < video->unread_bytes ? size : video->unread_bytes;
    memcpy(bytes, video->unread, *count);
    video->unread_bytes -= *count;
    memmove(video->unread, video->unread + *count, video->unread_bytes);
    while (*count < size) {
        const int64_t got = rl_read_until_interrupt(video->file, video->interrupt,
                                                    (char *)bytes + *count, size - *count);
        if (got < 0)
            return errno == ECANCELED ? RIO_FAIL(place, "reading was interrupted")
                                      : rio_read_failed(place);
        if (!got)
            break;
        *count += (size_t)got;
    }
    video->offset += (int64_t)*count;
    return true;
}

/* A byte at a time, so that the planes can go straight to their frame. */
static bool read_rest_of_line(rio_place place, rio_video *video, char line[MAX_LINE]) {
    for (size_t length = 0, count; length < MAX_LINE; length++) {
        RIO_TRY(read_bytes(place, video, &line[length], 1, &count));
        if (!count)
            return RIO_FAIL(place, "byte %" PRId64 ": truncated in a header; write the video again",
                            video->offset);
        if (line[length] == '\n') {
            line[length] = '\0';
            return true;
        }
    }
    return RIO_FAIL(place, "byte %" PRId64 ": a header is longer than %d bytes", video->offset,
                    MAX_LINE);
}

static ridge_type sample_type(const rio_video_format *format) {
    return format->bits > 8 ? RIDGE_U16 : RIDGE_U8;
}

static bool is_interleaved(const rio_video_format *format) {
    return format->packing == RIO_YUYV || format->packing == RIO_UYVY;
}

static int64_t frame_bytes(const rio_video_format *format) {
    if (is_interleaved(format))
        return format->rows * format->chroma_columns * 4;
    const int64_t full_size = format->rows * format->columns * (format->has_alpha ? 2 : 1);
    return (full_size + 2 * format->chroma_rows * format->chroma_columns) *
           ridge_type_size(sample_type(format));
}

/* What to do about frames that do not fit their format. */
static const char *remedy(const rio_video *video) {
    const rio_video_format *format = &video->format;
    if (video->raw)
        return "check --size and --pixel-format";
    if (format->bits > 8 && format->chroma_columns && format->columns % format->chroma_columns)
        return "ffmpeg 5.1 drops bytes at odd widths above 8 bits, so use an even width or 4:4:4";
    return "write the video again";
}

/* Checks the frames' size against a regular file's. */
static bool count_frames(rio_place place, rio_video *video) {
    rl_file_info info;
    if (!rl_stat_file(video->file, &info) || info.kind != RL_FILE_REGULAR)
        return true;
    const int64_t left = info.size - video->offset, bytes = frame_bytes(&video->format);
    if (video->raw && left % bytes)
        return RIO_FAIL(place,
                        "its %" PRId64 " bytes are not a whole number of frames of %" PRId64
                        ", so it is truncated or not as described; %s",
                        left, bytes, remedy(video));
    if (left > 0 && left < bytes)
        return RIO_FAIL(place,
                        "truncated: %" PRId64 " bytes cannot hold a frame of %" PRId64 "; %s", left,
                        bytes, remedy(video));
    video->expected_frames = left / (bytes + (video->raw ? 0 : (int64_t)strlen(FRAME_MARK "\n")));
    return true;
}

static void unread(rio_video *video, const char *bytes, size_t count) {
    memmove(video->unread + count, video->unread, video->unread_bytes);
    memcpy(video->unread, bytes, count);
    video->unread_bytes += count;
    video->offset -= (int64_t)count;
}

static bool read_header(rio_place place, rio_video *video) {
    char line[MAX_LINE] = "";
    size_t count;
    RIO_TRY(read_bytes(place, video, line, strlen(RIO_Y4M_SIGNATURE), &count));
    if (!count)
        return RIO_FAIL(place, "it is empty");
    if (video->raw && strcmp(line, RIO_Y4M_SIGNATURE) != 0) {
        unread(video, line, count);
        video->format = *video->raw;
        return count_frames(place, video);
    }
    video->raw = NULL;
    if (strncmp(line, RIO_Y4M_SIGNATURE, count) != 0)
        return RIO_FAIL(place, "it is not a Y4M video; convert it with ffmpeg -strict -1 -f "
                               "yuv4mpegpipe, or give --size and --pixel-format if it is raw");
    RIO_TRY(read_rest_of_line(place, video, line));
    return rio_parse_y4m_header(place, line, &video->format) && count_frames(place, video);
}

static bool read_frame_header(rio_place place, rio_video *video, bool *ended) {
    const int64_t start = video->offset;
    char line[MAX_LINE] = "";
    size_t count;
    RIO_TRY(read_bytes(place, video, line, video->raw ? 1 : strlen(FRAME_MARK), &count));
    *ended = !count;
    if (video->raw) {
        unread(video, line, count);
        return true;
    }
    if (strncmp(line, FRAME_MARK, count) != 0)
        return RIO_FAIL(place,
                        "byte %" PRId64 ": frame %" PRId64 " does not start with " FRAME_MARK
                        ", so the data is not as the header describes it; %s",
                        start, video->frames + 1, remedy(video));
    return *ended || read_rest_of_line(place, video, line);
}

/* Moves the samples to the low bits, in the machine's order. Returns the bits that were below. */
static unsigned align_samples(const rio_video_format *format, uint16_t *samples, size_t count) {
    const int shift = format->shift;
    uint16_t seen = 0;
    for (size_t i = 0; format->is_big_endian && i < count; i++)
        samples[i] = __builtin_bswap16(samples[i]);
    for (size_t i = 0; shift && i < count; i++) {
        seen |= samples[i];
        samples[i] >>= shift;
    }
    return seen & ((1U << shift) - 1);
}

/* Samples in the wrong bits, or in the other byte order, would give a wrong range in silence. */
static bool settle_depth(rio_place place, const rio_video *video, const rio_buffer *planes) {
    const int bits = video->format.bits;
    if (bits == 8)
        return true;
    uint16_t *samples = (void *)planes->data;
    const size_t count = planes->size / sizeof *samples;
    const unsigned below = align_samples(&video->format, samples, count);
    uint16_t seen = 0;
    for (size_t i = 0; bits < 16 && i < count; i++)
        seen |= samples[i];
    if (below || seen >> bits)
        return RIO_FAIL(place, "frame %" PRId64 " has samples of more than the %s's %d bits; %s",
                        video->frames, video->raw ? "format" : "header", bits, remedy(video));
    return true;
}

static ridge_array luma_of(const rio_video_format *format, unsigned char *bytes) {
    ridge_array luma = ridge_matrix(bytes + (format->packing == RIO_UYVY), sample_type(format),
                                    format->rows, format->columns);
    if (is_interleaved(format)) {
        luma.strides[0] = 4 * format->chroma_columns;
        luma.strides[1] = 2;
    }
    return luma;
}

bool rio_read_frame(rio_video *video, rio_array *frame, bool *ended, rio_error *error) {
    const rio_place place = {video->name, error};
    const rio_video_format *format = &video->format;
    if (!video->offset)
        RIO_TRY(read_header(place, video));
    RIO_TRY(read_frame_header(place, video, ended));
    if (*ended)
        return true;
    rio_buffer *planes = &frame->storage;
    if (!planes->size)
        RIO_TRY(rio_allocate(place, (double)frame_bytes(format), planes));
    frame->view = luma_of(format, planes->data);
    video->frames++;
    size_t count;
    RIO_TRY(read_bytes(place, video, planes->data, planes->size, &count));
    if (count < planes->size)
        return RIO_FAIL(
            place, "byte %" PRId64 ": truncated: frame %" PRId64 " has %zu of its %zu bytes; %s",
            video->offset, video->frames, count, planes->size, remedy(video));
    return settle_depth(place, video, planes);
}

ridge_array rio_chroma(const rio_video_format *format, const rio_array *frame) {
    const int64_t size = ridge_type_size(frame->view.type);
    const int64_t rows = format->chroma_rows, columns = format->chroma_columns;
    ridge_array chroma = ridge_dense(frame->storage.data + format->rows * format->columns * size,
                                     frame->view.type, 3, (int64_t[]){rows, columns, 2});
    if (format->packing == RIO_PLANAR) {
        chroma.strides[0] = columns * size;
        chroma.strides[1] = size;
        chroma.strides[2] = rows * columns * size;
    } else if (is_interleaved(format)) {
        chroma.data = frame->storage.data + (format->packing == RIO_YUYV);
        chroma.strides[0] = 4 * columns;
        chroma.strides[1] = 4;
        chroma.strides[2] = 2;
    }
    if (format->has_v_first) {
        chroma.data = (char *)chroma.data + chroma.strides[2];
        chroma.strides[2] = -chroma.strides[2];
    }
    return chroma;
}
