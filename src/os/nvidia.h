/* What NVIDIA's libraries are called, and lists for rl_try_libraries of where its toolkit puts
 * them.
 */
#ifndef RL_OS_NVIDIA_H
#define RL_OS_NVIDIA_H

#ifdef _WIN32

#define RL_DRIVER_NAME "nvcuda.dll"

#define RL_NVRTC_NAME "nvrtc64_130_0.dll or nvrtc64_120_0.dll"
#define RL_NVRTC_BUILTINS_FORMAT "nvrtc-builtins64_%d%d.dll"
#define RL_NVRTC_PLACES                                                                            \
    "nvrtc64_130_0.dll;nvrtc64_120_0.dll;%CUDA_PATH%/bin/x64/nvrtc64_130_0.dll;"                   \
    "%CUDA_PATH%/bin/nvrtc64_120_0.dll"

#define RL_CUPTI_NAME "cupti64_*.dll"
#define RL_CUPTI_PLACES                                                                            \
    RL_CUPTI_NAME ";%CUDA_PATH%/extras/CUPTI/lib64/" RL_CUPTI_NAME                                 \
                  ";%CUDA_PATH%/bin/x64/" RL_CUPTI_NAME

#define RL_SANITIZER_NAME "sanitizer-public.dll"
#define RL_SANITIZER_PLACES RL_SANITIZER_NAME ";%CUDA_PATH%/compute-sanitizer/" RL_SANITIZER_NAME

#else

#define RL_DRIVER_NAME "libcuda.so.1"

#define RL_NVRTC_NAME "libnvrtc.so.13 or .12"
#define RL_NVRTC_BUILTINS_FORMAT "libnvrtc-builtins.so.%d.%d"
#define RL_NVRTC_PLACES "libnvrtc.so.13:libnvrtc.so.12:/usr/local/cuda/lib64/libnvrtc.so"

#define RL_CUPTI_NAME "libcupti.so"
#define RL_CUPTI_PLACES                                                                            \
    "libcupti.so.13:libcupti.so.12:/usr/local/cuda/lib64/libcupti.so:"                             \
    "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so"

#define RL_SANITIZER_NAME "libsanitizer-public.so"
#define RL_SANITIZER_PLACES                                                                        \
    RL_SANITIZER_NAME ":/usr/local/cuda/compute-sanitizer/" RL_SANITIZER_NAME                      \
                      ":/usr/local/cuda/lib64/" RL_SANITIZER_NAME

#endif

#endif
