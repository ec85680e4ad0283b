# A libcuda.so.1 that runs the project's real kernels on the CPU.
get_property(kernels GLOBAL PROPERTY RIDGE_GPU_SOURCES)
set(wrappers "")
foreach(kernel IN LISTS kernels)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${kernel})
  string(MAKE_C_IDENTIFIER ${name} name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include \"language.h\"\n#include \"@kernel@\"\n")
  list(APPEND wrappers ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
set_source_files_properties(${wrappers} PROPERTIES COMPILE_OPTIONS "-O1;-fno-strict-aliasing")

add_library(fake_gpu SHARED driver.c streams.c blocks.c ${wrappers})
target_include_directories(fake_gpu PRIVATE . ../../include ../../src)
target_link_libraries(fake_gpu PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(RIDGE_SANITIZE MATCHES thread)
  target_compile_options(fake_gpu PRIVATE -fno-sanitize=thread) # It cannot follow the fibers.
endif()
set_target_properties(fake_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  C_VISIBILITY_PRESET default CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

function(add_fake_nvrtc target major)
  add_library(${target} SHARED compiler.c)
  target_compile_definitions(${target} PRIVATE
    MAJOR=${major} COMPILER="${CMAKE_CXX_COMPILER}" ROOT="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE fake_gpu)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nvrtc SUFFIX .so.${major}
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

add_fake_nvrtc(fake_nvrtc 13)
add_fake_nvrtc(fake_nvrtc_12 12)
add_dependencies(fake_nvrtc fake_nvrtc_12)
