/* ridge tune */
#include "commands/tune/trial.h"
#include "os/compat.h"

#include <inttypes.h>
#include <limits.h>

typedef struct tune_options {
    bool reset;
    bench_sizes sizes;
} tune_options;

#define FIELD(name) offsetof(tune_options, name)

static const cli_option option_table[] = {
    {"reset", NULL, cli_parse_flag, FIELD(reset), "restore the defaults instead"},
    {"elements", "N[,N...]", bench_parse_sizes, FIELD(sizes),
     "tune at these sizes (default: 16 MB and 256 MB)"},
    {0},
};

/* False past the last knob. */
static bool get_knob(const cli_session *session, int64_t index, ridge_knob *knob) {
    knob->size = sizeof *knob;
    return !ridge_get_knob(session->context, index, knob) && knob->name;
}

static bool is_selected(const cli_session *session, const ridge_knob *knob) {
    const ridge_device device = cli_settings(session).device;
    bool is_named = !session->operand_count || !*knob->operation;
    for (int i = 0; i < session->operand_count; i++)
        is_named |= !strcasecmp(session->operands[i], knob->operation);
    return is_named && (!device || device == knob->device);
}

static const char *verdict(const tune_choice *choice, const tune_choice *winner) {
    return choice == winner     ? "kept"
           : choice->failure[0] ? "failed"
           : choice->loses      ? "slower"
           : choice->wins       ? "faster"
                                : "within noise";
}

static json_t *trial_record(const tune_trial *trial, const tune_choice *winner, int64_t value) {
    const ridge_knob *knob = &trial->knob;
    json_t *tried = json_array();
    for (const tune_choice *c = trial->choices; c < trial->choices + trial->count; c++) {
        json_t *record = c->failure[0]
                             ? json_pack("{sI ss so}", "value", (json_int_t)c->value, "verdict",
                                         verdict(c, winner), "failure", cli_json_text(c->failure))
                             : json_pack("{sI ss sf sf sf}", "value", (json_int_t)c->value,
                                         "verdict", verdict(c, winner), "best", c->best, "worst",
                                         c->worst, "noise", c->noise);
        if (json_array_append_new(tried, record)) {
            json_decref(tried);
            return NULL;
        }
    }
    return json_pack("{ss ss ss sI sI sI si so}", "knob", knob->name, "operation", knob->operation,
                     "device", knob->device == RIDGE_DEVICE_GPU ? "gpu" : "cpu", "default",
                     (json_int_t)knob->default_value, "previous", (json_int_t)knob->value, "value",
                     (json_int_t)value, "workloads", trial->workloads, "tried", tried);
}

static cli_status print_trial(const tune_trial *trial, const tune_choice *winner) {
    const ridge_knob *knob = &trial->knob;
    CLI_TRY(cli_print("%s: time against the default, %" PRId64 ", on %d workload%s", knob->name,
                      knob->default_value, trial->workloads, trial->workloads > 1 ? "s" : ""));
    for (const tune_choice *c = trial->choices; c < trial->choices + trial->count; c++)
        CLI_TRY(c->failure[0]
                    ? cli_print("%8" PRId64 "  failed: %s", c->value, c->failure)
                    : cli_print("%8" PRId64 "  %+6.1f%% to %+6.1f%%  noise up to %4.1f%%  %s",
                                c->value, 100 * (c->best - 1), 100 * (c->worst - 1), 100 * c->noise,
                                verdict(c, winner)));
    return CLI_DONE;
}

/* Later knobs are tried with what this one keeps. */
static cli_status tune_knob(cli_session *session, const tune_options *options,
                            const ridge_knob *knob) {
    tune_trial trial = {*knob};
    cli_set_stage(knob->name);
    CLI_TRY(tune_try(session, &options->sizes, &trial));
    const tune_choice *winner = tune_winner(&trial);
    const int64_t value = winner            ? winner->value
                          : trial.workloads ? knob->default_value
                                            : knob->value;
    CLI_TRY(cli_check(session, ridge_set_knob(session->context, knob->name, value)));
    if (!trial.workloads) {
        cli_say("note: no workload could try %s, so it stays as it was", knob->name);
        return CLI_DONE;
    }
    return session->common.json ? cli_print_json(trial_record(&trial, winner, value))
                                : print_trial(&trial, winner);
}

static cli_status reset_knob(const cli_session *session, const ridge_knob *knob) {
    CLI_TRY(cli_check(session, ridge_set_knob(session->context, knob->name, knob->default_value)));
    const tune_trial untried = {*knob};
    return session->common.json ? cli_print_json(trial_record(&untried, NULL, knob->default_value))
                                : CLI_DONE;
}

static cli_status print_summary(const cli_session *session) {
    ridge_machine machine = {.size = sizeof machine};
    CLI_TRY(cli_check(session, ridge_get_machine(session->context, &machine)));
    int tuned = 0;
    ridge_knob knob;
    for (int64_t i = 0; get_knob(session, i, &knob); i++)
        if (knob.value != knob.default_value) {
            tuned++;
            CLI_TRY(cli_print("%s is %" PRId64 " instead of %" PRId64 ".", knob.name, knob.value,
                              knob.default_value));
        }
    return cli_print("Every %sknob has its default. Saved in %s", tuned ? "other " : "",
                     machine.profile_path);
}

static cli_status run_tune(cli_session *session, const void *given) {
    const tune_options *options = given;
    CLI_TRY(bench_check_common(session));
    bool has_gpu = false;
    if (!options->reset) {
        ridge_machine machine;
        CLI_TRY(cli_measured_machine(session, false, &machine));
        /* A profile that cannot be written should not cost a whole run to find. */
        CLI_TRY(cli_check(session, ridge_save_profile(session->context)));
        CLI_TRY(bench_find_gpu(session, "skipping the GPU's knobs", &has_gpu));
    }
    ridge_knob knob;
    for (int64_t i = 0; get_knob(session, i, &knob); i++) {
        if (!is_selected(session, &knob))
            continue;
        if (options->reset)
            CLI_TRY(reset_knob(session, &knob));
        else if (has_gpu || knob.device != RIDGE_DEVICE_GPU)
            CLI_TRY(tune_knob(session, options, &knob));
    }
    cli_set_stage(NULL);
    CLI_TRY(cli_check(session, ridge_save_profile(session->context)));
    return session->common.json ? CLI_DONE : print_summary(session);
}

const cli_command cli_tune = {
    .name = "tune",
    .summary = "try launch shapes and tile sizes, and keep the best",
    .usage = "[OP...] [--reset]",
    .description =
        "Tries each of the library's knobs on the workloads of ridge bench, checking the\n"
        "outputs. A value goes into this machine's profile only if it beats the default\n"
        "by more than the noise and slows no workload. Knobs never change results.\n"
        "--device limits the knobs, and --repeat sets the number of rounds.\n",
    .examples = "  ridge tune\n"
                "  ridge tune conv --device gpu --elements 1690000\n"
                "  ridge tune --reset\n",
    .max_operands = INT_MAX,
    .options = option_table,
    .options_size = sizeof(tune_options),
    .run = run_tune,
};
