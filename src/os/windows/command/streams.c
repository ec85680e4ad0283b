#include "os/streams.h"

#include "os/clock.h"
#include "os/environment.h"
#include "os/windows/command/command.h"

#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>

HANDLE rl_duplicate(HANDLE handle, bool is_inherited) {
    HANDLE self = GetCurrentProcess(), copy;
    /* As a handle, INVALID_HANDLE_VALUE would be this process. */
    SetLastError(ERROR_INVALID_HANDLE);
    if (handle != INVALID_HANDLE_VALUE &&
        DuplicateHandle(self, handle, self, &copy, 0, is_inherited, DUPLICATE_SAME_ACCESS))
        return copy;
    rl_set_errno();
    return INVALID_HANDLE_VALUE;
}

FILE *rl_stream_of(HANDLE file, const char *mode) {
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    const int descriptor = _open_osfhandle((intptr_t)file, _O_BINARY | _O_NOINHERIT);
    FILE *stream = descriptor < 0 ? NULL : _fdopen(descriptor, mode);
    if (stream)
        setvbuf(stream, NULL, _IOFBF, 1 << 16); /* A call of the system costs more than on Linux. */
    else if (descriptor >= 0)
        _close(descriptor);
    else
        CloseHandle(file);
    return stream;
}

rl_file rl_open_standard_input(void) {
    return (rl_file)rl_duplicate(GetStdHandle(STD_INPUT_HANDLE), false);
}

/* The C runtime never gives the first three descriptors to another file. */
void rl_occupy_standard_streams(void) {}

/* Not _isatty, to which NUL is one too. */
bool rl_is_terminal(FILE *stream) {
    return GetConsoleMode((HANDLE)rl_file_of(stream), &(DWORD){0});
}

rl_file rl_file_of(FILE *stream) {
    return _fileno(stream) < 0 ? RL_NO_FILE : _get_osfhandle(_fileno(stream));
}

int64_t rl_file_position(rl_file file) {
    LARGE_INTEGER position;
    errno = ESPIPE;
    return GetFileType((HANDLE)file) == FILE_TYPE_DISK &&
                   SetFilePointerEx((HANDLE)file, (LARGE_INTEGER){0}, &position, FILE_CURRENT)
               ? position.QuadPart
               : -1;
}

bool rl_empty_file(FILE *stream) {
    return !fseeko(stream, 0, SEEK_SET) &&
           (SetEndOfFile((HANDLE)rl_file_of(stream)) || rl_set_errno());
}

/* Whoever makes a pipe fixes its size. */
void rl_widen_pipe(rl_file file) {
    (void)file;
}

static int64_t peek_pipe(HANDLE pipe, void *data, size_t size) {
    DWORD count;
    for (; PeekNamedPipe(pipe, data, (DWORD)size, &count, NULL, NULL); rl_sleep(1e-3))
        if (count)
            return count;
    return GetLastError() == ERROR_BROKEN_PIPE || rl_set_errno() ? 0 : -1;
}

static int64_t peek_standard_input(void *data, size_t size) {
    HANDLE input = GetStdHandle(STD_INPUT_HANDLE);
    if (GetFileType(input) == FILE_TYPE_PIPE)
        return peek_pipe(input, data, size);
    const int64_t position = rl_file_position((rl_file)input);
    if (position < 0)
        return -1;
    const int64_t count = rl_read_file((rl_file)input, data, size);
    SetFilePointerEx(input, (LARGE_INTEGER){.QuadPart = position}, NULL, FILE_BEGIN);
    return count;
}

int64_t rl_peek_file(const char *path, void *data, size_t size) {
    if (!strcmp(path, "-"))
        return peek_standard_input(data, size);
    rl_file_info info;
    if (!rl_stat(path, &info))
        return -1;
    errno = ESPIPE;
    const rl_file file = info.kind == RL_FILE_REGULAR ? rl_open_file(path, false) : RL_NO_FILE;
    if (file == RL_NO_FILE)
        return -1;
    const int64_t count = rl_read_file(file, data, size);
    rl_close_file(file);
    return count;
}

