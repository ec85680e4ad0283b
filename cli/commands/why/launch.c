#include "commands/why/launch.h"

#include "io/table/bytes.h"
#include "os/environment.h"
#include "os/folders.h"
#include "os/process.h"
#include "os/streams.h"
#include "why.h"

#define INJECTION_VARIABLE "CUDA_INJECTION64_PATH"

static cli_status find_tracer(char path[RL_PATH_MAX]) {
    char own[RL_PATH_MAX] = "";
    char *slash = rl_program_path(own) ? strrchr(own, '/') : NULL;
    static const char *const places[] = {".", TRACER_FOLDER};
    for (size_t i = 0; slash && i < CLI_COUNT(places); i++) {
        char guess[2 * RL_PATH_MAX];
        snprintf(guess, sizeof guess, "%.*s/%s/" TRACER_NAME, (int)(slash - own), own, places[i]);
        if (rl_real_path(guess, path))
            return CLI_DONE;
    }
    return CLI_FAIL(CLI_FAILED, TRACER_NAME " is missing, so only --trace works; build Ridgeline "
                                            "where the CUDA toolkit has CUPTI's headers");
}

static cli_status run_program(char **words, why_run_record *run) {
    rl_child child;
    const uint64_t start = rl_nanoseconds();
    const int error = rl_run_child(words, &child);
    if (error)
        return CLI_FAIL(CLI_FAILED, "%s: cannot run: %s", words[0], strerror(error));
    *run = (why_run_record){.start = start,
                            .end = rl_nanoseconds(),
                            .pid = child.id,
                            .exit_status = child.exit_status,
                            .signal = (uint32_t)child.signal};
    return CLI_DONE;
}

/* Measuring takes seconds, which someone who has pressed Ctrl+C does not want to wait. */
static const ridge_machine *find_machine(void *user) {
    static ridge_machine machine = {.size = sizeof machine};
    cli_session *session = user;
    const bool is_found = rl_was_interrupted() ? !ridge_get_machine(session->context, &machine)
                                               : !cli_measured_machine(session, false, &machine);
    cli_set_stage(NULL);
    return is_found ? &machine : NULL;
}

/* Where the processes leave their records. The second is "" without --inside. */
typedef struct folders {
    char first[RL_PATH_MAX], later[RL_PATH_MAX];
} folders;

typedef struct program {
    char **words;
    int64_t input_position;
    why_recording recording;
} program;

static cli_status gather(const program *p, FILE *trace) {
    rio_error error;
    return why_gather(&p->recording, trace, &error) ? CLI_DONE
                                                    : CLI_FAIL(CLI_FAILED, "%s", error.message);
}

/* `variable` tells the tracer what to do with the plan's launches. */
static cli_status run_again(program *p, const why_plan *plan, const char *variable) {
    char path[2 * RL_PATH_MAX];
    snprintf(path, sizeof path, "%s/.plan", p->recording.second_folder);
    rio_error error;
    if (!rl_replace_file(path, &(rl_file_part){plan->targets, plan->count * sizeof *plan->targets},
                         1) &&
        !rio_temporary_failed((rio_place){"why", &error}))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    if (!rl_set_variable(WHY_FOLDER_VARIABLE, p->recording.second_folder) ||
        !rl_set_variable(variable, path))
        return CLI_FAIL(CLI_FAILED, "out of memory");
    why_run_record *run = &p->recording.run;
    rl_child child;
    const bool is_alike = !rl_repeat_child(p->words, p->input_position, &child) &&
                          (uint32_t)child.exit_status == run->exit_status;
    run->second_run = is_alike ? WHY_RAN_AGAIN : WHY_ENDED_OTHERWISE;
    rl_set_variable(variable, NULL);
    return CLI_DONE;
}

static const ridge_machine *no_machine(void *unused) {
    (void)unused;
    return NULL;
}

