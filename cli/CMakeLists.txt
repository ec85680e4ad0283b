# commands/NAME.c defines cli_NAME. A folder beside it holds the rest of a larger command.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c" "X(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT commands.h CONTENT "#define CLI_COMMANDS(X) @commands@\n")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(ridge ${sources})
target_include_directories(ridge PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(ridge SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_compile_options(ridge PRIVATE ${RIDGE_WARNINGS})
target_link_libraries(ridge PRIVATE
  ridgeline_why ridgeline_io ridgeline_static ${JANSSON_LIBRARY})

# Where an installed ridge finds the tracer, from its own folder.
file(RELATIVE_PATH tracer_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ridgeline)
set_source_files_properties(commands/why/launch.c PROPERTIES
  COMPILE_DEFINITIONS
  "TRACER_FOLDER=\"${tracer_folder}\";TRACER_NAME=\"libridgeline_trace${CMAKE_SHARED_MODULE_SUFFIX}\"")
if(TARGET ridgeline_trace)
  add_dependencies(ridge ridgeline_trace)
endif()
