#include "survey.h"

#include <math.h>

/* Host work from this length is the program's own, and not the cost of making a call. */
static const double shortest_pause = 200e-6;

enum {
    FEW_LAUNCHES = 4,    /* One operation of a framework can be this many. */
    READBACK_BYTES = 64, /* A download this small fetches a number, and serves as a wait. */
    RECENT_DOWNLOADS = 4,
};

typedef struct process_state {
    why_buffers buffers;
    int64_t launches_since_wait;
    bool has_waited, is_restarting, follows_kernel, has_freed, has_loaded;
    int64_t loaded_at;                         /* Kernels before then are not of the new code. */
    double load_seconds, free_seconds;         /* Not yet blamed on anything. */
    why_transfer *downloads[RECENT_DOWNLOADS]; /* Since the last kernel. */
    int download_count;
} process_state;

typedef struct sweep {
    why_trace *trace;
    why_survey *survey;
    process_state *processes;
    int64_t now;
    int64_t until[WHY_PHASES];
    double *payer[WHY_PHASES]; /* Also gets the phase's time, unless NULL. */
    /* Since the GPU last worked: in calls, in short steps between them, and in long ones. */
    double idle_calls, idle_steps, idle_pause;
    double step; /* The host alone since its last launch or copy. */
    double blamed_idle;
    tab_bytes pauses;
} sweep;

/* ---- The account ---------------------------------------------------------------------------- */

static void add_to_slices(double (*slices)[WHY_PHASES], int64_t first, int64_t last, int phase,
                          int64_t from, int64_t to) {
    from = TAB_MAX(from, first);
    to = TAB_MIN(to, last);
    if (from >= to)
        return;
    const double scale = WHY_SLICES / (double)(last - first);
    const double begin = (double)(from - first) * scale, end = (double)(to - first) * scale;
    for (int i = (int)begin; i < end && i < WHY_SLICES; i++)
        slices[i][phase] += TAB_MIN(end, i + 1) - TAB_MAX(begin, i);
}

static void advance(sweep *s, int64_t to) {
    why_survey *survey = s->survey;
    while (s->now < to) {
        int phase = 0;
        while (phase < WHY_HOST && s->until[phase] <= s->now)
            phase++;
        const int64_t stop = phase == WHY_HOST ? to : TAB_MIN(to, s->until[phase]);
        const double seconds = 1e-9 * (double)(stop - s->now);
        survey->seconds[phase] += seconds;
        if (s->payer[phase])
            *s->payer[phase] += seconds;
        s->idle_calls += phase == WHY_CALLS ? seconds : 0;
        s->step += phase == WHY_HOST ? seconds : 0;
        add_to_slices(survey->run_slices, 0, s->trace->duration, phase, s->now, stop);
        add_to_slices(survey->work_slices, survey->first_work, survey->last_work, phase, s->now,
                      stop);
        s->now = stop;
    }
}

static void end_step(sweep *s) {
    *(s->step < shortest_pause ? &s->idle_steps : &s->idle_pause) += s->step;
    s->step = 0;
}

static void occupy(sweep *s, why_phase phase, const why_event *event, double *payer) {
    if (event->end > s->until[phase]) {
        s->until[phase] = event->end;
        s->payer[phase] = payer;
    }
}

/* ---- The host's calls ----------------------------------------------------------------------- */

static void see_launch(sweep *s, process_state *process) {
    if (process->has_waited) {
        process->is_restarting =
            process->launches_since_wait && process->launches_since_wait <= FEW_LAUNCHES;
        s->survey->waits.count += process->is_restarting;
        process->launches_since_wait = 0;
    }
    process->has_waited = false;
    process->launches_since_wait++;
    s->survey->launch_calls++;
}

static void see_wait(sweep *s, process_state *process, const why_event *call) {
    if (!process->has_waited && process->launches_since_wait)
        s->survey->wait_call = call->subject;
    process->has_waited = true;
}

static void see_copy_call(sweep *s, process_state *process, const why_event *call,
                          const why_memory *memory) {
    why_transfer *transfer =
        memory->transfer ? WHY_AT(s->trace->transfers, why_transfer, memory->transfer - 1) : NULL;
    if (!transfer || (transfer->direction != WHY_UP && transfer->direction != WHY_DOWN)) {
        occupy(s, WHY_CALLS, call, NULL);
        return;
    }
    occupy(s, transfer->direction == WHY_UP ? WHY_STAGING_UP : WHY_STAGING_DOWN, call,
           &transfer->seconds);
    if (transfer->direction == WHY_DOWN && transfer->bytes <= READBACK_BYTES)
        see_wait(s, process, call);
}