/* Judges the runs so far, with `scratch` for their trace. The card's nominal roofs do for this. */
static cli_status keep_unexplained(program p, FILE *scratch, why_plan *plan) {
    p.recording.machine = no_machine;
    CLI_TRY(gather(&p, scratch));
    rewind(scratch);
    rio_error error;
    why_trace *trace = why_read(scratch, "the trace", &error);
    const bool is_judged = trace && why_keep_unexplained(trace, plan);
    why_free(trace);
    if (!is_judged)
        return CLI_FAIL(CLI_FAILED, "%s", trace ? "out of memory" : error.message);
    if (!rl_empty_file(scratch) && !rio_temporary_failed((rio_place){"why", &error}))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    return CLI_DONE;
}

/* The driver serves one tool in the life of a process, so accesses and counts need a run each. */
static cli_status look_inside(program *p, FILE *scratch) {
    static why_plan plan;
    why_run_record *run = &p->recording.run;
    run->second_run = WHY_INTERRUPTED;
    if (rl_was_interrupted())
        return CLI_DONE;
    if (!why_choose_targets(p->recording.folder, &plan))
        return CLI_FAIL(CLI_FAILED, "out of memory");
    run->second_run = WHY_NO_TARGETS;
    if (!plan.count)
        return CLI_DONE;
    CLI_TRY(run_again(p, &plan, WHY_ACCESSES_VARIABLE));
    if (run->second_run != WHY_RAN_AGAIN || rl_was_interrupted())
        return CLI_DONE;
    CLI_TRY(keep_unexplained(*p, scratch, &plan));
    return plan.count ? run_again(p, &plan, WHY_COUNTS_VARIABLE) : CLI_DONE;
}

static cli_status record_in(cli_session *session, char **words, const folders *in, FILE *trace,
                            why_run_record *run) {
    char tracer[RL_PATH_MAX];
    CLI_TRY(find_tracer(tracer));
    if (!rl_set_path_variable(INJECTION_VARIABLE, tracer) ||
        !rl_set_variable(WHY_FOLDER_VARIABLE, in->first))
        return CLI_FAIL(CLI_FAILED, "out of memory");
    const int64_t input_position = rl_file_position(rl_file_of(stdin));
    CLI_TRY(run_program(words, run));

    char *command = rl_command_line(words);
    if (!command)
        return CLI_FAIL(CLI_FAILED, "out of memory");
    program p = {words,
                 input_position,
                 {in->first, command, *in->later ? in->later : NULL, *run, find_machine, session}};
    cli_status status = *in->later ? look_inside(&p, trace) : CLI_DONE;
    rl_set_variable(INJECTION_VARIABLE, NULL); /* Measuring starts CUDA in this process. */
    if (!status)
        status = gather(&p, trace);
    free(command);
    return status;
}

/* The path is absolute, because the program may change its folder. */
static cli_status make_folder(char folder[RL_PATH_MAX]) {
    if (rl_make_temporary_folder("ridge-why-", folder))
        return CLI_DONE;
    rio_error error;
    rio_temporary_failed((rio_place){"why", &error});
    return CLI_FAIL(CLI_FAILED, "%s", error.message);
}

cli_status why_record_program(cli_session *session, bool inside, FILE *trace, why_run_record *run) {
    const char *other = rl_variable(INJECTION_VARIABLE);
    if (other && *other)
        return CLI_FAIL(
            CLI_FAILED,
            "another profiler is attached: " INJECTION_VARIABLE " is %s; run without it", other);
    folders in = {0};
    CLI_TRY(make_folder(in.first));
    if (inside && make_folder(in.later)) {
        rl_remove_folder(in.first);
        return CLI_FAILED;
    }
    rl_start_passing_signals();

    /* The operands lie in argv, over words that are done with. */
    session->operands[session->operand_count] = NULL;
    const cli_status status = record_in(session, session->operands, &in, trace, run);
    rl_remove_folder(in.first);
    if (inside)
        rl_remove_folder(in.later);
    rl_stop_passing_signals();
    return status;
}
