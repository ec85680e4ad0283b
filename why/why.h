/* `ridge why` without its command line: from the files that traced processes leave, to a trace, to
 * a report. Nothing here prints to the terminal or needs a GPU. */
#ifndef RIDGE_WHY_H
#define RIDGE_WHY_H

#include "format.h"
#include "io/io.h"

#include <jansson.h>

/* ---- Recording (gather.c) ------------------------------------------------------------------- */

/* The profile whose roofs go into the trace, or NULL. It is asked for only if a kernel ran. */
typedef const ridge_machine *why_machine_source(void *user);

typedef struct why_recording {
    const char *folder, *command;
    const char *second_folder; /* Of the later runs of --inside, or NULL. */
    why_run_record run;
    why_machine_source *machine;
    void *user;
} why_recording;

/* Joins the folder's files into a trace. The caller checks the stream for errors. */
bool why_gather(const why_recording *recording, FILE *trace, rio_error *error);

/* ---- Analysis (read.c, report.c) ------------------------------------------------------------ */

typedef struct why_trace why_trace;

/* Any bytes are safe to read, and they may be compressed. Returns NULL after a failure. `name` is
 * for messages. */
why_trace *why_read(FILE *file, const char *name, rio_error *error);
void why_free(why_trace *trace);

/* What one launch does, for kernels whose name contains `kernel`. 0 is unknown. */
typedef struct why_work {
    char kernel[256];
    double bytes, flops;
} why_work;

enum { WHY_MOST_WORK = 16 };

typedef struct why_options {
    double cpu_seconds; /* Of the same job without the GPU, or 0. */
    int work_count;
    why_work work[WHY_MOST_WORK];
    bool wants_timeline; /* And the listings of source: why_write_html needs them. */
} why_options;

/* The object that docs/json.md describes, or NULL if memory ran out. Its strings are UTF-8
 * without control characters. */
json_t *why_report(why_trace *trace, const why_options *options);

/* ---- The later runs of --inside (inside/targets.c) --------------------------------------------
 */

typedef struct why_plan {
    int count;
    why_target targets[WHY_MOST_TARGETS];
} why_plan;

/* Chooses the launches to look into, from the files that the first run left in `folder`. False if
 * memory ran out. */
bool why_choose_targets(const char *folder, why_plan *plan);

/* Keeps the first whose instructions must be counted, if any: the accesses in `trace` leave its
 * time unexplained. The trace is then good for nothing else. False if memory ran out. */
bool why_keep_unexplained(why_trace *trace, why_plan *plan);

/* ---- Showing a report (text.c, html.c) ------------------------------------------------------ */

/* A member that is a string, or else "". */
static inline const char *why_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double why_number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

/* The words for a key of the report's account. */
const char *why_account_label(const char *key);

void why_write_text(FILE *file, const json_t *report);

/* One page that needs no other file and has no script. */
void why_write_html(FILE *file, const json_t *report);

#endif
