/* Which hardware and driver this is, and so where its profile lies. The kernel's files tell that
 * without loading the driver or waking a card. */
#include "core/files.h"
#include "core/hash.h"
#include "gpu/gpu.h"
#include "tuning/profile.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The rest of the first line that begins with `start`, or nothing. */
static void read_line(const char *path, const char *start, char text[RL_NAME_BYTES]) {
    FILE *file = fopen(path, "re");
    text[0] = 0;
    for (char line[RL_NAME_BYTES]; file && !text[0] && fgets(line, sizeof line, file);)
        if (!strncmp(line, start, strlen(start)))
            sscanf(line + strlen(start) + strspn(line + strlen(start), "\t :"), "%127[ -~]", text);
    if (file)
        fclose(file);
}

static void list_cards(const ridge_context *context, char *cards, size_t size) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    size_t used = (size_t)snprintf(cards, size, "%" PRId64 " of %.100s among",
                                   context->fixed.gpu_index, visible ? visible : "all");
    glob_t found;
    if (!rl_gpu_is_built() || glob("/sys/bus/pci/drivers/nvidia/*:*/device", 0, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc && used < size; i++) {
        char model[RL_NAME_BYTES];
        read_line(found.gl_pathv[i], "0x", model);
        used += (size_t)snprintf(cards + used, size - used, " %s", model);
    }
    globfree(&found);
}

void rl_identify(const ridge_context *context, rl_profile *profile) {
    rl_identity *identity = &profile->identity;
    read_line("/proc/cpuinfo", "model name", identity->cpu_name);
    if (!identity->cpu_name[0])
        read_line("/proc/cpuinfo", "CPU part", identity->cpu_name);
    list_cards(context, identity->cards, sizeof identity->cards);
    read_line("/sys/module/nvidia/version", "", identity->driver);

    const char *named = secure_getenv("RIDGE_PROFILE");
    const uint64_t key =
        rl_hash_bytes(rl_hash_bytes(0, identity->cpu_name, (int64_t)strlen(identity->cpu_name)),
                      identity->cards, (int64_t)strlen(identity->cards));
    char name[RL_NAME_BYTES];
    snprintf(name, sizeof name, "machine-%016" PRIx64 ".json", key);
    profile->is_named = named && *named;
    if (profile->is_named ? snprintf(profile->path, PATH_MAX, "%s", named) >= PATH_MAX
                          : !rl_cache_path(name, profile->path))
        profile->path[0] = 0;
}
