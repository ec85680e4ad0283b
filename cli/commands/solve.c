/* ridge solve */
#include "commands/matvec/vectors.h"
#include "commands/solve/plot.h"
#include "os/compat.h"
#include "os/files.h"
#include "os/process.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct solve_options {
    cli_number rtol;
    int64_t max_iter;
    ridge_type type;
    int method;
    const char *plot;
} solve_options;

#define FIELD(name) offsetof(solve_options, name)

static const cli_option option_table[] = {
    {"method", "cg|bicgstab", cli_parse_choice, FIELD(method),
     "bicgstab takes any square A (default: cg)"},
    {"rtol", "V", cli_parse_number, FIELD(rtol), "the wanted |B - A X| / |B| (default: 1e-8)"},
    {"max-iter", "N", cli_parse_count, FIELD(max_iter),
     "at most N iterations (default: 10 times the order)"},
    {"type", "f32|f64", cli_parse_type, FIELD(type), "the solution's type (default: f64)"},
    {"plot", "FILE", cli_parse_text, FIELD(plot), "draw the residual by iteration, as SVG"},
    {0},
};

typedef struct solve_call {
    ridge_solve_options options;
    ridge_solve_result *result;
    ridge_sparse sparse;
} solve_call;

static rio_output plot; /* A signal handler may look at it. */

static ridge_status call_sparse(ridge_context *context, const ridge_array *arrays,
                                const void *user) {
    const solve_call *call = user;
    return ridge_sparse_solve(context, &call->sparse, &arrays[0], &arrays[1], call->result,
                              &call->options);
}

static cli_status open_plot(const cli_session *session, const char *path) {
    rio_error error;
    rl_remove_on_signals(plot.temporary);
    if (!rio_open_output(path, &plot, &error))
        return CLI_FAIL(CLI_FAILED, "%s", error.message);
    if ((plot.is_stdout && (session->output.is_stdout || session->common.json)) ||
        (session->output.file && rio_is_same_output(&plot, &session->output)))
        return CLI_FAIL(CLI_USAGE, "the plot and the result cannot both go to '%s'", path);
    return CLI_DONE;
}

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
                         : result->outcome == RIDGE_SOLVE_BREAKDOWN
                             ? "BiCGSTAB broke down, so the matrix may be singular"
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
    solve_history history = {0};
    solve_call call = {{.size = sizeof call.options,
                        .rtol = given->rtol.value,
                        .max_iter = given->max_iter,
                        .method = given->method ? given->method - 1 : RIDGE_METHOD_CG,
                        .monitor = given->plot ? solve_record : NULL,
                        .monitor_user = &history},
                       &result,
                       operands->matrix.sparse};
    if (given->plot)
        CLI_TRY(open_plot(session, given->plot));
    /* The library refuses a matrix that is not square before it looks at x. */
    ridge_array x = {.ndim = 1, .shape = {a->ndim == 2 ? a->shape[0] : 0}};
    CLI_TRY(cli_allocate_vector(session, given->type ? given->type : RIDGE_F64, &x));
    if (call.sparse.format) {
        CLI_TRY(cli_prepare_repeats(session, &call.sparse, false));
        CLI_TRY(cli_run(session, &(cli_job){call_sparse, &call, 1, 1, {*b, x}}));
    } else {
        CLI_TRY(cli_run(session, &(cli_job){call_solve, &call, 2, 1, {*a, *b, x}}));
    }
    rio_error error;
    if (given->plot) {
        solve_draw(plot.file, &history, &call.options, &result);
        if (!rio_commit_output(&plot, &error))
            return CLI_FAIL(CLI_FAILED, "%s", error.message);
    }
    const bool converged = result.outcome == RIDGE_SOLVE_CONVERGED;
    const char *spared = converged ? NULL : spare_existing_output(session);
    CLI_TRY(cli_deliver_vector(session, &x,
                               json_pack("{sb sI so}", "converged", converged, "iterations",
                                         (json_int_t)result.iterations, "residual",
                                         cli_json_number(result.residual))));
    return conclude(session, &result, x.type, spared);
}

static cli_status run_solve(cli_session *session, const void *options) {
    const solve_options *given = options;
    if (given->rtol.given && !(given->rtol.value > 0 && isfinite(given->rtol.value)))
        return CLI_FAIL(CLI_USAGE, "--rtol takes a finite number above 0, such as 1e-8");
    /* So that --plot before an operand cannot overwrite that. */
    const char *extension = given->plot ? strrchr(rl_file_name(given->plot), '.') : NULL;
    if (extension && strcasecmp(extension, ".svg") != 0)
        return CLI_FAIL(CLI_USAGE, "--plot writes SVG; end the name in .svg");
    const cli_status status = cli_with_operands(session, solve, options);
    rio_discard_output(&plot);
    return status;
}

const cli_command cli_solve = {
    .name = "solve",
    .summary = "solve a dense or sparse linear system",
    .usage = "A B [-o X]",
    .description =
        "Solves A X = B with Jacobi scaling, by conjugate gradient if A is symmetric\n"
        "positive definite, or else with --method bicgstab. The residual is computed\n"
        "afresh from X at the end. An f32 X need meet the default --rtol only before it\n"
        "is rounded. Without convergence the exit status is 3, and X is the last iterate,\n"
        "unless that would replace a file.\n"
        "\n"
        "A, B and X are .npy, Matrix Market or text; - is standard input. A coordinate\n"
        "file or SciPy's .npz stays sparse. Without -o, X is printed.\n",
    .examples = "  echo 1 2 3 | ridge solve matrix.txt -\n"
                "  ridge solve stiffness.mtx loads.txt -o shifts.npy --rtol 1e-10 --json\n"
                "  ridge solve flow.npz b.npy -o x.npy --method bicgstab --plot residual.svg\n"
                "  ridge solve a.npy b.npy -o x.npy --device gpu --explain\n",
    .min_operands = 2,
    .max_operands = 2,
    .reads_files = true,
    .options = option_table,
    .options_size = sizeof(solve_options),
    .run = run_solve,
};
