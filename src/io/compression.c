#include "io/compression.h"

#include "os/compat.h"

#include <stdlib.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WRAPPER = 16, TRIAL_BYTES = 4096 };

struct rio_decompressor {
    rio_place place;
    ZSTD_DStream *zstd; /* NULL for gzip. */
    z_stream gzip;
    bool is_in_member;
};

static bool is_gzip(rio_span head) {
    return RIO_BEGINS_WITH(head, "\x1f\x8b\x08");
}

/* pzstd begins with a skippable frame. */
static bool is_zstd(rio_span head) {
    return RIO_BEGINS_WITH(head, "\x28\xb5\x2f\xfd") || RIO_BEGINS_WITH(head, "\x50\x2a\x4d\x18");
}

static bool names_compression(const char *extension) {
    return !strcasecmp(extension, "gz") || !strcasecmp(extension, "zst");
}

bool rio_has_extension(const char *path, const char *extension) {
    const char *last = rio_extension(path);
    const char *end = names_compression(last) ? last - 1 : strchr(path, '\0');
    const char *dot = memrchr(path, '.', (size_t)(end - path));
    return dot && rio_word_is((rio_span){dot + 1, end}, extension);
}

bool rio_is_compressed(const char *path, rio_span head) {
    const char *extension = rio_extension(path);
    RIO_TRY((is_gzip(head) || is_zstd(head)) && strcasecmp(extension, "bin") != 0 &&
            strcasecmp(extension, "raw") != 0);
    if (names_compression(extension))
        return true;
    rio_error unused;
    rio_decompressor *stream;
    char trial[TRIAL_BYTES];
    const bool is_valid = rio_open_decompressor((rio_place){path, &unused}, head, &stream) &&
                          rio_decompress(stream, &head, false, trial, sizeof trial, &(size_t){0});
    rio_free_decompressor(stream);
    return is_valid;
}

bool rio_open_decompressor(rio_place place, rio_span head, rio_decompressor **opened) {
    rio_decompressor *stream = *opened = calloc(1, sizeof *stream);
    if (!stream || (is_gzip(head) ? inflateInit2(&stream->gzip, GZIP_WRAPPER + MAX_WBITS) != Z_OK
                                  : !(stream->zstd = ZSTD_createDStream())))
        return RIO_FAIL(place, "out of memory");
    stream->place = place;
    return true;
}

void rio_free_decompressor(rio_decompressor *stream) {
    if (!stream)
        return;
    ZSTD_freeDStream(stream->zstd);
    inflateEnd(&stream->gzip);
    free(stream);
}

void rio_reset_decompressor(rio_decompressor *stream) {
    stream->is_in_member = false;
    if (stream->zstd)
        ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
    else
        inflateReset(&stream->gzip);
}

/* Each step returns NULL, or what is wrong with the data. */

static const char *step_gzip(rio_decompressor *stream, rio_span *input, ZSTD_outBuffer *out) {
    z_stream *gzip = &stream->gzip;
    /* Tapes and block devices pad the last member with zeros. */
    while (!stream->is_in_member && input->begin < input->end && !*input->begin)
        input->begin++;
    if (!stream->is_in_member && input->begin == input->end)
        return NULL;
    const size_t capacity = out->size - out->pos, held = rio_length(*input);
    gzip->next_in = (const Bytef *)input->begin;
    gzip->avail_in = held < UINT_MAX ? (uInt)held : UINT_MAX;
    gzip->next_out = (Bytef *)out->dst + out->pos;
    gzip->avail_out = capacity < UINT_MAX ? (uInt)capacity : UINT_MAX;
    const int status = inflate(gzip, Z_NO_FLUSH);
    input->begin = (const char *)gzip->next_in;
    out->pos = (size_t)(gzip->next_out - (Bytef *)out->dst);
    stream->is_in_member = true;
    if (status == Z_STREAM_END)
        rio_reset_decompressor(stream);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        return gzip->msg ? gzip->msg : zError(status);
    return NULL;
}

static const char *step_zstd(rio_decompressor *stream, rio_span *input, ZSTD_outBuffer *out) {
    ZSTD_inBuffer in = {input->begin, rio_length(*input), 0};
    const size_t status = ZSTD_decompressStream(stream->zstd, out, &in);
    input->begin += in.pos;
    stream->is_in_member = status != 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

bool rio_decompress(rio_decompressor *stream, rio_span *input, bool is_last, char *data,
                    size_t capacity, size_t *count) {
    const char *format = stream->zstd ? "zstd" : "gzip";
    ZSTD_outBuffer out = {data, capacity, 0};
    /* The library may hold output back, so it is called until it has neither that nor input. */
    for (bool has_written = true;
         out.pos < capacity && (rio_length(*input) || (has_written && stream->is_in_member));) {
        const size_t before = out.pos;
        const char *fault = (stream->zstd ? step_zstd : step_gzip)(stream, input, &out);
        if (fault)
            return RIO_FAIL(stream->place,
                            "cannot decompress its %s data: %s; copy or compress the file again",
                            format, fault);
        has_written = out.pos > before;
    }
    *count = out.pos;
    return out.pos == capacity || !is_last || !stream->is_in_member ||
           RIO_FAIL(stream->place,
                    "truncated: the data that %s compressed ends early; copy the file again",
                    format);
}
