#include "os/compat.h"

#include <locale.h>
#include <stdlib.h>

double rl_strtod(const char *text, char **end) {
    /* This locale is built in, so it needs no memory and cannot fail. */
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}
