#include "gpu/compile.h"

#include "base/hash.h"
#include "gpu/nvrtc.h"

#include <stdio.h>

enum { MOST_HEADERS = 24 };

/* NVRTC has no standard headers. */
static const rl_header standard_headers[] = {
    {"stddef.h", ""},
    {"stdbool.h", ""},
    {"stdint.h", "#pragma once\n"
                 "typedef signed char int8_t; typedef unsigned char uint8_t;\n"
                 "typedef short int16_t; typedef unsigned short uint16_t;\n"
                 "typedef int int32_t; typedef unsigned uint32_t;\n"
                 "typedef long long int64_t; typedef unsigned long long uint64_t;\n"},
};

static void add_to_key(uint64_t key[2], const char *text) {
    for (int i = 0; i < 2; i++)
        key[i] = rl_hash_bytes(key[i], text, (int64_t)strlen(text));
}

rl_source rl_source_of(const char *text) {
    rl_source source = {text, {1, 2}};
    add_to_key(source.key, text);
    return source;
}

static ridge_status explain_failure(ridge_context *context, const rl_nvrtc *nvrtc, void *program) {
    size_t bytes = 0;
    void *log;
    nvrtc->nvrtcGetProgramLogSize(program, &bytes);
    RL_TRY(rl_host_alloc(context, (int64_t)bytes + 1, &log));
    *(char *)log = 0;
    nvrtc->nvrtcGetProgramLog(program, log);
    const char *error = strstr(log, "error");
    const char *line = error ? error : log;
    rl_set_message(context, "no usable GPU: NVRTC %d.%d cannot compile for it: %.*s", nvrtc->major,
                   nvrtc->minor, (int)strcspn(line, "\n"), line);
    rl_host_free(context, log);
    return RIDGE_ERROR_NO_GPU;
}

static ridge_status compile(ridge_context *context, const rl_nvrtc *nvrtc, void *program,
                            const char *const *options, int count, const uint64_t key[2],
                            void **image) {
    size_t bytes;
    if (nvrtc->nvrtcCompileProgram(program, count, options) ||
        nvrtc->nvrtcGetCUBINSize(program, &bytes))
        return explain_failure(context, nvrtc, program);
    RL_TRY(rl_host_alloc(context, (int64_t)bytes, image));
    if (nvrtc->nvrtcGetCUBIN(program, *image)) {
        rl_host_free(context, *image);
        return explain_failure(context, nvrtc, program);
    }
    rl_cache_write(key, *image, (int64_t)bytes);
    return RIDGE_OK;
}

ridge_status rl_build_image(ridge_context *context, const rl_source *source, int capability,
                            void **image) {
    rl_nvrtc nvrtc;
    RL_TRY(rl_find_nvrtc(context, capability, &nvrtc));
    char architecture[32];
    snprintf(architecture, sizeof architecture, "-arch=sm_%d", nvrtc.architecture);
    /* From 12.9 on, NVRTC starts CUDA for a cache of its own unless it is told not to. */
    const char *const options[] = {architecture, "-std=c++17", "--fmad=false", "-default-device",
                                   "--no-cache"};
    const int version = 100 * nvrtc.major + nvrtc.minor;
    const int option_count = RL_COUNT(options) - (version < 1209);
    uint64_t key[2] = {source->key[0] + (uint64_t)version, source->key[1]};
    for (int i = 0; i < option_count; i++)
        add_to_key(key, options[i]);
    const char *names[MOST_HEADERS], *texts[MOST_HEADERS];
    int count = 0;
    for (const rl_header *next = rl_headers; next->name; count++) {
        const rl_header *header =
            count < RL_COUNT(standard_headers) ? &standard_headers[count] : next++;
        names[count] = header->name;
        add_to_key(key, texts[count] = header->text);
    }
    *image = rl_cache_read(context, key);
    if (*image)
        return RIDGE_OK;
    void *program;
    if (nvrtc.nvrtcCreateProgram(&program, source->text, "generated.cu", count, texts, names))
        return RL_FAIL(context, RIDGE_ERROR_MEMORY, "out of memory in NVRTC");
    const ridge_status status =
        compile(context, &nvrtc, program, options, option_count, key, image);
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}

/* Empties the place of the kernel that was loaded longest ago. */
static ridge_status ensure_capacity(ridge_context *context, rl_compiled *place) {
    if (!place->module)
        return RIDGE_OK;
    context->gpu->has_queued_work = true;
    if (!context->gpu->capture)
        RL_TRY(rl_gpu_drain(context));
    rl_gpu_release(context, RL_MODULE, place->module);
    *place = (rl_compiled){0};
    return RIDGE_OK;
}

ridge_status rl_gpu_compile(ridge_context *context, const rl_source *source, void **function) {
    rl_gpu *gpu = context->gpu;
    for (const rl_compiled *known = gpu->compiled; known < gpu->compiled + RL_COMPILED_KERNELS;
         known++)
        if (known->function && known->key[0] == source->key[0] && known->key[1] == source->key[1]) {
            *function = known->function;
            return RIDGE_OK;
        }
    const double started = rl_phase_start(context);
    rl_compiled *place = &gpu->compiled[gpu->next_compiled];
    RL_TRY(ensure_capacity(context, place));
    void *image, *module;
    RL_TRY(rl_build_image(context, source, gpu->capability, &image));
    const int result = rl_cuda.cuModuleLoadData(&module, image);
    rl_host_free(context, image);
    if (rl_is_unloadable(result))
        return RL_FAIL(context, RIDGE_ERROR_NO_GPU,
                       "no usable GPU: the driver cannot load NVRTC's code (CUDA error %d); update "
                       "the driver, or set RIDGE_NVRTC to an older one",
                       result);
    RL_TRY(rl_driver_status(context, "cuModuleLoadData", result));
    place->module = module;
    RL_TRY(RL_CUDA(context, cuModuleGetFunction, function, module, "ridge_generated"));
    *place = (rl_compiled){{source->key[0], source->key[1]}, module, *function};
    gpu->next_compiled = (gpu->next_compiled + 1) % RL_COMPILED_KERNELS;
    rl_phase_end(context, started, &context->report.startup_seconds);
    return RIDGE_OK;
}
