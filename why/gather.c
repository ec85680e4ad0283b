/* From the files that traced processes leave to one trace, with its names demangled. */
#include "os/folders.h"
#include "records.h"
#include "why.h"
#include "words.h"

#include <errno.h>
#include <math.h>

typedef struct gathering {
    const why_recording *recording;
    FILE *trace;
    const ridge_machine *machine;
    bool has_asked, is_second_run;
    why_record record;
    rio_error *error;
} gathering;

/* A process's file ends in zeros, or in a record that it was writing when it died. */
static bool next(gathering *g, FILE *part) {
    return why_read_record(&(why_input){part}, &g->record) == WHY_GOT_RECORD;
}

static bool has_kernels(gathering *g, FILE *part) {
    while (next(g, part))
        if (g->record.head.kind == WHY_RECORD_KERNEL)
            return true;
    return false;
}

static uint64_t whole_rate(double rate) {
    return (uint64_t)fmin(fmax(rate, 0), 1e18);
}

static void add_roofs(const ridge_machine *machine, why_gpu_record *gpu) {
    if (!machine || !machine->is_measured || !machine->gpu ||
        strcmp(machine->gpu_name, gpu->name) != 0)
        return;
    const ridge_roofs *roofs = machine->gpu;
    gpu->bandwidth = whole_rate(fmax(roofs->read_bytes_per_second, roofs->copy_bytes_per_second));
    gpu->f32_flops = whole_rate(roofs->f32_flops_per_second);
    gpu->f64_flops = whole_rate(roofs->f64_flops_per_second);
    gpu->upload = whole_rate(machine->pinned_upload);
    gpu->download = whole_rate(machine->pinned_download);
}

static void write_demangled(FILE *trace, const char *name) {
    char *plain = why_demangle(name);
    why_write_name(trace, plain ? plain : name);
    free(plain);
}

/* Copies either the process and its GPUs, or all the rest. */
static void copy_records(gathering *g, FILE *part, bool wants_heading) {
    why_record *record = &g->record;
    rewind(part);
    while (next(g, part)) {
        const why_kind kind = record->head.kind;
        if ((kind == WHY_RECORD_PROCESS || kind == WHY_RECORD_GPU) != wants_heading)
            continue;
        if (kind == WHY_RECORD_GPU)
            add_roofs(g->machine, &record->gpu);
        if (kind == WHY_RECORD_NAME)
            write_demangled(g->trace, record->name.text);
        else
            why_write_record(g->trace, kind, record, record->head.size);
    }
}

static bool add_part(void *user, const char *path, int error) {
    gathering *g = user;
    FILE *part = error ? NULL : rl_open_stream(path);
    if (!part)
        return RIO_FAIL((rio_place){path, g->error}, "cannot read: %s",
                        strerror(error ? error : errno));
    if (next(g, part)) {
        if (!g->has_asked && has_kernels(g, part)) {
            g->machine = g->recording->machine(g->recording->user);
            g->has_asked = true;
        }
        copy_records(g, part, true);
        copy_records(g, part, false);
    } else if (g->is_second_run) {
        const why_inside_record inside = {.obstacle = WHY_NO_SPACE};
        why_write_record(g->trace, WHY_RECORD_INSIDE, &inside, sizeof inside);
    } else {
        const why_process_record process = {.obstacle = WHY_NO_SPACE};
        why_write_record(g->trace, WHY_RECORD_PROCESS, &process, sizeof process);
    }
    fclose(part);
    return true;
}

bool why_gather(const why_recording *recording, FILE *trace, rio_error *error) {
    fwrite(&(why_preamble){WHY_MAGIC, WHY_VERSION}, sizeof(why_preamble), 1, trace);
    why_write_name(trace, recording->command);
    why_run_record run = recording->run;
    run.command = 1;
    why_write_record(trace, WHY_RECORD_RUN, &run, sizeof run);

    gathering g = {recording, trace, .error = error};
    bool is_whole = rl_walk_folder(recording->folder, add_part, &g);
    g.is_second_run = true;
    if (is_whole && recording->second_folder)
        is_whole = rl_walk_folder(recording->second_folder, add_part, &g);
    why_write_record(trace, WHY_RECORD_END, &(why_head){0}, sizeof(why_head));
    return is_whole;
}
