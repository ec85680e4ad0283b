/* Streams run as late as they may: only when something waits for them. So host code that forgets
 * to wait, or reuses a buffer too early, always gets a wrong result. */
#include "fake.h"
#include "gpu/driver.h"

#include <stdlib.h>
#include <string.h>

typedef struct stream stream;

/* A place in a stream: after its first `position` operations. */
typedef struct event {
    stream *stream;
    int64_t position;
} event;

typedef struct operation {
    struct operation *next;
    event awaited;
    void *target;
    const void *source;
    size_t bytes;
    fake_function *function;
    cu_launch_config config;
    _Alignas(16) char parameters[];
} operation;

struct stream {
    bool exists;
    operation *first, *last;
    int64_t queued, done;
};

typedef struct user_object {
    void (*destroy)(void *);
    void *argument;
    unsigned owners;
} user_object;

struct fake_graph {
    operation *first, *last;
    user_object *objects[256];
    int object_count;
    bool is_invalid;
};

/* The first is the default stream, and the second is the one that a test captures. */
static stream streams[256] = {[1].exists = true};
static stream *const captured = &streams[1];
static fake_graph *capture;
static _Thread_local int capture_mode;

static stream *stream_of(void *handle) {
    stream *s = handle == RIDGE_STREAM_LEGACY ? streams : handle;
    REQUIRE(s == streams || (s && s->exists));
    return s;
}

static operation *enqueue(void *handle, size_t parameter_bytes) {
    stream *s = stream_of(handle);
    operation *op = calloc(1, sizeof *op + parameter_bytes);
    REQUIRE(op);
    if (capture && s == captured) {
        *(capture->first ? &capture->last->next : &capture->first) = op;
        return capture->last = op;
    }
    *(s->first ? &s->last->next : &s->first) = op;
    s->last = op;
    s->queued++;
    fake_gpu.queued++;
    return op;
}

static void perform(const operation *op) {
    if (op->function) {
        REQUIRE(op->function->kernel);
        const unsigned *grid = op->config.grid;
        fake_run_grid(op->function->kernel, op->parameters, (fake_index){grid[0], grid[1], grid[2]},
                      op->config.block[0], op->config.shared_bytes);
    } else if (op->source) {
        memcpy(op->target, op->source, op->bytes);
    } else if (op->target) {
        memset(op->target, 0, op->bytes);
    }
}

static void run_until(event place) {
    stream *s = place.stream;
    while (s && s->done < place.position) {
        operation *op = s->first;
        run_until(op->awaited);
        if (!fake_gpu.has_crashed)
            perform(op);
        s->first = op->next;
        s->done++;
        fake_gpu.queued--;
        fake_drop_function(op->function);
        free(op);
    }
}

static void extent(event place) {
    if (!place.stream || place.stream->done >= place.position)
        return;
    fake_open_memory();
    run_until(place);
    fake_close_memory();
}

static event end_of(stream *s) {
    return (event){s, s->queued};
}

int cuLaunchKernelEx(const cu_launch_config *config, fake_function *function, void **arguments,
                     void **extra) {
    MAY_FAIL();
    REQUIRE(!extra && config->attribute_count <= (fake_gpu.capability >= 90));
    const fake_kernel *kernel = function->kernel;
    operation *op = enqueue(config->stream, kernel->parameter_bytes);
    op->function = function;
    function->users++;
    op->config = *config;
    memcpy(op->parameters, arguments[0], kernel->parameter_bytes);
    return 0;
}

static int copy(void *target, const void *source, size_t bytes, void *handle, int target_type) {
    REQUIRE(fake_memory_type(target, bytes) == target_type);
    REQUIRE(fake_memory_type(source, bytes) == CU_MEMORY_HOST + CU_MEMORY_DEVICE - target_type);
    operation *op = enqueue(handle, 0);
    op->target = target;
    op->source = source;
    op->bytes = bytes;
    return 0;
}

int cuMemcpyHtoDAsync_v2(void *target, const void *source, size_t bytes, void *handle) {
    MAY_FAIL();
    return copy(target, source, bytes, handle, CU_MEMORY_DEVICE);
}

int cuMemcpyDtoHAsync_v2(void *target, const void *source, size_t bytes, void *handle) {
    MAY_FAIL();
    return copy(target, source, bytes, handle, CU_MEMORY_HOST);
}

/* One side is on the GPU. The other may be pageable, so the copy is done before the return. */
int cuMemcpy2DAsync_v2(const cu_copy_2d *rows, void *handle) {
    MAY_FAIL();
    REQUIRE(rows->source.type == CU_MEMORY_UNIFIED && rows->target.type == CU_MEMORY_UNIFIED);
    REQUIRE(rows->source.pitch >= rows->width && rows->target.pitch >= rows->width);
    REQUIRE(!capture || handle != captured);
    extent(end_of(stream_of(handle)));
    fake_open_memory();
    for (size_t y = 0; y < rows->height; y++) {
        char *target = (char *)rows->target.address + y * rows->target.pitch;
        const char *source = (char *)rows->source.address + y * rows->source.pitch;
        REQUIRE((fake_memory_type(target, rows->width) == CU_MEMORY_DEVICE) !=
                (fake_memory_type(source, rows->width) == CU_MEMORY_DEVICE));
        memcpy(target, source, rows->width);
    }
    fake_close_memory();
    return 0;
}

int cuMemcpyAsync(void *target, void *source, size_t bytes, void *handle) {
    const cu_copy_2d row = {{.type = CU_MEMORY_UNIFIED, .address = source, .pitch = bytes},
                            {.type = CU_MEMORY_UNIFIED, .address = target, .pitch = bytes},
                            bytes,
                            1};
    return cuMemcpy2DAsync_v2(&row, handle);
}

