#include "input.h"

#include "io/compression.h"
#include "io/table/bytes.h"
#include "os/compat.h"

#include <lzma.h>

enum { BLOCK_BYTES = 1 << 16, MOST_XZ_BYTES = 1 << 28 }; /* xz -9 needs a quarter of that. */

typedef struct why_decoder {
    rio_place place;
    rio_decompressor *other; /* NULL for xz. */
    lzma_stream xz;
    bool has_ended;
    rio_span packed, plain; /* What is left of the two blocks. */
    char packed_block[BLOCK_BYTES], plain_block[BLOCK_BYTES];
} why_decoder;

static bool is_xz(rio_span head) {
    return RIO_BEGINS_WITH(head, "\xfd"
                                 "7zXZ");
}

/* No trace begins like any of them, so the name is given as if it said so. */
bool why_is_compressed(rio_span head) {
    return is_xz(head) || rio_is_compressed(".zst", head);
}

bool why_start_decoding(why_input *input, rio_place place, rio_span head) {
    why_decoder *d = input->decoder = calloc(1, sizeof *d);
    if (!d)
        return TAB_NO_MEMORY(place);
    d->place = place;
    d->packed = (rio_span){d->packed_block, mempcpy(d->packed_block, head.begin, rio_length(head))};
    if (!is_xz(head))
        return rio_open_decompressor(place, head, &d->other);
    return lzma_stream_decoder(&d->xz, MOST_XZ_BYTES, LZMA_CONCATENATED) == LZMA_OK ||
           TAB_NO_MEMORY(place);
}

void why_stop_decoding(why_input *input) {
    if (!input->decoder)
        return;
    rio_free_decompressor(input->decoder->other);
    lzma_end(&input->decoder->xz);
    free(input->decoder);
}

static bool decode_xz(why_decoder *d, bool is_last, size_t *count) {
    d->xz.next_in = (const uint8_t *)d->packed.begin;
    d->xz.avail_in = rio_length(d->packed);
    d->xz.next_out = (uint8_t *)d->plain_block;
    d->xz.avail_out = BLOCK_BYTES;
    const lzma_ret status = lzma_code(&d->xz, is_last ? LZMA_FINISH : LZMA_RUN);
    d->packed.begin = (const char *)d->xz.next_in;
    *count = BLOCK_BYTES - d->xz.avail_out;
    d->has_ended = status == LZMA_STREAM_END;
    if (status == LZMA_BUF_ERROR)
        return RIO_FAIL(d->place,
                        "truncated: the data that xz compressed ends early; copy the file again");
    return status == LZMA_OK || d->has_ended ||
           RIO_FAIL(d->place,
                    "cannot decompress its xz data (error %d); copy or compress the file again",
                    status);
}

static bool decode_block(why_decoder *d, FILE *file) {
    if (!rio_length(d->packed))
        d->packed = (rio_span){d->packed_block,
                               d->packed_block + fread(d->packed_block, 1, BLOCK_BYTES, file)};
    if (ferror(file))
        return rio_read_failed(d->place);
    const bool is_last = !rio_length(d->packed);
    size_t count = 0;
    if (d->other) {
        RIO_TRY(rio_decompress(d->other, &d->packed, is_last, d->plain_block, BLOCK_BYTES, &count));
        d->has_ended = is_last && count < BLOCK_BYTES;
    } else {
        RIO_TRY(decode_xz(d, is_last, &count));
    }
    d->plain = (rio_span){d->plain_block, d->plain_block + count};
    return true;
}

size_t why_read_bytes(why_input *input, void *data, size_t size) {
    why_decoder *d = input->decoder;
    if (!d)
        return fread_unlocked(data, 1, size, input->file);
    size_t done = 0;
    while (done < size && !input->has_failed && (rio_length(d->plain) || !d->has_ended)) {
        const size_t count = TAB_MIN(size - done, rio_length(d->plain));
        if (!count) {
            input->has_failed = !decode_block(d, input->file);
            continue;
        }
        memcpy((char *)data + done, d->plain.begin, count);
        d->plain.begin += count;
        done += count;
    }
    return done;
}
