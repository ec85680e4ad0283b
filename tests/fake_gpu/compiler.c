/* A libnvrtc whose "machine code" is a shared library for the fake driver, from the host's C++
 * compiler. It takes the project's headers from the source tree. */
#include "fake.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

enum { COMPILATION_FAILED = 6 };

/* Compiling is slow, so a program is kept for whoever brings the same source again. */
typedef struct program {
    struct program *next;
    char *source;
    fake_image *image;
} program;

static program *programs;

static const char log_text[] = "error: see what the host's compiler printed";

int nvrtcVersion(int *major, int *minor) {
    *major = MAJOR;
    *minor = 0;
    return 0;
}

/* CUDA 13 dropped the GPUs before Turing. */
static const int architectures[] = {75, 80, 86, 90, MAJOR == 12 ? 61 : 120};

int nvrtcGetNumSupportedArchs(int *count) {
    *count = sizeof architectures / sizeof *architectures;
    return 0;
}

int nvrtcGetSupportedArchs(int *known) {
    memcpy(known, architectures, sizeof architectures);
    return 0;
}

int nvrtcCreateProgram(program **made, const char *source, const char *name, int count,
                       const char *const *headers, const char *const *names) {
    MAY_FAIL();
    REQUIRE(name && count && headers && names);
    program *p = programs;
    while (p && strcmp(p->source, source) != 0)
        p = p->next;
    if (!p) {
        p = malloc(sizeof *p);
        REQUIRE(p);
        *p = (program){programs, strdup(source)};
        programs = p;
    }
    *made = p;
    fake_gpu.live_handles++;
    return 0;
}

/* The compiler is a program of Linux's, which Wine has its own call to run. */
static bool succeeds(char *const *words) {
#ifdef _WIN32
    int (*run)(char *const *words, int waits) =
        (void *)GetProcAddress(GetModuleHandleW(L"ntdll"), "__wine_unix_spawnvp");
    REQUIRE(run);
    return !run(words, true);
#else
    pid_t child;
    int status;
    REQUIRE(!posix_spawn(&child, words[0], NULL, NULL, words, environ));
    while (waitpid(child, &status, 0) != child)
        REQUIRE(errno == EINTR);
    return !status;
#endif
}

static fake_image *read_image(const char *library) {
    struct stat about;
    FILE *file = fopen(library, "rb");
    REQUIRE(file && !stat(library, &about));
    fake_image *image = malloc(sizeof *image + (size_t)about.st_size);
    REQUIRE(image);
    *image = (fake_image){FAKE_IMAGE_MARK, (size_t)about.st_size, MAJOR};
    REQUIRE(fread(image + 1, image->bytes, 1, file) == 1);
    fclose(file);
    return image;
}

int nvrtcCompileProgram(program *p, int count, const char *const *options) {
    MAY_FAIL();
    REQUIRE(count && options);
    fake_gpu.compiler_major = MAJOR;
    if (p->image)
        return 0;
    char source[FAKE_PATH_BYTES], library[FAKE_PATH_BYTES];
    fake_write_temporary(p->source, strlen(p->source), ".cpp", source);
    fake_write_temporary("", 0, ".module", library);
    if (succeeds((char *[]){"/bin/sh", COMPILE_SCRIPT, source, library, NULL}))
        p->image = read_image(library);
    remove(source);
    remove(library);
    return p->image ? 0 : COMPILATION_FAILED;
}

int nvrtcGetProgramLogSize(program *p, size_t *bytes) {
    REQUIRE(p);
    *bytes = sizeof log_text;
    return 0;
}

int nvrtcGetProgramLog(program *p, char *log) {
    REQUIRE(p);
    memcpy(log, log_text, sizeof log_text);
    return 0;
}

int nvrtcGetCUBINSize(program *p, size_t *bytes) {
    MAY_FAIL();
    *bytes = sizeof *p->image + p->image->bytes;
    return 0;
}

int nvrtcGetCUBIN(program *p, fake_image *image) {
    MAY_FAIL();
    memcpy(image, p->image, sizeof *image + p->image->bytes);
    return 0;
}

int nvrtcDestroyProgram(program **p) {
    ALONE();
    *p = NULL;
    fake_gpu.live_handles--;
    return 0;
}