int cuMemsetD8Async(void *target, unsigned char value, size_t bytes, void *handle) {
    MAY_FAIL();
    REQUIRE(!value && fake_memory_type(target, bytes) == CU_MEMORY_DEVICE);
    operation *op = enqueue(handle, 0);
    op->target = target;
    op->bytes = bytes;
    return 0;
}

int cuStreamCreate(void **handle, unsigned flags) {
    MAY_FAIL();
    REQUIRE(flags == CU_STREAM_NON_BLOCKING);
    stream *s = streams + 1;
    for (; s->exists || s->first; s++)
        REQUIRE(s + 1 < streams + RL_COUNT(streams));
    s->exists = true;
    *handle = s;
    fake_gpu.live_handles++;
    return 0;
}

int cuStreamDestroy_v2(void *handle) {
    ALONE();
    stream_of(handle)->exists = false;
    fake_gpu.live_handles--;
    return 0;
}

/* As on a real GPU, a wait that reports a failure has still waited. */
int cuStreamSynchronize(void *handle) {
    ALONE();
    if (handle == captured ? fake_conflict() : fake_unsafe_call())
        return CU_CAPTURE_UNSUPPORTED;
    const int result = fake_injected(__func__);
    extent(end_of(stream_of(handle)));
    return result;
}

void fake_empty_streams(void) {
    for (int i = 0; i < RL_COUNT(streams); i++)
        extent(end_of(&streams[i]));
}

int cuCtxSynchronize(void) {
    ALONE();
    if (fake_conflict())
        return CU_CAPTURE_UNSUPPORTED;
    const int result = fake_injected(__func__);
    fake_empty_streams();
    return result;
}

int cuStreamWaitEvent(void *handle, void *awaited, unsigned flags) {
    MAY_FAIL();
    enqueue(handle, 0)->awaited = *(event *)awaited;
    return (int)flags;
}

int cuEventCreate(void **handle, unsigned flags) {
    MAY_FAIL();
    REQUIRE(!(flags & ~(unsigned)CU_EVENT_DISABLE_TIMING));
    *handle = calloc(1, sizeof(event));
    fake_gpu.live_handles++;
    return 0;
}

int cuEventDestroy_v2(void *handle) {
    ALONE();
    free(handle);
    fake_gpu.live_handles--;
    return 0;
}

int cuEventRecord(void *handle, void *stream_handle) {
    MAY_FAIL();
    REQUIRE(!capture || stream_handle != captured);
    *(event *)handle = end_of(stream_of(stream_handle));
    return 0;
}

int cuEventSynchronize(void *handle) {
    ALONE();
    const int result = fake_injected(__func__);
    extent(*(event *)handle);
    return result;
}

/* Each operation takes a millisecond. */
int cuEventElapsedTime(float *milliseconds, void *start, void *end) {
    MAY_FAIL();
    const event *from = start, *to = end;
    REQUIRE(to->stream && from->stream == to->stream && to->stream->done >= to->position);
    *milliseconds = (float)(to->position - from->position);
    return 0;
}

/* ---- Stream capture ---- */

int fake_conflict(void) {
    if (capture)
        capture->is_invalid = true;
    return capture ? CU_CAPTURE_UNSUPPORTED : 0;
}

int fake_unsafe_call(void) {
    return capture_mode == CU_CAPTURE_MODE_RELAXED ? 0 : fake_conflict();
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
    const int previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return 0;
}

int cuStreamGetCaptureInfo_v2(void *handle, int *state, const uint64_t *id, fake_graph **graph,
                              void **nodes, const size_t *count) {
    MAY_FAIL();
    REQUIRE(!id && !nodes && !count);
    *graph = stream_of(handle) == captured ? capture : NULL;
    *state = *graph ? CU_CAPTURE_ACTIVE + capture->is_invalid : 0;
    return 0;
}

int cuUserObjectCreate(user_object **object, void *argument, void (*destroy)(void *),
                       unsigned count, unsigned flags) {
    MAY_FAIL();
    *object = malloc(sizeof **object);
    REQUIRE(*object && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    **object = (user_object){destroy, argument, count};
    return 0;
}

int cuUserObjectRelease(user_object *object, unsigned count) {
    ALONE();
    if ((object->owners -= count))
        return 0;
    object->destroy(object->argument);
    free(object);
    return 0;
}

int cuGraphRetainUserObject(fake_graph *graph, user_object *object, unsigned count,
                            unsigned flags) {
    MAY_FAIL();
    REQUIRE(graph == capture && graph->object_count < RL_COUNT(graph->objects));
    REQUIRE(count == 1 && !flags);
    graph->objects[graph->object_count++] = object;
    object->owners++;
    return 0;
}

static void *begin_capture(void) {
    ALONE();
    REQUIRE(!capture && capture_mode != CU_CAPTURE_MODE_RELAXED);
    capture = calloc(1, sizeof *capture);
    return captured;
}

static void destroy_graph(fake_graph *graph) {
    ALONE();
    for (operation *next, *op = graph->first; op; op = next) {
        next = op->next;
        fake_drop_function(op->function);
        free(op);
    }
    for (int i = 0; i < graph->object_count; i++)
        cuUserObjectRelease(graph->objects[i], 1);
    free(graph);
}

static fake_graph *end_capture(void) {
    ALONE();
    fake_graph *graph = capture;
    capture = NULL;
    if (!graph->is_invalid)
        return graph;
    destroy_graph(graph);
    return NULL;
}

static void replay(const fake_graph *graph) {
    ALONE();
    extent(end_of(captured));
    fake_open_memory();
    for (const operation *op = graph->first; op; op = op->next)
        perform(op);
    fake_close_memory();
}

const fake_graph_calls fake_graphs = {begin_capture, end_capture, replay, destroy_graph};
