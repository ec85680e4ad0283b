#include "commands/why/work.h"

#include "os/compat.h"
#include "why.h"

#include <string.h>

/* "bytes=N" or "flops=N", once each. */
static bool take_amount(const char *text, size_t length, why_work *work) {
    enum { KEY_BYTES = sizeof "bytes=" - 1 };
    double *amount = !strncasecmp(text, "bytes=", KEY_BYTES)   ? &work->bytes
                     : !strncasecmp(text, "flops=", KEY_BYTES) ? &work->flops
                                                               : NULL;
    return amount && !*amount && !rio_parse_double(text + KEY_BYTES, length - KEY_BYTES, amount) &&
           *amount >= 0 && *amount < 1e30;
}

cli_status why_parse_work(const cli_option *option, const char *text, void *field) {
    why_options *options = field;
    if (options->work_count == WHY_MOST_WORK)
        return CLI_FAIL(CLI_USAGE, "--work can be given at most %d times", WHY_MOST_WORK);
    why_work *work = &options->work[options->work_count++];
    /* A kernel's name may have colons of its own. */
    const char *at = strrchr(text, ':');
    bool is_valid = at && at > text && (size_t)(at - text) < sizeof work->kernel;
    if (is_valid)
        memcpy(work->kernel, text, (size_t)(at - text));
    while (is_valid && *at) {
        at += 1 + strspn(at + 1, " ");
        const size_t length = strcspn(at, ",");
        is_valid = take_amount(at, length, work);
        at += length;
    }
    if (is_valid && (work->bytes >= 1 || work->flops >= 1))
        return CLI_DONE;
    return CLI_FAIL(CLI_USAGE, "--work takes %s, such as blur:bytes=3.4e7,flops=2e8, not '%s'",
                    option->value, text);
}
