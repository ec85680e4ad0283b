# One library plays the driver, CUPTI and the sanitizer, for a program that acts out its arguments.
set(inside ${PROJECT_SOURCE_DIR}/why/tracer/inside)
add_library(fake_cupti SHARED cupti.c inside.c ${inside}/cubin.c ${inside}/lines.c
  ${PROJECT_SOURCE_DIR}/src/os/${RIDGE_OS}/clock.c)
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_cupti)
target_include_directories(fake_cupti SYSTEM PUBLIC ${RIDGE_CUPTI_INCLUDE} ${RIDGE_CUDA_INCLUDE})
target_include_directories(fake_cupti PRIVATE ${PROJECT_SOURCE_DIR}/why ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fake_cupti PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_executable(cuda_actor actor.c)
set_target_properties(cuda_actor PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_cupti)
target_link_libraries(cuda_actor PRIVATE fake_cupti Threads::Threads)
# RPATH comes before LD_LIBRARY_PATH, which may lead to the real driver; RUNPATH comes after it.
target_link_options(cuda_actor PRIVATE LINKER:--disable-new-dtags)

add_library(cupti_newer MODULE newer.c)
set_target_properties(cupti_newer PROPERTIES
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fake_cupti)
add_dependencies(cuda_actor cupti_newer)

function(add_cubin name)
  set(cubin ${PROJECT_BINARY_DIR}/tests/fake_cupti/${name}.cubin)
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
