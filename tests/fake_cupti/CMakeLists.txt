# One library plays the driver, CUPTI and the sanitizer, for a program that acts out its arguments.
set(inside ${PROJECT_SOURCE_DIR}/why/tracer/inside)
add_library(fake_cupti SHARED cupti.c inside.c ${inside}/cubin.c ${inside}/lines.c)
ridge_pose_as(fake_cupti libcuda.so.1 nvcuda.dll)
target_include_directories(fake_cupti SYSTEM PUBLIC ${RIDGE_CUPTI_INCLUDE} ${RIDGE_CUDA_INCLUDE})
target_include_directories(fake_cupti PRIVATE ${PROJECT_SOURCE_DIR}/why)
target_link_libraries(fake_cupti PUBLIC ridgeline_os)

add_executable(cuda_actor actor.c)
set_target_properties(cuda_actor PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cuda_actor PRIVATE fake_cupti)
if(WIN32)
  target_compile_options(fake_cupti PRIVATE -fms-extensions)
else()
  # RPATH comes before LD_LIBRARY_PATH, which may lead to the real driver; RUNPATH comes after it.
  target_link_options(cuda_actor PRIVATE LINKER:--disable-new-dtags)
endif()

add_library(cupti_newer MODULE newer.c)
ridge_pose_as(cupti_newer libcupti_newer.so cupti_newer.dll)
add_dependencies(cuda_actor cupti_newer)

function(add_cubin name)
  set(cubin ${CMAKE_CURRENT_BINARY_DIR}/${name}.cubin)
  add_custom_command(OUTPUT ${cubin} DEPENDS kernels.cu VERBATIM
    COMMAND ${RIDGE_NVCC} --cubin ${ARGN} -o ${cubin} ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu)
  target_sources(cuda_actor PRIVATE ${cubin})
endfunction()

if(RIDGE_HAS_CUDA)
  add_cubin(turing -arch=sm_75 -lineinfo)
  add_cubin(hopper -arch=sm_90 -lineinfo)
  add_cubin(plain -arch=sm_90)
  add_cubin(debug -arch=sm_90 -G)
endif()
