/* Which hardware and driver this is, and so where its profile lies. */
#include "base/hash.h"
#include "gpu/gpu.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/machine.h"
#include "tuning/profile.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void list_gpus(const ridge_context *context, char *gpus, size_t size) {
    const char *visible = rl_variable("CUDA_VISIBLE_DEVICES");
    const size_t used = (size_t)snprintf(gpus, size, "%" PRId64 " of %.100s among",
                                         context->fixed.gpu_index, visible ? visible : "all");
    if (rl_gpu_is_built())
        rl_list_gpu_models(gpus + used, size - used);
}

void rl_identify(const ridge_context *context, rl_profile *profile) {
    rl_identity *identity = &profile->identity;
    rl_processor_name(identity->cpu_name);
    list_gpus(context, identity->gpus, sizeof identity->gpus);
    rl_gpu_driver_version(identity->driver);

    const char *named = rl_variable("RIDGE_PROFILE");
    const uint64_t key =
        rl_hash_bytes(rl_hash_bytes(0, identity->cpu_name, (int64_t)strlen(identity->cpu_name)),
                      identity->gpus, (int64_t)strlen(identity->gpus));
    char name[RL_NAME_BYTES];
    snprintf(name, sizeof name, "machine-%016" PRIx64 ".json", key);
    profile->is_named = named && *named;
    if (profile->is_named ? snprintf(profile->path, RL_PATH_MAX, "%s", named) >= RL_PATH_MAX
                          : !rl_cache_path(name, profile->path))
        profile->path[0] = 0;
}