rl_file rl_open_interrupt(void) {
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    return event || rl_set_errno() ? (rl_file)event : RL_NO_FILE;
}

void rl_raise_interrupt(rl_file interrupt) {
    SetEvent((HANDLE)interrupt);
}

typedef struct pending_read {
    HANDLE file;
    atomic_bool is_over;
} pending_read;

/* Again and again, since the read may not have begun. */
static void CALLBACK cancel_read(void *argument, BOOLEAN has_timed_out) {
    (void)has_timed_out;
    for (pending_read *read = argument; !read->is_over; rl_sleep(1e-3))
        CancelIoEx(read->file, NULL);
}

static bool may_wait(HANDLE file) {
    DWORD ready;
    return GetFileType(file) != FILE_TYPE_DISK &&
           !(PeekNamedPipe(file, NULL, 0, NULL, &ready, NULL) && ready);
}

/* An inherited pipe cannot be waited for, so a thread of the system's pool waits for the event. */
int64_t rl_read_until_interrupt(rl_file file, rl_file interrupt, void *data, size_t size) {
    if (WaitForSingleObject((HANDLE)interrupt, 0) == WAIT_OBJECT_0) {
        errno = ECANCELED;
        return -1;
    }
    if (!may_wait((HANDLE)file))
        return rl_read_file(file, data, size);
    pending_read read = {(HANDLE)file};
    HANDLE waiter;
    if (!RegisterWaitForSingleObject(&waiter, (HANDLE)interrupt, cancel_read, &read, INFINITE,
                                     WT_EXECUTEONLYONCE)) {
        rl_set_errno();
        return -1;
    }
    const int64_t count = rl_read_file(file, data, size);
    read.is_over = true;
    UnregisterWaitEx(waiter, INVALID_HANDLE_VALUE);
    return count;
}

const char *rl_temporary_folder(void) {
    static _Thread_local char own[RL_PATH_MAX];
    const char *folder = rl_variable("TMPDIR");
    if (folder && *folder)
        return folder;
    wchar_t wide[MAX_PATH + 2];
    const DWORD length = GetTempPathW(ARRAYSIZE(wide), wide);
    if (!length || length >= ARRAYSIZE(wide))
        return ".";
    wide[length - 1] = 0; /* Its last backslash. */
    return rl_narrow_path(wide, own) ? own : ".";
}

bool rl_temporary_name(const char *prefix, char path[RL_PATH_MAX]) {
    char start[RL_PATH_MAX];
    snprintf(start, sizeof start, "%s/%s", rl_temporary_folder(), prefix);
    return rl_random_name(start, path);
}

/* The system removes it however the process ends, and writes it out only if memory is short. */
FILE *rl_open_nameless_file(void) {
    char path[RL_PATH_MAX];
    if (!rl_temporary_name("ridge-", path))
        return NULL;
    return rl_stream_of(rl_create_file(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                                       FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL),
                        "w+b");
}

/* The C runtime has no streams in memory, so these go through such a file. */

FILE *rl_open_bytes(void *bytes, size_t size) {
    FILE *stream = rl_open_nameless_file();
    if (!stream || (fwrite(bytes, 1, size, stream) == size && !fseeko(stream, 0, SEEK_SET)))
        return stream;
    fclose(stream);
    return NULL;
}

bool rl_open_memory_stream(rl_memory_stream *stream) {
    *stream = (rl_memory_stream){rl_open_nameless_file()};
    return stream->file;
}

bool rl_close_memory_stream(rl_memory_stream *stream) {
    FILE *file = stream->file;
    stream->size = (size_t)ftello(file);
    const bool is_whole = !ferror(file) && !fseeko(file, 0, SEEK_SET) &&
                          (stream->bytes = calloc(stream->size + 1, 1)) &&
                          fread(stream->bytes, 1, stream->size, file) == stream->size;
    fclose(file);
    if (!is_whole) {
        free(stream->bytes);
        stream->bytes = NULL;
    }
    return is_whole;
}
