# Puts the +ridge package, with its one MEX file, in this folder of the build.
set(RIDGE_MEX_HOST Octave CACHE STRING "What the MEX file is for: Octave or MATLAB")
set_property(CACHE RIDGE_MEX_HOST PROPERTY STRINGS Octave MATLAB)

file(GLOB sources CONFIGURE_DEPENDS *.c)
set(internal ${CMAKE_CURRENT_BINARY_DIR}/+ridge/+internal)
set(hide_the_library -Wl,--exclude-libs,ALL)
# Both hosts raise an error as a C++ exception, which passes through our frames.
add_compile_options(${RIDGE_WARNINGS} -fexceptions)
include_directories(${PROJECT_SOURCE_DIR}/src)

if(RIDGE_MEX_HOST STREQUAL "MATLAB")
  find_package(Matlab REQUIRED)
  matlab_add_mex(NAME ridgeline_mex MODULE SRC ${sources} OUTPUT_NAME ridgeline R2018a
    LINK_TO ridgeline_static ${hide_the_library})
  set_target_properties(ridgeline_mex PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${internal})
elseif(RIDGE_MEX_HOST STREQUAL "Octave")
  find_program(RIDGE_MKOCTFILE mkoctfile REQUIRED)
  execute_process(COMMAND ${RIDGE_MKOCTFILE} --print OCTINCLUDEDIR OUTPUT_VARIABLE headers
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_library(mex_objects OBJECT ${sources})
  target_include_directories(mex_objects PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(mex_objects SYSTEM PRIVATE ${headers})
  list(TRANSFORM RIDGE_PACKAGE_LIBRARIES PREPEND -Wl, OUTPUT_VARIABLE link_options)
  # Only mkoctfile knows how its Octave wants a MEX file linked, and version 10 changed that.
  add_custom_command(OUTPUT ${internal}/ridgeline.mex
    COMMAND ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
      ${RIDGE_MKOCTFILE} --mex -o ${internal}/ridgeline.mex $<TARGET_OBJECTS:mex_objects>
      $<TARGET_FILE:ridgeline_static> ${hide_the_library}
      ${link_options} -ldl
    DEPENDS mex_objects $<TARGET_OBJECTS:mex_objects> ridgeline_static
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(ridgeline_mex ALL DEPENDS ${internal}/ridgeline.mex)
else()
  message(FATAL_ERROR "RIDGE_MEX_HOST is '${RIDGE_MEX_HOST}'; it must be Octave or MATLAB")
endif()

file(GLOB_RECURSE functions CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.m)
foreach(function IN LISTS functions)
  set(place ${function})
  # Octave warns that a package's conv2 shadows its own, unless it is in a class folder.
  if(RIDGE_MEX_HOST STREQUAL "Octave")
    string(REPLACE /conv2.m /@conv2/conv2.m place ${function})
  endif()
  configure_file(${function} ${place} COPYONLY)
endforeach()
