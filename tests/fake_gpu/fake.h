/* What the fake driver's files share. It aborts on a misuse that the real driver would punish only
 * now and then. */
#ifndef FAKE_GPU_FAKE_H
#define FAKE_GPU_FAKE_H

#include "control.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

extern fake_control fake_gpu;

#define REQUIRE(condition) ((condition) ? (void)0 : fake_abort(__func__, #condition))
__attribute__((noreturn)) void fake_abort(const char *function, const char *condition);

/* Keeps other threads out of the driver until the end of the block. */
#define ALONE() __attribute__((cleanup(fake_unlock), unused)) const int held = fake_lock()
int fake_lock(void);
void fake_unlock(const int *held);

/* The result that the test has arranged for this call; usually 0. */
int fake_injected(const char *call);

/* Opens a call that can fail. */
#define MAY_FAIL()                                                                                 \
    ALONE();                                                                                       \
    do {                                                                                           \
        const int injected = fake_injected(__func__);                                              \
        if (injected)                                                                              \
            return injected;                                                                       \
    } while (0)

/* CU_MEMORY_HOST or CU_MEMORY_DEVICE if the bytes lie in one allocation of that kind, or 0. */
int fake_memory_type(const void *address, size_t bytes);

/* GPU memory is mapped only in between, so that host code which touches it crashes. */
void fake_open_memory(void);
void fake_close_memory(void);

/* Runs all queued work, or after a crash drops it. */
void fake_empty_streams(void);

/* What the driver says to a call that a capture does not allow, if there is one; or 0. It
 * invalidates the capture. An unsafe call, such as an allocation, is allowed in relaxed mode. */
int fake_conflict(void);
int fake_unsafe_call(void);

enum { FAKE_PATH_BYTES = 80 };

/* A new file, by a path that Linux and Wine both understand. */
void fake_write_temporary(const void *bytes, size_t size, const char *suffix,
                          char path[FAKE_PATH_BYTES]);

/* What the fake NVRTC gives: this, and then a shared library. */
#define FAKE_IMAGE_MARK "library"
typedef struct fake_image {
    char mark[8];
    size_t bytes;
    int major;
} fake_image;

/* ---- blocks.c: running a kernel ---- */

typedef struct fake_kernel {
    void (*run)(const void *parameters);
    size_t parameter_bytes;
    unsigned most_threads;
} fake_kernel;

/* A kernel's handle. Its users are its module and its launches. */
typedef struct fake_function {
    struct fake_function *next;
    void *module;
    const fake_kernel *kernel; /* NULL once the module is unloaded. */
    int users;
} fake_function;

void fake_drop_function(fake_function *function);

typedef struct fake_index {
    unsigned x, y, z;
} fake_index;

extern fake_index threadIdx, blockIdx, blockDim, gridDim;

void fake_run_grid(const fake_kernel *kernel, const void *parameters, fake_index grid,
                   unsigned threads, unsigned shared);
void fake_sync_block(void);
void fake_sync_warp(void);

/* Gives the calling thread the bits that `lane` of its warp passed. */
uint64_t fake_shuffle(uint64_t bits, unsigned lane);

/* A bit for each lane of the warp that passed true. */
unsigned fake_ballot(bool vote);

#ifdef __cplusplus
}
#endif

#endif
