# NAME.c is the libFuzzer target fuzz_NAME, and seeds/NAME/ and seeds/NAME.dict start it off.
# scripts/fuzz builds everything else with -fsanitize=fuzzer-no-link, and runs the targets.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(fuzz_support STATIC ${support})
target_include_directories(fuzz_support PUBLIC .)
target_link_libraries(fuzz_support PUBLIC ridgeline_io ridgeline_internal)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE
    $<TARGET_NAME_IF_EXISTS:ridgeline_why> fuzz_support ${JANSSON_LIBRARY})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

# Instrumenting the unrolled kernels takes many minutes, and no text steers them. Expressions do
# steer theirs, so the fuzzers run its generic version, which stays instrumented.
file(GLOB_RECURSE kernels ${PROJECT_SOURCE_DIR}/src/*_cpu.c)
list(FILTER kernels EXCLUDE REGEX "/expr/[^/]*$")
set_source_files_properties(${kernels} TARGET_DIRECTORY ridgeline_objects
  PROPERTIES COMPILE_OPTIONS "${RIDGE_UNINSTRUMENTED}")
