# For everything of ours that includes internal headers.
add_library(ridgeline_internal INTERFACE)
target_include_directories(ridgeline_internal INTERFACE
  ${PROJECT_SOURCE_DIR}/include . ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(ridgeline_internal INTERFACE ${RIDGE_WARNINGS})

# A file's name says how it is built, so a new operation is a new folder and nothing more:
#   *_cpu.c  once for each instruction set and precision
#   *.cu     as the module rl_module_NAME; NAME is the folder's for kernel.cu, or else the file's
#   *.c      once
set(here ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${here} */*.c ops/*/*.c os/${RIDGE_OS}/*.c)
list(FILTER sources EXCLUDE REGEX "^io/")
set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX "_cpu\\.c$")
file(GLOB gpu_sources CONFIGURE_DEPENDS RELATIVE ${here} */*.cu ops/*/*.cu)
list(REMOVE_ITEM sources ${simd_sources})

target_include_directories(ridgeline_internal SYSTEM INTERFACE ${JANSSON_INCLUDE_DIR})

# Vector maths is SLEEF's, or failing that Highway's, which is only headers.
find_library(RIDGE_SLEEF_LIBRARY sleef)
set(needs ${JANSSON_LIBRARY})
if(RIDGE_SLEEF_LIBRARY)
  find_path(RIDGE_SLEEF_INCLUDE sleef.h REQUIRED)
  target_include_directories(ridgeline_internal SYSTEM INTERFACE ${RIDGE_SLEEF_INCLUDE})
  list(PREPEND needs ${RIDGE_SLEEF_LIBRARY})
  set(sleef $<BUILD_INTERFACE:${RIDGE_SLEEF_LIBRARY}>$<INSTALL_INTERFACE:sleef>)
else()
  find_path(RIDGE_HIGHWAY_INCLUDE hwy/highway.h)
  if(NOT RIDGE_HIGHWAY_INCLUDE OR NOT avx2 IN_LIST RIDGE_ISAS)
    message(FATAL_ERROR "Ridgeline needs SLEEF, or on x86-64 Highway")
  endif()
  message(STATUS "Ridgeline: no SLEEF was found, so vector maths is Highway's")
endif()

ridge_add_simd_sources(simd_objects ${simd_sources})
if(NOT RIDGE_SLEEF_LIBRARY)
  ridge_add_highway(expr/highway.cpp)
endif()
foreach(source IN LISTS gpu_sources)
  string(REGEX REPLACE "(/kernel)?\\.cu$" "" name ${source})
  get_filename_component(name ${name} NAME)
  ridge_add_gpu_module(modules ${name} ${source})
endforeach()

get_property(names GLOBAL PROPERTY RIDGE_GPU_MODULES)
list(TRANSFORM names REPLACE ".+" "X(\\0)")
list(JOIN names " " names)
file(CONFIGURE OUTPUT gpu/modules.h CONTENT "#define RL_GPU_MODULES(X) @names@\n")

ridge_embed_headers(sources ridgeline.h base/common.h base/half.h core/border.h gpu/kernel.cuh
  exec/fault.h exec/scan.h exec/scan.cuh expr/launch.h expr/rows.cuh expr/scalar.h expr/int128.cuh
  expr/device.cuh ops/map/indexing.cuh ops/map/reducers.cuh ops/map/tile.cuh)

# For what is loaded into other programs without the library: the tracer, and the tests' drivers.
file(GLOB os_sources CONFIGURE_DEPENDS os/${RIDGE_OS}/*.c os/${RIDGE_OS}/tracer/*.c)
add_library(ridgeline_os STATIC EXCLUDE_FROM_ALL ${os_sources})
target_include_directories(ridgeline_os PUBLIC .)
target_compile_options(ridgeline_os PRIVATE ${RIDGE_WARNINGS})
target_link_libraries(ridgeline_os PUBLIC ${RIDGE_SYSTEM_LIBRARIES})

add_library(ridgeline_modules OBJECT ${modules})
target_link_libraries(ridgeline_modules PRIVATE ridgeline_internal)

add_library(ridgeline_objects OBJECT ${sources})
target_link_libraries(ridgeline_objects PRIVATE ridgeline_internal)
target_compile_definitions(ridgeline_objects PRIVATE RL_PTX_ARCHITECTURE=${RIDGE_PTX_ARCHITECTURE})
target_compile_options(ridgeline_objects PRIVATE ${RIDGE_QUICK_CALLS})

set(host_objects $<TARGET_OBJECTS:ridgeline_objects> ${simd_objects})
set(RIDGE_HOST_OBJECTS ${host_objects} PARENT_SCOPE)
set(RIDGE_PACKAGE_LIBRARIES ${needs} PARENT_SCOPE) # What those objects are linked with.
add_library(ridgeline SHARED ${host_objects} $<TARGET_OBJECTS:ridgeline_modules>)
add_library(ridgeline_static STATIC ${host_objects} $<TARGET_OBJECTS:ridgeline_modules>)
set_target_properties(ridgeline PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(ridgeline_static PROPERTIES OUTPUT_NAME ridgeline)
foreach(library ridgeline ridgeline_static)
  add_library(Ridgeline::${library} ALIAS ${library})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  # An installed copy names its needs, and holds no path of this machine.
  target_link_libraries(${library} PRIVATE ${sleef}
    $<BUILD_INTERFACE:${JANSSON_LIBRARY}>$<INSTALL_INTERFACE:jansson>
    ${RIDGE_SYSTEM_LIBRARIES})
endforeach()
if(WIN32)
  ridge_export_from_dll(ridgeline ${PROJECT_SOURCE_DIR}/include/ridgeline.h)
endif()
