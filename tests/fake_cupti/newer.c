/* A CUPTI of CUDA 13.0 that must be passed over, so it has nothing but its version. */
#include <stdint.h>

int cuptiGetVersion(uint32_t *version) {
    *version = 130001;
    return 0;
}
