/* iconv, of which the command needs only the conversions into UTF-8. */
#ifndef RL_OS_ICONV_H
#define RL_OS_ICONV_H

#ifdef _WIN32

#include <stddef.h>

#define RL_ENCODING_ADVICE "name a code page such as cp1252, iso-8859-2 or shift_jis, or utf-16"

typedef struct rl_decoder *iconv_t;
iconv_t iconv_open(const char *to, const char *from);
size_t iconv(iconv_t decoder, char **in, size_t *in_left, char **out, size_t *out_left);
int iconv_close(iconv_t decoder);

#else

#include <iconv.h>

#define RL_ENCODING_ADVICE "iconv --list names them"

#endif

#endif
