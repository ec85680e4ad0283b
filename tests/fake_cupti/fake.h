/* What a program's CUDA calls would make the driver and CUPTI do. */
#ifndef RIDGE_TESTS_FAKE_CUPTI_H
#define RIDGE_TESTS_FAKE_CUPTI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Loads CUDA_INJECTION64_PATH, as cuInit does. CUPTI's subscription then returns `refusal`. */
void fake_start(int refusal);

/* A kernel of a millisecond through the runtime. More than 1024 threads fail. */
void fake_launch(const char *name, unsigned blocks, unsigned threads);

/* Allocates, uploads the first `copied` bytes, and frees. */
void fake_wait(void); /* For the launches so far, once no other thread makes any. */
void fake_upload(size_t allocated, size_t copied);

void fake_get_last_error(void);
void fake_drop(size_t records);

/* Launches between these only go into a graph. */
void fake_capture(bool begins);

/* ---- Between cupti.c and inside.c ------------------------------------------------------------ */

/* From the environment. */
int fake_number(const char *variable, int usual);

bool fake_has_sanitizer(void);
void fake_tell_sanitizer(const char *function, const void *arguments, bool has_returned);
void fake_run_inside(const char *name, uint64_t warps);

#endif