/* A free is a part of a loop only once another allocation has followed it. */
static void see_allocation(sweep *s, process_state *process, const why_event *call,
                           const why_memory *memory) {
    why_tally *again = &s->survey->reallocations;
    if (call->type == WHY_ROLE_FREE || call->type == WHY_ROLE_UNPIN) {
        process->has_freed = true;
        occupy(s, WHY_ALLOCATION, call, &process->free_seconds);
        return;
    }
    occupy(s, WHY_ALLOCATION, call, process->has_freed ? &again->seconds : NULL);
    if (!process->has_freed)
        return;
    again->count++;
    again->bytes += (double)memory->bytes;
    again->seconds += process->free_seconds;
    process->free_seconds = 0;
    s->survey->allocation_call = call->subject;
}

static bool see_call(sweep *s, const why_event *call) {
    process_state *process = &s->processes[call->process];
    const why_memory *memory =
        call->memory ? WHY_AT(s->trace->memories, why_memory, call->memory - 1) : &(why_memory){0};
    if (call->type >= WHY_ROLE_COPY && call->type <= WHY_ROLE_WAIT) {
        s->survey->last_request[call->process] = call->start;
        end_step(s);
    }
    switch (call->type) {
    case WHY_ROLE_STARTUP:
        occupy(s, WHY_STARTUP, call, NULL);
        return true;
    case WHY_ROLE_TRACING:
        occupy(s, WHY_TRACING, call, NULL);
        return true;
    case WHY_ROLE_LOAD:
        process->has_loaded = s->survey->has_inferred_compilation = true;
        process->loaded_at = call->end;
        s->survey->load_call = call->subject;
        occupy(s, WHY_COMPILATION, call, &process->load_seconds);
        return true;
    case WHY_ROLE_JIT:
        occupy(s, WHY_COMPILATION, call, process->has_loaded ? &process->load_seconds : NULL);
        return true;
    case WHY_ROLE_ALLOCATE:
    case WHY_ROLE_FREE:
    case WHY_ROLE_PIN:
    case WHY_ROLE_UNPIN:
        see_allocation(s, process, call, memory);
        return why_follow_memory(&process->buffers, call, memory, s->survey);
    case WHY_ROLE_COPY:
        see_copy_call(s, process, call, memory);
        return why_follow_memory(&process->buffers, call, memory, s->survey);
    case WHY_ROLE_LAUNCH:
        if (!call->has_failed)
            see_launch(s, process);
        break;
    case WHY_ROLE_WAIT:
        see_wait(s, process, call);
        break;
    case WHY_ROLE_NOTICE:
        s->survey->last_notice[call->process] = call->start;
        break;
    default:
        break;
    }
    occupy(s, WHY_CALLS, call, NULL);
    return true;
}

/* ---- The GPU's work ------------------------------------------------------------------------- */

static void see_kernel(sweep *s, process_state *process, const why_event *event, double idle) {
    why_survey *survey = s->survey;
    why_shape *shape = *WHY_AT(s->trace->shapes, why_shape *, event->subject);
    why_name *name = why_name_at(s->trace, shape->key.name);
    const double seconds = 1e-9 * (double)(event->end - event->start);
    occupy(s, WHY_KERNELS, event, NULL);
    why_add_one(&survey->launches, seconds, 0);
    why_add_one(&shape->launches, seconds, 0);
    why_add_one(&name->launches, seconds, process->buffers.most_bytes);
    if (!name->main_shape || shape->launches.seconds > name->main_shape->launches.seconds)
        name->main_shape = shape;

    if (process->is_restarting)
        survey->waits.seconds += idle;
    if (seconds < why_tiny_kernel_seconds) {
        why_add_one(&survey->tiny, process->is_restarting ? 0 : idle, 0);
        why_add_one(&name->tiny_launches, seconds, 0);
    }
    if (process->has_loaded && event->start >= process->loaded_at) {
        why_add_one(&name->compilations, process->load_seconds, 0);
        process->load_seconds = 0;
        process->has_loaded = false;
    }
    process->download_count = 0;
    process->is_restarting = false;
    process->follows_kernel = true;
}

/* A pipeline that overlaps its copies also alternates them, but on different streams. */
static void find_round_trip(process_state *process, why_transfer *upload) {
    for (int i = 0; i < process->download_count; i++) {
        why_transfer *download = process->downloads[i];
        if (!download->is_in_round_trip && download->bytes == upload->bytes &&
            download->stream == upload->stream) {
            download->is_in_round_trip = upload->is_in_round_trip = true;
            return;
        }
    }
}

static void see_transfer(sweep *s, process_state *process, const why_event *event,
                         why_transfer *transfer) {
    if (transfer->direction != WHY_UP && transfer->direction != WHY_DOWN) {
        occupy(s, WHY_GPU_COPIES, event, NULL);
        return;
    }
    const bool is_down = transfer->direction == WHY_DOWN;
    occupy(s, is_down ? WHY_DOWNLOADS : WHY_UPLOADS, event, &transfer->seconds);
    s->survey->largest_copy[is_down] = fmax(s->survey->largest_copy[is_down], transfer->bytes);
    transfer->is_readback = is_down && process->follows_kernel && transfer->bytes <= READBACK_BYTES;
    process->follows_kernel = false;
    if (!is_down)
        find_round_trip(process, transfer);
    else if (!transfer->is_readback && process->download_count < RECENT_DOWNLOADS)
        process->downloads[process->download_count++] = transfer;
}

