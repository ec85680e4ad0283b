# A driver that runs the project's real kernels on the CPU.
get_property(kernels GLOBAL PROPERTY RIDGE_GPU_SOURCES)
set(wrappers "")
foreach(kernel IN LISTS kernels)
  file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${kernel})
  string(MAKE_C_IDENTIFIER ${name} name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "#include \"language.h\"\n#include \"@kernel@\"\n")
  list(APPEND wrappers ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endforeach()
set_source_files_properties(${wrappers} PROPERTIES COMPILE_OPTIONS "-O1;-fno-strict-aliasing")

add_library(fake_gpu SHARED driver.c streams.c blocks.c fibers.c ../support/pages.c ${wrappers})
target_include_directories(fake_gpu PRIVATE . .. ../../include)
target_link_libraries(fake_gpu PRIVATE ridgeline_os)
if(RIDGE_SANITIZE MATCHES thread)
  target_compile_options(fake_gpu PRIVATE -fno-sanitize=thread) # It cannot follow the fibers.
endif()
ridge_pose_as(fake_gpu libcuda.so.1 nvcuda.dll)

# How the fake NVRTC makes the library $2 from the source $1.
set(root ${PROJECT_SOURCE_DIR})
set(target_flags -fPIC)
if(WIN32)
  set(target_flags "--target=${CMAKE_CXX_COMPILER_TARGET} --sysroot='${CMAKE_SYSROOT}' -static \
${CMAKE_CXX_FLAGS} ${CMAKE_SHARED_LINKER_FLAGS}")
endif()
set(script ${CMAKE_CURRENT_BINARY_DIR}/compile.sh)
file(GENERATE OUTPUT ${script} CONTENT "exec '${CMAKE_CXX_COMPILER}' ${target_flags} -shared \
-std=c++17 -ffp-contract=off -w -include '${root}/tests/fake_gpu/language.h' -I'${root}/include' \
-I'${root}/src' \"$1\" '$<TARGET_LINKER_FILE:fake_gpu>' -o \"$2\"\n")

function(add_fake_nvrtc target major)
  add_library(${target} SHARED compiler.c)
  target_compile_definitions(${target} PRIVATE MAJOR=${major} COMPILE_SCRIPT="${script}")
  target_link_libraries(${target} PRIVATE fake_gpu)
  ridge_pose_as(${target} libnvrtc.so.${major} nvrtc64_${major}0_0.dll)
endfunction()

add_fake_nvrtc(fake_nvrtc 13)
add_fake_nvrtc(fake_nvrtc_12 12)
add_dependencies(fake_nvrtc fake_nvrtc_12)
