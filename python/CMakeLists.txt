# The package is laid out in this folder of the build, so PYTHONPATH=build/python imports it. Under
# scikit-build-core the install rules make the wheel.
if(RIDGE_WINDOWS_PREFIX) # Cross-building, so that Python cannot be asked.
  set(Python_INCLUDE_DIRS ${RIDGE_WINDOWS_PREFIX}/include)
  set(Python_NumPy_INCLUDE_DIRS ${RIDGE_WINDOWS_PREFIX}/Lib/site-packages/numpy/_core/include)
  set(Python_LIBRARY_DIRS ${RIDGE_WINDOWS_PREFIX}/libs)
else()
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/ridgeline)
file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(ridgeline_python MODULE ${sources})
target_compile_definitions(ridgeline_python PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_include_directories(ridgeline_python SYSTEM PRIVATE
  ${Python_INCLUDE_DIRS} ${Python_NumPy_INCLUDE_DIRS})
target_compile_options(ridgeline_python PRIVATE ${RIDGE_QUICK_CALLS})
target_link_libraries(ridgeline_python PRIVATE ridgeline_internal ridgeline_static)
set_target_properties(ridgeline_python PROPERTIES
  PREFIX "" OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
if(WIN32)
  # python3.dll has the stable ABI, in every version.
  target_link_directories(ridgeline_python PRIVATE ${Python_LIBRARY_DIRS})
  target_link_libraries(ridgeline_python PRIVATE python3)
  set_target_properties(ridgeline_python PROPERTIES SUFFIX .pyd)
else()
  target_link_options(ridgeline_python PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(ridgeline_python PROPERTIES SUFFIX .abi3.so)
endif()

file(MAKE_DIRECTORY ${package}/native)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *.py ridgeline/*.py ridgeline/*.pyi ridgeline/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
    SYMBOLIC COPY_ON_ERROR)
endforeach()
set(command ridge${CMAKE_EXECUTABLE_SUFFIX})
file(CREATE_LINK ${PROJECT_BINARY_DIR}/${command} ${package}/native/${command} SYMBOLIC
  RESULT unused) # Windows lets few users make links.

if(NOT SKBUILD)
  return()
endif()

foreach(module IN LISTS modules)
  get_filename_component(folder ./${module} DIRECTORY)
  install(FILES ${module} DESTINATION ${folder} COMPONENT wheel)
endforeach()

# The wheel uses this machine's libraries, until scripts/build-dist has them copied in.
install(TARGETS ridgeline_python DESTINATION ridgeline COMPONENT wheel)
foreach(target ridgeline_python ridge ridgeline_trace)
  if(NOT TARGET ${target})
    continue()
  endif()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  if(NOT target STREQUAL ridgeline_python)
    install(TARGETS ${target} DESTINATION ridgeline/native COMPONENT wheel)
    add_dependencies(ridgeline_python ${target})
  endif()
endforeach()
