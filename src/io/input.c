/* Bringing a whole file into memory. */
#include "io/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_failed(const rio_input *input) {
    return RIO_FAIL(input->place, "cannot read: %s", strerror(errno));
}

static bool read_stream(int descriptor, rio_input *input) {
    rio_buffer *bytes = &input->bytes;
    size_t capacity = 0;
    for (;;) {
        if (bytes->size == capacity) {
            capacity += capacity / 2 + 65536;
            void *grown = capacity <= rio_memory_limit() ? realloc(bytes->data, capacity) : NULL;
            if (!grown)
                return RIO_FAIL(input->place, "out of memory after %zu bytes", bytes->size);
            bytes->data = grown;
        }
        const ssize_t count = read(descriptor, bytes->data + bytes->size, capacity - bytes->size);
        if (count == 0)
            return true;
        if (count > 0)
            bytes->size += (size_t)count;
        else if (errno != EINTR)
            return read_failed(input);
    }
}

/* A mapping lets a .npy be used where it lies in the page cache. */
static bool read_file(int descriptor, rio_input *input) {
    struct stat status;
    if (fstat(descriptor, &status))
        return read_failed(input);
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return read_stream(descriptor, input);
    const size_t size = (size_t)status.st_size;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0);
    if (data == MAP_FAILED)
        return read_failed(input);
    input->bytes = (rio_buffer){data, size, true};
    return true;
}

bool rio_load(const char *path, rio_input *input, rio_error *error) {
    const bool is_stdin = !strcmp(path, "-");
    *input = (rio_input){.place = {is_stdin ? "standard input" : path, error}};
    bool loaded;
    if (is_stdin) {
        loaded = read_stream(STDIN_FILENO, input);
    } else {
        const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
        if (descriptor < 0)
            return read_failed(input);
        loaded = read_file(descriptor, input);
        close(descriptor);
    }
    if (loaded && !input->bytes.size)
        loaded = RIO_FAIL(input->place, "it is empty");
    if (!loaded)
        rio_free_buffer(&input->bytes);
    return loaded;
}
