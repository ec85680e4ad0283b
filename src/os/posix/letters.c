#include "os/letters.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

static locale_t unicode;

static void open_locale(void) {
    static const char *const names[] = {"C.UTF-8", "en_US.UTF-8"};
    for (int i = 0; i < 2 && !unicode; i++)
        unicode = newlocale(LC_CTYPE_MASK, names[i], (locale_t)0);
}

__attribute__((destructor)) static void close_locale(void) {
    if (unicode)
        freelocale(unicode);
}

bool rl_map_case(uint32_t *code, bool to_upper) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_locale);
    if (unicode)
        *code = to_upper ? towupper_l(*code, unicode) : towlower_l(*code, unicode);
    return unicode;
}
