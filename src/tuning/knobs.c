#include "tuning/profile.h"

#include <inttypes.h>
#include <string.h>

#define CHOICES(id, name, operation, device, memory, ...)                                          \
    static const int64_t choices_##id[] = {__VA_ARGS__};
RL_KNOBS(CHOICES)

#define KNOB(id, knob, op, where, arrays, usual, ...)                                              \
    {.name = knob,                                                                                 \
     .operation = op,                                                                              \
     .device = RIDGE_DEVICE_##where,                                                               \
     .memory = RIDGE_MEMORY_##arrays,                                                              \
     .default_value = usual,                                                                       \
     .choice_count = RL_COUNT(choices_##id),                                                       \
     .choices = choices_##id},
static const ridge_knob knobs[] = {RL_KNOBS(KNOB)};

const int64_t *rl_knobs(ridge_context *context) {
    return rl_profile_of(context)->knobs;
}

void rl_reset_knobs(rl_profile *profile) {
    for (int id = 0; id < RL_KNOB_COUNT; id++)
        profile->knobs[id] = knobs[id].default_value;
}

const char *rl_knob_name(rl_knob_id id) {
    return knobs[id].name;
}

bool rl_knob_allows(rl_knob_id id, int64_t value) {
    for (int64_t i = 0; i < knobs[id].choice_count; i++)
        if (knobs[id].choices[i] == value)
            return true;
    return false;
}

ridge_status ridge_get_knob(ridge_context *context, int64_t index, ridge_knob *knob) {
    if (!context || index < 0)
        return RL_REFUSE(context, "index is negative");
    ridge_knob known = {0};
    if (index < RL_KNOB_COUNT) {
        known = knobs[index];
        known.value = rl_knobs(context)[index];
    }
    return rl_write_sized(context, "knob", &known, sizeof known, knob);
}

ridge_status ridge_set_knob(ridge_context *context, const char *name, int64_t value) {
    if (!context || !name)
        return RL_REFUSE(context, "name is NULL");
    for (int id = 0; id < RL_KNOB_COUNT; id++) {
        if (strcmp(name, knobs[id].name) != 0)
            continue;
        if (!rl_knob_allows(id, value))
            return RL_REFUSE(context, "%" PRId64 " is not among the choices for %s", value, name);
        rl_profile_of(context)->knobs[id] = value;
        return RIDGE_OK;
    }
    return RL_REFUSE(context, "no knob has that name; ridge_get_knob lists them");
}
