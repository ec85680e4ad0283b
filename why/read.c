/* From a trace's records to a why_trace. Every index and every limit is checked here. */
#include "records.h"
#include "trace.h"

#include <errno.h>

enum {
    MOST_PROCESSES = 65536,
    MOST_DEVICES = 64, /* In one process. */
    MOST_NAMES = 1 << 18,
    MOST_SHAPES = 1 << 20,
    MOST_INSTRUCTIONS = 1 << 20,
    MOST_GIBIBYTES = 4,
    EXACT_GRID = 1024,
};

/* A call that loads code from a file, and when the host's work before it began. */
typedef struct file_load {
    size_t call;
    int64_t since;
} file_load;

typedef struct reader {
    rio_place place;
    why_trace *trace;
    why_input input;
    uint64_t offset;
    /* Of the process being read. */
    tab_bytes names; /* Of uint32_t: their indices in the trace. */
    uint32_t gpus[MOST_DEVICES];
    int64_t busy_until;
    why_sample *sample; /* NULL while the records are of one that is left out. */
    size_t instructions;
    tab_bytes file_loads; /* Of file_load. */
    why_record record;
} reader;

static bool damaged(const reader *r, const char *cause) {
    return RIO_FAIL(r->place, "byte %" PRIu64 ": %s; the trace is damaged, so record it again",
                    r->offset, cause);
}

static bool too_many(const reader *r, int most, const char *things) {
    return RIO_FAIL(r->place, "byte %" PRIu64 ": a trace holds at most %d %s; trace a shorter run",
                    r->offset, most, things);
}

static bool append(const reader *r, tab_bytes *list, const void *item, size_t size) {
    return tab_append(list, item, size) || TAB_NO_MEMORY(r->place);
}

static int64_t time_of(const reader *r, uint64_t time) {
    const why_run_record *run = &r->trace->run;
    return time < run->start ? 0 : (int64_t)(TAB_MIN(time, run->end) - run->start);
}

static uint32_t process_index(const reader *r) {
    return (uint32_t)WHY_LENGTH(r->trace->processes, why_process) - 1;
}

static why_event event_of(const reader *r, int type, uint32_t correlation, uint64_t start,
                          uint64_t end) {
    return (why_event){time_of(r, start), time_of(r, TAB_MAX(start, end)),
                       .correlation = correlation, .process = process_index(r), .type = type};
}

/* Turns the process's number for a name into its index. */
static bool resolve(const reader *r, uint32_t *name) {
    if (*name > WHY_LENGTH(r->names, uint32_t))
        return damaged(r, "a name's index is out of range");
    *name = *name ? *WHY_AT(r->names, uint32_t, *name - 1) : 0;
    return true;
}

/* Numba tags each compilation of one function differently. */
static void drop_abi_tags(char *text) {
    char *end = text;
    for (const char *at = text; *at;) {
        if (strncmp(at, "[abi:", 5) != 0) {
            *end++ = *at++;
        } else {
            at += strcspn(at, "]");
            at += *at != '\0';
        }
    }
    *end = '\0';
}

static bool add_name(reader *r, char *text) {
    why_clean_text(text);
    drop_abi_tags(text);
    const why_name *name = why_intern_name(r->trace, text);
    if (!name)
        return TAB_NO_MEMORY(r->place);
    if (name->index > MOST_NAMES)
        return too_many(r, MOST_NAMES, "names");
    return append(r, &r->names, &name->index, sizeof name->index);
}

static bool add_run(reader *r, why_run_record *run) {
    if (r->trace->duration)
        return damaged(r, "there is a second run");
    if (run->end <= run->start || run->end - run->start > INT64_MAX / 4)
        return damaged(r, "the run's times are impossible");
    RIO_TRY(resolve(r, &run->command));
    r->trace->run = *run;
    r->trace->duration = (int64_t)(run->end - run->start);
    return true;
}

static bool add_process(reader *r, const why_process_record *record) {
    why_trace *trace = r->trace;
    if (!trace->duration)
        return damaged(r, "a process comes before the run");
    if (WHY_LENGTH(trace->processes, why_process) == MOST_PROCESSES)
        return too_many(r, MOST_PROCESSES, "processes");
    r->names.size = 0;
    r->busy_until = 0;
    memset(r->gpus, 0, sizeof r->gpus);
    RIO_TRY(append(r, &trace->processes, &(why_process){*record}, sizeof(why_process)));
    /* What is left of the program's exit by then is mostly the driver's. */
    const why_event leaving = event_of(r, WHY_ROLE_STARTUP, 0, record->flushed, trace->run.end);
    return !record->flushed || record->pid != trace->run.pid ||
           append(r, &trace->calls, &leaving, sizeof leaving);
}

