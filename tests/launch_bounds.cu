/* Only compiled, for every architecture that nvcc knows: these bounds fill a multiprocessor of
 * 2,048 threads, and ptxas warns unless KERNEL has lowered them for a smaller one. */
#include "gpu/kernel.cuh"

KERNEL(large_blocks, int, 256, 8) {}
KERNEL(small_blocks, int, 128, 16) {}
