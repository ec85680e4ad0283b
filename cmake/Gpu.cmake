# ridge_add_gpu_module(<list> <name> <file.cu>) compiles the file to a fatbin, and appends to
# <list> a source that embeds it as rl_module_<name>. Nothing links against CUDA.

set(RIDGE_CUDA_ARCHITECTURES "" CACHE STRING
  "Compute capabilities, such as 61;86. Default: every generation from 75 on that nvcc knows")

if(RIDGE_CUDA)
  find_program(RIDGE_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda
    PATH_SUFFIXES bin)
endif()

set(RIDGE_HAS_CUDA FALSE)
set(RIDGE_PTX_ARCHITECTURE 0)
set(RIDGE_TOOLKIT_MAJOR 13) # Without nvcc, only tests with the fake driver see it.
if(RIDGE_CUDA AND RIDGE_NVCC)
  execute_process(COMMAND ${RIDGE_NVCC} --version OUTPUT_VARIABLE nvcc_version)
  string(REGEX MATCH "release ([0-9]+)" nvcc_version "${nvcc_version}")
  if(CMAKE_MATCH_1 GREATER_EQUAL 12)
    set(RIDGE_HAS_CUDA TRUE)
    set(RIDGE_TOOLKIT_MAJOR ${CMAKE_MATCH_1})
  endif()
endif()

if(RIDGE_HAS_CUDA)
  set(architectures ${RIDGE_CUDA_ARCHITECTURES})
  execute_process(COMMAND ${RIDGE_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
  if(NOT architectures)
    # Code for x.0 also runs on the later cards of generation x.
    foreach(architecture 75 80 90 100 120)
      if(known MATCHES "sm_${architecture}\n")
        list(APPEND architectures ${architecture})
      endif()
    endforeach()
  endif()
  foreach(architecture IN LISTS architectures)
    if(architecture LESS 75 AND NOT known MATCHES "sm_${architecture}\n")
      message(FATAL_ERROR "${RIDGE_NVCC} cannot compile for compute capability ${architecture}. "
        "Set RIDGE_NVCC to the nvcc of CUDA 12.")
    endif()
    list(APPEND RIDGE_GENCODE -gencode=arch=compute_${architecture},code=sm_${architecture})
    if(architecture GREATER RIDGE_PTX_ARCHITECTURE)
      set(RIDGE_PTX_ARCHITECTURE ${architecture})
    endif()
  endforeach()
  # PTX serves any other card. The kernels use nothing newer than 9.0.
  if(RIDGE_PTX_ARCHITECTURE GREATER 90)
    set(RIDGE_PTX_ARCHITECTURE 90)
  endif()
  list(APPEND RIDGE_GENCODE
    -gencode=arch=compute_${RIDGE_PTX_ARCHITECTURE},code=compute_${RIDGE_PTX_ARCHITECTURE})
  message(STATUS "Ridgeline: GPU kernels for compute capabilities ${architectures}")
elseif(RIDGE_CUDA)
  message(STATUS "Ridgeline: no nvcc of CUDA 12 or later was found, so this build is CPU-only")
else()
  message(STATUS "Ridgeline: RIDGE_CUDA is off, so this build is CPU-only")
endif()

function(ridge_add_gpu_module sources name source)
  set(embedder ${CMAKE_CURRENT_BINARY_DIR}/module_${name}.c)
  set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/module.c.in ${embedder})
  if(RIDGE_HAS_CUDA)
    add_custom_command(OUTPUT ${fatbin}
      COMMAND ${RIDGE_NVCC} --fatbin ${RIDGE_GENCODE} -std=c++17 -O3 --fmad=false --threads 0
        -Xfatbin=-compress-all $<$<BOOL:${RIDGE_WERROR}>:-Werror=all-warnings>
        -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src -MD -MF ${fatbin}.d
        -o ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
      DEPENDS ${source} DEPFILE ${fatbin}.d COMMAND_EXPAND_LISTS VERBATIM)
    set_source_files_properties(${embedder} PROPERTIES OBJECT_DEPENDS ${fatbin})
  endif()
  # The files that load it say which driver it needs.
  set_source_files_properties(gpu/driver.c gpu/module.c PROPERTIES
    COMPILE_DEFINITIONS RL_TOOLKIT_MAJOR=${RIDGE_TOOLKIT_MAJOR})
  set(${sources} ${${sources}} ${embedder} PARENT_SCOPE)
  set_property(GLOBAL APPEND PROPERTY RIDGE_GPU_SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  set_property(GLOBAL APPEND PROPERTY RIDGE_GPU_MODULES ${name})
endfunction()

# ridge_embed_headers(<list> <header>...) appends to <list> a source that holds the headers' text as
# rl_headers, for kernels that are compiled at run time. Each is under include/ or src/.
function(ridge_embed_headers list)
  set(text "#include \"gpu/compile.h\"\nconst rl_header rl_headers[] = {\n")
  foreach(name IN LISTS ARGN)
    set(path ${PROJECT_SOURCE_DIR}/src/${name})
    if(NOT EXISTS ${path})
      set(path ${PROJECT_SOURCE_DIR}/include/${name})
    endif()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE ".." "0x\\0," bytes ${bytes})
    string(APPEND text "{\"${name}\", (const char *)(const unsigned char[]){${bytes}0}},\n")
  endforeach()
  set(embedder ${CMAKE_CURRENT_BINARY_DIR}/headers.c)
  file(CONFIGURE OUTPUT ${embedder} CONTENT "@text@{0}};\n" @ONLY)
  set(${list} ${${list}} ${embedder} PARENT_SCOPE)
endfunction()