static bool add_gpu(reader *r, why_gpu_record *record) {
    /* The kernels on a GPU whose limits are missing get no findings that need them. */
    if (record->device >= MOST_DEVICES || r->gpus[record->device] || !record->multiprocessors ||
        !record->threads_per_multiprocessor || record->major > 999 || record->minor > 9)
        return true;
    why_clean_text(record->name);
    const why_gpu gpu = {
        *record,
        {.capability = 10 * record->major + record->minor,
         .threads_per_multiprocessor = record->threads_per_multiprocessor,
         .blocks_per_multiprocessor = record->blocks_per_multiprocessor,
         .registers_per_multiprocessor = record->registers_per_multiprocessor,
         .shared_bytes_per_multiprocessor = record->shared_bytes_per_multiprocessor,
         .reserved_shared_bytes = record->reserved_shared_bytes}};
    RIO_TRY(append(r, &r->trace->gpus, &gpu, sizeof gpu));
    r->gpus[record->device] = WHY_LENGTH(r->trace->gpus, why_gpu);
    why_process *process = WHY_AT(r->trace->processes, why_process, process_index(r));
    process->gpu = process->gpu ? process->gpu : r->gpus[record->device];
    return true;
}

static bool add_call(reader *r, why_call_record *call) {
    why_trace *trace = r->trace;
    RIO_TRY(resolve(r, &call->name));
    why_event event = event_of(r, call->role < WHY_ROLES ? (int)call->role : WHY_ROLE_OTHER,
                               call->correlation, call->start, call->end ? call->end : UINT64_MAX);
    /* A call that never returned lasted until its process died, which is known only of the first.
     */
    if (!call->end &&
        WHY_AT(trace->processes, why_process, event.process)->record.pid != trace->run.pid)
        event.end = event.start;
    event.subject = call->name;
    event.has_failed = call->error != 0;
    /* CUPTI cannot see NVRTC, Numba or Triton at work. They ran just before their code is loaded.
     */
    if (event.type == WHY_ROLE_LOAD && r->busy_until)
        event.start = TAB_MIN(event.start, r->busy_until);
    if (r->busy_until && !strcmp(why_name_at(trace, call->name)->text, "cuModuleLoad")) {
        const file_load load = {WHY_LENGTH(trace->calls, why_event),
                                TAB_MIN(event.start, r->busy_until)};
        RIO_TRY(append(r, &r->file_loads, &load, sizeof load));
    }
    if (event.type != WHY_ROLE_OTHER)
        r->busy_until = TAB_MAX(r->busy_until, event.end);
    if (event.type >= WHY_ROLE_ALLOCATE && event.type <= WHY_ROLE_COPY) {
        const why_memory memory = {call->bytes, call->address, call->source};
        RIO_TRY(append(r, &trace->memories, &memory, sizeof memory));
        event.memory = WHY_LENGTH(trace->memories, why_memory);
    }
    return append(r, &trace->calls, &event, sizeof event);
}

static bool is_possible(const why_kernel_record *kernel) {
    const double threads = (double)kernel->block[0] * kernel->block[1] * kernel->block[2];
    const double blocks = (double)kernel->grid[0] * kernel->grid[1] * kernel->grid[2];
    return threads >= 1 && threads <= UINT16_MAX && blocks >= 1 && blocks < 0x1p63 &&
           kernel->registers <= UINT16_MAX;
}

static bool add_kernel(reader *r, why_kernel_record *kernel) {
    RIO_TRY(resolve(r, &kernel->name));
    /* The time of a kernel still counts if CUPTI did not know its launch. */
    if (!is_possible(kernel))
        *kernel = (why_kernel_record){.start = kernel->start,
                                      .end = kernel->end,
                                      .name = kernel->name,
                                      .device = MOST_DEVICES};
    const uint64_t blocks = (uint64_t)kernel->grid[0] * kernel->grid[1] * kernel->grid[2];
    const why_shape alike = {
        .key = {kernel->name,
                kernel->device < MOST_DEVICES ? r->gpus[kernel->device] : 0,
                {kernel->block[0], kernel->block[1], kernel->block[2]},
                kernel->registers,
                kernel->shared_bytes,
                kernel->local_bytes,
                blocks < EXACT_GRID ? blocks : EXACT_GRID + (uint64_t)__builtin_clzll(blocks)},
        .grid = {kernel->grid[0], kernel->grid[1], kernel->grid[2]}};
    const why_shape *shape = why_intern_shape(r->trace, &alike);
    if (!shape)
        return TAB_NO_MEMORY(r->place);
    if (shape->index >= MOST_SHAPES)
        return too_many(r, MOST_SHAPES, "different launches");
    why_event event = event_of(r, WHY_KERNEL, kernel->correlation, kernel->start, kernel->end);
    event.subject = shape->index;
    return append(r, &r->trace->work, &event, sizeof event);
}

