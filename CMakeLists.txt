cmake_minimum_required(VERSION 3.22)

file(STRINGS include/ridgeline.h version_line REGEX "define RIDGE_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(Ridgeline VERSION ${version} LANGUAGES C CXX)

option(RIDGE_CUDA "Build the GPU kernels if nvcc is found" ON)
option(RIDGE_CLI "Build the file formats and the ridge command" ON)
option(RIDGE_TESTS "Build the tests" OFF)
option(RIDGE_WERROR "Treat warnings as errors, outside the tests" OFF)
set(RIDGE_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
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
if(RIDGE_SANITIZE)
  add_compile_options(-fsanitize=${RIDGE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${RIDGE_SANITIZE})
endif()

set(RIDGE_WARNINGS -Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-missing-field-initializers
  $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes> $<$<BOOL:${RIDGE_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
include(cmake/Simd.cmake)
include(cmake/Gpu.cmake)

add_subdirectory(src)
if(RIDGE_CLI)
  add_subdirectory(src/io)
  add_subdirectory(cli)
endif()
if(RIDGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
