/* What `ridge` does when a signal ends it. */
#ifndef RIDGE_CLI_SIGNALS_H
#define RIDGE_CLI_SIGNALS_H

/* From now on, an interrupt or a failed read removes the file that `path` then names, if any. */
void cli_remove_on_signals(const char *path);

/* Makes a read past the end of a mapped input that has shrunk, on any thread, an ordinary error. */
void cli_catch_shortened_inputs(void);

#endif
