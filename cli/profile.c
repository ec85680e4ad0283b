/* The machine's profile, for the commands that need measured roofs. */
#include "cli.h"

cli_status cli_measured_machine(cli_session *session, bool again, ridge_machine *machine) {
    ridge_context *context = session->context;
    *machine = (ridge_machine){.size = sizeof *machine};
    CLI_TRY(cli_check(session, ridge_get_machine(context, machine)));
    if (machine->is_measured && !again)
        return CLI_DONE;
    const ridge_settings settings = cli_settings(session);
    CLI_TRY(cli_check(session, ridge_configure(context, &settings)));
    cli_set_stage("measuring this machine");
    CLI_TRY(cli_check(session, ridge_measure_machine(context)));
    cli_set_stage(NULL);
    if (ridge_save_profile(context))
        cli_say("note: the measurements were not kept: %s", ridge_message(context));
    return cli_check(session, ridge_get_machine(context, machine));
}
