/* The values that options take. */
#include "cli.h"
#include "os/compat.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static cli_status refuse(const cli_option *option, const char *text, const char *expected) {
    return CLI_FAIL(CLI_USAGE, "--%s takes %s, not '%s'", option->name, expected, text);
}

cli_status cli_parse_flag(const cli_option *option, const char *text, void *field) {
    (void)option;
    (void)text;
    *(bool *)field = true;
    return CLI_DONE;
}

cli_status cli_parse_text(const cli_option *option, const char *text, void *field) {
    *(const char **)field = text;
    return *text ? CLI_DONE : refuse(option, text, option->value);
}

cli_status cli_parse_choice(const cli_option *option, const char *text, void *field) {
    int number = 1;
    for (const char *choice = option->value; *choice; number++) {
        const size_t length = strcspn(choice, "|");
        if (length == strlen(text) && !strncasecmp(choice, text, length)) {
            *(int *)field = number;
            return CLI_DONE;
        }
        choice += length + (choice[length] == '|');
    }
    return refuse(option, text, option->value);
}

cli_status cli_parse_border(const cli_option *option, const char *text, void *field) {
    if (!strcasecmp(text, "reflect"))
        return CLI_FAIL(
            CLI_USAGE,
            "--%s reflect means different things in different tools; use symmetric "
            "(ba|abc, the reflect of SciPy and OpenCV) or mirror (cb|abc, that of NumPy "
            "and PyTorch)",
            option->name);
    CLI_TRY(cli_parse_choice(option, text, &(int){0}));
    *(ridge_border *)field = rl_border_named(text);
    return CLI_DONE;
}

cli_status cli_parse_type(const cli_option *option, const char *text, void *field) {
    CLI_TRY(cli_parse_choice(option, text, &(int){0}));
    *(ridge_type *)field = rl_type_named(text);
    return CLI_DONE;
}

/* Reads digits and the blanks around them, and advances *text. */
static bool take_whole_number(const char **text, int64_t *value) {
    const char *digits = *text + strspn(*text, " ");
    char *end;
    errno = 0;
    *value = strtoll(digits, &end, 10);
    *text = end + strspn(end, " ");
    return isdigit((unsigned char)*digits) && !errno;
}

cli_status cli_parse_count(const cli_option *option, const char *text, void *field) {
    int64_t *count = field;
    const char *rest = text;
    if (!take_whole_number(&rest, count) || *rest || *count < 1)
        return refuse(option, text, "a whole number from 1");
    return CLI_DONE;
}

cli_status cli_parse_whole(const cli_option *option, const char *text, void *field) {
    const char *rest = text;
    if (!take_whole_number(&rest, field) || *rest)
        return refuse(option, text, "a whole number from 0");
    return CLI_DONE;
}

cli_status cli_parse_number(const cli_option *option, const char *text, void *field) {
    cli_number *number = field;
    number->given = !rio_parse_double(text, strlen(text), &number->value);
    return number->given ? CLI_DONE : refuse(option, text, "a number such as -1.5");
}

cli_status cli_parse_size(const cli_option *option, const char *text, void *field) {
    static const char prefixes[] = "KMGT";
    const size_t digits = strspn(text, "0123456789.");
    const char *unit = text + digits;
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    unit += prefix != NULL;
    const bool known_unit = !*unit || !strcasecmp(unit, "B") || (prefix && !strcasecmp(unit, "iB"));
    double bytes = 0;
    if (known_unit && !rio_parse_double(text, digits, &bytes) && prefix)
        bytes = ldexp(bytes, 10 * (int)(prefix - prefixes + 1));
    if (bytes < 1 || bytes >= 0x1p63)
        return refuse(option, text, "a size such as 512M or 2G");
    *(int64_t *)field = (int64_t)bytes;
    return CLI_DONE;
}
