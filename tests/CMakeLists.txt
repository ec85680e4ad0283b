find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_subdirectory(fake_gpu)

# The fake driver ignores a module's bytes, so a build without nvcc can test its GPU paths too.
if(RIDGE_HAS_CUDA)
  set(modules $<TARGET_OBJECTS:ridgeline_modules>)
else()
  get_property(names GLOBAL PROPERTY RIDGE_GPU_MODULES)
  list(TRANSFORM names REPLACE ".+" "rl_module_\\0 = {\"\"}")
  list(JOIN names ", " definitions)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/empty_modules.c)
  file(CONFIGURE OUTPUT ${modules} CONTENT "#include \"gpu/gpu.h\"\nconst rl_module @definitions@;\n")
endif()

add_library(test_support STATIC support/arrays.c support/support.c support/workload.c
  ${RIDGE_HOST_OBJECTS} ${modules})
target_include_directories(test_support PUBLIC . ../include ../src)
target_compile_options(test_support PUBLIC -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(test_support PUBLIC PkgConfig::CMOCKA Threads::Threads m ${CMAKE_DL_LIBS})

set(environment_cpu "")
foreach(isa IN LISTS RIDGE_ISAS)
  set(environment_${isa} RIDGE_ISA=${isa})
endforeach()
set(environment_gpu RIDGE_TEST_DEVICE=gpu)
set(environment_fake_gpu RIDGE_TEST_DEVICE=gpu LD_LIBRARY_PATH=$<TARGET_FILE_DIR:fake_gpu>)

# ridge_add_test(<name> <where>...) builds library/<name>.c and runs it in each place: cpu, an
# instruction set, gpu or fake_gpu. A place that this machine lacks is reported as skipped.
function(ridge_add_test name)
  add_executable(test_${name} library/${name}.c)
  target_link_libraries(test_${name} PRIVATE test_support)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  foreach(where IN LISTS ARGN)
    add_test(NAME ${name}.${where} COMMAND test_${name})
    set_tests_properties(${name}.${where} PROPERTIES
      ENVIRONMENT "${environment_${where}}" SKIP_RETURN_CODE 77 TIMEOUT 900)
    if(where STREQUAL gpu AND NOT RIDGE_HAS_CUDA)
      set_tests_properties(${name}.${where} PROPERTIES DISABLED TRUE)
    endif()
  endforeach()
endfunction()

ridge_add_test(context cpu)
ridge_add_test(threads cpu)
ridge_add_test(copy cpu fake_gpu gpu)
ridge_add_test(conv ${RIDGE_ISAS} fake_gpu gpu)
ridge_add_test(conv_arguments cpu)
ridge_add_test(staging fake_gpu gpu)
ridge_add_test(failures fake_gpu)
