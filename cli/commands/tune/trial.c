#include "commands/tune/trial.h"

#include "os/memory.h"

#include <string.h>

/* The default runs first and last. The gap between the two is a part of the noise. */
enum { LEAST_ROUNDS = 7, ROUNDS = 21, DEFAULTS = 2 };
static const double least_noise = 0.03;
/* However noisy a workload is, a choice that seems to lose this much there is not worth the risk.
 */
static const double most_loss = 0.1;

static void judge(tune_choice *choice, const bench_entry *entry, const bench_entry *first,
                  const bench_entry *last) {
    if (entry->status) {
        if (!choice->failure[0])
            snprintf(choice->failure, sizeof choice->failure, "%s", entry->failure);
        return;
    }
    const double usual = (first->seconds + last->seconds) / 2, ratio = entry->seconds / usual;
    const double gap = fabs(first->seconds - last->seconds) / usual;
    const double spread = fmax(entry->spread, fmax(first->spread, last->spread));
    const double noise = fmax(least_noise, gap + spread);
    choice->best = fmin(choice->best, ratio);
    choice->worst = fmax(choice->worst, ratio);
    choice->log_sum += log(ratio);
    choice->noise = fmax(choice->noise, noise);
    choice->wins |= ratio * (1 + noise) < 1;
    choice->loses |= ratio > 1 + fmin(noise, most_loss);
}

static cli_status race(const cli_session *session, bench_workload *work, tune_trial *trial) {
    const ridge_knob *knob = &trial->knob;
    const int count = trial->count + DEFAULTS;
    bench_entry entries[TUNE_MAX_CHOICES + DEFAULTS];
    const bench_entry *first = entries, *last = entries + count - 1;
    for (int i = 0; i < count; i++)
        entries[i] = (bench_entry){knob->device, knob->memory, knob->name, knob->default_value};
    for (int i = 0; i < trial->count; i++)
        entries[1 + i].value = trial->choices[i].value;
    CLI_TRY(bench_create(session, work));
    bench_race(session, work, entries, count, LEAST_ROUNDS, ROUNDS);

    const bench_entry *usual = first->status ? first : last;
    if (bench_was_unable(usual))
        return CLI_DONE;
    if (usual->status)
        return CLI_FAIL(CLI_FAILED, "%s %s with the default %s: %s", work->operation->name,
                        bench_shape_words(&work->shape).text, knob->name, usual->failure);
    trial->workloads++;
    for (int i = 0; i < trial->count; i++)
        judge(&trial->choices[i], &entries[1 + i], first, last);
    return CLI_DONE;
}

static cli_status try_workload(const cli_session *session, bench_workload work, tune_trial *trial) {
    const cli_status status = race(session, &work, trial);
    bench_release(&work);
    return status;
}

static int64_t elements_in(const cli_session *session, const bench_operation *operation,
                           double bytes) {
    static const int64_t elements = 1000000;
    const bench_workload work = bench_default(session, operation, elements);
    return llround(fmin(bytes, rl_available_memory() / 4) * (double)elements / bench_bytes(&work));
}

static cli_status try_operation(const cli_session *session, const bench_operation *operation,
                                bench_sizes sizes, tune_trial *trial) {
    /* One size that large caches hold, and one that they do not. */
    if (!sizes.count)
        sizes = (bench_sizes){
            2, {elements_in(session, operation, 16e6), elements_in(session, operation, 256e6)}};
    for (int i = 0; i < sizes.count; i++)
        CLI_TRY(try_workload(session, bench_default(session, operation, sizes.elements[i]), trial));

    /* An operation's own knob also meets its other precision, and a small kernel. */
    bench_workload other = bench_default(session, operation, sizes.elements[sizes.count - 1]);
    other.type = other.type == RIDGE_F32 ? RIDGE_F64 : RIDGE_F32;
    other.kernel /= 3;
    if (!*trial->knob.operation || !bench_takes_type(operation, other.type))
        return CLI_DONE;
    return try_workload(session, other, trial);
}

/* A knob that all operations share must not slow those that were not named. */
static bool affects(const cli_session *session, const ridge_knob *knob,
                    const bench_operation *operation) {
    const bool is_selected = bench_is_selected(session, operation);
    if (*knob->operation)
        return is_selected && !strcmp(knob->operation, operation->name);
    return operation->is_representative || (is_selected && session->operand_count);
}

cli_status tune_try(const cli_session *session, const bench_sizes *sizes, tune_trial *trial) {
    const ridge_knob *knob = &trial->knob;
    for (int64_t i = 0; i < knob->choice_count && trial->count < TUNE_MAX_CHOICES; i++)
        if (knob->choices[i] != knob->default_value)
            trial->choices[trial->count++] = (tune_choice){knob->choices[i], .best = INFINITY};
    for (size_t i = 0; bench_operations[i]; i++)
        if (affects(session, knob, bench_operations[i]))
            CLI_TRY(try_operation(session, bench_operations[i], *sizes, trial));
    return CLI_DONE;
}

const tune_choice *tune_winner(const tune_trial *trial) {
    const tune_choice *winner = NULL;
    for (const tune_choice *c = trial->choices; c < trial->choices + trial->count; c++)
        if (c->wins && !c->loses && !c->failure[0] && c->log_sum < (winner ? winner->log_sum : 0))
            winner = c;
    return winner;
}