static bool add_copy(reader *r, const why_copy_record *copy) {
    const why_transfer transfer = {(double)copy->bytes, copy->stream,
                                   copy->direction <= WHY_FILL ? copy->direction : WHY_WITHIN,
                                   copy->is_pageable != 0};
    why_event event = event_of(r, WHY_TRANSFER, copy->correlation, copy->start, copy->end);
    event.subject = WHY_LENGTH(r->trace->transfers, why_transfer);
    return append(r, &r->trace->transfers, &transfer, sizeof transfer) &&
           append(r, &r->trace->work, &event, sizeof event);
}

static bool add_failure(reader *r, why_failure_record *record) {
    RIO_TRY(resolve(r, &record->call) && resolve(r, &record->kernel));
    record->time = (uint64_t)time_of(r, record->time);
    const why_failure failure = {*record, process_index(r)};
    return append(r, &r->trace->failures, &failure, sizeof failure);
}

/* ---- The later runs of --inside -------------------------------------------------------------- */

static bool add_inside(reader *r, const why_inside_record *inside) {
    if (WHY_LENGTH(r->trace->insides, why_inside_record) == MOST_PROCESSES)
        return too_many(r, MOST_PROCESSES, "processes");
    r->names.size = 0;
    r->sample = NULL;
    return append(r, &r->trace->insides, inside, sizeof *inside);
}

/* Several processes may sample one kernel. The first counts. */
static bool add_sample(reader *r, why_sample_record *record) {
    tab_bytes *samples = &r->trace->samples;
    RIO_TRY(resolve(r, &record->kernel));
    why_name *name = why_name_at(r->trace, record->kernel);
    const why_sample sample = {*record, (double)record->grid[0] * record->grid[1] * record->grid[2],
                               (double)record->block[0] * record->block[1] * record->block[2]};
    r->sample = NULL;
    if (name->sample || !sample.blocks || !sample.threads || sample.threads > UINT16_MAX)
        return true;
    RIO_TRY(append(r, samples, &sample, sizeof sample));
    name->sample = WHY_LENGTH(*samples, why_sample);
    r->sample = WHY_AT(*samples, why_sample, name->sample - 1);
    return true;
}

static bool add_instruction(reader *r, why_instruction_record *record) {
    RIO_TRY(resolve(r, &record->file) && resolve(r, &record->routine));
    if (!r->sample)
        return true;
    if (++r->instructions > MOST_INSTRUCTIONS)
        return too_many(r, MOST_INSTRUCTIONS, "instructions");
    const why_instruction instruction = {
        *record,
        .is_in_library_routine = !strncmp(why_name_at(r->trace, record->routine)->text, "__", 2)};
    return append(r, &r->sample->code, &instruction, sizeof instruction);
}

static why_instruction *instruction_at(const why_sample *sample, uint32_t offset) {
    const size_t index = offset / WHY_INSTRUCTION_BYTES;
    return index < WHY_LENGTH(sample->code, why_instruction)
               ? WHY_AT(sample->code, why_instruction, index)
               : NULL;
}

static void add_accesses(const reader *r, const why_accesses_record *record) {
    if (!r->sample || record->counts.type >= WHY_ACCESS_TYPES)
        return;
    why_instruction *instruction = instruction_at(r->sample, record->offset);
    if (instruction)
        instruction->accesses = record->counts;
    else
        r->sample->outside_requests += (double)record->counts.requests;
}

static bool add_executions(const reader *r, why_executions_record *record) {
    RIO_TRY(resolve(r, &record->kernel));
    const uint32_t number = why_name_at(r->trace, record->kernel)->sample;
    const uint32_t process = WHY_LENGTH(r->trace->insides, why_inside_record);
    why_sample *sample = number ? WHY_AT(r->trace->samples, why_sample, number - 1) : NULL;
    why_instruction *instruction = sample ? instruction_at(sample, record->offset) : NULL;
    if (instruction && (!sample->counting_process || sample->counting_process == process)) {
        sample->counting_process = process;
        instruction->warps += (double)record->warps;
        instruction->lanes += (double)record->lanes;
    }
    return true;
}

/* ---- The whole ------------------------------------------------------------------------------- */

/* A file is usually code that was built beforehand, but torch.compile loads what it has just made.
 */
static void find_compiled_files(const reader *r) {
    bool has_inductor = false;
    WHY_EACH(why_name *const, name, r->trace->names) {
        has_inductor |= !strncmp((*name)->text, "triton_", 7);
    }
    WHY_EACH(const file_load, load, r->file_loads) {
        why_event *call = WHY_AT(r->trace->calls, why_event, load->call);
        if (has_inductor && call->type == WHY_ROLE_STARTUP) {
            call->type = WHY_ROLE_LOAD;
            call->start = load->since;
        }
    }
}

