/* libtiff on a stdio stream or on bytes in memory, with its errors kept instead of printed. */
#include "io/image/tiff_parts.h"
#include "os/threads.h"

#include <errno.h>
#include <string.h>

static void keep_error(thandle_t handle, const char *module, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
static void keep_damage(thandle_t handle, const char *module, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

static void keep_error(thandle_t handle, const char *module, const char *format,
                       va_list arguments) {
    (void)module;
    rio_tiff_stream *stream = handle;
    if (stream && !stream->message[0])
        vsnprintf(stream->message, sizeof stream->message, format, arguments);
}

/* The JPEG and fax codecs only warn when they make up pixels. */
static void keep_damage(thandle_t handle, const char *module, const char *format,
                        va_list arguments) {
    rio_tiff_stream *stream = handle;
    if (stream && module && !strcmp(module, "TIFFFetchStripThing"))
        stream->lacks_blocks = true;
    if (stream && stream->is_decoding && module &&
        (!strcmp(module, "JPEGLib") || !strncmp(module, "Fax", 3)))
        keep_error(handle, module, format, arguments);
}

/* Before libtiff 4.5 handlers belong to the process. These keep no state but the stream's. */
static void install_handlers(void) {
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    TIFFSetErrorHandlerExt(keep_error);
    TIFFSetWarningHandlerExt(keep_damage);
}

static void keep_errno(rio_tiff_stream *stream) {
    if (!stream->message[0])
        snprintf(stream->message, sizeof stream->message, "%s", strerror(errno));
}

static size_t read_memory(rio_tiff_stream *stream, void *target, size_t count) {
    if (count > stream->size - stream->position)
        count = stream->size - stream->position;
    memcpy(target, stream->bytes + stream->position, count);
    stream->position += count;
    return count;
}

static tmsize_t read_bytes(thandle_t handle, void *target, tmsize_t count) {
    rio_tiff_stream *stream = handle;
    const tmsize_t done = (tmsize_t)(stream->file ? fread(target, 1, (size_t)count, stream->file)
                                                  : read_memory(stream, target, (size_t)count));
    stream->hit_end |= done < count;
    return done;
}

static tmsize_t write_bytes(thandle_t handle, void *source, tmsize_t count) {
    rio_tiff_stream *stream = handle;
    const tmsize_t done = (tmsize_t)fwrite(source, 1, (size_t)count, stream->file);
    if (done < count)
        keep_errno(stream);
    return done;
}

static toff_t seek_memory(rio_tiff_stream *stream, toff_t offset, int whence) {
    offset += whence == SEEK_CUR ? stream->position : whence == SEEK_END ? stream->size : 0;
    stream->hit_end |= offset > stream->size;
    return offset > stream->size ? (toff_t)-1 : (stream->position = offset);
}

static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    rio_tiff_stream *stream = handle;
    if (!stream->file)
        return seek_memory(stream, offset, whence);
    if (!fseeko(stream->file, (int64_t)offset, whence))
        return (toff_t)ftello(stream->file);
    keep_errno(stream);
    return (toff_t)-1;
}

static int leave_open(thandle_t handle) {
    (void)handle;
    return 0;
}

static toff_t get_size(thandle_t handle) {
    return ((const rio_tiff_stream *)handle)->size;
}

bool rio_tiff_failed(rio_place place, const rio_tiff_stream *stream) {
    const char *cause = stream->message[0] ? stream->message : "it is damaged";
    return RIO_FAIL(place, "cannot decode the TIFF: %s; copy or save the file again",
                    stream->hit_end ? "it is truncated" : cause);
}

TIFF *rio_open_tiff(rio_tiff_stream *stream, const char *mode) {
    static rl_once once = RL_ONCE_INIT;
    rl_call_once(&once, install_handlers);
    return TIFFClientOpen("TIFF", mode, stream, read_bytes, write_bytes, seek, leave_open, get_size,
                          NULL, NULL);
}
