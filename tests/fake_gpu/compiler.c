/* A libnvrtc whose "machine code" is a shared library for the fake driver, from the host's C++
 * compiler. It takes the project's headers from the source tree. */
#include "fake.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPILATION_FAILED = 6 };

typedef struct program {
    char source[32], image[32];
} program;

int nvrtcVersion(int *major, int *minor) {
    *major = 1;
    *minor = 0;
    return 0;
}

int nvrtcCreateProgram(program **made, const char *source, const char *name, int count,
                       const char *const *headers, const char *const *names) {
    REQUIRE(name && count && headers && names);
    program *p = *made = malloc(sizeof *p);
    REQUIRE(p);
    *p = (program){"/tmp/ridge-source-XXXXXX", "/tmp/ridge-image-XXXXXX"};
    const int file = mkstemp(p->source), image = mkstemp(p->image);
    REQUIRE(file >= 0 && image >= 0 && write(file, source, strlen(source)) > 0);
    return close(file) | close(image);
}

int nvrtcCompileProgram(program *p, int count, const char *const *options) {
    REQUIRE(count && options);
    char language[] = ROOT "/tests/fake_gpu/language.h";
    char public[] = "-I" ROOT "/include", internal[] = "-I" ROOT "/src";
    char *const words[] = {COMPILER, "-shared",  "-fPIC",  "-std=c++17", "-ffp-contract=off",
                           "-w",     "-include", language, public,       internal,
                           "-xc++",  p->source,  "-o",     p->image,     NULL};
    pid_t child;
    int status;
    REQUIRE(!posix_spawn(&child, COMPILER, NULL, NULL, words, environ));
    REQUIRE(waitpid(child, &status, 0) == child);
    return status ? COMPILATION_FAILED : 0;
}

int nvrtcGetProgramLogSize(program *p, size_t *bytes) {
    *bytes = sizeof p->source;
    return 0;
}

int nvrtcGetProgramLog(program *p, char *log) {
    memcpy(log, p->source, sizeof p->source);
    return 0;
}

int nvrtcGetCUBINSize(program *p, size_t *bytes) {
    struct stat about;
    REQUIRE(!stat(p->image, &about));
    *bytes = sizeof(fake_image) + (size_t)about.st_size;
    return 0;
}

int nvrtcGetCUBIN(program *p, fake_image *image) {
    size_t bytes;
    nvrtcGetCUBINSize(p, &bytes);
    *image = (fake_image){FAKE_IMAGE_MARK, bytes - sizeof *image};
    FILE *file = fopen(p->image, "rb");
    REQUIRE(file && fread(image + 1, image->bytes, 1, file) == 1);
    return fclose(file);
}

int nvrtcDestroyProgram(program **p) {
    unlink((*p)->source);
    unlink((*p)->image);
    free(*p);
    return 0;
}
