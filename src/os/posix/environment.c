#include "os/environment.h"

#include <stdlib.h>

const char *rl_variable(const char *name) {
    return secure_getenv(name);
}
