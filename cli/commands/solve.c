/* ridge solve */
#include "commands/matvec/vectors.h"
#include "os/files.h"

#include <inttypes.h>
#include <math.h>

typedef struct solve_options {
    cli_number rtol;
    int64_t max_iter;
    ridge_type type;
} solve_options;

#define FIELD(name) offsetof(solve_options, name)

static const cli_option option_table[] = {
    {"rtol", "V", cli_parse_number, FIELD(rtol), "the wanted |B - A X| / |B| (default: 1e-8)"},
    {"max-iter", "N", cli_parse_count, FIELD(max_iter),
     "at most N iterations (default: 10 times the order)"},
    {"type", "f32|f64", cli_parse_type, FIELD(type), "the solution's type (default: f64)"},
    {0},
};

typedef struct solve_call {
    ridge_solve_options options;
    ridge_solve_result *result;
} solve_call;

static ridge_status call_solve(ridge_context *context, const ridge_array *arrays,
                               const void *user) {
    const solve_call *call = user;
    return ridge_solve(context, &arrays[0], &arrays[1], &arrays[2], call->result, &call->options);
}

/* Gives up the output if it would replace a file, and returns that file's name; or else NULL. */
static const char *spare_existing_output(cli_session *session) {
    const char *path = session->common.output;
    if (!session->output.temporary[0] || !rl_stat(session->output.target, &(rl_file_info){0}))
        return NULL;
    rio_discard_output(&session->output);
    session->common.output = NULL;
    session->format = NULL;
    return path;
}

static cli_status conclude(const cli_session *session, const ridge_solve_result *result,
                           ridge_type type, const char *spared) {
    const char *plural = result->iterations == 1 ? "" : "s";
    if (result->outcome == RIDGE_SOLVE_CONVERGED) {
        if (!session->common.json)
            cli_say("note: converged in %" PRId64 " iteration%s; the relative residual is %.3g",
                    result->iterations, plural, result->residual);
        return CLI_DONE;
    }
    const char *advice = result->outcome == RIDGE_SOLVE_ITERATION_LIMIT ? "raise --max-iter"
                         : type == RIDGE_F32
                             ? "rounding allows no less, so use --type f64 or raise --rtol"
                             : "rounding allows no less, so raise --rtol";
    return CLI_FAIL(CLI_UNDEFINED,
                    "no convergence: the relative residual is %.3g after %" PRId64
                    " iteration%s, and %s %s; %s",
                    result->residual, result->iterations, plural, spared ? spared : "the output",
                    spared ? "is left as it was" : "is the last iterate", advice);
}

static cli_status solve(cli_session *session, const cli_operands *operands, const void *user) {
    const solve_options *given = user;
    const ridge_array *a = &operands->matrix.view, *b = &operands->vector.view;
    ridge_solve_result result = {.size = sizeof result};
    const solve_call call = {{sizeof call.options, given->rtol.value, given->max_iter}, &result};
    /* The library refuses a matrix that is not square before it looks at x. */
    ridge_array x = {.ndim = 1, .shape = {a->ndim == 2 ? a->shape[0] : 0}};
    CLI_TRY(cli_allocate_vector(session, given->type ? given->type : RIDGE_F64, &x));
    CLI_TRY(cli_run(session, &(cli_job){call_solve, &call, 2, 1, {*a, *b, x}}));
    const bool converged = result.outcome == RIDGE_SOLVE_CONVERGED;
    const char *spared = converged ? NULL : spare_existing_output(session);
    CLI_TRY(cli_deliver_vector(session, &x,
                               json_pack("{sb sI so}", "converged", converged, "iterations",
                                         (json_int_t)result.iterations, "residual",
                                         cli_json_number(result.residual))));
    return conclude(session, &result, x.type, spared);
}

static cli_status run_solve(cli_session *session, const void *options) {
    const cli_number rtol = ((const solve_options *)options)->rtol;
    if (rtol.given && !(rtol.value > 0 && isfinite(rtol.value)))
        return CLI_FAIL(CLI_USAGE, "--rtol takes a finite number above 0, such as 1e-8");
    return cli_with_operands(session, solve, options);
}

const cli_command cli_solve = {
    .name = "solve",
    .summary = "solve a symmetric positive definite system",
    .usage = "A B [-o X]",
    .description =
        "Solves A X = B by conjugate gradient with Jacobi scaling, on one device. The\n"
        "residual is computed afresh from X at the end. An f32 X need meet the default\n"
        "--rtol only before it is rounded. Without convergence the exit status is 3, and\n"
        "X is the last iterate, unless that would replace a file.\n"
        "\n"
        "A, B and X are .npy, Matrix Market or text; - is standard input. Without -o, X\n"
        "is printed.\n",
    .examples = "  echo 1 2 3 | ridge solve matrix.txt -\n"
                "  ridge solve stiffness.mtx loads.txt -o shifts.npy --rtol 1e-10 --json\n"
                "  ridge solve a.npy b.npy -o x.npy --device gpu --explain\n",
    .min_operands = 2,
    .max_operands = 2,
    .options = option_table,
    .options_size = sizeof(solve_options),
    .run = run_solve,
};
