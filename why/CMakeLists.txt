# `ridge why`: the tracer and the analysis, apart from the core library.
find_package(LibLZMA REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c inside/*.c)
add_library(ridgeline_why STATIC ${sources})
target_include_directories(ridgeline_why PUBLIC .)
target_include_directories(ridgeline_why SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_compile_options(ridgeline_why PRIVATE ${RIDGE_WARNINGS})
target_link_libraries(ridgeline_why PUBLIC ridgeline_io ${JANSSON_LIBRARY} PRIVATE LibLZMA::LibLZMA)

# The tracer needs only headers, and no nvcc. It finds libcupti when it runs.
set(toolkits ENV CUDA_HOME ENV CUDA_PATH)
if(RIDGE_NVCC)
  get_filename_component(nvcc_folder ${RIDGE_NVCC} DIRECTORY)
  list(PREPEND toolkits ${nvcc_folder}/..)
endif()
find_path(RIDGE_CUPTI_INCLUDE cupti_activity.h HINTS ${toolkits} PATHS /usr/local/cuda
  PATH_SUFFIXES include extras/CUPTI/include NO_CMAKE_FIND_ROOT_PATH)
find_path(RIDGE_CUDA_INCLUDE cuda.h HINTS ${toolkits} PATHS /usr/local/cuda PATH_SUFFIXES include
  NO_CMAKE_FIND_ROOT_PATH)
if(RIDGE_CUPTI_INCLUDE AND RIDGE_CUDA_INCLUDE)
  file(STRINGS ${RIDGE_CUDA_INCLUDE}/cuda.h is_recent REGEX "define CUDA_VERSION 1[2-9]...")
endif()
if(NOT is_recent)
  message(STATUS "Ridgeline: no CUPTI headers of CUDA 12 or later, so ridge why only replays traces")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS tracer/*.c tracer/inside/*.c)
add_library(ridgeline_trace MODULE ${sources})
target_include_directories(ridgeline_trace PRIVATE . tracer)
target_include_directories(ridgeline_trace SYSTEM PRIVATE
  ${RIDGE_CUPTI_INCLUDE} ${RIDGE_CUDA_INCLUDE})
target_compile_options(ridgeline_trace PRIVATE ${RIDGE_WARNINGS})
target_link_libraries(ridgeline_trace PRIVATE ridgeline_os)
if(WIN32)
  target_compile_options(ridgeline_trace PRIVATE -fms-extensions) # CUPTI's headers expect MSVC.
else()
  # Its thread and its signal handlers must outlive a dlclose.
  target_link_options(ridgeline_trace PRIVATE -Wl,-z,nodelete)
endif()

# The patches of --inside. The driver cannot make them from PTX.
if(RIDGE_HAS_CUDA)
  set(patches ${CMAKE_CURRENT_BINARY_DIR}/patches.fatbin)
  set(gencode ${RIDGE_GENCODE})
  list(FILTER gencode INCLUDE REGEX "code=sm_([7-9].|1..)$")
endif()
if(gencode)
  add_custom_command(OUTPUT ${patches}
    COMMAND ${RIDGE_NVCC} --fatbin ${gencode} --compile-as-tools-patch
      $<$<BOOL:${RIDGE_WERROR}>:-Werror=all-warnings> -I${CMAKE_CURRENT_SOURCE_DIR}
      -o ${patches} ${CMAKE_CURRENT_SOURCE_DIR}/tracer/inside/patches.cu
    DEPENDS tracer/inside/patches.cu tracer/inside/counters.h format.h
    COMMAND_EXPAND_LISTS VERBATIM)
  set_source_files_properties(tracer/inside/accesses.c PROPERTIES
    OBJECT_DEPENDS ${patches} COMPILE_DEFINITIONS PATCHES_PATH="${patches}")
endif()

if(RIDGE_TESTS)
  add_subdirectory(../tests/fake_cupti ${PROJECT_BINARY_DIR}/tests/fake_cupti)
endif()
