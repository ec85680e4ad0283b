/* Opening an input, and bringing a whole one into memory. */
#include "io/compression.h"
#include "os/streams.h"

#include <stdlib.h>
#include <string.h>

const char *rio_extension(const char *path) {
    const char *dot = strrchr(rl_file_name(path), '.');
    return dot ? dot + 1 : "";
}

rl_file rio_open_input(const char *path, bool never_waits, rio_error *error, rio_place *place) {
    const bool is_stdin = !strcmp(path, "-");
    *place = (rio_place){is_stdin ? "standard input" : path, error};
    return is_stdin ? rl_open_standard_input() : rl_open_file(path, never_waits);
}

/* Makes room for more bytes, if the buffer is full. */
static bool grow(rio_input *input, size_t *capacity) {
    rio_buffer *bytes = &input->bytes;
    if (bytes->size < *capacity)
        return true;
    *capacity += *capacity / 2 + 65536;
    void *grown = *capacity <= rl_memory_limit() ? realloc(bytes->data, *capacity) : NULL;
    if (!grown)
        return RIO_FAIL(input->place, "out of memory after %zu bytes", bytes->size);
    bytes->data = grown;
    return true;
}

static void shrink(rio_buffer *bytes) {
    void *fitted = bytes->size ? realloc(bytes->data, bytes->size) : NULL;
    if (fitted)
        bytes->data = fitted;
}

static bool read_stream(rl_file file, rio_input *input) {
    rio_buffer *bytes = &input->bytes;
    for (size_t capacity = 0;;) {
        RIO_TRY(grow(input, &capacity));
        const int64_t count = rl_read_file(file, bytes->data + bytes->size, capacity - bytes->size);
        if (count == 0)
            break;
        if (count < 0)
            return rio_read_failed(input->place);
        bytes->size += (size_t)count;
    }
    shrink(bytes);
    return true;
}

/* Replaces the input's bytes. */
static bool decompress(rio_input *input) {
    rio_buffer compressed = input->bytes, *bytes = &input->bytes;
    rio_span rest = rio_span_of(&compressed);
    *bytes = (rio_buffer){0};
    rio_decompressor *stream;
    bool done = rio_open_decompressor(input->place, rest, &stream);
    for (size_t capacity = 0, count = 0; done && bytes->size == capacity; bytes->size += count)
        done = grow(input, &capacity) &&
               rio_decompress(stream, &rest, true, (char *)bytes->data + bytes->size,
                              capacity - bytes->size, &count);
    rio_free_decompressor(stream);
    rio_free_buffer(&compressed);
    if (done)
        shrink(bytes);
    return done;
}

/* A mapping lets a .npy be used where it lies in the page cache. */
static bool read_file(rl_file file, rio_input *input) {
    rl_file_info info;
    if (!rl_stat_file(file, &info))
        return rio_read_failed(input->place);
    if (info.kind != RL_FILE_REGULAR || !info.size)
        return read_stream(file, input);
    const size_t size = (size_t)info.size;
    void *data = rl_map_file(file, size, true);
    if (!data)
        return rio_read_failed(input->place);
    input->bytes = (rio_buffer){data, size, RIO_MAPPED};
    return true;
}

bool rio_load(const char *path, rio_input *input, rio_error *error) {
    *input = (rio_input){0};
    const rl_file file = rio_open_input(path, false, error, &input->place);
    if (file == RL_NO_FILE)
        return rio_read_failed(input->place);
    /* Standard input may stand anywhere in a file. */
    bool loaded = (strcmp(path, "-") ? read_file : read_stream)(file, input);
    rl_close_file(file);
    if (loaded && input->bytes.size && rio_is_compressed(path, rio_span_of(&input->bytes)))
        loaded = decompress(input);
    if (loaded && !input->bytes.size)
        loaded = RIO_FAIL(input->place, "it is empty");
    if (!loaded)
        rio_free_buffer(&input->bytes);
    return loaded;
}
