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

# Instrumenting unrolled kernels is most of a sanitized build, so it is kept to those that will run:
# the generic ones in the fuzzers, this machine's widest under ThreadSanitizer, and otherwise all
# that this machine has. The rest only have to link.
if(RIDGE_FUZZ)
  set(RIDGE_RUNNING_ISAS generic)
elseif(RIDGE_SANITIZE AND NOT CMAKE_CROSSCOMPILING AND avx2 IN_LIST RIDGE_ISAS)
  include(CheckCSourceRuns)
  set(RIDGE_RUNNING_ISAS generic)
  set(isas avx2 avx512)
  set(features avx2 avx512vl)
  foreach(isa feature IN ZIP_LISTS isas features)
    check_c_source_runs("int main(void) { return !__builtin_cpu_supports(\"${feature}\"); }"
      RIDGE_HOST_HAS_${isa})
    if(RIDGE_HOST_HAS_${isa})
      list(APPEND RIDGE_RUNNING_ISAS ${isa})
    endif()
  endforeach()
  if(RIDGE_SANITIZE MATCHES thread)
    list(GET RIDGE_RUNNING_ISAS -1 RIDGE_RUNNING_ISAS)
  endif()
else()
  set(RIDGE_RUNNING_ISAS ${RIDGE_ISAS})
endif()
set(RIDGE_UNINSTRUMENTED -O0 -g0 -fno-sanitize=all)

function(ridge_add_simd_sources objects)
  foreach(isa IN LISTS RIDGE_ISAS)
    foreach(bits 32 64)
      set(target simd_${isa}_f${bits})
      add_library(${target} OBJECT ${ARGN})
      target_link_libraries(${target} PRIVATE ridgeline_internal)
      target_compile_options(${target} PRIVATE ${RIDGE_FLAGS_${isa}})
      if(NOT isa IN_LIST RIDGE_RUNNING_ISAS)
        target_compile_options(${target} PRIVATE ${RIDGE_UNINSTRUMENTED})
      elseif(RIDGE_SANITIZE)
        target_compile_options(${target} PRIVATE -g1) # A report needs only the lines.
      endif()
      target_compile_definitions(${target} PRIVATE
        SIMD_ISA=${isa} SIMD_BITS=${bits} SIMD_HEADER="cpu/simd/${isa}.h")
      list(APPEND ${objects} $<TARGET_OBJECTS:${target}>)
    endforeach()
  endforeach()
  set(${objects} ${${objects}} PARENT_SCOPE)
endfunction()

# Adds Highway's vector maths to the sets that would have SLEEF's. Its test of the compiler's flags
# also asks for BMI2 and AES, which maths does not use, so the target is named outright.
function(ridge_add_highway source)
  set(isas avx2 avx512)
  set(targets HWY_AVX2 HWY_AVX3)
  foreach(isa target IN ZIP_LISTS isas targets)
    target_sources(simd_${isa}_f64 PRIVATE ${source})
    target_include_directories(simd_${isa}_f64 SYSTEM PRIVATE ${RIDGE_HIGHWAY_INCLUDE})
    target_compile_definitions(simd_${isa}_f64 PRIVATE
      RL_HAS_HIGHWAY HWY_BASELINE_TARGETS=${target} HWY_COMPILE_ONLY_STATIC)
  endforeach()
endfunction()
