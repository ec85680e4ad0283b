# For everything of ours that includes internal headers.
add_library(ridgeline_internal INTERFACE)
target_include_directories(ridgeline_internal INTERFACE ${PROJECT_SOURCE_DIR}/include .)
target_compile_options(ridgeline_internal INTERFACE ${RIDGE_WARNINGS})

ridge_add_simd_sources(simd_objects
  exec/roofs_cpu.c
  ops/image/filter_cpu.c ops/image/lines_cpu.c
  ops/conv/kernel_cpu.c)

ridge_add_gpu_module(modules copy exec/copy.cu)
ridge_add_gpu_module(modules roofs exec/roofs.cu)
ridge_add_gpu_module(modules conv ops/conv/kernel.cu)

add_library(ridgeline_modules OBJECT ${modules})
target_link_libraries(ridgeline_modules PRIVATE ridgeline_internal)

add_library(ridgeline_objects OBJECT
  core/array.c core/context.c core/memory.c core/overlap.c
  cpu/isa.c cpu/pool.c cpu/quota.c
  gpu/device.c gpu/driver.c gpu/module.c
  exec/alloc.c exec/chunks.c exec/copy.c exec/grid.c exec/lifetime.c exec/pack.c exec/place.c
  exec/ring.c exec/roofs.c exec/run.c exec/run_cpu.c exec/run_gpu.c exec/verify.c
  ops/image/layout.c ops/image/named.c ops/image/weights.c
  ops/conv/launch.c ops/conv/op.c ops/conv/reference.c)
target_link_libraries(ridgeline_objects PRIVATE ridgeline_internal)
target_compile_definitions(ridgeline_objects PRIVATE RL_PTX_ARCHITECTURE=${RIDGE_PTX_ARCHITECTURE})

set(host_objects $<TARGET_OBJECTS:ridgeline_objects> ${simd_objects})
set(RIDGE_HOST_OBJECTS ${host_objects} PARENT_SCOPE)
add_library(ridgeline SHARED ${host_objects} $<TARGET_OBJECTS:ridgeline_modules>)
add_library(ridgeline_static STATIC ${host_objects} $<TARGET_OBJECTS:ridgeline_modules>)
set_target_properties(ridgeline PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(ridgeline_static PROPERTIES OUTPUT_NAME ridgeline)
foreach(library ridgeline ridgeline_static)
  target_include_directories(${library} INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${library} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
endforeach()