static bool see_work(sweep *s, const why_event *event) {
    end_step(s);
    const bool is_first = event->start == s->survey->first_work;
    /* Calls longer than that are doing something once, such as starting a library. */
    const double idle = is_first ? 0 : s->idle_steps + TAB_MIN(s->idle_calls, shortest_pause);
    double pause = is_first ? 0 : s->idle_pause;
    s->idle_calls = s->idle_steps = s->idle_pause = 0;
    s->blamed_idle += idle;
    process_state *process = &s->processes[event->process];
    if (event->type == WHY_KERNEL) {
        see_kernel(s, process, event, idle);
    } else {
        why_transfer *transfer = WHY_AT(s->trace->transfers, why_transfer, event->subject);
        see_transfer(s, process, event, transfer);
        transfer->lead_seconds = idle;
        /* The host's step in the middle of a round trip is a part of it. */
        if (transfer->is_in_round_trip) {
            transfer->lead_seconds += pause;
            s->blamed_idle += pause;
            pause = 0;
        }
    }
    return !pause || tab_append(&s->pauses, &pause, sizeof pause);
}

/* ---- The pass ------------------------------------------------------------------------------- */

static bool run_through(sweep *s) {
    const why_trace *trace = s->trace;
    const size_t calls = WHY_LENGTH(trace->calls, why_event);
    size_t next = 0;
    for (size_t i = 0; i <= WHY_LENGTH(trace->work, why_event); i++) {
        const why_event *work =
            i < WHY_LENGTH(trace->work, why_event) ? WHY_AT(trace->work, why_event, i) : NULL;
        const int64_t due = work ? work->start : trace->duration;
        for (; next < calls && WHY_AT(trace->calls, why_event, next)->start <= due; next++) {
            const why_event *call = WHY_AT(trace->calls, why_event, next);
            advance(s, call->start);
            RIO_TRY(see_call(s, call));
        }
        advance(s, due);
        RIO_TRY(!work || see_work(s, work));
    }
    return true;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The usual pause is the one that, with all that are longer cut to its length, gives the most time:
 * a loader's few long ones, rather than the many short ones of each step. No pause counts for more
 * than twice that, which leaves out imports and first uses. */
static void sum_pauses(sweep *s) {
    enum { LEAST_PAUSES = 8 };
    why_survey *survey = s->survey;
    const size_t count = WHY_LENGTH(s->pauses, double);
    double *pauses = (double *)s->pauses.data, most = 0;
    for (size_t i = 0; i < count; i++)
        survey->all_pause_seconds += pauses[i];
    if (count < LEAST_PAUSES)
        return;
    qsort(pauses, count, sizeof *pauses, compare_doubles);
    survey->usual_pause = pauses[count / 2];
    for (size_t i = count / 2; i + LEAST_PAUSES <= count; i++)
        if (pauses[i] * (double)(count - i) > most) {
            most = pauses[i] * (double)(count - i);
            survey->usual_pause = pauses[i];
        }
    for (size_t i = 0; i < count; i++) {
        survey->pauses.count += pauses[i] >= survey->usual_pause / 4;
        survey->pauses.seconds += fmin(pauses[i], 2 * survey->usual_pause);
    }
}

why_survey *why_take_survey(why_trace *trace) {
    const size_t count = WHY_LENGTH(trace->processes, why_process);
    why_survey *survey = calloc(1, sizeof *survey + 2 * count * sizeof(int64_t));
    sweep s = {trace, survey, calloc(count + 1, sizeof(process_state))};
    if (!survey || !s.processes) {
        free(survey);
        free(s.processes);
        return NULL;
    }
    survey->last_notice = memset(survey + 1, -1, 2 * count * sizeof(int64_t));
    survey->last_request = survey->last_notice + count;
    survey->first_work = trace->work.size ? WHY_AT(trace->work, why_event, 0)->start : 0;
    WHY_EACH(const why_event, work, trace->work) {
        survey->last_work = TAB_MAX(survey->last_work, work->end);
    }
    WHY_EACH(const why_process, process, trace->processes) {
        survey->dropped += (double)process->record.dropped;
    }
    const bool is_done = run_through(&s);
    for (size_t i = 0; i < count; i++)
        why_close_buffers(&s.processes[i].buffers, survey);
    sum_pauses(&s);
    const double *spent = survey->seconds;
    survey->steady_seconds = spent[WHY_KERNELS] + spent[WHY_UPLOADS] + spent[WHY_DOWNLOADS] +
                             spent[WHY_GPU_COPIES] + spent[WHY_STAGING_UP] +
                             spent[WHY_STAGING_DOWN] + s.blamed_idle + survey->pauses.seconds +
                             survey->reallocations.seconds;
    free(s.processes);
    free(s.pauses.data);
    if (is_done)
        return survey;
    free(survey);
    return NULL;
}
