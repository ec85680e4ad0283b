#include "io/table/source.h"

#include "base/pool.h"
#include "os/streams.h"

#include <errno.h>
#include <stdatomic.h>

enum { HEAD_BYTES = 9 << 20, TASK_BYTES = 128 << 10, DECODE_BYTES = 64 << 10 };

bool tab_open_source(const char *path, int threads, tab_source *source, rio_error *error) {
    *source = (tab_source){.threads = threads, .size = -1, .may_rewind = true};
    source->file = rio_open_input(path, false, error, &source->place);
    rl_file_info info;
    if (source->file == RL_NO_FILE || !rl_stat_file(source->file, &info))
        return rio_read_failed(source->place);
    if (info.kind == RL_FILE_REGULAR && info.size) {
        source->start = rl_file_position(source->file);
        source->size = TAB_MAX(info.size - source->start, 0);
    } else if (info.kind == RL_FILE_PIPE) {
        rl_widen_pipe(source->file); /* The writer goes on while a batch is worked on. */
    }
    return true;
}

void tab_close_source(tab_source *source) {
    if (source->file != RL_NO_FILE)
        rl_close_file(source->file);
    if (source->spool)
        fclose(source->spool);
    if (source->encoding)
        iconv_close(source->decoder);
    rio_free_decompressor(source->decompressor);
    free(source->compressed.data);
    free(source->head.data);
    free(source->undecoded.data);
}

/* Returns 0, errno, or ENODATA if the file ends first. */
static int read_at(rl_file file, char *data, int64_t size, int64_t offset) {
    for (int64_t done = 0; done < size;) {
        const int64_t count =
            rl_read_file_at(file, data + done, (size_t)(size - done), offset + done);
        if (count <= 0)
            return count ? errno : ENODATA;
        done += count;
    }
    return 0;
}

typedef struct file_read {
    const tab_source *source;
    char *data;
    int64_t size;
    _Atomic int failure;
} file_read;

static void read_task(void *argument, int64_t index, int thread) {
    (void)thread;
    file_read *job = argument;
    const tab_source *source = job->source;
    const int64_t at = index * TASK_BYTES;
    const int failure = read_at(source->file, job->data + at, TAB_MIN(TASK_BYTES, job->size - at),
                                source->start + source->offset + at);
    if (failure)
        job->failure = failure;
}

static bool read_regular(tab_source *source, char *data, int64_t capacity, int64_t *count) {
    file_read job = {source, data, TAB_MIN(capacity, source->size - source->offset)};
    if (job.size)
        rl_parallel(read_task, &job, (job.size + TASK_BYTES - 1) / TASK_BYTES, source->threads);
    if (job.failure == ENODATA)
        return RIO_FAIL(source->place, "it was truncated while it was being read");
    *count = job.size;
    errno = job.failure;
    return !errno || rio_read_failed(source->place);
}

static bool remember(tab_source *source, const char *data, size_t size) {
    const size_t in_head = TAB_MIN(size, HEAD_BYTES - source->head.size);
    if (!tab_append(&source->head, data, in_head))
        return TAB_NO_MEMORY(source->place);
    source->received += (int64_t)size;
    if (in_head == size || !source->may_rewind)
        return true;
    RIO_TRY(source->spool || rio_open_temporary(source->place, &source->spool));
    return (!fseeko(source->spool, 0, SEEK_END) &&
            fwrite(data + in_head, size - in_head, 1, source->spool) && !fflush(source->spool)) ||
           rio_temporary_failed(source->place);
}

static bool read_pipe(tab_source *source, char *data, int64_t capacity, int64_t *count) {
    const int64_t offset = source->offset, head = (int64_t)source->head.size;
    *count = TAB_MIN(capacity, (offset < head ? head : source->received) - offset);
    if (offset < head) {
        memcpy(data, source->head.data + offset, (size_t)*count);
        return true;
    }
    if (*count) {
        errno = read_at(rl_file_of(source->spool), data, *count, offset - head);
        return !errno || rio_temporary_failed(source->place);
    }
    if (source->is_drained)
        return true;
    if ((*count = rl_read_file(source->file, data, (size_t)capacity)) < 0)
        return rio_read_failed(source->place);
    source->is_drained = !*count;
    return remember(source, data, (size_t)*count);
}

