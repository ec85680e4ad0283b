#include "words.h"

#include "io/internal.h"

#include <ctype.h>
#include <string.h>

static why_words scaled(double value, const char *prefix, const char *unit) {
    why_words words;
    snprintf(words.text, sizeof words.text, value < 999.5 ? "%.3g %s%s" : "%.0f %s%s", value,
             prefix, unit);
    return words;
}

why_words why_time(double seconds) {
    if (seconds >= 0.9995 || seconds == 0)
        return scaled(seconds, "", "s");
    return seconds >= 0.9995e-3 ? scaled(seconds * 1e3, "m", "s") : scaled(seconds * 1e6, "µ", "s");
}

why_words why_amount(double amount, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    size_t i = 0;
    for (; amount >= 999.5 && i + 1 < RIO_COUNT(prefixes); i++)
        amount /= 1000;
    return scaled(amount, prefixes[i], unit);
}

why_words why_count(double count) {
    if (count >= 1e6)
        return count < 1e9 ? scaled(count / 1e6, "", "million")
                           : scaled(count / 1e9, "", "billion");
    why_words words;
    snprintf(words.text, sizeof words.text, "%.0f", count);
    return words;
}

why_words why_dimensions(const uint32_t sizes[3]) {
    why_words words;
    int used = snprintf(words.text, sizeof words.text, "%" PRIu32, sizes[0]);
    for (int i = 1; i < (sizes[2] != 1 ? 3 : sizes[1] != 1 ? 2 : 1); i++)
        used += snprintf(words.text + used, sizeof words.text - used, " x %" PRIu32, sizes[i]);
    return words;
}

/* The length before a final pair of brackets. */
static size_t before_brackets(const char *name, size_t length, char open, char close) {
    if (!length || name[length - 1] != close)
        return length;
    for (size_t i = length, depth = 0; i-- > 1;) {
        depth += (name[i] == close) - (name[i] == open);
        if (!depth)
            return i;
    }
    return length;
}

why_words why_short_name(const char *name) {
    enum { MOST_BYTES = 90 };
    name += strncmp(name, "void ", 5) ? 0 : 5;
    const size_t length = before_brackets(name, strlen(name), '(', ')');
    size_t kept = length < MOST_BYTES ? length : MOST_BYTES;
    while (kept && (name[kept] & 0xc0) == 0x80)
        kept--;
    why_words words;
    snprintf(words.text, sizeof words.text, "%.*s%s", (int)kept, name, kept < length ? "..." : "");
    return words;
}

why_words why_bare_name(const char *name) {
    const size_t end =
        before_brackets(name, before_brackets(name, strlen(name), '(', ')'), '<', '>');
    size_t begin = end;
    while (begin && (isalnum((unsigned char)name[begin - 1]) || name[begin - 1] == '_'))
        begin--;
    why_words words;
    snprintf(words.text, sizeof words.text, "%.*s", (int)(end - begin), name + begin);
    return words;
}

char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

char *why_demangle(const char *symbol) {
    /* A kernel called f or d would come out as the type that the letter stands for. */
    return strncmp(symbol, "_Z", 2) ? NULL : __cxa_demangle(symbol, NULL, NULL, &(int){0});
}

static bool has_any(const char *name, const char *const *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

bool why_is_tuned(const char *name) {
    static const char *const parts[] = {
        "cublas",  "cudnn",         "cutlass", "cusparse",          "cusolver",    "nvjet",
        "xmma",    "nccl",          "volta_",  "turing_",           "ampere_",     "maxwell_",
        "fmha",    "pytorch_flash", "flash::", "triton_tem",        "vector_fft",  "regular_fft",
        "gemv2T_", "gemvx::",       "gemv2N_", "implicit_convolve", "splitKreduce"};
    /* A user's ridge regression is C++ and has parameters, where Ridgeline's kernels are C. */
    return (!strncmp(name, "ridge_", 6) && !strchr(name, '(')) ||
           has_any(name, parts, RIO_COUNT(parts));
}

bool why_is_library(const char *name) {
    static const char *const parts[] = {"at::native::",
                                        "at_cuda_detail::",
                                        "cupy_",
                                        "cub::",
                                        "thrust::",
                                        "triton_poi",
                                        "triton_red",
                                        "triton_per",
                                        "at::cuda::",
                                        "softmax_warp_",
                                        "elementwise_kernel_with_index",
                                        "gen_sequenced<",
                                        "generate_seed_pseudo"};
    return why_is_tuned(name) || has_any(name, parts, RIO_COUNT(parts));
}

bool why_takes_doubles(const char *name) {
    const char *arguments = name + strcspn(name, "<(");
    return strstr(arguments, "double") || strstr(name, "_float64");
}
