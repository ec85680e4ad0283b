/* The profile as JSON. docs/json.md describes the format. */
#include "os/files.h"
#include "tuning/profile.h"

#include <errno.h>

#include <jansson.h>

#include <string.h>

enum { VERSION = 1, MOST_BYTES = 64 * 1024 };
static const char format[] = "ridgeline-profile";

typedef enum kind { COUNT, RATE, CURVE } kind;

static const struct field {
    const char *section, *key;
    kind kind;
    size_t offset;
} fields[] = {
#define FIELD(section, key, kind, member) {section, key, kind, offsetof(rl_profile, member)},
#define OWN_NAME(section, kind, member) FIELD(section, #member, kind, machine.member)
#define ROOFS(section, prefix, roofs)                                                              \
    FIELD(section, prefix "read", RATE, roofs.read_bytes_per_second)                               \
    FIELD(section, prefix "copy", RATE, roofs.copy_bytes_per_second)                               \
    FIELD(section, prefix "f32", RATE, roofs.f32_flops_per_second)                                 \
    FIELD(section, prefix "f64", RATE, roofs.f64_flops_per_second)
    /* clang-format off */
    FIELD("cpu", "threads", COUNT, machine.cpu_threads)
    ROOFS("cpu", "", cpu)
    ROOFS("cpu", "core_", core)
    FIELD("cpu", "read_seconds", CURVE, cpu_read)
    OWN_NAME("gpu", COUNT, capability)
    OWN_NAME("gpu", COUNT, multiprocessors)
    FIELD("gpu", "memory_bytes", COUNT, machine.gpu_memory_bytes)
    FIELD("gpu", "cache_bytes", COUNT, machine.gpu_cache_bytes)
    OWN_NAME("gpu", COUNT, blocks_per_grid)
    OWN_NAME("gpu", COUNT, threads_per_block)
    OWN_NAME("gpu", COUNT, registers_per_block)
    OWN_NAME("gpu", COUNT, shared_bytes_per_block)
    OWN_NAME("gpu", COUNT, threads_per_multiprocessor)
    OWN_NAME("gpu", COUNT, blocks_per_multiprocessor)
    OWN_NAME("gpu", COUNT, registers_per_multiprocessor)
    OWN_NAME("gpu", COUNT, shared_bytes_per_multiprocessor)
    OWN_NAME("gpu", COUNT, reserved_shared_bytes)
    ROOFS("gpu", "", gpu)
    OWN_NAME("gpu", RATE, pinned_upload)
    OWN_NAME("gpu", RATE, pinned_download)
    OWN_NAME("gpu", RATE, pageable_upload)
    OWN_NAME("gpu", RATE, pageable_download)
    OWN_NAME("gpu", RATE, staged_upload)
    OWN_NAME("gpu", RATE, staged_download)
    OWN_NAME("gpu", RATE, mapped_read)
    OWN_NAME("gpu", RATE, pinning)
    OWN_NAME("gpu", RATE, launch_seconds)
    OWN_NAME("gpu", RATE, startup_seconds)
    FIELD("gpu", "staged_upload_seconds", CURVE, staged_upload)
    FIELD("gpu", "staged_download_seconds", CURVE, staged_download)
    /* clang-format on */
};

static bool applies(const struct field *field, const rl_profile *profile) {
    return profile->has_gpu || strcmp(field->section, "gpu") != 0;
}

/* ---- Reading ---- */

static bool read_rate(const json_t *value, double *rate) {
    *rate = json_number_value(value);
    return *rate >= 1e-12 && *rate <= 1e21;
}

