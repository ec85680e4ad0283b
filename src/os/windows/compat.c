#include "os/compat.h"

#include "os/threads.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>

static _locale_t plain;

static void open_locale(void) {
    plain = _create_locale(LC_ALL, "C");
}

double rl_strtod(const char *text, char **end) {
    static rl_once once = RL_ONCE_INIT;
    rl_call_once(&once, open_locale);
    return _strtod_l(text, end, plain);
}

void *memmem(const void *bytes, size_t size, const void *wanted, size_t wanted_size) {
    for (const char *at = bytes; size >= wanted_size; at++, size--)
        if (!wanted_size || (*at == *(const char *)wanted && !memcmp(at, wanted, wanted_size)))
            return (void *)at;
    return NULL;
}

void *memrchr(const void *bytes, int wanted, size_t size) {
    while (size--)
        if (((const char *)bytes)[size] == (char)wanted)
            return (char *)bytes + size;
    return NULL;
}

void *reallocarray(void *block, size_t count, size_t size) {
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes))
        return realloc(block, bytes);
    errno = ENOMEM;
    return NULL;
}

char *stpcpy(char *target, const char *text) {
    const size_t length = strlen(text);
    return (char *)memcpy(target, text, length + 1) + length;
}

char *strcasestr(const char *text, const char *wanted) {
    for (const size_t length = strlen(wanted); strncasecmp(text, wanted, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

char *strchrnul(const char *text, int wanted) {
    const char *found = strchr(text, wanted);
    return (char *)(found ? found : text + strlen(text));
}

char *strndup(const char *text, size_t most) {
    const size_t length = strnlen(text, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *strsep(char **rest, const char *separators) {
    char *word = *rest;
    if (word && (*rest = strpbrk(word, separators)))
        *(*rest)++ = '\0';
    return word;
}

/* By bytes, but of two numbers without a leading 0 the longer is the greater. */
int strverscmp(const char *a, const char *b) {
    size_t differs = 0, start = 0;
    for (; a[differs] && a[differs] == b[differs]; differs++)
        if (!isdigit((unsigned char)a[differs]))
            start = differs + 1;
    const size_t a_digits = strspn(a + start, "0123456789");
    const size_t b_digits = strspn(b + start, "0123456789");
    if (a_digits && b_digits && a_digits != b_digits && a[start] != '0' && b[start] != '0')
        return a_digits < b_digits ? -1 : 1;
    return (unsigned char)a[differs] - (unsigned char)b[differs];
}

/* The calendar repeats after 400 years, weekdays too, so any time can be moved into range. */
static const int64_t era_seconds = 146097 * (int64_t)86400, era_months = 400 * (int64_t)12;

static int64_t eras_in(int64_t value, int64_t era) {
    return value / era - (value % era < 0);
}

struct tm *gmtime_r(const time_t *seconds, struct tm *clock) {
    const int64_t eras = eras_in(*seconds, era_seconds);
    if (gmtime_s(clock, &(time_t){*seconds - eras * era_seconds}))
        return NULL;
    clock->tm_year += (int)(400 * eras);
    return clock;
}

time_t timegm(const struct tm *clock) {
    enum { FIRST_YEAR = 2000 - 1900 };
    const int64_t months = 12 * ((int64_t)clock->tm_year - FIRST_YEAR) + clock->tm_mon;
    const int64_t eras = eras_in(months, era_months), rest = months - eras * era_months;
    struct tm moved = *clock;
    moved.tm_year = FIRST_YEAR + (int)(rest / 12);
    moved.tm_mon = (int)(rest % 12);
    return _mkgmtime(&moved) + eras * era_seconds;
}
