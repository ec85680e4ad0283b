cmake_minimum_required(VERSION 3.22)

file(STRINGS include/ridgeline.h version_line REGEX "define RIDGE_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(Ridgeline VERSION ${version} LANGUAGES C CXX
  DESCRIPTION "Array operations at the limit of the CPU or the NVIDIA GPU")

option(RIDGE_CUDA "Build the GPU kernels if nvcc is found" ON)
option(RIDGE_CLI "Build the file formats and the ridge command" ON)
option(RIDGE_PYTHON "Build the Python extension" OFF)
option(RIDGE_MEX "Build the MEX file for Octave or MATLAB" OFF)
option(RIDGE_FUZZ "Build the fuzzers, with Clang" OFF)
option(RIDGE_TESTS "Build the tests" OFF)
option(RIDGE_WERROR "Treat warnings as errors, outside the tests" OFF)
set(RIDGE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Results must not depend on the compiler's mood: every fused multiply-add is written out.
add_compile_options(-fno-math-errno -fno-trapping-math -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE)
set(RIDGE_OS posix) # The folder of src/os/ that is built.
if(RIDGE_SANITIZE)
  add_compile_options(-fsanitize=${RIDGE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RIDGE_SANITIZE})
endif()

set(RIDGE_WARNINGS -Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-missing-field-initializers
  $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes> $<$<BOOL:${RIDGE_WERROR}>:-Werror>)

# For the code around the kernels. It may inline its own public functions, and does not clear or
# copy structs with `rep`, whose start-up would be a sixth of a small call.
set(RIDGE_QUICK_CALLS -fno-semantic-interposition)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND RIDGE_QUICK_CALLS -mstringop-strategy=libcall)
endif()

find_package(Threads REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
include(GNUInstallDirs)
include(cmake/Simd.cmake)
include(cmake/Gpu.cmake)

add_subdirectory(src)
if(RIDGE_CLI)
  add_subdirectory(src/io)
  add_subdirectory(why)
  add_subdirectory(cli)
endif()
if(RIDGE_PYTHON)
  add_subdirectory(python)
endif()
if(RIDGE_MEX)
  add_subdirectory(matlab)
endif()
# A wheel has its own layout.
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
if(RIDGE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(RIDGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
