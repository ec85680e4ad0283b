# ridge_add_simd_sources(<list> <source>...) compiles the sources once for each instruction set
# and precision (see src/cpu/simd.h), and appends the objects to <list>.

set(RIDGE_ISAS generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND RIDGE_ISAS avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND RIDGE_ISAS neon)
endif()
set(RIDGE_FLAGS_avx2 -mavx2 -mfma)
set(RIDGE_FLAGS_avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)

function(ridge_add_simd_sources objects)
  foreach(isa IN LISTS RIDGE_ISAS)
    foreach(bits 32 64)
      set(target simd_${isa}_f${bits})
      add_library(${target} OBJECT ${ARGN})
      target_link_libraries(${target} PRIVATE ridgeline_internal)
      target_compile_options(${target} PRIVATE ${RIDGE_FLAGS_${isa}})
      target_compile_definitions(${target} PRIVATE
        SIMD_ISA=${isa} SIMD_BITS=${bits} SIMD_HEADER="cpu/simd/${isa}.h")
      list(APPEND ${objects} $<TARGET_OBJECTS:${target}>)
    endforeach()
  endforeach()
  set(${objects} ${${objects}} PARENT_SCOPE)
endfunction()
