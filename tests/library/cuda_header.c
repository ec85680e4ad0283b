/* What gpu/driver.h retypes, against the toolkit's own header.
 * Runs on: cpu. */
#define CU_USER_OBJECT_NO_DESTRUCTOR_SYNC OUR_USER_OBJECT_NO_DESTRUCTOR_SYNC
#define CU_STREAM_NON_BLOCKING OUR_STREAM_NON_BLOCKING
#define CU_EVENT_DISABLE_TIMING OUR_EVENT_DISABLE_TIMING
#include "gpu/driver.h"
#include "support/support.h"
#undef CU_USER_OBJECT_NO_DESTRUCTOR_SYNC
#undef CU_STREAM_NON_BLOCKING
#undef CU_EVENT_DISABLE_TIMING

#if __has_include(<cuda.h>)
#include <cuda.h>

#define SAME(ours, theirs) assert_int_equal(ours, theirs)
#define SAME_PLACE(our_type, ours, their_type, theirs)                                             \
    SAME(offsetof(our_type, ours), offsetof(their_type, theirs))

TEST(the_constants_are_the_toolkits) {
    SAME(CU_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
    SAME(CU_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
    SAME(CU_DEVICE_UNAVAILABLE, CUDA_ERROR_DEVICE_UNAVAILABLE);
    SAME(CU_INVALID_IMAGE, CUDA_ERROR_INVALID_IMAGE);
    SAME(CU_NO_BINARY_FOR_GPU, CUDA_ERROR_NO_BINARY_FOR_GPU);
    SAME(CU_INVALID_PTX, CUDA_ERROR_INVALID_PTX);
    SAME(CU_JIT_COMPILER_NOT_FOUND, CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
    SAME(CU_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    SAME(CU_JIT_COMPILATION_DISABLED, CUDA_ERROR_JIT_COMPILATION_DISABLED);
    SAME(CU_CAPTURE_UNSUPPORTED, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    SAME(CU_CAPTURE_WRONG_THREAD, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    SAME(CU_ATTRIBUTE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    SAME(CU_ATTRIBUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    SAME(CU_ATTRIBUTE_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    SAME(CU_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    SAME(CU_POINTER_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    SAME(CU_MEMORY_HOST, CU_MEMORYTYPE_HOST);
    SAME(CU_MEMORY_DEVICE, CU_MEMORYTYPE_DEVICE);
    SAME(CU_MEMORY_UNIFIED, CU_MEMORYTYPE_UNIFIED);
    SAME(CU_CAPTURE_ACTIVE, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    SAME(CU_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
    SAME(OUR_USER_OBJECT_NO_DESTRUCTOR_SYNC, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    SAME(OUR_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
    SAME(OUR_EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING);
    SAME(CU_HOST_ALLOC_PORTABLE, CU_MEMHOSTALLOC_PORTABLE);
    SAME(CU_FUNCTION_SHARED_PERCENT, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
    SAME(CU_LAUNCH_PROGRAMMATIC_SERIALIZATION,
         CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
    SAME((uintptr_t)RIDGE_STREAM_LEGACY, (uintptr_t)CU_STREAM_LEGACY);
}

TEST(the_structs_are_the_toolkits) {
    SAME(sizeof(cu_launch_attribute), sizeof(CUlaunchAttribute));
    SAME_PLACE(cu_launch_attribute, value, CUlaunchAttribute, value);
    SAME(sizeof(cu_launch_config), sizeof(CUlaunchConfig));
    SAME_PLACE(cu_launch_config, block, CUlaunchConfig, blockDimX);
    SAME_PLACE(cu_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes);
    SAME_PLACE(cu_launch_config, stream, CUlaunchConfig, hStream);
    SAME_PLACE(cu_launch_config, attributes, CUlaunchConfig, attrs);
    SAME_PLACE(cu_launch_config, attribute_count, CUlaunchConfig, numAttrs);
    SAME(sizeof(cu_copy_2d), sizeof(CUDA_MEMCPY2D));
    SAME_PLACE(cu_copy_2d, source.type, CUDA_MEMCPY2D, srcMemoryType);
    SAME_PLACE(cu_copy_2d, source.host, CUDA_MEMCPY2D, srcHost);
    SAME_PLACE(cu_copy_2d, source.address, CUDA_MEMCPY2D, srcDevice);
    SAME_PLACE(cu_copy_2d, source.pitch, CUDA_MEMCPY2D, srcPitch);
    SAME_PLACE(cu_copy_2d, target.address, CUDA_MEMCPY2D, dstDevice);
    SAME_PLACE(cu_copy_2d, width, CUDA_MEMCPY2D, WidthInBytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(the_constants_are_the_toolkits),
        CASE(the_structs_are_the_toolkits),
    };
    return RUN_TESTS(tests);
}
#else
int main(void) {
    return 77; /* Skipped. */
}
#endif
