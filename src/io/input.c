/* Opening an input, and bringing a whole one into memory. */
#include "io/compression.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *rio_extension(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? dot + 1 : "";
}

int rio_open_input(const char *path, int flags, rio_error *error, rio_place *place) {
    const bool is_stdin = !strcmp(path, "-");
    *place = (rio_place){is_stdin ? "standard input" : path, error};
    return is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                    : open(path, O_RDONLY | O_CLOEXEC | flags);
}

/* Makes room for more bytes, if the buffer is full. */
static bool grow(rio_input *input, size_t *capacity) {
    rio_buffer *bytes = &input->bytes;
    if (bytes->size < *capacity)
        return true;
    *capacity += *capacity / 2 + 65536;
    void *grown = *capacity <= rio_memory_limit() ? realloc(bytes->data, *capacity) : NULL;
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

static bool read_stream(int descriptor, rio_input *input) {
    rio_buffer *bytes = &input->bytes;
    for (size_t capacity = 0;;) {
        RIO_TRY(grow(input, &capacity));
        const ssize_t count = read(descriptor, bytes->data + bytes->size, capacity - bytes->size);
        if (count == 0)
            break;
        if (count > 0)
            bytes->size += (size_t)count;
        else if (errno != EINTR)
            return rio_read_failed(input->place);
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
static bool read_file(int descriptor, rio_input *input) {
    struct stat status;
    if (fstat(descriptor, &status))
        return rio_read_failed(input->place);
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return read_stream(descriptor, input);
    const size_t size = (size_t)status.st_size;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    if (data == MAP_FAILED)
        return rio_read_failed(input->place);
    input->bytes = (rio_buffer){data, size, true};
    return true;
}

bool rio_load(const char *path, rio_input *input, rio_error *error) {
    *input = (rio_input){0};
    const int descriptor = rio_open_input(path, 0, error, &input->place);
    if (descriptor < 0)
        return rio_read_failed(input->place);
    /* Standard input may stand anywhere in a file. */
    bool loaded = (strcmp(path, "-") ? read_file : read_stream)(descriptor, input);
    close(descriptor);
    if (loaded && input->bytes.size && rio_is_compressed(path, rio_span_of(&input->bytes)))
        loaded = decompress(input);
    if (loaded && !input->bytes.size)
        loaded = RIO_FAIL(input->place, "it is empty");
    if (!loaded)
        rio_free_buffer(&input->bytes);
    return loaded;
}