/* Gives less than `capacity` only at the end. */
static bool read_raw(tab_source *source, char *data, size_t capacity, size_t *count) {
    int64_t more = 1;
    for (*count = 0; *count < capacity && more; *count += (size_t)more) {
        RIO_TRY((source->size < 0 ? read_pipe : read_regular)(source, data + *count,
                                                              (int64_t)(capacity - *count), &more));
        source->offset += more;
    }
    return true;
}

bool tab_decompress_source(tab_source *source, rio_span head) {
    return rio_open_decompressor(source->place, head, &source->decompressor) &&
           (tab_reserve(&source->compressed, DECODE_BYTES) || TAB_NO_MEMORY(source->place));
}

/* Gives less than `capacity` only at the end. */
static bool read_plain(tab_source *source, char *data, size_t capacity, size_t *count) {
    if (!source->decompressor)
        return read_raw(source, data, capacity, count);
    tab_bytes *block = &source->compressed;
    for (*count = 0;;) {
        size_t more;
        RIO_TRY(rio_decompress(source->decompressor, &source->unread, source->is_last_block,
                               data + *count, capacity - *count, &more));
        *count += more;
        if (*count == capacity || source->is_last_block)
            return true;
        RIO_TRY(read_raw(source, block->data, DECODE_BYTES, &block->size));
        source->unread = (rio_span){block->data, block->data + block->size};
        source->is_last_block = block->size < DECODE_BYTES;
    }
}

bool tab_decode_source(tab_source *source, const char *encoding) {
    source->decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)source->decoder == -1)
        return RIO_FAIL(source->place, "there is no encoding '%s'; " RL_ENCODING_ADVICE, encoding);
    source->encoding = encoding;
    return tab_reserve(&source->undecoded, DECODE_BYTES) || TAB_NO_MEMORY(source->place);
}

static bool read_decoded(tab_source *source, char *data, size_t capacity, size_t *count) {
    tab_bytes *raw = &source->undecoded;
    char *end = data;
    for (int cause = 0; cause != E2BIG && !source->at_end;) {
        const size_t wanted = DECODE_BYTES - raw->size;
        size_t more;
        RIO_TRY(read_plain(source, raw->data + raw->size, wanted, &more));
        raw->size += more;
        char *next = raw->data;
        cause =
            iconv(source->decoder, &next, &raw->size, &end, &capacity) == (size_t)-1 ? errno : 0;
        source->decoded += next - raw->data;
        memmove(raw->data, next, raw->size);
        if (cause == EILSEQ || (cause == EINVAL && more < wanted))
            return RIO_FAIL(source->place,
                            "byte %" PRId64 ": invalid or truncated %s; give the right --encoding",
                            source->decoded, source->encoding);
        source->at_end = more < wanted && !raw->size;
    }
    *count = (size_t)(end - data);
    return true;
}

bool tab_read_source(tab_source *source, char *data, size_t capacity, size_t *count) {
    if (source->encoding)
        return read_decoded(source, data, capacity, count);
    RIO_TRY(read_plain(source, data, capacity, count));
    source->at_end = *count < capacity;
    return true;
}

bool tab_can_rewind(const tab_source *source) {
    rl_file_info spool = {0};
    if (source->spool)
        rl_stat_file(rl_file_of(source->spool), &spool);
    return source->size >= 0 || source->received == (int64_t)source->head.size + spool.size;
}

void tab_rewind_source(tab_source *source) {
    source->offset = source->decoded = 0;
    source->at_end = source->is_last_block = false;
    source->unread = (rio_span){0};
    if (source->decompressor)
        rio_reset_decompressor(source->decompressor);
    source->undecoded.size = 0;
    if (source->encoding)
        iconv(source->decoder, NULL, NULL, NULL, NULL);
}
