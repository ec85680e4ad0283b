/* Numbers and names as a report shows them. */
#ifndef RIDGE_WHY_WORDS_H
#define RIDGE_WHY_WORDS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct why_words {
    char text[128];
} why_words;

#define WHY_TIME(seconds) (why_time(seconds).text)
#define WHY_SIZE(bytes) (why_amount(bytes, "B").text)

why_words why_time(double seconds);

/* With a decimal prefix, such as "4.2 GB/s". */
why_words why_amount(double amount, const char *unit);

/* "512" or "2.11 million". */
why_words why_count(double count);

/* "256" or "32 x 8". */
why_words why_dimensions(const uint32_t sizes[3]);

/* A demangled name without its result and parameters, cut to fit a line. */
why_words why_short_name(const char *name);

/* Without its namespaces and template arguments too, and safe in a shell: what ncu matches. */
why_words why_bare_name(const char *name);

/* `double` or CuPy's `float64` is among its parameters or template arguments. */
bool why_takes_doubles(const char *name);

/* The C++ name of a symbol, to be freed, or NULL if it has none. A crafted symbol can expand
 * without bound, so this is only for those of the user's own program, and never for those of a
 * trace. */
char *why_demangle(const char *symbol);

/* It comes from cuBLAS, cuDNN or the like, whose launches are chosen with care. */
bool why_is_tuned(const char *name);

/* That, or from a framework: the user cannot change how it is launched. */
bool why_is_library(const char *name);

#endif
