/* Which launches the later runs of --inside look into: a typical one of each hot kernel. It reads
 * the processes' own files, which have the exact grids and the symbols that a trace lacks. */
#include "os/folders.h"
#include "records.h"
#include "sample.h"

static const double least_share = 0.1; /* Of the time of the longest. */

typedef struct launch {
    struct {
        uint32_t name, grid[3], block[3];
    } key;
    uint32_t correlation;
    uint64_t nanoseconds;
} launch;

typedef struct candidate {
    why_target target;
    double nanoseconds; /* Of all its launches. */
} candidate;

typedef struct planner {
    candidate best[WHY_MOST_TARGETS]; /* The longest first. */
    int count;
    tab_bytes launches, text, names; /* Of one process. The names are offsets into the text. */
    why_record record;
} planner;

static int compare_durations(const void *a, const void *b) {
    const uint64_t first = ((const launch *)a)->nanoseconds,
                   second = ((const launch *)b)->nanoseconds;
    return (first > second) - (first < second);
}

static int compare_launches(const void *a, const void *b) {
    const launch *first = a, *second = b;
    const int order = memcmp(&first->key, &second->key, sizeof first->key);
    return order ? order
                 : (first->correlation > second->correlation) -
                       (first->correlation < second->correlation);
}

/* The first that takes about the median time. */
static void choose_launch(launch *alike, size_t count, why_target *target) {
    qsort(alike, count, sizeof *alike, compare_durations);
    const uint64_t median = target->nanoseconds = alike[(count - 1) / 2].nanoseconds;
    qsort(alike, count, sizeof *alike, compare_launches);
    size_t i = 0;
    while (i + 1 < count && (alike[i].nanoseconds > median + median / 3 ||
                             alike[i].nanoseconds < median - median / 4))
        i++;
    target->earlier = i;
    memcpy(target->grid, alike->key.grid, sizeof target->grid);
    memcpy(target->block, alike->key.block, sizeof target->block);
}

static bool is_library(const char *symbol) {
    char *plain = why_demangle(symbol);
    const bool is_so = why_is_library(plain ? plain : symbol);
    free(plain);
    return is_so;
}

/* Of processes that run one kernel, that which gives it the most time decides. */
static void rank(planner *p, const candidate *c) {
    int place = 0;
    while (place < p->count && strcmp(p->best[place].target.symbol, c->target.symbol) != 0)
        place++;
    place -= place == WHY_MOST_TARGETS;
    if (place < p->count && p->best[place].nanoseconds >= c->nanoseconds)
        return;
    p->count += place == p->count;
    for (; place && p->best[place - 1].nanoseconds < c->nanoseconds; place--)
        p->best[place] = p->best[place - 1];
    p->best[place] = *c;
}

/* `first` to `end` are one kernel's launches, with those of one shape together. */
static void consider(planner *p, launch *first, const launch *end) {
    const char *symbol = p->text.data + *WHY_AT(p->names, size_t, first->key.name - 1);
    if (is_library(symbol))
        return;
    candidate c = {0};
    snprintf(c.target.symbol, sizeof c.target.symbol, "%s", symbol);
    double most = -1;
    for (launch *next = first; first < end; first = next) {
        double sum = 0;
        for (; next < end && !memcmp(&next->key, &first->key, sizeof first->key); next++)
            sum += (double)next->nanoseconds;
        if (sum > most)
            choose_launch(first, (size_t)(next - first), &c.target);
        most = TAB_MAX(most, sum);
        c.nanoseconds += sum;
    }
    if (1e-9 * (double)c.target.nanoseconds < why_shortest_target_seconds)
        return;
    rank(p, &c);
}

static bool read_launches(planner *p, FILE *part) {
    const why_kernel_record *kernel = &p->record.kernel;
    p->launches.size = p->text.size = p->names.size = 0;
    while (why_read_record(&(why_input){part}, &p->record) == WHY_GOT_RECORD) {
        const char *text = p->record.name.text;
        if (p->record.head.kind == WHY_RECORD_NAME)
            RIO_TRY(tab_append(&p->names, &p->text.size, sizeof(size_t)) &&
                    tab_append(&p->text, text, strlen(text) + 1));
        if (p->record.head.kind != WHY_RECORD_KERNEL || !kernel->name ||
            kernel->name > WHY_LENGTH(p->names, size_t))
            continue;
        launch each = {{kernel->name}, kernel->correlation, kernel->end - kernel->start};
        memcpy(each.key.grid, kernel->grid, sizeof each.key.grid);
        memcpy(each.key.block, kernel->block, sizeof each.key.block);
        RIO_TRY(tab_append(&p->launches, &each, sizeof each));
    }
    return true;
}

/* A file that cannot be read is reported when the trace is gathered. */
static bool add_part(void *user, const char *path, int error) {
    planner *p = user;
    FILE *part = error ? NULL : rl_open_stream(path);
    if (!part)
        return true;
    const bool is_read = read_launches(p, part);
    fclose(part);
    const size_t count = WHY_LENGTH(p->launches, launch);
    if (!is_read || !count)
        return is_read;
    launch *first = WHY_AT(p->launches, launch, 0);
    qsort(first, count, sizeof *first, compare_launches);
    for (launch *next = first, *end = first + count; first < end; first = next) {
        while (next < end && next->key.name == first->key.name)
            next++;
        consider(p, first, next);
    }
    return true;
}

bool why_choose_targets(const char *folder, why_plan *plan) {
    planner *p = calloc(1, sizeof *p);
    if (!p)
        return false;
    const bool is_read = rl_walk_folder(folder, add_part, p);
    const double least = least_share * p->best[0].nanoseconds;
    for (plan->count = 0; plan->count < p->count && p->best[plan->count].nanoseconds >= least;
         plan->count++)
        plan->targets[plan->count] = p->best[plan->count].target;
    free(p->launches.data);
    free(p->text.data);
    free(p->names.data);
    free(p);
    return is_read;
}

static bool is_unexplained(const why_trace *trace, const why_sample *sample,
                           const why_target *target) {
    why_model model;
    const why_sample_record *record = &sample->record;
    if (record->nanoseconds != target->nanoseconds ||
        memcmp(record->grid, target->grid, sizeof record->grid) != 0 ||
        !why_model_kernel(trace, why_name_at(trace, record->kernel), &model))
        return false;
    /* Counting can make a Numba program fail, and is untried on Triton. */
    return why_language_of(trace, sample) == WHY_IN_C &&
           model.seconds <= why_longest_counted_seconds && why_needs_counts(trace, &model);
}

bool why_keep_unexplained(why_trace *trace, why_plan *plan) {
    why_survey *survey = why_take_survey(trace);
    RIO_TRY(survey);
    free(survey);
    WHY_EACH(why_sample, sample, trace->samples) {
        RIO_TRY(why_complete_executions(sample));
    }
    const int count = plan->count;
    plan->count = 0;
    for (int i = 0; i < count && !plan->count; i++)
        WHY_EACH(why_sample, sample, trace->samples) {
            if (!plan->count && is_unexplained(trace, sample, &plan->targets[i]))
                plan->targets[plan->count++] = plan->targets[i];
        }
    return true;
}