static bool read_field(const struct field *field, const json_t *root, rl_profile *profile) {
    const json_t *value = json_object_get(json_object_get(root, field->section), field->key);
    void *member = (char *)profile + field->offset;
    if (field->kind == RATE)
        return read_rate(value, member);
    if (field->kind == COUNT) {
        const double count = json_number_value(value);
        const bool may_be_zero = member == &profile->machine.reserved_shared_bytes;
        const bool fits = json_is_number(value) && count >= !may_be_zero && count < 0x1p48;
        return fits && (double)(*(int64_t *)member = (int64_t)count) == count;
    }
    for (int i = 0; i < RL_CURVE_POINTS; i++)
        if (!read_rate(json_array_get(value, (size_t)i), &((rl_curve *)member)->seconds[i]))
            return false;
    return true;
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void read_knobs(const json_t *root, rl_profile *profile) {
    for (int id = 0; id < RL_KNOB_COUNT; id++) {
        const json_t *value = json_object_get(json_object_get(root, "knobs"), rl_knob_name(id));
        if (json_is_integer(value) && rl_knob_allows(id, json_integer_value(value)))
            profile->knobs[id] = json_integer_value(value);
    }
}

static json_int_t version_of(const json_t *root) {
    return strcmp(text_of(root, "format"), format) != 0
               ? 0
               : json_integer_value(json_object_get(root, "version"));
}

/* Returns what is wrong, or NULL. */
static const char *take(const json_t *root, rl_profile *profile) {
    if (version_of(root) != VERSION)
        return version_of(root) > VERSION ? "is from a later version of Ridgeline" : "is damaged";
    read_knobs(root, profile);
    if (!json_object_get(root, "cpu"))
        return "holds no measurements";
    if (!profile->is_named && strcmp(text_of(root, "driver"), profile->identity.driver) != 0)
        return "was measured with another driver";
    rl_profile read = *profile;
    const json_t *gpu = json_object_get(root, "gpu");
    read.has_gpu = json_is_object(gpu);
    for (int i = 0; i < RL_COUNT(fields); i++)
        if (applies(&fields[i], &read) && !read_field(&fields[i], root, &read))
            return "is damaged";
    read.machine.is_measured = true;
    snprintf(read.gpu_name, sizeof read.gpu_name, "%s", text_of(gpu, "name"));
    snprintf(read.note, sizeof read.note, "%s", text_of(root, "note"));
    *profile = read;
    return NULL;
}

/* NULL unless it is a small, regular file of JSON. */
static json_t *load(const char *path, bool *exists) {
    rl_file_info info;
    *exists = rl_stat(path, &info);
    if (!*exists || info.kind != RL_FILE_REGULAR || info.size > MOST_BYTES)
        return NULL;
    return json_load_file(path, 0, NULL);
}

void rl_read_profile(rl_profile *profile) {
    bool exists;
    json_t *root = load(profile->path, &exists);
    const char *fault = exists ? take(root, profile) : "has not been made yet";
    if (fault)
        snprintf(profile->note, sizeof profile->note, "the profile %s", fault);
    json_decref(root);
}

/* ---- Writing ---- */

static json_t *field_value(const struct field *field, const rl_profile *profile) {
    const void *member = (const char *)profile + field->offset;
    if (field->kind != CURVE)
        return field->kind == RATE ? json_real(*(const double *)member)
                                   : json_integer(*(const int64_t *)member);
    const double *s = ((const rl_curve *)member)->seconds;
    _Static_assert(RL_CURVE_POINTS == 6, "a format's curves have six points");
    return json_pack("[ffffff]", s[0], s[1], s[2], s[3], s[4], s[5]);
}

/* Changes `root`, so knobs that this version does not know stay. Non-zero if memory ran out. */
static int update(json_t *root, const rl_profile *profile) {
    int failed =
        json_object_update_new(root, json_pack("{ss si}", "format", format, "version", VERSION));
    if (!json_is_object(json_object_get(root, "knobs")))
        failed |= json_object_set_new(root, "knobs", json_object());
    rl_profile usual;
    rl_reset_knobs(&usual);
    json_t *knobs = json_object_get(root, "knobs");
    for (int id = 0; id < RL_KNOB_COUNT; id++)
        if (profile->knobs[id] == usual.knobs[id])
            json_object_del(knobs, rl_knob_name(id));
        else
            failed |=
                json_object_set_new(knobs, rl_knob_name(id), json_integer(profile->knobs[id]));
    if (!profile->machine.is_measured)
        return failed;
    failed |= json_object_update_new(
        root,
        json_pack("{ss so? s{ss} so?}", "driver", profile->identity.driver, "note",
                  json_string(profile->note), "cpu", "name", profile->identity.cpu_name, "gpu",
                  profile->has_gpu ? json_pack("{ss}", "name", profile->gpu_name) : NULL));
    for (int i = 0; i < RL_COUNT(fields); i++)
        if (applies(&fields[i], profile))
            failed |= json_object_set_new(json_object_get(root, fields[i].section), fields[i].key,
                                          field_value(&fields[i], profile));
    return failed;
}

ridge_status ridge_save_profile(ridge_context *context) {
    if (!context)
        return RIDGE_ERROR_ARGUMENT;
    const rl_profile *profile = rl_profile_of(context);
    if (!profile->path[0])
        return RL_FAIL(context, RIDGE_ERROR_FILE,
                       "the profile has nowhere to go; set HOME, RIDGE_CACHE_DIR or RIDGE_PROFILE");
    bool exists;
    json_t *root = load(profile->path, &exists);
    const json_int_t version = version_of(root);
    /* A damaged file in the cache is ours to replace. One that the user named may not be. */
    if (version > VERSION || (exists && !version && profile->is_named)) {
        json_decref(root);
        return RL_FAIL(context, RIDGE_ERROR_FILE,
                       "%.200s is %s, so it was left alone; remove it first", profile->path,
                       version ? "from a later version of Ridgeline" : "not a profile");
    }
    if (version != VERSION) {
        json_decref(root);
        root = json_object();
    }
    char text[MOST_BYTES];
    const size_t bytes =
        update(root, profile)
            ? 0
            : json_dumpb(root, text, sizeof text - 1, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
    json_decref(root);
    if (!bytes || bytes >= sizeof text)
        return RL_FAIL(context, RIDGE_ERROR_MEMORY, "out of memory: cannot format the profile");
    text[bytes] = '\n';
    if (!rl_replace_file(profile->path, &(rl_file_part){text, bytes + 1}, 1))
        return RL_FAIL(context, RIDGE_ERROR_FILE, "cannot write the profile %.200s: %s",
                       profile->path, strerror(errno));
    return RIDGE_OK;
}
