/* Running a program under the tracer. */
#ifndef RIDGE_CLI_WHY_LAUNCH_H
#define RIDGE_CLI_WHY_LAUNCH_H

#include "cli.h"
#include "format.h"

/* Runs the session's operands, and writes their trace to `trace`. Sets *run once the program has
 * ended, whatever its status. To look `inside` its kernels, it runs them again. */
cli_status why_record_program(cli_session *session, bool inside, FILE *trace, why_run_record *run);

#endif
