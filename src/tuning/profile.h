/* What is known of this machine: measured, read from its file, or assumed. */
#ifndef RL_TUNING_PROFILE_H
#define RL_TUNING_PROFILE_H

#include "os/files.h"
#include "tuning/knobs.h"

#include <limits.h>

enum { RL_CURVE_POINTS = 6, RL_NAME_BYTES = 128 };

/* Seconds for each of rl_curve_bytes. Between them, latency and the caches are interpolated. */
typedef struct rl_curve {
    double seconds[RL_CURVE_POINTS];
} rl_curve;

/* 16 KiB to 512 MiB. */
static inline int64_t rl_curve_bytes(int point) {
    return (int64_t)1 << (14 + 3 * point);
}

/* What a profile was measured on. Finding it starts nothing. */
typedef struct rl_identity {
    char cpu_name[RL_NAME_BYTES];
    char gpus[4 * RL_NAME_BYTES]; /* Every NVIDIA GPU, and which of them is meant. */
    char driver[RL_NAME_BYTES];
} rl_identity;

typedef struct rl_profile {
    ridge_machine machine; /* Its numbers. The pointers are set only on their way out. */
    ridge_roofs cpu, core, gpu;
    rl_curve cpu_read, staged_upload, staged_download;
    bool has_gpu;
    char gpu_name[RL_NAME_BYTES];
    char note[RL_MESSAGE_BYTES];
    int64_t knobs[RL_KNOB_COUNT];

    rl_identity identity;
    char path[RL_PATH_MAX];
    bool is_named; /* By RIDGE_PROFILE, so that it counts whatever it was measured on. */
} rl_profile;

/* The context's, loaded on first use. It cannot fail. */
rl_profile *rl_profile_of(ridge_context *context);

/* ---- identity.c ---- */

void rl_identify(const ridge_context *context, rl_profile *profile);

/* ---- profile_file.c ---- */

/* Takes what it can from the file, and notes why if the measurements are not among that. */
void rl_read_profile(rl_profile *profile);

/* ---- knobs.c ---- */

void rl_reset_knobs(rl_profile *profile);
const char *rl_knob_name(rl_knob_id id);
bool rl_knob_allows(rl_knob_id id, int64_t value);

#endif