static bool add_record(reader *r) {
    why_record *record = &r->record;
    const int kind = record->head.kind;
    if ((kind >= WHY_RECORD_GPU && kind <= WHY_RECORD_FAILURE && !r->trace->processes.size) ||
        (kind >= WHY_RECORD_SAMPLE && kind <= WHY_RECORD_EXECUTIONS && !r->trace->insides.size))
        return damaged(r, "a record belongs to no process");
    switch (kind) {
    case WHY_RECORD_RUN:
        return add_run(r, &record->run);
    case WHY_RECORD_PROCESS:
        return add_process(r, &record->process);
    case WHY_RECORD_NAME:
        return add_name(r, record->name.text);
    case WHY_RECORD_GPU:
        return add_gpu(r, &record->gpu);
    case WHY_RECORD_CALL:
        return add_call(r, &record->call);
    case WHY_RECORD_KERNEL:
        return add_kernel(r, &record->kernel);
    case WHY_RECORD_COPY:
        return add_copy(r, &record->copy);
    case WHY_RECORD_FAILURE:
        return add_failure(r, &record->failure);
    case WHY_RECORD_INSIDE:
        return add_inside(r, &record->inside);
    case WHY_RECORD_SAMPLE:
        return add_sample(r, &record->sample);
    case WHY_RECORD_INSTRUCTION:
        return add_instruction(r, &record->instruction);
    case WHY_RECORD_ACCESSES:
        add_accesses(r, &record->accesses);
        return true;
    case WHY_RECORD_EXECUTIONS:
        return add_executions(r, &record->executions);
    default:
        return true;
    }
}

static bool cut_short(const reader *r) {
    if (r->input.has_failed)
        return false;
    if (ferror(r->input.file))
        return RIO_FAIL(r->place, "cannot read: %s", strerror(errno));
    return RIO_FAIL(r->place, "byte %" PRIu64 ": the trace is truncated; copy or record it again",
                    r->offset);
}

static bool read_preamble(reader *r) {
    why_preamble preamble;
    r->offset = why_read_bytes(&r->input, &preamble, sizeof preamble);
    const rio_span head = {(const char *)&preamble, (const char *)&preamble + r->offset};
    if (why_is_compressed(head)) {
        RIO_TRY(why_start_decoding(&r->input, r->place, head));
        r->offset = why_read_bytes(&r->input, &preamble, sizeof preamble);
    }
    if (memcmp(preamble.magic, WHY_MAGIC, TAB_MIN(r->offset, sizeof preamble.magic)) != 0)
        return RIO_FAIL(r->place, "it is not a trace; ridge why --save writes those");
    if (r->offset < sizeof preamble)
        return cut_short(r);
    if (preamble.version != WHY_VERSION)
        return RIO_FAIL(r->place,
                        "the trace has version %" PRIu32 ", and this ridge reads version %d; "
                        "use a newer one",
                        preamble.version, WHY_VERSION);
    return true;
}

static bool read_records(reader *r) {
    RIO_TRY(read_preamble(r));
    if (!why_intern_name(r->trace, "(unknown)"))
        return TAB_NO_MEMORY(r->place);
    for (;; r->offset += r->record.head.size) {
        if (r->offset > (uint64_t)MOST_GIBIBYTES << 30)
            return too_many(r, MOST_GIBIBYTES, "GiB");
        const why_next next = why_read_record(&r->input, &r->record);
        if (next != WHY_GOT_RECORD)
            return next == WHY_CUT_SHORT ? cut_short(r)
                                         : damaged(r, "a record's kind or size is impossible");
        if (r->record.head.kind == WHY_RECORD_END)
            break;
        RIO_TRY(add_record(r));
    }
    if (why_read_bytes(&r->input, &(char){0}, 1))
        return damaged(r, "more follows its end");
    RIO_TRY(!r->input.has_failed);
    return r->trace->duration || damaged(r, "it describes no run");
}

why_trace *why_read(FILE *file, const char *name, rio_error *error) {
    reader r = {{name, error}, calloc(1, sizeof(why_trace)), {file}};
    const bool is_read = r.trace ? read_records(&r) : TAB_NO_MEMORY(r.place);
    if (is_read)
        find_compiled_files(&r);
    why_stop_decoding(&r.input);
    free(r.names.data);
    free(r.file_loads.data);
    if (!is_read) {
        why_free(r.trace);
        return NULL;
    }
    why_finish_trace(r.trace);
    return r.trace;
}
