find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
add_subdirectory(fake_gpu)

# The fake driver ignores a module's bytes, so a build without nvcc can test its GPU paths too.
if(RIDGE_HAS_CUDA)
  set(modules $<TARGET_OBJECTS:ridgeline_modules>)
else()
  get_property(names GLOBAL PROPERTY RIDGE_GPU_MODULES)
  list(TRANSFORM names REPLACE ".+" "rl_module_\\0 = {\"\", RL_MODULE_\\0}")
  list(JOIN names ", " definitions)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/empty_modules.c)
  file(CONFIGURE OUTPUT ${modules} CONTENT "#include \"gpu/gpu.h\"\nconst rl_module @definitions@;\n")
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.c ../src/os/${RIDGE_OS}/command/*.c)
add_library(test_support STATIC ${support} ${RIDGE_HOST_OBJECTS} ${modules})
target_include_directories(test_support PUBLIC . ../include ../src ${PROJECT_BINARY_DIR}/src)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR})
target_compile_definitions(test_support PUBLIC TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(test_support PUBLIC -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(test_support PUBLIC
  ${CMOCKA_LIBRARY} ${RIDGE_PACKAGE_LIBRARIES} ${RIDGE_SYSTEM_LIBRARIES})

set(environment_cpu "")
foreach(isa IN LISTS RIDGE_ISAS)
  set(environment_${isa} RIDGE_ISA=${isa})
endforeach()
set(environment_gpu RIDGE_TEST_DEVICE=gpu)
set(library_path $<IF:$<BOOL:${WIN32}>,RIDGE_TEST_DLL_FOLDER,LD_LIBRARY_PATH>)
set(environment_fake_gpu RIDGE_TEST_DEVICE=gpu ${library_path}=$<TARGET_FILE_DIR:fake_gpu>)

# Each program under library/ says where it runs, in a line such as "Runs on: every_isa gpu". The
# places are cpu, every_isa, gpu and fake_gpu. One that this machine lacks is reported as skipped.
file(GLOB programs CONFIGURE_DEPENDS library/*.c library/${RIDGE_OS}/*.c)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  add_executable(test_${name} ${program})
  target_link_libraries(test_${name} PRIVATE test_support)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

  file(STRINGS ${program} places REGEX "Runs on:")
  string(REGEX REPLACE ".*Runs on: ([a-z_ ]*[a-z]).*" "\\1" places "${places}")
  string(REPLACE " " ";" places ${places})
  string(REPLACE every_isa "${RIDGE_ISAS}" places "${places}")
  foreach(place IN LISTS places)
    add_test(NAME ${name}.${place} COMMAND test_${name})
    set_tests_properties(${name}.${place} PROPERTIES
      ENVIRONMENT "RIDGE_CACHE_DIR=;RIDGE_PROFILE=;${environment_${place}}"
      SKIP_RETURN_CODE 77 TIMEOUT 900)
    if(place STREQUAL gpu AND NOT RIDGE_HAS_CUDA)
      set_tests_properties(${name}.${place} PROPERTIES DISABLED TRUE)
    endif()
  endforeach()
endforeach()

# With RIDGE_TEST_EFFORT=10 it takes seven times as long.
set_tests_properties(failures.fake_gpu PROPERTIES TIMEOUT 5400)
if(RIDGE_HAS_CUDA)
  add_test(NAME launch_bounds COMMAND ${RIDGE_NVCC} --fatbin -arch=all -std=c++17
    -Werror=all-warnings -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
    ${CMAKE_CURRENT_SOURCE_DIR}/launch_bounds.cu -o launch_bounds.fatbin)
endif()
if(RIDGE_CUDA_INCLUDE)
  target_include_directories(test_cuda_header SYSTEM PRIVATE ${RIDGE_CUDA_INCLUDE})
endif()
target_compile_definitions(test_support PUBLIC SHARED_LIBRARY="$<TARGET_FILE:ridgeline>")
add_dependencies(test_support ridgeline)
